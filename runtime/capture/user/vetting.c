/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Decides which of a program's records are believed. It can speak only of itself, and of now. */
#include "capture/user/user.h"

enum verdict {
	FORBIDDEN,
	PLAIN,
	WITH_STACK,
	MODULE,
	NOTICE,
};

/* clang-format off */
static const uint8_t verdicts[256] = {
	[IBTAP_EVENT_post_send ... IBTAP_EVENT_post_refused] = PLAIN,
	[IBTAP_EVENT_completion] = PLAIN,
	[IBTAP_EVENT_port ... IBTAP_EVENT_gid] = PLAIN,
	[IBTAP_EVENT_pd_alloc ... IBTAP_EVENT_pd_existing] = PLAIN,
	[IBTAP_EVENT_cq_create ... IBTAP_EVENT_cq_destroy] = PLAIN,
	[IBTAP_EVENT_srq_create ... IBTAP_EVENT_srq_destroy] = PLAIN,
	[IBTAP_EVENT_qp_create] = PLAIN,
	[IBTAP_EVENT_modify_qp] = WITH_STACK,
	[IBTAP_EVENT_qp_destroy ... IBTAP_EVENT_qp_existing] = PLAIN,
	[IBTAP_EVENT_mr_reg ... IBTAP_EVENT_mr_existing] = WITH_STACK,
	[IBTAP_EVENT_async_event] = PLAIN,
	[IBTAP_EVENT_cm_create_id ... IBTAP_EVENT_cm_event] = PLAIN,
	[IBTAP_EVENT_notice] = NOTICE,
	[IBTAP_EVENT_req_notify_cq ... IBTAP_EVENT_cm_establish] = PLAIN,
	[IBTAP_EVENT_module] = MODULE,
};
/* clang-format on */

static bool settle_time(struct user_source *source, uint64_t *ts)
{
	if (source->counts_ticks)
		return ticks_to_ns(&source->clock, ts);
	if (*ts > source->now)
		source->now = ibtap_now();
	return *ts >= source->started && *ts <= source->now;
}

static bool take_rare(struct program *program, const struct ibtap_record *record,
		      enum verdict verdict)
{
	const struct ibtap_notice_record *notice = (const void *)record;
	size_t depth;
	const uint64_t *stack = ibtap_record_tail(record, &depth);

	if (verdict == WITH_STACK)
		symbols_add_stack(program->source->symbols, program->code, stack, depth);
	else if (verdict == MODULE)
		symbols_add_module(program->source->symbols, program->code, (const void *)record);
	else
		return verdict == NOTICE && notice->kind == IBTAP_NOTICE_NOT_VISIBLE;
	return true;
}

bool vet_record(struct ring_reader *reader, struct ibtap_record *record, uint64_t params)
{
	struct program *program = container_of(reader, struct user_ring, reader)->program;
	enum verdict verdict = verdicts[record->type];

	(void)params;
	record->side = IBTAP_SIDE_USER;
	record->origin.pid = program->origin.pid;
	__builtin_memcpy(record->origin.owner, program->origin.owner, sizeof(record->origin.owner));
	if (settle_time(program->source, &record->ts) &&
	    (verdict == PLAIN || take_rare(program, record, verdict)))
		return true;
	program->rejected++;
	return false;
}
