/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Keeps the bytes of each request in flight, and finds the earlier requests that a new one meets.
 */
#include "analysis/model/access.h"
#include "analysis/model/accesses.h"
#include "analysis/model/destinations.h"
#include "analysis/model/keys.h"
#include "analysis/model/objects.h"

enum {
	/* In flight at once. Receives mostly lie idle, and may take half. */
	ACCESSES_MAX = 1 << 18,
};

void release_accesses(struct request *request)
{
	for (struct access *access; (access = request->accesses);) {
		struct model *model = access->model;

		request->accesses = access->next;
		if (access->overlap)
			drop_overlap(model, access->overlap);
		leave_space(model, access);
		model->accesses[access->kind == ACCESS_RECEIVED]--;
		arena_release(&model->arena, access, sizeof(*access));
	}
}

/*
 * A send queue keeps its requests in order, except that what follows a read or an atomic may pass
 * it, unless that is a read or has a fence. Results come back in order.
 */
static bool is_ordered(const struct access *first, const struct access *second)
{
	if (first->kind == ACCESS_ATOMIC && second->kind == ACCESS_ATOMIC)
		return true;
	if (!first->qp || first->qp != second->qp)
		return false;
	if (first->serial == second->serial || first->serial < first->qp->fence_serial)
		return true;
	return !first->qp->transport->is_unordered &&
	       (first->kind == ACCESS_SENT || first->kind == ACCESS_WRITTEN_BY_PEER ||
		second->kind == ACCESS_READ_BY_PEER || second->kind == ACCESS_FETCHED);
}

static bool copies_same_bytes(const struct access *a, const struct access *b)
{
	return a->qp && b->qp && a->source && a->source == b->source;
}

static size_t find_rivals(const struct access *new, struct range **found)
{
	const struct ranges *accesses = new->space->accesses;
	size_t count =
		ranges_find(&accesses[true], new->range.start, new->range.end, found, RIVALS_MAX);

	if (is_writing(new->kind))
		count += ranges_find(&accesses[false], new->range.start, new->range.end,
				     found + count, RIVALS_MAX);
	return count;
}

static void enter_space(struct model *model, const struct owner *owner, struct access *new)
{
	struct range *found[2 * RIVALS_MAX];
	size_t count = find_rivals(new, found);

	ranges_add(&new->space->accesses[is_writing(new->kind)], &new->range);
	for (size_t i = 0; i < count; i++) {
		struct access *old = container_of(found[i], struct access, range);

		old->meets_writer |= is_writing(new->kind);
		new->meets_writer |= is_writing(old->kind);
		if (!is_ordered(old, new) && !copies_same_bytes(old, new))
			add_overlap(model, owner, old, new);
		/* Whatever meets the old one from now on meets the new one too. */
		if (old->qp == new->qp && old->kind == new->kind &&
		    old->range.start >= new->range.start && old->range.end <= new->range.end)
			leave_space(model, old);
	}
}

/* When a request that is read from a ring was posted, or has completed. */
static struct span present_time(const struct model *model, const struct owner *owner,
				const struct request *request)
{
	return request->has_slot ? owner->activity.look : (struct span){ model->now, model->now };
}

void announce_use(struct model *model, struct qp *qp, const struct request *request,
		  const struct location *location, uint64_t length, uint64_t ts)
{
	if (location->key && location->key->has_lost_pages)
		ANNOUNCE(model, BYTES_USED, .qp = qp, .request = request, .key = location->key,
			 .ts = ts,
			 .bytes = &(struct range){ .start = location->address,
						   .end = location->address + length });
}

/* Returns NULL for what touches no memory, or is past the limit. It is in no tree yet. */
static struct access *new_access(struct model *model, struct owner *owner, struct request *request,
				 enum access_kind kind, const struct location *location,
				 uint64_t length)
{
	struct access *access;

	if (!length || location->address + length < length ||
	    (location->key && location->key->is_shared))
		return NULL;
	if (model->accesses[kind == ACCESS_RECEIVED] == ACCESSES_MAX / 2) {
		model->result.uncompared_buffers++;
		return NULL;
	}
	model->accesses[kind == ACCESS_RECEIVED]++;
	access = ARENA_NEW(&model->arena, struct access);
	access->range.start = location->address;
	access->range.end = location->address + length;
	access->next = request->accesses;
	access->model = model;
	access->space = space_of(model, location);
	access->habit = &owner->memory.habits[kind][length <= FLAG_BYTES_MAX];
	access->habit->accesses++;
	access->ts = request->ts;
	access->key = location->value;
	access->kind = kind;
	return request->accesses = access;
}

