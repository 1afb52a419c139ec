/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Each difference is priced by the part of the time that it governs. */
#include <float.h>
#include "analysis/diff.h"
#include "analysis/model/calls.h"
#include "analysis/model/facts.h"
#include "trace/words.h"
#include "util/process.h"

enum {
	VALUES_SHOWN = 3,
	NOISE_PERCENT = 2, /* of the longer run; a smaller change in a time is not listed */
	SIZE_NOISE_PERCENT = 20,
};

#define LIMIT(name) (1u << LIMIT_##name)
#define for_each_role(role) for (enum run_role role = GOOD; role < RUN_ROLES; role++)

/* What a run's speed can rise with. */
enum figure {
	READ_DEPTH,
	QUEUE_DEPTH,
	PORTS,
	MEAN_REQUEST,
	WINDOW,
	BUSY_QPS,
	BATCH,
	FIGURES
};

/* A run's flows and processes, each weighted by its bytes. */
struct profile {
	const struct analysis *analysis;
	double limits[LIMIT_COUNT], parts[TIME_PART_COUNT];
	double figures[FIGURES]; /* 0 where the trace lacks one */
	size_t busy_flows;	 /* those with a tenth of the largest one's bytes */
	bool has_times;
};

struct comparison {
	struct diff *diff;
	struct profile runs[RUN_ROLES];
};

static double weight_of(const struct analysis *analysis, const struct owner_summary *owner)
{
	uint64_t all = traffic_bytes(&analysis->total);

	return all ? (double)traffic_bytes(&owner->traffic) / (double)all
		   : 1.0 / (double)analysis->processes.count;
}

/* The depths are those of the largest flow. */
static void profile_flows(struct profile *profile)
{
	const struct analysis *analysis = profile->analysis;
	const struct qp_summary *largest = analysis->flows.at[0];
	double bytes = 0, requests = 0, completions = 0, *figures = profile->figures;

	for_each_item(qp, analysis->flows) {
		bytes += (double)qp->flow.bytes;
		requests += (double)qp->flow.requests;
		completions += (double)qp->flow.completions;
		profile->busy_flows += qp->flow.bytes >= largest->flow.bytes / 10;
	}
	for_each_item(qp, analysis->flows) {
		double weight = (double)qp->flow.bytes / bytes;

		for (enum flow_limit limit = 0; limit < LIMIT_COUNT; limit++)
			profile->limits[limit] += weight * (double)qp->flow.ns[limit];
		figures[WINDOW] += weight * qp->flow.window;
	}
	for_each_item(port, analysis->ports)
		figures[PORTS] += is_port_used(port);
	if (largest->flow.read_bytes && largest->flow.max_rd_atomic != UNKNOWN)
		figures[READ_DEPTH] = largest->flow.max_rd_atomic;
	if (largest->send.depth != UNKNOWN)
		figures[QUEUE_DEPTH] = largest->send.depth;
	figures[MEAN_REQUEST] = bytes / requests;
	figures[BUSY_QPS] = (double)profile->busy_flows;
	figures[BATCH] = completions ? requests / completions : 0;
}

static void make_profile(struct profile *profile, struct run_figures *figures,
			 const struct analysis *analysis)
{
	const struct traffic *total = &analysis->total;

	*profile = (struct profile){ .analysis = analysis };
	figures->bytes = total->send_bytes + total->rdma_write_bytes + total->rdma_read_bytes;
	figures->ns = elapsed(analysis->first_post_ts, analysis->last_completion_ts);
	if (analysis->flows.count)
		profile_flows(profile);
	for_each_item(process, analysis->processes) {
		profile->has_times |= process->time.total_ns;
		for (enum time_part part = 0; part < TIME_PART_COUNT; part++)
			profile->parts[part] +=
				weight_of(analysis, process) * (double)process->time.ns[part];
	}
}

