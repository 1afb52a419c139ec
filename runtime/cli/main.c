/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The ibtap program: finds the verb and runs it. */
#include "config.h"
#include <fcntl.h>
#include "cli/cli.h"

/* The linker gathers the rows that CLI_VERB makes. */
extern const struct cli_verb *__start_ibtap_verbs[], *__stop_ibtap_verbs[];

static const struct cli_verb *running;

void cli_wrong_use(const char *format, ...)
{
	char text[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	say_error("%s", text);
	fprintf(stderr, "Try 'ibtap %s%s--help'.\n", running ? running->name : "",
		running ? " " : "");
	exit(EXIT_WRONG_USE);
}

int cli_status(int error)
{
	return error ? say_error("%s", ibtap_error()) : EXIT_SUCCESS;
}

static size_t verb_count(void)
{
	return ((uintptr_t)__stop_ibtap_verbs - (uintptr_t)__start_ibtap_verbs) / sizeof(void *);
}

static const struct cli_verb *find_verb(const char *name)
{
	for (size_t i = 0; i < verb_count(); i++)
		if (!strcmp(__start_ibtap_verbs[i]->name, name))
			return __start_ibtap_verbs[i];
	cli_wrong_use("unknown %s '%s'", name[0] == '-' ? "option" : "command", name);
}

static int compare_verbs(const void *a, const void *b)
{
	return strcmp((*(const struct cli_verb *const *)a)->name,
		      (*(const struct cli_verb *const *)b)->name);
}

static void print_overview(FILE *stream)
{
	fputs("Usage: ibtap COMMAND [OPTION...]\n\n"
	      "Shows what RDMA software is doing, and why it failed.\n\nCommands:\n",
	      stream);
	qsort(__start_ibtap_verbs, verb_count(), sizeof(void *), compare_verbs);
	for (size_t i = 0; i < verb_count(); i++)
		fprintf(stream, "  %-10s %s\n", __start_ibtap_verbs[i]->name,
			__start_ibtap_verbs[i]->summary);
	fputs("\nOptions:\n"
	      "  -h, --help     show this help, or after a command, that command's\n"
	      "  -V, --version  show the version\n\n"
	      "Examples:\n"
	      "  ibtap record -- ibv_rc_pingpong -g 1 server\n"
	      "  ibtap report ibtap.ibt\n",
	      stream);
}

static int finish(int status)
{
	int error = flush_stdout();

	if (!error || error == EPIPE)
		return status;
	say_error("cannot write the output: %s", strerror(error));
	return status ? status : EXIT_FAILURE;
}

static bool is_help(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h");
}

static __attribute__((noreturn)) void exit_with_help(void)
{
	fputs(running->help, stdout);
	exit(finish(EXIT_SUCCESS));
}

int cli_option(int argc, char **argv, const char *shorts, const struct option *longs)
{
	bool in_order = shorts[0] == '+';
	int before = optind, option;
	const char *word;
	char spec[128];

	snprintf(spec, sizeof(spec), "%s:%s", in_order ? "+" : "", shorts + in_order);
	opterr = 0;
	option = getopt_long(argc, argv, spec, longs, NULL);
	if (option != '?' && option != ':')
		return option;

	/* Inside a group of short options, optind has not moved on yet. */
	word = argv[optind > before ? optind - 1 : optind];
	if (is_help(word))
		exit_with_help();
	if (option == ':')
		cli_wrong_use("%s needs a value", word);
	if (strncmp(word, "--", 2))
		cli_wrong_use("unknown option '-%c'", optopt);
	if (optopt)
		cli_wrong_use("%.*s takes no value", (int)strcspn(word, "="), word);
	cli_wrong_use("unknown option '%s'", word);
}

static int run_help(int argc, char **argv)
{
	if (argc < 2)
		print_overview(stdout);
	else
		fputs(find_verb(argv[1])->help, stdout);
	return EXIT_SUCCESS;
}

CLI_VERB(help, "show a command's help",
	 "Usage: ibtap help [COMMAND]\n\n"
	 "Lists the commands, or shows the options of one.\n\n"
	 "Examples:\n"
	 "  ibtap help record\n",
	 run_help);

/* With stderr closed, the next file opened would take its number and get our messages. */
static void fill_closed_stdio(void)
{
	for (int fd = 0; fd <= 2; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	fill_closed_stdio();
	if (argc < 2) {
		print_overview(stderr);
		return EXIT_WRONG_USE;
	}
	if (is_help(argv[1]))
		return finish(run_help(argc - 1, argv + 1));
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		puts(PACKAGE_STRING);
		return finish(EXIT_SUCCESS);
	}
	running = find_verb(argv[1]);
	if (argc > 2 && is_help(argv[2]))
		exit_with_help();
	return finish(running->run(argc - 1, argv + 1));
}
