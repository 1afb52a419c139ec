/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Ranks in a ring, each on a card of its own, in NCCL's manner: no GRH on InfiniBand, PSN 0, moves
 * to RTR that are retried, unsignaled writes with wr_id 0 to a FIFO, and a flush QP that is its own
 * peer. Usage: ring RANKS STEPS [LEAVER], where that rank closes its receiving QP at the end.
 */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workloads/pair.h"

enum {
	RANKS_MAX = 16,
	CHUNK = 4096,
	FIFO_ENTRY = 64,
	SIGNAL_EVERY = 16,
	RTR_ATTEMPTS = 35,
};

struct card {
	struct ibv_ah_attr path;
	uint32_t rkey, sender, receiver;
};

static struct shared {
	pthread_barrier_t barrier;
	struct card cards[RANKS_MAX];
} * shared;

/* At the same address in every rank. */
static char buffer[2 * CHUNK];
static struct ibv_mr *mr;
static struct ibv_cq *cq;

static struct ibv_context *open_card(int index)
{
	struct ibv_device **device = ibv_get_device_list(NULL);
	char name[32];

	snprintf(name, sizeof(name), "mlx5_%d", index);
	while (device && *device && strcmp(ibv_get_device_name(*device), name))
		device++;
	MUST(device && *device);
	return ibv_open_device(*device);
}

static struct ibv_qp *make_qp(void)
{
	struct ibv_qp_init_attr attr = rc_attributes(cq);
	struct ibv_qp *qp = ibv_create_qp(mr->pd, &attr);

	MUST(qp);
	return qp;
}

static void connect_to(struct ibv_qp *qp, const struct card *card, uint32_t qp_num)
{
	struct ibv_qp_attr attr = RC_SETTINGS(14, 7);
	int error, attempts = 0;

	attr.ah_attr = card->path;
	attr.dest_qp_num = qp_num;
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		while ((error = ibv_modify_qp(qp, &attr, mask_for(attr.qp_state))))
			MUST(error == ETIMEDOUT && ++attempts < RTR_ATTEMPTS);
}

static void post(struct ibv_qp *qp, const struct card *card, enum ibv_wr_opcode opcode,
		 uint64_t wr_id, uint32_t length, unsigned int flags)
{
	struct ibv_sge sge = { (uintptr_t)buffer, length, mr->lkey };
	struct ibv_send_wr *bad, wr = { .wr_id = wr_id,
					.sg_list = &sge,
					.num_sge = 1,
					.opcode = opcode,
					.send_flags = flags,
					.wr.rdma = { (uintptr_t)buffer + CHUNK, card->rkey } };

	MUST(!ibv_post_send(qp, &wr, &bad));
}

/* There are more ranks than CPUs, so it must not spin. */
static void await(int count, enum ibv_wc_status status)
{
	struct ibv_wc wc;

	while (count--) {
		while (!ibv_poll_cq(cq, 1, &wc))
			usleep(50);
		MUST(wc.status == status);
	}
}

static void meet(void)
{
	pthread_barrier_wait(&shared->barrier);
}

static void run_rank(int rank, int ranks, int steps, int leaver)
{
	struct card *own = &shared->cards[rank], *next = &shared->cards[(rank + 1) % ranks],
		    *previous = &shared->cards[(rank + ranks - 1) % ranks];
	struct ibv_context *context = open_card(rank);
	struct ibv_qp *sender, *receiver, *flusher;

	MUST(context && (cq = ibv_create_cq(context, 64, NULL, NULL, 0)));
	MUST(mr = ibv_reg_mr(ibv_alloc_pd(context), buffer, sizeof(buffer), ALL_ACCESS));
	sender = make_qp();
	receiver = make_qp();
	flusher = make_qp();
	*own = (struct card){ path_to_device(context), mr->rkey, sender->qp_num, receiver->qp_num };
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
