/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The tables of where the time went: by process, by control call and by flow. */
#include "analysis/model/facts.h"
#include "output/tables/table.h"

static const char *const headings[TIME_PART_COUNT] = { "Own", "Waiting", "Transfer", "Control",
						       "Unseen" };

/* A part that is there at all is never 0%. */
static char *format_share(char *text, uint64_t part, uint64_t whole)
{
	double percent = 100 * (double)part / (double)(whole ?: 1);

	return part && percent < 0.5 ? format_phrase(text, "<1%%")
				     : format_phrase(text, "%.0f%%", percent);
}
#define SHARE(part, whole) format_share(SCRATCH_TEXT, part, whole)

bool has_time_in(const struct analysis *analysis, enum time_part part)
{
	for_each_item(process, analysis->processes)
		if (process->time.ns[part])
			return true;
	return false;
}

/* Where none of the time was seen, the other parts are not known to be 0. */
static bool is_part_known(const struct time_budget *time, enum time_part part)
{
	return time->total_ns && (time->ns[part] || !time->ns[TIME_UNSEEN]);
}

void add_time_shares(struct table *table, const struct time_budget *time, bool shows_unseen)
{
	add_number(table, "Time", time->total_ns ? DURATION(time->total_ns) : NULL);
	for (enum time_part part = 0; part < (shows_unseen ? TIME_PART_COUNT : TIME_UNSEEN); part++)
		add_number(table, headings[part],
			   is_part_known(time, part) ? SHARE(time->ns[part], time->total_ns)
						     : NULL);
}

void fill_time(struct table *table, const struct analysis *analysis)
{
	for_each_item(process, analysis->processes) {
		const struct time_budget *time = &process->time;

		if (!time->total_ns || !process->qps || !add_row(table))
			continue;
		add_name(table, "Process", OWNER_ON_HOST(analysis, process));
		for (enum time_part part = 0; part < TIME_PART_COUNT; part++)
			add_number(table, headings[part],
				   is_part_known(time, part) ? DURATION(time->ns[part]) : NULL);
		add_number(table, "Cost others", DURATION(time->cost_others_ns));
		for (size_t i = 0; i < WAITED_FOR_KEPT && time->waited_for[i].ns; i++)
			add_note(table, "%s%s for %s", i ? "" : "waited ",
				 DURATION(time->waited_for[i].ns),
				 OWNER_ON_HOST(analysis, time->waited_for[i].owner));
	}
}

/* Those that take a hundredth of their process's time. */
void fill_control_calls(struct table *table, const struct analysis *analysis)
{
	for_each_item(process, analysis->processes)
		for_each_item(call, process->time.calls) {
			if (call->ns <= process->time.total_ns / 100 || !add_row(table))
				continue;
			add_name(table, "Process", OWNER_ON_HOST(analysis, process));
			add_name(table, "Function", call->function);
			add_count(table, "Calls", call->count);
			add_number(table, "Time", DURATION(call->ns));
			add_number(table, "Share", SHARE(call->ns, process->time.total_ns));
			add_prose(table, "Site", call->site);
		}
}

/* "depth 93%, link 7%": the largest first, and none under a hundredth. */
static char *format_limits(char *text, const struct flow *flow)
{
	for (unsigned int shown = 0;;) {
		enum flow_limit most = LIMIT_COUNT;

		for (enum flow_limit limit = 0; limit < LIMIT_COUNT; limit++)
			if (!(shown >> limit & 1) && flow->ns[limit] > flow->total_ns / 100 &&
			    (most == LIMIT_COUNT || flow->ns[limit] > flow->ns[most]))
				most = limit;
		if (most == LIMIT_COUNT)
			return text;
		sprintf(text + strlen(text), "%s%s %s", shown ? ", " : "", limit_names[most],
			SHARE(flow->ns[most], flow->total_ns));
		shown |= 1u << most;
	}
}

void fill_flows(struct table *table, const struct analysis *analysis)
{
	for_each_item(qp, analysis->flows) {
		const struct flow *flow = &qp->flow;

		if (!add_qp_row(table, qp))
			continue;
		add_owner(table, qp->owner);
		add_name(table, "QP", QP_NAME(table, qp));
		add_name(table, "Peer", qp->peer ? OWNER_ON_HOST(analysis, qp->peer->owner) : NULL);
		add_number(table, "Bytes", SIZE(flow->bytes));
		add_number(table, "Rate", RATE_TEXT(flow->bytes, flow->total_ns));
		add_number(table, "Port", FACT_TEXT(FACT_RATE, qp->port));
		add_prose(table, "Limited by", format_limits(SCRATCH_TEXT, flow));
	}
}
