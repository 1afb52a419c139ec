/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Synthetic records and traces, for the tests of the trace code. */
#ifndef IBTAP_TEST_SYNTHETIC_H
#define IBTAP_TEST_SYNTHETIC_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include "trace/schema.h"

static uint64_t random_state = 0x1b7a9;

static inline uint64_t random_bits(void)
{
	random_state = random_state * 6364136223846793005ull + 1442695040888963407ull;
	return random_state ^ random_state >> 29;
}

static inline uint64_t random_below(uint64_t limit)
{
	return (random_bits() >> 16) % limit;
}

static inline void must(int status)
{
	if (status >= 0)
		return;
	fprintf(stderr, "# %s\n", ibtap_error());
	exit(1);
}

/* A file in memory, with a path that the writer and the reader take. */
struct memory_file {
	int fd;
	char path[32];
};

static inline struct memory_file memory_file(const void *bytes, size_t size)
{
	struct memory_file file = { memfd_create("trace", 0), "" };

	if (file.fd < 0 || (size && write(file.fd, bytes, size) != (ssize_t)size))
		abort();
	snprintf(file.path, sizeof(file.path), "/dev/fd/%d", file.fd);
	return file;
}

static inline uint8_t *memory_file_bytes(const struct memory_file *file, size_t *size)
{
	uint8_t *bytes = malloc((*size = (size_t)lseek(file->fd, 0, SEEK_END)) + 1);

	if (!bytes || pread(file->fd, bytes, *size, 0) != (ssize_t)*size)
		abort();
	return bytes;
}

static inline struct ibtap_reader *open_trace(const char *path)
{
	struct ibtap_reader *reader;

	must(ibtap_reader_open(&reader, &path, 1));
	return reader;
}

static inline void start_record(union ibtap_any_record *record, enum ibtap_event_type type,
				uint64_t ts)
{
	ibtap_record_init(record, type, IBTAP_SIDE_KERNEL, ts);
	strcpy(record->head.origin.device, "rxe0");
	strcpy(record->head.origin.owner, "synthetic");
}

static inline struct ibtap_record *make_post(union ibtap_any_record *record, uint64_t ts,
					     uint32_t qp_num, uint64_t wr_id)
{
	const struct ibtap_sge sge = { 0x7f0000001000 + wr_id % 128 * 4096, 4096, 0x1234 };

	start_record(record, IBTAP_EVENT_post_send, ts);
	IBTAP_SET(&record->send, send, wr_id, wr_id);
	IBTAP_SET(&record->send, send, qp_num, qp_num);
	IBTAP_SET(&record->send, send, opcode, IBTAP_WR_RDMA_WRITE);
	IBTAP_SET(&record->send, send, send_flags, IBTAP_SEND_SIGNALED);
	IBTAP_SET(&record->send, send, remote_addr, sge.addr + (1 << 30));
	IBTAP_SET(&record->send, send, rkey, 0x5678);
	IBTAP_SET(&record->send, send, length, sge.length);
	IBTAP_SET(&record->send, send, num_sge, 1);
	IBTAP_SET(&record->send, send, index, 0);
	ibtap_record_set_tail(record, &sge, sizeof(sge));
	return &record->head;
}

static inline struct ibtap_record *make_completion(union ibtap_any_record *record, uint64_t ts,
						   uint32_t qp_num, uint64_t wr_id, uint32_t status)
{
	start_record(record, IBTAP_EVENT_completion, ts);
	IBTAP_SET(&record->completion, completion, wr_id, wr_id);
	IBTAP_SET(&record->completion, completion, qp_num, qp_num);
	IBTAP_SET(&record->completion, completion, cq, 1);
	IBTAP_SET(&record->completion, completion, status, status);
	if (status == IBTAP_STATUS_SUCCESS)
		IBTAP_SET(&record->completion, completion, opcode, IBTAP_WC_RDMA_WRITE);
	return &record->head;
}

static inline struct ibtap_record *make_qp(union ibtap_any_record *record,
					   enum ibtap_event_type type, uint64_t ts, uint32_t qp_num)
{
	start_record(record, type, ts);
	IBTAP_SET(&record->qp, qp, qp_num, qp_num);
	IBTAP_SET(&record->qp, qp, qp_type, IBTAP_QPT_RC);
	return &record->head;
}

static inline struct ibtap_record *make_change(union ibtap_any_record *record, uint64_t ts,
					       uint32_t qp_num, uint32_t state)
{
	start_record(record, IBTAP_EVENT_modify_qp, ts);
	IBTAP_SET(&record->qp_change, qp_change, qp_num, qp_num);
	IBTAP_SET(&record->qp_change, qp_change, new_state, state);
	return &record->head;
}

static inline struct ibtap_record *make_symbol(union ibtap_any_record *record, uint64_t ts,
					       uint64_t address, const char *name)
{
	start_record(record, IBTAP_EVENT_symbol, ts);
	IBTAP_SET(&record->symbol, symbol, address, address);
	ibtap_record_set_tail(record, name, strlen(name));
	return &record->head;
}

/* Any type, any bytes and any tail, that are well formed. Few words differ between most. */
static inline struct ibtap_record *make_random(union ibtap_any_record *record, uint64_t ts)
{
	const struct ibtap_size_rule *rule;
	unsigned int type;

	do
		type = (unsigned int)random_below(256);
	while (!ibtap_event(type));
	rule = &ibtap_size_rules[type];
	for (size_t i = 0; i < ARRAY_SIZE(record->words); i++)
		record->words[i] = random_below(4) ? i : random_bits() >> random_below(64);
	record->head.ts = ts;
	record->head.type = (uint8_t)type;
	record->head.side = (uint8_t)random_below(2);
	record->head.size = (uint16_t)(rule->fixed + (random_below(rule->tail_max + 1u) &
						      ~(uint64_t)rule->step_mask));
	return &record->head;
}

#endif
