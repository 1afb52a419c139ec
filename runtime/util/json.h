/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes JSON to a stream as it goes, in which text of any bytes stays text. */
#ifndef IBTAP_UTIL_JSON_H
#define IBTAP_UTIL_JSON_H

#include "util/util.h"

/* Start with { stream }. Each `key` is a plain name, or NULL at the top and in an array. */
struct json {
	FILE *out;
	bool needs_comma;
};

/* `bracket` is the one to write: '{' or '[', and '}' or ']'. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);
/* Puts the next item, which must follow, on a new line. */
void json_new_line(struct json *json);

void json_uint(struct json *json, const char *key, uint64_t value);
void json_int(struct json *json, const char *key, int64_t value);
void json_bool(struct json *json, const char *key, bool value);
/* A number with a fraction. */
PRINTF_AT(3) void json_number(struct json *json, const char *key, const char *format, ...);
/* As a string, since many readers keep numbers in doubles, which would round a 64-bit id. */
void json_hex(struct json *json, const char *key, uint64_t value);
/* NULL writes nothing, not even the key. Bad UTF-8 becomes U+FFFD, and controls are escaped. */
void json_text(struct json *json, const char *key, const char *text);
/* For text that ends at a NUL or after `max` bytes. */
void json_text_within(struct json *json, const char *key, const char *text, size_t max);

#endif
