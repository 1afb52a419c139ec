/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the parts of the reader share. */
#ifndef IBTAP_TRACE_READER_H
#define IBTAP_TRACE_READER_H

#include <sys/types.h>
#include <zstd.h>
#include "trace/description.h"
#include "trace/joining.h"
#include "util/heap.h"

enum {
	/* A file's symbols, and its blocks that overlap in time, must each fit in this. */
	READER_MEMORY_MAX = 512 << 20,
	/* A block is named by its file's index and its offset, in 63 bits together. */
	READER_FILE_BITS = 17,
	READER_OFFSET_BITS = 46,
	/* Zeros after a block's raw bytes, at which any record that runs past its end stops. */
	RAW_PADDING = 32,
	/* A file with no magic is taken for a damaged trace if a block starts this early. */
	FIRST_BLOCK_WITHIN = 512 << 10,
};

/* The flight recorder counts each of these by itself, for each side. */
enum drop_kind {
	DROPPED_DATA,
	DROPPED_HISTORY,
	DROPPED_SKIPS,
	DROP_KINDS
};

/* Of one kind and side, in a file that overlaps others. Times are on the file's clock. */
struct tally {
	/*
	 * While measuring: the events so far, held or called lost. The group's are in its first
	 * file.
	 */
	uint64_t in_file, in_group;
	bool is_pending; /* `missing` waits for the other records with the time `drop_ts` */
	/*
	 * Of the file's record of what was dropped: its time, and what no file of the group holds.
	 */
	uint64_t drop_ts, missing;
	uint64_t known_until; /* what is missing is later than this; or 0 */
};

struct trace_file {
	struct ibtap_file_info info;
	struct description description;
	uint64_t first_ts, last_ts; /* on its own clock */
	const struct trace_file *earlier_part;
	struct trace_file *first_part;
	uint32_t boot; /* a number that the files of one boot share */

	/* In a recording's first part, for all its files. */
	const struct trace_file *last_part;
	uint64_t unread; /* the spans and blocks that the merge has yet to finish */

	/* The files with the same recording and part, if there are several; else NULL. */
	struct trace_file *group, *next_in_group;
	struct tally tallies[DROP_KINDS][IBTAP_SIDE_USER + 1];
	uint64_t pending_ts; /* in a group's first file: no pending tally is earlier */
	bool has_substitute; /* a whole file of its group goes on for at least as long */

	int fd; /* -1 for one that is opened for each read */
	dev_t device;
	ino_t inode;
	uint64_t size;		/* when it was opened; what it has gained since is not read */
	uint64_t ignored_bytes; /* after the end of the trace */
	bool has_gaps, lacks_symbols;
	size_t memory, symbol_memory;
};

/* Blocks that follow one another in a file. The index has these, and not each block. */
struct span {
	uint64_t min_ts, max_ts; /* on its file's clock */
	uint64_t offset;
	uint64_t expected; /* the events before it, had none gone missing */
	uint32_t file;
	uint16_t blocks;
	uint8_t content;
};

/* Symbols and carried records are much older than their neighbours, so they get spans of their own.
 */
enum span_content {
	SPAN_EVENTS,
	SPAN_SYMBOLS,
	SPAN_CARRIED,
	SPAN_CARRIED_SYMBOLS,
};

enum entry_kind {
	ENTRY_EVENTS,
	ENTRY_CUT, /* a block whose payload is not all there */
	ENTRY_GAP, /* blocks that damage hid, before the block at `offset` */
};

/* What a cursor is opened on. */
struct block_entry {
	struct trace_file *file;
	uint64_t offset;
	enum entry_kind kind;
	uint32_t gap; /* events in an ENTRY_GAP */
};

/* A block that is being read. */
struct cursor {
	uint64_t ts; /* of `record`, on the common clock */
	struct ibtap_record *record;
	const struct translation *translation; /* NULL if `record` is ours already */
	const struct translation *translations;
	struct trace_file *file;
	uint64_t clock_offset, file_ts;
	const uint8_t *times, *times_end, *changes, *changes_end;
	uint32_t left;
	struct block_header header;
	uint64_t *previous[256];
	uint8_t *raw;
	size_t memory;
	struct ibtap_loss_record damage;
};

struct symbol {
	uint64_t scope, address, ts; /* the time is on its file's clock */
	char *name;
};

