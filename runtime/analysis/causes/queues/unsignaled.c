/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* More unsignaled sends in a row than the send queue is deep. */
#include "analysis/causes/queues/requests.h"

struct long_runs {
	uint64_t from, to, longest;
};

static DEFINE_ATTACHMENT(long_runs, qp);

void word_overflow(struct finding *finding, const struct qp *qp, uint64_t run)
{
	say(finding,
	    "%" PRIu64
	    " sends in a row were unsignaled, and the send queue is %u deep. A card frees slots only when a completion is polled, so the queue fills for good%s.",
	    run, qp->summary.send.depth,
	    qp->device->is_software ? ", although this software device lets it pass" : "");
	advise(finding, "Signal at least one send in every %u, and poll for it.",
	       MAX(qp->summary.send.depth / 2, 1));
}

void watch_run(struct model *model, const struct event *event)
{
	struct long_runs *runs = long_runs_of(model, event->qp);
	const struct request *request = event->request;

	if (!qp_has_failed(model, event->qp))
		*runs = (struct long_runs){ runs->from ?: request->ts, request->ts,
					    MAX(runs->longest, request->run) };
}

void check_runs(struct model *model, const struct event *event)
{
	const struct qp *qp = event->qp;
	struct long_runs *runs = long_runs_of(model, qp);

	if (runs->longest && !qp_was_refused(model, qp) &&
	    was_visible(qp->owner, REQUESTS, qp->summary.created_ts, runs->to))
		word_overflow(raise_on_qp(model, qp, CAUSE_LONG_UNSIGNALED_RUN, true, runs->from,
					  SCOPE(qp->owner)),
			      qp, runs->longest);
	*runs = (struct long_runs){ 0 };
}
