/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Lists, describes and runs the bundled scripts. */
#include "stap/examples.h"
#include "stap/run.h"
#include "stap/toolchain.h"
#include "util/files.h"
#include "util/message.h"

enum {
	FIELD_SIZE = 1024,
	LINE_WIDTH = 80,
};

static void find_folder(char folder[PATH_MAX])
{
	struct toolchain tools;

	toolchain_inspect(&tools, NULL);
	path_format(folder, "%s", tools.examples);
}

bool examples_name_all(char folder[PATH_MAX], struct words *names)
{
	struct words paths = { 0 };

	find_folder(folder);
	folder_list(folder, "", &paths);
	for (size_t i = 0; i < paths.count; i++) {
		const char *name = path_name(paths.at[i]), *ending = strrchr(name, '.');

		if (ending && !strcmp(ending, ".meta"))
			words_add(names, "%.*s", (int)(ending - name), name);
	}
	words_free(&paths);
	if (!names->count)
		say_error("there is no example in %s: is ibtap installed?", folder);
	return names->count;
}

int example_find(char stem[PATH_MAX], const char *name)
{
	struct words names = { 0 };
	char folder[PATH_MAX];
	bool known = false;

	if (!examples_name_all(folder, &names))
		return -1;
	for (size_t i = 0; i < names.count; i++)
		known |= !strcmp(names.at[i], name);
	words_free(&names);
	path_format(stem, "%s/%s", folder, name);
	return known;
}

static char *read_part(const char *stem, const char *ending)
{
	char path[PATH_MAX];
	char *text = file_read(path_format(path, "%s.%s", stem, ending), NULL);

	if (!text)
		say_error("cannot read %s: %m", path);
	return text;
}

/* Copies the value of the next line that starts with `key`, and returns its end; or NULL. */
static const char *next_field(const char *meta, const char *key, char value[FIELD_SIZE])
{
	size_t length;

	snprintf(value, FIELD_SIZE, "\n%s: ", key);
	meta = strstr(meta, value);
	if (meta)
		meta += strlen(value);
	length = meta ? strcspn(meta, "\n") : 0;
	snprintf(value, FIELD_SIZE, "%.*s", (int)length, meta ?: "");
	return meta ? meta + length : NULL;
}

static void print_wrapped(char *text)
{
	size_t column = 0;

	for (const char *word; (word = strsep(&text, " "));) {
		if (column && column + 1 + strlen(word) > LINE_WIDTH) {
			putchar('\n');
			column = 0;
		}
		column += (size_t)printf("%s%s", column ? " " : "", word);
	}
	putchar('\n');
}

static void print_description(const char *name, const char *meta)
{
	const char *heading = "\nOptions:\n";
	char value[FIELD_SIZE];

	next_field(meta, "title", value);
	printf("%s: %s\n\n", name, value);
	next_field(meta, "description", value);
	print_wrapped(value);
	for (; (meta = next_field(meta, "option", value)); heading = "")
		printf("%s  -G %s\n", heading, value);
}

int example_describe(const char *stem)
{
	char *meta = read_part(stem, "meta"), *output;
	int status = -1;

	if (!meta)
		return -1;
	output = read_part(stem, "txt");
	if (output) {
		print_description(path_name(stem), meta);
		printf("\nScript: %s.stp\n\nSample, from soft-RoCE under emulation:\n%s", stem,
		       output);
		status = 0;
	}
	free(output);
	free(meta);
	return status;
}

int examples_list(void)
{
	char folder[PATH_MAX], stem[PATH_MAX], title[FIELD_SIZE];
	struct words names = { 0 };
	int status = examples_name_all(folder, &names) ? 0 : -1;

	for (size_t i = 0; i < names.count; i++) {
		char *meta = read_part(path_format(stem, "%s/%s", folder, names.at[i]), "meta");

		if (meta) {
			next_field(meta, "title", title);
			printf("%-14s %s\n", names.at[i], title);
		} else {
			status = -1;
		}
		free(meta);
	}
	words_free(&names);
	return status;
}

void example_run(const char *stem, char *const *arguments)
{
	struct words words = { 0 };
	bool limits_skips = false;

	words_add(&words, "stap");
	for (size_t i = 0; arguments[i]; i++)
		limits_skips |= strstr(arguments[i], "MAXSKIPPED") != NULL;
	/* By default, stap gives up at the 101st hit that waited too long for a lock. */
	if (!limits_skips)
		words_add(&words, "-DMAXSKIPPED=%d", INT_MAX);
	words_add(&words, "%s.stp", stem);
	for (; *arguments; arguments++)
		words_add(&words, "%s", *arguments);
	stap_run((int)words.count, words.at);
	words_free(&words);
}
