/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A path that is slower than the others. Like is compared with like: requests with about as many
 * bytes in flight. A busy host only adds to a request's time, so a path is slow if even its fast
 * requests take longer than the usual ones elsewhere.
 */
#include "analysis/causes/speed/price.h"
#include "analysis/model/destinations.h"
#include "analysis/model/ports.h"

enum {
	SAMPLES_KEPT = 32,
	/* So many of a size's bits count, after its highest. Like sizes are then within an eighth.
	 */
	SIZE_BITS = 3,
	SERIES_MAX = 1 << 16,
};

/* The way of the data from one port to another. */
struct route_times {
	struct port *from, *to;
	const struct qp *qp; /* the first that took it */
	struct span span;
	/* The verdict. */
	uint64_t compared_ns, lost_ns;
	const struct series *worst;
};

/* A path's requests of one kind. */
struct series {
	struct route_times *path;
	uint64_t kind, bytes;
	uint64_t count, busy_ns, doubt_ns; /* the last is by how much any time may be too short */
	uint64_t samples[SAMPLES_KEPT];	   /* evenly spread over all */
	uint32_t kept, shift;
	uint64_t usual_ns; /* on the other paths */
};

/* A QP's latest series, which its next request most likely belongs to. */
struct latest_series {
	struct series *series;
	const struct port *far;
};

/* What the compared paths say of a port. */
struct port_paths {
	uint64_t slow[DIRECTIONS], fast[DIRECTIONS];
	const struct port *partner; /* of its first slow path */
	bool has_several_partners;
	/* Of the slow paths that it is at fault for. */
	uint64_t lost_ns, spans_ns, senders;
	struct span span;
	bool is_told;
};

DEFINE_LIST(all_series, series);
DEFINE_LIST(all_paths, route_times);
static DEFINE_ATTACHMENT(latest_series, qp);
static DEFINE_STATE(port_paths, port);

static uint64_t kind_of(const struct qp *qp, const struct qp *peer, const struct request *request)
{
	unsigned int shift = elapsed(SIZE_BITS, 63 - __builtin_clzll(request->in_flight | 1));
	bool stays_on_host = qp->device->host == peer->device->host;

	return request->in_flight >> shift << 16 | shift << 8 |
	       brings_data_back(request->opcode) << 2 | stays_on_host << 1 | qp->summary.side;
}

static struct route_times *path_of(struct model *model, struct qp *qp, struct port *from,
				   struct port *to)
{
	struct route_times *path =
		model_state(model, OWN_KEY, hash_pair(SCOPE(from), SCOPE(to)), sizeof(*path));

	if (!path->qp) {
		*path = (struct route_times){ from, to, keep_qp(qp), .span.from = model->now };
		LIST_ADD(&model->arena, &all_paths_of(model, model)->all, path);
	}
	return path;
}

/* NULL past the limit. */
static struct series *series_of(struct model *model, struct qp *qp, struct qp *peer,
				const struct request *request, uint64_t kind)
{
	struct port *own = port_of_qp(model, qp), *far = port_of_qp(model, peer);
	bool is_read = brings_data_back(request->opcode);
	struct all_series *all = all_series_of(model, model);
	struct series *series =
		model_state(model, OWN_KEY, hash_pair(hash_pair(SCOPE(own), SCOPE(far)), kind),
			    all->all.count < SERIES_MAX ? sizeof(*series) : 0);

	if (series && !series->path) {
		series->path = path_of(model, qp, is_read ? far : own, is_read ? own : far);
		series->path->span.from = MIN(series->path->span.from, request->ts);
		series->kind = kind;
		series->bytes = request->in_flight;
		LIST_ADD(&model->arena, &all->all, series);
	}
	return series;
}

static void add_sample(struct series *series, uint64_t ns)
{
	if (series->count++ & ((1ull << series->shift) - 1))
		return;
	if (series->kept == SAMPLES_KEPT) {
		for (series->kept = 0; series->kept < SAMPLES_KEPT / 2; series->kept++)
			series->samples[series->kept] = series->samples[2 * series->kept];
		series->shift++;
	}
	series->samples[series->kept++] = ns;
}

