/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Follows two accesses that have met, and announces their overlap once both have succeeded. */
#include "analysis/model/access.h"
#include "analysis/model/accesses.h"
#include "analysis/model/objects.h"

void drop_overlap(struct model *model, struct overlap *overlap)
{
	for (int i = 0; i < 2; i++)
		if (overlap->open[i])
			overlap->open[i]->overlap = NULL;
	arena_release(&model->arena, overlap, sizeof(*overlap));
}

/* A peer that is not seen post by post may have written into the program's memory at any time. */
static bool may_hear_unseen(const struct owner *owner, const struct qp *qp)
{
	const struct qp *peer = qp ? qp->peer : NULL;

	return qp && (!peer || peer->summary.is_followed || !qp_is_recorded(peer)) &&
	       (owner->mr_rights & IBTAP_ACCESS_REMOTE_WRITE || !qp->summary.created_ts);
}

/* `ts` is when the earlier one of the two was posted. */
static void count_habit(struct access *access, uint64_t ts)
{
	struct habit *habit = access->habit;

	if (access->is_counted)
		return;
	access->is_counted = true;
	habit->overlapped++;
	if (ts < habit->round_ts)
		return;
	habit->rounds++;
	habit->round_ts = access->model->now;
}

/* Returns NULL if the first is in an overlap already. `owner` is the second's. */
static struct overlap *begin_overlap(struct model *model, struct access *first,
				     const struct owner *owner, const struct qp *qp)
{
	uint64_t slack =
		first->qp && first->qp->device->host != owner->host ? owner->host->clock_error : 0;
	struct overlap *overlap = first->overlap;

	/* A receive may lie idle for long, and what came last before its message counts. */
	if (overlap && first->kind == ACCESS_RECEIVED &&
	    !overlap->open[overlap->open[0] == first] && !first->start.to)
		drop_overlap(model, overlap);
	else if (overlap)
		return NULL;
	overlap = first->overlap = ARENA_NEW(&model->arena, struct overlap);
	overlap->open[0] = first;
	overlap->start = first->range.start;
	overlap->end = first->range.end;
	overlap->holder = first->space ? first->space->owner : NULL;
	overlap->key = first->key;
	overlap->follows_arrival = owner->memory.arrival_ts + slack >= first->ts ||
				   (first->ts < model->now && (may_hear_unseen(owner, first->qp) ||
							       may_hear_unseen(owner, qp)));
	return overlap;
}

/* One overlap is enough for a request. */
static bool has_overlap(const struct access *access)
{
	while (access && !access->overlap)
		access = access->next;
	return access;
}

void add_overlap(struct model *model, const struct owner *owner, struct access *first,
		 struct access *second)
{
	struct overlap *overlap =
		has_overlap(second) ? NULL : begin_overlap(model, first, owner, second->qp);

	/* One request that is held up makes no habit, however many meet it. */
	if (!first->is_overlapped) {
		first->is_overlapped = true;
		count_habit(first, first->ts);
		count_habit(second, first->ts);
	}
	if (!overlap)
		return;
	second->overlap = overlap;
	overlap->open[1] = second;
	overlap->start = MAX(overlap->start, second->range.start);
	overlap->end = MIN(overlap->end, second->range.end);
	overlap->is_in_one_queue = first->qp && first->qp == second->qp;
}

/* Fills in what sends and receives have in common. */
static struct party *party_of(const struct model *model, const struct qp *qp,
			      const struct request *request, const struct access *access)
{
	struct party *party = &access->overlap->parties[access->overlap->open[1] == access];

	*party = (struct party){ .owner = qp->owner,
				 .device = qp->device,
				 .kind = access->kind,
				 .qp_num = qp->summary.qp_num,
				 .request = *request,
				 .habit = access->habit,
				 .is_flag =
					 access->range.end - access->range.start <= FLAG_BYTES_MAX,
				 .has_landed = true,
				 .start = access->start,
				 .done_ts = model->now };
	party->request.sge_count = MIN(request->sge_count, 1);
	return party;
}

static void close_party(struct model *model, struct access *access)
{
	struct overlap *overlap = access->overlap;

	overlap->last_done = overlap->open[1] == access;
	overlap->open[overlap->last_done] = NULL;
	access->overlap = NULL;
	if (overlap->open[!overlap->last_done])
		return;
	ANNOUNCE(model, OVERLAP, .overlap = overlap);
	drop_overlap(model, overlap);
}

