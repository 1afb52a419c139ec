/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Messages on stderr, and colour. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "cli/cli.h"

static bool wants_colour(int fd)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return !(refusal && *refusal) && terminal && strcmp(terminal, "dumb") && isatty(fd);
}

const char *cli_colour(FILE *stream, enum cli_colour colour)
{
	static const char *const sequences[] = {
		[CLI_PLAIN] = "\033[0m", [CLI_BOLD] = "\033[1m",   [CLI_DIM] = "\033[2m",
		[CLI_RED] = "\033[31m",	 [CLI_GREEN] = "\033[32m", [CLI_YELLOW] = "\033[33m",
	};
	static bool asked, on_stdout, on_stderr;

	if (!asked) {
		asked = true;
		on_stdout = wants_colour(STDOUT_FILENO);
		on_stderr = wants_colour(STDERR_FILENO);
	}
	if ((stream == stdout && on_stdout) || (stream == stderr && on_stderr))
		return sequences[colour];
	return "";
}

/* One write, so that a line is not mixed with those of a traced command. */
static void say(const char *label, enum cli_colour colour, const char *format, va_list args)
{
	char text[4096], safe[4 * sizeof(text)], *end = safe;

	vsnprintf(text, sizeof(text), format, args);
	for (const char *at = text; *at;) {
		size_t length = *at == '\n' || *at == '\t' ? 1 : cli_printable(at, SIZE_MAX);

		if (length)
			end = mempcpy(end, at, length);
		else
			end += sprintf(end, "\\x%02x", (unsigned char)*at);
		at += length ? length : 1;
	}
	*end = 0;
	fprintf(stderr, "ibtap: %s%s%s%s\n", *label ? cli_colour(stderr, colour) : "", label,
		*label ? cli_colour(stderr, CLI_PLAIN) : "", safe);
}

#define SAY(label, colour, format)                \
	do {                                      \
		va_list args;                     \
		va_start(args, format);           \
		say(label, colour, format, args); \
		va_end(args);                     \
	} while (0)

void cli_note(const char *format, ...)
{
	SAY("", CLI_PLAIN, format);
}

void cli_warn(const char *format, ...)
{
	SAY("warning: ", CLI_YELLOW, format);
}

int cli_error(const char *format, ...)
{
	SAY("error: ", CLI_RED, format);
	return CLI_FAILED;
}

void cli_wrong_use(const char *format, ...)
{
	const char *verb = cli_verb_name();

	SAY("error: ", CLI_RED, format);
	fprintf(stderr, "Try 'ibtap %s%s--help'.\n", verb ? verb : "", verb ? " " : "");
	exit(CLI_WRONG_USE);
}
