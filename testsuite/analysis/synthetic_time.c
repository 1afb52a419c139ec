/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Synthetic traces whose times are known exactly: the budgets of processes and flows. */
#include "analysis/script_time.h"

/* Each record takes a microsecond, which is far below this. */
static bool is_near(uint64_t got, uint64_t wanted, uint64_t whole)
{
	return (got > wanted ? got - wanted : wanted - got) <= whole / 100;
}

static const struct time_budget *budget_of(const struct actor *actor)
{
	for_each_item(process, result->processes)
		if (process->pid == actor->pid)
			return &process->time;
	abort();
}

static bool has_parts(const struct actor *actor, const uint64_t *wanted)
{
	const struct time_budget *time = budget_of(actor);
	uint64_t sum = 0, in_calls = 0;
	bool is_right = true;

	for (enum time_part part = 0; part < TIME_PART_COUNT; part++) {
		sum += time->ns[part];
		if (is_near(time->ns[part], wanted[part], time->total_ns))
			continue;
		fprintf(stderr, "# %s: got %" PRIu64 ", expected %" PRIu64 "\n",
			time_part_names[part], time->ns[part], wanted[part]);
		is_right = false;
	}
	for_each_item(call, time->calls)
		in_calls += call->ns;
	return is_right && sum == time->total_ns && in_calls == time->ns[TIME_CONTROL];
}

#define PARTS(name, ...) \
	(analyse(), ok(has_parts(&near, (uint64_t[TIME_PART_COUNT]){ __VA_ARGS__ }), name))

/* The peer works for `late`, and its message then takes `transfer`. */
static void await_message(uint64_t late, uint64_t transfer)
{
	post_receive(&near, ++serial, 64);
	now += late;
	post(&far, IBTAP_WR_SEND, serial, 0, 64);
	now += transfer;
	poll_wait(&near, late + transfer, 0);
	complete(&near, serial, IBTAP_WC_RECV);
}

static void parts_of_a_process(void)
{
	start_processes();
	now += 30 * MS;
	write_and_spin(&near, 20 * MS);
	await_message(40 * MS, 10 * MS);
	register_memory(&near, 5 * MS);
	PARTS("own time, a transfer, a wait and a call", [TIME_OWN] = 30 * MS,
	      [TIME_TRANSFER] = 30 * MS, [TIME_WAITING] = 40 * MS, [TIME_CONTROL] = 5 * MS);
	ok(budget_of(&near)->waited_for[0].owner->pid == far.pid &&
		   budget_of(&far)->cost_others_ns == budget_of(&near)->waited_for[0].ns,
	   "... and the wait is charged to the peer");

	start_processes();
	post_write(&near, 1, SIGNALED);
	now += 50 * MS;
	poll_wait(&near, 20 * MS, 0);
	complete_write(&near, 1);
	PARTS("work between a post and its first poll is own time", [TIME_OWN] = 30 * MS,
	      [TIME_TRANSFER] = 20 * MS);

	start_processes();
	post_write(&near, 1, SIGNALED);
	now += 10 * MS;
	begin_wait(&near, IBTAP_EVENT_cq_wait);
	now += 40 * MS;
	begin_wait(&near, IBTAP_EVENT_cq_event);
	complete_write(&near, 1);
	PARTS("a sleep in ibv_get_cq_event is a transfer", [TIME_OWN] = 10 * MS,
	      [TIME_TRANSFER] = 40 * MS);

	start_processes();
	show_state(&near, IBTAP_ACTIVITY_NAPPING);
	write_and_spin(&near, 20 * MS);
	post_write(&near, 1, SIGNALED);
	now += 30 * MS;
	poll_wait(&near, 30 * MS, 25 * MS);
	complete_write(&near, 1);
	PARTS("a spinner that is preempted still listens, though it sleeps elsewhere",
	      [TIME_TRANSFER] = 50 * MS);

	start_processes();
	now += 50 * MS;
	post_write(&far, 1, 0);
	post_write(&near, 1, 0);
	PARTS("a post right after a peer's write ends a wait", [TIME_WAITING] = 50 * MS);

	start_processes();
	write_and_spin(&near, 20 * MS);
	now += 60 * MS;
	lose(&near, IBTAP_RING_DATA);
	write_and_spin(&near, 20 * MS);
	PARTS("time in which events were lost is unseen", [TIME_TRANSFER] = 40 * MS,
	      [TIME_UNSEEN] = 60 * MS);
	ok(is_near(result->flows.at[0]->flow.ns[LIMIT_UNSEEN], 60 * MS, 100 * MS),
	   "... for the flow too");

	start_processes();
	begin_call(&near, IBTAP_CALL_IBV_DESTROY_QP);
	now += 80 * MS;
	write_and_spin(&far, 0);
	PARTS("a call that never returns is control time", [TIME_CONTROL] = 80 * MS);
}

static void cm_record(enum ibtap_event_type type)
{
	begin(&near, type);
	SET(cm, id, 7);
	SET(cm, error, 0);
	emit(&near);
}

