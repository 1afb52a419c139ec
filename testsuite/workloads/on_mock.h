/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A QP on the synthetic libibverbs, for the programs that the native tests trace. */
#ifndef IBTAP_TEST_ON_MOCK_H
#define IBTAP_TEST_ON_MOCK_H

#include <string.h>
#include <time.h>
#include <unistd.h>
#include "pair.h"
#include "timing.h"

#ifndef BEFORE_POST
#define BEFORE_POST(qp, wr)
#endif

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_qp *qp;

static inline void set_up(void)
{
	struct ibv_qp_init_attr attr;

	context = open_first_device();
	pd = ibv_alloc_pd(context);
	cq = ibv_create_cq(context, 8, NULL, NULL, 0);
	attr = rc_attributes(cq);
	MUST((qp = ibv_create_qp(pd, &attr)));
}

static inline void make_ready(struct ibv_qp *made)
{
	MUST(!ibv_modify_qp(made, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_RTS }, IBV_QP_STATE));
}

static inline struct ibv_qp_ex *builder_of(struct ibv_qp *made)
{
	make_ready(made);
	return ibv_qp_to_qp_ex(made);
}

/* The mock describes no rings. */
static inline void ask_for_rings(uint64_t kinds)
{
	int mlx5dv_init_obj(const void *objects, uint64_t kinds);
	uint64_t layout[16] = { 0 };

	MUST(!mlx5dv_init_obj((const void *[]){ qp, layout, cq, layout }, kinds));
}

static inline void post(uint64_t wr_id)
{
	struct ibv_sge sge = { 0x10000 + wr_id % 64 * 4096, 4096, 5 };
	struct ibv_send_wr *bad, wr;

	wr.wr_id = wr_id;
	wr.next = NULL;
	wr.sg_list = &sge;
	wr.num_sge = 1;
	wr.opcode = IBV_WR_RDMA_WRITE;
	wr.send_flags = IBV_SEND_SIGNALED;
	wr.wr.rdma.remote_addr = sge.addr + 0x100000;
	wr.wr.rdma.rkey = 6;
	BEFORE_POST(qp, &wr);
	MUST(!ibv_post_send(qp, &wr, &bad));
}

static inline void post_many(uint64_t count)
{
	for (uint64_t i = 0; i < count; i++)
		post(i);
}

struct scenario {
	const char *name;
	void (*run)(void);
};

static inline int run_scenario(const struct scenario *scenarios, const char *name)
{
	while (scenarios->name && (!name || strcmp(scenarios->name, name)))
		scenarios++;
	MUST(scenarios->name);
	scenarios->run();
	return 0;
}

static inline double median_round(const struct scenario *scenarios, const char *name, long rounds)
{
	uint64_t *times = calloc(rounds, sizeof(*times)), median;

	MUST(times);
	for (long i = 0; i < rounds; i++) {
		uint64_t start = now_ns();

		run_scenario(scenarios, name);
		times[i] = now_ns() - start;
	}
	median = median_of(times, rounds);
	free(times);
	return median;
}

#endif
