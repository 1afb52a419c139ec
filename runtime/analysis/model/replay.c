/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The replay: merges the files, and hands each record to the part of the model that it is about. */
#include "analysis/model/model.h"

/* Assumed between hosts whose traffic says nothing of their clocks. */
#define UNCHECKED_CLOCK_ERROR (10 * NS_PER_MS)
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

static int advance(struct input *input)
{
	int status = ibtap_reader_next(input->reader, &input->next);

	if (status <= 0)
		input->next = NULL;
	return status < 0 ? status : 0;
}

static uint64_t next_ts(const struct input *input)
{
	return ibtap_add_saturating(input->next->ts, input->summary.offset);
}

static struct input *earliest_input(struct model *model)
{
	struct input *earliest = NULL;

	for (struct input *input = model->inputs; input < model->inputs + model->input_count;
	     input++)
		if (input->next && (!earliest || next_ts(input) < next_ts(earliest)))
			earliest = input;
	return earliest;
}

static int replay(struct model *model)
{
	struct input *input;
	uint64_t ticked_ts = 0;
	int status = 0;

	/* 0 stands for "never" in the model. */
	model->now = 1;
	model->alarm_ts = UINT64_MAX;
	for (unsigned int i = 0; i < model->input_count && !status; i++)
		status = advance(&model->inputs[i]);
	while (!status && (input = earliest_input(model))) {
		uint64_t ts = next_ts(input);

		if (ts > model->now)
			model->now = ts;
		model->result.events++;
		/* As in dump: a symbol's time is no event's. */
		if (!model->result.first_ts && input->next->type != IBTAP_EVENT_symbol)
			model->result.first_ts = ts;
		if (model->now > model->alarm_ts)
			ANNOUNCE(model, ALARM);
		if (model->now - ticked_ts >= TICK_NS) {
			ticked_ts = model->now;
			ANNOUNCE(model, TICK);
		}
		model->input = input;
		input->summary.events++;
		if (model->options.on_record)
			model->options.on_record(model->options.data, input->next,
						 input - model->inputs, ts);
		if (model->listeners[input->next->type].count)
			announce(model, input->next->type,
				 &(struct news){ .record = (const void *)input->next });
		dispatch(model, input->next);
		if (ibtap_traits(input->next->type)->ring == IBTAP_RING_CONTROL &&
		    !model->is_surveying) {
			see_call_result(model, input->next);
			see_held_object(model, input->next);
		}
		if (model->options.on_queues)
			observe_queues_after(model, input->next);
		status = advance(input);
		if (!input->next)
			end_input(model, input);
	}
	return status;
}

static struct host *host_at(const struct model *model, size_t index)
{
	return container_of(model->result.hosts.at[index], struct host, summary);
}

/* Files of one boot share a clock and their objects. */
static struct host *host_of(struct model *model, const struct ibtap_host *described,
			    const struct model *survey)
{
	size_t index = 0;
	struct host *host;

	for (; index < model->result.hosts.count; index++) {
		host = host_at(model, index);
		if (!strncmp(host->boot_id, described->boot_id, sizeof(host->boot_id)) &&
		    (host->boot_id[0] || !strcmp(host->summary.name, described->name)))
			return host;
	}
	host = ARENA_NEW(&model->arena, struct host);
	if (survey)
		host->summary = *survey->result.hosts.at[index];
	host->summary.name = arena_printf(&model->arena, "%s", described->name);
	memcpy(host->boot_id, described->boot_id, sizeof(host->boot_id));
	host->wall_offset =
		described->start.realtime - described->start.monotonic + host->summary.correction;
	if (index) {
		uint64_t error =
			host->summary.is_bounded ? host->summary.error : UNCHECKED_CLOCK_ERROR;

		if (error > model->clock_error)
			model->clock_error = error;
	}
	LIST_ADD(&model->arena, &model->result.hosts, &host->summary);
	return host;
}

