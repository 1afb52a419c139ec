/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Takes up processes that are already running: to record them, or only to look at them. */
#include <fcntl.h>
#include <sys/mman.h>

#include "abi/rank.h"
#include "abi/seccomp.h"
#include "capture/user/user.h"
#include "util/files.h"
#include "util/units.h"

/* What a uid looks like in a user namespace that has no number for it. */
#define OVERFLOW_UID 65534

static void emit_rank(const struct program *program, uint32_t rank)
{
	union ibtap_any_record record;

	program_begin_record(program, &record, IBTAP_EVENT_process_rank, program->started);
	IBTAP_SET(&record.rank, rank, rank, rank);
	puller_emit(program->source->base.puller, &record.head);
}

/* The library's offer, made from /proc in its place. */
static struct program *add_running(struct user_source *source, const struct process_status *status)
{
	struct ibtap_offer offer = { .parent = status->parent };
	size_t size = 0;
	char *command = file_read(PHRASE("/proc/%u/cmdline", status->pid), &size);
	struct program *program;

	for (size_t i = 0; command && i + 1 < size && i + 1 < sizeof(offer.command); i++)
		offer.command[i] = command[i] ?: ' ';
	free(command);
	ibtap_set_name(offer.owner, status->name, sizeof(status->name));
	program = program_add(source, &(struct ucred){ status->pid, status->uid, status->gid },
			      &offer);
	source->saw_program = true;
	if (!program)
		ibtap_fail(ENOSPC, "is past the limit of %d processes", PROGRAMS_MAX);
	return program;
}

static void take_listed(void *data, union ibtap_any_record *record)
{
	struct program *program = data;
	struct ibtap_origin origin = program->origin;

	memcpy(origin.device, record->head.origin.device, IBTAP_NAME_SIZE);
	record->head.origin = origin;
	record->head.side = IBTAP_SIDE_USER;
	record->head.ts = program->started;
	following_hear(program, record, true);
	puller_emit(program->source->base.puller, &record->head);
}

static void take_listings(struct program *program, struct control_block *block, uint32_t own_pid)
{
	if (!control_block_reread(block) ||
	    !control_block_list(block, own_pid, take_listed, program))
		PROGRAM_NOTICE(program, LEFT_OUT, "has queues that %s", "could not be listed");
	if (block->content.rank)
		emit_rank(program, block->content.rank - 1);
	if (block->content.is_bypassed)
		PROGRAM_NOTICE(program, NOT_VISIBLE, "drives some queues itself, %s",
			       "whose requests are not visible");
}

static uint32_t own_uid_as_seen_by(uint32_t pid)
{
	FILE *map = fopen(PHRASE("/proc/%u/uid_map", pid), "re");
	uint32_t inside, outside, count, uid = OVERFLOW_UID;

	while (map && fscanf(map, "%u %u %u", &inside, &outside, &count) == 3)
		if (geteuid() - outside < count)
			uid = inside + geteuid() - outside;
	if (map)
		fclose(map);
	return process_namespace(pid, "user") == process_namespace(getpid(), "user") ? geteuid()
										     : uid;
}

static int check_free(const struct user_source *source, uint32_t pid,
		      struct ibtap_control_block *block)
{
	char *socket = block->invitation.socket;

	socket[sizeof(block->invitation.socket) - 1] = 0;
	if (block->serial && *socket && strcmp(socket, source->socket) &&
	    (file_contains(PHRASE("/proc/%u/net/unix", pid), socket) ||
	     file_contains("/proc/self/net/unix", socket)))
		return ibtap_fail(EBUSY, "is being recorded by another ibtap");
	return 0;
}

/* Counting has survived the process's filters, but recording makes other system calls too. */
static int check_filters(uint32_t pid)
{
	char *vouched = process_variable(pid, IBTAP_SECCOMP_VARIABLE);
	bool is_trusted = vouched || getenv(IBTAP_SECCOMP_VARIABLE) ||
			  ibtap_seccomp_filters(PHRASE("/proc/%u/status", pid)) <=
				  ibtap_seccomp_filters(IBTAP_OWN_STATUS);

	free(vouched);
	if (is_trusted)
		return 0;
	return ibtap_fail(
		EPERM,
		"has a seccomp filter, which might kill it for the library's system calls; if the filter allows those in programs.md, as Docker's default does, run ibtap with " IBTAP_SECCOMP_VARIABLE
		"=all");
}

