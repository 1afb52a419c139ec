/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A traced program may scribble on its ring; neither side may come to harm. */
#include "damaged.h"

static struct tracectx *victim;
static uint64_t seed = 1;

/* Values near the true ones get further into the reader than noise does. */
static void scribble(struct tracectx *writer)
{
	uint64_t *words = (uint64_t *)writer->shared;
	uint64_t *word = &words[random_below(&seed, random_below(&seed, 2) ? 10 : 4096 / 8)];

	switch (random_below(&seed, 5)) {
	case 0:
		*word = scramble(seed);
		break;
	case 1:
		*word ^= 1ull << random_below(&seed, 64);
		break;
	case 2:
		*word = 8 * random_below(&seed, 2048);
		break;
	case 3:
		*word = -8ull * random_below(&seed, 1024);
		break;
	default:
		*word += 8ull * random_below(&seed, 9) - 32;
	}
}

void debug_callback(struct tracectx *ctx, const char *prefix)
{
	(void)ctx;
	(void)prefix;
	if (victim && !random_below(&seed, 8))
		scribble(victim);
}

static struct tracehdr *message_at(const struct tracectx *ring, uint64_t position)
{
	return (struct tracehdr *)(ring->begin + (position & ring->mask));
}

static void expect_refusal(struct tracectx *ring, const char *damage)
{
	ok(drain_damaged(ring, false, 4096) == -EBADMSG &&
		   drain_damaged(ring, true, 4096) == -EBADMSG,
	   "-EBADMSG for %s", damage);
	free(ring->shared);
	start_wrapped_ring(ring);
}

static void test_known_damage(void)
{
	struct tracectx ring;

	start_wrapped_ring(&ring);
	is(drain_damaged(&ring, true, 4096), -ENOBUFS, "the undamaged ring reads to its end");
	message_at(&ring, 0)->length = UINT32_MAX - 23;
	expect_refusal(&ring, "a length whose padded size overflows");
	message_at(&ring, ring.position - 32)->length = 16;
	expect_refusal(&ring, "a message that ends past the position");
	message_at(&ring, 0)->seqid++;
	expect_refusal(&ring, "a seqid out of turn");
	ring.shared->position |= ring.mask & ~7ull;
	expect_refusal(&ring, "a position past the end");
	ring.shared->position += 4;
	expect_refusal(&ring, "a misaligned position");
	ring.shared->position += 8;
	expect_refusal(&ring, "a position inside a header");
	ring.shared->lap_end = ring.mask & ~7ull;
	expect_refusal(&ring, "a lap that ends past the end");
	ring.shared->oldest = ring.position + 8;
	expect_refusal(&ring, "an oldest message after the newest");
	ring.shared->oldest = ring.shared->lap_end = ~ring.mask;
	ring.shared->position &= ring.mask;
	expect_refusal(&ring, "a lap number that overflows");
	free(ring.shared);
}

static void test_random_damage(void)
{
	int refused = 0, rounds = 5000;

	for (int round = 0; round < rounds; round++) {
		struct tracectx ring;
		struct pullstate state;

		start_wrapped_ring(&ring);
		pull_init(&ring, &state);
		victim = &ring;
		for (uint32_t calls = random_below(&seed, 8); calls; calls--)
			if (pull_damaged(&ring, &state, round & 1, random_below(&seed, 2000)))
				pull_resume(&ring, &state);
		victim = NULL;
		scribble(&ring);
		refused += drain_damaged(&ring, round & 2, random_below(&seed, 5000)) == -EBADMSG;
		free(ring.shared);
	}
	ok(refused > rounds / 10, "%d rings scribbled on between steps: %d refused, none misread",
	   rounds, refused);
}

static void test_writer_ignores_damage(void)
{
	struct tracectx writer;
	void *memory = new_ring(&writer, 4096);
	struct reader reader;

	reader_start(&reader, memory, 4096);
	for (int i = 0; i < 5000; i++) {
		memset(memory, i, 4096);
		push_message(&writer, random_below(&seed, 1025));
	}
	for (int i = 0; i < 100; i++)
		push_message(&writer, 64);
	reader_drain(&reader, true);
	is(reader.next, 5100, "the writer ignores damage, and a lap repairs it");
	free(memory);
}

int main(void)
{
	test_known_damage();
	test_random_damage();
	test_writer_ignores_damage();
	return done_testing();
}
