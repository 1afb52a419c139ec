/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Weighs each episode against the other findings of its group. */
#include "analysis/causes/episodes.h"

/* An error may be polled, and a job may go on, for a while after what broke it. */
#define ROOT_LEAD_NS (5 * NS_PER_SECOND)
#define STOPS_NOTHING                                                            \
	(CAUSE_BIT(MR_LEAK) | CAUSE_BIT(OBJECT_LEAK) | CAUSE_BIT(DMA_MAP_LEAK) | \
	 CAUSE_BIT(STRAGGLER) | CAUSE_BIT(COMMAND_FAILED))

_Static_assert(CAUSE_UNEXPLAINED < 64, "a cause has a bit");

struct episodes {
	LIST_OF(struct episode) all;
};

static DEFINE_STATE(episodes, model);

void add_episode(struct model *model, struct episode *episode)
{
	struct episodes *episodes = episodes_of(model, model);

	LIST_ADD(&model->arena, &episodes->all, episode);
}

struct finding *raise_on_process(struct model *model, struct owner *culprit, enum cause cause,
				 bool is_observed, uint64_t ts)
{
	struct finding *finding =
		raise_finding(model, &(struct claim){ cause, is_observed, ts, culprit, NULL,
						      UNKNOWN, SCOPE(culprit) });

	finding->culprit = &culprit->summary;
	return finding;
}

static bool is_in_sight(const struct owner *owner, bool in_inspection)
{
	return owner->conduct.end_ts ||
	       (in_inspection ? owner->conduct.is_inspected : !!owner->conduct.input);
}

bool has_strangers(const struct model *model, const struct group *group, bool in_inspection)
{
	for (size_t i = 0; i < group->living.count; i++) {
		const struct owner *owner = group->living.at[i];

		if (!is_in_sight(owner, in_inspection))
			return true;
		for (size_t j = 0; j < owner->qps.count; j++) {
			const struct qp *qp = owner->qps.at[j];

			if (!qp->closed_ts && (qp->peer ? !qp->peer->owner->conduct.group
							: leads_out_of_sight(model, qp)))
				return true;
		}
	}
	return false;
}

static bool concerns(const struct finding *finding, const struct episode *episode)
{
	const struct owner *owner = container_of(finding->owner, struct owner, summary);

	return !finding->is_withdrawn && owner->conduct.group == episode->member->conduct.group;
}

/* The other end may have had the first error, and so own the finding. */
static bool was_suffered_by(const struct finding *finding, const struct episode *episode)
{
	const struct owner *member = episode->member;

	for (size_t i = 0; i < member->qps.count; i++) {
		const struct qp_summary *qp = &member->qps.at[i]->summary;

		if (qp->finding == finding && (qp->traffic.errors || qp->traffic.flushes))
			return true;
	}
	return finding->owner == &member->summary && finding->ts < episode->ts;
}

static bool is_consequence(const struct finding *finding, const struct episode *episode)
{
	return episode->consequences >> finding->kind & 1 && finding->ts >= episode->first_ts &&
	       finding->ts <= episode->last_ts &&
	       !(episode->member_suffers_none && was_suffered_by(finding, episode));
}

static struct finding *find_root(const struct model *model, const struct episode *episode)
{
	for (size_t i = 0; i < model->result.findings.count; i++) {
		struct finding *finding = model->result.findings.at[i];

		if (concerns(finding, episode) && !(STOPS_NOTHING >> finding->kind & 1) &&
		    !is_consequence(finding, episode) && finding->ts <= episode->end_ts &&
		    finding->last_ts + ROOT_LEAD_NS >= episode->quiet_ts)
			return finding;
	}
	return NULL;
}

static void take_consequences(struct model *model, const struct episode *episode,
			      struct finding *root)
{
	const struct finding *first = NULL;
	uint64_t count = 0;

	for (size_t i = 0; i < model->result.findings.count; i++) {
		struct finding *finding = model->result.findings.at[i];

		if (finding == root || !concerns(finding, episode) ||
		    !is_consequence(finding, episode))
			continue;
		finding->is_withdrawn = true;
		finding->root = root;
		if (root)
			root->flushes += finding->flushes;
		if (finding->kind == CAUSE_HANG)
			continue;
		count += finding->count;
		first = first && first->ts <= finding->ts ? first : finding;
	}
	if (root && first)
		add_evidence(model, root, "%s followed from it, the first in %s: %s",
			     COUNT(count, "failure"), first->owner->label,
			     first->result && first->kind != CAUSE_RNR_STALL ? first->result
									     : first->cause);
}

static int compare_episodes(const void *left, const void *right)
{
	return COMPARE(LIST_ITEM(episode, left)->ts, LIST_ITEM(episode, right)->ts);
}

void judge_episodes(struct model *model, const struct news *news)
{
	struct episodes *episodes = episodes_of(model, model);

	(void)news;
	LIST_SORT(episodes->all, compare_episodes);
	for (size_t i = 0; i < episodes->all.count; i++) {
		const struct episode *episode = episodes->all.at[i];
		struct finding *root = find_root(model, episode);

		if (!root && episode->raise)
			root = episode->raise(model, episode);
		take_consequences(model, episode, root);
	}
}
