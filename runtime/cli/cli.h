/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What every verb of the ibtap program shares. */
#ifndef IBTAP_CLI_H
#define IBTAP_CLI_H

#include <getopt.h>
#include <stdio.h>
#include "util/util.h"

enum {
	CLI_OK,
	CLI_FAILED,
	CLI_WRONG_USE
};

struct cli_verb {
	const char *name;
	const char *summary; /* one line, for ibtap --help */
	/* "Usage: ibtap VERB ...", a description, "Options:" and "Examples:", a blank line apart.
	 */
	const char *help;
	/* argv[0] is the verb. Returns the exit status; stdout is then flushed and checked. */
	int (*run)(int argc, char **argv);
};

/* Adds a row to the table of verbs: CLI_VERB(dump, "print a trace", help, run); */
#define CLI_VERB(name, summary, help, run)                                                       \
	static const struct cli_verb name##_verb = { #name, summary, help, run };                \
	static const struct cli_verb *name##_row __attribute__((used, section("ibtap_verbs"))) = \
		&name##_verb

/*
 * getopt_long, which itself serves -h and --help and exits on a wrong option. Start `shorts` with
 * '+' to stop at the first operand, as a verb that takes a COMMAND should.
 */
int cli_option(int argc, char **argv, const char *shorts, const struct option *longs);

/* Messages: "ibtap: ..." and a newline on stderr, made safe for a terminal but for newlines. */
#define CLI_PRINTF(format_at) __attribute__((format(printf, format_at, format_at + 1)))
CLI_PRINTF(1) void cli_note(const char *format, ...);
CLI_PRINTF(1) void cli_warn(const char *format, ...);
/* Returns CLI_FAILED. */
CLI_PRINTF(1) int cli_error(const char *format, ...);
/* Points to --help, and exits with CLI_WRONG_USE. */
CLI_PRINTF(1) __attribute__((noreturn)) void cli_wrong_use(const char *format, ...);
/* Flushes stdout, and returns its first failure's errno. Call it as soon as ferror() is set. */
int cli_flush(void);
/* The running verb's name, or NULL. */
const char *cli_verb_name(void);

/* An escape sequence, or "" unless `stream` is a terminal that wants colour. */
enum cli_colour {
	CLI_PLAIN,
	CLI_BOLD,
	CLI_DIM,
	CLI_RED,
	CLI_GREEN,
	CLI_YELLOW
};
const char *cli_colour(FILE *stream, enum cli_colour colour);

/* Values as people type them. Each exits through cli_wrong_use, naming `option` and the text. */

/* 419 or 0x1a3. */
uint64_t cli_number(const char *option, const char *text, uint64_t min, uint64_t max);
/* 4096, 64k, 64M, 64MB, 64MiB, 1.5G; all are powers of 1024. */
uint64_t cli_size(const char *option, const char *text, uint64_t min, uint64_t max);
/* In ns, from 2 (seconds), 1.5s, 250ms, 10us, 7ns, 5m or 1h. */
uint64_t cli_duration(const char *option, const char *text);
/* A name in either case, with or without a prefix such as IBV_WC_; or a number. */
uint32_t cli_constant(const char *option, const char *text, enum ibtap_names names);
/* The index of `text` in a list that ends with NULL. */
unsigned int cli_choice(const char *option, const char *text, const char *const *choices);
/* Takes the next item off a list with commas, which it changes. NULL after the last. */
char *cli_next_item(const char *option, char **list);

/* Text of any bytes, which ends at a NUL or after `max` bytes (SIZE_MAX for a C string). */

/* With its quotes. Bad UTF-8 becomes U+FFFD; controls and marks of direction are escaped. */
void cli_put_json(FILE *stream, const char *text, size_t max);
/* Bad UTF-8, controls and marks of direction become \xNN, and a backslash is doubled. */
void cli_put_text(FILE *stream, const char *text, size_t max);
/* Likewise into a buffer, which it returns, cut to fit. */
char *cli_safe_text(char *buffer, size_t size, const char *text, size_t max);
/* A record's name field, for printf; it lasts to the end of the block. */
#define CLI_NAME(name)                                                                    \
	cli_safe_text((char[4 *IBTAP_NAME_SIZE + 1]){ 0 }, 4 * IBTAP_NAME_SIZE + 1, name, \
		      IBTAP_NAME_SIZE)
/* The bytes in the first character of `text` if it is safe to show, else 0. */
size_t cli_printable(const char *text, size_t max);

#endif
