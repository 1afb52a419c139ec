/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A slowdown is a finding once its fix would save a large share of a process's time. */
#ifndef IBTAP_ANALYSIS_CAUSES_PRICE_H
#define IBTAP_ANALYSIS_CAUSES_PRICE_H

#include "analysis/causes/candidates.h"
#include "analysis/model/facts.h"
#include "analysis/model/pace.h"

static inline bool is_worth_saving(uint64_t saving, struct span span)
{
	return saving >= SAVING_MIN_NS && saving >= length_of(span) / 100 * SAVING_PERCENT_MIN;
}

static inline void set_price(struct finding *finding, uint64_t saving, struct span span)
{
	finding->lost_ns = finding->saving_ns = MIN(saving, length_of(span));
	finding->last_ts = span.to;
}

/* "about 3.10 s of 3.50 s", once the price is set. */
#define PRICE_TEXT(finding)                                      \
	PHRASE("about %s of %s", DURATION((finding)->saving_ns), \
	       DURATION((finding)->last_ts - (finding)->ts))

/* The ranks of one program are slow alike, and get one finding. The site may be NULL. */
static inline uint64_t identity_in_job(const struct owner *owner, const struct site *site)
{
	const char *key = PHRASE("%s %s", owner->summary.name, SITE_TEXT(site));
	uint64_t job = owner->summary.rank == UNKNOWN ? SCOPE(owner) : SCOPE(owner->activity.group);

	return hash_text(job, key);
}

#endif
