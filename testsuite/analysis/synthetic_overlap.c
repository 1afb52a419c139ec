/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Files that overlap, as the flight recorder saves them from a synthetic trace, against its counts.
 */
#include "analysis/expect.h"
#include "capture/flight/flight.h"

enum {
	SAVES_MAX = 8,
	STREAMS = 3,
	SMALL = 64 << 10,
	LARGE = 64 << 20,
};

static struct memory_file whole, saves[SAVES_MAX];
static unsigned int save_count;
static uint64_t true_events;

/* Each round has two posts that are equal in every byte, and an MR that comes and goes. */
static void write_traffic(uint32_t rounds)
{
	start();
	start_process(&near, 0);
	start_process(&far, 1);
	start_pair(&near, &far);
	for (uint32_t i = 0; i < rounds; i++, now += random_below(4096)) {
		post_write(&near, 0, 0);
		emit(&near);
		post_write(&near, i + 1, SIGNALED);
		mr(&far, IBTAP_EVENT_mr_reg, 0x1000 + i, BASE);
		mr(&far, IBTAP_EVENT_mr_dereg, 0x1000 + i, BASE);
		complete_write(&near, i + 1);
		if (i % 1000 == 500)
			lose(&far, i / 1000 % 2 ? IBTAP_RING_CONTROL : IBTAP_RING_DATA);
	}
}

static void end_trace(void)
{
	must(ibtap_writer_close(traces[0].writer));
	whole = traces[0].file;
}

static uint64_t events_in(const struct ibtap_record *head)
{
	return head->type == IBTAP_EVENT_loss ? ((const struct ibtap_loss_record *)head)->count : 1;
}

static void save(struct sink *flight)
{
	struct ibtap_writer *writer;
	uint64_t dropped;

	saves[save_count] = memory_file(NULL, 0);
	flight_settle(flight);
	must(ibtap_writer_open(&writer, saves[save_count++].path, flight_host(flight)));
	must(flight_write(flight, writer, &dropped));
	must(ibtap_writer_close(writer));
}

/*
 * Saves a snapshot after each of the `moments`, which count records and end with 0; and at the end.
 */
static void record_in_flight(size_t size, const uint64_t *moments)
{
	struct ibtap_reader *reader = open_trace(whole.path);
	struct sink *flight = flight_create(size);
	const struct ibtap_record *head;

	while (save_count)
		close(saves[--save_count].fd);
	true_events = 0;
	for (uint64_t taken = 1; ibtap_reader_next(reader, &head) > 0; taken++) {
		/*
		 * Stream 0 makes the flight recorder take a program's dropped blocks for the
		 * kernel's.
		 */
		must(flight->write(flight, head->type % STREAMS, head));
		true_events += events_in(head);
		if (taken % 1000 == 0)
			must(flight_flush(flight));
		if (taken == *moments) {
			save(flight);
			moments++;
		}
	}
	save(flight);
	flight_destroy(flight);
	ibtap_reader_close(reader);
}

struct sums {
	uint64_t events, lost, posts;
};

static struct sums add_up(const char *const *paths, unsigned int count, uint64_t from)
{
	const struct ibtap_record *head;
	struct ibtap_reader *reader;
	struct sums sums = { 0 };

	must(ibtap_reader_open(&reader, paths, count));
	ibtap_reader_seek(reader, from, UINT64_MAX);
	while (ibtap_reader_next(reader, &head) > 0) {
		sums.events += events_in(head);
		sums.lost += head->type == IBTAP_EVENT_loss ? events_in(head) : 0;
		sums.posts += head->type == IBTAP_EVENT_post_send;
	}
	ibtap_reader_close(reader);
	return sums;
}

#define ADD_UP(...) \
	add_up((const char *[]){ __VA_ARGS__ }, ARRAY_SIZE(((const char *[]){ __VA_ARGS__ })), 0)

static struct sums check_saves(const char *name, size_t size, const uint64_t *moments)
{
	const char *paths[SAVES_MAX], *backwards[SAVES_MAX];
	struct sums sums;

	record_in_flight(size, moments);
	for (unsigned int i = 0; i < save_count; i++)
		paths[i] = backwards[save_count - 1 - i] = saves[i].path;
	sums = add_up(paths, save_count, 0);
	analysis_free(result);
	must(analysis_run(&result, paths, save_count, NULL));
	ok(sums.events == true_events && add_up(backwards, save_count, 0).events == true_events,
	   "%s: each event is read or called lost, once", name);
	is(result->findings.count + result->pauses.count, 0, "... with no finding");
	return sums;
}

