/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The lives of processes, and what they do between their requests. */
#include <signal.h>

#include "analysis/model/model.h"

void on_viewpoint(struct model *model, const struct ibtap_viewpoint_record *record)
{
	model->input->pid_namespace = record->pid_namespace;
	model->input->is_inspection = record->is_inspection;
}

static void start_process(struct model *model, struct owner *owner,
			  const struct ibtap_process_record *record)
{
	struct conduct *conduct = &owner->conduct;

	if (conduct->end_ts)
		return;
	conduct->is_cut_off = false;
	conduct->parent = record->parent;
	if (!conduct->group)
		group_add(model, owner);
	if (model->input->is_inspection) {
		conduct->is_inspected = true;
		conduct->inspected_ts = model->now;
		conduct->moved_in_inspection = false;
		return;
	}
	resume_sight(model, owner);
	owner->summary.has_outlived_recording = false;
	conduct->input = model->input;
	conduct->began_ts = conduct->group->moved_ts = model->now;
	conduct->moved_ts = 0;
	LIST_ADD(&model->arena, &model->input->processes, owner);
}

static void begin_ending(struct model *model, struct owner *owner)
{
	struct conduct *conduct = &owner->conduct;

	if (conduct->end_ts || !conduct->group)
		return;
	ANNOUNCE(model, PROCESS_ENDS, .owner = owner);
	conduct->end_ts = model->now;
	group_remove(model, owner);
}

void on_process(struct model *model, const struct ibtap_process_record *record)
{
	struct owner *owner = owner_of(model, &record->head);

	if (record->head.type == IBTAP_EVENT_process_start)
		return start_process(model, owner, record);
	if (owner->exit_ts)
		return;
	for (size_t i = 0; i < owner->qps.count; i++)
		qp_note_process_end(model, owner->qps.at[i]);
	begin_ending(model, owner);
	owner->exit_ts = model->now;
	for (size_t i = 0; i < owner->qps.count; i++)
		qp_destroy(model, owner->qps.at[i], ENDED_WITH_PROCESS);
}

void on_exit_status(struct model *model, const struct ibtap_exit_status_record *record)
{
	struct owner_summary *owner = &owner_of(model, &record->head)->summary;

	owner->signal = FIELD(record, exit_status, signal);
	owner->exit_code = owner->signal == UNKNOWN ? FIELD(record, exit_status, code) : UNKNOWN;
}

bool has_ended_badly(const struct owner *owner)
{
	return owner->summary.signal != UNKNOWN ||
	       (owner->summary.exit_code && owner->summary.exit_code != UNKNOWN);
}

bool was_asked_to_end(const struct owner *owner)
{
	/* A handler may exit with the status that a shell gives for its signal. */
	uint32_t number = owner->summary.signal != UNKNOWN ? owner->summary.signal
							   : owner->summary.exit_code - 128;

	return number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT;
}

bool sleeps_in_poll(const struct conduct *conduct)
{
	return conduct->activity & IBTAP_ACTIVITY_ASLEEP &&
	       (strstr(conduct->sleeps_in, "poll") || strstr(conduct->sleeps_in, "select"));
}

void on_rank(struct model *model, const struct ibtap_rank_record *record)
{
	struct owner *owner = owner_of(model, &record->head);

	if (owner->summary.rank != UNKNOWN || FIELD(record, rank, rank) == UNKNOWN)
		return;
	set_rank(model, owner, record->rank);
	if (owner->conduct.group)
		group_add_rank(model, owner);
}

/* A file with no proper end was still being written, or its ibtap was killed with the process. */
void end_input(struct model *model, struct input *input, bool is_whole)
{
	for (size_t i = 0; i < input->processes.count; i++) {
		struct owner *owner = input->processes.at[i];

		if (owner->conduct.input != input || owner->conduct.end_ts)
			continue;
		owner->conduct.is_cut_off = !is_whole;
		ANNOUNCE(model, PROCESS_LEAVES, .owner = owner);
		owner->conduct.input = NULL;
		owner->summary.has_outlived_recording = input->has_ended_early;
		owner->unrecorded_ts = input->end_ts;
	}
}

