/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Each transport's own rules, for the analysis and for --until error. */
#include "trace/transport.h"

#include "util/util.h"

enum driver driver_named(const char *name)
{
	static const char *const prefixes[] = { [DRIVER_MLX5] = "mlx5",
						[DRIVER_EFA] = "efa",
						[DRIVER_RXE] = "rxe",
						[DRIVER_SIW] = "siw" };

	for (enum driver driver = DRIVER_MLX5; driver < ARRAY_SIZE(prefixes); driver++)
		if (!strncmp(name, prefixes[driver], strlen(prefixes[driver])))
			return driver;
	/* udev's name for a device that is neither InfiniBand, RoCE nor iWARP. */
	return strncmp(name, "rdmap", 5) ? DRIVER_OTHER : DRIVER_EFA;
}

const struct transport iwarp_transport = { .is_reliable = true,
					   .succeeds_unconfirmed = true,
					   .ends_with_peer = true,
					   .no_answer = IBTAP_STATUS_RETRY_EXC_ERR };

const struct transport *transport_of(enum driver driver, uint32_t qp_type)
{
	static const struct transport unknown = { .no_answer = IBTAP_STATUS_RETRY_EXC_ERR };
	static const struct transport rc = { .is_reliable = true,
					     .no_answer = IBTAP_STATUS_RETRY_EXC_ERR };
	static const struct transport uc = { 0 };
	static const struct transport ud = { .is_addressed = true };
	static const struct transport dc = { .is_addressed = true,
					     .is_reliable = true,
					     .no_answer = IBTAP_STATUS_RETRY_EXC_ERR };
	static const struct transport srd = { .is_addressed = true,
					      .is_reliable = true,
					      .is_unordered = true,
					      .survives_errors = true,
					      .has_back_pressure = true,
					      .no_answer = IBTAP_STATUS_RESP_TIMEOUT_ERR,
					      .no_such_qp = IBTAP_STATUS_REM_INV_RD_REQ_ERR };

	switch (qp_type) {
	case IBTAP_QPT_RC:
	case IBTAP_QPT_XRC_INI:
	case IBTAP_QPT_XRC_TGT:
		return &rc;
	case IBTAP_QPT_UC:
		return &uc;
	case IBTAP_QPT_SMI:
	case IBTAP_QPT_GSI:
	case IBTAP_QPT_UD:
		return &ud;
	case IBTAP_QPT_DRIVER:
		return driver == DRIVER_EFA ? &srd : driver == DRIVER_MLX5 ? &dc : &unknown;
	}
	return &unknown;
}

bool is_back_pressure(const struct transport *transport, const struct ibtap_record *record)
{
	const union ibtap_any_record *any = (const void *)record;

	if (!transport->has_back_pressure)
		return false;
	if (record->type == IBTAP_EVENT_post_refused)
		return any->refusal.error == ENOMEM && any->refusal.queue == IBTAP_QUEUE_SEND;
	return record->type == IBTAP_EVENT_completion &&
	       any->completion.status == IBTAP_STATUS_RNR_RETRY_EXC_ERR;
}

/* The numbers are in rdma-core's efa_io_defs.h and mlx5dv.h, and in UCX's ib_mlx5.h. */
const char *vendor_error_meaning(enum driver driver, uint32_t vendor_err)
{
	static const struct {
		enum driver driver;
		uint32_t code;
		const char *meaning;
	} errors[] = {
		{ DRIVER_EFA, 1, "the QP was being destroyed" },
		{ DRIVER_EFA, 2, "the QP failed inside the device" },
		{ DRIVER_EFA, 3, "the device lacks this operation" },
		{ DRIVER_EFA, 4, "the address handle is not valid" },
		{ DRIVER_EFA, 5, "the lkey is unknown, or does not cover the address" },
		{ DRIVER_EFA, 6, "the message is longer than the device allows" },
		{ DRIVER_EFA, 7, "the rkey is unknown, or does not cover the address" },
		{ DRIVER_EFA, 8, "the peer reset the connection" },
		{ DRIVER_EFA, 9, "the destination has no working QP of that number" },
		{ DRIVER_EFA, 10, "the destination had no receive" },
		{ DRIVER_EFA, 11, "the destination's receive is too small" },
		{ DRIVER_EFA, 12, "the destination's answer made no sense" },
		{ DRIVER_EFA, 13, "the destination had answered before, and stopped" },
		{ DRIVER_EFA, 14,
		  "the destination has no address handle for this sender, which RDMA needs" },
		{ DRIVER_EFA, 15, "the destination has never answered" },
		{ DRIVER_EFA, 18, "the two ends differ in their features" },
		{ DRIVER_MLX5, 0x93, "a page fault in memory that is paged on demand" },
		{ DRIVER_MLX5, 0x99, "a packet came out of sequence" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (errors[i].driver == driver && errors[i].code == vendor_err)
			return errors[i].meaning;
	return NULL;
}
