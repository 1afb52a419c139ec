/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Each transport's rules, and joins by address, on synthetic traces. No EFA has run any of this. */
#include <errno.h>
#include "analysis/expect.h"
#include "capture/error_watch.h"

enum {
	EFA_NO_RECEIVE = 10,
	EFA_UNRESPONSIVE = 13,
	REJECT_BY_PROGRAM = 28,
};

static void describe_port(const struct actor *actor, const char *driver, uint32_t lid)
{
	begin(actor, IBTAP_EVENT_port);
	SET(port, port, 1);
	SET(port, lid, lid);
	SET(port, link_layer, lid ? IBTAP_LINK_INFINIBAND : IBTAP_LINK_ETHERNET);
	strcpy(record.port.driver, driver);
	record.head.absent &= ~IBTAP_BIT(port, driver);
	emit(actor);
}

/* Its handle is the last byte of its GID. */
static void make_handle(uint8_t address)
{
	begin(&near, IBTAP_EVENT_ah_create);
	SET(ah, ah, address);
	SET(ah, is_global, 1);
	record.ah.dgid[15] = address;
	record.head.absent &= ~IBTAP_BIT(ah, dgid);
	emit(&near);
}

static void start_srd(void)
{
	start();
	near.device = "card0";
	near.qp_type = IBTAP_QPT_DRIVER;
	describe_port(&near, "efa", 0);
	mr(&near, IBTAP_EVENT_mr_reg, NEAR_KEY, BASE);
	qp(&near, IBTAP_EVENT_qp_create);
	move(&near, IBTAP_QPS_RTS);
	make_handle(7);
	make_handle(8);
}

static void send_to(uint8_t address, uint64_t wr_id)
{
	begin(&near, IBTAP_EVENT_destination);
	SET(destination, qp_num, near.qp_num);
	SET(destination, ah, address);
	emit(&near);
	now -= US;
	begin_post(&near, IBTAP_WR_SEND, wr_id, SIGNALED, 64);
	SET(send, remote_qpn, 10 * address);
	emit(&near);
}

static void end_send(uint64_t wr_id, uint32_t status, uint32_t vendor_err)
{
	begin_completion(&near, wr_id, status);
	SET(completion, opcode, IBTAP_WC_SEND);
	SET(completion, vendor_err, vendor_err);
	emit(&near);
}

static void meet_back_pressure(void)
{
	send_to(7, 1);
	end_send(1, IBTAP_STATUS_RNR_RETRY_EXC_ERR, EFA_NO_RECEIVE);
	send_to(7, 1);
	refuse(&near, ENOMEM, 0, 1);
	for (uint8_t address = 7; address <= 8; address++) {
		send_to(address, 1);
		end_send(1, IBTAP_STATUS_SUCCESS, 0);
	}
}

static void lose_sends_to(uint8_t address, int count)
{
	while (count--) {
		send_to(address, 2);
		now += NS_PER_SECOND;
		end_send(2, IBTAP_STATUS_RESP_TIMEOUT_ERR, EFA_UNRESPONSIVE);
	}
}

static void srd(void)
{
	start_srd();
	send_to(7, 1);
	now += 500 * MS;
	for (int i = 2; i <= 5; i++)
		send_to(8, i);
	for (int i = 5; i >= 1; i--)
		end_send(i, IBTAP_STATUS_SUCCESS, 0);
	expect("SRD completes out of order", "", "");
	ok(!traffic()->unmatched && traffic()->latency.count == 5 &&
		   traffic()->latency.max == 500 * MS + 9 * US,
	   "and the request that was passed keeps its own latency");

	start_srd();
	meet_back_pressure();
	expect("an RNR error and ENOMEM are routine there", "", "");
	ok(traffic()->errors == 1 && traffic()->refused == 1 &&
		   result->qps.at[0]->state == IBTAP_QPS_RTS,
	   "but they are counted, and the QP goes on");

	start_srd();
	meet_back_pressure();
	now += 10 * NS_PER_SECOND;
	lose_sends_to(8, 3);
	expect("they do not hide a peer that dies later", "peer-gone inferred",
	       "QP 80 at GID ::8 stopped answering");
	is(result->findings.at[0]->count, 3, "whose errors are one finding");
	ok(strstr(result->findings.at[0]->result, "0xd: the destination had answered before"),
	   "with the meaning of the vendor's code");

	start_srd();
	meet_back_pressure();
	lose_sends_to(8, 1);
	lose_sends_to(7, 1);
	analyse();
	ok(result->findings.count == 2 && strstr(result->findings.at[1]->text, "QP 70 at GID ::7"),
	   "nor does one dead peer hide another");

	start_srd();
	send_to(7, 1);
	end_send(1, IBTAP_STATUS_SUCCESS, 0);
	lose_sends_to(8, 1);
	expect("what worked elsewhere says nothing of this destination",
	       "peer-unreachable inferred", "no answer came from QP 80");
}

