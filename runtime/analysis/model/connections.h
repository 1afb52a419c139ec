/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* rdma_cm ids. */
#ifndef IBTAP_ANALYSIS_MODEL_CONNECTIONS_H
#define IBTAP_ANALYSIS_MODEL_CONNECTIONS_H

#include "analysis/model/model.h"

struct cm_id {
	struct ibtap_endpoint src, dst;
	uint32_t qp_num, timeout_ms;
	uint32_t
		reject_data; /* how that of the next reject begins, unless it is understood; or 0 */
	const char *reject_reason; /* from the private data of the reject that is next; or NULL */
	uint64_t step_ts;	   /* of the latest call */
	uint8_t responder_resources, initiator_depth; /* that it asked for */
	bool is_passive, has_failed, has_depths;
};

/* Whether its peer ended with no disconnect, on a transport that then ends this QP too. */
bool was_abandoned(const struct qp *qp);
/* A CM event's status, in words. */
#define CM_STATUS_TEXT(id, record) format_cm_status(SCRATCH_TEXT, id, record)
char *format_cm_status(char *text, const struct cm_id *id, const struct ibtap_cm_record *record);

#endif
