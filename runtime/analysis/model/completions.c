/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Matches completions to requests. Most queues complete in order, so order decides, and wr_id only
 * confirms it or finds the place again after a gap.
 */
#include "analysis/model/accesses.h"
#include "analysis/model/budget.h"
#include "analysis/model/commands.h"
#include "analysis/model/cqs.h"
#include "analysis/model/destinations.h"
#include "analysis/model/flows.h"
#include "analysis/model/keys.h"
#include "analysis/model/objects.h"
#include "analysis/model/observe.h"
#include "analysis/model/ports.h"
#include "analysis/model/posts.h"
#include "analysis/model/traffic.h"
#include "analysis/model/unconfirmed.h"
#include "analysis/model/wait_graph.h"

enum {
	SEARCH_MAX = 1 << 15
};

/* The oldest request with this wr_id, or UNKNOWN. */
static uint32_t find(const struct queue *queue, uint64_t wr_id, bool must_be_signaled)
{
	uint32_t searched = 0;

	for (uint32_t i = 0; i < queue->count && searched < SEARCH_MAX; i++) {
		const struct request *request = queue_at(queue, i);

		if (request->wr_id == wr_id && (request->is_signaled || !must_be_signaled))
			return i;
		searched += request->is_signaled;
	}
	return UNKNOWN;
}

/*
 * Signaled requests before `index` have been passed over. Returns how many at the head will never
 * complete, and sets `first` to the start of the unsignaled run that ends at `index`.
 */
static uint32_t pass_over(const struct qp *qp, const struct queue *queue, uint32_t index,
			  uint32_t *first)
{
	uint64_t ts = queue_at(queue, index)->ts;
	uint32_t given_up = 0;
	bool awaits_read = false;

	*first = 0;
	for (uint32_t i = 0; i < index; i++) {
		struct request *request = queue_at(queue, i);

		if (!request->is_signaled)
			continue;
		request->is_passed = true;
		*first = i + 1;
		awaits_read |= qp->transport->succeeds_unconfirmed && is_read(request->opcode);
		if (queue->is_unsure || (ts - request->ts > REORDER_NS && !awaits_read))
			given_up = i + 1;
	}
	return given_up;
}

static void note_peak(struct queue_summary *summary, const struct queue *queue)
{
	if (queue->count > summary->peak && !queue_at(queue, 0)->is_early)
		summary->peak = queue->count;
}

static void remember(struct model *model, struct qp *qp, const struct request *request)
{
	if (qp->recent.count == RECENT_MAX)
		queue_remove(&qp->recent, 0, 1);
	queue_push_copy(&model->arena, &qp->recent, request);
}

static void take_success(struct model *model, struct qp *qp, const struct request *request)
{
	if (request->is_starved)
		ANNOUNCE(model, STARVED_SEND, .qp = qp, .request = request);
	if (request->is_message)
		qp->messages_arrived = request->ordinal + 1;
	qp->longest_success = MAX(qp->longest_success, request->length);
	if (request->sge_count && !request->is_inline)
		qp->good_lkey = request->sge.lkey;
	if (request->destination) {
		request->destination->successes++;
		request->destination->success_ts = model->now;
	}
	if (qp->sends.is_unsure && request->is_repeated)
		remember(model, qp, request);
	if (qp->transport->succeeds_unconfirmed)
		note_unconfirmed(model, qp, request);
	if (qp->landmarks && !qp->landmarks->first_success_ts &&
	    (request->is_message || request->opcode <= IBTAP_WR_ATOMIC_FETCH_AND_ADD))
		qp->landmarks->first_success_ts = model->now;
}

/* Only the time in which its queue stood still counts as its wait. */
static void note_answer(struct model *model, struct qp *qp, const struct request *request)
{
	uint64_t since = MAX(request->ts, qp->send_completion_ts);
	struct answers *answers = &port_of_qp(model, qp)->answers;

	if (!request->has_slot) {
		answers->count++;
		answers->bytes += request->length;
		answers->ns += model->now - request->ts;
	}
	if (qp->storage) {
		answers->storage_count++;
		answers->storage_ns += model->now - request->ts;
	}
	if (qp->storage && is_read(request->opcode))
		commands_see_read(model, qp, request);
	if (model->now - since >= NS_PER_MS || qp->device->watchers)
		ANNOUNCE(model, ANSWER, .qp = qp, .request = request, .ts = since);
}

