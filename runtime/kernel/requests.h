/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Reading work requests: which fields an opcode has, and bounded walks of chains and SGEs. */
#ifndef IBTAP_KERNEL_REQUESTS_H
#define IBTAP_KERNEL_REQUESTS_H

#include "peek.h"

/* No driver takes more. They bound the time spent on a looping chain or a wild num_sge. */
#define _IB_CHAIN_MAX 8192
#define _IB_NUM_SGE_MAX 256

enum _ib_walk {
	_IB_WALKED,
	_IB_TOO_LONG,
	_IB_UNREADABLE
};

/* The struct in which a send request is embedded follows from its opcode. */
enum _ib_shape {
	_IB_SHAPE_PLAIN,
	_IB_SHAPE_RDMA,
	_IB_SHAPE_ATOMIC,
	_IB_SHAPE_REGISTER,
	_IB_SHAPE_INVALIDATE,
};

static __always_inline enum _ib_shape _ib_shape_of(int opcode)
{
	switch (opcode) {
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_READ_WITH_INV:
		return _IB_SHAPE_RDMA;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
	case IB_WR_MASKED_ATOMIC_CMP_AND_SWP:
	case IB_WR_MASKED_ATOMIC_FETCH_AND_ADD:
		return _IB_SHAPE_ATOMIC;
	case IB_WR_REG_MR:
	case IB_WR_REG_MR_INTEGRITY:
		return _IB_SHAPE_REGISTER;
	case IB_WR_LOCAL_INV:
		return _IB_SHAPE_INVALIDATE;
	default:
		return _IB_SHAPE_PLAIN;
	}
}

/* Drivers ignore the SGE fields of the others, so callers may leave them unset. */
static __always_inline bool _ib_moves_data(enum _ib_shape shape)
{
	return shape != _IB_SHAPE_REGISTER && shape != _IB_SHAPE_INVALIDATE;
}

/* Drivers set byte_len only for these opcodes. */
static __always_inline bool _ib_completion_has_length(int opcode)
{
	return opcode & IB_WC_RECV || opcode == IB_WC_RDMA_READ || opcode == IB_WC_COMP_SWAP ||
	       opcode == IB_WC_FETCH_ADD;
}

/* One walk serves both kinds of request. */
static_assert(offsetof(struct ib_send_wr, next) == offsetof(struct ib_recv_wr, next));
static_assert(offsetof(struct ib_send_wr, wr_id) == offsetof(struct ib_recv_wr, wr_id));
static_assert(offsetof(struct ib_send_wr, sg_list) == offsetof(struct ib_recv_wr, sg_list));
static_assert(offsetof(struct ib_send_wr, num_sge) == offsetof(struct ib_recv_wr, num_sge));

/* Adds the bytes of one request. */
static __always_inline enum _ib_walk _ib_add_bytes(const struct ib_recv_wr *wr, u64 *bytes)
{
	u32 count = _IB_LOAD(wr->num_sge);
	const struct ib_sge *sge = _IB_LOAD(wr->sg_list);

	if (!count)
		return _IB_WALKED;
	if (count > _IB_NUM_SGE_MAX)
		return _IB_TOO_LONG;
	_IB_CHECK(sge);
	for (; count; count--, sge++)
		*bytes += _IB_LOAD(sge->length);
	return _IB_WALKED;
fault:
	return _IB_UNREADABLE;
}

static __maybe_unused enum _ib_walk _ib_chain_bytes(const void *first, bool sends, u64 *bytes)
{
	const struct ib_send_wr *wr = first;
	enum _ib_walk walk = _IB_WALKED;
	u32 count = 0;

	*bytes = 0;
	do {
		if (++count > _IB_CHAIN_MAX)
			return _IB_TOO_LONG;
		_IB_CHECK(wr);
		if (!sends || _ib_moves_data(_ib_shape_of(_IB_LOAD(wr->opcode))))
			walk = _ib_add_bytes((const struct ib_recv_wr *)wr, bytes);
		wr = _IB_LOAD(wr->next);
	} while (wr && walk == _IB_WALKED);
	return walk;
fault:
	return _IB_UNREADABLE;
}

