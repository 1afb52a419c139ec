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
	is(result->refusals.count, 1, "... which is counted");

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
	expect("... but not if it had gone on after that answer before", "process-died observed",
	       "SIGSEGV");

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

static void register_dma_buf(uint64_t length, int error)
{
	start_program(0);
	begin(&near, IBTAP_EVENT_mr_reg);
	SET(mr, iova, 0);
	SET(mr, length, length);
	SET(mr, error, error);
	emit(&near);
	end_process(&near, 1, 0);
}

static void cm_call(enum ibtap_event_type type, int error)
{
	begin(&near, type);
	SET(cm, id, 1);
	SET(cm, error, error);
	emit(&near);
}

static void probes(void)
{
	register_dma_buf(0, EBADF);
	expect("a probe for dma-buf, in a program that then fails for its own reasons", "", "");
	ok(result->refusals.at[0]->has_recovered, "... counts as got over");
	register_dma_buf(MR_SIZE, EINVAL);
	expect("a real dma-buf is refused", "call-refused observed", "ibv_reg_mr");

	start_program(UNKNOWN);
	cm_call(IBTAP_EVENT_cm_resolve_addr, EAGAIN);
	cm_call(IBTAP_EVENT_cm_resolve_route, EAGAIN);
	end_process(&near, 1, 0);
	expect("an id that does not block answers EAGAIN", "", "");
	is(result->refusals.count, 0, "... which is no refusal");
	start_program(UNKNOWN);
	cm_call(IBTAP_EVENT_cm_resolve_addr, ENODEV);
	expect("... unlike ENODEV", "cm-unresolved observed", "no RDMA device");
}

static void close_server(uint32_t signal)
{
	start_connected();
	start_process(&near, UNKNOWN);
	qp(&far, IBTAP_EVENT_qp_destroy);
	qp(&near, IBTAP_EVENT_qp_destroy);
	begin(&near, IBTAP_EVENT_pd_dealloc);
	SET(pd, pd, 1);
	SET(pd, error, EBUSY);
	emit(&near);
	now += 2 * NS_PER_SECOND;
	end_process(&near, 0, signal);
}

static void teardown(void)
{
	close_server(SIGSEGV);
	expect("a crash after the connections have closed stands before a refused teardown",
	       "process-died observed, call-refused observed", "");
	is(result->findings.at[1]->severity, SEVERITY_MINOR, "... which is minor");
	close_server(SIGTERM);
	expect("a server that is asked to end has not died", "call-refused observed", "still used");
}

static void post_from(uint32_t slot, uint64_t wr_id, bool is_refused)
{
	begin_post(&near, IBTAP_WR_RDMA_WRITE, wr_id, SIGNALED, 64);
	SET(send, remote_addr, BASE + slot * 64);
	emit(&near);
	if (is_refused)
		refuse(&near, ENOMEM, 0, 1);
}

/* Request number DEPTH is refused, and then the queue drains. */
static void overfill(uint32_t refusals)
{
	start_connected();
	for (uint32_t i = 0; i < DEPTH + refusals; i++)
		post_from(i, i, i >= DEPTH);
	for (uint32_t i = 0; i < DEPTH; i++)
		complete_write(&near, i);
}

static void pass(uint32_t slot, uint64_t wr_id)
{
	post_from(slot, wr_id, false);
	complete_write(&near, wr_id);
}

static void refused_posts(void)
{
	overfill(1);
	pass(DEPTH, DEPTH);
	expect("a refused post is repeated", "", "");
	overfill(1);
	pass(DEPTH, 99);
	expect("... under a new wr_id", "", "");
	overfill(1);
	pass(0, 0);
	pass(DEPTH, DEPTH);
	expect("... after another", "", "");
	overfill(3);
	for (uint32_t i = DEPTH; i < DEPTH + 3; i++)
		pass(i, i);
	expect("... and so are those that were refused behind it", "", "");
	overfill(1);
	pass(DEPTH + 1, DEPTH + 1);
	expect("the program goes on without it", "send-queue-full observed", "shows no repeat");
	overfill(1);
	for (uint32_t i = 0; i <= DEPTH; i++)
		pass(i, i);
	expect("... until its ring of buffers comes round", "send-queue-full observed",
	       "shows no repeat");
}

