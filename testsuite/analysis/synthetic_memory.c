/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Synthetic races, and what looks like them. */
#include "analysis/expect.h"
#include "util/ranges.h"

enum {
	READ = IBTAP_WR_RDMA_READ,
	WRITE = IBTAP_WR_RDMA_WRITE,
	ADD = IBTAP_WR_ATOMIC_FETCH_AND_ADD,
	FENCED = SIGNALED | IBTAP_SEND_FENCE,
	ELSEWHERE = 0x900000, /* where far's MR is in its process */
};

static struct actor near2, far2;
static uint32_t size;

static void register_at(const struct actor *actor, enum ibtap_event_type type, uint32_t key,
			uint64_t addr)
{
	begin(actor, type);
	SET(mr, addr, addr);
	SET(mr, iova, BASE);
	SET(mr, length, MR_SIZE);
	SET(mr, pd, 1);
	SET(mr, lkey, key);
	SET(mr, rkey, key);
	SET(mr, access, ALL_RIGHTS);
	emit(actor);
}

/* Two processes with two connections. With a skew, they are on two hosts. */
static void start_two(int64_t skew)
{
	start();
	size = 64;
	far.device = "mlx5_1";
	far.address = 2;
	if (skew)
		open_script(far.trace = &traces[1], NULL, "two", skew);
	near2 = near;
	far2 = far;
	near2.qp_num += 2;
	far2.qp_num += 2;
	register_at(&near, IBTAP_EVENT_mr_reg, NEAR_KEY, BASE);
	register_at(&far, IBTAP_EVENT_mr_reg, FAR_KEY, ELSEWHERE);
	connect_pair(&near, &far);
	connect_pair(&near2, &far2);
}

/* The offsets are into the poster's MR and into its peer's. */
static void request(const struct actor *actor, uint32_t opcode, uint64_t wr_id, uint32_t flags,
		    uint32_t local, uint32_t remote)
{
	bool is_near = actor->pid == near.pid;

	begin_post(actor, opcode, wr_id, flags, size);
	SET(send, rkey, is_near ? FAR_KEY : NEAR_KEY);
	SET(send, remote_addr, BASE + remote);
	record.send.sges[0] =
		(struct ibtap_sge){ BASE + local, size, is_near ? NEAR_KEY : FAR_KEY };
	emit(actor);
}

static void poll_in_vain(const struct actor *actor, int ms)
{
	for (int i = 0; i < 3; i++) {
		now += ms * MS / 3;
		begin(actor, IBTAP_EVENT_empty_polls);
		SET(cq_call, cq, 1);
		SET(cq_call, count, 1);
		emit(actor);
	}
}

static void message(const struct actor *from, const struct actor *to)
{
	post_receive(to, 70, 8);
	post(from, IBTAP_WR_SEND, 71, SIGNALED | IBTAP_SEND_INLINE, 8);
	complete(to, 70, IBTAP_WC_RECV);
	complete(from, 71, IBTAP_WC_SEND);
}

/* The specification's table, for requests that share their local bytes, or else their remote ones.
 */
static void ordering(void)
{
	static const uint32_t opcodes[] = { WRITE, READ, ADD };
	char got[2][2][10] = { 0 };

	for (int i = 0; i < 2 * 2 * 9; i++) {
		bool is_remote = i / 18, is_fenced = i / 9 % 2;

		start_two(0);
		size = 8;
		request(&near, opcodes[i % 9 / 3], 1, SIGNALED, 0, 0);
		request(&near, opcodes[i % 3], 2, is_fenced ? FENCED : SIGNALED, is_remote * 64,
			!is_remote * 64);
		complete_write(&near, 1);
		complete_write(&near, 2);
		analyse();
		got[is_remote][is_fenced][i % 9] = result->findings.count ? 'x' : '.';
	}
	is_text(got[0][0], "...x..x..",
		"a write may send what an earlier read or atomic has yet to bring");
	is_text(got[1][0], "...x.xx..",
		"a write or an atomic may pass a read, and a write an atomic");
	is_text(got[0][1], ".........", "a fence orders the local bytes");
	is_text(got[1][1], ".........", "... and the remote bytes");

	start_two(0);
	request(&near, READ, 1, 0, 0, 0);
	request(&near, WRITE, 2, IBTAP_SEND_FENCE, 512, 512);
	request(&near, WRITE, 3, SIGNALED, 0, 128);
	complete_write(&near, 3);
	expect("an earlier request's fence holds for those behind it", "", "");
}

