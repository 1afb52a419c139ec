/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * libibtap: reads and writes ibtap's trace files, and describes their records.
 *
 * A function that can fail returns a negative errno, and ibtap_error() then says why in words.
 * An object is for one thread at a time. Text from a trace may hold any bytes.
 */
#ifndef IBTAP_H
#define IBTAP_H

#include "abi/records.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* This thread's latest failure. */
const char *ibtap_error(void);

/* Equals IBTAP_LAYOUT_SIGNATURE in every release, since released structs keep their layout. */
uint32_t ibtap_layout_signature(void);

/* Names of values */

#define IBTAP_DEFINE_NAMES(name, list) IBTAP_NAMES_##name,
/* An enum or flag set of enums.h: IBTAP_NAMES_WR, IBTAP_NAMES_STATUS, IBTAP_NAMES_ACCESS, ... */
enum ibtap_names {
	IBTAP_NAMES_NONE,
	IBTAP_ALL_NAMES(IBTAP_DEFINE_NAMES, IBTAP_DEFINE_NAMES) IBTAP_NAMES_COUNT
};

struct ibtap_constant {
	const char *name;
	uint32_t value;
};

struct ibtap_enum {
	const char *name;
	const struct ibtap_constant *constants;
	unsigned int count;
	bool is_flags;
};

/* Room for any formatted value. */
enum {
	IBTAP_VALUE_SIZE = 320
};

const struct ibtap_enum *ibtap_enum(enum ibtap_names names);
/* NULL if the value has no name. */
const char *ibtap_value_name(enum ibtap_names names, uint32_t value);

/* These fill and return `text`, of IBTAP_VALUE_SIZE bytes. What has no name keeps its number. */
char *ibtap_format_named(char *text, enum ibtap_names names, uint32_t value);
char *ibtap_format_errno(char *text, int error);
char *ibtap_format_gid(char *text, const uint8_t *gid);
char *ibtap_format_endpoint(char *text, const struct ibtap_endpoint *endpoint);

/* Events and their fields */

enum ibtap_format {
	IBTAP_FORMAT_DEC,
	IBTAP_FORMAT_HEX,
	IBTAP_FORMAT_ERRNO,
	IBTAP_FORMAT_CODE,
	IBTAP_FORMAT_TEXT,
	IBTAP_FORMAT_GID,
	IBTAP_FORMAT_ENDPOINT,
	IBTAP_FORMAT_PAD,
	IBTAP_FORMAT_NAMED,
};

enum ibtap_tail {
	IBTAP_ENDS_IN_NONE,
	IBTAP_ENDS_IN_SGES,
	IBTAP_ENDS_IN_STACK,
	IBTAP_ENDS_IN_TEXT,
};

struct ibtap_field {
	const char *name, *meaning;
	const char *type; /* "u32", "name", ... */
	uint16_t offset, size;
	uint8_t index; /* its bit in `absent` */
	bool is_signed;
	enum ibtap_format format;
	enum ibtap_names names; /* for IBTAP_FORMAT_NAMED */
};

struct ibtap_layout {
	const char *name;
	const struct ibtap_field *fields;
	unsigned int field_count;
	unsigned int size; /* with the header, without the tail */
	enum ibtap_tail tail;
};

struct ibtap_event {
	const char *name, *meaning;
	const struct ibtap_layout *layout;
	uint8_t type;
};

/* Each gives NULL if there is none. Types run from 1 to 255, with gaps. */
const struct ibtap_event *ibtap_event(unsigned int type);
const struct ibtap_event *ibtap_event_named(const char *name);
const struct ibtap_field *ibtap_field_named(const struct ibtap_layout *layout, const char *name);

static inline bool ibtap_field_present(const struct ibtap_record *record,
				       const struct ibtap_field *field)
{
	return field->format != IBTAP_FORMAT_PAD && !(record->absent >> field->index & 1);
}

/* A field that is a number; a signed one is extended. */
uint64_t ibtap_field_value(const struct ibtap_record *record, const struct ibtap_field *field);
/* Any field, into IBTAP_VALUE_SIZE bytes. */
char *ibtap_format_field(char *text, const struct ibtap_record *record,
			 const struct ibtap_field *field);

/* The tail, and the SGEs, addresses or bytes of text that it holds. Text need not end in a NUL. */
const void *ibtap_record_tail(const struct ibtap_record *record, size_t *count);

/* Whether these bytes are exactly one well-formed record. */
bool ibtap_record_valid(const struct ibtap_record *record, size_t size);

