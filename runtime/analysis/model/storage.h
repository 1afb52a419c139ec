/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The kernel's own users of RDMA, and the commands that their QPs carry. */
#ifndef IBTAP_ANALYSIS_MODEL_STORAGE_H
#define IBTAP_ANALYSIS_MODEL_STORAGE_H

#include <sys/queue.h>
#include "abi/kernel_users.h"
#include "analysis/model/queue.h"
#include "util/hash.h"

struct model;
struct qp;

enum {
	COMMAND_KEYS_MAX = 4
};

struct command {
	TAILQ_ENTRY(command) link;
	struct slow_command facts; /* its `ts` is the start */
	struct qp *qp;
	const char *operation; /* by keys, once the target has shown it */
	uint64_t wr_id, posted_ts, reply_ts;
	uint64_t name; /* what both ends know it by */
	uint32_t keys[COMMAND_KEYS_MAX], key_count;
	bool is_signaled;
	bool brings_data, sends_data; /* to its initiator, and from it */
	bool has_inline_data;
};

TAILQ_HEAD(command_list, command);

struct storage {
	const struct kernel_user *user;
	bool is_described; /* by the recorder, which then has all its traffic */
	bool has_commands; /* or else only their keys */
	struct command_list open;
	uint32_t open_count;
	/* Registered for the next send. */
	uint32_t keys[COMMAND_KEYS_MAX], key_count;
	uint64_t key_bytes, key_ts;
};

struct commands {
	struct hash open, by_key, halves, receipts, read_times, kinds;
	struct command_list waiting; /* for the other end's half; oldest first */
	size_t waiting_count;
};

#endif
