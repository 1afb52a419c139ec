/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Makes the follower's records. */
#include "capture/follower/queues.h"

static void begin(union ibtap_any_record *record, enum ibtap_event_type type,
		  const struct ibtap_origin *origin, uint64_t ts)
{
	ibtap_record_init(record, type, IBTAP_SIDE_USER, ts);
	record->head.origin = *origin;
}

static void emit(const struct follower *follower, const union ibtap_any_record *record)
{
	follower->options.emit(follower->options.data, &record->head);
}

void emit_look(struct follower *follower, uint64_t read_ts)
{
	struct ibtap_origin origin = follower->origin;
	union ibtap_any_record record;

	if (!follower->options.wants_requests || (!follower->item_count && !follower->lost))
		return;
	memset(origin.device, 0, sizeof(origin.device));
	begin(&record, IBTAP_EVENT_ring_look, &origin, follower->floor);
	IBTAP_SET(&record.ring_look, ring_look, span, read_ts - follower->floor);
	emit(follower, &record);

	if (!follower->lost)
		return;
	begin(&record, IBTAP_EVENT_loss, &origin, follower->floor);
	IBTAP_SET(&record.loss, loss, count, follower->lost);
	IBTAP_SET(&record.loss, loss, since, follower->looked);
	IBTAP_SET(&record.loss, loss, ring, IBTAP_RING_QUEUE);
	emit(follower, &record);
}

/* Returns whether the request is known. */
static bool describe_request(const struct item *item, union ibtap_any_record *send,
			     union ibtap_any_record *address)
{
	const uint8_t *request = request_at(item->qp, item->slot);

	begin(send, IBTAP_EVENT_post_send, &item->qp->head.origin, item->ts);
	begin(address, IBTAP_EVENT_address, &item->qp->head.origin, item->ts);
	IBTAP_SET(&send->send, send, wr_id, item->slot);
	if (request)
		mlx5_describe_request(&item->qp->qp, request, &send->send, &address->address);
	return request;
}

static void emit_request(const struct follower *follower, const struct item *item)
{
	union ibtap_any_record send, address;

	if (!describe_request(item, &send, &address))
		return;
	if (IBTAP_HAS(&address.address, address, qp_num))
		emit(follower, &address);
	emit(follower, &send);
	item->qp->told_ts = item->ts;
}

#define COPY_FIELD(to, from, layout, field)                                    \
	do {                                                                   \
		memcpy(&(to)->field, &(from)->field, sizeof((to)->field));     \
		if (IBTAP_HAS(from, layout, field))                            \
			(to)->head.absent &= ~IBTAP_BIT(sampled_error, field); \
	} while (0)

static void add_request(union ibtap_any_record *record, const struct item *item)
{
	struct ibtap_sampled_error_record *error = &record->sampled_error;
	union ibtap_any_record send, address;

	IBTAP_SET(error, sampled_error, slot, (uint16_t)item->slot);
	if (!describe_request(item, &send, &address))
		return;
	COPY_FIELD(error, &send.send, send, opcode);
	COPY_FIELD(error, &send.send, send, send_flags);
	COPY_FIELD(error, &send.send, send, length);
	COPY_FIELD(error, &send.send, send, remote_addr);
	COPY_FIELD(error, &send.send, send, rkey);
	COPY_FIELD(error, &send.send, send, remote_qpn);
	COPY_FIELD(error, &address.address, address, dlid);
	COPY_FIELD(error, &address.address, address, dgid);
	ibtap_record_set_tail(record, send.send.sges, IBTAP_TAIL_BYTES(&send.send));
}

/* It stands alone, since a recording may leave the requests out, or may have begun too late. */
static void emit_error(const struct follower *follower, const struct item *item,
		       const struct ibtap_completion_record *completion)
{
	const struct new_completion *new = item->completion;
	union ibtap_any_record record;
	struct ibtap_sampled_error_record *error = &record.sampled_error;

	begin(&record, IBTAP_EVENT_sampled_error, &item->qp->head.origin, item->ts);
	if (!new->is_past && follower->looked > item->qp->head.ts)
		IBTAP_SET(error, sampled_error, since, follower->looked);
	IBTAP_SET(error, sampled_error, queue,
		  new->outcome.is_send ? IBTAP_QUEUE_SEND : IBTAP_QUEUE_RECV);
	COPY_FIELD(error, completion, completion, qp_num);
	COPY_FIELD(error, completion, completion, status);
	COPY_FIELD(error, completion, completion, vendor_err);
	if (new->outcome.is_send)
		add_request(&record, item);
	emit(follower, &record);
	item->qp->told_error = true;
}

