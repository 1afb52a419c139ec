/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the trace lacks: losses and notices, and what they leave in doubt. */
#include "analysis/model/coverage.h"
#include "analysis/model/objects.h"

static void widen(struct model *model, struct gaps *gaps, uint32_t ring, uint64_t from, uint64_t to)
{
	for (unsigned int kind = IBTAP_RING_DATA; kind <= IBTAP_RING_CONTROL; kind++) {
		if (ring <= IBTAP_RING_CONTROL && ring != kind)
			continue;
		if (!gaps->to[kind] || from < gaps->from[kind])
			gaps->from[kind] = from;
		gaps->to[kind] = MAX(gaps->to[kind], to);
		if (kind == IBTAP_RING_DATA)
			gaps->epoch = ++model->epoch;
	}
}

static void widen_side(struct model *model, struct input *input, enum ibtap_side side,
		       uint32_t ring, uint64_t from, uint64_t to)
{
	widen(model, &input->gaps[side], ring, from, to);
	widen(model, &input->host->gaps[side], ring, from, to);
}

static void add_gap(struct model *model, const struct ibtap_record *record, uint32_t ring,
		    uint64_t from)
{
	if (is_user_record(record) && record->origin.pid)
		widen(model, &owner_of(model, record)->gaps, ring, from, model->now);
	else
		widen_side(model, model->input, record->side, ring, from, model->now);
}

void expect_hole(struct model *model, const struct hole *hole)
{
	struct hole *kept = ARENA_NEW(&model->arena, struct hole);

	*kept = *hole;
	if (heap_push(&model->holes, (struct heap_item){ hole->from, 0, .pointer = kept }))
		longjmp(model->arena.out_of_memory, 1);
}

void enter_holes(struct model *model)
{
	while (model->holes.count && model->holes.at[0].ts < model->now) {
		const struct hole *hole = heap_pop(&model->holes).pointer;

		widen_side(model, hole->input, hole->side, IBTAP_RING_DATA, hole->from, hole->to);
	}
}

void resume_sight(struct model *model, struct owner *owner)
{
	if (owner->unrecorded_ts)
		widen(model, &owner->gaps, UNKNOWN, owner->unrecorded_ts, model->now);
	owner->unrecorded_ts = 0;
}

void on_loss(struct model *model, const struct ibtap_loss_record *record)
{
	bool is_loss = record->head.type == IBTAP_EVENT_loss;
	uint64_t *total = is_loss ? &model->result.lost : &model->result.skipped;
	uint64_t from = record->since;
	uint32_t ring = FIELD(record, loss, ring);

	*total = ibtap_add_saturating(*total, record->count);
	add_gap(model, &record->head, ring == IBTAP_RING_QUEUE ? IBTAP_RING_DATA : ring, from);
	/* A damaged block belongs to no ring, and to neither side. */
	if (is_loss && !IBTAP_HAS(record, loss, ring) && !record->head.origin.pid)
		widen_side(model, model->input, !record->head.side, UNKNOWN, from, model->now);
}

void on_capture_end(struct model *model)
{
	if (!model->input->summary.repeats)
		model->input->host->capture_end_ts = model->now;
	model->input->has_capture_ended = true;
}

void note_capture_start(struct model *model, const struct ibtap_record *record)
{
	struct host *host = model->input->host;

	if (!host->capture_end_ts || is_user_record(record) || model->input->has_capture_ended ||
	    model->input->is_inspection)
		return;
	add_gap(model, record, UNKNOWN, host->capture_end_ts);
	host->capture_end_ts = 0;
}

static void list_notice(struct model *model, const struct ibtap_notice_record *record)
{
	struct analysis *result = &model->result;
	struct notice_summary *notice;
	size_t length;
	const char *text = ibtap_record_tail(&record->head, &length);

	length = strnlen(text, length);
	for (size_t i = 0; i < result->notices.count; i++) {
		notice = result->notices.at[i];
		if (strlen(notice->text) == length && !memcmp(notice->text, text, length)) {
			notice->count++;
			return;
		}
	}
	/* No number of other notices may hide that a recording ended early. */
	if (result->notices.count >= NOTICES_MAX + (record->kind == IBTAP_NOTICE_ENDED_EARLY)) {
		result->omitted_notices++;
		return;
	}
	notice = ARENA_NEW(&model->arena, struct notice_summary);
	notice->kind = record->kind;
	notice->text = arena_printf(&model->arena, "%.*s", (int)length, text);
	notice->ts = model->now;
	notice->count = 1;
	LIST_ADD(&model->arena, &result->notices, notice);
}

static bool names_filter(const struct ibtap_notice_record *record, const char *filter)
{
	return memmem(record->text, IBTAP_TAIL_BYTES(record), filter, strlen(filter));
}

/* It concerns only the programs that this recording has. */
static void hide_in_programs(struct input *input, unsigned int what)
{
	input->hidden |= what;
	for_each_item(owner, input->processes)
		owner->hidden |= what;
}

static void hide(struct input *input, unsigned int what)
{
	input->host->hidden |= what;
	hide_in_programs(input, what);
}

