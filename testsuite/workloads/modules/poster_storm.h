/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Known numbers of chains from every CPU at once: from a worker, and from a timer that interrupts
 * it. A chain is a write of 10 + 20 bytes, a read of 40 and a write of none. In hex, a wr_id is
 * SCCCCP: its source (twice the CPU, plus one for the timer), its call and its place in the chain.
 */
#ifndef IBTAP_TEST_POSTER_STORM_H
#define IBTAP_TEST_POSTER_STORM_H

#include <linux/hrtimer.h>
#include <linux/kprobes.h>
#include <linux/version.h>
#include <linux/workqueue.h>

#include "poster_queues.h"

#define STORM_CPUS 2
#define CHAIN_LENGTH 3
/* It fires in a hard interrupt, but not under PREEMPT_RT, where the driver's locks sleep. */
#define TIMER_MODE HRTIMER_MODE_REL_PINNED

struct source {
	struct queue queue;
	u32 number, calls, posted;
	int error;
};

static struct storm {
	struct source worker, interrupt;
	struct work_struct work;
	struct hrtimer timer;
} storms[STORM_CPUS];

/* Posts the source's next chain. Returns whether there are more. */
static bool post_chain(struct source *source)
{
	u64 id = source->number << 20 | source->posted << 4;
	struct ib_sge sges[] = { sge_at(0, 10), sge_at(64, 20), sge_at(128, 40) };
	struct ib_rdma_wr chain[CHAIN_LENGTH] = {
		rdma_request(id, IB_WR_RDMA_WRITE, sges, 2),
		rdma_request(id + 1, IB_WR_RDMA_READ, sges + 2, 1),
		rdma_request(id + 2, IB_WR_RDMA_WRITE, NULL, 0),
	};

	chain[0].wr.next = &chain[1].wr;
	chain[1].wr.next = &chain[2].wr;
	chain[2].wr.send_flags = IB_SEND_SIGNALED;
	source->error = ib_post_send(source->queue.qp, &chain[0].wr, NULL);
	WRITE_ONCE(source->posted, source->posted + 1);
	return !source->error && source->posted < source->calls;
}

static enum hrtimer_restart post_from_interrupt(struct hrtimer *timer)
{
	struct storm *storm = container_of(timer, struct storm, timer);

	if (WARN_ON(!in_hardirq() && !IS_ENABLED(CONFIG_PREEMPT_RT)) ||
	    !post_chain(&storm->interrupt))
		return HRTIMER_NORESTART;
	hrtimer_forward_now(timer, 200 * NSEC_PER_USEC);
	return HRTIMER_RESTART;
}

static void post_from_worker(struct work_struct *work)
{
	struct storm *storm = container_of(work, struct storm, work);

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
	hrtimer_setup(&storm->timer, post_from_interrupt, CLOCK_MONOTONIC, TIMER_MODE);
#else
	hrtimer_init(&storm->timer, CLOCK_MONOTONIC, TIMER_MODE);
	storm->timer.function = post_from_interrupt;
#endif
	hrtimer_start(&storm->timer, 0, TIMER_MODE);
	while (post_chain(&storm->worker))
		cond_resched();
	while (hrtimer_active(&storm->timer))
		msleep(10);
}

static int open_source(struct source *source, u32 number, u32 calls)
{
	*source = (struct source){ .number = number, .calls = calls };
	return open_queue(&source->queue, IB_QPT_RC, calls * CHAIN_LENGTH, NULL);
}

static int close_source(struct source *source, int error)
{
	error = error ?: source->error ?: await_completions(&source->queue, source->calls);
	close_queue(&source->queue);
	return error;
}

static int run_storm(u32 calls)
{
	int cpu, error = 0;

	for (cpu = 0; cpu < STORM_CPUS; cpu++) {
		error |= open_source(&storms[cpu].worker, 2 * cpu, calls);
		error |= open_source(&storms[cpu].interrupt, 2 * cpu + 1, calls);
		INIT_WORK(&storms[cpu].work, post_from_worker);
	}
	for (cpu = 0; cpu < STORM_CPUS && !error; cpu++)
		queue_work_on(cpu, system_long_wq, &storms[cpu].work);
	for (cpu = 0; cpu < STORM_CPUS; cpu++) {
		flush_work(&storms[cpu].work);
		error = close_source(&storms[cpu].worker, error);
		error = close_source(&storms[cpu].interrupt, error);
	}
	return error;
}

static struct source nested;

static noinline void poster_bait(void)
{
	barrier();
}

static int post_from_kprobe(struct kprobe *probe, struct pt_regs *regs)
{
	post_chain(&nested);
	return 0;
}

/* Posts from inside a kprobe's handler, where the kernel skips every other kprobe. */
static int run_nested(u32 calls)
{
	struct kprobe probe = { .addr = (void *)poster_bait, .pre_handler = post_from_kprobe };
	int error = open_source(&nested, 2 * STORM_CPUS, calls) ?: register_kprobe(&probe);

	if (!error) {
		while (calls--)
			poster_bait();
		unregister_kprobe(&probe);
	}
	return close_source(&nested, error);
}

static bool is_lent;

/* For a script to call from its timer probe, where stap can run no other probe. */
static void post_if_lent(void)
{
	if (smp_load_acquire(&is_lent))
		smp_store_release(&is_lent, post_chain(&nested));
}

static int run_lent(u32 calls)
{
	int error = open_source(&nested, 2 * STORM_CPUS, calls);

	smp_store_release(&is_lent, !error);
	while (smp_load_acquire(&is_lent))
		msleep(10);
	return close_source(&nested, error);
}

#endif
