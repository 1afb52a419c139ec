/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The text in which a file describes itself, and the reading of its records by their names. */
#ifndef IBTAP_TRACE_DESCRIPTION_H
#define IBTAP_TRACE_DESCRIPTION_H

#include "trace/format.h"

/* How a file's records of one type become ours. */
struct translation {
	struct ibtap_size_rule rule; /* as the file has it */
	bool identical, keeps_tail;
	uint8_t type; /* ours; 0 if we know no such event */
	uint8_t move_count;
	struct field_move {
		struct ibtap_field from;
		const struct ibtap_field *to;
	} * moves;
};

/* A description's lines about the events. All files of one version of ibtap share theirs. */
struct vocabulary {
	struct vocabulary *next;
	char *text;
	struct translation translations[256];
};

/* The gaps of one side with which the next part of a rotated recording begins. */
struct handed_on {
	uint64_t control, data, skipped;
};

enum {
	SERIES_SIZE = 64
};

struct description {
	struct ibtap_host host;
	uint32_t part;		  /* of a rotated recording, from 1; else 0 */
	char series[SERIES_SIZE]; /* see struct recording_file; may be empty */
	bool has_end;		  /* the next three are known */
	struct ibtap_totals totals;
	struct ibtap_clocks end;
	struct handed_on handed_on[IBTAP_SIDE_USER + 1];
	const struct vocabulary *vocabulary; /* of one that was read */
};

void description_of_this_host(struct ibtap_host *host);
/* Returns malloc'd text, or NULL. */
char *description_format(const struct description *description);

/* Changes the text, and may add to the list of `known` ones. False if it makes no sense. */
bool description_parse(struct description *description, char *text, struct vocabulary **known);
void vocabularies_free(struct vocabulary *first);

/* `from` has passed the translation's rule. */
void translate(const struct translation *translation, const struct ibtap_record *from,
	       union ibtap_any_record *to);

const char *description_tail_word(enum ibtap_tail tail);
/* As in records.h: DEC, HEX, ... or the name of an enum. */
const char *description_format_word(const struct ibtap_field *field);

#endif