/* Whether --until error would end at an RNR error, and then at a dead peer. */
static void watch_errors(const char *driver, bool is_rnr_real)
{
	struct error_watch *watch = error_watch_create();

	start();
	describe_port(&near, driver, 0);
	must(error_watch_see(watch, &record.head));
	end_send(1, IBTAP_STATUS_RNR_RETRY_EXC_ERR, 0);
	must(error_watch_see(watch, &record.head));
	is(!!error_watch_judge(watch, UINT64_MAX), is_rnr_real,
	   is_rnr_real ? "--until error ends at an RNR error" : "but not on EFA");
	end_send(2, IBTAP_STATUS_RESP_TIMEOUT_ERR, 0);
	must(error_watch_see(watch, &record.head));
	ok(error_watch_judge(watch, UINT64_MAX), "on %s it ends at a dead peer", driver);
	error_watch_destroy(watch);
	analyse();
}

static void watch_sampled_error(void)
{
	struct error_watch *watch = error_watch_create();

	start();
	begin(&near, IBTAP_EVENT_sampled_error);
	SET(sampled_error, qp_num, near.qp_num);
	SET(sampled_error, status, IBTAP_STATUS_REM_ACCESS_ERR);
	must(error_watch_see(watch, &record.head));
	ok(error_watch_judge(watch, UINT64_MAX), "and at an error that a sample finds");
	error_watch_destroy(watch);
	analyse();
}

/* As NCCL connects: by LID alone, with PSN 0, and with equal QP numbers on all cards. */
static void connect_by_lid(const struct actor *actor, uint32_t lid)
{
	qp(actor, IBTAP_EVENT_qp_create);
	begin_change(actor, IBTAP_QPS_RTS);
	SET(qp_change, dest_qp_num, actor->qp_num);
	SET(qp_change, is_global, 0);
	SET(qp_change, dlid, lid);
	SET(qp_change, rq_psn, 0);
	SET(qp_change, sq_psn, 0);
	emit(actor);
}

/* Rank N talks to rank N ^ 2. Rank 2 closes its QP, and rank 0 finds that out. */
static void four_ranks(bool knows_lids, uint32_t lid_offset)
{
	static const char *const cards[] = { "mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3" };
	struct actor ranks[4];

	start();
	for (uint32_t i = 0; i < 4; i++) {
		ranks[i] = near;
		ranks[i].pid = ranks[i].tid = 100 + i;
		ranks[i].device = cards[i];
		if (knows_lids)
			describe_port(&ranks[i], "mlx5", 4 + 4 * i);
		mr(&ranks[i], IBTAP_EVENT_mr_reg, NEAR_KEY, BASE);
	}
	for (uint32_t i = 0; i < 4; i++)
		connect_by_lid(&ranks[i], 4 + 4 * (i ^ 2) + lid_offset);
	post(&ranks[0], IBTAP_WR_RDMA_WRITE, 1, SIGNALED, 0);
	complete_write(&ranks[0], 1);
	qp(&ranks[2], IBTAP_EVENT_qp_destroy);
	post(&ranks[0], IBTAP_WR_RDMA_WRITE, 2, SIGNALED, 0);
	complete_badly(&ranks[0], 2, IBTAP_STATUS_RETRY_EXC_ERR);
}

