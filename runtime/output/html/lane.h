/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The history of one QP, or of many together, in a bounded number of periods and requests. */
#ifndef IBTAP_OUTPUT_HTML_LANE_H
#define IBTAP_OUTPUT_HTML_LANE_H

#include "analysis/analysis.h"
#include "output/html/sieve.h"

/* One or more events in a row. Bytes can be negative: a refusal or an error takes back those of its
 * post. */
struct period {
	uint64_t first_ts, last_ts, events, errors;
	int64_t bytes_out, bytes_in;
	uint64_t timed, latency_sum, latency_max;
	int64_t sends, receives; /* in the queues afterwards */
	int64_t most_sends, fewest_receives;
};

enum {
	SLOWEST_KEPT = 5
};

struct lane {
	const struct qp_summary *qp; /* NULL if it sums several up */
	/* A period ends when it is this long or holds this many events, and near a finding. */
	uint64_t period_width, period_events;
	bool keeps_all_requests;
	bool is_period_closed, is_out_of_memory;
	int64_t sends, receives;
	size_t spanning_left; /* room for sends that were in flight during a finding */
	struct sieve period_sieve, request_sieve;
	struct period *periods;
	size_t period_count, period_capacity;
	struct matched_request *requests;
	size_t request_count, request_capacity;
	struct matched_request
		slowest[SLOWEST_KEPT]; /* of the sends that have a latency; slowest first */
	size_t slowest_count;
};

/* `reach` is how many single events and requests are kept on either side of a finding. */
void lane_init(struct lane *lane, size_t reach);
/* In rising order. */
void lane_add_finding(struct lane *lane, uint64_t ts);
/* The event's `sends` and `receives` are changes. */
void lane_add_event(struct lane *lane, struct period event);
void lane_add_request(struct lane *lane, const struct matched_request *request);
void lane_finish(struct lane *lane);
void lane_free(struct lane *lane);

#endif
