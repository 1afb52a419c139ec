/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The cost of pushing 64 bytes with a reader attached. The baseline is a memcpy into as large an
 * array, and a count that tells the same reader of it.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "tracebuf/tracebuf.h"

#define PAYLOAD 64
#define ROUNDS 400

static uint32_t ring_length = 4 << 20;
static int burst; /* messages a round: half a ring, so that none is lost */
static char *array;
static struct {
	_Alignas(128) _Atomic uint64_t bytes;
} copied, copies_read;
static struct tracectx writer;
static uint64_t payload[PAYLOAD / 8];
static cpu_set_t allowed;
static atomic_bool stop;
static _Atomic uint64_t pulled;

/* Makes the compiler read the payload and write the copy on every turn. */
#define keep_honest() __asm__ __volatile__("" : : "r"(payload), "r"(array) : "memory")

static void copy_all(void)
{
	uint64_t bytes = copied.bytes;
	char *begin = array, *end = begin + ring_length, *at = begin + bytes % ring_length;

	for (int i = 0; i < burst; i++) {
		memcpy(at, payload, PAYLOAD);
		atomic_store_explicit(&copied.bytes, bytes += PAYLOAD, memory_order_release);
		at = at + PAYLOAD < end ? at + PAYLOAD : begin;
		keep_honest();
	}
}

/* Returns how many bytes it has taken. */
static size_t read_copies(void *batch, size_t room)
{
	size_t offset = copies_read.bytes % ring_length, waiting = copied.bytes - copies_read.bytes;
	size_t length = MIN(MIN(waiting, room), ring_length - offset);

	memcpy(batch, array + offset, length);
	copies_read.bytes += length;
	return length;
}

static void push_all(void)
{
	struct tracehdr hdr = { .params = 1 };

	for (int i = 0; i < burst; i++) {
		tracebuf_push(&writer, &hdr, payload, PAYLOAD);
		keep_honest();
	}
}

static void commit_all(void)
{
	for (int i = 0; i < burst; i++) {
		memcpy(tracebuf_reserve(&writer, PAYLOAD), payload, PAYLOAD);
		tracebuf_commit(&writer, 1, PAYLOAD);
		keep_honest();
	}
}

/* A reader that shared the writer's CPU would cost it no cache misses. */
static void pin_to_cpu(int rank)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && rank-- == 0)
			CPU_SET(cpu, &one);
	if (sched_setaffinity(0, sizeof(one), &one)) {
		fprintf(stderr, "tracebuf_push: this benchmark needs two CPUs\n");
		exit(1);
	}
}

/* Drains in batches, and naps for so many microseconds once it has caught up. */
static void *read_all(void *nap)
{
	static uint64_t batch[65536 / 8];
	struct pullstate state;
	struct tracectx ctx;

	pin_to_cpu(1);
	if (tracebuf_bind(&ctx, writer.shared, ring_length))
		abort();
	pull_init(&ctx, &state);
	while (!stop) {
		uint32_t length = sizeof(batch);
		int result = tracebuf_pull_batch(&ctx, &state, batch, &length);

		if (result && result != -ENOBUFS)
			abort();
		pulled = state.seqid;
		if (result == -ENOBUFS)
			length = read_copies(batch, sizeof(batch));
		if (*(int *)nap && length < sizeof(batch) / 2)
			usleep(*(int *)nap);
	}
	return NULL;
}

static double time_each(void (*run)(void))
{
	struct timespec from, to;

	clock_gettime(CLOCK_MONOTONIC, &from);
	run();
	clock_gettime(CLOCK_MONOTONIC, &to);
	return ((to.tv_sec - from.tv_sec) * 1e9 + (to.tv_nsec - from.tv_nsec)) / burst;
}

static int compare_times(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* The reader takes every message, so the writer always has to win its cache lines back. */
static void measure(const char *name, void (*run)(void), int nap)
{
	double ring[ROUNDS], bare[ROUNDS];
	pthread_t reader;

	stop = false;
	pulled = 0;
	if (tracebuf_init(&writer, writer.shared, ring_length) ||
	    pthread_create(&reader, NULL, read_all, &nap))
		abort();
	for (int round = 0; round < ROUNDS; round++) {
		bare[round] = time_each(copy_all);
		while (copies_read.bytes < copied.bytes)
			usleep(20);
		ring[round] = time_each(run);
		while (pulled < writer.seqid)
			usleep(20);
	}
	stop = true;
	pthread_join(reader, NULL);

	qsort(ring, ROUNDS, sizeof(ring[0]), compare_times);
	qsort(bare, ROUNDS, sizeof(bare[0]), compare_times);
	printf("%s\t%.2f\t%.2f\n", name, ring[ROUNDS / 2], bare[ROUNDS / 2]);
}

int main(int argc, char **argv)
{
	void *memory;

	if (argc > 1)
		ring_length = strtoul(argv[1], NULL, 0);
	memory = aligned_alloc(4096, ring_length);
	array = aligned_alloc(4096, ring_length);
	if (argc > 2 || !memory || !array || tracebuf_init(&writer, memory, ring_length)) {
		fprintf(stderr, "usage: %s [RING_BYTES, a multiple of 4096]\n", argv[0]);
		free(memory);
		return 2;
	}
	sched_getaffinity(0, sizeof(allowed), &allowed);
	pin_to_cpu(0);
	burst = tracebuf_capacity(&writer) / 2 / tracebuf_message_size(PAYLOAD);
	measure("push, reader polling", push_all, 200);
	measure("reserve and commit, reader polling", commit_all, 200);
	measure("push, reader spinning", push_all, 0);
	free(memory);
	free(array);
	return 0;
}
