/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Scenarios about queues, CQs and registrations, and the healthy ones that resemble them. */
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#include "workloads/scenario.h"

SCENARIO(send_queue_full)
{
	near.depth = 8;
	connect_both();
	for (int i = 0, refused = 0; refused < 3; i++) {
		MUST(i < 1000);
		refused += !!try_post(&near,
				      WITH(work(SEND, 8), w.flags = i % 4 ? 0 : IBV_SEND_SIGNALED));
	}
}

static void overfill_receives(void)
{
	far.depth = 15;
	connect_both();
	for (int i = 0; !try_post_receive(&far, 8); i++)
		MUST(i < 1000);
}

SCENARIO(receive_queue_full)
{
	overfill_receives();
}

SCENARIO(srq_full)
{
	far.has_srq = true;
	overfill_receives();
}

SCENARIO(unsignaled_overflow)
{
	near.depth = 31;
	connect_both();
	for (int i = 0; i < 40; i++)
		write_byte(i, 0);
	succeed(work(WRITE, 1));
}

/* A card's provider frees slots only at a poll. */
SCENARIO(unsignaled_overflow_refused)
{
	near.depth = 32;
	connect_both();
	for (uint32_t i = 0; i < near.granted.max_send_wr; i++)
		write_byte(i, 0);
	MUST(try_post(&near, work(WRITE, 1)));
}

/* In these two, siw takes more than it granted. */
SCENARIO(inline_too_large)
{
	connect_both();
	for (uint32_t bytes = near.granted.max_inline_data + 1;
	     !try_post(&near, WITH(work(WRITE, bytes), w.flags |= IBV_SEND_INLINE)); bytes *= 2)
		MUST(is_iwarp() && bytes < BUFFER_SIZE / 2);
}

SCENARIO(too_many_sge)
{
	connect_both();
	for (int count = near.granted.max_send_sge + 1;
	     !try_post(&near, WITH(work(WRITE, 8), w.copies = count)); count *= 2)
		MUST(is_iwarp() && count < 32);
}

SCENARIO(wrong_qp_state)
{
	make_end(&near);
	MUST(try_post(&near, work(SEND, 8)));
}

SCENARIO(atomic_misaligned)
{
	connect_both();
	if (!try_post(&near, WITH(work(ATOMIC, 8), w.remote_addr += 4)))
		MUST(next_status(&near) != IBV_WC_SUCCESS);
}

/* The device tells the program of it, in an event that this one never reads. */
SCENARIO(cq_overrun_unpolled)
{
	near.cq_size = 7;
	connect_both();
	for (int i = 0; i < 11; i++)
		write_byte(i, IBV_SEND_SIGNALED);
	sleep_ms(100);
}

SCENARIO(cq_overrun)
{
	struct ibv_wc wcs[11];

	cq_overrun_unpolled();
	MUST(ibv_poll_cq(near.cq, 11, wcs) == near.cq->cqe);
}

/* A card stops the CQ's QPs. */
SCENARIO(cq_overrun_event)
{
	struct ibv_async_event event;

	near.cq_size = 7;
	connect_both();
	for (int i = 0; i < 11; i++)
		post(&near, work(WRITE, 1));
	MUST(!ibv_get_async_event(context, &event) && event.event_type == IBV_EVENT_CQ_ERR);
	ibv_ack_async_event(&event);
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
	MUST(!sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL));
	alarm(1);
	take_event();
}

/* The unsignaled write behind the four shows that they are complete. */
static void take_one_of_four(void)
{
	near.has_channel = true;
	connect_both();
	MUST(!ibv_req_notify_cq(near.cq, 0));
	for (int i = 0; i < 6; i++)
		write_byte(i, i < 4 ? IBV_SEND_SIGNALED : 0);
	take_event();
	MUST(!ibv_req_notify_cq(near.cq, 0));
	MUST(next_status(&near) == IBV_WC_SUCCESS);
}

SCENARIO(lost_wakeup)
{
	take_one_of_four();
	sleep_for_event();
}

/* mlx5 gives one more event for what came after the first. */
SCENARIO(lost_wakeup_second_event)
{
	take_one_of_four();
	take_event();
	MUST(!ibv_req_notify_cq(near.cq, 0));
	MUST(next_status(&near) == IBV_WC_SUCCESS);
	sleep_for_event();
}

SCENARIO(memlock_limit)
{
	make_end(&near);
	MUST(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 128 << 10, 128 << 10 }));
	MUST(getuid() || !setuid(65534));
	MUST(!register_buffer(near.pd, 1 << 20, ALL_ACCESS));
}

NAMED_SITE static void leaky_site(void)
{
	MUST(ibv_reg_mr(near.pd, malloc(BUFFER_SIZE), BUFFER_SIZE, 0));
}

NAMED_SITE static void balanced_site(void)
{
	MUST(!ibv_dereg_mr(ibv_reg_mr(near.pd, near.buffer, BUFFER_SIZE, 0)));
}

SCENARIO(mr_leak)
{
	make_end(&near);
	for (int i = 0; i < 50; i++) {
		leaky_site();
		balanced_site();
	}
}

SCENARIO(healthy_traffic)
{
	near.depth = 16;
	near.cq_size = 3;
	connect_both();
	for (int i = 1; i <= 200; i++) {
		post_receive(&far, 64);
		post(&near, WITH(work(SEND, 64), w.flags = i % 10 ? 0 : IBV_SEND_SIGNALED));
		MUST(next_status(&far) == IBV_WC_SUCCESS);
		if (i % 10 == 0)
			MUST(next_status(&near) == IBV_WC_SUCCESS);
	}
	succeed(work(READ, 100));
	if (!is_iwarp())
		succeed(work(ATOMIC, 8));
}

SCENARIO(healthy_drain)
{
	connect_both();
	for (int i = 0; i < 4; i++) {
		post_receive(&near, 64);
		post(&near, work(SEND, 64));
	}
	MUST(!move_end(&near, IBV_QPS_ERR, 0));
	MUST(!ibv_dereg_mr(near.mr));
	for (int i = 0; i < 8; i++)
		MUST(next_status(&near) == IBV_WC_WR_FLUSH_ERR);
}

SCENARIO(healthy_pool)
{
	connect_both();
	for (int i = 0; i < 64; i++)
		leaky_site();
	for (int i = 0; i < 20; i++) {
		balanced_site();
		succeed(work(WRITE, 64));
	}
}

SCENARIO(healthy_events)
{
	take_one_of_four();
	for (int i = 0; i < 3; i++)
		MUST(next_status(&near) == IBV_WC_SUCCESS);
	post_receive(&near, 64);
	sleep_for_event();
}

SCENARIO(healthy_second_event)
{
	take_one_of_four();
	take_event();
	MUST(!ibv_req_notify_cq(near.cq, 0));
	for (int i = 0; i < 3; i++)
		MUST(next_status(&near) == IBV_WC_SUCCESS);
	sleep_for_event();
}

SCENARIO(healthy_delay)
{
	connect_both();
	for (int i = 0; i < 9; i++)
		succeed(work(WRITE, 8));
	post(&near, work(WRITE, 8));
	sleep_ms(1500);
	MUST(next_status(&near) == IBV_WC_SUCCESS);
}