void time_transfer(struct model *model, const struct event *event)
{
	const struct request *request = event->request;
	struct qp *qp = event->qp, *peer = qp->peer;
	struct latest_series *latest;
	struct series *series;
	uint64_t kind;

	if (!peer && request->destination)
		peer = qp_at(model, qp, request->destination);
	if (!peer || peer->device == qp->device || !qp->transport->is_reliable || !request->length)
		return;
	kind = kind_of(qp, peer, request);
	latest = latest_series_of(model, qp);
	if (!latest->series || latest->series->kind != kind || latest->far != peer->port)
		*latest = (struct latest_series){ series_of(model, qp, peer, request, kind), NULL };
	latest->far = peer->port;
	if (!(series = latest->series))
		return;
	add_sample(series, model->now - request->ts);
	series->busy_ns += model->now - MAX(request->ts, qp->send_completion_ts);
	if (request->has_slot)
		series->doubt_ns += length_of(qp->owner->activity.look);
	series->path->span.to = model->now;
}

static uint64_t median_time(const struct series *series)
{
	return series->samples[series->kept / 2] + series->doubt_ns / series->count;
}

static uint64_t fast_time(const struct series *series)
{
	return series->samples[series->kept / 10];
}

/* Paths compare within one group of processes. All kernel users are one group. */
static int compare_kinds(const struct series *a, const struct series *b)
{
	return COMPARE(SCOPE(a->path->qp->owner->activity.group),
		       SCOPE(b->path->qp->owner->activity.group))
		       ?: COMPARE(a->kind, b->kind);
}

static int compare_series(const void *left, const void *right)
{
	const struct series *a = LIST_ITEM(series, left), *b = LIST_ITEM(series, right);

	return compare_kinds(a, b) ?: COMPARE(median_time(a), median_time(b));
}

static bool has_enough_samples(const struct series *series)
{
	return series->count >= PATH_SAMPLES_MIN;
}

/* A slow path is steady, unlike a busy host. */
static bool is_slow(const struct series *series, uint64_t usual)
{
	return series->samples[series->kept / 2] / SLOW_PATH_PERCENT < fast_time(series) / 100 &&
	       fast_time(series) / SLOW_PATH_PERCENT >= usual / 100 &&
	       fast_time(series) > usual + usual_latency(series->path->qp->device);
}

/* The series are of one kind, the fastest first. */
static void compare_likes(struct series *const *likes, size_t count)
{
	uint64_t usual = median_time(likes[(count - 1) / 2]);

	for (size_t i = 0; i < count && count > LIKE_PATHS_MIN; i++) {
		struct series *series = likes[i];
		struct route_times *path = series->path;

		series->usual_ns = usual;
		path->compared_ns += series->busy_ns;
		if (!is_slow(series, usual))
			continue;
		path->lost_ns += (uint64_t)((double)series->busy_ns *
					    (1 - (double)usual / (double)median_time(series)));
		if (!path->worst || series->busy_ns > path->worst->busy_ns)
			path->worst = series;
	}
}

static void compare_paths(struct model *model)
{
	struct all_series *all = all_series_of(model, model);

	LIST_FILTER(all->all, has_enough_samples);
	for_each_item(series, all->all)
		sort_numbers(series->samples, series->kept);
	LIST_SORT(all->all, compare_series);
	for (size_t first = 0, end = 0; first < all->all.count; first = end) {
		while (end < all->all.count && !compare_kinds(all->all.at[end], all->all.at[first]))
			end++;
		compare_likes(all->all.at + first, end - first);
	}
}

/* Most of what was compared must have been slow. */
static bool is_slow_path(const struct route_times *path)
{
	return path->worst && 5 * path->lost_ns > path->compared_ns;
}

static void count_at_end(struct port_paths *own, const struct route_times *path,
			 enum direction direction)
{
	const struct port *partner = direction == OUTWARD ? path->to : path->from;

	if (!is_slow_path(path)) {
		own->fast[direction] += !!path->compared_ns;
		return;
	}
	own->slow[direction]++;
	own->has_several_partners |= own->partner && own->partner != partner;
	own->partner = partner;
}

/* It is slow with several other ports, and in this direction with all. */
static bool is_card_slow(const struct port_paths *paths, enum direction direction)
{
	return paths->has_several_partners && !paths->fast[direction];
}

/* The port that is at fault, or NULL if the paths do not single one out. */
static struct port *find_slow_card(struct model *model, const struct route_times *path)
{
	const struct port_paths *from = port_paths_of(model, path->from),
				*to = port_paths_of(model, path->to);

	if (is_card_slow(from, OUTWARD) == is_card_slow(to, INWARD))
		return NULL;
	return is_card_slow(from, OUTWARD) ? path->from : path->to;
}

