/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* How far a process has come in its job's steps. */
#ifndef IBTAP_ANALYSIS_MODEL_PACE_H
#define IBTAP_ANALYSIS_MODEL_PACE_H

#include "analysis/model/model.h"

/* `size` is below 0 for a message that is received, and never 0. */
void count_message(struct model *model, struct qp *qp, int64_t size);
/* Since when it has been working; and that work ends now. */
uint64_t work_start(const struct model *model, const struct owner *owner);
void end_work(const struct model *model, struct owner *owner);

/* Whether its `lead` is known to be 0 between two exchanges. */
bool has_true_lead(const struct owner *owner);
/* Whether most of that step came after the post. */
bool came_after(struct span step, uint64_t posted_ts);
/* Whether `witness` has begun a step that `owner` has not. */
bool is_step_ahead(const struct owner *witness, const struct owner *owner);
/* Whether it has exchanged far fewer messages since its latest step than in the step before. */
bool is_mid_step(const struct pace *pace);
/* Whether it is known to have begun an exchange and not finished it; and known not to have. */
bool is_mid_exchange(const struct owner *owner);
bool is_between_steps(const struct owner *owner);
/* A QP of its own that brought a message before its latest step, and none since; or NULL. */
struct qp *find_missing_input(const struct owner *owner);

static inline uint64_t length_of(struct span span)
{
	return elapsed(span.from, span.to);
}

/* A span that begins at 0 is empty. */
static inline void widen_span(struct span *span, struct span part)
{
	if (part.from)
		*span = (struct span){ MIN(span->from ?: part.from, part.from),
				       MAX(span->to, part.to) };
}

static inline uint64_t overlap_of(struct span a, struct span b)
{
	return elapsed(MAX(a.from, b.from), MIN(a.to, b.to));
}

#endif
