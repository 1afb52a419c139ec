/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The lives of processes, and what they do between their requests. */
#include <signal.h>

#include "analysis/model/budget.h"
#include "analysis/model/control_times.h"
#include "analysis/model/groups.h"
#include "analysis/model/objects.h"
#include "analysis/model/processes.h"

void on_viewpoint(struct model *model, const struct ibtap_viewpoint_record *record)
{
	model->input->pid_namespace = record->pid_namespace;
	model->input->is_inspection = record->is_inspection;
}

static void start_process(struct model *model, struct owner *owner,
			  const struct ibtap_process_record *record)
{
	struct activity *activity = &owner->activity;

	if (activity->end_ts)
		return;
	activity->is_cut_off = false;
	activity->parent = record->parent;
	if (!activity->group)
		group_add(model, owner);
	if (model->input->is_inspection) {
		activity->is_inspected = true;
		activity->inspected_ts = model->now;
		activity->moved_in_inspection = false;
		return;
	}
	resume_sight(model, owner);
	owner->summary.has_outlived_recording = false;
	owner->hidden |= model->input->hidden;
	activity->input = model->input;
	activity->began_ts = activity->group->moved_ts = model->now;
	activity->moved_ts = 0;
	open_account(model, owner);
	LIST_ADD(&model->arena, &model->input->processes, owner);
}

static void begin_ending(struct model *model, struct owner *owner)
{
	struct activity *activity = &owner->activity;

	if (activity->end_ts || !activity->group)
		return;
	group_namesakes(model);
	ANNOUNCE(model, PROCESS_ENDS, .owner = owner);
	book_open_calls(model, owner);
	close_account(model, owner);
	activity->end_ts = model->now;
	group_remove(model, owner);
}

void on_process(struct model *model, const struct ibtap_process_record *record)
{
	struct owner *owner = owner_of(model, &record->head);

	if (record->head.type == IBTAP_EVENT_process_start)
		return start_process(model, owner, record);
	if (owner->exit_ts)
		return;
	for_each_item(qp, owner->qps)
		qp_note_process_end(model, qp);
	begin_ending(model, owner);
	owner->exit_ts = model->now;
	for_each_item(qp, owner->qps)
		qp_destroy(model, qp, END_WITH_PROCESS, ENDED_WITH_PROCESS);
}

void on_exit_status(struct model *model, const struct ibtap_exit_status_record *record)
{
	struct owner *owner = owner_of(model, &record->head);
	struct owner_summary *summary = &owner->summary;

	/* The launcher then kills every rank, and may well reach the caller last. */
	if (record->head.type == IBTAP_EVENT_job_abort) {
		owner->activity.has_aborted = true;
		owner->activity.abort_code = record->code;
		return begin_ending(model, owner);
	}
	summary->signal = FIELD(record, exit_status, signal);
	summary->exit_code =
		summary->signal == UNKNOWN ? FIELD(record, exit_status, code) : UNKNOWN;
}

bool has_ended_badly(const struct owner *owner)
{
	return owner->activity.has_aborted || owner->summary.signal != UNKNOWN ||
	       (owner->summary.exit_code && owner->summary.exit_code != UNKNOWN);
}

bool was_asked_to_end(const struct owner *owner)
{
	/* A handler may exit with the status that a shell gives for its signal. */
	uint32_t number = owner->summary.signal != UNKNOWN ? owner->summary.signal
							   : owner->summary.exit_code - 128;

	return !owner->activity.has_aborted &&
	       (number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT);
}

bool may_have_given_up(const struct owner *owner)
{
	return has_ended_badly(owner) && !was_asked_to_end(owner) &&
	       (owner->activity.has_aborted || owner->summary.signal == UNKNOWN ||
		owner->summary.signal == SIGABRT || owner->summary.signal == SIGALRM);
}

bool sleeps_in_poll(const struct activity *activity)
{
	return activity->state & IBTAP_ACTIVITY_ASLEEP &&
	       (strstr(activity->sleeps_in, "poll") || strstr(activity->sleeps_in, "select"));
}

void on_rank(struct model *model, const struct ibtap_rank_record *record)
{
	struct owner *owner = owner_of(model, &record->head);

	if (owner->summary.rank != UNKNOWN || FIELD(record, rank, rank) == UNKNOWN)
		return;
	set_rank(model, owner, record->rank);
	if (owner->activity.group)
		group_add_rank(model, owner);
}

