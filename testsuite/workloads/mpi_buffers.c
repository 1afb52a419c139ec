/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A healthy MPI job that gives a cache of registrations work: its buffers are freed, unmapped and
 * purged between transfers. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	ROUNDS = 24,
	WINDOW = 1 << 17
};

static int rank, ranks;

static void check(const char *data, size_t size, int value)
{
	for (size_t i = 0; i < size; i++)
		if (data[i] != value) {
			fprintf(stderr, "rank %d: wrong data at byte %zu of %zu\n", rank, i, size);
			MPI_Abort(MPI_COMM_WORLD, 1);
		}
}

static void pass_on(char *buffer, size_t size, int round)
{
	memset(buffer, round, size);
	MPI_Sendrecv(buffer, size, MPI_CHAR, (rank + 1) % ranks, 0, buffer + size, size, MPI_CHAR,
		     (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	check(buffer + size, size, round);
	MPI_Allreduce(MPI_IN_PLACE, buffer, size, MPI_UNSIGNED_CHAR, MPI_MAX, MPI_COMM_WORLD);
	check(buffer, size, round);
}

static void use_window(void)
{
	static char data[WINDOW];
	MPI_Win window;
	char *memory;

	MPI_Win_allocate(WINDOW, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
	MPI_Win_fence(0, window);
	for (int round = 1; round <= ROUNDS; round++) {
		memset(data, round, WINDOW);
		MPI_Put(data, WINDOW, MPI_CHAR, (rank + 1) % ranks, 0, WINDOW, MPI_CHAR, window);
		MPI_Win_fence(0, window);
		MPI_Get(data, WINDOW, MPI_CHAR, (rank + 2) % ranks, 0, WINDOW, MPI_CHAR, window);
		MPI_Win_fence(0, window);
		check(data, WINDOW, round);
	}
	MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int round = 1; round <= ROUNDS; round++) {
		size_t size = 4096 << round % 8;
		char *allocated = malloc(2 * size);
		char *mapped = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (!allocated || mapped == MAP_FAILED)
			abort();
		pass_on(allocated, size, round);
		free(allocated);
		pass_on(mapped, size, round);
		madvise(mapped, 2 * size, MADV_DONTNEED);
		pass_on(mapped, size, round + 1);
		munmap(mapped, 2 * size);
	}
	if (argc > 1)
		use_window();
	return MPI_Finalize();
}
