/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Whose turn it is to post, in a job that stands still. The job's earlier steps tell: it is the
 * turn of the rank that has received what it always received before it posted.
 */
#include "analysis/causes/jobs/stall.h"
#include "analysis/model/routine.h"

/* A member that has not begun the step which another has. */
struct lag {
	struct owner *owner;
	const struct owner *witness;
};

/* Adds the peers of `from` that lag behind the witness. */
static size_t add_lagging_peers(const struct owner *from, const struct owner *witness,
				struct lag *lags, size_t count, bool *is_listed)
{
	for_each_item(qp, from->qps) {
		struct owner *peer = qp->peer ? qp->peer->owner : NULL;

		if (!peer || peer->activity.group != from->activity.group ||
		    peer->activity.end_ts || is_listed[peer->activity.index] ||
		    !is_step_ahead(witness, peer))
			continue;
		is_listed[peer->activity.index] = true;
		lags[count++] = (struct lag){ peer, witness };
	}
	return count;
}

/*
 * In a tree, the ranks above a late one have not begun either. They still miss an input. On a busy
 * machine any rank can seem to, but not `only_own`, whose routine says that it has all.
 */
static size_t find_by_steps(const struct census *census, struct owner *only_own,
			    struct owner **suspects)
{
	const struct group *group = census->group;
	struct lag *lags = arena_lend(&census->model->arena, group->living.count,
				      sizeof(*lags) + sizeof(bool));
	bool *is_listed = (bool *)(lags + group->living.count);
	size_t lagging = 0, count = 0;

	for_each_item(member, group->living)
		lagging = add_lagging_peers(member, member, lags, lagging, is_listed);
	for (size_t i = 0; i < lagging; i++) {
		lagging =
			add_lagging_peers(lags[i].owner, lags[i].witness, lags, lagging, is_listed);
		if (!find_missing_input(lags[i].owner))
			suspects[count++] = lags[i].owner;
	}
	if (!count && only_own && is_listed[only_own->activity.index])
		suspects[count++] = only_own;
	free(lags);
	return count;
}

/*
 * Half the step of a peer that has gone a few steps on since its own last post; or 0. The gaps that
 * a busy machine causes look like steps, but seldom three times in a row.
 */
static uint64_t lag_margin(const struct owner *owner)
{
	uint64_t posted_ts = owner->activity.pace.posted_ts;

	for_each_item(qp, owner->qps) {
		const struct pace *peer = qp->peer ? &qp->peer->owner->activity.pace : NULL;
		uint64_t step = peer && peer->steps.regular_in_a_row > 1
					? length_of(peer->steps.latest)
					: 0;

		if (step && came_after(peer->steps.latest, posted_ts + clock_slack(qp, qp->peer)) &&
		    elapsed(posted_ts, peer->posted_ts) <= LAG_STEPS_MAX * step)
			return step / 2;
	}
	return 0;
}

/*
 * Followed rings do not tell which messages came before a post. But the others have each begun one
 * more step before they had to wait, except for those above it in a tree.
 */
static size_t find_by_last_posts(const struct census *census, struct owner *only_own,
				 struct owner **suspects)
{
	uint64_t limit = UINT64_MAX;
	size_t count = 0, kept = 0;

	for_each_item(member, census->group->living) {
		uint64_t margin = lag_margin(member);

		if (!margin)
			continue;
		limit = MIN(limit, member->activity.pace.posted_ts + margin);
		suspects[count++] = member;
	}
	for (size_t i = 0; i < count; i++)
		if (suspects[i]->activity.pace.posted_ts < limit)
			suspects[kept++] = suspects[i];
	for (size_t i = 0; kept > 1 && i < kept; i++)
		if (suspects[i] == only_own) {
			*suspects = only_own;
			return 1;
		}
	return kept;
}

/*
 * For a job with no work between its exchanges: the member to which all others have sent ahead.
 * Fewer would not do, since a rank that is out of step is ahead too, and a root may wait for one
 * leaf.
 */
static size_t find_only_one_behind(const struct group *group, struct owner **suspect)
{
	int64_t count = group->living.count;

	*suspect = group->living.at[0];
	for_each_item(member, group->living)
		if (member->activity.pace.lead < (*suspect)->activity.pace.lead)
			*suspect = member;
	for_each_item(member, group->living)
		if (!has_true_lead(member) || !is_mid_exchange(member) ||
		    (member != *suspect &&
		     member->activity.pace.lead <= (*suspect)->activity.pace.lead / count / -2))
			return 0;
	return count > 2 && (*suspect)->activity.pace.lead < 0;
}

/* Messages differ a little in size. */
static bool is_as_far_behind(int64_t lead, int64_t other)
{
	return lead <= other - other / 8;
}

/* Keeps those that are furthest behind, of those that have never been further behind and posted. */
static size_t narrow_by_leads(struct owner **suspects, size_t count)
{
	int64_t least = 0;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const struct pace *pace = &suspects[i]->activity.pace;

		if (has_true_lead(suspects[i]) && is_as_far_behind(pace->lead, pace->lowest_lead)) {
			suspects[kept++] = suspects[i];
			least = MIN(least, pace->lead);
		}
	}
	for (size_t i = count = 0; i < kept; i++)
		if (is_as_far_behind(suspects[i]->activity.pace.lead, least))
			suspects[count++] = suspects[i];
	return count;
}

/* The only member that is known to have all the messages that its next post needs; or NULL. */
static struct owner *find_by_routine(const struct group *group, bool *knows_all)
{
	struct owner *found = NULL;
	bool may_be_open = false;
	size_t between = 0;

