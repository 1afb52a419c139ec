/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Synthetic runs that are slow, each with its fix and its healthy look-alikes. A simulated link
 * gives the times, so each finding's saving can be held against the run with the fix.
 */
#include "analysis/diff.h"
#include "analysis/script_time.h"

enum {
	CARDS = 16,
	IN_FLIGHT_MAX = 128,
	LARGE = 1 << 20,
};

/* One flow's requests. The defaults are writes that do not adjoin, and a link with no limit. */
struct stream {
	uint32_t opcode, size, stride, cycle; /* the last is where the addresses start again */
	uint64_t count, window, read_depth;
	uint64_t round_trip, on_link, first_delay, idle, nap, registering;
};

static uint64_t began_ts;

static void post_next(const struct actor *actor, const struct stream *stream, uint64_t number)
{
	uint64_t offset =
		number * (stream->stride ?: 2 * stream->size) % (stream->cycle ?: UINT32_MAX);

	begin_post(actor, stream->opcode, number, SIGNALED, stream->size);
	SET(send, remote_addr, BASE + offset);
	record.send.sges[0].addr += offset;
	emit(actor);
}

static void await(const struct actor *actor, const struct stream *stream, uint64_t due)
{
	uint64_t from = now;

	if (due <= now)
		return;
	now = stream->nap ? now + (due - now + stream->nap - 1) / stream->nap * stream->nap : due;
	poll_wait(actor, now - from, stream->nap);
}

static void run_stream(const struct actor *actor, const struct stream *stream)
{
	uint64_t due[IN_FLIGHT_MAX] = { 0 }, link_free = now + stream->first_delay,
		 depth = stream->read_depth ?: IN_FLIGHT_MAX;

	for (uint64_t posted = 0, done = 0; done < stream->count; done++) {
		for (; posted < stream->count && posted < done + (stream->window ?: 1); posted++) {
			now += stream->idle;
			if (stream->registering)
				register_memory(actor, stream->registering);
			post_next(actor, stream, posted);
			link_free =
				MAX(MAX(link_free, now),
				    posted >= depth ? due[(posted - depth) % IN_FLIGHT_MAX] : 0) +
				stream->on_link;
			due[posted % IN_FLIGHT_MAX] = link_free + stream->round_trip;
		}
		await(actor, stream, due[done % IN_FLIGHT_MAX]);
		complete(actor, done, stream->opcode ? IBTAP_WC_RDMA_READ : IBTAP_WC_RDMA_WRITE);
		if (stream->registering)
			deregister_memory(actor, stream->registering);
	}
}

static void start_stream(const struct stream *stream, uint32_t activity)
{
	start_processes();
	begin_change(&near, IBTAP_QPS_RTS);
	SET(qp_change, max_rd_atomic, stream->read_depth ?: 16);
	emit(&near);
	show_state(&near, activity);
	began_ts = now;
	run_stream(&near, stream);
}

#define STREAM(...) start_stream(&(struct stream){ __VA_ARGS__ }, IBTAP_ACTIVITY_NAPPING)
#define READS .opcode = IBTAP_WR_RDMA_READ

/* Of the latest slow run. */
static uint64_t predicted_ns, slow_ns;

static void expect_slow(const char *name, const char *wanted, const char *words)
{
	slow_ns = now - began_ts;
	expect(name, wanted, words);
	predicted_ns = result->findings.count ? result->findings.at[0]->saving_ns : 0;
}

static void expect_fixed(void)
{
	uint64_t saved = slow_ns - (now - began_ts);

	expect("... and with its fix, no finding", "", "");
	if (!ok(5 * predicted_ns >= 4 * saved && 5 * predicted_ns <= 6 * saved,
		"... which saves what was predicted"))
		fprintf(stderr, "# predicted %" PRIu64 ", saved %" PRIu64 "\n", predicted_ns,
			saved);
}

