/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Synthetic jobs of four ranks in a ring: whom they wait for, and the healthy ones that look alike.
 */
#include "analysis/script_ring.h"

/* The job stands still until its time limit. */
static void stand_still(const char *doings, bool is_owed)
{
	start_job();
	steps++;
	if (is_owed)
		send_on(VICTIM - 1);
	spend(8000, doings);
	end_all(0, SIGTERM);
}

static void stalls(void)
{
	stand_still("ppsp", true);
	expect_culprit("one sleeps on its message", "stalled-process observed", "was asleep");
	stand_still("ppcp", false);
	expect_culprit("one computes", "stalled-process inferred", "was running, and not polling");
	stand_still("ppDp", true);
	expect_culprit("one is in the kernel", "stalled-process observed", "blocked in the kernel");
	stand_still("ppTp", false);
	expect_culprit("one is stopped", "stalled-process observed", "ranks 0-1, 3 waited");
	stand_still("pppp", false);
	expect("all wait", "hang inferred", "each for a message that nobody sent");
	stand_still("ppwp", true);
	expect("a checkpoint", "", "");
	stand_still("cccc", true);
	expect("a long computation", "", "");
	stand_still("ssss", false);
	expect("all rest", "", "");
	stand_still("TTTT", false);
	expect("a suspended job", "", "");

	start_job();
	spend(8000, "ppcp");
	step();
	expect("a long step of one rank", "", "");
	ok(result->pauses.count == 1 && !result->pauses.at[0]->is_ongoing,
	   "... is listed as a pause");

	start_job();
	spend(8000, "ppcp");
	end_all(0, 0);
	expect("one rank works alone before a good end", "", "");
}

/* Rank 0 ends with an unsignaled write, and then polls, with no receive posted. */
static void wait_after_write(bool gets_credits, const char *doings)
{
	start_job();
	if (gets_credits) {
		post_write(&receivers[1], 1, SIGNALED);
		complete_write(&receivers[1], 1);
	}
	post_write(&senders[0], 1, 0);
	spend(8000, doings);
	end_all(0, SIGTERM);
}

static void unsignaled_waits(void)
{
	wait_after_write(false, "pppp");
	expect("a rank polls for an unsignaled write", "endless-wait inferred", "is unsignaled");
	wait_after_write(true, "ppsp");
	expect_culprit("... or for a credit that a peer writes", "stalled-process inferred",
		       "was asleep");
	wait_after_write(false, "ppTp");
	expect_culprit("... or for a stopped rank", "stalled-process observed", "was stopped");
}

static void idle_server(void)
{
	start();
	start_process(&near, UNKNOWN);
	start_process(&far, UNKNOWN);
	start_pair(&near, &far);
	for (uint64_t id = 1; id < 20; id++) {
		post_write(&near, id, SIGNALED);
		complete_write(&near, id);
	}
	for (int i = 0; i < 200; i++, now += 50 * MS) {
		show(&near, 's');
		show(&far, 'p');
	}
	expect("a server polls while its client has nothing to ask", "", "");
}

static void deaths(void)
{
	start_job();
	end_rank(VICTIM, 0, SIGSEGV);
	end_others(0, SIGTERM);
	expect_culprit("a crash", "process-died observed", "SIGSEGV");

	start_job();
	end_rank(VICTIM, 3, 0);
	spend(1000, "pp-p");
	end_others(0, SIGKILL);
	expect_culprit("a bad status", "process-died observed", "exited with status 3");

	start_job();
	end_rank(VICTIM, 0, 0);
	spend(8000, "pp-p");
	expect_culprit("one leaves too early", "process-died inferred", "exited with status 0");

	start_job();
	end_others(0, SIGTERM);
	end_rank(VICTIM, 0, SIGKILL);
	expect_culprit("exits are noticed out of order", "process-died inferred",
		       "just as the others");

	start_job();
	end_others(0, SIGTERM);
	spend(250, "--p-");
	end_rank(VICTIM, 0, SIGKILL);
	expect("one ignores SIGTERM", "", "");
	start_job();
	end_others(0, SIGTERM);
	end_rank(VICTIM, 128 + SIGTERM, 0);
	expect("one handles it", "", "");
	start_job();
	end_all(0, SIGINT);
	expect("Ctrl-C", "", "");
	start_job();
	end_all(0, SIGKILL);
	expect("the scheduler kills all at once", "", "");
	start_job();
	end_all(1, 0);
	expect("a check fails in every rank", "", "");
}

