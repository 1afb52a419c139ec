/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The puller moves records from sources to a sink, in one thread. A source owns rings; the puller
 * checks their records, counts their losses, applies the filter, and sleeps as long as is safe.
 * Errors follow ibtap.h.
 */
#ifndef IBTAP_CAPTURE_PULLER_H
#define IBTAP_CAPTURE_PULLER_H

#include "abi/session.h"
#include "trace/schema.h"
#include "tracebuf/tracebuf.h"

struct puller;

/* The first member of a source's own struct. */
struct source {
	/* Calls puller_drain for each of its rings. */
	void (*drain)(struct source *source);
	/* The recording ends: calls puller_end_ring for each, and emits whatever else it owes. */
	void (*finish)(struct source *source);
	void (*destroy)(struct source *source);
	/*
	 * Optional. Before a snapshot: emits the symbols that it would otherwise leave to the end.
	 */
	void (*catch_up)(struct source *source);
	/* Set by puller_add_source. */
	struct puller *puller;
	struct source *next;
};

/* The reading of one ring. Zero it, call puller_bind_ring, then set what applies. */
struct ring_reader {
	/*
	 * Optional. Gets a private copy of each well-formed record, with its message's `params`,
	 * before anything else looks at it. It may change all but the size and the type, and may
	 * call puller_emit. False drops the record.
	 */
	bool (*adopt)(struct ring_reader *ring, struct ibtap_record *record, uint64_t params);
	struct ibtap_origin origin; /* of this ring's `loss` records */
	int cpu;		    /* -1 on the user side */

	/* The puller's own. */
	struct tracectx ctx;
	struct pullstate state;
	uint64_t next_seqid, last_ts;
	uint64_t unreported; /* events lost since last_ts */
	uint32_t stream;
	uint8_t side, kind;
	bool damaged;
};

/* A descriptor whose becoming readable wakes the puller. `ready` may unwatch and free any watch. */
struct puller_watch {
	int fd;
	void (*ready)(struct puller_watch *watch);
	bool is_brief; /* the puller then naps on, where others bring a pass over all sources */
};

/* For sources */

/* The puller destroys the source in the end. */
void puller_add_source(struct puller *puller, struct source *source);
int puller_watch(struct puller *puller, struct puller_watch *watch);
void puller_unwatch(struct puller *puller, struct puller_watch *watch);

/* `kind` is IBTAP_RING_DATA or _CONTROL. The memory may hold anything, but must stay mapped. */
int puller_bind_ring(struct puller *puller, struct ring_reader *ring, const void *memory,
		     uint32_t length, enum ibtap_side side, unsigned int kind);
/* Moves what the ring holds, in bounded time. Malformed messages count as lost. */
void puller_drain(struct puller *puller, struct ring_reader *ring);
/* The last drain, with any loss at the very end. The ring may then be unmapped. */
void puller_end_ring(struct puller *puller, struct ring_reader *ring);

/*
 * The source owes records, such as symbols: the puller does not sleep, and nothing counts as
 * settled.
 */
void puller_hurry(struct puller *puller);

/* Has what has come so far written out now. A failure shows at the end of the pass. */
void puller_save(struct puller *puller);
/* A record that the source made itself, of any time: a symbol, say. The filter applies. */
void puller_emit(struct puller *puller, const struct ibtap_record *record);
/* Many such records, whose times seldom go back, take less room in a stream of their own. */
uint32_t puller_new_stream(struct puller *puller);
void puller_emit_in(struct puller *puller, uint32_t stream, const struct ibtap_record *record);
/* Emits a notice (kind IBTAP_NOTICE_*) of this moment. `origin` may be NULL. */
PRINTF_AT(5)
void puller_notice(struct puller *puller, enum ibtap_side side, const struct ibtap_origin *origin,
		   unsigned int kind, const char *format, ...);

/* For whoever records */

struct sink {
	int (*write)(struct sink *sink, uint32_t stream, const struct ibtap_record *record);
	/* Ends each pass over the rings. What is older than `settled` has most likely all come. */
	int (*tick)(struct sink *sink, uint64_t settled);
};

/* An empty list passes everything; so does a record that lacks what a list is about. */
struct capture_filter {
	struct name_list {
		unsigned int count;
		ibtap_name names[IBTAP_FILTER_MAX];
	} devices, owners;
	struct number_list {
		unsigned int count;
		uint32_t numbers[IBTAP_FILTER_MAX];
	} pids, qps;
	bool control_only;
};

/* The filter, which may be NULL, is for all but the kernel's rings: the kernel has its own copy. */
int puller_create(struct puller **puller, struct sink *sink, const struct capture_filter *filter);
/* One pass: sleeps, serves the watches and drains every source. Fails if the sink has failed. */
int puller_step(struct puller *puller);
void puller_catch_up(struct puller *puller);
/* Finishes every source. */
int puller_finish(struct puller *puller);
const struct ibtap_totals *puller_totals(const struct puller *puller);
void puller_destroy(struct puller *puller);

#endif
