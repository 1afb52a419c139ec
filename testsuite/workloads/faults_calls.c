/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Scenarios of control calls that are refused, and of objects that pile up. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include "workloads/scenario.h"

NAMED_SITE static struct ibv_cq *ask_for_cq(int entries, int vector)
{
	return ibv_create_cq(context, entries, NULL, NULL, vector);
}

SCENARIO(cq_too_large)
{
	MUST(!ask_for_cq(device_limits().max_cqe + 1, 0));
	give_up();
}

SCENARIO(cq_empty)
{
	MUST(!ask_for_cq(0, 0));
	give_up();
}

SCENARIO(cq_vector)
{
	MUST(!ask_for_cq(8, context->num_comp_vectors));
	give_up();
}

#define REFUSE_QP(change)                                           \
	do {                                                        \
		struct ibv_qp_init_attr_ex attr = equip_end(&near); \
                                                                    \
		change;                                             \
		MUST(!ibv_create_qp_ex(context, &attr));            \
		give_up();                                          \
	} while (0)

SCENARIO(qp_too_many_sges)
{
	REFUSE_QP(attr.cap.max_recv_sge = device_limits().max_sge + 100);
}

SCENARIO(qp_too_much_inline)
{
	REFUSE_QP(attr.cap.max_inline_data = 4096);
}

SCENARIO(qp_as_deep_as_published)
{
	REFUSE_QP(attr.cap.max_send_wr = device_limits().max_qp_wr);
}

SCENARIO(qp_type_unsupported)
{
	REFUSE_QP((attr.qp_type = IBV_QPT_RAW_PACKET, attr.comp_mask = IBV_QP_INIT_ATTR_PD));
}

SCENARIO(raw_qp_unprivileged)
{
	enum {
		NOBODY = 65534
	};

	MUST(!seteuid(NOBODY));
	qp_type_unsupported();
}

SCENARIO(srq_too_deep)
{
	make_end(&near);
	MUST(!ibv_create_srq(near.pd, &(struct ibv_srq_init_attr){
					      .attr = { device_limits().max_srq_wr + 1, 1, 0 } }));
	give_up();
}

SCENARIO(read_depth_over_device)
{
	make_end(&near);
	aim_end(&near, &near);
	near.attr.max_rd_atomic = device_limits().max_qp_init_rd_atom + 16;
	MUST(!move_end(&near, IBV_QPS_RTR, mask_for(IBV_QPS_RTR)));
	MUST(move_end(&near, IBV_QPS_RTS, mask_for(IBV_QPS_RTS)));
}

static char *map_pages(int count, int protection)
{
	char *pages =
		mmap(NULL, count * BUFFER_SIZE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(pages != MAP_FAILED);
	return pages;
}

static void refuse_mr(void *memory, int pages, int rights)
{
	MUST(!ibv_reg_mr(near.pd, memory, pages * BUFFER_SIZE, rights));
	give_up();
}

SCENARIO(mr_read_only)
{
	make_end(&near);
	refuse_mr(map_pages(1, PROT_READ), 1, IBV_ACCESS_LOCAL_WRITE);
}

SCENARIO(mr_inaccessible)
{
	make_end(&near);
	refuse_mr(map_pages(1, PROT_NONE), 1, IBV_ACCESS_LOCAL_WRITE);
}

SCENARIO(mr_with_hole)
{
	char *pages;

	make_end(&near);
	pages = map_pages(4, PROT_READ | PROT_WRITE);
	MUST(!munmap(pages + 2 * BUFFER_SIZE, BUFFER_SIZE));
	refuse_mr(pages, 4, IBV_ACCESS_LOCAL_WRITE);
}

SCENARIO(mr_without_local_write)
{
	make_end(&near);
	refuse_mr(near.buffer, 1, IBV_ACCESS_REMOTE_WRITE);
}

SCENARIO(cq_busy)
{
	make_end(&near);
	MUST(ibv_destroy_cq(near.cq) == EBUSY);
}

NAMED_SITE static void register_credits(void)
{
	MUST(ibv_reg_mr(near.pd, near.buffer, 64, 0));
}

SCENARIO(pd_busy)
{
	make_end(&near);
	register_credits();
	MUST(!ibv_destroy_qp(near.qp) && !ibv_dereg_mr(near.mr));
	MUST(ibv_dealloc_pd(near.pd) == EBUSY);
}

SCENARIO(srq_busy)
{
	near.has_srq = true;
	make_end(&near);
	MUST(ibv_destroy_srq(near.srq) == EBUSY);
}

SCENARIO(out_of_descriptors)
{
	MUST(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 24, 24 }));
	while (ibv_open_device(context->device))
		;
	give_up();
}

