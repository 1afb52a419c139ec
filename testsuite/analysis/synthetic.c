/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The analysis on synthetic traces: what cards do and soft-RoCE cannot, gaps, and exact times. */
#include <errno.h>
#include "analysis/expect.h"

static void statuses_of_cards(void)
{
	start_connected();
	post_receive(&far, 1, 64);
	post(&near, IBTAP_WR_SEND, 1, SIGNALED, 128);
	complete_badly(&far, 1, IBTAP_STATUS_LOC_LEN_ERR);
	complete_badly(&near, 1, IBTAP_STATUS_REM_INV_REQ_ERR);
	expect("statuses 1 and 9 are one short receive", "receive-too-small observed",
	       "128 bytes met a receive of 64");

	start_connected();
	mr(&near, IBTAP_EVENT_mr_dereg, NEAR_KEY, BASE);
	post_write(&near, 1, 0);
	complete_badly(&near, 1, IBTAP_STATUS_LOC_PROT_ERR);
	expect("status 4 names the lkey, with the vendor's code", "lkey-invalid observed",
	       "vendor_err 0x88");

	start_connected();
	post(&near, IBTAP_WR_SEND, 1, SIGNALED, MR_SIZE + 1);
	complete_badly(&near, 1, IBTAP_STATUS_LOC_PROT_ERR);
	expect("status 4 names the range", "local-out-of-range observed", "1 byte past");

	start_connected();
	begin_post(&near, IBTAP_WR_ATOMIC_FETCH_AND_ADD, 1, SIGNALED, 8);
	record.send.remote_addr += 4;
	emit(&near);
	complete_badly(&near, 1, IBTAP_STATUS_REM_INV_REQ_ERR);
	expect("a misaligned atomic that the peer refuses", "atomic-misaligned observed",
	       "0x000000100004");

	start_connected();
	post(&near, IBTAP_WR_SEND, 1, SIGNALED | IBTAP_SEND_INLINE, 65);
	refuse(&near, ENOMEM, 0, 1);
	expect("ENOMEM can mean too much inline data", "inline-too-large observed", "granted 64");
	is(traffic()->send_bytes, 0, "a refused request moves no bytes");

	start_connected();
	for (int i = 0; i <= DEPTH; i++)
		post_write(&near, i, 0);
	refuse(&near, ENOMEM, 0, 1);
	expect("a card's queue fills with unsignaled sends", "unsignaled-overflow observed",
	       "16 deep");

	start();
	qp(&near, IBTAP_EVENT_qp_create);
	move(&near, IBTAP_QPS_INIT);
	post_write(&near, 1, SIGNALED);
	expect("a card accepts a send in INIT", "wrong-qp-state observed", "state INIT");

	start_connected();
	post_write(&near, 1, SIGNALED);
	complete_badly(&near, 1, IBTAP_STATUS_GENERAL_ERR);
	expect("an error with nothing wrong is not guessed at", "unexplained observed",
	       "GENERAL_ERR");
}

static void fail_write(uint64_t wr_id)
{
	post_write(&near, wr_id, SIGNALED);
	complete_badly(&near, wr_id, IBTAP_STATUS_REM_ACCESS_ERR);
}

