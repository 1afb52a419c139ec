/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Seeded random calls, checked against a list of every message ever pushed. */
#include "fixture.h"

#define STEPS 20000
#define READERS 3

struct model {
	struct tracectx writer;
	uint64_t seed;
	uint32_t longest; /* payload or reservation in this run */
	uint64_t pushed;
	uint64_t bytes_before[STEPS + 1]; /* by seqid */
};

static uint64_t bytes_from(const struct model *model, uint64_t seqid)
{
	return model->bytes_before[model->pushed] - model->bytes_before[seqid];
}

/* A reader no further behind than this may not be overtaken: the manual's promise. */
static int64_t always_held(const struct model *model)
{
	int64_t capacity = tracebuf_capacity(&model->writer);
	int64_t chunk = capacity / 32 + 8 > 256 ? capacity / 32 + 8 : 256;

	return capacity - 2 * chunk - 3 * tracebuf_message_size(model->longest);
}

static void write_something(struct model *model)
{
	struct tracectx *writer = &model->writer;
	uint32_t maxlen = random_below(&model->seed, model->longest + 1);
	uint32_t length = random_below(&model->seed, maxlen + 1);
	void *space;

	switch (random_below(&model->seed, 5)) {
	case 0:
		abandon_message(writer, maxlen);
		return;
	case 1:
		space = tracebuf_reserve(writer, maxlen);
		require((uintptr_t)space % 8 == 0);
		memset(space, 0xee, maxlen);
		fill_payload(space, model->pushed, length);
		tracebuf_commit(writer, params_for(model->pushed, length), length);
		break;
	default:
		length = maxlen;
		push_message(writer, length);
	}
	model->bytes_before[model->pushed + 1] =
		model->bytes_before[model->pushed] + 24 + (length + 7) / 8 * 8;
	model->pushed++;
}

static void read_something(struct model *model, struct reader *reader)
{
	bool batch = random_below(&model->seed, 2), in_step = !reader->gap_allowed;
	uint32_t size = random_below(&model->seed, 4 * model->longest + 100);
	uint32_t backlog = tracebuf_backlog(&reader->ctx, &reader->state);
	uint64_t first = reader->next, behind = bytes_from(model, first);
	int result = reader_pull(reader, batch, size);

	require(tracebuf_pushed(&reader->ctx) == model->pushed);
	require((result == -ENOBUFS) == (behind == 0));
	if (result == -EINTR) {
		require((int64_t)behind > always_held(model));
		require(backlog == tracebuf_capacity(&reader->ctx));
	} else if (in_step) {
		require(backlog == behind);
		if (batch && reader->next < model->pushed)
			require(behind - bytes_from(model, reader->next + 1) > size);
	}
}

/* As a program's ring does: a lap ends early when its reader has caught up, or past an allowance.
 */
static void run_short_laps(uint32_t allowance, uint64_t seed, const char *name)
{
	struct tracectx writer;
	void *memory = new_ring(&writer, 65536);
	struct reader reader, lapped;
	uint32_t reached = 0, early_laps = 0;

	reader_start(&reader, memory, writer.length);
	reader_start(&lapped, memory, writer.length);
	for (int step = 0; step < STEPS; step++) {
		uint32_t length = random_below(&seed, 300), offset = writer.position & writer.mask;

		if ((offset > 1024 && reader.state.position == writer.position) ||
		    offset > allowance) {
			tracebuf_end_lap(&writer, length);
			early_laps++;
		}
		/* Nothing may be lost by ending an empty lap. */
		if (!offset)
			tracebuf_end_lap(&writer, length);
		push_message(&writer, length);
		require(writer.next_mark - writer.first_mark <= TRACEBUF_CHUNKS);
		reached = offset > reached ? offset : reached;
		if (!random_below(&seed, 20))
			reader_drain(&reader, random_below(&seed, 2));
		if (!random_below(&seed, 100))
			reader_pull(&lapped, true, 1000);
	}
	reader_drain(&reader, true);
	reader_drain(&lapped, false);
	ok(early_laps > 100 && reached < allowance + 400 && !reader.lost == (allowance > 60000) &&
		   reader.received + reader.lost == STEPS && lapped.received + lapped.lost == STEPS,
	   "%s", name);
	free(memory);
}

static void run(uint32_t length, uint32_t longest, uint64_t seed)
{
	static struct model model;
	void *memory = new_ring(&model.writer, length);
	struct reader readers[READERS], late;
	bool exact = true;

	model.seed = seed;
	model.pushed = 0;
	model.longest = longest < model.writer.maxsize ? longest : model.writer.maxsize;
	for (int i = 0; i < READERS; i++)
		reader_start(&readers[i], memory, length);

	/* The first reader keeps up, the second barely does, and the third is lapped. */
	for (int step = 0; step < STEPS; step++) {
		write_something(&model);
		require(model.writer.next_mark - model.writer.first_mark <= TRACEBUF_CHUNKS);
		for (int i = 0; i < READERS; i++)
			if (!random_below(&model.seed, 1 + 4 * i * i * i))
				read_something(&model, &readers[i]);
	}
	for (int i = 0; i < READERS; i++) {
		reader_drain(&readers[i], i & 1);
		exact &= readers[i].received + readers[i].lost == model.pushed;
	}
	reader_start(&late, memory, length);
	reader_drain(&late, true);
	require(late.next == model.pushed);
	require(!late.lost || (int64_t)bytes_from(&model, late.lost - 1) > always_held(&model));
	ok(exact, "ring of %u, payloads up to %u, seed %llu", length, model.longest,
	   (unsigned long long)seed);
	free(memory);
}

/* usage: property [SEED] */
int main(int argc, char **argv)
{
	/* 4224 and 8320 leave a message area that is a power of two. */
	static const uint32_t lengths[] = { 4096, 4104, 4224, 8320, 12344, 65536 };
	static const uint32_t longest[] = { 0, 40, 300, 4096 };
	uint64_t seed = argc > 1 ? strtoull(argv[1], NULL, 0) : 1;

	for (size_t i = 0; i < COUNT(lengths); i++)
		for (size_t j = 0; j < COUNT(longest); j++)
			run(lengths[i], longest[j], seed++);
	run_short_laps(65536, seed++, "laps that end once all is read lose nothing");
	run_short_laps(8000, seed++,
		       "laps that end unread keep to their memory, and count what they lose");
	return done_testing();
}
