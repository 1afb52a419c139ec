/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap examples and ibtap example: list, describe and run the bundled scripts. */
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "util/files.h"
#include "stap/toolchain.h"

enum {
	FIELD_SIZE = 1024,
	LINE_WIDTH = 80,
};

static const char examples_help[] =
	"Usage: ibtap examples [NAME]\n\n"
	"Lists the bundled scripts, each with the question that it answers. With NAME, shows that\n"
	"one's description, its options, where its script is, and a sample of its output.\n\n"
	"Examples:\n"
	"  ibtap examples\n"
	"  ibtap examples latency\n";

static const char example_help[] =
	"Usage: ibtap example NAME [ARGUMENT...]\n\n"
	"Runs a bundled script until Ctrl-C, as 'ibtap stap' would. Every ARGUMENT goes to stap, and\n"
	"the exit status is stap's. 'ibtap examples' lists the names.\n\n"
	"Options:\n"
	"  -G NAME=VALUE  set one of the script's options\n"
	"  -T SECONDS     end after so long\n"
	"  -c COMMAND     run COMMAND, and end when it does\n\n"
	"Examples:\n"
	"  sudo ibtap example top\n"
	"  sudo ibtap example latency -G only_owner=nvmet_rdma -T 10\n";

static void find_folder(char folder[PATH_MAX])
{
	struct toolchain tools;

	/* An uninstalled ibtap takes them from its sources, as it does the tapset. */
	toolchain_inspect(&tools, NULL);
	path_format(folder, "%s/examples",
		    strcmp(tools.tapsets[0], TAPSETDIR) ? dirname(tools.tapsets[0]) : PKGDATADIR);
}

/* False, having said why, if there are none. */
static bool list_names(char folder[PATH_MAX], struct words *names)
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

/* Fills `stem` with the example's path, less its ending. */
static bool find_example(char stem[PATH_MAX], const char *name)
{
	struct words names = { 0 };
	char folder[PATH_MAX];
	bool known = false;

	if (!list_names(folder, &names))
		return false;
	for (size_t i = 0; i < names.count; i++)
		known |= !strcmp(names.at[i], name);
	words_free(&names);
	if (!known)
		cli_wrong_use("there is no example '%s'; 'ibtap examples' lists them", name);
	path_format(stem, "%s/%s", folder, name);
	return true;
}

static char *read_part(const char *stem, const char *ending)
{
	char path[PATH_MAX];
	char *text = file_read(path_format(path, "%s.%s", stem, ending), NULL);

	if (!text)
		say_error("cannot read %s: %s", path, strerror(errno));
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

static int describe(const char *name)
{
	char stem[PATH_MAX], *meta, *sample;
	int status = EXIT_FAILURE;

	if (!find_example(stem, name) || !(meta = read_part(stem, "meta")))
		return EXIT_FAILURE;
	sample = read_part(stem, "txt");
	if (sample) {
		print_description(name, meta);
		printf("\nScript: %s.stp\n\nSample, from soft-RoCE under emulation:\n%s", stem,
		       sample);
		status = EXIT_SUCCESS;
	}
	free(sample);
	free(meta);
	return status;
}

static int list(void)
{
	char folder[PATH_MAX], stem[PATH_MAX], title[FIELD_SIZE];
	struct words names = { 0 };
	int status = list_names(folder, &names) ? EXIT_SUCCESS : EXIT_FAILURE;

	for (size_t i = 0; i < names.count; i++) {
		char *meta = read_part(path_format(stem, "%s/%s", folder, names.at[i]), "meta");

		if (meta) {
			next_field(meta, "title", title);
			printf("%-12s %s\n", names.at[i], title);
		} else {
			status = EXIT_FAILURE;
		}
		free(meta);
	}
	words_free(&names);
	return status;
}

static int run_examples(int argc, char **argv)
{
	static const struct option none[] = { { 0 } };

	cli_option(argc, argv, "", none);
	if (argc - optind > 1)
		cli_wrong_use("name one example at most");
	return optind < argc ? describe(argv[optind]) : list();
}

static int run_example(int argc, char **argv)
{
	char program[PATH_MAX], stem[PATH_MAX];
	struct command stap = { 0 };
	bool limits_skips = false;

	if (argc < 2 || argv[1][0] == '-')
		cli_wrong_use("name an example first; 'ibtap examples' lists them");
	if (!find_example(stem, argv[1]))
		return EXIT_FAILURE;
	if (!realpath("/proc/self/exe", program))
		return say_error("cannot find this program through /proc: %s", strerror(errno));
	words_add(&stap.words, "%s", program);
	words_add(&stap.words, "stap");
	for (int i = 2; i < argc; i++)
		limits_skips |= strstr(argv[i], "MAXSKIPPED") != NULL;
	/* stap would give up at the 101st hit that waited too long for a lock. It still counts
	 * them. */
	if (!limits_skips)
		words_add(&stap.words, "-DMAXSKIPPED=%d", INT_MAX);
	words_add(&stap.words, "%s.stp", stem);
	for (int i = 2; i < argc; i++)
		words_add(&stap.words, "%s", argv[i]);
	command_exec(&stap);
	command_free(&stap);
	return EXIT_FAILURE;
}

CLI_VERB(examples, "list the bundled scripts", examples_help, run_examples);
CLI_VERB(example, "run a bundled script", example_help, run_example);
