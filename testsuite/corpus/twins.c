/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Synthetic look-alikes for the causes that the lab has none for. Each function writes a trace that
 * is just within a limit, and gets no finding; or with `excess` 1, just past it.
 */
#include "analysis/analysis.h"
#include "analysis/script.h"
#include "lib/tap.h"

static struct trace trace;
static struct actor near, far;

/* Emits the write that was begun, with wr_id 1, and its completion. */
static void finish_write(bool fails, uint32_t status)
{
	emit(&near);
	if (fails)
		complete_badly(&near, 1, status);
	else
		complete_write(&near, 1);
}

static void finish_or_refuse(bool is_refused)
{
	emit(&near);
	if (is_refused)
		refuse(&near, EINVAL, 0, 1);
	else
		complete_write(&near, 1);
}

static void begin_write(uint32_t flags, uint32_t length)
{
	begin_post(&near, IBTAP_WR_RDMA_WRITE, 1, SIGNALED | flags, length);
}

static void write_to_end_of_mr(uint32_t excess)
{
	start_pair(&near, &far);
	begin_write(0, 64);
	SET(send, remote_addr, BASE + MR_SIZE - 64 + excess);
	finish_write(excess, IBTAP_STATUS_REM_ACCESS_ERR);
}

static void write_from_end_of_mr(uint32_t excess)
{
	struct ibtap_sge sge = { BASE + MR_SIZE - 64 + excess, 64, NEAR_KEY };

	start_pair(&near, &far);
	begin_write(0, 64);
	ibtap_record_set_tail(&record, &sge, sizeof(sge));
	finish_write(excess, IBTAP_STATUS_LOC_PROT_ERR);
}

static void register_far(uint32_t key, uint32_t pd, uint32_t access)
{
	begin(&far, IBTAP_EVENT_mr_reg);
	SET(mr, iova, BASE);
	SET(mr, length, MR_SIZE);
	SET(mr, pd, pd);
	SET(mr, lkey, key);
	SET(mr, rkey, key);
	SET(mr, access, access);
	emit(&far);
}

static void write_with_key(uint32_t key, bool fails)
{
	begin_write(0, 64);
	SET(send, rkey, key);
	finish_write(fails, IBTAP_STATUS_REM_ACCESS_ERR);
}

static void write_with_least_rights(uint32_t excess)
{
	start_pair(&near, &far);
	register_far(0x300, 1, IBTAP_ACCESS_LOCAL_WRITE | (excess ? 0 : IBTAP_ACCESS_REMOTE_WRITE));
	write_with_key(0x300, excess);
}

static void write_to_memory_of_two_pds(uint32_t excess)
{
	start_pair(&near, &far);
	register_far(0x300, 2, ALL_RIGHTS);
	write_with_key(excess ? 0x300 : FAR_KEY, excess);
}

static void write_with_newest_key(uint32_t excess)
{
	start_process(&far, UINT32_MAX);
	start_pair(&near, &far);
	register_far(0x300, 1, ALL_RIGHTS);
	write_with_key(0x300 + (excess << 8), excess);
}

static void write_inline(uint32_t excess)
{
	start_pair(&near, &far);
	begin_write(IBTAP_SEND_INLINE, 64 + excess);
	finish_or_refuse(excess);
}

static void write_with_all_sges(uint32_t excess)
{
	start_pair(&near, &far);
	begin_write(0, 64);
	SET(send, num_sge, 1 + excess);
	finish_or_refuse(excess);
}

/* A receive may come before the connection, and a send may not. */
static void post_in_init(uint32_t excess)
{
	mr(&near, IBTAP_EVENT_mr_reg, NEAR_KEY, BASE);
	qp(&near, IBTAP_EVENT_qp_create);
	move(&near, IBTAP_QPS_INIT);
	post_receive(&near, 2, 64);
	if (excess) {
		begin_write(0, 64);
		finish_or_refuse(true);
	}
}

static void fill_send_queue(uint32_t excess)
{
	start_pair(&near, &far);
	for (uint32_t i = 0; i < DEPTH + excess; i++)
		post_write(&near, i, SIGNALED);
	if (excess)
		refuse(&near, ENOMEM, 0, 1);
	for (uint32_t i = 0; i < DEPTH; i++)
		complete_write(&near, i);
}

