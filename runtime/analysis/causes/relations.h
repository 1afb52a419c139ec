/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What may explain what. */
#ifndef IBTAP_ANALYSIS_CAUSES_RELATIONS_H
#define IBTAP_ANALYSIS_CAUSES_RELATIONS_H

#include "analysis/causes/candidates.h"

typedef unsigned __int128 cause_set __attribute__((aligned(8))); /* as the arena gives */
#define OF(cause) ((cause_set)1 << CAUSE_##cause)
#define DEATHS (OF(RANK_DIED) | OF(RANK_TERMINATED) | OF(PROCESS_DIED))
_Static_assert(CAUSE_COUNT <= 128, "a cause has a bit");

/* What two candidates must have in common. A relation may accept several. */
enum scope {
	SHARES_QP = 1 << 0,
	SHARES_PORT = 1 << 1, /* of any of their QPs */
	SAME_CQ = 1 << 2,
	SAME_DEVICE = 1 << 3,
	SAME_ADDRESS = 1 << 4, /* of the peer, from one host */
	SAME_PROCESS = 1 << 5,
	SAME_CULPRIT = 1 << 6,
	SAME_GROUP = 1 << 7,
	SCOPES_END = 1 << 8
};

enum timing {
	BEGINS_DURING, /* the consequence began while the explainer had its effects */
	OVERLAPS,      /* it only went on then; this is tried where nothing else explains it */
};

struct relation {
	cause_set explainers, consequences;
	unsigned int scopes;
	enum timing timing;
	uint64_t lead_ns, lag_ns; /* its effects begin so much earlier, and end so much later */
	bool (*unless)(const struct finding *explaining, const struct finding *consequence);
	const char *words;
};

/* The list ends with a row that has no words. */
const struct relation *list_relations(struct arena *arena);
/* resolver.c: turns the candidates into the findings and the pauses. */
void resolve_findings(struct model *model);
/* quotes.c */
void quote_kernel_log(struct finding *finding);

#endif
