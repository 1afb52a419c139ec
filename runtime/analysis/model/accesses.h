/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The bytes that each request in flight reads or writes. */
#ifndef IBTAP_ANALYSIS_MODEL_ACCESSES_H
#define IBTAP_ANALYSIS_MODEL_ACCESSES_H

#include "analysis/model/model.h"

static inline void note_arrival(struct owner *owner, uint64_t ts)
{
	owner->memory.arrival_ts = MAX(owner->memory.arrival_ts, ts);
}

/* Each is called when the rest of the request is known. `qp` is NULL for an SRQ. */
void begin_send_accesses(struct model *model, struct qp *qp, struct request *request);
void begin_receive_accesses(struct model *model, const struct ibtap_record *record,
			    const struct qp *qp, struct request *receive);
/* overlaps.c. `last` is the request whose completion has come. */
void finish_send_accesses(struct model *model, struct qp *qp, struct request *request,
			  const struct request *last);
void finish_receive_accesses(struct model *model, struct qp *qp, struct request *receive,
			     const struct ibtap_completion_record *record);
void overlap_by_deregistration(struct model *model, const struct key *key);

#endif
