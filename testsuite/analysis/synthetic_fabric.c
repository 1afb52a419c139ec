/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Synthetic outages, loss and congestion, with synthetic counters under mlx5's names; and what
 * looks like them. */
#include <signal.h>
#include "analysis/script_storage.h"

static void hold_read(const char *counter)
{
	send_read(1);
	pass_seconds(6, counter, 2, 0);
}

static void paths(void)
{
	start_busy(HOST_ALONE);
	hold_read(TIMEOUTS);
	answer_read(1, MS, 0);
	expect("a path comes back in time", "path-lost observed",
	       "for 6.00 s, though the peer was still there");

	start_busy(HOST_ALONE);
	hold_read(TIMEOUTS);
	reconnect();
	expect("the host gives up, and the target was not traced", "path-lost inferred",
	       "for 11.0 s, or else the peer's host was down");

	start_busy(TWO_HOSTS);
	hold_read(TIMEOUTS);
	reconnect();
	expect("... and it was", "path-lost observed", "on a new connection");

	start_busy(HOST_ALONE);
	hold_read(TIMEOUTS);
	expect("a path stays lost", "path-lost inferred", "until the recording ended");

	start_busy(HOST_ALONE);
	for (int i = 0; i < 2; i++) {
		hold_read(TIMEOUTS);
		answer_read(1, MS, 0);
		reads(20, 0, SECOND);
	}
	expect("a path is lost twice", "path-lost observed", "was lost");
	is(result->findings.at[0]->lost_ns / SECOND, 12, "... and both times count");

	start_busy(HOST_ALONE);
	gain(TIMEOUTS, 0);
	hold_read("rnr_nak_retry_err");
	answer_read(1, MS, 0);
	expect("a target that has no receive is no outage", "srq-empty inferred",
	       "had no receive for a command");

	start_busy(HOST_ALONE);
	send_read(1);
	pass_seconds(6, TIMEOUTS, 0, 0);
	answer_read(1, MS, 0);
	expect("nor is a completion that is polled late, with nothing sent again",
	       "command-stalled inferred", "not to have polled its CQ");

	start_busy(ONE_FILE);
	post_receive(&far, 9, 64);
	complete_badly(&far, 9, IBTAP_STATUS_WR_FLUSH_ERR);
	hold_read(TIMEOUTS);
	expect("the target's QP has failed, and not the path", "unexplained observed", "");

	start_busy(ONE_FILE);
	admin_command("IDENTIFY");
	send_read(1);
	admin_command("PROPERTY_SET");
	reconnect();
	expect("a controller is reset under load", "", "");
}

static void start_program(void)
{
	start();
	far.device = "mlx5_1";
	far.address = 2;
	open_end(&near, &far);
	post_write(&near, 1, SIGNALED);
	complete_write(&near, 1);
}

static void poll_in_vain(bool polls)
{
	for (int i = 0; i < 6; i++) {
		pass_seconds(1, TIMEOUTS, 2, 0);
		begin(&near, IBTAP_EVENT_empty_polls);
		SET(cq_call, cq, 1);
		SET(cq_call, count, 100);
		if (polls)
			emit(&near);
	}
}

static void wait_in_program(bool polls)
{
	start_program();
	post_write(&near, 2, SIGNALED);
	poll_in_vain(polls);
	complete_write(&near, 2);
}

static void programs(void)
{
	wait_in_program(true);
	expect("a program outlasts an outage", "path-lost observed", "for 6.00 s");
	is(result->pauses.count, 0, "... which is not also a pause");
	wait_in_program(false);
	expect("a program computes while another QP sends again", "", "");
}

static void ports(void)
{
	start_busy(ONE_FILE);
	set_port(IBTAP_PORT_DOWN);
	hold_read(TIMEOUTS);
	set_port(IBTAP_PORT_ACTIVE);
	reconnect();
	expect("a flap", "port-down observed", "down for 6.00 s. Traffic moved again 5.00 s after");

	start_busy(HOST_ALONE);
	pass_seconds(1, "link_downed", 1, 0);
	reads(20, 0, MS);
	expect("a flap between two looks", "port-down observed", "for a moment");

	start_busy(ONE_FILE);
	pass_seconds(1, "link_downed", 1, 0);
	set_port(IBTAP_PORT_DOWN);
	hold_read(TIMEOUTS);
	set_port(IBTAP_PORT_ACTIVE);
	reconnect();
	expect("a flap that its counter shows first", "port-down observed", "down for 6.00 s");
	is(result->findings.at[0]->count, 1, "... happened once");

	start_busy(HOST_ALONE);
	near.device = "mlx5_2";
	set_port(IBTAP_PORT_ACTIVE);
	set_port(IBTAP_PORT_DOWN);
	expect("a port that nobody uses goes down", "", "");
}

/* Each tenth read is held up on the wire for `ns`, and `spread_ns` longer than the one before. */
static void stall(uint64_t ns, uint64_t spread_ns, const char *counter, uint64_t amount)
{
	start_busy(HOST_ALONE);
	for (int i = 0; i < 10; i++) {
		reads(1, ns + i * spread_ns, MS);
		if (counter)
			gain(counter, amount);
		reads(9, 0, MS);
	}
}

