/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Bounds the memory of a trace in which connections come and go. While new QPs are being made,
 * those that ended long ago with nothing against them are added to their owners' sums and freed,
 * with their CQs. What keep_qp() or keep_cq() has returned is never folded.
 */
#include "analysis/model/clocks.h"
#include "analysis/model/flows.h"
#include "analysis/model/folding.h"
#include "analysis/model/objects.h"
#include "analysis/model/observe.h"
#include "analysis/model/peers.h"
#include "analysis/model/summary.h"

enum {
	NUMBERS_PER_WORD = 32
};

static void spare_qp(const struct qp *qp)
{
	/* A row names its peer. */
	for (struct qp *at = (struct qp *)qp; at && at->marks.is_folding;
	     at = at->summary.peer ? container_of(at->summary.peer, struct qp, summary) : NULL)
		at->marks.is_folding = false;
}

static void spare_cq(const struct cq *cq)
{
	for (struct cq *at = (struct cq *)cq; at && at->marks.is_folding; at = at->twin)
		at->marks.is_folding = false;
}

struct qp *keep_qp(const struct qp *qp)
{
	if (qp)
		((struct qp *)qp)->marks.keepers++;
	return (struct qp *)qp;
}

struct cq *keep_cq(const struct cq *cq)
{
	if (cq)
		((struct cq *)cq)->marks.keepers++;
	return (struct cq *)cq;
}

void release_qp(const struct qp *qp)
{
	if (qp)
		((struct qp *)qp)->marks.keepers--;
}

static size_t kept_count(const struct model *model)
{
	return model->options.ended_qps_kept ?: ENDED_QPS_KEPT;
}

bool has_ended_long_ago(const struct model *model, const struct qp *qp)
{
	return qp->end_number && qp->end_number + kept_count(model) <= model->endings;
}

/* Where control events were lost, as in a flight recorder's file, a QP's end is lost with its
 * birth. */
static bool is_idle_and_unknown(const struct model *model, struct qp *qp)
{
	const struct traffic *traffic = &qp->summary.traffic;
	uint64_t before = qp->events_at_fold;

	if (qp->end_number || qp->summary.created_ts || qp->summary.qp_type != UNKNOWN)
		return false;
	qp->events_at_fold = 1 + traffic->sends + traffic->receives + traffic->completions;
	if (qp->events_at_fold != before ||
	    qp->summary.serial + kept_count(model) > model->qp_serial ||
	    (qp->storage && qp->storage->open_count))
		return false;
	return !first_signaled(&qp->sends);
}

static uintptr_t idle_numbers_near(const struct model *model, const struct qp *qp)
{
	return (uintptr_t)hash_get(&model->idle_numbers, SCOPE(qp->device),
				   qp->summary.qp_num / NUMBERS_PER_WORD);
}

static uintptr_t bit_of(const struct qp *qp)
{
	return (uintptr_t)1 << qp->summary.qp_num % NUMBERS_PER_WORD;
}

void recall_idle_qp(struct model *model, struct qp *qp)
{
	uintptr_t numbers = idle_numbers_near(model, qp);

	if (!(numbers & bit_of(qp)))
		return;
	keep_qp(qp)->is_counted = true;
	model->result.folded_qps--;
	if (numbers == bit_of(qp))
		hash_remove(&model->idle_numbers, SCOPE(qp->device),
			    qp->summary.qp_num / NUMBERS_PER_WORD);
	else
		hash_put(&model->arena, &model->idle_numbers, SCOPE(qp->device),
			 qp->summary.qp_num / NUMBERS_PER_WORD, (void *)(numbers ^ bit_of(qp)));
}

static bool is_needed(const struct model *model, const struct qp *qp)
{
	return qp->marks.keepers || has_qp_failed(&qp->summary) || has_story(model, qp);
}

/* Returns whether there is anything to fold. */
static bool plan(struct model *model)
{
	bool has_any = false;

	for_each_qp(qp, model)
		has_any |= qp->marks.is_folding =
			(has_ended_long_ago(model, qp) || is_idle_and_unknown(model, qp)) &&
			!is_needed(model, qp);
	for_each_item(cq, model->all_cqs)
		has_any |= cq->marks.is_folding =
			(cq->is_gone || cq->owner->exit_ts) && !cq->marks.keepers;
	return has_any;
}

static void spare_qps_in_use(struct model *model)
{
	const struct command *half;

	for_each_item(command, model->result.slowest)
		spare_qp(container_of(command->qp, struct qp, summary));
	TAILQ_FOREACH(half, &model->commands.waiting, link)
		spare_qp(half->qp);
	for_each_qp(qp, model)
		if (!qp->marks.is_folding && qp->summary.peer)
			spare_qp(container_of(qp->summary.peer, struct qp, summary));
}

static const struct cq *cq_of_samples(const struct cq_samples *samples)
{
	return samples ? container_of(samples, struct cq, samples) : NULL;
}

