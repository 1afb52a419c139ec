/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Leaks: MRs that pile up at one site, and NFS/RDMA maps that are never undone. */
#include "analysis/causes/failure.h"

/* A pool is filled in one go: in under this much per MR, plus the time to pin it. */
#define PAUSE_NS (5 * NS_PER_MS)
#define PIN_NS_PER_BYTE 4
#define OLD_MAP_NS (5 * NS_PER_SECOND)

enum {
	LEAK_MIN = 16, /* live MRs */
	STEPS_MIN = 8,
	XDR_WORD = 4,
	REUSE_GAP = 8, /* registrations between two uses of an MR, which no pipeline explains */
	LIVE_PER_REUSE = 32,
	CHURN_FACTOR = 4, /* a site that also frees needs this much more of both */
};

/* How the number of a site's live MRs has grown. Each is as of the first or the latest peak. */
struct growth {
	uint64_t first_ts, peak_ts, first_work, peak_work, peak_qps, last_addr;
	uint64_t busy_steps, slow_steps, repeats;
	uint64_t reuses;
	uint64_t work_at[64]; /* when the peak reached each power of two */
	uint32_t last_pd;
};

static DEFINE_STATE(growth, site);

struct map {
	struct owner *owner;
	struct device *device;
	uint64_t ts, length; /* ts is 0 while it is unmapped */
	uint32_t mr, rkey, direction;
};

struct maps {
	LIST_OF(struct map) all;
};

static DEFINE_STATE(maps, model);

/* An MR for each new connection is no leak. */
void watch_growth(struct model *model, const struct news *news)
{
	const struct key *key = news->key;
	const struct site *site = key->site;
	struct growth *growth = growth_of(model, site);
	const struct site_summary *summary = &site->summary;
	struct owner *owner = site->owner;

	if (summary->registered - summary->deregistered < summary->peak)
		return;
	if (!growth->first_ts) {
		growth->first_ts = model->now;
		growth->first_work = owner->work;
	} else if (owner->live_qps <= growth->peak_qps) {
		growth->busy_steps += owner->work > growth->peak_work;
		growth->slow_steps +=
			model->now - growth->peak_ts > PAUSE_NS + key->length * PIN_NS_PER_BYTE;
		growth->repeats += key->base == growth->last_addr && key->pd == growth->last_pd;
	}
	if (!(summary->peak & (summary->peak + 1)))
		growth->work_at[__builtin_ctzll(summary->peak + 1)] = owner->work;
	owner->is_key_use_watched |=
		growth->busy_steps >= STEPS_MIN / 2 || growth->slow_steps >= LEAK_MIN / 2;
	growth->peak_ts = model->now;
	growth->peak_work = owner->work;
	growth->peak_qps = owner->live_qps;
	growth->last_addr = key->base;
	growth->last_pd = key->pd;
}

void watch_reuse(struct model *model, const struct news *news)
{
	const struct key *key = news->key;

	if (key->registrations_at_use &&
	    key->site->summary.registered >= key->registrations_at_use + REUSE_GAP)
		growth_of(model, key->site)->reuses++;
}

/*
 * A cache that is still filling comes back to its old MRs. If only the peer uses them, it still
 * shows: each new one takes ever more work.
 */
static bool is_cache(const struct site *site, const struct growth *growth, uint64_t live)
{
	unsigned int half = 62 - __builtin_clzll(site->summary.peak);
	uint64_t early = 1ull << half, early_work = growth->work_at[half] - growth->first_work;

	if (growth->repeats >= live / 2)
		return false;
	return (growth->reuses > 1 && growth->reuses >= live / LIVE_PER_REUSE) ||
	       (early_work >= early &&
		(growth->peak_work - growth->work_at[half]) / (site->summary.peak - early) >
			2 * early_work / early);
}

/* A cache warms up and then rests; a leak grows for as long as the program works. */
static const char *sign_of_leak(const struct site *site, const struct growth *growth, uint64_t live,
				uint64_t end_ts)
{
	uint64_t factor = site->summary.deregistered ? CHURN_FACTOR : 1;

	if (live < LEAK_MIN * factor || is_cache(site, growth, live))
		return NULL;
	if (growth->busy_steps >= STEPS_MIN * factor &&
	    (site->owner->work - growth->peak_work) * factor * factor <=
		    growth->peak_work - growth->first_work)
		return "they grew along with the program's other work, and not in one go as a pool does";
	if (growth->slow_steps >= live / 2 && elapsed(growth->peak_ts, end_ts) * factor * factor <=
						      growth->peak_ts - growth->first_ts)
		return "they grew one by one until the end, and not in one go as a pool does";
	if (growth->repeats >= 2 * LEAK_MIN && growth->repeats >= live - live / 8 &&
	    site->owner->exit_ts && factor == 1)
		return "they all cover the same address, in the same PD";
	return NULL;
}

