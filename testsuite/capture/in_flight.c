/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The flight recorder and the watch for errors, on synthetic events. */
#include <malloc.h>
#include "lib/tap.h"
#include "analysis/analysis.h"
#include "capture/error_watch.h"
#include "capture/flight/flight.h"
#include "trace/synthetic.h"

static union ibtap_any_record made;
static struct sink *flight;
static uint64_t now = 1000, written, requests, regions;

static void put(unsigned int cpu, unsigned int ring, const struct ibtap_record *record)
{
	must(flight->write(flight, IBTAP_STREAM_CPU(cpu, ring), record));
	if (++written % 1000 == 0)
		must(flight->tick(flight, now));
}

static struct ibtap_record *make_mr(enum ibtap_event_type type, uint64_t ts, uint64_t number)
{
	start_record(&made, type, ts);
	IBTAP_SET(&made.mr, mr, mr, number % 4);
	IBTAP_SET(&made.mr, mr, length, number);
	return &made.head;
}

/* Posts on one CPU, completions on another, and MRs that come and go under reused numbers. */
static void run_traffic(uint64_t count)
{
	for (; count--; requests++) {
		put(0, IBTAP_RING_DATA,
		    make_post(&made, now += 1 + random_below(999), 17, requests));
		put(1, IBTAP_RING_DATA,
		    make_completion(&made, now += 1 + random_below(99), 17, requests, 0));
		if (requests % 10)
			continue;
		put(0, IBTAP_RING_CONTROL, make_mr(IBTAP_EVENT_mr_reg, ++now, ++regions));
		put(1, IBTAP_RING_CONTROL, make_mr(IBTAP_EVENT_mr_dereg, ++now, regions));
	}
}

struct saved {
	uint64_t count[256], lost, dropped, last_region, last_request, holes, early;
};

static struct saved save(void)
{
	struct memory_file file = memory_file(NULL, 0);
	const struct ibtap_record *head;
	struct ibtap_reader *reader;
	struct ibtap_writer *writer;
	struct saved saved = { 0 };
	uint64_t step = 0;

	flight_settle(flight);
	must(ibtap_writer_open(&writer, file.path, flight_host(flight)));
	must(flight_write(flight, writer, &saved.dropped));
	must(ibtap_writer_close(writer));
	reader = open_trace(file.path);
	while (ibtap_reader_next(reader, &head) > 0) {
		const union ibtap_any_record *record = (const void *)head;
		bool is_post = head->type == IBTAP_EVENT_post_send;

		saved.count[head->type]++;
		if (head->type == IBTAP_EVENT_loss) {
			saved.lost += record->loss.count;
			saved.early += record->loss.ring == IBTAP_RING_DATA && step;
		} else if (head->type == IBTAP_EVENT_mr_dereg) {
			saved.last_region = record->mr.length;
		} else if (is_post || head->type == IBTAP_EVENT_completion) {
			saved.last_request =
				is_post ? record->send.wr_id : record->completion.wr_id;
			saved.holes += step && step != 2 * saved.last_request + !is_post;
			step = 2 * saved.last_request + !is_post + 1;
		}
	}
	ok(!ibtap_reader_problem(reader, 0) &&
		   ibtap_reader_info(reader, 0)->events - saved.count[IBTAP_EVENT_loss] +
				   saved.lost ==
			   written &&
		   saved.lost == saved.dropped,
	   "a whole trace, in which each of %llu events is kept or counted",
	   (unsigned long long)written);
	ibtap_reader_close(reader);
	close(file.fd);
	return saved;
}

static size_t memory_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

static void test_flight(void)
{
	struct saved saved;
	size_t memory;

	flight = flight_create(256 << 10);
	put(0, IBTAP_RING_CONTROL, make_qp(&made, IBTAP_EVENT_qp_create, ++now, 17));
	for (uint32_t state = IBTAP_QPS_INIT; state <= IBTAP_QPS_RTS; state++)
		put(0, IBTAP_RING_CONTROL, make_change(&made, ++now, 17, state));
	/* Drained in the wrong order. */
	put(1, IBTAP_RING_CONTROL, make_qp(&made, IBTAP_EVENT_qp_destroy, now + 2, 18));
	put(0, IBTAP_RING_CONTROL, make_qp(&made, IBTAP_EVENT_qp_create, now + 1, 18));
	now += 2;
	run_traffic(100);
	is((long long)save().lost, 0, "nothing is dropped while there is room");

	run_traffic(200000);
	memory = memory_in_use();
	run_traffic(800000);
	ok(memory_in_use() <= memory + (256 << 10), "five times the events take the same memory");
	saved = save();
	ok(saved.lost > written / 2 && saved.last_request == requests - 1 &&
		   saved.count[IBTAP_EVENT_post_send] > 10000,
	   "the latest events are kept");
	ok(!saved.holes && !saved.early,
	   "with no hole, on either CPU, after the loss that stands for the rest");
	ok(saved.count[IBTAP_EVENT_qp_create] == 1 && saved.count[IBTAP_EVENT_modify_qp] == 3,
	   "the live QP keeps its making, and the one destroyed long ago is gone");
	ok(saved.last_region == regions && saved.count[IBTAP_EVENT_mr_reg] > 1000,
	   "recently deregistered MRs are remembered");
	flight_destroy(flight);
}

