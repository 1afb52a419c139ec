/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Requests in their queues. */
#ifndef IBTAP_ANALYSIS_MODEL_POSTS_H
#define IBTAP_ANALYSIS_MODEL_POSTS_H

#include "analysis/model/model.h"

/* A post that failed. Its requests are still in their queue. */
struct refusal {
	const struct ibtap_refusal_record *record;
	struct qp *qp; /* or else */
	struct srq *srq;
	struct inbox *inbox; /* NULL for a send */
	struct queue *queue;
	uint32_t first; /* the index of the first request that was not accepted */
};

void qp_cross_gap(struct model *model, struct qp *qp);
/* Takes sends off the queue. Unless they `arrived`, their messages are no longer expected. */
void drop_sends(struct model *model, struct qp *qp, uint32_t index, uint32_t count, bool arrived);
void summarize_queue(struct queue_summary *summary, const struct queue *queue);
void forget_queue_figures(struct queue_summary *summary);

#endif
