/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The replay: hands each record of the merged files to the part of the model that it is about. */
#include "analysis/model/clocks.h"
#include "analysis/model/command_turns.h"
#include "analysis/model/holdings.h"
#include "analysis/model/inputs.h"
#include "analysis/model/objects.h"
#include "analysis/model/observe.h"
#include "analysis/model/replay.h"
#include "analysis/model/summary.h"
#include "trace/joining.h"

#define TICK_NS (250 * NS_PER_MS)

#define HANDLE(layout, handler)     \
	case IBTAP_LAYOUT_##layout: \
		return handler(model, &any->layout);

static void dispatch(struct model *model, const struct ibtap_record *record)
{
	const union ibtap_any_record *any = (const void *)record;

	switch (ibtap_traits(record->type)->layout) {
		RECORD_HANDLERS(HANDLE)
	}
	if (record->type == IBTAP_EVENT_call_begin)
		on_call_begin(model, &any->call);
	else if (record->type == IBTAP_EVENT_device_remove)
		device_of(model, record)->removed_ts = model->now;
	else if (record->type == IBTAP_EVENT_capture_end)
		on_capture_end(model);
}

/* On a channel that does not block, librdmacm makes the call and finds no event for it yet. */
static bool is_under_way(const struct ibtap_record *record)
{
	return ibtap_traits(record->type)->layout == IBTAP_LAYOUT_cm && is_user_record(record) &&
	       ((const struct ibtap_cm_record *)record)->error == EAGAIN;
}

static void take_record(struct model *model, const struct ibtap_record *record)
{
	bool is_control = ibtap_traits(record->type)->ring == IBTAP_RING_CONTROL;
	union ibtap_any_record accepted;

	model->input = model->inputs[model->file].first_part;
	model->inputs[model->file].summary.events++;
	if (model->options.on_record)
		model->options.on_record(model->options.data, record, model->file);
	if (is_control && is_under_way(record)) {
		record = memcpy(&accepted, record, record->size);
		accepted.cm.error = 0;
	}
	if (model->listeners[record->type].count)
		announce(model, record->type, &(struct event){ .record = (const void *)record });
	dispatch(model, record);
	if (is_control && !model->is_surveying) {
		see_call_result(model, record);
		see_held_object(model, record);
	}
	if (model->options.on_queues)
		observe_queues_after(model, record);
}

static int replay(struct model *model)
{
	const struct ibtap_record *record;
	uint64_t ticked_ts = 0;
	int status;

	/* 0 stands for "never" in the model. */
	model->now = 1;
	while ((status = ibtap_reader_next(model->reader, &record)) > 0) {
		unsigned int file = ibtap_reader_file(model->reader);

		if (file != model->file && ibtap_reader_is_past(model->reader, model->file))
			finish_recording(model, model->file);
		/* A survey's hosts take turns, and each has its own time. */
		if (record->ts > model->now || (model->is_surveying && record->ts))
			model->now = record->ts;
		model->result.events++;
		/* As in dump: a symbol's time is no event's. */
		if (!model->result.first_ts && record->type != IBTAP_EVENT_symbol)
			model->result.first_ts = record->ts;
		if (model->holes.count)
			enter_holes(model);
		if (model->now > model->alarm_ts)
			ANNOUNCE(model, ALARM);
		if (model->now - ticked_ts >= TICK_NS) {
			ticked_ts = model->now;
			follow_turns(model);
			ANNOUNCE(model, TICK);
		}
		if (model->made >= model->fold_at)
			fold_ended(model);
		model->file = file;
		take_record(model, record);
	}
	for (unsigned int i = 0; i < model->input_count && !status; i++)
		finish_recording(model, i);
	return status;
}

/* With no survey to go by, several hosts make this pass the survey of their clocks. */
static int run_pass(struct model *model, struct model **survey,
		    const struct analysis_options *options, void (*listen)(struct model *model))
{
	int status;

	if (setjmp(model->arena.out_of_memory))
		return ibtap_no_memory();
	model->alarm_ts = UINT64_MAX;
	TAILQ_INIT(&model->commands.waiting);
	TAILQ_INIT(&model->commands.given_up);
	TAILQ_INIT(&model->all_callers);
	add_inputs(model, *survey);
	model->is_surveying = !*survey && model->result.hosts.count > 1;
	model_free(*survey);
	*survey = NULL;
	if (options && !model->is_surveying)
		model->options = *options;
	if (model->is_surveying)
		ibtap_reader_take_turns(model->reader);
	else
		listen(model);
	status = replay(model);
	if (!status && model->is_surveying)
		compare_clocks(model);
	else if (!status)
		summarize(model);
	return status;
}

void model_free(struct model *model)
{
	if (!model)
		return;
	ANNOUNCE(model, MODEL_ENDS);
	for_each_qp(qp, model) {
		qp_release_queues(qp);
		free(qp);
	}
	for_each_item(cq, model->all_cqs)
		free(cq);
	for_each_item(srq, model->all_srqs)
		queue_release(&srq->inbox.queue);
	for_each_slot(slot, &model->cm_ids)
		free(slot->value);
	free(model->holes.at);
	arena_free(&model->arena);
	free(model);
}

static int analyse(struct model **model, struct ibtap_reader *reader,
		   const struct analysis_options *options, void (*listen)(struct model *model))
{
	struct model *survey = NULL;
	int status;

	do {
		survey = *model;
		*model = calloc(1, sizeof(**model));
		if (*model)
			(*model)->reader = reader;
		status = *model ? run_pass(*model, &survey, options, listen) : ibtap_no_memory();
		model_free(survey);
	} while (!status && (*model)->is_surveying);
	return status;
}

int model_replay(struct analysis **result, const char *const *paths, unsigned int count,
		 const struct analysis_options *options, void (*listen)(struct model *model))
{
	struct ibtap_reader *reader;
	struct model *model = NULL;
	int status;

	if (!count)
		return ibtap_fail(EINVAL, "no trace to analyse");
	status = ibtap_reader_open(&reader, paths, count);
	if (!status && options && options->on_preview &&
	    !(status = analyse(&model, reader, NULL, listen)))
		options->on_preview(options->data, &model->result);
	if (!status)
		status = analyse(&model, reader, options, listen);
	ibtap_reader_close(reader);
	if (status)
		model_free(model);
	else
		*result = &model->result;
	return status;
}
