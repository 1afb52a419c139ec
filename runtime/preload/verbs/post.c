/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibv_post_send, ibv_post_recv, ibv_post_srq_recv and ibv_bind_mw. */
#define _SDT_HAS_SEMAPHORES 1

#include "preload/verbs/requests.h"

#include "preload/counting/count.h"
#include "preload/core/peek.h"
#include "preload/core/sandbox.h"

_Static_assert(sizeof(struct ibv_sge) == sizeof(struct ibtap_sge), "SGEs are copied as they are");

unsigned short ibtap_post_send_semaphore __attribute__((used, section(".probes")));
unsigned short ibtap_post_recv_semaphore __attribute__((used, section(".probes")));

/* How many SGEs the provider reads of a request to this QP or SRQ. */
static uint32_t granted_sges(const void *queue, bool sending)
{
	const struct object *object = object_lookup(queue);

	if (!object || (object->kind != OBJECT_QP && object->kind != OBJECT_SRQ))
		return IBTAP_SGES_MAX;
	return sending ? object->qp.max_send_sge : object->qp.max_recv_sge;
}

/* The provider refuses too many SGEs without reading them, so they need not exist. */
static bool copy_doubtful_sges(struct ibtap_sge *to, const struct ibv_sge *from, uint32_t count)
{
	UNOBTRUSIVE();

	return !is_sandboxed() && peek(to, (uintptr_t)from, SGE_BYTES(count));
}

struct sge_summary copy_many_sges(struct ibtap_sge *to, const struct ibv_sge *from, int count,
				  const void *queue, bool sending)
{
	struct sge_summary summary = { 0, count < IBTAP_SGES_MAX ? count : IBTAP_SGES_MAX };
	const struct sge_summary unreadable = { SGES_UNREADABLE, 0 };

	if (!count)
		return summary;
	if (count < 0 || !from)
		return unreadable;
	if ((uint32_t)count <= granted_sges(queue, sending)) {
		memcpy(to, from, SGE_BYTES(summary.kept));
		for (int i = 0; i < count; i++)
			summary.length += from[i].length;
		return summary;
	}
	if (!copy_doubtful_sges(to, from, summary.kept))
		return unreadable;
	for (uint32_t i = 0; i < summary.kept; i++)
		summary.length += to[i].length;
	if (count > IBTAP_SGES_MAX)
		summary.length = SGES_UNREADABLE;
	return summary;
}

OUT_OF_LINE uint64_t length_of_doubtful_sges(const struct ibv_sge *sges, int count, const void *qp,
					     bool *lacks_length)
{
	struct ibtap_sge copies[IBTAP_SGES_MAX];
	uint64_t length = copy_many_sges(copies, sges, count, qp, true).length;

	*lacks_length |= length == SGES_UNREADABLE;
	return length == SGES_UNREADABLE ? 0 : length;
}

void post_refused(const struct ibv_context *context, const void *queue, uint32_t kind, int result,
		  uint32_t requests, const uint32_t *index, uint64_t wr_id)
{
	struct ibtap_refusal_record record;

	RECORD_BEGIN(&record, refusal, post_refused, context);
	IBTAP_SET(&record, refusal, queue, kind);
	if (kind == IBTAP_QUEUE_SRQ)
		IBTAP_SET(&record, refusal, srq,
			  handle_id(context, ((const struct ibv_srq *)queue)->handle));
	else
		IBTAP_SET(&record, refusal, qp_num, ((const struct ibv_qp *)queue)->qp_num);
	IBTAP_SET(&record, refusal, error, error_of(result));
	IBTAP_SET(&record, refusal, requests, requests);
	if (index) {
		IBTAP_SET(&record, refusal, index, *index);
		IBTAP_SET(&record, refusal, wr_id, wr_id);
	}
	emit(&record.head);
	if (is_checking)
		check_refused(queue, kind, requests - (index ? *index : 0));
}

/* How both kinds of request begin. */
struct __attribute__((may_alias)) any_request {
	uint64_t wr_id;
	const struct any_request *next;
};
_Static_assert(offsetof(struct ibv_send_wr, next) == offsetof(struct any_request, next) &&
		       offsetof(struct ibv_recv_wr, next) == offsetof(struct any_request, next),
	       "requests begin alike");

static const void *read_bad_wr(const void *bad_wr)
{
	const void *bad = NULL;

	if (bad_wr)
		memcpy(&bad, bad_wr, sizeof(bad));
	if (unlikely(under_memcheck))
		memcheck_defined(&bad, sizeof(bad));
	return bad;
}

