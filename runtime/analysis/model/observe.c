/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Tells an observer what the queues hold. */
#include "analysis/model/objects.h"
#include "analysis/model/observe.h"

void observe_queues(const struct model *model, const struct qp *qp)
{
	if (model->options.on_queues)
		model->options.on_queues(model->options.data, &qp->summary, qp->sends.count,
					 qp->own_inbox.queue.count, model->now);
}

/* The QP whose queues the record may change, or UNKNOWN. */
static uint32_t changed_qp(const struct ibtap_record *record)
{
	const union ibtap_any_record *any = (const void *)record;

	switch (record->type) {
	case IBTAP_EVENT_post_send:
		return any->send.qp_num;
	case IBTAP_EVENT_post_recv:
		return any->recv.qp_num;
	case IBTAP_EVENT_post_refused:
		return FIELD(&any->refusal, refusal, qp_num);
	case IBTAP_EVENT_completion:
		return FIELD(&any->completion, completion, qp_num);
	}
	return UNKNOWN;
}

void observe_queues_after(struct model *model, const struct ibtap_record *record)
{
	uint32_t qp_num = changed_qp(record);
	const struct qp *qp =
		qp_num == UNKNOWN ? NULL : qp_find(model, device_of(model, record), qp_num);

	if (qp)
		observe_queues(model, qp);
}

static struct matched_request match(const struct qp *qp, const struct request *request,
				    uint32_t status, uint64_t bytes, uint64_t ts)
{
	uint32_t recv_queue = qp->srq ? IBTAP_QUEUE_SRQ : IBTAP_QUEUE_RECV;

	return (struct matched_request){ .qp = &qp->summary,
					 .queue = request->opcode == UNKNOWN ? recv_queue
									     : IBTAP_QUEUE_SEND,
					 .opcode = request->opcode,
					 .status = status,
					 .is_signaled = request->is_signaled,
					 .wr_id = request->wr_id,
					 .bytes = bytes,
					 .post_ts = request->ts,
					 .completion_ts = ts };
}

void observe_request(const struct model *model, const struct qp *qp, const struct request *request,
		     uint32_t status, uint64_t bytes)
{
	struct matched_request matched = match(qp, request, status, bytes, model->now);

	model->options.on_request(model->options.data, &matched);
}

void observe_unfinished(const struct model *model, const struct qp *qp, uint64_t ts)
{
	if (!model->options.on_unfinished)
		return;
	for_each_request(request, &qp->sends) {
		struct matched_request unfinished =
			match(qp, request, UNKNOWN, request->length, ts);

		if (!request->is_stale)
			model->options.on_unfinished(model->options.data, &unfinished);
	}
}
