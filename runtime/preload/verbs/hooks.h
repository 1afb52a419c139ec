/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * What the library's files call of one another, mostly to put our functions in a provider's place.
 */
#ifndef IBTAP_PRELOAD_VERBS_HOOKS_H
#define IBTAP_PRELOAD_VERBS_HOOKS_H

#include "preload/core/emit.h"
#include "preload/core/functions.h"
#include "preload/core/objects.h"
#include "preload/verbs/calls.h"

/* Saves a provider's function, if it has one, and puts ours there. */
#define HOOK(slot, saved, ours)                                              \
	do {                                                                 \
		if ((slot) && (slot) != (ours)) {                            \
			(saved) = (slot);                                    \
			__atomic_store_n(&(slot), (ours), __ATOMIC_RELEASE); \
		}                                                            \
	} while (0)

/* The extended operations lie before the context, and a newer libibverbs has more of them. */
#define HOOK_EXTENDED(device, provider, name)                                                 \
	do {                                                                                  \
		struct verbs_context *extended =                                              \
			(void *)((char *)(device)-offsetof(struct verbs_context, context));   \
                                                                                              \
		if ((device)->abi_compat == __VERBS_ABI_IS_EXTENDED &&                        \
		    extended->sz >= sizeof(*extended) - offsetof(struct verbs_context, name)) \
			HOOK(extended->name, (provider)->name, name);                         \
	} while (0)

void hook_posts(struct ibv_context *context, struct context_state *provider);
void hook_polls(struct ibv_context *context, struct context_state *provider);
void hook_cqs(struct ibv_context *context, struct context_state *provider);
void hook_srqs(struct ibv_context *context, struct context_state *provider);
void hook_qps(struct ibv_context *context, struct context_state *provider);
void hook_mrs(struct ibv_context *context, struct context_state *provider);
void hook_calls(struct ibv_context *context, struct context_state *provider);
void hook_builders(struct ibv_qp_ex *qp, struct object *object, uint64_t send_ops_flags);
void keep_builders_hooked(struct ibv_qp *qp);
void hook_extended_poll(struct ibv_cq_ex *cq, struct object *object, uint64_t readable);

/* qp_num is NULL if the notice is not about one QP. */
void emit_not_visible(const struct ibv_context *context, const uint32_t *qp_num, const char *text);
void emit_keys_hidden(const struct ibv_context *context, const char *text);

/* How every vendor's argument to init_obj begins, and the first two bits of its kinds. */
struct direct_objects {
	struct ibv_qp *qp;
	const void *qp_layout;
	struct ibv_cq *cq;
	const void *cq_layout;
};

enum {
	DIRECT_QP = 1,
	DIRECT_CQ = 2,
};

static inline const struct ibv_context *context_of_direct(const struct direct_objects *objects,
							  uint64_t kinds)
{
	if (kinds & DIRECT_QP)
		return objects->qp->context;
	return kinds & DIRECT_CQ ? objects->cq->context : NULL;
}

#define HIDDEN_REQUESTS "requests that the program writes by direct verbs are not visible"
#define HIDDEN_COMPLETIONS "completions that the program reads by direct verbs are not visible"

/* Says once that some of the QP's requests are not visible. */
void tell_bypass(const struct ibv_qp *qp, const char *text);
/*
 * mlx5_rings.c: these do nothing unless the program drives the QP itself. A copy comes before
 * whatever clears or frees its rings, and `is_last` if that is about to happen.
 */
void mlx5_copy_rings(const void *qp, bool is_last);
/* After a reset. */
void mlx5_follow_again(const void *qp);

/* paths.c: begins a modify_qp record, and adds a change that has worked to the QP's listing. */
void begin_change(struct ibtap_qp_change_record *record, struct ibv_context *context, uint32_t type,
		  const struct ibv_qp_attr *attr, int mask);
void list_change(struct object *object, const struct ibtap_qp_change_record *change);

/* empty_polls.c */
struct object *cq_add(struct ibv_cq *cq);
/* Once a CQ's `polls_left` has run out. */
void check_empty_polls(struct object *cq);
/* Before a completion's record, if the thread has a first_empty_ts. The ring may be NULL. */
void end_poll_wait(struct ring *ring, uint64_t ts, const struct object *cq);
/* Records the count now. The next empty poll then reads the clock. */
void emit_empty_polls(struct object *cq);
void tell_next_empty_poll(struct object *cq);

/* Every way to make an extended CQ, as one type: the last two arguments are a vendor's. */
typedef struct ibv_cq_ex *cq_maker(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
				   void *vendor, uint32_t size);
struct ibv_cq_ex *cq_create_extended(cq_maker *make, struct ibv_context *context,
				     struct ibv_cq_init_attr_ex *attr, void *vendor, uint32_t size,
				     const struct frame *caller);

/* These two go around every way to make a QP. The extended attributes begin like the plain ones. */
struct qp_call {
	struct ibv_context *context;
	const struct ibv_pd *pd;
	const struct ibv_qp_init_attr *attr;
	struct ibv_qp_cap asked;
	uint64_t send_ops_flags;
	bool outermost;
};

struct qp_call qp_call_begin(struct ibv_pd *pd, const struct ibv_qp_init_attr *attr,
			     const struct frame *caller);
struct qp_call qp_call_begin_extended(struct ibv_context *context,
				      const struct ibv_qp_init_attr_ex *attr,
				      const struct frame *caller);
struct ibv_qp *qp_call_end(const struct qp_call *call, struct ibv_qp *qp);

/* mlx5 gives a DCT none until RTR. */
static inline bool has_number(const struct ibv_qp *qp)
{
	return qp->qp_num || qp->qp_type != IBV_QPT_DRIVER;
}

/* A DCT has got its number, in the call that began at `ts`. */
void qp_numbered(const struct ibv_qp *qp, uint64_t ts);

/* A source GID. netdev is empty, and has_type false, where they are not known. */
struct source_gid {
	uint8_t gid[16];
	char netdev[IBTAP_NAME_SIZE];
	uint32_t type;
	bool has_type;
};

bool query_gid(struct ibv_context *context, uint32_t port, uint32_t index, struct source_gid *gid);
bool query_port(struct ibv_context *context, uint32_t port, struct ibv_port_attr *attr);
void emit_ports(struct ibv_context *context);

static inline uint32_t mtu_bytes(enum ibv_mtu mtu)
{
	return mtu >= IBV_MTU_256 && mtu <= IBV_MTU_4096 ? 128u << mtu : 0;
}

#define MARK_PRESENT(record, layout, field) ((record)->head.absent &= ~IBTAP_BIT(layout, field))
#define SET_BYTES(record, layout, field, bytes)                   \
	(memcpy((record)->field, bytes, sizeof((record)->field)), \
	 MARK_PRESENT(record, layout, field))

#define SET_SOURCE_GID(record, layout, field, source)                        \
	do {                                                                 \
		SET_BYTES(record, layout, field, (source)->gid);             \
		if ((source)->has_type)                                      \
			IBTAP_SET(record, layout, gid_type, (source)->type); \
		if ((source)->netdev[0])                                     \
			SET_BYTES(record, layout, netdev, (source)->netdev); \
	} while (0)

#endif
