/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes HTML in which text from a trace stays text, and shows no address. */
#ifndef IBTAP_OUTPUT_HTML_MARKUP_H
#define IBTAP_OUTPUT_HTML_MARKUP_H

#include <stdio.h>
#include <stdint.h>

/*
 * Copies `template`, and puts a string of any bytes in the place of each of these:
 *   {name}  the string as text, fit for an element or a quoted attribute
 *   {text}  likewise, with whatever could be an address cut to its last three digits
 */
void markup(FILE *out, const char *template, ...);

/* A wr_id as {text} would show it, into IBTAP_VALUE_SIZE bytes. */
char *markup_format_wr_id(char *text, uint64_t wr_id);

#endif