void on_notice(struct model *model, const struct ibtap_notice_record *record)
{
	static const unsigned int untraced[] = { [IBTAP_NOTICE_SENDS_UNTRACED] = REQUESTS,
						 [IBTAP_NOTICE_RECEIVES_UNTRACED] = RECEIVE_ENDS,
						 [IBTAP_NOTICE_COMMANDS_UNTRACED] = COMMAND_ENDS,
						 [IBTAP_NOTICE_MAPS_UNTRACED] = MAP_ENDS,
						 [IBTAP_NOTICE_OBJECTS_UNTRACED] = CALLS };
	struct qp *qp =
		qp_find(model, device_of(model, &record->head), FIELD(record, notice, qp_num));

	switch (record->kind) {
	case IBTAP_NOTICE_DRIVER_ARMED:
	case IBTAP_NOTICE_DRIVER_GONE:
		return;
	case IBTAP_NOTICE_NOT_COVERED:
		device_of(model, &record->head)->is_uncovered = true;
		break;
	case IBTAP_NOTICE_NOT_VISIBLE:
		/* The kernel says this of any program's QP, which the user side may well see. */
		if (is_echo(model, &record->head))
			return;
		if (qp && is_user_record(&record->head))
			qp_hide(qp);
		if (is_user_record(&record->head) && record->head.origin.pid)
			owner_of(model, &record->head)->hidden |= EVERY_QUEUE;
		break;
	case IBTAP_NOTICE_UNCHECKED:
		break;
	case IBTAP_NOTICE_KEYS_HIDDEN:
		owner_of(model, &record->head)->hidden |= EVERY_KEY;
		break;
	case IBTAP_NOTICE_FILTERED:
		if (!names_filter(record, " pid=") && !names_filter(record, " owner="))
			hide(model->input, EVERY_REQUEST);
		model->input->is_control_only |= names_filter(record, " control_only=");
		/* fall through */
	case IBTAP_NOTICE_NO_MATCH:
		hide(model->input, EVERY_OBJECT);
		break;
	case IBTAP_NOTICE_LEFT_OUT:
		if (is_user_record(&record->head))
			hide_in_programs(model->input, EVERY_OBJECT);
		else
			model->input->host->hidden |= EVERY_OBJECT;
		break;
	case IBTAP_NOTICE_SENDS_UNTRACED ... IBTAP_NOTICE_OBJECTS_UNTRACED:
		model->input->host->hidden |= untraced[record->kind];
		break;
	case IBTAP_NOTICE_PROBES_OFF:
	case IBTAP_NOTICE_PROBES_ON:
		model->input->host->probes_are_off = record->kind == IBTAP_NOTICE_PROBES_OFF;
		add_gap(model, &record->head, UNKNOWN, model->now);
		break;
	case IBTAP_NOTICE_CUT:
		add_gap(model, &record->head, IBTAP_RING_DATA, model->now);
		break;
	case IBTAP_NOTICE_ENDED_EARLY:
		/* It is no gap: nothing is missing before it. See end_input(). */
		if (is_user_record(&record->head) && !record->head.origin.pid) {
			model->input->has_ended_early = true;
			break;
		}
		/* fall through */
	default:
		add_gap(model, &record->head, UNKNOWN, model->now);
	}
	list_notice(model, record);
}

static bool overlaps(const struct gaps *gaps, unsigned int what, uint64_t from, uint64_t to)
{
	for (unsigned int ring = IBTAP_RING_DATA; ring <= IBTAP_RING_CONTROL; ring++)
		if (what & (ring == IBTAP_RING_DATA ? REQUESTS : CALLS) && gaps->to[ring] &&
		    gaps->to[ring] >= from && gaps->from[ring] <= to)
			return true;
	return false;
}

bool was_visible(const struct owner *owner, unsigned int what, uint64_t from, uint64_t to)
{
	const struct host *host = owner->host;

	return is_visible(owner, what) && (owner->is_preloaded || !host->probes_are_off) &&
	       !overlaps(&host->gaps[owner->is_preloaded], what, from, to) &&
	       !overlaps(&owner->gaps, what, from, to) &&
	       (owner->exit_ts || elapsed(sight_end(owner), to) <= host->clock_error);
}

bool lost_data_since(const struct owner *owner, uint64_t epoch)
{
	return MAX(owner->host->gaps[owner->is_preloaded].epoch, owner->gaps.epoch) > epoch;
}

bool has_lost_traffic(const struct qp *qp)
{
	const struct input *input = qp->input ?: qp->described_in;
	uint64_t from = qp->summary.created_ts, to = qp->summary.destroyed_ts ?: UINT64_MAX;

	return overlaps(&input->gaps[qp->summary.side], REQUESTS, from, to) ||
	       overlaps(&qp->owner->gaps, REQUESTS, from, to);
}

bool qp_is_recorded(const struct qp *qp)
{
	const struct traffic *traffic = &qp->summary.traffic;

	if (traffic->sends || traffic->receives || traffic->completions || traffic->refused)
		return true;
	if (qp->summary.is_bypassed || qp->is_only_inspected || qp->described_in->is_control_only ||
	    (!is_visible(qp->owner, EVERY_OBJECT) && !qp->device->host->has_traffic))
		return false;
	return qp->summary.side == IBTAP_SIDE_USER ||
	       (!qp->owner->summary.pid && !qp->device->is_uncovered);
}

/* If a QP's traffic returns to an earlier file, the two files were recorded at the same time. */
void note_input(struct model *model, struct qp *qp)
{
	if (qp->input == model->input)
		return;
	if (qp->former_input == model->input && !qp->input->summary.repeats &&
	    !model->input->summary.repeats)
		qp->input->summary.repeats = &model->input->summary;
	qp->former_input = qp->input;
	qp->input = model->input;
}
