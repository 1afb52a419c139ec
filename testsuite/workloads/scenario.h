/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the fault workload's scenarios are written with: the two ends of a pair, and requests. */
#ifndef IBTAP_TEST_SCENARIO_H
#define IBTAP_TEST_SCENARIO_H

#include <stdbool.h>
#include "workloads/pair.h"

enum {
	BUFFER_SIZE = 4096,
	QKEY = 0x1234,
	SEND_OPS = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ |
		   IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD,
};

/* A call site that the findings should name. */
#define NAMED_SITE __attribute__((noipa, optimize("no-optimize-sibling-calls")))

#define WRITE IBV_WR_RDMA_WRITE
#define READ IBV_WR_RDMA_READ
#define SEND IBV_WR_SEND
#define ATOMIC IBV_WR_ATOMIC_FETCH_AND_ADD

/* `request` with some members changed: WITH(work(...), w.rkey = 1) */
#define WITH(request, ...)               \
	({                               \
		struct work w = request; \
		__VA_ARGS__;             \
		w;                       \
	})

struct scenario {
	const char *name;
	void (*run)(void);
};

#define SCENARIO(name)                                                         \
	static void name(void);                                                \
	static const struct scenario name##_row                                \
		__attribute__((used, section("scenarios"))) = { #name, name }; \
	static void name(void)

struct end {
	/* A scenario may change these before make_end() or connect_end(). */
	int depth, cq_size;
	bool has_srq, has_channel;
	struct ibv_qp_attr attr;

	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_qp_cap granted;
	struct ibv_mr *mr;
	char *buffer;
};

/* A request in the making; work() gives one that succeeds. */
struct work {
	enum ibv_wr_opcode opcode;
	unsigned int flags;
	struct ibv_sge sge;
	int copies; /* of the SGE */
	uint64_t remote_addr;
	uint32_t rkey;
};

extern struct ibv_context *context;
extern struct end near, far;
extern bool use_wr_api, use_zero_ids;

struct ibv_mr *register_buffer(struct ibv_pd *pd, size_t size, int rights);
/* All but the QP; gives that QP's attributes. */
struct ibv_qp_init_attr_ex equip_end(struct end *end);
/* Up to INIT. */
void make_end(struct end *end);
void aim_end(struct end *end, const struct end *peer);
int move_end(struct end *end, enum ibv_qp_state state, int mask);
void connect_end(struct end *end);
/* Both up to INIT, with a near end that soon gives up its retries. */
void aim_both(void);
void connect_both(void);

struct work work(enum ibv_wr_opcode opcode, uint32_t length);
int try_post(struct end *end, struct work work);
void post(struct end *end, struct work work);
int try_post_receive(struct end *end, uint32_t length);
void post_receive(struct end *end, uint32_t length);
enum ibv_wc_status next_status(struct end *end);
/* Posts from the near end, and waits for success or for an error. */
void succeed(struct work work);
void fail(struct work work);
/* Writes one byte, and waits until it is there. */
void write_byte(int index, unsigned int flags);
/* Until so many bytes of the far buffer are not 0, which shows progress without a poll. */
void wait_for_far_bytes(int count);
void sleep_ms(int ms);
/* Ends as a program does that cannot go on, and as one that hangs is ended. See analysis/provoke.
 */
_Noreturn void give_up(void);
void expect_to_hang(int seconds);
/* For long enough to count as waiting. Nothing may come. */
void poll_in_vain(struct ibv_cq *cq);
struct ibv_device_attr device_limits(void);

static inline bool is_iwarp(void)
{
	return context->device->transport_type == IBV_TRANSPORT_IWARP;
}

/* faults_cm.c */
/* Joins the two ends' QPs, at $LAB_ADDR. */
void connect_through_cm(void);
void await_disconnect(void);
int run_cm_role(const char *role, const char *fault, const char *address, const char *port);

#endif
