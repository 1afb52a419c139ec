/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Synthetic storage that stalls with no RDMA error, and what looks like it. */
#include "analysis/script_storage.h"

enum {
	HOST_ABORTED = 0x371,
	ANA_INACCESSIBLE = 0x302,
};

static uint64_t longest_ms(void)
{
	return (longest_wait_of(result->commands.at[0]) + MS / 2) / MS;
}

/* Both ends' recordings go on. */
static void wait_seconds(int seconds)
{
	while (seconds--) {
		now += SECOND;
		set_port(IBTAP_PORT_ACTIVE);
		if (!has_target)
			continue;
		begin(&far, IBTAP_EVENT_port);
		SET(port, port, 1);
		emit(&far);
	}
}

static void take_up(uint64_t lba)
{
	complete(&near, 1, IBTAP_WC_SEND);
	if (!has_target)
		return;
	complete(&far, 3, IBTAP_WC_RECV);
	command(&far, IBTAP_EVENT_command_start, lba, 0);
}

static void turns(enum ends ends)
{
	start_busy(ends);
	send_read(1);
	take_up(1);
	wait_seconds(8);
	expect("a disk hangs", "command-stalled observed",
	       has_target ? "The target has it and has not answered"
			  : "since its card acknowledged it");
	is(longest_ms(), 8000, "... and the outstanding read is the longest");
	ok(result->findings.at[0]->is_ongoing, "... and still waits");
	if (!has_target)
		return;

	start_busy(ends);
	send_read(1);
	complete(&near, 1, IBTAP_WC_SEND);
	wait_seconds(8);
	expect("a target does not poll", "command-stalled observed",
	       "The target has not polled it");

	start_busy(ends);
	send_read(1);
	take_up(1);
	command(&far, IBTAP_EVENT_command_done, 1, 0);
	wait_seconds(8);
	expect("a reply is not polled", "command-stalled observed", "The target answered");
}

static void log_line(const char *text, uint32_t is_of_storage)
{
	static uint64_t lines;

	begin(&near, IBTAP_EVENT_kernel_log);
	SET(kernel_log, line, ++lines);
	SET(kernel_log, is_of_storage, is_of_storage);
	ibtap_record_set_tail(&record, text, strlen(text));
	emit(&near);
}

static void set_path(uint32_t controller, const char *state, uint32_t is_multipath)
{
	begin(&near, IBTAP_EVENT_nvme_path);
	SET(nvme_path, controller, controller);
	SET(nvme_path, nsid, 1);
	SET(nvme_path, is_multipath, is_multipath);
	strcpy(record.nvme_path.disk, "nvme0n1");
	strcpy(record.nvme_path.state, state);
	emit(&near);
}

static void start_paths(uint32_t is_multipath)
{
	start_storage(HOST_ALONE, 0);
	set_path(3, "live", is_multipath);
	reads(20, 0, MS);
}

static void cancel_read(uint64_t lba)
{
	begin_command(&near, IBTAP_EVENT_command_done, lba);
	SET(command, status, HOST_ABORTED);
	SET(command, is_cancelled, 1);
	emit(&near);
}

static void time_out(int seconds)
{
	send_read(77);
	take_up(77);
	wait_seconds(seconds);
	move(&near, IBTAP_QPS_ERR);
	cancel_read(77);
}

static void connect_again(void)
{
	qp(&near, IBTAP_EVENT_qp_destroy);
	near.qp_num += 2;
	connect_storage();
}

static void retries(void)
{
	start_paths(true);
	time_out(2);
	wait_seconds(3);
	connect_again();
	send_read(77);
	answer_read(77, MS, 0);
	expect("a timeout of 2 s", "command-stalled observed", "2.00 s, and the host gave it up");
	is(longest_ms(), 5001, "... counts with the retry, as the application saw it");
	is(result->slowest.at[0]->retries, 1, "... in one row");
	ok(result->slowest.at[1]->latency < SECOND, "... and no second row");

	start_paths(true);
	time_out(2);
	set_path(3, "connecting", true);
	wait_seconds(9);
	expect("multipath holds the retry back", "command-stalled observed", "gave it up");
	is(longest_ms(), 11000, "... which still waits at the end");

	start_paths(true);
	time_out(2);
	set_path(3, "removed", true);
	wait_seconds(9);
	analyse();
	is(longest_ms(), 2000, "... unless no path is left");

	start_paths(true);
	time_out(2);
	connect_again();
	reads(1, 0, MS);
	wait_seconds(60);
	send_read(77);
	answer_read(77, MS, 0);
	analyse();
	is(longest_ms(), 2000, "a read of the same blocks, long after I/O went on, is no retry");

	start_paths(false);
	time_out(2);
	wait_seconds(3);
	connect_again();
	send_read(77);
	answer_read(77, MS, 0);
	analyse();
	is(longest_ms(), 2000, "without multipath, a new request of the same blocks is no retry");

	start_paths(true);
	admin_command("IDENTIFY");
	time_out(2);
	admin_command("PROPERTY_SET");
	connect_again();
	send_read(77);
	answer_read(77, MS, 0);
	expect("an administrator resets a controller with a slow disk", "", "");

	start_paths(true);
	send_read(77);
	answer_read(77, MS, ANA_INACCESSIBLE);
	send_read(77);
	answer_read(77, MS, 0);
	expect("ANA sends a read elsewhere", "", "");
	is(longest_ms(), 2, "... and both tries count");
}

