/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the families of causes share, and where the model calls on them. */
#ifndef IBTAP_ANALYSIS_CAUSES_FAILURE_H
#define IBTAP_ANALYSIS_CAUSES_FAILURE_H

#include "analysis/model/model.h"

/* A verdict waits this long for what the other end, or a later record, has to add. */
#define GRACE_NS NS_PER_SECOND
/* In place of a status: no completion told of any trouble. */
#define SILENT UNKNOWN

/* findings.c */

struct claim {
	const char *cause;
	bool is_observed;
	uint64_t ts;
	struct owner *owner;
	const struct device *device;
	uint32_t qp_num;
	uint64_t root; /* claims with the same cause and root are one finding */
};

/* The writers below leave a finding as its first claim wrote it. */
struct finding *raise_finding(struct model *model, const struct claim *claim);
struct finding *raise_on_qp(struct model *model, const struct qp *qp, const char *cause,
			    bool is_observed, uint64_t ts, uint64_t root);
PRINTF_AT(3) void say(struct model *model, struct finding *finding, const char *format, ...);
PRINTF_AT(3)
void add_evidence(struct model *model, struct finding *finding, const char *format, ...);
PRINTF_AT(3) void advise(struct model *model, struct finding *finding, const char *format, ...);
PRINTF_AT(3) void set_result(struct model *model, struct finding *finding, const char *format, ...);
void set_request(struct model *model, struct finding *finding, const struct request *request);
/* Names the site, and adds its stack as evidence: "`what` at ...". */
void set_site(struct model *model, struct finding *finding, const struct site *site,
	      const char *what);

#define REQUEST_TEXT(request) format_request(SCRATCH_TEXT, request)
#define OPERATION(request) format_operation(SCRATCH_TEXT, request) /* an RDMA_WRITE of 8 bytes */
#define SETTING(value) ((value) == UNKNOWN ? "unknown" : PHRASE("%u", value))
char *format_request(char *text, const struct request *request);
char *format_operation(char *text, const struct request *request);
bool is_atomic(uint32_t opcode);
bool is_read(uint32_t opcode);
/* The IBTAP_ACCESS_* right that an opcode needs at the peer, or 0. */
uint32_t remote_right(uint32_t opcode);

/* failures.c: a QP's first error, or what it held when it ended without one */

struct failure {
	struct failure *next;
	struct qp *qp;
	uint64_t ts, due_ts;
	uint32_t status, vendor_err, async_kind;
	struct queue sends, receives; /* copies */
	bool is_exact;		      /* no gap puts the suspects in doubt */
	bool is_bystander;	      /* it stands for a peer that has noticed nothing */
	bool is_judged;
	/* As things stood at `ts`. */
	uint64_t successes, success_ts, peer_receives, peer_post_ts;
	bool is_peer_starving;
	struct cq *crowded_cq;
};

#define for_each_suspect(request, queue) \
	for_each_request(request, queue) \
		if ((request)->is_suspect)

void note_error(struct model *model, struct qp *qp, const struct ibtap_completion_record *record,
		bool may_be_send, uint32_t receive_index);
void note_async_error(struct model *model, struct qp *qp, uint32_t kind);
void note_silence(struct model *model, struct qp *qp, uint64_t ts);
void judge_failures(struct model *model, uint64_t now);
void judge_failure_now(struct model *model, struct qp *qp);
void discard_failures(struct model *model);
/* Whether it has a status that says something: neither silence nor a flush. */
bool has_status(const struct failure *failure);
/* Whether the QP is known to have failed, and was not just closed. `failure` may be NULL. */
bool has_broken(const struct failure *failure);
const struct request *first_suspect(const struct queue *queue);
/* Whether a request has waited too long for that to be chance. */
bool is_hung(const struct failure *failure, const struct request *request);
/* How far the two QPs' clocks may be apart. */
uint64_t clock_slack(const struct model *model, const struct qp *a, const struct qp *b);
/* A finding about the failure, with `request`, which may be NULL, as its request. */
struct finding *blame(struct model *model, const struct failure *failure,
		      const struct request *request, const char *cause, bool is_observed,
		      uint64_t root);

/* Each explains `own`, or gives NULL. `other` is the peer's side of it, if the peer is traced. */
typedef struct finding *explainer(struct model *model, const struct failure *own,
				  const struct failure *other);
explainer explain_local_key, explain_remote_key, explain_unknown_key, explain_peer_rights;
explainer explain_bad_request, explain_mtu, explain_short_receive, explain_no_receive;
explainer explain_closed_peer, explain_wrong_path, explain_no_answer, explain_overrun;
explainer explain_dying_peer, admit_error, admit_silence;

/* cause_receive.c */
void check_rnr_stall(struct model *model, struct qp *qp, const struct request *request);
/* The receive that a message took, if the trace can tell. */
const struct request *receive_for(const struct request *message, const struct failure *receiver);

/* cause_post.c */
struct refusal {
	const struct ibtap_refusal_record *record;
	struct qp *qp; /* or else */
	struct srq *srq;
	struct inbox *inbox; /* NULL for a send */
	const struct queue *queue;
	uint32_t first; /* the index of the first request that was not accepted */
};

void explain_refusal(struct model *model, const struct refusal *refusal);
void check_unsignaled_runs(struct model *model, struct qp *qp);

/* cause_cq.c */
void on_cq_call(struct model *model, const struct ibtap_cq_call_record *record);
void on_cq_error(struct model *model, struct cq *cq);
void watch_poll(struct model *model, struct cq *cq);
void check_passed_over(struct model *model, struct qp *qp);
void check_sleeper(struct cq *cq, uint64_t ts, bool is_poll);
/* A CQ that seems to have dropped completions of this QP or of its messages; or NULL. */
struct cq *find_crowded_cq(const struct failure *failure);
void explain_cq(struct model *model, struct cq *cq);

/* cause_setup.c */
void explain_refused_modify(struct model *model, struct qp *qp,
			    const struct ibtap_qp_change_record *record);
void explain_refused_registration(struct model *model, const struct ibtap_mr_record *record);

/* cause_leak.c */
void watch_growth(struct model *model, struct site *site, const struct key *key);
void check_mr_leak(struct model *model, const struct site *site);
void on_dma_map(struct model *model, const struct ibtap_map_record *record);
void check_map_at_deregistration(struct model *model, const struct ibtap_mr_record *record);
void check_open_maps(struct model *model);

/* cause_cm.c */
struct cm_id {
	struct ibtap_endpoint src, dst;
	uint32_t qp_num, timeout_ms;
	uint64_t step_ts; /* of the latest call */
	bool is_passive, has_failed;
};

void check_cm(struct model *model, const struct cm_id *id, const struct ibtap_cm_record *record);
/* A CM event's status, in words. */
#define CM_STATUS_TEXT(record) format_cm_status(SCRATCH_TEXT, record)
char *format_cm_status(char *text, const struct ibtap_cm_record *record);

#endif
