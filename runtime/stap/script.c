/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Just enough of SystemTap's grammar to find a script's probe points, globals and calls. */
#include <ctype.h>
#include <fnmatch.h>

#include "stap/script.h"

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

static bool ends_point(struct token token)
{
	return !token.length || is(token, ",") || is(token, "{") || is(token, "=") ||
	       is(token, "?") || is(token, "!") || is(token, "if") || is(token, "probe");
}

/* `token` is its first. */
static void add_point(struct words *points, struct token token)
{
	char point[256] = "";

	for (size_t length = 0; !ends_point(token) && length < sizeof(point);
	     token = next_token(token))
		length += snprintf(point + length, sizeof(point) - length, "%.*s",
				   (int)token.length, token.start);
	words_add(points, "%s", point);
}

/* As in: global a, b[10], c = 1 */
static void add_globals(struct words *globals, struct token token)
{
	do {
		token = next_token(token);
		words_add(globals, "%.*s", (int)token.length, token.start);
		token = next_token(token);
		if (is(token, "%"))
			token = next_token(token);
		if (is(token, "["))
			token = next_token(next_token(next_token(token)));
		if (is(token, "="))
			token = next_token(is(token = next_token(token), "-") ? next_token(token)
									      : token);
	} while (is(token, ","));
}

static bool names_code(struct token token)
{
	static const char *const parts[] = { "backtrace", "_stack", "_syms",  "symname",
					     "symdata",	  "caller", "callers" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		size_t length = strlen(parts[i]);

		if (token.length >= length &&
		    !memcmp(token.start + token.length - length, parts[i], length))
			return is(next_token(token), "(") &&
			       (token.length == length ||
				token.start[token.length - length - 1] != 'u');
	}
	return false;
}

bool point_is_of_tapset(const char *point)
{
	return !strncmp(point, "ib.", 3) || !strncmp(point, "ib_", 3);
}

/* Not $1 or $#, which are the script's arguments. */
static bool is_dollar_name(struct token token)
{
	return token.length > 1 && token.start[0] == '$' &&
	       (isalpha((unsigned char)token.start[1]) || strchr("_$", token.start[1]));
}

void script_outline(struct outline *outline, const char *script)
{
	bool in_head = false, at_point = false, in_tapsets_probe = false;
	int conditionals = 0;

	for (struct token token = next_token((struct token){ script, 0 }); token.length;
	     token = next_token(token)) {
		conditionals += is(token, "%(") - is(token, "%)");
		/* Which branch of a conditional counts is for stap to say. */
		if (at_point && !conditionals)
			add_point(&outline->points, token);
		if (at_point)
			in_tapsets_probe = point_is_of_tapset(token.start);
		if (in_tapsets_probe && is_dollar_name(token))
			words_add(&outline->dollar_names, "%.*s", (int)token.length, token.start);
		outline->has_cast |= is(token, "@cast");
		if (is(token, "global"))
			add_globals(&outline->globals, token);
		outline->names_kernel_code |= names_code(token);
		outline->names_programs |= is(token, "process") ||
					   !strncmp(token.start, ".user.", 6) ||
					   !strncmp(token.start, "\"/", 2);
		in_head = is(token, "probe") || (in_head && !is(token, "{"));
		at_point = in_head && (is(token, "probe") || is(token, ",") || is(token, "="));
	}
}

void outline_free(struct outline *outline)
{
	words_free(&outline->points);
	words_free(&outline->globals);
	words_free(&outline->dollar_names);
}

static bool has_any_point(const struct outline *outline, const char *const *patterns)
{
	for (; *patterns; patterns++)
		for (size_t i = 0; i < outline->points.count; i++)
			if (!fnmatch(*patterns, outline->points.at[i], 0))
				return true;
	return false;
}

bool outline_needs_uprobes(const struct outline *outline)
{
	return has_any_point(outline,
			     (const char *const[]){ "ib.user.*", "process*.function*",
						    "process*.statement*", "process*.mark*",
						    "process*.plt*", NULL });
}

bool outline_keeps_to_kernel(const struct outline *outline)
{
	for (size_t i = 0; i < outline->points.count; i++)
		if (fnmatch("@(ib[._]*|begin*|end*|error*|oneshot|never|timer.*|kprobe.*|kernel.*|module?*|procfs*|nd_syscall.*|syscall.*)",
			    outline->points.at[i], FNM_EXTMATCH))
			return false;
	return outline->points.count && !outline->names_programs && !outline_needs_uprobes(outline);
}

/* fnmatch's star also takes dots, as stap's does only when it is doubled. */
bool outline_may_match_user_probes(const struct outline *outline)
{
	static const char *const probes[] = { "ib.user.post_send", "ib.user.post_recv",
					      "ib.user.completion" };

	for (size_t i = 0; i < outline->points.count; i++) {
		const char *point = outline->points.at[i];

		for (size_t j = 0; j < ARRAY_SIZE(probes); j++)
			if (!fnmatch(point, probes[j], 0) &&
			    (strstr(point, "**") || strchr(point, '.') != strrchr(point, '.')))
				return true;
	}
	return false;
}