static void holds(void)
{
	start_paths(true);
	log_line("block nvme0n1: no usable path - requeuing I/O", true);
	set_path(3, "connecting", true);
	wait_seconds(7);
	send_read(5);
	answer_read(5, MS, 0);
	expect("multipath holds a new I/O back", "command-stalled observed",
	       "It never left the host");
	is(longest_ms(), 7001, "... from the line in the log on");

	start_paths(true);
	log_line("block nvme0n1: no usable path - requeuing I/O", true);
	wait_seconds(7);
	send_read(5);
	answer_read(5, MS, 0);
	expect("the line is read after a brief hold, and the disk then idles", "", "");

	start_paths(true);
	log_line("block nvme9n1: no usable path - requeuing I/O", true);
	set_path(3, "connecting", true);
	wait_seconds(7);
	send_read(5);
	answer_read(5, MS, 0);
	expect("the line is about another disk", "", "");
}

static void call(enum ibtap_event_type type, uint32_t xid)
{
	begin(&near, type);
	SET(command, qp_num, near.qp_num);
	SET(command, role, IBTAP_ROLE_NFS_CLIENT);
	SET(command, id, xid);
	emit(&near);
	if (type == IBTAP_EVENT_command_start)
		post(&near, IBTAP_WR_SEND, xid, 0, 64);
}

static void start_call(void)
{
	start_storage(HOST_ALONE, 0);
	call(IBTAP_EVENT_command_start, 1);
	post_receive(&near, 2, 64);
	complete(&near, 2, IBTAP_WC_RECV);
}

static void calls(void)
{
	start_call();
	call(IBTAP_EVENT_command_start, 2);
	post_receive(&near, 2, 64);
	complete(&near, 2, IBTAP_WC_RECV);
	call(IBTAP_EVENT_command_done, 2);
	wait_seconds(8);
	expect("an RPC's credential is rejected, and it goes on under a new xid", "", "");

	start_call();
	post(&near, IBTAP_WR_SEND, 3, 0, 64);
	wait_seconds(8);
	expect("a callback is no reply", "command-stalled observed", "had no reply for 8.00 s");
}

static void flush_after(uint64_t ns)
{
	start();
	near.pid = far.pid = near.tid = far.tid = 0;
	near.device = "rxe0";
	far.device = "rxe1";
	far.address = 2;
	has_target = true;
	connect_storage();
	reads(20, 0, MS);
	post(&near, IBTAP_WR_REG_MR, 5, 0, 0);
	post(&near, IBTAP_WR_SEND, 6, SIGNALED, 64);
	now += ns;
	complete_badly(&near, 5, IBTAP_STATUS_WR_FLUSH_ERR);
	complete_badly(&near, 6, IBTAP_STATUS_WR_FLUSH_ERR);
	wait_seconds(3);
}

static void resends(void)
{
	flush_after((4096ull << ACK_TIMEOUT) + MS);
	expect("soft-RoCE fails a registration when it first sends it again", "path-lost inferred",
	       "got no answer");
	flush_after(MS);
	expect("a flush before any timeout is no sign of a lost path", "unexplained observed", "");
}

static void look_alikes(void)
{
	start_busy(ONE_FILE);
	send_read(1);
	answer_read(1, 4000 * MS, 0);
	expect("a disk takes 4 s", "", "");

	start_busy(HOST_ALONE);
	send_read(1);
	take_up(1);
	lose(&near, IBTAP_RING_DATA);
	wait_seconds(8);
	expect("a reply may be among the lost events", "", "");
}

