/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Makes synthetic inputs for the tests and the benchmark:
 *   synthesize every FILE           a trace with each event, of random bytes
 *   synthesize story FILE           a short trace of known events, some with hostile text
 *   synthesize steady FILE N        N posts and their completions
 *   synthesize session FILE SIZE    a session with rings of SIZE bytes; for each number on stdin it
 *                                   pushes that many posts, and at the end of stdin it ends
 * and for the benchmark, `synthesize read FILE` only decodes.
 */
#include <fcntl.h>
#include "abi/session.h"
#include "trace/synthetic.h"
#include "tracebuf/tracebuf.h"

#define HOSTILE "\"\\\n\x1b[2J\xc2\x9b\xe2\x80\xae\xff\xc0\xaf\xc3\xa9"

static union ibtap_any_record made;

/* First each event with every field set, so that no field's name depends on chance. */
static void write_every(struct ibtap_writer *writer)
{
	uint64_t ts = 1;

	for (unsigned int type = 0; type < 256; type++) {
		const struct ibtap_size_rule *rule = &ibtap_size_rules[type];

		if (!ibtap_event(type))
			continue;
		memset(&made, 1, sizeof(made));
		made.head.ts = ts++ * 1000;
		made.head.absent = 0;
		made.head.type = (uint8_t)type;
		made.head.size = (uint16_t)(rule->fixed + rule->tail_max);
		must(ibtap_writer_add(writer, IBTAP_STREAM_CPU(0, 0), &made.head));
	}
	for (; ts <= 1500; ts++)
		must(ibtap_writer_add(writer, IBTAP_STREAM_CPU(ts % 2, 0),
				      make_random(&made, ts * 1000)));
}

static void write_story(struct ibtap_writer *writer)
{
	const uint32_t cpu1 = IBTAP_STREAM_CPU(1, IBTAP_RING_DATA);
	const uint64_t start = 5 * NS_PER_SECOND, stack[] = { 0x1000, 0x2000 };

	must(ibtap_writer_add(writer, cpu1, make_qp(&made, IBTAP_EVENT_qp_create, start, 419)));
	make_change(&made, start + 500, 419, IBTAP_QPS_RTS);
	ibtap_record_set_tail(&made, stack, sizeof(stack));
	must(ibtap_writer_add(writer, cpu1, &made.head));
	make_post(&made, start + 1000, 419, UINT64_MAX);
	made.send.send_flags |= IBTAP_SEND_INLINE | 0x400;
	must(ibtap_writer_add(writer, cpu1, &made.head));
	must(ibtap_writer_add(writer, cpu1, make_post(&made, start + 2000, 419, 2)));
	make_completion(&made, start + 3500, 419, UINT64_MAX, IBTAP_STATUS_SUCCESS);
	IBTAP_SET(&made.completion, completion, handler, 0x1000);
	must(ibtap_writer_add(writer, cpu1, &made.head));
	must(ibtap_writer_add(
		writer, cpu1,
		make_completion(&made, start + NS_PER_MS, 419, 2, IBTAP_STATUS_REM_ACCESS_ERR)));
	ibtap_record_init(&made, IBTAP_EVENT_loss, IBTAP_SIDE_KERNEL, start + 2 * NS_PER_MS);
	IBTAP_SET(&made.loss, loss, count, 7);
	IBTAP_SET(&made.loss, loss, since, start + NS_PER_MS);
	must(ibtap_writer_add(writer, cpu1, &made.head));
	must(ibtap_writer_add(writer, cpu1,
			      make_completion(&made, start + NS_PER_SECOND, 18, 3, 77)));

	start_record(&made, IBTAP_EVENT_mark, start + 2 * NS_PER_SECOND);
	made.head.side = IBTAP_SIDE_USER;
	made.head.origin.pid = 42;
	memcpy(made.head.origin.owner, HOSTILE "xyz", IBTAP_NAME_SIZE);
	ibtap_record_set_tail(&made, HOSTILE, strlen(HOSTILE));
	must(ibtap_writer_add(writer, 1, &made.head));
	must(ibtap_writer_add(writer, 1, make_symbol(&made, start, 0x1000, "write_done")));
}

