/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A job on Open MPI or MPICH, with the settings of training.h. SHAPE is one of:
 *
 *   allreduce, alltoall
 *   halo      each rank swaps a block with both of its neighbours
 *   reduce    a sum at rank 0, which then broadcasts it
 *   halves    the even and the odd ranks add up apart, each in a communicator of their own
 *   pool      rank 0 hands tasks to the others, and rank N takes N times as long
 */
#include <mpi.h>

#include "training.h"

static int rank, ranks, count;
static float *out, *in;

static void swap_with(int to, int from)
{
	MPI_Sendrecv(out, count, MPI_FLOAT, to % ranks, 0, in, count, MPI_FLOAT, from % ranks, 0,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void exchange(MPI_Comm comm)
{
	if (is_set("SHAPE", "alltoall")) {
		MPI_Alltoall(out, count, MPI_FLOAT, in, count, MPI_FLOAT, comm);
	} else if (is_set("SHAPE", "halo")) {
		swap_with(rank + 1, rank + ranks - 1);
		swap_with(rank + ranks - 1, rank + 1);
	} else if (is_set("SHAPE", "reduce")) {
		MPI_Reduce(out, in, count, MPI_FLOAT, MPI_SUM, 0, comm);
		MPI_Bcast(in, count, MPI_FLOAT, 0, comm);
	} else {
		MPI_Allreduce(out, in, count, MPI_FLOAT, MPI_SUM, comm);
	}
}

/* The tag says whether there is another task. */
static void run_pool(void)
{
	MPI_Status status = { .MPI_TAG = 1 };

	for (int left = setting("STEPS") * 2; !rank && left > 1 - ranks; left--) {
		MPI_Recv(in, count, MPI_FLOAT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
		MPI_Send(out, count, MPI_FLOAT, status.MPI_SOURCE, left > 0, MPI_COMM_WORLD);
	}
	for (int task = 0; rank && status.MPI_TAG; task++) {
		work_for(rank * compute_us(task, rank));
		MPI_Sendrecv(out, count, MPI_FLOAT, 0, 0, in, count, MPI_FLOAT, 0, MPI_ANY_TAG,
			     MPI_COMM_WORLD, &status);
	}
}

int main(int argc, char **argv)
{
	MPI_Comm comm = MPI_COMM_WORLD;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(comm, &rank);
	MPI_Comm_size(comm, &ranks);
	count = setting("BYTES") / sizeof(float);
	out = calloc(2 * ranks * count, sizeof(float));
	if (!out)
		abort();
	in = out + ranks * count;
	if (is_set("SHAPE", "halves"))
		MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &comm);
	if (is_set("SHAPE", "pool"))
		run_pool();
	for (int step = 0; step < setting("STEPS") && !is_set("SHAPE", "pool"); step++) {
		work_for(compute_us(step, rank));
		if (load_batch(step, rank, ranks))
			MPI_Abort(MPI_COMM_WORLD, 7);
		exchange(comm);
	}
	MPI_Finalize();
	free(out);
	return 0;
}
