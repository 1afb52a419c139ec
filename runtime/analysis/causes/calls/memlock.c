/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A registration that the limit on locked memory has refused. */
#include "analysis/causes/calls/arguments.h"

enum {
	PAGE = 4096
};

static bool would_pass_limit(const struct ibtap_mr_record *record)
{
	uint64_t pages = (record->addr % PAGE + record->length + PAGE - 1) / PAGE * PAGE;

	return ibtap_add_saturating(record->pinned, pages) > record->memlock_limit;
}

bool is_over_memlock(const struct ibtap_mr_record *record)
{
	return IBTAP_HAS(record, mr, memlock_limit) &&
	       (record->error == ENOMEM || record->error == EPERM) &&
	       (would_pass_limit(record) || !IBTAP_HAS(record, mr, pinned));
}

void explain_refused_registration(struct model *model, const struct event *event)
{
	const struct ibtap_mr_record *record = &event->record->mr;
	const struct ibtap_record *head = &record->head;
	struct finding *finding;
	struct owner *owner;

	if (!is_over_memlock(record) || is_echo(model, head))
		return;
	owner = owner_of(model, head);
	finding = raise_finding(model, owner, device_of(model, head), CAUSE_MEMLOCK_LIMIT,
				would_pass_limit(record), model->now, SCOPE(owner));
	say(finding, "registering %s failed: the process may lock %s%s.", SIZE(record->length),
	    SIZE(record->memlock_limit),
	    IBTAP_HAS(record, mr, pinned) ? PHRASE(", and had %s pinned", SIZE(record->pinned))
					  : "");
	set_result(finding, "the call was refused with %s", ERRNO_TEXT(record->error));
	set_site(finding, site_of(model, head), "called");
	if (IBTAP_HAS(record, mr, uid))
		add_evidence(
			finding,
			"that is the RLIMIT_MEMLOCK of this very process, of user %u; a shell may have another",
			record->uid);
	advise(finding, MEMLOCK_FIX);
}