static void late_steps(int count, bool take_turns)
{
	start_job();
	for (int i = 0; i < count; i++) {
		int late = take_turns ? i % RANKS : VICTIM;
		char doings[] = "pppp";

		steps++;
		for (int rank = 0; rank < RANKS; rank++)
			if (rank != late)
				send_on(rank);
		doings[late] = 'c';
		spend(200, doings);
		send_on(late);
		for (int rank = 0; rank < RANKS; rank++)
			complete(&receivers[rank], steps, IBTAP_WC_RECV);
	}
}

static void stragglers(void)
{
	late_steps(20, false);
	expect_culprit("one is always last", "straggler observed", "the last, step after step");
	is(result->findings.count ? result->findings.at[0]->lost_ns / (100 * MS) : 0, 40,
	   "... which costs 20 times 0.2 s");
	late_steps(40, true);
	expect("they take turns", "", "");
	ok(result->pauses.count == 1 && result->pauses.at[0]->lost_ns / (100 * MS) == 20,
	   "... and each is said to have waited 10 times 0.2 s for the rank before it");
	late_steps(3, false);
	expect("three late steps", "", "");
}

static void inspect_end(struct actor *actor, const struct actor *peer, uint32_t rank,
			uint32_t sq_psn, uint32_t rq_psn)
{
	begin(actor, IBTAP_EVENT_viewpoint);
	SET(viewpoint, is_inspection, 1);
	emit(actor);
	start_process(actor, rank);
	begin(actor, IBTAP_EVENT_qp_existing);
	SET(qp, qp_num, actor->qp_num);
	SET(qp, qp_type, IBTAP_QPT_RC);
	SET(qp, state, IBTAP_QPS_RTS);
	emit(actor);
	begin(actor, IBTAP_EVENT_qp_settings);
	SET(qp_change, qp_num, actor->qp_num);
	SET(qp_change, dest_qp_num, peer->qp_num);
	emit(actor);
	for (int look = 0; look < 2; look++, now += 700 * MS) {
		show(actor, 'c');
		begin(actor, IBTAP_EVENT_qp_progress);
		SET(qp_progress, qp_num, actor->qp_num);
		SET(qp_progress, sq_psn, sq_psn);
		SET(qp_progress, rq_psn, rq_psn);
		emit(actor);
	}
}

static void inspect_hosts(uint32_t missing, uint64_t apart)
{
	start();
	open_script(&traces[1], NULL, "two", 0);
	far.trace = &traces[1];
	inspect_end(&far, &near, 1, 29, 116 - missing);
	now += apart;
	inspect_end(&near, &far, 0, 116, 29);
}

static void show_stack(const struct actor *actor, uint32_t look, const char *function)
{
	uint64_t address = BASE + actor->pid;

	begin(actor, IBTAP_EVENT_symbol);
	SET(symbol, address, address);
	ibtap_record_set_tail(&record, function, strlen(function));
	emit(actor);
	begin(actor, IBTAP_EVENT_thread_stack);
	SET(thread_stack, thread, actor->tid);
	SET(thread_stack, look, look);
	ibtap_record_set_tail(&record, &address, sizeof(address));
	emit(actor);
}

/* The others wait in MPI. The victim has a letter for each look, as in spend(). */
static void inspect_job(const char *victim)
{
	start();
	begin(&near, IBTAP_EVENT_viewpoint);
	SET(viewpoint, is_inspection, 1);
	emit(&near);
	for (uint32_t look = 0; victim[look]; look++, now += 700 * MS)
		for (uint32_t rank = 0; rank < RANKS; rank++) {
			struct actor actor = {
				.trace = traces, .pid = 10 + rank, .tid = 10 + rank, .device = ""
			};

			if (!look)
				start_process(&actor, rank);
			show_stack(&actor, look, rank == VICTIM ? "load_batch" : "MPI_Allreduce");
			show(&actor, rank == VICTIM ? victim[look] : 'c');
		}
}

