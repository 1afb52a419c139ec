/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Rates and delays. A request's bytes pass the sender's card, the path and the receiver's card,
 * each in turn with other requests. The model carries it out a round trip after that.
 */
#include "card/card.h"

static bool is_chosen(unsigned int card, unsigned int chosen)
{
	return chosen == CARDS_MAX || chosen == card;
}

void set_card_rate(unsigned int chosen, uint32_t mbps)
{
	for (unsigned int card = 0; card < fabric.count; card++)
		if (is_chosen(card, chosen))
			fabric.cards[card].out.mbps = fabric.cards[card].in.mbps = mbps;
	fabric.is_timed = true;
}

void set_path_rate(unsigned int from, unsigned int to, uint32_t mbps)
{
	for (unsigned int sender = 0; sender < fabric.count; sender++)
		for (unsigned int receiver = 0; receiver < fabric.count; receiver++)
			if (is_chosen(sender, from) && is_chosen(receiver, to))
				fabric.cards[sender].path_to[receiver].mbps = mbps;
	fabric.is_timed = true;
}

void set_path_delay(unsigned int from, unsigned int to, uint32_t us)
{
	for (unsigned int sender = 0; sender < fabric.count; sender++)
		for (unsigned int receiver = 0; receiver < fabric.count; receiver++)
			if (is_chosen(sender, from) && is_chosen(receiver, to))
				fabric.cards[sender].delay_to[receiver] = us * NS_PER_US;
	fabric.is_timed = true;
}

/* Returns the later of `ts` and the time at which the last byte has passed. */
static uint64_t pass(struct wire *wire, uint32_t bytes, uint64_t ts)
{
	if (!wire->mbps)
		return ts;
	wire->free_at = (wire->free_at > fabric.now ? wire->free_at : fabric.now) +
			8 * NS_PER_US * bytes / wire->mbps;
	return wire->free_at > ts ? wire->free_at : ts;
}

bool start_transfer(struct qp *qp, const struct message *message, unsigned int blocks)
{
	struct card *own = qp->object.context->card, *far = message->card ?: own;
	bool fetches = is_fetch(message->opcode);
	struct card *from = fetches ? far : own, *to = fetches ? own : far;
	struct timed *timed = &qp->timed;
	uint64_t ts = fabric.now;

	if (timed->count == TIMED_MAX ||
	    (fetches && timed->reads && timed->reads >= qp->attr.max_rd_atomic))
		return false;
	ts = pass(&from->out, message->length, ts);
	ts = pass(&from->path_to[to->index], message->length, ts);
	ts = pass(&to->in, message->length, ts);
	timed->due[(timed->first + timed->count++) % TIMED_MAX] = ts + from->delay_to[to->index];
	timed->reads += fetches;
	timed->blocks += blocks;
	return true;
}

void end_transfer(struct qp *qp, const struct message *message, unsigned int blocks)
{
	struct timed *timed = &qp->timed;

	if (!timed->count)
		return;
	timed->first = (timed->first + 1) % TIMED_MAX;
	timed->count--;
	timed->reads -= is_fetch(message->opcode);
	timed->blocks -= blocks;
}
