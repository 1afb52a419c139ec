/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The end of the replay: the sums, and the order of the lists. */
#include "analysis/model/budget.h"
#include "analysis/model/command_times.h"
#include "analysis/model/flows.h"
#include "analysis/model/groups.h"
#include "analysis/model/job_summary.h"
#include "analysis/model/ledger.h"
#include "analysis/model/objects.h"
#include "analysis/model/ports.h"
#include "analysis/model/posts.h"
#include "analysis/model/summary.h"
#include "analysis/model/traffic.h"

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
	sum->peer_write_bytes += part->peer_write_bytes;
	sum->peer_read_bytes += part->peer_read_bytes;
	sum->deduced_bytes += part->deduced_bytes;
	sum->lacks_requests |= part->lacks_requests;
	sum->lacks_receives |= part->lacks_receives;
	sum->lacks_peer_writes |= part->lacks_peer_writes;
	sum->lacks_peer_reads |= part->lacks_peer_reads;
	sum->unmoved_bytes += part->unmoved_bytes;
	sum->errors += part->errors;
	sum->flushes += part->flushes;
	sum->refused += part->refused;
	sum->unmatched += part->unmatched;
	sum->older += part->older;
	histogram_merge(&model->arena, &sum->latency, &part->latency);
}

static int busier(const struct traffic *a, const struct traffic *b)
{
	return COMPARE(traffic_bytes(b), traffic_bytes(a))
		       ?: COMPARE(b->completions, a->completions);
}

static int compare_owners(const void *left, const void *right)
{
	const struct owner_summary *a = LIST_ITEM(owner_summary, left),
				   *b = LIST_ITEM(owner_summary, right);

	return busier(&a->traffic, &b->traffic) ?: COMPARE(a->pid, b->pid);
}

static int compare_qps(const void *left, const void *right)
{
	const struct qp_summary *a = LIST_ITEM(qp_summary, left), *b = LIST_ITEM(qp_summary, right);

	return busier(&a->traffic, &b->traffic) ?: COMPARE(a->qp_num, b->qp_num);
}

static int compare_flows(const void *left, const void *right)
{
	const struct qp_summary *a = LIST_ITEM(qp_summary, left), *b = LIST_ITEM(qp_summary, right);

	return COMPARE(b->flow.bytes, a->flow.bytes) ?: COMPARE(a->serial, b->serial);
}

static int compare_sites(const void *left, const void *right)
{
	const struct site_summary *a = LIST_ITEM(site_summary, left),
				  *b = LIST_ITEM(site_summary, right);

	return COMPARE(b->live_bytes, a->live_bytes) ?: COMPARE(b->registered, a->registered);
}

static void retire_qps(struct model *model)
{
	for_each_qp(qp, model) {
		if (!qp->summary.destroyed_ts)
			qp_retire(model, qp, sight_end(qp->owner));
		close_flow(model, qp);
	}
	for_each_qp(qp, model)
		separate_depth(qp);
}

/* A QP that is destroyed is meant to cut its requests off, but not one that has waited long. */
static void note_unpolled(struct analysis *result, const struct qp *qp)
{
	uint64_t since = qp->summary.send.awaited_ts, waited = elapsed(since, qp_sight_end(qp));

	if (since && qp->summary.side == IBTAP_SIDE_USER && waited > result->longest_unpolled)
		result->longest_unpolled = waited;
}

static void add_amount(struct amount *sum, struct amount part)
{
	sum->bytes += part.bytes;
	sum->is_lower_bound |= part.is_lower_bound;
}

void add_up_qp(struct model *model, struct qp *qp)
{
	struct owner_summary *owner = &qp->owner->summary;
	struct analysis *result = &model->result;

	close_ledger(qp);
	close_traffic(qp);
	if (!qp->summary.created_ts && is_visible(qp->owner, REQUESTS) && !has_lost_traffic(qp))
		qp->summary.traffic.older = qp->summary.traffic.unmatched;
	if (!qp->summary.traffic.is_visible)
		*(qp->summary.is_bypassed ? &result->bypassed_qps : &result->unrecorded_qps) += 1;
	result->followed_qps += qp->summary.is_followed && is_qp_used(&qp->summary);
	if (qp->summary.is_followed)
		forget_queue_figures(&qp->summary.recv);
	result->ambiguous_qps += qp->summary.is_peer_ambiguous;
	note_unpolled(result, qp);
	if (leads_out_of_sight(model, qp))
		count_unrecorded_peer(model, qp);
	if (!qp->is_counted || !owner->qps) {
		owner->used_qps += is_qp_used(&qp->summary);
		if (!owner->qps++)
			LIST_ADD(&model->arena, &result->owners, owner);
	}
	add_traffic(model, &owner->traffic, &qp->summary.traffic);
	add_traffic(model, &result->total, &qp->summary.traffic);
	if (qp->port && is_qp_used(&qp->summary)) {
		add_amount(&qp->port->summary.out, amount_out(&qp->summary.traffic));
		add_amount(&qp->port->summary.in, amount_in(&qp->summary.traffic));
	}
	/* A filter may have kept the owner's other QPs out. */
	if (qp->described_in->hidden & EVERY_REQUEST)
		owner->traffic.lacks_requests = result->total.lacks_requests = true;
}

static void add_up(struct model *model)
{
	struct analysis *result = &model->result;

	for_each_qp(qp, model) {
		add_up_qp(model, qp);
		if (qp->summary.flow.bytes && qp->summary.flow.total_ns)
			LIST_ADD(&model->arena, &result->flows, &qp->summary);
		if (!qp->summary.is_followed &&
		    (qp->summary.samples.slots || qp->summary.samples.receives))
			LIST_ADD(&model->arena, &result->sampled_qps, &qp->summary);
	}
	/* Some of such a process's queues may be in no list. */
	for_each_item(process, model->processes) {
		struct traffic *traffic = &process->summary.traffic;

		if (!is_visible(process, EVERY_QUEUE))
			traffic->lacks_requests = result->total.lacks_requests = true;
	}
	for_each_item(each, result->srqs) {
		struct srq *srq = container_of(each, struct srq, summary);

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
	for (unsigned int i = 0; i < model->input_count; i++) {
		struct input *input = &model->inputs[i];
		const char *problem = ibtap_reader_problem(model->reader, i);

		*(input->first_part->is_inspection ? &result->has_inspection
						   : &result->has_recording) = true;
		if (input->summary.repeats)
			input->summary.problem = arena_printf(
				&model->arena,
				"%s%s%s holds events that %s holds too, so they count twice: give only one of them",
				problem ?: "", problem ? "; " : "", input->summary.path,
				input->summary.repeats->path);
		else if (problem)
			input->summary.problem = arena_printf(&model->arena, "%s", problem);
		if (result->events && input->host->last_ts > result->last_ts)
			result->last_ts = input->host->last_ts;
	}
	group_namesakes(model);
	group_siblings(model);
	end_port_intervals(model);
	ANNOUNCE(model, LAST_LOOK);
	commands_finish(model);
	retire_qps(model);
	summarize_budgets(model);
	ANNOUNCE(model, TRACE_ENDS);
	add_up(model);
	summarize_jobs(model);
	timeline_finish(&result->connections);
	timeline_finish(&result->story);
	LIST_SORT(result->owners, compare_owners);
	LIST_SORT(result->qps, compare_qps);
	LIST_SORT(result->flows, compare_flows);
	LIST_SORT(result->sites, compare_sites);
}
