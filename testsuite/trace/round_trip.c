/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Synthetic traces come back as they were written: every byte, in time order, on one clock. */
#include <errno.h>
#include "lib/tap.h"
#include "trace/synthetic.h"

struct written {
	uint32_t stream;
	union ibtap_any_record record;
};

static int by_time(const void *left, const void *right)
{
	const struct written *a = left, *b = right;

	return (a->record.head.ts > b->record.head.ts) - (a->record.head.ts < b->record.head.ts);
}

static bool reads_as(struct ibtap_reader *reader, const struct written *all, size_t count)
{
	const struct ibtap_record *record;

	for (size_t i = 0; i < count; i++) {
		int cpu = all[i].stream >> 31 && all[i].record.head.type != IBTAP_EVENT_symbol
				  ? (int)(all[i].stream >> 1 & 0xffff)
				  : -1;

		if (ibtap_reader_next(reader, &record) != 1 ||
		    memcmp(record, &all[i].record, record->size) || ibtap_reader_cpu(reader) != cpu)
			return false;
	}
	return !ibtap_reader_next(reader, &record) && !ibtap_reader_problem(reader, 0);
}

/* Times are distinct, mostly rise, and now and then fall or leap. */
static bool random_trace_survives(size_t count, uint32_t streams)
{
	struct written *all = calloc(count + 1, sizeof(*all));
	struct memory_file file = memory_file(NULL, 0);
	struct ibtap_writer *writer;
	struct ibtap_reader *reader;
	uint64_t clock = 1 << 20;
	bool same;

	must(ibtap_writer_open(&writer, file.path, NULL));
	for (size_t i = 0; i < count; i++) {
		uint32_t stream = (uint32_t)random_below(streams);

		clock += random_below(500) ? random_below(50) : random_below(1ull << 32);
		make_random(&all[i].record,
			    (clock - (random_below(100) ? 0 : random_below(999))) << 16 | i);
		all[i].stream = stream % 2 ? stream : IBTAP_STREAM_CPU(stream / 4, stream / 2 % 2);
		must(ibtap_writer_add(writer, all[i].stream, &all[i].record.head));
		if (!random_below(5000))
			must(ibtap_writer_flush(writer));
	}
	must(ibtap_writer_close(writer));
	qsort(all, count, sizeof(*all), by_time);
	reader = open_trace(file.path);
	same = reads_as(reader, all, count) && ibtap_reader_info(reader, 0)->totals.events == count;
	ibtap_reader_rewind(reader);
	same = same && reads_as(reader, all, count);
	ibtap_reader_close(reader);
	close(file.fd);
	free(all);
	return same;
}

static void test_equal_times(void)
{
	struct memory_file file = memory_file(NULL, 0);
	const struct ibtap_record *record;
	union ibtap_any_record made;
	struct ibtap_writer *writer;
	struct ibtap_reader *reader;
	uint64_t in_order = 0;

	must(ibtap_writer_open(&writer, file.path, NULL));
	for (uint64_t i = 0; i < 100000; i++)
		must(ibtap_writer_add(writer, 1, make_post(&made, 7, 17, i)));
	made.head.size += 8;
	is(ibtap_writer_add(writer, 1, &made.head), -EINVAL, "half an SGE is refused");
	must(ibtap_writer_close(writer));
	reader = open_trace(file.path);
	while (ibtap_reader_next(reader, &record) > 0)
		in_order += ((const struct ibtap_send_record *)record)->wr_id == in_order;
	is((long long)in_order, 100000, "equal times keep their order, across blocks");
	ibtap_reader_close(reader);
}

static void test_size(void)
{
	struct memory_file file = memory_file(NULL, 0);
	union ibtap_any_record made;
	struct ibtap_writer *writer;
	uint64_t ts = 0;

	must(ibtap_writer_open(&writer, file.path, NULL));
	for (uint64_t i = 0; i < 100000; i++) {
		uint32_t qp_num = 17 + (uint32_t)random_below(8);

		must(ibtap_writer_add(writer, 1,
				      make_post(&made, ts += random_below(5000), qp_num, i)));
		must(ibtap_writer_add(
			writer, 1, make_completion(&made, ts += random_below(5000), qp_num, i, 0)));
	}
	must(ibtap_writer_close(writer));
	ok(lseek(file.fd, 0, SEEK_END) <= 12 * 200000,
	   "steady traffic takes at most 12 bytes an event: %.1f",
	   (double)lseek(file.fd, 0, SEEK_END) / 200000);
}

