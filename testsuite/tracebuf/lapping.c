/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Real concurrency: a writer laps reader threads, and a writer is killed in full flight. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

#define READERS 4
#define OVERRUNS 20
#define KILLS 40

struct runner {
	pthread_t thread;
	struct reader reader;
	bool batch;
};

static atomic_int satisfied;
static atomic_bool writer_done;

static void push_next(struct tracectx *writer)
{
	push_message(writer, scramble(writer->seqid) % 200);
}

static void *run_reader(void *argument)
{
	struct runner *runner = argument;
	struct reader *reader = &runner->reader;
	bool counted = false;

	for (unsigned int turn = 1; !writer_done; turn++) {
		/* The naps make sure of being lapped, however fast this reader is. */
		if (reader_pull(reader, runner->batch, 2048) == -ENOBUFS || turn % 1024 == 0)
			usleep(50);
		if (!counted && reader->overruns >= OVERRUNS && reader->received >= 200) {
			counted = true;
			satisfied++;
		}
	}
	reader_drain(reader, runner->batch);
	return NULL;
}

static void test_lapping(uint32_t length)
{
	struct runner runners[READERS];
	struct tracectx writer;
	void *memory = new_ring(&writer, length);

	satisfied = 0;
	writer_done = false;
	for (int i = 0; i < READERS; i++) {
		runners[i].batch = i & 1;
		reader_start(&runners[i].reader, memory, length);
		require(!pthread_create(&runners[i].thread, NULL, run_reader, &runners[i]));
	}
	while (satisfied < READERS || writer.seqid < 1000000)
		push_next(&writer);
	writer_done = true;

	for (int i = 0; i < READERS; i++) {
		const struct reader *reader = &runners[i].reader;

		pthread_join(runners[i].thread, NULL);
		ok(reader->lost && reader->received + reader->lost == writer.seqid,
		   "ring of %u, reader %d: %llu intact + %llu lost = all pushed", length, i,
		   (unsigned long long)reader->received, (unsigned long long)reader->lost);
	}
	free(memory);
}

static void test_killed_writer(void)
{
	void *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int whole = 0;

	require(memory != MAP_FAILED);
	for (int i = 0; i < KILLS; i++) {
		struct tracectx writer;
		struct reader reader;
		pid_t child;

		require(tracebuf_init(&writer, memory, 4096) == 0);
		reader_start(&reader, memory, 4096);
		child = fork();
		require(child >= 0);
		if (!child) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			while (writer.seqid < 100000000)
				push_next(&writer);
			_exit(0);
		}
		while (tracebuf_pushed(&reader.ctx) < 1000)
			sched_yield();
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
		reader_drain(&reader, i & 1);
		whole += reader.received >= 10 && tracebuf_pushed(&reader.ctx) - reader.next <= 1;
	}
	is(whole, KILLS, "a killed writer leaves its last messages readable");
	munmap(memory, 4096);
}

int main(void)
{
	test_lapping(4096);
	test_lapping(20008);
	test_killed_writer();
	return done_testing();
}
