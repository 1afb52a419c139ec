/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The ring's contract, call by call. */
#include <sys/mman.h>
#include <unistd.h>

#include "fixture.h"

static void test_format(void)
{
	static uint64_t memory[1024];
	struct tracectx writer, reader;

	is(sizeof(struct tracehdr), 24, "a message header takes 24 bytes");
	is(sizeof(struct tracebuf), 128, "the shared header takes 128 bytes");
	is(tracebuf_init(&writer, NULL, 4096), -EINVAL, "init refuses a null address");
	is(tracebuf_init(&writer, (char *)memory + 4, 4096), -EINVAL, "and a misaligned one");
	is(tracebuf_init(&writer, memory, 4100), -EINVAL, "and a misaligned length");
	is(tracebuf_init(&writer, memory, 4088), -EINVAL, "and a short one");
	is(tracebuf_bind(&reader, memory, 4096), -EINVAL, "bind refuses unformatted memory");
	is(tracebuf_init(&writer, memory, 4096), 0, "init takes 4096 bytes");
	is(writer.maxsize, 1024, "which hold payloads of 1024");
	is(tracebuf_bind(&reader, memory, 8192), -EINVAL, "bind refuses another length");
	writer.shared->version++;
	is(tracebuf_bind(&reader, memory, 4096), -EINVAL, "and another version");
	writer.shared->version--;
	writer.shared->maxsize = 4096;
	is(tracebuf_bind(&reader, memory, 4096), -EINVAL, "and a false maxsize");
}

static void test_messages(void)
{
	static char big[20000];
	struct tracectx ctx;
	void *memory = new_ring(&ctx, 65536);
	struct tracehdr hdr = { .params = UINT64_MAX, .seqid = 77, .reserved = 5 };
	struct pullstate state;
	uint64_t batch[16];
	uint32_t length = 3;

	is(ctx.maxsize, 16384, "64 KiB hold payloads of 16384");
	pull_init(&ctx, &state);
	is(tracebuf_pull(&ctx, &state, &hdr, big, &length), -ENOBUFS, "a new ring is empty");
	tracebuf_push(&ctx, &hdr, "hello", 5);
	ok(hdr.seqid == 0 && hdr.length == 5, "push fills in seqid and length");
	tracebuf_push(&ctx, &hdr, "again", 5);
	tracebuf_push(&ctx, &hdr, NULL, 0);
	tracebuf_push(&ctx, &hdr, big, UINT32_MAX);
	is(hdr.length, 16384, "push cuts a payload to maxsize");
	is(tracebuf_pushed(&ctx), 4, "readers see the number pushed");
	is(tracebuf_backlog(&ctx, &state), 32 + 32 + 24 + 24 + 16384, "and their backlog");

	is(tracebuf_pull(&ctx, &state, &hdr, big, &length), 0, "pull gives the oldest");
	ok(hdr.params == UINT64_MAX && hdr.seqid == 0 && hdr.length == 5, "with its header");
	ok(length == 3 && !strcmp(big, "hel"), "and its payload cut to the buffer");

	length = 31;
	is(tracebuf_pull_batch(&ctx, &state, batch, &length), -EMSGSIZE, "a batch never cuts");
	length = sizeof(batch);
	is(tracebuf_pull_batch(&ctx, &state, batch, &length), 0, "and that refusal lost nothing");
	is(length, 32 + 24, "a batch holds the whole messages that fit");
	ok(!memcmp(&batch[3], "again\0\0", 8), "push pads with zeros");

	for (int i = 0; i < 4; i++)
		tracebuf_push(&ctx, &hdr, big, sizeof(big));
	is(tracebuf_backlog(&ctx, &state), tracebuf_capacity(&ctx), "overtaken reads as full");
	is(tracebuf_pull(&ctx, &state, &hdr, big, &length), -EINTR, "pull says so");
	is(tracebuf_pull_batch(&ctx, &state, batch, &length), -EINTR, "and so does a batch");
	free(memory);
}

static void test_read_only_mapping(void)
{
	int fd = memfd_create("ring", 0);
	struct tracectx writer;
	struct reader reader;
	void *writable, *readable;

	require(fd >= 0 && ftruncate(fd, 8192) == 0);
	writable = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	readable = mmap(NULL, 8192, PROT_READ, MAP_SHARED, fd, 0);
	require(writable != MAP_FAILED && readable != MAP_FAILED);
	require(tracebuf_init(&writer, writable, 8192) == 0);
	reader_start(&reader, readable, 8192);
	for (int i = 0; i < 1000; i++) {
		push_message(&writer, i);
		reader_drain(&reader, i & 1);
	}
	is(reader.received, 1000, "a read-only mapping at another address gets every message");
	munmap(writable, 8192);
	munmap(readable, 8192);
	close(fd);
}

/* Leaves payloads unwritten, so that only a page of each message becomes real memory. */
static void test_largest_ring(void)
{
	const uint32_t size = UINT32_MAX - 7;
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct tracectx writer;
	struct reader reader;

	require(memory != MAP_FAILED && tracebuf_init(&writer, memory, size) == 0);
	madvise(memory, size, MADV_NOHUGEPAGE);
	reader_start(&reader, memory, size);
	for (uint32_t i = 1; i <= 135000; i++) {
		tracebuf_reserve(&writer, writer.maxsize);
		tracebuf_commit(&writer, params_for(writer.seqid, writer.maxsize), writer.maxsize);
		reader_pull(&reader, false, 0);
		if (i % 1024 == 0)
			madvise((char *)memory + 65536, size - 65536, MADV_DONTNEED);
	}
	is(reader.received, 135000, "a ring of 4 GiB - 8 wraps and loses nothing");
	munmap(memory, size);
}

int main(void)
{
	test_format();
	test_messages();
	test_read_only_mapping();
	test_largest_ring();
	return done_testing();
}