static void two_reads(uint32_t first_flags, uint32_t local, uint32_t remote)
{
	request(&near, READ, 1, first_flags, 0, 0);
	request(&near2, READ, 2, SIGNALED, local, remote);
}

static void finish_in_order(void)
{
	complete(&near, 1, IBTAP_WC_RDMA_READ);
	complete(&near2, 2, IBTAP_WC_RDMA_READ);
}

static void two_qps(void)
{
	start_two(0);
	two_reads(SIGNALED, 48, 512);
	finish_in_order();
	expect("two reads share some bytes", "buffer-race inferred",
	       "the same 16 bytes at 0x000000100030");

	start_two(0);
	two_reads(SIGNALED, 0, 512);
	complete(&near2, 2, IBTAP_WC_RDMA_READ);
	complete(&near, 1, IBTAP_WC_RDMA_READ);
	expect("one overtakes the other", "buffer-race observed", "The earlier one landed last");

	start_two(0);
	two_reads(SIGNALED, 64, 512);
	finish_in_order();
	expect("their bytes adjoin", "", "");

	start_two(0);
	two_reads(SIGNALED, 16, 16);
	finish_in_order();
	expect("they bring the same bytes to the same place", "", "");

	start_two(0);
	size = 8;
	two_reads(SIGNALED, 0, 512);
	finish_in_order();
	expect("they are flags", "", "");

	start_two(0);
	size = 8;
	two_reads(SIGNALED, 0, 512);
	complete(&near2, 2, IBTAP_WC_RDMA_READ);
	poll_in_vain(&near, 300);
	complete(&near, 1, IBTAP_WC_RDMA_READ);
	expect("... and one lands much later", "buffer-race observed",
	       "The earlier one landed last");

	start_two(0);
	request(&near, READ, 1, 0, 0, 0);
	request(&near, READ, 3, SIGNALED, 1024, 1024);
	complete(&near, 3, IBTAP_WC_RDMA_READ);
	request(&near2, READ, 2, SIGNALED, 0, 512);
	complete(&near2, 2, IBTAP_WC_RDMA_READ);
	expect("an unsignaled read is done once a later one is", "", "");

	start_two(0);
	request(&near, WRITE, 1, 0, 0, 0);
	now += 100 * MS;
	request(&near2, READ, 2, SIGNALED, 0, 512);
	complete(&near2, 2, IBTAP_WC_RDMA_READ);
	request(&near, WRITE, 3, SIGNALED, 1024, 1024);
	complete_write(&near, 3);
	expect("an unsignaled write is long past", "", "");

	start_two(0);
	two_reads(SIGNALED, 0, 512);
	lose(&near, IBTAP_RING_DATA);
	finish_in_order();
	expect("events are lost meanwhile", "", "");
}

/* The target forwards what was written to it, before the writer has polled. */
static void forward(int64_t skew, int writer_waits_ms)
{
	start_two(skew);
	message(&near, &far);
	message(&far, &near);
	request(&near, WRITE, 1, SIGNALED, 0, 0);
	now += MS;
	request(&far2, WRITE, 2, SIGNALED, 0, 512);
	complete_write(&far2, 2);
	poll_in_vain(&near, writer_waits_ms);
	complete_write(&near, 1);
}

static void two_processes(void)
{
	forward(0, 9);
	expect("a target sees the data before the writer has its completion", "", "");
	forward(0, 300);
	expect("the write was held up", "buffer-race inferred",
	       "the same 64 bytes at 0x000000900000");
	forward(5 * NS_PER_SECOND, 9);
	expect("the first, on two hosts whose clocks differ", "", "");
	forward(5 * NS_PER_SECOND, 300);
	expect("the second, likewise", "buffer-race inferred", "on two");

	start_two(0);
	request(&near, WRITE, 1, SIGNALED, 0, 0);
	message(&far2, &near2);
	request(&near2, READ, 2, SIGNALED, 0, 512);
	complete(&near2, 2, IBTAP_WC_RDMA_READ);
	complete_write(&near, 1);
	expect("a reply tells that a buffer is free", "", "");
}

