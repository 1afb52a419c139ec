/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Follows each storage command at one end, from its start to its reply. Where the trace has no
 * record of it, a command is a send with the keys that were registered for it, and ends when one
 * of them is invalidated.
 */
#include "analysis/model/command_times.h"
#include "analysis/model/commands.h"
#include "analysis/model/kernel_users.h"
#include "analysis/model/objects.h"

enum {
	OPEN_MAX = 1 << 16, /* on one QP; past this the oldest is forgotten */
	/* So many CPUs may have begun a command on one QP and not yet sent it. */
	UNSENT_MAX = 16,
	NVME_ASYNC_EVENT = 0x0c,
	/* The low bits of an opcode. Fabrics commands have both, and Connect sends its data. */
	NVME_TO_CONTROLLER = 1,
	NVME_TO_HOST = 2,
};

/* A key's low byte changes with each use of its MR. */
#define MR_OF(key) ((key) >> 8)

static struct command *new_command(struct model *model, struct qp *qp)
{
	struct command *command = ARENA_NEW(&model->arena, struct command);

	*command = (struct command){ .qp = qp,
				     .facts = { .qp = &qp->summary,
						.id = UNKNOWN,
						.nsid = UNKNOWN,
						.latency = NO_TIME,
						.in_host = NO_TIME,
						.in_fabric = NO_TIME,
						.in_target = NO_TIME } };
	return command;
}

static void close_command(struct model *model, struct command *command)
{
	struct commands *all = &model->commands;
	struct qp *qp = command->qp;

	TAILQ_REMOVE(&qp->storage->open, command, link);
	qp->storage->open_count--;
	if (command->facts.id != UNKNOWN)
		hash_remove(&all->open, SCOPE(qp), command->facts.id);
	for (uint32_t i = 0; i < command->key_count; i++)
		if (hash_get(&all->by_key, SCOPE(qp->device), MR_OF(command->keys[i])) == command)
			hash_remove(&all->by_key, SCOPE(qp->device), MR_OF(command->keys[i]));
}

static void drop_command(struct model *model, struct command *command)
{
	close_command(model, command);
	command_release(model, command);
}

static void open_command(struct model *model, struct command *command)
{
	struct storage *storage = command->qp->storage;

	if (storage->open_count == OPEN_MAX)
		drop_command(model, TAILQ_FIRST(&storage->open));
	TAILQ_INSERT_TAIL(&storage->open, command, link);
	storage->open_count++;
}

static struct command *read_command(struct model *model, struct qp *qp,
				    const struct ibtap_command_record *record)
{
	struct command *command = new_command(model, qp);
	char name[IBTAP_NAME_SIZE + 1] = "";

	memcpy(name, record->operation, IBTAP_NAME_SIZE);
	command->facts.kind =
		command_kind(model, qp, name[0] ? name : PHRASE("opcode 0x%x", record->opcode));
	command->facts.id = record->id;
	command->facts.nsid = FIELD(record, command, nsid);
	command->facts.has_lba = IBTAP_HAS(record, command, lba);
	command->facts.lba = record->lba;
	command->facts.bytes = record->bytes;
	command->wr_id = record->wr_id;
	command->name = hash_pair(hash_pair(record->id, record->opcode), record->lba);
	if (qp->storage->user->is_nvme) {
		command->sends_data = record->opcode & NVME_TO_CONTROLLER;
		command->brings_data = record->opcode & NVME_TO_HOST && !command->sends_data;
	} else {
		command->sends_data = !strcmp(name, "WRITE");
		command->brings_data = !strcmp(name, "READ");
	}
	return command;
}

/* A target's time runs from its poll of the command, and includes the wait for a thread. */
static uint64_t arrival_of(const struct model *model, const struct command *command)
{
	const struct qp *qp = command->qp;
	uint64_t ts = command->wr_id ? (uintptr_t)hash_get(&model->commands.receipts, SCOPE(qp),
							   command->wr_id)
				     : qp->received_ts;

	return ts ?: model->now;
}

static void start_command(struct model *model, struct qp *qp,
			  const struct ibtap_command_record *record)
{
	struct command *command = hash_get(&model->commands.open, SCOPE(qp), record->id);

	if (command)
		drop_command(model, command);
	command = read_command(model, qp, record);
	command->facts.ts = qp->storage->user->is_initiator
				    ? elapsed(record->queued_ns, model->now) ?: 1
				    : arrival_of(model, command);
	open_command(model, command);
	hash_put(&model->arena, &model->commands.open, SCOPE(qp), record->id, command);
}