static void histories_of_keys(void)
{
	start_connected();
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	mr(&far, IBTAP_EVENT_mr_reg, FAR_KEY, 2 * BASE);
	fail_write(1);
	expect("a reused key is judged by its new MR", "remote-out-of-range observed",
	       "0x000000200000");

	start_connected();
	now += 3 * MS - US;
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	now += 3 * MS - US;
	fail_write(1);
	mr(&far, IBTAP_EVENT_mr_reg, FAR_KEY, BASE);
	expect("a later life of the key does not count", "rkey-deregistered observed",
	       "3.00 ms before");

	start_connected();
	fail_write(1);
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	expect("teardown after the error is not its cause", "unexplained observed",
	       "REM_ACCESS_ERR");

	start_connected();
	post_write(&near, 1, SIGNALED);
	begin(&far, IBTAP_EVENT_process_exit);
	emit(&far);
	complete_badly(&near, 1, IBTAP_STATUS_REM_ACCESS_ERR);
	expect("a key that goes with its process", "peer-gone observed", "memory went first");

	start_connected();
	post_write(&near, 1, SIGNALED);
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	complete_badly(&near, 1, IBTAP_STATUS_REM_ACCESS_ERR);
	expect("a key that goes while the request is in flight", "rkey-deregistered observed",
	       "after the post");

	start_connected();
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	lose(&far, IBTAP_RING_CONTROL);
	fail_write(1);
	expect("lost control events make it an inference", "rkey-deregistered inferred", "");

	start_connected();
	lose(&near, IBTAP_RING_DATA);
	complete_badly(&near, 7, IBTAP_STATUS_REM_ACCESS_ERR);
	expect("a lost request leaves it unexplained", "unexplained observed", "not in the trace");

	start_connected();
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	for (near.qp_num = 100, far.qp_num = 200; near.qp_num < 110; near.qp_num++, far.qp_num++) {
		connect_pair(&near, &far);
		fail_write(1);
	}
	expect("one dead key on ten QPs is one finding", "rkey-deregistered observed", "");
	is(result->findings.at[0]->count, 10, "that counts them");
}

static void matching(void)
{
	start_connected();
	for (int i = 1; i <= 1000; i++) {
		post_write(&near, 0, 0);
		post_write(&near, 0, SIGNALED);
		now += (i == 500 ? 80 * MS : i % 50 ? 100 * US : 5 * MS) - US;
		complete_write(&near, 0);
	}
	expect("equal wr_ids and unsignaled requests", "", "");
	is(observed_requests, 2000, "the observer gets every request");
	is(histogram_quantile(&traffic()->latency, 500), 100 * US, "p50 is the usual delay");
	ok(llabs((long long)(histogram_quantile(&traffic()->latency, 990) - 5 * MS)) <
		   (long long)(MS / 10),
	   "p99 is the rare one");
	is(traffic()->latency.max, 80 * MS, "and the maximum is exact");

	start_connected();
	for (int i = 1; i <= 5; i++)
		post_write(&near, i, SIGNALED);
	lose(&near, IBTAP_RING_DATA);
	post_write(&near, 7, SIGNALED);
	for (int i = 4; i <= 7; i++)
		complete_write(&near, i);
	expect("rising wr_ids across a gap", "", "");
	ok(traffic()->latency.count == 3 && traffic()->unmatched == 1,
	   "find their requests, but for the lost one");
	is(result->qps.at[0]->send.outstanding, 0, "and leave nothing outstanding");

	start_connected();
	post_write(&near, 0, SIGNALED);
	post_write(&near, 0, SIGNALED);
	now += NS_PER_SECOND;
	lose(&near, IBTAP_RING_DATA);
	complete_write(&near, 0);
	post_write(&near, 0, SIGNALED);
	complete_write(&near, 0);
	expect("equal wr_ids across a gap", "", "");
	ok(traffic()->latency.max == US && traffic()->latency.uncertain == 1,
	   "do not make the gap a latency");

	start_connected();
	lose(&near, IBTAP_RING_DATA);
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	post_write(&near, 0, SIGNALED);
	post(&near, IBTAP_WR_SEND, 0, SIGNALED, 8);
	complete_write(&near, 0);
	complete_badly(&near, 0, IBTAP_STATUS_REM_ACCESS_ERR);
	expect("a culprit that order has put out of step is still found",
	       "rkey-deregistered inferred", "");

	start_connected();
	post_write(&near, 1, SIGNALED);
	post_write(&near, 2, SIGNALED);
	complete_write(&near, 2);
	complete_write(&near, 1);
	expect("two threads' posts, stamped out of order", "", "");
	is(traffic()->unmatched, 0, "are both matched");
}

