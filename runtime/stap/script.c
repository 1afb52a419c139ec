/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Just enough of SystemTap's grammar to find the probe points that need uprobes. */
#include <ctype.h>

#include "stap/cures.h"

struct token {
	const char *start;
	size_t length;
};

static const char *behind(const char *text, const char *end)
{
	const char *found = strstr(text, end);

	return found ? found + strlen(end) : text + strlen(text);
}

/* Embedded C counts as a comment. */
static const char *skip_blanks(const char *text)
{
	for (;;) {
		if (isspace((unsigned char)*text))
			text++;
		else if (*text == '#' || !strncmp(text, "//", 2))
			text = behind(text, "\n");
		else if (!strncmp(text, "/*", 2))
			text = behind(text + 2, "*/");
		else if (!strncmp(text, "%{", 2))
			text = behind(text + 2, "%}");
		else
			return text;
	}
}

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || (character && strchr("_$@", character));
}

static struct token next_token(struct token previous)
{
	const char *start = skip_blanks(previous.start + previous.length), *end = start;

	if (*start == '"') {
		for (end++; *end && *end != '"'; end++)
			end += *end == '\\' && end[1];
		end += *end != '\0';
	} else if (*start && strchr("%$@", *start) && start[1] && strchr("()#", start[1])) {
		end += 2;
	} else if (is_word_character(*start)) {
		while (is_word_character(*end))
			end++;
	} else {
		end += *start != '\0';
	}
	return (struct token){ start, end - start };
}

static bool is(struct token token, const char *text)
{
	return token.length == strlen(text) && !memcmp(token.start, text, token.length);
}

/* `token` is the first of a probe point. */
static bool point_needs_uprobes(struct token token)
{
	if (is(token, "ib"))
		return is(next_token(token), ".") && is(next_token(next_token(token)), "user");
	if (!is(token, "process"))
		return false;
	for (; token.length && !is(token, ",") && !is(token, "{"); token = next_token(token))
		if (is(token, "function") || is(token, "statement") || is(token, "mark") ||
		    is(token, "plt"))
			return true;
	return false;
}

bool script_needs_uprobes(const char *script)
{
	bool in_head = false, at_point = false;
	int conditionals = 0;

	for (struct token token = next_token((struct token){ script, 0 }); token.length;
	     token = next_token(token)) {
		conditionals += is(token, "%(") - is(token, "%)");
		/* Which branch of a conditional counts is for stap to say. */
		if (at_point && !conditionals && point_needs_uprobes(token))
			return true;
		in_head = is(token, "probe") || (in_head && !is(token, "{"));
		at_point = in_head && (is(token, "probe") || is(token, ",") || is(token, "="));
	}
	return false;
}
