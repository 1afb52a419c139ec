/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A finding, or a candidate for one. */
#ifndef IBTAP_ANALYSIS_CAUSES_FINDINGS_H
#define IBTAP_ANALYSIS_CAUSES_FINDINGS_H

#include "analysis/causes/table.h"
#include "analysis/model/results.h"

enum {
	FINDINGS_LISTED = 1000, /* and after those, the first of each other cause */
	FINDINGS_MAX = FINDINGS_LISTED + CAUSE_COUNT,
	EVIDENCE_MAX = 12,
	CITATIONS_MAX = 4,
};

enum severity {
	SEVERITY_FAILURE,
	SEVERITY_SLOWDOWN,
	SEVERITY_MINOR,
	SEVERITY_NONE, /* it is no finding, and nor is what it explains */
};

/* An event that a finding rests on. Its text holds no address. */
struct citation {
	uint64_t ts;
	const char *text;
};

/* The candidates of one kind that a finding has taken in by one relation. */
struct consequence {
	const struct finding *first;
	uint64_t count;
};

struct finding {
	const char *cause;
	enum cause kind;
	enum severity severity;
	bool is_observed;  /* or else inferred */
	bool is_withdrawn; /* by its detector, as after a retry that worked */
	uint64_t ts, last_ts, count, flushes;
	const struct owner_summary *owner;
	const struct owner_summary *culprit;	      /* the process at fault, or NULL */
	LIST_OF(const struct owner_summary) suspects; /* in its place, those of one node */
	uint64_t lost_ns;			      /* how long it held traffic up, or 0 */
	uint64_t saving_ns;    /* what the fix that it advises would save, or 0 */
	bool is_ongoing;       /* that wait lasted to the end of a recording */
	uint64_t recovered_ts; /* when traffic moved again after an outage, or 0 */
	uint32_t qp_num;
	const struct qp_summary *qp; /* that has this number; or NULL */
	uint64_t log_ts;     /* from when the kernel's log is quoted, if that is before `ts` */
	uint64_t request_ts; /* when its request was posted, or 0 */
	const char *text, *advice;
	/* Each may be NULL. The key is the one at fault, as in "rkey 0x719". */
	const char *device, *qp_name, *site, *request, *result, *key;
	const char *evidence[EVIDENCE_MAX];
	struct citation citations[CITATIONS_MAX];
	unsigned int evidence_count, citation_count;

	/* What the relations compare. */
	LIST_OF(const struct qp) qps;
	const struct cq *cq;
	uint64_t address;	  /* a hash of the peer's IP address, or 0 */
	bool is_about_connecting; /* `count` is that of the attempts */
	uint64_t onset_ts;	  /* when it began to show, if that was not at `ts` */
	uint64_t from_ts, to_ts;  /* when it had effects, if not from `ts` to `last_ts` */
	uint64_t identity;	  /* candidates with the same cause and identity are one finding */

	struct arena *arena; /* for its text; NULL past the limit, where it is only counted */
	size_t serial;
	struct finding *explainer;
	const char *relation; /* that ties it to its explainer, in words; NULL for a repeat */
	LIST_OF(struct consequence) consequences;
};

const char *severity_name(enum severity severity);

#endif
