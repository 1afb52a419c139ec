/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What only the refused process can tell of the reason: its limits, and its mappings. */
#include "preload/verbs/hooks.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/core/sandbox.h"

#define INITIAL_USER_NAMESPACE 0xeffffffdu

enum {
	/* A longer line is cut. */
	MAPS_LINE_MAX = 256,
	/* The kernel locks the address space for each read, so a huge one is left unread. */
	MAPS_READS_MAX = 1024,
};

static bool status_field(const char *status, const char *name, int base, uint64_t *value)
{
	const char *line = strstr(status, name);

	if (line)
		*value = strtoull(line + strlen(name), NULL, base);
	return line;
}

/* Root in a container has the capability, but not where the kernel looks for it. */
static bool may_lock_any_amount(const char *status)
{
	uint64_t capabilities;
	struct stat space;

	return status_field(status, "\nCapEff:", 16, &capabilities) &&
	       capabilities & (1u << CAP_IPC_LOCK) &&
	       (stat("/proc/self/ns/user", &space) || space.st_ino == INITIAL_USER_NAMESPACE);
}

bool read_memlock(struct memlock *memlock)
{
	UNOBTRUSIVE();
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	char status[4096];

	*memlock = (struct memlock){ 0 };
	if (!this_process() || is_sandboxed())
		return false;
	read_text("/proc/thread-self/status", status, sizeof(status));
	memlock->has_pinned = status_field(status, "\nVmPin:", 10, &memlock->pinned);
	memlock->pinned *= 1024;
	memlock->has_limit = !getrlimit(RLIMIT_MEMLOCK, &limit) &&
			     limit.rlim_cur != RLIM_INFINITY && !may_lock_any_amount(status);
	memlock->limit = limit.rlim_cur;
	return true;
}

struct ibtap_call_detail_record detail_record(const struct ibv_context *context)
{
	struct ibtap_call_detail_record record = { 0 };

	RECORD_BEGIN(&record, call_detail, call_detail, context);
	return record;
}

/* A card's queues are pinned memory too. */
void emit_detail(struct ibtap_call_detail_record *record, struct ibv_context *context, int error)
{
	struct memlock memlock;

	emit_limits(context);
	if ((error == ENOMEM || error == EPERM) && read_memlock(&memlock) && memlock.has_limit) {
		IBTAP_SET(record, call_detail, memlock_limit, memlock.limit);
		if (memlock.has_pinned)
			IBTAP_SET(record, call_detail, pinned, memlock.pinned);
	}
	if (record->head.absent != IBTAP_ALL_FIELDS(call_detail))
		emit(&record->head);
}

uint32_t misfit_of_cq(const struct ibv_context *context, const struct ibv_cq *cq)
{
	const struct object *object = object_find(cq, OBJECT_CQ);

	if (!cq)
		return IBTAP_MISFIT_NO_CQ;
	return object && object->context != context ? IBTAP_MISFIT_FOREIGN_CQ : 0;
}

/* A walk through the mappings, which has found all up to `next` to be fit. */
struct walk {
	uint64_t next, end;
	uint32_t needed;
	struct ibtap_call_detail_record record;
};

/* "start-end rwxp offset device inode name". Returns whether the walk goes on. */
static bool take_mapping(struct walk *walk, const char *line)
{
	char *rest;
	uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + !!*rest, &rest, 16);
	const char *name = strpbrk(rest, "/[") ?: "";
	uint32_t protection;

	if (end <= walk->next || strlen(rest) < sizeof(" rwxp"))
		return true;
	protection = (rest[1] == 'r' ? IBTAP_PROT_READ : 0) |
		     (rest[2] == 'w' ? IBTAP_PROT_WRITE : 0) |
		     (rest[4] == 's' ? IBTAP_PROT_SHARED : 0);
	if (start <= walk->next && protection & walk->needed) {
		walk->next = end;
		return end < walk->end;
	}
	IBTAP_SET(&walk->record, call_detail, address, walk->next);
	if (start <= walk->next)
		IBTAP_SET(&walk->record, call_detail, protection, protection);
	emit_with_tail(&walk->record.head, name, start <= walk->next ? strlen(name) : 0);
	return false;
}

/* Returns whether the file has ended before the walk. */
static bool walk_mappings(struct walk *walk, int fd)
{
	char chunk[2048], line[MAPS_LINE_MAX];
	size_t used = 0;

	for (int reads = 0; reads < MAPS_READS_MAX; reads++) {
		ssize_t length = read(fd, chunk, sizeof(chunk));

		if (length <= 0)
			return !length && reads;
		for (ssize_t i = 0; i < length; i++) {
			if (chunk[i] != '\n') {
				line[used] = chunk[i];
				used += used + 1 < sizeof(line);
				continue;
			}
			line[used] = 0;
			used = 0;
			if (!take_mapping(walk, line))
				return false;
		}
	}
	return false;
}

void emit_bad_mapping(const struct ibv_context *context, uint64_t addr, uint64_t length,
		      bool is_written)
{
	UNOBTRUSIVE();
	struct walk walk = { addr, addr + length, is_written ? IBTAP_PROT_WRITE : IBTAP_PROT_READ,
			     detail_record(context) };
	int fd = !this_process() || is_sandboxed() ? -1
						   : open("/proc/self/maps", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	if (walk_mappings(&walk, fd)) {
		IBTAP_SET(&walk.record, call_detail, address, walk.next);
		emit(&walk.record.head);
	}
	close(fd);
}
