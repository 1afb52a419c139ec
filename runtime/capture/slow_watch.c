/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* It cannot ask the analysis, for the reason that error_watch.c gives. */
#include <search.h>

#include "capture/slow_watch.h"
#include "capture/sorter.h"
#include "trace/meaning.h"

enum {
	OPEN_MAX = 1 << 16,
	LOOKS_PER_LIMIT = 4,
};

struct slow_watch {
	struct sorter sorter;
	void *open; /* a tree of the commands' starts */
	size_t open_count;
	uint64_t limit_ns, due_ts, now;
	struct ibtap_command_record slow; /* has no time until there is one */
};

struct slow_watch *slow_watch_create(uint64_t limit_ns)
{
	struct slow_watch *watch = calloc(1, sizeof(*watch));

	if (watch)
		watch->limit_ns = limit_ns;
	return watch;
}

static void forget_all(struct slow_watch *watch)
{
	tdestroy(watch->open, free);
	watch->open = NULL;
	watch->open_count = 0;
}

void slow_watch_destroy(struct slow_watch *watch)
{
	if (!watch)
		return;
	sorter_free(&watch->sorter);
	forget_all(watch);
	free(watch);
}

static bool is_command(const struct ibtap_record *record)
{
	return ibtap_traits(record->type)->layout == IBTAP_LAYOUT_command;
}

int slow_watch_see(struct slow_watch *watch, const struct ibtap_record *record)
{
	bool matters =
		is_command(record)
			? !is_async_event_request((const void *)record)
			: record->side == IBTAP_SIDE_KERNEL && !record->origin.pid &&
				  (record_is_gap(record) || record->type == IBTAP_EVENT_qp_destroy);

	return matters && !watch->slow.head.ts ? sorter_add(&watch->sorter, 0, record) : 0;
}

static int compare_commands(const void *left, const void *right)
{
	const struct ibtap_command_record *a = left, *b = right;

	return COMPARE(a->qp_num, b->qp_num) ?: COMPARE(a->id, b->id) ?:
	       memcmp(a->head.origin.device, b->head.origin.device, IBTAP_NAME_SIZE);
}

static void check_age(struct slow_watch *watch, const struct ibtap_command_record *start)
{
	uint64_t age = elapsed(start->head.ts, watch->now) + start->queued_ns;

	if (age <= watch->limit_ns || watch->slow.head.ts)
		return;
	watch->slow = *start;
	watch->slow.head.type = IBTAP_EVENT_command_existing;
	/* Just before its end, if it has one. */
	watch->slow.head.ts = watch->now - 1;
	IBTAP_SET(&watch->slow, command, queued_ns, age);
}

static void close_command(struct slow_watch *watch, const struct ibtap_command_record *record)
{
	struct ibtap_command_record **found = tfind(record, &watch->open, compare_commands), *start;

	if (!found)
		return;
	start = *found;
	if (record->head.type == IBTAP_EVENT_command_done)
		check_age(watch, start);
	tdelete(start, &watch->open, compare_commands);
	free(start);
	watch->open_count--;
}

static void open_command(struct slow_watch *watch, const struct ibtap_command_record *record)
{
	struct ibtap_command_record *start =
		watch->open_count < OPEN_MAX ? malloc(sizeof(*start)) : NULL;

	if (start && tsearch(memcpy(start, record, sizeof(*start)), &watch->open, compare_commands))
		watch->open_count++;
	else
		free(start);
}

/* A command may have ended unseen, in a gap or with its QP. The report finds one that has not. */
static void take(void *data, uint32_t stream, const struct ibtap_record *record)
{
	struct slow_watch *watch = data;

	(void)stream;
	watch->now = record->ts;
	if (!is_command(record))
		return forget_all(watch);
	close_command(watch, (const void *)record);
	if (record->type != IBTAP_EVENT_command_done)
		open_command(watch, (const void *)record);
}

/* twalk_r is newer than the oldest C library that ibtap runs on. */
static struct slow_watch *visited;

static void visit(const void *node, VISIT order, int depth)
{
	(void)depth;
	if (order == postorder || order == leaf)
		check_age(visited, *(const struct ibtap_command_record *const *)node);
}

const struct ibtap_command_record *slow_watch_judge(struct slow_watch *watch, uint64_t settled)
{
	sorter_release(&watch->sorter, settled, take, watch);
	if (settled >= watch->due_ts && settled != UINT64_MAX) {
		watch->now = settled;
		watch->due_ts = settled + watch->limit_ns / LOOKS_PER_LIMIT;
		visited = watch;
		twalk(watch->open, visit);
	}
	return watch->slow.head.ts ? &watch->slow : NULL;
}
