/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Scenarios about memory keys. */
#include <stdlib.h>
#include "workloads/scenario.h"

static struct work aimed_at(enum ibv_wr_opcode opcode, const struct ibv_mr *mr)
{
	return WITH(work(opcode, 8), w.rkey = mr->rkey, w.remote_addr = (uintptr_t)mr->addr);
}

NAMED_SITE static void release_buffer(struct ibv_mr *mr)
{
	MUST(!ibv_dereg_mr(mr));
}

static void use_dead_rkey(void)
{
	struct work write = work(WRITE, 64);

	for (int i = 0; i < 32; i++)
		post_receive(&near, 64);
	release_buffer(far.mr);
	fail(write);
	for (int i = 0; i < 32; i++)
		MUST(next_status(&near) == IBV_WC_WR_FLUSH_ERR);
}

SCENARIO(rkey_deregistered)
{
	connect_both();
	succeed(work(WRITE, 64));
	use_dead_rkey();
}

/* The culprit is in the middle of an unsignaled run. */
SCENARIO(rkey_deregistered_unsignaled)
{
	struct ibv_mr *mr;
	struct work bad;

	connect_both();
	MUST(mr = register_buffer(far.pd, BUFFER_SIZE, ALL_ACCESS));
	bad = WITH(aimed_at(READ, mr), w.flags = 0);
	release_buffer(mr);
	for (int i = 0; i < 5; i++)
		post(&near, WITH(work(WRITE, 64), w.flags = 0));
	post(&near, bad);
	fail(work(WRITE, 64));
}

SCENARIO(rkey_deregistered_unpolled)
{
	struct work write;

	connect_both();
	write = work(WRITE, 64);
	release_buffer(far.mr);
	post(&near, write);
}

SCENARIO(rkey_deregistered_late)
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

SCENARIO(rkey_wrong_pd)
{
	connect_both();
	fail(aimed_at(WRITE, near.mr));
}

SCENARIO(rkey_unknown)
{
	connect_both();
	fail(WITH(work(WRITE, 8), w.rkey = __builtin_bswap32(w.rkey)));
}

SCENARIO(remote_out_of_range)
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
	MUST(mr = register_buffer(far.pd, BUFFER_SIZE, ALL_ACCESS & ~right));
	fail(aimed_at(opcode, mr));
}

SCENARIO(remote_no_access)
{
	lack_right(WRITE, IBV_ACCESS_REMOTE_WRITE);
}

SCENARIO(remote_no_access_atomic)
{
	lack_right(ATOMIC, IBV_ACCESS_REMOTE_ATOMIC);
}

SCENARIO(remote_no_access_qp)
{
	far.attr.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	connect_both();
	fail(work(READ, 8));
}

SCENARIO(lkey_invalid)
{
	struct work send;

	connect_both();
	post_receive(&far, 64);
	post_receive(&near, 64);
	send = work(SEND, 64);
	release_buffer(near.mr);
	fail(send);
}

SCENARIO(lkey_invalid_garbage)
{
	connect_both();
	fail(WITH(work(WRITE, 8), w.sge.lkey = 0x7654321));
}

SCENARIO(lkey_invalid_receive)
{
	struct work send;

	connect_both();
	post_receive(&far, 64);
	send = work(SEND, 64);
	release_buffer(far.mr);
	fail(send);
}

SCENARIO(local_out_of_range)
{
	connect_both();
	fail(WITH(work(WRITE, 64), w.sge.addr += BUFFER_SIZE - 60));
}
