/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A detector raises a candidate, and fills it in. It never reads another candidate: relations.c
 * says what explains what, and the candidates that nothing explains become the findings.
 */
#ifndef IBTAP_ANALYSIS_CAUSES_CANDIDATES_H
#define IBTAP_ANALYSIS_CAUSES_CANDIDATES_H

#include "analysis/causes/findings.h"
#include "analysis/model/objects.h"
#include "analysis/model/processes.h"

struct failure;
/* Explains `own`, or gives NULL. `other` is the peer's side of it, if the peer is traced. */
typedef struct finding *explainer(struct model *model, const struct failure *own,
				  const struct failure *other);

#define DECLARE_EXPLAINER(function) explainer function;
#define DECLARE_HANDLER(kind, function) event_handler function;
#define DECLARE_AT_END(function) void function(struct model *model);
CAUSES(SKIP, DECLARE_EXPLAINER, DECLARE_EXPLAINER, DECLARE_HANDLER, DECLARE_AT_END)

/* Each gives a new candidate. An `identity` of 0 is like no other. */
struct finding *raise_finding(struct model *model, const struct owner *owner,
			      const struct device *device, enum cause cause, bool is_observed,
			      uint64_t ts, uint64_t identity);
struct finding *raise_on_qp(struct model *model, const struct qp *qp, enum cause cause,
			    bool is_observed, uint64_t ts, uint64_t identity);
struct finding *raise_on_cq(struct model *model, const struct cq *cq, enum cause cause,
			    bool is_observed, uint64_t ts);
struct finding *raise_on_process(struct model *model, const struct owner *culprit, enum cause cause,
				 bool is_observed, uint64_t ts);
/* One of these processes of one host is at fault, and they wait for each other outside RDMA. */
struct finding *raise_on_node(struct model *model, struct owner *const *suspects, size_t count,
			      enum cause cause, uint64_t ts);
/* A time in which a group's traffic stood still, and which is no finding. */
struct finding *raise_pause(struct model *model, const struct owner *member, uint64_t ts,
			    uint64_t duration, bool is_open);
/* It concerns this QP too, which may be NULL. */
void add_qp(struct finding *finding, const struct qp *qp);
void add_repeats(struct finding *finding, uint64_t count, uint64_t last_ts);

PRINTF_AT(2) void say(struct finding *finding, const char *format, ...);
PRINTF_AT(2) void add_evidence(struct finding *finding, const char *format, ...);
PRINTF_AT(2) void advise(struct finding *finding, const char *format, ...);
PRINTF_AT(2) void set_result(struct finding *finding, const char *format, ...);
PRINTF_AT(2) void set_request(struct finding *finding, const char *format, ...);
PRINTF_AT(3) void cite(struct finding *finding, uint64_t ts, const char *format, ...);
/* Adds the site's stack as evidence: "`what` at ...". */
void add_stack(struct finding *finding, const struct site *site, const char *what);
/* Likewise, and it becomes the finding's site. */
void set_site(struct finding *finding, const struct site *site, const char *what);

#define SETTING(value) ((value) == UNKNOWN ? "unknown" : PHRASE("%u", value))

#endif
