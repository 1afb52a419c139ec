/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * On iWARP a request can succeed here and be refused there. Those that may have been are kept until
 * something behind them is known to have arrived.
 */
#include "analysis/model/model.h"

enum {
	UNCONFIRMED_MAX = 4096 /* the oldest stay, since the first refusal ends the connection */
};

uint32_t count_confirmed(const struct queue *queue, const struct qp *peer)
{
	const struct request *request;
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

static bool is_plainly_good(const struct model *model, const struct qp *peer,
			    const struct request *write)
{
	const struct key *key = key_at(model, peer->device, write->rkey, true, write->ts);

	return !write->length || (key && !key_closed_ts(key) && key->owner == peer->owner &&
				  key->pd == peer->pd && key->access & IBTAP_ACCESS_REMOTE_WRITE &&
				  key_covers(key, write->remote_addr, write->length));
}

void note_unconfirmed(struct model *model, struct qp *qp, const struct request *request)
{
	struct queue *queue = &qp->unconfirmed;
	bool is_write = remote_right(request->opcode) == IBTAP_ACCESS_REMOTE_WRITE;
	uint32_t confirmed;

	if (!qp->peer || (qp->peer_closed_ts && qp->peer_closed_ts < request->ts))
		return;
	if (queue->count < UNCONFIRMED_MAX &&
	    (request->is_message || (is_write && !is_plainly_good(model, qp->peer, request))))
		queue_push_copy(&model->arena, queue, request);
	/* The answer to a read comes from the peer, and after all that went before it. */
	confirmed = is_read(request->opcode) ? queue->count
		    : request->is_message    ? count_confirmed(queue, qp->peer)
					     : 0;
	if (confirmed)
		queue_remove(queue, 0, confirmed);
}
