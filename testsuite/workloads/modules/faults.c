// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
/*
 * Provokes each failure on kernel queues of the first RDMA device, while it loads.
 * Logs "faults: SCENARIO STATUS QP QP" for each; the status is 0 if all went as planned.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>
#include "faults_rig.h"

static struct ib_rdma_wr *aimed_at(struct ib_mr *mr, int offset, u32 length)
{
	struct ib_rdma_wr *wr = work(IB_WR_RDMA_WRITE, length);

	wr->rkey = mr->rkey;
	wr->remote_addr = mr->iova + offset;
	return wr;
}

static void rkey_deregistered(void)
{
	struct ib_send_wr invalidate = { .opcode = IB_WR_LOCAL_INV,
					 .send_flags = IB_SEND_SIGNALED };

	connect_both();
	succeed(aimed_at(far.mr, 0, 64));
	invalidate.ex.invalidate_rkey = far.mr->rkey;
	expect(!post(&far, &invalidate) && next_status(&far) == IB_WC_SUCCESS);
	fail(aimed_at(far.mr, 0, 64));
}

static void rkey_wrong_pd(void)
{
	connect_both();
	fail(aimed_at(near.mr, 0, 64));
}

static void remote_out_of_range(void)
{
	connect_both();
	fail(aimed_at(far.mr, PAGE_SIZE - 63, 64));
}

static void remote_no_access(void)
{
	far.rights = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ;
	connect_both();
	fail(aimed_at(far.mr, 0, 64));
}

static void lkey_invalid(void)
{
	struct ib_rdma_wr *wr;

	connect_both();
	wr = aimed_at(far.mr, 0, 64);
	wr->wr.sg_list->lkey = near.mr->lkey;
	ib_dereg_mr(near.mr);
	near.mr = NULL;
	fail(wr);
}

static void local_out_of_range(void)
{
	struct ib_rdma_wr *wr;

	connect_both();
	wr = aimed_at(far.mr, 0, 64);
	wr->wr.sg_list->lkey = near.mr->lkey;
	wr->wr.sg_list->addr = near.mr->iova + PAGE_SIZE - 60;
	fail(wr);
}

static void no_receive_posted(void)
{
	near.attr.rnr_retry = 0;
	connect_both();
	fail(work(IB_WR_SEND, 64));
}

static void srq_empty(void)
{
	near.attr.rnr_retry = 0;
	connect_both();
	for (int i = 0; i < 8; i++)
		post_receive(&far, 64);
	for (int i = 0; i < 8; i++)
		succeed(work(IB_WR_SEND, 64));
	fail(work(IB_WR_SEND, 64));
}

static void rnr_stall(void)
{
	far.attr.min_rnr_timer = 0;
	connect_both();
	write_byte(0, 0);
	expect(!post(&near, &work(IB_WR_SEND, 64)->wr));
	msleep(400);
	post_receive(&far, 64);
	expect(next_status(&near) == IB_WC_SUCCESS);
}

static void receive_too_small(void)
{
	connect_both();
	post_receive(&far, 64);
	fail(work(IB_WR_SEND, 128));
	expect(next_status(&far) != IB_WC_SUCCESS);
}

static void peer_gone(void)
{
	near.attr.timeout = 16;
	near.attr.retry_cnt = 2;
	connect_both();
	succeed(aimed_at(far.mr, 0, 64));
	ib_destroy_qp(far.qp);
	far.qp = NULL;
	fail(aimed_at(far.mr, 0, 64));
}

static void peer_unreachable(void)
{
	near.attr.timeout = 10;
	near.attr.retry_cnt = 2;
	near.attr.dest_qp_num += 1000;
	connect_end(&near);
	connect_end(&far);
	fail(work(IB_WR_SEND, 64));
}

static void mtu_mismatch(void)
{
	far.attr.path_mtu = IB_MTU_256;
	connect_both();
	succeed(aimed_at(far.mr, 0, 128));
	fail(aimed_at(far.mr, 0, 2048));
}

static void send_queue_full(void)
{
	int posted = 0;

	connect_both();
	while (posted < 1000 && !post(&near, &work(IB_WR_SEND, 8)->wr))
		posted++;
	expect(posted == DEPTH);
}

static void unsignaled_overflow(void)
{
	connect_both();
	for (int i = 0; i < 40; i++)
		write_byte(i, 0);
	succeed(aimed_at(far.mr, 0, 1));
}

static void inline_too_large(void)
{
	struct ib_rdma_wr *wr = work(IB_WR_SEND, 1024);

	connect_end(&near);
	wr->wr.send_flags |= IB_SEND_INLINE;
	expect(post(&near, &wr->wr));
}

static void too_many_sge(void)
{
	struct ib_rdma_wr *wr = work(IB_WR_SEND, 8);

	connect_end(&near);
	wr->wr.num_sge = 3;
	expect(post(&near, &wr->wr));
}

static void wrong_qp_state(void)
{
	expect(post(&near, &work(IB_WR_SEND, 8)->wr));
}

static void atomic_misaligned(void)
{
	struct ib_atomic_wr atomic = {};

	connect_both();
	atomic.wr = work(IB_WR_ATOMIC_FETCH_AND_ADD, 8)->wr;
	atomic.rkey = far.mr->rkey;
	atomic.remote_addr = far.mr->iova + 4;
	expect(post(&near, &atomic.wr));
}

static void cq_overrun(void)
{
	connect_both();
	for (int i = 0; i < CQ_SIZE + 6; i++)
		write_byte(i, i < CQ_SIZE + 4 ? IB_SEND_SIGNALED : 0);
	msleep(100);
}

static void modify_qp_invalid(void)
{
	expect(move_end(&near, IB_QPS_RTR, RTR_MASK & ~IB_QP_MIN_RNR_TIMER));
}

static void healthy_drain(void)
{
	connect_both();
	succeed(aimed_at(far.mr, 0, 64));
	post_receive(&near, 64);
	expect(!post(&near, &work(IB_WR_SEND, 64)->wr));
	expect(!move_end(&near, IB_QPS_ERR, 0));
	expect(next_status(&near) == IB_WC_WR_FLUSH_ERR &&
	       next_status(&near) == IB_WC_WR_FLUSH_ERR);
}

/* clang-format off */
#define SCENARIO(name) { #name, name }
static const struct {
	const char *name;
	void (*run)(void);
} scenarios[] = {
	SCENARIO(rkey_deregistered), SCENARIO(rkey_wrong_pd), SCENARIO(remote_out_of_range),
	SCENARIO(remote_no_access), SCENARIO(lkey_invalid), SCENARIO(local_out_of_range),
	SCENARIO(no_receive_posted), SCENARIO(srq_empty), SCENARIO(rnr_stall),
	SCENARIO(receive_too_small), SCENARIO(peer_gone), SCENARIO(peer_unreachable),
	SCENARIO(mtu_mismatch), SCENARIO(send_queue_full), SCENARIO(unsignaled_overflow),
	SCENARIO(inline_too_large), SCENARIO(too_many_sge), SCENARIO(wrong_qp_state),
	SCENARIO(atomic_misaligned), SCENARIO(cq_overrun), SCENARIO(modify_qp_invalid),
	SCENARIO(healthy_drain),
};
/* clang-format on */

static int run_on_device(struct ib_device *added)
{
	if (device)
		return 0;
	device = added;
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++) {
		surprise = 0;
		if (make_end(&near, false) && make_end(&far, scenarios[i].run == srq_empty)) {
			near.attr.dest_qp_num = far.qp_num;
			far.attr.dest_qp_num = near.qp_num;
			scenarios[i].run();
		} else {
			surprise = -1;
		}
		pr_info("faults: %s %d %u %u\n", scenarios[i].name, surprise, near.qp_num,
			far.qp_num);
		free_end(&near);
		free_end(&far);
	}
	return 0;
}

static struct ib_client client = { .name = "faults", .add = run_on_device };

static int __init faults_init(void)
{
	int error = ib_register_client(&client);

	if (!error)
		ib_unregister_client(&client);
	return error ?: device ? 0 : -ENODEV;
}

static void __exit faults_exit(void)
{
}

module_init(faults_init);
module_exit(faults_exit);
MODULE_DESCRIPTION("Provokes RDMA failures for ibtap's tests");
MODULE_LICENSE("Dual BSD/GPL");
