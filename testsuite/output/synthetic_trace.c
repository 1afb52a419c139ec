/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Writes a synthetic trace with known contents.
 * Usage: synthetic_trace OUT QPS WRITES FAILING_QPS [NAME]
 *
 * QPs from 100 on take turns at writes of 4096 bytes: one starts every 10 us, from 1 ms on, and
 * takes 5 us. After a quarter of the writes 77 events are lost. After three quarters the first
 * FAILING_QPS get an error each, and stop. One more write never completes. QP 99 is a program's,
 * and not visible. NAME is that of the host, the device and the owner, and starts a notice.
 */
#include "trace/synthetic.h"

#define START NS_PER_SECOND
#define KERNEL_DATA 0xffff888012340000
#define KERNEL_CODE 0xffffffffc0abc123
#define DMA_ADDRESS 0xfedc1000

enum {
	FIRST_QP = 100,
	PERIOD = 10000,
	LATENCY = 5000,
};

static struct ibtap_writer *writer;
static union ibtap_any_record record;
static const char *name = "synthetic";

static void add(void)
{
	ibtap_set_name(record.head.origin.device, name, SIZE_MAX);
	ibtap_set_name(record.head.origin.owner, name, SIZE_MAX);
	must(ibtap_writer_add(writer, 0, &record.head));
}

static void add_objects(uint32_t qps)
{
	const uint64_t stack[] = { KERNEL_CODE };
	char text[IBTAP_TEXT_MAX];

	for (uint32_t i = 0; i < qps; i++) {
		make_qp(&record, IBTAP_EVENT_qp_existing, START, FIRST_QP + i);
		IBTAP_SET(&record.qp, qp, state, IBTAP_QPS_RTS);
		add();
	}
	make_qp(&record, IBTAP_EVENT_qp_create, START, FIRST_QP - 1);
	record.head.origin.pid = 42;
	add();
	start_record(&record, IBTAP_EVENT_mr_reg, START);
	IBTAP_SET(&record.mr, mr, lkey, 0x1234);
	ibtap_record_set_tail(&record, stack, sizeof(stack));
	add();
	start_record(&record, IBTAP_EVENT_notice, START);
	IBTAP_SET(&record.notice, notice, kind, IBTAP_NOTICE_NOT_VISIBLE);
	snprintf(text, sizeof(text), "%s: read fault at %lx", name, KERNEL_DATA);
	ibtap_record_set_tail(&record, text, strlen(text));
	add();
}

static void add_loss(uint64_t ts)
{
	start_record(&record, IBTAP_EVENT_loss, ts);
	IBTAP_SET(&record.loss, loss, count, 77);
	IBTAP_SET(&record.loss, loss, since, ts - PERIOD);
	IBTAP_SET(&record.loss, loss, ring, IBTAP_RING_DATA);
	add();
}

static void add_write(uint64_t ts, uint32_t qp_num, uint64_t wr_id)
{
	make_post(&record, ts, qp_num, wr_id);
	record.send.remote_addr = DMA_ADDRESS;
	add();
}

int main(int argc, char **argv)
{
	struct ibtap_host host = { .kernel = "0.0", .start = { START, 86400 * NS_PER_SECOND } };
	uint64_t qps, writes, failing, failed = 0, ts = START + NS_PER_MS;

	if (argc < 5)
		return 2;
	qps = strtoull(argv[2], NULL, 0);
	writes = strtoull(argv[3], NULL, 0);
	failing = strtoull(argv[4], NULL, 0);
	if (failing >= qps)
		return 2;
	if (argc > 5)
		name = argv[5];
	snprintf(host.name, sizeof(host.name), "%s", name);
	must(ibtap_writer_open(&writer, argv[1], &host));
	add_objects(qps);
	for (uint64_t i = 0; i < writes; i++, ts += PERIOD) {
		bool fails = i >= writes / 4 * 3 && failed < failing;
		uint32_t qp_num = FIRST_QP + failed + (fails ? 0 : i % (qps - failed));

		if (i == writes / 4)
			add_loss(ts);
		add_write(ts, qp_num, KERNEL_DATA + i * 8);
		make_completion(&record, ts + LATENCY, qp_num, KERNEL_DATA + i * 8,
				fails ? IBTAP_STATUS_REM_ACCESS_ERR : IBTAP_STATUS_SUCCESS);
		add();
		failed += fails;
	}
	add_write(ts, FIRST_QP + qps - 1, KERNEL_DATA + writes * 8);
	must(ibtap_writer_close(writer));
	return 0;
}