static void add_difference(struct diff *diff, enum difference_kind kind, const char *what,
			   const char *good, const char *bad, double effect)
{
	struct difference *difference = ARENA_NEW(&diff->arena, struct difference);

	*difference = (struct difference){
		kind,
		arena_printf(&diff->arena, "%s", what),
		{ arena_printf(&diff->arena, "%s", good), arena_printf(&diff->arena, "%s", bad) },
		(int64_t)MAX(-1e18, MIN(effect, 1e18)),
		diff->differences.count,
	};
	LIST_ADD(&diff->arena, &diff->differences, difference);
}

static bool is_noise(const struct diff *diff, double effect)
{
	double longer = MAX((double)diff->runs[BAD].ns, (double)diff->runs[GOOD].ns * diff->scale);

	return 100 * MAX(effect, -effect) <= longer * NOISE_PERCENT;
}

/*
 * The change in a set of limits, as far as a figure that speed rises with can explain it. That is
 * 0 if the slower run has the higher figure, or if the change is noise.
 */
static double effect_of(const struct comparison *comparison, unsigned int limits, double good,
			double bad)
{
	double before = 0, after = 0, effect;

	for (enum flow_limit limit = 0; limit < LIMIT_COUNT; limit++) {
		before += limits >> limit & 1
				  ? comparison->runs[GOOD].limits[limit] * comparison->diff->scale
				  : 0;
		after += limits >> limit & 1 ? comparison->runs[BAD].limits[limit] : 0;
	}
	if (!good || !bad || (after > before) != (good > bad))
		return 0;
	effect = after > before ? MIN(after - before, after * (1 - bad / good))
				: -MIN(before - after, before * (1 - good / bad));
	return is_noise(comparison->diff, effect) ? 0 : effect;
}

static void compare_time(struct diff *diff, enum difference_kind kind, const char *what,
			 double good, double bad, double scale)
{
	if (!is_noise(diff, bad - good * scale))
		add_difference(diff, kind, what, DURATION((uint64_t)MIN(good * scale, 1e18)),
			       DURATION((uint64_t)MIN(bad, 1e18)), bad - good * scale);
}

/* What neither run shows, or only one, is no difference. */
static void compare_values(struct diff *diff, enum difference_kind kind, const char *what,
			   const char *good, const char *bad, double effect)
{
	if (good && bad && strcmp(good, bad))
		add_difference(diff, kind, what, good, bad, effect);
}

