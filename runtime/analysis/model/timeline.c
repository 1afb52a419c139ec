/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Lists of moments in bounded memory: the connections, and one QP's story. */
#include "analysis/model/timeline.h"

enum {
	HALF = MOMENTS_MAX / 2
};

static struct moment *add(struct model *model, struct timeline *timeline, const struct owner *owner,
			  const char *format, va_list args)
{
	struct moment *moment;

	if (timeline->moments.count < MOMENTS_MAX) {
		moment = ARENA_NEW(&model->arena, struct moment);
		LIST_ADD(&model->arena, &timeline->moments, moment);
	} else {
		moment = timeline->moments.at[HALF + timeline->omitted++ % HALF];
	}
	*moment = (struct moment){ .ts = model->now, .owner = &owner->summary, .qp_num = UNKNOWN };
	vsnprintf(moment->text, sizeof(moment->text), format, args);
	return moment;
}

struct moment *timeline_add(struct model *model, struct timeline *timeline,
			    const struct owner *owner, const char *format, ...)
{
	struct moment *moment;
	va_list args;

	va_start(args, format);
	moment = add(model, timeline, owner, format, args);
	va_end(args);
	return moment;
}

void tell_story(struct model *model, const struct qp *qp, const char *format, ...)
{
	struct moment *moment;
	va_list args;

	va_start(args, format);
	moment = add(model, &model->result.story, qp->owner, format, args);
	va_end(args);
	moment->device = qp->device->name;
	moment->qp_num = qp->summary.qp_num;
}

/* The later half is a ring until now. */
void timeline_finish(struct timeline *timeline)
{
	struct moment *ring[HALF];

	if (!timeline->omitted)
		return;
	memcpy(ring, timeline->moments.at + HALF, sizeof(ring));
	for (size_t i = 0; i < HALF; i++)
		timeline->moments.at[HALF + i] = ring[(timeline->omitted + i) % HALF];
}
