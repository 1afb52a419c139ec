/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The replay: hands each record of the merged files to the part of the model that it is about. */
#include "analysis/model/model.h"
#include "trace/joining.h"

#define TICK_NS (250 * NS_PER_MS)

/* Each handler takes every event of its layout. The model has no use for the other layouts. */
static void dispatch(struct model *model, const struct ibtap_record *record)
{
	const union ibtap_any_record *any = (const void *)record;

	switch (ibtap_traits(record->type)->layout) {
	case IBTAP_LAYOUT_send:
		return on_post_send(model, &any->send);
	case IBTAP_LAYOUT_recv:
		return on_post_recv(model, &any->recv);
	case IBTAP_LAYOUT_completion:
		return on_completion(model, &any->completion);
	case IBTAP_LAYOUT_refusal:
		return on_post_refused(model, &any->refusal);
	case IBTAP_LAYOUT_port:
		return on_port(model, &any->port);
	case IBTAP_LAYOUT_cq:
		return on_cq(model, &any->cq);
	case IBTAP_LAYOUT_cq_call:
		return on_cq_call(model, &any->cq_call);
	case IBTAP_LAYOUT_srq:
		return on_srq(model, &any->srq);
	case IBTAP_LAYOUT_qp:
		return on_qp(model, &any->qp);
	case IBTAP_LAYOUT_qp_change:
		return on_modify_qp(model, &any->qp_change);
	case IBTAP_LAYOUT_mr:
		return on_mr(model, &any->mr);
	case IBTAP_LAYOUT_cm:
		return on_cm(model, &any->cm);
	case IBTAP_LAYOUT_loss:
		return on_loss(model, &any->loss);
	case IBTAP_LAYOUT_notice:
		return on_notice(model, &any->notice);
	case IBTAP_LAYOUT_async:
		return on_async_event(model, &any->async);
	case IBTAP_LAYOUT_process:
		return on_process(model, &any->process);
	case IBTAP_LAYOUT_rank:
		return on_rank(model, &any->rank);
	case IBTAP_LAYOUT_process_state:
		return on_process_state(model, &any->process_state);
	case IBTAP_LAYOUT_exit_status:
		return on_exit_status(model, &any->exit_status);
	case IBTAP_LAYOUT_viewpoint:
		return on_viewpoint(model, &any->viewpoint);
	case IBTAP_LAYOUT_module:
		return on_module(model, &any->module);
	case IBTAP_LAYOUT_thread_stack:
		return on_thread_stack(model, &any->thread_stack);
	case IBTAP_LAYOUT_qp_progress:
		return on_qp_progress(model, &any->qp_progress);
	case IBTAP_LAYOUT_direct_qp:
		return on_direct_qp(model, &any->direct_qp);
	case IBTAP_LAYOUT_ah:
		return on_ah(model, &any->ah);
	case IBTAP_LAYOUT_destination:
		return on_destination(model, &any->destination);
	case IBTAP_LAYOUT_xrc_srq:
		return on_xrc_srq(model, &any->xrc_srq);
	case IBTAP_LAYOUT_qp_sample:
		return on_qp_sample(model, &any->qp_sample);
	case IBTAP_LAYOUT_cq_sample:
		return on_cq_sample(model, &any->cq_sample);
	case IBTAP_LAYOUT_sampled_error:
		return on_sampled_error(model, &any->sampled_error);
	case IBTAP_LAYOUT_command:
		return on_command(model, &any->command);
	case IBTAP_LAYOUT_qp_role:
		return on_qp_role(model, &any->qp_role);
	case IBTAP_LAYOUT_reject_reason:
		return on_reject_reason(model, &any->reject_reason);
	case IBTAP_LAYOUT_port_counter:
		return on_port_counter(model, &any->port_counter);
	case IBTAP_LAYOUT_gid:
		return on_gid(model, &any->gid);
	case IBTAP_LAYOUT_call_detail:
		return on_call_detail(model, &any->call_detail);
	case IBTAP_LAYOUT_limits:
		return on_limits(model, &any->limits);
	case IBTAP_LAYOUT_reject_data:
		return on_reject_data(model, &any->reject_data);
	}
	if (record->type == IBTAP_EVENT_call_begin)
		on_call_begin(model, &any->call);
	else if (record->type == IBTAP_EVENT_device_remove)
		device_of(model, record)->removed_ts = model->now;
	else if (record->type == IBTAP_EVENT_capture_end)
		on_capture_end(model);
}

static void take_record(struct model *model, const struct ibtap_record *record)
{
	model->input = model->inputs[model->file].first_part;
	model->inputs[model->file].summary.events++;
	if (model->options.on_record)
		model->options.on_record(model->options.data, record, model->file);
	if (model->listeners[record->type].count)
		announce(model, record->type, &(struct news){ .record = (const void *)record });
	dispatch(model, record);
	if (ibtap_traits(record->type)->ring == IBTAP_RING_CONTROL && !model->is_surveying) {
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
	model->alarm_ts = UINT64_MAX;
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
	commands_begin(&model->commands);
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
	for (size_t i = 0; i < model->result.qps.count; i++) {
		qp_release_queues(model_qp(model, i));
		free(model_qp(model, i));
	}
	for (size_t i = 0; i < model->all_cqs.count; i++)
		free(model->all_cqs.at[i]);
	for (size_t i = 0; i < model->all_srqs.count; i++)
		queue_release(&model->all_srqs.at[i]->inbox.queue);
	for_each_slot(slot, &model->cm_ids)
		free(slot->value);

	struct hash *hashes[] = { &model->hosts,
				  &model->clock_links,
				  &model->callers,
				  &model->idle_numbers,
				  &model->devices,
				  &model->owners,
				  &model->qps,
				  &model->cqs,
				  &model->srqs,
				  &model->channels,
				  &model->addresses,
				  &model->endpoints,
				  &model->handles,
				  &model->destinations,
				  &model->xrc_srqs,
				  &model->xrc_uses,
				  &model->unpaired,
				  &model->keys,
				  &model->sites,
				  &model->remote_keys,
				  &model->cm_ids,
				  &model->states,
				  &model->kin,
				  &model->holdings,
				  &model->commands.open,
				  &model->commands.by_key,
				  &model->commands.halves,
				  &model->commands.receipts,
				  &model->commands.read_times,
				  &model->commands.kinds };

	for (size_t i = 0; i < ARRAY_SIZE(hashes); i++)
		hash_free(hashes[i]);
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