static void loss(void)
{
	stall(ACK_TIMEOUT_NS, MS, TIMEOUTS, 1);
	expect("stalls of one timeout, which the port counts", "packet-loss observed",
	       "10 requests waited for the ACK timeout of 537 ms");
	is(result->findings.at[0]->lost_ns / (100 * MS), 54, "... with the time lost");
	stall(ACK_TIMEOUT_NS, MS, NULL, 0);
	expect("... and with no counters", "packet-loss inferred", "ACK timeout");
	stall(ACK_TIMEOUT_NS, MS, TIMEOUTS, 0);
	expect("... and a port that counts none", "", "");
	stall(ACK_TIMEOUT_NS, MS, TIMEOUTS, 0);
	pass_seconds(1, TIMEOUTS, 12, 100);
	expect("... and one that counts some only at another time", "", "");
	stall(ACK_TIMEOUT_NS / 2, 130 * MS, NULL, 0);
	expect("stalls of any length", "", "");

	start_busy(HOST_ALONE);
	pass_seconds(5, "packet_seq_err", 300, 100000);
	expect("loss in mid-burst, which stalls nothing", "packet-loss inferred",
	       "1500 timeouts or gaps");
	start_busy(HOST_ALONE);
	pass_seconds(5, "packet_seq_err", 10, 5000000);
	expect("one packet in a million", "", "");
}

static void mark(const char *counter, uint64_t amount, uint64_t wire_ns)
{
	start_busy(HOST_ALONE);
	pass_seconds(1, counter, 0, 1000000);
	for (int i = 0; i < 4; i++) {
		reads(5, wire_ns, 0);
		pass_seconds(1, counter, amount, 1000000);
		gain("port_xmit_data", 250000000);
	}
}

/* Marks come with the large writes, which take 100 times as long as the small ones before them. */
static void mark_large_writes(uint32_t length)
{
	start_connected();
	for (int i = 0; i < 5; i++) {
		post(&near, IBTAP_WR_RDMA_WRITE, i, SIGNALED, i ? length : 4096);
		now += i ? 500 * MS : 5 * MS;
		complete_write(&near, i);
		pass_seconds(1, "rp_cnp_handled", i ? 50000 : 0, 1000000);
	}
}

static void congestion(void)
{
	mark("rp_cnp_handled", 50000, 190 * MS);
	expect("a sender is slowed", "congestion observed", "told 200000 times to slow down");
	ok(result->findings.at[0]->lost_ns > 3 * SECOND, "... and loses most of that time");
	mark("np_ecn_marked_roce_packets", 50000, 190 * MS);
	expect("a receiver gets marks", "congestion observed",
	       "200000 packets came with ECN marks");
	mark("port_xmit_wait", 200000000, 190 * MS);
	expect("a port waits for credit", "congestion observed", "the switch held it back");
	mark("np_ecn_marked_roce_packets", 50000, 0);
	expect("marks that cost no time", "", "");
	mark_large_writes(1000 * 4096);
	expect("notices while the writes are larger by more than they are slower", "", "");
	mark_large_writes(2 * 4096);
	expect("... and by less", "congestion observed", "to slow down");
	mark("rp_cnp_handled", 50000, 2 * MS);
	expect("notices that cost 40 ms in all", "", "");
	mark("rp_cnp_handled", 900, 190 * MS);
	expect("a few notices in heavy traffic", "", "");
	mark("port_xmit_wait", 2000000, 190 * MS);
	expect("a few waits in heavy traffic", "", "");
}

static void crash(const struct actor *actor)
{
	begin(actor, IBTAP_EVENT_exit_status);
	SET(exit_status, signal, SIGSEGV);
	emit(actor);
	begin(actor, IBTAP_EVENT_process_exit);
	emit(actor);
}

static void leak_mrs(const struct actor *actor)
{
	for (uint32_t i = 0; i < 40; i++) {
		mr(actor, IBTAP_EVENT_mr_reg, 0x1000 + i, BASE + i * MR_SIZE);
		post_write(actor, 10 + i, SIGNALED);
		complete_write(actor, 10 + i);
	}
}

static void two_causes(void)
{
	struct actor other = { &traces[0], 30, 30, 40, 3, "mlx5_3", IBTAP_QPT_RC };

	start_program();
	start_process(&near, UNKNOWN);
	leak_mrs(&near);
	post_write(&near, 99, SIGNALED);
	poll_in_vain(true);
	expect("a leak hides no lost path", "path-lost inferred, mr-leak inferred", "");

	start_busy(HOST_ALONE);
	begin(&near, IBTAP_EVENT_port);
	SET(port, port, 2);
	SET(port, state, IBTAP_PORT_DOWN);
	emit(&near);
	pass_seconds(5, "packet_seq_err", 300, 100000);
	expect("an unplugged second port hides no loss on the first", "packet-loss inferred", "");

	start_busy(HOST_ALONE);
	start_process(&other, UNKNOWN);
	qp(&other, IBTAP_EVENT_qp_create);
	crash(&other);
	pass_seconds(5, "packet_seq_err", 300, 100000);
	expect("a death elsewhere hides no loss", "process-died observed, packet-loss inferred",
	       "");

	start_program();
	pass_seconds(60, "packet_seq_err", 300, 100000);
	post_write(&near, 2, SIGNALED);
	complete_badly(&near, 2, IBTAP_STATUS_RETRY_EXC_ERR);
	expect("nor does a failure on the same port, long after the loss began",
	       "peer-gone inferred, packet-loss inferred", "");

	start_program();
	post_write(&near, 2, SIGNALED);
	pass_seconds(4, TIMEOUTS, 8, 1000);
	complete_badly(&near, 2, IBTAP_STATUS_RETRY_EXC_ERR);
	expect("the retries of a request that fails are no loss", "peer-gone inferred", "");
	is_text(result->findings.at[0]->consequences.at[0]->first->cause, "packet-loss",
		"... and the finding lists them");
}

int main(void)
{
	two_causes();
	paths();
	programs();
	ports();
	loss();
	congestion();
	analysis_free(result);
	return done_testing();
}
