/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Hangs in collectives that are drawn from a seed, on synthetic traces. Every rank's helper thread
 * polls, so only the order of messages tells whose turn it is. PROPERTY_SEED and PROPERTY_RUNS make
 * a longer hunt.
 */
#include "analysis/script_ring.h"

enum {
	MESSAGES_MAX = 32,
	STEPS = 12, /* before the hang */
};

static struct message {
	int from, to;
	uint32_t size;
} plan[MESSAGES_MAX];
static int length; /* of the plan, which each step follows */
static struct actor ends[RANKS][RANKS];
/* Each rank's place in the repeated plan, and the messages between each two ranks. */
static int places[RANKS], sent[RANKS][RANKS], arrived[RANKS][RANKS], taken[RANKS][RANKS];
static uint32_t sizes[RANKS][RANKS][(STEPS + 2) * MESSAGES_MAX];
static unsigned int seed;

static int draw(int limit)
{
	return rand_r(&seed) % limit;
}

static void plan_message(int from, int to)
{
	if (from != to)
		plan[length++] = (struct message){ from, to, 16 << draw(3) };
}

/* Any messages, and then a reduction and a broadcast over random trees. */
static void draw_plan(void)
{
	int root = draw(RANKS);

	length = 0;
	for (int left = draw(MESSAGES_MAX - 2 * RANKS); left; left--)
		plan_message(draw(RANKS), draw(RANKS));
	for (int i = RANKS - 1; i; i--)
		plan_message((root + i) % RANKS, (root + draw(i)) % RANKS);
	for (int i = 1; i < RANKS; i++)
		plan_message((root + draw(i)) % RANKS, (root + i) % RANKS);
}

static void connect_all(void)
{
	start();
	for (int rank = 0; rank < RANKS; rank++) {
		for (int peer = 0; peer < RANKS; peer++)
			ends[rank][peer] = (struct actor){ &traces[0],	10 + rank,
							   10 + rank,	20 + rank * RANKS + peer,
							   1,		"mlx5_0",
							   IBTAP_QPT_RC };
		senders[rank] = ends[rank][rank];
		start_process(&senders[rank], rank);
		mr(&senders[rank], IBTAP_EVENT_mr_reg, NEAR_KEY, BASE);
		for (int peer = 0; peer < rank; peer++)
			connect_pair(&ends[rank][peer], &ends[peer][rank]);
	}
	spend(100, "hhhh");
}

static bool deliver(int from, int to)
{
	int number = arrived[from][to];

	if (number == sent[from][to])
		return false;
	begin_completion(&ends[to][from], number, IBTAP_STATUS_SUCCESS);
	SET(completion, opcode, IBTAP_WC_RECV);
	SET(completion, length, sizes[from][to][number]);
	emit(&ends[to][from]);
	return ++arrived[from][to];
}

/* Takes the rank one message further, unless it must wait for that one. */
static bool advance(int rank, int end)
{
	struct message next = plan[places[rank] % length];
	int *count = &sent[next.from][next.to];

	if (places[rank] == end ||
	    (next.to == rank && taken[next.from][rank] == arrived[next.from][rank]))
		return false;
	taken[next.from][rank] += next.to == rank;
	if (next.from == rank) {
		post_receive(&ends[next.to][rank], *count, 64);
		post(&ends[rank][next.to], IBTAP_WR_SEND, *count, SIGNALED, next.size);
		complete(&ends[rank][next.to], *count, IBTAP_WC_SEND);
		sizes[rank][next.to][(*count)++] = next.size;
	}
	return ++places[rank];
}

/* In random order, until nothing moves. The victim stays at the start of the last step. */
static void run_steps(int steps_in_all, int victim)
{
	for (int idle = 0; idle < 1000; idle++) {
		int rank = draw(RANKS), end = length * (steps_in_all - (rank == victim));

		if (draw(2) ? advance(rank, end) : deliver(draw(RANKS), rank))
			idle = 0;
	}
}

/* With no victim, all ranks compute until the recording ends. */
static void run_job(int victim, bool computes)
{
	memset(places, 0, sizeof(places));
	memset(sent, 0, sizeof(sent));
	memset(arrived, 0, sizeof(arrived));
	memset(taken, 0, sizeof(taken));
	draw_plan();
	connect_all();
	for (int step = 1; computes && step <= STEPS; step++) {
		run_steps(step, -1);
		spend(200, "hhhh");
	}
	run_steps(STEPS + (victim >= 0), victim);
	spend(5000, "hhhh");
	analyse();
}

int main(void)
{
	int runs = atoi(getenv("PROPERTY_RUNS") ?: "200"), right = 0, wrong = 0, false_findings = 0;
	int first = atoi(getenv("PROPERTY_SEED") ?: "1");

	for (int run = first; run < first + runs; run++) {
		int victim = run % RANKS;

		seed = run;
		run_job(victim, run / RANKS % 2);
		for_each_item(finding, result->findings) {
			right += finding->culprit && (int)finding->culprit->rank == victim;
			if (finding->culprit && (int)finding->culprit->rank != victim && ++wrong)
				printf("# seed %d: %s\n", run, finding->text);
		}
		run_job(-1, true);
		for_each_item(finding, result->findings)
			if (++false_findings)
				printf("# seed %d, healthy: %s\n", run, finding->text);
	}
	ok(right >= runs * 9 / 10, "%d of %d hangs name their rank", right, runs);
	is(wrong, 0, "none names another rank");
	is(false_findings, 0, "ranks that all compute for long get no finding");
	analysis_free(result);
	return done_testing();
}