/* Ranks 1 and 2 both run out of retries towards each other, the former first. */
static void give_up(void)
{
	start_job();
	post_write(&senders[1], 100, SIGNALED);
	post_write(&receivers[2], 100, SIGNALED);
	spend(500, "pppp");
	complete_badly(&senders[1], 100, IBTAP_STATUS_RETRY_EXC_ERR);
	complete_badly(&receivers[2], 100, IBTAP_STATUS_RETRY_EXC_ERR);
}

static void run_out_of_retries(const char *doings)
{
	start_job();
	begin_change(&senders[1], IBTAP_QPS_RTS);
	SET(qp_change, timeout, 14);
	SET(qp_change, retry_cnt, 7);
	emit(&senders[1]);
	post_write(&senders[1], 100, SIGNALED);
	spend(550, doings);
	complete_badly(&senders[1], 100, IBTAP_STATUS_RETRY_EXC_ERR);
}

static void dark_paths(void)
{
	struct actor back[] = { senders[2], senders[1] };

	back[0].qp_num = 40;
	back[1].qp_num = 41;
	give_up();
	end_rank(VICTIM, 1, 0);
	end_others(1, 0);
	expect("ranks exit for their errors", "path-lost observed", "got no answer");
	give_up();
	spend(100, "pppp");
	end_rank(0, 0, SIGTERM);
	end_rank(3, 0, SIGTERM);
	expect("the launcher ends the others first", "path-lost observed", "got no answer");

	start_job();
	connect_pair(&back[0], &back[1]);
	post_write(&senders[1], 100, SIGNALED);
	post_write(&back[0], 99, SIGNALED);
	complete_write(&back[0], 99);
	post_write(&back[0], 100, SIGNALED);
	spend(500, "pppp");
	complete_badly(&senders[1], 100, IBTAP_STATUS_RETRY_EXC_ERR);
	end_rank(1, 1, 0);
	complete_badly(&back[0], 100, IBTAP_STATUS_RETRY_EXC_ERR);
	end_rank(VICTIM, 1, 0);
	expect("each gives up on another connection", "path-lost observed", "got no answer");

	run_out_of_retries("pppp");
	end_rank(VICTIM, 0, SIGTERM);
	expect("the launcher ends the peer for the error", "path-lost observed", "got no answer");
	run_out_of_retries("pp-p");
	end_rank(1, 0, SIGABRT);
	end_rank(VICTIM, 0, 0);
	expect("the peer exits once the rank that failed has gone", "path-lost inferred",
	       "got no answer");
	run_out_of_retries("pp-p");
	spend(100, "ppcp");
	end_rank(VICTIM, 0, 0);
	expect("the peer is seen alive after the error", "path-lost inferred", "got no answer");
	run_out_of_retries("pp-p");
	end_rank(VICTIM, 0, SIGKILL);
	expect_culprit("the peer had died", "process-died observed", "SIGKILL");

	start_job();
	post_receive(&receivers[2], 100, 64);
	post(&senders[1], IBTAP_WR_SEND, 100, SIGNALED, 64);
	complete(&receivers[2], 100, IBTAP_WC_RECV);
	spend(8000, "pppp");
	expect("only acknowledgements are lost", "path-lost observed", "no acknowledgement came");

	start_job();
	post_write(&senders[1], 100, SIGNALED);
	spend(2500, "pppp");
	end_all(0, SIGTERM);
	expect("the job is ended soon after its path is lost", "path-lost observed",
	       "no answer came");

	inspect_hosts(4, 0);
	expect("packets are missing between two inspected hosts", "path-lost inferred", "was lost");
	inspect_hosts(0, 0);
	expect("all have arrived", "", "");
	inspect_hosts(4, 10000 * MS);
	expect("the receiver was inspected long before", "", "");

	inspect_job("ssc");
	expect("the last look finds a sleeper awake", "stalled-process inferred", "was asleep");
	inspect_job("scc");
	expect("... and so does the one before", "stalled-process inferred", "was running");
}