/* As a driver would, it changes only what differs from the request before. */
static void write_steady(struct ibtap_writer *writer, uint64_t count)
{
	union ibtap_any_record done;
	uint64_t ts = NS_PER_SECOND;

	must(ibtap_writer_add(writer, 1, make_qp(&made, IBTAP_EVENT_qp_create, ts, 17)));
	make_post(&made, 0, 17, 0);
	make_completion(&done, 0, 17, 0, IBTAP_STATUS_SUCCESS);
	for (uint64_t i = 0; i < count; i++) {
		uint64_t noise = random_bits();

		made.head.ts = ts += 200 + (noise >> 54);
		done.head.ts = ts += 200 + (noise >> 40 & 1023);
		made.send.wr_id = done.completion.wr_id = i;
		made.send.sges[0].addr = made.send.remote_addr = 0x7f0000001000 + i % 128 * 4096;
		must(ibtap_writer_add(writer, 1, &made.head));
		must(ibtap_writer_add(writer, 1, &done.head));
	}
}

/* Posts go to two CPUs in turn. A negative number adds to the skipped calls; 0 is a script's error.
 */
static int run_session(const char *path, uint32_t ring_size)
{
	const size_t header_size = 4096, size = header_size + 2 * (size_t)ring_size;
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	enum ibtap_session_state end = IBTAP_SESSION_ENDED;
	struct ibtap_session *session;
	struct tracectx rings[2];
	uint64_t wr_id = 0;
	long long count;

	if (fd < 0 || ftruncate(fd, (off_t)size) ||
	    (session = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) == MAP_FAILED)
		return 1;
	*session = (struct ibtap_session){ .magic = IBTAP_SESSION_MAGIC,
					   .version = IBTAP_SESSION_VERSION,
					   .layout_hash = ibtap_layout_hash(),
					   .size = size,
					   .ring_count = 2 };
	for (uint16_t cpu = 0; cpu < 2; cpu++) {
		session->rings[cpu] =
			(struct ibtap_session_ring){ header_size + cpu * ring_size, ring_size,
						     IBTAP_RING_DATA, cpu };
		must(tracebuf_init(&rings[cpu], (char *)session + session->rings[cpu].offset,
				   ring_size));
	}
	__atomic_store_n(&session->state, IBTAP_SESSION_ARMED, __ATOMIC_RELEASE);
	while (puts("ready") >= 0 && !fflush(stdout) && scanf("%lld", &count) == 1) {
		session->skipped += count < 0 ? (uint64_t)-count : 0;
		end = count ? end : IBTAP_SESSION_FAILED;
		for (struct tracehdr hdr = { 0 }; count > 0; count--, wr_id++) {
			make_post(&made, ibtap_now(), 17, wr_id);
			tracebuf_push(&rings[wr_id % 2], &hdr, &made, made.head.size);
		}
	}
	__atomic_store_n(&session->state, end, __ATOMIC_RELEASE);
	return 0;
}

static int only_decode(const char *path)
{
	struct ibtap_reader *reader = open_trace(path);
	const struct ibtap_record *record;
	unsigned long long count = 0;

	while (ibtap_reader_next(reader, &record) > 0)
		count++;
	ibtap_reader_close(reader);
	return printf("%llu\n", count) < 0;
}

int main(int argc, char **argv)
{
	const struct ibtap_host host = {
		"lab", "6.12", "synthetic", { NS_PER_SECOND, 1700000000 * NS_PER_SECOND }
	};
	uint64_t number = argc > 3 ? strtoull(argv[3], NULL, 10) : 0;
	struct ibtap_writer *writer;

	if (argc < 3)
		return 2;
	if (!strcmp(argv[1], "session"))
		return run_session(argv[2], (uint32_t)number);
	if (!strcmp(argv[1], "read"))
		return only_decode(argv[2]);
	must(ibtap_writer_open(&writer, argv[2], &host));
	if (!strcmp(argv[1], "every"))
		write_every(writer);
	else if (!strcmp(argv[1], "story"))
		write_story(writer);
	else
		write_steady(writer, number);
	must(ibtap_writer_close(writer));
	return 0;
}
