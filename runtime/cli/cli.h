/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What every verb of the ibtap program shares. */
#ifndef IBTAP_CLI_H
#define IBTAP_CLI_H

#include <getopt.h>
#include "trace/ibtap.h"
#include "util/message.h"

enum {
	EXIT_WRONG_USE = 2
};

struct cli_verb {
	const char *name;
	const char *summary; /* one line, for ibtap --help */
	/*
	 * "Usage: ibtap VERB ...", a description, "Options:" and "Examples:", a blank line apart.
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

/* Says what ibtap_error() does, unless `error` is 0. Returns the exit status. */
int cli_status(int error);
/* Points to --help, and exits with EXIT_WRONG_USE. */
PRINTF_AT(1) __attribute__((noreturn)) void cli_wrong_use(const char *format, ...);

/* Values as people type them. Each exits through cli_wrong_use, naming `option` and the text. */

/* 419 or 0x1a3. */
uint64_t cli_number(const char *option, const char *text, uint64_t min, uint64_t max);
/* Likewise, or 7f3b8930 as /proc/PID/maps has it. */
uint64_t cli_address(const char *option, const char *text);
/* 4096, 64k, 64M, 64MB, 64MiB, 1.5G; all are powers of 1024. */
uint64_t cli_size(const char *option, const char *text, uint64_t min, uint64_t max);
/* In ns, from 2 (seconds), 1.5s, 250ms, 10us, 7ns, 5m or 1h. */
uint64_t cli_duration(const char *option, const char *text);
/* For an option that takes a size or a time, which its unit must tell apart. */
bool cli_is_duration(const char *option, const char *text);
/* A name in either case, with or without a prefix such as IBV_WC_; or a number. */
uint32_t cli_constant(const char *option, const char *text, enum ibtap_names names);
/* The index of `text` in a list that ends with NULL. */
unsigned int cli_choice(const char *option, const char *text, const char *const *choices);
/* Takes the port off a device's name, as in mlx5_0:1 or mlx5_0/1, and returns that name. */
char *cli_device(char *text);
/* Likewise for a program that is given as ./server, or as server[4711]. */
char *cli_owner(char *text);
/* The value of --output-dir. */
const char *cli_folder(const char *text);
/* The value of --attach. */
const char *cli_attachment(const char *text);
/* Takes the next item off a list with commas, which it changes. NULL after the last. */
char *cli_next_item(const char *option, char **list);

/* Fills in a bundled script's path without its ending. False, having said why, if there is none. */
bool cli_find_example(char *stem, const char *name);

/* The trace files that a verb is given. */

/* Opens the operands from optind on, or says why not and returns NULL. */
struct ibtap_reader *cli_open_traces(int argc, char **argv);
/*
 * Puts its .ibt files in the place of each folder among the operands, and takes out, with a
 * warning, each file whose bytes equal an earlier one's. Returns the new argc, or exits.
 */
int cli_list_traces(int argc, char ***argv);
/*
 * Says what the files lack, and closes them. `status` is ibtap_reader_next's. Returns the exit
 * status.
 */
int cli_close_traces(struct ibtap_reader *reader, int status);

/* Exits through cli_wrong_use if `path` is a trace, or named like one, as after `-o *.ibt`. */
void cli_check_output(const char *option, const char *path, int argc, char **argv);

#endif