static void snapshots(void)
{
	uint64_t every[SAVES_MAX] = { 0 }, first_alone;
	struct sums truth, sums;

	write_traffic(30000);
	end_trace();
	truth = ADD_UP(whole.path);

	sums = check_saves("snapshots within their recording", LARGE,
			   (uint64_t[]){ 50003, 90000, 0 });
	ok(sums.posts == truth.posts && sums.lost == truth.lost,
	   "... and with the true posts and losses");
	is(result->total.sends, truth.posts, "... in the report too");

	check_saves("snapshots that do not meet", SMALL, (uint64_t[]){ 20000, 90001, 0 });
	first_alone = ADD_UP(saves[0].path).posts;
	is(result->total.sends,
	   first_alone + ADD_UP(saves[1].path).posts + ADD_UP(saves[2].path).posts,
	   "... and with the posts of all");

	check_saves("snapshots that overlap in part", SMALL,
		    (uint64_t[]){ 170000, 175002, 179000, 0 });
	ok(result->total.sends > ADD_UP(saves[3].path).posts,
	   "... and with more posts than the last has");

	write_traffic(12000);
	end_trace();
	truth = ADD_UP(whole.path);
	for (size_t i = 0; i + 2 < SAVES_MAX; i++)
		every[i] = 11000 * (i + 1);
	sums = check_saves("snapshots that hold all that the last file has dropped", SMALL, every);
	ok(ADD_UP(saves[save_count - 1].path).lost > truth.lost && sums.lost == truth.lost &&
		   sums.posts == truth.posts,
	   "... and with no loss but the rings' own");
	is(add_up((const char *[]){ saves[4].path, saves[5].path, saves[6].path }, 3, now - 2 * MS)
		   .posts,
	   add_up((const char *[]){ whole.path }, 1, now - 2 * MS).posts,
	   "a seek gives each once too");
}

static void copies(void)
{
	struct sums truth = ADD_UP(whole.path);
	size_t size;
	uint8_t *bytes = memory_file_bytes(&whole, &size);
	struct memory_file cut = memory_file(bytes, size / 2), damaged;

	bytes[size / 3] ^= 1;
	damaged = memory_file(bytes, size);
	free(bytes);
	is(ADD_UP(whole.path, whole.path).events, truth.events,
	   "a file that is named twice counts once");
	is(ADD_UP(cut.path, whole.path).events, truth.events, "a cut copy adds nothing");
	ok(ADD_UP(damaged.path).lost > truth.lost &&
		   ADD_UP(damaged.path, whole.path).lost == truth.lost,
	   "a whole copy makes up for damage");
	is(ADD_UP(damaged.path, damaged.path).lost, ADD_UP(damaged.path).lost,
	   "and a damaged one does not");
}

static void two_recordings(void)
{
	struct memory_file first;

	record_in_flight(LARGE, (uint64_t[]){ 0 });
	first = saves[--save_count];
	record_in_flight(LARGE, (uint64_t[]){ 0 });
	is(ADD_UP(first.path, saves[0].path).events, 2 * true_events,
	   "two recordings are not merged, even with equal events");
}

/*
 * The snapshot ends with a request in flight, whose QP is destroyed in the time that no file has.
 */
static void hole(void)
{
	struct actor other = near;
	const uint64_t rounds = 10, setup = 10;

	write_traffic(rounds);
	post_write(&near, 100, SIGNALED);
	complete_write(&near, 100);
	now += 20 * NS_PER_SECOND;
	qp(&near, IBTAP_EVENT_qp_destroy);
	other.qp_num = 30;
	for (uint32_t i = 0; i < 40000; i++, now += random_below(4096)) {
		post_write(&other, i, SIGNALED);
		complete_write(&other, i);
	}
	end_trace();
	check_saves("a request that completes between two files", SMALL,
		    (uint64_t[]){ setup + 6 * rounds + 1, 0 });
	is(result->longest_unpolled, 0, "... and it is not said to have waited");
}

int main(void)
{
	snapshots();
	copies();
	two_recordings();
	hole();
	analysis_free(result);
	return done_testing();
}
