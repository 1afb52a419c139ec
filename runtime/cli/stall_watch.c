/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The report runs in a child, on the file as it stands, so that the draining goes on. */
#include "cli/stall_watch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "analysis/analysis.h"
#include "analysis/model/thresholds.h"
#include "util/files.h"

#define COUNT_INTERVAL_NS (500 * NS_PER_MS)

enum {
	/* In that interval. Keep-alives and repeated datagrams go on in a job that hangs. */
	QUIET_RECORDS = 250,
	TIME_SHARE = 20,
};

struct question {
	const struct capture *capture;
	uint64_t since; /* when the traffic was last seen to move */
};

/* Answers how long the longest finding that still goes on has lasted. */
static void judge(const void *data)
{
	const struct question *question = data;
	struct analysis *analysis;
	struct words files = { 0 };
	uint64_t longest = 0;

	capture_list_files(question->capture, question->since, &files);
	if (analysis_run(&analysis, (const char *const *)files.at, files.count, NULL))
		return;
	for_each_item(finding, analysis->findings)
		if (finding->is_ongoing)
			longest = MAX(longest, finding->lost_ns);
	(void)!write(STDOUT_FILENO, &longest, sizeof(longest));
}

void stall_watch_begin(struct stall_watch *watch, uint64_t patience, const char *trace)
{
	char folder[PATH_MAX];

	*watch = (struct stall_watch){ .patience = patience };
	if (patience)
		path_format(watch->sign, "%s/.ibtap-checkpoint", path_folder(folder, trace));
}

static void end_judge(struct stall_watch *watch)
{
	if (watch->judge.pid)
		confined_end(&watch->judge);
	watch->judge.pid = 0;
}

static void remove_sign(struct stall_watch *watch)
{
	if (watch->has_made_sign)
		unlink(watch->sign);
	watch->has_made_sign = false;
}

void stall_watch_end(struct stall_watch *watch)
{
	end_judge(watch);
	remove_sign(watch);
}

/*
 * A recorder sees only its own ranks. While one of those writes files in place of RDMA, it keeps
 * touching a file beside its trace. Returns whether some recorder has since the last call.
 */
static bool is_checkpoint(struct stall_watch *watch, bool is_own)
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

static void count_moves(struct stall_watch *watch, uint64_t moves, bool has_file_io, uint64_t now)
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
static bool take_answer(struct stall_watch *watch, uint64_t now)
{
	uint64_t idle = elapsed(watch->moved_at + watch->patience, now), lasted = 0, pause;

	if (!confined_has_answer(&watch->judge))
		return false;
	confined_read(&watch->judge, &lasted, sizeof(lasted));
	end_judge(watch);
	pause = MAX(elapsed(MAX(lasted, SILENCE_MIN_NS), watch->patience),
		    MIN(idle / 8, watch->patience));
	watch->due =
		now + MAX(MAX(pause, COUNT_INTERVAL_NS / 2), (now - watch->asked_at) * TIME_SHARE);
	return lasted >= watch->patience && watch->busy_at < watch->asked_at;
}

bool stall_watch_sees_stall(struct stall_watch *watch, const struct capture *capture,
			    const struct user_source *programs)
{
	uint64_t now = ibtap_now();

	if (now - watch->counted_at >= COUNT_INTERVAL_NS)
		count_moves(watch, capture->moves, user_source_sees_file_io(programs), now);
	if (watch->judge.pid)
		return take_answer(watch, now);
	if (now >= watch->due && now - watch->busy_at >= watch->patience) {
		watch->asked_at = now;
		watch->judge = confined_start(
			judge, &(struct question){ capture, watch->busy_at - 2 * NS_PER_SECOND });
	}
	return false;
}
