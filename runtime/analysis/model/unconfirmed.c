/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * On iWARP a request can succeed here and be refused there. Those that may have been are kept until
 * something behind them is known to have arrived.
 */
#include "analysis/model/keys.h"
#include "analysis/model/unconfirmed.h"

enum {
	UNCONFIRMED_MAX = 4096 /* the oldest stay, since the first refusal ends the connection */
};

uint32_t count_confirmed(const struct queue *queue, const struct qp *peer)
{
	uint32_t count = 0;

	for_each_request(request, queue) {
		if (!request->is_message)
			continue;
		if (request->ordinal >= peer->messages_received)
			break;
		count = request_index + 1;
	}
	return count;
}

static uint32_t count_until(const struct queue *queue, uint64_t ts)
{
	uint32_t count = 0;

	while (count < queue->count && queue_at(queue, count)->ts < ts)
		count++;
	return count;
}

static bool has_doubtful_key(const struct model *model, const struct qp *peer,
			     const struct request *request)
{
	uint32_t right = remote_right(request->opcode);
	const struct key *key;

	if (!right || !request->length)
		return false;
	key = key_at(model, peer->device, request->rkey, true, request->ts);
	return !key || key_closed_ts(key) || key->owner != peer->owner || key->pd != peer->pd ||
	       right & ~key->access || !key_covers(key, request->remote_addr, request->length);
}

void note_unconfirmed(struct model *model, struct qp *qp, const struct request *request)
{
	struct queue *queue = &qp->unconfirmed;
	/* Only a read's completion needs the peer's answer. On siw a later write's does not. */
	bool was_answered = is_read(request->opcode) && request->is_signaled;
	uint32_t confirmed;

	if (!qp->peer || (qp->peer_end.ts && qp->peer_end.ts < request->ts))
		return;
	if (!was_answered && queue->count < UNCONFIRMED_MAX &&
	    (request->is_message || has_doubtful_key(model, qp->peer, request)))
		queue_push_copy(&model->arena, queue, request);
	if (was_answered)
		confirmed = count_until(queue, request->ts);
	else
		confirmed = request->is_message ? count_confirmed(queue, qp->peer) : 0;
	if (confirmed)
		queue_remove(queue, 0, confirmed);
}
