/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The tables of queues: those whose requests were recorded, and those that were sampled. */
#include "output/tables/table.h"

#define IF_KNOWN(count) ((count) == UNKNOWN ? NULL : DIGITS(count))

static bool was_used(const struct queue_summary *queue)
{
	return queue->peak && queue->peak != UNKNOWN;
}

static void add_queue(struct table *table, const char *name, const struct owner_summary *owner,
		      const struct queue_summary *queue, uint64_t destroyed_ts)
{
	const struct analysis *analysis = table->format->analysis;

	add_name(table, "Queue", name);
	add_owner(table, owner);
	add_number(table, "Depth", IF_KNOWN(queue->depth));
	add_count(table, "Peak", queue->peak);
	/* Nothing tells when an unsignaled send is done, so it does not count as pending. */
	add_count(table, "Pending", queue->outstanding - queue->unsignaled);
	add_number(table, "Since", queue->awaited_ts ? TIME_TEXT(analysis, queue->awaited_ts) : "");
	if (queue->awaited_ts && destroyed_ts)
		add_note(table, "destroyed at %s", TIME_TEXT(analysis, destroyed_ts));
}

void fill_queues(struct table *table, const struct analysis *analysis)
{
	for_each_item(srq, analysis->srqs)
		if (table->format->qp_num == UNKNOWN && was_used(&srq->recv) && add_row(table))
			add_queue(table, PHRASE("%s SRQ %u", srq->device, srq->srq), srq->owner,
				  &srq->recv, 0);
	for_each_item(qp, analysis->qps) {
		if (was_used(&qp->send) && add_qp_row(table, qp))
			add_queue(table, PHRASE("%s send", QP_NAME(table, qp)), qp->owner,
				  &qp->send, qp->destroyed_ts);
		if (was_used(&qp->recv) && add_qp_row(table, qp))
			add_queue(table, PHRASE("%s recv", QP_NAME(table, qp)), qp->owner,
				  &qp->recv, qp->destroyed_ts);
	}
}

void fill_sampled_queues(struct table *table, const struct analysis *analysis)
{
	uint32_t qp_num = table->format->qp_num;

	for_each_item(qp, analysis->sampled_qps) {
		const struct qp_samples *samples = &qp->samples;

		if ((qp_num != UNKNOWN && qp->qp_num != qp_num) || !add_row(table))
			continue;
		add_name(table, "QP", QP_NAME(table, qp));
		add_owner(table, qp->owner);
		add_count(table, "Slots posted", samples->slots);
		add_number(table, "Last progress",
			   samples->moved_ts ? TIME_TEXT(analysis, samples->moved_ts) : NULL);
		add_number(table, "Outstanding", IF_KNOWN(samples->outstanding));
		add_number(table, "Unsignaled", IF_KNOWN(samples->unsignaled));
		add_number(table, "Unpolled", IF_KNOWN(unpolled_of(samples)));
		add_name(table, "First error",
			 samples->status ? NAMED(STATUS, samples->status) : NULL);
	}
}