uint64_t time_asleep(const struct model *model, const struct owner *owner)
{
	const struct conduct *conduct = &owner->conduct;
	uint64_t since =
		conduct->activity_ts > conduct->moved_ts ? conduct->activity_ts : conduct->moved_ts;
	bool is_asleep = conduct->activity & (IBTAP_ACTIVITY_ASLEEP | IBTAP_ACTIVITY_IN_KERNEL);

	return conduct->asleep_ns + (is_asleep ? model->now - since : 0);
}

void on_process_state(struct model *model, const struct ibtap_process_state_record *record)
{
	struct owner *owner = owner_of(model, &record->head);
	struct conduct *conduct = &owner->conduct;
	size_t length;
	const char *function = ibtap_record_tail(&record->head, &length);

	if (!conduct->group || conduct->end_ts)
		return;
	if (record->activity & IBTAP_ACTIVITY_EXITING)
		return begin_ending(model, owner);
	if ((record->activity ^ conduct->activity) & ACTIVITY_KINDS) {
		conduct->asleep_ns = time_asleep(model, owner);
		conduct->activity_ts = model->now;
	}
	conduct->activity = record->activity;
	conduct->looked_ts = model->now;
	snprintf(conduct->sleeps_in, sizeof(conduct->sleeps_in), "%.*s", (int)length, function);
	ANNOUNCE(model, PROCESS_STATE, .owner = owner);
}

void note_move(struct model *model, struct qp *qp)
{
	struct conduct *conduct = &qp->owner->conduct;
	struct group *group = conduct->group;

	if (!group || (is_datagram_qp(qp) && conduct->has_connected_traffic))
		return;
	if (model->input->is_inspection) {
		conduct->moved_in_inspection = true;
		return;
	}
	if (model->now - conduct->moved_ts >= PAUSE_MIN_NS)
		ANNOUNCE(model, OWNER_MOVES, .owner = qp->owner);
	conduct->has_connected_traffic |= !is_datagram_qp(qp);
	conduct->moved_ts = group->moved_ts = model->now;
	conduct->wait_ts = conduct->asleep_ns = conduct->neglect_ns = 0;
	group->moves++;
}

/* While UCX's program sleeps, a thread of its own still polls for datagrams. */
void note_empty_poll(struct model *model, struct owner *owner, const struct cq *cq)
{
	struct conduct *conduct = &owner->conduct;

	if (cq && !cq->serves_connections && conduct->has_connected_traffic)
		return;
	conduct->wait_ts = conduct->wait_ts ?: model->now;
	conduct->polled_ts = model->now;
}

char *format_activity(char *text, const struct conduct *conduct)
{
	const char *where = conduct->sleeps_in[0] ? PHRASE(" (%s)", conduct->sleeps_in) : "";

	if (conduct->activity & IBTAP_ACTIVITY_STOPPED)
		return format_phrase(text, "stopped");
	if (conduct->activity & IBTAP_ACTIVITY_FILE_IO)
		return format_phrase(text, "reading or writing files");
	if (conduct->activity & IBTAP_ACTIVITY_IN_KERNEL)
		return format_phrase(text, "blocked in the kernel%s", where);
	if (conduct->activity & IBTAP_ACTIVITY_ASLEEP)
		return format_phrase(text, "asleep%s%s", where,
				     conduct->activity & IBTAP_ACTIVITY_OTHERS_RUN
					     ? ", while other threads run"
					     : "");
	return format_phrase(text, conduct->activity & IBTAP_ACTIVITY_NAPPING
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

	if (number < ARRAY_SIZE(names) && names[number])
		return format_phrase(text, "was killed by SIG%s", names[number]);
	if (number != UNKNOWN)
		return format_phrase(text, "was killed by signal %u", number);
	if (owner->summary.exit_code != UNKNOWN)
		return format_phrase(text, "exited with status %u", owner->summary.exit_code);
	return format_phrase(text, "ended, with a status that could not be read");
}