/*
 * Accepted requests can complete, and be freed by another thread, before their post returns. So
 * after a refusal only the requests from *bad_wr on may be read. Not every provider sets that, so
 * this notes beforehand what it holds, unless that is one of the requests.
 */
static const void *leftover_bad_wr(const void *first, const void *bad_wr)
{
	const void *leftover = read_bad_wr(bad_wr);
	const struct any_request *wr = first;

	for (uint32_t left = CHAIN_MAX; leftover && wr && left; wr = wr->next, left--)
		if ((const void *)wr == leftover)
			return NULL;
	return leftover;
}

/* What the provider has put in *bad_wr, or NULL. */
static const void *first_refused(const void *first, const void *bad_wr, uint32_t requests,
				 const void *leftover)
{
	const void *bad = read_bad_wr(bad_wr);

	return bad == first || (requests > 1 && bad != leftover) ? bad : NULL;
}

static OUT_OF_LINE void refuse_chain(const struct ibv_context *context, const void *queue,
				     uint32_t kind, int result, uint32_t requests,
				     const void *first, const void *bad_wr, const void *leftover)
{
	const struct any_request *bad = first_refused(first, bad_wr, requests, leftover), *wr = bad;
	uint32_t index = requests;

	for (; wr && index; wr = wr->next)
		index--;
	/* In a chain that was cut, only the first request has a known place. */
	if (bad && (bad == first || (!wr && requests < CHAIN_MAX)))
		post_refused(context, queue, kind, result, requests, &index, bad->wr_id);
	else
		post_refused(context, queue, kind, result, requests, NULL, 0);
}

HOT const void *leftover_of(const void *first, const void *bad_wr, uint32_t requests)
{
	return unlikely(requests > 1) ? leftover_bad_wr(first, bad_wr) : NULL;
}