static char *format_place(char *text, struct model *model, const struct route_times *path)
{
	const struct port *card = find_slow_card(model, path);
	const struct port_paths *from = port_paths_of(model, path->from),
				*to = port_paths_of(model, path->to);
	const struct port_paths *at = card == path->from ? from : to;

	if (card)
		return format_phrase(
			text, "It is the %s card, %s: %s it are slow, %s",
			card == path->from ? "sender's" : "receiver's", DEVICE_TEXT(card->device),
			!at->slow[INWARD]    ? "all the paths from"
			: !at->slow[OUTWARD] ? "all the paths to"
					     : "the paths to and from",
			PHRASE("%" PRIu64 " in all", at->slow[OUTWARD] + at->slow[INWARD]));
	if (from->fast[OUTWARD] && to->fast[INWARD])
		return format_phrase(
			text, "It is the path between them: both cards are fast with other peers");
	return format_phrase(text, "No other path tells whether it is %s",
			     from->fast[OUTWARD] ? "the receiver's card or the path between"
			     : to->fast[INWARD]	 ? "the sender's card or the path between"
						 : "one of the cards or the path between");
}

static void raise_slow_path(struct model *model, const struct route_times *path,
			    const struct port *card, uint64_t saving, struct span span)
{
	const struct series *series = path->worst;
	struct finding *finding =
		raise_on_qp(model, path->qp, CAUSE_SLOW_PATH, !series->doubt_ns, span.from,
			    card ? SCOPE(card) : SCOPE(path->from) ^ SCOPE(path->to));

	add_qp(finding, path->qp->peer);
	set_price(finding, saving, span);
	if (card && card != path->qp->port) {
		finding->device = card->device->name;
		finding->qp_num = UNKNOWN;
	}
	say(finding,
	    "the path from %s to %s is %.1f times as slow as the others. %s. At their speed it would save %s.",
	    DEVICE_TEXT(path->from->device), DEVICE_TEXT(path->to->device),
	    (double)median_time(series) / (double)(series->usual_ns ?: 1),
	    format_place(SCRATCH_TEXT, model, path), PRICE_TEXT(finding));
	add_evidence(finding,
		     "with about %s in flight, %s took %s at the median, and on the other paths %s",
		     SIZE(series->bytes), COUNT(series->count, "request"),
		     DURATION(median_time(series)), DURATION(series->usual_ns));
	advise(finding, "%s",
	       card ? "Look at that card's link rate, PCIe link and cable, and at what else sends through it."
		    : "Look at the rates and the counters of the switch ports between the two, and at what else takes that route.");
}

static void charge_card(struct model *model, const struct route_times *path)
{
	const struct port *card = is_slow_path(path) ? find_slow_card(model, path) : NULL;
	struct port_paths *paths = card ? port_paths_of(model, card) : NULL;
	bool *is_counted;

	if (!paths)
		return;
	is_counted = model_state(model, OWN_KEY, hash_pair(SCOPE(card), SCOPE(path->qp->owner)),
				 sizeof(bool));
	paths->senders += !*is_counted;
	*is_counted = true;
	paths->lost_ns += path->lost_ns;
	paths->spans_ns += length_of(path->span);
	widen_span(&paths->span, path->span);
}

/* Processes lose their time side by side, and so do paths that are in use at once. */
static uint64_t price_of_card(const struct port_paths *paths)
{
	double overlap = (double)paths->spans_ns / (double)(length_of(paths->span) ?: 1);

	return (uint64_t)((double)paths->lost_ns / MAX(overlap, (double)paths->senders));
}

/* The peers of a slow path wait for it, so half the usual share is enough. */
static bool is_costly(const struct route_times *path)
{
	return path->lost_ns >= SAVING_MIN_NS && is_worth_saving(2 * path->lost_ns, path->span);
}

static void tell_of_path(struct model *model, const struct route_times *path)
{
	const struct port *card = find_slow_card(model, path);
	struct port_paths *paths = card ? port_paths_of(model, card) : NULL;

	if (!paths)
		return raise_slow_path(model, path, NULL, path->lost_ns, path->span);
	if (!paths->is_told)
		raise_slow_path(model, path, card, price_of_card(paths), paths->span);
	paths->is_told = true;
}

void find_slow_paths(struct model *model)
{
	const struct all_paths *paths = all_paths_of(model, model);

	compare_paths(model);
	for_each_item(path, paths->all) {
		count_at_end(port_paths_of(model, path->from), path, OUTWARD);
		count_at_end(port_paths_of(model, path->to), path, INWARD);
	}
	for_each_item(path, paths->all)
		charge_card(model, path);
	for_each_item(path, paths->all)
		if (is_slow_path(path) && is_costly(path))
			tell_of_path(model, path);
}
