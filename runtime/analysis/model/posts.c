/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Requests enter their queues, and leave again if the call is refused. */
#include "analysis/model/accesses.h"
#include "analysis/model/budget.h"
#include "analysis/model/commands.h"
#include "analysis/model/cqs.h"
#include "analysis/model/destinations.h"
#include "analysis/model/flows.h"
#include "analysis/model/groups.h"
#include "analysis/model/keys.h"
#include "analysis/model/objects.h"
#include "analysis/model/posts.h"
#include "analysis/model/traffic.h"
#include "analysis/model/wait_graph.h"

enum {
	EARLY_MAX = 1024 /* requests that are searched for one that is superseded */
};

void summarize_queue(struct queue_summary *summary, const struct queue *queue)
{
	summary->peak = MAX(summary->peak, queue->count);
	summary->outstanding = summary->unsignaled = 0;
	summary->awaited_ts = 0;
	for_each_request(request, queue) {
		if (request->is_stale)
			continue;
		if (!summary->outstanding++)
			summary->oldest_ts = request->ts;
		if (request->is_signaled && !summary->awaited_ts)
			summary->awaited_ts = request->ts;
		summary->unsignaled += !request->is_signaled;
	}
}

void forget_queue_figures(struct queue_summary *summary)
{
	summary->peak = summary->outstanding = summary->unsignaled = UNKNOWN;
	summary->oldest_ts = summary->awaited_ts = 0;
}

static void withdraw_message(struct model *model, struct qp *qp, const struct request *request)
{
	struct qp *peer = qp->peer;

	if (!peer)
		return;
	select_srq_for(model, qp, request);
	if (peer->inbox->demand)
		peer->inbox->demand--;
	if (!request->is_starved && peer->due_receives) {
		peer->due_receives--;
		peer->recv_cq->due -= !!peer->recv_cq->due;
	}
}

void drop_sends(struct model *model, struct qp *qp, uint32_t index, uint32_t count, bool arrived)
{
	for (uint32_t i = index; i < index + count; i++) {
		const struct request *request = queue_at(&qp->sends, i);

		flow_drop(&qp->flow, request);
		if (request->is_due && qp->send_cq->due)
			qp->send_cq->due--;
		if (request->is_message && !arrived && !request->has_slot)
			withdraw_message(model, qp, request);
		if (request->run > qp->summary.send.depth)
			ANNOUNCE(model, LONG_RUN, .qp = qp, .request = request);
	}
	queue_remove(&qp->sends, index, count);
}

/* A wr_id that never repeats still finds its request after a gap. Any other could mislead. */
static uint32_t mark_stale(struct queue *queue)
{
	struct request *request;

	queue->is_unsure = true;
	if (queue->reuses_ids || queue->posted == 1)
		return queue->count;
	for (uint32_t i = queue->count; i-- && !(request = queue_at(queue, i))->is_stale;)
		request->is_stale = true;
	return 0;
}

static void srq_cross_gap(struct model *model, struct srq *srq)
{
	if (lost_data_since(srq->owner, srq->epoch)) {
		queue_remove(&srq->inbox.queue, 0, srq->inbox.queue.count);
		srq->inbox.queue.is_unsure = true;
	}
	srq->epoch = model->epoch;
}

void qp_cross_gap(struct model *model, struct qp *qp)
{
	if (lost_data_since(qp->owner, qp->epoch)) {
		drop_sends(model, qp, 0, mark_stale(&qp->sends), true);
		queue_remove(&qp->own_inbox.queue, 0, mark_stale(&qp->own_inbox.queue));
		qp->run = 0;
		if (qp->storage)
			commands_forget(model, qp);
	}
	qp->epoch = model->epoch;
	if (qp->srq)
		srq_cross_gap(model, qp->srq);
}

