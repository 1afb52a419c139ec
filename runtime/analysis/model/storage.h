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

/* Where a command with no reply was last known to be. */
enum command_turn {
	COMMAND_SENT, /* nothing more is known */
	COMMAND_HELD, /* in its host */
	COMMAND_NOT_ARRIVED,
	COMMAND_NO_RECEIVE,    /* the target's card refuses it for now */
	COMMAND_NOT_RESENT,    /* so it has most likely arrived */
	COMMAND_HOST_UNPOLLED, /* likewise, and its host has not polled the completion of its send
				*/
	COMMAND_ACKNOWLEDGED,
	COMMAND_UNPOLLED,
	COMMAND_UNSERVED, /* polled, and no thread has taken it up */
	COMMAND_IN_TARGET,
	COMMAND_ANSWERED,
	COMMAND_TURNS
};

/* What an application sends its I/O to, by whichever path: a disk, or an NFS server. */
struct volume {
	uint64_t started_ts, answered_ts; /* of its latest commands */
	uint64_t held_ts; /* since when its host has held back an I/O that was never sent; or 0 */
	uint64_t resumed_ts; /* when I/O went on after the latest try that was given up; or 0 */
	uint64_t usable_ts;  /* since when some path has been usable; 0 while none is */
	uint32_t awaited_retries;
	LIST_OF(struct nvme_path) paths;
};

struct nvme_path {
	struct path_summary summary;
	struct volume *volume;
};

struct command {
	TAILQ_ENTRY(command) link;
	struct slow_command facts; /* its `ts` is the start */
	struct qp *qp;
	const char *operation;				 /* by keys, once the target has shown it */
	uint64_t wr_id, started_ts, posted_ts, reply_ts; /* the times are those of this try */
	uint64_t name;					 /* what both ends know it by */
	uint32_t keys[COMMAND_KEYS_MAX], key_count;
	bool is_signaled;
	bool brings_data, sends_data; /* to its initiator, and from it */
	bool has_inline_data;
	bool is_acknowledged; /* if it is older than the recording */
	bool awaits_retry;
	bool was_overtaken;	/* its volume answered others while it waited */
	enum command_turn turn; /* that has lasted longest */
	enum command_turn latest_turn;
	uint64_t turn_ns, latest_turn_ts;
	struct volume *volume;	/* NULL at a target, and for an admin command */
	struct nvme_path *path; /* or NULL */
	struct qp *first_qp;	/* of its first try, if this is a later one */
	uint64_t io;		/* what all its tries have in common */
};

/* A script may record commands without their posts, and a target has none. */
static inline uint64_t sent_ts_of(const struct command *command)
{
	return command->posted_ts ?: command->started_ts;
}

TAILQ_HEAD(command_list, command);

struct storage {
	const struct kernel_user *user;
	bool is_described; /* by the recorder, which then has all its traffic */
	bool has_commands; /* or else only their keys */
	bool is_admin_queue;
	uint32_t controller; /* an NVMe host's; or UNKNOWN */
	struct command_list open;
	uint32_t open_count;
	uint64_t answered_ts; /* of its latest command that has no volume */
	/* An NFS client's messages less the server's, and when none was last awaited. */
	int64_t awaited_replies;
	uint64_t all_replied_ts;
	/* Registered for the next send. */
	uint32_t keys[COMMAND_KEYS_MAX], key_count;
	uint64_t key_bytes, key_ts;
};

struct commands {
	struct hash open, by_key, halves, receipts, read_times, kinds;
	struct command_list waiting; /* for the other end's half; oldest first */
	size_t waiting_count;
	struct hash retries, volumes, paths;
	struct hash controllers;      /* the latest admin queue of each */
	struct command_list given_up; /* the tries that another may follow; oldest first */
	size_t given_up_count;
};

#endif
