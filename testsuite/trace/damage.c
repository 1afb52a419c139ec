/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Synthetic traces that are cut, damaged, forged, or of other versions. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include "lib/tap.h"
#include "trace/description.h"
#include "trace/forge.h"

enum {
	BLOCKS = 6,
	PER_BLOCK = 20,
	EVENTS = BLOCKS * PER_BLOCK,
};

struct outcome {
	int error;
	uint64_t right, wrong, lost;
	bool has_problem;
};

static uint8_t *trace;
static size_t trace_size, description_end, block_ends[BLOCKS];

static void write_sample(void)
{
	struct memory_file file = memory_file(NULL, 0);
	union ibtap_any_record made;
	struct ibtap_writer *writer;

	must(ibtap_writer_open(&writer, file.path, NULL));
	description_end = (size_t)lseek(file.fd, 0, SEEK_CUR);
	for (uint32_t i = 0; i < EVENTS; i++) {
		must(ibtap_writer_add(writer, IBTAP_STREAM_CPU(0, 0),
				      make_post(&made, 1000 + i, 17, i)));
		if (i % PER_BLOCK == PER_BLOCK - 1) {
			must(ibtap_writer_flush(writer));
			block_ends[i / PER_BLOCK] = (size_t)lseek(file.fd, 0, SEEK_CUR);
		}
	}
	must(ibtap_writer_close(writer));
	trace = memory_file_bytes(&file, &trace_size);
}

static struct outcome read_file(struct memory_file file)
{
	const char *path = file.path;
	const struct ibtap_record *record;
	struct outcome outcome = { 0 };
	union ibtap_any_record made;
	struct ibtap_reader *reader;

	outcome.error = ibtap_reader_open(&reader, &path, 1);
	while (reader && (outcome.error = ibtap_reader_next(reader, &record)) > 0) {
		if (record->type == IBTAP_EVENT_loss)
			outcome.lost += ((const struct ibtap_loss_record *)record)->count;
		else if (!memcmp(record, make_post(&made, record->ts, 17, record->ts - 1000),
				 record->size))
			outcome.right++;
		else
			outcome.wrong++;
	}
	outcome.has_problem = reader && ibtap_reader_problem(reader, 0);
	ibtap_reader_close(reader);
	close(file.fd);
	return outcome;
}

static void test_cuts(void)
{
	int bad = 0;

	for (size_t size = 0; size < trace_size; size++) {
		struct outcome outcome = read_file(memory_file(trace, size));
		uint64_t whole = 0;

		for (size_t i = 0; i < BLOCKS; i++)
			whole += block_ends[i] <= size ? PER_BLOCK : 0;
		if (size < description_end)
			bad += outcome.error != -EBADMSG;
		else
			bad += outcome.error || outcome.right != whole || outcome.wrong ||
			       !outcome.has_problem;
	}
	is(bad, 0,
	   "cut at any length, a trace gives exactly its whole blocks, and says that it is cut");
}

static void test_flips(void)
{
	int bad = 0;

	for (size_t at = 0; at < trace_size; at++) {
		bool in_events = at >= description_end && at < block_ends[BLOCKS - 1];
		unsigned int first = in_events ? 0 : at % 8, last = in_events ? 7 : first;

		for (unsigned int bit = first; bit <= last; bit++) {
			struct outcome outcome;

			trace[at] ^= (uint8_t)(1 << bit);
			outcome = read_file(memory_file(trace, trace_size));
			trace[at] ^= (uint8_t)(1 << bit);
			bad += outcome.error || outcome.wrong ||
			       outcome.right + outcome.lost != EVENTS ||
			       outcome.lost > (in_events ? PER_BLOCK : 0) ||
			       (outcome.lost && !outcome.has_problem);
		}
	}
	is(bad, 0,
	   "a flipped bit costs at most its own block, which is counted, and alters no event");
}

static void test_splices(void)
{
	struct memory_file file =
		memory_file(trace, block_ends[0] + sizeof(struct block_header) + 5);
	struct outcome outcome;

	forge_bytes(&file, trace + block_ends[3] - 9, trace_size - block_ends[3] + 9);
	outcome = read_file(file);
	ok(outcome.right == 3 * PER_BLOCK && outcome.lost == 3 * PER_BLOCK && outcome.has_problem,
	   "with bytes missing in the middle, the rest is read and the hole counted");

	file = memory_file(trace, block_ends[1]);
	forge_bytes(&file, trace, trace_size);
	outcome = read_file(file);
	ok(outcome.right == 2 * PER_BLOCK && outcome.has_problem,
	   "a second trace after the first is not mixed in");
}

static bool is_refused(struct memory_file file, int error, const char *words)
{
	return read_file(file).error == -error && strstr(ibtap_error(), words);
}

static struct memory_file forge_current(void)
{
	return memory_file(trace, description_end);
}

