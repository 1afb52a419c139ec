/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * What must not change a verdict, tried on changed copies of the corpus's traces: an unrelated
 * scenario at the same time, and other numbers for the ranks. PROPERTY_SEED and PROPERTY_RUNS make
 * a longer hunt.
 */
#include <err.h>
#include <sys/param.h>
#include "corpus/copy.h"
#include "lib/tap.h"
#include "trace/synthetic.h"

/* When the faults of a pair happen. It is later than any recorded time, so none falls below 0. */
#define MEETING_TS (10000000 * NS_PER_SECOND)

enum {
	SUBJECTS_MAX = 4096,
	LINES_MAX = 64,
	LINE_SIZE = 200,
	FAILURES_SHOWN = 20,
};

/* One scenario of a case that lists several, or else a whole case. */
struct subject {
	const struct corpus_case *kept;
	const struct scenario *only;
	uint64_t ts;	/* of its first finding, or of its middle; on the clock of its first file */
	char cause[64]; /* of that finding; or empty */
	uint64_t kernel_end; /* when its recording of the kernel side ends; 0 if it has none */
	bool has_ranks, is_of_kernel;
};

/* Findings as sorted lines, which leave out times and words. */
struct lines {
	char at[LINES_MAX][LINE_SIZE];
	size_t count;
};

struct tally {
	unsigned int tried, failed;
};

enum neighbour {
	ON_OTHER_HOST,
	ON_OTHER_DEVICE,
	ON_SAME_DEVICE,
};

static struct subject subjects[SUBJECTS_MAX];
static size_t subject_count;

static bool is_process(const struct analysis *analysis, uint32_t pid)
{
	for (size_t i = 0; i < analysis->processes.count; i++)
		if (analysis->processes.at[i]->pid == pid)
			return true;
	return false;
}

static uint64_t start_of(const struct corpus_case *kept, const struct scenario *scenario)
{
	struct ibtap_reader *reader = open_trace(kept->traces.gl_pathv[0]);
	const struct ibtap_record *record;
	uint64_t ts = 0;

	while (!ts && ibtap_reader_next(reader, &record) > 0)
		if (record->origin.pid == scenario->ids[0])
			ts = record->ts;
	ibtap_reader_close(reader);
	return ts;
}

static uint64_t kernel_end_of(const struct corpus_case *kept)
{
	const struct ibtap_record *record;
	struct ibtap_reader *reader;
	uint64_t ts = 0;

	must(ibtap_reader_open(&reader, (const char *const *)kept->traces.gl_pathv,
			       kept->traces.gl_pathc));
	while (!ts && ibtap_reader_next(reader, &record) > 0)
		if (record->type == IBTAP_EVENT_capture_end)
			ts = record->ts;
	ibtap_reader_close(reader);
	return ts;
}

static void add_subject(const struct corpus_case *kept, const struct scenario *only,
			const struct analysis *analysis)
{
	struct subject subject = { .kept = kept, .only = only, .ts = UINT64_MAX };

	for (size_t i = 0; i < analysis->findings.count; i++) {
		const struct finding *finding = analysis->findings.at[i];

		if ((only && scenario_of(kept, finding) != only) || finding->ts >= subject.ts)
			continue;
		subject.ts = finding->ts;
		subject.is_of_kernel = !finding->owner->pid;
		snprintf(subject.cause, sizeof(subject.cause), "%s", finding->cause);
	}
	if (!subject.cause[0])
		subject.ts = analysis->first_ts / 2 + analysis->last_ts / 2;
	subject.ts -= analysis->files.at[0]->offset;
	if (only && !subject.cause[0])
		subject.ts = start_of(kept, only);
	for (size_t i = 0; i < analysis->processes.count; i++)
		subject.has_ranks |= analysis->processes.at[i]->rank != UNKNOWN;
	if (subject_count == SUBJECTS_MAX)
		abort();
	subjects[subject_count++] = subject;
}

static void add_subjects(const struct corpus_case *kept)
{
	struct analysis *analysis = analyse_case(kept);
	size_t before = subject_count;

	for (size_t i = 1; i < kept->scenarios.count; i++)
		if (is_process(analysis, kept->scenarios.at[i]->ids[0]))
			add_subject(kept, kept->scenarios.at[i], analysis);
	if (subject_count == before)
		add_subject(kept, NULL, analysis);
	for (uint64_t end = kernel_end_of(kept); before < subject_count; before++)
		subjects[before].kernel_end = end;
	analysis_free(analysis);
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(left, right);
}

static char *new_line(struct lines *lines)
{
	return lines->at[lines->count < LINES_MAX ? lines->count++ : LINES_MAX - 1];
}