static void spare_cqs_in_use(struct model *model)
{
	for_each_qp(qp, model) {
		if (qp->marks.is_folding)
			continue;
		spare_cq(qp->send_cq);
		spare_cq(qp->recv_cq);
		spare_cq(cq_of_samples(qp->summary.samples.send_cq));
		spare_cq(cq_of_samples(qp->summary.samples.recv_cq));
	}
	for_each_item(cq, model->all_cqs)
		if (!cq->marks.is_folding)
			spare_cq(cq->twin);
}

static bool qp_stays(const struct qp *qp)
{
	return !qp->marks.is_folding;
}

static bool cq_stays(const struct cq *cq)
{
	return !cq->marks.is_folding;
}

static void prune_owner(struct model *model, struct owner *owner)
{
	if (!owner || owner->fold_number == model->folds)
		return;
	owner->fold_number = model->folds;
	LIST_FILTER(owner->qps, qp_stays);
	LIST_FILTER(owner->cqs, cq_stays);
}

static void fold_qp(struct model *model, struct qp *qp)
{
	struct owner *owner = qp->owner;

	if (!qp->end_number) {
		hash_put(&model->arena, &model->idle_numbers, SCOPE(qp->device),
			 qp->summary.qp_num / NUMBERS_PER_WORD,
			 (void *)(idle_numbers_near(model, qp) | bit_of(qp)));
		qp_release_queues(qp);
		observe_queues(model, qp);
		owner->live_qps--;
	}
	if (model->is_surveying) {
		note_clock_bounds(model, qp);
	} else {
		close_flow(model, qp);
		add_up_qp(model, qp);
	}
	if (model->options.on_fold)
		model->options.on_fold(model->options.data, &qp->summary);
	model->result.folded_qps++;
	owner->folded_success_ts = MAX(owner->folded_success_ts, qp->success_ts);
	prune_owner(model, owner);
	prune_owner(model, qp->former_owner);
	if (qp->device->fold_number != model->folds)
		LIST_FILTER(qp->device->qps, qp_stays);
	qp->device->fold_number = model->folds;
}

static bool leads_to_staying_qp(struct hash_slot *slot)
{
	return qp_stays(slot->value);
}

static bool is_of_staying_qp(struct hash_slot *slot)
{
	return qp_stays((const struct qp *)(uintptr_t)slot->scope);
}

static bool leads_to_staying_cq(struct hash_slot *slot)
{
	return cq_stays(slot->value);
}

static void unlink_folding(struct model *model)
{
	hash_filter(&model->qps, leads_to_staying_qp);
	hash_filter(&model->endpoints, leads_to_staying_qp);
	hash_filter(&model->xrc_uses, leads_to_staying_qp);
	hash_filter(&model->commands.receipts, is_of_staying_qp);
	hash_filter(&model->commands.read_times, is_of_staying_qp);
	hash_filter(&model->cqs, leads_to_staying_cq);
	forget_folding_candidates(model);
	LIST_FILTER(model->storage_qps, qp_stays);
	for_each_item(srq, model->all_srqs)
		LIST_FILTER(srq->qps, qp_stays);
	for_each_qp(qp, model)
		if (qp->claimant && !qp_stays(qp->claimant))
			qp->claimant = NULL;
	for_each_slot(slot, &model->holdings) {
		struct held *held = slot->value;

		if (held->qp && !qp_stays(held->qp))
			held->qp = NULL;
	}
	for_each_slot(slot, &model->channels) {
		struct channel *channel = slot->value;

		if (channel->latest_cq && !cq_stays(channel->latest_cq))
			channel->latest_cq = NULL;
	}
}

static void free_folding(struct model *model)
{
	size_t qps = 0, cqs = 0;

	for_each_qp(qp, model) {
		if (qp_stays(qp)) {
			model->result.qps.at[qps++] = &qp->summary;
			continue;
		}
		qp_release_queues(qp);
		histogram_release(&model->arena, &qp->summary.traffic.latency);
		model_detach_all(model, qp->attachments);
		free(qp);
	}
	for_each_item(cq, model->all_cqs) {
		if (cq_stays(cq)) {
			model->all_cqs.at[cqs++] = cq;
			continue;
		}
		model_detach_all(model, cq->attachments);
		free(cq);
	}
	model->result.qps.count = qps;
	model->all_cqs.count = cqs;
}

static void fold(struct model *model)
{
	model->folds++;
	spare_qps_in_use(model);
	spare_cqs_in_use(model);
	for_each_qp(qp, model)
		if (!qp_stays(qp))
			fold_qp(model, qp);
	for_each_item(cq, model->all_cqs)
		if (!cq_stays(cq))
			prune_owner(model, cq->owner);
	unlink_folding(model);
	free_folding(model);
}

/* A fold takes time for every object that is held, so the next waits for half as many new ones. */
void fold_ended(struct model *model)
{
	size_t held;

	if (plan(model))
		fold(model);
	held = model->result.qps.count + model->all_cqs.count;
	model->fold_at =
		model->made + (held > kept_count(model) ? held : kept_count(model)) / 2 + 1;
}
