/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * When a call ends, the own time that was booked since its beginning becomes the call's. So calls
 * may be nested. If traffic has moved meanwhile, the call has held only one thread up, and counts
 * for nothing.
 */
#include "analysis/model/budget.h"
#include "analysis/model/control_times.h"
#include "analysis/model/owners.h"

static struct time_mark mark_now(struct model *model, struct owner *owner)
{
	book_own_step(model, owner);
	return (struct time_mark){ owner->summary.time.ns[TIME_OWN], owner->account.moves };
}

static void rebook(struct model *model, struct owner *owner, struct call_times *times,
		   struct time_mark from)
{
	struct time_mark to = mark_now(model, owner);
	uint64_t ns = to.moves == from.moves ? elapsed(from.own_ns, to.own_ns) : 0;

	owner->summary.time.ns[TIME_OWN] -= ns;
	owner->summary.time.ns[TIME_CONTROL] += ns;
	times->summary.ns += ns;
	times->longest_ns = MAX(times->longest_ns, ns);
}

static struct call_times *count_call(struct model *model, const struct call *call)
{
	struct owner *owner = call->owner;
	struct call_times *times = model_state(
		model, OWN_KEY, hash_pair(SCOPE(owner) + call->function, SCOPE(call->site)),
		sizeof(*times));

	if (!times->summary.count++) {
		times->summary.function = function_numbered(call->function)->name;
		times->summary.site = call->site ? call->site->summary.name : NULL;
		times->site = call->site;
		times->function = call->function;
		LIST_ADD(&model->arena, &owner->summary.time.calls, &times->summary);
	}
	times->rounds += times->moves != owner->account.moves;
	times->moves = owner->account.moves;
	return times;
}

void book_call_begin(struct model *model, struct call *call)
{
	call->began = mark_now(model, call->owner);
	call->has_begun = call->owner->account.ts;
}

static bool awaits_cm_event(const struct call *call)
{
	return !call->error && (call->function == IBTAP_CALL_RDMA_RESOLVE_ADDR ||
				call->function == IBTAP_CALL_RDMA_RESOLVE_ROUTE ||
				call->function == IBTAP_CALL_RDMA_CONNECT ||
				call->function == IBTAP_CALL_RDMA_ACCEPT);
}

void book_call_result(struct model *model, const struct call *call, uint64_t ts)
{
	struct account *account = &call->owner->account;
	struct call_times *times;

	if (!call->has_begun)
		return;
	times = count_call(model, call);
	rebook(model, call->owner, times, call->began);
	if (!account->returns)
		account->returns =
			arena_alloc(&model->arena, RETURNS_KEPT * sizeof(*account->returns));
	account->returns[account->return_count++ % RETURNS_KEPT] =
		(struct recent_call){ times, mark_now(model, call->owner), ts,
				      awaits_cm_event(call) ? call->object : 0 };
}

#define for_each_recent_call(call, account)                                                  \
	for (struct recent_call *call = (account)->returns;                                  \
	     call && call < (account)->returns + MIN((account)->return_count, RETURNS_KEPT); \
	     call++)

void on_call_end(struct model *model, const struct ibtap_call_end_record *record)
{
	struct owner *owner = owner_of(model, &record->head);

	for_each_recent_call(call, &owner->account)
		if (call->ts == record->head.ts - record->took)
			return rebook(model, owner, call->times, call->mark);
}

void book_cm_event(struct model *model, struct owner *owner, uint64_t id)
{
	struct recent_call *latest = NULL;

	for_each_recent_call(call, &owner->account) {
		if (!id || call->awaited_id != id)
			continue;
		call->awaited_id = 0;
		latest = !latest || call->ts > latest->ts ? call : latest;
	}
	if (latest)
		rebook(model, owner, latest->times, latest->mark);
}

void book_open_calls(struct model *model, struct owner *owner)
{
	const struct caller *caller;

	if (!owner->account.ts)
		return;
	TAILQ_FOREACH(caller, &model->all_callers, link)
		if (caller->depth && caller->open->owner == owner && caller->open->has_begun)
			rebook(model, owner, count_call(model, caller->open), caller->open->began);
}
