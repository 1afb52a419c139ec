/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Forces the writer between the steps of a pull, and readers between the steps of a push. */
#include "fixture.h"

#define LENGTH 4096

static struct tracectx writer;
static void *ring;
static void (*at_each_step)(const char *step);

static struct {
	const char *step;
	int pushes;
	bool abandon, fired;
} ambush;
static struct reader follower;
static uint64_t committed, stops;

void debug_callback(struct tracectx *ctx, const char *prefix)
{
	void (*hook)(const char *step) = at_each_step;

	(void)ctx;
	if (!hook)
		return;
	at_each_step = NULL;
	hook(prefix);
	at_each_step = hook;
}

static void push_some(int count)
{
	while (count--)
		push_message(&writer, scramble(writer.seqid) % 160);
}

static void spring_ambush(const char *step)
{
	if (ambush.fired || strcmp(step, ambush.step))
		return;
	ambush.fired = true;
	push_some(ambush.pushes);
	if (ambush.abandon)
		abandon_message(&writer, writer.maxsize);
}

/* From every fill of the ring, every burst up to two laps, with and without a half-done push. */
static void test_writer_inside_pull(const char *step, bool batch)
{
	unsigned int fired = 0, overtaken = 0;

	for (int trial = 0; trial < 80 * 80 * 2; trial++) {
		struct reader reader;

		require(tracebuf_init(&writer, ring, LENGTH) == 0);
		push_some(1 + trial % 80);
		ambush.step = step;
		ambush.pushes = trial / 80 % 80;
		ambush.abandon = trial / (80 * 80);
		ambush.fired = false;

		at_each_step = spring_ambush;
		reader_start(&reader, ring, LENGTH);
		if (trial % 3 == 0) {
			/* A reader under way may not skip anything unannounced. */
			at_each_step = NULL;
			reader_pull(&reader, false, 160);
			at_each_step = spring_ambush;
		}
		reader_pull(&reader, batch, LENGTH);
		at_each_step = NULL;
		fired += ambush.fired;
		overtaken += reader.overruns;

		reader_drain(&reader, batch);
		require(reader.received + reader.lost == writer.seqid);
	}
	ok(fired && (overtaken || !strcmp(step, "pull: init")),
	   "%s, writer at '%s': %u bursts, %u overruns, nothing torn or uncounted",
	   batch ? "batch" : "pull", step, fired, overtaken);
}

/* What these readers see is also what is left if the writer dies at this step. */
static void read_everything(const char *step)
{
	(void)step;
	for (int batch = 0; batch < 2; batch++) {
		struct reader fresh;

		reader_start(&fresh, ring, LENGTH);
		reader_drain(&fresh, batch);
		require(fresh.next == committed && !fresh.overruns);
		require(tracebuf_pushed(&fresh.ctx) - committed <= 1);
	}
	reader_drain(&follower, stops++ & 1);
	require(follower.received == committed);
}

static void test_readers_inside_push(void)
{
	uint64_t seed = 1;

	require(tracebuf_init(&writer, ring, LENGTH) == 0);
	reader_start(&follower, ring, LENGTH);
	at_each_step = read_everything;
	for (committed = 0; committed < 3000; committed++) {
		if (committed % 7 == 0)
			abandon_message(&writer, writer.maxsize);
		push_message(&writer, random_below(&seed, committed & 64 ? 1025 : 100));
	}
	at_each_step = NULL;
	ok(stops > 4 * 3000, "a writer stopped at any of %llu steps hides nothing it committed",
	   (unsigned long long)stops);
}

static void outrun_at_validation(const char *step)
{
	if (!strcmp(step, "pull: validate"))
		push_some(8);
}

static void test_progress(bool batch, uint32_t size, bool resume, const char *name)
{
	struct reader reader;
	int drought = 0, longest = 0;

	require(tracebuf_init(&writer, ring, LENGTH) == 0);
	push_some(100);
	reader_start(&reader, ring, LENGTH);
	at_each_step = outrun_at_validation;
	for (int i = 0; i < 1000; i++) {
		int result = reader_pull(&reader, batch, size);

		if (result == -EINTR && !resume)
			pull_init(&reader.ctx, &reader.state);
		drought = result ? drought + 1 : 0;
		longest = drought > longest ? drought : longest;
	}
	at_each_step = NULL;
	ok(longest <= 4 && reader.lost, "%s progresses though the oldest dies during every copy",
	   name);
}

int main(void)
{
	static const char *const shared[] = { "pull: init", "pull: position", "pull: wrap",
					      "pull: validate" };

	ring = new_ring(&writer, LENGTH);
	for (size_t i = 0; i < COUNT(shared); i++) {
		test_writer_inside_pull(shared[i], false);
		test_writer_inside_pull(shared[i], true);
	}
	test_writer_inside_pull("pull: header", false);
	test_writer_inside_pull("pull: payload", false);
	test_writer_inside_pull("pull: batch", true);
	test_writer_inside_pull("pull: batch after wrap", true);
	test_readers_inside_push();
	test_progress(false, 160, true, "pull with pull_resume");
	test_progress(true, 200, true, "a small batch with pull_resume");
	test_progress(true, LENGTH, false, "a large batch with pull_init");
	free(ring);
	return done_testing();
}
