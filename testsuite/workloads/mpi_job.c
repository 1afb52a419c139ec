/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * An MPI job. In each step every rank passes a block to the next, and all add up.
 * Usage: mpi_job STEPS BYTES [MISHAP]
 */
#include <mpi.h>

#include "mishap.h"

int main(int argc, char **argv)
{
	int rank, size, sum = 0, bytes = argc > 2 ? atoi(argv[2]) : 0;
	const char *mishap = argc > 3 ? argv[3] : "none";
	char *blocks = calloc(2, bytes);

	if (!bytes || !blocks)
		abort();
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (int step = 0; step < atoi(argv[1]); step++) {
		blocks[bytes - 1] = rank;
		MPI_Sendrecv(blocks, bytes, MPI_CHAR, (rank + 1) % size, 0, blocks + bytes, bytes,
			     MPI_CHAR, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
			     MPI_STATUS_IGNORE);
		if (!meet_mishap(mishap, step, rank, size))
			MPI_Allreduce(&(int){ blocks[2 * bytes - 1] }, &sum, 1, MPI_INT, MPI_SUM,
				      MPI_COMM_WORLD);
	}
	MPI_Finalize();
	free(blocks);
	return sum != size * (size - 1) / 2;
}
