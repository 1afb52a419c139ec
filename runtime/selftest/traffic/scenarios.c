/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The known traffic, the faults, and the timing of posts. A fault breaks only this pair's QPs. */
#include "selftest/traffic/traffic.h"

#define PATIENCE_NS (8 * NS_PER_SECOND)
#define NO_COMPLETION (-1)

enum {
	SMALL = 64,
	TIMED_POSTS = 16,
	TIMED_ROUNDS = 2001,
};

struct request {
	enum ibv_wr_opcode opcode;
	struct ibv_sge from;
	uint64_t to;
	uint32_t rkey;
	bool is_unsignaled;
};

static struct ibv_sge sge_of(const struct ibv_mr *mr, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)mr->addr, length, mr->lkey };
}

static struct request request_of(const struct pair *pair, enum ibv_wr_opcode opcode,
				 uint32_t length)
{
	return (struct request){ opcode, sge_of(pair->near.mr, length),
				 (uintptr_t)pair->far.mr->addr, pair->far.mr->rkey, false };
}

static uint64_t next_id(void)
{
	static uint64_t id;

	return ++id;
}

static int build(struct ibv_qp_ex *qp, const struct request *request)
{
	ibv_wr_start(qp);
	qp->wr_id = next_id();
	qp->wr_flags = IBV_SEND_SIGNALED;
	if (request->opcode == IBV_WR_SEND)
		ibv_wr_send(qp);
	else if (request->opcode == IBV_WR_RDMA_WRITE)
		ibv_wr_rdma_write(qp, request->rkey, request->to);
	else
		ibv_wr_rdma_read(qp, request->rkey, request->to);
	ibv_wr_set_sge(qp, request->from.lkey, request->from.addr, request->from.length);
	return ibv_wr_complete(qp);
}

/* Sets errno too. */
static int post(const struct pair *pair, struct request request)
{
	struct ibv_send_wr *bad, wr = { .wr_id = next_id(),
					.sg_list = &request.from,
					.num_sge = 1,
					.opcode = request.opcode,
					.send_flags = request.is_unsignaled ? 0 : IBV_SEND_SIGNALED,
					.wr.rdma = { request.to, request.rkey } };

	return errno = pair->uses_builders ? build(ibv_qp_to_qp_ex(pair->near.qp), &request)
					   : ibv_post_send(pair->near.qp, &wr, &bad);
}

static void post_receive(const struct end *end, uint32_t length)
{
	struct ibv_sge sge = sge_of(end->mr, length);
	struct ibv_recv_wr *bad, wr = { .wr_id = next_id(), .sg_list = &sge, .num_sge = 1 };

	NEED(!(errno = ibv_post_recv(end->qp, &wr, &bad)));
}

/* A software device needs the CPU meanwhile. */
static int next_status(const struct end *end)
{
	uint64_t deadline = ibtap_now() + PATIENCE_NS;
	struct ibv_wc wc;

	for (int polls = 0; ibv_poll_cq(end->cq, 1, &wc) <= 0; polls++) {
		if (ibtap_now() > deadline)
			return NO_COMPLETION;
		if (polls > 100)
			usleep(200);
	}
	return wc.status;
}

static void expect_success(const struct end *end)
{
	int status = next_status(end);

	if (status != IBV_WC_SUCCESS)
		give_up("a sound request in loopback got %s",
			status == NO_COMPLETION ? "no completion" : ibv_wc_status_str(status));
}

static void succeed(const struct pair *pair, struct request request)
{
	NEED(!post(pair, request));
	expect_success(&pair->near);
}

/* On iWARP a request may succeed at first, and the connection's end then flushes a receive. */
static void fail(const struct pair *pair, struct request request)
{
	int status;

	post_receive(&pair->near, SMALL);
	NEED(!post(pair, request));
	status = next_status(&pair->near);
	if (status == IBV_WC_SUCCESS && is_iwarp(&pair->port))
		status = next_status(&pair->near);
	if (status == IBV_WC_SUCCESS || status == NO_COMPLETION)
		exit(SCENARIO_UNPUNISHED);
	/* Soft-RoCE may flush the receive before it fails the request. */
	if (status == IBV_WC_WR_FLUSH_ERR && !is_iwarp(&pair->port))
		next_status(&pair->near);
}

