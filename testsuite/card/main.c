/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The model's process, and the requests that tests make of it. */
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include "card/card.h"
#include "card/channel.h"

enum {
	CONTEXTS_MAX = 2048,
	EVENT_FILE_BYTES = 8 << 20,
};

/* Between two looks at the doorbells. The wait grows while nothing happens. */
#define WAIT_MIN_NS (10 * NS_PER_US)
#define WAIT_MAX_NS ((fabric.is_timed ? 50 : 500) * NS_PER_US)

static const char usage[] =
	"Usage: card-model drop-path CARD CARD   nothing passes between the two\n"
	"       card-model drop-card CARD        its port goes down\n"
	"       card-model drop-lookups COUNT    on RoCE, so many moves to RTR time out\n"
	"       card-model require-grh CARD      its port refuses a path without a GRH\n"
	"       card-model restore               ends all of these\n"
	"       card-model card-rate CARD MBPS   it sends, and receives, at most so many Mbit/s\n"
	"       card-model path-rate FROM TO MBPS   likewise for the data from one card to another\n"
	"       card-model path-delay FROM TO US    and a request there takes so much longer\n"
	"Cards count from 0. For a rate or a delay, a card may be 'all'.\nThis works inside testsuite/card/run.\n";

static int obey(const struct call *call)
{
	struct card *cards = fabric.cards;

	if (call->kind == CALL_DROP_LOOKUPS) {
		fabric.lookups_to_drop = call->amount;
	} else if (call->kind == CALL_CARD_RATE) {
		set_card_rate(call->card, call->amount);
	} else if (call->kind == CALL_PATH_RATE) {
		set_path_rate(call->card, call->other, call->amount);
	} else if (call->kind == CALL_PATH_DELAY) {
		set_path_delay(call->card, call->other, call->amount);
	} else if (call->card >= fabric.count || call->other >= fabric.count) {
		return ENODEV;
	} else if (call->kind == CALL_DROP_PATH) {
		cards[call->card].lacks_path_to[call->other] = true;
		cards[call->other].lacks_path_to[call->card] = true;
	} else if (call->kind == CALL_DROP_CARD) {
		set_dropped(&cards[call->card], true);
	} else if (call->kind == CALL_REQUIRE_GRH) {
		cards[call->card].requires_grh = true;
	} else {
		fabric.lookups_to_drop = 0;
		for (struct card *card = cards; card < cards + fabric.count; card++) {
			memset(card->lacks_path_to, 0, sizeof(card->lacks_path_to));
			card->requires_grh = false;
			set_dropped(card, false);
		}
	}
	return 0;
}

