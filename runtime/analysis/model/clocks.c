/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * How far the hosts' clocks are apart. A cause comes before its effect, so each pair of events
 * that crosses a connection limits the difference from one side.
 */
#include "analysis/model/clocks.h"

/* What may be added to a host's times. */
struct bounds {
	int64_t low, high;
};

/* A host's bounds against one that it has connections to. */
struct clock_link {
	struct host *other;
	struct bounds bounds;
};

static void precedes(int64_t *least, uint64_t cause, uint64_t effect)
{
	if (cause && effect && (int64_t)(cause - effect) > *least)
		*least = cause - effect;
}

/* The least that must be added to the times of `to` for its events to follow those of `from`. */
static int64_t least_shift(const struct qp *from, const struct qp *to)
{
	int64_t least = -INT64_MAX;

	precedes(&least, from->summary.created_ts, to->connected_ts);
	precedes(&least, from->connected_ts, to->landmarks->first_success_ts);
	if (from->sends.is_unsure || to->inbox->queue.is_unsure)
		return least;
	for (size_t i = 0; i < LANDMARKS; i++)
		precedes(&least, from->landmarks->sent[i], to->landmarks->received[i]);
	return least;
}

static int64_t saturating_sum(int64_t a, int64_t b)
{
	int64_t sum;

	if (a == INT64_MAX || a == -INT64_MAX || __builtin_add_overflow(a, b, &sum))
		return a;
	return sum;
}

static struct clock_link *link_of(struct model *survey, struct host *from, struct host *to)
{
	struct clock_link *link = hash_get(&survey->clock_links, SCOPE(from), SCOPE(to));

	if (!link) {
		link = ARENA_NEW(&survey->arena, struct clock_link);
		*link = (struct clock_link){ to, { -INT64_MAX, INT64_MAX } };
		hash_put(&survey->arena, &survey->clock_links, SCOPE(from), SCOPE(to), link);
		LIST_ADD(&survey->arena, &from->clock_links, link);
	}
	return link;
}

static void narrow(struct bounds *bounds, int64_t low, int64_t high)
{
	bounds->low = MAX(bounds->low, low);
	bounds->high = MIN(bounds->high, high);
}

void note_clock_bounds(struct model *survey, const struct qp *qp)
{
	const struct qp *peer = mutual_peer(qp);

	if (peer && peer->device->host != qp->device->host)
		narrow(&link_of(survey, qp->device->host, peer->device->host)->bounds,
		       least_shift(peer, qp), -least_shift(qp, peer));
}

/* From the host's connections to the hosts that are already placed. */
static struct bounds bounds_of(const struct host *host)
{
	struct bounds bounds = { -INT64_MAX, INT64_MAX };

	for_each_item(link, host->clock_links) {
		const struct host_summary *placed = &link->other->summary;

		if (placed->is_bounded)
			narrow(&bounds,
			       saturating_sum(link->bounds.low, placed->correction - placed->error),
			       saturating_sum(link->bounds.high,
					      placed->correction + placed->error));
	}
	return bounds;
}

static bool place(struct host_summary *host, struct bounds bounds)
{
	int64_t half_width = bounds.high / 2 - bounds.low / 2;

	if (bounds.low == -INT64_MAX || bounds.high == INT64_MAX) {
		host->correction = bounds.low > 0 ? bounds.low : MIN(bounds.high, 0);
		return false;
	}
	host->is_bounded = true;
	if (bounds.low <= 0 && bounds.high >= 0) {
		host->correction = 0;
		host->error = MAX(bounds.high, -bounds.low);
	} else {
		/* Clocks that drift can make the bounds cross. */
		host->correction = bounds.low + half_width;
		host->error = half_width < 0 ? -half_width : half_width;
	}
	return true;
}

/* Errors add up, so each host is reached by the shortest way from the first of its network. */
void compare_clocks(struct model *survey)
{
	LIST_OF(struct host) placed = { 0 };
	size_t next = 0, with_first = 0;

	for_each_qp(qp, survey)
		note_clock_bounds(survey, qp);
	for (unsigned int i = 0; i < survey->input_count; i++) {
		if (!survey->inputs[i].host->summary.is_bounded)
			LIST_ADD(&survey->arena, &placed, survey->inputs[i].host)
				->summary.is_bounded = true;
		for (; next < placed.count; next++)
			for_each_item(link, placed.at[next]->clock_links)
				if (!link->other->summary.is_bounded &&
				    place(&link->other->summary, bounds_of(link->other)))
					LIST_ADD(&survey->arena, &placed, link->other);
		with_first = with_first ?: placed.count;
	}
	while (placed.count > with_first)
		placed.at[--placed.count]->summary.is_bounded = false;
}
