/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Checks that a record from a program names that program and a plausible time. */
#include "capture/user/user.h"
#include "trace/meaning.h"

static bool settle_time(struct user_source *source, uint64_t *ts)
{
	if (source->counts_ticks)
		return ticks_to_ns(&source->clock, ts);
	if (*ts > source->now)
		source->now = ibtap_now();
	return *ts >= source->started && *ts <= source->now;
}

/* Notes the code addresses that will need names. Programs may give only three kinds of notice. */
static bool take_control(struct program *program, union ibtap_any_record *record)
{
	size_t depth;
	const uint64_t *stack = ibtap_record_tail(&record->head, &depth);

	if (ibtap_event(record->head.type)->layout->tail == IBTAP_ENDS_IN_STACK)
		symbols_add_stack(program->source->symbols, program->code, stack, depth);
	if (record->head.type == IBTAP_EVENT_module)
		symbols_add_file(program->source->symbols, program->code, &record->module);

	return record->head.type != IBTAP_EVENT_notice ||
	       record->notice.kind == IBTAP_NOTICE_NOT_VISIBLE ||
	       record->notice.kind == IBTAP_NOTICE_KEYS_HIDDEN ||
	       record->notice.kind == IBTAP_NOTICE_UNCHECKED;
}

bool vet_record(struct ring_reader *reader, struct ibtap_record *record, uint64_t params)
{
	struct user_ring *ring = container_of(reader, struct user_ring, reader);
	struct program *program = ring->program;
	bool is_data = record_is_data_path(record);

	(void)params;
	ring->tid = record->origin.tid;
	record->side = IBTAP_SIDE_USER;
	record->origin.pid = program->origin.pid;
	__builtin_memcpy(record->origin.owner, program->origin.owner, sizeof(record->origin.owner));
	if (!settle_time(program->source, &record->ts) ||
	    !(ibtap_traits(record->type)->writers & IBTAP_BY_USER) ||
	    !(is_data || take_control(program, (void *)record))) {
		program->rejected++;
		return false;
	}
	if (!is_data || program->following.follower)
		following_hear(program, (void *)record, false);
	/* It may hold a message's data. */
	return record->type != IBTAP_EVENT_ring_copy;
}
