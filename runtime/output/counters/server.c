/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Serves the metrics over HTTP. One thread does everything. */
#include <microhttpd.h>

#include "output/counters/metrics.h"
#include "util/message.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define METRICS_TEXT "text/plain; version=0.0.4; charset=utf-8"

enum {
	CONNECTIONS_MAX = 64,
	IDLE_SECONDS = 10,
};

struct server {
	struct watch *watch;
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

	if (watch_sample(server->watch, &sample)) {
		say_warning("a scrape failed: %s", ibtap_error());
		return NULL;
	}
	out = open_memstream(&text, &size);
	sound = out && !metrics_write(out, &sample, server->processes) && !ferror(out);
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

int metrics_listen(const struct addrinfo *address)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), error;

	if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	    !bind(fd, address->ai_addr, address->ai_addrlen) && !listen(fd, CONNECTIONS_MAX))
		return fd;
	error = ibtap_fail(errno, "%m");
	if (fd >= 0)
		close(fd);
	return error;
}

/* A dead recorder ends the service, so that its manager starts it again. */
int metrics_serve(struct watch *watch, size_t processes, int fd, const char *address)
{
	struct server server = { watch, processes };
	struct MHD_Daemon *daemon = MHD_start_daemon(
		MHD_USE_EPOLL, 0, NULL, NULL, answer, &server, MHD_OPTION_LISTEN_SOCKET, fd,
		MHD_OPTION_CONNECTION_LIMIT, (unsigned int)CONNECTIONS_MAX,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned int)IDLE_SECONDS, MHD_OPTION_END);
	struct sockaddr_storage bound;
	socklen_t size = sizeof(bound);
	char port[NI_MAXSERV] = "";
	int events;

	if (!daemon)
		return ibtap_fail(errno, "cannot start the HTTP server: %m");
	events = MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	if (!getsockname(fd, (struct sockaddr *)&bound, &size))
		getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof(port),
			    NI_NUMERICSERV);
	if (watch->containers && containers_fd(watch->containers) < 0)
		say_warning(
			"perf events cannot be had here, so a container that lives for a second or less may be missed");
	say_note("serving http://%.*s:%s/metrics", (int)(strrchr(address, ':') - address), address,
		 port);
	while (!watch_is_cancelled(watch) && !watch->failed) {
		MHD_UNSIGNED_LONG_LONG ms;

		MHD_run(daemon);
		if (MHD_get_timeout(daemon, &ms) != MHD_YES)
			ms = IDLE_SECONDS * 1000;
		watch_wait(watch, ibtap_now() + ms * NS_PER_MS, events);
	}
	MHD_stop_daemon(daemon);
	return 0;
}
