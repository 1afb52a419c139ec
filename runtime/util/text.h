/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes text of any bytes so that it stays text, in JSON and on a terminal. */
#ifndef IBTAP_UTIL_TEXT_H
#define IBTAP_UTIL_TEXT_H

#include <stdio.h>
#include "util/util.h"

/* Each text ends at a NUL or after `max` bytes (SIZE_MAX for a C string). */

/* With its quotes. Bad UTF-8 becomes U+FFFD; controls and marks of direction are escaped. */
void text_put_json(FILE *stream, const char *text, size_t max);
/* Bad UTF-8, controls and marks of direction become \xNN, and a backslash is doubled. */
void text_put(FILE *stream, const char *text, size_t max);
/* Likewise into a buffer, which it returns, cut to fit. */
char *text_safe(char *buffer, size_t size, const char *text, size_t max);
/* The bytes in the first character of `text` if it is safe to show, else 0. */
size_t text_printable(const char *text, size_t max);

#endif