/* A file with no proper end was still being written, or its ibtap was killed with the process. */
void end_input(struct model *model, struct input *input, bool is_whole)
{
	group_namesakes(model);
	for_each_item(owner, input->processes) {
		if (owner->activity.input != input || owner->activity.end_ts)
			continue;
		owner->activity.is_cut_off = !is_whole;
		ANNOUNCE(model, PROCESS_LEAVES, .owner = owner);
		book_open_calls(model, owner);
		close_account(model, owner);
		owner->summary.has_outlived_recording = owner->activity.input->has_ended_early;
		owner->unrecorded_ts = owner->activity.input->end_ts;
		owner->activity.input = NULL;
	}
}

uint64_t time_asleep(const struct model *model, const struct owner *owner)
{
	const struct activity *activity = &owner->activity;
	uint64_t since = MAX(activity->state_ts, activity->moved_ts);
	bool is_asleep = activity->state & (IBTAP_ACTIVITY_ASLEEP | IBTAP_ACTIVITY_IN_KERNEL);

	return activity->asleep_ns + (is_asleep ? model->now - since : 0);
}

void on_process_state(struct model *model, const struct ibtap_process_state_record *record)
{
	struct owner *owner = owner_of(model, &record->head);
	struct activity *activity = &owner->activity;
	size_t length;
	const char *function = ibtap_record_tail(&record->head, &length);

	if (!activity->group || activity->end_ts)
		return;
	if (record->activity & IBTAP_ACTIVITY_EXITING)
		return begin_ending(model, owner);
	/* An inspection may find a sleeper awake for a moment, so waking takes two looks. */
	activity->has_just_woken = model->input->is_inspection && !activity->has_just_woken &&
				   activity->state & IBTAP_ACTIVITY_ASLEEP &&
				   record->activity == IBTAP_ACTIVITY_RUNNING;
	if (activity->has_just_woken)
		return;
	if ((record->activity ^ activity->state) & ACTIVITY_KINDS) {
		activity->asleep_ns = time_asleep(model, owner);
		activity->state_ts = model->now;
	}
	activity->state = record->activity;
	activity->is_helper_watched = record->thread && record->thread != owner->summary.pid;
	activity->looked_ts = model->now;
	snprintf(activity->sleeps_in, sizeof(activity->sleeps_in), "%.*s", (int)length, function);
	ANNOUNCE(model, PROCESS_STATE, .owner = owner);
}

void on_process_node(struct model *model, const struct ibtap_process_node_record *record)
{
	owner_of(model, &record->head)->account.nodes |= 1ull << record->numa_node % 64;
}

char *format_activity(char *text, const struct activity *activity)
{
	const char *where = activity->sleeps_in[0] ? PHRASE(" (%s)", activity->sleeps_in) : "";

	if (activity->state & IBTAP_ACTIVITY_STOPPED)
		return format_phrase(text, "stopped");
	if (activity->state & IBTAP_ACTIVITY_FILE_IO)
		return format_phrase(text, "reading or writing files");
	if (activity->state & IBTAP_ACTIVITY_IN_KERNEL)
		return format_phrase(text, "blocked in the kernel%s", where);
	if (activity->state & IBTAP_ACTIVITY_ASLEEP)
		return format_phrase(text, "asleep%s%s", where,
				     activity->state & IBTAP_ACTIVITY_OTHERS_RUN
					     ? ", while other threads run"
					     : "");
	return format_phrase(text, activity->state & IBTAP_ACTIVITY_NAPPING
					   ? "waking from short sleeps"
					   : "running");
}

/* Signals have the same numbers on x86-64 and arm64. */
char *format_ending(char *text, const struct owner *owner)
{
	static const char *const names[] = {
		[SIGHUP] = "HUP",   [SIGINT] = "INT",	[SIGQUIT] = "QUIT", [SIGILL] = "ILL",
		[SIGTRAP] = "TRAP", [SIGABRT] = "ABRT", [SIGBUS] = "BUS",   [SIGFPE] = "FPE",
		[SIGKILL] = "KILL", [SIGUSR1] = "USR1", [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2",
		[SIGPIPE] = "PIPE", [SIGALRM] = "ALRM", [SIGTERM] = "TERM", [SIGXCPU] = "XCPU",
		[SIGXFSZ] = "XFSZ", [SIGSYS] = "SYS",
	};
	uint32_t number = owner->summary.signal;

	if (owner->activity.has_aborted)
		return format_phrase(text, "called MPI_Abort with code %d",
				     (int)owner->activity.abort_code);
	if (number < ARRAY_SIZE(names) && names[number])
		return format_phrase(text, "was killed by SIG%s", names[number]);
	if (number != UNKNOWN)
		return format_phrase(text, "was killed by signal %u", number);
	if (owner->summary.exit_code != UNKNOWN)
		return format_phrase(text, "exited with status %u", owner->summary.exit_code);
	return format_phrase(text, "ended, with a status that could not be read");
}
