/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* How programs reach the model: over one socket for each device that they open, or for a request.
 */
#ifndef IBTAP_TEST_CARD_CHANNEL_H
#define IBTAP_TEST_CARD_CHANNEL_H

#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Abstract, and so private to the network namespace that `run` makes. */
static const struct sockaddr_un model_address = { AF_UNIX, "\0ibtap-card-model" };

enum call_kind {
	CALL_COMMAND, /* a program's write() to its device */
	CALL_METHOD,  /* its ioctl() for DEVX */
	CALL_DROP_PATH,
	CALL_DROP_CARD,
	CALL_DROP_LOOKUPS,
	CALL_REQUIRE_GRH,
	CALL_CARD_RATE,
	CALL_PATH_RATE,
	CALL_PATH_DELAY,
	CALL_RESTORE,
};

/*
 * The answer is an int: 0 or an errno. A command that makes a file of events brings both ends of a
 * socket pair along, and `event_fd` is the program's number for the first.
 */
struct call {
	uint32_t kind;
	uint32_t card, other, amount;
	int32_t event_fd;
	uint64_t address, size; /* of the command, in the program */
};

#endif