static OUT_OF_LINE void put_rare_opcode(struct ibtap_send_record *record,
					const struct ibv_send_wr *wr)
{
	switch ((unsigned int)wr->opcode) {
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		IBTAP_SET(record, send, imm_data, be32toh(wr->imm_data));
		/* fall through */
	case IBTAP_WR_ATOMIC_WRITE:
	case IBTAP_WR_FLUSH:
		put_target(record, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_SEND_WITH_IMM:
		IBTAP_SET(record, send, imm_data, be32toh(wr->imm_data));
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		put_target(record, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr);
		break;
	case IBV_WR_LOCAL_INV:
	case IBV_WR_SEND_WITH_INV:
		IBTAP_SET(record, send, rkey, wr->invalidate_rkey);
		break;
	case IBV_WR_BIND_MW:
		put_window(record, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
		self.binds++;
		break;
	case IBV_WR_DRIVER1: /* its number means something else in the kernel */
		record->opcode = IBTAP_WR_RESERVED1;
		break;
	}
}

OUT_OF_LINE void record_destination(struct ring *ring, uint64_t ts, const char *device,
				    const struct ibv_qp *qp, uint64_t value, uint32_t qkey)
{
	struct ibtap_destination_record *record;

	if (!ring)
		return;
	record = ring_space(ring, sizeof(*record));
	*record = (struct ibtap_destination_record){ 0 };
	fill_head(&record->head, ts, IBTAP_EVENT_destination, sizeof(*record),
		  IBTAP_ALL_FIELDS(destination), device);
	IBTAP_SET(record, destination, qp_num, qp->qp_num);
	if (qp->qp_type == IBV_QPT_XRC_SEND)
		IBTAP_SET(record, destination, remote_srqn, value);
	else
		IBTAP_SET(record, destination, ah, value);
	if (qp->qp_type == IBV_QPT_UD)
		IBTAP_SET(record, destination, remote_qkey, qkey);
	ring_commit(ring, sizeof(*record));
}

/* The one type of a driver's own that ibv_post_send serves is EFA's SRD, and only for sends. */
HOT bool has_address(const struct ibv_qp *qp, const struct ibv_send_wr *wr)
{
	return qp->qp_type == IBV_QPT_UD ||
	       (qp->qp_type == IBV_QPT_DRIVER &&
		(wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_IMM));
}

HOT void record_send(struct ring *ring, uint64_t ts, const char *device, const struct ibv_qp *qp,
		     const struct ibv_send_wr *wr, uint32_t index)
{
	union record_space spare;
	struct ibtap_send_record *record = ring_reserve(ring, SEND_RECORD_MAX, &spare);
	uint32_t opcode = wr->opcode, size;
	int count = wr->num_sge;

	fill_head(&record->head, ts, IBTAP_EVENT_post_send, 0, SEND_OPTIONAL, device);
	fill_send(record, qp, wr->wr_id, opcode, wr->send_flags, index);
	if (opcode == IBV_WR_RDMA_WRITE || opcode == IBV_WR_RDMA_READ) {
		put_target(record, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
	} else {
		if (opcode != IBV_WR_SEND)
			put_rare_opcode(record, wr);
		/* These carry no data, so a provider may never look at sg_list. */
		if (opcode == IBV_WR_LOCAL_INV || opcode == IBV_WR_BIND_MW)
			count = 0;
		if (has_address(qp, wr))
			IBTAP_SET(record, send, remote_qpn, wr->wr.ud.remote_qpn);
	}
	size = PUT_SGES(record, send, wr->sg_list, count, qp, true);
	observe_send(record, qp, device);
	ring_commit(ring, size);
}

static OUT_OF_LINE void record_sends(const struct object *context, const struct ibv_qp *qp,
				     const struct ibv_send_wr *wr)
{
	struct ring *ring = ring_enter(IBTAP_RING_DATA);
	uint64_t ts = ring_time(ring);

	for (uint32_t index = 0; wr && likely(index < CHAIN_MAX); wr = wr->next) {
		if (unlikely(qp->qp_type != IBV_QPT_RC)) {
			if (has_address(qp, wr))
				record_destination(ring, ts, context->device, qp,
						   (uintptr_t)wr->wr.ud.ah, wr->wr.ud.remote_qkey);
			else if (qp->qp_type == IBV_QPT_XRC_SEND)
				record_destination(ring, ts, context->device, qp,
						   wr->qp_type.xrc.remote_srqn, 0);
		}
		record_send(ring, ts, context->device, qp, wr, index++);
	}
	ring_leave(ring);
	if (unlikely(wr))
		count_skipped();
	if (unlikely(is_checking))
		check_posted(qp);
}

/* Returns the number of requests. */
HOT uint32_t add_up(struct posted_bytes *bytes, const struct tally *tally, const struct ibv_qp *qp,
		    const struct ibv_send_wr *wr)
{
	uint32_t requests = 0;

	for (; wr && likely(requests < CHAIN_MAX); wr = wr->next, requests++) {
		int counter = ibtap_request_counter(wr->opcode);

		/* DRIVER1's number means something else in the kernel. */
		if (likely(counter >= 0 && wr->opcode != IBV_WR_DRIVER1))
			bytes->of[counter] +=
				length_of_sges(wr->sg_list, wr->num_sge, tally->max_send_sge, qp,
					       &bytes->lacks_length);
	}
	if (unlikely(wr))
		bytes->lacks_length = true;
	return requests;
}

/*
 * Counts a chain's bytes, less those from `bad` on. A length that could not be read is taken to be
 * the reason for the refusal, provided that a refused request has one such.
 */
static OUT_OF_LINE void count_accepted(const struct tally *tally, const struct ibv_qp *qp,
				       struct posted_bytes *bytes, const struct ibv_send_wr *bad)
{
	struct posted_bytes refused = { 0 };

	if (!bad || add_up(&refused, tally, qp, bad) == CHAIN_MAX ||
	    refused.lacks_length != bytes->lacks_length) {
		tally_add(tally, IBTAP_SKIPPED, 1);
		return;
	}
	for (int i = 0; i < IBTAP_POSTED_COUNTERS; i++)
		bytes->of[i] -= refused.of[i];
	bytes->lacks_length = false;
	tally_posted(tally, bytes);
}

/* The requests are read before the provider has them, and counted once it has accepted them. */
static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	const struct object *context = object_of(qp->context);
	const struct tally *tally = tally_of(qp->context, qp->qp_num, true);
	struct posted_bytes bytes = { 0 };
	uint32_t requests = add_up(&bytes, tally, qp, wr);
	const void *leftover, *bad;
	int result;

	if (wants_records(ibtap_post_send_semaphore))
		record_sends(context, qp, wr);
	leftover = leftover_of(wr, bad_wr, requests);
	result = context->provider.post_send(qp, wr, bad_wr);
	if (likely(!result)) {
		tally_posted(tally, &bytes);
		return 0;
	}
	bad = first_refused(wr, bad_wr, requests, leftover);
	if (requests > 1 && bad != wr)
		count_accepted(tally, qp, &bytes, bad);
	if (control_block.wants_records)
		refuse_chain(qp->context, qp, IBTAP_QUEUE_SEND, result, requests, wr, bad_wr,
			     leftover);
	return result;
}

/* Records a chain of receives for a QP or, if qp is NULL, for an SRQ. Returns its length. */
HOT uint32_t record_receives(const struct object *context, const struct ibv_qp *qp,
			     const struct ibv_srq *srq, const struct ibv_recv_wr *wr)
{
	uint32_t srq_id = srq ? make_id(context->id, srq->handle) : 0, requests = 0;
	const void *queue = qp ? (const void *)qp : srq;
	struct ring *ring = ring_enter(IBTAP_RING_DATA);
	uint64_t ts = ring_time(ring);
	union record_space spare;

	for (; wr && likely(requests < CHAIN_MAX); wr = wr->next) {
		struct ibtap_recv_record *record = ring_reserve(ring, SEND_RECORD_MAX, &spare);
		uint32_t size;

		fill_head(&record->head, ts, qp ? IBTAP_EVENT_post_recv : IBTAP_EVENT_post_srq_recv,
			  0, qp ? IBTAP_BIT(recv, srq) : IBTAP_BIT(recv, qp_num), context->device);
		record->wr_id = wr->wr_id;
		record->srq = srq_id;
		record->qp_num = qp ? qp->qp_num : 0;
		record->index = requests++;
		size = PUT_SGES(record, recv, wr->sg_list, wr->num_sge, queue, false);
		MARKER(post_recv, &context->device[0], record->qp_num, record->wr_id,
		       record->length, record->num_sge, record->srq);
		if (unlikely(is_checking))
			check_receive(context->key, queue, record);
		ring_commit(ring, size);
	}
	ring_leave(ring);
	if (unlikely(wr))
		count_skipped();
	if (unlikely(is_checking))
		check_posted(queue);
	return requests;
}

static OUT_OF_LINE int record_and_post_receives(const struct ibv_context *device, struct ibv_qp *qp,
						struct ibv_srq *srq, struct ibv_recv_wr *wr,
						struct ibv_recv_wr **bad_wr)
{
	const struct object *context = object_of(device);
	uint32_t requests = record_receives(context, qp, srq, wr);
	const void *leftover = leftover_of(wr, bad_wr, requests);
	int result = qp ? context->provider.post_recv(qp, wr, bad_wr)
			: context->provider.post_srq_recv(srq, wr, bad_wr);

	if (unlikely(result))
		refuse_chain(device, qp ?: (void *)srq, qp ? IBTAP_QUEUE_RECV : IBTAP_QUEUE_SRQ,
			     result, requests, wr, bad_wr, leftover);
	return result;
}

/* A receive counts when it completes, so without records there is nothing to do. */
static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	if (wants_records(ibtap_post_recv_semaphore))
		return record_and_post_receives(qp->context, qp, NULL, wr, bad_wr);
	return object_of(qp->context)->provider.post_recv(qp, wr, bad_wr);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	if (wants_records(ibtap_post_recv_semaphore))
		return record_and_post_receives(srq->context, NULL, srq, wr, bad_wr);
	return object_of(srq->context)->provider.post_srq_recv(srq, wr, bad_wr);
}

/* Some providers bind through ibv_post_send, which has then recorded the request. */
static int bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	const struct object *context = object_of(mw->context);
	struct ibv_send_wr wr = { .wr_id = bind->wr_id,
				  .opcode = IBV_WR_BIND_MW,
				  .send_flags = bind->send_flags };
	const uint32_t first = 0;
	uint16_t binds = self.binds;
	uint64_t ts = timestamp();
	int result = context->provider.bind_mw(qp, mw, bind);
	struct ring *ring;

	if (self.binds != binds)
		return result;
	wr.bind_mw.rkey = mw->rkey;
	wr.bind_mw.bind_info = bind->bind_info;
	ring = ring_enter(IBTAP_RING_DATA);
	record_send(ring, ts, context->device, qp, &wr, 0);
	ring_leave(ring);
	if (result)
		post_refused(qp->context, qp, IBTAP_QUEUE_SEND, result, 1, &first, wr.wr_id);
	return result;
}

void hook_posts(struct ibv_context *context, struct context_state *provider)
{
	if (under_memcheck)
		control_block.wants_records = control_block.needs_records = true;
	HOOK(context->ops.post_send, provider->post_send, post_send);
	HOOK(context->ops.post_recv, provider->post_recv, post_recv);
	HOOK(context->ops.post_srq_recv, provider->post_srq_recv, post_srq_recv);
	HOOK(context->ops.bind_mw, provider->bind_mw, bind_mw);
}
