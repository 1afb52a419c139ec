/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Requests that each say where they go. */
#ifndef IBTAP_ANALYSIS_MODEL_DESTINATIONS_H
#define IBTAP_ANALYSIS_MODEL_DESTINATIONS_H

#include "analysis/model/model.h"

/* Of a record with a `dlid` and a `dgid`. */
#define ADDRESS_IN(record, layout) \
	address_of((record)->dlid, IBTAP_HAS(record, layout, dgid) ? (record)->dgid : NULL)
struct address address_of(uint32_t lid, const uint8_t *gid);

struct destination *destination_at(struct model *model, const struct qp *from,
				   const struct address *address, uint32_t qp_num);
/* NULL if the request has none. */
struct destination *destination_of(struct model *model, struct qp *qp,
				   const struct ibtap_send_record *record);
/* The qkey that a datagram carries, or UNKNOWN. */
uint32_t qkey_of(const struct qp *qp, const struct ibtap_send_record *record);
/* The traced QP that is or was there; or NULL. */
struct qp *qp_at(const struct model *model, const struct qp *from,
		 const struct destination *destination);

/* The traced QP that a request goes to; or NULL. */
static inline struct qp *addressee_of(const struct model *model, const struct qp *qp,
				      const struct request *request)
{
	return qp->transport->is_addressed && request->destination
		       ? qp_at(model, qp, request->destination)
		       : qp->peer;
}

/* An XRC target has many SRQs. These give it the one that a request or a completion is about. */
void select_srq_for(struct model *model, const struct qp *sender, const struct request *request);
void select_srq_of(struct model *model, struct qp *target,
		   const struct ibtap_completion_record *record);

#endif
