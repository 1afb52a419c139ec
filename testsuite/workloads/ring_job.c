/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * One rank of a training job, told who it is as by torchrun: RANK and WORLD_SIZE. Chunks go round
 * the ring, so a wait passes from rank to rank. The ranks meet through files in the current folder.
 *
 * Usage: ring_job STEPS MISHAP [proxy] [hasty]
 *   STEPS    with 0, until the file "enough" is there
 *   proxy    a second thread does the verbs calls, while the first one polls for its end
 *   hasty    a request is retried 6 times, and not 7
 */
#include <pthread.h>
#include <semaphore.h>

#include "workloads/mishap.h"
#include "workloads/ring.h"

static int rank, ranks;
static struct card own, next, previous;
static volatile uint32_t *const message = (uint32_t *)buffer, *const credit =
								      (uint32_t *)(buffer +
										   2 * CHUNK);
static uint32_t offered, sent;
static bool is_last_step;

static bool has_proxy;
static sem_t has_work, is_done;
static void (*work)(void);

static void publish(const char *kind)
{
	char name[32], draft[40];
	FILE *file;

	snprintf(name, sizeof(name), "%s.%d", kind, rank);
	snprintf(draft, sizeof(draft), "new.%s", name);
	MUST((file = fopen(draft, "w")) && fwrite(&own, sizeof(own), 1, file) && !fclose(file));
	MUST(!rename(draft, name));
}

static struct card look_up(const char *kind, int other)
{
	struct card card;
	char name[32];
	FILE *file;

	snprintf(name, sizeof(name), "%s.%d", kind, (other + ranks) % ranks);
	while (!(file = fopen(name, "r")))
		usleep(20000);
	MUST(fread(&card, sizeof(card), 1, file) && !fclose(file));
	return card;
}

static void meet_all(const char *kind)
{
	publish(kind);
	for (int other = 0; other < ranks; other++)
		look_up(kind, other);
}

/* Offers room for a chunk, sends one when the next rank has, and waits for both. */
static void pass_chunk(bool sends)
{
	int owed = 1 + (++offered % SIGNAL_EVERY == 0);
	struct ibv_recv_wr *bad;
	struct ibv_wc wc;

	MUST(!ibv_post_recv(receiver, &(struct ibv_recv_wr){ .wr_id = offered % 8 }, &bad));
	*message = offered;
	post(receiver, &previous, IBV_WR_RDMA_WRITE, 0, FIFO_ENTRY,
	     owed == 2 ? IBV_SEND_SIGNALED : 0);
	while (owed || sends) {
		if (sends && *credit > sent) {
			post(sender, &next, IBV_WR_RDMA_WRITE_WITH_IMM, ++sent % 8, CHUNK,
			     IBV_SEND_SIGNALED);
			sends = false;
			owed++;
		}
		if (!ibv_poll_cq(cq, 1, &wc)) {
			usleep(200);
			continue;
		}
		MUST(wc.status == IBV_WC_SUCCESS);
		owed--;
	}
}

/* If one rank takes this step for the last, all learn of that within it. */
static __attribute__((noipa)) void all_reduce(void)
{
	const volatile uint32_t *arrived = (uint32_t *)(buffer + CHUNK);

	for (int phase = 1; phase < ranks; phase++) {
		message[1] = is_last_step;
		pass_chunk(true);
		is_last_step |= arrived[1];
	}
	post(flusher, &own, IBV_WR_RDMA_READ, 0, 0, IBV_SEND_SIGNALED);
	await(1, IBV_WC_SUCCESS);
}

/* Takes chunks from a root that is not sending any. */
static __attribute__((noipa)) void broadcast(void)
{
	for (int phase = 0; phase <= ranks; phase++)
		pass_chunk(false);
}

static void *serve(void *unused)
{
	for (;;) {
		MUST(!sem_wait(&has_work));
		work();
		sem_post(&is_done);
	}
	return unused;
}

static __attribute__((noipa)) void run(void (*collective)(void))
{
	if (!has_proxy)
		return collective();
	work = collective;
	sem_post(&has_work);
	while (sem_trywait(&is_done))
		usleep(1000);
}

static struct ibv_context *open_own_device(void)
{
	int count = 0;
	struct ibv_device **devices = ibv_get_device_list(&count);

	MUST(count);
	return ibv_open_device(devices[rank % count]);
}

int main(int argc, char **argv)
{
	int steps = argc > 2 ? atoi(argv[1]) : -1;

	MUST(steps >= 0 && getenv("RANK") && getenv("WORLD_SIZE"));
	rank = atoi(getenv("RANK"));
	ranks = atoi(getenv("WORLD_SIZE"));
	for (int i = 3; i < argc; i++) {
		has_proxy |= !strcmp(argv[i], "proxy");
		retries -= !strcmp(argv[i], "hasty");
	}
	alarm(600);
	own = open_rank(open_own_device());
	publish("card");
	next = look_up("card", rank + 1);
	previous = look_up("card", rank - 1);
	connect_to(receiver, &previous, previous.sender);
	connect_to(sender, &next, next.receiver);
	connect_to(flusher, &own, flusher->qp_num);
	meet_all("connected");
	MUST(!sem_init(&has_work, 0, 0) && !sem_init(&is_done, 0, 0));
	MUST(!has_proxy || !pthread_create(&(pthread_t){ 0 }, NULL, serve, NULL));
	for (int step = 0; !is_last_step; step++) {
		is_last_step = steps ? step + 1 == steps : !access("enough", F_OK);
		if (meet_mishap(argv[2], step, rank, ranks))
			run(broadcast);
		run(all_reduce);
		if (step == MISHAP_STEP - 1)
			publish("going");
	}
	meet_all("done");
	MUST(!ibv_destroy_qp(sender) && !ibv_destroy_qp(receiver) && !ibv_destroy_qp(flusher));
	return 0;
}
