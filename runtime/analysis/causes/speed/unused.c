/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A program that looked for RDMA and got none. Most libraries then go on over TCP, silently. */
#include "analysis/causes/speed/price.h"
#include "analysis/model/ports.h"

/* What a process has found. */
struct search {
	uint64_t ts; /* of the latest that failed, or of the first device that it opened */
	uint32_t lack;
	int error; /* of a device that could not be opened */
	const struct site *site;
	const struct device *device;
	bool has_opened, has_active_port;
};

static DEFINE_STATE(search, owner);

void note_lack(struct model *model, const struct event *event)
{
	const struct ibtap_no_rdma_record *record = &event->record->no_rdma;
	struct search *search = search_of(model, owner_of(model, &record->head));

	if (!search->has_opened)
		*search = (struct search){ model->now, record->lack,
					   .site = site_of(model, &record->head) };
}

void note_open(struct model *model, const struct event *event)
{
	const struct ibtap_context_record *record = &event->record->context;
	struct search *search = search_of(model, owner_of(model, &record->head));

	if (!search->has_opened)
		*search = (struct search){ model->now, .error = record->error,
					   .device = device_of(model, &record->head),
					   .has_opened = !record->error };
}

/* The program's own look at the ports of each device that it opens. */
void note_port(struct model *model, const struct event *event)
{
	const struct ibtap_port_record *record = &event->record->port;

	if (record->head.origin.pid && record->state == IBTAP_PORT_ACTIVE)
		search_of(model, owner_of(model, &record->head))->has_active_port = true;
}

static const struct port *first_port_of(struct model *model, const struct host *host)
{
	for_each_port(port, model)
		if (port->device->host == host)
			return port;
	return NULL;
}

/* libibverbs lists only devices whose node is there. If it may not open one, it says ENOENT. */
static bool is_denied(const struct search *search)
{
	return search->error == EACCES || search->error == EPERM || search->error == ENOENT;
}

/* Gives the reason, and returns the fix. */
static const char *explain_lack(char *reason, struct model *model, const struct owner *owner)
{
	const struct search *search = search_of(model, owner);
	const struct port *port = search->lack ? first_port_of(model, owner->host) : NULL;
	const char *device = port ? port->device->name : "the device";

#define BECAUSE(fix, ...) (format_phrase(reason, __VA_ARGS__), fix)
	if (search->has_opened)
		return BECAUSE(
			"Bring a port up: look at its cable, and on InfiniBand at the subnet manager.",
			"no port of the devices that it opened is active");
	if (search->error && !is_denied(search))
		return BECAUSE("Look in the kernel's log for the driver's reason.",
			       "%s could not be opened (%s)", search->device->name,
			       ERRNO_TEXT(search->error));
	if (search->error)
		return BECAUSE(
			"Let it read and write /dev/infiniband/uverbs*. A container needs those among its allowed devices.",
			"it has no permission to open %s", search->device->name);
	if (search->lack == IBTAP_LACK_LIBRARY)
		return BECAUSE(
			"Install libibverbs and its providers where the program runs, in its container too.",
			"it asked for the verbs library, and none was loaded");
	if (search->lack == IBTAP_LACK_PROVIDER)
		return BECAUSE(
			"Install the card's provider, such as ibverbs-providers, from the same release as libibverbs.",
			"libibverbs has loaded no provider for %s", device);
	if (search->lack == IBTAP_LACK_DEVICE_NODE)
		return BECAUSE(
			"Give the container /dev/infiniband. On a host, udev makes those nodes.",
			"%s has no device node in /dev/infiniband", device);
	if (port && search->lack == IBTAP_LACK_DEVICE)
		return BECAUSE(
			"Load the module ib_uverbs. In a container, give the device to its network namespace.",
			"the host has %s, but offers it to no program here", device);
	return BECAUSE("If the host has a card, load its driver and ib_uverbs.",
		       "it found no RDMA device");
#undef BECAUSE
}

static bool has_got_none(const struct search *search, const struct owner *owner, uint64_t lived)
{
	if (!search->ts || owner->account.moves || owner->work)
		return false;
	if (search->has_opened)
		return !search->has_active_port && lived >= FALLBACK_MIN_NS && !has_had_qps(owner);
	return search->lack || search->error;
}

/* The library learns of a missing file only by what is loaded later. */
static bool is_observed(const struct search *search)
{
	return search->lack != IBTAP_LACK_LIBRARY && search->lack != IBTAP_LACK_PROVIDER &&
	       search->error != ENOENT;
}

static void check_search(struct model *model, struct owner *owner)
{
	const struct search *search = search_of(model, owner);
	uint64_t lived = elapsed(search->ts, last_sight_of(owner));
	bool has_failed = has_ended_badly(owner) && !was_asked_to_end(owner);
	bool has_given_up = has_failed && lived < NOTICE_DELAY_NS;
	char reason[PHRASE_SIZE];
	struct finding *finding;
	const char *fix;

	/* A refused call that a program fails of is a finding already. */
	if (!has_got_none(search, owner, lived) || (search->error && has_failed))
		return;
	fix = explain_lack(reason, model, owner);
	finding = raise_finding(model, owner, search->device,
				has_given_up ? CAUSE_RDMA_MISSED : CAUSE_RDMA_UNUSED,
				is_observed(search), search->ts,
				hash_text(hash_text(0, owner->summary.name), reason));
	finding->culprit = &owner->summary;
	say(finding, "%s looked for RDMA and got none: %s. %s.", PROCESS_TEXT(owner), reason,
	    has_given_up ? PHRASE("Then it %s", ENDING_TEXT(owner)) : "It went on without");
	if (search->error)
		set_result(finding, "ibv_open_device was refused with %s",
			   ERRNO_TEXT(search->error));
	set_site(finding, search->site, "it looked");
	advise(finding, "%s", fix);
}

void find_unused(struct model *model)
{
	for_each_item(owner, model->processes)
		check_search(model, owner);
}
