/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Scenarios of waits that cannot end, and of calls that never return. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "workloads/scenario.h"

static struct work unsignaled(enum ibv_wr_opcode opcode)
{
	return WITH(work(opcode, 64), w.flags = 0);
}

static void get_event(void)
{
	struct ibv_cq *cq;
	void *unused;

	MUST(!ibv_get_cq_event(near.channel, &cq, &unused));
}

SCENARIO(wait_for_unsignaled)
{
	connect_both();
	post(&near, unsignaled(WRITE));
	poll_in_vain(near.cq);
	give_up();
}

SCENARIO(wait_for_unsignaled_tail)
{
	connect_both();
	succeed(work(WRITE, 64));
	for (int i = 0; i < 3; i++)
		post(&near, unsignaled(WRITE));
	poll_in_vain(near.cq);
	give_up();
}

SCENARIO(sleep_for_unsignaled)
{
	near.has_channel = true;
	connect_both();
	MUST(!ibv_req_notify_cq(near.cq, 0));
	post(&near, unsignaled(READ));
	expect_to_hang(3);
	get_event();
}

SCENARIO(wait_on_wrong_cq)
{
	connect_both();
	post(&near, work(WRITE, 64));
	poll_in_vain(far.cq);
	give_up();
}

/* An idle server, whose last reply was unsignaled, and which is then killed. */
SCENARIO(healthy_idle_server)
{
	connect_both();
	post_receive(&near, 64);
	post_receive(&far, 64);
	succeed(work(WRITE, 64));
	post(&near, unsignaled(SEND));
	MUST(next_status(&far) == IBV_WC_SUCCESS);
	poll_in_vain(near.cq);
	give_up();
}

SCENARIO(read_without_depth)
{
	near.attr.max_rd_atomic = 0;
	connect_both();
	post(&near, work(READ, 64));
	poll_in_vain(near.cq);
}

/* Takes at most `batch` completions for each event, of six that are there. */
static void serve_from_epoll(int batch)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0);
	struct ibv_wc wc[8];

	near.has_channel = true;
	connect_both();
	MUST(!epoll_ctl(epoll, EPOLL_CTL_ADD, near.channel->fd, &event) &&
	     !ibv_req_notify_cq(near.cq, 0));
	for (int i = 0; i < 6; i++)
		write_byte(i, IBV_SEND_SIGNALED);
	/* Its answer comes after theirs. */
	post(&near, WITH(work(READ, 1), w.flags = 0, w.sge.addr += 1));
	while (!((volatile char *)near.buffer)[1])
		sleep_ms(1);
	expect_to_hang(5);
	for (;;) {
		epoll_wait(epoll, &event, 1, -1);
		get_event();
		ibv_ack_cq_events(near.cq, 1);
		MUST(!ibv_req_notify_cq(near.cq, 0) && ibv_poll_cq(near.cq, batch, wc) >= 0);
	}
}

SCENARIO(lost_wakeup_in_epoll)
{
	serve_from_epoll(2);
}

SCENARIO(healthy_epoll)
{
	serve_from_epoll(8);
}

NAMED_SITE static void tear_down(void)
{
	MUST(!ibv_destroy_qp(near.qp) && !ibv_destroy_cq(near.cq));
}

static void take_three_events(int acknowledged)
{
	near.has_channel = true;
	connect_both();
	for (int i = 0; i < 3; i++) {
		MUST(!ibv_req_notify_cq(near.cq, 0));
		succeed(work(WRITE, 64));
		get_event();
	}
	ibv_ack_cq_events(near.cq, acknowledged);
}

SCENARIO(cq_events_unacknowledged)
{
	take_three_events(1);
	expect_to_hang(3);
	tear_down();
}

SCENARIO(healthy_acknowledged)
{
	take_three_events(3);
	tear_down();
	expect_to_hang(3);
	pause();
}

SCENARIO(async_event_unacknowledged)
{
	struct ibv_async_event event;

	far.has_srq = true;
	connect_both();
	post_receive(&far, 64);
	post_receive(&far, 64);
	MUST(!ibv_modify_srq(far.srq, &(struct ibv_srq_attr){ .srq_limit = 2 }, IBV_SRQ_LIMIT));
	succeed(work(SEND, 64));
	do
		MUST(!ibv_get_async_event(context, &event));
	while (event.event_type != IBV_EVENT_SRQ_LIMIT_REACHED);
	MUST(!ibv_destroy_qp(far.qp));
	expect_to_hang(3);
	ibv_destroy_srq(far.srq);
}

/* Nobody ever supplies the page. */
SCENARIO(registration_stuck)
{
	int faults = syscall(SYS_userfaultfd, 0);
	char *page =
		mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { .range = { (uintptr_t)page, BUFFER_SIZE },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };

	make_end(&near);
	MUST(!ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) &&
	     !ioctl(faults, UFFDIO_REGISTER, &range));
	expect_to_hang(7);
	ibv_reg_mr(near.pd, page, BUFFER_SIZE, IBV_ACCESS_LOCAL_WRITE);
}