static struct request *enqueue(struct model *model, struct queue *queue,
			       const struct ibtap_record *record, uint64_t wr_id)
{
	struct request *request = queue_push(&model->arena, queue);

	request->ts = model->now;
	request->wr_id = wr_id;
	request->tid = record->origin.tid;
	if (queue->posted++ && wr_id <= queue->last_wr_id) {
		queue->reuses_ids = true;
		request->is_repeated = wr_id == queue->last_wr_id;
		if (request->is_repeated && queue->count > 1)
			queue_at(queue, queue->count - 2)->is_repeated = true;
	}
	queue->last_wr_id = wr_id;
	model->input->host->has_traffic = true;
	return request;
}

/*
 * Recorders of format version 1 hooked the posts before the polls, so a request from that time may
 * have completed unseen. It has, once its kernel user posts the same wr_id again. Returns how many
 * requests at the head of the queue that leaves complete.
 */
static uint32_t count_superseded(const struct queue *queue, uint64_t wr_id)
{
	for (uint32_t i = 0; i < queue->count && i < EARLY_MAX && queue_at(queue, i)->is_early; i++)
		if (queue_at(queue, i)->wr_id == wr_id && queue_at(queue, i)->is_signaled)
			return i + 1;
	return 0;
}

static bool is_early(const struct qp *qp)
{
	return !qp->device->host->first_kernel_poll_ts && qp->summary.side == IBTAP_SIDE_KERNEL &&
	       qp->summary.send.depth == UNKNOWN;
}

static void post_message(struct model *model, struct qp *qp, struct request *request)
{
	struct qp *peer = qp->peer;
	struct inbox *inbox;

	request->is_message = true;
	if (peer && qp->messages <= peer->messages_received)
		qp->unpolled_ts = model->now;
	qp->has_spoken_first |= peer && !qp->messages && !peer->messages && qp->summary.created_ts;
	request->ordinal = qp->messages++;
	qp->message_ts = model->now;
	if (qp->landmarks && request->ordinal < LANDMARKS)
		qp->landmarks->sent[request->ordinal] = model->now;
	if (!peer || peer->summary.is_followed || qp->summary.is_followed ||
	    peer->owner->unrecorded_ts || !is_visible(peer->owner, RECEIVE_ENDS) ||
	    (peer->summary.side == IBTAP_SIDE_KERNEL && peer->owner->summary.pid))
		return;
	if (request->destination)
		select_srq_for(model, qp, request);
	if (peer->epoch != model->epoch)
		qp_cross_gap(model, peer);
	inbox = peer->inbox;
	if (inbox->demand++ >= inbox->queue.posted && !inbox->queue.is_unsure &&
	    !qp->sends.is_unsure) {
		request->is_starved = inbox->is_starving = true;
	} else if (peer->recv_cq && !peer->end.ts) {
		peer->due_receives++;
		cq_expect(model, peer->recv_cq);
	}
}

static void link_destination(struct model *model, struct qp *qp,
			     const struct destination *destination)
{
	const struct qp *target = qp_at(model, qp, destination);

	qp->linked = destination;
	if (target)
		group_link(model, qp->owner, target->owner);
}

