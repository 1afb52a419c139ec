/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes a large synthetic trace, for the tests of scale and robustness, and for the benchmark. */
#include "analysis/chaos.h"
#include "analysis/churn.h"

static struct trace trace;
static struct actor near = { &trace, 10, 10, 17, 1, "mlx5_0", IBTAP_QPT_RC },
		    far = { &trace, 20, 20, 18, 1, "mlx5_0", IBTAP_QPT_RC };

/* Eight writes in flight. */
static void traffic(uint64_t events)
{
	start_pair(&near, &far);
	for (uint64_t i = 0; i < events / 2 + 8; i++) {
		if (i < events / 2)
			post_write(&near, i, SIGNALED);
		now += random_below(256);
		if (i >= 8)
			complete_write(&near, i - 8);
	}
}

/* Reads into buffers of their own, on 16 QPs, so many in flight. */
static void read_into_pool(uint64_t count, uint64_t depth)
{
	for (int i = 0; i < 16; i++) {
		near.qp_num = 100 + i;
		far.qp_num = 200 + i;
		connect_pair(&near, &far);
	}
	for (uint64_t i = 0; i < count + depth; i++) {
		near.qp_num = 100 + i % 16;
		if (i >= depth)
			complete(&near, i - depth, IBTAP_WC_RDMA_READ);
		if (i >= count)
			continue;
		begin_post(&near, IBTAP_WR_RDMA_READ, i, SIGNALED, 64);
		record.send.remote_addr = record.send.sges[0].addr +=
			i * 1000003 % (2 * depth) * 64;
		emit(&near);
	}
}

static void pool(uint64_t events)
{
	read_into_pool(events / 2, 256);
}

static void in_flight(uint64_t count)
{
	read_into_pool(count, count / 16 * 16);
}

static void live_mrs(uint64_t count)
{
	for (uint64_t i = 0; i < count; i++)
		mr(&far, IBTAP_EVENT_mr_reg, 0x1000 + i, BASE + i * MR_SIZE);
	traffic(count);
}

static void passing_mrs(uint64_t count)
{
	for (uint64_t i = 0; i < count; i++) {
		mr(&far, IBTAP_EVENT_mr_reg, 0x1000 + i, BASE);
		mr(&far, IBTAP_EVENT_mr_dereg, 0x1000 + i, BASE);
	}
}

static void qps(uint64_t count)
{
	start_pair(&near, &far);
	for (uint64_t i = 0; i < 10 * count; i++) {
		near.qp_num = 100 + 2 * (i % (count / 2));
		far.qp_num = near.qp_num + 1;
		if (i < count / 2)
			connect_pair(&near, &far);
		post_write(&near, i, SIGNALED);
		complete_write(&near, i);
	}
}

static void connections(uint64_t count)
{
	for (uint64_t i = 0; i < count; i++)
		come_and_go(near, far, i);
}

/* What a flight recorder keeps of such connections once their control events are gone. */
static void strangers(uint64_t count)
{
	for (uint64_t i = 0; i < count; i++) {
		near.qp_num = 1000 + 2 * (i % 8000000);
		far.qp_num = near.qp_num + 1;
		post_receive(&far, 1, 64);
		post_receive(&far, 2, 64);
		post(&near, IBTAP_WR_SEND, 1, SIGNALED, 64);
		complete(&far, 1, IBTAP_WC_RECV);
		complete(&near, 1, IBTAP_WC_SEND);
	}
	lose(&near, IBTAP_RING_CONTROL);
}

/* As the puller writes 128 rings that each have a request now and then: a block for each, at every
 * flush. */
static void blocks(uint64_t count)
{
	for (uint64_t block = 0; block < count; block++) {
		uint32_t ring = block % 128;

		near.qp_num = 100 + ring;
		begin_post(&near, IBTAP_WR_RDMA_WRITE, block, SIGNALED, 64);
		must(ibtap_writer_add(trace.writer, 1 + ring, &record.head));
		begin_completion(&near, block, IBTAP_STATUS_SUCCESS);
		SET(completion, opcode, IBTAP_WC_RDMA_WRITE);
		must(ibtap_writer_add(trace.writer, 1 + ring, &record.head));
		if (ring == 127) {
			must(ibtap_writer_flush(trace.writer));
			now += 200 * MS;
		}
	}
}

static void chaos(uint64_t seed)
{
	write_chaos(&near, &far, seed);
}

/* So many other notices come before the one of an early end. */
static void early_end(uint64_t count)
{
	start_process(&near, 0);
	for (uint64_t i = 0; i <= count; i++) {
		char text[32];

		ibtap_record_init(&record, IBTAP_EVENT_notice, IBTAP_SIDE_USER, now += US);
		SET(notice, kind, i < count ? IBTAP_NOTICE_LEFT_OUT : IBTAP_NOTICE_ENDED_EARLY);
		ibtap_record_set_tail(&record, text, sprintf(text, "notice %" PRIu64, i));
		emit(&near);
	}
}

static void rude_names(uint64_t unused)
{
	(void)unused;
	begin(&near, IBTAP_EVENT_completion);
	strcpy(record.head.origin.owner, "a\"\033[2J\n\t\xff%s");
	strcpy(record.head.origin.device, "\033]0;\\");
	SET(completion, qp_num, 17);
	SET(completion, status, IBTAP_STATUS_GENERAL_ERR);
	emit(&near);
}

/* Three owners whose names take five, six and eight cells of a terminal. */
static void wide_names(uint64_t unused)
{
	static const char *const names[] = { "plain", "größer", "训练任务" };

	(void)unused;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++, near.pid++, near.qp_num++) {
		begin_post(&near, IBTAP_WR_SEND, 1, SIGNALED, 64);
		strcpy(record.head.origin.owner, names[i]);
		emit(&near);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*write)(uint64_t number);
	} kinds[] = { { "traffic", traffic },	      { "live-mrs", live_mrs },
		      { "passing-mrs", passing_mrs }, { "qps", qps },
		      { "connections", connections }, { "strangers", strangers },
		      { "blocks", blocks },	      { "chaos", chaos },
		      { "rude-names", rude_names },   { "wide-names", wide_names },
		      { "early-end", early_end },     { "pool", pool },
		      { "in-flight", in_flight } };

	for (size_t i = 0; argc == 4 && i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(argv[1], kinds[i].name)) {
			open_script(&trace, argv[3], argv[3], 0);
			kinds[i].write(strtoull(argv[2], NULL, 0));
			must(ibtap_writer_close(trace.writer));
			return 0;
		}
	fputs("Usage: make_trace KIND NUMBER FILE\nKIND is one of:", stderr);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		fprintf(stderr, " %s", kinds[i].name);
	fputc('\n', stderr);
	return 2;
}
