/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The lives of SRQs and QPs. */
#include "analysis/model/commands.h"
#include "analysis/model/cqs.h"
#include "analysis/model/kernel_users.h"
#include "analysis/model/objects.h"
#include "analysis/model/observe.h"
#include "analysis/model/peers.h"
#include "analysis/model/ports.h"
#include "analysis/model/posts.h"
#include "analysis/model/traffic.h"

static struct srq *new_srq(struct model *model, const struct ibtap_record *record, uint32_t id)
{
	struct srq *srq = ARENA_NEW(&model->arena, struct srq);

	srq->owner = owner_of(model, record);
	srq->epoch = model->epoch;
	srq->summary.owner = &srq->owner->summary;
	srq->summary.device = device_of(model, record)->name;
	srq->summary.srq = id;
	srq->summary.recv.depth = srq->inbox.max_sge = UNKNOWN;
	srq->limit = record->type == IBTAP_EVENT_srq_create ? 0 : UNKNOWN;
	srq->inbox.summary = &srq->summary.recv;
	srq->inbox.queue.is_unsure = record->type != IBTAP_EVENT_srq_create;
	hash_put(&model->arena, &model->srqs, id_scope(model, record), id, srq);
	LIST_ADD(&model->arena, &model->all_srqs, srq);
	if (!is_echo(model, record))
		LIST_ADD(&model->arena, &model->result.srqs, &srq->summary);
	return srq;
}

struct srq *srq_of(struct model *model, const struct ibtap_record *record, uint32_t id)
{
	return hash_get(&model->srqs, id_scope(model, record), id) ?: new_srq(model, record, id);
}

void on_srq(struct model *model, const struct ibtap_srq_record *record)
{
	const struct ibtap_record *head = &record->head;
	struct srq *srq;

	if (record->error || !IBTAP_HAS(record, srq, srq))
		return;
	srq = head->type == IBTAP_EVENT_srq_create ? new_srq(model, head, record->srq)
						   : srq_of(model, head, record->srq);
	srq->summary.recv.depth = FIELD_OR(record, srq, max_wr, srq->summary.recv.depth);
	srq->inbox.max_sge = FIELD_OR(record, srq, max_sge, srq->inbox.max_sge);
	srq->limit = FIELD_OR(record, srq, srq_limit, srq->limit);
	if (head->type == IBTAP_EVENT_srq_destroy) {
		summarize_queue(&srq->summary.recv, &srq->inbox.queue);
		queue_release(&srq->inbox.queue);
		srq->is_destroyed = true;
		hash_remove(&model->srqs, id_scope(model, head), record->srq);
	}
}

char *format_qp(char *text, const struct qp *qp)
{
	return format_phrase(text, "QP %u of %s%s", qp->summary.qp_num, PROCESS_TEXT(qp->owner),
			     qp->summary.name ? PHRASE(" (%s)", qp->summary.name) : "");
}

struct qp *qp_find(const struct model *model, const struct device *device, uint32_t qp_num)
{
	return hash_get(&model->qps, SCOPE(device), qp_num);
}

const char *qp_keep_text(struct model *model, struct qp *qp, const void *owner, const char *text)
{
	enum {
		TEXT_SIZE = 64
	};
	char *kept = model_attach(model, &qp->attachments, owner, TEXT_SIZE);

	snprintf(kept, TEXT_SIZE, "%s", text);
	return kept;
}

void qp_forget_path(struct qp *qp)
{
	memset(&qp->path, 0, sizeof(qp->path));
	memset(&qp->path, 0xff, offsetof(struct path, has_sgid));
	qp->summary.dest_qp_num = UNKNOWN;
}

void qp_set_type(struct qp *qp, uint32_t type)
{
	qp->summary.qp_type = type;
	qp->transport = transport_of(qp->device->driver, type);
}

