/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What an mlx5 card's requests and completions say, as records. What does not add up is absent. */
#ifndef IBTAP_CAPTURE_FOLLOWER_ENTRIES_H
#define IBTAP_CAPTURE_FOLLOWER_ENTRIES_H

#include "mlx5/rings.h"

enum {
	MLX5_SGES_KEPT = 8,
	MLX5_REQUEST_SLOTS_MAX = 16,
};

/* The slots of the request that begins with this one; or 0 if it is not the first of a request. */
unsigned int mlx5_request_slots(const struct ibtap_direct_qp_record *qp, const uint8_t *request,
				uint16_t slot);
bool mlx5_is_signaled(const uint8_t *request);

/*
 * These fill in records that have been begun. `send` has room for MLX5_SGES_KEPT. `address` is left
 * alone unless the request has one. Inline data is measured, and never copied.
 */
void mlx5_describe_request(const struct ibtap_direct_qp_record *qp, const uint8_t *request,
			   struct ibtap_send_record *send, struct ibtap_address_record *address);
void mlx5_describe_completion(const uint8_t *completion, uint32_t qp_type,
			      struct ibtap_completion_record *record);

struct mlx5_outcome {
	uint64_t stamp; /* in the card's ticks */
	uint32_t qp_num, status;
	uint16_t slot;
	bool is_send;
};

/* False for the completions that belong to no request. */
bool mlx5_read_outcome(const uint8_t *completion, struct mlx5_outcome *outcome);

#endif
