/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Follows each storage command at one end, from its start to its reply. Where the trace has no
 * record of it, a command is a send with the keys that were registered for it, and ends when one
 * of them is invalidated.
 */
#include "analysis/model/command_times.h"
#include "analysis/model/command_turns.h"
#include "analysis/model/commands.h"
#include "analysis/model/kernel_users.h"
#include "analysis/model/objects.h"
#include "analysis/model/ports.h"
#include "analysis/model/retries.h"

enum {
	OPEN_MAX = 1 << 16, /* on one QP; past this the oldest is forgotten */
	/* So many CPUs may have begun a command on one QP and not yet sent it. */
	UNSENT_MAX = 16,
	/* The low bits of an opcode. Fabrics commands have both, and Connect sends its data. */
	NVME_TO_CONTROLLER = 1,
	NVME_TO_HOST = 2,
};

/* The host sends such a command again, on another path if it has one. */
#define IS_NVME_PATH_ERROR(status) (((status)&0x700) == 0x300)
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

static struct command *start_command(struct model *model, struct qp *qp,
				     const struct ibtap_command_record *record)
{
	struct command *command = hash_get(&model->commands.open, SCOPE(qp), record->id);

	if (command)
		drop_command(model, command);
	command = read_command(model, qp, record);
	command->facts.ts = qp->storage->user->is_initiator || record->queued_ns
				    ? elapsed(record->queued_ns, model->now) ?: 1
				    : arrival_of(model, command);
	command->started_ts = qp->storage->user->is_initiator ? model->now : command->facts.ts;
	qp->storage->awaited_replies = MAX(qp->storage->awaited_replies, 0) + 1;
	if (qp->storage->user->is_initiator)
		join_tries(model, command, record->opcode);
	open_command(model, command);
	hash_put(&model->arena, &model->commands.open, SCOPE(qp), record->id, command);
	return command;
}

static void leave_outstanding(struct model *model, struct command *command, uint64_t ts)
{
	command->facts.is_outstanding = true;
	command->facts.latency = elapsed(command->facts.ts, ts);
	end_turns(model, command);
	command_account(model, command);
}

/* Without the ends of commands, as in an inspection, the age is all that will be known. */
static void list_command(struct model *model, struct qp *qp,
			 const struct ibtap_command_record *record)
{
	struct command *command;

	if (hash_get(&model->commands.open, SCOPE(qp), record->id))
		return;
	command = start_command(model, qp, record);
	command->facts.is_older = true;
	command->posted_ts = command->facts.ts;
	command->is_signaled = qp->storage->user->is_nvme;
	command->is_acknowledged = command->is_signaled && !record->wr_id;
	if (qp->storage->has_commands)
		return;
	close_command(model, command);
	leave_outstanding(model, command, model->now);
}

static void end_command(struct model *model, struct command *command, bool may_be_retried)
{
	struct slow_command *facts = &command->facts;

	close_command(model, command);
	facts->latency = model->now - facts->ts;
	if (command->posted_ts && !facts->is_cancelled && !facts->kind->is_by_keys &&
	    !facts->is_older) {
		/* A reply that invalidates no key is most likely among the latest polled. */
		uint64_t reply_ts = command->reply_ts ?: command->qp->received_ts;

		command->reply_ts = reply_ts > command->posted_ts ? reply_ts : model->now;
		facts->in_host = facts->latency - (command->reply_ts - command->posted_ts);
	}
	command->awaits_retry = may_be_retried && await_retry(model, command);
	end_turns(model, command);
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

/* At most: the command, its data and its reply, each packet with an acknowledgement. */
static uint64_t count_packets(const struct qp *qp, uint64_t bytes)
{
	return 2 * (3 + bytes / (qp->path.mtu == UNKNOWN || !qp->path.mtu ? 256 : qp->path.mtu));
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
	port_of_qp(model, qp)->answers.storage_packets += count_packets(qp, command->facts.bytes);
	if (started)
		end_command(model, command,
			    qp->storage->user->is_nvme && IS_NVME_PATH_ERROR(record->status));
	else
		command_account(model, command);
}

void on_command(struct model *model, const struct ibtap_command_record *record)
{
	struct qp *qp = qp_find(model, device_of(model, &record->head), record->qp_num);

	/* A host may give up a command after its QP. */
	if (!qp || !qp->summary.destroyed_ts || record->head.type != IBTAP_EVENT_command_done)
		qp = qp_of(model, &record->head, record->qp_num);
	set_role(model, qp, record->role);
	if (!qp->storage || record->id == UNKNOWN || is_async_event_request(record))
		return;
	if (record->head.type == IBTAP_EVENT_command_existing)
		return list_command(model, qp, record);
	qp->storage->has_commands = true;
	if (record->head.type == IBTAP_EVENT_command_start)
		start_command(model, qp, record);
	else
		finish_command(model, qp, record);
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

	/* It answers a callback, so the latest message was no reply. */
	if (!command) {
		storage->awaited_replies++;
		storage->all_replied_ts = 0;
		return;
	}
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
	end_command(model, command, false);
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
	struct storage *storage = qp->storage;

	if (--storage->awaited_replies <= 0)
		storage->all_replied_ts = model->now;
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

void commands_forget(struct model *model, struct qp *qp)
{
	while (!TAILQ_EMPTY(&qp->storage->open))
		drop_command(model, TAILQ_FIRST(&qp->storage->open));
	qp->storage->key_count = qp->storage->awaited_replies = 0;
}

/* The RPC client sends its calls again on the next connection. */
static void lose_connection(struct model *model, struct command *command)
{
	command->facts.latency = elapsed(command->facts.ts, command->qp->end.ts ?: model->now);
	command->facts.is_cancelled = true;
	await_retry(model, command);
	if (command->facts.latency >= COMMAND_STALL_NS)
		end_turns(model, command);
}

/* After a rejected credential an RPC goes on under a new xid, and its first call has no end. */
static bool has_ended_unseen(const struct command *command)
{
	const struct storage *storage = command->qp->storage;

	return storage->user->calls_by_rpc && storage->all_replied_ts > command->started_ts;
}

void commands_end(struct model *model, struct qp *qp, bool is_outstanding)
{
	const struct host *host = qp->device->host;

	for (struct command *command; (command = TAILQ_FIRST(&qp->storage->open));) {
		bool is_by_keys = command->facts.id == UNKNOWN;
		/* The polls of an older recorder were hooked later than its posts. */
		bool is_known = is_by_keys ? is_visible(qp->owner, REQUESTS) &&
						     host->first_kernel_poll_ts &&
						     command->facts.ts > host->first_kernel_poll_ts
					   : is_visible(qp->owner, COMMAND_ENDS) &&
						     !lost_data_since(qp->owner, qp->epoch) &&
						     !has_ended_unseen(command);

		close_command(model, command);
		if (is_known && is_outstanding) {
			if (is_by_keys)
				name_by_keys(model, command);
			leave_outstanding(model, command, sight_end(qp->owner));
			continue;
		}
		if (is_known && !is_by_keys)
			lose_connection(model, command);
		command_release(model, command);
	}
	qp->storage->key_count = 0;
}
