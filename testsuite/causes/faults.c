/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Provokes one failure on the first RDMA device, or behaves well in a way that could pass for one.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include "causes/rig.h"

#define WRITE IBV_WR_RDMA_WRITE
#define READ IBV_WR_RDMA_READ
#define SEND IBV_WR_SEND
#define ATOMIC IBV_WR_ATOMIC_FETCH_AND_ADD

/* `request` with some members changed: WITH(work(...), w.rkey = 1) */
#define WITH(request, ...)               \
	({                               \
		struct work w = request; \
		__VA_ARGS__;             \
		w;                       \
	})

static struct work aimed_at(enum ibv_wr_opcode opcode, const struct ibv_mr *mr)
{
	return WITH(work(opcode, 8), w.rkey = mr->rkey, w.remote_addr = (uintptr_t)mr->addr);
}

NAMED_SITE static void release_buffer(struct ibv_mr *mr)
{
	need(!ibv_dereg_mr(mr));
}

static void use_dead_rkey(void)
{
	struct work write = work(WRITE, 64);

	for (int i = 0; i < 32; i++)
		post_receive(&near, 64);
	release_buffer(far.mr);
	fail(write);
	for (int i = 0; i < 32; i++)
		need(next_status(&near) == IBV_WC_WR_FLUSH_ERR);
}

static void rkey_deregistered(void)
{
	connect_both();
	succeed(work(WRITE, 64));
	use_dead_rkey();
}

/* The culprit is in the middle of an unsignaled run. */
static void rkey_deregistered_unsignaled(void)
{
	struct ibv_mr *mr;
	struct work bad;

	connect_both();
	need(mr = register_buffer(far.pd, BUFFER_SIZE, ALL_RIGHTS));
	bad = WITH(aimed_at(READ, mr), w.flags = 0);
	release_buffer(mr);
	for (int i = 0; i < 5; i++)
		post(&near, WITH(work(WRITE, 64), w.flags = 0));
	post(&near, bad);
	fail(work(WRITE, 64));
}

static void rkey_deregistered_unpolled(void)
{
	struct work write;

	connect_both();
	write = work(WRITE, 64);
	release_buffer(far.mr);
	post(&near, write);
}

static void rkey_deregistered_late(void)
{
	long requests = atol(getenv("FAULTS_REQUESTS") ?: "1000");

	connect_both();
	for (long done = 0; done < requests; done += 100) {
		for (int i = 0; i < 99; i++)
			post(&near, WITH(work(WRITE, 1), w.flags = 0));
		succeed(work(WRITE, 1));
	}
	use_dead_rkey();
}

static void rkey_wrong_pd(void)
{
	connect_both();
	fail(aimed_at(WRITE, near.mr));
}

static void rkey_unknown(void)
{
	connect_both();
	fail(WITH(work(WRITE, 8), w.rkey = __builtin_bswap32(w.rkey)));
}

static void remote_out_of_range(void)
{
	connect_both();
	succeed(WITH(work(WRITE, 64), w.remote_addr += BUFFER_SIZE - 64));
	fail(WITH(work(WRITE, 64), w.remote_addr += BUFFER_SIZE - 63));
	release_buffer(far.mr);
}

static void lack_right(enum ibv_wr_opcode opcode, int right)
{
	struct ibv_mr *mr;

	connect_both();
	need(mr = register_buffer(far.pd, BUFFER_SIZE, ALL_RIGHTS & ~right));
	fail(aimed_at(opcode, mr));
}

static void remote_no_access(void)
{
	lack_right(WRITE, IBV_ACCESS_REMOTE_WRITE);
}

static void remote_no_access_atomic(void)
{
	lack_right(ATOMIC, IBV_ACCESS_REMOTE_ATOMIC);
}

static void remote_no_access_qp(void)
{
	far.attr.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	connect_both();
	fail(work(READ, 8));
}

static void lkey_invalid(void)
{
	struct work send;

	connect_both();
	post_receive(&far, 64);
	post_receive(&near, 64);
	send = work(SEND, 64);
	release_buffer(near.mr);
	fail(send);
}

