/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The one way to ask whether something was visible. */
#ifndef IBTAP_ANALYSIS_MODEL_COVERAGE_H
#define IBTAP_ANALYSIS_MODEL_COVERAGE_H

#include "analysis/model/model.h"

/* What a trace may or may not show of an owner. See is_visible(). */
enum visible {
	REQUESTS = 1 << 0,	/* posts and completions */
	CALLS = 1 << 1,		/* control calls and their events */
	EVERY_OBJECT = 1 << 2,	/* no filter or limit kept any out */
	EVERY_REQUEST = 1 << 3, /* no filter kept some of a process's requests out */
	EVERY_QUEUE = 1 << 4,	/* it drives none itself */
	EVERY_KEY = 1 << 5,
	/* A script may have probed only the beginnings of these. */
	RECEIVE_ENDS = 1 << 6,
	COMMAND_ENDS = 1 << 7,
	MAP_ENDS = 1 << 8,
};

/* The time between two snapshots, of which a recording has only the control events. */
struct hole {
	struct input *input;
	enum ibtap_side side;
	uint64_t from, to;
};

/* A hole counts as a gap from its start, since its silence could pass for a stall. */
void expect_hole(struct model *model, const struct hole *hole);
void enter_holes(struct model *model);
void on_capture_end(struct model *model);
/* A file begins with its ports. */
void note_capture_start(struct model *model, const struct ibtap_record *record);
/* The process is recorded again, after a time in which it was not. */
void resume_sight(struct model *model, struct owner *owner);

/* Until when an owner is in sight. */
static inline uint64_t sight_end(const struct owner *owner)
{
	return (owner->is_preloaded ? owner->unrecorded_ts : owner->host->capture_end_ts)
		       ?: owner->host->last_ts;
}

static inline uint64_t last_sight_of(const struct owner *owner)
{
	return owner->activity.end_ts ?: sight_end(owner);
}

static inline uint64_t qp_sight_end(const struct qp *qp)
{
	return MIN(qp->summary.destroyed_ts ?: UINT64_MAX, sight_end(qp->owner));
}

/* Whether the recording was set up to show all of `what`, a set of enum visible. */
static inline bool is_visible(const struct owner *owner, unsigned int what)
{
	return !((owner->hidden | (owner->is_preloaded ? 0 : owner->host->hidden)) & what);
}

/* Likewise, and no REQUESTS or CALLS that it names were lost between two times. */
bool was_visible(const struct owner *owner, unsigned int what, uint64_t from, uint64_t to);
bool lost_data_since(const struct owner *owner, uint64_t epoch);
/* Whether its own recording has a gap within its life. */
bool has_lost_traffic(const struct qp *qp);
/* Whether its posts and completions reach the trace at all. */
bool qp_is_recorded(const struct qp *qp);
/* Called for a QP's traffic, to find two files that have recorded it at once. */
void note_input(struct model *model, struct qp *qp);

#endif
