/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* An MR keeps the pages that it was registered with, even when its program has other pages there.
 */
#include "analysis/causes/candidates.h"
#include "analysis/model/keys.h"

enum {
	LOSSES_MAX = 16 /* of one MR; the latest are kept */
};

struct losses {
	struct loss {
		uint64_t start, end, ts;
		uint32_t how;
		const struct site *site;
	} at[LOSSES_MAX];
	uint64_t count;
	struct finding *finding;
	const struct site *post_site; /* of the first post that named lost pages */
};

static struct losses *losses_of(struct model *model, const struct key *key, bool may_be_new)
{
	return model_state(model, OWN_KEY, hash_pair(SCOPE(key), key->opened_ts),
			   may_be_new ? sizeof(struct losses) : 0);
}

static const struct key *key_of(struct model *model, const struct ibtap_pages_record *record)
{
	return key_at(model, device_of(model, &record->head), record->lkey, false, model->now);
}

static const char *tell_how(uint32_t how)
{
	switch (how) {
	case IBTAP_PAGES_UNMAPPED:
		return "unmapped";
	case IBTAP_PAGES_REMAPPED:
		return "remapped";
	case IBTAP_PAGES_DROPPED:
		return "dropped by madvise";
	}
	return "given back by the allocator";
}

void note_lost_pages(struct model *model, const struct event *event)
{
	const struct ibtap_pages_record *record = &event->record->pages;
	const struct key *key = key_of(model, record);
	struct losses *losses = key ? losses_of(model, key, true) : NULL;

	if (losses)
		losses->at[losses->count++ % LOSSES_MAX] =
			(struct loss){ record->addr,
				       ibtap_add_saturating(record->addr, record->length),
				       model->now, record->how, site_of(model, &record->head) };
}

static struct finding *raise_stale(struct model *model, const struct event *event,
				   const struct loss *loss, bool is_observed)
{
	const struct key *key = event->key;
	const struct request *request = event->request;
	struct finding *finding =
		raise_finding(model, key->owner, key->device, CAUSE_STALE_REGISTRATION, is_observed,
			      model->now, SCOPE(loss->site));

	finding->culprit = &key->owner->summary;
	finding->key = arena_printf(&model->arena, "lkey 0x%x", key->lkey);
	finding->request_ts = request->ts;
	add_qp(finding, event->qp);
	say(finding,
	    "%s at %s in %s were %s%s while an MR covered them. %s later, %s on %s used that MR's key, and so reached the old pages.",
	    COUNT(loss->end - loss->start, "byte"), MEMORY_TEXT(loss->start),
	    PROCESS_TEXT(key->owner), tell_how(loss->how), SITE_TEXT(loss->site),
	    DURATION(model->now - loss->ts), OPERATION(request), QP_TEXT(event->qp));
	set_request(finding, "%s", REQUEST_TEXT(request));
	set_site(finding, loss->site, tell_how(loss->how));
	add_stack(finding, key->site, "registered");
	cite(finding, loss->ts, "the pages are %s", tell_how(loss->how));
	advise(finding,
	       "Deregister an MR before its memory is freed. A cache of registrations must hear of munmap, mremap and madvise, and of the allocator's own.");
	return finding;
}

void check_used_bytes(struct model *model, const struct event *event)
{
	struct losses *losses = losses_of(model, event->key, true);
	const struct host *host = event->key->device->host;
	uint64_t slack = host == event->qp->device->host ? 0 : host->clock_error;

	for (uint64_t i = losses->count; i-- && losses->count - i <= LOSSES_MAX;) {
		const struct loss *loss = &losses->at[i % LOSSES_MAX];
		bool is_later = event->ts > loss->ts + slack;

		/* A receive's message is lost too if it came just before the pages went. */
		if (loss->start >= event->bytes->end || loss->end <= event->bytes->start ||
		    (!is_later && (event->request->opcode != UNKNOWN || event->request->has_slot)))
			continue;
		if (losses->finding)
			return add_repeats(losses->finding, 1, model->now);
		losses->finding = raise_stale(model, event, loss, is_later);
		return add_stack(losses->finding, losses->post_site, "posted");
	}
}

void name_stale_post(struct model *model, const struct event *event)
{
	const struct key *key = key_of(model, &event->record->pages);
	struct losses *losses = key ? losses_of(model, key, false) : NULL;

	if (!losses || losses->post_site)
		return;
	losses->post_site = site_of(model, &event->record->head);
	if (losses->finding)
		add_stack(losses->finding, losses->post_site, "posted");
}

void explain_fork_fault(struct model *model, const struct event *event)
{
	const struct ibtap_pages_record *record = &event->record->pages;
	const struct key *key = key_of(model, record);
	const struct owner *child = owner_of(model, &record->head);
	const struct site *site = site_of(model, &record->head);
	struct finding *finding = raise_finding(model, child, device_of(model, &record->head),
						CAUSE_STALE_REGISTRATION, true, model->now,
						key ? SCOPE(key->site) : 0);

	say(finding,
	    "%s, a forked child, got a SIGSEGV%s at %s. Fork protection had kept that page from the child, since %s an MR of its parent.",
	    PROCESS_TEXT(child), SITE_TEXT(site), MEMORY_TEXT(record->addr),
	    !key || !key->has_address			? "the page belongs to"
	    : record->addr - key->address < key->length ? "the address lies in"
							: "the data there shares its page with");
	set_site(finding, site, "crashed");
	if (key) {
		add_evidence(finding, "the MR has %s at %s", COUNT(key->length, "byte"),
			     MEMORY_TEXT(key->address));
		add_stack(finding, key->site, "registered");
	}
	advise(finding,
	       "Give each MR whole pages of its own, as with posix_memalign, and use none of them in a child. Or start the child with posix_spawn.");
}
