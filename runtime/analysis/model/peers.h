/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The two ends of a connection. */
#ifndef IBTAP_ANALYSIS_MODEL_PEERS_H
#define IBTAP_ANALYSIS_MODEL_PEERS_H

#include "analysis/model/model.h"

struct cm_id;

void find_peer(struct model *model, struct qp *qp);
void forget_folding_candidates(struct model *model);
/* iWARP has no peer's QP number, only the connection's two ends. */
void find_peer_by_endpoints(struct model *model, struct qp *qp, const struct cm_id *id);
/* The QP that this one's path leads to, whether or not that one answers to it. */
struct qp *addressee_of(const struct model *model, const struct qp *qp);

#endif
