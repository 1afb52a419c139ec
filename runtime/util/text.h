/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes text of any bytes so that it stays text on a terminal. */
#ifndef IBTAP_UTIL_TEXT_H
#define IBTAP_UTIL_TEXT_H

#include "util/util.h"

/* Each text ends at a NUL or after `max` bytes (SIZE_MAX for a C string). */

/* Bad UTF-8, controls and marks of direction become \xNN, and a backslash is doubled. */
void text_put(FILE *stream, const char *text, size_t max);
/* Likewise into a buffer, which it returns, cut to fit. */
char *text_safe(char *buffer, size_t size, const char *text, size_t max);
/* The bytes in the first character of `text` if it is safe to show, else 0. */
size_t text_printable(const char *text, size_t max);
/* The columns that safe text takes. */
int text_width(const char *text, size_t max);

/* The bytes in the first character, or 0 if they are not UTF-8. */
size_t text_decode(const char *text, size_t max, uint32_t *code);
/* Controls, line separators, and what is invisible or turns the direction of the text after it. */
bool text_is_control(uint32_t code);

#endif
