/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Prints events, a line each, as text or as JSON. */
#ifndef IBTAP_OUTPUT_EVENTS_H
#define IBTAP_OUTPUT_EVENTS_H

#include "trace/words.h"
#include "util/json.h"
#include "util/message.h"

struct printer {
	FILE *out;
	bool json;
	bool verbose;	/* text has every field too */
	uint64_t start; /* text shows the time since this */
	/* Of the event in hand. */
	int cpu;	  /* or -1 */
	const char *host; /* or NULL */
	/* Optional. The name of a code address in a record, or NULL. */
	const char *(*symbol)(const struct printer *printer, const struct ibtap_record *record,
			      uint64_t address);
	void *data;
};

void print_event(const struct printer *printer, const struct ibtap_record *record);
/* What follows `ts` and `event` in the JSON object. */
void print_json_members(struct json *json, const struct printer *printer,
			const struct ibtap_record *record);

/* Each gives a name from the trace, or else fills `text`, of IBTAP_VALUE_SIZE bytes. */
const char *print_code_name(const struct printer *printer, const struct ibtap_record *record,
			    uint64_t address, char *text);
const char *print_field_text(const struct printer *printer, const struct ibtap_record *record,
			     const struct ibtap_field *field, char *text);

/* For a printer whose `data` is the reader that the record came from. */
const char *print_reader_symbol(const struct printer *printer, const struct ibtap_record *record,
				uint64_t address);

#endif