static void test_refusals(void)
{
	static uint8_t raw[BLOCK_RAW_MAX];
	struct block_header header = { .kind = BLOCK_EVENTS, .count = 1, .times_size = 1 };
	struct memory_file file = forge_current();
	union ibtap_any_record made;
	struct outcome outcome;
	size_t size;
	uint8_t *block;

	ok(is_refused(memory_file("hello, world\n", 13), EBADMSG, "not an ibtap trace"),
	   "text is no trace");
	ok(is_refused(forge_file(2), ENOTSUP, "version 2"), "a later format is named");
	forge_block(&file, (struct block_header){ .kind = BLOCK_EVENTS, .raw_size = UINT32_MAX },
		    "", 0);
	ok(is_refused(file, EFBIG, "the limit is"), "a block of 4 GiB is refused");

	file = forge_current();
	make_post(&made, 1000, 17, 0)->size -= 8;
	forge_record(&file, 0, &made);
	outcome = read_file(file);
	ok(outcome.lost == 1 && !outcome.right && !outcome.wrong,
	   "a record of the wrong size is damage");

	/* Each is a doorbell and then padding: small on disk, and all at one time. */
	file = memory_file(NULL, 0);
	start_record(&made, IBTAP_EVENT_doorbell, 0);
	made.words[1] <<= 1;
	raw[1] = IBTAP_EVENT_doorbell;
	raw[2] = 1 << TAG_INDEX_SHIFT | 7;
	memcpy(raw + 3, &made.words[1], 8);
	forge_block(&file, header, raw, sizeof(raw));
	block = memory_file_bytes(&file, &size);
	file = forge_current();
	for (int i = 0; i < 20000; i++)
		forge_bytes(&file, block, size);
	ok(is_refused(file, EFBIG, "512 MiB"),
	   "5 GiB of overlapping blocks are refused at the limit");
	free(block);
}

static void test_other_versions(void)
{
	/* A completion with another number and fields in another order: one narrower, one unknown.
	 */
	struct memory_file file = forge_file(FORMAT_VERSION);
	const struct ibtap_completion_record *completion;
	const uint32_t fields[] = { 17, 0xabc, 99, 12 };
	const struct ibtap_record *record;
	union ibtap_any_record made;
	struct ibtap_reader *reader;

	forge_description(&file,
			  "novelty\t1\nevent\t200\tcompletion\t80\tNONE\n"
			  "field\tqp_num\tu32\t64\t4\tDEC\nfield\twr_id\tu32\t68\t4\tHEX\n"
			  "field\tcolour\tu32\t72\t4\tDEC\nfield\tstatus\tu32\t76\t4\tSTATUS\n"
			  "event\t6\tteleport\t80\tNONE\n");
	start_record(&made, IBTAP_EVENT_mark, 5);
	memcpy(&made.words[8], fields, sizeof(fields));
	made.head.size = 80;
	made.head.type = 6;
	forge_record(&file, 0, &made);
	made.head.type = 200;
	made.head.absent = 1 << 3;
	forge_record(&file, 1, &made);

	reader = open_trace(file.path);
	must(ibtap_reader_next(reader, &record) - 1);
	completion = (const void *)record;
	ok(record->type == IBTAP_EVENT_completion &&
		   ibtap_record_valid(record, sizeof(*completion)) && completion->qp_num == 17 &&
		   completion->wr_id == 0xabc,
	   "another version's record is matched by name");
	is(record->absent,
	   IBTAP_ALL_FIELDS(completion) & ~IBTAP_BIT(completion, qp_num) &
		   ~IBTAP_BIT(completion, wr_id),
	   "what it lacks is absent");
	is(ibtap_reader_next(reader, &record), 0, "an unknown event is not passed on");
	ok(strstr(ibtap_reader_problem(reader, 0), "1 events were skipped that only a newer"),
	   "but counted and said");
	ibtap_reader_close(reader);
}

static void test_no_room(void)
{
	struct rlimit usual, small;
	struct memory_file file = memory_file(NULL, 0);
	union ibtap_any_record made;
	struct ibtap_writer *writer;
	struct outcome outcome;
	int error = 0, closed;
	uint64_t kept = 0;

	is(ibtap_writer_open(&writer, "/dev/full", NULL), -ENOSPC,
	   "a disk that is full from the start");
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	small = (struct rlimit){ description_end + 1000, usual.rlim_max };
	setrlimit(RLIMIT_FSIZE, &small);
	must(ibtap_writer_open(&writer, file.path, NULL));
	for (; !error; kept += !error) {
		must(ibtap_writer_add(writer, 1, make_post(&made, 1000 + kept, 17, kept)));
		error = ibtap_writer_flush(writer);
	}
	setrlimit(RLIMIT_FSIZE, &usual);
	closed = ibtap_writer_close(writer);
	ok(error == -EFBIG && closed == error && strstr(ibtap_error(), "File too large"),
	   "a failed write is final, and names its cause");
	outcome = read_file(file);
	ok(kept && outcome.right == kept && outcome.has_problem,
	   "what was written before it is kept");
}

int main(void)
{
	is(format_crc("123456789", 9), 0xcbf43926, "the checksum is CRC-32");
	write_sample();
	test_cuts();
	test_flips();
	test_splices();
	test_refusals();
	test_other_versions();
	test_no_room();
	free(trace);
	return done_testing();
}