static void list_read(uint64_t age_ns)
{
	begin_command(&near, IBTAP_EVENT_command_existing, 1);
	SET(command, queued_ns, age_ns);
	emit(&near);
}

static void older_commands(void)
{
	now += 100 * SECOND;
	start_storage(HOST_ALONE, 0);
	list_read(60 * SECOND);
	wait_seconds(1);
	expect("a read is older than the recording", "command-stalled observed",
	       "no reply for 61.0 s");
	is(result->findings.at[0]->ts, result->first_ts,
	   "... and its finding lies within the trace");

	start_storage(HOST_ALONE, 0);
	list_read(3 * MS);
	command(&near, IBTAP_EVENT_command_done, 1, 0);
	wait_seconds(8);
	expect("such a read is answered at once", "", "");
	is(longest_ms(), 3, "... and has its whole time");
}

static void quotes(void)
{
	start_busy(HOST_ALONE);
	log_line("nvme nvme3: long before", true);
	wait_seconds(3);
	send_read(1);
	take_up(1);
	wait_seconds(6);
	log_line("nvme nvme3: I/O tag 7 timeout", true);
	log_line("nvme nvme3: I/O tag 8 timeout", true);
	analyse();
	ok(has_evidence("logged: nvme nvme3: I/O tag 7 timeout"),
	   "a line of the kernel's log is quoted");
	ok(!has_evidence("tag 8") && has_evidence("1 more line"),
	   "... one like it is only counted");
	ok(!has_evidence("long before"), "... and one of another time is left out");

	start_connected();
	post_write(&near, 1, SIGNALED);
	log_line("nvme nvme3: starting error recovery", true);
	log_line("mlx5_core 0000:01:00.0: syndrome 0x1234", false);
	complete_badly(&near, 1, IBTAP_STATUS_GENERAL_ERR);
	analyse();
	ok(has_evidence("syndrome 0x1234") && !has_evidence("nvme3"),
	   "a program's finding quotes the driver, and no storage");
}

static void remove_device(void)
{
	begin(&near, IBTAP_EVENT_device_remove);
	emit(&near);
}

static void set_mtu(uint32_t mtu)
{
	begin(&near, IBTAP_EVENT_port_facts);
	SET(port_facts, port, 1);
	SET(port_facts, netdev_mtu, mtu);
	emit(&near);
}

static void lower_mtu(uint32_t mtu)
{
	start_busy(HOST_ALONE);
	set_mtu(9000);
	set_mtu(mtu);
}

static void changes(void)
{
	start_busy(HOST_ALONE);
	send_read(1);
	remove_device();
	move(&near, IBTAP_QPS_ERR);
	cancel_read(1);
	expect("a device goes under I/O", "device-removed observed", "mlx5_0 was removed");

	start_busy(HOST_ALONE);
	qp(&near, IBTAP_EVENT_qp_destroy);
	remove_device();
	expect("a device goes after its connections", "", "");

	lower_mtu(1000);
	send_read(1);
	take_up(1);
	wait_seconds(8);
	expect("an MTU is lowered under a connection", "mtu-mismatch observed",
	       "from 9000 to 1000");

	lower_mtu(1500);
	send_read(1);
	take_up(1);
	wait_seconds(8);
	expect("one that still holds the packets explains nothing", "command-stalled observed", "");

	lower_mtu(1000);
	reads(8, 0, SECOND);
	expect("only small packets pass under the lower MTU", "", "");
}

static void share_link(uint64_t packets, uint64_t wire_ns)
{
	start_busy(HOST_ALONE);
	for (int second = 0; second < 8; second++) {
		bool is_shared = second >= 4;

		reads(20, is_shared ? wire_ns : MS, MS);
		pass_seconds(1, TIMEOUTS, 0, is_shared ? packets : 100);
	}
}

static void neighbours(void)
{
	share_link(100000, 20 * MS);
	expect("a neighbour takes the link", "congestion inferred", "Another user took the link");
	share_link(100000, MS);
	expect("a neighbour leaves room", "", "");
	share_link(100, 20 * MS);
	expect("sends are slow with no neighbour", "", "");
}

int main(void)
{
	for (enum ends ends = HOST_ALONE; ends <= TWO_HOSTS; ends++)
		turns(ends);
	retries();
	holds();
	calls();
	resends();
	look_alikes();
	older_commands();
	quotes();
	changes();
	neighbours();
	analysis_free(result);
	return done_testing();
}
