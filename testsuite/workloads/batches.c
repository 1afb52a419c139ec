/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Known work through ibv_wr_*, on the synthetic libibverbs. The argument names a scenario. */
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include "on_mock.h"

#define RKEY 7
#define TARGET 48
#define NEVER_COUNTED 1000000

int ibv_mock_modify_unseen(struct ibv_qp *modified);

static struct ibv_qp_ex *first, *second;
static volatile sig_atomic_t handled;

static void move_to(struct ibv_qp_ex *on, enum ibv_qp_state state)
{
	MUST(!ibv_modify_qp(&on->qp_base, &(struct ibv_qp_attr){ .qp_state = state },
			    IBV_QP_STATE));
}

static struct ibv_qp_ex *ready(struct ibv_qp *made)
{
	struct ibv_qp_ex *on;

	MUST(made && (on = ibv_qp_to_qp_ex(made)));
	move_to(on, IBV_QPS_RTS);
	on->wr_flags = IBV_SEND_SIGNALED;
	return on;
}

static struct ibv_qp_ex *new_qp(void)
{
	struct ibv_qp_init_attr attr = rc_attributes(cq);

	return ready(ibv_create_qp(pd, &attr));
}

static void add(struct ibv_qp_ex *on, enum ibv_wr_opcode opcode, uint32_t length)
{
	on->wr_id++;
	if (opcode == IBV_WR_SEND)
		ibv_wr_send(on);
	else if (opcode == IBV_WR_SEND_WITH_IMM)
		ibv_wr_send_imm(on, 9);
	else if (opcode == IBV_WR_RDMA_WRITE)
		ibv_wr_rdma_write(on, RKEY, TARGET);
	else if (opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		ibv_wr_rdma_write_imm(on, RKEY, TARGET, 9);
	else
		ibv_wr_rdma_read(on, RKEY, TARGET);
	if (length)
		ibv_wr_set_sge(on, 5, 0x10000, length);
}

static void begin(struct ibv_qp_ex *on, int sends, uint32_t length)
{
	ibv_wr_start(on);
	while (sends--)
		add(on, IBV_WR_SEND, length);
}

static void end(struct ibv_qp_ex *on)
{
	MUST(!ibv_wr_complete(on));
}

static void send_batch(struct ibv_qp_ex *on, int sends, uint32_t length)
{
	begin(on, sends, length);
	end(on);
}

static void kinds(void)
{
	static const uint32_t lengths[] = { [IBV_WR_SEND] = 1,
					    [IBV_WR_SEND_WITH_IMM] = 1000,
					    [IBV_WR_RDMA_WRITE] = 10,
					    [IBV_WR_RDMA_WRITE_WITH_IMM] = 10000,
					    [IBV_WR_RDMA_READ] = 100100 };

	for (int round = 0; round < 3; round++) {
		for (int opcode = 0; opcode <= IBV_WR_RDMA_READ; opcode++) {
			if (!round || !opcode)
				ibv_wr_start(first);
			add(first, opcode, lengths[opcode]);
			if (!round || opcode == IBV_WR_RDMA_READ)
				end(first);
		}
	}
}

static void unusual(void)
{
	struct ibv_sge sges[] = { { 1, 100, 0 }, { 1, 900, 0 } };
	struct ibv_data_buf buffers[] = { { sges, 4000 }, { sges, 6000 } };

	for (int round = 0; round < 2; round++) {
		begin(first, 1, 1);
		add(first, IBV_WR_RDMA_WRITE, 0);
		ibv_wr_set_sge_list(first, 1, sges);
		add(first, IBV_WR_SEND, 0);
		ibv_wr_set_inline_data(first, sges, 10);
		add(first, IBV_WR_RDMA_WRITE, 0);
		ibv_wr_set_sge_list(first, 2, sges);
		add(first, IBV_WR_RDMA_READ, 1);
		end(first);

		begin(first, 0, 0);
		add(first, IBV_WR_RDMA_WRITE, 0);
		ibv_wr_set_inline_data_list(first, 2, buffers);
		end(first);

		begin(first, 1, 0);
		add(first, IBV_WR_RDMA_READ, 1);
		ibv_wr_atomic_fetch_add(first, RKEY, TARGET, 1);
		ibv_wr_set_sge(first, 5, 0x10000, 8);
		ibv_wr_send_inv(first, RKEY);
		ibv_wr_set_sge_list(first, 1, sges);
		end(first);

		send_batch(first, 1, 0);
		send_batch(first, 0, 0);
	}
}

static void odd_lengths(void)
{
	struct ibv_sge huge[] = { { 1, 3000000000, 0 }, { 1, 3000000000, 0 } };

	for (int sends = 0; sends < 2; sends++) {
		begin(first, sends, 1);
		add(first, IBV_WR_RDMA_WRITE, 0);
		ibv_wr_set_sge_list(first, 2, huge);
		end(first);

		begin(first, sends, 1);
		add(first, IBV_WR_RDMA_READ, 0);
		ibv_wr_set_sge_list(first, 1, NULL);
		end(first);
	}
	begin(first, 1, 0);
	ibv_wr_set_sge_list(first, 1, NULL);
	ibv_wr_abort(first);
	send_batch(first, 2, 10);
}

static void long_batches(void)
{
	for (int sends = 1; sends <= 300; sends++)
		send_batch(first, sends, 1);
}

static void dropped(void)
{
	static const int sizes[] = { 1, 3, 200 };

	for (int round = 0; round < 9; round++) {
		begin(first, sizes[round % 3], NEVER_COUNTED);
		ibv_wr_abort(first);
		begin(first, sizes[round / 3], NEVER_COUNTED);
		first->wr_id = UINT64_MAX;
		MUST(ibv_wr_complete(first) == ENOMEM);
		first->wr_id = 0;
		send_batch(first, 1, 1);
	}
}

static void two_qps(void)
{
	second = new_qp();
	for (int round = 0; round < 200; round++) {
		begin(first, 1, 0);
		begin(second, 0, 0);
		add(second, IBV_WR_RDMA_WRITE, 0);
		ibv_wr_set_sge(first, 5, 0x10000, 1);
		ibv_wr_set_sge(second, 5, 0x10000, 10);
		add(second, IBV_WR_RDMA_WRITE, 20);
		end(first);
		if (round % 2)
			ibv_wr_abort(second);
		else
			end(second);
	}
}

static void *take_turn(void *unused)
{
	end(first);
	for (int i = 0; i < 99; i++)
		send_batch(first, 1, 1);
	begin(first, 0, 0);
	add(first, IBV_WR_RDMA_WRITE, 10);
	return unused;
}

static void in_turn(void)
{
	for (int round = 0; round < 8; round++) {
		pthread_t thread;

		begin(first, 1, 1);
		MUST(!pthread_create(&thread, NULL, take_turn, NULL) &&
		     !pthread_join(thread, NULL));
		end(first);
	}
}

static void forked(void)
{
	int status;
	pid_t child;

	send_batch(first, 2, 1);
	send_batch(first, 1, 100);
	begin(first, 1, 10);
	MUST((child = fork()) >= 0);
	end(first);
	if (!child) {
		send_batch(first, 1, 100);
		send_batch(first, 2, 500);
		_exit(0);
	}
	MUST(waitpid(child, &status, 0) == child && !status);
}

static void write_in_handler(int number)
{
	(void)number;
	if (handled == 2000)
		return;
	begin(second, 0, 0);
	add(second, IBV_WR_RDMA_WRITE, 1);
	end(second);
	handled++;
}

/* Sends have no bytes once there are enough, however long the signals take to come. */
static void signals(void)
{
	second = new_qp();
	write_in_handler(0);
	send_batch(first, 0, 0);
	signal(SIGALRM, write_in_handler);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 50 }, { 0, 50 } }, NULL);
	for (long sent = 0; sent < 20000000 || handled < 2000; sent++)
		send_batch(first, 1, sent < 20000000);
	signal(SIGALRM, SIG_IGN);
}