static void end_recording_early(struct trace *trace)
{
	ibtap_record_init(&record, IBTAP_EVENT_notice, IBTAP_SIDE_USER, now += US);
	SET(notice, kind, IBTAP_NOTICE_ENDED_EARLY);
	must(ibtap_writer_add(trace->writer, 0, &record.head));
}

/* The victim's calls go into a trace that is thrown away. */
static void go_on_unrecorded(int more_steps, uint64_t last_wait_ms)
{
	struct trace nowhere = { 0 };

	end_recording_early(&traces[1]);
	open_script(senders[VICTIM].trace = receivers[VICTIM].trace = &nowhere, NULL, "one", 0);
	for (int i = 0; i < more_steps; i++) {
		spend(500, "pppp");
		step();
	}
	spend(last_wait_ms, "ppsp");
	end_all(0, 0);
	ibtap_writer_discard(nowhere.writer);
	close(nowhere.file.fd);
}

static void early_ends(void)
{
	start_recordings(true);
	must(ibtap_writer_close(traces[1].writer));
	traces[1].writer = NULL;
	spend(1000, "pp-p");
	end_rank(0, 1, 0);
	spend(1000, "-p-p");
	expect("a rank whose recording ended first may have died first", "process-died inferred",
	       "exited with status 1");
	ok(!strstr(result->findings.at[0]->text, "before any other"), "... so no order is claimed");

	start_recordings(true);
	spend(100, "pppp");
	post_write(&senders[VICTIM], 100, SIGNALED);
	begin(&senders[VICTIM], IBTAP_EVENT_call_begin);
	SET(call, function, IBTAP_CALL_IBV_DESTROY_CQ);
	SET(call, unacked_events, 1);
	emit(&senders[VICTIM]);
	go_on_unrecorded(20, 0);
	expect("a recording ends early, with a request and a call under way", "", "");
	ok(result->longest_unpolled < MS && !result->pauses.count,
	   "... and nothing is said to have waited");
	ok(result->processes.at[VICTIM]->has_outlived_recording &&
		   !result->processes.at[0]->has_outlived_recording,
	   "... and its rank is marked");
	ok(amount_in(&result->processes.at[VICTIM + 1]->traffic).is_lower_bound &&
		   !amount_in(&result->processes.at[0]->traffic).is_lower_bound,
	   "... and only its peers' bytes are lower bounds");

	start_recordings(true);
	spend(8000, "ppsp");
	go_on_unrecorded(3, 0);
	expect("it ends in a pause that the other recordings see the end of", "", "");

	start_recordings(true);
	go_on_unrecorded(3, 8000);
	expect("the others wait for it at the end, and then end well", "", "");

	start_job();
	steps++;
	send_on(VICTIM - 1);
	spend(8000, "ppsp");
	end_recording_early(&traces[0]);
	expect_culprit("a recording that ends at a stall keeps its finding",
		       "stalled-process observed", "asleep");
}

/* Each round makes a new ring, and uses it once. */
static void add_rings(void)
{
	start_job();
	for (uint32_t round = 1; round <= 60; round++) {
		for (int rank = 0; rank < RANKS; rank++) {
			senders[rank].qp_num += 2 * RANKS;
			receivers[rank].qp_num += 2 * RANKS;
		}
		for (int rank = 0; rank < RANKS; rank++)
			connect_pair(&senders[rank], &receivers[(rank + 1) % RANKS]);
		step();
	}
	end_all(0, 0);
	expect("communicators that are added and left idle", "", "");
}

int main(void)
{
	add_rings();
	stalls();
	unsignaled_waits();
	idle_server();
	deaths();
	stragglers();
	dark_paths();
	early_ends();
	analysis_free(result);
	return done_testing();
}
