/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Prints events, a line each, as text or as JSON. */
#ifndef IBTAP_OUTPUT_EVENTS_H
#define IBTAP_OUTPUT_EVENTS_H

#include "cli/cli.h"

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
/* What follows `ts` and `event` in the JSON object, with no comma or brace around it. */
void print_json_members(const struct printer *printer, const struct ibtap_record *record);

/* Each gives a name from the trace, or else fills `text`, of IBTAP_VALUE_SIZE bytes. */
const char *print_code_name(const struct printer *printer, const struct ibtap_record *record,
			    uint64_t address, char *text);
const char *print_field_text(const struct printer *printer, const struct ibtap_record *record,
			     const struct ibtap_field *field, char *text);

/* For a printer whose `data` is the reader that the record came from. */
const char *print_reader_symbol(const struct printer *printer, const struct ibtap_record *record,
				uint64_t address);

/* Opens the operands from optind on, or says why not and returns NULL. */
struct ibtap_reader *cli_open_traces(int argc, char **argv);
/* Takes out, with a warning, each operand whose bytes equal an earlier one's. Returns the new argc.
 */
int cli_drop_copies(int argc, char **argv);
/* Says what the files lack, and closes them. `status` is ibtap_reader_next's. Returns the exit
 * status. */
int cli_close_traces(struct ibtap_reader *reader, int status);

#endif
