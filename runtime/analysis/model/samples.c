/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The queues that programs drive themselves: whether they are followed, and samples of their state.
 */
#include "analysis/model/coverage.h"
#include "analysis/model/destinations.h"
#include "analysis/model/objects.h"
#include "analysis/model/wait_graph.h"

/* A doorbell record counts in 16 bits. */
#define DOORBELL_TURN (1u << 16)

/*
 * The least that a count has gained. The puller and the program both take samples, and theirs can
 * cross, so a large step from one to the other is taken for an older reading.
 */
static uint32_t advance(struct wrapping_count *counter, const struct ibtap_record *record,
			uint32_t value, uint32_t turn)
{
	uint32_t gain = (value - counter->value) % turn;
	bool is_from_program = record->origin.tid;

	if (counter->value && is_from_program != counter->is_from_program &&
	    gain >= turn - turn / 16)
		return 0;
	*counter = (struct wrapping_count){ value, is_from_program };
	return gain;
}

/* Before RTR its rings hold what was left there, and after its end they are freed memory. */
static struct qp *sampled_qp(struct model *model, const struct ibtap_record *record,
			     uint32_t qp_num)
{
	struct qp *qp = qp_find(model, device_of(model, record), qp_num);

	return qp && !qp->summary.destroyed_ts && qp->summary.state >= IBTAP_QPS_RTR ? qp : NULL;
}

void on_direct_qp(struct model *model, const struct ibtap_direct_qp_record *record)
{
	struct qp *qp = qp_find(model, device_of(model, &record->head), record->qp_num);

	if (qp && qp->owner->activity.followed_in == model->input)
		return qp_follow(qp);
	/* An inspection takes nothing away from a recording. */
	if (!qp || (qp->summary.is_followed && model->input->is_inspection))
		return;
	qp_hide(qp);
	qp->owner->hidden |= EVERY_QUEUE;
}

void on_ring_look(struct model *model, const struct ibtap_ring_look_record *record)
{
	struct activity *activity = &owner_of(model, &record->head)->activity;

	activity->followed_in = model->input;
	activity->look =
		(struct span){ model->now, ibtap_add_saturating(model->now, record->span) };
	model->result.longest_look = MAX(model->result.longest_look, record->span);
}

void on_qp_sample(struct model *model, const struct ibtap_qp_sample_record *record)
{
	struct qp *qp = sampled_qp(model, &record->head, record->qp_num);
	struct qp_samples *samples = qp ? &qp->summary.samples : NULL;
	uint32_t slots;

	if (!qp)
		return;
	slots = advance(&qp->slots_posted, &record->head, record->slots_posted, DOORBELL_TURN);
	/* The first sample of an older QP shows its whole past. */
	if (slots && (samples->ts || qp->summary.created_ts)) {
		samples->moved_ts = model->now;
		if (!is_datagram_qp(qp) &&
		    (qp->owner->activity.followed_in != model->input || qp->summary.is_bypassed))
			note_sampled_move(model, qp, slots);
	}
	if (!is_datagram_qp(qp))
		qp->owner->activity.has_samples = qp->owner->activity.shows_progress = true;
	samples->ts = model->now;
	samples->slots += slots;
	samples->has_receives = IBTAP_HAS(record, qp_sample, receives_posted);
	samples->receives += advance(&qp->receives_posted, &record->head, record->receives_posted,
				     DOORBELL_TURN);
	/* Closing a QP flushes it, which hides what it was waiting for. */
	if (!qp->end.ts || slots) {
		samples->outstanding = FIELD(record, qp_sample, outstanding);
		samples->unsignaled = FIELD(record, qp_sample, unsignaled);
	}
	samples->send_cq = qp->send_cq ? &qp->send_cq->samples : NULL;
	samples->recv_cq = qp->recv_cq ? &qp->recv_cq->samples : NULL;
}

static void note_neglect(const struct model *model, struct cq *cq)
{
	struct activity *activity = &cq->owner->activity;
	uint64_t taken = elapsed(cq->samples.unpolled, cq->samples.completions);

	if (cq->unpolled_ts && taken != cq->taken) {
		if (model->now - cq->unpolled_ts > activity->neglect_ns)
			activity->neglect_ns = model->now - cq->unpolled_ts;
		cq->unpolled_ts = 0;
	}
	cq->taken = taken;
	/* A program that has never reported a poll to the card may just not do that. */
	if (cq->samples.unpolled && taken && !cq->unpolled_ts)
		cq->unpolled_ts = model->now;
}

void on_cq_sample(struct model *model, const struct ibtap_cq_sample_record *record)
{
	struct cq *cq = hash_get(&model->cqs, id_scope(model, &record->head), record->cq);

	if (!cq || !record->entries || record->entries > UINT32_MAX / 2)
		return;
	cq->samples.ts = model->now;
	cq->samples.cq = cq->id;
	cq->samples.completions +=
		advance(&cq->produced, &record->head, record->produced, 2 * record->entries);
	cq->samples.unpolled = FIELD(record, cq_sample, unpolled);
	if (cq->serves_connections && cq->samples.unpolled != UNKNOWN)
		note_neglect(model, cq);
}

static void describe_request(struct model *model, const struct qp *qp,
			     const struct ibtap_sampled_error_record *record,
			     struct request *request)
{
	struct address address = ADDRESS_IN(record, sampled_error);

	*request = (struct request){
		.ts = model->now,
		.remote_addr = record->remote_addr,
		.length = record->length,
		.rkey = record->rkey,
		.opcode = record->opcode,
		.state = IBTAP_QPS_RTS,
		.is_signaled = record->send_flags & IBTAP_SEND_SIGNALED,
		.is_inline = record->send_flags & IBTAP_SEND_INLINE,
		.is_message = takes_receive(record->opcode),
		.is_sampled = true,
	};
	if (IBTAP_HAS(record, sampled_error, remote_qpn))
		request->destination = destination_at(model, qp, &address, record->remote_qpn);
	request_set_sges(&model->arena, request, record->sges,
			 IBTAP_TAIL_BYTES(record) / sizeof(*record->sges));
}

void on_sampled_error(struct model *model, const struct ibtap_sampled_error_record *record)
{
	struct qp *qp = sampled_qp(model, &record->head, record->qp_num);
	bool has_request = IBTAP_HAS(record, sampled_error, opcode);
	struct request request = { 0 };

	/* In older traces, both the puller and the program may tell of it. */
	if (!qp || qp->has_sampled_error || !record->status)
		return;
	if (has_request)
		describe_request(model, qp, record, &request);
	add_to_story(model, qp, "a sample of its CQ shows %s", NAMED(STATUS, record->status));
	ANNOUNCE(model, SAMPLED_ERROR, .qp = qp, .record = (const void *)record,
		 .request = has_request ? &request : NULL);
	free(request.more_sges);
	qp->summary.samples.status = qp->summary.samples.status ?: record->status;
	qp->has_sampled_error = true;
	qp_fail(qp);
}