void qp_fail(struct qp *qp)
{
	if (qp->transport->survives_errors)
		return;
	/* A DCT goes on, and its record does not tell it from a DCI. */
	if (is_reliably_connected(qp))
		qp->summary.state = IBTAP_QPS_ERR;
	qp->has_failed = true;
}

void qp_follow(struct qp *qp)
{
	qp->summary.is_bypassed = false;
	qp->summary.is_followed = qp->inbox->queue.is_unsure = true;
}

void qp_hide(struct qp *qp)
{
	qp->summary.is_followed = false;
	qp->summary.is_bypassed = qp->sends.is_unsure = qp->inbox->queue.is_unsure = true;
}

static void set_owner(struct model *model, struct qp *qp, const struct ibtap_record *record)
{
	struct owner *owner = owner_of(model, record);

	qp->summary.side = record->side;
	qp->described_in = model->input;
	if (owner == qp->owner)
		return;
	if (qp->owner) {
		qp->owner->live_qps--;
		/* The two sides can know one process by different pids. */
		qp->owner->is_preloaded |= owner->is_preloaded;
	}
	qp->former_owner = qp->owner;
	qp->owner = owner;
	qp->summary.owner = &owner->summary;
	owner->live_qps++;
	LIST_ADD(&model->arena, &owner->qps, qp);
}

static struct qp *new_qp(struct model *model, const struct ibtap_record *record, uint32_t qp_num)
{
	struct device *device = device_of(model, record);
	struct qp *former = qp_find(model, device, qp_num), *qp;
	struct qp_summary *summary;
	static char observer;

	if (former)
		qp_destroy(model, former, END_REPLACED, "was replaced");
	qp = arena_lend(&model->arena, 1, sizeof(*qp));
	summary = &qp->summary;
	LIST_ADD(&model->arena, &model->result.qps, summary);
	model->made++;
	qp->device = device;
	qp->epoch = model->epoch;
	qp->is_only_inspected = model->input->is_inspection;
	qp->inbox = &qp->own_inbox;
	qp->inbox->summary = &summary->recv;
	qp->sends.is_unsure = qp->inbox->queue.is_unsure = true;
	qp->pd = qp->signals_all = qp->max_send_sge = qp->max_inline = UNKNOWN;
	qp->asked_inline = qp->good_lkey = qp->inbox->max_sge = UNKNOWN;
	summary->device = device->name;
	summary->serial = model->qp_serial++;
	summary->observed =
		model_attach(model, &qp->attachments, &observer, model->options.qp_state_size);
	summary->qp_num = qp_num;
	summary->state = summary->srq = UNKNOWN;
	qp_set_type(qp, UNKNOWN);
	summary->send.depth = summary->recv.depth = UNKNOWN;
	qp_forget_path(qp);
	set_owner(model, qp, record);
	recognize_user(model, qp);
	if (model->is_surveying)
		qp->landmarks = model_attach(model, &qp->attachments, &qp->landmarks,
					     sizeof(*qp->landmarks));
	hash_put(&model->arena, &model->qps, SCOPE(device), qp_num, qp);
	LIST_ADD(&model->arena, &device->qps, qp);
	return qp;
}

struct qp *qp_of(struct model *model, const struct ibtap_record *record, uint32_t qp_num)
{
	struct qp *qp = qp_find(model, device_of(model, record), qp_num);

	if (!qp || (qp->summary.destroyed_ts && record->type != IBTAP_EVENT_completion)) {
		qp = new_qp(model, record, qp_num);
		recall_idle_qp(model, qp);
		return qp;
	}
	if (qp->epoch != model->epoch)
		qp_cross_gap(model, qp);
	return qp;
}

void qp_close(struct model *model, struct qp *qp, enum qp_ending how, const char *text)
{
	if (qp->end.ts)
		return;
	qp->end = (struct qp_end){ model->now, how, text };
	if (mutual_peer(qp)) {
		qp->peer->peer_end = qp->end;
		add_to_story(model, qp->peer, "its peer, %s, %s", QP_TEXT(qp), text);
	}
}