static void lkey_invalid_garbage(void)
{
	connect_both();
	fail(WITH(work(WRITE, 8), w.sge.lkey = 0x7654321));
}

static void lkey_invalid_receive(void)
{
	struct work send;

	connect_both();
	post_receive(&far, 64);
	send = work(SEND, 64);
	release_buffer(far.mr);
	fail(send);
}

static void local_out_of_range(void)
{
	connect_both();
	fail(WITH(work(WRITE, 64), w.sge.addr += BUFFER_SIZE - 60));
}

static void no_receive_posted(void)
{
	near.attr.rnr_retry = 0;
	connect_both();
	fail(work(SEND, 64));
}

static void srq_empty(void)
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
	need(next_status(&near) == IBV_WC_SUCCESS);
}

static void rnr_stall(void)
{
	far.attr.min_rnr_timer = 0;
	connect_both();
	send_before_receive(200);
}

static void rnr_stall_endless(void)
{
	connect_both();
	post(&near, work(SEND, 64));
	sleep_ms(1100);
}

static void receive_too_small_unpolled(void)
{
	connect_both();
	post_receive(&far, 256);
	post_receive(&far, 64);
	post_receive(&far, 256);
	succeed(work(SEND, 128));
	fail(work(SEND, 128));
}

static void receive_too_small(void)
{
	receive_too_small_unpolled();
	need(next_status(&far) == IBV_WC_SUCCESS);
	need(next_status(&far) != IBV_WC_SUCCESS);
}

static void receive_too_small_srq(void)
{
	far.has_srq = true;
	receive_too_small();
}

static void give_up_soon(void)
{
	near.attr.timeout = 16;
	near.attr.retry_cnt = 2;
}

static void peer_gone(void)
{
	give_up_soon();
	connect_both();
	succeed(work(WRITE, 64));
	need(!ibv_destroy_qp(far.qp));
	fail(work(WRITE, 64));
}

static void peer_gone_endless(void)
{
	near.attr.retry_cnt = 7;
	connect_both();
	succeed(work(WRITE, 64));
	need(!ibv_destroy_qp(far.qp));
	post(&near, work(WRITE, 64));
	sleep_ms(1100);
}

static void aim_both(void)
{
	near.attr.timeout = 10;
	near.attr.retry_cnt = 2;
	make_end(&near);
	make_end(&far);
	aim_end(&near, &far);
	aim_end(&far, &near);
}

static void write_in_vain(void)
{
	connect_end(&near);
	connect_end(&far);
	fail(work(WRITE, 64));
}

static void peer_unreachable(void)
{
	aim_both();
	near.attr.dest_qp_num += 1000;
	write_in_vain();
}

static void peer_unreachable_psn(void)
{
	aim_both();
	near.attr.sq_psn = 1000;
	write_in_vain();
}

static void peer_unreachable_init(void)
{
	aim_both();
	connect_end(&near);
	fail(work(WRITE, 64));
}

