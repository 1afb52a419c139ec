/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * What befalls a whole group of processes. It is judged when all else has been, so that one
 * incident gets one finding: an earlier finding may explain it, and it may explain later ones.
 */
#ifndef IBTAP_ANALYSIS_CAUSES_EPISODES_H
#define IBTAP_ANALYSIS_CAUSES_EPISODES_H

#include "analysis/causes/findings.h"
#include "analysis/model/model.h"

#define CAUSE_BIT(cause) (1ull << CAUSE_##cause)
/* What the others suffer when a process takes no more messages. */
#define CAUSES_OF_ABSENCE                                                             \
	(CAUSE_BIT(RNR_STALL) | CAUSE_BIT(NO_RECEIVE_POSTED) | CAUSE_BIT(SRQ_EMPTY) | \
	 CAUSE_BIT(HANG))

struct episode {
	struct owner *member;
	uint64_t ts; /* episodes are judged in this order */
	/* A finding in the group between these times explains it, unless that is a consequence. */
	uint64_t quiet_ts, end_ts;
	/* A finding with one of these causes, between these times, is its consequence. */
	uint64_t consequences, first_ts, last_ts;
	bool member_suffers_none; /* the member's own findings are never consequences */
	/* Called if nothing explains it. If this is NULL, its consequences are just withdrawn. */
	struct finding *(*raise)(struct model *model, const struct episode *episode);
};

/* The episode lasts as long as the model. */
void add_episode(struct model *model, struct episode *episode);
void judge_episodes(struct model *model, const struct news *news);
/* A finding about a whole process, which is its culprit. */
struct finding *raise_on_process(struct model *model, struct owner *culprit, enum cause cause,
				 bool is_observed, uint64_t ts);
/* Whether a connection of a living member leads to a process that is not being watched. */
bool has_strangers(const struct model *model, const struct group *group, bool in_inspection);

#endif
