/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The rig of wrong_data. Each scenario returns whether its data came out right. */
#ifndef IBTAP_TEST_WRONG_DATA_H
#define IBTAP_TEST_WRONG_DATA_H

#include <stdbool.h>
#include "workloads/pair.h"

#define GUILTY static __attribute__((noinline, noclone)) /* so that stacks name it */

enum {
	BLOCK = 64 << 10,
	BLOCKS = 8,
	GOOD_ROUNDS = 20,
};

/* What one end tells the other. */
struct address {
	struct ibv_ah_attr path;
	uint32_t qp_num, rkey;
	char *buffer;
};

struct end {
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	char *buffer;
	struct address own, peer;
};

extern bool is_repaired;

char *map_blocks(size_t count);
/* On the device of that number, or on the only one. */
struct end open_end(int device);
/* Another QP, with the same CQ and memory. */
struct end twin_of(struct end end);
void connect_end(struct end *end, struct address peer);
void connect_ends(struct end *a, struct end *b);
struct ibv_sge block_of(const struct end *end, int block);
void post(const struct end *end, enum ibv_wr_opcode opcode, struct ibv_sge local);
void post_receive(const struct end *end, struct ibv_sge local);
void transfer(const struct end *end, enum ibv_wr_opcode opcode, struct ibv_sge local);
/* Returns the status of one completion, or -1 after so many milliseconds. */
int poll_for(const struct end *end, int ms);

/* clang-format off */
#define RACES(X) X(late_read) X(two_writers) X(no_fence) X(posted_twice) X(refilled) X(deregistered) X(changed)
#define STALES(X) \
	X(dropped) X(unmapped) X(mapped_over) X(moved) X(freed) X(trimmed) X(trimmed_in_thread) \
	X(written_by_peer) X(received) X(forked)
#define DECLARE_SCENARIO(name) bool name(void);
RACES(DECLARE_SCENARIO) STALES(DECLARE_SCENARIO)
/* clang-format on */

#endif
