/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A model of mlx5 cards on one switch, for the unmodified libmlx5. One process plays the kernel and
 * all the cards. Like a card it works on programs' memory from outside, also while they are
 * stopped. Its statuses follow the InfiniBand specification. Its timing is nobody's, unless a test
 * sets rates and delays: see timing.c.
 */
#ifndef IBTAP_TEST_CARD_CARD_H
#define IBTAP_TEST_CARD_CARD_H

#include <errno.h>
#include <infiniband/mlx5dv.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <time.h>

enum {
	CARDS_MAX = 16,
	OBJECTS_MAX = 1 << 16, /* in a context; and a card's keys, and its QP numbers */
	FIRST_QP_NUM = 0x100,  /* on every card, so numbers coincide as on real ones */
	NULL_KEY = 0x7,	       /* of every null MR */
	DEPTH_MAX = 1 << 15,
	COMPLETIONS_MAX = (1 << 22) - 1,
	SGES_MAX = 30,
	READS_MAX = 16,
	MESSAGE_MAX = 1 << 30,
	PORT_MTU = IBV_MTU_4096,
	GRH_SIZE = 40,
	WQE_MAX = 1024,
	TIMED_MAX = 256,    /* requests of a QP that are on their way */
	CLOCK_KHZ = 156250, /* of the time stamps in CQEs */
};

#define NS_PER_US 1000ull
#define MTU_BYTES(mtu) (128u << (mtu))

/* What data must pass, one request after another. */
struct wire {
	uint32_t mbps; /* 0 for no limit */
	uint64_t free_at;
};

struct card {
	unsigned int index;
	struct wire out, in, path_to[CARDS_MAX];
	uint64_t delay_to[CARDS_MAX]; /* of a round trip */
	bool is_dropped, requires_grh, lacks_path_to[CARDS_MAX];
	struct mr *keys[OBJECTS_MAX]; /* by a key's upper 24 bits */
	struct qp *qps[OBJECTS_MAX];
	uint32_t next_qp_num, next_number;
	uint8_t next_key_variant;
	uint64_t timeouts;
};

extern struct fabric {
	struct card cards[CARDS_MAX];
	unsigned int count;
	bool is_roce, has_devx, is_timed;
	unsigned int lookups_to_drop; /* so many moves to RTR time out, on RoCE */
	uint64_t now;
	LIST_HEAD(context_list, context) contexts;
} fabric;

enum kind {
	KIND_PD,
	KIND_XRCD,
	KIND_UMEM,
	KIND_MR,
	KIND_AH,
	KIND_CHANNEL,
	KIND_CQ,
	KIND_SRQ,
	KIND_QP,
};

/* The start of everything that a program makes. */
struct object {
	enum kind kind;
	struct context *context;
	uint32_t handle, number; /* the second is unique on the card */
	uint64_t user_handle;	 /* names it in events */
	unsigned int users, async_events;
	struct object *used[5];
	struct channel *channel; /* of a CQ's completion events, or of a DEVX object's events */
	bool is_devx;
};

/* A file of events. We hold the program's end too, to take back those of a destroyed object. */
struct event_file {
	int reader, writer;
};

/* An open device. It ends with its socket, as the kernel's does with its file. */
struct context {
	LIST_ENTRY(context) link;
	int socket;
	pid_t pid;
	struct card *card;
	struct event_file async;
	bool has_devx;
	uint64_t pinned;
	uint32_t end; /* after the highest handle so far */
	struct object *objects[OBJECTS_MAX];
};

/* Memory for the rings of DEVX objects. */
struct umem {
	struct object object;
	uint64_t start, length;
};

struct mr {
	struct object object;
	const struct object *pd;
	uint32_t key, access;
	uint32_t target; /* 0, or the key of the MR in which `start` is an address */
	uint64_t start, length, iova;
};

struct channel {
	struct object object;
	struct event_file file;
	int program_fd;
};