static void end_command(struct model *model, struct command *command)
{
	struct slow_command *facts = &command->facts;

	close_command(model, command);
	facts->latency = model->now - facts->ts;
	if (command->posted_ts && !facts->is_cancelled && !facts->kind->is_by_keys) {
		/* A reply that invalidates no key is most likely among the latest polled. */
		uint64_t reply_ts = command->reply_ts ?: command->qp->received_ts;

		command->reply_ts = reply_ts > command->posted_ts ? reply_ts : model->now;
		facts->in_host = facts->latency - (command->reply_ts - command->posted_ts);
	}
	command_account(model, command);
}

/* Small data travels in the call, or in an NFS reply, and so is counted already. */
static void count_data(const struct command *command)
{
	struct qp *qp = command->qp;
	const struct slow_command *facts = &command->facts;

	if (!qp->storage->user->is_initiator || facts->is_cancelled || facts->has_failed)
		return;
	if (command->brings_data && (command->key_count || qp->storage->user->is_nvme))
		qp->known_written += facts->bytes;
	if (command->sends_data && command->posted_ts && !command->has_inline_data)
		qp->known_read += facts->bytes;
}

/* An NFS call that is no READ or WRITE can have a long reply written, and gives no size. */
bool commands_tell_all_bytes(const struct storage *storage)
{
	return storage->has_commands && storage->user->is_nvme;
}

static void finish_command(struct model *model, struct qp *qp,
			   const struct ibtap_command_record *record)
{
	struct command *started = hash_get(&model->commands.open, SCOPE(qp), record->id);
	struct command *command = started ?: read_command(model, qp, record);

	command->facts.bytes = FIELD_OR(record, command, bytes, command->facts.bytes);
	command->facts.is_cancelled = record->is_cancelled;
	command->facts.has_failed = !record->is_cancelled && (record->status || record->error);
	count_data(command);
	(started ? end_command : command_account)(model, command);
}

void on_command(struct model *model, const struct ibtap_command_record *record)
{
	struct qp *qp = qp_find(model, device_of(model, &record->head), record->qp_num);

	/* A host may give up a command after its QP. */
	if (!qp || !qp->summary.destroyed_ts || record->head.type == IBTAP_EVENT_command_start)
		qp = qp_of(model, &record->head, record->qp_num);
	set_role(model, qp, record->role);
	/* This one waits for an event, for as long as the connection lives. */
	if (!qp->storage || record->id == UNKNOWN ||
	    (record->opcode == NVME_ASYNC_EVENT && !IBTAP_HAS(record, command, nsid)))
		return;
	qp->storage->has_commands = true;
	(record->head.type == IBTAP_EVENT_command_start ? start_command : finish_command)(model, qp,
											  record);
}

static struct command *find_unsent(const struct storage *storage, uint64_t wr_id)
{
	struct command *command = TAILQ_LAST(&storage->open, command_list), *found = NULL;

	for (int i = 0; command && i < UNSENT_MAX;
	     i++, command = TAILQ_PREV(command, command_list, link))
		if (!command->posted_ts && (command->wr_id == wr_id || (!command->wr_id && !found)))
			found = command;
	return found;
}

static struct command *command_of_keys(struct model *model, struct qp *qp)
{
	struct command *command = new_command(model, qp);

	command->facts.ts = qp->storage->key_ts;
	command->facts.bytes = qp->storage->key_bytes;
	open_command(model, command);
	return command;
}

static void send_command(struct model *model, struct qp *qp, const struct ibtap_send_record *record)
{
	struct storage *storage = qp->storage;
	struct command *command = storage->has_commands ? find_unsent(storage, record->wr_id)
				  : storage->key_count	? command_of_keys(model, qp)
							: NULL;

	if (!command)
		return;
	command->posted_ts = model->now;
	command->is_signaled = record->send_flags & IBTAP_SEND_SIGNALED;
	command->has_inline_data = record->length > command->facts.bytes;
	command->key_count = storage->key_count;
	memcpy(command->keys, storage->keys, sizeof(command->keys));
	for (uint32_t i = 0; i < command->key_count; i++)
		hash_put(&model->arena, &model->commands.by_key, SCOPE(qp->device),
			 MR_OF(command->keys[i]), command);
}