static struct ibtap_invitation invitation_for(const struct user_source *source, uint32_t pid)
{
	struct ibtap_invitation invitation = { .uid = own_uid_as_seen_by(pid),
					       .buffer_size = source->options.buffer_size,
					       .counts_ticks = source->counts_ticks,
					       .control_only = source->options.control_only,
					       .no_stacks = source->options.no_stacks };

	strcpy(invitation.secret, source->secret);
	strcpy(invitation.socket, source->socket);
	return invitation;
}

/* The listing comes after the invitation, so that no queue is made between the two. */
static int invite(struct user_source *source, const struct process_status *status,
		  struct control_block *block)
{
	struct ibtap_invitation invitation = invitation_for(source, status->pid);
	struct program *program;
	int error = check_free(source, status->pid, &block->content) ?:
		    check_filters(status->pid)			   ?:
		    offers_listen_beside(source, status->pid);

	if (error)
		return error;
	program = add_running(source, status);
	if (!program)
		return -ENOSPC;
	error = control_block_invite(block, &invitation);
	if (error) {
		program->ended = ibtap_now();
		return error;
	}
	take_listings(program, block, status->own_pid);
	PROGRAM_NOTICE(program, KEYS_HIDDEN, "may have keys and address handles that %s",
		       "are older than the recording, and so not visible");
	program->control_block = *block;
	block->memory = -1;
	return 0;
}

int user_source_invite(struct user_source *source, uint32_t pid)
{
	struct process_status status;
	struct control_block block;
	int error;

	if (!process_read_status(pid, &status))
		return ibtap_fail(ESRCH, "does not exist");
	if (program_find(source, status.pid))
		return 0;
	error = control_block_open(&block, status.pid, O_RDWR) ?: invite(source, &status, &block);
	control_block_close(&block);
	return error;
}

/* The value lasts until the next call. */
static const char *variable_of(const char *name, const void *pid)
{
	static char *value;

	free(value);
	return value = process_variable(*(const uint32_t *)pid, name);
}

int user_source_observe(struct user_source *source, uint32_t pid)
{
	struct process_status status;
	struct program *program;
	struct control_block block;
	uint32_t rank;
	int error;

	if (!process_read_status(pid, &status))
		return ibtap_fail(ESRCH, "does not exist");
	if (program_find(source, status.pid))
		return 0;
	program = add_running(source, &status);
	if (!program)
		return -ENOSPC;
	error = control_block_open(&block, status.pid, O_RDONLY);
	if (!error)
		take_listings(program, &block, status.own_pid);
	else if (error != -ENOENT)
		PROGRAM_NOTICE(program, LEFT_OUT, "%s", ibtap_error());
	if (!block.content.rank && ibtap_find_rank(variable_of, &status.pid, &rank))
		emit_rank(program, rank);
	control_block_close(&block);
	return 0;
}

void running_check(struct program *program)
{
	if (program->control_block.memory < 0 || program->ended ||
	    control_block_reread(&program->control_block))
		return;
	control_block_close(&program->control_block);
	if (!process_has_memory(program->origin.pid))
		return;
	program->ended = ibtap_now();
	program->has_execed = true;
	PROGRAM_NOTICE(program, ENDED_EARLY, "ran another program, %s", "which is not recorded");
}

/* Otherwise a program that outlives the recording would go on filling its rings. */
void running_dismiss(struct program *program)
{
	if (program->source->options.purpose == USER_OBSERVES || program->ended ||
	    program->is_dismissed ||
	    (program->control_block.memory < 0 &&
	     control_block_open(&program->control_block, program->origin.pid, O_RDWR)))
		return;
	program->is_dismissed =
		control_block_dismiss(&program->control_block, program->source->secret);
	control_block_close(&program->control_block);
}

/* Under strict overcommit, a thread that is still writing a record might be refused its page. */
void running_free_ring(const struct user_ring *ring)
{
	if (ring->program->is_dismissed && !file_contains("/proc/sys/vm/overcommit_memory", "2") &&
	    !mprotect(ring->memory, ring->size, PROT_READ | PROT_WRITE))
		madvise(ring->memory, ring->size, MADV_REMOVE);
}
