/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Warns of a script's globals that its probes would overwrite. */
#include "stap/workarounds.h"
#include "stap/script.h"
#include "util/files.h"
#include "util/message.h"
#include "util/units.h"

/* A quick look, since asking stap takes seconds. */
static bool tapset_has_variable(const struct toolchain *tools, const char *name)
{
	struct words files = { 0 };
	bool found = false;

	for (unsigned int i = 0; i < tools->tapset_count; i++)
		folder_list(tools->tapsets[i], "ofed", &files);
	for (size_t i = 0; i < files.count && !found; i++)
		found = file_contains(files.at[i], PHRASE("\t%s = ", name)) ||
			file_contains(files.at[i], PHRASE(" * @%s:", name));
	words_free(&files);
	return found;
}

/* What stap -L prints, to be freed; or NULL. */
static char *list_variables(const struct toolchain *tools, const char *point)
{
	struct command stap = { 0 };
	char *listing;

	words_add(&stap.words, "%s", tools->stap);
	workarounds_add_tapset(tools, NULL, &stap);
	words_add(&stap.words, "-r%s", tools->build);
	words_add(&stap.words, "-L%s", point);
	listing = command_output(&stap, NULL);
	command_free(&stap);
	return listing;
}

static void check_point(const struct toolchain *tools, const char *point, struct words *suspects)
{
	char *listing = list_variables(tools, point);

	for (size_t i = 0; listing && i < suspects->count; i++) {
		char *name = suspects->at[i];

		if (!*name || !strstr(listing, PHRASE(" %s:", name)))
			continue;
		say_warning(
			"the global `%s` is also a variable of %s. SystemTap gives both one name space, so the probe overwrites it at each hit, and it cannot be an array. Rename the global, to `my_%s` for example",
			name, point, name);
		*name = 0;
	}
	free(listing);
}

void warn_of_clashes(const struct toolchain *tools, const struct outline *outline)
{
	struct words suspects = { 0 };

	for (size_t i = 0; i < outline->globals.count; i++)
		if (tapset_has_variable(tools, outline->globals.at[i]))
			words_add(&suspects, "%s", outline->globals.at[i]);
	for (size_t i = 0; suspects.count && i < outline->points.count; i++)
		if (point_is_of_tapset(outline->points.at[i]))
			check_point(tools, outline->points.at[i], &suspects);
	words_free(&suspects);
}
