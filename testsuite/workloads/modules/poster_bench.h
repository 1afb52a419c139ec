/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Timed posts and polls. Under --icount a nanosecond is an instruction. */
#ifndef IBTAP_TEST_POSTER_BENCH_H
#define IBTAP_TEST_POSTER_BENCH_H

#include "poster_queues.h"

#define ROUND_CALLS 500
#define SPREAD_CALLS 1280

struct best_round {
	u64 posts, polls; /* ns for ROUND_CALLS of them */
};

/* Writes of 64 bytes, one to a call. */
static int post_writes(struct queue *queue, u32 count, bool signal_all)
{
	struct ib_sge sge = sge_at(0, 64);
	struct ib_rdma_wr write = rdma_request(0, IB_WR_RDMA_WRITE, &sge, 1);
	int error = 0;

	while (count-- && !error) {
		write.wr.wr_id++;
		write.wr.send_flags = signal_all || !count ? IB_SEND_SIGNALED : 0;
		error = ib_post_send(queue->qp, &write.wr, NULL);
	}
	return error;
}

static int time_round(struct queue *queue, bool polls, struct best_round *best)
{
	int error, polled = 0, i;
	struct ib_wc wc;
	u64 start;

	/* The driver's own work waits until the posts are done. */
	preempt_disable();
	start = ktime_get_ns();
	error = post_writes(queue, ROUND_CALLS, polls);
	best->posts = min(best->posts, ktime_get_ns() - start);
	preempt_enable();
	if (error || !polls)
		return error ?: await_completions(queue, 1);

	/* Over three times what the writes take. */
	msleep(100);
	preempt_disable();
	start = ktime_get_ns();
	for (i = 0; i < ROUND_CALLS; i++)
		polled += ib_poll_cq(queue->cq, 1, &wc);
	if (polled == ROUND_CALLS)
		best->polls = min(best->polls, ktime_get_ns() - start);
	preempt_enable();
	return await_completions(queue, ROUND_CALLS - polled);
}

static int time_rounds(u32 rounds, bool polls, struct best_round *best)
{
	struct queue queue;
	int error = open_queue(&queue, IB_QPT_RC, ROUND_CALLS, NULL);

	*best = (struct best_round){ U64_MAX, U64_MAX };
	while (rounds-- && !error)
		error = time_round(&queue, polls, best);
	close_queue(&queue);
	return error;
}

/*
 * A round of posts to several QPs in turn, with a pause before each. Only the calls are timed. One
 * more post to each QP, untimed, tells when all are done.
 */
static int time_spread_round(struct queue *queues, u32 count, u32 pause_us, u64 *best)
{
	struct ib_sge sge = sge_at(0, 64);
	struct ib_rdma_wr write = rdma_request(0, IB_WR_RDMA_WRITE, &sge, 1);
	u64 spent = 0, start;
	int error = 0;
	u32 i;

	preempt_disable();
	for (i = 0; i < SPREAD_CALLS && !error; i++) {
		udelay(pause_us);
		write.wr.wr_id++;
		local_irq_disable();
		start = ktime_get_ns();
		error = ib_post_send(queues[i % count].qp, &write.wr, NULL);
		spent += ktime_get_ns() - start;
		local_irq_enable();
	}
	preempt_enable();
	*best = min(*best, spent * ROUND_CALLS / SPREAD_CALLS);
	for (i = 0; i < count && !error; i++)
		error = post_writes(&queues[i], 1, true) ?: await_completions(&queues[i], 1);
	return error;
}

static int time_spread(u32 rounds, u32 count, u32 pause_us, struct best_round *best)
{
	struct queue *queues = kcalloc(count, sizeof(*queues), GFP_KERNEL);
	int error = queues && count ? 0 : -EINVAL;
	u32 i;

	*best = (struct best_round){ U64_MAX, U64_MAX };
	for (i = 0; i < count && !error; i++)
		error = open_queue(&queues[i], IB_QPT_RC, SPREAD_CALLS / count + 2, NULL);
	while (rounds-- && !error)
		error = time_spread_round(queues, count, pause_us, &best->posts);
	while (i--)
		close_queue(&queues[i]);
	kfree(queues);
	return error;
}

/* Never yields between posts, so on one CPU no reader runs until the last is in. */
static int run_burst(u32 count)
{
	struct queue queue;
	int error = open_queue(&queue, IB_QPT_RC, count, NULL);

	preempt_disable();
	error = error ?: post_writes(&queue, count, false);
	preempt_enable();
	error = error ?: await_completions(&queue, 1);
	close_queue(&queue);
	return error;
}

#endif
