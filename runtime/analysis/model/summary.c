/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The end of the replay: the last verdicts, the sums, and the order of the lists. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include "analysis/causes/failure.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define ITEM(type, pointer) (*(const struct type *const *)(pointer))
#define SORT(list, compare) \
	((list).count ? qsort((list).at, (list).count, sizeof(void *), compare) : (void)0)

static void add_traffic(struct model *model, struct traffic *sum, const struct traffic *part)
{
	sum->is_visible |= part->is_visible;
	sum->sends += part->sends;
	sum->receives += part->receives;
	sum->completions += part->completions;
	sum->send_bytes += part->send_bytes;
	sum->recv_bytes += part->recv_bytes;
	sum->rdma_write_bytes += part->rdma_write_bytes;
	sum->rdma_read_bytes += part->rdma_read_bytes;
	sum->errors += part->errors;
	sum->flushes += part->flushes;
	sum->refused += part->refused;
	sum->unmatched += part->unmatched;
	histogram_merge(&model->arena, &sum->latency, &part->latency);
}

static int busier(const struct traffic *a, const struct traffic *b)
{
	return COMPARE(traffic_bytes(b), traffic_bytes(a))
		       ?: COMPARE(b->completions, a->completions);
}

static int compare_owners(const void *left, const void *right)
{
	const struct owner_summary *a = ITEM(owner_summary, left), *b = ITEM(owner_summary, right);

	return busier(&a->traffic, &b->traffic) ?: COMPARE(a->pid, b->pid);
}

static int compare_qps(const void *left, const void *right)
{
	const struct qp_summary *a = ITEM(qp_summary, left), *b = ITEM(qp_summary, right);

	return busier(&a->traffic, &b->traffic) ?: COMPARE(a->qp_num, b->qp_num);
}

static int compare_sites(const void *left, const void *right)
{
	const struct site_summary *a = ITEM(site_summary, left), *b = ITEM(site_summary, right);

	return COMPARE(b->live_bytes, a->live_bytes) ?: COMPARE(b->registered, a->registered);
}

static int compare_findings(const void *left, const void *right)
{
	return COMPARE(ITEM(finding, left)->ts, ITEM(finding, right)->ts);
}

static void capitalize(struct model *model, struct finding *finding)
{
	static const char *const openings[] = { "a ",	"an ",	   "at ",
						"the ", "thread ", "registering " };

	for (size_t i = 0; i < ARRAY_SIZE(openings); i++)
		if (!strncmp(finding->text, openings[i], strlen(openings[i])))
			finding->text = arena_printf(&model->arena, "%c%s",
						     toupper(finding->text[0]), finding->text + 1);
}

static void give_last_verdicts(struct model *model)
{
	for (size_t i = 0; i < model->result.qps.count; i++) {
		struct qp *qp = model_qp(model, i);

		if (!qp->summary.destroyed_ts)
			qp_retire(model, qp, qp->device->host->last_ts);
	}
	judge_failures(model, UINT64_MAX);
	for (size_t i = 0; i < model->all_cqs.count; i++)
		explain_cq(model, model->all_cqs.at[i]);
	for (size_t i = 0; i < model->result.sites.count; i++)
		check_mr_leak(model, container_of(model->result.sites.at[i], struct site, summary));
	check_open_maps(model);
	/* Phrases are written to fit anywhere in a sentence. Names keep their spelling. */
	for (size_t i = 0; i < model->result.findings.count; i++)
		capitalize(model, model->result.findings.at[i]);
}

static void add_up(struct model *model)
{
	struct analysis *result = &model->result;

	for (size_t i = 0; i < result->qps.count; i++) {
		struct qp *qp = model_qp(model, i);
		struct owner_summary *owner = &qp->owner->summary;

		qp->summary.traffic.is_visible = qp_is_visible(qp);
		if (!owner->qps++)
			LIST_ADD(&model->arena, &result->owners, owner);
		add_traffic(model, &owner->traffic, &qp->summary.traffic);
		add_traffic(model, &result->total, &qp->summary.traffic);
	}
	for (size_t i = 0; i < result->srqs.count; i++) {
		struct srq *srq = container_of(result->srqs.at[i], struct srq, summary);

		if (!srq->is_destroyed)
			summarize_queue(&srq->summary.recv, &srq->inbox.queue);
		srq->owner->summary.traffic.receives += srq->inbox.queue.posted;
		result->total.receives += srq->inbox.queue.posted;
	}
}

void summarize(struct model *model)
{
	struct analysis *result = &model->result;

	result->last_ts = result->events ? model->now : 0;
	for (unsigned int i = 0; i < model->source_count; i++) {
		struct source *source = &model->sources[i];
		const char *problem = ibtap_reader_problem(source->reader, 0);

		if (source->summary.repeats)
			source->summary.problem =
				arena_printf(&model->arena, "%s%s" REPEATED_EVENTS, problem ?: "",
					     problem ? "; " : "", source->summary.path,
					     source->summary.repeats->path);
		else if (problem)
			source->summary.problem = arena_printf(&model->arena, "%s", problem);
		if (result->events && source->host->last_ts > result->last_ts)
			result->last_ts = source->host->last_ts;
	}
	give_last_verdicts(model);
	add_up(model);
	timeline_finish(&result->connections);
	timeline_finish(&result->story);
	SORT(result->owners, compare_owners);
	SORT(result->qps, compare_qps);
	SORT(result->sites, compare_sites);
	SORT(result->findings, compare_findings);
}