static void depths(void)
{
	STREAM(READS, .size = 4096, .count = 640, .window = 32, .read_depth = 1, .round_trip = MS);
	expect_slow("one read in flight", "depth-limited inferred",
		    "max_rd_atomic let only 1 read");
	STREAM(READS, .size = 4096, .count = 640, .window = 32, .read_depth = 16, .round_trip = MS);
	expect_fixed();
	STREAM(READS, .size = 4096, .count = 2000, .window = 32, .read_depth = 4, .round_trip = MS);
	expect_slow("four reads in flight", "depth-limited inferred", "let only 4 reads");
	STREAM(READS, .size = 4096, .count = 2000, .window = 32, .read_depth = 16,
	       .round_trip = MS);
	expect_fixed();
	STREAM(.size = 4096, .count = 2000, .window = 4, .round_trip = MS);
	expect_slow("four writes in flight", "depth-limited inferred", "only 4 requests in flight");
	STREAM(.size = 4096, .count = 2000, .window = 64, .round_trip = MS);
	expect_fixed();
	STREAM(READS, .size = 4096, .count = 640, .read_depth = 1, .round_trip = MS);
	expect("a latency test", "", "");
	STREAM(.size = 4096, .count = 2000, .window = 4, .on_link = 250 * US,
	       .first_delay = 300 * US);
	expect("a full link, where even the first request was held up", "", "");
	STREAM(.size = 4096, .count = 2000, .window = 4, .on_link = 250 * US,
	       .round_trip = 10 * US);
	expect("a few requests that keep a slow link busy", "", "");
	STREAM(READS, .size = 16 * LARGE, .count = 200, .window = 32, .read_depth = 1,
	       .on_link = 1350 * US, .round_trip = 5 * US);
	expect("one large read in flight fills the port", "", "");
}

static void sizes(void)
{
	STREAM(.size = 256, .stride = 256, .count = 2000, .round_trip = 200 * US);
	expect_slow("adjoining writes", "small-requests inferred", "2000 requests of 256 B");
	STREAM(.size = 512000, .count = 1, .on_link = 41 * US, .round_trip = 200 * US);
	expect_fixed();
	STREAM(.size = 256, .stride = 256, .count = 8000, .window = 4, .round_trip = 200 * US);
	expect("... also where few are in flight", "small-requests inferred", "8000 requests");
	STREAM(.size = 256, .stride = 256, .cycle = 4096, .count = 2000, .round_trip = 200 * US);
	expect("a benchmark of small messages", "", "");
	STREAM(.size = 256, .stride = 256, .count = 2000, .round_trip = 200 * US, .idle = 2 * MS);
	expect("a log that is written as it grows", "", "");
}

static void pollers(void)
{
	STREAM(.size = 4096, .count = 400, .round_trip = 8 * US, .nap = MS);
	expect_slow("a poller that sleeps", "slow-poller inferred", "sleeps about 1.00 ms");
	STREAM(.size = 4096, .count = 400, .round_trip = 8 * US);
	expect_fixed();
	STREAM(.size = 4096, .count = 400, .round_trip = 20 * MS, .nap = MS);
	expect("sleeps that are short beside the transfer", "", "");
	STREAM(.size = 4096, .count = 400, .round_trip = 8 * US, .nap = MS, .idle = 20 * MS);
	expect("a poller that is mostly idle", "", "");
	STREAM(.size = 4096, .count = 2000, .round_trip = 8 * US, .nap = 200 * US);
	expect("brief sleeps, which leave the CPU to other ranks", "", "");
	start_stream(
		&(struct stream){ .size = 4096, .count = 400, .round_trip = 8 * US, .nap = MS },
		IBTAP_ACTIVITY_RUNNING);
	expect("work between the polls", "", "");
}

static void setups(void)
{
	STREAM(.size = 4096, .count = 1000, .round_trip = 100 * US, .registering = 150 * US);
	expect_slow("a registration for each write", "slow-setup observed",
		    "registers memory and deregisters it");
	STREAM(.size = 4096, .count = 1000, .round_trip = 100 * US);
	expect_fixed();
	STREAM(.size = 4096, .count = 1000, .round_trip = 100 * US, .registering = 150 * US,
	       .idle = 5 * MS);
	expect("registrations in a program that is mostly idle", "", "");
	start_processes();
	for (int i = 0; i < 200; i++)
		register_memory(&near, 5 * MS);
	write_and_spin(&near, MS);
	for (int i = 0; i < 200; i++)
		deregister_memory(&near, 5 * MS);
	write_and_spin(&near, MS);
	expect("a long start and a long end", "", "");
}

