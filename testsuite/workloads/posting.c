/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * What the provider takes for a post: ns for one ibv_post_send of 64 bytes in the median round, on
 * so many QPs in turn. The wait for the completions is not timed.
 *
 * Usage: posting QPS
 */
#include "workloads/ring.h"
#include "workloads/timing.h"

enum {
	ROUNDS = 201,
	CALLS = 512,
	QPS_MAX = 1000
};

static struct ibv_qp *qps[QPS_MAX];

static uint64_t time_round(const struct card *card, int count)
{
	static int turn;
	uint64_t start = now_ns(), took;

	for (int i = 0; i < CALLS; i++) {
		post(qps[turn], card, IBV_WR_RDMA_WRITE, i, 64, IBV_SEND_SIGNALED);
		turn = turn + 1 < count ? turn + 1 : 0;
	}
	took = now_ns() - start;
	await(CALLS, IBV_WC_SUCCESS);
	return took;
}

int main(int argc, char **argv)
{
	int count = argc == 2 ? atoi(argv[1]) : 0;
	struct card card = open_rank(open_first_device());
	struct ibv_qp_init_attr attr =
		rc_attributes(cq = ibv_create_cq(mr->context, CALLS, NULL, NULL, 0));
	uint64_t times[ROUNDS];

	MUST(cq && count > 0 && count <= QPS_MAX);
	attr.cap.max_send_wr = CALLS / count + 1;
	for (int i = 0; i < count; i++) {
		MUST(qps[i] = ibv_create_qp(mr->pd, &attr));
		connect_to(qps[i], &card, qps[i]->qp_num);
	}
	for (int round = 0; round < ROUNDS; round++)
		times[round] = time_round(&card, count);
	printf("%.1f\n", (double)median_of(times, ROUNDS) / CALLS);
	return 0;
}
