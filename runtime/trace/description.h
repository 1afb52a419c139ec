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

struct description {
	struct ibtap_host host;
	struct ibtap_totals totals;
	struct ibtap_clocks end;
	struct translation translations[256];
};

void description_of_this_host(struct ibtap_host *host);
/* Returns malloc'd text, or NULL. The last two are for the end of a file, and otherwise NULL. */
char *description_format(const struct ibtap_host *host, const struct ibtap_totals *totals,
			 const struct ibtap_clocks *end);

/* Changes the text. NULL if it makes no sense. */
struct description *description_parse(char *text);
void description_free(struct description *description);

/* `from` has passed the translation's rule. */
void translate(const struct translation *translation, const struct ibtap_record *from,
	       union ibtap_any_record *to);

const char *description_tail_word(enum ibtap_tail tail);
/* As in records.h: DEC, HEX, ... or the name of an enum. */
const char *description_format_word(const struct ibtap_field *field);

#endif
