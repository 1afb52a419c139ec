/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The benchmarks' workload with many QPs, on the synthetic libibverbs. Each prints the median
 * round's ns for one request or QP.
 *   many post QPS      ibv_post_send on each in turn
 *   many build QPS     likewise with ibv_wr_*
 *   many make QPS      among so many: destroys one, makes one, and posts to it
 */
#ifdef WITH_LTTNG
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "cost_tracepoint.h"
#define BEFORE_POST(qp, wr) lttng_ust_tracepoint(cost, post_send, qp, wr)
#endif

#include "on_mock.h"

/* Few enough for a buffer of 64 MiB to hold them all. */
#define ROUNDS 301
#define CALLS 1000

static struct ibv_qp **qps;
static size_t count, turn;

static struct ibv_qp **next_place(void)
{
	turn = turn + 1 < count ? turn + 1 : 0;
	return &qps[turn];
}

static void make(struct ibv_qp **place)
{
	struct ibv_qp_init_attr attr = rc_attributes(cq);

	MUST((qp = *place = ibv_create_qp(pd, &attr)));
	post(0);
}

static void posts(void)
{
	for (int i = 0; i < CALLS; i++) {
		qp = *next_place();
		post(i);
	}
}

static void builds(void)
{
	for (int i = 0; i < CALLS; i++) {
		struct ibv_qp_ex *builder = (struct ibv_qp_ex *)*next_place();

		ibv_wr_start(builder);
		ibv_wr_send(builder);
		ibv_wr_set_sge(builder, 5, 0x10000, 4096);
		MUST(!ibv_wr_complete(builder));
	}
}

static void makes(void)
{
	for (int i = 0; i < CALLS; i++) {
		struct ibv_qp **place = next_place();

		MUST(!ibv_destroy_qp(*place));
		make(place);
	}
}

int main(int argc, char **argv)
{
	static const struct scenario shapes[] = {
		{ "post", posts }, { "build", builds }, { "make", makes }, { NULL, NULL }
	};

	MUST(argc == 3 && (count = strtoul(argv[2], NULL, 10)) &&
	     (qps = calloc(count, sizeof(*qps))));
	set_up();
	for (size_t i = 0; i < count; i++) {
		make(&qps[i]);
		if (!strcmp(argv[1], "build"))
			builder_of(qps[i]);
	}
	/* So that a tracer can take what the making has written. */
	usleep(500000);
	printf("%.1f\n", median_round(shapes, argv[1], ROUNDS) / CALLS);
	return 0;
}
