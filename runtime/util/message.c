/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Messages on stderr, and colour. */
#include "util/message.h"
#include "util/text.h"

static bool wants_colour(int fd)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return !(refusal && *refusal) && terminal && strcmp(terminal, "dumb") && isatty(fd);
}

const char *colour_code(FILE *stream, enum colour colour)
{
	static const char *const sequences[] = {
		[COLOUR_PLAIN] = "\033[0m",  [COLOUR_BOLD] = "\033[1m",
		[COLOUR_DIM] = "\033[2m",    [COLOUR_RED] = "\033[31m",
		[COLOUR_GREEN] = "\033[32m", [COLOUR_YELLOW] = "\033[33m",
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
static void say(const char *label, enum colour colour, const char *format, va_list args)
{
	char text[4096], safe[4 * sizeof(text)], *end = safe;

	vsnprintf(text, sizeof(text), format, args);
	for (const char *at = text; *at;) {
		size_t length = *at == '\n' || *at == '\t' ? 1 : text_printable(at, SIZE_MAX);

		if (length)
			end = mempcpy(end, at, length);
		else
			end += sprintf(end, "\\x%02x", (unsigned char)*at);
		at += length ? length : 1;
	}
	*end = 0;
	fprintf(stderr, "ibtap: %s%s%s%s\n", *label ? colour_code(stderr, colour) : "", label,
		*label ? colour_code(stderr, COLOUR_PLAIN) : "", safe);
}

#define SAY(label, colour, format)                \
	do {                                      \
		va_list args;                     \
		va_start(args, format);           \
		say(label, colour, format, args); \
		va_end(args);                     \
	} while (0)

static bool is_quiet;

void say_errors_only(void)
{
	is_quiet = true;
}

void say_note(const char *format, ...)
{
	if (!is_quiet)
		SAY("", COLOUR_PLAIN, format);
}

void say_warning(const char *format, ...)
{
	if (!is_quiet)
		SAY("warning: ", COLOUR_YELLOW, format);
}

int say_error(const char *format, ...)
{
	SAY("error: ", COLOUR_RED, format);
	return EXIT_FAILURE;
}

int flush_stdout(void)
{
	static int error;

	if (!error && (fflush(stdout) || ferror(stdout)))
		error = errno ? errno : EIO;
	return error;
}