static void swapped(void)
{
	send_batch(first, 1, 1);
	move_to(first, IBV_QPS_RESET);
	begin(first, 1, NEVER_COUNTED);
	MUST(ibv_wr_complete(first) == EINVAL);
	begin(first, 1, 10);
	move_to(first, IBV_QPS_RTS);
	end(first);
	begin(first, 1, NEVER_COUNTED);
	move_to(first, IBV_QPS_RESET);
	MUST(ibv_wr_complete(first) == EINVAL);
	MUST(!ibv_mock_modify_unseen(qp));
	send_batch(first, 1, 100);
	send_batch(first, 1, 1000);
}

/* A vendor's builder goes straight to the provider, so all that shows of it is its data. */
static void vendor(void)
{
	for (int sends = 0; sends < 3; sends++) {
		begin(first, sends, 1);
		ibv_wr_set_sge(first, 5, 0x10000, NEVER_COUNTED);
		ibv_wr_set_inline_data(first, &qp, NEVER_COUNTED);
		end(first);
	}
}

static void reborn(void)
{
	for (int round = 0; round < 1000; round++) {
		send_batch(first, 1, 1);
		begin(first, 3, NEVER_COUNTED);
		MUST(!ibv_destroy_qp(&first->qp_base));
		first = new_qp();
	}
}

static void crowd(void)
{
	for (int round = 0; round < 40000; round++) {
		first = new_qp();
		send_batch(first, 1, 1);
		send_batch(first, 1, 1);
	}
}

