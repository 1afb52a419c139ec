/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap top: the counters, live. */
#include <locale.h>

#include "cli/counting.h"
#include "output/counters/top_screen.h"

static const char help[] =
	"Usage: ibtap top [OPTION...]\n\n"
	"Shows who uses RDMA, live: each process that has the library in LD_PRELOAD, and for root\n"
	"each kernel user. Keys: q quits, v goes between owners and QPs, t between totals and rates,\n"
	"< and > choose the column to sort by, r reverses it, and the arrows scroll.\n\n"
	"Options:\n"
	"  -i, --interval TIME     between updates (default 1s)\n" VIEW_HELP WATCH_HELP "\n"
	"Examples:\n"
	"  sudo ibtap top\n"
	"  ibtap top --by qp --sort errors\n";

static int run_top(int argc, char **argv)
{
	static const struct option options[] = {
		{ "interval", required_argument, NULL, 'i' }, VIEW_OPTIONS, WATCH_OPTIONS, { 0 }
	};
	struct screen screen = { .view.sort = MEASURE_TOTAL_BYTES };
	struct watch watch = { .with_qps = true };
	uint64_t interval = NS_PER_SECOND;
	int status;

	for (int option; (option = cli_option(argc, argv, "i:", options)) != -1;) {
		if (option == 'i')
			interval = watch_interval(optarg);
		view_option(&screen.view, option);
		watch_option(&watch, option);
	}
	if (optind < argc)
		cli_wrong_use("unexpected argument '%s'", argv[optind]);
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return say_error("top needs a terminal; for a pipe or a file, use ibtap stat");
	setlocale(LC_CTYPE, "");
	status = counting_start(&watch) ?: cli_status(screen_run(&screen, &watch, interval));
	return counting_end(&watch, status);
}

CLI_VERB(top, "show who uses RDMA, live", help, run_top);