void on_post_send(struct model *model, const struct ibtap_send_record *record)
{
	struct qp *qp = qp_of(model, &record->head, record->qp_num);
	struct request *request;

	note_input(model, qp);
	if (qp->sends.count == QUEUE_MAX) {
		qp->sends.is_unsure |= queue_at(&qp->sends, 0)->is_signaled;
		drop_sends(model, qp, 0, 1, true);
	}
	if (qp->sends.is_unsure && record->send_flags & IBTAP_SEND_SIGNALED)
		drop_sends(model, qp, 0, count_superseded(&qp->sends, record->wr_id), true);
	request = enqueue(model, &qp->sends, &record->head, record->wr_id);
	request->is_early = is_early(qp);
	request->has_slot = is_from_ring(qp, &record->head);
	/* A program may ask where the rings are, and then leave them to the verbs. */
	qp->summary.is_followed = false;
	if (request->has_slot)
		qp_follow(qp);
	request->remote_addr = record->remote_addr;
	request->length = record->length;
	request->rkey = record->rkey;
	request->opcode = FIELD(record, send, opcode);
	request->num_sge = record->num_sge;
	request->state = MIN(qp->summary.state, IBTAP_QPS_RTS);
	request->is_inline = record->send_flags & IBTAP_SEND_INLINE;
	request->is_signaled = record->send_flags & IBTAP_SEND_SIGNALED || qp->signals_all == 1;
	request_set_sges(&model->arena, request, record->sges,
			 IBTAP_TAIL_BYTES(record) / sizeof(*record->sges));
	if (qp->aim || IBTAP_HAS(record, send, remote_qpn))
		request->destination = destination_of(model, qp, record);
	qp->run = request->is_signaled || qp->signals_all || qp->end.ts || qp->summary.is_bypassed
			  ? 0
			  : qp->run + 1;
	request->run = qp->run;
	if (request->destination && request->destination != qp->linked)
		link_destination(model, qp, request->destination);
	flow_post(model, qp, request);
	if (is_work(request))
		book_post(model, qp, request);
	if (is_work(request) && !is_datagram_qp(qp))
		note_post(model, qp, request);
	qp->summary.traffic.sends++;
	count_bytes(model, qp, request, false);
	qp->has_signaled |= request->is_signaled;
	if (qp->owner->is_key_use_watched && request->sge_count && !request->is_inline)
		key_use(model, qp->device, request->sge.lkey);

	if (takes_receive(request->opcode))
		post_message(model, qp, request);
	else if (request->opcode == IBTAP_WR_LOCAL_INV)
		key_invalidate(model, qp->device, record->rkey);
	else if (request->opcode == IBTAP_WR_REG_MR || request->opcode == IBTAP_WR_BIND_MW ||
		 request->opcode == IBTAP_WR_REG_MR_INTEGRITY)
		key_open_fast(model, qp, record);
	if (record->send_flags & IBTAP_SEND_FENCE)
		qp->fence_serial = qp->sends.posted;
	begin_send_accesses(model, qp, request);
	if (request->is_signaled && !request->is_starved && qp->send_cq) {
		request->is_due = true;
		cq_expect(model, qp->send_cq);
	}
	if (request->is_message && !qp->transport->is_reliable)
		ANNOUNCE(model, UNRELIABLE_MESSAGE, .qp = qp, .request = request,
			 .record = (const void *)record);
	if (qp->storage)
		commands_see_post(model, qp, record);
	if (qp->sends.is_watched)
		ANNOUNCE(model, POSTED_AGAIN, .queue = &qp->sends, .request = request);
	if (qp->sends.posted == 1)
		add_to_story(model, qp, "first send: %s", REQUEST_TEXT(request));
}