void send_known_traffic(struct pair *pair)
{
	connect_pair(pair);
	for (int i = 0; i < PLANNED_SENDS; i++) {
		post_receive(&pair->far, PLANNED_SEND_SIZE);
		succeed(pair, request_of(pair, IBV_WR_SEND, PLANNED_SEND_SIZE));
		expect_success(&pair->far);
	}
	for (int i = 0; i < PLANNED_WRITES; i++)
		succeed(pair, request_of(pair, IBV_WR_RDMA_WRITE, PLANNED_WRITE_SIZE));
	for (int i = 0; i < PLANNED_READS; i++)
		succeed(pair, request_of(pair, IBV_WR_RDMA_READ, PLANNED_READ_SIZE));
	NEED(!ibv_destroy_qp(pair->near.qp) && !ibv_destroy_qp(pair->far.qp));
	NEED(!ibv_dereg_mr(pair->near.mr) && !ibv_dereg_mr(pair->far.mr));
}

/* The read shows that the connection works, also on iWARP. */
static struct request connect_and_try(struct pair *pair, enum ibv_wr_opcode opcode)
{
	pair->is_impatient = true;
	connect_pair(pair);
	succeed(pair, request_of(pair, IBV_WR_RDMA_READ, SMALL));
	return request_of(pair, opcode, SMALL);
}

void use_dead_rkey(struct pair *pair)
{
	struct request write = connect_and_try(pair, IBV_WR_RDMA_WRITE);

	NEED(!ibv_dereg_mr(pair->far.mr));
	fail(pair, write);
}

void write_past_the_end(struct pair *pair)
{
	struct request write = connect_and_try(pair, IBV_WR_RDMA_WRITE);

	write.to += BUFFER_SIZE - SMALL / 2;
	fail(pair, write);
}

void write_without_right(struct pair *pair)
{
	connect_and_try(pair, IBV_WR_RDMA_WRITE);
	pair->far.mr = register_buffer(pair, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ);
	fail(pair, request_of(pair, IBV_WR_RDMA_WRITE, SMALL));
}

void use_dead_lkey(struct pair *pair)
{
	struct request write = connect_and_try(pair, IBV_WR_RDMA_WRITE);
	struct ibv_mr *source = register_buffer(pair, IBV_ACCESS_LOCAL_WRITE);

	write.from = sge_of(source, SMALL);
	NEED(!ibv_dereg_mr(source));
	fail(pair, write);
}

void send_too_much(struct pair *pair)
{
	struct request send = connect_and_try(pair, IBV_WR_SEND);

	post_receive(&pair->far, SMALL / 2);
	fail(pair, send);
	/* Some devices tell only the receiver. */
	ibv_poll_cq(pair->far.cq, 1, &(struct ibv_wc){ 0 });
}

void send_unawaited(struct pair *pair)
{
	fail(pair, connect_and_try(pair, IBV_WR_SEND));
}

/* On iWARP, writes succeed until the end of the connection is known. */
void write_to_nobody(struct pair *pair)
{
	uint64_t deadline = ibtap_now() + PATIENCE_NS;
	int status = IBV_WC_SUCCESS;
	struct request write;

	write = connect_and_try(pair, IBV_WR_RDMA_WRITE);
	/* siw never completes a write that comes after the end, but it flushes this. */
	if (is_iwarp(&pair->port))
		post_receive(&pair->near, SMALL);
	NEED(!ibv_destroy_qp(pair->far.qp));
	while (status == IBV_WC_SUCCESS && ibtap_now() < deadline) {
		if (post(pair, write))
			return NEED(errno == ENOTCONN);
		status = next_status(&pair->near);
		usleep(1000);
	}
	if (status == IBV_WC_SUCCESS || status == NO_COMPLETION)
		exit(SCENARIO_UNPUNISHED);
}

/* The median over rounds of small writes, of which only the calls are timed. */
void time_posts(struct pair *pair)
{
	static uint64_t times[TIMED_ROUNDS];
	struct request write;
	uint64_t deadline;
	size_t rounds = 0;

	connect_pair(pair);
	write = request_of(pair, IBV_WR_RDMA_WRITE, SMALL);
	deadline = ibtap_now() + NS_PER_SECOND;
	do {
		uint64_t start = ibtap_now();

		for (int i = 1; i <= TIMED_POSTS; i++) {
			write.is_unsignaled = i < TIMED_POSTS;
			NEED(!post(pair, write));
		}
		times[rounds++] = ibtap_now() - start;
		expect_success(&pair->near);
	} while (rounds < TIMED_ROUNDS && ibtap_now() < deadline);
	sort_numbers(times, rounds);
	printf("cost %" PRIu64 "\n", times[rounds / 2] / TIMED_POSTS);
}
