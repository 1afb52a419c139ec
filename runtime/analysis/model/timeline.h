/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The list of connections, and one QP's story. */
#ifndef IBTAP_ANALYSIS_MODEL_TIMELINE_H
#define IBTAP_ANALYSIS_MODEL_TIMELINE_H

#include "analysis/model/model.h"

PRINTF_AT(4)
struct moment *timeline_add(struct model *model, struct timeline *timeline,
			    const struct owner *owner, const char *format, ...);
void timeline_finish(struct timeline *timeline);
static inline bool has_story(const struct model *model, const struct qp *qp)
{
	return model->options.has_story && model->options.story_qp == qp->summary.qp_num;
}
PRINTF_AT(3) void tell_story(struct model *model, const struct qp *qp, const char *format, ...);
/* Adds to the QP's story, if that was asked for. Only then are the arguments worked out. */
#define add_to_story(model, qp, ...) \
	(has_story(model, qp) ? tell_story(model, qp, __VA_ARGS__) : (void)0)

#endif