static void check_site(struct model *model, const struct site *site)
{
	const struct growth *growth = growth_of(model, site);
	const struct site_summary *summary = &site->summary;
	struct owner *owner = site->owner;
	uint64_t live = summary->registered - summary->deregistered,
		 span = growth->peak_ts - growth->first_ts;
	uint64_t end_ts = owner->exit_ts ?: sight_end(owner, owner->is_preloaded);
	const char *sign = sign_of_leak(site, growth, live, end_ts);
	struct finding *finding;

	if (!sign || has_gap(model, owner, owner->is_preloaded, IBTAP_RING_CONTROL,
			     growth->first_ts, end_ts))
		return;
	finding = raise_finding(model,
				&(struct claim){ CAUSE_MR_LEAK, owner->exit_ts, growth->peak_ts,
						 owner, site->device, UNKNOWN, SCOPE(site) });
	say(model, finding,
	    "%s registered %s and deregistered %" PRIu64
	    ", which left %s pinned in %s when the %s ended.",
	    summary->name ?: owner->summary.label, COUNT(summary->registered, "MR"),
	    summary->deregistered, SIZE(summary->live_bytes), COUNT(live, "MR"),
	    owner->exit_ts ? "process" : "trace");
	add_evidence(model, finding, "growth: %.1f MRs and %s a second, over %s",
		     live * 1e9 / (span + 1), SIZE(summary->live_bytes / (span / 1e9 + 1e-6)),
		     DURATION(span));
	add_evidence(model, finding, "%s", sign);
	set_site(model, finding, site, "registered");
	advise(model, finding,
	       "Deregister each MR when its last request has completed, or reuse a pool.");
}

void check_mr_leaks(struct model *model, const struct news *news)
{
	(void)news;
	for (size_t i = 0; i < model->result.sites.count; i++)
		check_site(model, container_of(model->result.sites.at[i], struct site, summary));
}

/* With a size of 0, NULL for an MR that was never mapped. */
static struct map *map_of(struct model *model, const struct device *device, uint32_t mr,
			  size_t size)
{
	return model_state(model, maps_of(model, model), hash_pair(SCOPE(device), mr), size);
}

static void raise_map_leak(struct model *model, struct map *map, bool is_observed, uint64_t ts,
			   const char *fate)
{
	struct finding *finding;

	if (!has_gap(model, map->owner, IBTAP_SIDE_KERNEL, IBTAP_RING_DATA, map->ts, ts) &&
	    !is_untraced(map->owner->host, IBTAP_NOTICE_MAPS_UNTRACED)) {
		finding = raise_finding(model,
					&(struct claim){ CAUSE_DMA_MAP_LEAK, is_observed, map->ts,
							 map->owner, map->device, UNKNOWN,
							 SCOPE(map->device) + is_observed });
		say(model, finding, "MR %u was mapped for %s, and %s later %s, with no unmap.",
		    map->mr, SIZE(map->length), DURATION(elapsed(map->ts, ts)), fate);
		add_evidence(model, finding, "its rkey was 0x%x, and its direction %s", map->rkey,
			     NAMED(DMA, map->direction));
		advise(model, finding,
		       is_observed
			       ? "This is a fault in the kernel's NFS/RDMA client: report it with this trace."
			       : "An RPC that is still unanswered keeps its map too: see whether the server responds.");
	}
	map->ts = 0;
}

void watch_map(struct model *model, const struct news *news)
{
	const struct ibtap_map_record *record = &news->record->map;
	struct device *device = device_of(model, &record->head);
	struct maps *maps = maps_of(model, model);
	struct map *map;

	if (record->error || !IBTAP_HAS(record, map, mr))
		return;
	map = map_of(model, device, record->mr, sizeof(*map));
	if (!map->device)
		LIST_ADD(&model->arena, &maps->all, map);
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

void check_map_at_deregistration(struct model *model, const struct news *news)
{
	const struct ibtap_mr_record *record = &news->record->mr;
	struct map *map = map_of(model, device_of(model, &record->head), FIELD(record, mr, mr), 0);

	if (map && map->ts && !record->error && !is_user_record(&record->head))
		raise_map_leak(model, map, true, model->now, "it was deregistered");
}

void check_open_maps(struct model *model, const struct news *news)
{
	const struct maps *maps = maps_of(model, model);

	(void)news;
	for (size_t i = 0; i < maps->all.count; i++) {
		struct map *map = maps->all.at[i];

		/* Each connection keeps one word mapped, for the server to write padding to. */
		if (map->length == XDR_WORD && map->direction == IBTAP_DMA_FROM_DEVICE)
			continue;
		if (map->ts &&
		    elapsed(map->ts, sight_end(map->owner, IBTAP_SIDE_KERNEL)) >= OLD_MAP_NS)
			raise_map_leak(model, map, false, sight_end(map->owner, IBTAP_SIDE_KERNEL),
				       "the trace ended");
	}
}
