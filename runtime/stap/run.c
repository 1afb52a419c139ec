/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Runs a user's script under stap, with the checks and workarounds that its arguments call for. */
#include <getopt.h>

#include "stap/checks.h"
#include "stap/workarounds.h"
#include "stap/run.h"
#include "stap/script.h"
#include "util/files.h"
#include "util/message.h"
#include "util/own_files.h"

/* As much of stap's command line as decides the checks and workarounds. */
struct request {
	const char *kernel;
	const char *file;
	struct outline outline;
	bool has_script; /* and it is in the outline */
	int last_pass;
	bool lists, signs;
	bool names_programs;
	bool foreign; /* no module is made here for a kernel whose headers we can see */
};

enum {
	OPTION_IGNORED = 256,
	OPTION_FOREIGN,
	OPTION_LDD,
	OPTION_LIST,
	OPTION_RUNTIME,
	OPTION_SIGN,
};

#define STAP_SHORT_OPTIONS "-hVp:I:e:E:o:R:r:a:m:c:x:D:s:l:d:L:S:B:J:G:T:"

/* Those that matter here, and those whose value could be taken for the script's file. */
static const struct option stap_long_options[] = {
	{ "version", no_argument, NULL, OPTION_FOREIGN },
	{ "help", no_argument, NULL, OPTION_FOREIGN },
	{ "bpf", no_argument, NULL, OPTION_FOREIGN },
	{ "dyninst", no_argument, NULL, OPTION_FOREIGN },
	{ "remote", required_argument, NULL, OPTION_FOREIGN },
	{ "sysroot", required_argument, NULL, OPTION_FOREIGN },
	{ "use-server", optional_argument, NULL, OPTION_FOREIGN },
	{ "runtime", required_argument, NULL, OPTION_RUNTIME },
	{ "sign-module", optional_argument, NULL, OPTION_SIGN },
	{ "dump-probe-types", no_argument, NULL, OPTION_LIST },
	{ "dump-probe-aliases", no_argument, NULL, OPTION_LIST },
	{ "dump-functions", no_argument, NULL, OPTION_LIST },
	{ "ldd", no_argument, NULL, OPTION_LDD },
	{ "vp", required_argument, NULL, OPTION_IGNORED },
	{ "compatible", required_argument, NULL, OPTION_IGNORED },
	{ "modinfo", required_argument, NULL, OPTION_IGNORED },
	{ "privilege", required_argument, NULL, OPTION_IGNORED },
	{ "tmpdir", required_argument, NULL, OPTION_IGNORED },
	{ 0 },
};

static void take_option(struct request *request, int option)
{
	switch (option) {
	case 1:
		request->file = request->file ?: optarg;
		break;
	case 'e':
	case 'E':
		request->has_script |= option == 'e';
		script_outline(&request->outline, optarg);
		break;
	case 'p':
		request->last_pass = atoi(optarg);
		break;
	case 'r':
		request->kernel = optarg;
		break;
	case 'd':
		request->names_programs |= strchr(optarg, '/') != NULL;
		break;
	case OPTION_LDD:
		request->names_programs = true;
		break;
	case 'l':
	case 'L':
		words_add(&request->outline.points, "%s", optarg);
		/* fall through */
	case OPTION_LIST:
		request->last_pass = 2;
		request->lists = true;
		break;
	case 'h':
	case 'V':
	case OPTION_FOREIGN:
		request->foreign = true;
		break;
	case OPTION_RUNTIME:
		request->foreign |= strcmp(optarg, "kernel") != 0;
		break;
	case OPTION_SIGN:
		request->signs = true;
		break;
	}
}

static void read_request(struct request *request, int argc, char **argv)
{
	int option;

	opterr = optind = 0;
	while ((option = getopt_long(argc, argv, STAP_SHORT_OPTIONS, stap_long_options, NULL)) !=
	       -1)
		take_option(request, option);
	request->file = request->file ?: argv[optind];
	/* A pipe can be read only once, and that is for stap to do. */
	if (!request->has_script && request->file && path_is_file(request->file)) {
		char *text = file_read(request->file, NULL);

		request->has_script = true;
		script_outline(&request->outline, text ?: "");
		free(text);
	}
}

static bool uprobes_suffice(const struct toolchain *tools, const struct request *request)
{
	struct verdict verdict = { .level = LEVEL_OK };

	if (outline_needs_uprobes(&request->outline))
		check_uprobes(tools, &verdict);
	if (verdict.level != LEVEL_OK)
		say_miss(verdict.fix, "%s", verdict.finding);
	return verdict.level == LEVEL_OK;
}

static bool can_serve(const struct toolchain *tools, const struct request *request)
{
	bool compiles = request->last_pass >= 4, loads = request->last_pass >= 5;
	unsigned int needs =
		NEED_TRANSLATE | (compiles ? NEED_COMPILE : 0) | (loads ? NEED_LOAD : 0);

	if (request->foreign && tools->stap[0])
		return true;
	return checks_require(tools, needs) && (!compiles || uprobes_suffice(tools, request));
}

