/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The steps of a training job, for each library's program. Its settings come from the environment:
 *
 *   STEPS, BYTES      how many steps, and the size of what each exchanges
 *   COMPUTE_MS        a step's own work, which varies by a twentieth
 *   WORK              sleep or spin: how a rank spends its own time
 *   SHAPE             what a step exchanges; each program lists its own
 *   FAULT             see below
 *   VICTIMS           a bit for each rank that the fault befalls
 *   FROM_STEP         the first step of the fault
 *   LATE_PERCENT      how late a straggler is, against the length of the first steps
 *   CHANCE_PERCENT    in how many of the steps
 *   TIMEOUT_MS        after which a rank gives up on a collective, if its library can
 *
 *   slow, slow-gpu    the victim is late
 *   asleep, spin, stop, stuck-gpu    it never goes on
 *   crash, kill, quit, abort         it ends, the last by MPI_Abort
 *   path              it cuts the path between its card and the card before
 *   turns             healthy: the ranks take turns at being late
 *   evaluation        healthy: the victim works alone for a while, once
 *   checkpoint        healthy: it writes a file for a long while, once
 *   rest              healthy: all work for a long while, once
 */
#ifndef IBTAP_TEST_TRAINING_H
#define IBTAP_TEST_TRAINING_H

#include "mishap.h"

enum {
	UNTIMED_STEPS = 2, /* they may still connect */
	TIMED_STEPS = 4,
	EVALUATION_MS = 1500,
};

static inline long setting(const char *name)
{
	return getenv(name) ? atol(getenv(name)) : 0;
}

static inline bool is_set(const char *name, const char *value)
{
	return getenv(name) && !strcmp(getenv(name), value);
}

static inline bool is_victim(int rank, int step)
{
	return setting("VICTIMS") >> rank & 1 && step >= setting("FROM_STEP");
}

static inline unsigned int draw(int step, int rank, unsigned int limit)
{
	unsigned long long bits = (step * 64ull + rank + 1) * 0x9e3779b97f4a7c15ull;

	return ((bits ^ bits >> 31) * 0xbf58476d1ce4e5b9ull >> 32) % limit;
}

static inline long compute_us(int step, int rank)
{
	return setting("COMPUTE_MS") * (950 + draw(step, rank, 100));
}

/* Call it in every step. */
static inline long lateness_us(int step, int rank, int ranks)
{
	static long began, step_us;
	bool is_late = is_set("FAULT", "turns") ? step % ranks == rank : is_victim(rank, step);

	if (step == UNTIMED_STEPS)
		began = milliseconds();
	if (step == UNTIMED_STEPS + TIMED_STEPS)
		step_us = (milliseconds() - began) * 1000 / TIMED_STEPS;
	/* A job with no work of its own takes hardly any time. */
	if (step_us < 40000 && step_us)
		step_us = 40000;
	return is_late && draw(step, 63, 100) < setting("CHANCE_PERCENT")
		       ? step_us * setting("LATE_PERCENT") / 100
		       : 0;
}

static __attribute__((noipa)) void work_for(long us)
{
	if (us && is_set("WORK", "spin"))
		crunch(us / 1000);
	else if (us)
		usleep(us);
}

static inline void cut_path(int rank, int ranks)
{
	char command[64];

	snprintf(command, sizeof(command), "card-model drop-path %d %d", rank,
		 (rank + ranks - 1) % ranks);
	if (system(command))
		abort();
}

/* What happens to a rank's CPU before a step. Returns whether to call MPI_Abort. */
static __attribute__((noipa)) bool load_batch(int step, int rank, int ranks)
{
#define IS(name) is_set("FAULT", name)
	/* This file's time is that of the job's latest step. */
	close(creat("stepped", 0600));
	if (IS("slow") || IS("turns")) {
		work_for(lateness_us(step, rank, ranks));
		return false;
	}
	if (step == setting("FROM_STEP") && IS("rest"))
		work_for(LONG_WHILE_MS * 1000);
	if (step != setting("FROM_STEP") || !is_victim(rank, step))
		return false;
	confess();
	if (IS("evaluation"))
		work_for(EVALUATION_MS * 1000);
	else if (IS("path"))
		cut_path(rank, ranks);
	else
		suffer(getenv("FAULT") ?: "");
	return IS("abort");
#undef IS
}

#endif
