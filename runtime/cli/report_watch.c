/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The report runs in a child, on the file as it stands, so that the draining goes on. */
#include "cli/report_watch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "analysis/analysis.h"
#include "analysis/model/thresholds.h"
#include "util/files.h"

#define COUNT_INTERVAL_NS (500 * NS_PER_MS)
#define ASK_INTERVAL_NS NS_PER_SECOND
/* A retry that works withdraws a finding, so a failure must stand this long. */
#define CONFIRMATION_NS (2 * NS_PER_SECOND)

enum {
	/* In that interval. Keep-alives and repeated datagrams go on in a job that hangs. */
	QUIET_RECORDS = 250,
	TIME_SHARE = 20,
};

struct question {
	const struct capture *capture;
	uint64_t since; /* when the traffic was last seen to move */
};

struct answer {
	uint64_t stalled_ns; /* of the longest finding that still goes on */
	uint64_t slowest_ns; /* of the storage commands */
	char failure[32];    /* the cause of the first; or empty */
};

/*
 * A wait that still goes on may be a long step, until it has lasted as long as a stall. To a
 * recorder that lacks some of a job's ranks, another rank's checkpoint looks like a hang.
 */
static bool is_settled_failure(const struct analysis *analysis, const struct finding *finding)
{
	return finding->severity == SEVERITY_FAILURE &&
	       !(finding->kind == CAUSE_HANG && analysis->qps_to_unrecorded) &&
	       (!finding->is_ongoing || finding->lost_ns >= STALL_DEFAULT_NS);
}

static void judge(const void *data)
{
	const struct question *question = data;
	struct analysis *analysis;
	struct words files = { 0 };
	struct answer answer = { 0 };

	capture_list_files(question->capture, question->since, &files);
	if (analysis_run(&analysis, (const char *const *)files.at, files.count, NULL))
		return;
	for_each_item(finding, analysis->findings) {
		if (finding->is_ongoing)
			answer.stalled_ns = MAX(answer.stalled_ns, finding->lost_ns);
		if (!*answer.failure && is_settled_failure(analysis, finding))
			snprintf(answer.failure, sizeof(answer.failure), "%s", finding->cause);
	}
	answer.slowest_ns = analysis->slowest.count ? analysis->slowest.at[0]->latency : 0;
	(void)!write(STDOUT_FILENO, &answer, sizeof(answer));
}

void report_watch_begin(struct report_watch *watch, const struct until *until, const char *trace)
{
	char folder[PATH_MAX];

	*watch = (struct report_watch){ 0 };
	/* What went into a pipe cannot be read again. */
	if (destination_is_plain(trace))
		watch->until = *until;
	if (until->stall_ns)
		path_format(watch->sign, "%s/.ibtap-checkpoint", path_folder(folder, trace));
}

static void end_judge(struct report_watch *watch)
{
	if (watch->judge.pid)
		confined_end(&watch->judge);
	watch->judge.pid = 0;
}

static void remove_sign(struct report_watch *watch)
{
	if (watch->has_made_sign)
		unlink(watch->sign);
	watch->has_made_sign = false;
}

void report_watch_end(struct report_watch *watch)
{
	end_judge(watch);
	remove_sign(watch);
}

/*
 * A recorder sees only its own ranks. While one of those writes files in place of RDMA, it keeps
 * touching a file beside its trace. Returns whether some recorder has since the last call.
 */
static bool is_checkpoint(struct report_watch *watch, bool is_own)
{
	int file =
		open(watch->sign,
		     O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | (is_own ? O_CREAT : 0), 0644);
	struct stat status;
	bool is_new;

	if (file >= 0 && is_own)
		watch->has_made_sign |= !futimens(file, NULL);
	is_new = file >= 0 && !fstat(file, &status) &&
		 memcmp(&status.st_mtim, &watch->sign_time, sizeof(status.st_mtim));
	if (is_new)
		watch->sign_time = status.st_mtim;
	if (file >= 0)
		close(file);
	if (!is_own)
		remove_sign(watch);
	return is_new;
}

static void count_moves(struct report_watch *watch, uint64_t moves, bool has_file_io, uint64_t now)
{
	if (!watch->counted_at || moves != watch->moves)
		watch->moved_at = now;
	if (!watch->counted_at || moves - watch->moves > QUIET_RECORDS ||
	    is_checkpoint(watch, has_file_io && moves == watch->moves))
		watch->busy_at = now;
	watch->counted_at = now;
	watch->moves = moves;
}

/* It asks again once a stall could be long enough, and ever more seldom if a program idles. */
static uint64_t pause_for_stall(const struct report_watch *watch, uint64_t lasted, uint64_t now)
{
	uint64_t patience = watch->until.stall_ns, idle = elapsed(watch->moved_at + patience, now);

	return MAX(MAX(elapsed(MAX(lasted, SILENCE_MIN_NS), patience), MIN(idle / 8, patience)),
		   COUNT_INTERVAL_NS / 2);
}

static bool asks_always(const struct report_watch *watch)
{
	return watch->until.error || watch->until.slow_ns;
}

static const char *take_answer(struct report_watch *watch, uint64_t now)
{
	const struct until *until = &watch->until;
	uint64_t pause;
	struct answer answer = { 0 };

	if (!confined_has_answer(&watch->judge))
		return NULL;
	confined_read(&watch->judge, &answer, sizeof(answer));
	end_judge(watch);
	pause = asks_always(watch) ? ASK_INTERVAL_NS
				   : pause_for_stall(watch, answer.stalled_ns, now);
	watch->due = now + MAX(pause, (now - watch->asked_at) * TIME_SHARE);
	if (until->stall_ns && answer.stalled_ns >= until->stall_ns &&
	    watch->busy_at + until->stall_ns <= watch->asked_at)
		return "a stall";
	if (until->slow_ns && answer.slowest_ns > until->slow_ns)
		return "a slow storage command";
	watch->failed_at = *answer.failure ? watch->failed_at ?: now : 0;
	if (!until->error || !watch->failed_at || now - watch->failed_at < CONFIRMATION_NS)
		return NULL;
	snprintf(watch->cause, sizeof(watch->cause), "a failure, %s", answer.failure);
	return watch->cause;
}

const char *report_watch_step(struct report_watch *watch, const struct capture *capture,
			      const struct user_source *programs)
{
	uint64_t now = ibtap_now(), patience = watch->until.stall_ns;

	if (patience && now - watch->counted_at >= COUNT_INTERVAL_NS)
		count_moves(watch, capture->moves, user_source_sees_file_io(programs), now);
	if (watch->judge.pid)
		return take_answer(watch, now);
	if (now >= watch->due &&
	    (asks_always(watch) || (patience && now - watch->busy_at >= patience))) {
		/* What is newer than the latest question may have begun well before it. */
		uint64_t since = asks_always(watch) ? elapsed(2 * STALL_DEFAULT_NS, watch->asked_at)
						    : UINT64_MAX;

		watch->asked_at = now;
		watch->judge = confined_start(
			judge,
			&(struct question){
				capture, patience ? MIN(since, watch->busy_at - 2 * NS_PER_SECOND)
						  : since });
	}
	return NULL;
}
