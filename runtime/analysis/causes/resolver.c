/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Links each candidate to its earliest explainer, and adds the consequences to their root. */
#include <ctype.h>
#include "analysis/causes/relations.h"
#include "analysis/model/addresses.h"

/* Those that may explain others by one relation and in one scope, in order of time. */
struct explainers {
	LIST_OF(struct finding) list;
};

static const struct owner *owner_behind(const struct owner_summary *summary)
{
	return container_of(summary, struct owner, summary);
}

/* What names the scope of one of its QPs, or with NULL its own; 0 if nothing does. */
static uint64_t key_in(enum scope scope, const struct finding *finding, const struct qp *qp)
{
	const struct owner *owner = qp ? qp->owner : owner_behind(finding->owner);
	uint64_t address = !qp		      ? finding->address
			   : qp->cm_peer.port ? hash_ip_address(&qp->cm_peer)
					      : 0;

	switch (scope) {
	case SHARES_QP:
		return SCOPE(qp);
	case SHARES_PORT:
		return qp ? hash_pair(SCOPE(qp->device), qp->port ? qp->port->summary.port : 1) : 0;
	case SAME_CQ:
		return SCOPE(finding->cq);
	case SAME_DEVICE:
		return SCOPE(finding->device);
	case SAME_ADDRESS:
		return address ? hash_pair(SCOPE(owner->host), address) : 0;
	case SAME_PROCESS:
		return SCOPE(owner);
	case SAME_CULPRIT:
		return SCOPE(finding->culprit);
	default:
		return SCOPE(owner->activity.group);
	}
}

/* With a candidate to stop at, that one if it is on the way. */
static struct finding *root_of(const struct finding *finding, const struct finding *stop)
{
	while (finding->explainer && finding != stop)
		finding = finding->explainer;
	return (struct finding *)finding;
}

static bool explains(const struct relation *relation, const struct finding *earlier,
		     const struct finding *later)
{
	uint64_t from = elapsed(relation->lead_ns, earlier->from_ts ?: earlier->ts);
	uint64_t to = ibtap_add_saturating(earlier->to_ts ?: earlier->last_ts, relation->lag_ns);
	uint64_t onset = later->onset_ts ?: later->ts;
	uint64_t exit_ts = later->culprit ? owner_behind(later->culprit)->exit_ts : 0;

	/* What came after a process had ended did not end it. */
	if (exit_ts && exit_ts < earlier->ts && earlier->culprit != later->culprit)
		return false;
	return onset <= to && (relation->timing == OVERLAPS ? later->last_ts : onset) >= from &&
	       !(relation->unless && relation->unless(earlier, later)) &&
	       root_of(earlier, later) != later;
}

static void choose_earliest(const struct relation *relation, const struct explainers *explainers,
			    struct finding *finding)
{
	for_each_item(earlier, explainers->list) {
		if (finding->explainer && finding->explainer->ts <= earlier->ts)
			return;
		if (explains(relation, earlier, finding)) {
			finding->explainer = earlier;
			finding->relation = relation->words;
		}
	}
}

/* In each of its scopes, the candidate joins the explainers, or else chooses among them. */
static void visit_scopes(struct model *model, const struct relation *relation,
			 struct finding *finding, bool joins)
{
	for (enum scope scope = 1; scope < SCOPES_END; scope <<= 1)
		for (uint64_t i = 0, latest = 0, key;
		     relation->scopes & scope && i <= finding->qps.count; i++, latest = key) {
			struct explainers *explainers;

			key = key_in(scope, finding, i ? finding->qps.at[i - 1] : NULL);
			if (!key || key == latest)
				continue;
			explainers = model_state(model, relation, hash_pair(scope, key),
						 joins ? sizeof(*explainers) : 0);
			if (joins)
				LIST_ADD(&model->arena, &explainers->list, finding);
			else if (explainers)
				choose_earliest(relation, explainers, finding);
		}
}

/* The latest choose first. So of two that could each explain the other, the earlier is the root. */
static void link_candidates(struct model *model, struct finding *const *all, size_t count)
{
	const struct relation *relations = list_relations(&model->arena), *row;

	for (size_t i = 0; i < count; i++)
		for (row = relations; row->words; row++)
			if (row->explainers >> all[i]->kind & 1)
				visit_scopes(model, row, all[i], true);
	for (enum timing timing = BEGINS_DURING; timing <= OVERLAPS; timing++)
		for (size_t i = count; i--;)
			for (row = all[i]->explainer ? NULL : relations; row && row->words; row++)
				if (row->timing == timing && row->consequences >> all[i]->kind & 1)
					visit_scopes(model, row, all[i], false);
}

/* The first root with a cause and an identity stands for the later ones. */
static void merge_repeat(struct model *model, struct finding *repeat)
{
	struct finding **slot = model_state(
		model, OWN_KEY, hash_text(repeat->identity, repeat->cause), sizeof(*slot));
	struct finding *first = *slot = *slot ?: repeat;

	if (first == repeat)
		return;
	repeat->explainer = first;
	first->lost_ns = repeat->ts >= first->last_ts ? first->lost_ns + repeat->lost_ns
						      : MAX(first->lost_ns, repeat->lost_ns);
	first->is_ongoing = repeat->is_ongoing;
	first->recovered_ts = repeat->recovered_ts;
	first->culprit = first->culprit ?: repeat->culprit;
	add_repeats(first, repeat->count, repeat->last_ts);
}