static void add_findings(struct lines *lines, const struct copies *copies)
{
	struct analysis *analysis = analyse_traces(copies->paths, copies->count);

	for (size_t i = 0; i < analysis->findings.count; i++) {
		const struct finding *finding = analysis->findings.at[i];

		snprintf(new_line(lines), LINE_SIZE, "%s %s pid=%u qp=%d culprit=%d count=%" PRIu64,
			 finding->cause, finding->is_observed ? "observed" : "inferred",
			 finding->owner ? finding->owner->pid : 0, (int)finding->qp_num,
			 finding->culprit ? (int)finding->culprit->pid : -1,
			 (uint64_t)finding->count);
	}
	analysis_free(analysis);
}

static bool are_same(struct lines *one, struct lines *other)
{
	qsort(one->at, one->count, LINE_SIZE, compare_lines);
	qsort(other->at, other->count, LINE_SIZE, compare_lines);
	for (size_t i = 0; i < one->count && i < other->count; i++)
		if (strcmp(one->at[i], other->at[i]))
			return false;
	return one->count == other->count;
}

static void show_subject(const char *label, const struct subject *subject)
{
	fprintf(stderr, "# %s %s %s\n", label, subject->kept->name,
		subject->only ? subject->only->name : "");
}

static void show_lines(const char *label, const struct lines *lines)
{
	for (size_t i = 0; i < lines->count || !i; i++)
		fprintf(stderr, "#     %-9s %s\n", label,
			lines->count ? lines->at[i] : "no finding");
}

static bool is_like(const struct subject *one, const struct subject *other)
{
	return !one->only == !other->only && !strcmp(one->cause, other->cause);
}

static bool is_first_of_its_kind(const struct subject *subject)
{
	for (const struct subject *other = subjects; other < subject; other++)
		if (is_like(other, subject))
			return false;
	return true;
}

static bool is_listed(const struct subject *subject, const struct subject *unused)
{
	(void)unused;
	return subject->only;
}

static bool is_whole_case(const struct subject *subject, const struct subject *unused)
{
	return !is_listed(subject, unused);
}

/* Processes that one recording saw one after the other have their own pids. */
static bool is_other_of_same_case(const struct subject *subject, const struct subject *first)
{
	return subject->kept == first->kept && subject != first;
}

static const struct subject *choose(bool (*fits)(const struct subject *, const struct subject *),
				    const struct subject *given)
{
	for (size_t tries = 0; tries < 100 * SUBJECTS_MAX; tries++) {
		const struct subject *subject = &subjects[random_below(subject_count)];

		if (fits(subject, given))
			return subject;
	}
	errx(1, "the corpus lacks a kind of scenario");
}

/* The second scenario's fault comes within 2 s of the first one's, and often much nearer. */
static void try_pair(struct tally *tally, enum neighbour where, const struct subject *first,
		     const struct subject *second)
{
	int64_t spread = 2 * NS_PER_SECOND >> random_below(12);
	int64_t delay = (int64_t)random_below(2 * spread) - spread;
	struct changes one = {
		.only = first->only, .from = first->ts, .to = MEETING_TS, .host = "one"
	};
	struct changes other = { .only = second->only,
				 .from = second->ts,
				 .to = MEETING_TS + delay,
				 .has_other_qps = true,
				 .is_apart = where != ON_SAME_DEVICE,
				 .host = where == ON_OTHER_HOST ? "other" : "one" };
	struct lines alone = { .count = 0 }, together = { .count = 0 };
	struct copies copies = { 0 };

	/* One module that makes the same mistake on two devices has one finding, with a repeat. */
	if (where == ON_OTHER_DEVICE && first == second && first->is_of_kernel)
		return;
	/* So has one program that lacks RDMA for one reason: no connection tells its jobs apart. */
	if (first == second && !strcmp(first->cause, "rdma-unused"))
		return;
	/* A host has one kernel, so a recording of it cannot go on for one of its users alone. */
	if (where != ON_OTHER_HOST && first->kernel_end && second->kernel_end)
		one.end = other.end = MIN(first->kernel_end - one.from + one.to,
					  second->kernel_end - other.from + other.to);
	add_copies(&copies, second->kept, &other);
	add_findings(&alone, &copies);
	close_copies(&copies);
	add_copies(&copies, first->kept, &one);
	add_findings(&alone, &copies);
	add_copies(&copies, second->kept, &other);
	add_findings(&together, &copies);
	close_copies(&copies);
	tally->tried++;
	if (are_same(&alone, &together) || ++tally->failed > FAILURES_SHOWN)
		return;
	show_subject("first:", first);
	show_subject("  and:", second);
	fprintf(stderr, "#     the second is %.3f ms later\n", delay / 1e6);
	show_lines("alone:", &alone);
	show_lines("together:", &together);
}

/* Jobs and the wire have the faults that reach far, so each two of their causes meet once. */
static void try_whole_cases(struct tally *tally, enum neighbour where)
{
	for (const struct subject *one = subjects; one < subjects + subject_count; one++) {
		if (one->only || !is_first_of_its_kind(one))
			continue;
		for (const struct subject *other = subjects; other <= one; other++) {
			const struct subject *first;

			if (other->only || !is_first_of_its_kind(other))
				continue;
			first = choose(is_like, one);
			try_pair(tally, where, first, choose(is_like, other));
		}
	}
}

