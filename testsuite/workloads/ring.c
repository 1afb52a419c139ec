/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Ranks in a ring, each on a card of its own, that go step by step. Usage: ring RANKS STEPS
 * [LEAVER], where that rank closes its receiving QP at the end.
 */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "workloads/ring.h"

enum {
	RANKS_MAX = 16
};

static struct shared {
	pthread_barrier_t barrier;
	struct card cards[RANKS_MAX];
} * shared;

static void meet(void)
{
	pthread_barrier_wait(&shared->barrier);
}

static void run_rank(int rank, int ranks, int steps, int leaver)
{
	struct card *own = &shared->cards[rank], *next = &shared->cards[(rank + 1) % ranks],
		    *previous = &shared->cards[(rank + ranks - 1) % ranks];

	*own = open_rank(open_card(rank));
	meet();
	connect_to(receiver, previous, previous->sender);
	connect_to(flusher, own, flusher->qp_num);
	meet();
	connect_to(sender, next, next->receiver);
	meet();
	for (int step = 1; step <= steps; step++) {
		int is_signaled = step % SIGNAL_EVERY == 0;
		struct ibv_recv_wr *bad;

		MUST(!ibv_post_recv(receiver, &(struct ibv_recv_wr){ .wr_id = step % 8 }, &bad));
		post(receiver, previous, IBV_WR_RDMA_WRITE, 0, FIFO_ENTRY,
		     is_signaled ? IBV_SEND_SIGNALED : 0);
		meet();
		post(sender, next, IBV_WR_RDMA_WRITE_WITH_IMM, step % 8, CHUNK, IBV_SEND_SIGNALED);
		await(2 + is_signaled, IBV_WC_SUCCESS);
		post(flusher, own, IBV_WR_RDMA_READ, step % 8, 1, IBV_SEND_SIGNALED);
		await(1, IBV_WC_SUCCESS);
	}
	meet();
	if (rank == leaver)
		MUST(!ibv_destroy_qp(receiver));
	meet();
	if ((rank + 1) % ranks == leaver) {
		post(sender, next, IBV_WR_RDMA_WRITE, 9, CHUNK, IBV_SEND_SIGNALED);
		await(1, IBV_WC_RETRY_EXC_ERR);
	}
	meet();
}

int main(int argc, char **argv)
{
	int ranks = argc > 2 ? atoi(argv[1]) : 0, status;
	pthread_barrierattr_t between_processes;
	char name[16];

	MUST(ranks > 1 && ranks <= RANKS_MAX);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	MUST(shared != MAP_FAILED);
	pthread_barrierattr_init(&between_processes);
	pthread_barrierattr_setpshared(&between_processes, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&shared->barrier, &between_processes, ranks);
	for (int rank = 0; rank < ranks; rank++)
		if (!fork()) {
			snprintf(name, sizeof(name), "rank%d", rank);
			pthread_setname_np(pthread_self(), name);
			alarm(300);
			run_rank(rank, ranks, atoi(argv[2]), argc > 3 ? atoi(argv[3]) : -1);
			return 0;
		}
	while (wait(&status) > 0)
		MUST(!status);
	return 0;
}
