/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Each transport's own rules, for the analysis and for --until error. */
#ifndef IBTAP_TRACE_TRANSPORT_H
#define IBTAP_TRACE_TRANSPORT_H

#include "trace/schema.h"

/* Those that have rules of their own. */
enum driver {
	DRIVER_OTHER,
	DRIVER_MLX5,
	DRIVER_EFA,
	DRIVER_RXE,
	DRIVER_SIW,
};

struct transport {
	bool is_addressed;	/* each request names its destination */
	bool is_reliable;	/* the far end answers each request, or else it fails */
	bool is_unordered;	/* a completion says nothing of earlier requests */
	bool survives_errors;	/* an error ends one request, and nothing is flushed */
	bool has_back_pressure; /* programs expect RNR errors and full queues, and post again */
	/* A write or a message succeeds once it is sent, and the peer objects by disconnecting. */
	bool succeeds_unconfirmed;
	bool ends_with_peer; /* however one QP ends, the other is flushed */
	uint32_t no_answer;  /* the status that a dead peer gives; 0 if it gives none */
	uint32_t no_such_qp; /* likewise for a live card that lacks the QP */
};

/* From a driver's name, or from the name that it gives its devices. */
enum driver driver_named(const char *name);
/* IBTAP_QPT_DRIVER is DC on mlx5 and SRD on EFA. A type that is not known gets RC's statuses. */
const struct transport *transport_of(enum driver driver, uint32_t qp_type);
/* Its QPs have the type RC, and are known by how they get connected. */
extern const struct transport iwarp_transport;
/* Whether the record is an error or a refusal that only tells the program to try again. */
bool is_back_pressure(const struct transport *transport, const struct ibtap_record *record);
/* NULL unless the vendor has published it. */
const char *vendor_error_meaning(enum driver driver, uint32_t vendor_err);

#endif
