/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Synthetic storage commands: their times, their failures, and recordings that begin in
 * mid-traffic. */
#include "analysis/script_storage.h"

enum {
	UNREADABLE = 0x281,
	FOR_GOOD = 0x4000,
};

static uint64_t mean_ms(const struct histogram *times)
{
	return times->count ? (times->sum / times->count + MS / 2) / MS : UINT64_MAX;
}

static void split(const char *name, enum ends ends, int64_t clock_skew)
{
	const struct command_summary *kind;

	start_storage(ends, clock_skew);
	reads(30, 3 * MS, 200 * MS);
	expect(name, "", "");
	kind = result->commands.at[0];
	is(kind->count, 30, "... has each read");
	is(kind->bytes, 30 * BLOCK, "... with its bytes");
	is(mean_ms(&kind->latency), 203, "... and its time");
	is(mean_ms(&kind->in_target), ends == HOST_ALONE ? UINT64_MAX : 200,
	   "... of which the target's is known if it was traced");
	is(mean_ms(&kind->in_fabric), ends == HOST_ALONE ? UINT64_MAX : 3, "... and the fabric's");
}

static void times(void)
{
	split("a slow disk, from the host alone", HOST_ALONE, 0);
	split("a slow disk, with both ends on one host", ONE_FILE, 0);
	split("the target's clock is ahead", TWO_HOSTS, 700 * MS);
	split("the target's clock is behind", TWO_HOSTS, -700 * (int64_t)MS);

	start_storage(ONE_FILE, 0);
	reads(30, 0, MS);
	send_read(12345);
	answer_read(12345, 9000 * MS, 0);
	reads(30, 0, MS);
	expect("a disk that takes 9 s is no outage", "command-stalled observed",
	       "The target has it");
	is(result->slowest.at[0]->lba, 12345, "... and its read is the slowest");
	is_text(result->slowest.at[0]->qp->name, "nvme3 queue 2", "... on its queue");
}

static void read_with(uint64_t lba, uint32_t status)
{
	send_read(lba);
	answer_read(lba, MS, status);
}

static void fail_call(uint32_t role, const char *operation, uint32_t status, int error)
{
	start_storage(HOST_ALONE, 0);
	begin_command(&near, IBTAP_EVENT_command_done, 0);
	record.head.absent |= IBTAP_BIT(command, nsid) | IBTAP_BIT(command, lba);
	SET(command, role, role);
	SET(command, status, status);
	SET(command, error, error);
	strcpy(record.command.operation, operation);
	emit(&near);
}

static void failures(void)
{
	for (enum ends ends = HOST_ALONE; ends <= TWO_HOSTS; ends++) {
		start_storage(ends, 0);
		reads(3, 0, MS);
		read_with(800, UNREADABLE | FOR_GOOD);
		read_with(808, UNREADABLE | FOR_GOOD);
		expect("two bad blocks", "command-failed observed",
		       "at LBA 800 in namespace 1 with status 0x281");
		is(result->findings.at[0]->count, 2, "... count once each");
	}

	start_storage(HOST_ALONE, 0);
	read_with(800, 0x82);
	read_with(800, 0x82);
	read_with(800, 0);
	expect("a retry works", "", "");
	start_storage(HOST_ALONE, 0);
	read_with(800, 0x82);
	read_with(808, 0);
	expect("only another block works", "command-failed observed", "not ready");
	start_storage(HOST_ALONE, 0);
	read_with(800, 0x302);
	expect("multipath is sent to another path", "", "");

	fail_call(IBTAP_ROLE_NVME_HOST, "IDENTIFY", 2 | FOR_GOOD, 0);
	expect("a driver probes for a feature", "", "");
	fail_call(IBTAP_ROLE_NFS_CLIENT, "LOOKUP", 0, ENOENT);
	expect("a file is not there", "", "");
	fail_call(IBTAP_ROLE_NFS_CLIENT, "WRITE", 0, ENOSPC);
	expect("the export is full", "command-failed observed", "failed a WRITE with ENOSPC");
}

static void by_keys(void)
{
	start_storage(HOST_ALONE, 0);
	near.qp_num++;
	open_end(&near, &far);
	set_role(&near, IBTAP_ROLE_NVME_HOST, 0);
	for (uint32_t use = 0; use < 10; use++) {
		post_receive(&near, 2, 16);
		begin_post(&near, IBTAP_WR_REG_MR, 9, 0, 0);
		SET(send, rkey, 0x500 + use);
		SET(send, mr_length, 65536);
		emit(&near);
		post(&near, IBTAP_WR_SEND, 1, SIGNALED, 64);
		complete(&near, 1, IBTAP_WC_SEND);
		now += 40 * MS;
		begin_completion(&near, 2, IBTAP_STATUS_SUCCESS);
		SET(completion, opcode, IBTAP_WC_RECV);
		SET(completion, invalidated_rkey, 0x500 + use);
		emit(&near);
	}
	expect("commands of which only the keys are known", "", "");
	is(result->commands.at[0]->bytes, 10 * 65536, "... have their bytes");
	is(mean_ms(&result->commands.at[0]->latency), 40, "... and their time");
}

/* Such a recorder saw posts for a while before it saw completions. */
static void first_release(void)
{
	start();
	near.pid = 0;
	for (int i = 0; i < 100; i++, now += 2 * MS)
		post(&near, IBTAP_WR_SEND, 1 + i % 3, SIGNALED, 64);
	for (int i = 100; i < 400; i++, now += MS) {
		post(&near, IBTAP_WR_SEND, 1 + i % 3, SIGNALED, 64);
		now += MS;
		complete(&near, 1 + i % 3, IBTAP_WC_SEND);
	}
	expect("a trace of the first release begins in mid-traffic", "", "");
	is(result->qps.at[0]->send.peak, 1, "... and its queue is one deep");
	is(result->total.latency.max / MS, 1, "... and no request is late");
}

static void unloading(void)
{
	start_storage(HOST_ALONE, 0);
	reads(3, 0, MS);
	send_read(9);
	begin(&near, IBTAP_EVENT_capture_end);
	emit(&near);
	now += 8000 * MS;
	begin(&near, IBTAP_EVENT_port);
	SET(port, port, 1);
	SET(port, state, IBTAP_PORT_ACTIVE);
	emit(&near);
	expect("a recorder that is slow to unload sees no outage", "", "");
	is(result->commands.at[0]->outstanding, 1, "... but a read that was under way");
}

int main(void)
{
	times();
	failures();
	by_keys();
	first_release();
	unloading();
	analysis_free(result);
	return done_testing();
}
