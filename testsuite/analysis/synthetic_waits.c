/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The wait graph on synthetic traces: ranks whose helper threads always poll, and a client with its
 * server. */
#include "analysis/script_ring.h"

static void compute_and_pass(unsigned int late_ranks)
{
	steps++;
	spend(200, "hhhh");
	pass_on(~late_ranks);
}

/* A step has two rounds. All work for 0.2 s, and the late ranks for 0.1 s more, in every `period`th
 * step. */
static void train(int count, unsigned int late_ranks, int period)
{
	for (int i = 0; i < count; i++) {
		compute_and_pass(i % period ? 0 : late_ranks);
		if (!(i % period) && late_ranks) {
			spend(100, "hhhh");
			pass_on(late_ranks);
		}
		steps++;
		for (int place = 1; place <= RANKS; place++)
			pass_on(1 << (VICTIM + place) % RANKS);
	}
}

/* One message that is never answered makes the counts of bytes useless. */
static void start_uneven_job(void)
{
	start_job();
	steps++;
	pass_on(1);
	train(16, 0, 1);
}

static void stragglers(void)
{
	start_job();
	train(20, 1 << VICTIM, 1);
	expect_culprit("late by a third of a step", "straggler observed", "step after step");
	is(result->findings.count ? result->findings.at[0]->lost_ns / (100 * MS) : 0, 20,
	   "... which costs 20 times 0.1 s");
	start_job();
	train(40, 1 << VICTIM, 4);
	expect_culprit("late now and then", "straggler observed", "step after step");
	start_uneven_job();
	train(20, 1 << VICTIM, 1);
	expect_culprit("late from some point on, in an uneven exchange", "straggler inferred",
		       "step after step");
	start_job();
	train(20, 1 << VICTIM | 1, 1);
	expect("two are late", "straggler observed, straggler observed", "step after step");

	start_job();
	for (int i = 0; i < 40; i++) {
		compute_and_pass(~1u);
		for (int rank = 1; rank < RANKS; rank++)
			pass_on(1 << rank);
	}
	expect("all compute, and each posts just after a message has come", "", "");
	start_job();
	train(20, 0, 1);
	compute_and_pass(1 << VICTIM);
	spend(2500, "hhhh");
	pass_on(1 << VICTIM);
	train(20, 0, 1);
	expect("one long pause of one rank", "", "");
}

static void hang(uint64_t ms)
{
	train(8, 0, 1);
	compute_and_pass(1 << VICTIM);
	spend(ms, "hhhh");
}

static void hangs(void)
{
	start_job();
	hang(8000);
	end_all(0, SIGTERM);
	expect_culprit("a GPU hangs", "stalled-process inferred", "its turn");
	start_uneven_job();
	hang(8000);
	end_all(0, SIGTERM);
	expect_culprit("... in an uneven exchange", "stalled-process inferred", "its turn");
	start_job();
	hang(1500);
	end_rank(3, 0, SIGABRT);
	spend(100, "hhh-");
	expect_culprit("... and another rank's watchdog fires", "stalled-process inferred",
		       "its turn");
	start_job();
	hang(1500);
	end_rank(3, 0, SIGSEGV);
	expect("a rank that crashes has not given up", "process-died observed", "SIGSEGV");
	ok(has_evidence("it had waited 1.5") && has_evidence("waiting for RDMA: ranks 0-2"),
	   "... and the finding says what it and its peers were doing");

	start_job();
	steps++;
	send_on(VICTIM - 1);
	for (uint64_t beat = 1; beat < 8; beat++) {
		spend(1000, "ppcp");
		post_write(&senders[3], beat, SIGNALED);
		complete_write(&senders[3], beat);
	}
	expect_culprit("other ranks go on", "stalled-process inferred",
		       "was running, and not polling");

	start_job();
	train(8, 0, 1);
	spend(8000, "hhhh");
	end_all(0, SIGTERM);
	expect("all GPUs work for long", "", "");

	start_job();
	begin(&senders[VICTIM], IBTAP_EVENT_notice);
	SET(notice, kind, IBTAP_NOTICE_NOT_VISIBLE);
	emit(&senders[VICTIM]);
	hang(8000);
	end_all(0, SIGTERM);
	expect_culprit("beside an idle UCX worker", "stalled-process inferred", "its turn");

	ranks_per_task = 2;
	start_job();
	hang(8000);
	end_all(0, SIGTERM);
	expect("workers that inherit a rank", "stalled-process inferred", "[12] posted nothing");
	ranks_per_task = 1;
}

/* Rank 3 writes its credit, without which the victim cannot send. */
static void await_credit(uint64_t timeouts)
{
	static const char counter[] = "local_ack_timeout_err";

	start_job();
	begin_change(&receivers[3], IBTAP_QPS_RTS);
	SET(qp_change, timeout, 18);
	emit(&receivers[3]);
	train(8, 0, 1);
	post_receive(&receivers[3], 0, 64);
	post_write(&receivers[3], 1, 0);
	post_write(&receivers[0], 1, SIGNALED);
	complete_write(&receivers[0], 1);
	compute_and_pass(1 << VICTIM);
	for (uint64_t second = 1; second < 8; second++) {
		spend(1000, "hhhh");
		if (!timeouts)
			continue;
		begin(&receivers[3], IBTAP_EVENT_port_counter);
		SET(port_counter, port, 1);
		SET(port_counter, value, second * timeouts);
		SET(port_counter, gained, timeouts);
		SET(port_counter, since, now - NS_PER_SECOND);
		ibtap_record_set_tail(&record, counter, sizeof(counter));
		emit(&receivers[3]);
	}
	end_all(0, SIGTERM);
}

