/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Making findings, and folding repeats into one. */
#include <ctype.h>
#include "analysis/causes/findings.h"
#include "analysis/model/model.h"

#define NAME_CAUSE(cause, name) name,
static const char *const names[] = { CAUSES(NAME_CAUSE, SKIP, SKIP, SKIP) };

/* Stands in for the findings past FINDINGS_MAX. */
static DEFINE_STATE(finding, model);

struct finding *raise_finding(struct model *model, const struct claim *claim)
{
	bool has_room = model->result.findings.count < FINDINGS_MAX;
	struct finding *finding = model_state(model, &names[claim->cause], claim->root,
					      has_room ? sizeof(*finding) : 0);

	if (!finding) {
		model->result.omitted_findings++;
		finding = finding_of(model, model);
		finding->count = 2;
		return finding;
	}
	if (!finding->count++) {
		finding->cause = names[claim->cause];
		finding->kind = claim->cause;
		finding->is_observed = claim->is_observed;
		finding->ts = claim->ts;
		finding->owner = &claim->owner->summary;
		finding->device =
			claim->device && claim->device->raw_name[0] ? claim->device->name : NULL;
		finding->qp_num = claim->qp_num;
		finding->text = finding->advice = "";
		LIST_ADD(&model->arena, &model->result.findings, finding);
	}
	if (claim->ts > finding->last_ts)
		finding->last_ts = claim->ts;
	return finding;
}

struct finding *raise_on_qp(struct model *model, const struct qp *qp, enum cause cause,
			    bool is_observed, uint64_t ts, uint64_t root)
{
	struct finding *finding =
		raise_finding(model, &(struct claim){ cause, is_observed, ts, qp->owner, qp->device,
						      qp->summary.qp_num, root });

	/* Its address may be part of the root. */
	keep_qp(qp);
	if (finding->count == 1) {
		finding->qp = &qp->summary;
		finding->qp_name = qp->summary.name;
		finding->remote = qp->cm_peer.port ? hash_ip_address(&qp->cm_peer) : 0;
	}
	return finding;
}

struct finding *raise_on_cq(struct model *model, const struct cq *cq, enum cause cause,
			    bool is_observed, uint64_t ts)
{
	keep_cq(cq);
	return raise_finding(model, &(struct claim){ cause, is_observed, ts, cq->owner, cq->device,
						     cq->qp_num, SCOPE(cq) });
}

void add_repeats(struct finding *finding, uint64_t count, uint64_t last_ts)
{
	finding->count += count;
	if (last_ts > finding->last_ts)
		finding->last_ts = last_ts;
}

#define DEFINE_WRITER(name, place)                                                       \
	void name(struct model *model, struct finding *finding, const char *format, ...) \
	{                                                                                \
		va_list args;                                                            \
                                                                                         \
		if (finding->count > 1 || finding->evidence_count == EVIDENCE_MAX)       \
			return;                                                          \
		va_start(args, format);                                                  \
		finding->place = arena_vprintf(&model->arena, format, args);             \
		va_end(args);                                                            \
	}

DEFINE_WRITER(say, text)
DEFINE_WRITER(advise, advice)
DEFINE_WRITER(set_request, request)
DEFINE_WRITER(set_result, result)
DEFINE_WRITER(add_evidence, evidence[finding->evidence_count++])

static char *format_stack(char *text, size_t size, const struct site_summary *site)
{
	size_t length = 0;

	for (unsigned int i = 0; i < site->frame_count && length < size; i++) {
		if (i && !strncmp(site->frames[i], "__libc_start", 12))
			break;
		length += snprintf(text + length, size - length, "%s%s", i ? " < " : "",
				   site->frames[i]);
	}
	return text;
}

void add_stack(struct model *model, struct finding *finding, const struct site *site,
	       const char *what)
{
	char stack[1024];

	if (site && site->summary.name)
		add_evidence(model, finding, "%s at %s", what,
			     format_stack(stack, sizeof(stack), &site->summary));
}

void set_site(struct model *model, struct finding *finding, const struct site *site,
	      const char *what)
{
	if (site && finding->count == 1)
		finding->site = site->summary.name ?: finding->site;
	add_stack(model, finding, site, what);
}

void cite(struct model *model, struct finding *finding, uint64_t ts, const char *format, ...)
{
	va_list args;

	if (finding->count > 1 || finding->citation_count == CITATIONS_MAX || !ts)
		return;
	va_start(args, format);
	finding->citations[finding->citation_count++] =
		(struct citation){ ts, arena_vprintf(&model->arena, format, args) };
	va_end(args);
}

/* Phrases are written to fit anywhere in a sentence. Names keep their spelling. */
static void capitalize(struct model *model, struct finding *finding)
{
	static const char *const openings[] = { "a ",	    "an ",	    "at ",   "the ",
						"one ",	    "thread ",	    "rank ", "ranks ",
						"nothing ", "registering ", "port ", "packets " };

	for (size_t i = 0; i < ARRAY_SIZE(openings); i++)
		if (!strncmp(finding->text, openings[i], strlen(openings[i])))
			finding->text = arena_printf(&model->arena, "%c%s",
						     toupper(finding->text[0]), finding->text + 1);
}

static void drop_withdrawn(struct model *model)
{
	struct analysis *result = &model->result;
	size_t kept = 0;

	for (size_t i = 0; i < result->qps.count; i++)
		while (result->qps.at[i]->finding && result->qps.at[i]->finding->is_withdrawn)
			result->qps.at[i]->finding = result->qps.at[i]->finding->root;
	for (size_t i = 0; i < result->findings.count; i++)
		if (!result->findings.at[i]->is_withdrawn)
			result->findings.at[kept++] = result->findings.at[i];
	result->findings.count = kept;
}

static int compare_findings(const void *left, const void *right)
{
	return COMPARE(LIST_ITEM(finding, left)->ts, LIST_ITEM(finding, right)->ts);
}

void findings_finish(struct model *model, const struct news *news)
{
	(void)news;
	drop_withdrawn(model);
	for (size_t i = 0; i < model->result.findings.count; i++)
		capitalize(model, model->result.findings.at[i]);
	LIST_SORT(model->result.findings, compare_findings);
}
