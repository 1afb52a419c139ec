/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Known work on the synthetic libibverbs. The arguments are steps, each a word and a number N.
 * A write is of 4096 bytes.
 */
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include "on_mock.h"

#define THREAD_WRITES 100000

/* 70 bytes of sends, 100 of writes and 1000 of reads are accepted. */
static void mixed(long rounds)
{
	struct ibv_sge sges[] = { { 1, 10, 0 }, { 1, 20, 0 }, { 1, 100, 0 }, { 1, 1000, 0 } };
	struct ibv_send_wr *bad, chain[] = {
		{ .next = chain + 1, .opcode = IBV_WR_SEND, .sg_list = sges, .num_sge = 2 },
		{ .next = chain + 2,
		  .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
		  .sg_list = sges,
		  .num_sge = 1 },
		{ .opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .sg_list = sges + 2, .num_sge = 1 },
		{ .opcode = IBV_WR_RDMA_READ, .sg_list = sges + 3, .num_sge = 1 },
		{ .opcode = IBV_WR_SEND_WITH_IMM, .sg_list = sges, .num_sge = 1 },
		{ .next = chain + 6, .opcode = IBV_WR_SEND, .sg_list = sges, .num_sge = 2 },
		{ .wr_id = UINT64_MAX, .opcode = IBV_WR_SEND, .sg_list = sges + 3, .num_sge = 1 },
	};

	while (rounds--) {
		MUST(!ibv_post_send(qp, chain, &bad) && !ibv_post_send(qp, chain + 3, &bad) &&
		     !ibv_post_send(qp, chain + 4, &bad));
		MUST(ibv_post_send(qp, chain + 5, &bad) && ibv_post_send(qp, chain + 6, &bad));
	}
}

/* Chains of a send of 1 byte, a write of 10 and a read of 100; every other one is refused at the
 * read. */
static void chains(long count)
{
	struct ibv_sge sges[] = { { 1, 1, 0 }, { 1, 10, 0 }, { 1, 100, 0 } };
	struct ibv_send_wr *bad, chain[] = {
		{ .next = chain + 1, .opcode = IBV_WR_SEND, .sg_list = sges, .num_sge = 1 },
		{ .next = chain + 2,
		  .opcode = IBV_WR_RDMA_WRITE,
		  .sg_list = sges + 1,
		  .num_sge = 1 },
		{ .opcode = IBV_WR_RDMA_READ, .sg_list = sges + 2, .num_sge = 1 },
	};

	while (count--) {
		chain[2].wr_id = count % 2 ? UINT64_MAX : 0;
		MUST(!ibv_post_send(qp, chain, &bad) == !chain[2].wr_id);
	}
}

static void writes(long count)
{
	post_many(count);
}

static void polls(long count)
{
	await_success(cq, count);
}

/* Leaves so many of 1000 bytes. */
static void mrs(long count)
{
	MUST(!ibv_dereg_mr(ibv_reg_mr(pd, &pd, 7, 0)));
	while (count--)
		MUST(ibv_reg_mr(pd, &pd, 1000, 0));
}

static void *write_in_thread(void *unused)
{
	post_many(THREAD_WRITES);
	return unused;
}

static void threads(long count)
{
	pthread_t started[64] = { 0 };

	for (long i = 0; i < count; i++)
		MUST(i < 64 && !pthread_create(&started[i], NULL, write_in_thread, NULL));
	while (count--)
		pthread_join(started[count], NULL);
}

/* One write on each of so many new QPs. */
static void qps(long count)
{
	struct ibv_qp_init_attr attr = rc_attributes(cq);

	while (count--) {
		MUST((qp = ibv_create_qp(pd, &attr)));
		post(0);
	}
}

/* The same, destroying the former QP each time. */
static void churn(long count)
{
	while (count--) {
		MUST(!ibv_destroy_qp(qp));
		qps(1);
	}
}

/* Healthy QPs, one after another: each is connected, writes once, and is destroyed. */
static void visits(long count)
{
	struct ibv_qp_init_attr attr = rc_attributes(cq);

	while (count--) {
		MUST((qp = ibv_create_qp(pd, &attr)));
		make_ready(qp);
		post(cq->handle);
		await_success(cq, 1);
		MUST(!ibv_destroy_qp(qp));
	}
}

/* Children that each write once on the QP which they inherit, and then wait for our end. */
static void children(long count)
{
	int done[2], life[2];
	char byte = 0;

	MUST(!pipe(done) && !pipe(life));
	for (long i = 0; i < count; i++) {
		pid_t child = fork();

		MUST(child >= 0);
		if (child) {
			MUST(read(done[0], &byte, 1) == 1);
			continue;
		}
		close(life[1]);
		post(0);
		_exit(write(done[1], &byte, 1) != 1 || read(life[0], &byte, 1) ? 1 : 0);
	}
}

/* Children in turn, each killed some way into joining the table and writing. */
static void victims(long count)
{
	for (long i = 0; i < count; i++) {
		pid_t child = fork();

		MUST(child >= 0);
		if (!child)
			post_many(UINT64_MAX);
		usleep(i * 37 % 1000);
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
}

static void trickle(long count)
{
	while (count--) {
		post(0);
		usleep(10000);
	}
}

static void hold(long seconds)
{
	puts("ready");
	fflush(stdout);
	sleep(seconds);
}

/* Says "ready", and waits for a line on stdin; then makes that many writes, and says "done". */
static void serve(long rounds)
{
	long count;

	hold(0);
	while (rounds-- && scanf("%ld", &count) == 1) {
		writes(count);
		puts("done");
		fflush(stdout);
	}
}

static void die(long signal)
{
	raise(signal);
}

static void bypass(long kinds)
{
	ask_for_rings(kinds);
}

static void step(const char *word, long number)
{
#define STEP(name)          \
	{                   \
#name, name \
	}
	static const struct {
		const char *word;
		void (*run)(long number);
	} steps[] = { STEP(mixed),   STEP(chains),  STEP(writes), STEP(polls),	  STEP(mrs),
		      STEP(threads), STEP(qps),	    STEP(churn),  STEP(children), STEP(victims),
		      STEP(trickle), STEP(hold),    STEP(die),	  STEP(bypass),	  STEP(serve),
		      STEP(visits),  { NULL, NULL } };
	size_t i = 0;

	while (steps[i].word && strcmp(steps[i].word, word))
		i++;
	MUST(steps[i].word);
	steps[i].run(number);
}

/* $NAME is the process's name. After "exec", the rest is a command. */
int main(int argc, char **argv)
{
	if (getenv("NAME"))
		prctl(PR_SET_NAME, getenv("NAME"));
	set_up();
	for (int i = 1; i + 1 < argc; i += 2) {
		MUST(strcmp(argv[i], "exec") || !execvp(argv[i + 1], argv + i + 1));
		step(argv[i], strtol(argv[i + 1], NULL, 10));
	}
	return 0;
}
