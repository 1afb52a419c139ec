/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A registration that the limit on locked memory has refused. */
#include "analysis/causes/failure.h"

enum {
	PAGE = 4096
};

/* Other refusals get no finding: programs try ODP, dma-buf and the like to see if they work. */
void explain_refused_registration(struct model *model, const struct news *news)
{
	const struct ibtap_mr_record *record = &news->record->mr;
	const struct ibtap_record *head = &record->head;
	uint64_t pages = (record->addr % PAGE + record->length + PAGE - 1) / PAGE * PAGE;
	bool is_over = ibtap_add_saturating(record->pinned, pages) > record->memlock_limit;
	struct finding *finding;
	struct owner *owner;

	if (!IBTAP_HAS(record, mr, memlock_limit) ||
	    (record->error != ENOMEM && record->error != EPERM) ||
	    (!is_over && IBTAP_HAS(record, mr, pinned)) || is_echo(model, head))
		return;
	owner = owner_of(model, head);
	finding = raise_finding(model,
				&(struct claim){ CAUSE_MEMLOCK_LIMIT, is_over, model->now, owner,
						 device_of(model, head), UNKNOWN, SCOPE(owner) });
	say(model, finding, "registering %s failed: the process may lock %s%s.",
	    SIZE(record->length), SIZE(record->memlock_limit),
	    IBTAP_HAS(record, mr, pinned) ? PHRASE(", and had %s pinned", SIZE(record->pinned))
					  : "");
	set_result(model, finding, "the call was refused with %s", ERRNO_TEXT(record->error));
	set_site(model, finding, site_of(model, head), "called");
	if (IBTAP_HAS(record, mr, uid))
		add_evidence(
			model, finding,
			"that is the RLIMIT_MEMLOCK of this very process, of user %u; a shell may have another",
			record->uid);
	advise(model, finding,
	       "Raise the limit where the process starts: ulimit -l, LimitMEMLOCK= in its systemd unit, or --ulimit memlock for its container.");
}
