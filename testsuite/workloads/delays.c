/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Ranks in a ring, with delays in places that a seed chooses. In each step a rank works, registers
 * memory, sends, works again and receives. Each prints by its own clock where its time went: its
 * rank, and the nanoseconds of own time, waiting, transfers and control calls.
 *
 * Usage: delays seed=N [ranks=2] [steps=100] [events=1]
 */
#include "workloads/ranks.h"

enum part {
	OWN,
	WAITING,
	TRANSFER,
	CONTROL,
	PARTS
};

static uint64_t spent[PARTS], booked_ts;

static void book_until(enum part part, uint64_t ts)
{
	if (ts <= booked_ts)
		return;
	spent[part] += ts - booked_ts;
	booked_ts = ts;
}

#define TIMED(part, statement) (book_until(OWN, now_ns()), statement, book_until(part, now_ns()))

static void work(long most_us, bool sleeps)
{
	uint64_t ns = most_us ? random() % (1000 * most_us) : 0, end = now_ns() + ns;

	if (sleeps && ns)
		usleep(ns / 1000);
	while (now_ns() < end)
		;
}

static void post_receive(struct ibv_qp *qp, long step)
{
	struct ibv_sge sge = { (uintptr_t)memory + MEMORY_SIZE / 2 + step % 16 * (MEMORY_SIZE / 32),
			       MEMORY_SIZE / 32, mr->lkey };
	struct ibv_recv_wr *bad;

	MUST(!ibv_post_recv(
		qp, &(struct ibv_recv_wr){ .wr_id = sge.addr, .sg_list = &sge, .num_sge = 1 },
		&bad));
}

/* A message holds the time of its post. */
static void send_now(struct ibv_qp *qp, long step, uint32_t size)
{
	uint64_t *message = (uint64_t *)(memory + step % 16 * (MEMORY_SIZE / 32));
	struct ibv_sge sge = { (uintptr_t)message, size, mr->lkey };
	struct ibv_send_wr *bad, wr = { .sg_list = &sge,
					.num_sge = 1,
					.opcode = IBV_WR_SEND,
					.send_flags = IBV_SEND_SIGNALED };

	*message = now_ns();
	MUST(!ibv_post_send(qp, &wr, &bad));
}

/* Returns whether it was a receive. */
static bool take_completion(void)
{
	struct ibv_wc wc;

	book_until(OWN, now_ns());
	wc = next_completion(0);
	if (wc.opcode == IBV_WC_RECV)
		book_until(WAITING, *(uint64_t *)(uintptr_t)wc.wr_id);
	book_until(TRANSFER, now_ns());
	return wc.opcode == IBV_WC_RECV;
}

#define PICK(...) \
	((long[]){ __VA_ARGS__ }[random() % (sizeof((long[]){ __VA_ARGS__ }) / sizeof(long))])

static void run(struct ibv_qp *to_next, struct ibv_qp *from_previous)
{
	long before_us = PICK(0, 500, 3000, 20000), after_us = PICK(0, 0, 1000, 8000);
	long size = PICK(8, 4096, 200000), registrations = PICK(0, 0, 5, 40), received = 0,
	     sent = 0;
	bool sleeps = PICK(0, 1);

	for (long step = 0; step < option("steps", 100); step++) {
		struct ibv_mr *extra;

		work(before_us, sleeps);
		for (long i = 0; i < registrations; i++)
			TIMED(CONTROL, MUST((extra = ibv_reg_mr(mr->pd, memory, 4096, 0)) &&
					    !ibv_dereg_mr(extra)));
		send_now(to_next, step, size);
		work(after_us, sleeps);
		while (received <= step || sent <= step)
			if (take_completion())
				post_receive(from_previous, received++);
			else
				sent++;
	}
}

int main(int argc, char **argv)
{
	struct ibv_qp *to_next, *from_previous;

	options = argv + !!argc;
	fork_ranks(option("ranks", 2));
	srandom(option("seed", 0) * RANKS_MAX + rank + 1);
	/* This loads the providers, before the trace knows of the process. */
	MUST(ibv_get_device_list(NULL));
	booked_ts = now_ns();
	TIMED(CONTROL, equip(rank));
	TIMED(CONTROL, to_next = from_previous = make_queue((rank + 1) % ranks));
	if (ranks > 2)
		TIMED(CONTROL, from_previous = make_queue((rank + ranks - 1) % ranks));
	meet();
	TIMED(CONTROL, connect_queue(to_next, (rank + 1) % ranks));
	if (ranks > 2)
		TIMED(CONTROL, connect_queue(from_previous, (rank + ranks - 1) % ranks));
	for (long slot = 0; slot < 16; slot++)
		post_receive(from_previous, slot);
	meet();
	run(to_next, from_previous);
	meet();
	book_until(OWN, now_ns());
	printf("%d %llu %llu %llu %llu\n", rank, (unsigned long long)spent[OWN],
	       (unsigned long long)spent[WAITING], (unsigned long long)spent[TRANSFER],
	       (unsigned long long)spent[CONTROL]);
	return 0;
}