static void joins(void)
{
	size_t undecided = 0;

	four_ranks(true, 0);
	expect("LIDs tell equal QP numbers apart", "peer-gone observed", "synthetic[102]");
	four_ranks(true, 3);
	expect("a port's further LIDs leave it an inference", "peer-gone inferred",
	       "synthetic[102]");
	four_ranks(false, 0);
	expect("with no address to go by, no process is named", "peer-gone inferred",
	       "QP 17 at LID 12 stopped answering");
	for (size_t i = 0; i < result->qps.count; i++)
		undecided += !result->qps.at[i]->peer && result->qps.at[i]->is_peer_ambiguous;
	is(undecided, 4, "and all four are called ambiguous");
}

static void write_with_strange_key(bool hides_keys)
{
	start_connected();
	if (hides_keys) {
		begin(&far, IBTAP_EVENT_notice);
		SET(notice, kind, IBTAP_NOTICE_KEYS_HIDDEN);
		emit(&far);
	}
	begin_post(&near, IBTAP_WR_RDMA_WRITE, 1, SIGNALED, 8);
	SET(send, rkey, 0x777);
	emit(&near);
	complete_badly(&near, 1, IBTAP_STATUS_REM_ACCESS_ERR);
}

static void hidden_keys(void)
{
	write_with_strange_key(false);
	expect("a key that nobody registered", "rkey-unknown inferred", "0x777");
	write_with_strange_key(true);
	expect("is not called unknown if the peer makes keys out of sight", "unexplained observed",
	       "REM_ACCESS_ERR");
}

/* The id's own port stands for the id, and each host has one address. */
static void cm_step(const struct actor *actor, enum ibtap_event_type type, uint32_t kind,
		    int32_t status, uint16_t own_port, const struct actor *peer, uint16_t peer_port)
{
	begin(actor, type);
	SET(cm, id, own_port);
	SET(cm, kind, kind);
	SET(cm, status, status);
	SET(cm, qp_num, status ? 0 : actor->qp_num);
	SET(cm, src,
	    ((struct ibtap_endpoint){
		    .family = 2, .port = own_port, .address = { 10, 0, 0, actor->address } }));
	SET(cm, dst,
	    ((struct ibtap_endpoint){
		    .family = 2, .port = peer_port, .address = { 10, 0, 0, peer->address } }));
	emit(actor);
}

static void connect_through_cm(const struct actor *client, const struct actor *server)
{
	qp(client, IBTAP_EVENT_qp_create);
	qp(server, IBTAP_EVENT_qp_create);
	move(client, IBTAP_QPS_INIT);
	move(server, IBTAP_QPS_INIT);
	cm_step(server, IBTAP_EVENT_cm_accept, 0, 0, 1000, client, 5000);
	cm_step(server, IBTAP_EVENT_cm_event, IBTAP_CM_ESTABLISHED, 0, 1000, client, 5000);
	cm_step(client, IBTAP_EVENT_cm_event, IBTAP_CM_ESTABLISHED, 0, 5000, server, 1000);
}

static void be_rejected(void)
{
	start();
	far.address = 2;
	cm_step(&near, IBTAP_EVENT_cm_event, IBTAP_CM_REJECTED, REJECT_BY_PROGRAM, 5001, &far,
		1000);
}

static void rejects(void)
{
	be_rejected();
	connect_through_cm(&far, &near);
	expect("of two that connect at once, one is rejected", "", "");

	be_rejected();
	connect_through_cm(&near, &far);
	expect("a reject that a retry got past", "", "");

	be_rejected();
	far.address = 3;
	connect_through_cm(&far, &near);
	expect("a call from another host excuses no reject", "cm-rejected observed",
	       "10.0.0.2:1000");

	be_rejected();
	now += 60 * NS_PER_SECOND;
	connect_through_cm(&far, &near);
	expect("nor does one that comes a minute later", "cm-rejected observed", "reason 28");
}