static void give_lid(const struct actor *actor, uint32_t lid)
{
	begin(actor, IBTAP_EVENT_port);
	SET(port, port, 1);
	SET(port, lid, lid);
	SET(port, link_layer, IBTAP_LINK_INFINIBAND);
	emit(actor);
}

/* The peer ends while the request waits. */
static void send_to_lid(uint32_t dlid, uint32_t peer_dlid)
{
	start();
	give_lid(&near, 5);
	mr(&near, IBTAP_EVENT_mr_reg, NEAR_KEY, BASE);
	mr(&far, IBTAP_EVENT_mr_reg, FAR_KEY, BASE);
	qp(&near, IBTAP_EVENT_qp_create);
	qp(&far, IBTAP_EVENT_qp_create);
	begin_connection(&near, &far);
	SET(qp_change, dlid, dlid);
	emit(&near);
	begin_connection(&far, &near);
	SET(qp_change, dlid, peer_dlid);
	emit(&far);
	post_write(&near, 1, SIGNALED);
	qp(&far, IBTAP_EVENT_qp_destroy);
	complete_badly(&near, 1, IBTAP_STATUS_RETRY_EXC_ERR);
}

static void set_gid(uint32_t index, uint32_t address)
{
	begin(&near, IBTAP_EVENT_gid);
	SET(gid, port, 1);
	SET(gid, gid_index, index);
	put_address(record.gid.gid, address);
	record.head.absent &= ~IBTAP_BIT(gid, gid);
	emit(&near);
}

/* The peer is not traced. Index 3 holds `first`, and then the address that the QP gets. */
static void connect_by_index(uint32_t first)
{
	start();
	set_gid(3, first);
	set_gid(3, near.address);
	set_gid(5, 7);
	qp(&near, IBTAP_EVENT_qp_create);
	begin_connection(&near, &(struct actor){ .qp_num = 18, .address = 2 });
	SET(qp_change, ah_port, 1);
	SET(qp_change, gid_index, 3);
	emit(&near);
	post_write(&near, 1, SIGNALED);
	complete_badly(&near, 1, IBTAP_STATUS_RETRY_EXC_ERR);
}

static void fail_after(uint32_t passed)
{
	start_connected();
	post(&near, IBTAP_WR_RDMA_WRITE, 1, SIGNALED, passed);
	complete_write(&near, 1);
	post(&near, IBTAP_WR_RDMA_WRITE, 2, SIGNALED, 4096);
	complete_badly(&near, 2, IBTAP_STATUS_RETRY_EXC_ERR);
}

static void addresses(void)
{
	send_to_lid(0, 5);
	expect("a LID of 0 is not the peer's fault", "peer-unreachable observed", "dlid is 0");
	send_to_lid(5, 0);
	expect("... and the peer's own keeps it from answering", "peer-unreachable observed",
	       "cannot answer");
	send_to_lid(5, 5);
	expect("... but with the right LID, its end is", "peer-gone observed", "was destroyed");

	connect_by_index(7);
	expect("a GID index holds another address", "peer-unreachable inferred",
	       "it held ::7, which has moved to index 5");
	connect_by_index(near.address);
	expect("... or the same as ever", "peer-unreachable inferred", "never worked");
	ok(!strstr(result->findings.at[0]->text, "held"), "... of which nothing is said");

	fail_after(64);
	expect("only small requests ever passed", "path-lost inferred",
	       "Only requests of up to 64 bytes had ever passed");
	fail_after(2048);
	expect("large ones passed too", "path-lost inferred", "");
	ok(!strstr(result->findings.at[0]->text, "Only"), "... so their size is not named");
}

int main(void)
{
	probes();
	teardown();
	refused_posts();
	addresses();
	refusals();
	stuck_calls();
	settings();
	local_failures();
	analysis_free(result);
	return done_testing();
}
