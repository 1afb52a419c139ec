/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Objects that a process makes and destroys again and again, between its requests. */
#include "analysis/causes/speed/price.h"

/* One call's kind of object tells what it is for. */
enum purpose {
	FOR_MEMORY,
	FOR_ADDRESSES,
	FOR_CONNECTIONS,
	PURPOSES
};

/* The calls for one purpose that are on the hot path. */
struct churn {
	uint64_t ns, rounds;
	/* Of the calls that destroy nothing, the one that took longest. */
	const struct call_times *maker;
	bool is_accepting;
};

static const struct {
	const char *doing, *fix;
} words[PURPOSES] = {
	[FOR_MEMORY] = { "registers memory and deregisters it",
			 "Register each buffer once and keep its MR, or keep a cache of MRs." },
	[FOR_ADDRESSES] = { "makes an address handle and destroys it",
			    "Keep one address handle for each destination." },
	[FOR_CONNECTIONS] = { "sets a connection up and takes it down",
			      "Keep the connection, and send the next requests over it." },
};

static const struct call_times *times_behind(const struct control_time *summary)
{
	return container_of(summary, struct call_times, summary);
}

static enum purpose purpose_of(const struct call_times *times)
{
	enum held_kind kind = function_numbered(times->function)->kind;

	return kind == HELD_MR ? FOR_MEMORY : kind == HELD_AH ? FOR_ADDRESSES : FOR_CONNECTIONS;
}

/* A cache that fills, or a job that connects its ranks as it needs them, destroys nothing. */
static struct churn find_churn(const struct owner *owner, enum purpose purpose)
{
	struct churn churn = { 0 };

	for_each_item(call, owner->summary.time.calls) {
		const struct call_times *times = times_behind(call);

		if (times->rounds < HOT_ROUNDS_MIN || purpose_of(times) != purpose)
			continue;
		/* A single call can be held up by anything. */
		churn.ns += call->ns - times->longest_ns;
		churn.is_accepting |= times->function == IBTAP_CALL_RDMA_ACCEPT;
		if (function_numbered(times->function)->effect == CALL_DESTROYS)
			churn.rounds = MAX(churn.rounds, times->rounds);
		else
			churn.maker = churn.maker ?: times;
	}
	return churn;
}

static void raise_churn(struct model *model, struct owner *owner, enum purpose purpose,
			const struct churn *churn)
{
	struct span span = owner->account.traffic;
	struct finding *finding =
		raise_finding(model, owner, NULL, CAUSE_SLOW_SETUP, true, span.from,
			      identity_in_job(owner, churn->maker->site) + purpose);
	size_t shown = 0;

	finding->culprit = &owner->summary;
	set_price(finding, churn->ns, span);
	say(finding, "%s %s again, %s between its requests. Doing that once would save %s.",
	    PROCESS_TEXT(owner), words[purpose].doing, COUNT(churn->rounds, "time"),
	    PRICE_TEXT(finding));
	for_each_item(call, owner->summary.time.calls)
		if (times_behind(call)->rounds >= HOT_ROUNDS_MIN &&
		    purpose_of(times_behind(call)) == purpose && shown++ < 3)
			add_evidence(finding, "%s%s: %s of %s each, %s in all", call->function,
				     SITE_TEXT(times_behind(call)->site),
				     COUNT(call->count, "call"), DURATION(call->ns / call->count),
				     DURATION(call->ns));
	set_site(finding, churn->maker->site, "called");
	advise(finding, "%s", words[purpose].fix);
}

/* A server does not choose how often its clients connect. */
void find_slow_setups(struct model *model)
{
	for_each_item(owner, model->processes) {
		bool is_server = find_churn(owner, FOR_CONNECTIONS).is_accepting;

		for (enum purpose purpose = 0; purpose < PURPOSES && !is_server; purpose++) {
			struct churn churn = find_churn(owner, purpose);

			if (churn.rounds && churn.maker &&
			    is_worth_saving(churn.ns, owner->account.traffic))
				raise_churn(model, owner, purpose, &churn);
		}
	}
}