static void unsignaled_writes(void)
{
	await_credit(1);
	expect("an unsignaled write times out", "path-lost inferred", "mlx5_3 and mlx5_2");
	await_credit(0);
	expect_culprit("with no counters it may have arrived", "stalled-process inferred",
		       "its turn");
	ok(has_evidence("a lost path from there would look the same"),
	   "... and the finding says so");
}

static void deaths(void)
{
	start_job();
	begin(&senders[VICTIM], IBTAP_EVENT_job_abort);
	SET(exit_status, code, 7);
	emit(&senders[VICTIM]);
	end_all(0, SIGKILL);
	expect_culprit("MPI_Abort", "process-died observed", "called MPI_Abort with code 7");

	start_job();
	spend(100, "ppcp");
	end_rank(VICTIM, 0, SIGKILL);
	end_others(0, SIGKILL);
	expect_culprit("the launcher answers a kill with kills", "process-died inferred",
		       "SIGKILL");
	start_job();
	spend(100, "ppcp");
	end_all(0, SIGKILL);
	expect("all are killed while they wait for one", "", "");
}

static void tell(const struct actor *from, const struct actor *to, bool is_polled)
{
	post_receive(to, ++steps, 64);
	post(from, IBTAP_WR_SEND, steps, SIGNALED, 64);
	complete(from, steps, IBTAP_WC_SEND);
	if (is_polled)
		complete(to, steps, IBTAP_WC_RECV);
}

/* Rank 0's posts have no period, and the victim gets one acknowledgement in the middle of its work.
 */
static void late_acknowledgement(void)
{
	start_job();
	for (int i = 0; i < 16; i++) {
		bool is_late = i == 14;

		compute_and_pass(0);
		if (!is_late)
			tell(&receivers[VICTIM + 1], &senders[VICTIM], true);
		if (i == 13) {
			steps++;
			pass_on(1);
		}
		steps++;
		for (int place = 1; place <= RANKS; place++)
			pass_on(1 << (VICTIM + place) % RANKS);
		tell(&receivers[VICTIM], &senders[VICTIM - 1], true);
		if (is_late) {
			spend(50, "hhhh");
			tell(&receivers[VICTIM + 1], &senders[VICTIM], true);
		}
	}
	compute_and_pass(1 << VICTIM);
	spend(8000, "hhhh");
	end_all(0, SIGTERM);
	expect_culprit("a hang after a late acknowledgement", "stalled-process inferred",
		       "its turn");
}

/* The client is `near`. */
static void start_service(void)
{
	start();
	start_process(&near, UNKNOWN);
	start_process(&far, UNKNOWN);
	for (int i = 0; i < 2; i++) {
		begin(i ? &far : &near, IBTAP_EVENT_cq_create);
		SET(cq, cq, 1);
		SET(cq, cqe, 64);
		emit(i ? &far : &near);
	}
	start_pair(&near, &far);
	for (int i = 0; i < 20; i++) {
		tell(&near, &far, true);
		tell(&far, &near, true);
	}
}

static void serve(uint64_t ms, char client, char server)
{
	for (uint64_t end = now + ms * MS; now < end; now += 50 * MS) {
		show(&near, client);
		show(&far, server);
	}
}

static void give_up(void)
{
	senders[0] = near;
	end_rank(0, 1, 0);
	serve(200, '-', 'p');
}

static void services(void)
{
	start_service();
	tell(&near, &far, false);
	serve(2000, 'p', 'T');
	give_up();
	expect("a client gives up on a stopped server", "stalled-process observed",
	       "[20] was stopped");

	start_service();
	post_receive(&far, ++steps, 64);
	post(&near, IBTAP_WR_SEND, steps, SIGNALED, 64);
	serve(1000, 'p', 'p');
	give_up();
	expect("... or on a dead path", "path-lost observed", "no answer came");

	start_service();
	for (int beat = 0; beat < 8; beat++) {
		tell(&near, &far, false);
		serve(1000, 'p', 's');
	}
	expect("heartbeats go to a blocked event loop", "stalled-process inferred",
	       "[20] was asleep");

	start_service();
	tell(&near, &far, true);
	serve(8000, 'p', 'p');
	expect("both ends wait", "hang inferred", "nobody sent");
	ok(has_evidence("[10] last sent a message to") &&
		   has_evidence("[20] last received a message from"),
	   "... and the finding says what each did last");

	start_service();
	serve(8000, 'p', 'p');
	expect("both ends are idle", "", "");
	start_service();
	for (int beat = 0; beat < 8; beat++) {
		tell(&near, &far, false);
		serve(1000, 'p', 's');
		complete(&far, steps, IBTAP_WC_RECV);
		tell(&far, &near, true);
	}
	expect("a server answers each heartbeat late", "", "");
}

int main(void)
{
	stragglers();
	hangs();
	late_acknowledgement();
	unsignaled_writes();
	deaths();
	services();
	analysis_free(result);
	return done_testing();
}