static void check_pairs(enum neighbour where, const char *name, unsigned int runs, uint64_t seed)
{
	struct tally tally = { 0 };

	random_state = (seed * 3 + where) * 0x9e3779b97f4a7c15ull;
	if (where != ON_SAME_DEVICE)
		try_whole_cases(&tally, where);
	for (unsigned int run = 0; run < runs; run++) {
		const struct subject *first = choose(is_listed, NULL);

		try_pair(&tally, where, first,
			 choose(where == ON_SAME_DEVICE ? is_other_of_same_case
				: run % 2		? is_listed
							: is_whole_case,
				first));
	}
	if (!ok(!tally.failed, "an unrelated scenario %s changes neither verdict, in %u pairs",
		name, tally.tried))
		fprintf(stderr, "# %s: %u of %u pairs differ\n", name, tally.failed, tally.tried);
}

/* Without `ranks`, a culprit keeps its number. */
static void add_culprits(struct lines *lines, const struct analysis *analysis,
			 const uint32_t *ranks)
{
	for (size_t i = 0; i < analysis->findings.count; i++) {
		const struct finding *finding = analysis->findings.at[i];
		uint32_t rank = finding->culprit ? finding->culprit->rank : UNKNOWN;

		snprintf(new_line(lines), LINE_SIZE, "%s %s rank=%d", finding->cause,
			 finding->is_observed ? "observed" : "inferred",
			 (int)(ranks && rank != UNKNOWN ? ranks[rank % RANKS_MAX] : rank));
	}
}

static void shuffle_ranks(uint32_t *ranks, const struct analysis *analysis)
{
	uint32_t highest = 0;

	for (size_t i = 0; i < analysis->processes.count; i++)
		if (analysis->processes.at[i]->rank < RANKS_MAX &&
		    analysis->processes.at[i]->rank > highest)
			highest = analysis->processes.at[i]->rank;
	for (uint32_t i = 0; i < RANKS_MAX; i++)
		ranks[i] = i;
	/* Nobody is swapped with itself, so every rank moves. */
	for (uint32_t i = highest; i; i--) {
		uint32_t other = random_below(i), moved = ranks[other];

		ranks[other] = ranks[i];
		ranks[i] = moved;
	}
}

/*
 * The copy is also set apart, so that it shows that the copies of the pairs keep their verdicts.
 * With `ranks`, the job's ranks are shuffled.
 */
static bool try_copy(const struct subject *subject, uint32_t *ranks)
{
	struct changes changes = { .from = subject->ts,
				   .to = MEETING_TS,
				   .has_other_qps = true,
				   .is_apart = true,
				   .host = "other",
				   .ranks = ranks };
	struct lines expected = { .count = 0 }, got = { .count = 0 };
	struct analysis *analysis = analyse_case(subject->kept);
	struct copies copies = { 0 };

	if (ranks)
		shuffle_ranks(ranks, analysis);
	add_culprits(&expected, analysis, ranks);
	analysis_free(analysis);
	add_copies(&copies, subject->kept, &changes);
	analysis = analyse_traces(copies.paths, copies.count);
	add_culprits(&got, analysis, NULL);
	analysis_free(analysis);
	close_copies(&copies);
	if (are_same(&expected, &got))
		return true;
	show_subject("copied:", subject);
	show_lines("expected:", &expected);
	show_lines("got:", &got);
	return false;
}

static void check_copies(bool of_jobs, const char *name, uint64_t seed)
{
	unsigned int tried = 0, failures = 0;
	uint32_t ranks[RANKS_MAX] = { 0 };

	random_state = seed;
	for (size_t i = 0; i < subject_count; i++) {
		if (subjects[i].has_ranks != of_jobs ||
		    (i && subjects[i].kept == subjects[i - 1].kept))
			continue;
		tried++;
		failures += !try_copy(&subjects[i], of_jobs ? ranks : NULL);
	}
	ok(tried && !failures, "%s, in %u cases", name, tried);
}

int main(void)
{
	const struct corpus *corpus = load_corpus();
	unsigned int runs = atoi(getenv("PROPERTY_RUNS") ?: "100");
	uint64_t seed = atoi(getenv("PROPERTY_SEED") ?: "1");

	for (size_t i = 0; i < corpus->cases.count; i++)
		if (can_be_copied(corpus->cases.at[i]))
			add_subjects(corpus->cases.at[i]);
	if (!ok(subject_count && runs, "the corpus has %zu scenarios to try", subject_count))
		return done_testing();
	check_copies(false, "other times, addresses and numbers change no verdict", seed);
	check_copies(true, "renumbering the ranks moves the culprit with them", seed);
	check_pairs(ON_OTHER_HOST, "on another host", runs, seed);
	check_pairs(ON_OTHER_DEVICE, "on another device of the host", runs, seed);
	check_pairs(ON_SAME_DEVICE, "on the same device", runs, seed);
	return done_testing();
}
