/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Seeking, and reading more files than can be held open, on synthetic traces. */
#include <sys/resource.h>
#include "lib/tap.h"
#include "trace/forge.h"

enum {
	EVENTS = 30000,
	STREAMS = 6,
	FILES = 40,
};

/* Rings of unequal pace, which lose events now and then. The puller's own stream may reach far
 * back. */
static struct memory_file write_sample(bool has_losses)
{
	struct memory_file file = memory_file(NULL, 0);
	uint64_t latest[STREAMS] = { 0 };
	union ibtap_any_record made;
	struct ibtap_writer *writer;

	must(ibtap_writer_open(&writer, file.path, NULL));
	for (uint64_t ts = 1; ts <= EVENTS; ts++) {
		uint32_t stream = random_below(1000) ? random_below(STREAMS - 1) : STREAMS - 1;

		make_post(&made, ts, 17, ts);
		if (has_losses && !random_below(stream == STREAMS - 1 ? 2 : 500)) {
			start_record(&made, IBTAP_EVENT_loss, ts);
			IBTAP_SET(&made.loss, loss, count, 1);
			IBTAP_SET(&made.loss, loss, since,
				  stream ? latest[stream] : random_below(ts));
		}
		must(ibtap_writer_add(writer, stream, &made.head));
		latest[stream] = ts;
		if (!random_below(20))
			must(ibtap_writer_flush(writer));
	}
	must(ibtap_writer_close(writer));
	return file;
}

/* A hash of the times of what belongs to a window, in their order. */
static uint64_t read_window(struct ibtap_reader *reader, uint64_t from, uint64_t to)
{
	const struct ibtap_record *record;
	uint64_t hash = 0;

	while (ibtap_reader_next(reader, &record) > 0) {
		const struct ibtap_loss_record *loss = (const void *)record;

		if (record->ts >= from &&
		    (record->type == IBTAP_EVENT_loss ? loss->since : record->ts) <= to)
			hash = hash * 1000003 + record->ts;
	}
	return hash;
}

static void test_windows(bool has_losses, const char *name)
{
	struct memory_file file = write_sample(has_losses);
	struct ibtap_reader *reader = open_trace(file.path);
	int wrong = 0;

	for (int i = 0; i < 30; i++) {
		uint64_t from = 1 + random_below(EVENTS), to = from + random_below(2000), wanted;

		ibtap_reader_rewind(reader);
		wanted = read_window(reader, from, to);
		ibtap_reader_seek(reader, from, to);
		wrong += !wanted || read_window(reader, 0, UINT64_MAX) != wanted;
	}
	is(wrong, 0, name);
	ibtap_reader_close(reader);
}

static void test_skipping(void)
{
	struct memory_file file = write_sample(false);
	off_t size = lseek(file.fd, 0, SEEK_END);
	struct ibtap_reader *reader = open_trace(file.path);
	static const char zeros[1024];

	/* Only a reader that goes there can notice. */
	if (pwrite(file.fd, zeros, sizeof(zeros), size / 5) < 0 ||
	    pwrite(file.fd, zeros, sizeof(zeros), size / 5 * 4) < 0)
		abort();
	ibtap_reader_seek(reader, EVENTS / 2, EVENTS / 2 + 1);
	ok(read_window(reader, 0, UINT64_MAX) == EVENTS / 2 * 1000004ull + 1 &&
		   !ibtap_reader_problem(reader, 0),
	   "the blocks before and after a window are not read");
	ibtap_reader_close(reader);
}

static void write_one(const char *path, uint64_t ts)
{
	union ibtap_any_record made;
	struct ibtap_writer *writer;

	must(ibtap_writer_open(&writer, path, NULL));
	must(ibtap_writer_add(writer, 0, make_post(&made, ts, 17, 0)));
	must(ibtap_writer_close(writer));
}

static int count_events(struct ibtap_reader *reader)
{
	const struct ibtap_record *record;
	int count = 0, status;

	ibtap_reader_rewind(reader);
	while ((status = ibtap_reader_next(reader, &record)) > 0)
		count++;
	return status ?: count;
}

static void test_replacing(void)
{
	char folder[] = "/tmp/ibtap-seek-XXXXXX", names[FILES][64];
	const char *paths[FILES];
	struct ibtap_reader *reader;

	if (!mkdtemp(folder) || setrlimit(RLIMIT_NOFILE, &(struct rlimit){ FILES / 2, FILES / 2 }))
		abort();
	for (int i = 0; i < FILES; i++) {
		snprintf(names[i], sizeof(names[i]), "%s/%d.ibt", folder, i);
		write_one(paths[i] = names[i], i + 1);
	}
	must(ibtap_reader_open(&reader, paths, FILES));
	write_one(paths[0], 1000);
	is(count_events(reader), FILES,
	   "twice as many files as descriptors are read; an open one even if it is replaced");
	write_one(paths[FILES - 2], 1000);
	ok(count_events(reader) == -EIO && strstr(ibtap_error(), "38.ibt changed"),
	   "if another is replaced, that is an error");
	ibtap_reader_close(reader);
	for (int i = 0; i < FILES; i++)
		unlink(paths[i]);
	rmdir(folder);
}

int main(void)
{
	test_windows(false, "a seek gives what a filter would");
	test_windows(true, "... with every later loss that reaches into the window");
	test_skipping();
	test_replacing();
	return done_testing();
}
