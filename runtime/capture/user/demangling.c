/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Makes the names of C++ and Rust functions readable, and short. */
#include "capture/user/naming.h"

/* From libiberty, whose header lies in another folder on each distribution. */
char *cplus_demangle(const char *mangled, int options);
#define DEMANGLE_ANY_LANGUAGE (1 << 8)

enum {
	NAME_LENGTH_MAX = 60 /* a longer name loses its outer scopes */
};

/* Returns the end of the <...>, (...), [...] or {...} that begins there. */
static const char *skip_brackets(const char *text)
{
	int depth = 0;

	do
		depth += !!strchr("<([{", *text) - (strchr(">)]}", *text) && text[-1] != '-');
	while (*++text && depth > 0);
	return text;
}

/* Leaves out the arguments of templates, and all else that has spaces: a frame's name has none. */
static void shorten(const char *from, char *const name)
{
	char *to = name;

	while (*from) {
		bool begins_scope = to == name || to[-1] == ':';

		if (begins_scope && starts_with(from, "operator") && !strstr(from, "::")) {
			/* Its signs are no brackets. */
			for (; *from; from++)
				*to++ = *from == ' ' ? '_' : *from;
		} else if (begins_scope && *from == '<') {
			/* Rust's <Type as Trait>, of which the type says more. */
			const char *end = skip_brackets(from);

			for (from++; from < end - 1 && !strchr("< ", *from); from++)
				*to++ = *from;
			from = end;
		} else if (*from == '{') {
			to = stpcpy(to, starts_with(from, "{lambda") ? "{lambda}" : "{}");
			from = skip_brackets(from);
		} else if (strchr("<([", *from)) {
			from = skip_brackets(from);
			from += begins_scope && starts_with(from, "::") ? 2 : 0;
		} else if (*from++ != ' ') {
			*to++ = from[-1];
		}
	}
	*to = 0;
}

char *readable_name(const char *symbol)
{
	char *full = cplus_demangle(symbol, DEMANGLE_ANY_LANGUAGE),
	     *name = full ? strdup(full) : NULL;
	const char *start = name, *next;

	if (name)
		shorten(full, name);
	free(full);
	if (!name)
		return strdup(symbol);
	while (strlen(start) > NAME_LENGTH_MAX && (next = strstr(start, "::")))
		start = next + 2;
	return memmove(name, start, strlen(start) + 1);
}