static struct command *command_with_key(const struct model *model, const struct qp *qp,
					uint32_t key)
{
	struct command *command = hash_get(&model->commands.by_key, SCOPE(qp->device), MR_OF(key));

	for (uint32_t i = 0; command && i < command->key_count; i++)
		if (command->keys[i] == key)
			return command;
	return NULL;
}

static void register_key(struct model *model, struct qp *qp, const struct ibtap_send_record *record)
{
	struct command *earlier =
		hash_get(&model->commands.by_key, SCOPE(qp->device), MR_OF(record->rkey));
	struct storage *storage = qp->storage;

	/* Its MR is in use again, so it has ended unseen. */
	if (earlier && earlier->facts.id == UNKNOWN)
		drop_command(model, earlier);
	if (!storage->key_count) {
		storage->key_ts = model->now;
		storage->key_bytes = 0;
	}
	storage->key_bytes += record->mr_length;
	if (storage->key_count < COMMAND_KEYS_MAX)
		storage->keys[storage->key_count++] = record->rkey;
}

static void name_by_keys(struct model *model, struct command *command)
{
	struct command_summary *kind =
		command_kind(model, command->qp, command->operation ?: "I/O");

	kind->is_by_keys = true;
	command->facts.kind = kind;
}

/* If the initiator invalidates the key itself, it does so on the reply that it has just polled. */
static void take_reply(struct model *model, struct qp *qp, uint32_t key)
{
	struct command *command = command_with_key(model, qp, key);

	if (!command || command->reply_ts)
		return;
	command->reply_ts = qp->received_ts;
	if (command->facts.id != UNKNOWN)
		return;
	name_by_keys(model, command);
	command->facts.is_cancelled = qp->received_ts < command->posted_ts;
	end_command(model, command);
}

void commands_see_post(struct model *model, struct qp *qp, const struct ibtap_send_record *record)
{
	struct storage *storage = qp->storage;
	struct command *served;

	switch (record->opcode) {
	case IBTAP_WR_REG_MR:
	case IBTAP_WR_REG_MR_INTEGRITY:
		if (storage->user->is_initiator)
			register_key(model, qp, record);
		return;
	case IBTAP_WR_LOCAL_INV:
		return take_reply(model, qp, record->rkey);
	case IBTAP_WR_SEND:
		if (storage->user->is_initiator)
			send_command(model, qp, record);
		break;
	case IBTAP_WR_RDMA_WRITE:
	case IBTAP_WR_RDMA_READ:
	case IBTAP_WR_RDMA_READ_WITH_INV:
		served = qp->peer ? command_with_key(model, qp->peer, record->rkey) : NULL;
		if (served && !served->operation)
			served->operation = is_read(record->opcode) ? "WRITE" : "READ";
	}
	storage->key_count = 0;
}

void commands_see_receive(struct model *model, struct qp *qp,
			  const struct ibtap_completion_record *record)
{
	const struct storage *storage = qp->storage;

	if (storage->has_commands && !storage->user->is_initiator)
		hash_put(&model->arena, &model->commands.receipts, SCOPE(qp), record->wr_id,
			 (void *)(uintptr_t)model->now);
	if (IBTAP_HAS(record, completion, invalidated_rkey))
		take_reply(model, qp, record->invalidated_rkey);
}

void commands_see_read(struct model *model, struct qp *qp, const struct request *read)
{
	const struct storage *far = qp->peer ? qp->peer->storage : NULL;

	if (far && far->has_commands && model->now > read->ts)
		hash_put(&model->arena, &model->commands.read_times, SCOPE(qp), read->rkey,
			 (void *)(uintptr_t)(model->now - read->ts));
}

void commands_forget(struct model *model, struct qp *qp, bool is_trace_over)
{
	const struct host *host = qp->device->host;

	for (struct command *command; (command = TAILQ_FIRST(&qp->storage->open));) {
		bool is_by_keys = command->facts.id == UNKNOWN;

		close_command(model, command);
		/* The polls of an older recorder were hooked later than its posts. */
		if (!is_trace_over ||
		    !is_visible(qp->owner, is_by_keys ? REQUESTS : COMMAND_ENDS) ||
		    (is_by_keys && !(host->first_kernel_poll_ts &&
				     command->facts.ts > host->first_kernel_poll_ts))) {
			command_release(model, command);
			continue;
		}
		if (is_by_keys)
			name_by_keys(model, command);
		command->facts.is_outstanding = true;
		command->facts.latency = elapsed(command->facts.ts, sight_end(qp->owner));
		command_account(model, command);
	}
	qp->storage->key_count = 0;
}