static struct memory_file host_trace(const struct ibtap_host *host, uint64_t ts)
{
	struct memory_file file = memory_file(NULL, 0);
	union ibtap_any_record made;
	struct ibtap_writer *writer;

	must(ibtap_writer_open(&writer, file.path, host));
	start_record(&made, IBTAP_EVENT_loss, ts);
	IBTAP_SET(&made.loss, loss, count, 3);
	IBTAP_SET(&made.loss, loss, since, ts - 10);
	must(ibtap_writer_add(writer, 1, &made.head));
	must(ibtap_writer_close(writer));
	return file;
}

static void test_hosts(void)
{
	/* b booted 4000 ns before a. The third file is of a's boot, after its wall clock was set.
	 */
	const struct memory_file files[] = {
		host_trace(&(struct ibtap_host){ "a\tx", "6.12", "boot-a", { 1000, 10000 } }, 1500),
		host_trace(&(struct ibtap_host){ "b", "6.1", "boot-b", { 5000, 10000 } }, 5400),
		host_trace(&(struct ibtap_host){ "a", "6.12", "boot-a", { 1200, 99999 } }, 1600),
	};
	const char *paths[] = { files[0].path, files[1].path, files[2].path };
	const struct ibtap_record *record;
	struct ibtap_reader *reader;
	char seen[128], *end = seen;

	must(ibtap_reader_open(&reader, paths, 3));
	while (ibtap_reader_next(reader, &record) > 0)
		end += sprintf(end, "%u:%d-%d ", ibtap_reader_file(reader),
			       (int)((const struct ibtap_loss_record *)record)->since,
			       (int)record->ts);
	is_text(seen, "1:5390-5400 0:5490-5500 2:5590-5600 ", "hosts are merged on one clock");
	is_text(ibtap_reader_info(reader, 0)->host.name, "a x",
		"a host's name cannot break the description");
	is((long long)ibtap_reader_info(reader, 1)->totals.lost, 3, "the totals sum the losses");
	ibtap_reader_close(reader);
}

static void test_symbols(void)
{
	struct memory_file file = memory_file(NULL, 0);
	union ibtap_any_record made;
	struct ibtap_writer *writer;
	struct ibtap_reader *reader;

	must(ibtap_writer_open(&writer, file.path, NULL));
	must(ibtap_writer_add(writer, 1, make_symbol(&made, 200, 0x1000, "reloaded")));
	must(ibtap_writer_add(writer, 1, make_symbol(&made, 100, 0x1000, "first")));
	make_symbol(&made, 100, 0x1000, "main");
	made.head.side = IBTAP_SIDE_USER;
	made.head.origin.pid = 42;
	must(ibtap_writer_add(writer, 1, &made.head));
	must(ibtap_writer_close(writer));
	reader = open_trace(file.path);
	ok(!ibtap_reader_symbol(reader, 0, IBTAP_SIDE_KERNEL, 0, 0x1000, 99),
	   "no name before its time");
	is_text(ibtap_reader_symbol(reader, 0, IBTAP_SIDE_KERNEL, 42, 0x1000, 199), "first",
		"a name from its time on");
	is_text(ibtap_reader_symbol(reader, 0, IBTAP_SIDE_KERNEL, 0, 0x1000, 200), "reloaded",
		"until the next");
	is_text(ibtap_reader_symbol(reader, 0, IBTAP_SIDE_USER, 42, 0x1000, 300), "main",
		"a process has its own");
	ok(!ibtap_reader_symbol(reader, 0, IBTAP_SIDE_USER, 43, 0x1000, 300),
	   "which no other shares");
	ibtap_reader_close(reader);
}

int main(void)
{
	ok(random_trace_survives(0, 1), "an empty trace");
	ok(random_trace_survives(20000, 1), "random records in one stream");
	ok(random_trace_survives(20000, 8), "in eight streams");
	ok(random_trace_survives(30000, 9000), "in thousands of streams");
	test_equal_times();
	test_size();
	test_hosts();
	test_symbols();
	return done_testing();
}