/* The common clock is that of the host that booted first. */
static void set_offsets(struct model *model)
{
	uint64_t base = host_at(model, 0)->wall_offset;

	for (size_t i = 1; i < model->result.hosts.count; i++)
		if ((int64_t)(host_at(model, i)->wall_offset - base) < 0)
			base = host_at(model, i)->wall_offset;
	for (unsigned int i = 0; i < model->input_count; i++) {
		struct input *input = &model->inputs[i];
		const struct ibtap_file_info *info = ibtap_reader_info(input->reader, 0);
		uint64_t end =
			info->end.monotonic > info->last_ts ? info->end.monotonic : info->last_ts;

		input->summary.offset = input->host->wall_offset - base;
		end = ibtap_add_saturating(end, input->summary.offset);
		if (end > input->host->last_ts)
			input->host->last_ts = end;
	}
}

static void add_inputs(struct model *model, struct ibtap_reader **readers, unsigned int count,
		       const struct model *survey)
{
	model->inputs = arena_alloc(&model->arena, count * sizeof(*model->inputs));
	model->input_count = count;
	for (unsigned int i = 0; i < count; i++) {
		const struct ibtap_file_info *info = ibtap_reader_info(readers[i], 0);
		struct input *input = &model->inputs[i];

		input->reader = readers[i];
		input->host = host_of(model, &info->host, survey);
		input->summary.path = arena_printf(&model->arena, "%s", info->path);
		input->summary.host = &input->host->summary;
		input->summary.described = info->host;
		for (unsigned int earlier = 0; earlier < i; earlier++)
			if (ibtap_files_overlap(info, ibtap_reader_info(readers[earlier], 0)))
				input->summary.repeats = &model->inputs[earlier].summary;
		LIST_ADD(&model->arena, &model->result.files, &input->summary);
	}
	set_offsets(model);
}

/* With no survey to go by, several hosts make this pass the survey of their clocks. */
static int run_pass(struct model *model, struct ibtap_reader **readers, unsigned int count,
		    const struct model *survey, const struct analysis_options *options,
		    void (*listen)(struct model *model))
{
	int status;

	if (setjmp(model->arena.out_of_memory))
		return ibtap_no_memory();
	commands_begin(&model->commands);
	add_inputs(model, readers, count, survey);
	model->is_surveying = !survey && model->result.hosts.count > 1;
	if (options && !model->is_surveying)
		model->options = *options;
	if (!model->is_surveying)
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
	for (size_t i = 0; i < model->result.qps.count; i++)
		qp_release_queues(model_qp(model, i));
	for (size_t i = 0; i < model->all_srqs.count; i++)
		queue_release(&model->all_srqs.at[i]->inbox.queue);
	for (size_t i = 0; i < model->cm_ids.mask + !!model->cm_ids.slots; i++)
		free(model->cm_ids.slots[i].value);

	struct hash *hashes[] = { &model->devices,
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
	arena_free(&model->arena);
	free(model);
}

static int analyse(struct model **model, struct ibtap_reader **readers, unsigned int count,
		   const struct analysis_options *options, void (*listen)(struct model *model))
{
	struct model *survey = NULL;
	int status;

	do {
		survey = *model;
		*model = calloc(1, sizeof(**model));
		for (unsigned int i = 0; survey && i < count; i++)
			ibtap_reader_rewind(readers[i]);
		status = *model ? run_pass(*model, readers, count, survey, options, listen)
				: ibtap_no_memory();
		model_free(survey);
	} while (!status && (*model)->is_surveying);
	return status;
}

int model_replay(struct analysis **result, const char *const *paths, unsigned int count,
		 const struct analysis_options *options, void (*listen)(struct model *model))
{
	struct ibtap_reader **readers;
	struct model *model = NULL;
	unsigned int opened = 0;
	int status = 0;

	if (!count)
		return ibtap_fail(EINVAL, "no trace to analyse");
	readers = calloc(count, sizeof(*readers));
	if (!readers)
		return ibtap_no_memory();
	while (opened < count && !(status = ibtap_reader_open(&readers[opened], &paths[opened], 1)))
		opened++;
	if (!status && options && options->on_preview &&
	    !(status = analyse(&model, readers, count, NULL, listen)))
		options->on_preview(options->data, &model->result);
	if (!status)
		status = analyse(&model, readers, count, options, listen);
	while (opened)
		ibtap_reader_close(readers[--opened]);
	free(readers);
	if (status)
		model_free(model);
	else
		*result = &model->result;
	return status;
}