static int compare_words(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_once(struct words *values, const char *value)
{
	for (size_t i = 0; value && i < values->count; i++)
		if (!strcmp(values->at[i], value))
			return;
	if (value && values->count <= VALUES_SHOWN)
		words_add(values, "%s", value);
}

/* "1024, 4096", or NULL if there is none. It frees them. */
static char *format_values(char *text, struct words *values)
{
	size_t count = values->count;

	LIST_SORT(*values, compare_words);
	for (size_t i = 0; i < count; i++)
		snprintf(text + strlen(text), PHRASE_SIZE - strlen(text), "%s%s", i ? ", " : "",
			 i < VALUES_SHOWN ? values->at[i] : "...");
	words_free(values);
	return count ? text : NULL;
}

static char *format_fact(char *text, const struct analysis *analysis, enum fact_number fact)
{
	struct words values = { 0 };

	for_each_item(port, analysis->ports)
		if (is_port_used(port))
			add_once(&values, FACT_TEXT(fact, port));
	return format_values(text, &values);
}

/* That of the slowest port in use; 0 if the fact has no figure. */
static double least_figure(const struct analysis *analysis, enum fact_number fact)
{
	double least = 0;

	for_each_item(port, analysis->ports)
		if (facts[fact].figure && is_port_used(port) && FACT_TEXT(fact, port))
			least = MIN(least ?: DBL_MAX, facts[fact].figure(port));
	return least;
}

static void compare_facts(struct comparison *comparison)
{
	const struct analysis *good = comparison->runs[GOOD].analysis,
			      *bad = comparison->runs[BAD].analysis;

	for (enum fact_number fact = 0; fact < FACT_COUNT; fact++)
		compare_values(comparison->diff, DIFFERENCE_FACT, facts[fact].name,
			       format_fact(SCRATCH_TEXT, good, fact),
			       format_fact(SCRATCH_TEXT, bad, fact),
			       effect_of(comparison, LIMIT(LINK), least_figure(good, fact),
					 least_figure(bad, fact)));
}

static char *format_type(char *text, const struct qp_summary *qp)
{
	return qp->qp_type == UNKNOWN ? NULL : format_phrase(text, "%s", NAMED(QPT, qp->qp_type));
}

static char *format_operation_of(char *text, const struct qp_summary *qp)
{
	const struct traffic *traffic = &qp->traffic;

	if (2 * traffic->rdma_read_bytes > qp->flow.bytes)
		return format_phrase(text, "reads");
	return format_phrase(text,
			     traffic->rdma_write_bytes > traffic->send_bytes ? "writes" : "sends");
}

typedef char *flow_formatter(char *text, const struct qp_summary *qp);

static char *format_busy_flows(char *text, const struct profile *run, flow_formatter *format)
{
	struct words values = { 0 };

	for (size_t i = 0; i < run->busy_flows; i++)
		add_once(&values, format(SCRATCH_TEXT, run->analysis->flows.at[i]));
	return format_values(text, &values);
}

static void compare_kinds(struct comparison *comparison, const char *what, flow_formatter *format)
{
	compare_values(comparison->diff, DIFFERENCE_SETTING, what,
		       format_busy_flows(SCRATCH_TEXT, &comparison->runs[GOOD], format),
		       format_busy_flows(SCRATCH_TEXT, &comparison->runs[BAD], format), 0);
}

static bool differ_much(double good, double bad)
{
	return good && bad && 100 * MAX(good, bad) > (100 + SIZE_NOISE_PERCENT) * MIN(good, bad);
}

static char *format_figure(char *text, enum figure figure, double value)
{
	return figure == MEAN_REQUEST ? format_size(text, (uint64_t)value)
				      : format_phrase(text, "%.0f", value);
}

static void compare_flows(struct comparison *comparison)
{
	static const struct {
		const char *name;
		enum difference_kind kind;
		unsigned int limits; /* that it governs */
	} figures[FIGURES] = {
		[READ_DEPTH] = { "max_rd_atomic", DIFFERENCE_SETTING, LIMIT(DEPTH) },
		[QUEUE_DEPTH] = { "send queue depth", DIFFERENCE_SETTING, LIMIT(DEPTH) },
		[PORTS] = { "ports in use", DIFFERENCE_SETTING, LIMIT(LINK) },
		[MEAN_REQUEST] = { "mean request", DIFFERENCE_SIZE, LIMIT(LINK) | LIMIT(DEPTH) },
		[WINDOW] = { "most requests in flight", DIFFERENCE_SIZE,
			     LIMIT(LINK) | LIMIT(DEPTH) },
		[BUSY_QPS] = { "busy QPs", DIFFERENCE_SIZE, LIMIT(LINK) | LIMIT(DEPTH) },
		[BATCH] = { "requests per completion", DIFFERENCE_SIZE, LIMIT(POLLER) },
	};
	const struct profile *good = &comparison->runs[GOOD], *bad = &comparison->runs[BAD];
	struct diff *diff = comparison->diff;

	if (!good->busy_flows || !bad->busy_flows)
		return;
	compare_kinds(comparison, "transport", format_type);
	compare_kinds(comparison, "operation", format_operation_of);
	for (enum figure figure = 0; figure < FIGURES; figure++) {
		double before = good->figures[figure], after = bad->figures[figure];

		if (differ_much(before, after))
			compare_values(
				diff, figures[figure].kind, figures[figure].name,
				format_figure(SCRATCH_TEXT, figure, before),
				format_figure(SCRATCH_TEXT, figure, after),
				effect_of(comparison, figures[figure].limits, before, after));
	}
	for (enum flow_limit limit = 0; limit < LIMIT_COUNT; limit++)
		compare_time(diff, DIFFERENCE_LIMIT,
			     PHRASE("flows limited by %s", limit_names[limit]), good->limits[limit],
			     bad->limits[limit], diff->scale);
}

static double time_in(const struct analysis *analysis, const char *function, const char **site)
{
	uint64_t longest = 0;
	double ns = 0;

	for_each_item(process, analysis->processes)
		for_each_item(call, process->time.calls) {
			if (call->function != function)
				continue;
			ns += weight_of(analysis, process) * (double)call->ns;
			*site = call->ns > longest ? call->site : *site;
			longest = MAX(longest, call->ns);
		}
	return ns;
}

/*
 * A process's time holds its start and its end, which more bytes do not make longer. So control
 * calls are not scaled, and own time only between runs of like size.
 */
static void compare_processes(struct comparison *comparison)
{
	const struct profile *good = &comparison->runs[GOOD], *bad = &comparison->runs[BAD];
	struct diff *diff = comparison->diff;

	if (!good->has_times || !bad->has_times)
		return;
	for (enum time_part part = 0; part < TIME_PART_COUNT; part++) {
		bool grows = part == TIME_WAITING || part == TIME_TRANSFER;

		if (part != TIME_CONTROL && (grows || !differ_much(diff->scale, 1)))
			compare_time(diff, DIFFERENCE_TIME,
				     PHRASE("%s time", time_part_names[part]), good->parts[part],
				     bad->parts[part], diff->scale);
	}
	for (uint32_t number = 1; function_numbered(number)->name; number++) {
		const char *function = function_numbered(number)->name, *site = NULL;
		double before = time_in(good->analysis, function, &site);
		double after = time_in(bad->analysis, function, &site);

		compare_time(diff, DIFFERENCE_TIME,
			     site ? PHRASE("time in %s, from %s", function, site)
				  : PHRASE("time in %s", function),
			     before, after, 1);
	}
}

/* The first with that cause, or NULL. */
static const struct finding *finding_of(const struct analysis *analysis, const char *cause)
{
	for_each_item(finding, analysis->findings)
		if (!strcmp(finding->cause, cause))
			return finding;
	return NULL;
}

static void compare_findings(struct comparison *comparison, enum run_role role)
{
	const struct analysis *own = comparison->runs[role].analysis;

	for_each_item(finding, own->findings) {
		const char *severity = severity_name(finding->severity);
		double lost = (double)finding->lost_ns;

		if (finding_of(own, finding->cause) == finding &&
		    !finding_of(comparison->runs[!role].analysis, finding->cause))
			add_difference(comparison->diff, DIFFERENCE_FINDING, finding->cause,
				       role == GOOD ? severity : "none",
				       role == BAD ? severity : "none",
				       role == BAD ? lost : -lost * comparison->diff->scale);
	}
}

/* What has no price comes last, but for a finding: a failure outweighs any time. */
static int rank_of(const struct difference *difference)
{
	return difference->effect_ns ? 1 : difference->kind == DIFFERENCE_FINDING ? 0 : 2;
}

/* Of equal effects, a reason comes before the time that it changed. */
static int compare_effects(const void *left, const void *right)
{
	const struct difference *a = LIST_ITEM(difference, left), *b = LIST_ITEM(difference, right);

	return COMPARE(rank_of(a), rank_of(b))
		       ?: COMPARE(b->effect_ns, a->effect_ns)
		       ?: COMPARE(a->kind, b->kind) ?: COMPARE(a->serial, b->serial);
}

int diff_runs(struct diff *diff, struct analysis *const runs[RUN_ROLES])
{
	struct comparison comparison = { .diff = diff };

	if (setjmp(diff->arena.out_of_memory))
		return ibtap_no_memory();
	for_each_role(role)
		make_profile(&comparison.runs[role], &diff->runs[role], runs[role]);
	diff->scale = diff->runs[GOOD].bytes && diff->runs[BAD].bytes
			      ? (double)diff->runs[BAD].bytes / (double)diff->runs[GOOD].bytes
			      : 1;
	for_each_role(role)
		compare_findings(&comparison, role);
	compare_flows(&comparison);
	compare_facts(&comparison);
	compare_processes(&comparison);
	LIST_SORT(diff->differences, compare_effects);
	return 0;
}
