/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What we keep about the program's contexts and queues, found by their address without a lock. */
#ifndef IBTAP_PRELOAD_CORE_OBJECTS_H
#define IBTAP_PRELOAD_CORE_OBJECTS_H

#include "preload/core/preload.h"

#include "abi/counters.h"
#include "abi/control_block.h"
#include "mlx5/rings.h"

enum object_kind {
	OBJECT_CONTEXT,
	OBJECT_PARENT_DOMAIN,
	OBJECT_CQ,
	OBJECT_SRQ,
	OBJECT_QP,
	OBJECT_MLX5_BUILDERS,
	OBJECT_MLX5_KEY,
	OBJECT_MLX5_UMEM,
	OBJECT_MLX5_NUMBER,
	OBJECT_DEVX_OTHER,
};

/* The provider's functions, whose places ours have taken. */
struct context_state {
	__typeof__(((struct ibv_context_ops *)0)->post_send) post_send;
	__typeof__(((struct ibv_context_ops *)0)->post_recv) post_recv;
	__typeof__(((struct ibv_context_ops *)0)->post_srq_recv) post_srq_recv;
	__typeof__(((struct ibv_context_ops *)0)->poll_cq) poll_cq;
	__typeof__(((struct ibv_context_ops *)0)->req_notify_cq) req_notify_cq;
	__typeof__(((struct ibv_context_ops *)0)->bind_mw) bind_mw;
	__typeof__(((struct verbs_context *)0)->create_cq_ex) create_cq_ex;
	__typeof__(((struct verbs_context *)0)->create_srq_ex) create_srq_ex;
	__typeof__(((struct verbs_context *)0)->create_qp_ex) create_qp_ex;
	__typeof__(((struct verbs_context *)0)->open_qp) open_qp;
	__typeof__(((struct verbs_context *)0)->reg_dm_mr) reg_dm_mr;
	__typeof__(((struct verbs_context *)0)->alloc_null_mr) alloc_null_mr;
	__typeof__(((struct verbs_context *)0)->alloc_parent_domain) alloc_parent_domain;
	__typeof__(((struct ibv_context_ops *)0)->alloc_mw) alloc_mw;
	uint64_t owners;	/* see real_function */
	uint32_t limits_serial; /* of the invitation that was told of the device's limits */
	uint32_t clock_khz;	/* of an mlx5 card, once we have asked */
	bool told_keys_hidden;
};

struct cq_state {
	int (*start_poll)(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr);
	int (*next_poll)(struct ibv_cq_ex *cq);
	uint64_t readable;     /* the IBV_WC_EX_WITH_ flags that it was made with */
	int64_t polls_granted; /* what polls_left started from */
	int64_t polls_untold;  /* empty ones before that, which no record has counted */
	/* When the clock was last read, when a record was last written, and how long to wait. */
	uint64_t checked_at, told_at, patience;
	pid_t pid; /* whose empty polls these are: a child inherits the count */
	bool serves_datagrams, serves_others;
	/* On mlx5. */
	bool ignores_overrun, is_compressed, is_told;
	struct ibtap_direct_cq_record
		ring; /* of one from DEVX; its address is 0 if that is out of sight */
	struct mlx5_place copied;
};

struct posted_bytes {
	uint64_t of[IBTAP_POSTED_COUNTERS];
	bool lacks_length; /* of some request */
};

/* The requests since ibv_wr_start. The provider's own lock guards them. */
struct batch {
	struct posted_bytes bytes;
	uint64_t *awaiting; /* the sum in `bytes` for the latest request's data, until that comes */
	/* Their records, if somebody wants any. */
	char *records;
	uint32_t capacity, used, requests;
	struct ibtap_send_record *open; /* the latest request, until it has its data */
	struct ibtap_send_record *latest;
	bool incomplete;
};

/* The end of struct ibv_qp_ex in the newest libibverbs. An older one's stops short of it. */
struct late_builders {
	void (*wr_atomic_write)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr,
				const void *value);
	void (*wr_flush)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, size_t length,
			 uint8_t type, uint8_t level);
};

/* clang-format off */
#define BUILDERS(X) \
	X(wr_atomic_cmp_swp) X(wr_atomic_fetch_add) X(wr_bind_mw) X(wr_local_inv) \
	X(wr_rdma_read) X(wr_rdma_write) X(wr_rdma_write_imm) X(wr_send) \
	X(wr_send_imm) X(wr_send_inv) X(wr_send_tso) X(wr_set_ud_addr) X(wr_set_xrc_srqn) \
	X(wr_set_inline_data) X(wr_set_inline_data_list) X(wr_set_sge) X(wr_set_sge_list) \
	X(wr_complete) X(wr_abort)
/* clang-format on */
#define BUILDER_MEMBER(name) __typeof__(((struct ibv_qp_ex *)0)->name) name;

/* Taken before a destroy call, after which another thread may be given the same address. */
struct object_ticket {
	struct object *object;
	uint64_t serial;
};

