/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap doctor: goes through the table of checks, then proves the chain by loading the recorder. */
#include "stap/checks.h"
#include "cli/cli.h"
#include "stap/fix.h"
#include "stap/loaded.h"
#include "stap/recorder.h"
#include "util/text.h"

static const char help[] =
	"Usage: ibtap doctor [--fix | --undo] [-r KERNEL]\n"
	"\n"
	"Checks everything that capture in the kernel needs, gives the fix for each miss,\n"
	"and ends by loading the recorder for a moment. A warning limits what can be seen;\n"
	"a miss prevents capture, and makes the exit status 1.\n"
	"\n"
	"ibtap's own commands need no --fix. It is for plain stap, and changes nothing outside\n"
	"your ~/.systemtap: no package, no group, and none of SystemTap's own files.\n"
	"\n"
	"Options:\n"
	"      --fix            first make plain stap work for this user, and say what changed\n"
	"      --undo           take back what --fix changed, and check nothing\n"
	"  -r, --kernel KERNEL  check only for compiling, for this release or build tree\n"
	"\n"
	"Examples:\n"
	"  sudo ibtap doctor\n"
	"  sudo ibtap doctor --fix && sudo stap -e 'probe ib.post_send { println(owner) }'\n";

static void print_verdict(const char *name, const struct verdict *verdict)
{
	static const enum colour colours[] = { [LEVEL_OK] = COLOUR_GREEN,
					       [LEVEL_SKIPPED] = COLOUR_DIM,
					       [LEVEL_WARNING] = COLOUR_YELLOW,
					       [LEVEL_MISS] = COLOUR_RED };

	printf("%s%-7s%s  %-14s  ", colour_code(stdout, colours[verdict->level]),
	       level_word(verdict->level), colour_code(stdout, COLOUR_PLAIN), name);
	text_put(stdout, verdict->finding, SIZE_MAX);
	if (verdict->fix[0]) {
		printf("\n%-7s  %-14s  fix: ", "", "");
		text_put(stdout, verdict->fix, SIZE_MAX);
	}
	putchar('\n');
	fflush(stdout);
}

static int read_session(void *session, const char *path)
{
	return loaded_read_session(path, session) ? ibtap_fail(errno, "cannot read %s: %m", path)
						  : 0;
}

static void load_probe(struct verdict *verdict)
{
	struct ibtap_session session = { 0 };
	const struct recorder_options how = {
		.parameters = { (char *[]){ "ibtap_buffer_size=65536" }, 1 },
		.is_required = true,
		.open_session = read_session,
		.data = &session
	};
	char left_out[LEFT_OUT_SIZE];
	struct recorder *recorder;

	if (recorder_start(&recorder, &how, left_out) || recorder_stop(recorder))
		found(verdict, LEVEL_MISS, "the recorder does not run, for the reason given above");
	else
		found(verdict, session.drivers_armed ? LEVEL_OK : LEVEL_WARNING,
		      "the recorder loaded, armed %u driver%s, and unloaded", session.drivers_armed,
		      session.drivers_armed == 1 ? "" : "s");
}

static int examine(const struct toolchain *tools, bool compiling_only)
{
	struct verdict verdict;
	bool missed = false;

	for (const struct check *check = checks; check->name; check++) {
		if (compiling_only && check->is_of_running_kernel)
			continue;
		check->judge(tools, &verdict);
		print_verdict(check->name, &verdict);
		missed |= verdict.level == LEVEL_MISS;
	}
	if (compiling_only)
		return missed ? EXIT_FAILURE : EXIT_SUCCESS;
	if (missed || tools->root[0])
		found(&verdict, LEVEL_SKIPPED, "%s",
		      missed ? "fix the misses first" : "IBTAP_SYSROOT is set");
	else
		load_probe(&verdict);
	print_verdict("probe", &verdict);
	return missed || verdict.level == LEVEL_MISS ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "fix", no_argument, NULL, 'f' },
		{ "undo", no_argument, NULL, 'u' },
		{ "kernel", required_argument, NULL, 'r' },
		{ 0 },
	};
	bool fix = false, undo = false;
	const char *kernel = NULL;
	struct toolchain tools;
	int option;

	while ((option = cli_option(argc, argv, "r:", options)) != -1) {
		fix |= option == 'f';
		undo |= option == 'u';
		if (option == 'r')
			kernel = optarg;
	}
	if (optind < argc)
		cli_wrong_use("unexpected argument '%s'", argv[optind]);
	if (fix && undo)
		cli_wrong_use("choose one of --fix and --undo");
	if (undo)
		return fix_undo() ? EXIT_FAILURE : EXIT_SUCCESS;

	toolchain_inspect(&tools, kernel);
	if (fix && fix_apply(&tools))
		return EXIT_FAILURE;
	return examine(&tools, kernel);
}

CLI_VERB(doctor, "check what capture needs, and give the fix for each miss", help, run);
