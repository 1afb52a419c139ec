/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * One rank of a job on the InfiniBand code of a real libnccl, with the settings of training.h, and
 * RANK and WORLD_SIZE. The GPU, the proxy thread and PyTorch's watchdog are stand-ins. As in NCCL,
 * the proxy posts its receives and polls from a kernel's launch on, before the GPU has begun.
 *
 * Usage: train_nccl LIBRARY OFFSET, where OFFSET is that of ncclNetIb. SHAPE is one of:
 *
 *   ring, tree
 *   nodes     each two ranks are a node and wait for each other's GPU;  one ring has the even ranks
 *
 * With IDLE_UCX=1, the rank also has a UCX worker that it never uses, as after MPI_Init.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucp/api/ucp.h>

#include "training.h"

#define MUST(condition) ((condition) ? (void)0 : (fputs(#condition " failed\n", stderr), exit(1)))

enum {
	RANKS_MAX = 16,
	LINKS_MAX = 6,
	HANDLE_SIZE = 128,
	SLOTS = 4,
};

/* The start of NCCL's table of network functions. Each returns 0 if it has worked. */
static const struct network {
	const char *name;
	int (*init)(void **context, uint64_t id, int *traffic_class, void *log, void *profile);
	int (*devices)(int *count);
	void *properties;
	int (*listen)(void *context, int device, void *handle, void **listener);
	int (*connect)(void *context, int device, void *handle, void **comm, void **for_gpu);
	int (*accept)(void *listener, void **comm, void **for_gpu);
	int (*register_memory)(void *comm, void *data, size_t size, int type, void **key);
	void *register_dmabuf, *deregister;
	int (*send)(void *comm, void *data, size_t size, int tag, void *key, void *profile,
		    void **request);
	int (*receive)(void *comm, int count, void **data, size_t *sizes, int *tags, void **keys,
		       void **profiles, void **request);
	void *flush;
	int (*test)(void *request, int *is_done, int *sizes);
} * network;

static volatile struct {
	char handles[RANKS_MAX][RANKS_MAX][HANDLE_SIZE];
	int stages[RANKS_MAX];
	long gpu_done_ms[RANKS_MAX][2]; /* by the step's lowest bit */
	int launches[RANKS_MAX];
} * shared;

/* Slices go one way over a link. One may leave when the links of `needs` have delivered theirs. */
static struct link {
	int peer;
	bool is_outward;
	unsigned int needs;
	int posted, done;
	void *listener, *comm, *key, *requests[SLOTS];
	char *slots;
} links[LINKS_MAX], *links_end = links;

#define for_each_link(item) for (struct link *item = links; item < links_end; item++)

static int rank, ranks, per_node, slices, head_start;
static size_t slice_size;
static sem_t launched, finished;
static volatile long launched_ms;

static unsigned int add_link(int peer, bool is_outward, unsigned int needs)
{
	*links_end = (struct link){ .peer = peer, .is_outward = is_outward, .needs = needs };
	return 1u << (links_end++ - links);
}

static void make_ring(void)
{
	add_link((rank + per_node) % ranks, true,
		 add_link((rank + ranks - per_node) % ranks, false, 0));
	slices = 2 * (ranks / per_node - 1);
	head_start = 1;
}

static void make_tree(void)
{
	unsigned int needs = 0;

	for (int child = 2 * rank + 1; child <= 2 * rank + 2 && child < ranks; child++)
		needs |= add_link(child, false, 0);
	if (rank) {
		add_link((rank - 1) / 2, true, needs);
		needs = add_link((rank - 1) / 2, false, 0);
	}
	for (int child = 2 * rank + 1; child <= 2 * rank + 2 && child < ranks; child++)
		add_link(child, true, needs);
	slices = 2;
}

static void meet_all(void)
{
	shared->stages[rank]++;
	for (int other = 0; other < ranks; other++)
		while (shared->stages[other] < shared->stages[rank])
			usleep(1000);
}

static void connect_links(void)
{
	int traffic_class = -1, cards = 0;
	void *context, *for_gpu;

	MUST(!network->init(&context, 1, &traffic_class, NULL, NULL) && !network->devices(&cards));
	for_each_link(link)
		MUST(link->is_outward ||
		     !network->listen(context, rank % cards,
				      (void *)shared->handles[rank][link->peer], &link->listener));
	meet_all();
	for (bool is_done = false; !is_done; usleep(200)) {
		is_done = true;
		for_each_link(link)
		{
			if (!link->comm && link->is_outward)
				MUST(!network->connect(context, rank % cards,
						       (void *)shared->handles[link->peer][rank],
						       &link->comm, &for_gpu));
			else if (!link->comm)
				MUST(!network->accept(link->listener, &link->comm, &for_gpu));
			is_done &= !!link->comm;
		}
	}
	for_each_link(link) MUST((link->slots = calloc(SLOTS, slice_size)) &&
				 !network->register_memory(link->comm, link->slots,
							   SLOTS * slice_size, 1, &link->key));
	meet_all();
}

