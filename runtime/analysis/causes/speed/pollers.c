/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A process that sleeps between its polls, and so finds its completions late. */
#include "analysis/causes/speed/price.h"

/* One that computes between its polls has a use for that time. */
static bool sleeps_by_habit(const struct naps *naps)
{
	return naps->count >= ROUNDS_MIN && naps->count >= NAPS_PER_PROMPT_POLL * naps->prompt &&
	       2 * naps->asleep > naps->count;
}

void find_slow_pollers(struct model *model)
{
	for_each_item(owner, model->processes) {
		const struct naps *naps = &owner->account.naps;
		struct span span = owner->account.traffic;
		struct finding *finding;

		if (!sleeps_by_habit(naps) || !is_worth_saving(naps->late_ns, span))
			continue;
		finding = raise_finding(model, owner, NULL, CAUSE_SLOW_POLLER, false, span.from,
					identity_in_job(owner, naps->cq_site));
		finding->culprit = &owner->summary;
		set_price(finding, naps->late_ns, span);
		say(finding,
		    "%s sleeps about %s after a poll that finds nothing, and its completions wait for it. Without those sleeps it would save %s.",
		    PROCESS_TEXT(owner), DURATION(naps->ns / naps->count), PRICE_TEXT(finding));
		add_evidence(finding, "it found a completion right after such a sleep %s",
			     COUNT(naps->count, "time"));
		add_evidence(
			finding,
			"no trace shows when a completion reaches its CQ, so that is estimated from the request's size and the port's rate");
		set_site(finding, naps->cq_site, "the CQ was made");
		advise(finding,
		       "Poll without sleeping. To spare the CPU, arm the CQ and sleep in ibv_get_cq_event.");
	}
}