static void call_on_cq(enum ibtap_event_type type)
{
	begin(&near, type);
	SET(cq_call, cq, 1);
	SET(cq_call, channel, 1);
	emit(&near);
}

static void wait_for_slow_write(bool drains)
{
	start_connected();
	post_write(&near, 1, SIGNALED);
	call_on_cq(IBTAP_EVENT_empty_polls);
	call_on_cq(IBTAP_EVENT_req_notify_cq);
	if (drains)
		call_on_cq(IBTAP_EVENT_empty_polls);
	call_on_cq(IBTAP_EVENT_cq_wait);
	now += 500 * MS;
	post_write(&near, 2, SIGNALED);
	call_on_cq(IBTAP_EVENT_cq_event);
	complete_write(&near, 1);
	complete_write(&near, 2);
}

static void poll_in_vain(int counts)
{
	start_connected();
	post_write(&near, 1, SIGNALED);
	while (counts--) {
		now += 2 * NS_PER_SECOND;
		call_on_cq(IBTAP_EVENT_empty_polls);
	}
}

static void waiting(void)
{
	wait_for_slow_write(false);
	expect("a sleeper that only the next request wakes", "lost-wakeup observed", "500 ms");
	wait_for_slow_write(true);
	expect("but not if it found the CQ empty after arming", "", "");
	poll_in_vain(2);
	expect("a request that is polled for in vain", "unexplained observed", "never completed");
	poll_in_vain(1);
	expect("but the count at exit may be of earlier polls", "", "");
}

static void reused_numbers(void)
{
	start_connected();
	post_write(&near, 1, SIGNALED);
	complete_write(&near, 1);
	qp(&near, IBTAP_EVENT_qp_destroy);
	qp(&far, IBTAP_EVENT_qp_destroy);
	connect_pair(&near, &far);
	post_write(&near, 1, SIGNALED);
	complete_badly(&near, 1, IBTAP_STATUS_RETRY_EXC_ERR);
	expect("a reused QP number starts with no past", "peer-unreachable inferred",
	       "never worked");

	start_connected();
	post_write(&near, 1, SIGNALED);
	complete_write(&near, 1);
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	post_write(&near, 2, SIGNALED);
	complete_badly(&near, 2, IBTAP_STATUS_RETRY_EXC_ERR);
	expect("a refusal that does not arrive", "rkey-deregistered inferred", "deregistered");

	start_connected();
	post_write(&near, 1, SIGNALED);
	complete_write(&near, 1);
	post_write(&near, 2, SIGNALED);
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	complete_badly(&near, 2, IBTAP_STATUS_RETRY_EXC_ERR);
	expect("but a key that went during the retries is no cause", "path-lost inferred", "");

	start_connected();
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	fail_write(1);
	move(&near, IBTAP_QPS_RESET);
	move(&far, IBTAP_QPS_RESET);
	connect_to(&near, &far);
	connect_to(&far, &near);
	mr(&far, IBTAP_EVENT_mr_reg, FAR_KEY, 2 * BASE);
	fail_write(1);
	analyse();
	is(result->findings.count, 2, "a QP that is reset can fail anew");
}

/* The recorder writes nothing of the peer's process until long after the error. */
static void fail_unwatched(void)
{
	start();
	start_process(&near, UINT32_MAX);
	start_process(&far, UINT32_MAX);
	start_pair(&near, &far);
	post_write(&near, 1, SIGNALED);
	complete_write(&near, 1);
	post_write(&near, 2, SIGNALED);
	now += 2000 * MS;
	complete_badly(&near, 2, IBTAP_STATUS_RETRY_EXC_ERR);
	now += 5000 * MS;
}

static void recorder_held_up(void)
{
	fail_unwatched();
	begin(&far, IBTAP_EVENT_process_exit);
	emit(&far);
	expect("a peer whose end is seen late was not still there", "peer-gone inferred",
	       "ended with its process");

	fail_unwatched();
	begin(&far, IBTAP_EVENT_process_state);
	SET(process_state, activity, IBTAP_ACTIVITY_ASLEEP);
	emit(&far);
	expect("but one that a late look finds was", "path-lost inferred", "still there");
}

