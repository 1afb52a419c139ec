/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes the synthetic trace of a job of four ranks in a ring. */
#ifndef IBTAP_TEST_SCRIPT_RING_H
#define IBTAP_TEST_SCRIPT_RING_H

#include <signal.h>

#include "analysis/expect.h"

enum {
	RANKS = 4,
	VICTIM = 2,
	HELPER = 1000, /* added to a pid, it gives a second thread */
};

static struct actor senders[RANKS], receivers[RANKS];
static uint64_t steps;
static uint32_t ranks_per_task = 1; /* so many processes inherit one rank */

static inline void show(const struct actor *actor, char doing)
{
	static const uint32_t activities[] = {
		['p'] = IBTAP_ACTIVITY_RUNNING,
		['h'] = IBTAP_ACTIVITY_RUNNING,
		['c'] = IBTAP_ACTIVITY_RUNNING,
		['s'] = IBTAP_ACTIVITY_ASLEEP,
		['T'] = IBTAP_ACTIVITY_STOPPED,
		['D'] = IBTAP_ACTIVITY_IN_KERNEL,
		['w'] = IBTAP_ACTIVITY_RUNNING | IBTAP_ACTIVITY_FILE_IO,
	};

	if (doing == '-')
		return;
	begin(actor, IBTAP_EVENT_process_state);
	SET(process_state, activity, activities[(int)doing]);
	SET(process_state, thread, actor->pid + (doing == 'h') * HELPER);
	emit(actor);
	if (doing != 'p' && doing != 'h')
		return;
	begin(actor, IBTAP_EVENT_empty_polls);
	SET(cq_call, cq, 1);
	SET(cq_call, count, 100);
	emit(actor);
}

/* A letter for each rank: it polls, has a helper thread that polls, computes, sleeps, writes files,
 * is sTopped, in D state, or - gone. */
static inline void spend(uint64_t ms, const char *doings)
{
	for (uint64_t end = now + ms * MS; now < end; now += 50 * MS)
		for (int rank = 0; rank < RANKS; rank++)
			show(&senders[rank], doings[rank]);
}

static inline void send_on(int rank)
{
	post_receive(&receivers[(rank + 1) % RANKS], steps, 64);
	post(&senders[rank], IBTAP_WR_SEND, steps, SIGNALED, 64);
	complete(&senders[rank], steps, IBTAP_WC_SEND);
}

/* The ranks of this set send on, and their successors poll that at once. */
static inline void pass_on(unsigned int ranks)
{
	for (int rank = 0; rank < RANKS; rank++)
		if (ranks >> rank & 1)
			send_on(rank);
	for (int rank = 0; rank < RANKS; rank++) {
		const struct actor *next = &receivers[(rank + 1) % RANKS];

		if (!(ranks >> rank & 1))
			continue;
		begin_completion(next, steps, IBTAP_STATUS_SUCCESS);
		SET(completion, opcode, IBTAP_WC_RECV);
		SET(completion, length, 64);
		emit(next);
	}
}

static inline void step(void)
{
	steps++;
	pass_on(~0u);
}

/* With `is_split`, the victim has a recording of its own, on the same host. */
static inline void start_recordings(bool is_split)
{
	static const char *const cards[RANKS] = { "mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3" };

	start();
	now += US;
	if (is_split)
		open_script(&traces[1], NULL, "one", 0);
	for (uint32_t rank = 0; rank < RANKS; rank++) {
		senders[rank] = receivers[rank] =
			(struct actor){ &traces[is_split && rank == VICTIM],
					10 + rank,
					10 + rank,
					20 + rank,
					1 + rank,
					cards[rank],
					IBTAP_QPT_RC };
		receivers[rank].qp_num += RANKS;
		start_process(&senders[rank], rank / ranks_per_task);
		mr(&senders[rank], IBTAP_EVENT_mr_reg, NEAR_KEY, BASE);
		mr(&senders[rank], IBTAP_EVENT_mr_reg, FAR_KEY, BASE);
		begin(&senders[rank], IBTAP_EVENT_cq_create);
		SET(cq, cq, 1);
		SET(cq, cqe, 64);
		emit(&senders[rank]);
	}
	for (int rank = 0; rank < RANKS; rank++)
		connect_pair(&senders[rank], &receivers[(rank + 1) % RANKS]);
	for (int i = 0; i < 8; i++)
		step();
}

static inline void start_job(void)
{
	start_recordings(false);
}

static inline void end_rank(int rank, uint32_t code, uint32_t signal)
{
	begin(&senders[rank], IBTAP_EVENT_exit_status);
	if (signal)
		SET(exit_status, signal, signal);
	else
		SET(exit_status, code, code);
	emit(&senders[rank]);
	begin(&senders[rank], IBTAP_EVENT_process_exit);
	emit(&senders[rank]);
}

static inline void end_others(uint32_t code, uint32_t signal)
{
	for (int rank = 0; rank < RANKS; rank++)
		if (rank != VICTIM)
			end_rank(rank, code, signal);
}

static inline void end_all(uint32_t code, uint32_t signal)
{
	end_others(code, signal);
	end_rank(VICTIM, code, signal);
}

static inline void expect_culprit(const char *name, const char *wanted, const char *words)
{
	expect(name, wanted, words);
	ok(result->findings.count && result->findings.at[0]->culprit &&
		   result->findings.at[0]->culprit->rank == VICTIM,
	   "... with its culprit");
}

#endif