/* For an SRQ too. */
struct qp_state {
	uint32_t max_send_sge, max_recv_sge;
	bool signals_all, told_not_visible;
	struct batch batch;
	struct late_builders late;
	BUILDERS(BUILDER_MEMBER)
	/* On mlx5. */
	bool has_own_builders, has_streams, is_dc_hooked;
	uint8_t state; /* the latest that was asked for */
	uint32_t slots_copied;
	struct object_ticket send_cq, recv_cq;
	struct ibtap_direct_qp_record rings; /* of size 0 if they are not known, or out of sight */
	bool is_from_devx;
};

/* What the card's number for an object stands for. */
struct number_state {
	struct object_ticket owner;
	uint64_t start, size; /* of a umem; `start` is 0 if it has no address */
};

struct mlx5_builders;

/* The builders with which a DC request gets its destination. */
struct dc_state {
	struct qp_state *qp;
	void (*set_address)(struct mlx5_builders *builders, struct ibv_ah *ah, uint32_t dct,
			    uint64_t key);
	void (*set_stream_address)(struct mlx5_builders *builders, struct ibv_ah *ah, uint32_t dct,
				   uint64_t key, uint16_t stream);
};

struct object {
	const void *key; /* the program's object; NULL while this is free */
	struct object *next_free;
	int64_t polls_left; /* a CQ's empty polls until the clock is read */
	uint64_t serial;    /* differs for each use of this memory */
	const struct ibv_context *context;
	enum object_kind kind;
	uint32_t id; /* what records call it */
	char device[IBTAP_NAME_SIZE + 1];
	uint32_t events, async_events; /* that the program has read */
	union {
		struct context_state provider;
		struct cq_state cq;
		struct qp_state qp;
		struct dc_state dc;
		struct number_state number;
		uint32_t key_value;
	};
	struct object_ticket companion; /* goes with it: a QP's builders, or the card's number */
	struct object_slot *slot;
	struct ibtap_listing listing; /* `direct` is set once the program has asked for its rings */
};

enum {
	OBJECT_FIRST_BITS = 12,
	OBJECT_LEVELS = 8,
	OBJECT_PROBES = 4, /* the slots in a cache line */
	CONTEXTS_MAX = (1 << (32 - IBTAP_HANDLE_BITS)) - 1,
};

struct object_slot {
	const void *key;
	struct object *object;
};

/*
 * Each level has four times the slots of the one before, and is made when a key finds no room in
 * those. A key never moves and no level is freed, so a reader is always safe. The first objects,
 * such as the contexts, stay the quickest to find.
 */
extern HIDDEN struct object_slot object_first_level[1 << OBJECT_FIRST_BITS];
extern HIDDEN struct object_slot *object_levels[OBJECT_LEVELS];

HOT uint32_t object_home(const void *key, unsigned int level)
{
	return (uint32_t)(uintptr_t)key * 0x9e3779b1u >> (32 - OBJECT_FIRST_BITS - 2 * level);
}

HOT bool object_slot_has(const struct object_slot *slot, const void *key)
{
	return __atomic_load_n(&slot->key, __ATOMIC_ACQUIRE) == key;
}

struct object_slot *object_search(const void *key);

HOT struct object *object_lookup(const void *key)
{
	const struct object_slot *slot = &object_first_level[object_home(key, 0)];

	if (unlikely(!object_slot_has(slot, key)) && !(slot = object_search(key)))
		return NULL;
	return slot->object;
}

/* Each file has its own, so that the compiler knows which registers a hook need not save for it. */
static OUT_OF_LINE __attribute__((cold, unused)) struct object *
object_search_further(const void *key)
{
	for (unsigned int probe = 1;; probe++) {
		unsigned int level = probe / OBJECT_PROBES;
		const struct object_slot *slot =
			&object_levels[level][object_home(key, level) ^ probe % OBJECT_PROBES];

		if (object_slot_has(slot, key))
			return slot->object;
	}
}

/* For a key that must be there: a hook of ours was reached through it. */
HOT struct object *object_of(const void *key)
{
	size_t home = object_home(key, 0);

	/* A slot with this key was filled before the caller had the key, and is not changing. */
	if (likely(object_first_level[home].key == key))
		return object_first_level[home].object;
	return object_search_further(key);
}

static inline struct object *object_find(const void *key, enum object_kind kind)
{
	struct object *object = key ? object_lookup(key) : NULL;

	return object && object->kind == kind ? object : NULL;
}

/* Replaces any object with this key. Returns NULL if memory has run out. */
struct object *object_add(const void *key, enum object_kind kind, const struct ibv_context *context,
			  uint32_t id);

struct object_ticket object_ticket(const void *key);
void object_remove(struct object_ticket ticket);

/* Lists the object, by the record of its making, as an event of this type. NULL is ignored. */
void object_list(struct object *object, const struct ibtap_record *made, uint8_t type);
void object_unlist(struct object *object);
void objects_visit(void (*visit)(struct object *object, const void *data), const void *data);

HOT uint32_t make_id(uint32_t context_number, uint32_t handle)
{
	return context_number << IBTAP_HANDLE_BITS | (handle & ((1u << IBTAP_HANDLE_BITS) - 1));
}

/* The id of a PD, CQ, SRQ or MR. */
uint32_t handle_id(const struct ibv_context *context, uint32_t handle);

#endif
