/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Making candidates, and wording them. */
#include "analysis/causes/candidates.h"

enum {
	/* Of each cause: so many identities, and so many repeats. The rest are only counted. */
	CANDIDATES_MAX = 1 << 16
};

#define DESCRIBE_CAUSE(cause_, name, severity_) { name, SEVERITY_##severity_ },
static const struct {
	const char *name;
	enum severity severity;
} causes[] = { CAUSES(DESCRIBE_CAUSE, SKIP, SKIP, SKIP, SKIP) };

struct candidates {
	size_t counts[CAUSE_COUNT][2]; /* by whether they repeat an identity */
	struct finding past_limit;
};

static DEFINE_STATE(candidates, model);

const char *severity_name(enum severity severity)
{
	return (const char *const[]){ "failure", "slowdown", "minor", "none" }[severity];
}

struct finding *raise_finding(struct model *model, const struct owner *owner,
			      const struct device *device, enum cause cause, bool is_observed,
			      uint64_t ts, uint64_t identity)
{
	struct candidates *candidates = candidates_of(model, model);
	struct finding *latest = hash_get(&model->states, SCOPE(&causes[cause]), identity);
	bool has_room = candidates->counts[cause][!!latest]++ < CANDIDATES_MAX;
	struct finding *finding =
		has_room ? ARENA_NEW(&model->arena, struct finding) : &candidates->past_limit;

	*finding = (struct finding){ .cause = causes[cause].name,
				     .kind = cause,
				     .severity = causes[cause].severity,
				     .is_observed = is_observed,
				     .ts = ts,
				     .last_ts = ts,
				     .count = 1,
				     .owner = &owner->summary,
				     .qp_num = UNKNOWN,
				     .text = "",
				     .advice = "",
				     .device = device && device->raw_name[0] ? device->name : NULL,
				     .identity = identity,
				     .arena = has_room ? &model->arena : NULL,
				     .serial = model->result.findings.count };
	if (has_room)
		LIST_ADD(&model->arena, &model->result.findings, finding);
	else if (latest)
		add_repeats(latest, 1, ts);
	else
		++*(cause == CAUSE_PAUSE ? &model->result.omitted_pauses
					 : &model->result.omitted_findings);
	if (has_room && identity)
		hash_put(&model->arena, &model->states, SCOPE(&causes[cause]), identity, finding);
	return finding;
}

struct finding *raise_on_qp(struct model *model, const struct qp *qp, enum cause cause,
			    bool is_observed, uint64_t ts, uint64_t identity)
{
	struct finding *finding =
		raise_finding(model, qp->owner, qp->device, cause, is_observed, ts, identity);

	finding->qp = &qp->summary;
	finding->qp_num = qp->summary.qp_num;
	finding->qp_name = qp->summary.name;
	add_qp(finding, qp);
	return finding;
}

struct finding *raise_on_cq(struct model *model, const struct cq *cq, enum cause cause,
			    bool is_observed, uint64_t ts)
{
	struct finding *finding =
		raise_finding(model, cq->owner, cq->device, cause, is_observed, ts, SCOPE(cq));

	finding->cq = keep_cq(cq);
	finding->qp_num = cq->qp_num;
	return finding;
}

struct finding *raise_on_process(struct model *model, const struct owner *culprit, enum cause cause,
				 bool is_observed, uint64_t ts)
{
	struct finding *finding =
		raise_finding(model, culprit, NULL, cause, is_observed, ts, SCOPE(culprit));

	finding->culprit = &culprit->summary;
	return finding;
}

struct finding *raise_on_node(struct model *model, struct owner *const *suspects, size_t count,
			      enum cause cause, uint64_t ts)
{
	struct finding *finding =
		raise_finding(model, suspects[0], NULL, cause, false, ts, SCOPE(suspects[0]));

	for (size_t i = 0; finding->arena && i < count; i++)
		LIST_ADD(finding->arena, &finding->suspects, &suspects[i]->summary);
	return finding;
}

struct finding *raise_pause(struct model *model, const struct owner *member, uint64_t ts,
			    uint64_t duration, bool is_open)
{
	struct finding *pause = raise_finding(model, member, NULL, CAUSE_PAUSE, true, ts, 0);

	pause->lost_ns = duration;
	pause->is_ongoing = is_open;
	return pause;
}

void add_qp(struct finding *finding, const struct qp *qp)
{
	if (qp && finding->arena && !(finding->qps.count && finding->qps.at[0] == qp))
		LIST_ADD(finding->arena, &finding->qps, keep_qp(qp));
}

void add_repeats(struct finding *finding, uint64_t count, uint64_t last_ts)
{
	finding->count += count;
	finding->last_ts = MAX(finding->last_ts, last_ts);
}

#define DEFINE_WRITER(name, has_room, place)                                          \
	void name(struct finding *finding, const char *format, ...)                   \
	{                                                                             \
		va_list args;                                                         \
                                                                                      \
		va_start(args, format);                                               \
		if (finding->arena && (has_room))                                     \
			finding->place = arena_vprintf(finding->arena, format, args); \
		va_end(args);                                                         \
	}

DEFINE_WRITER(say, true, text)
DEFINE_WRITER(advise, true, advice)
DEFINE_WRITER(set_request, true, request)
DEFINE_WRITER(set_result, true, result)
DEFINE_WRITER(add_evidence, finding->evidence_count < EVIDENCE_MAX,
	      evidence[finding->evidence_count++])

void cite(struct finding *finding, uint64_t ts, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (finding->arena && finding->citation_count < CITATIONS_MAX && ts)
		finding->citations[finding->citation_count++] =
			(struct citation){ ts, arena_vprintf(finding->arena, format, args) };
	va_end(args);
}

void add_stack(struct finding *finding, const struct site *site, const char *what)
{
	char stack[1024];
	size_t length = 0;

	if (!site || !site->summary.name)
		return;
	for (unsigned int i = 0; i < site->summary.frame_count && length < sizeof(stack); i++) {
		if (i && !strncmp(site->summary.frames[i], "__libc_start", 12))
			break;
		length += snprintf(stack + length, sizeof(stack) - length, "%s%s", i ? " < " : "",
				   site->summary.frames[i]);
	}
	add_evidence(finding, "%s at %s", what, stack);
}

void set_site(struct finding *finding, const struct site *site, const char *what)
{
	if (site && site->summary.name)
		finding->site = site->summary.name;
	add_stack(finding, site, what);
}
