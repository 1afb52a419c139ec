/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The difference between two runs, as text on one screen or as JSON. */
#include "analysis/model/facts.h"
#include "output/diff.h"
#include "output/report.h"
#include "util/columns.h"
#include "util/json.h"

enum {
	ROWS_SHOWN = 16
};

static const char *const role_names[RUN_ROLES] = { "good", "bad" };

static void print_run(const struct run_figures *run, const char *role, const char *name,
		      const struct analysis *analysis)
{
	printf("%-5s %s: %s\n      ", PHRASE("%s:", role), SAFE(name),
	       run->bytes ? PHRASE("%s in %s, at %s", SIZE(run->bytes), DURATION(run->ns),
				   RATE_TEXT(run->bytes, run->ns))
			  : "no traffic was seen");
	print_verdict(stdout, analysis);
}

static void print_summary(const struct diff *diff)
{
	double good = (double)diff->runs[GOOD].ns * diff->scale, bad = (double)diff->runs[BAD].ns;

	if (!diff->runs[GOOD].bytes || !diff->runs[BAD].bytes || !good || !bad)
		return;
	printf("For the same bytes, the bad run took %.3g times as long as the good one.\n",
	       bad / good);
	if (diff->scale < 0.99 || diff->scale > 1.01)
		printf("Below, the good run's traffic is scaled to the bad run's bytes, by %.3g.\n",
		       diff->scale);
}

static char *format_effect(char *text, int64_t ns)
{
	return ns ? format_phrase(text, "%c%s", ns > 0 ? '+' : '-', DURATION(llabs(ns)))
		  : format_phrase(text, "-");
}

void diff_text(const struct diff *diff, char *const names[RUN_ROLES],
	       struct analysis *const runs[RUN_ROLES])
{
	struct columns columns = { .alignment = "rlll", .indent = "  " };
	size_t count = diff->differences.count;

	for (enum run_role role = GOOD; role < RUN_ROLES; role++)
		print_run(&diff->runs[role], role_names[role], names[role], runs[role]);
	print_summary(diff);
	if (!count)
		return (void)puts("\nNothing that both traces show differs.");
	putchar('\n');
	columns_add(&columns, "EFFECT\tWHAT\tGOOD\tBAD");
	for (size_t i = 0; i < MIN(count, ROWS_SHOWN); i++) {
		const struct difference *row = diff->differences.at[i];

		columns_add(&columns, "%s\t%s%s\t%s\t%s",
			    format_effect(SCRATCH_TEXT, row->effect_ns),
			    row->kind == DIFFERENCE_FINDING ? "finding " : "", SAFE(row->what),
			    SAFE(row->values[GOOD]), SAFE(row->values[BAD]));
	}
	columns_print(&columns);
	if (count > ROWS_SHOWN)
		printf("  and %zu more, which --json lists\n", count - ROWS_SHOWN);
	puts("\nEffects overlap. That of a setting, a size or a fact is the most that it can explain.");
}

void diff_json(const struct diff *diff, char *const names[RUN_ROLES],
	       struct analysis *const runs[RUN_ROLES])
{
#define NAME_KIND(constant, name) #name,
	static const char *const kinds[] = { DIFFERENCE_KINDS(NAME_KIND) };
	struct json *json = &(struct json){ .out = stdout };

	json_open(json, NULL, '{');
	for (enum run_role role = GOOD; role < RUN_ROLES; role++) {
		json_open(json, role_names[role], '{');
		json_text(json, "path", names[role]);
		json_uint(json, "bytes", diff->runs[role].bytes);
		json_uint(json, "traffic_ns", diff->runs[role].ns);
		json_uint(json, "lost", runs[role]->lost);
		json_close(json, '}');
	}
	json_number(json, "scale", "%.6g", diff->scale);
	json_open(json, "differences", '[');
	for_each_item(row, diff->differences) {
		json_open(json, NULL, '{');
		json_text(json, "kind", kinds[row->kind]);
		json_text(json, "what", row->what);
		json_text(json, "good", row->values[GOOD]);
		json_text(json, "bad", row->values[BAD]);
		if (row->effect_ns)
			json_int(json, "effect_ns", row->effect_ns);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
	putchar('\n');
}
