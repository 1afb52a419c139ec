/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Values in words, for printf. Each result lasts to the end of the enclosing block. */
#ifndef IBTAP_UTIL_UNITS_H
#define IBTAP_UTIL_UNITS_H

#include "util/util.h"

#define PHRASE_SIZE 320
#define SCRATCH_TEXT ((char[PHRASE_SIZE]){ 0 })

#define DURATION(ns) format_duration(SCRATCH_TEXT, ns) /* 655 ms */
#define SIZE(bytes) format_size(SCRATCH_TEXT, bytes)   /* 1.50 MiB */
/* 1 flush, 2 flushes; a noun's plural is given after a '|' unless it adds an s. */
#define COUNT(count, noun) format_count(SCRATCH_TEXT, count, noun)
/* server[80], or without a pid a kernel module's bare name. */
#define OWNER_LABEL(name, pid) ((pid) ? PHRASE("%s[%u]", name, pid) : PHRASE("%s", name))
#define PHRASE(...) format_phrase(SCRATCH_TEXT, __VA_ARGS__)

char *format_duration(char *text, uint64_t ns);
char *format_size(char *text, uint64_t bytes);
char *format_count(char *text, uint64_t count, const char *noun);
PRINTF_AT(2) char *format_phrase(char *text, const char *format, ...);

#endif
