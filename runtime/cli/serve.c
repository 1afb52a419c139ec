/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap serve: the counters over HTTP, for Prometheus. One thread does everything. */
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <microhttpd.h>

#include "capture/command/command.h"
#include "output/counters/metrics.h"

#define DEFAULT_ADDRESS "127.0.0.1:9746"
#define PLAIN_TEXT "text/plain; charset=utf-8"
#define METRICS_TEXT "text/plain; version=0.0.4; charset=utf-8"

enum {
	PROCESSES_MAX = 1000,
	CONNECTIONS_MAX = 64,
	IDLE_SECONDS = 10,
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

struct server {
	struct watch watch;
	size_t processes;
};

/* Takes a body from malloc. */
static enum MHD_Result reply(struct MHD_Connection *connection, unsigned int status,
			     const char *type, char *body)
{
	struct MHD_Response *response =
		body ? MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_MUST_FREE)
		     : NULL;
	enum MHD_Result result;

	if (!response) {
		free(body);
		return MHD_NO;
	}
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static char *scrape(struct server *server)
{
	struct sample sample;
	char *text = NULL;
	size_t size;
	FILE *out;
	bool sound;

	if (!watch_sample(&server->watch, &sample))
		return NULL;
	out = open_memstream(&text, &size);
	sound = out && metrics_write(out, &sample, server->processes) && !ferror(out);
	sample_free(&sample);
	if (out && !fclose(out) && sound)
		return text;
	free(text);
	return NULL;
}

static enum MHD_Result answer(void *server, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, void **state)
{
	(void)version, (void)upload, (void)upload_size, (void)state;
	if (strcmp(method, "GET") && strcmp(method, "HEAD"))
		return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, PLAIN_TEXT,
			     strdup("Use GET.\n"));
	if (!strcmp(path, "/metrics"))
		return reply(connection, MHD_HTTP_OK, METRICS_TEXT, scrape(server));
	return reply(connection, strcmp(path, "/") ? MHD_HTTP_NOT_FOUND : MHD_HTTP_OK, PLAIN_TEXT,
		     strdup("ibtap's counters are at /metrics.\n"));
}

/* Numbers only: a name could stand for more than the user meant to open. */
static struct addrinfo *parse_address(const char *text)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
					.ai_socktype = SOCK_STREAM };
	char host[NI_MAXHOST], port[8];
	struct addrinfo *address;
	int end = 0;

	if ((sscanf(text, "[%63[^]]]:%5[0-9]%n", host, port, &end) != 2 &&
	     sscanf(text, "%63[0-9.]:%5[0-9]%n", host, port, &end) != 2) ||
	    text[end] || strtoul(port, NULL, 10) > UINT16_MAX ||
	    getaddrinfo(host, port, &hints, &address))
		cli_wrong_use("--listen takes IP:PORT or [IPv6]:PORT, not '%s'", text);
	return address;
}

static int listen_at(const char *text)
{
	struct addrinfo *address = parse_address(text);
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, address->ai_addr, address->ai_addrlen) || listen(fd, CONNECTIONS_MAX)) {
		say_error("cannot listen on %s: %s", text, strerror(errno));
		if (fd >= 0)
			close(fd);
		fd = -1;
	}
	freeaddrinfo(address);
	return fd;
}

/* Takes the socket. A dead recorder ends the service, so that its manager starts it again. */
static int serve(struct server *server, int fd, const char *address)
{
	struct MHD_Daemon *daemon = MHD_start_daemon(
		MHD_USE_EPOLL, 0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET, fd,
		MHD_OPTION_CONNECTION_LIMIT, (unsigned int)CONNECTIONS_MAX,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned int)IDLE_SECONDS, MHD_OPTION_END);
	struct sockaddr_storage bound;
	socklen_t size = sizeof(bound);
	char port[NI_MAXSERV] = "";
	int events;

	if (!daemon)
		return say_error("cannot start the HTTP server: %s", strerror(errno));
	events = MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	if (!getsockname(fd, (struct sockaddr *)&bound, &size))
		getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof(port),
			    NI_NUMERICSERV);
	say_note("serving http://%.*s:%s/metrics", (int)(strrchr(address, ':') - address), address,
		 port);
	while (!stop_signal && !server->watch.failed) {
		MHD_UNSIGNED_LONG_LONG ms;

		MHD_run(daemon);
		if (MHD_get_timeout(daemon, &ms) != MHD_YES)
			ms = IDLE_SECONDS * 1000;
		watch_wait(&server->watch, ibtap_now() + ms * NS_PER_MS, events);
	}
	MHD_stop_daemon(daemon);
	return EXIT_SUCCESS;
}

static int run_serve(int argc, char **argv)
{
	static const struct option options[] = { { "listen", required_argument, NULL, 'l' },
						 { "processes", required_argument, NULL, 'p' },
						 WATCH_OPTIONS,
						 { 0 } };
	const char *address = DEFAULT_ADDRESS;
	struct server server = { 0 };
	int fd, status = EXIT_FAILURE;

	for (int option; (option = cli_option(argc, argv, "l:", options)) != -1;) {
		if (option == 'l')
			address = optarg;
		if (option == 'p')
			server.processes = cli_number("--processes", optarg, 0, PROCESSES_MAX);
		watch_option(&server.watch, option);
	}
	if (optind < argc)
		cli_wrong_use("unexpected argument '%s'", argv[optind]);
	fd = listen_at(address);
	if (fd < 0)
		return EXIT_FAILURE;
	if (watch_start(&server.watch))
		status = serve(&server, fd, address);
	else
		close(fd);
	return watch_end(&server.watch) ?: status;
}

CLI_VERB(serve, "serve the counters to Prometheus", help, run_serve);
