/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Copies what is new in the rings of an mlx5 queue that a program drives itself. They are ordinary
 * memory, and hold the last lap of requests and completions. The card and the program go on writing
 * meanwhile, so a copy leaves out whatever was overwritten while it was made.
 */
#ifndef IBTAP_MLX5_RINGS_H
#define IBTAP_MLX5_RINGS_H

#include "abi/records.h"

enum {
	MLX5_CQ_ENTRIES_MAX = 1 << 18,
	MLX5_SLOTS_MAX = 1 << 15,
	/* The bytes of a send queue's slot, and those of a completion. */
	MLX5_ENTRY_SIZE = 64,
	MLX5_DOORBELL_SIZE = 8, /* of a QP's record */
};

/* The program's memory. */
struct mlx5_memory {
	bool (*read)(const struct mlx5_memory *memory, void *to, uint64_t from, size_t size);
};

/* The entries from `first` up to `end`, which is how far the ring had been written. */
struct mlx5_copy {
	uint8_t *entries;
	uint32_t first, end;
};

/* Where a CQ's last copy ended. All zeros at its start. */
struct mlx5_place {
	uint32_t position;
	uint64_t mark; /* of the completion before it */
};

/* A QP's doorbell record, which counts modulo 65,536. */
struct mlx5_doorbell {
	uint16_t slots, receives;
};

/* Whether the sizes are possible, and within the limits. The functions below rely on that. */
bool mlx5_cq_is_readable(const struct ibtap_direct_cq_record *cq);
bool mlx5_qp_is_readable(const struct ibtap_direct_qp_record *qp);

/*
 * All of these return false if the memory cannot be read. A copy takes the newest entries that fit
 * in the `room` bytes at copy->entries, and may move that pointer on.
 */
bool mlx5_read_doorbell(const struct mlx5_memory *memory, const struct ibtap_direct_qp_record *qp,
			struct mlx5_doorbell *doorbell);
/* How many completions the program has told the card that it has polled. It need not tell. */
bool mlx5_read_polled(const struct mlx5_memory *memory, const struct ibtap_direct_cq_record *cq,
		      uint32_t *polled);
/* Sets copy->first and copy->end to all that the card has written since `place`. */
bool mlx5_find_completions(const struct mlx5_memory *memory,
			   const struct ibtap_direct_cq_record *cq, struct mlx5_place place,
			   struct mlx5_copy *copy);
/* These two copy as much as is left of the entries from copy->first to copy->end. */
bool mlx5_copy_slots(const struct mlx5_memory *memory, const struct ibtap_direct_qp_record *qp,
		     size_t room, struct mlx5_copy *copy);
bool mlx5_copy_completions(const struct mlx5_memory *memory,
			   const struct ibtap_direct_cq_record *cq, size_t room,
			   struct mlx5_copy *copy);

/* The card's numbers are big-endian. */
static inline uint64_t mlx5_number(const uint8_t *bytes, size_t size)
{
	uint64_t number = 0;

	while (size--)
		number = number << 8 | *bytes++;
	return number;
}

/* A completion's last eight bytes: its QP, its slot and its kind. */
static inline uint64_t mlx5_fence(const uint8_t *completion)
{
	return mlx5_number(completion + MLX5_ENTRY_SIZE - 8, 8);
}

/* With its time stamp, which tells it from the completions of other laps too. */
static inline uint64_t mlx5_mark(const uint8_t *completion)
{
	return mlx5_fence(completion) + mlx5_number(completion + MLX5_ENTRY_SIZE - 16, 8) * 0x10001;
}

static inline const uint8_t *mlx5_entry(const struct mlx5_copy *copy, uint32_t position)
{
	return copy->entries + (size_t)(position - copy->first) * MLX5_ENTRY_SIZE;
}

/* For a copy of completions that is not empty. */
static inline struct mlx5_place mlx5_place_after(const struct mlx5_copy *copy)
{
	return (struct mlx5_place){ copy->end, mlx5_mark(mlx5_entry(copy, copy->end - 1)) };
}

#endif