static void serve_call(struct context *context)
{
	char control[CMSG_SPACE(sizeof(struct event_file))] __attribute__((aligned(8)));
	struct command command = { .context = context, .events = { -1, -1 } };
	struct call call;
	struct msghdr message = { .msg_iov = &(struct iovec){ &call, sizeof(call) },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	int error;

	if (recvmsg(context->socket, &message, 0) != sizeof(call))
		return context_destroy(context);
	if (CMSG_FIRSTHDR(&message)) {
		memcpy(&command.events, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(command.events));
		setsockopt(command.events.writer, SOL_SOCKET, SO_SNDBUFFORCE,
			   &(int){ EVENT_FILE_BYTES }, sizeof(int));
	}
	if (call.kind == CALL_COMMAND || call.kind == CALL_METHOD) {
		context->card = &fabric.cards[call.card % CARDS_MAX];
		command.event_fd = call.event_fd;
		/* What was posted before the call has been rung before it, too. */
		run_queues(context);
		error = (call.kind == CALL_COMMAND ? run_command
						   : run_method)(&command, call.address, call.size);
	} else {
		error = obey(&call);
	}
	close(command.events.reader);
	close(command.events.writer);
	send(context->socket, &error, sizeof(error), MSG_NOSIGNAL);
}

static void accept_context(int listener)
{
	struct context *context = calloc(1, sizeof(*context));
	struct ucred peer;

	if (!context || (context->socket = accept(listener, NULL, NULL)) < 0 ||
	    getsockopt(context->socket, SOL_SOCKET, SO_PEERCRED, &peer,
		       &(socklen_t){ sizeof(peer) }))
		err(1, "cannot take a connection");
	context->pid = peer.pid;
	context->async = (struct event_file){ -1, -1 };
	LIST_INSERT_HEAD(&fabric.contexts, context, link);
}

/* Returns whether there was a call. Ends the model when stdin does. */
static bool serve_calls(int listener, uint64_t wait_ns)
{
	struct pollfd files[2 + CONTEXTS_MAX] = { { .fd = STDIN_FILENO, .events = POLLIN },
						  { .fd = listener, .events = POLLIN } };
	struct context *contexts[2 + CONTEXTS_MAX], *context;
	nfds_t count = 2;

	LIST_FOREACH(context, &fabric.contexts, link) {
		if (count == 2 + CONTEXTS_MAX)
			errx(1, "more than %d devices are open", CONTEXTS_MAX);
		contexts[count] = context;
		files[count++] = (struct pollfd){ .fd = context->socket, .events = POLLIN };
	}
	if (ppoll(files, count, count > 2 ? &(struct timespec){ 0, wait_ns } : NULL, NULL) <= 0)
		return false;
	if (files[0].revents)
		exit(0);
	if (files[1].revents)
		accept_context(listener);
	while (count-- > 2)
		if (files[count].revents)
			serve_call(contexts[count]);
	return true;
}

static void serve(int listener)
{
	if (bind(listener, (const void *)&model_address, sizeof(model_address)) ||
	    listen(listener, CONTEXTS_MAX))
		err(1, "cannot listen");
	for (unsigned int i = 0; i < fabric.count; i++)
		fabric.cards[i].index = i;
	prctl(PR_SET_TIMERSLACK, 1);
	puts("ready");
	fflush(stdout);
	for (uint64_t wait_ns = 0;;) {
		bool was_busy = serve_calls(listener, wait_ns);
		struct context *context;

		fabric.now = read_time();
		LIST_FOREACH(context, &fabric.contexts, link)
			was_busy |= run_queues(context);
		wait_ns = was_busy ? 0 : wait_ns + (wait_ns < WAIT_MAX_NS ? WAIT_MIN_NS : 0);
	}
}

static bool parse_number(const char *text, uint32_t *number)
{
	char *end;

	*number = strtoul(text, &end, 10);
	return *text && !*end;
}

static bool parse_card(const char *text, uint32_t *card)
{
	*card = CARDS_MAX;
	return !strcmp(text, "all") || parse_number(text, card);
}

static bool parse_call(int argc, char **argv, struct call *call)
{
	static const struct {
		const char *name;
		int cards, amounts;
	} calls[] = { [CALL_DROP_PATH] = { "drop-path", 2, 0 },
		      [CALL_DROP_CARD] = { "drop-card", 1, 0 },
		      [CALL_DROP_LOOKUPS] = { "drop-lookups", 0, 1 },
		      [CALL_REQUIRE_GRH] = { "require-grh", 1, 0 },
		      [CALL_CARD_RATE] = { "card-rate", 1, 1 },
		      [CALL_PATH_RATE] = { "path-rate", 2, 1 },
		      [CALL_PATH_DELAY] = { "path-delay", 2, 1 },
		      [CALL_RESTORE] = { "restore", 0, 0 } };

	for (call->kind = CALL_DROP_PATH; call->kind <= CALL_RESTORE; call->kind++) {
		int cards = calls[call->kind].cards, amounts = calls[call->kind].amounts;

		if (argc == 2 + cards + amounts && !strcmp(argv[1], calls[call->kind].name))
			return (cards < 1 || parse_card(argv[2], &call->card)) &&
			       (cards < 2 || parse_card(argv[3], &call->other)) &&
			       (!amounts || parse_number(argv[argc - 1], &call->amount));
	}
	return false;
}

int main(int argc, char **argv)
{
	int model = socket(AF_UNIX, SOCK_SEQPACKET, 0), error;
	struct call call = { 0 };

	/* For `run` alone: serve CARDS infiniband|roce devx|no-devx */
	if (argc == 5 && !strcmp(argv[1], "serve") && parse_number(argv[2], &fabric.count) &&
	    fabric.count <= CARDS_MAX) {
		fabric.is_roce = !strcmp(argv[3], "roce");
		fabric.has_devx = !strcmp(argv[4], "devx");
		serve(model);
	}
	if (!parse_call(argc, argv, &call)) {
		fputs(usage, stderr);
		return 2;
	}
	if (connect(model, (const void *)&model_address, sizeof(model_address)) ||
	    send(model, &call, sizeof(call), 0) < 0 || recv(model, &error, sizeof(error), 0) <= 0)
		err(1, "no model answers; start it with testsuite/card/run");
	if (error)
		errx(1, "%s", strerror(error));
	return 0;
}
