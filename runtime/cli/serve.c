/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap serve: the counters over HTTP, for Prometheus. */
#include <netdb.h>

#include "cli/counting.h"
#include "output/counters/metrics.h"

#define DEFAULT_ADDRESS "127.0.0.1:9746"

enum {
	PROCESSES_MAX = 1000
};

static const char help[] =
	"Usage: ibtap serve [OPTION...]\n\n"
	"Serves the counters to Prometheus at /metrics, by device, for each kernel user and for all\n"
	"processes together. There is no authentication: whoever can connect can read them.\n\n"
	"Options:\n"
	"  -l, --listen ADDRESS    IP:PORT or [IPv6]:PORT (default " DEFAULT_ADDRESS ")\n"
	"      --processes N       also name the N busiest processes, at most 1000\n" WATCH_HELP
	"\n"
	"Examples:\n"
	"  sudo ibtap serve\n"
	"  sudo ibtap serve --listen 0.0.0.0:9746 --processes 50\n";

/* Numbers only: a name could stand for more than the user meant to open. */
static struct addrinfo *parse_address(const char *text)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
					.ai_socktype = SOCK_STREAM };
	char ip[NI_MAXHOST], port[8];
	struct addrinfo *address;
	int end = 0;

	if ((sscanf(text, "[%63[^]]]:%5[0-9]%n", ip, port, &end) != 2 &&
	     sscanf(text, "%63[0-9.]:%5[0-9]%n", ip, port, &end) != 2) ||
	    text[end] || strtoul(port, NULL, 10) > UINT16_MAX ||
	    getaddrinfo(ip, port, &hints, &address))
		cli_wrong_use("--listen takes IP:PORT or [IPv6]:PORT, not '%s'", text);
	return address;
}

static int run_serve(int argc, char **argv)
{
	static const struct option options[] = { { "listen", required_argument, NULL, 'l' },
						 { "processes", required_argument, NULL, 'p' },
						 WATCH_OPTIONS,
						 { 0 } };
	const char *address = DEFAULT_ADDRESS;
	struct watch watch = { 0 };
	struct addrinfo *parsed;
	size_t processes = 0;
	int fd;

	for (int option; (option = cli_option(argc, argv, "l:", options)) != -1;) {
		if (option == 'l')
			address = optarg;
		if (option == 'p')
			processes = cli_number("--processes", optarg, 0, PROCESSES_MAX);
		watch_option(&watch, option);
	}
	if (optind < argc)
		cli_wrong_use("unexpected argument '%s'", argv[optind]);
	parsed = parse_address(address);
	fd = metrics_listen(parsed);
	freeaddrinfo(parsed);
	if (fd < 0)
		return say_error("cannot listen on %s: %s", address, ibtap_error());
	return counting_end(&watch,
			    counting_start(&watch)
				    ?: cli_status(metrics_serve(&watch, processes, fd, address)));
}

CLI_VERB(serve, "serve the counters to Prometheus", help, run_serve);