static void complete_send(struct model *model, struct qp *qp, uint32_t index, uint32_t status)
{
	struct histogram *latency = &qp->summary.traffic.latency;
	const struct request *last = queue_at(&qp->sends, index);
	uint32_t first = index;
	uint32_t given_up =
		qp->transport->is_unordered ? 0 : pass_over(qp, &qp->sends, index, &first);

	note_peak(&qp->summary.send, &qp->sends);
	for (uint32_t i = first; i <= index; i++) {
		struct request *request = queue_at(&qp->sends, i);

		if (!status) {
			take_success(model, qp, request);
			finish_send_accesses(model, qp, request, last);
		} else if (i == index || qp->is_send_queue_broken) {
			discount_send(model, qp, request);
		}
		if (model->options.on_request)
			observe_request(model, qp, request,
					i == index ? status : IBTAP_STATUS_SUCCESS,
					request->length);
	}
	if (!status) {
		flow_complete(model, qp, index);
		/* The time of its post is known only to within a look. */
		if (!last->has_slot)
			histogram_add(&model->arena, latency, model->now - last->ts);
		if (is_work(last) && !is_datagram_qp(qp))
			note_send_completion(model, qp, last->length);
		/* The kernel's own users never have one wr_id outstanding twice. */
		latency->uncertain += qp->sends.is_unsure && last->is_repeated && !qp->storage;
		note_answer(model, qp, last);
	}
	qp->is_send_queue_broken = status && !qp->transport->survives_errors;
	qp->send_completion_ts = model->now;
	drop_sends(model, qp, first, index + 1 - first, !status);
	if (given_up) {
		ANNOUNCE(model, SEND_GIVEN_UP, .qp = qp, .request = queue_at(&qp->sends, 0));
		drop_sends(model, qp, 0, given_up, true);
	}
}

static void complete_receive(struct model *model, struct qp *qp, uint32_t index,
			     const struct ibtap_completion_record *record)
{
	struct queue *queue = &qp->inbox->queue;
	uint32_t first, given_up = index && !qp->srq && !qp->transport->is_unordered
					   ? pass_over(qp, queue, index, &first)
					   : 0;

	note_peak(qp->inbox->summary, queue);
	if (model->options.on_request)
		observe_request(model, qp, queue_at(queue, index), record->status, record->length);
	if (!record->status)
		finish_receive_accesses(model, qp, queue_at(queue, index), record);
	queue_remove(queue, index, 1);
	if (given_up)
		queue_remove(queue, 0, given_up);
}

static void count_received(struct model *model, struct qp *qp,
			   const struct ibtap_completion_record *record)
{
	if (record->opcode == IBTAP_WC_RECV)
		qp->summary.traffic.recv_bytes += record->length;
	else if (record->opcode == IBTAP_WC_RECV_RDMA_WITH_IMM)
		qp->known_written += record->length;
	if (qp->landmarks && qp->messages_received < LANDMARKS)
		qp->landmarks->received[qp->messages_received] = model->now;
	book_receive(model, qp, record->length);
	note_receive(model, qp, record->length);
	qp->messages_received++;
	qp->received_ts = model->now;
	note_arrival(qp->owner, model->now);
	if (qp->due_receives) {
		qp->due_receives--;
		qp->recv_cq->due -= !!qp->recv_cq->due;
	}
	if (IBTAP_HAS(record, completion, invalidated_rkey))
		key_invalidate(model, qp->device, record->invalidated_rkey);
	if (qp->storage)
		commands_see_receive(model, qp, record);
}

static void on_success(struct model *model, struct qp *qp,
		       const struct ibtap_completion_record *record)
{
	bool is_receive = ibtap_is_receive(record->opcode);
	struct cq *cq;
	uint32_t index = UNKNOWN;

	/* The extended CQ need not be asked for the opcode. A ring's receives always have one. */
	if (!IBTAP_HAS(record, completion, opcode) && !is_from_ring(qp, &record->head))
		is_receive = find(&qp->sends, record->wr_id, true) == UNKNOWN ||
			     (qp->send_cq && qp->send_cq->id != record->cq);
	cq = is_receive ? qp->recv_cq : qp->send_cq;
	if (cq)
		cq_take(model, cq);
	if (is_receive) {
		count_received(model, qp, record);
		index = find(&qp->inbox->queue, record->wr_id, false);
		if (index != UNKNOWN)
			complete_receive(model, qp, index, record);
	} else if (record->opcode < IBTAP_WC_RECV || !qp->summary.is_bypassed) {
		index = find(&qp->sends, record->wr_id, true);
		if (index == UNKNOWN && qp->signals_all == UNKNOWN)
			index = find(&qp->sends, record->wr_id, false);
		if (index != UNKNOWN)
			complete_send(model, qp, index, IBTAP_STATUS_SUCCESS);
	}
	qp->summary.traffic.unmatched +=
		index == UNKNOWN && !(is_receive && qp->summary.is_followed);
	if (!qp->successes++)
		add_to_story(model, qp, "first completion: %s", NAMED(WC, record->opcode));
	qp->success_ts = model->now;
}

