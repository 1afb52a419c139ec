/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Each device's GID table, with the entries that it has had. */
#include "analysis/model/addresses.h"
#include "analysis/model/gids.h"
#include "analysis/model/owners.h"

enum {
	ENTRIES_MAX = 1024, /* the oldest that was removed makes room */
	ENTRIES_SHOWN = 4,
};

static struct gid_entry *new_entry(struct model *model, struct device *device)
{
	struct gid_entry *entry;

	for (size_t i = 0; device->gids.count >= ENTRIES_MAX && i < device->gids.count; i++) {
		if (!(entry = device->gids.at[i])->removed_ts)
			continue;
		memmove(&device->gids.at[i], &device->gids.at[i + 1],
			(device->gids.count - i - 1) * sizeof(entry));
		return device->gids.at[device->gids.count - 1] = entry;
	}
	if (device->gids.count >= ENTRIES_MAX)
		return NULL;
	entry = ARENA_NEW(&model->arena, struct gid_entry);
	LIST_ADD(&model->arena, &device->gids, entry);
	return entry;
}

void on_gid(struct model *model, const struct ibtap_gid_record *record)
{
	struct device *device = device_of(model, &record->head);
	bool is_there = record->head.type == IBTAP_EVENT_gid;
	struct gid_entry *entry;

	for_each_item(each, device->gids) {
		entry = each;
		if (entry->removed_ts || entry->port != record->port ||
		    entry->index != record->gid_index)
			continue;
		if (is_there && !memcmp(entry->gid, record->gid, sizeof(ibtap_gid)))
			return;
		entry->removed_ts = model->now;
	}
	if (!is_there)
		return;
	learn_gid(model, device, record->gid);
	entry = new_entry(model, device);
	if (!entry)
		return;
	*entry = (struct gid_entry){ .port = record->port,
				     .index = record->gid_index,
				     .type = FIELD(record, gid, gid_type),
				     .added_ts = model->now };
	memcpy(entry->gid, record->gid, sizeof(ibtap_gid));
}

const struct gid_entry *former_gid(const struct device *device, uint32_t port, uint32_t index,
				   uint64_t ts)
{
	const struct gid_entry *found = NULL;

	for_each_item(entry, device->gids)
		if (entry->port == port && entry->index == index && entry->added_ts <= ts &&
		    (!found || gid_moved_to(device, entry) || !gid_moved_to(device, found)))
			found = entry;
	return found;
}

const struct gid_entry *gid_moved_to(const struct device *device, const struct gid_entry *former)
{
	for_each_item(entry, device->gids)
		if (entry->port == former->port && entry->index != former->index &&
		    entry->type == former->type && !entry->removed_ts &&
		    !memcmp(entry->gid, former->gid, sizeof(ibtap_gid)))
			return entry;
	return NULL;
}

bool is_ipv4_gid(const uint8_t *gid)
{
	static const uint8_t mapped[12] = { [10] = 0xff, 0xff };

	return !memcmp(gid, mapped, sizeof(mapped));
}

char *format_gid_table(char *text, const struct device *device, uint32_t port, uint32_t empty_index,
		       uint64_t ts)
{
	size_t count = 0;

	for_each_item(entry, device->gids) {
		if (entry->port != port || entry->index == empty_index || entry->added_ts > ts ||
		    (entry->removed_ts && entry->removed_ts <= ts) || count++ >= ENTRIES_SHOWN)
			continue;
		format_phrase(text, "%s%s%u is %s%s", PHRASE("%s", text), *text ? ", " : "index ",
			      entry->index, GID_TEXT(entry->gid),
			      entry->type == UNKNOWN ? ""
						     : PHRASE(" (%s)", NAMED(GID, entry->type)));
	}
	if (count > ENTRIES_SHOWN)
		format_phrase(text, "%s, and %zu more", PHRASE("%s", text), count - ENTRIES_SHOWN);
	return text;
}