static void take_in(struct finding *root, const struct finding *finding)
{
	struct consequence *consequence = NULL;

	root->flushes += finding->flushes;
	if (root->severity != SEVERITY_NONE)
		root->severity = MIN(root->severity, finding->severity);
	if (!finding->relation)
		return;
	for_each_item(known, root->consequences)
		if (known->first->kind == finding->kind &&
		    known->first->relation == finding->relation)
			consequence = known;
	if (!consequence) {
		consequence = ARENA_NEW(root->arena, struct consequence);
		consequence->first = finding;
		LIST_ADD(root->arena, &root->consequences, consequence);
	}
	consequence->count += finding->count;
}

static void add_consequences(struct finding *root)
{
	const struct finding *first = NULL;
	uint64_t failures = 0, attempts = 0;

	for_each_item(consequence, root->consequences) {
		const struct finding *finding = consequence->first;
		const struct owner *owner = owner_behind(finding->owner);

		if (finding->is_about_connecting) {
			attempts += consequence->count;
		} else if (finding->result) {
			failures += consequence->count;
			first = first ?: finding;
		} else if (DEATHS >> finding->kind & 1 && finding->culprit != root->culprit &&
			   has_ended_badly(owner)) {
			add_evidence(root, "afterwards %s %s", PROCESS_TEXT(owner),
				     ENDING_TEXT(owner));
		}
	}
	if (first)
		add_evidence(root, "%s followed from it, the first in %s: %s",
			     COUNT(failures, "failure"), first->owner->label,
			     first->severity == SEVERITY_FAILURE ? first->result : first->cause);
	if (attempts)
		add_evidence(root, "%s to connect again failed meanwhile",
			     COUNT(attempts, "attempt"));
}

/* Phrases are written to fit anywhere in a sentence. Names keep their spelling. */
static void capitalize(struct finding *finding)
{
	static const char *const openings[] = { "a ",	   "an ",      "another ",     "at ",
						"the ",	   "one ",     "thread ",      "rank ",
						"ranks ",  "nothing ", "registering ", "port ",
						"packets " };

	for (size_t i = 0; i < ARRAY_SIZE(openings); i++)
		if (!strncmp(finding->text, openings[i], strlen(openings[i])))
			say(finding, "%c%s", toupper(finding->text[0]), finding->text + 1);
}

static int compare_times(const void *left, const void *right)
{
	const struct finding *a = LIST_ITEM(finding, left), *b = LIST_ITEM(finding, right);

	return COMPARE(a->ts, b->ts) ?: COMPARE(a->serial, b->serial);
}

static int compare_severities(const void *left, const void *right)
{
	return COMPARE(LIST_ITEM(finding, left)->severity, LIST_ITEM(finding, right)->severity)
		       ?: compare_times(left, right);
}

/* Whether the root is a finding that the report lists, after so many of the causes in `listed`. */
static bool place_root(struct model *model, struct finding *root, size_t count, cause_set listed)
{
	struct analysis *result = &model->result;
	bool fits = count < FINDINGS_LISTED || !(listed >> root->kind & 1);

	if (root->kind == CAUSE_PAUSE &&
	    result->pauses.count < (root->is_ongoing ? 2u : 1u) * PAUSES_MAX)
		LIST_ADD(&model->arena, &result->pauses, root);
	else if (root->kind == CAUSE_PAUSE)
		result->omitted_pauses++;
	else if (root->severity == SEVERITY_NONE && root->consequences.count)
		LIST_ADD(&model->arena, &result->dismissed, root);
	if (root->severity == SEVERITY_NONE)
		return false;
	add_consequences(root);
	quote_kernel_log(root);
	capitalize(root);
	result->omitted_findings += !fits;
	return fits;
}

static bool stands(const struct finding *finding)
{
	return !finding->is_withdrawn;
}

void resolve_findings(struct model *model)
{
	struct analysis *result = &model->result;
	cause_set listed = 0;
	size_t count = 0;

	LIST_FILTER(result->findings, stands);
	LIST_SORT(result->findings, compare_times);
	link_candidates(model, result->findings.at, result->findings.count);
	for_each_item(finding, result->findings)
		if (!finding->explainer && finding->identity)
			merge_repeat(model, finding);
	for_each_item(finding, result->findings)
		if (finding->explainer)
			take_in(root_of(finding, NULL), finding);
	for_each_item(qp, result->qps) {
		const struct finding *root = qp->finding ? root_of(qp->finding, NULL) : NULL;

		qp->finding = root && root->arena && root->severity != SEVERITY_NONE ? root : NULL;
	}
	LIST_SORT(result->findings, compare_severities);
	for_each_item(finding, result->findings)
		if (!finding->explainer && place_root(model, finding, count, listed)) {
			result->findings.at[count++] = finding;
			listed |= (cause_set)1 << finding->kind;
		}
	result->findings.count = count;
}