static void race_in(int races, int rounds)
{
	start_two(0);
	for (int i = 0; i < rounds; i++) {
		two_reads(SIGNALED, i % (rounds / races) ? 64 : 0, 512);
		finish_in_order();
	}
	analyse();
}

static void habits(void)
{
	race_in(100, 100);
	is(result->findings.count == 1 ? result->findings.at[0]->severity : SEVERITY_NONE,
	   SEVERITY_MINOR, "a race in each round is a habit");
	race_in(10, 100);
	is(result->findings.count == 1 ? result->findings.at[0]->severity : SEVERITY_NONE,
	   SEVERITY_FAILURE, "one in ten is a failure");
	is(result->findings.at[0]->count, 10, "... and each is counted");

	start_two(0);
	for (int i = 0; i < 16; i++)
		request(i < 8 ? &near : &near2, READ, i, SIGNALED, i % 8 * 64, i * 64);
	for (int i = 16; i--;)
		complete(i < 8 ? &near : &near2, i ^ 7, IBTAP_WC_RDMA_READ);
	analyse();
	is(result->findings.count == 1 ? result->findings.at[0]->severity : SEVERITY_NONE,
	   SEVERITY_FAILURE, "eight reads that time out at once are no habit");
}

static void deregistrations(void)
{
	start_two(0);
	request(&near, WRITE, 1, SIGNALED, 0, 0);
	register_at(&near, IBTAP_EVENT_mr_dereg, NEAR_KEY, BASE);
	poll_in_vain(&near, 3);
	complete_write(&near, 1);
	expect("an MR goes under a write, which succeeds", "buffer-race observed",
	       "deregistered an MR while an RDMA_WRITE");

	start_two(0);
	request(&near, READ, 1, SIGNALED, 0, 0);
	register_at(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, ELSEWHERE);
	complete(&near, 1, IBTAP_WC_RDMA_READ);
	expect("a peer's MR goes under a read", "buffer-race inferred",
	       "deregistered an MR while an RDMA_READ");

	start_two(0);
	request(&near, WRITE, 1, SIGNALED, 0, 0);
	register_at(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, ELSEWHERE);
	complete_write(&near, 1);
	expect("the peer may have seen the data of a write", "", "");

	start_two(0);
	request(&near, WRITE, 1, 0, 0, 0);
	register_at(&near, IBTAP_EVENT_mr_dereg, NEAR_KEY, BASE);
	qp(&near, IBTAP_EVENT_qp_destroy);
	expect("a program ends with an unsignaled write behind it", "", "");
}

/* Seeded: the tree finds what a plain search does. */
static void tree(void)
{
	static struct range all[300];
	static bool is_in[ARRAY_SIZE(all)];
	struct range *found[ARRAY_SIZE(all)];
	struct ranges ranges = { 0 };
	unsigned int seed = 1, wrong = 0;

	for (int step = 0; step < 20000; step++) {
		size_t i = rand_r(&seed) % ARRAY_SIZE(all), wanted = 0, count;
		uint64_t start = rand_r(&seed) % 2000,
			 end = start + 1 + rand_r(&seed) % (step % 9 ? 20 : 900);

		count = ranges_find(&ranges, start, end, found, ARRAY_SIZE(found));
		for (size_t other = 0; other < ARRAY_SIZE(all); other++)
			wanted += is_in[other] && all[other].start < end && all[other].end > start;
		wrong += count != wanted;
		while (count--)
			wrong += found[count]->start >= end || found[count]->end <= start;
		if (is_in[i])
			ranges_remove(&ranges, &all[i]);
		all[i] = (struct range){ .start = start, .end = end };
		if ((is_in[i] = step % 5))
			ranges_add(&ranges, &all[i]);
	}
	is(wrong, 0, "the tree of ranges agrees with a plain search");
}

int main(void)
{
	ordering();
	two_qps();
	two_processes();
	habits();
	deregistrations();
	tree();
	analysis_free(result);
	return done_testing();
}
