/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Streams of RDMA writes or reads between ranks, which can be slow in many ways. It prints the
 * nanoseconds until all had finished.
 *
 * Usage: streams [NAME=VALUE...]; ranks and cards are hex digits
 *   cards=01        each rank's card
 *   flows=01        pairs of ranks: the first streams to the second. Commas part the pairs
 *   op=write        or read
 *   size=4096       of a request, and count=100 of them in each flow
 *   stride=N        from one request's memory to the next one's; the default leaves a gap
 *   window=1        requests that are kept posted
 *   queue=128       max_send_wr; and read_depth=16, max_rd_atomic
 *   nap_us=0        sleep after each empty poll; or with events=1, wait for events
 *   idle_us=0       sleep before each request
 *   register=1      register the memory for each request
 *   connect=1       connect for each request; only for a flow from a rank to itself
 */
#include "workloads/ranks.h"

static struct ibv_qp *qps[RANKS_MAX];

static int digit(char letter)
{
	return letter <= '9' ? letter - '0' : letter - 'a' + 10;
}

static bool has_flow(int from, int to)
{
	for (const char *flow = text_option("flows", "01"); flow; flow = flow[2] ? flow + 3 : NULL)
		if (digit(flow[0]) == from && digit(flow[1]) == to)
			return true;
	return false;
}

static void connect_all(void)
{
	for (int peer = 0; peer < ranks; peer++)
		if (has_flow(rank, peer) || has_flow(peer, rank))
			qps[peer] = make_queue(peer);
	meet();
	for (int peer = 0; peer < ranks; peer++)
		if (qps[peer])
			connect_queue(qps[peer], peer);
	meet();
}

static void reconnect(void)
{
	MUST(!ibv_destroy_qp(qps[rank]));
	connect_queue(qps[rank] = make_queue(rank), rank);
}

static __attribute__((noipa)) struct ibv_mr *pin_object(char *object, size_t size)
{
	struct ibv_mr *pinned = ibv_reg_mr(mr->pd, object, size, IBV_ACCESS_LOCAL_WRITE);

	MUST(pinned);
	return pinned;
}

static void stream_to(int peer)
{
	long size = option("size", 4096), count = option("count", 100),
	     window = option("window", 1);
	long stride = option("stride", 2 * size), nap_us = option("nap_us", 0),
	     idle_us = option("idle_us", 0);
	bool reads = !strcmp(text_option("op", ""), "read");
	bool registers = option("register", 0), connects = option("connect", 0);

	for (long posted = 0, done = 0; done < count; done++) {
		struct ibv_mr *own = mr;

		for (; posted < count && posted < done + window; posted++) {
			char *at = memory + posted * stride % (MEMORY_SIZE - size);
			struct ibv_sge sge = { (uintptr_t)at, size, 0 };
			struct ibv_send_wr *bad,
				wr = { .wr_id = posted,
				       .sg_list = &sge,
				       .num_sge = 1,
				       .opcode = reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
				       .send_flags = IBV_SEND_SIGNALED,
				       .wr.rdma = { (uintptr_t)at + (rank + 1) * MEMORY_SIZE,
						    board->rkeys[peer] } };

			if (idle_us)
				usleep(idle_us);
			if (connects)
				reconnect();
			own = registers ? pin_object(at, size) : mr;
			sge.lkey = own->lkey;
			MUST(!ibv_post_send(qps[peer], &wr, &bad));
		}
		next_completion(nap_us);
		MUST(own == mr || !ibv_dereg_mr(own));
	}
}

int main(int argc, char **argv)
{
	uint64_t began;

	options = argv + !!argc;
	fork_ranks(strlen(text_option("cards", "01")));
	equip(digit(text_option("cards", "01")[rank]));
	connect_all();
	began = now_ns();
	for (int step = 1; step <= ranks; step++)
		if (has_flow(rank, (rank + step) % ranks))
			stream_to((rank + step) % ranks);
	meet();
	if (!rank)
		printf("%llu\n", (unsigned long long)(now_ns() - began));
	return 0;
}
