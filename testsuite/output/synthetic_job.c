/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Writes the synthetic traces of a job, rank-N.ibt for each rank, in the current folder.
 * Usage: synthetic_job RANKS
 *
 * Each rank has a host of its own, and its QP 10 writes to QP 11 of the next: rank N does so N + 1
 * times. Rank 1's are all unsignaled. Rank 0 goes on with bursts of 100 writes, 10 ms apart, of
 * which one write takes 3 ms. A second later the last rank uses a key that rank 0 has deregistered,
 * and half a second after that a QP that was idle is destroyed.
 */
#include "analysis/script.h"

enum {
	RANKS_MAX = 100,
	BURSTS = 300,
};

static struct trace traces[RANKS_MAX];
static struct actor senders[RANKS_MAX], receivers[RANKS_MAX];

static void write_once(const struct actor *actor, uint32_t flags, uint64_t takes)
{
	static uint64_t id;

	post_write(actor, ++id, flags);
	now += takes;
	if (flags)
		complete_write(actor, id);
}

static void start_rank(uint32_t rank)
{
	char path[32], host[48];

	snprintf(path, sizeof(path), "rank-%u.ibt", rank);
	snprintf(host, sizeof(host), "node-%u.rack-7.cluster.example", rank);
	open_script(&traces[rank], path, host, 0);
	senders[rank] = (struct actor){ &traces[rank], 1000 + rank, 1000 + rank, 10,
					1 + rank,      "mlx5_0",    IBTAP_QPT_RC };
	receivers[rank] = senders[rank];
	receivers[rank].qp_num = 11;
	start_process(&senders[rank], rank);
	mr(&senders[rank], IBTAP_EVENT_mr_reg, NEAR_KEY, BASE);
	mr(&senders[rank], IBTAP_EVENT_mr_reg, FAR_KEY, BASE);
}

int main(int argc, char **argv)
{
	uint32_t ranks = argc == 2 ? atoi(argv[1]) : 0;

	if (ranks < 3 || ranks > RANKS_MAX)
		return 2;
	for (uint32_t rank = 0; rank < ranks; rank++)
		start_rank(rank);
	for (uint32_t rank = 0; rank < ranks; rank++)
		connect_pair(&senders[rank], &receivers[(rank + 1) % ranks]);
	post_receive(&receivers[2], 1, 64);
	for (uint32_t rank = 0; rank < ranks; rank++)
		for (uint32_t i = 0; i <= rank; i++)
			write_once(&senders[rank], rank == 1 ? 0 : SIGNALED, 0);
	for (int burst = 0; burst < BURSTS; burst++, now += 10 * MS)
		for (int i = 0; i < 100; i++)
			write_once(&senders[0], SIGNALED,
				   burst == BURSTS / 2 && i == 50 ? 3 * MS : 0);
	now += NS_PER_SECOND;
	mr(&receivers[0], IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	now += 30 * MS;
	post_write(&senders[ranks - 1], 0x77777, SIGNALED);
	now += 5 * MS;
	complete_badly(&senders[ranks - 1], 0x77777, IBTAP_STATUS_REM_ACCESS_ERR);
	now += 500 * MS;
	qp(&receivers[2], IBTAP_EVENT_qp_destroy);
	for (uint32_t rank = 0; rank < ranks; rank++)
		must(ibtap_writer_close(traces[rank].writer));
	return 0;
}