/* After a gap, a completion may have been matched with another request than its own. */
static bool is_match_sure(const struct queue *queue, const struct request *request)
{
	return !request->is_stale && !request->is_early &&
	       !(queue->is_unsure && request->is_repeated);
}

void finish_send_accesses(struct model *model, struct qp *qp, struct request *request,
			  const struct request *last)
{
	/* On iWARP, a later write or message may complete while a read is still under way, or
	 * fails. */
	if (qp->transport->succeeds_unconfirmed && is_read(request->opcode) &&
	    !is_read(last->opcode))
		return;
	if (brings_data_back(request->opcode) && request->length)
		note_arrival(qp->owner, model->now);
	for (struct access *access = request->accesses; access; access = access->next) {
		struct party *party;

		if (!access->overlap || !is_match_sure(&qp->sends, request))
			continue;
		party = party_of(model, qp, request, access);
		party->has_landed =
			access->kind == ACCESS_FETCHED ||
			(qp->transport->is_reliable && !qp->transport->succeeds_unconfirmed);
		party->awaited_ts = last->ts;
		if (request == last && qp->send_cq) {
			party->cq = SCOPE(qp->send_cq);
			party->pending_ts = request->has_slot ? qp->owner->activity.look.from
							      : qp->send_cq->empty_from;
		}
		close_party(model, access);
	}
}

void finish_receive_accesses(struct model *model, struct qp *qp, struct request *receive,
			     const struct ibtap_completion_record *record)
{
	uint64_t length = record->opcode == IBTAP_WC_RECV ? record->length : 0;

	for (struct access *access = receive->accesses; access; access = access->next) {
		uint64_t end = access->range.start + MIN(elapsed(access->offset, length),
							 access->range.end - access->range.start);
		const struct key *key = qp->owner->memory.has_lost_pages
						? live_key(model, qp->device, access->key, false)
						: NULL;
		struct party *party;

		if (end > access->range.start)
			announce_use(
				model, qp, receive,
				&(struct location){ .key = key, .address = access->range.start },
				end - access->range.start, access->start.from ?: receive->ts);
		if (!access->overlap || end <= access->overlap->start ||
		    !is_match_sure(&qp->inbox->queue, receive))
			continue;
		access->overlap->end = MIN(access->overlap->end, end);
		party = party_of(model, qp, receive, access);
		party->request.length = length;
		if (!party->start.to)
			party->start = (struct span){ 0, model->now };
		close_party(model, access);
	}
}

/* The program's own act is over at once. */
static void add_act(struct model *model, struct access *first, const struct site *site,
		    enum access_kind kind)
{
	struct overlap *overlap = begin_overlap(model, first, site->owner, NULL);

	count_habit(first, first->ts);
	if (overlap)
		overlap->parties[1] = (struct party){ .owner = site->owner,
						      .kind = kind,
						      .site = site,
						      .qp_num = UNKNOWN,
						      .start = { model->now, model->now },
						      .done_ts = model->now };
}

void overlap_by_deregistration(struct model *model, const struct key *key)
{
	struct location location = location_in(key, 0, key->lkey, key->base);
	const struct space *space = find_space(model, &location);
	struct range *found[RIVALS_MAX];

	for (int writes = 0; space && writes < 2; writes++) {
		size_t count = ranges_find(&space->accesses[writes], location.address,
					   location.address + key->length, found, RIVALS_MAX);

		for (size_t i = 0; i < count; i++) {
			struct access *access = container_of(found[i], struct access, range);

			/* Programs leave their last receives posted. */
			if (!access->qp || (access->key != key->lkey && access->key != key->rkey))
				continue;
			add_act(model, access, key->closing_site, ACCESS_DEREGISTERED);
		}
	}
}

void on_buffer_changed(struct model *model, const struct ibtap_change_record *record)
{
	const struct qp *qp = qp_of(model, &record->head, record->qp_num);
	const struct request *request =
		record->later < qp->sends.count
			? queue_at(&qp->sends, qp->sends.count - 1 - record->later)
			: NULL;
	struct access *access =
		request && request->wr_id == record->wr_id ? request->accesses : NULL;

	while (access && access->kind != ACCESS_SENT)
		access = access->next;
	if (!access || access->meets_writer)
		return;
	add_act(model, access, site_of(model, &record->head), ACCESS_CHANGED);
}
