/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the timeline shows. Its size is bounded, however many events and QPs the traces hold. */
#ifndef IBTAP_OUTPUT_HTML_PLOT_H
#define IBTAP_OUTPUT_HTML_PLOT_H

#include "output/html/lane.h"

enum {
	QP_LANES_MAX = 200,
	LOSS_SLICES = 1024,
};

/* The losses that ended in one slice of the trace's time. */
struct loss_span {
	uint64_t from, to, lost, skipped;
};

/* The curves of the chart of the ports' counters, in its order. */
enum port_curve {
	CURVE_RESENDS,
	CURVE_CONGESTION,
	CURVE_ERRORS,
	PORT_CURVES
};

/* What all ports gained in the readings that ended in one slice. */
struct gain_span {
	uint64_t from, to, gains[PORT_CURVES];
};

struct plot {
	uint64_t first_ts, span;
	struct lane total;
	/* QPs with findings and their peers, the slowest, the failed, the busiest; then one for the
	 * rest. */
	struct lane lanes[QP_LANES_MAX + 1];
	size_t lane_count;
	struct lane *finding_lanes[FINDINGS_MAX]; /* NULL for one that is about no QP */
	struct loss_span losses[LOSS_SLICES];
	struct gain_span gains[LOSS_SLICES];

	size_t serials[QP_LANES_MAX + 1]; /* of the lanes' QPs */
	size_t qp_count;
	struct period event; /* the one being replayed */
};

/* Like analysis_run. Free `*plot` in either case. */
int plot_run(struct plot **plot, struct analysis **analysis, const char *const *paths,
	     unsigned int count);
/* NULL unless the QP has one of its own. */
const struct lane *lane_of(const struct qp_summary *qp);
/* The one with the longest latency, of one owner or with NULL of all; or NULL. */
const struct qp_summary *slowest_qp_of(const struct analysis *analysis,
				       const struct owner_summary *owner);
void plot_free(struct plot *plot);

#endif
