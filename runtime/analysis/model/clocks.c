/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * How far the hosts' clocks are apart. A cause comes before its effect, so each pair of events
 * that crosses a connection limits the difference from one side.
 */
#include "analysis/model/model.h"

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
	if (low > bounds->low)
		bounds->low = low;
	if (high < bounds->high)
		bounds->high = high;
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

	for (size_t i = 0; i < host->clock_links.count; i++) {
		const struct clock_link *link = host->clock_links.at[i];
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
		host->correction = bounds.low > 0 ? bounds.low : bounds.high < 0 ? bounds.high : 0;
		return false;
	}
	host->is_bounded = true;
	if (bounds.low <= 0 && bounds.high >= 0) {
		host->correction = 0;
		host->error = bounds.high > -bounds.low ? bounds.high : -bounds.low;
	} else {
		/* Clocks that drift can make the bounds cross. */
		host->correction = bounds.low + half_width;
		host->error = half_width < 0 ? -half_width : half_width;
	}
	return true;
}

/* Errors add up from host to host, so each is reached by the shortest way. */
void compare_clocks(struct model *survey)
{
	LIST_OF(struct host) placed = { 0 };

	for (size_t i = 0; i < survey->result.qps.count; i++)
		note_clock_bounds(survey, model_qp(survey, i));
	LIST_ADD(&survey->arena, &placed, survey->inputs[0].host)->summary.is_bounded = true;
	for (size_t i = 0; i < placed.count; i++)
		for (size_t j = 0; j < placed.at[i]->clock_links.count; j++) {
			struct host *host = placed.at[i]->clock_links.at[j]->other;

			if (!host->summary.is_bounded && place(&host->summary, bounds_of(host)))
				LIST_ADD(&survey->arena, &placed, host);
		}
}