void qp_release_queues(struct qp *qp)
{
	queue_release(&qp->sends);
	queue_release(&qp->recent);
	queue_release(&qp->unconfirmed);
	queue_release(&qp->own_inbox.queue);
}

void qp_retire(struct model *model, struct qp *qp, uint64_t ts)
{
	if (qp->epoch != model->epoch)
		qp_cross_gap(model, qp);
	ANNOUNCE(model, QP_RETIRES, .qp = qp, .ts = ts);
	summarize_queue(&qp->summary.send, &qp->sends);
	summarize_queue(&qp->summary.recv, &qp->own_inbox.queue);
	/* Without its completions, every request would seem to be outstanding. */
	if (!is_visible(qp->owner, REQUESTS))
		forget_queue_figures(&qp->summary.send);
	else
		observe_unfinished(model, qp, ts);
	if (!is_visible(qp->owner, REQUESTS | RECEIVE_ENDS))
		forget_queue_figures(&qp->summary.recv);
	for (uint32_t i = 0; qp->is_send_queue_broken && i < qp->sends.count; i++)
		discount_send(model, qp, queue_at(&qp->sends, i));
	drop_sends(model, qp, 0, qp->sends.count, false);
	ANNOUNCE(model, QP_RETIRED, .qp = qp);
	if (qp->recv_cq)
		qp->recv_cq->due = elapsed(qp->due_receives, qp->recv_cq->due);
	qp->due_receives = 0;
	qp_release_queues(qp);
}

void qp_destroy(struct model *model, struct qp *qp, enum qp_ending how, const char *text)
{
	if (qp->summary.destroyed_ts)
		return;
	add_to_story(model, qp, "%s, with %s and %s outstanding", text,
		     COUNT(qp->sends.count, "send"), COUNT(qp->own_inbox.queue.count, "receive"));
	qp_retire(model, qp, model->now);
	observe_queues(model, qp);
	if (qp->storage)
		commands_end(model, qp, false);
	qp_close(model, qp, how, text);
	qp->summary.destroyed_ts = model->now;
	qp->end_number = ++model->endings;
	qp->owner->live_qps--;
}

/* Another process can take its number before the puller has noticed the exit. */
void qp_note_process_end(struct model *model, struct qp *qp)
{
	if (qp->end.how != END_REPLACED || model->now - qp->end.ts >= NOTICE_DELAY_NS)
		return;
	qp->end = (struct qp_end){ qp->end.ts, END_WITH_PROCESS, ENDED_WITH_PROCESS };
	if (mutual_peer(qp))
		qp->peer->peer_end = qp->end;
}

static struct cq *join_cq(struct model *model, struct qp *qp, const struct ibtap_record *record,
			  struct cq *known, uint32_t id)
{
	struct cq *cq = cq_of(model, record, id);

	if (!cq)
		return known;
	if (known && known != cq)
		known->twin = cq;
	cq->qp_num = qp->summary.qp_num;
	cq->serves_connections |= !is_datagram_qp(qp);
	return cq;
}

