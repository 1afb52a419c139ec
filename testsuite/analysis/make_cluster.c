/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes the synthetic traces of a ring of hosts that all use the same QP numbers, a file for each.
 */
#include "analysis/script.h"

enum {
	CHANNELS = 4, /* of an inspected rank, to each neighbour */
	LOOKS = 3,
	CODE = 0x400000,
};

static struct trace trace;
static uint32_t hosts;

/* The QPs with odd numbers lead to the next host. */
static struct actor end_at(uint32_t host, uint32_t qp_num)
{
	return (struct actor){ &trace, 10, 10, qp_num, 1 + host % hosts, "mlx5_0", IBTAP_QPT_RC };
}

static struct actor peer_of(uint32_t host, uint32_t qp_num)
{
	return qp_num % 2 ? end_at(host + 1, qp_num + 1) : end_at(host + hosts - 1, qp_num - 1);
}

static void connect_ring(uint32_t host)
{
	for (uint32_t qp_num = 17; qp_num <= 18; qp_num++)
		qp((struct actor[]){ end_at(host, qp_num) }, IBTAP_EVENT_qp_create);
	now += MS;
	for (uint32_t qp_num = 17; qp_num <= 18; qp_num++)
		connect_to((struct actor[]){ end_at(host, qp_num) },
			   (struct actor[]){ peer_of(host, qp_num) });
	now += 5 * MS;
}

static void writes(uint32_t host, uint64_t requests)
{
	struct actor sender = end_at(host, 17);

	connect_ring(host);
	for (uint64_t i = 0; i < requests; i++) {
		post_write(&sender, i, SIGNALED);
		now += random_below(256);
		complete_write(&sender, i);
	}
}

static void show_state(const struct actor *rank, bool is_victim)
{
	begin(rank, IBTAP_EVENT_process_state);
	SET(process_state, activity, is_victim ? IBTAP_ACTIVITY_ASLEEP : IBTAP_ACTIVITY_RUNNING);
	emit(rank);
}

/* A recorded job takes some steps; then all poll for five seconds, while one rank sleeps. */
static void hang(uint32_t host, uint64_t victim)
{
	struct actor sender = end_at(host, 17), receiver = end_at(host, 18);

	start_process(&sender, host);
	connect_ring(host);
	for (uint64_t step = 0; step <= 16; step++, now += MS) {
		post_receive(&receiver, step, 64);
		if (step < 16 || host != victim) {
			post(&sender, IBTAP_WR_SEND, step, SIGNALED, 64);
			complete(&sender, step, IBTAP_WC_SEND);
		}
		if (step < 16)
			complete(&receiver, step, IBTAP_WC_RECV);
	}
	for (int look = 0; look < 10; look++, now += 500 * MS) {
		show_state(&sender, host == victim);
		begin(&sender, IBTAP_EVENT_empty_polls);
		SET(cq_call, cq, 1);
		SET(cq_call, count, 100);
		if (host != victim)
			emit(&sender);
	}
}

/* Both ends of a connection know it, and no other has it. */
static uint32_t psn_of(const struct actor *sender)
{
	return (sender->address * 2 * CHANNELS + sender->qp_num) * 7 % (1 << 24);
}

/* Netlink gives no address. */
static void list_qps(uint32_t host, bool is_first)
{
	for (uint32_t qp_num = 17; qp_num < 17 + 2 * CHANNELS; qp_num++) {
		struct actor end = end_at(host, qp_num), peer = peer_of(host, qp_num);

		if (is_first) {
			begin(&end, IBTAP_EVENT_qp_existing);
			SET(qp, qp_num, qp_num);
			SET(qp, qp_type, IBTAP_QPT_RC);
			SET(qp, state, IBTAP_QPS_RTS);
			emit(&end);
			begin(&end, IBTAP_EVENT_qp_settings);
			SET(qp_change, qp_num, qp_num);
			SET(qp_change, dest_qp_num, peer.qp_num);
			SET(qp_change, sq_psn, psn_of(&end));
			SET(qp_change, rq_psn, psn_of(&peer));
			emit(&end);
		}
		begin(&end, IBTAP_EVENT_qp_progress);
		SET(qp_progress, qp_num, qp_num);
		SET(qp_progress, sq_psn, psn_of(&end));
		SET(qp_progress, rq_psn, psn_of(&peer));
		emit(&end);
	}
}

static void inspection(uint32_t host, uint64_t victim)
{
	static const char *const names[] = { "PMPI_Allreduce", "step (job.c:40)", "main (job.c:90)",
					     "read_input (job.c:12)", "main (job.c:88)" };
	struct actor rank = end_at(host, 17);

	now += random_below(300 * MS);
	begin(&rank, IBTAP_EVENT_viewpoint);
	SET(viewpoint, is_inspection, 1);
	emit(&rank);
	start_process(&rank, host);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		begin(&rank, IBTAP_EVENT_symbol);
		SET(symbol, address, CODE + i);
		ibtap_record_set_tail(&record, names[i], strlen(names[i]));
		emit(&rank);
	}
	list_qps(host, true);
	for (uint32_t look = 0; look < LOOKS; look++, now += 700 * MS) {
		const uint64_t stack[] = { CODE, CODE + 1, CODE + 2, CODE + 3, CODE + 4 };

		show_state(&rank, host == victim);
		begin(&rank, IBTAP_EVENT_thread_stack);
		SET(thread_stack, thread, rank.tid);
		SET(thread_stack, look, look);
		ibtap_record_set_tail(&record, host == victim ? stack + 3 : stack,
				      (host == victim ? 2 : 3) * sizeof(*stack));
		emit(&rank);
	}
	list_qps(host, false);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*write)(uint32_t host, uint64_t number);
	} kinds[] = { { "writes", writes }, { "hang", hang }, { "inspection", inspection } };

	for (size_t i = 0; argc == 5 && i < ARRAY_SIZE(kinds); i++) {
		if (strcmp(argv[1], kinds[i].name))
			continue;
		hosts = strtoul(argv[2], NULL, 0);
		for (uint32_t host = 0; host < hosts; host++) {
			char name[32], path[PATH_MAX];

			snprintf(name, sizeof(name), "node%06u", host);
			snprintf(path, sizeof(path), "%s/%s.ibt", argv[4], name);
			now = NS_PER_SECOND;
			open_script(&trace, path, name, 0);
			kinds[i].write(host, strtoull(argv[3], NULL, 0));
			must(ibtap_writer_close(trace.writer));
		}
		return 0;
	}
	fputs("Usage: make_cluster writes HOSTS REQUESTS_EACH FOLDER\n"
	      "       make_cluster hang|inspection HOSTS SLEEPING_RANK FOLDER\n",
	      stderr);
	return 2;
}
