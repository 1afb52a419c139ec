/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The report runs in a child, on the file as it stands, so that the draining goes on. */
#include "cli/stall_watch.h"

#include "analysis/analysis.h"

enum {
	/* Keep-alives and repeated datagrams go on in a job that hangs. */
	QUIET_RECORDS_PER_SECOND = 500,
	TIME_SHARE = 20,
};

struct question {
	const struct capture *capture;
	uint64_t since; /* when the traffic was last seen to move */
	uint64_t patience;
};

static void judge(const void *data)
{
	const struct question *question = data;
	struct analysis *analysis;
	struct words files = { 0 };
	bool is_stalled = false;

	capture_list_files(question->capture, question->since, &files);
	if (analysis_run(&analysis, (const char *const *)files.at, files.count, NULL))
		return;
	for (size_t i = 0; i < analysis->findings.count; i++)
		is_stalled |= analysis->findings.at[i]->is_ongoing &&
			      analysis->findings.at[i]->lost_ns >= question->patience;
	(void)!write(STDOUT_FILENO, &is_stalled, sizeof(is_stalled));
}

void stall_watch_end(struct stall_watch *watch)
{
	if (watch->judge.pid)
		confined_end(&watch->judge);
	watch->judge.pid = 0;
}

/* An idle program is asked about ever more seldom, but at least once in each `patience`. */
static bool take_answer(struct stall_watch *watch, uint64_t now)
{
	uint64_t pause = (now - watch->busy_at) / 8, cost = (now - watch->asked_at) * TIME_SHARE;
	bool is_stalled = false;

	if (!confined_has_answer(&watch->judge))
		return false;
	confined_read(&watch->judge, &is_stalled, sizeof(is_stalled));
	stall_watch_end(watch);
	pause = pause < watch->patience ? pause : watch->patience;
	watch->due = now + (pause > cost ? pause : cost);
	return is_stalled && watch->busy_at < watch->asked_at;
}

bool stall_watch_sees_stall(struct stall_watch *watch, const struct capture *capture)
{
	uint64_t now = ibtap_now();

	if (now - watch->counted_at >= NS_PER_SECOND) {
		if (!watch->counted_at || capture->moves - watch->moves > QUIET_RECORDS_PER_SECOND)
			watch->busy_at = now;
		watch->counted_at = now;
		watch->moves = capture->moves;
	}
	if (watch->judge.pid)
		return take_answer(watch, now);
	if (now >= watch->due && now - watch->busy_at >= watch->patience) {
		watch->asked_at = now;
		watch->judge = confined_start(
			judge, &(struct question){ capture, watch->busy_at - 2 * NS_PER_SECOND,
						   watch->patience });
	}
	return false;
}