	*knows_all = true;
	for_each_item(member, group->living) {
		enum turn turn = turn_of(member);

		if (turn == TURN_OWN && found)
			return NULL;
		found = turn == TURN_OWN ? member : found;
		*knows_all &= turn != TURN_UNKNOWN;
		may_be_open |= member->activity.is_followed ? is_mid_exchange(member)
							    : !is_between_steps(member);
		between += is_between_steps(member);
	}
	/* While all ranks compute, it is the turn of the one that begins each exchange. */
	return may_be_open || 2 * between <= group->living.count ? found : NULL;
}

/*
 * Gives the members whose turn it is, and why, if that can be told. `suspects` has room for all.
 * NCCL's posts come in no fixed order, and depend on credits too. There the steps and leads tell.
 */
static size_t find_turn(const struct census *census, bool has_unrecorded_peers,
			struct owner **suspects, const char **reason)
{
	size_t count;
	bool is_open = false, are_leads_true = true, is_followed = false, knows_all;
	struct owner *own = find_by_routine(census->group, &knows_all);

	*reason = "it alone has all that it always received before it posted";
	/* Where peers are out of sight, it may be the turn of one of those too. */
	if (own && !has_unrecorded_peers &&
	    (knows_all ||
	     (own->activity.is_followed && has_true_lead(own) && own->activity.pace.lead < 0))) {
		*suspects = own;
		return 1;
	}
	for_each_item(member, census->group->living) {
		is_open |= is_mid_exchange(member);
		is_followed |= member->activity.is_followed;
		are_leads_true &= has_true_lead(member) || !member->activity.pace.messages;
	}
	if (is_followed) {
		*reason = "the others have begun a step that it has not";
		count = find_by_last_posts(census, own, suspects)
				?: find_only_one_behind(census->group, suspects);
		return count == 1 && !has_unrecorded_peers;
	}
	count = find_by_steps(census, own, suspects);
	if (count)
		*reason =
			"the others have begun a step that it has not, and it has all that it usually receives before it posts";
	if (count == 1 || !are_leads_true || !is_open)
		return count;
	if (count)
		return narrow_by_leads(suspects, count) ?: find_by_steps(census, own, suspects);
	for_each_item(member, census->group->living)
		suspects[count++] = member;
	count = narrow_by_leads(suspects, count);
	if (count && !suspects[0]->activity.pace.lead)
		return has_unrecorded_peers ? 0 : count;
	*reason = "it is furthest behind: it has received more than it has sent";
	return count;
}

/* On a busy machine the steps may show for only one of a node's ranks that are all behind. */
static size_t add_node_mates(const struct census *census, struct owner **suspects)
{
	size_t count = 1;

	for_each_item(member, census->group->living)
		if (listens_aside(member) && member->activity.pace.lead < 0 &&
		    has_true_lead(member) && are_node_mates(census->model, *suspects, member))
			suspects[count++] = member;
	return count;
}

/* Keeps the suspects that are in one of the states, if any is. */
static size_t prefer(const struct census *census, unsigned int states, struct owner **suspects,
		     size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (states >> wait_state_of(census, suspects[i]) & 1)
			suspects[kept++] = suspects[i];
	return kept ?: count;
}

/* One whose own thread polls is waiting for something, whatever the order says. */
static bool may_be_elsewhere(const struct census *census, struct owner *owner)
{
	enum wait_state state = wait_state_of(census, owner);

	if (owner->activity.is_followed)
		return state == MEMBER_RESTLESS || state == MEMBER_BUSY || state == MEMBER_ASLEEP;
	return state == MEMBER_WAITING ? listens_aside(owner)
				       : state == MEMBER_BUSY || state == MEMBER_ASLEEP;
}

static void accuse_in_turn(const struct census *census, struct owner **suspects, size_t count,
			   const char *reason, struct diagnosis *diagnosis)
{
	struct owner *first = suspects[0];
	bool may_listen = (BIT(WAITING) | BIT(RESTLESS)) >> wait_state_of(census, first) & 1;

	for (size_t i = 0; i < count; i++)
		if (!may_be_elsewhere(census, suspects[i]) ||
		    (i && !are_node_mates(census->model, first, suspects[i])))
			return;
	accuse(census, first,
	       count > 1    ? SUSPECT_NODE
	       : may_listen ? SUSPECT_TURN
			    : SUSPECT_ELSEWHERE,
	       diagnosis);
	diagnosis->unconfirmed_from =
		may_listen ? find_unconfirmed_writer(census->model, first) : NULL;
	format_phrase(diagnosis->detail, "%s", reason);
	if (count == 1)
		return;
	diagnosis->culprit = NULL;
	diagnosis->place = NULL;
	format_processes(diagnosis->absent, suspects, count);
	diagnosis->suspect_count = MIN(count, SUSPECTS_MAX);
	memcpy(diagnosis->suspects, suspects, diagnosis->suspect_count * sizeof(*suspects));
}

/* Node-mates wait for each other outside RDMA, so their states must tell them apart. */
void diagnose_turn(const struct census *census, struct diagnosis *diagnosis)
{
	struct owner **suspects;
	const char *reason;
	size_t count;

	if (census->in_inspection || !diagnosis->is_job || !has_worked_together(census) ||
	    has_undelivered(census) || has_long_transfer(census))
		return;
	suspects = arena_lend(&census->model->arena, census->group->living.count, sizeof(void *));
	count = find_turn(census, diagnosis->has_unrecorded_peers, suspects, &reason);
	if (count == 1)
		count = add_node_mates(census, suspects);
	count = prefer(census, BIT(BUSY) | BIT(ASLEEP), suspects, count);
	count = prefer(census, BIT(ASLEEP), suspects, count);
	if (count && census->present > 1)
		accuse_in_turn(census, suspects, count, reason, diagnosis);
	free(suspects);
}