void on_post_recv(struct model *model, const struct ibtap_recv_record *record)
{
	struct request *request;
	struct inbox *inbox;
	struct qp *qp = NULL;
	uint32_t state = IBTAP_QPS_RTS;
	bool may_end_unseen = false;

	if (record->head.type == IBTAP_EVENT_post_srq_recv) {
		struct srq *srq = srq_of(model, &record->head, record->srq);

		srq_cross_gap(model, srq);
		inbox = &srq->inbox;
	} else {
		qp = qp_of(model, &record->head, record->qp_num);
		qp->summary.is_followed = false;
		inbox = &qp->own_inbox;
		may_end_unseen = is_early(qp);
		queue_remove(&inbox->queue, 0, count_superseded(&inbox->queue, record->wr_id));
		if (qp->owner->is_key_use_watched && IBTAP_TAIL_BYTES(record))
			key_use(model, qp->device, record->sges[0].lkey);
		if (qp->summary.state == IBTAP_QPS_RESET)
			state = IBTAP_QPS_RESET;
		if (!qp->summary.traffic.receives++)
			add_to_story(model, qp, "first receive posted: %s",
				     COUNT(record->length, "byte"));
	}
	if (inbox->queue.count == QUEUE_MAX) {
		queue_remove(&inbox->queue, 0, 1);
		inbox->queue.is_unsure = true;
	}
	request = enqueue(model, &inbox->queue, &record->head, record->wr_id);
	request->is_early = may_end_unseen;
	request->ordinal = inbox->queue.posted - 1;
	request->length = record->length;
	request->opcode = UNKNOWN;
	request->num_sge = record->num_sge;
	request->state = state;
	request->is_signaled = true;
	request_set_sges(&model->arena, request, record->sges,
			 IBTAP_TAIL_BYTES(record) / sizeof(*record->sges));
	begin_receive_accesses(model, &record->head, qp, request);
	if (inbox->queue.is_watched)
		ANNOUNCE(model, POSTED_AGAIN, .queue = &inbox->queue, .request = request);
	inbox->largest = MAX(inbox->largest, record->length);
	inbox->last_post_ts = model->now;
	if (inbox->is_starving)
		inbox->refill_ts = model->now;
	inbox->is_starving &= inbox->demand > inbox->queue.posted;
}

static void take_back_send(struct model *model, struct qp *qp, uint32_t index)
{
	struct request *request = queue_at(&qp->sends, index);

	qp->summary.traffic.sends--;
	count_bytes(model, qp, request, true);
	qp->messages -= request->is_message;
	request->run = 0;
	drop_sends(model, qp, index, 1, false);
	qp->run = qp->sends.count ? queue_at(&qp->sends, qp->sends.count - 1)->run : 0;
}

/* The index of the first of this thread's latest `wanted` requests. Others may lie between. */
static uint32_t start_of_call(const struct queue *queue, uint32_t tid, uint32_t wanted)
{
	uint32_t start = queue->count;

	for (uint32_t i = queue->count; i-- && wanted;)
		if (queue_at(queue, i)->tid == tid) {
			start = i;
			wanted--;
		}
	return start;
}

void on_post_refused(struct model *model, const struct ibtap_refusal_record *record)
{
	struct refusal refusal = { .record = record };
	uint32_t requests = FIELD_OR(record, refusal, requests, 1);
	uint32_t tid = record->head.origin.tid;
	struct queue *queue;

	/* A software driver refuses a program's doorbell, and the program's side tells of that. */
	if (is_echo(model, &record->head))
		return;
	if (record->queue == IBTAP_QUEUE_SRQ) {
		refusal.srq = srq_of(model, &record->head, record->srq);
		refusal.inbox = &refusal.srq->inbox;
	} else {
		refusal.qp = qp_of(model, &record->head, record->qp_num);
		refusal.inbox = record->queue == IBTAP_QUEUE_RECV ? &refusal.qp->own_inbox : NULL;
	}
	refusal.queue = queue = refusal.inbox ? &refusal.inbox->queue : &refusal.qp->sends;
	refusal.first = start_of_call(queue, tid, elapsed(record->index, requests));
	if (!refusal.qp || !is_back_pressure(refusal.qp->transport, &record->head))
		ANNOUNCE(model, POST_REFUSED, .refusal = &refusal);

	for (uint32_t i = queue->count; i-- > refusal.first;) {
		if (queue_at(queue, i)->tid != tid)
			continue;
		queue->posted--;
		if (refusal.qp)
			refusal.qp->summary.traffic.refused++;
		if (!refusal.inbox) {
			take_back_send(model, refusal.qp, i);
			continue;
		}
		queue_remove(queue, i, 1);
		if (refusal.qp)
			refusal.qp->summary.traffic.receives--;
	}
	if (!IBTAP_HAS(record, refusal, index) && requests > 1)
		queue->is_unsure = true;
}
