/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A workload that is not linked with libibverbs: it binds with dlvsym, and makes three writes. */
#include <dlfcn.h>
#include "pair.h"

#undef ibv_reg_mr

static void *library;

static void *bind_verb(const char *name)
{
	void *function = dlvsym(library, name, "IBVERBS_1.1");

	MUST(function && !dlerror());
	return function;
}

#define VERB(name) ((__typeof__(&name))bind_verb(#name))

int main(int argc, char **argv)
{
	static char buffer[200];
	struct ibv_qp_init_attr attr;
	struct ibv_context *context;
	struct ibv_qp *qps[2];
	union ibv_gid gid;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_cq *cq;

	MUST(!dlsym(RTLD_DEFAULT, "ibv_open_device") && dlerror());
	MUST((library = dlopen(argc > 1 ? argv[1] : "libibverbs.so.1", RTLD_NOW | RTLD_LOCAL)));
	MUST(!dlvsym(library, "ibv_reg_mr", "IBVERBS_0.0") && dlerror());
	MUST((context = VERB(ibv_open_device)(VERB(ibv_get_device_list)(NULL)[0])));
	MUST(!VERB(ibv_query_gid)(context, 1, GID_INDEX, &gid));
	MUST((pd = VERB(ibv_alloc_pd)(context)));
	MUST((mr = VERB(ibv_reg_mr)(pd, buffer, sizeof(buffer), ALL_ACCESS)));
	MUST((cq = VERB(ibv_create_cq)(context, 8, NULL, NULL, 0)));
	attr = rc_attributes(cq);
	for (int i = 0; i < 2; i++)
		MUST((qps[i] = VERB(ibv_create_qp)(pd, &attr)));
	for (int i = 0; i < 2; i++)
		connect_qp(VERB(ibv_modify_qp), qps[i], qps[!i], gid);
	for (int i = 0; i < 3; i++) {
		struct ibv_sge sge = { (uintptr_t)buffer, 100, mr->lkey };
		struct ibv_send_wr *bad, wr = { .sg_list = &sge,
						.num_sge = 1,
						.opcode = IBV_WR_RDMA_WRITE,
						.send_flags = IBV_SEND_SIGNALED,
						.wr.rdma = { (uintptr_t)buffer + 100, mr->rkey } };

		MUST(!ibv_post_send(qps[0], &wr, &bad));
		await_success(cq, 1);
	}
	return VERB(ibv_dereg_mr)(mr);
}
