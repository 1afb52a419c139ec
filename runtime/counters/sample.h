/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The counters at one moment, as rows. Errors follow ibtap.h. */
#ifndef IBTAP_COUNTERS_SAMPLE_H
#define IBTAP_COUNTERS_SAMPLE_H

#include "abi/counters.h"
#include "counters/ports.h"

/* What is shown: a counter, or a sum of several. */
struct measure {
	const char *name, *heading, *meaning;
	uint32_t counters; /* a bit for each */
	bool in_bytes, is_level;
};

enum measure_index {
	MEASURE_SEND_BYTES,
	MEASURE_RECV_BYTES,
	MEASURE_WRITE_BYTES,
	MEASURE_READ_BYTES,
	MEASURE_TOTAL_BYTES,
	MEASURE_SEND_COMPLETIONS,
	MEASURE_RECV_COMPLETIONS,
	MEASURE_TOTAL_COMPLETIONS,
	MEASURE_INTERRUPTS,
	MEASURE_ERRORS,
	MEASURE_FLUSHES,
	MEASURE_MRS,
	MEASURE_MR_BYTES,
	MEASURE_IO_BYTES,
	MEASURE_SKIPPED,
	MEASURES
};

extern const struct measure measures[MEASURES];

uint64_t measure_value(const struct measure *measure, const struct ibtap_counts *counts);

enum row_level {
	ROW_OWNER,  /* a process or a kernel user, on all devices */
	ROW_QP,	    /* one of its QPs */
	ROW_DEVICE, /* a kernel user, or all processes together, on one device */
	ROW_TOTAL,  /* one side */
};

#define ALL_PROCESSES "_Total"
#define ALL_KERNEL_USERS "_Kernel"

/* Compared as bytes. What a level does not use is zero. */
struct row_key {
	uint64_t serial; /* tells a process or a QP from an earlier one with its number */
	uint32_t level, side, segment, qp_num;
	ibtap_name device, name;
};

enum {
	ROW_NOT_VISIBLE = 1, /* it has no counts */
	ROW_BYPASSED = 2,
	ROW_SPILLED = 4,
	ROW_EXITED = 8,
	ROW_OF_COMMAND = 16,
	/* These two pass to each sum that holds the row. */
	ROW_EXPOSED = 32, /* peers may write or read its memory, and it does not see those bytes */
	ROW_FALLS_SHORT = 64, /* it misses some of its own requests and completions */
	ROW_DIRECT = 128,     /* it drives mlx5 queues itself */
	ROW_FOLLOWED = 256,   /* and their traffic is read from their rings */
	ROW_PARTIAL = ROW_BYPASSED | ROW_SPILLED | ROW_DIRECT,
	ROW_LOWER_BOUNDS = ROW_EXPOSED | ROW_FALLS_SHORT,
};

struct row {
	struct row_key key;
	uint32_t pid, uid, flags;
	struct ibtap_counts counts;
	struct ibtap_counts gained; /* since the sample given to sample_compare */
};

struct sample {
	struct row *rows;
	size_t count, capacity;
	const struct watched_ports *ports; /* its watch's; or NULL */
	uint64_t time, elapsed;		   /* ns */
	bool has_processes, has_kernel;
	bool kernel_qps_left_out, probes_were_off, resources_left_out;
	uint64_t slotless;	       /* processes that have found no slot */
	uint32_t segments_left_out;    /* of users who have too many */
	uint64_t uncounted, survivors; /* of a command's processes */
	int error;		       /* from any sample_add */
};

/* From a string or a name field, either of which may be changing. */
void row_set_name(char *field, const char *name);

/* Copies the row. Those with one key are added together by sample_settle. */
void sample_add(struct sample *sample, const struct row *row);
void sample_settle(struct sample *sample);
/* Sets `elapsed` and each row's `gained`. A new row has gained all that it has. */
void sample_compare(struct sample *sample, const struct sample *earlier);
void sample_free(struct sample *sample);

static inline bool has_counts(const struct ibtap_counts *counts)
{
	return memcmp(counts, &(struct ibtap_counts){ 0 }, sizeof(*counts));
}

void counts_add(struct ibtap_counts *sum, const struct ibtap_counts *counts);
/* No difference is below zero. */
struct ibtap_counts counts_minus(const struct ibtap_counts *later,
				 const struct ibtap_counts *earlier);

static inline struct row user_row(enum row_level level, const char *name)
{
	struct row row = { .key = { .level = level, .side = IBTAP_SIDE_USER } };

	row_set_name(row.key.name, name);
	return row;
}

#endif