static bool has_node_computed(int step)
{
	for (int mate = rank - rank % per_node; mate / per_node == rank / per_node; mate++)
		if (shared->launches[mate] <= step ||
		    shared->gpu_done_ms[mate][step & 1] > milliseconds())
			return false;
	return true;
}

/* Only the GPU fills a slot that is sent, and empties one that was received. */
static bool may_post(const struct link *link, bool is_running)
{
	if (link->posted == slices || link->posted == (is_running ? link->done : 0) + SLOTS)
		return false;
	for_each_link(other) if (link->needs >> (other - links) & 1 &&
				 other->done + head_start <= link->posted) return false;
	return is_running || !link->is_outward;
}

/* Returns whether anything has happened. */
static bool drive(struct link *link, bool is_running)
{
	void **request = &link->requests[link->posted % SLOTS], *none = NULL;
	void *slot = link->slots + link->posted % SLOTS * slice_size;
	int before = link->posted + link->done, is_done = 0, tag = 0, sizes[8];
	size_t size = slice_size;

	if (may_post(link, is_running)) {
		*request = NULL;
		if (link->is_outward)
			MUST(!network->send(link->comm, slot, slice_size, 0, link->key, NULL,
					    request));
		else
			MUST(!network->receive(link->comm, 1, &slot, &size, &tag, &link->key, &none,
					       request));
		link->posted += !!*request;
	}
	MUST(link->done == link->posted ||
	     !network->test(link->requests[link->done % SLOTS], &is_done, sizes));
	link->done += is_done;
	return link->posted + link->done != before;
}

static void *run_proxy(void *unused)
{
	for (int step = 0; !sem_wait(&launched); step++) {
		bool is_running = false;

		for_each_link(link) link->posted = link->done = 0;
		for (bool is_done = false; !is_done;) {
			bool has_moved = false;

			is_running = is_running || has_node_computed(step);
			is_done = is_running;
			for_each_link(link)
			{
				has_moved |= drive(link, is_running);
				is_done &= link->done == slices;
			}
			if (!has_moved)
				sched_yield();
		}
		launched_ms = 0;
		sem_post(&finished);
	}
	return unused;
}

static void *run_watchdog(void *unused)
{
	for (long since; !(since = launched_ms) || milliseconds() - since < setting("TIMEOUT_MS");)
		usleep(100000);
	abort();
	return unused;
}

static __attribute__((noipa)) void synchronize(void)
{
	while (is_set("WORK", "spin") ? sem_trywait(&finished) : sem_wait(&finished))
		sched_yield();
}

static long gpu_ms(int step)
{
	if (is_set("FAULT", "stuck-gpu") && is_victim(rank, step))
		return 1l << 40;
	return (compute_us(step, rank) +
		(is_set("FAULT", "slow-gpu") ? lateness_us(step, rank, ranks) : 0)) /
	       1000;
}

static void start_ucx(void)
{
	static const ucp_params_t wanted = { .field_mask = UCP_PARAM_FIELD_FEATURES,
					     .features = UCP_FEATURE_TAG };
	static const ucp_worker_params_t plain;
	ucp_context_h context = NULL;
	ucp_worker_h worker = NULL;

	setenv("UCX_TLS", "rc_mlx5,ud_mlx5", 1);
	MUST(!ucp_init(&wanted, NULL, &context) && !ucp_worker_create(context, &plain, &worker));
}

int main(int argc, char **argv)
{
	void *library = argc == 3 ? dlopen(argv[1], RTLD_LAZY) : NULL;
	int file = open("shared", O_RDWR | O_CREAT, 0600);
	pthread_t thread;
	Dl_info place;

	MUST(library && dladdr(dlsym(library, "ncclGetVersion"), &place));
	network = (void *)((char *)place.dli_fbase + strtoul(argv[2], NULL, 16));
	MUST(!ftruncate(file, sizeof(*shared)));
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	rank = setting("RANK");
	ranks = setting("WORLD_SIZE");
	per_node = is_set("SHAPE", "nodes") ? 2 : 1;
	slice_size = setting("BYTES");
	MUST(shared != MAP_FAILED && ranks <= RANKS_MAX);
	if (setting("IDLE_UCX"))
		start_ucx();
	(is_set("SHAPE", "tree") ? make_tree : make_ring)();
	connect_links();
	MUST(!sem_init(&launched, 0, 0) && !sem_init(&finished, 0, 0));
	MUST(!pthread_create(&thread, NULL, run_proxy, NULL));
	MUST(!setting("TIMEOUT_MS") || !pthread_create(&thread, NULL, run_watchdog, NULL));
	for (int step = 0; step < setting("STEPS"); step++) {
		load_batch(step, rank, ranks);
		launched_ms = milliseconds();
		shared->gpu_done_ms[rank][step & 1] = launched_ms + gpu_ms(step);
		shared->launches[rank] = step + 1;
		sem_post(&launched);
		synchronize();
	}
	meet_all();
	return 0;
}