/* A wildcard means the probes that can be had. */
static bool hides_user_probes(const struct toolchain *tools, const struct request *request)
{
	return !request->foreign && request->last_pass >= 4 &&
	       outline_may_match_user_probes(&request->outline) &&
	       workarounds_uprobes_broken(tools);
}

static int add_tapset(const struct toolchain *tools, const struct request *request,
		      struct command *stap)
{
	bool hides = hides_user_probes(tools, request);
	char folder[PATH_MAX];

	if (hides && workarounds_hide_user_probes(folder))
		return -1;
	if (hides)
		say_warning(
			"the wildcard leaves out ib.user.*, since this stap cannot probe programs on this kernel; `ibtap doctor` has the fix");
	workarounds_add_tapset(tools, hides ? folder : NULL, stap);
	return 0;
}

/* stap names only the code that it was told of. It reads the names from the running kernel. */
static void add_code_names(const struct toolchain *tools, const struct request *request,
			   struct command *stap)
{
	if (request->foreign || !request->outline.names_kernel_code ||
	    strcmp(tools->release, tools->running))
		return;
	words_add(&stap->words, "-dkernel");
	words_add(&stap->words, "--all-modules");
	/* stap's usual path has the build tree too, whose vmlinux on Debian names no function. */
	if (workarounds_lack_symbols(tools) && !getenv("SYSTEMTAP_DEBUGINFO_PATH"))
		words_add(&stap->environment, "SYSTEMTAP_DEBUGINFO_PATH=+:.debug:/usr/lib/debug");
}

/* stap takes no program from outside its sysroot. */
static void add_symbols(const struct toolchain *tools, const struct request *request,
			struct command *stap)
{
	char sysroot[PATH_MAX];

	if (request->foreign || request->names_programs ||
	    !outline_keeps_to_kernel(&request->outline) ||
	    (outline_may_match_user_probes(&request->outline) &&
	     !hides_user_probes(tools, request)))
		return;
	workarounds_find_symbols(tools, sysroot);
	if (sysroot[0])
		words_add(&stap->words, "--sysroot=%s", sysroot);
}

/* The portable archive's tapset cannot know where the library is, and names it without a folder. */
static void add_library_folder(const struct request *request, struct command *stap)
{
	char folder[PATH_MAX];

	if (outline_needs_uprobes(&request->outline) ||
	    outline_may_match_user_probes(&request->outline))
		words_add(&stap->environment, "PATH=%s:%s", getenv("PATH") ?: "/usr/bin",
			  own_folder(folder, OWN_HELPERS));
}

static int add_workarounds(const struct toolchain *tools, const struct request *request,
			   struct command *stap)
{
	if (request->foreign)
		return 0;
	if (workarounds_tracepoints_broken(tools))
		words_add(&stap->words, "-B%s", WORKAROUNDS_TRACEPOINTS_FLAG);
	return workarounds_add_target(tools, stap)
		       ?: request->last_pass < 3 ? 0
						 : workarounds_add_options(tools, stap);
}

static bool fails_for_debuginfo(const struct toolchain *tools, const struct request *request,
				const struct command *stap, char *const *arguments)
{
	/* A trial would use up a script from a pipe. */
	return !request->foreign && !request->lists && request->last_pass >= 2 &&
	       request->has_script &&
	       advise_on_debuginfo(tools, &request->outline, stap, arguments);
}

static int add_options(const struct toolchain *tools, const struct request *request,
		       struct command *stap)
{
	if (add_tapset(tools, request, stap) || add_workarounds(tools, request, stap))
		return -1;
	add_library_folder(request, stap);
	add_code_names(tools, request, stap);
	add_symbols(tools, request, stap);
	return 0;
}

static void exec_stap(const struct toolchain *tools, const struct request *request,
		      char **arguments)
{
	struct command stap = { 0 };

	words_add(&stap.words, "%s", tools->stap);
	if (!request->foreign)
		warn_of_clashes(tools, &request->outline);
	if (!add_options(tools, request, &stap) &&
	    !fails_for_debuginfo(tools, request, &stap, arguments)) {
		for (; *arguments; arguments++)
			words_add(&stap.words, "%s", *arguments);
		command_exec(&stap);
		say_error("%s", ibtap_error());
	}
	command_free(&stap);
}

void stap_run(int argc, char **argv)
{
	struct request request = { .last_pass = 5 };
	struct toolchain tools;

	read_request(&request, argc, argv);
	toolchain_inspect(&tools, request.kernel);
	tools.signed_module = request.signs;
	if (can_serve(&tools, &request))
		exec_stap(&tools, &request, argv + 1);
	outline_free(&request.outline);
}
