/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* CQs: the completions that are due, their polls, and the threads that wait on them. */
#include "analysis/model/budget.h"
#include "analysis/model/cqs.h"
#include "analysis/model/owners.h"
#include "analysis/model/wait_graph.h"

static struct cq *new_cq(struct model *model, const struct ibtap_record *record, uint32_t id)
{
	struct cq *former = hash_get(&model->cqs, id_scope(model, record), id);
	struct cq *cq = arena_lend(&model->arena, 1, sizeof(*cq));

	LIST_ADD(&model->arena, &model->all_cqs, cq);
	model->made++;
	if (former)
		former->is_gone = true;
	cq->owner = owner_of(model, record);
	cq->device = device_of(model, record);
	cq->id = id;
	cq->size = cq->qp_num = cq->samples.unpolled = UNKNOWN;
	hash_put(&model->arena, &model->cqs, id_scope(model, record), id, cq);
	LIST_ADD(&model->arena, &cq->owner->cqs, cq);
	return cq;
}

struct cq *cq_of(struct model *model, const struct ibtap_record *record, uint32_t id)
{
	if (id == UNKNOWN)
		return NULL;
	return hash_get(&model->cqs, id_scope(model, record), id) ?: new_cq(model, record, id);
}

void on_cq(struct model *model, const struct ibtap_cq_record *record)
{
	const struct ibtap_record *head = &record->head;
	struct cq *cq;

	if (record->error || FIELD(record, cq, cq) == UNKNOWN)
		return;
	cq = head->type == IBTAP_EVENT_cq_create ? new_cq(model, head, record->cq)
						 : cq_of(model, head, record->cq);
	cq->size = FIELD_OR(record, cq, cqe, cq->size);
	if (head->type != IBTAP_EVENT_cq_destroy)
		return;
	cq->is_gone = true;
	hash_remove(&model->cqs, id_scope(model, head), record->cq);
}

static struct channel *channel_of(struct model *model, const struct ibtap_cq_call_record *record)
{
	uint64_t scope = SCOPE(owner_of(model, &record->head));
	struct channel *channel = hash_get(&model->channels, scope, record->channel);

	if (!channel) {
		channel = ARENA_NEW(&model->arena, struct channel);
		hash_put(&model->arena, &model->channels, scope, record->channel, channel);
	}
	return channel;
}

void on_cq_call(struct model *model, const struct ibtap_cq_call_record *record)
{
	struct cq *cq = cq_of(model, &record->head, FIELD(record, cq_call, cq));
	struct channel *channel =
		IBTAP_HAS(record, cq_call, channel) ? channel_of(model, record) : NULL;
	unsigned int type = record->head.type;

	if (type == IBTAP_EVENT_empty_polls || type == IBTAP_EVENT_cq_wait)
		note_empty_poll(model, owner_of(model, &record->head), cq);
	if (type == IBTAP_EVENT_cq_wait || type == IBTAP_EVENT_cq_event)
		book_cq_wait(model, &record->head);
	if (cq && type == IBTAP_EVENT_empty_polls) {
		cq->empty_from = MAX(cq->empty_ts, cq->notify_ts);
		cq->empty_ts = model->now;
	}
	if (!channel || type == IBTAP_EVENT_empty_polls)
		return;
	if (type == IBTAP_EVENT_cq_wait) {
		channel->wait_ts = model->now;
		channel->woken_ts = 0;
		channel->tid = record->head.origin.tid;
	} else if (type == IBTAP_EVENT_cq_event && record->error) {
		channel->woken_ts = model->now;
		ANNOUNCE(model, WAIT_FAILED, .cq = channel->latest_cq);
	} else if (cq && !record->error) {
		cq->channel = channel;
		cq->due_when_armed = cq->due;
		cq->is_armed = type == IBTAP_EVENT_req_notify_cq;
		cq->is_solicited_only = record->solicited_only;
		cq->notify_ts = model->now;
		if (!cq->is_armed) {
			channel->wait_ts = 0;
			cq->event_ts = model->now;
		}
		if (!cq->is_armed || !channel->latest_cq)
			channel->latest_cq = cq;
	}
}

void cq_expect(struct model *model, struct cq *cq)
{
	if (cq->channel)
		ANNOUNCE(model, CQ_EXPECTS, .cq = cq);
	if (++cq->due > cq->peak_due) {
		cq->peak_due = cq->due;
		cq->peak_ts = model->now;
	}
}

void cq_take(struct model *model, struct cq *cq)
{
	ANNOUNCE(model, CQ_POLLED, .cq = cq);
	cq->due_when_armed -= !!cq->due_when_armed;
	cq->polled_ts = model->now;
}