struct ibtap_reader {
	struct trace_file *files;
	unsigned int file_count;
	struct vocabulary *vocabularies;
	struct span *spans;
	size_t span_count, span_capacity;
	struct symbol *symbols;
	size_t symbol_count, symbol_capacity;

	/* The merge: spans, and then their blocks, wait until their time has come. */
	struct heap waiting_spans, waiting_blocks, cursors;
	uint64_t waiting_ts; /* of the earliest that waits */
	uint64_t from, to;
	uint64_t turn_mask; /* the bits of a time that lie within a turn; 0 without turns */
	uint64_t cursors_opened;
	void *streams_past_end; /* a tree of those whose first block after `to` has been read */
	bool has_begun, top_delivered;
	bool is_measuring; /* it gives only the files that overlap, and all their records */
	struct {
		void *tree;
		uint64_t ts;
		size_t memory;
	} seen; /* the records that such files have given with the latest time */

	unsigned int descriptors_left;
	const struct trace_file *reopened; /* the latest such file, and its descriptor */
	int reopened_fd;
	/* Small blocks are read many at a time. */
	struct {
		const struct trace_file *file;
		uint64_t offset;
		size_t length;
		char bytes[4096];
	} window;
	int failure; /* of reopening a file, with its cause in ibtap_error() */

	ZSTD_DCtx *zstd;
	void *stored;
	char problem[512];
	union ibtap_any_record translated;
};

static inline uint64_t on_common_clock(const struct trace_file *file, uint64_t ts)
{
	return ibtap_add_saturating(ts, file->info.clock_offset);
}

static inline bool repeats_symbols(const struct trace_file *file, const struct span *span)
{
	const struct trace_file *earlier = file->earlier_part;

	return span->content == SPAN_CARRIED_SYMBOLS && earlier && earlier->info.complete &&
	       earlier->description.part + 1 == file->description.part;
}

/* reader_file.c */
unsigned int descriptors_to_keep(void);
int open_trace_file(struct ibtap_reader *reader, struct trace_file *file);
/* Returns the bytes read. If they are too few, the reader's `failure` may be set. */
size_t read_at(struct ibtap_reader *reader, const struct trace_file *file, void *bytes, size_t size,
	       uint64_t offset);
int not_a_trace(const struct trace_file *file);
int file_has_changed(const struct ibtap_reader *reader, const struct trace_file *file);

/* reader_index.c */
/* Opens a file, reads its description and adds its spans to the index. */
int index_file(struct ibtap_reader *reader, struct trace_file *file);
typedef int entry_visitor(struct ibtap_reader *reader, const struct block_entry *entry,
			  const struct block_header *header);
/* Stops at the first visit that fails. */
int visit_span(struct ibtap_reader *reader, const struct span *span, entry_visitor *visit);
bool read_block_header(struct ibtap_reader *reader, const struct trace_file *file, uint64_t offset,
		       struct block_header *header);

/* reader_block.c */
/* The block's raw bytes and RAW_PADDING, malloc'd. -EBADMSG if they are damaged. */
int read_block_payload(struct ibtap_reader *reader, const struct trace_file *file, uint64_t offset,
		       const struct block_header *header, uint8_t **raw);
int cursor_open(struct ibtap_reader *reader, const struct block_entry *entry,
		struct cursor **cursor);
/* 1 if it has moved to a record, 0 at its end. Damage gives one `loss` record. */
int cursor_advance(struct cursor *cursor);
void cursor_free(struct cursor *cursor);

static inline const struct ibtap_record *cursor_record(struct ibtap_reader *reader,
						       const struct cursor *cursor)
{
	if (!cursor->translation)
		return cursor->record;
	translate(cursor->translation, cursor->record, &reader->translated);
	return &reader->translated.head;
}

/* reader_joining.c: puts the files on one clock, and finds those of one recording */
int join_files(struct ibtap_reader *reader);

/* reader_overlap.c */
/* Reads the files that overlap, to learn what none of them holds. */
int measure_overlaps(struct ibtap_reader *reader);
/* For a file that has a group. Sets `*record` to what the other files leave of it, or to NULL. */
int remove_overlap(struct ibtap_reader *reader, const struct cursor *cursor,
		   const struct ibtap_record **record);
void forget_seen_records(struct ibtap_reader *reader);

/* reader_symbols.c */
int load_symbols(struct ibtap_reader *reader);

#endif