static void emit_completion(const struct follower *follower, const struct item *item)
{
	const struct new_completion *new = item->completion;
	const struct queue *qp = item->qp;
	uint32_t status = new->outcome.status;
	union ibtap_any_record record;

	begin(&record, IBTAP_EVENT_completion, &qp->head.origin, item->ts);
	mlx5_describe_completion(new->entry, qp->qp.qp_type, &record.completion);
	IBTAP_SET(&record.completion, completion, cq, new->cq);
	if (new->outcome.is_send)
		IBTAP_SET(&record.completion, completion, wr_id, item->slot);
	if (status && status != IBTAP_STATUS_WR_FLUSH_ERR && !qp->told_error)
		emit_error(follower, item, &record.completion);
	if (follower->options.wants_requests && !new->is_past && !qp->is_used_through_verbs)
		emit(follower, &record);
}

void emit_item(const struct follower *follower, const struct item *item)
{
	(item->completion ? emit_completion : emit_request)(follower, item);
}

void emit_hidden(const struct follower *follower, const struct queue *qp, uint64_t ts)
{
	static const char text[] = "requests that the program writes by direct verbs are not "
				   "visible, since their CQ cannot be read";
	union ibtap_any_record record;

	begin(&record, IBTAP_EVENT_notice, &qp->head.origin, ts);
	IBTAP_SET(&record.notice, notice, kind, IBTAP_NOTICE_NOT_VISIBLE);
	IBTAP_SET(&record.notice, notice, qp_num, qp->qp.qp_num);
	ibtap_record_set_tail(&record, text, strlen(text));
	emit(follower, &record);
}

static void sample_qp(const struct queue *qp, struct ibtap_qp_sample_record *sample)
{
	uint32_t outstanding = 0, unsignaled = 0;
	const uint8_t *request;

	IBTAP_SET(sample, qp_sample, qp_num, qp->qp.qp_num);
	IBTAP_SET(sample, qp_sample, slots_posted, (uint16_t)qp->sends.copy.end);
	if (qp->qp.has_receives)
		IBTAP_SET(sample, qp_sample, receives_posted, qp->count);
	for (uint32_t slot = qp->done; (request = request_at(qp, slot));
	     slot = slot_after(qp, slot)) {
		outstanding++;
		unsignaled += !mlx5_is_signaled(request);
	}
	/* Their completions may have been overwritten. */
	if (qp->has_gap ||
	    (outstanding > unsignaled && (!qp->send_cq || qp->doubts != qp->send_cq->losses)))
		return;
	IBTAP_SET(sample, qp_sample, outstanding, outstanding);
	IBTAP_SET(sample, qp_sample, unsignaled, unsignaled);
}

static void sample_cq(const struct queue *cq, struct ibtap_cq_sample_record *sample)
{
	uint32_t laps = 2 * cq->cq.entries, unpolled = (cq->place.position - cq->count) % laps;

	IBTAP_SET(sample, cq_sample, cq, cq->cq.cq);
	IBTAP_SET(sample, cq_sample, entries, cq->cq.entries);
	IBTAP_SET(sample, cq_sample, produced, cq->place.position % laps);
	/* UCX has the card ignore overruns, and then never writes how far it has polled. */
	if ((cq->count || !cq->cq.ignores_overrun) && unpolled <= cq->cq.entries)
		IBTAP_SET(sample, cq_sample, unpolled, unpolled);
}

void emit_sample(const struct follower *follower, struct queue *queue, uint64_t ts)
{
	bool is_qp = queue && queue->key.kind == OBJECT_QP;
	union ibtap_any_record record;

	if (!queue || (is_qp && !queue->qp.doorbell))
		return;
	begin(&record, is_qp ? IBTAP_EVENT_qp_sample : IBTAP_EVENT_cq_sample, &queue->head.origin,
	      0);
	if (is_qp)
		sample_qp(queue, &record.qp_sample);
	else
		sample_cq(queue, &record.cq_sample);
	if (!memcmp(&queue->sample, &record, record.head.size))
		return;
	memcpy(&queue->sample, &record, record.head.size);
	record.head.ts = ts;
	emit(follower, &record);
}