/* Another address of the guest's own network, on which nothing answers. */
static void peer_unreachable_gid(void)
{
	aim_both();
	near.attr.ah_attr.grh.dgid.raw[15] = 99;
	if (move_end(&near, IBV_QPS_RTR, RTR_MASK))
		return;
	need(!move_end(&near, IBV_QPS_RESET, 0));
	need(!move_end(&near, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	write_in_vain();
}

static void mtu_mismatch(void)
{
	far.attr.path_mtu = IBV_MTU_256;
	connect_both();
	succeed(work(WRITE, 128));
	fail(work(WRITE, 2048));
}

static void send_queue_full(void)
{
	near.depth = 8;
	connect_both();
	for (int i = 0, refused = 0; refused < 3; i++) {
		need(i < 1000);
		refused += !!try_post(&near,
				      WITH(work(SEND, 8), w.flags = i % 4 ? 0 : IBV_SEND_SIGNALED));
	}
}

static void write_byte(int index, unsigned int flags)
{
	near.buffer[0] = 1;
	post(&near, WITH(work(WRITE, 1), w.flags = flags, w.remote_addr += index));
	wait_for_far_bytes(index + 1);
}

static void unsignaled_overflow(void)
{
	near.depth = 31;
	connect_both();
	for (int i = 0; i < 40; i++)
		write_byte(i, 0);
	succeed(work(WRITE, 1));
}

static void inline_too_large(void)
{
	connect_both();
	need(try_post(&near, WITH(work(WRITE, near.granted.max_inline_data + 1),
				  w.flags |= IBV_SEND_INLINE)));
}

static void too_many_sge(void)
{
	connect_both();
	need(try_post(&near, WITH(work(WRITE, 8), w.copies = near.granted.max_send_sge + 1)));
}

static void wrong_qp_state(void)
{
	make_end(&near);
	need(try_post(&near, work(SEND, 8)));
}

static void atomic_misaligned(void)
{
	connect_both();
	if (!try_post(&near, WITH(work(ATOMIC, 8), w.remote_addr += 4)))
		need(next_status(&near) != IBV_WC_SUCCESS);
}

/* The device tells the program of it, in an event that this one never reads. */
static void cq_overrun_unpolled(void)
{
	near.cq_size = 7;
	connect_both();
	for (int i = 0; i < 11; i++)
		write_byte(i, IBV_SEND_SIGNALED);
	sleep_ms(100);
}

static void cq_overrun(void)
{
	struct ibv_wc wcs[11];

	cq_overrun_unpolled();
	need(ibv_poll_cq(near.cq, 11, wcs) == 7);
}

static void interrupt(int signal)
{
	(void)signal;
}

static void take_event(void)
{
	struct ibv_cq *cq;
	void *unused;

	if (!ibv_get_cq_event(near.channel, &cq, &unused))
		ibv_ack_cq_events(cq, 1);
}

static void sleep_for_event(void)
{
	need(!sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL));
	alarm(1);
	take_event();
}

/* The unsignaled write behind the four shows that they are complete. */
static void take_one_of_four(void)
{
	near.has_channel = true;
	connect_both();
	need(!ibv_req_notify_cq(near.cq, 0));
	for (int i = 0; i < 6; i++)
		write_byte(i, i < 4 ? IBV_SEND_SIGNALED : 0);
	take_event();
	need(!ibv_req_notify_cq(near.cq, 0));
	need(next_status(&near) == IBV_WC_SUCCESS);
}

static void lost_wakeup(void)
{
	take_one_of_four();
	sleep_for_event();
}

static void modify_qp_invalid(void)
{
	aim_both();
	near.attr.ah_attr.is_global = 0;
	need(move_end(&near, IBV_QPS_RTR, RTR_MASK));
}

static void modify_qp_invalid_mask(void)
{
	aim_both();
	need(move_end(&near, IBV_QPS_RTR, RTR_MASK & ~IBV_QP_MIN_RNR_TIMER));
	need(move_end(&near, IBV_QPS_RTS, IBV_QP_SQ_PSN));
	need(try_post(&near, work(SEND, 8)));
}

static void modify_qp_invalid_order(void)
{
	aim_both();
	need(move_end(&near, IBV_QPS_RTS, IBV_QP_SQ_PSN));
}

static void memlock_limit(void)
{
	make_end(&near);
	need(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 128 << 10, 128 << 10 }));
	need(getuid() || !setuid(65534));
	need(!register_buffer(near.pd, 1 << 20, ALL_RIGHTS));
}

NAMED_SITE static void leaky_site(void)
{
	need(ibv_reg_mr(near.pd, malloc(BUFFER_SIZE), BUFFER_SIZE, 0));
}

NAMED_SITE static void balanced_site(void)
{
	need(!ibv_dereg_mr(ibv_reg_mr(near.pd, near.buffer, BUFFER_SIZE, 0)));
}

static void mr_leak(void)
{
	make_end(&near);
	for (int i = 0; i < 50; i++) {
		leaky_site();
		balanced_site();
	}
}

static void healthy_traffic(void)
{
	near.depth = 16;
	near.cq_size = 3;
	connect_both();
	for (int i = 1; i <= 200; i++) {
		post_receive(&far, 64);
		post(&near, WITH(work(SEND, 64), w.flags = i % 10 ? 0 : IBV_SEND_SIGNALED));
		need(next_status(&far) == IBV_WC_SUCCESS);
		if (i % 10 == 0)
			need(next_status(&near) == IBV_WC_SUCCESS);
	}
	succeed(work(READ, 100));
	succeed(work(ATOMIC, 8));
}

