/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* MRs that pile up at one site. */
#include "analysis/causes/leaks/growth.h"
#include "analysis/model/keys.h"

/* Each is as of the latest peak of the site's live MRs. */
struct mr_site {
	struct growth growth;
	uint64_t qps, last_addr;
	uint64_t slow_steps, repeats, reuses;
	uint64_t work_at[64]; /* when the peak reached each power of two */
	uint32_t last_pd;
};

static DEFINE_STATE(mr_site, site);

void watch_new_mr(struct model *model, const struct event *event)
{
	const struct key *key = event->key;
	struct mr_site *mrs = mr_site_of(model, key->site);
	const struct site_summary *summary = &key->site->summary;
	struct owner *owner = key->site->owner;
	/* An MR for each new connection is no leak. */
	bool is_step = mrs->growth.first_ts && owner->live_qps <= mrs->qps;

	if (summary->registered - summary->deregistered < summary->peak)
		return;
	mrs->slow_steps += is_step && model->now - mrs->growth.last_ts >
					      POOL_PAUSE_NS + key->length * PIN_NS_PER_BYTE;
	mrs->repeats += is_step && key->base == mrs->last_addr && key->pd == mrs->last_pd;
	grow(&mrs->growth, model->now, owner->work, is_step);
	if (!(summary->peak & (summary->peak + 1)))
		mrs->work_at[__builtin_ctzll(summary->peak + 1)] = owner->work;
	owner->is_key_use_watched |=
		mrs->growth.steps >= LEAK_STEPS_MIN / 2 || mrs->slow_steps >= LEAK_MIN / 2;
	mrs->qps = owner->live_qps;
	mrs->last_addr = key->base;
	mrs->last_pd = key->pd;
}

void watch_reuse(struct model *model, const struct event *event)
{
	const struct key *key = event->key;

	if (key->registrations_at_use &&
	    key->site->summary.registered >= key->registrations_at_use + REUSE_GAP)
		mr_site_of(model, key->site)->reuses++;
}

/*
 * A cache that is still filling comes back to its old MRs. If only the peer uses them, it still
 * shows: each new one takes ever more work.
 */
static bool is_cache(const struct site *site, const struct mr_site *mrs, uint64_t live)
{
	unsigned int half = 62 - __builtin_clzll(site->summary.peak);
	uint64_t early = 1ull << half, early_work = mrs->work_at[half] - mrs->growth.first_work;

	if (mrs->repeats >= live / 2)
		return false;
	return (mrs->reuses > 1 && mrs->reuses >= live / MRS_PER_REUSE) ||
	       (early_work >= early &&
		(mrs->growth.last_work - mrs->work_at[half]) / (site->summary.peak - early) >
			2 * early_work / early);
}

/* A cache warms up and then rests; a leak grows for as long as the program works. */
static const char *sign_of_leak(const struct site *site, const struct mr_site *mrs, uint64_t live,
				uint64_t end_ts)
{
	uint64_t factor = site->summary.deregistered ? CHURN_FACTOR : 1;

	if (live < LEAK_MIN * factor || is_cache(site, mrs, live))
		return NULL;
	if (has_grown_with_work(&mrs->growth, site->owner->work, factor))
		return "they grew along with the program's other work, and not in one go as a pool does";
	if (mrs->slow_steps >= live / 2 && elapsed(mrs->growth.last_ts, end_ts) * factor * factor <=
						   mrs->growth.last_ts - mrs->growth.first_ts)
		return "they grew one by one until the end, and not in one go as a pool does";
	if (mrs->repeats >= 2 * LEAK_MIN && mrs->repeats >= live - live / 8 &&
	    site->owner->exit_ts && factor == 1)
		return "they all cover the same address, in the same PD";
	return NULL;
}

static void check_site(struct model *model, const struct site *site)
{
	const struct mr_site *mrs = mr_site_of(model, site);
	const struct site_summary *summary = &site->summary;
	struct owner *owner = site->owner;
	uint64_t live = summary->registered - summary->deregistered,
		 span = mrs->growth.last_ts - mrs->growth.first_ts;
	uint64_t end_ts = owner->exit_ts ?: sight_end(owner);
	const char *sign = sign_of_leak(site, mrs, live, end_ts);
	struct finding *finding;

	if (!sign || !was_visible(owner, CALLS, mrs->growth.first_ts, end_ts))
		return;
	finding = raise_finding(model, owner, site->device, CAUSE_MR_LEAK, owner->exit_ts,
				mrs->growth.last_ts, 0);
	say(finding,
	    "%s registered %s and deregistered %" PRIu64
	    ", which left %s pinned in %s when the %s ended.",
	    summary->name ?: owner->summary.label, COUNT(summary->registered, "MR"),
	    summary->deregistered, SIZE(summary->live_bytes), COUNT(live, "MR"),
	    owner->exit_ts ? "process" : "trace");
	add_evidence(finding, "growth: %.1f MRs and %s a second, over %s", live * 1e9 / (span + 1),
		     SIZE(summary->live_bytes / (span / 1e9 + 1e-6)), DURATION(span));
	add_evidence(finding, "%s", sign);
	set_site(finding, site, "registered");
	advise(finding, "Deregister each MR when its last request has completed, or reuse a pool.");
}

void check_mr_leaks(struct model *model)
{
	for_each_item(site, model->result.sites)
		check_site(model, container_of(site, struct site, summary));
}
