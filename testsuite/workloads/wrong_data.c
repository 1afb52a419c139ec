/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Usage: wrong_data SCENARIO [repaired]. Prints whether the data came out right or wrong.
 * With time_free for SCENARIO, it prints the nanoseconds of a malloc and its free, beside an MR.
 */
#include <sys/mman.h>
#include <time.h>
#include "workloads/wrong_data.h"

bool is_repaired;

char *map_blocks(size_t count)
{
	char *memory = mmap(NULL, count * BLOCK, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(memory != MAP_FAILED);
	return memory;
}

struct end twin_of(struct end end)
{
	struct ibv_qp_init_attr attributes = rc_attributes(end.cq);

	MUST((end.qp = ibv_create_qp(end.pd, &attributes)));
	end.own.qp_num = end.qp->qp_num;
	return end;
}

struct end open_end(int device)
{
	int count;
	struct ibv_device **devices = ibv_get_device_list(&count);
	struct ibv_context *context;
	struct end end = { .buffer = map_blocks(BLOCKS) };

	MUST(devices && count &&
	     (context = count > 1 ? open_card(device) : ibv_open_device(devices[0])));
	MUST((end.pd = ibv_alloc_pd(context)) &&
	     (end.cq = ibv_create_cq(context, 128, NULL, NULL, 0)));
	MUST((end.mr = ibv_reg_mr(end.pd, end.buffer, BLOCKS * BLOCK, ALL_ACCESS)));
	end.own = (struct address){ path_to_device(context), .rkey = end.mr->rkey,
				    .buffer = end.buffer };
	return twin_of(end);
}

void connect_end(struct end *end, struct address peer)
{
	struct ibv_qp_attr attr = RC_SETTINGS(17, 7);

	end->peer = peer;
	attr.dest_qp_num = peer.qp_num;
	attr.ah_attr = peer.path;
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		MUST(!ibv_modify_qp(end->qp, &attr, mask_for(attr.qp_state)));
}

void connect_ends(struct end *a, struct end *b)
{
	connect_end(a, b->own);
	connect_end(b, a->own);
}

struct ibv_sge block_of(const struct end *end, int block)
{
	return (struct ibv_sge){ (uintptr_t)end->buffer + block * BLOCK, BLOCK, end->mr->lkey };
}

void post(const struct end *end, enum ibv_wr_opcode opcode, struct ibv_sge local)
{
	static uint64_t wr_id;
	struct ibv_send_wr *bad,
		wr = { ++wr_id,
		       NULL,
		       &local,
		       1,
		       opcode,
		       IBV_SEND_SIGNALED,
		       .wr.rdma = { (uintptr_t)end->peer.buffer, end->peer.rkey } };

	MUST(!ibv_post_send(end->qp, &wr, &bad));
}

void post_receive(const struct end *end, struct ibv_sge local)
{
	struct ibv_recv_wr *bad, wr = { local.addr, NULL, &local, 1 };

	MUST(!ibv_post_recv(end->qp, &wr, &bad));
}

void transfer(const struct end *end, enum ibv_wr_opcode opcode, struct ibv_sge local)
{
	post(end, opcode, local);
	await_success(end->cq, 1);
}

int poll_for(const struct end *end, int ms)
{
	struct ibv_wc wc;

	for (; ms > 0; ms--) {
		if (ibv_poll_cq(end->cq, 1, &wc) == 1)
			return wc.status;
		nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
	}
	return -1;
}

static int time_free(void)
{
	const int count = 1000000;
	struct timespec from, to;

	open_end(0);
	clock_gettime(CLOCK_MONOTONIC, &from);
	for (int i = 0; i < count; i++) {
		void *volatile block = malloc(100);

		free(block);
	}
	clock_gettime(CLOCK_MONOTONIC, &to);
	return printf("%.1f\n",
		      ((to.tv_sec - from.tv_sec) * 1e9 + to.tv_nsec - from.tv_nsec) / count) < 0;
}

int main(int argc, char **argv)
{
#define RUN(name)                                \
	if (argc > 1 && !strcmp(argv[1], #name)) \
		return puts(name() ? "right" : "wrong") < 0;
	is_repaired = argc > 2;
	if (argc > 1 && !strcmp(argv[1], "time_free"))
		return time_free();
	RACES(RUN)
	STALES(RUN)
	fprintf(stderr, "usage: wrong_data SCENARIO [repaired]\n");
	return 2;
}
