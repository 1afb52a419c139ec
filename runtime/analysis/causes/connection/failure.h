/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A QP's first error, or what it held when it ended without one; and what explainers ask of it. */
#ifndef IBTAP_ANALYSIS_CAUSES_FAILURE_H
#define IBTAP_ANALYSIS_CAUSES_FAILURE_H

#include "analysis/causes/candidates.h"

/* In place of a status: no completion told of any trouble. */
#define SILENT UNKNOWN
/* Of rnr_retry, and on a software device of retry_cnt too. */
#define RETRY_FOR_EVER 7
/* The bytes at the start of a datagram's receive that are not for the message. */
#define GRH_SIZE 40
#define SMALLEST_MTU 256

struct failure {
	struct failure *next;
	struct qp *qp;
	struct repeats *repeats; /* NULL unless the QP survives its errors */
	uint64_t ts, due_ts;
	uint64_t sampled_since; /* if a sample found it, it came between this and `ts` */
	uint32_t status, vendor_err, async_kind;
	int refused_with; /* the errno of a post that stands in for a flush; or 0 */
	/* Copies, in which the requests that may have failed are marked. */
	struct queue sends, receives, unconfirmed;
	bool is_after_success; /* `sends` holds the unconfirmed: see iwarp.c */
	bool is_exact;	       /* no gap puts the suspects in doubt */
	bool is_bystander;     /* it stands for a peer that has noticed nothing */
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
	struct cq *overfull_cq;
};

/* The errors of one status and destination, on a QP that survives them. */
struct repeats {
	struct finding *finding;
	uint64_t errors, last_ts; /* not yet counted in a finding */
};

/* What has gone wrong with a QP since it was made or reset. */
struct qp_faults {
	struct failure *failure;	   /* not yet judged */
	struct finding *verdict;	   /* why its connection broke */
	struct refused_change *bad_change; /* until a change succeeds */
	uint64_t loose_flushes;		   /* not yet counted in a finding */
	bool has_refused_send;		   /* that was not repeated */
	bool has_given_up;		   /* it ran out of retries, with its peer still there */
};

struct qp_faults *qp_faults_of(struct model *model, const struct qp *qp);
/* Also if only its peer has noticed. */
bool qp_has_failed(struct model *model, const struct qp *qp);
/* A refused send or change is why its queue stands still. */
bool qp_was_refused(struct model *model, const struct qp *qp);
/* The completions that are due in its CQs may never come. */
void mark_cqs(const struct qp *qp);
/* The finding is why its connection broke, and gets its flushes. */
void add_broken_qp(struct model *model, struct finding *finding, struct qp *qp);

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
/* Whether soft-RoCE flushed it on its first retry, which a registration in the queue does not
 * survive. */
bool failed_at_resend(const struct failure *failure);
/* Likewise, or its status is the one that its transport gives for a peer that is not there. */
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
		      uint64_t identity);

/* For a cause that cannot tell which of several suspects failed, and so names none of them. */
#define ANY_SUSPECT(failure, request) format_any_suspect(SCRATCH_TEXT, failure, request)
char *format_any_suspect(char *text, const struct failure *failure, const struct request *request);
struct finding *blame_any(struct model *model, const struct failure *failure,
			  const struct request *request, enum cause cause, bool is_observed,
			  uint64_t identity);

/* suspects.c: which requests may have failed. */
void copy_queues(struct model *model, struct failure *failure);
void release_queues(struct failure *failure);
void suspect_by_completion(struct model *model, struct failure *failure, const struct event *error);
void suspect_by_sample(struct model *model, struct failure *failure, const struct event *error);
void narrow_by_flush(struct failure *failure, const struct event *flush);

/* first_errors.c */
/* The driver refused a send because the connection had ended. */
void note_lost_connection(struct model *model, struct qp *qp, int error);

/* verdicts.c */
/* A failure that will be judged once the other end has had time to fail too. */
struct failure *open_failure(struct model *model, struct qp *qp);
void judge_failures(struct model *model, uint64_t due_ts);
void count_repeats(struct repeats *repeats);

/* peer.c: the request that got no answer, by its status or because it has hung; or NULL. */
const struct request *unanswered(const struct failure *own);
void add_patience(struct finding *finding, const struct qp *qp);
void add_route(struct finding *finding, const struct qp *qp);
char *format_peer(char *text, const struct qp *qp);
char *format_target(char *text, const struct failure *own);
/* All of an owner's failures towards one port are one finding. 0 if the port is not known. */
uint64_t identity_of_port(const struct failure *own);
/* For a path-lost finding. Both directions between two devices are one path. */
#define IDENTITY_OF_PATH(qp, peer) (SCOPE((qp)->device) + SCOPE((peer)->device))
void add_path_advice(struct finding *finding, const struct qp *qp);
void add_passed_sizes(struct finding *finding, const struct qp *qp, const struct request *request);
#define MTU_ADVICE(qp)                                                                                                              \
	PHRASE("Check the MTU of every interface and switch port on the way: each must hold the path MTU, %s, and RoCE's headers.", \
	       SETTING((qp)->path.mtu))
/* unreachable.c */
bool never_worked(const struct failure *own);
struct finding *blame_unreachable(struct model *model, const struct failure *own,
				  const char *mismatch);

/* settings.c: whether its packets are larger than a port takes, and none such has passed. */
bool outgrows_port(const struct qp *qp, const struct request *request);
/* What is wrong in the QP's own address of its peer, or NULL. */
char *format_bad_address(char *text, const struct qp *qp);
/* What keeps the two ends from understanding each other, or NULL. */
char *format_disagreement(char *text, const struct qp *qp);
/* receive.c: the receive that a message took, if the trace can tell. */
const struct request *receive_for(const struct request *message, const struct failure *receiver);

/* queues/: a CQ that seems to have dropped completions of this QP or of its messages; or NULL. */
struct cq *find_overfull_cq(struct model *model, const struct failure *failure);
/* Whether a thread slept while the CQ held completions. */
bool cq_had_sleeper(struct model *model, const struct cq *cq);

#endif