/* Room to build any record in. */
union ibtap_any_record {
	struct ibtap_record head;
	uint64_t words[IBTAP_RECORD_MAX / 8];
#define IBTAP_DEFINE_CHOICE(layout, tail) struct ibtap_##layout##_record layout;
#ifndef __cplusplus
	IBTAP_LAYOUTS(IBTAP_DEFINE_CHOICE)
#endif
};

/* Starts a record of a known type, with no origin, no tail and every field absent. */
void ibtap_record_init(union ibtap_any_record *record, enum ibtap_event_type type,
		       enum ibtap_side side, uint64_t ts);
/* Sets the tail to `size` bytes, cut to the most that its kind holds. */
void ibtap_record_set_tail(union ibtap_any_record *record, const void *tail, size_t size);

/* Files */

/* One moment on both clocks, in ns. */
struct ibtap_clocks {
	uint64_t monotonic, realtime;
};

struct ibtap_host {
	char name[72], kernel[72], boot_id[40];
	struct ibtap_clocks start;
};

struct ibtap_totals {
	uint64_t events;  /* records of every type */
	uint64_t lost;	  /* the sum of the `loss` records' counts */
	uint64_t skipped; /* and of the `skipped` records' */
};

/*
 * A stream is a sequence of records whose order is kept when times are equal. It is cheapest if
 * its times never fall. Any number below 2^31 names one; these name the kernel's rings.
 */
#define IBTAP_STREAM_CPU(cpu, ring) (0x80000000u | (uint32_t)(cpu) << 1 | (ring))

struct ibtap_writer;

/*
 * `path` may be "-", a pipe or a device. A file already there stays as it is until the first
 * flush, or close. With no `host`, the trace is of this machine and starts now.
 */
int ibtap_writer_open(struct ibtap_writer **writer, const char *path,
		      const struct ibtap_host *host);
/* -EINVAL refuses a malformed record. Any other failure is final, and keeps what was written. */
int ibtap_writer_add(struct ibtap_writer *writer, uint32_t stream,
		     const struct ibtap_record *record);
int ibtap_writer_flush(struct ibtap_writer *writer);
/* Writes the totals, and frees the writer even if that fails. */
int ibtap_writer_close(struct ibtap_writer *writer);
/* Frees the writer with no totals. If it never flushed, it leaves no file. */
void ibtap_writer_discard(struct ibtap_writer *writer);

struct ibtap_file_info {
	const char *path;
	struct ibtap_host host;
	/* Added to this file's times, to put hosts on one clock; 0 among files of one boot. */
	uint64_t clock_offset;
	uint64_t first_ts, last_ts; /* of its events, with the offset; 0 if it has none */
	uint64_t events;	    /* in the blocks that were found */
	bool complete;		    /* it ends with totals; else the next two are 0 */
	struct ibtap_totals totals;
	struct ibtap_clocks end; /* like host.start, without the offset */
	/* These grow while reading. Damage also shows among the events, as a `loss`. */
	uint64_t damaged_events, damaged_bytes;
	uint64_t unknown_events; /* of types that this version does not know */
};

struct ibtap_reader;

/* A path may be "-" or a pipe. */
int ibtap_reader_open(struct ibtap_reader **reader, const char *const *paths, unsigned int count);
/*
 * The files' next event in time order, well formed and valid until the next call: 1, or 0 at the
 * end.
 */
int ibtap_reader_next(struct ibtap_reader *reader, const struct ibtap_record **record);
void ibtap_reader_rewind(struct ibtap_reader *reader);
/*
 * Until the next rewind, gives only the events from one time to another, and the later losses that
 * reach back into that. It does not decode the other blocks, and so does not find their damage.
 */
void ibtap_reader_seek(struct ibtap_reader *reader, uint64_t from, uint64_t to);
void ibtap_reader_close(struct ibtap_reader *reader);

/* The latest event's file, as an index into `paths`, and its CPU or -1. */
unsigned int ibtap_reader_file(const struct ibtap_reader *reader);
int ibtap_reader_cpu(const struct ibtap_reader *reader);

/* NULL past the last file. */
const struct ibtap_file_info *ibtap_reader_info(const struct ibtap_reader *reader,
						unsigned int file);
/*
 * What a file lacks, in a sentence that lasts until the next call; NULL if nothing. Ask at the end.
 */
const char *ibtap_reader_problem(struct ibtap_reader *reader, unsigned int file);

/* The name that a code address had at `ts`, or NULL. `pid` counts on the user side only. */
const char *ibtap_reader_symbol(const struct ibtap_reader *reader, unsigned int file,
				enum ibtap_side side, uint32_t pid, uint64_t address, uint64_t ts);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
