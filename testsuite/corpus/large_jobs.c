/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Synthetic jobs with a file for each rank: a job ten times as large gets the same verdict, and one
 * of 5,000 ranks names its one crash. PROPERTY_SEED chooses other sizes and victims.
 */
#include <signal.h>
#include <sys/resource.h>
#include "analysis/analysis.h"
#include "analysis/script.h"
#include "lib/tap.h"

enum {
	RANKS_PER_HOST = 8,
	STEPS = 12,
	VERDICT_SIZE = 256,
};

#define CONNECT_TS (2 * NS_PER_SECOND)
#define FIRST_STEP_TS (3 * NS_PER_SECOND)
#define STEP_NS (250 * MS)
#define MISHAP_TS (FIRST_STEP_TS + STEPS * STEP_NS)
#define LOOK_NS (50 * MS)

enum shape {
	RING, /* each rank writes to the next */
	STAR, /* all write to the victim */
};

enum mishap {
	NO_MISHAP,
	CRASH,	 /* those that write to the victim run out of retries, and all exit with 1 */
	STOP,	 /* the others poll until the job's time limit */
	SLOWNESS /* the victim computes in every step, while the others poll */
};

struct job {
	enum shape shape;
	enum mishap mishap;
	uint32_t ranks, victim;
};

static uint32_t target_of(const struct job *job, uint32_t rank)
{
	return job->shape == STAR && rank != job->victim ? job->victim : (rank + 1) % job->ranks;
}

/* A rank writes on QP 17, and takes the writes of rank N on QP 100 + N. Each has its own card. */
static struct actor end_of(struct trace *trace, uint32_t rank, uint32_t qp_num)
{
	static const char *const cards[RANKS_PER_HOST] = { "mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3",
							   "mlx5_4", "mlx5_5", "mlx5_6", "mlx5_7" };
	uint32_t slot = rank % RANKS_PER_HOST;

	return (struct actor){ trace,	 100 + slot,  100 + slot,  qp_num,
			       rank + 1, cards[slot], IBTAP_QPT_RC };
}

static void make_end(struct actor own, struct actor peer, bool connects)
{
	if (!connects)
		return qp(&own, IBTAP_EVENT_qp_create);
	begin_connection(&own, &peer);
	SET(qp_change, timeout, 14);
	SET(qp_change, retry_cnt, 7);
	emit(&own);
}

static void make_ends(const struct job *job, struct trace *trace, uint32_t rank, bool connects)
{
	make_end(end_of(trace, rank, 17), end_of(NULL, target_of(job, rank), 100 + rank), connects);
	for (uint32_t writer = 0; writer < job->ranks; writer++)
		if (target_of(job, writer) == rank)
			make_end(end_of(trace, rank, 100 + writer), end_of(NULL, writer, 17),
				 connects);
}

/* What the recorder sees of a process until `end`. */
static void spend(const struct actor *own, uint64_t end, uint32_t activity, bool polls)
{
	for (; now + LOOK_NS < end; now += LOOK_NS) {
		begin(own, IBTAP_EVENT_process_state);
		SET(process_state, activity, activity);
		emit(own);
		if (!polls)
			continue;
		begin(own, IBTAP_EVENT_empty_polls);
		SET(cq_call, cq, 1);
		SET(cq_call, count, 100);
		emit(own);
	}
	now = end;
}

static void end_process(const struct actor *own, uint32_t code, uint32_t signal)
{
	begin(own, IBTAP_EVENT_exit_status);
	if (signal)
		SET(exit_status, signal, signal);
	else
		SET(exit_status, code, code);
	emit(own);
	begin(own, IBTAP_EVENT_process_exit);
	emit(own);
}

/* The victim writes first, and the others in the order of the ring. */
static void take_steps(const struct job *job, const struct actor *own, uint32_t rank)
{
	uint64_t place = (rank + job->ranks - job->victim) % job->ranks;

	for (uint64_t step = 0; step < STEPS; step++) {
		now = FIRST_STEP_TS + step * STEP_NS + place * 10 * US + random_below(5 * US);
		post_write(own, step, SIGNALED);
		complete_write(own, step);
		if (job->mishap == SLOWNESS)
			spend(own, FIRST_STEP_TS + (step + 1) * STEP_NS, IBTAP_ACTIVITY_RUNNING,
			      place);
	}
	now = MISHAP_TS;
}

