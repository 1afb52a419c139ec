/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Tells an observer what the queues hold. */
#include "analysis/model/model.h"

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

void observe_unfinished(const struct model *model, const struct qp *qp, uint64_t ts)
{
	const struct request *request;

	if (!model->options.on_unfinished)
		return;
	for_each_request(request, &qp->sends) {
		struct matched_request unfinished = {
			.qp = &qp->summary,
			.queue = IBTAP_QUEUE_SEND,
			.opcode = request->opcode,
			.status = UNKNOWN,
			.is_signaled = request->is_signaled,
			.wr_id = request->wr_id,
			.bytes = request->length,
			.post_ts = request->ts,
			.completion_ts = ts,
		};

		if (!request->is_stale)
			model->options.on_unfinished(model->options.data, &unfinished);
	}
}
