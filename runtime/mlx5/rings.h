/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Reads the rings of an mlx5 queue that a program drives itself. They are ordinary memory, and hold
 * the last lap of requests and completions. The card and the program go on writing meanwhile, so
 * whatever does not add up is left absent.
 */
#ifndef IBTAP_MLX5_RINGS_H
#define IBTAP_MLX5_RINGS_H

#include "abi/records.h"

enum {
	MLX5_CQ_ENTRIES_MAX = 1 << 18,
	MLX5_SLOTS_MAX = 1 << 15,
	MLX5_CHUNK_MIN = 128,
	MLX5_SGES_KEPT = 8,
};

/* The program's memory. A CQ is read in chunks, whose size is a multiple of MLX5_CHUNK_MIN. */
struct mlx5_memory {
	bool (*read)(const struct mlx5_memory *memory, void *to, uint64_t from, size_t size);
	uint8_t *chunk;
	size_t chunk_size;
	int fd;
};

/* A CQ, as far as the card had written it. `cq` is NULL for one that cannot be read. */
struct mlx5_cq_view {
	const struct ibtap_direct_cq_record *cq;
	uint32_t produced;
};

/* A sampled_error with room for its tail. */
union mlx5_error {
	struct ibtap_sampled_error_record record;
	char bytes[sizeof(struct ibtap_sampled_error_record) +
		   MLX5_SGES_KEPT * sizeof(struct ibtap_sge)];
};

/* Whether the sizes are possible, and within the limits. The functions below rely on that. */
bool mlx5_cq_is_readable(const struct ibtap_direct_cq_record *cq);
bool mlx5_qp_is_readable(const struct ibtap_direct_qp_record *qp);

/*
 * These fill in a record that has been begun, and return false if the memory cannot be read. `hint`
 * is an earlier `produced`, which saves a search if it still holds.
 */
bool mlx5_sample_cq(const struct mlx5_memory *memory, const struct ibtap_direct_cq_record *cq,
		    uint32_t hint, struct ibtap_cq_sample_record *sample);
bool mlx5_read_doorbell(const struct mlx5_memory *memory, const struct ibtap_direct_qp_record *qp,
			struct ibtap_qp_sample_record *sample);
/* After that, adds what is outstanding. Returns whether the QP has an error, and describes it. */
bool mlx5_examine_qp(const struct mlx5_memory *memory, const struct ibtap_direct_qp_record *qp,
		     struct mlx5_cq_view sends, struct mlx5_cq_view receives,
		     struct ibtap_qp_sample_record *sample, union mlx5_error *error);

/* Completions up to the fence may bear a new QP's number, but are of an earlier one. 0 is none. */
uint64_t mlx5_fence(const struct mlx5_memory *memory, struct mlx5_cq_view view);
bool mlx5_holds_error(const struct mlx5_memory *memory, struct mlx5_cq_view view);

/* The rest is for this folder alone. */

struct mlx5_completion {
	uint64_t fence; /* its last eight bytes, which tell it from its neighbours */
	uint32_t qp_num, status, vendor_err;
	uint16_t slot;
	bool is_send;
};

/* What the completions of one send or receive queue say. */
struct mlx5_trail {
	bool has_newest, has_error;
	bool is_whole;		      /* none has been overwritten */
	uint16_t newest;	      /* its slot */
	struct mlx5_completion error; /* the first, unless that is a flush */
};

struct mlx5_trail mlx5_follow(const struct mlx5_memory *memory, struct mlx5_cq_view view,
			      uint32_t qp_num, bool is_send, uint64_t fence);

/* The card's numbers are big-endian. */
static inline uint64_t mlx5_number(const uint8_t *bytes, size_t size)
{
	uint64_t number = 0;

	while (size--)
		number = number << 8 | *bytes++;
	return number;
}

#endif
