/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds the programs that use RDMA without the library, so that the trace can say so. */
#include <fcntl.h>
#include <signal.h>
#include "capture/user/user.h"
#include "util/units.h"

/* Scans take one part in so many of our time, but come once a second at least. */
#define SCAN_SHARE 200
#define SCAN_PAUSE_MAX_NS NS_PER_SECOND
/* A scan stalls the draining, so it is short. The next one takes the processes that are left. */
#define SCAN_FOR_NS (5 * NS_PER_MS)
#define REPORTS_PER_PASS 32768

/* Every process that the command starts inherits this, unless it changes its environment. */
static const char *our_setting(const struct user_source *source)
{
	return source->environment[PRELOAD_SETTINGS];
}

void user_source_check_command(struct user_source *source, const char *command)
{
	const char *obstacle = preload_obstacle(command);

	relatives_update(&source->relatives, our_setting(source));
	if (!obstacle)
		return;
	source->saw_program = true;
	puller_notice(source->base.puller, IBTAP_SIDE_USER, NULL, IBTAP_NOTICE_NOT_VISIBLE,
		      "%s %s, so its verbs calls are not visible", command, obstacle);
}

static void tell_unseen(struct user_source *source, struct relative *process, unsigned int kind,
			const char *text)
{
	struct ibtap_origin origin = process_origin(process->pid);

	process->is_reported = true;
	if (source->unseen_count++ < UNSEEN_MAX)
		puller_notice(source->base.puller, IBTAP_SIDE_USER, &origin, kind,
			      "process %u (%.*s) %s", origin.pid, IBTAP_NAME_SIZE, origin.owner,
			      text);
}

/* One whose first call came before our sockets were in its container has given up on them. */
static void check_contained(struct user_source *source, struct relative *process)
{
	offers_take(source);
	if (program_find(source, process->pid))
		return;
	if (user_source_invite(source, process->pid))
		tell_unseen(source, process, IBTAP_NOTICE_NOT_VISIBLE,
			    PHRASE("is not recorded: it %s", ibtap_error()));
	else
		tell_unseen(source, process, IBTAP_NOTICE_LEFT_OUT,
			    "is in a container, and is recorded only from now on");
}

/* Returns words that fit after "process 7 ", or NULL if the library sees all. */
static const char *what_library_misses(const struct user_source *source, uint32_t pid,
				       struct control_block *block)
{
	if (control_block_misses_a_device(block, pid))
		return "has opened a device past the preloaded library, so its verbs calls on that device are not visible: libibverbs is linked in statically, or was loaded with RTLD_DEEPBIND or dlmopen";
	if (!block->content.serial && !process_has_setting(pid, our_setting(source)) &&
	    control_block_reread(block))
		return "uses RDMA, and is not recorded: it was started without " IBTAP_HANDOVER_VARIABLE;
	return NULL;
}

static void check_with_library(struct user_source *source, struct relative *process)
{
	struct control_block block;
	const char *missed = control_block_open(&block, process->pid, O_RDONLY)
				     ? NULL
				     : what_library_misses(source, process->pid, &block);

	control_block_close(&block);
	if (missed)
		tell_unseen(source, process, IBTAP_NOTICE_NOT_VISIBLE, missed);
}

static void check_unrecorded(struct user_source *source, struct relative *process)
{
	uint32_t pid = process->pid;
	struct mappings mappings;

	offers_listen_beside(source, pid);
	if (read_mappings(pid, &mappings) || !mappings.device)
		return;
	if (!mappings.data)
		tell_unseen(
			source, process, IBTAP_NOTICE_NOT_VISIBLE,
			PHRASE("uses RDMA without the preloaded library, so its verbs calls are not visible: it %s",
			       why_not_preloaded(pid)));
	else if (process_namespace(pid, "net") != process_namespace(getpid(), "net") &&
		 uses_rdma_itself(pid))
		check_contained(source, process);
	else
		check_with_library(source, process);
}

static void check_process(struct user_source *source, struct relative *process)
{
	if (!program_find(source, process->pid))
		check_unrecorded(source, process);
	else if (count_open_devices(process->pid))
		check_with_library(source, process);
}

/*
 * A young process is looked at often, since it may not live long. A look takes its memory lock, so
 * the looks at a recorded one become ever rarer.
 */
static void plan_next_look(const struct user_source *source, struct relative *process)
{
	uint64_t now = ibtap_now(), pause = (now - process->found) / 4;

	if (pause > SCAN_PAUSE_MAX_NS && !program_find(source, process->pid))
		pause = SCAN_PAUSE_MAX_NS;
	process->due = now + pause;
}

#define for_each_descendant(process, source)                                                     \
	for (struct relative *process = (source)->relatives.at;                                  \
	     process && process < (source)->relatives.at + (source)->relatives.count; process++) \
		if (process->kinship == KIN_DESCENDANT)

static void scan_descendants(struct user_source *source)
{
	uint64_t began;

	relatives_update(&source->relatives, our_setting(source));
	began = ibtap_now();
	for_each_descendant(process, source) {
		if (process->is_reported || process->due > began)
			continue;
		check_process(source, process);
		plan_next_look(source, process);
		if (ibtap_now() - began > SCAN_FOR_NS && source->program_count)
			break;
	}
}

