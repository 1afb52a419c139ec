/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Messages on stderr, and colour. */
#ifndef IBTAP_UTIL_MESSAGE_H
#define IBTAP_UTIL_MESSAGE_H

#include "util/util.h"

/* Each writes "ibtap: ..." and a newline, made safe for a terminal but for newlines and tabs. */
PRINTF_AT(1) void say_note(const char *format, ...);
PRINTF_AT(1) void say_warning(const char *format, ...);
/* From then on, those two say nothing. */
void say_errors_only(void);
/* Returns EXIT_FAILURE. */
PRINTF_AT(1) int say_error(const char *format, ...);

/* Flushes stdout, and returns its first failure's errno. Call it as soon as ferror() is set. */
int flush_stdout(void);

enum colour {
	COLOUR_PLAIN,
	COLOUR_BOLD,
	COLOUR_DIM,
	COLOUR_RED,
	COLOUR_GREEN,
	COLOUR_YELLOW
};

/* An escape sequence, or "" unless `stream` is a terminal that wants colour. */
const char *colour_code(FILE *stream, enum colour colour);

#endif
