/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* NFS/RDMA maps that are never undone. */
#include "analysis/causes/candidates.h"

#define XDR_WORD 4

struct map {
	struct owner *owner;
	struct device *device;
	uint64_t ts, length; /* ts is 0 while it is unmapped */
	uint32_t mr, rkey, direction;
};

DEFINE_LIST(maps, map);

/* With a size of 0, NULL for an MR that was never mapped. */
static struct map *map_of(struct model *model, const struct device *device, uint32_t mr,
			  size_t size)
{
	return model_state(model, maps_of(model, model), hash_pair(SCOPE(device), mr), size);
}

static void raise_map_leak(struct model *model, struct map *map, bool is_observed, uint64_t ts,
			   const char *sequel)
{
	struct finding *finding;

	if (was_visible(map->owner, REQUESTS | MAP_ENDS, map->ts, ts)) {
		finding = raise_finding(model, map->owner, map->device, CAUSE_DMA_MAP_LEAK,
					is_observed, map->ts, SCOPE(map->device) + is_observed);
		say(finding, "MR %u was mapped for %s, and %s later %s, with no unmap.", map->mr,
		    SIZE(map->length), DURATION(elapsed(map->ts, ts)), sequel);
		add_evidence(finding, "its rkey was 0x%x, and its direction %s", map->rkey,
			     NAMED(DMA, map->direction));
		advise(finding,
		       is_observed
			       ? "This is a fault in the kernel's NFS/RDMA client: report it with this trace."
			       : "An RPC that is still unanswered keeps its map too: see whether the server responds.");
	}
	map->ts = 0;
}

void watch_map(struct model *model, const struct event *event)
{
	const struct ibtap_map_record *record = &event->record->map;
	struct device *device = device_of(model, &record->head);
	struct map *map;

	if (record->error || !IBTAP_HAS(record, map, mr))
		return;
	map = map_of(model, device, record->mr, sizeof(*map));
	if (!map->device)
		LIST_ADD(&model->arena, &maps_of(model, model)->all, map);
	map->device = device;
	if (record->head.type == IBTAP_EVENT_dma_unmap) {
		map->ts = 0;
		return;
	}
	if (map->ts)
		raise_map_leak(model, map, true, model->now, "it was mapped again");
	*map = (struct map){ map->owner ?: owner_of(model, &record->head),
			     device,
			     model->now,
			     record->length,
			     record->mr,
			     record->rkey,
			     record->direction };
}

void check_map_at_deregistration(struct model *model, const struct event *event)
{
	const struct ibtap_mr_record *record = &event->record->mr;
	struct map *map = map_of(model, device_of(model, &record->head), FIELD(record, mr, mr), 0);

	if (map && map->ts && !record->error && !is_user_record(&record->head))
		raise_map_leak(model, map, true, model->now, "it was deregistered");
}

void check_open_maps(struct model *model)
{
	for_each_item(map, maps_of(model, model)->all) {
		/* Each connection keeps one word mapped, for the server to write padding to. */
		if (map->length == XDR_WORD && map->direction == IBTAP_DMA_FROM_DEVICE)
			continue;
		if (map->ts && elapsed(map->ts, sight_end(map->owner)) >= OLD_MAP_NS)
			raise_map_leak(model, map, false, sight_end(map->owner), "the trace ended");
	}
}