struct cq {
	struct object object;
	uint64_t ring, doorbell;
	__be32 rung[2]; /* the doorbell record at the latest look */
	uint32_t entries, entry_size, produced, last_solicited, last_notified, events;
	bool ignores_overrun, has_overrun, is_armed, is_for_solicited;
};

struct srq {
	struct object object;
	const struct object *pd;
	struct cq *cq; /* for XRC, else NULL */
	uint64_t ring, doorbell;
	uint32_t stride, user_index, depth, limit;
	uint16_t head, taken;
};

/* Besides libibverbs' types. */
enum {
	QPT_DCI = 0x100,
	QPT_DCT
};

struct qp {
	struct object object;
	const struct object *pd;
	struct cq *send_cq, *recv_cq;
	struct srq *srq;
	uint32_t type, qp_num, user_index;
	struct ib_uverbs_modify_qp attr; /* all that has been set */
	struct ib_uverbs_create_qp_resp granted;
	uint64_t dc_key;

	uint64_t send_ring, recv_ring, doorbell;
	__be32 rung[2]; /* the doorbell record at the latest look */
	uint32_t send_blocks, recv_entries, recv_stride;
	uint16_t next_send, next_recv;
	/* Of the oldest request, while it is being retried. */
	uint64_t retry_at;
	unsigned int timeouts, rnr_naks;
	struct timed {
		uint64_t due[TIMED_MAX];
		uint32_t first, count, reads;
		uint16_t blocks; /* of those requests */
	} timed;
	bool is_unanswered; /* its latest attempt, whose timeout the port has yet to count */
};

/* objects.c */
void *object_new(struct context *context, enum kind kind, size_t size);
/* Keeps `used`, which may be NULL, from being destroyed before its user. */
void object_use(void *user, void *used);
/* NULL unless the handle is of that kind. */
void *object_at(const struct context *context, uint32_t handle, enum kind kind);
int object_destroy(struct object *object);
void context_destroy(struct context *context);

#define for_each_object(item, context, kind)                         \
	for (uint32_t handle = 0; handle < (context)->end; handle++) \
		if (((item) = object_at(context, handle, kind)))

/* fabric.c. A path leads to NULL if no card has its address. */
uint16_t lid_of(const struct card *card);
void gid_of(const struct card *card, uint8_t *gid);
struct card *card_at(uint16_t lid, const uint8_t *gid);
bool can_reach(const struct card *from, const struct card *to);
void set_dropped(struct card *card, bool is_dropped);
void count_timeout(struct card *card);
void make_grh(uint8_t *grh, const struct card *from, const struct card *to);

/* memory.c. The first two fail once the program has gone, or has unmapped the memory. */
bool dma_read(const struct context *context, uint64_t address, void *to, size_t size);
bool dma_write(const struct context *context, uint64_t address, const void *from, size_t size);
/* Copies to or from the memory that a key names, if it allows that with these rights. */
bool copy_by_key(const struct object *pd, const struct mlx5_wqe_data_seg *range, uint32_t rights,
		 void *bytes, bool is_write);
bool key_allows(const struct object *pd, const struct mlx5_wqe_data_seg *range, uint32_t rights);

/* events.c */
void raise_event(struct object *object, enum ibv_event_type type);
void raise_port_event(const struct card *card, enum ibv_event_type type);
/* Removes the object's unread events, and returns how many there were. */
unsigned int take_back_events(const struct event_file *file, uint64_t user_handle);
void add_completion(struct cq *cq, struct mlx5_cqe64 cqe, uint8_t opcode, bool is_solicited);
void notice_arming(struct cq *cq);
void reset_arming(struct cq *cq);

/* commands.c, and the two files of its handlers */
struct command {
	struct context *context;
	bool is_extended;
	/* Without a plain command's `response` address. Past their sizes, all hold zeros. */
	const void *in, *driver_in;
	void *out, *driver_out;
	int event_fd;
	struct event_file events; /* a handler that keeps it sets it to -1 */
};

int run_command(struct command *command, uint64_t address, size_t size);
/* devx_methods.c */
int run_method(struct command *command, uint64_t address, size_t size);