static void start_iwarp(void)
{
	start();
	far.address = 2;
	near.device = far.device = "iwp1s0";
	mr(&near, IBTAP_EVENT_mr_reg, NEAR_KEY, BASE);
	mr(&far, IBTAP_EVENT_mr_reg, FAR_KEY, BASE);
	connect_through_cm(&near, &far);
}

static void send_early(void)
{
	start_iwarp();
	post(&near, IBTAP_WR_SEND, 1, SIGNALED, 8);
	complete(&near, 1, IBTAP_WC_SEND);
	post_receive(&far, 1, 64);
}

static void write_often(int count)
{
	while (count--) {
		post_write(&near, 1, SIGNALED);
		complete_write(&near, 1);
	}
}

static void end_process(const struct actor *actor)
{
	begin(actor, IBTAP_EVENT_process_exit);
	emit(actor);
}

static void report_bad_request(const struct actor *actor)
{
	begin(actor, IBTAP_EVENT_async_event);
	SET(async, kind, IBTAP_ASYNC_QP_REQ_ERR);
	SET(async, qp_num, actor->qp_num);
	emit(actor);
}

static void iwarp_peer_ends(void)
{
	struct actor heir;

	start_iwarp();
	write_often(3);
	move(&near, IBTAP_QPS_ERR);
	report_bad_request(&far);
	expect("an answer that is cut off by the end of the connection is no fault", "", "");

	start_iwarp();
	write_often(3);
	report_bad_request(&far);
	move(&near, IBTAP_QPS_ERR);
	expect("but the same event before that end is", "unexplained observed", "QP_REQ_ERR");

	start_iwarp();
	write_often(3);
	post_write(&near, 2, SIGNALED);
	complete_badly(&near, 2, IBTAP_STATUS_WR_FLUSH_ERR);
	heir = far;
	heir.pid = heir.tid = 30;
	qp(&heir, IBTAP_EVENT_qp_create);
	end_process(&far);
	expect("a dead peer's QP number may be taken before its exit is noticed",
	       "peer-gone inferred", "ended with its process");

	start_iwarp();
	write_often(3);
	post_write(&near, 2, SIGNALED);
	refuse(&near, ENOTCONN, 0, 1);
	end_process(&far);
	expect("a post that is refused while the connection closes", "peer-gone inferred",
	       "ended with its process");

	start_iwarp();
	write_often(3);
	cm_step(&far, IBTAP_EVENT_cm_disconnect, 0, 0, 1000, &near, 5000);
	post_write(&near, 2, SIGNALED);
	refuse(&near, ENOTCONN, 0, 1);
	expect("is no fault if the peer had disconnected", "", "");
}