static void healthy_drain(void)
{
	connect_both();
	for (int i = 0; i < 4; i++) {
		post_receive(&near, 64);
		post(&near, work(SEND, 64));
	}
	need(!move_end(&near, IBV_QPS_ERR, 0));
	release_buffer(near.mr);
	for (int i = 0; i < 8; i++)
		need(next_status(&near) == IBV_WC_WR_FLUSH_ERR);
}

static void healthy_pool(void)
{
	connect_both();
	for (int i = 0; i < 64; i++)
		leaky_site();
	for (int i = 0; i < 20; i++) {
		balanced_site();
		succeed(work(WRITE, 64));
	}
}

static void healthy_events(void)
{
	take_one_of_four();
	for (int i = 0; i < 3; i++)
		need(next_status(&near) == IBV_WC_SUCCESS);
	post_receive(&near, 64);
	sleep_for_event();
}

static void healthy_delay(void)
{
	connect_both();
	for (int i = 0; i < 9; i++)
		succeed(work(WRITE, 8));
	post(&near, work(WRITE, 8));
	sleep_ms(1500);
	need(next_status(&near) == IBV_WC_SUCCESS);
}

/* clang-format off */
#define SCENARIOS(X) \
	X(rkey_deregistered) X(rkey_deregistered_unsignaled) X(rkey_deregistered_unpolled) \
	X(rkey_deregistered_late) X(rkey_wrong_pd) X(rkey_unknown) X(remote_out_of_range) \
	X(remote_no_access) X(remote_no_access_atomic) X(remote_no_access_qp) \
	X(lkey_invalid) X(lkey_invalid_garbage) X(lkey_invalid_receive) X(local_out_of_range) \
	X(no_receive_posted) X(srq_empty) X(rnr_stall) X(rnr_stall_endless) \
	X(receive_too_small) X(receive_too_small_unpolled) X(receive_too_small_srq) \
	X(peer_gone) X(peer_gone_endless) X(peer_unreachable) X(peer_unreachable_psn) \
	X(peer_unreachable_init) X(peer_unreachable_gid) X(mtu_mismatch) \
	X(send_queue_full) X(unsignaled_overflow) X(inline_too_large) X(too_many_sge) \
	X(wrong_qp_state) X(atomic_misaligned) X(cq_overrun) X(cq_overrun_unpolled) X(lost_wakeup) \
	X(modify_qp_invalid) X(modify_qp_invalid_mask) X(modify_qp_invalid_order) \
	X(memlock_limit) X(mr_leak) \
	X(healthy_traffic) X(healthy_drain) X(healthy_pool) X(healthy_events) X(healthy_delay)
#define DEFINE_SCENARIO(name) { #name, name },

static const struct scenario {
	const char *name;
	void (*run)(void);
} scenarios[] = { SCENARIOS(DEFINE_SCENARIO) { 0 } };
/* clang-format on */

int main(int argc, char **argv)
{
	for (; argc > 1 && argv[1][0] == '-'; argc--, argv++) {
		use_wr_api |= !strcmp(argv[1], "--wr");
		use_zero_ids |= !strcmp(argv[1], "--zero-ids");
	}
	if (argc == 5)
		return run_cm_role(argv[1], argv[2], argv[3], argv[4]);
	for (const struct scenario *scenario = scenarios; argc == 2 && scenario->name; scenario++)
		if (!strcmp(argv[1], scenario->name)) {
			open_device();
			scenario->run();
			return 0;
		}
	fputs("Usage: faults [--wr] [--zero-ids] SCENARIO\n"
	      "       faults [--wr] [--zero-ids] server|client FAULT ADDRESS PORT\n"
	      "FAULT: none rkey_deregistered receive_too_small peer_killed refused cm_rejected cm_unresolved\n"
	      "SCENARIO:",
	      stderr);
	for (const struct scenario *scenario = scenarios; scenario->name; scenario++)
		fprintf(stderr, " %s", scenario->name);
	fputc('\n', stderr);
	return 2;
}
