/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap build: compiles the recorder or the examples ahead of time. */
#include "cli/cli.h"
#include "stap/examples.h"
#include "stap/module.h"
#include "util/files.h"

static const char help[] =
	"Usage: ibtap build [-r KERNEL] [-o FILE.ko]\n"
	"       ibtap build --examples [-r KERNEL] [-o FOLDER] [NAME...]\n"
	"\n"
	"Compiles the kernel recorder into the cache and prints its path, so that the next\n"
	"`ibtap record` starts at once. With -o it writes a copy, for `ibtap record --module`\n"
	"on a host that has the same kernel and staprun, but no compiler or headers.\n"
	"\n"
	"With --examples it compiles the bundled scripts instead: those named, or else all.\n"
	"With -o they go into that folder, for `ibtap example NAME --module FOLDER`.\n"
	"\n"
	"Under Secure Boot, sign the copy with a key that is enrolled with mokutil. A signed\n"
	"recorder runs once at a time.\n"
	"\n"
	"Options:\n"
	"  -r, --kernel KERNEL  a release or a build tree (default: the running kernel)\n"
	"  -o, --output FILE    write the module here; with --examples, into this folder\n"
	"      --examples       compile bundled scripts, not the recorder\n"
	"\n"
	"Examples:\n"
	"  ibtap build\n"
	"  ibtap build -r 6.12.57+deb13-amd64 -o recorder.ko\n"
	"  ibtap build --examples -o modules latency errors\n"
	"  /lib/modules/$(uname -r)/build/scripts/sign-file sha256 KEY CERT recorder.ko\n";

static int write_copy(const char *cached, const char *release, const char *output)
{
	struct module module;
	int status = EXIT_SUCCESS;

	if (module_read(&module, cached, release))
		return EXIT_FAILURE;
	if (file_replace(output, module.image, module.size, 0644))
		status = say_error("cannot write %s: %m", output);
	free(module.image);
	return status;
}

static int build_examples(char *const *wanted, const char *kernel, const char *output)
{
	char folder[PATH_MAX], stem[PATH_MAX];
	struct words all = { 0 };
	int status = examples_name_all(folder, &all) ? 0 : -1;

	for (char *const *name = wanted; *name && !status; name++)
		status = cli_find_example(stem, *name) ? 0 : -1;
	for (char *const *name = *wanted ? wanted : all.at; !status && *name; name++)
		status = example_compile(path_format(stem, "%s/%s", folder, *name), kernel, output);
	words_free(&all);
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "kernel", required_argument, NULL, 'r' },
		{ "output", required_argument, NULL, 'o' },
		{ "examples", no_argument, NULL, 'e' },
		{ 0 },
	};
	const char *kernel = NULL, *output = NULL;
	char cached[PATH_MAX];
	struct toolchain tools;
	bool wants_examples = false;
	int option;

	while ((option = cli_option(argc, argv, "r:o:", options)) != -1) {
		if (option == 'e')
			wants_examples = true;
		else if (!optarg[0])
			cli_wrong_use("-%c needs a value", option);
		else
			*(option == 'r' ? &kernel : &output) = optarg;
	}
	if (wants_examples)
		return build_examples(argv + optind, kernel, output);
	if (optind < argc)
		cli_wrong_use("unexpected argument '%s'", argv[optind]);
	if (output && path_exists(output) && !path_is_file(output))
		return say_error("cannot write %s: it is not a regular file", output);

	toolchain_inspect(&tools, kernel);
	if (module_compile(&tools, cached, NULL))
		return EXIT_FAILURE;
	if (output)
		return write_copy(cached, tools.release, output);
	puts(cached);
	return EXIT_SUCCESS;
}

CLI_VERB(build, "compile the kernel recorder or the examples ahead of time", help, run);
