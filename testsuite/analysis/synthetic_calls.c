/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Synthetic set-ups and control calls that only a card, a loss or a job gives; and their healthy
 * twins. */
#include <signal.h>
#include "analysis/expect.h"

static void call_begins(const struct actor *actor, uint32_t function)
{
	begin(actor, IBTAP_EVENT_call_begin);
	SET(call, function, function);
	emit(actor);
}

static void publish_limits(const struct actor *actor)
{
	begin(actor, IBTAP_EVENT_device_limits);
	SET(limits, max_qp, 8);
	SET(limits, max_qp_wr, 32768);
	SET(limits, max_cqe, 1000);
	emit(actor);
}

static void create_cq(const struct actor *actor, uint32_t entries, int error)
{
	call_begins(actor, IBTAP_CALL_IBV_CREATE_CQ);
	begin(actor, IBTAP_EVENT_cq_create);
	SET(cq, asked_cqe, entries);
	SET(cq, error, error);
	if (!error)
		SET(cq, cq, 1);
	emit(actor);
}

static void end_process(const struct actor *actor, uint32_t code, uint32_t signal)
{
	begin(actor, IBTAP_EVENT_exit_status);
	if (signal)
		SET(exit_status, signal, signal);
	else
		SET(exit_status, code, code);
	emit(actor);
	begin(actor, IBTAP_EVENT_process_exit);
	emit(actor);
}

static void start_program(uint32_t rank)
{
	start();
	start_process(&near, rank);
	publish_limits(&near);
}

static void refusals(void)
{
	start_program(0);
	start_process(&far, 1);
	create_cq(&near, 2000, EINVAL);
	create_cq(&far, 2000, EINVAL);
	end_process(&near, 1, 0);
	end_process(&far, 0, SIGTERM);
	expect("ranks that fail alike", "call-refused observed",
	       "cqe 2000; the device allows 1000");
	is(result->findings.at[0]->count, 2, "... are counted");

	start_program(UNKNOWN);
	create_cq(&near, 2000, EINVAL);
	expect("a program that is still there, and has done nothing since", "call-refused inferred",
	       "cqe 2000");

	start_program(UNKNOWN);
	create_cq(&near, 10, EOPNOTSUPP);
	expect("... unless it may have been probing", "", "");
	is(result->refused_calls, 1, "... which is counted");

	start_program(UNKNOWN);
	create_cq(&near, 10, EOPNOTSUPP);
	end_process(&near, 0, SIGSEGV);
	expect("a crash after an answer of \"not supported\"", "call-refused observed",
	       "EOPNOTSUPP");

	start_program(UNKNOWN);
	create_cq(&near, 10, EOPNOTSUPP);
	qp(&near, IBTAP_EVENT_qp_create);
	create_cq(&near, 10, EOPNOTSUPP);
	end_process(&near, 0, SIGSEGV);
	expect("... but not if it had gone on after that answer before", "", "");

	start_program(UNKNOWN);
	create_cq(&near, 2000, EINVAL);
	lose(&near, IBTAP_RING_CONTROL);
	end_process(&near, 1, 0);
	expect("its retry may be among what was lost", "", "");

	start_program(UNKNOWN);
	begin(&near, IBTAP_EVENT_call_detail);
	SET(call_detail, memlock_limit, 65536);
	SET(call_detail, pinned, 8192);
	emit(&near);
	begin(&near, IBTAP_EVENT_cq_create);
	SET(cq, asked_cqe, 900);
	SET(cq, error, ENOMEM);
	emit(&near);
	end_process(&near, 1, 0);
	expect("a card's CQ under a small memlock limit", "memlock-limit inferred",
	       "may lock 64 KiB");

	start_program(UNKNOWN);
	for (; near.qp_num < 17 + 8; near.qp_num++)
		qp(&near, IBTAP_EVENT_qp_create);
	begin(&near, IBTAP_EVENT_qp_create);
	SET(qp, error, ENOMEM);
	emit(&near);
	end_process(&near, 1, 0);
	expect("a device that is full", "call-refused observed",
	       "holds 8 QPs; the device allows 8");
}

static void close_slowly(void)
{
	start_program(UNKNOWN);
	call_begins(&near, IBTAP_CALL_IBV_CLOSE_DEVICE);
	now += 9 * NS_PER_SECOND;
}

static void stuck_calls(void)
{
	close_slowly();
	end_process(&near, 0, SIGKILL);
	expect("a call that never returns", "call-stuck inferred",
	       "ibv_close_device had not returned after 9.00 s");

	close_slowly();
	begin(&near, IBTAP_EVENT_device_close);
	emit(&near);
	end_process(&near, 0, SIGKILL);
	expect("one that does in the end", "", "");

	close_slowly();
	lose(&near, IBTAP_RING_CONTROL);
	end_process(&near, 0, SIGKILL);
	expect("one whose result may be lost", "", "");
}

static void read_in_depth(uint32_t sent, uint32_t taken)
{
	start_connected();
	begin_change(&near, IBTAP_QPS_RTS);
	SET(qp_change, max_rd_atomic, sent);
	emit(&near);
	begin_change(&far, IBTAP_QPS_RTS);
	SET(qp_change, max_dest_rd_atomic, taken);
	emit(&far);
	for (uint64_t id = 1; id <= 9; id++)
		post(&near, IBTAP_WR_RDMA_READ, id, SIGNALED, 64);
	complete_badly(&near, 1, IBTAP_STATUS_REM_INV_REQ_ERR);
}

static void settings(void)
{
	read_in_depth(16, 8);
	expect("more reads at once than the peer takes", "read-depth-mismatch observed",
	       "up to 16 reads at once");
	is(traffic()->rdma_read_bytes, 0, "... of which no byte has moved");
	read_in_depth(8, 8);
	expect("... and no more", "unexplained observed", "REM_INV_REQ_ERR");

	start_connected();
	for (uint32_t type = IBTAP_GID_ROCE_V1; type <= IBTAP_GID_ROCE_V2; type++) {
		const struct actor *end = type == IBTAP_GID_ROCE_V1 ? &near : &far;

		begin_change(end, IBTAP_QPS_RTS);
		SET(qp_change, gid_type, type);
		emit(end);
	}
	post_write(&near, 1, SIGNALED);
	complete_badly(&near, 1, IBTAP_STATUS_RETRY_EXC_ERR);
	expect("RoCE v1 against v2", "peer-unreachable observed",
	       "of type ROCE_V1, but that of QP 18");
}

static void fail_alone(uint32_t status)
{
	start();
	mr(&near, IBTAP_EVENT_mr_reg, NEAR_KEY, BASE);
	qp(&near, IBTAP_EVENT_qp_create);
	connect_to(&near, &far);
	post_write(&near, 1, SIGNALED);
	complete_badly(&near, 1, status);
	expect(ibtap_value_name(IBTAP_NAMES_STATUS, status), "unexplained observed", "");
}

static void local_failures(void)
{
	fail_alone(IBTAP_STATUS_LOC_QP_OP_ERR);
	is(!strstr(result->findings.at[0]->advice, "peer"), true, "... does not point at the peer");
	fail_alone(IBTAP_STATUS_REM_OP_ERR);
	is(!strstr(result->findings.at[0]->advice, "peer"), false, "... does");
}

int main(void)
{
	refusals();
	stuck_calls();
	settings();
	local_failures();
	analysis_free(result);
	return done_testing();
}