static void two_hosts(int64_t skew)
{
	start();
	open_script(&traces[1], NULL, "two", skew);
	far =
		(struct actor){ &traces[1], near.pid, near.pid,	   near.qp_num,
				2,	    "mlx5_0", IBTAP_QPT_RC };
	start_pair(&near, &far);
	now += MS;
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	now += MS;
	fail_write(1);
	mr(&far, IBTAP_EVENT_mr_reg, 0x300, BASE);
	expect("two hosts with equal pids and QP numbers", "rkey-deregistered observed",
	       "1.00 ms before");
	ok(result->hosts.at[1]->is_bounded &&
		   llabs(result->hosts.at[1]->correction + skew) <=
			   (int64_t)result->hosts.at[1]->error &&
		   result->hosts.at[1]->error <= 3 * US,
	   "a skew of %lld ms is measured", (long long)skew / 1000000);
}

static void map(enum ibtap_event_type type)
{
	begin(&near, type);
	SET(map, mr, 5);
	SET(map, length, 4096);
	emit(&near);
}

static void grow(int count, bool with_traffic, bool with_qps)
{
	for (int i = 0; i < count; i++, near.qp_num += with_qps) {
		if (with_qps)
			qp(&near, IBTAP_EVENT_qp_create);
		if (count < 1000)
			mr(&near, IBTAP_EVENT_mr_reg, 0x1000 + i, BASE + i * MR_SIZE);
		if (with_traffic) {
			post_write(&near, 0, SIGNALED);
			complete_write(&near, 0);
		}
	}
}

static void leaks(void)
{
	start_connected();
	grow(100, true, false);
	expect("MRs that grow with the traffic", "mr-leak inferred", "101 MRs");
	start_connected();
	grow(100, true, false);
	grow(1000, true, false);
	expect("a cache that has warmed up", "", "");
	start_connected();
	grow(100, true, true);
	expect("an MR for each connection", "", "");

	start();
	near.pid = 0;
	map(IBTAP_EVENT_dma_map);
	map(IBTAP_EVENT_dma_unmap);
	map(IBTAP_EVENT_dma_map);
	now += 2 * MS - US;
	map(IBTAP_EVENT_dma_map);
	expect("a map over a map", "dma-map-leak observed", "2.00 ms later");
	start();
	near.pid = 0;
	map(IBTAP_EVENT_dma_map);
	lose(&near, IBTAP_RING_DATA);
	map(IBTAP_EVENT_dma_map);
	expect("unless the unmap may have been lost", "", "");
	start();
	near.pid = 0;
	begin(&near, IBTAP_EVENT_dma_map);
	SET(map, mr, 6);
	SET(map, length, 4);
	SET(map, direction, IBTAP_DMA_FROM_DEVICE);
	emit(&near);
	now += 60 * NS_PER_SECOND;
	map(IBTAP_EVENT_dma_map);
	expect("a mount's pad word, and a young map", "", "");
}

static void late_error(void)
{
	start_connected();
	post_receive(&far, 1, 64);
	post_write(&near, 1, SIGNALED);
	complete_badly(&near, 1, IBTAP_STATUS_REM_OP_ERR);
	now += 2 * NS_PER_SECOND;
	complete_badly(&far, 1, IBTAP_STATUS_LOC_PROT_ERR);
	analyse();
	is(result->findings.count, 1, "an error after the peer's finding adds none");
	is(result->qps.at[1]->state, IBTAP_QPS_ERR, "but puts its QP in ERR");
}

int main(void)
{
	statuses_of_cards();
	recorder_held_up();
	histories_of_keys();
	matching();
	waiting();
	reused_numbers();
	two_hosts(0);
	two_hosts(5000 * MS);
	two_hosts(-5000 * (int64_t)MS);
	leaks();
	late_error();
	analysis_free(result);
	return done_testing();
}
