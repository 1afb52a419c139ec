/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A QP's first error, or what it held when it ended without one; and what explainers ask of it. */
#ifndef IBTAP_ANALYSIS_CAUSES_FAILURE_H
#define IBTAP_ANALYSIS_CAUSES_FAILURE_H

#include "analysis/causes/findings.h"
#include "analysis/model/model.h"

/* In place of a status: no completion told of any trouble. */
#define SILENT UNKNOWN
/* Of rnr_retry, and on a software device of retry_cnt too. */
#define RETRY_FOR_EVER 7
/* The bytes at the start of a datagram's receive that are not for the message. */
#define GRH_SIZE 40
#define MEMLOCK_CURE \
	"Raise the limit where the process starts: ulimit -l, LimitMEMLOCK= in its systemd unit, or --ulimit memlock for its container."

struct failure {
	struct failure *next;
	struct qp *qp;
	struct incident *incident; /* NULL unless the QP survives its errors */
	uint64_t ts, due_ts;
	uint64_t sampled_since; /* if a sample found it, it came between this and `ts` */
	uint32_t status, vendor_err, async_kind;
	int refused_with; /* the errno of a post that stands in for a flush; or 0 */
	struct queue sends,
		receives; /* copies, in which the requests that may have failed are marked */
	struct queue unconfirmed; /* a copy too */
	bool is_after_success;	  /* `sends` holds those: see objection.c */
	bool is_exact;		  /* no gap puts the suspects in doubt */
	bool is_bystander;	  /* it stands for a peer that has noticed nothing */
	bool is_judged, is_sampled;
	bool has_lost_send; /* the flushes show that a send was cut off */
	/* Where the suspects went, if they name it and agree; and the traced QP there. */
	const struct destination *destination;
	struct qp *target;
	/* The flushes so far that can tell suspects apart, and the span of those that are left. */
	uint32_t flushes, first, last;
	/* As things stood at `ts`. */
	uint64_t successes, success_ts, peer_receives, peer_post_ts;
	uint64_t posted;
	bool is_peer_starving;
	bool has_worked; /* also where `successes` cannot be counted */
	struct cq *crowded_cq;
};

/* What has been found against a QP since it was made or reset. */
struct charges {
	struct failure *failure;	   /* not yet judged */
	struct finding *finding;	   /* why its connection broke */
	struct finding *refusal;	   /* the latest refused send */
	struct refused_change *bad_change; /* until a change succeeds */
	uint64_t loose_flushes;		   /* not yet counted in a finding */
};

struct cq_history {
	bool has_failed_qp;
};

struct charges *charges_of(struct model *model, const struct qp *qp);
struct cq_history *cq_history_of(struct model *model, const struct cq *cq);
/* Also if only its peer has noticed. */
bool qp_has_failed(struct model *model, const struct qp *qp);

/* A refused send or change has already told why its queue stands still. */
bool qp_was_refused(struct model *model, const struct qp *qp);

/* The QP that its suspects went to; or NULL. */
static inline struct qp *peer_of(const struct failure *failure)
{
	return failure->target ?: failure->qp->peer;
}

#define for_each_suspect(request, queue) \
	for_each_request(request, queue) \
		if ((request)->is_marked)

/* Whether it has a status that says something: neither silence nor a flush. */
bool has_status(const struct failure *failure);
/* Whether its status is the one that its transport gives for a peer that is not there. */
bool got_no_answer(const struct failure *failure);
/* Whether it was flushed because its peer left, as iWARP does it. */
bool has_lost_peer(const struct failure *failure);
/* Whether siw failed it in mid-send because a peer that was still there ended the connection. */
bool was_cut_short(const struct failure *failure);
/* Whether the QP is known to have failed, and was not just closed. `failure` may be NULL. */
bool has_broken(const struct failure *failure);
const struct request *first_suspect(const struct queue *queue);
/* Whether a request has waited too long for that to be chance. */
bool is_hung(const struct failure *failure, const struct request *request);

#define OUTCOME(failure) format_outcome(SCRATCH_TEXT, failure)
char *format_outcome(char *text, const struct failure *failure);
/* A finding about the failure, with `request`, which may be NULL, as its request. */
struct finding *blame(struct model *model, const struct failure *failure,
		      const struct request *request, enum cause cause, bool is_observed,
		      uint64_t root);

/* For a cause that cannot tell which of several suspects failed, and so names none of them. */
#define ANY_SUSPECT(failure, request) format_any_suspect(SCRATCH_TEXT, failure, request)
char *format_any_suspect(char *text, const struct failure *failure, const struct request *request);
struct finding *blame_any(struct model *model, const struct failure *failure,
			  const struct request *request, enum cause cause, bool is_observed,
			  uint64_t root);

/* suspects.c: which requests may have failed. */
void copy_queues(struct model *model, struct failure *failure);
void release_queues(struct failure *failure);
void suspect_by_completion(struct model *model, struct failure *failure, const struct news *error);
void suspect_by_sample(struct model *model, struct failure *failure, const struct news *error);
void narrow_by_flush(struct failure *failure, const struct news *flush);

/* What families ask of one another. */
/* verdicts.c: the driver refused a send because the connection had ended. */
void note_lost_connection(struct model *model, struct qp *qp, int error);
/* modify.c: the finding that a refused change gets if it is never made good. */
struct finding *blame_refused_change(struct model *model, struct refused_change *change);

/* memlock.c and cm.c: refusals that have a cause of their own. */
bool is_over_memlock(const struct ibtap_mr_record *record);
bool is_connection_error(int error);
/* settings.c: whether its packets are larger than a port takes, and none such has passed. */
bool outgrows_port(const struct qp *qp, const struct request *request);
/* What keeps the two ends from understanding each other, or NULL. */
char *format_disagreement(char *text, const struct model *model, const struct qp *qp);
/* path.c: for a path-lost finding. */
uint64_t root_of_path(const struct qp *qp, const struct qp *peer);
void add_path_advice(struct model *model, struct finding *finding, const struct qp *qp);
/* receive.c: the receive that a message took, if the trace can tell. */
const struct request *receive_for(const struct request *message, const struct failure *receiver);
/* overrun.c: a CQ that seems to have dropped completions of this QP or of its messages; or NULL. */
struct cq *find_crowded_cq(struct model *model, const struct failure *failure);
bool cq_was_overrun(struct model *model, const struct cq *cq);
/* wakeup.c: whether a thread slept while the CQ held completions. */
bool cq_had_sleeper(struct model *model, const struct cq *cq);

#endif
