/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * How far the hosts' clocks are apart. A cause comes before its effect, so each pair of events
 * that crosses a connection limits the difference from one side.
 */
#include "analysis/model/model.h"

/* What may be added to the far host's times. */
struct bounds {
	int64_t low, high;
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

/* From the host's connections to the hosts that are already placed. */
static struct bounds bounds_of(const struct model *survey, const struct host *host)
{
	struct bounds bounds = { -INT64_MAX, INT64_MAX };

	for (size_t i = 0; i < survey->result.qps.count; i++) {
		const struct qp *far = model_qp(survey, i), *near = far->peer;
		const struct host_summary *placed = near ? &near->device->host->summary : NULL;
		int64_t low, high;

		if (far->device->host != host || !near || near->peer != far ||
		    !placed->is_bounded || placed == &host->summary)
			continue;
		low = saturating_sum(least_shift(near, far), placed->correction - placed->error);
		high = saturating_sum(-least_shift(far, near), placed->correction + placed->error);
		if (low > bounds.low)
			bounds.low = low;
		if (high < bounds.high)
			bounds.high = high;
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

void compare_clocks(struct model *survey)
{
	struct host_summary **hosts = survey->result.hosts.at;
	bool has_progress = true;

	hosts[0]->is_bounded = true;
	while (has_progress) {
		has_progress = false;
		for (size_t i = 1; i < survey->result.hosts.count; i++)
			if (!hosts[i]->is_bounded)
				has_progress |=
					place(hosts[i],
					      bounds_of(survey, container_of(hosts[i], struct host,
									     summary)));
	}
}