static struct error_watch *watch;
/* What the watch has seen, for the analysis. Each record has a stream, as they are out of order. */
static struct memory_file seen;
static struct ibtap_writer *seen_writer;
static uint32_t seen_count;

static void see(const struct ibtap_record *record)
{
	if (!watch) {
		watch = error_watch_create();
		seen = memory_file(NULL, 0);
		must(ibtap_writer_open(&seen_writer, seen.path, NULL));
	}
	must(error_watch_see(watch, record));
	must(ibtap_writer_add(seen_writer, ++seen_count, record));
}

static void see_flush(uint64_t ts, uint32_t qp_num)
{
	see(make_completion(&made, ts, qp_num, 0, IBTAP_STATUS_WR_FLUSH_ERR));
}

static void see_async(uint64_t ts, uint32_t kind)
{
	start_record(&made, IBTAP_EVENT_async_event, ts);
	IBTAP_SET(&made.async, async, kind, kind);
	see(&made.head);
}

static void error_is_at(long long ts, const char *name)
{
	const struct ibtap_record *error = error_watch_judge(watch, UINT64_MAX);

	is(error ? (long long)error->ts : 0, ts, name);
	error_watch_destroy(watch);
	watch = NULL;
	must(ibtap_writer_close(seen_writer));
}

/* The watch must judge these flushes as the analysis does. 0 means that all are harmless. */
static void bad_flush_is_at(long long ts, const char *name)
{
	const char *path = seen.path;
	struct analysis *analysis;
	long long found = 0;

	error_is_at(ts, name);
	must(analysis_run(&analysis, &path, 1, NULL));
	for (size_t i = 0; i < analysis->findings.count && !found; i++)
		if (analysis->findings.at[i]->flushes)
			found = analysis->findings.at[i]->ts - analysis->files.at[0]->offset;
	is(found, ts, "... and the analysis agrees");
	analysis_free(analysis);
}

static void see_harmless_flushes(void)
{
	start_record(&made, IBTAP_EVENT_cm_reject, 10);
	IBTAP_SET(&made.cm, cm, qp_num, 17);
	see(&made.head);
	see_flush(11, 17);
	see_flush(12, 1);
	start_record(&made, IBTAP_EVENT_device_remove, 20);
	see(&made.head);
	see_flush(21, 18);
}

static void test_flushes(void)
{
	see(make_completion(&made, 10, 17, 0, IBTAP_STATUS_SUCCESS));
	see_async(11, IBTAP_ASYNC_QP_LAST_WQE_REACHED);
	see_flush(30, 17);
	ok(!error_watch_judge(watch, 15) && error_watch_is_uneasy(watch),
	   "a flush waits for the other rings");
	see(make_change(&made, 20, 17, IBTAP_QPS_ERR));
	see(make_qp(&made, IBTAP_EVENT_qp_destroy, 40, 18));
	see_flush(41, 18);
	start_record(&made, IBTAP_EVENT_cm_disconnect, 50);
	IBTAP_SET(&made.cm, cm, qp_num, 19);
	see(&made.head);
	see_flush(51, 19);
	bad_flush_is_at(
		0,
		"flushes after ERR, a destroy or a disconnect are no error, in whatever order they come");

	see(make_change(&made, 5, 18, IBTAP_QPS_ERR));
	see(make_qp(&made, IBTAP_EVENT_qp_destroy, 11, 17));
	see_flush(10, 17);
	bad_flush_is_at(10,
			"a flush that nobody asked for is one, though the QP is destroyed next");

	see(make_qp(&made, IBTAP_EVENT_qp_destroy, 10, 17));
	see(make_qp(&made, IBTAP_EVENT_qp_create, 20, 17));
	see_flush(30, 17);
	bad_flush_is_at(30, "a reused QP number starts afresh");

	see_harmless_flushes();
	bad_flush_is_at(0, "a reject, a management QP and a removed device flush harmlessly");

	see_harmless_flushes();
	see(make_qp(&made, IBTAP_EVENT_qp_create, 30, 18));
	see_flush(31, 18);
	bad_flush_is_at(31, "a device that has come back starts afresh");
}

static void test_errors(void)
{
	see_async(20, IBTAP_ASYNC_CQ_ERR);
	see(make_completion(&made, 10, 17, 0, IBTAP_STATUS_RETRY_EXC_ERR));
	error_is_at(10, "the earliest error is the one");
	see_async(20, IBTAP_ASYNC_CQ_ERR);
	error_is_at(20, "a fatal event is an error");
	start_record(&made, IBTAP_EVENT_post_refused, 7);
	see(&made.head);
	error_is_at(7, "and so is a refused post");
}

int main(void)
{
	test_flight();
	test_flushes();
	test_errors();
	return done_testing();
}
