/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Synthetic traffic: the bytes out of each end and into it, and which of them are lower bounds. */
#include "analysis/script_storage.h"

enum {
	NVME_WRITE = 1
};

/* "OUT IN" of the QP's owner, each with >= before it if it is a lower bound. */
static const char *bytes_of(const struct actor *actor)
{
	static char text[64];

	for (size_t i = 0; i < result->qps.count; i++) {
		const struct qp_summary *qp = result->qps.at[i];
		const struct traffic *sum = actor->pid ? &qp->owner->traffic : &qp->traffic;
		struct amount out = amount_out(sum), in = amount_in(sum);

		if (qp->qp_num != actor->qp_num)
			continue;
		sprintf(text, "%s%" PRIu64 " %s%" PRIu64, out.is_lower_bound ? ">=" : "", out.bytes,
			in.is_lower_bound ? ">=" : "", in.bytes);
		return text;
	}
	return NULL;
}

static void check(const struct actor *actor, const char *wanted, const char *name)
{
	if (traces[0].writer)
		analyse();
	is_text(bytes_of(actor), wanted, name);
}

static void write_and_read(void)
{
	post(&near, IBTAP_WR_RDMA_WRITE, 1, 0, 1000);
	post(&near, IBTAP_WR_RDMA_READ, 2, SIGNALED, 30);
	complete(&near, 2, IBTAP_WC_RDMA_READ);
}

static void notify(const struct actor *actor, uint32_t kind, const char *text)
{
	begin(actor, IBTAP_EVENT_notice);
	SET(notice, kind, kind);
	if (kind == IBTAP_NOTICE_NOT_VISIBLE)
		SET(notice, qp_num, actor->qp_num);
	ibtap_record_set_tail(&record, text, strlen(text));
	emit(actor);
}

static void traced_peers(void)
{
	start_connected();
	write_and_read();
	check(&far, "30 1000", "the passive end is credited with its peer's writes and reads");
	check(&near, "1000 30", "... and the active end keeps them");
	is(traffic_bytes(traffic()), 1030, "... and the total has them once");

	start_connected();
	write_and_read();
	post_write(&near, 3, SIGNALED);
	complete_badly(&near, 3, IBTAP_STATUS_REM_ACCESS_ERR);
	move(&far, IBTAP_QPS_RESET);
	check(&far, "30 1000", "a write that failed is not credited, and a reset loses nothing");

	start();
	mr(&far, IBTAP_EVENT_mr_reg, FAR_KEY, BASE);
	qp(&near, IBTAP_EVENT_qp_create);
	qp(&far, IBTAP_EVENT_qp_create);
	connect_to(&near, &far);
	post_write(&near, 1, 0);
	connect_to(&far, &near);
	check(&far, "0 64", "a write that is posted before the peer has connected is credited");

	start_connected();
	write_and_read();
	lose(&near, IBTAP_RING_DATA);
	check(&far, ">=30 >=1000", "if the peer has lost events, they are lower bounds");

	start_connected();
	write_and_read();
	notify(&far, IBTAP_NOTICE_NOT_VISIBLE, "direct verbs");
	check(&far, ">=30 >=1000", "a sampled QP is credited too");
	check(&near, ">=1000 >=30", "... and may have written to its peer");

	start();
	now += MS;
	open_script(far.trace = &traces[1], NULL, "one", 0);
	notify(&far, IBTAP_NOTICE_FILTERED, "recorded with the filter control_only=1");
	start_pair(&near, &far);
	write_and_read();
	check(&far, ">=30 >=1000", "--control-only beside a full recording of the same host");
}

static void start_alone(uint32_t qp_rights, uint32_t mr_rights)
{
	start();
	begin(&far, IBTAP_EVENT_mr_reg);
	SET(mr, lkey, FAR_KEY);
	SET(mr, access, mr_rights);
	emit(&far);
	qp(&far, IBTAP_EVENT_qp_create);
	begin_connection(&far, &near);
	SET(qp_change, access, qp_rights);
	emit(&far);
}

static void untraced_peers(void)
{
	start_alone(ALL_RIGHTS, ALL_RIGHTS);
	check(&far, ">=0 >=0", "a peer that was not recorded may have written and read");
	ok(is_qp_used(result->qps.at[0]), "... so the QP is not said to have carried nothing");
	start_alone(ALL_RIGHTS, ALL_RIGHTS);
	move(&far, IBTAP_QPS_RESET);
	check(&far, ">=0 >=0", "... also before a reset");
	start_alone(0, ALL_RIGHTS);
	check(&far, "0 0", "but not if the QP forbids it");
	start_alone(ALL_RIGHTS, IBTAP_ACCESS_LOCAL_WRITE | IBTAP_ACCESS_REMOTE_READ);
	check(&far, ">=0 0", "and it cannot write if no MR allows that");

	start_alone(ALL_RIGHTS, ALL_RIGHTS);
	post_receive(&far, 1, 0);
	begin_completion(&far, 1, IBTAP_STATUS_SUCCESS);
	SET(completion, opcode, IBTAP_WC_RECV_RDMA_WITH_IMM);
	SET(completion, length, 500);
	emit(&far);
	check(&far, ">=0 >=500", "a write with immediate data tells its size");
}

static void write_block(uint32_t capsule_bytes)
{
	for (int is_done = 0; is_done <= 1; is_done++) {
		begin_command(&near, is_done ? IBTAP_EVENT_command_done : IBTAP_EVENT_command_start,
			      0);
		SET(command, opcode, NVME_WRITE);
		emit(&near);
		if (!is_done)
			post(&near, IBTAP_WR_SEND, 1, 0, capsule_bytes);
	}
}

static void storage(void)
{
	start_storage(HOST_ALONE, 0);
	reads(3, US, US);
	send_read(3);
	answer_read(3, US, 0x281);
	check(&near, "256 12288", "an NVMe host's reads give its bytes in, unless they failed");

	start_storage(HOST_ALONE, 0);
	write_block(64);
	write_block(64 + BLOCK);
	check(&near, "8320 0",
	      "its writes count once, fetched by the target or sent in the capsule");

	start_storage(ONE_FILE, 0);
	send_read(0);
	post(&far, IBTAP_WR_RDMA_WRITE, 9, 0, BLOCK);
	answer_read(0, US, 0);
	check(&near, "64 4096", "with the target in the trace, a read counts once");
	check(&far, "4112 0", "... at each end");

	start_storage(HOST_ALONE, 0);
	reads(1, US, US);
	lose(&near, IBTAP_RING_DATA);
	check(&near, ">=64 >=4096", "lost events make them lower bounds");
}

int main(void)
{
	traced_peers();
	untraced_peers();
	storage();
	analysis_free(result);
	return done_testing();
}