/* It settles for less, does without a feature, and tears down in two rounds. Then it fails for
 * other reasons. */
SCENARIO(healthy_probing)
{
	int entries = 4 * device_limits().max_cqe;

	while (!ask_for_cq(entries, 0))
		entries /= 8;
	connect_both();
	MUST(!ibv_reg_mr(near.pd, map_pages(1, PROT_READ), BUFFER_SIZE, IBV_ACCESS_LOCAL_WRITE));
	succeed(work(WRITE, 64));
	MUST(ibv_destroy_cq(near.cq) == EBUSY && !ibv_destroy_qp(near.qp) &&
	     !ibv_destroy_cq(near.cq));
	give_up();
}

SCENARIO(healthy_survey)
{
	MUST(!ask_for_cq(device_limits().max_cqe + 1, 0));
}

enum {
	ROUNDS = 40
};

static void connect_and_write(void)
{
	near.depth = far.depth = 4;
	near.cq_size = far.cq_size = 16;
	connect_both();
	succeed(work(WRITE, 64));
}

SCENARIO(qp_leak)
{
	for (int i = 0; i < ROUNDS; i++) {
		connect_and_write();
		MUST(!move_end(&near, IBV_QPS_ERR, 0) && !move_end(&far, IBV_QPS_ERR, 0));
	}
}

SCENARIO(qp_leak_idle)
{
	for (int i = 0; i < 2 * ROUNDS; i++)
		connect_and_write();
}

SCENARIO(cq_leak)
{
	for (int i = 0; i < ROUNDS; i++) {
		connect_and_write();
		MUST(!ibv_destroy_qp(near.qp) && !ibv_dereg_mr(near.mr) &&
		     !ibv_dealloc_pd(near.pd));
		MUST(!ibv_destroy_qp(far.qp) && !ibv_dereg_mr(far.mr) && !ibv_dealloc_pd(far.pd) &&
		     !ibv_destroy_cq(far.cq));
	}
}

NAMED_SITE static void address_reply(void)
{
	MUST(ibv_create_ah(near.pd, &near.attr.ah_attr));
}

SCENARIO(ah_leak)
{
	connect_both();
	for (int i = 0; i < ROUNDS; i++) {
		address_reply();
		succeed(work(WRITE, 64));
	}
}

/* Connections come one by one, as a server's do, and all stay in use. */
SCENARIO(healthy_many_connections)
{
	struct end nears[ROUNDS], fars[ROUNDS];

	for (int i = 0; i < ROUNDS; i++) {
		connect_and_write();
		nears[i] = near;
		fars[i] = far;
	}
	for (int i = 0; i < ROUNDS; i++) {
		near = nears[i];
		far = fars[i];
		succeed(work(WRITE, 64));
		MUST(!move_end(&near, IBV_QPS_ERR, 0) && !ibv_destroy_qp(far.qp));
	}
}

static void fill_cache(int buffers, int lookups)
{
	char *heap = map_pages(buffers, PROT_READ | PROT_WRITE);
	struct ibv_mr **cache = calloc(buffers, sizeof(*cache));

	MUST(cache);
	connect_both();
	srand(1);
	while (lookups--) {
		int n = rand() % buffers;

		MUST(cache[n] = cache[n]
					?: ibv_reg_mr(near.pd, heap + n * BUFFER_SIZE, BUFFER_SIZE,
						      0));
		succeed(WITH(work(WRITE, 64), w.sge.addr = (uintptr_t)cache[n]->addr,
			     w.sge.lkey = cache[n]->lkey));
	}
	free(cache);
}

SCENARIO(healthy_cache_nearly_full)
{
	fill_cache(64, 200);
}

SCENARIO(healthy_cache_still_filling)
{
	fill_cache(600, 200);
}