static struct actor ranks[CARDS];
static char card_names[CARDS][16];

static void start_ranks(int count)
{
	start();
	for (int rank = 0; rank < count; rank++) {
		sprintf(card_names[rank], "mlx5_%d", rank);
		ranks[rank] = (struct actor){ traces,	10 + rank,	  10 + rank,   0,
					      1 + rank, card_names[rank], IBTAP_QPT_RC };
		add_card(&ranks[rank]);
		start_process(&ranks[rank], rank);
	}
	began_ts = now;
}

/* Returns the sender's end of a new connection. */
static struct actor join(struct actor sender, struct actor receiver)
{
	sender.qp_num = ++serial;
	receiver.qp_num = ++serial;
	connect_pair(&sender, &receiver);
	return sender;
}

/* Each path has its turn. A `from` or `to` of -1 is any. `noise` is added to two requests in three.
 */
static void run_paths(int count, int hops, int from, int to, uint64_t extra, uint64_t noise)
{
	start_ranks(count);
	for (int sender = 0; sender < count; sender++)
		for (int hop = 1; hop <= hops; hop++) {
			int receiver = (sender + hop) % count;
			bool is_chosen = (from < 0 || from == sender) && (to < 0 || to == receiver);
			struct actor end = join(ranks[sender], ranks[receiver]);

			for (int i = 0; i < 30; i++)
				run_stream(&end,
					   &(struct stream){
						   .size = LARGE,
						   .count = 1,
						   .on_link = 10 * MS +
							      is_chosen * (extra +
									   !!(i % 3) * noise) });
		}
}

static void paths(void)
{
	run_paths(CARDS, 1, 5, 6, 10 * MS, 0);
	expect_slow("one path at half speed among 16 cards", "slow-path observed",
		    "from mlx5_5 to mlx5_6 is 2.0 times as slow");
	run_paths(CARDS, 1, 5, 6, 0, 0);
	expect_fixed();
	run_paths(5, 4, 1, 3, 10 * MS, 0);
	expect("both cards are fast with others", "slow-path observed",
	       "It is the path between them");
	run_paths(5, 4, 2, -1, 10 * MS, 0);
	expect_slow("all paths from one card", "slow-path observed", "the sender's card, mlx5_2");
	run_paths(5, 4, 2, -1, 0, 0);
	expect_fixed();
	run_paths(5, 4, -1, 3, 10 * MS, 0);
	expect("all paths to one card", "slow-path observed", "the receiver's card, mlx5_3");
	run_paths(CARDS, 1, 5, 6, 0, 30 * MS);
	expect("a path that is fast whenever its host is not busy", "", "");
	run_paths(CARDS, 1, 5, 6, 2 * MS, 0);
	expect("a path that is a little slower", "", "");
	run_paths(2, 1, 0, 1, 10 * MS, 0);
	expect("too few paths to compare", "", "");
}

/* Four ranks write at once over so many of their host's cards, each at `percent` of its share. */
static void run_rails(int senders, int rails, uint64_t percent)
{
	struct actor ends[4];

	start_ranks(8);
	for (int rank = 0; rank < senders; rank++) {
		struct actor sender = ranks[rank];

		sender.device = ranks[rank % rails].device;
		sender.address = ranks[rank % rails].address;
		ends[rank] = join(sender, ranks[4 + rank]);
	}
	for (uint64_t step = 0; step < 10; step++) {
		for (int rank = 0; rank < senders; rank++)
			post(&ends[rank], IBTAP_WR_RDMA_WRITE, step, SIGNALED, 125000000);
		now += 10 * MS * senders / rails * 100 / percent;
		for (int rank = 0; rank < senders; rank++)
			complete_write(&ends[rank], step);
	}
}

static void rails(void)
{
	run_rails(4, 1, 100);
	expect_slow("four ranks on one rail", "uneven-rails inferred",
		    "4 processes all sent through port 1 of mlx5_0");
	run_rails(4, 4, 100);
	expect_fixed();
	run_rails(4, 1, 10);
	expect("one rail that has room for all", "", "");
	run_rails(1, 1, 100);
	expect("one process that fills one rail", "", "");
}