void unseen_scan(struct user_source *source)
{
	uint64_t now = ibtap_now(), waited = now - source->scanned, began;
	/* Until a program shows, a container may be starting, which our sockets should reach first.
	 */
	bool is_early = !source->saw_program && waited >= (now - source->started) / 4;

	if (waited < source->scan_pause && waited < SCAN_PAUSE_MAX_NS && !is_early)
		return;
	source->scanned = now;
	began = ibtap_clock(CLOCK_THREAD_CPUTIME_ID);
	offers_leave_empty_networks(source);
	if (source->options.purpose == USER_RECORDS_COMMAND)
		scan_descendants(source);
	source->scan_pause = (ibtap_clock(CLOCK_THREAD_CPUTIME_ID) - began) * SCAN_SHARE;
}

static void take_report(struct user_source *source, const struct ibtap_miss_report *report)
{
	struct ibtap_origin origin = { .pid = report->pid };
	char reason[MISS_TEXT_SIZE];

	source->saw_program = true;
	ibtap_set_name(origin.owner, report->owner, sizeof(report->owner));
	if (report->calls && is_possible_count(source, report->calls))
		emit_gap(source, &origin, IBTAP_EVENT_skipped, report->calls, source->started,
			 ibtap_now());
	if (!report->calls && source->misses.programs[report->miss] == 1)
		puller_notice(source->base.puller, IBTAP_SIDE_USER, &origin,
			      IBTAP_NOTICE_NOT_VISIBLE, "process %u is not wholly recorded: %s",
			      origin.pid, miss_reason(reason, report->miss, report->error));
}

void unseen_take_reports(struct user_source *source)
{
	struct ibtap_miss_report report;

	for (int i = 0; i < REPORTS_PER_PASS && misses_next(&source->misses, &report); i++)
		if (report.miss != IBTAP_MISS_NO_SEGMENT)
			take_report(source, &report);
}

/* "At least", since a report is lost if the pipe is full. */
void unseen_finish(struct user_source *source)
{
	char reason[MISS_TEXT_SIZE];

	relatives_free(&source->relatives);
	if (source->unseen_count > UNSEEN_MAX)
		puller_notice(source->base.puller, IBTAP_SIDE_USER, NULL, IBTAP_NOTICE_NOT_VISIBLE,
			      "%zu more processes were not wholly recorded",
			      source->unseen_count - UNSEEN_MAX);
	unseen_take_reports(source);
	for (unsigned int miss = 0; miss < IBTAP_MISSES; miss++)
		if (miss != IBTAP_MISS_NO_SEGMENT && source->misses.programs[miss] > 1)
			puller_notice(source->base.puller, IBTAP_SIDE_USER, NULL,
				      IBTAP_NOTICE_NOT_VISIBLE,
				      "at least %" PRIu64 " processes are not wholly recorded: %s",
				      source->misses.programs[miss], miss_reason(reason, miss, 0));
	if (source->environment[0] && !source->saw_program && !source->unseen_count)
		puller_notice(
			source->base.puller, IBTAP_SIDE_USER, NULL, IBTAP_NOTICE_NOT_VISIBLE,
			"no program used libibverbs or librdmacm in sight of the preloaded library; a short run of one that is static, or was started without ibtap's LD_PRELOAD, would not have shown");
}

static void tell_survivor(struct user_source *source, const struct ibtap_origin *origin)
{
	source->saw_program = true;
	puller_notice(source->base.puller, IBTAP_SIDE_USER, origin, IBTAP_NOTICE_ENDED_EARLY,
		      "process %u (%.*s) " SURVIVOR_EXPLANATION, origin->pid, IBTAP_NAME_SIZE,
		      origin->owner);
}

static void tell_unrecorded_survivor(void *source, const struct ibtap_origin *origin)
{
	if (!program_find(source, origin->pid))
		tell_survivor(source, origin);
}

/* Those that find_survivors cannot know, since they have changed their environments. */
static void check_survivors(struct user_source *source)
{
	relatives_update(&source->relatives, our_setting(source));
	for_each_descendant(process, source) {
		struct ibtap_origin origin;

		if (!process->is_reported)
			check_process(source, process);
		if (!uses_rdma_itself(process->pid) ||
		    process_has_setting(process->pid, our_setting(source)))
			continue;
		origin = process_origin(process->pid);
		tell_unrecorded_survivor(source, &origin);
	}
}

void user_source_command_ended(struct user_source *source, const char *command, int status)
{
	if (status == 128 + SIGSYS) {
		source->saw_program = true;
		puller_notice(source->base.puller, IBTAP_SIDE_USER, NULL, IBTAP_NOTICE_NOT_VISIBLE,
			      "%.100s " SIGSYS_EXPLANATION, command);
	}
	programs_catch_up(source);
	for (const struct program *program = source->programs; program; program = program->next)
		if (!program->ended)
			tell_survivor(source, &program->origin);
	find_survivors(our_setting(source), tell_unrecorded_survivor, source);
	check_survivors(source);
}
