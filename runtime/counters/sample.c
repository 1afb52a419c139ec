/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The table of measures, and sums and differences of rows. */
#include "counters/sample.h"

#define OF(counter) (1u << IBTAP_##counter)

const struct measure measures[MEASURES] = {
	{ "send_bytes", "SEND", "Bytes of accepted sends", OF(SEND_BYTES), true, false },
	{ "recv_bytes", "RECV", "Bytes of completed receives", OF(RECV_BYTES), true, false },
	{ "rdma_write_bytes", "WRITE", "Bytes of accepted RDMA writes", OF(RDMA_WRITE_BYTES), true,
	  false },
	{ "rdma_read_bytes", "READ", "Bytes of accepted RDMA reads", OF(RDMA_READ_BYTES), true,
	  false },
	{ "total_bytes", "TOTAL", "Bytes sent, received, written and read",
	  OF(SEND_BYTES) | OF(RECV_BYTES) | OF(RDMA_WRITE_BYTES) | OF(RDMA_READ_BYTES), true,
	  false },
	{ "send_completions", "S.CQE", "Successful completions but for receives and RDMA reads",
	  OF(SEND_COMPLETIONS), false, false },
	{ "recv_completions", "R.CQE", "Successful completions of receives and RDMA reads",
	  OF(RECV_COMPLETIONS), false, false },
	{ "total_completions", "CQE", "Successful completions",
	  OF(SEND_COMPLETIONS) | OF(RECV_COMPLETIONS), false, false },
	{ "cq_interrupts", "INTR", "Completion events delivered", OF(CQ_INTERRUPTS), false, false },
	{ "errors", "ERR", "Failed completions but for flushes", OF(ERRORS), false, false },
	{ "flushes", "FLUSH", "Requests flushed from a QP in the error state", OF(FLUSHES), false,
	  false },
	{ "mrs", "MRS", "Memory regions registered now", OF(MRS), false, true },
	{ "mr_bytes", "MR.SIZE", "Bytes in the memory regions registered now", OF(MR_BYTES), true,
	  true },
	{ "io_bytes", "I/O", "Bytes that a storage initiator's commands read and wrote",
	  OF(IO_BYTES), true, false },
	{ "skipped", "SKIP", "Calls that could not be counted", OF(SKIPPED), false, false },
};

uint64_t measure_value(const struct measure *measure, const struct ibtap_counts *counts)
{
	uint64_t value = 0;

	for (int i = 0; i < IBTAP_COUNTERS; i++)
		if (measure->counters & 1u << i)
			value = ibtap_add_saturating(value, counts->of[i]);
	return value;
}

void counts_add(struct ibtap_counts *sum, const struct ibtap_counts *counts)
{
	for (int i = 0; i < IBTAP_COUNTERS; i++)
		sum->of[i] = ibtap_add_saturating(sum->of[i], counts->of[i]);
}

struct ibtap_counts counts_minus(const struct ibtap_counts *later,
				 const struct ibtap_counts *earlier)
{
	struct ibtap_counts difference;

	for (int i = 0; i < IBTAP_COUNTERS; i++)
		difference.of[i] =
			later->of[i] > earlier->of[i] ? later->of[i] - earlier->of[i] : 0;
	return difference;
}

void row_set_name(char *field, const char *name)
{
	bool ended = false;

	for (size_t i = 0; i < IBTAP_NAME_SIZE; i++) {
		field[i] = ended ? 0 : __atomic_load_n(&name[i], __ATOMIC_RELAXED);
		ended = !field[i];
	}
}

void sample_add(struct sample *sample, const struct row *row)
{
	int error = MAKE_ROOM(sample->rows, sample->count, sample->capacity);

	if (error)
		sample->error = error;
	else
		sample->rows[sample->count++] = *row;
}

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct row_key));
}

void sample_settle(struct sample *sample)
{
	size_t last = 0;

	if (!sample->count)
		return;
	qsort(sample->rows, sample->count, sizeof(*sample->rows), compare_keys);
	for (size_t i = 1; i < sample->count; i++) {
		const struct row *row = &sample->rows[i];

		if (compare_keys(&sample->rows[last], row)) {
			sample->rows[++last] = *row;
			continue;
		}
		sample->rows[last].flags |= row->flags & ROW_LOWER_BOUNDS;
		counts_add(&sample->rows[last].counts, &row->counts);
		counts_add(&sample->rows[last].gained, &row->gained);
	}
	sample->count = last + 1;
}

static const struct row *sample_find(const struct sample *settled, const struct row_key *key)
{
	return settled->count ? bsearch(key, settled->rows, settled->count, sizeof(*settled->rows),
					compare_keys)
			      : NULL;
}

void sample_compare(struct sample *sample, const struct sample *earlier)
{
	sample->elapsed = sample->time - earlier->time;
	for (size_t i = 0; i < sample->count; i++) {
		struct row *row = &sample->rows[i];
		const struct row *before = sample_find(earlier, &row->key);

		row->gained = before ? counts_minus(&row->counts, &before->counts) : row->counts;
	}
}

void sample_free(struct sample *sample)
{
	free(sample->rows);
	*sample = (struct sample){ 0 };
}