static __maybe_unused enum _ib_walk _ib_chain_count(const void *first, u64 *count)
{
	const struct ib_recv_wr *wr = first;

	*count = 0;
	_IB_CHECK(wr);
	for (; wr; wr = _IB_GET(wr, next))
		if (++*count > _IB_CHAIN_MAX)
			return _IB_TOO_LONG;
	return _IB_WALKED;
fault:
	return _IB_UNREADABLE;
}

/*
 * What is noted of a chain before the driver has it. Afterwards only the refused requests may be
 * read: the accepted ones can complete, and be freed, before the call returns.
 */
struct _ib_chain {
	const void *leftover; /* what *bad_wr held, unless that is one of the requests */
	u32 requests;	      /* 0 if they cannot be counted */
};

static noinline struct _ib_chain _ib_survey_long_chain(const struct ib_recv_wr *wr,
						       const void *const *bad_wr)
{
	struct _ib_chain chain = {};

	if (_ib_is_kernel_address(bad_wr))
		chain.leftover = _IB_LOAD(*bad_wr);
	for (; wr; wr = _IB_GET(wr, next)) {
		if (++chain.requests > _IB_CHAIN_MAX)
			goto fault;
		if (wr == chain.leftover)
			chain.leftover = NULL;
	}
	return chain;
fault:
	return (struct _ib_chain){};
}

static __always_inline struct _ib_chain _ib_survey_chain(const struct ib_recv_wr *first,
							 const void *const *bad_wr)
{
	if (_IB_GET(first, next))
		return _ib_survey_long_chain(first, bad_wr);
	return (struct _ib_chain){ .requests = 1 };
fault:
	return (struct _ib_chain){};
}

/* The request at which a post failed, and its place. NULL if the driver left *bad_wr as it was. */
static __maybe_unused const void *_ib_refused_request(struct _ib_chain chain, const void *first,
						      const void *const *bad_wr, u64 *index)
{
	const void *bad;
	u64 refused;

	*index = 0;
	if (chain.requests == 1)
		return first;
	if (!chain.requests || !_ib_peek(&bad, bad_wr, sizeof(bad)) || bad == chain.leftover ||
	    _ib_chain_count(bad, &refused) != _IB_WALKED || refused > chain.requests)
		return NULL;
	*index = chain.requests - refused;
	return bad;
}

/*
 * mlx5 serves the GSI QP through QPs of its own, to which it posts each request again: one that
 * also has number 1, and UD QPs that take over the sends on InfiniBand or with LAG. The sends of
 * all of them complete on a CQ that the driver made, and then once more on the GSI QP.
 */
static noinline __maybe_unused bool _ib_serves_gsi(const struct ib_qp *qp)
{
	const struct ib_device *device = _IB_GET(qp, device);
	const struct ib_cq *cq = _IB_LOAD(qp->send_cq);
	char maker[sizeof("mlx5_ib") + 1];

	if (_IB_GET(device, ops.driver_id) != RDMA_DRIVER_MLX5 || _IB_GET(cq, res.user))
		return false;
	return _ib_peek_string(maker, _IB_LOAD(cq->res.kern_name), sizeof(maker)) &&
	       !strcmp(maker, "mlx5_ib");
fault:
	return false;
}

/*
 * Whether the GSI QP shows this too: a post, for which `polled` is NULL, or a completion from that
 * CQ. A receive completes on the hidden QP and nowhere else, so it is no echo.
 */
static __always_inline bool _ib_is_echo(const struct ib_qp *qp, const struct ib_cq *polled)
{
	int type = _IB_GET(qp, qp_type);

	return unlikely(type == IB_QPT_UD || (_IB_LOAD(qp->qp_num) == 1 && type != IB_QPT_GSI)) &&
	       (!polled || polled == _IB_LOAD(qp->send_cq)) && _ib_serves_gsi(qp);
fault:
	return false;
}

/* A CQ that holds one echo holds nothing else. */
static __always_inline bool _ib_is_echo_batch(const struct ib_cq *cq, const struct ib_wc *first)
{
	return _ib_is_echo(_IB_GET(first, qp), cq);
fault:
	return false;
}

/* The `done` callback of a completion, or NULL: only a CQ that the core polls has them. */
static __always_inline const void *_ib_handler_of(const struct ib_cq *cq, const struct ib_wc *wc)
{
	const struct ib_cqe *cqe = _IB_LOAD(wc->wr_cqe);

	return _IB_LOAD(cq->wc) ? _IB_GET(cqe, done) : NULL;
fault:
	return NULL;
}

#endif
