/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Turns the records of many streams into compressed blocks. Errors follow ibtap.h. */
#ifndef IBTAP_TRACE_PACKER_H
#define IBTAP_TRACE_PACKER_H

#include <zstd.h>
#include "trace/format.h"
#include "util/output_file.h"

/* The header's magic, events_before and crc are left to whoever puts it in a file. */
struct packed_block {
	struct block_header header;
	uint64_t lost, skipped;
	uint32_t gaps; /* the records that those two sum up */
	const void *payload;
};

enum {
	PACKER_BUCKETS = 1024
};

/* Zero it, and set `deliver`. */
struct packer {
	int (*deliver)(struct packer *packer, const struct packed_block *block);
	size_t block_size; /* optional: keeps a block's raw bytes to about so many */

	struct open_block *latest, *buckets[PACKER_BUCKETS];
	size_t held; /* bytes allocated for open blocks */
	ZSTD_CCtx *zstd;
	void *stored;
};

/* The record must be well formed. */
int packer_add(struct packer *packer, uint32_t stream, const struct ibtap_record *record);
/* Delivers every open block. */
int packer_flush(struct packer *packer);
/* Delivers a block of text. */
int packer_add_text(struct packer *packer, enum block_kind kind, const char *text, size_t size);
void packer_free(struct packer *packer);

struct recording_file {
	const struct ibtap_host *host; /* or NULL; the same for all files of one recording */
	uint32_t part;		       /* of a rotated recording, from 1; else 0 */
	const char *series;	       /* shared by a job's restarts in one folder; or NULL */
	struct ibtap_writer *own;      /* an earlier writer of this recording; or NULL */
	bool keeps_names;
};

/*
 * Opens its file with output_open_yielding. A full disk is then no failure until the close. Blocks
 * wait in memory, and those past a bound are left out, which a reader counts.
 */
int ibtap_writer_open_recording(struct ibtap_writer **writer, const char *path,
				const struct recording_file *file);
/* Also leaves out the blocks that would take the file past this size. */
void ibtap_writer_set_limit(struct ibtap_writer *writer, uint64_t size);
bool ibtap_writer_has_left_out(const struct ibtap_writer *writer);
/* Its file, whose `name` is the one that it has taken. */
struct output *ibtap_writer_output(struct ibtap_writer *writer);
struct handed_on;
void ibtap_writer_hand_on(struct ibtap_writer *writer, enum ibtap_side side,
			  const struct handed_on *gaps);
uint64_t ibtap_writer_size(const struct ibtap_writer *writer);
/* For a caller that packs blocks by itself. */
int ibtap_writer_put_block(struct ibtap_writer *writer, const struct packed_block *block);
/* Writes the open blocks, and unlike a flush leaves an older file of that name in place. */
int ibtap_writer_seal(struct ibtap_writer *writer);
/* ibtap_writer_add for a record that is known to be well formed. */
int ibtap_writer_add_checked(struct ibtap_writer *writer, uint32_t stream,
			     const struct ibtap_record *record);

#endif
