/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Ranks that are forked from one program, each on a card, with options as NAME=VALUE. */
#ifndef IBTAP_TEST_RANKS_H
#define IBTAP_TEST_RANKS_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "workloads/pair.h"

enum {
	RANKS_MAX = 16,
	MEMORY_SIZE = 8 << 20,
};

/* What all ranks share. */
static struct board {
	pthread_barrier_t barrier;
	struct ibv_ah_attr paths[RANKS_MAX];
	uint32_t rkeys[RANKS_MAX], qp_nums[RANKS_MAX][RANKS_MAX];
} * board;

static char **options;
static int rank, ranks;
/* At one address in every rank: its own part, and then one for the requests of each other rank. */
static char memory[(RANKS_MAX + 1) * MEMORY_SIZE];
static struct ibv_mr *mr;
static struct ibv_cq *cq;

static inline const char *text_option(const char *name, const char *otherwise)
{
	for (char **option = options; *option; option++)
		if (!strncmp(*option, name, strlen(name)) && (*option)[strlen(name)] == '=')
			otherwise = *option + strlen(name) + 1;
	return otherwise;
}

static inline long option(const char *name, long otherwise)
{
	return text_option(name, NULL) ? atol(text_option(name, NULL)) : otherwise;
}

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static inline void meet(void)
{
	pthread_barrier_wait(&board->barrier);
}

/* Returns in each rank. The parent exits when they have, and fails if one did. */
static inline void fork_ranks(int count)
{
	pthread_barrierattr_t shared;
	int status, failures = 0;

	ranks = count;
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	MUST(ranks <= RANKS_MAX && board != MAP_FAILED && !pthread_barrierattr_init(&shared));
	MUST(!pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED) &&
	     !pthread_barrier_init(&board->barrier, &shared, ranks));
	for (rank = 0; rank < ranks; rank++) {
		char number[16];

		snprintf(number, sizeof(number), "%d", rank);
		if (setenv("RANK", number, 1) || fork())
			continue;
		alarm(120);
		return;
	}
	while (wait(&status) > 0)
		failures += !!status;
	exit(!!failures);
}

/* With the option events=1, the CQ gets a channel. */
static inline void equip(int card)
{
	struct ibv_context *context = open_card(card);

	MUST(context &&
	     (cq = ibv_create_cq(context, 1024, NULL,
				 option("events", 0) ? ibv_create_comp_channel(context) : NULL,
				 0)));
	MUST(mr = ibv_reg_mr(ibv_alloc_pd(context), memory, sizeof(memory), ALL_ACCESS));
	board->paths[rank] = path_to_device(context);
	board->rkeys[rank] = mr->rkey;
}

static __attribute__((noipa, unused)) struct ibv_qp *make_queue(int peer)
{
	struct ibv_qp_init_attr attr = rc_attributes(cq);
	struct ibv_qp *qp;

	attr.cap = (struct ibv_qp_cap){ option("queue", 128), 16, 1, 1, 0 };
	MUST(qp = ibv_create_qp(mr->pd, &attr));
	board->qp_nums[rank][peer] = qp->qp_num;
	return qp;
}

static __attribute__((noipa, unused)) void connect_queue(struct ibv_qp *qp, int peer)
{
	struct ibv_qp_attr attr = RC_SETTINGS(20, 7);

	attr.max_rd_atomic = attr.max_dest_rd_atomic = option("read_depth", 16);
	attr.ah_attr = board->paths[peer];
	attr.dest_qp_num = board->qp_nums[peer][rank];
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		MUST(!ibv_modify_qp(qp, &attr, mask_for(attr.qp_state)));
}

/* Spins, or sleeps `nap_us` after each empty poll, or waits for an event. */
static inline struct ibv_wc next_completion(long nap_us)
{
	struct ibv_cq *woken;
	struct ibv_wc wc;
	void *unused;

	for (bool is_armed = false; !ibv_poll_cq(cq, 1, &wc); is_armed = !is_armed) {
		if (nap_us) {
			usleep(nap_us);
		} else if (cq->channel && !is_armed) {
			MUST(!ibv_req_notify_cq(cq, 0));
		} else if (cq->channel) {
			MUST(!ibv_get_cq_event(cq->channel, &woken, &unused));
			ibv_ack_cq_events(woken, 1);
		}
	}
	MUST(wc.status == IBV_WC_SUCCESS);
	return wc;
}

#endif