static void nested_calls(void)
{
	uint64_t connect_ts;

	start_processes();
	begin_call(&near, IBTAP_CALL_RDMA_CONNECT);
	cm_record(IBTAP_EVENT_cm_connect);
	connect_ts = now;
	now += 30 * MS;
	register_memory(&near, 10 * MS);
	now += 20 * MS;
	end_call(&near, connect_ts);
	now += 15 * MS;
	cm_record(IBTAP_EVENT_cm_event);
	now += 25 * MS;
	write_and_spin(&near, 0);
	PARTS("connecting lasts until its event", [TIME_CONTROL] = 75 * MS, [TIME_OWN] = 25 * MS);
	ok(!strcmp(budget_of(&near)->calls.at[0]->function, "rdma_connect") &&
		   is_near(budget_of(&near)->calls.at[0]->ns, 65 * MS, 100 * MS),
	   "... and a call inside it counts once");
}

/* The third process waits for the second, which waits for the first. */
static void chain_of_waits(void)
{
	struct actor onward, third = { &traces[0], 30, 30, 31, 3, "mlx5_2", IBTAP_QPT_RC };

	start_processes();
	onward = near;
	onward.qp_num = 32;
	start_process(&third, UNKNOWN);
	connect_pair(&onward, &third);
	post_receive(&third, 1, 64);
	await_message(90 * MS, 0);
	now += 10 * MS;
	post(&onward, IBTAP_WR_SEND, 1, 0, 64);
	poll_wait(&third, 100 * MS, 0);
	complete(&third, 1, IBTAP_WC_RECV);
	analyse();
	ok(budget_of(&third)->waited_for[0].owner->pid == far.pid &&
		   is_near(budget_of(&third)->waited_for[0].ns, 90 * MS, 100 * MS) &&
		   is_near(budget_of(&third)->waited_for[1].ns, 10 * MS, 100 * MS),
	   "a wait that is passed on counts against the process that began it");
}

static void random_steps(unsigned int seed)
{
	uint64_t wanted[TIME_PART_COUNT] = { 0 };

	srandom(seed);
	start_processes();
	for (int step = 0; step < 200; step++) {
		uint64_t first = (200 + random() % 5000) * US,
			 second = (200 + random() % 5000) * US;
		enum time_part part = random() % TIME_UNSEEN;

		wanted[part] += first;
		wanted[TIME_TRANSFER] += part == TIME_WAITING ? second : 0;
		if (part == TIME_OWN)
			now += first;
		if (part == TIME_WAITING)
			await_message(first, second);
		else if (part == TIME_CONTROL)
			register_memory(&near, first);
		else
			write_and_spin(&near, part == TIME_TRANSFER ? first : 0);
	}
	analyse();
	ok(has_parts(&near, wanted), "the parts of a random run are right, with seed %u", seed);
}

static void check_limit(const char *name, enum flow_limit limit, uint64_t wanted)
{
	const struct flow *flow;
	uint64_t sum = 0;

	analyse();
	flow = &result->flows.at[0]->flow;
	for (enum flow_limit each = 0; each < LIMIT_COUNT; each++)
		sum += flow->ns[each];
	if (!ok(sum == flow->total_ns && is_near(flow->ns[limit], wanted, sum), "%s", name))
		fprintf(stderr, "# got %" PRIu64 " of %" PRIu64 "\n", flow->ns[limit],
			flow->total_ns);
}

static void wait_out_timeout(bool is_counted)
{
	start_processes();
	begin_change(&near, IBTAP_QPS_RTS);
	SET(qp_change, timeout, 14);
	emit(&near);
	write_and_spin(&near, 70 * MS);
	begin(&near, IBTAP_EVENT_port_counter);
	SET(port_counter, port, 1);
	SET(port_counter, value, is_counted);
	SET(port_counter, gained, is_counted);
	ibtap_record_set_tail(&record, "local_ack_timeout_err", strlen("local_ack_timeout_err"));
	emit(&near);
}

static void limits_of_a_flow(void)
{
	start_processes();
	write_and_spin(&near, 10 * MS);
	now += 80 * MS;
	write_and_spin(&near, 10 * MS);
	check_limit("with nothing posted, a flow waits for its sender", LIMIT_SENDER, 80 * MS);

	start_processes();
	post(&near, IBTAP_WR_SEND, 1, SIGNALED, 64);
	now += 70 * MS;
	post_receive(&far, 1, 64);
	now += 30 * MS;
	poll_wait(&near, 100 * MS, 0);
	complete(&near, 1, IBTAP_WC_SEND);
	check_limit("a message waits for its receive", LIMIT_RECEIVER, 70 * MS);

	start_processes();
	write_and_spin(&near, 10 * MS);
	post_write(&near, 0, SIGNALED);
	now += 90 * MS;
	complete_write(&near, 0);
	check_limit("a completion waits for its poll", LIMIT_POLLER, 90 * MS);

	wait_out_timeout(true);
	check_limit("a counted timeout is a loss", LIMIT_LOSS, 4096ull << 14);
	wait_out_timeout(false);
	check_limit("... and else the link's time", LIMIT_LINK, 70 * MS);
}

int main(void)
{
	parts_of_a_process();
	nested_calls();
	chain_of_waits();
	for (unsigned int seed = 1; seed <= 10; seed++)
		random_steps(seed);
	limits_of_a_flow();
	return done_testing();
}
