/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds the programs that use RDMA without the library, so that the trace can say so. */
#include <signal.h>
#include "capture/user/user.h"
#include "util/units.h"

#define SCAN_EVERY_NS NS_PER_SECOND
/* A scan stalls the draining, so it is short. The next one starts again from the top. */
#define SCAN_FOR_NS (5 * NS_PER_MS)
#define DEPTH_MAX 32
#define REPORTS_PER_PASS 32768

void user_source_check_command(struct user_source *source, const char *command)
{
	const char *obstacle = preload_obstacle(command);

	if (!obstacle)
		return;
	source->saw_program = true;
	puller_notice(source->base.puller, IBTAP_SIDE_USER, NULL, IBTAP_NOTICE_NOT_VISIBLE,
		      "%s %s, so its verbs calls are not visible", command, obstacle);
}

static bool is_known(const struct user_source *source, uint32_t pid)
{
	for (size_t i = 0; i < source->unseen_count; i++)
		if (source->unseen[i] == pid)
			return true;
	return program_find(source, pid);
}

static void tell_unseen(struct user_source *source, uint32_t pid, unsigned int kind,
			const char *text)
{
	struct ibtap_origin origin = process_origin(pid);

	source->unseen[source->unseen_count++] = pid;
	puller_notice(source->base.puller, IBTAP_SIDE_USER, &origin, kind, "process %u %s", pid,
		      text);
}

/* One whose first call came before our sockets were in its container has given up on them. */
static void check_contained(struct user_source *source, uint32_t pid)
{
	offers_take(source);
	if (program_find(source, pid))
		return;
	if (user_source_invite(source, pid))
		tell_unseen(source, pid, IBTAP_NOTICE_NOT_VISIBLE,
			    PHRASE("is not recorded: it %s", ibtap_error()));
	else
		tell_unseen(source, pid, IBTAP_NOTICE_LEFT_OUT,
			    "is in a container, and is recorded only from now on");
}

static void check_process(struct user_source *source, uint32_t pid)
{
	struct mappings mappings;

	if (source->unseen_count == UNSEEN_MAX || is_known(source, pid))
		return;
	offers_listen_beside(source, pid);
	if (read_mappings(pid, &mappings) || !mappings.device)
		return;
	if (!mappings.data)
		tell_unseen(
			source, pid, IBTAP_NOTICE_NOT_VISIBLE,
			"uses RDMA without the preloaded library (it is static or setuid, or its environment was cleared), so its verbs calls are not visible");
	else if (process_namespace(pid, "net") != process_namespace(getpid(), "net") &&
		 uses_rdma_itself(pid))
		check_contained(source, pid);
}

static void scan_children(struct user_source *source, uint32_t parent, int depth)
{
	char path[64];
	FILE *children;
	uint32_t pid;

	snprintf(path, sizeof(path), "/proc/%u/task/%u/children", parent, parent);
	children = depth < DEPTH_MAX ? fopen(path, "re") : NULL;
	if (!children)
		return;
	while (fscanf(children, "%u", &pid) == 1) {
		check_process(source, pid);
		scan_children(source, pid, depth + 1);
		if (ibtap_now() - source->scanned > SCAN_FOR_NS && source->program_count)
			break;
	}
	fclose(children);
}

void unseen_scan(struct user_source *source)
{
	uint64_t now = ibtap_now(), waited = now - source->scanned;
	/* Until a program shows, a container may be starting, which our sockets should reach first.
	 */
	bool is_early = !source->saw_program && waited >= (now - source->started) / 4;

	if (waited < SCAN_EVERY_NS && !is_early)
		return;
	source->scanned = now;
	offers_leave_empty_networks(source);
	if (source->options.purpose == USER_RECORDS_COMMAND)
		scan_children(source, getpid(), 0);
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
			"no program used libibverbs or librdmacm in sight of the preloaded library");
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
	find_survivors(source->environment[PRELOAD_SETTINGS], tell_unrecorded_survivor, source);
}