static bool is_only_for_sends(uint32_t status)
{
	return status == IBTAP_STATUS_REM_ACCESS_ERR || status == IBTAP_STATUS_REM_OP_ERR ||
	       status == IBTAP_STATUS_RETRY_EXC_ERR || status == IBTAP_STATUS_RNR_RETRY_EXC_ERR ||
	       status == IBTAP_STATUS_BAD_RESP_ERR || status == IBTAP_STATUS_MW_BIND_ERR ||
	       status == IBTAP_STATUS_REM_INV_RD_REQ_ERR || status == IBTAP_STATUS_RESP_TIMEOUT_ERR;
}

static void take_flush(struct model *model, const struct event *event)
{
	struct qp *qp = event->qp;

	if (!qp->summary.traffic.flushes++)
		add_to_story(model, qp, "first flush");
	announce(model, EVENT_FLUSH, event);
	if (qp->has_failed || qp->summary.destroyed_ts)
		return;
	if (!qp->end.ts)
		qp->summary.state = IBTAP_QPS_ERR;
	qp->has_failed = true;
}

static void take_error(struct model *model, const struct event *event)
{
	const struct ibtap_completion_record *record = &event->record->completion;
	struct qp *qp = event->qp;

	qp->summary.traffic.errors++;
	/* The first error in a ring comes as a sampled_error too. */
	if (is_back_pressure(qp->transport, &record->head) || is_from_ring(qp, &record->head))
		return;
	add_to_story(model, qp, "wr_id %s completed with %s", WR_ID_TEXT(record->wr_id),
		     NAMED(STATUS, record->status));
	announce(model, EVENT_ERROR, event);
	qp_fail(qp);
}

/* An error has no opcode, so either queue may be meant. */
static void on_error(struct model *model, struct qp *qp,
		     const struct ibtap_completion_record *record)
{
	uint32_t send = find(&qp->sends, record->wr_id, false);
	uint32_t receive = find(&qp->inbox->queue, record->wr_id, false);
	bool may_be_send = true, may_be_receive = !is_only_for_sends(record->status);

	if (qp->send_cq && qp->recv_cq && qp->send_cq != qp->recv_cq &&
	    IBTAP_HAS(record, completion, cq)) {
		may_be_send = record->cq == qp->send_cq->id;
		may_be_receive = !may_be_send;
	}
	if (is_from_ring(qp, &record->head))
		may_be_send = IBTAP_HAS(record, completion, wr_id);
	if (!may_be_send)
		send = UNKNOWN;
	if (!may_be_receive)
		receive = UNKNOWN;
	(record->status == IBTAP_STATUS_WR_FLUSH_ERR ? take_flush : take_error)(
		model, &(struct event){ .qp = qp,
					.record = (const void *)record,
					.may_be_send = may_be_send &&
						       (send != UNKNOWN || receive == UNKNOWN),
					.receive = receive });
	if (send != UNKNOWN)
		complete_send(model, qp, send, record->status);
	else if (receive != UNKNOWN)
		complete_receive(model, qp, receive, record);
	else if (may_be_send || !qp->summary.is_followed)
		qp->summary.traffic.unmatched++;
}

void on_completion(struct model *model, const struct ibtap_completion_record *record)
{
	struct qp *qp;

	model->input->host->has_traffic = true;
	if (!model->input->host->first_kernel_poll_ts && !is_user_record(&record->head))
		model->input->host->first_kernel_poll_ts = model->now;
	if (!IBTAP_HAS(record, completion, qp_num)) {
		model->result.total.completions++;
		model->result.total.unmatched++;
		return;
	}
	qp = qp_of(model, &record->head, record->qp_num);
	note_input(model, qp);
	if (is_from_ring(qp, &record->head))
		qp_follow(qp);
	qp->summary.traffic.completions++;
	qp->owner->work++;
	if (qp->summary.qp_type == IBTAP_QPT_XRC_TGT)
		select_srq_of(model, qp, record);
	if (record->status == IBTAP_STATUS_SUCCESS)
		on_success(model, qp, record);
	else
		on_error(model, qp, record);
}