static void end_rank(const struct job *job, const struct actor *own, uint32_t rank)
{
	bool is_victim = rank == job->victim;

	if (job->mishap == STOP) {
		spend(own, MISHAP_TS + 4 * NS_PER_SECOND + random_below(10 * MS),
		      is_victim ? IBTAP_ACTIVITY_STOPPED : IBTAP_ACTIVITY_RUNNING, !is_victim);
		return end_process(own, 0, SIGTERM);
	}
	if (job->mishap != CRASH || is_victim)
		return end_process(own, 0, job->mishap == CRASH ? SIGSEGV : 0);
	if (target_of(job, rank) == job->victim) {
		now += 200 * MS + random_below(10 * MS);
		post_write(own, STEPS, SIGNALED);
		now += 540 * MS;
		complete_badly(own, STEPS, IBTAP_STATUS_RETRY_EXC_ERR);
	}
	now = MISHAP_TS + 2 * NS_PER_SECOND + random_below(100 * MS);
	end_process(own, 1, 0);
}

static void write_rank(const struct job *job, struct trace *trace, uint32_t rank)
{
	struct actor own = end_of(trace, rank, 17);
	char host[32];

	sprintf(host, "node%u", rank / RANKS_PER_HOST);
	/* Files of one host that start at the same time would be one recording. */
	now = NS_PER_SECOND + rank % RANKS_PER_HOST * US;
	open_script(trace, NULL, host, 0);
	start_process(&own, rank);
	mr(&own, IBTAP_EVENT_mr_reg, NEAR_KEY, BASE);
	mr(&own, IBTAP_EVENT_mr_reg, FAR_KEY, BASE);
	begin(&own, IBTAP_EVENT_cq_create);
	SET(cq, cq, 1);
	SET(cq, cqe, 64);
	emit(&own);
	make_ends(job, trace, rank, false);
	now = CONNECT_TS;
	make_ends(job, trace, rank, true);
	take_steps(job, &own, rank);
	end_rank(job, &own, rank);
	must(ibtap_writer_close(trace->writer));
}

static void describe(char *text, const struct job *job, const struct analysis *analysis)
{
	const struct finding *finding = analysis->findings.count ? analysis->findings.at[0] : NULL;

	if (analysis->findings.count != 1 || analysis->omitted_findings)
		sprintf(text, "%zu findings, and %" PRIu64 " left out", analysis->findings.count,
			(uint64_t)analysis->omitted_findings);
	else
		sprintf(text, "%s %s %s", finding->cause,
			finding->is_observed ? "observed" : "inferred",
			!finding->culprit			? "nobody"
			: finding->culprit->rank == job->victim ? "victim"
								: "bystander");
}

/* The job has a victim of its own. */
static void check_job(struct job job, const char *name, const char *expected)
{
	struct trace *traces = calloc(job.ranks, sizeof(*traces));
	const char **paths = calloc(job.ranks, sizeof(*paths));
	char verdict[VERDICT_SIZE], title[VERDICT_SIZE];
	struct analysis *analysis;

	if (!traces || !paths)
		abort();
	job.victim = random_below(job.ranks);
	for (uint32_t rank = 0; rank < job.ranks; rank++) {
		write_rank(&job, &traces[rank], rank);
		paths[rank] = traces[rank].file.path;
	}
	must(analysis_run(&analysis, paths, job.ranks, NULL));
	describe(verdict, &job, analysis);
	sprintf(title, "%s, in a %s of %u with rank %u as the victim", name,
		job.shape == RING ? "ring" : "star", job.ranks, job.victim);
	is_text(verdict, expected, title);
	analysis_free(analysis);
	for (uint32_t rank = 0; rank < job.ranks; rank++)
		close(traces[rank].file.fd);
	free(paths);
	free(traces);
}

static void check_sizes(enum mishap mishap, const char *name, const char *expected)
{
	for (enum shape shape = RING; shape <= STAR; shape++) {
		uint32_t smallest = 11 + random_below(5);

		for (uint32_t ranks = smallest; ranks <= 100 * smallest; ranks *= 10)
			check_job((struct job){ shape, mishap, ranks, 0 }, name, expected);
	}
}

int main(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	random_state = atoi(getenv("PROPERTY_SEED") ?: "1");
	check_sizes(NO_MISHAP, "a healthy job", "0 findings, and 0 left out");
	check_sizes(CRASH, "a crash", "process-died observed victim");
	check_sizes(STOP, "a stop", "stalled-process observed victim");
	check_sizes(SLOWNESS, "a slow rank", "straggler observed victim");
	check_job((struct job){ STAR, CRASH, 5000, 0 }, "a crash", "process-died observed victim");
	return done_testing();
}