/* A plain command as its struct, which begins with the address of the response. */
#define PLAIN(command, name) \
	((const struct ib_uverbs_##name *)((const uint64_t *)(command)->in - 1))

typedef int handler(struct command *command);
handler get_context, query_device, query_port, alloc_pd, open_xrcd, reg_mr, create_ah;
handler create_channel, create_cq, create_srq, create_xrc_srq, modify_srq, query_srq;
handler create_qp, modify_qp, query_qp;

/* What those handlers share with DEVX. This is NULL if the card has no key left. */
struct mr *mr_new(struct object *pd, uint8_t variant);
/* Returns the program's descriptor. */
int channel_new(struct command *command);
struct channel *channel_at(const struct context *context, int program_fd);
struct cq *cq_new(struct context *context, uint64_t ring, uint64_t doorbell, uint32_t entries,
		  uint32_t entry_size);
struct srq *srq_new(struct object *pd, uint64_t ring, uint64_t doorbell, uint32_t depth);
struct qp *qp_new(struct object *pd, uint32_t type, struct cq *send_cq, struct cq *recv_cq,
		  struct srq *srq);
/* The receives come first in the ring, and then the slots of the sends. */
void give_rings(struct qp *qp, uint64_t ring, uint64_t doorbell, uint32_t receives, uint32_t stride,
		uint32_t slots);
int change_qp(struct qp *qp, const struct ib_uverbs_modify_qp *asked);

/* engine.c */
void enter_error(struct qp *qp);
/* Does what the doorbells ask for. Returns whether there was anything. */
bool run_queues(struct context *context);

/* responder.c */
struct message {
	struct qp *from;
	uint8_t opcode;
	bool is_solicited, has_grh;
	__be32 immediate;
	struct card *card;
	uint32_t qp_num, srq_num;
	uint64_t access_key;		 /* a datagram's qkey, or DC's key */
	struct mlx5_wqe_data_seg remote; /* what an RDMA or atomic request names */
	struct {
		uint64_t swap_or_add, compare, swap_mask, compare_mask;
		uint32_t size;
	} atomic;
	uint8_t *data; /* a read or an atomic request gets its result here */
	uint32_t length;
};

/* Besides a CQE's syndromes. */
enum answer {
	ACK = 0,
	NO_ANSWER = 0x100,
	NOT_READY, /* plus the responder's min_rnr_timer */
};

/* timing.c. A card of CARDS_MAX stands for all. */
void set_card_rate(unsigned int card, uint32_t mbps);
void set_path_rate(unsigned int from, unsigned int to, uint32_t mbps);
void set_path_delay(unsigned int from, unsigned int to, uint32_t us);
/* Puts the QP's next request on its way, unless the QP has too many there. */
bool start_transfer(struct qp *qp, const struct message *message, unsigned int blocks);
void end_transfer(struct qp *qp, const struct message *message, unsigned int blocks);

unsigned int deliver(const struct message *message);
void flush_receives(struct qp *qp);
struct mlx5_cqe64 error_cqe(uint8_t syndrome);

static inline uint64_t read_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 * NS_PER_US + now.tv_nsec;
}

static inline bool is_atomic(uint8_t opcode)
{
	return opcode == MLX5_OPCODE_ATOMIC_CS || opcode == MLX5_OPCODE_ATOMIC_FA ||
	       opcode == MLX5_OPCODE_ATOMIC_MASKED_CS || opcode == MLX5_OPCODE_ATOMIC_MASKED_FA;
}

/* Whether data comes back. */
static inline bool is_fetch(uint8_t opcode)
{
	return opcode == MLX5_OPCODE_RDMA_READ || is_atomic(opcode);
}

static inline bool is_send(uint8_t opcode)
{
	return opcode == MLX5_OPCODE_SEND || opcode == MLX5_OPCODE_SEND_IMM;
}

static inline bool is_reliable(const struct qp *qp)
{
	return qp->type != IBV_QPT_UD && qp->type != IBV_QPT_UC;
}

#endif
