/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds how far a ring has been written, and copies its entries. */
#include <string.h>
#include <sys/param.h>

#include "mlx5/rings.h"

enum {
	/* A completion's last byte has its kind above the owner bit, which is the lap's parity. */
	KIND_UNWRITTEN = 15,
	/* A request that is being written has not rung the doorbell yet, and takes so many slots.
	 */
	UNRUNG_SLOTS = 4,
};

bool mlx5_cq_is_readable(const struct ibtap_direct_cq_record *cq)
{
	return (cq->entry_size == 64 || cq->entry_size == 128) && cq->entries > 1 &&
	       cq->entries <= MLX5_CQ_ENTRIES_MAX && powerof2(cq->entries);
}

bool mlx5_qp_is_readable(const struct ibtap_direct_qp_record *qp)
{
	return qp->slots <= MLX5_SLOTS_MAX && powerof2(qp->slots);
}

bool mlx5_read_doorbell(const struct mlx5_memory *memory, const struct ibtap_direct_qp_record *qp,
			struct mlx5_doorbell *doorbell)
{
	uint8_t record[MLX5_DOORBELL_SIZE] = { 0 };

	/* A DC target has no rings. */
	if (qp->doorbell && !memory->read(memory, record, qp->doorbell, sizeof(record)))
		return false;
	*doorbell =
		(struct mlx5_doorbell){ mlx5_number(record + 6, 2), mlx5_number(record + 2, 2) };
	return true;
}

bool mlx5_read_polled(const struct mlx5_memory *memory, const struct ibtap_direct_cq_record *cq,
		      uint32_t *polled)
{
	uint8_t record[4];

	if (!memory->read(memory, record, cq->doorbell, sizeof(record)))
		return false;
	*polled = mlx5_number(record, sizeof(record));
	return true;
}

static void keep_newest(struct mlx5_copy *copy, uint32_t kept)
{
	if (copy->end - copy->first <= kept)
		return;
	copy->entries += (size_t)(copy->end - copy->first - kept) * MLX5_ENTRY_SIZE;
	copy->first = copy->end - kept;
}

static bool read_newest(const struct mlx5_memory *memory, uint64_t ring, uint32_t entries,
			size_t size, size_t room, struct mlx5_copy *copy)
{
	uint32_t count = MIN(copy->end - copy->first, MIN(entries, room / size));
	uint32_t start = (copy->end - count) & (entries - 1), part = MIN(count, entries - start);

	copy->first = copy->end - count;
	return (!part || memory->read(memory, copy->entries, ring + start * size, part * size)) &&
	       (part == count ||
		memory->read(memory, copy->entries + part * size, ring, (count - part) * size));
}

bool mlx5_copy_slots(const struct mlx5_memory *memory, const struct ibtap_direct_qp_record *qp,
		     size_t room, struct mlx5_copy *copy)
{
	uint32_t safe = qp->slots - MIN(UNRUNG_SLOTS, qp->slots / 64);
	struct mlx5_doorbell after;
	uint16_t gain;

	if (copy->first == copy->end)
		return true;
	if (!read_newest(memory, qp->ring, qp->slots, MLX5_ENTRY_SIZE, room, copy) ||
	    !mlx5_read_doorbell(memory, qp, &after))
		return false;
	gain = after.slots - copy->end;
	keep_newest(copy, gain < safe ? safe - gain : 0);
	return true;
}

/* A CQ that is being read. After a failure, it reads as unwritten. */
struct search {
	const struct mlx5_memory *memory;
	const struct ibtap_direct_cq_record *cq;
	bool has_failed;
	uint8_t entry[MLX5_ENTRY_SIZE];
};

/* An entry of 128 bytes ends with its completion. */
static void read_entry(struct search *search, uint32_t position)
{
	const struct ibtap_direct_cq_record *cq = search->cq;
	uint64_t end = cq->ring + (uint64_t)(position % cq->entries + 1) * cq->entry_size;

	search->has_failed =
		search->has_failed || !search->memory->read(search->memory, search->entry,
							    end - MLX5_ENTRY_SIZE, MLX5_ENTRY_SIZE);
	if (search->has_failed)
		memset(search->entry, 0xff, MLX5_ENTRY_SIZE);
}

static bool is_of_lap(const struct ibtap_direct_cq_record *cq, const uint8_t *entry,
		      uint32_t position)
{
	uint8_t last = entry[MLX5_ENTRY_SIZE - 1];

	return last >> 4 != KIND_UNWRITTEN && (last & 1) == position / cq->entries % 2;
}

/* Whether the card has written this position, counted over two laps, and not yet replaced it. */
static bool is_written(struct search *search, uint32_t position)
{
	read_entry(search, position);
	return is_of_lap(search->cq, search->entry, position);
}

/* The first position after `written` that is not. Most often it is near. */
static uint32_t end_of_run(struct search *search, uint32_t written)
{
	uint32_t low = 0, high = 1;

	for (; high < search->cq->entries && is_written(search, written + high); high *= 2)
		low = high;
	while (high - low > 1) {
		uint32_t middle = (low + high) / 2;

		*(is_written(search, written + middle) ? &low : &high) = middle;
	}
	return written + high;
}

bool mlx5_find_completions(const struct mlx5_memory *memory,
			   const struct ibtap_direct_cq_record *cq, struct mlx5_place place,
			   struct mlx5_copy *copy)
{
	struct search search = { .memory = memory, .cq = cq };
	uint32_t last = place.position - 1, laps = 0;

	copy->first = copy->end = place.position;
	if (!is_written(&search, last)) {
		if (is_of_lap(cq, search.entry, last + cq->entries))
			laps = 1;
		else if (place.mark || !is_written(&search, ++last))
			return !search.has_failed;
	} else if (mlx5_mark(search.entry) != place.mark) {
		/* The owner bit cannot tell two laps from four. */
		laps = 2;
	}
	copy->end = end_of_run(&search, last + laps * cq->entries);
	/* The card has come round during the search. */
	if (copy->end != place.position && !is_written(&search, copy->end - 1))
		copy->end = end_of_run(&search, copy->end - 1 + cq->entries);
	return !search.has_failed;
}

bool mlx5_copy_completions(const struct mlx5_memory *memory,
			   const struct ibtap_direct_cq_record *cq, size_t room,
			   struct mlx5_copy *copy)
{
	struct search search = { .memory = memory, .cq = cq };

	if (!read_newest(memory, cq->ring, cq->entries, cq->entry_size, room, copy))
		return false;
	for (size_t i = 0; cq->entry_size > MLX5_ENTRY_SIZE && i < copy->end - copy->first; i++)
		memcpy(copy->entries + i * MLX5_ENTRY_SIZE,
		       copy->entries + (2 * i + 1) * MLX5_ENTRY_SIZE, MLX5_ENTRY_SIZE);
	if (copy->first != copy->end &&
	    !is_of_lap(cq, mlx5_entry(copy, copy->end - 1), copy->end - 1))
		keep_newest(copy, 0);
	/* The card writes in order: while the oldest is in its place, so are the others. */
	while (copy->first != copy->end &&
	       !(is_written(&search, copy->first) && is_of_lap(cq, copy->entries, copy->first) &&
		 mlx5_mark(search.entry) == mlx5_mark(copy->entries)))
		keep_newest(copy, (copy->end - copy->first) * 7 / 8);
	return !search.has_failed;
}
