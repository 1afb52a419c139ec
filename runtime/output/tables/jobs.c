/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The tables of processes and other users: their states, their stacks and their pauses. */
#include "output/findings.h"
#include "output/tables/table.h"

enum {
	USERS_SHOWN = 16
};

static void add_state(struct table *table, const struct owner_summary *owner)
{
	add_prose(table, "Last seen",
		  PHRASE("%s%s", owner->state ?: "-",
			 owner->has_outlived_recording ? "; its recording ended early" : ""));
}

static bool is_involved(const struct analysis *analysis, const struct owner_summary *owner)
{
	for (size_t i = 0; i < analysis->findings.count && i < FINDINGS_IN_BRIEF; i++)
		if ((analysis->findings.at[i]->culprit ?: analysis->findings.at[i]->owner) == owner)
			return true;
	return false;
}

/* Ranks come first, in their order, and then the other users by their bytes. NULL means skip. */
static const struct owner_summary *user_at(const struct analysis *analysis, size_t index)
{
	const struct owner_summary *user;

	if (index >= analysis->processes.count) {
		user = analysis->owners.at[index - analysis->processes.count];
		return user->rank == UNKNOWN || !user->is_watched ? user : NULL;
	}
	user = analysis->processes.at[index];
	return user->rank != UNKNOWN || (!user->qps &&
					 (analysis->has_inspection || is_involved(analysis, user)))
		       ? user
		       : NULL;
}

static void add_figures(struct table *table, const struct traffic *traffic)
{
	add_number(table, "Out", AMOUNT_TEXT(amount_out(traffic)));
	add_number(table, "In", AMOUNT_TEXT(amount_in(traffic)));
	add_number(table, "Errors",
		   traffic->is_visible ? DIGITS(traffic->errors + traffic->refused) : NULL);
}

/* Rows are reserved for the users that a finding names, wherever those stand. */
void fill_users(struct table *table, const struct analysis *analysis)
{
	size_t count = analysis->processes.count + analysis->owners.count, reserved = 0;
	bool has_unseen = has_time_in(analysis, TIME_UNSEEN);
	bool has_times = has_unseen || has_time_in(analysis, TIME_OWN);

	for (size_t i = 0; i < count; i++)
		reserved += user_at(analysis, i) && is_involved(analysis, user_at(analysis, i));
	for (size_t i = 0; i < count; i++) {
		const struct owner_summary *user = user_at(analysis, i);

		reserved -= user && is_involved(analysis, user);
		if (!user || !add_row_if(table, table->rows.count + reserved < USERS_SHOWN))
			continue;
		add_owner(table, user);
		add_count(table, "QPs", user->used_qps);
		if (analysis->total.is_visible)
			add_figures(table, &user->traffic);
		if (has_times)
			add_time_shares(table, &user->time, has_unseen);
		add_state(table, user);
	}
}

static void add_processes(struct table *table, const struct analysis *analysis, bool are_first)
{
	for_each_item(process, analysis->processes) {
		if ((process->rank != UNKNOWN || process->signal != UNKNOWN) != are_first ||
		    !add_row(table))
			continue;
		add_name(table, "Process", OWNER_ON_HOST(analysis, process));
		add_state(table, process);
	}
}

/* Ranks and killed processes come first, so that the others cannot crowd them out. */
void fill_processes(struct table *table, const struct analysis *analysis)
{
	add_processes(table, analysis, true);
	add_processes(table, analysis, false);
}

void fill_stacks(struct table *table, const struct analysis *analysis)
{
	for_each_row(table, group, analysis->stacks) {
		add_count(table, "Count", group->count);
		add_prose(table, "Processes", group->processes);
		add_prose(table, "Stack", group->stack);
	}
}

void fill_pauses(struct table *table, const struct analysis *analysis)
{
	if (table->format->is_brief && analysis->findings.count)
		return;
	table->not_kept = analysis->omitted_pauses;
	for_each_row(table, pause, analysis->pauses) {
		add_number(table, "Time", TIME_TEXT(analysis, pause->ts));
		add_number(table, "Length",
			   PHRASE("%s%s", pause->is_ongoing ? "at least " : "",
				  DURATION(pause->lost_ns)));
		add_prose(table, "What happened", pause->text);
	}
}