/* The first so many cards have half their lanes. */
static void run_narrow(int narrow)
{
	start_ranks(6);
	for (int rank = 0; rank < 6; rank++) {
		struct actor end = join(ranks[rank], ranks[(rank + 1) % 6]);

		begin_facts(&end);
		SET(port_facts, pcie_width, rank < narrow ? 8 : 16);
		SET(port_facts, pcie_max_width, 16);
		emit(&end);
		write_and_spin(&end, MS);
	}
}

static void hosts(void)
{
	run_narrow(1);
	expect("one card with half its lanes", "host-differs observed",
	       "PCIe link: x8 (the card can do x16); on 5 like ports: x16");
	run_narrow(3);
	expect("two kinds of host", "", "");
}

static void lack(uint32_t what)
{
	start();
	start_process(&near, UNKNOWN);
	begin(&near, IBTAP_EVENT_no_rdma);
	SET(no_rdma, lack, what);
	emit(&near);
}

static void unused(void)
{
	lack(IBTAP_LACK_PROVIDER);
	expect("no provider", "rdma-unused inferred", "no provider");
	lack(IBTAP_LACK_LIBRARY);
	begin(&near, IBTAP_EVENT_device_open);
	SET(context, error, 0);
	emit(&near);
	add_card(&near);
	now += NS_PER_SECOND;
	show_state(&near, IBTAP_ACTIVITY_RUNNING);
	expect("the library is found under a second name", "", "");
}

static struct analysis *take_result(void)
{
	struct analysis *taken;

	analyse();
	taken = result;
	result = NULL;
	return taken;
}

/* `wanted` has the settings, facts and sizes that differ, each with whether it has a price. */
static void check_diff(struct analysis *good, const char *wanted, const char *name)
{
	struct analysis *runs[RUN_ROLES] = { good, take_result() };
	struct diff diff = { 0 };
	char got[1024] = "";

	must(diff_runs(&diff, runs));
	for_each_item(row, diff.differences)
		if (row->kind >= DIFFERENCE_SETTING && row->kind <= DIFFERENCE_SIZE)
			sprintf(got + strlen(got), "%s: %s to %s%s; ", row->what, row->values[GOOD],
				row->values[BAD], row->effect_ns > 0 ? ", slower" : "");
	is_text(got, wanted, name);
	arena_free(&diff.arena);
	analysis_free(runs[GOOD]);
	analysis_free(runs[BAD]);
}

static void set_rate(uint32_t mbps)
{
	for (const struct actor *actor = &near; actor; actor = actor == &near ? &far : NULL) {
		begin_facts(actor);
		SET(port_facts, rate_mbps, mbps);
		emit(actor);
	}
}

static void diffs(void)
{
	struct analysis *good;

	STREAM(READS, .size = 4096, .count = 640, .window = 32, .read_depth = 16, .round_trip = MS);
	good = take_result();
	STREAM(READS, .size = 4096, .count = 320, .window = 32, .read_depth = 1, .round_trip = MS);
	check_diff(good, "max_rd_atomic: 16 to 1, slower; ", "a diff of runs of different lengths");

	STREAM(.size = LARGE, .count = 1000, .window = 32, .on_link = 84 * US);
	good = take_result();
	STREAM(.size = LARGE, .count = 1000, .window = 32, .on_link = 168 * US);
	set_rate(40000);
	check_diff(good, "link rate: 100 Gb/s to 40 Gb/s, slower; ",
		   "a slower link explains a slower run");

	STREAM(.size = LARGE, .count = 1000, .window = 32, .on_link = 84 * US);
	good = take_result();
	STREAM(.size = LARGE, .count = 1000, .window = 32, .on_link = 84 * US, .idle = 300 * US);
	set_rate(200000);
	check_diff(good, "link rate: 100 Gb/s to 200 Gb/s; ", "... and a faster link does not");

	STREAM(.size = LARGE, .count = 100, .on_link = 84 * US);
	good = take_result();
	STREAM(.size = LARGE, .count = 100, .on_link = 84 * US);
	check_diff(good, "", "equal runs do not differ");
}

int main(void)
{
	depths();
	sizes();
	pollers();
	setups();
	paths();
	rails();
	hosts();
	unused();
	diffs();
	return done_testing();
}
