/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Hangs in collectives that are drawn from a seed, on synthetic traces. Every rank's helper thread
 * polls, so only the order of messages tells whose turn it is. Or the ranks' rings are followed, on
 * a machine that has too few CPUs. PROPERTY_SEED and PROPERTY_RUNS make a longer hunt.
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
static bool are_rings_followed;
static uint64_t scheduled_ts[RANKS]; /* until then, the rank has no CPU */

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

static void look_at_rings(int rank)
{
	if (!are_rings_followed)
		return;
	begin(&senders[rank], IBTAP_EVENT_ring_look);
	SET(ring_look, span, US);
	emit(&senders[rank]);
}

static void spend_running(uint64_t ms)
{
	spend(ms, are_rings_followed ? "cccc" : "hhhh");
}

static void connect_all(void)
{
	start();
	for (int rank = 0; rank < RANKS; rank++) {
		for (int peer = 0; peer < RANKS; peer++)
			ends[rank][peer] = (struct actor){ &traces[0],
							   10 + rank,
							   are_rings_followed ? 0 : 10 + rank,
							   20 + rank * RANKS + peer,
							   1,
							   "mlx5_0",
							   IBTAP_QPT_RC };
		senders[rank] = ends[rank][rank];
		start_process(&senders[rank], rank);
		mr(&senders[rank], IBTAP_EVENT_mr_reg, NEAR_KEY, BASE);
		for (int peer = 0; peer < rank; peer++)
			connect_pair(&ends[rank][peer], &ends[peer][rank]);
	}
	for (int i = 0; are_rings_followed && i < RANKS * RANKS; i++) {
		const struct actor *end = &ends[i / RANKS][i % RANKS];

		look_at_rings(i / RANKS);
		begin(end, IBTAP_EVENT_direct_qp);
		SET(direct_qp, qp_num, end->qp_num);
		emit(end);
		begin(end, IBTAP_EVENT_qp_sample);
		SET(qp_sample, qp_num, end->qp_num);
		SET(qp_sample, slots_posted, 0);
		emit(end);
	}
	spend_running(100);
}

static bool deliver(int from, int to)
{
	int number = arrived[from][to];

	if (number == sent[from][to])
		return false;
	look_at_rings(to);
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

	if (places[rank] == end || now < scheduled_ts[rank] ||
	    (next.to == rank && taken[next.from][rank] == arrived[next.from][rank]))
		return false;
	taken[next.from][rank] += next.to == rank;
	if (next.from == rank) {
		look_at_rings(rank);
		if (!are_rings_followed)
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

		if (draw(2) ? advance(rank, end) : deliver(draw(RANKS), rank)) {
			idle = 0;
			if (are_rings_followed && !draw(40))
				scheduled_ts[rank] = now + (4 << draw(5)) * MS;
		} else if (idle > 100 && now < scheduled_ts[rank]) {
			idle = 0;
			now += MS;
		}
	}
}

/* With no victim, all ranks compute until the recording ends. */
static void run_job(int victim, bool computes)
{
	memset(places, 0, sizeof(places));
	memset(sent, 0, sizeof(sent));
	memset(arrived, 0, sizeof(arrived));
	memset(taken, 0, sizeof(taken));
	memset(scheduled_ts, 0, sizeof(scheduled_ts));
	draw_plan();
	connect_all();
	for (int step = 1; computes && step <= STEPS; step++) {
		run_steps(step, -1);
		spend_running(200);
	}
	run_steps(STEPS + (victim >= 0), victim);
	spend_running(5000);
	analyse();
}

static void try_hangs(const char *kind, int least_percent, int most_false_percent)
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
	ok(100 * right >= runs * least_percent, "%s: %d of %d hangs name their rank", kind, right,
	   runs);
	is(wrong, 0, "none names another rank");
	ok(100 * false_findings <= runs * most_false_percent,
	   "where all ranks compute for long, %d jobs get a finding", false_findings);
}

int main(void)
{
	try_hangs("polls show", 90, 0);
	are_rings_followed = true;
	/* A rank that has no CPU for half a step looks as if it had begun the next step. */
	try_hangs("followed rings", 85, 3);
	analysis_free(result);
	return done_testing();
}