static void fill_receive_queue(uint32_t excess)
{
	start_pair(&near, &far);
	for (uint32_t i = 0; i < DEPTH + excess; i++)
		post_receive(&near, i, 64);
	if (!excess)
		return;
	begin(&near, IBTAP_EVENT_post_refused);
	SET(refusal, qp_num, near.qp_num);
	SET(refusal, queue, IBTAP_QUEUE_RECV);
	SET(refusal, error, ENOMEM);
	SET(refusal, index, 0);
	SET(refusal, requests, 1);
	emit(&near);
}

static void connect_with_read_depths(uint32_t sent, uint32_t accepted)
{
	start_pair(&near, &far);
	begin_connection(&near, &far);
	SET(qp_change, max_rd_atomic, sent);
	emit(&near);
	begin_connection(&far, &near);
	SET(qp_change, max_dest_rd_atomic, accepted);
	emit(&far);
}

/* UC has writes, and no reads. */
static void reach_memory_on_uc(uint32_t excess)
{
	near.qp_type = far.qp_type = IBTAP_QPT_UC;
	start_pair(&near, &far);
	begin_post(&near, excess ? IBTAP_WR_RDMA_READ : IBTAP_WR_RDMA_WRITE, 1, SIGNALED, 64);
	finish_or_refuse(excess);
}

/* The two settings disagree in both traces. */
static void read_at_depth_of_peer(uint32_t excess)
{
	connect_with_read_depths(8, 2);
	for (uint32_t i = 0; i < 2 + excess; i++)
		post(&near, IBTAP_WR_RDMA_READ, i, SIGNALED, 64);
	if (excess)
		return complete_badly(&near, 0, IBTAP_STATUS_REM_INV_REQ_ERR);
	for (uint32_t i = 0; i < 2; i++)
		complete(&near, i, IBTAP_WC_RDMA_READ);
}

static void register_to_limit(uint32_t excess)
{
	begin(&near, IBTAP_EVENT_mr_reg);
	SET(mr, iova, BASE);
	SET(mr, length, (16 + excess) * MR_SIZE);
	SET(mr, pd, 1);
	SET(mr, memlock_limit, 16 * MR_SIZE);
	SET(mr, pinned, 0);
	SET(mr, error, excess ? ENOMEM : 0);
	emit(&near);
}

static const struct {
	const char *cause;
	void (*write)(uint32_t excess);
} twins[] = {
	{ "remote-out-of-range", write_to_end_of_mr },
	{ "local-out-of-range", write_from_end_of_mr },
	{ "remote-no-access", write_with_least_rights },
	{ "rkey-wrong-pd", write_to_memory_of_two_pds },
	{ "rkey-unknown", write_with_newest_key },
	{ "inline-too-large", write_inline },
	{ "too-many-sge", write_with_all_sges },
	{ "wrong-qp-state", post_in_init },
	{ "send-queue-full", fill_send_queue },
	{ "receive-queue-full", fill_receive_queue },
	{ "request-not-allowed", reach_memory_on_uc },
	{ "read-depth-mismatch", read_at_depth_of_peer },
	{ "memlock-limit", register_to_limit },
};

/* The cause of the trace's one finding, or else how many it has. */
static const char *judge(void (*write)(uint32_t excess), uint32_t excess)
{
	static char verdict[64];
	struct analysis *analysis;

	open_script(&trace, NULL, "one", 0);
	near = (struct actor){ &trace, 10, 10, 17, 1, "mlx5_0", IBTAP_QPT_RC };
	far = (struct actor){ &trace, 20, 20, 18, 1, "mlx5_0", IBTAP_QPT_RC };
	write(excess);
	must(ibtap_writer_close(trace.writer));
	must(analysis_run(&analysis, (const char *[]){ trace.file.path }, 1, NULL));
	if (analysis->findings.count == 1)
		snprintf(verdict, sizeof(verdict), "%s", analysis->findings.at[0]->cause);
	else
		snprintf(verdict, sizeof(verdict), "%zu findings", analysis->findings.count);
	analysis_free(analysis);
	close(trace.file.fd);
	return verdict;
}

int main(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(twins); i++) {
		is_text(judge(twins[i].write, 1), twins[i].cause, twins[i].cause);
		is_text(judge(twins[i].write, 0), "0 findings", "... and its look-alike is silent");
	}
	return done_testing();
}