static void iwarp(void)
{
	start_iwarp();
	write_often(3);
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	post_receive(&near, 9, 64);
	qp(&far, IBTAP_EVENT_qp_destroy);
	complete_badly(&near, 9, IBTAP_STATUS_WR_FLUSH_ERR);
	expect("iWARP needs no move to RTS, and a peer may leave without a word", "", "");
	ok(result->qps.at[0]->peer == result->qps.at[1], "its ends are joined by their addresses");

	start_iwarp();
	write_often(3);
	qp(&far, IBTAP_EVENT_qp_destroy);
	post_write(&near, 2, SIGNALED);
	complete_badly(&near, 2, IBTAP_STATUS_WR_FLUSH_ERR);
	expect("unless that cuts a send off", "peer-gone observed", "was destroyed");

	start_iwarp();
	write_often(3);
	post_write(&near, 2, SIGNALED);
	qp(&far, IBTAP_EVENT_qp_destroy);
	complete_badly(&near, 2, IBTAP_STATUS_LOC_QP_OP_ERR);
	expect("or fails it half way", "peer-gone observed", "was destroyed");

	start_iwarp();
	begin_post(&near, IBTAP_WR_RDMA_WRITE, 2, SIGNALED, 64);
	record.send.remote_addr += MR_SIZE;
	emit(&near);
	complete_write(&near, 2);
	write_often(20000);
	expect("a bad write is found behind all that succeeded after it",
	       "remote-out-of-range observed", "64 bytes past");

	start_iwarp();
	begin_post(&near, IBTAP_WR_RDMA_READ, 2, SIGNALED, 64);
	record.send.remote_addr = record.send.sges[0].addr += 64;
	emit(&near);
	now += NS_PER_SECOND;
	write_often(1);
	complete(&near, 2, IBTAP_WC_RDMA_READ);
	expect("a write may complete before a slow read", "", "");
	is(traffic()->unmatched, 0, "which still finds its request");

	start_iwarp();
	post(&near, IBTAP_WR_RDMA_READ, 2, 0, 64);
	post_write(&near, 3, SIGNALED);
	complete_write(&near, 3);
	expect("so an unsignaled read is not known to have raced with that write", "", "");

	start_iwarp();
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	post(&near, IBTAP_WR_RDMA_READ, 2, 0, 64);
	post(&near, IBTAP_WR_RDMA_WRITE, 3, SIGNALED, 0);
	complete_write(&near, 3);
	expect("so it does not show that an unsignaled read worked", "rkey-deregistered observed",
	       "RDMA_READ");

	start_iwarp();
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	post(&near, IBTAP_WR_RDMA_READ, 2, 0, 64);
	post(&near, IBTAP_WR_RDMA_WRITE, 3, SIGNALED, 0);
	complete_badly(&near, 3, IBTAP_STATUS_LOC_QP_OP_ERR);
	expect("that read's refusal may also cut the write off", "rkey-deregistered observed",
	       "RDMA_READ");

	start_iwarp();
	post_receive(&far, 1, 32);
	post(&near, IBTAP_WR_SEND, 1, SIGNALED, 64);
	complete_badly(&near, 1, IBTAP_STATUS_LOC_QP_OP_ERR);
	expect("a message may be refused while it is being sent", "receive-too-small observed",
	       "32 bytes");

	start_iwarp();
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	post_write(&near, 1, SIGNALED);
	complete_badly(&near, 1, IBTAP_STATUS_LOC_QP_OP_ERR);
	qp(&far, IBTAP_EVENT_qp_destroy);
	expect("so may a write, for its key", "rkey-deregistered observed", "RDMA_WRITE");

	start_iwarp();
	begin_post(&near, IBTAP_WR_RDMA_WRITE, 1, SIGNALED, 64);
	record.send.rkey += 0x1000;
	emit(&near);
	complete_badly(&near, 1, IBTAP_STATUS_LOC_QP_OP_ERR);
	expect("or for one that never was", "rkey-unknown inferred", "RDMA_WRITE");

	start_iwarp();
	post(&near, IBTAP_WR_SEND, 1, SIGNALED, 64);
	complete_badly(&near, 1, IBTAP_STATUS_LOC_QP_OP_ERR);
	expect("and a message that finds no receive", "no-receive-posted observed",
	       "found no receive");

	start_iwarp();
	write_often(3);
	post_write(&near, 2, SIGNALED);
	qp(&far, IBTAP_EVENT_qp_destroy);
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	complete_badly(&near, 2, IBTAP_STATUS_LOC_QP_OP_ERR);
	expect("but a key that went after its QP is no cause", "peer-gone observed",
	       "was destroyed");

	send_early();
	complete_badly(&far, 1, IBTAP_STATUS_WR_FLUSH_ERR);
	expect("a receive that came too late", "no-receive-posted observed", "found no receive");
	send_early();
	complete(&far, 1, IBTAP_WC_RECV);
	expect("and one that came just in time", "", "");
	send_early();
	expect("and one that may have", "", "");
}

int main(void)
{
	srd();
	watch_errors("mlx5", true);
	watch_errors("efa", false);
	watch_sampled_error();
	joins();
	hidden_keys();
	rejects();
	iwarp();
	iwarp_peer_ends();
	analysis_free(result);
	return done_testing();
}
