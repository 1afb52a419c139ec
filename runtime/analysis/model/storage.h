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
	struct command_list spare;
};

/* kernel_users.c */
/* Gives the QP its `storage`, if its owner is one of the table's. */
void recognize_user(struct model *model, struct qp *qp);
void on_qp_role(struct model *model, const struct ibtap_qp_role_record *record);
void set_role(struct model *model, struct qp *qp, uint32_t role);
/* Calls the function for each that still lives. */
void for_each_storage_qp(struct model *model, void (*visit)(struct model *model, struct qp *qp));
/* NULL if the owner has no private data that we know, or the reason is none of its protocol's. */
const char *reject_reason_of(const char *owner, uint32_t reason);

/* commands.c; all but the first two are for a QP that has `storage` */
void commands_begin(struct commands *commands);
void on_command(struct model *model, const struct ibtap_command_record *record);
void commands_see_post(struct model *model, struct qp *qp, const struct ibtap_send_record *record);
void commands_see_receive(struct model *model, struct qp *qp,
			  const struct ibtap_completion_record *record);
void commands_see_read(struct model *model, struct qp *qp, const struct request *read);
/* Whether its commands give the size of all that its peer writes and reads. */
bool commands_tell_all_bytes(const struct storage *storage);
/* Their ends will not be seen. At the end of the trace they count as outstanding. */
void commands_forget(struct model *model, struct qp *qp, bool is_trace_over);

/* command_times.c */
struct command_summary *command_kind(struct model *model, const struct qp *qp,
				     const char *operation);
/* Takes a command that has ended, or that never will, and which is in no list. */
void command_account(struct model *model, struct command *command);
void command_release(struct model *model, struct command *command);
void commands_finish(struct model *model);

#endif
