/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The benchmarks' workload, on the synthetic libibverbs.
 *   cost CALL ROUNDS       prints the median round's ns for each call or request; see main
 *   cost sustain RATE      posts for two seconds at RATE a second, and prints the rate reached
 */
#ifdef WITH_LTTNG
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "cost_tracepoint.h"
#define BEFORE_POST(qp, wr) lttng_ust_tracepoint(cost, post_send, qp, wr)
#endif

#include <stdbool.h>
#include "on_mock.h"

#define CALLS 500
#define CHAIN 10
#define SUSTAIN_NS 2000000000u

static struct ibv_cq_ex *extended;

static void posts(void)
{
	post_many(CALLS);
}

static inline void post_chains(int requests)
{
	struct ibv_sge sge = { 0x10000, 4096, 5 };
	struct ibv_send_wr *bad, chain[CHAIN];

	for (int i = 0; i < CHAIN; i++)
		chain[i] = (struct ibv_send_wr){ .next = i + 1 < requests ? &chain[i + 1] : NULL,
						 .sg_list = &sge,
						 .num_sge = 1 };
	for (int i = 0; i < CALLS / requests; i++)
		MUST(!ibv_post_send(qp, chain, &bad));
}

static void chains(void)
{
	post_chains(CHAIN);
}

static void short_chains(void)
{
	post_chains(2);
}

static void post_with_sges(int count)
{
	struct ibv_sge sges[] = { { 0x10000, 64, 5 }, { 0x20000, 4096, 5 } };
	struct ibv_send_wr *bad, wr = { .sg_list = sges, .num_sge = count };

	for (int i = 0; i < CALLS; i++)
		MUST(!ibv_post_send(qp, &wr, &bad));
}

static void posts_of_no_sge(void)
{
	post_with_sges(0);
}

static void posts_of_two_sges(void)
{
	post_with_sges(2);
}

static void receives(void)
{
	struct ibv_sge sge = { 0x10000, 4096, 5 };
	struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };

	for (int i = 0; i < CALLS; i++)
		MUST(!ibv_post_recv(qp, &wr, &bad));
}

static inline void build(int requests, int qps, bool is_inline)
{
	static struct ibv_qp_ex *built_on[2];

	if (!built_on[0]) {
		struct ibv_qp_init_attr attr = rc_attributes(cq);

		built_on[0] = builder_of(qp);
		built_on[1] = builder_of(ibv_create_qp(pd, &attr));
	}
	for (int i = 0; i < CALLS / requests; i++) {
		struct ibv_qp_ex *builder = built_on[i % qps];

		ibv_wr_start(builder);
		for (int j = 0; j < requests; j++) {
			ibv_wr_send(builder);
			if (is_inline)
				ibv_wr_set_inline_data(builder, built_on, sizeof(built_on));
			else
				ibv_wr_set_sge(builder, 5, 0x10000, 4096);
		}
		MUST(!ibv_wr_complete(builder));
	}
}

static void builders(void)
{
	build(1, 1, false);
}

static void inline_builders(void)
{
	build(1, 1, true);
}

static void batches(void)
{
	build(CHAIN, 1, false);
}

static void pairs(void)
{
	build(2, 1, false);
}

static void builders_in_turn(void)
{
	build(1, 2, false);
}

static void completions(void)
{
	await_success(cq, CALLS);
}

static void empty_polls(void)
{
	struct ibv_wc wc[2];

	for (int i = 0; i < CALLS; i++)
		ibv_poll_cq(cq, 2, wc);
}

static void empty_start_polls(void)
{
	struct ibv_poll_cq_attr attr = { 0 };

	for (int i = 0; i < CALLS; i++)
		ibv_start_poll(extended, &attr);
}

static void sustain(double rate)
{
	uint64_t start = now_ns(), posted = 0, elapsed;

	while ((elapsed = now_ns() - start) < SUSTAIN_NS)
		if (posted < rate * elapsed / 1e9)
			for (int i = 0; i < CALLS; i++)
				post(posted++);
	printf("%.0f %llu\n", posted * 1e9 / elapsed, (unsigned long long)posted);
}

int main(int argc, char **argv)
{
	static const struct scenario calls[] = { { "post", posts },
						 { "chain", chains },
						 { "short_chain", short_chains },
						 { "no_sge", posts_of_no_sge },
						 { "two_sges", posts_of_two_sges },
						 { "receive", receives },
						 { "inline", inline_builders },
						 { "builder", builders },
						 { "batch", batches },
						 { "pair", pairs },
						 { "in_turn", builders_in_turn },
						 { "completion", completions },
						 { "empty_poll", empty_polls },
						 { "empty_start_poll", empty_start_polls },
						 { NULL, NULL } };
	long number = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

	MUST(number > 0);
	set_up();
	extended = ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){ .cqe = 1 });
	if (!strcmp(argv[1], "sustain")) {
		sustain(number);
		return 0;
	}
	printf("%.1f\n", median_round(calls, argv[1], number) / CALLS);
	return 0;
}
