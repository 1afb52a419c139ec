/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Scenarios about the peer: its receives, its presence, and the path to it. */
#include "workloads/scenario.h"

SCENARIO(no_receive_posted)
{
	near.attr.rnr_retry = 0;
	connect_both();
	fail(work(SEND, 64));
}

SCENARIO(srq_empty)
{
	near.attr.rnr_retry = 0;
	far.has_srq = true;
	connect_both();
	for (int i = 0; i < 8; i++)
		post_receive(&far, 64);
	for (int i = 0; i < 8; i++)
		succeed(work(SEND, 64));
	fail(work(SEND, 64));
}

/* The write ahead of the send shows, in memory, that the send has been tried. */
static void send_before_receive(int late_ms)
{
	near.buffer[0] = 1;
	post(&near, WITH(work(WRITE, 1), w.flags = 0));
	post(&near, work(SEND, 64));
	wait_for_far_bytes(1);
	sleep_ms(late_ms);
	post_receive(&far, 64);
	MUST(next_status(&near) == IBV_WC_SUCCESS);
}

SCENARIO(rnr_stall)
{
	far.attr.min_rnr_timer = 0;
	connect_both();
	send_before_receive(200);
}

SCENARIO(rnr_stall_endless)
{
	connect_both();
	post(&near, work(SEND, 64));
	sleep_ms(1100);
}

SCENARIO(receive_too_small_unpolled)
{
	connect_both();
	post_receive(&far, 256);
	post_receive(&far, 64);
	post_receive(&far, 256);
	succeed(work(SEND, 128));
	fail(work(SEND, 128));
}

SCENARIO(receive_too_small)
{
	receive_too_small_unpolled();
	MUST(next_status(&far) == IBV_WC_SUCCESS);
	MUST(next_status(&far) != IBV_WC_SUCCESS);
}

SCENARIO(receive_too_small_srq)
{
	far.has_srq = true;
	receive_too_small();
}

static void give_up_soon(void)
{
	near.attr.timeout = 16;
	near.attr.retry_cnt = 2;
}

SCENARIO(peer_gone)
{
	give_up_soon();
	connect_both();
	succeed(work(WRITE, 64));
	MUST(!ibv_destroy_qp(far.qp));
	fail(work(WRITE, 64));
}

SCENARIO(peer_gone_endless)
{
	near.attr.retry_cnt = 7;
	connect_both();
	succeed(work(WRITE, 64));
	MUST(!ibv_destroy_qp(far.qp));
	post(&near, work(WRITE, 64));
	sleep_ms(1100);
}

/* As NCCL's writes to its FIFO: unsignaled, all with wr_id 0. Only the fourth can have failed. */
SCENARIO(peer_gone_same_ids)
{
	give_up_soon();
	connect_both();
	use_zero_ids = true;
	for (int i = 0; i < 3; i++)
		write_byte(i, 0);
	MUST(!ibv_destroy_qp(far.qp));
	post(&near, WITH(work(WRITE, 44), w.flags = 0));
	post(&near, WITH(work(WRITE, 55), w.flags = 0));
	use_zero_ids = false;
	fail(work(WRITE, 66));
}

SCENARIO(peer_gone_same_ids_flushed)
{
	peer_gone_same_ids();
	for (int i = 0; i < 2; i++)
		MUST(next_status(&near) == IBV_WC_WR_FLUSH_ERR);
}

static void write_in_vain(void)
{
	connect_end(&near);
	connect_end(&far);
	fail(work(WRITE, 64));
}

SCENARIO(peer_unreachable)
{
	aim_both();
	near.attr.dest_qp_num += 1000;
	write_in_vain();
}

SCENARIO(peer_unreachable_psn)
{
	aim_both();
	near.attr.sq_psn = 1000;
	write_in_vain();
}

SCENARIO(peer_unreachable_init)
{
	aim_both();
	connect_end(&near);
	fail(work(WRITE, 64));
}

/* Another address of the guest's own network, on which nothing answers. */
SCENARIO(peer_unreachable_gid)
{
	aim_both();
	near.attr.ah_attr.grh.dgid.raw[15] = 99;
	if (move_end(&near, IBV_QPS_RTR, mask_for(IBV_QPS_RTR)))
		return;
	MUST(!move_end(&near, IBV_QPS_RESET, 0));
	MUST(!move_end(&near, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	write_in_vain();
}

SCENARIO(peer_unreachable_lid)
{
	aim_both();
	near.attr.ah_attr.dlid = 99;
	write_in_vain();
}

SCENARIO(mtu_mismatch)
{
	far.attr.path_mtu = IBV_MTU_256;
	connect_both();
	succeed(work(WRITE, 128));
	fail(work(WRITE, 2048));
}

SCENARIO(modify_qp_invalid)
{
	aim_both();
	near.attr.ah_attr.is_global = 0;
	MUST(move_end(&near, IBV_QPS_RTR, mask_for(IBV_QPS_RTR)));
}

SCENARIO(modify_qp_invalid_mask)
{
	aim_both();
	MUST(move_end(&near, IBV_QPS_RTR, mask_for(IBV_QPS_RTR) & ~IBV_QP_MIN_RNR_TIMER));
	MUST(move_end(&near, IBV_QPS_RTS, IBV_QP_SQ_PSN));
	MUST(try_post(&near, work(SEND, 8)));
}

SCENARIO(modify_qp_invalid_order)
{
	aim_both();
	MUST(move_end(&near, IBV_QPS_RTS, IBV_QP_SQ_PSN));
}

/* Asks for too much, and then settles for less. */
SCENARIO(healthy_retry)
{
	aim_both();
	near.attr.max_dest_rd_atomic = 255;
	MUST(move_end(&near, IBV_QPS_RTR, mask_for(IBV_QPS_RTR)));
	near.attr.max_dest_rd_atomic = 4;
	near.attr.timeout = 18;
	connect_end(&near);
	connect_end(&far);
	succeed(work(WRITE, 64));
}
