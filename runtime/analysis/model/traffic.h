/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The bytes at both ends of a request. */
#ifndef IBTAP_ANALYSIS_MODEL_TRAFFIC_H
#define IBTAP_ANALYSIS_MODEL_TRAFFIC_H

#include "analysis/model/model.h"

void count_bytes(const struct model *model, struct qp *qp, const struct request *request,
		 bool is_taken_back);
/* Takes a send's bytes out of the traffic, since it has failed or never will move. */
void discount_send(const struct model *model, struct qp *qp, const struct request *request);
/* Credits a peer that was just found with the bytes so far, or takes them from a wrong one. */
void credit_peer(const struct qp *qp, bool is_taken_back);
/* Its connection ends, and it may start another. */
void reset_traffic(struct qp *qp);
/* At its end: adds what is known of an unrecorded peer's bytes, and marks the lower bounds. */
void close_traffic(struct qp *qp);

#endif
