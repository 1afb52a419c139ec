/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* QPs and SRQs. */
#ifndef IBTAP_ANALYSIS_MODEL_OBJECTS_H
#define IBTAP_ANALYSIS_MODEL_OBJECTS_H

#include "analysis/model/coverage.h"
#include "analysis/model/folding.h"
#include "analysis/model/owners.h"
#include "analysis/model/timeline.h"

struct qp *qp_find(const struct model *model, const struct device *device, uint32_t qp_num);
/* A completion may still name a destroyed QP; anything else then means a new one. */
struct qp *qp_of(struct model *model, const struct ibtap_record *record, uint32_t qp_num);
struct srq *srq_of(struct model *model, const struct ibtap_record *record, uint32_t id);
/* Does nothing if it is closed already. */
void qp_close(struct model *model, struct qp *qp, enum qp_ending how, const char *text);
void qp_forget_path(struct qp *qp);

/* A request has failed, with what that means on its transport. */
void qp_fail(struct qp *qp);
void qp_set_type(struct qp *qp, uint32_t type);
/* Its requests bypass the recording, so its queues hold more than we know. */
void qp_hide(struct qp *qp);
/* Its sends and its completions are read from its rings. */
void qp_follow(struct qp *qp);
/* For a request or a completion. A flight recorder may have let go of all else that tells. */
static inline bool is_from_ring(const struct qp *qp, const struct ibtap_record *record)
{
	return !record->origin.tid && qp->owner->activity.followed_in && is_user_record(record);
}

/* Before its process counts as ended: a QP that was just replaced had ended with it. */
void qp_note_process_end(struct model *model, struct qp *qp);
#define ENDED_WITH_PROCESS "ended with its process"
void qp_destroy(struct model *model, struct qp *qp, enum qp_ending how, const char *text);
/* Takes stock of what its queues still hold, and frees them. */
void qp_retire(struct model *model, struct qp *qp, uint64_t ts);
void qp_release_queues(struct qp *qp);
/* Text that lasts as long as the QP. `owner` is as for model_state. */
const char *qp_keep_text(struct model *model, struct qp *qp, const void *owner, const char *text);
/* "QP 17 of server[80]" or "QP 18 of nvme_rdma (nvme0 queue 1)", with the host's name if there are
 * several. */
#define QP_TEXT(qp) format_qp(SCRATCH_TEXT, qp)
char *format_qp(char *text, const struct qp *qp);

#endif