static void begin_send_access(struct model *model, struct qp *qp, struct request *request,
			      enum access_kind kind, const struct location *location,
			      uint64_t length, uint64_t source)
{
	struct access *access = new_access(model, qp->owner, request, kind, location, length);
	struct span start = present_time(model, qp->owner, request);

	announce_use(model, qp, request, location, length, start.from);
	if (!access)
		return;
	access->qp = qp;
	access->serial = qp->sends.posted;
	access->source = source;
	access->start = start;
	enter_space(model, qp->owner, access);
}

static uint64_t copy_of(const struct location *from, const struct location *to)
{
	return hash_pair(from->owner ? SCOPE(from->owner) : from->scope + from->value,
			 from->address - to->address);
}

/* Only where the trace holds the connection from its start do the counts tell which receive. */
static bool are_messages_counted(const struct qp *qp)
{
	const struct qp *peer = qp ? mutual_peer(qp) : NULL;

	return peer && qp->summary.created_ts && peer->summary.created_ts && !qp->srq &&
	       is_reliably_connected(qp) && !qp->own_inbox.queue.is_unsure &&
	       !peer->sends.is_unsure && !peer->summary.is_followed;
}

static void start_receive(const struct model *model, const struct request *receive)
{
	for (struct access *access = receive->accesses; access; access = access->next)
		access->start = (struct span){ model->now, model->now };
}

static void start_peers_receive(const struct model *model, const struct qp *peer)
{
	const struct inbox *inbox = &peer->own_inbox;
	uint64_t index = inbox->demand - 1 - (inbox->queue.posted - inbox->queue.count);

	if (index < inbox->queue.count && are_messages_counted(peer))
		start_receive(model, queue_at(&inbox->queue, index));
}

void begin_send_accesses(struct model *model, struct qp *qp, struct request *request)
{
	uint32_t right = remote_right(request->opcode);
	enum access_kind local_kind =
		brings_data_back(request->opcode) ? ACCESS_FETCHED : ACCESS_SENT;
	const struct qp *target = right ? addressee_of(model, qp, request) : NULL;
	struct location remote =
		right ? locate_target(model, qp, target, request) : (struct location){ 0 };
	uint64_t source = 0;

	if (request->is_message && qp->peer)
		start_peers_receive(model, qp->peer);
	if (!right && !request->is_message)
		return;
	for (unsigned int i = 0; i < request->sge_count && !request->is_inline; i++) {
		const struct ibtap_sge *sge = request_sge(request, i);
		struct location local = locate_sge(model, qp->device, sge);

		if (request->sge_count == 1 && right && right != IBTAP_ACCESS_REMOTE_ATOMIC)
			source = local_kind == ACCESS_SENT ? copy_of(&local, &remote)
							   : copy_of(&remote, &local);
		begin_send_access(model, qp, request, local_kind, &local, sge->length, source);
	}
	if (!right)
		return;
	begin_send_access(model, qp, request,
			  right == IBTAP_ACCESS_REMOTE_READ    ? ACCESS_READ_BY_PEER
			  : right == IBTAP_ACCESS_REMOTE_WRITE ? ACCESS_WRITTEN_BY_PEER
							       : ACCESS_ATOMIC,
			  &remote, request->length, source);
	if (target && right != IBTAP_ACCESS_REMOTE_READ)
		note_arrival(target->owner, model->now + clock_slack(qp, target));
}

void begin_receive_accesses(struct model *model, const struct ibtap_record *record,
			    const struct qp *qp, struct request *receive)
{
	struct owner *owner = qp ? qp->owner : owner_of(model, record);
	const struct device *device = qp ? qp->device : device_of(model, record);
	uint64_t offset = 0;

	for (unsigned int i = 0; i < receive->sge_count; i++) {
		const struct ibtap_sge *sge = request_sge(receive, i);
		struct location location = locate_sge(model, device, sge);
		struct access *access =
			new_access(model, owner, receive, ACCESS_RECEIVED, &location, sge->length);

		if (access) {
			access->offset = offset;
			enter_space(model, owner, access);
		}
		offset += sge->length;
	}
	if (qp && receive->ordinal < qp->own_inbox.demand && are_messages_counted(qp))
		start_receive(model, receive);
}
