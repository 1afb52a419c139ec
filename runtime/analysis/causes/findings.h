/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Findings, and how a cause makes one. */
#ifndef IBTAP_ANALYSIS_CAUSES_FINDINGS_H
#define IBTAP_ANALYSIS_CAUSES_FINDINGS_H

#include "analysis/causes/table.h"
#include "analysis/model/results.h"

enum {
	FINDINGS_MAX = 1000,
	EVIDENCE_MAX = 8,
	CITATIONS_MAX = 4,
};

/* An event that a finding rests on. Its text holds no address. */
struct citation {
	uint64_t ts;
	const char *text;
};

struct finding {
	const char *cause;
	enum cause kind;
	bool is_observed; /* or else inferred */
	uint64_t ts, last_ts, count;
	const struct owner_summary *owner;
	const struct owner_summary *culprit; /* the process at fault, or NULL */
	uint64_t lost_ns;		     /* how long it held traffic up, or 0 */
	bool is_ongoing;		     /* that wait lasted to the end of a recording */
	uint64_t recovered_ts;		     /* when traffic moved again after an outage, or 0 */
	uint32_t qp_num;
	const struct qp_summary *qp; /* that has this number; or NULL */
	uint64_t request_ts;	     /* when its request was posted, or 0 */
	const char *key;	     /* "rkey 0x719", if that is at fault; or NULL */
	struct citation citations[CITATIONS_MAX];
	unsigned int citation_count;
	const char *qp_name; /* or NULL */
	uint64_t remote;     /* a hash of the IP address that it is about, or 0 */
	uint64_t flushes;
	const char *text, *advice;
	const char *device, *site, *request, *result; /* each may be NULL */
	const char *evidence[EVIDENCE_MAX];
	unsigned int evidence_count;
	bool is_about_connecting; /* `count` is that of the attempts */
	bool is_outage;		  /* it has taken in its consequences, and is none itself */
	/* It turned out to follow from something else: from `root`, or from a job's end. */
	bool is_withdrawn;
	struct finding *root;
};

struct site;

struct claim {
	enum cause cause;
	bool is_observed;
	uint64_t ts;
	struct owner *owner;
	const struct device *device;
	uint32_t qp_num;
	uint64_t root; /* claims with the same cause and root are one finding */
};

/* The writers below leave a finding as its first claim wrote it. */
struct finding *raise_finding(struct model *model, const struct claim *claim);
struct finding *raise_on_qp(struct model *model, const struct qp *qp, enum cause cause,
			    bool is_observed, uint64_t ts, uint64_t root);
struct finding *raise_on_cq(struct model *model, const struct cq *cq, enum cause cause,
			    bool is_observed, uint64_t ts);
/* So many more of the same, once it has been worded. */
void add_repeats(struct finding *finding, uint64_t count, uint64_t last_ts);
PRINTF_AT(3) void say(struct model *model, struct finding *finding, const char *format, ...);
PRINTF_AT(3)
void add_evidence(struct model *model, struct finding *finding, const char *format, ...);
PRINTF_AT(3) void advise(struct model *model, struct finding *finding, const char *format, ...);
PRINTF_AT(3) void set_result(struct model *model, struct finding *finding, const char *format, ...);
PRINTF_AT(3)
void set_request(struct model *model, struct finding *finding, const char *format, ...);
PRINTF_AT(4)
void cite(struct model *model, struct finding *finding, uint64_t ts, const char *format, ...);
/* Adds the site's stack as evidence: "`what` at ...". */
void add_stack(struct model *model, struct finding *finding, const struct site *site,
	       const char *what);
/* Likewise, and it becomes the finding's site. */
void set_site(struct model *model, struct finding *finding, const struct site *site,
	      const char *what);

#define SETTING(value) ((value) == UNKNOWN ? "unknown" : PHRASE("%u", value))

/* Drops the withdrawn, puts the rest in time order, and begins their sentences with capitals. */
void findings_finish(struct model *model, const struct news *news);

#endif