static void describe_qp(struct model *model, struct qp *qp, const struct ibtap_qp_record *record)
{
	const struct ibtap_record *head = &record->head;
	struct qp_summary *summary = &qp->summary;

	qp_set_type(qp, FIELD(record, qp, qp_type));
	summary->send.depth = FIELD(record, qp, max_send_wr);
	summary->recv.depth = FIELD(record, qp, max_recv_wr);
	summary->srq = FIELD(record, qp, srq);
	qp->pd = FIELD(record, qp, pd);
	qp->signals_all = FIELD(record, qp, sq_sig_all);
	qp->max_send_sge = FIELD(record, qp, max_send_sge);
	qp->own_inbox.max_sge = FIELD(record, qp, max_recv_sge);
	qp->max_inline = FIELD(record, qp, max_inline_data);
	qp->asked_inline = FIELD(record, qp, asked_inline_data);
	qp->send_cq = join_cq(model, qp, head, qp->send_cq, FIELD(record, qp, send_cq));
	qp->recv_cq = join_cq(model, qp, head, qp->recv_cq, FIELD(record, qp, recv_cq));
	if (summary->srq != UNKNOWN) {
		qp->srq = srq_of(model, head, record->srq);
		qp->inbox = &qp->srq->inbox;
		LIST_ADD(&model->arena, &qp->srq->qps, qp);
	}
	if (head->type != IBTAP_EVENT_qp_existing) {
		summary->created_ts = qp->state_ts = model->now;
		summary->state =
			head->type == IBTAP_EVENT_qp_numbered ? IBTAP_QPS_INIT : IBTAP_QPS_RESET;
		qp->sends.is_unsure = false;
		qp->own_inbox.queue.is_unsure = summary->qp_type == IBTAP_QPT_XRC_TGT;
		return;
	}
	summary->state = FIELD(record, qp, state);
	/* iWARP has none, and says 0. */
	summary->dest_qp_num = record->dest_qp_num ?: UNKNOWN;
	qp->path.mtu = FIELD(record, qp, path_mtu);
	if (record->port)
		qp->port = port_of(model, qp->device, record->port);
	if (record_stops_qp(head))
		qp_close(model, qp, END_SHUT_DOWN, record_stops_qp(head));
	/* If the recorder has described it, the address that proves its peer follows. */
	else if (summary->state >= IBTAP_QPS_RTR &&
		 (is_user_record(head) || !IBTAP_HAS(record, qp, path_mtu)))
		find_peer(model, qp);
}

static void add_creation_to_story(struct model *model, const struct qp *qp)
{
	const struct qp_summary *summary = &qp->summary;

	if (!summary->created_ts)
		add_to_story(model, qp, "is older than the recording");
	else if (summary->send.depth == UNKNOWN)
		add_to_story(model, qp, "was created: %s", NAMED(QPT, summary->qp_type));
	else
		add_to_story(model, qp,
			     "was created: %s, %u sends of %u SGEs or %u inline bytes, %s",
			     NAMED(QPT, summary->qp_type), summary->send.depth, qp->max_send_sge,
			     qp->max_inline,
			     qp->srq ? PHRASE("SRQ %u", summary->srq)
				     : COUNT(summary->recv.depth, "receive"));
}

void on_qp(struct model *model, const struct ibtap_qp_record *record)
{
	const struct ibtap_record *head = &record->head;
	struct qp *qp = qp_find(model, device_of(model, head), record->qp_num);
	bool is_live = qp && !qp->summary.destroyed_ts;

	if (record->error || !IBTAP_HAS(record, qp, qp_num))
		return;
	if (head->type == IBTAP_EVENT_qp_destroy) {
		/* If it is older than the trace, its flushes may still follow. */
		qp = qp || is_echo(model, head) ? qp : qp_of(model, head, record->qp_num);
		if (qp)
			qp_destroy(model, qp, is_user_record(head) ? END_DESTROYED : END_BY_KERNEL,
				   record_stops_qp(head));
		return;
	}
	if (is_live && head->type == IBTAP_EVENT_qp_existing) {
		/* A program knows more of its QP than netlink does. */
		if (is_user_record(head) && qp->summary.side != IBTAP_SIDE_USER)
			set_owner(model, qp, head);
		else if (qp->summary.qp_type != UNKNOWN)
			return;
	} else if (is_live && qp->summary.side != head->side && qp->owner->summary.pid &&
		   qp->summary.state == IBTAP_QPS_RESET) {
		/* The other side's view of the same call. */
		if (!is_user_record(head))
			return;
		set_owner(model, qp, head);
	} else {
		qp = new_qp(model, head, record->qp_num);
	}
	describe_qp(model, qp, record);
	if (!is_echo(model, head))
		add_creation_to_story(model, qp);
}
