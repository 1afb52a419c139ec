/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What ended a gap in a process whose rings are followed: its own post, or a peer's message. */
#ifndef IBTAP_ANALYSIS_MODEL_WAKES_H
#define IBTAP_ANALYSIS_MODEL_WAKES_H

#include "analysis/model/model.h"

enum {
	WAKE_TARGETS_KEPT = 4
};

/* The first traffic after a process's latest gap. */
struct wake {
	uint64_t ts, quiet_ts; /* the gap's end and start */
	struct pace before;
	uint64_t heard_ts; /* a message of its own had arrived by then; or 0 */
	bool may_be_own, has_unknown_sender, has_posted;
	struct owner *targets[WAKE_TARGETS_KEPT]; /* of its posts since; then NULL */
};

/* Each is called for a followed QP, before the process's pace takes the event in. */
void wake_by_arrival(struct model *model, const struct qp *qp);
void wake_by_completion(struct model *model, struct owner *owner);
/* Returns the least that the gap was, if the process has ended it by itself. `target` may be NULL.
 */
struct span wake_by_post(struct model *model, struct owner *owner, struct owner *target);

/* Takes the gap that wake_by_post has returned. */
void balance_before(struct owner *owner, struct span gap);

/* Whether what the trace has at `ts` may be of one moment with what the process does now. */
bool is_recent(const struct model *model, const struct owner *owner, uint64_t ts);
/* Its wake, if that is recent; or NULL. */
struct wake *recent_wake(const struct model *model, const struct owner *owner);
/* How it stood before that wake, or else how it stands. */
const struct pace *pace_before_wake(const struct model *model, const struct owner *owner);
/* The start of the gap that ended in that wake, or else of its present one. */
uint64_t quiet_since(const struct model *model, const struct owner *owner);
bool has_woken_by_itself(const struct model *model, const struct owner *owner);
/* What ended in its recent wake was a wait, and no step's work. */
void take_back_step(const struct model *model, struct owner *owner);

#endif