/* Returns the bytes that it gave the open request. */
static uint64_t set_random_data(struct ibv_qp_ex *on, unsigned int *seed)
{
	uint32_t length = rand_r(seed) % 1000;
	struct ibv_sge sges[] = { { 1, length, 0 }, { 1, UINT32_MAX, 0 } };

	switch (rand_r(seed) % 8) {
	case 0:
		return 0;
	case 1:
		ibv_wr_set_sge_list(on, 2, sges);
		return (uint64_t)length + UINT32_MAX;
	case 2:
		ibv_wr_set_inline_data(on, sges, length);
		return length;
	default:
		ibv_wr_set_sge(on, 5, 0x10000, length);
		if (!(length % 10))
			ibv_wr_set_sge(on, 5, 0x10000, NEVER_COUNTED);
		return length;
	}
}

/* Batches of all sorts, interleaved on two QPs. Writes the right counts to the file `expected`. */
static void mixed(void)
{
	struct ibv_qp_ex *qps[] = { first, new_qp() };
	uint64_t pending[2][IBV_WR_RDMA_READ + 1] = { 0 }, posted[IBV_WR_RDMA_READ + 1] = { 0 };
	unsigned int seed = 1, which = 0;
	FILE *expected;

	ibv_wr_start(qps[0]);
	ibv_wr_start(qps[1]);
	for (int step = 0; step < 200000; step++) {
		int choice = rand_r(&seed) % 12;
		struct ibv_qp_ex *on = qps[which];

		if (choice <= IBV_WR_RDMA_READ) {
			add(on, choice, 0);
			pending[which][choice] += set_random_data(on, &seed);
		} else if (choice == 5) {
			ibv_wr_atomic_fetch_add(on, RKEY, TARGET, 1);
			ibv_wr_set_sge(on, 5, 0x10000, 8);
		} else if (choice == 6) {
			which = !which;
		} else {
			if (choice == 7)
				ibv_wr_abort(on);
			else
				end(on);
			for (int opcode = 0; choice != 7 && opcode <= IBV_WR_RDMA_READ; opcode++)
				posted[opcode] += pending[which][opcode];
			memset(pending[which], 0, sizeof(pending[which]));
			ibv_wr_start(on);
		}
	}
	MUST((expected = fopen("expected", "w")));
	fprintf(expected, "[[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",0]]\n",
		posted[IBV_WR_SEND] + posted[IBV_WR_SEND_WITH_IMM],
		posted[IBV_WR_RDMA_WRITE] + posted[IBV_WR_RDMA_WRITE_WITH_IMM],
		posted[IBV_WR_RDMA_READ]);
	fclose(expected);
}

static void marked(void)
{
	struct ibv_sge sges[] = { { 1, 30, 0 }, { 1, 40, 0 } };

	begin(first, 2, NEVER_COUNTED);
	ibv_wr_abort(first);
	first->wr_id = 0;
	begin(first, 0, 0);
	add(first, IBV_WR_RDMA_WRITE, 10);
	end(first);
	send_batch(first, 1, 20);

	begin(first, 0, 0);
	add(first, IBV_WR_RDMA_READ, 30);
	add(first, IBV_WR_SEND_WITH_IMM, 0);
	ibv_wr_set_inline_data(first, sges, 40);
	end(first);

	begin(first, 0, 0);
	add(first, IBV_WR_RDMA_WRITE_WITH_IMM, 50);
	add(first, IBV_WR_RDMA_WRITE, 60);
	add(first, IBV_WR_SEND, 0);
	ibv_wr_set_sge_list(first, 2, sges);
	end(first);
	send_batch(first, 1, 0);
}

/* The debugger stops at the signal, and arms its probe. */
static void marked_late(void)
{
	signal(SIGUSR1, SIG_IGN);
	send_batch(first, 1, 1);
	begin(first, 2, 10);
	raise(SIGUSR1);
	add(first, IBV_WR_SEND, 100);
	end(first);
	send_batch(first, 1, 1000);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "kinds", kinds },
		{ "unusual", unusual },
		{ "long", long_batches },
		{ "dropped", dropped },
		{ "two_qps", two_qps },
		{ "in_turn", in_turn },
		{ "forked", forked },
		{ "signals", signals },
		{ "swapped", swapped },
		{ "vendor", vendor },
		{ "reborn", reborn },
		{ "crowd", crowd },
		{ "mixed", mixed },
		{ "marked", marked },
		{ "marked_late", marked_late },
		{ "odd_lengths", odd_lengths },
		{ NULL, NULL },
	};

	MUST(argc == 2);
	set_up();
	first = ready(qp);
	run_scenario(scenarios, argv[1]);
	return 0;
}
