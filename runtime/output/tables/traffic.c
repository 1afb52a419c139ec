/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The tables of traffic and of latency, by owner and by QP. */
#include "output/tables/table.h"

#define OWN_BYTES(traffic, field) \
	((traffic)->is_visible ? AMOUNT_TEXT(own_amount(traffic, (traffic)->field)) : NULL)

static void add_traffic(struct table *table, const struct traffic *traffic)
{
	add_number(table, "Completions",
		   traffic->is_visible ? DIGITS(traffic->completions) : "not visible");
	add_number(table, "Sent", OWN_BYTES(traffic, send_bytes));
	add_number(table, "Received", OWN_BYTES(traffic, recv_bytes));
	add_number(table, "Written", OWN_BYTES(traffic, rdma_write_bytes));
	add_number(table, "Read", OWN_BYTES(traffic, rdma_read_bytes));
	add_number(table, "Errors",
		   traffic->is_visible ? DIGITS(traffic->errors + traffic->refused) : NULL);
	add_number(table, "Out", AMOUNT_TEXT(amount_out(traffic)));
	add_number(table, "In", AMOUNT_TEXT(amount_in(traffic)));
}

void fill_owner_traffic(struct table *table, const struct analysis *analysis)
{
	for_each_item(owner, analysis->owners) {
		/* An inspection sees nobody's traffic. */
		if ((analysis->has_inspection && !owner->traffic.is_visible) || !add_row(table))
			continue;
		table->row->is_failure = owner->traffic.errors || owner->traffic.refused;
		add_owner(table, owner);
		add_count(table, "QPs", owner->qps);
		add_traffic(table, &owner->traffic);
	}
}

static char *format_peer(char *text, const struct table *table, const struct qp_summary *qp)
{
	if (!qp->peer)
		return qp->dest_qp_num == UNKNOWN ? NULL
						  : format_phrase(text, "%u", qp->dest_qp_num);
	if (qp->peer->owner == qp->owner)
		return format_phrase(text, "%s", QP_NAME(table, qp->peer));
	return format_phrase(text, "%s %s", QP_NAME(table, qp->peer),
			     OWNER_ON_HOST(table->format->analysis, qp->peer->owner));
}

/* A terminal has room only for the notes that tell what the QP is for. */
static void add_qp_notes(struct table *table, const struct qp_summary *qp)
{
	bool is_page = table->format->page;

	if (is_page && qp->finding)
		add_note(table, "%s", qp->finding->cause);
	if (qp->name)
		add_note(table, "%s", qp->name);
	if (qp->peer_address && (qp->name || is_page))
		add_note(table, "to %s", qp->peer_address);
	if (is_page && qp->srq != UNKNOWN)
		add_note(table, "uses SRQ %u", qp->srq);
}

void fill_qp_traffic(struct table *table, const struct analysis *analysis)
{
	size_t idle = 0;

	table->lists_failed_qps = true;
	for_each_item(qp, analysis->qps) {
		idle += !is_qp_used(qp);
		if (!add_qp_row(table, qp))
			continue;
		table->row->is_failure = has_qp_failed(qp);
		add_name(table, "QP", QP_NAME(table, qp));
		add_owner(table, qp->owner);
		add_name(table, "Type", qp->qp_type == UNKNOWN ? NULL : NAMED(QPT, qp->qp_type));
		add_name(table, "Peer", format_peer(SCRATCH_TEXT, table, qp));
		add_traffic(table, &qp->traffic);
		add_qp_notes(table, qp);
	}
	if (table->format->qp_num != UNKNOWN)
		return;
	table->not_kept = analysis->folded_qps;
	if (idle)
		table->footnote = arena_printf(
			&table->arena, "--json also lists %s with no traffic", COUNT(idle, "QP"));
}

/* `owner` and `qp` say whose latency it is. Both are NULL for the total. */
static void add_latency(struct table *table, const struct histogram *latency,
			const struct owner_summary *owner, const struct qp_summary *qp)
{
	struct timeline_link slowest = { .is_to_slowest_send = true, .owner = owner, .qp = qp };

	add_count(table, "Samples", latency->count);
	add_number(table, "p50", QUANTILE_TEXT(latency, 500));
	add_number(table, "p99", QUANTILE_TEXT(latency, 990));
	add_number(table, "p99.9", QUANTILE_TEXT(latency, 999));
	add_number(table, "Max", DURATION(latency->max))->link = slowest;
	if (latency->uncertain)
		add_note(table, "%" PRIu64 " may be too short", latency->uncertain);
}

void fill_owner_latency(struct table *table, const struct analysis *analysis)
{
	if (!analysis->total.latency.count || !add_row(table))
		return;
	table->histogram = &analysis->total.latency;
	add_name(table, "Owner", "all");
	add_latency(table, &analysis->total.latency, NULL, NULL);
	for_each_item(owner, analysis->owners) {
		if (!owner->traffic.latency.count || !add_row(table))
			continue;
		add_owner(table, owner);
		add_latency(table, &owner->traffic.latency, owner, NULL);
	}
}

void fill_qp_latency(struct table *table, const struct analysis *analysis)
{
	for_each_item(qp, analysis->qps) {
		if (!qp->traffic.latency.count || !add_qp_row(table, qp))
			continue;
		if (table->format->qp_num != UNKNOWN && !table->histogram)
			table->histogram = &qp->traffic.latency;
		add_name(table, "QP", QP_NAME(table, qp));
		add_owner(table, qp->owner);
		add_latency(table, &qp->traffic.latency, qp->owner, qp);
	}
}
