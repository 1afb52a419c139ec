/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* TAP output for tests written in C. */
#ifndef IBTAP_TEST_TAP_H
#define IBTAP_TEST_TAP_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static int tap_count, tap_failures;

__attribute__((format(printf, 2, 3))) static inline bool ok(bool passed, const char *format, ...)
{
	va_list args;

	tap_failures += !passed;
	printf("%sok %d - ", passed ? "" : "not ", ++tap_count);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	fflush(stdout);
	return passed;
}

static inline bool is(long long got, long long expected, const char *name)
{
	if (!ok(got == expected, "%s", name))
		fprintf(stderr, "# got %lld, expected %lld\n", got, expected);
	return got == expected;
}

static inline bool is_text(const char *got, const char *expected, const char *name)
{
	bool same = got && !strcmp(got, expected);

	if (!ok(same, "%s", name))
		fprintf(stderr, "# got '%s', expected '%s'\n", got ? got : "(null)", expected);
	return same;
}

/* Prints the plan, and returns the test's exit status. */
static inline int done_testing(void)
{
	printf("1..%d\n", tap_count);
	return tap_failures != 0;
}

#endif
