/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The replay: merges the files, and hands each record to the part of the model that it is about. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include "analysis/causes/failure.h"

/* Assumed between hosts whose traffic says nothing of their clocks. */
#define UNCHECKED_CLOCK_ERROR (10 * NS_PER_MS)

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
	case IBTAP_LAYOUT_map:
		return on_dma_map(model, &any->map);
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
		return on_process(model, record);
	case IBTAP_LAYOUT_gid:
		return learn_gid(model, device_of(model, record), any->gid.gid);
	}
	if (record->type == IBTAP_EVENT_device_remove)
		device_of(model, record)->removed_ts = model->now;
}

static int advance(struct source *source)
{
	int status = ibtap_reader_next(source->reader, &source->next);

	if (status <= 0)
		source->next = NULL;
	return status < 0 ? status : 0;
}

static uint64_t next_ts(const struct source *source)
{
	return ibtap_add_saturating(source->next->ts, source->summary.offset);
}

static struct source *earliest_source(struct model *model)
{
	struct source *earliest = NULL;

	for (struct source *source = model->sources; source < model->sources + model->source_count;
	     source++)
		if (source->next && (!earliest || next_ts(source) < next_ts(earliest)))
			earliest = source;
	return earliest;
}

static int replay(struct model *model)
{
	struct source *source;
	int status = 0;

	/* 0 stands for "never" in the model. */
	model->now = 1;
	model->next_verdict_ts = UINT64_MAX;
	for (unsigned int i = 0; i < model->source_count && !status; i++)
		status = advance(&model->sources[i]);
	while (!status && (source = earliest_source(model))) {
		uint64_t ts = next_ts(source);

		if (ts > model->now)
			model->now = ts;
		if (!model->result.events++)
			model->result.first_ts = ts;
		if (model->now > model->next_verdict_ts)
			judge_failures(model, model->now);
		model->source = source;
		source->summary.events++;
		if (model->options.on_record)
			model->options.on_record(model->options.data, source->next,
						 source - model->sources, ts);
		dispatch(model, source->next);
		if (model->options.on_queues)
			observe_queues_after(model, source->next);
		status = advance(source);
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
	for (unsigned int i = 0; i < model->source_count; i++) {
		struct source *source = &model->sources[i];
		const struct ibtap_file_info *info = ibtap_reader_info(source->reader, 0);
		uint64_t end =
			info->end.monotonic > info->last_ts ? info->end.monotonic : info->last_ts;

		source->summary.offset = source->host->wall_offset - base;
		end = ibtap_add_saturating(end, source->summary.offset);
		if (end > source->host->last_ts)
			source->host->last_ts = end;
	}
}

static void add_sources(struct model *model, struct ibtap_reader **readers, unsigned int count,
			const struct model *survey)
{
	model->sources = arena_alloc(&model->arena, count * sizeof(*model->sources));
	model->source_count = count;
	for (unsigned int i = 0; i < count; i++) {
		const struct ibtap_file_info *info = ibtap_reader_info(readers[i], 0);
		struct source *source = &model->sources[i];

		source->reader = readers[i];
		source->host = host_of(model, &info->host, survey);
		source->summary.path = arena_printf(&model->arena, "%s", info->path);
		source->summary.host = &source->host->summary;
		source->summary.described = info->host;
		for (unsigned int earlier = 0; earlier < i; earlier++)
			if (ibtap_files_overlap(info, ibtap_reader_info(readers[earlier], 0)))
				source->summary.repeats = &model->sources[earlier].summary;
		LIST_ADD(&model->arena, &model->result.files, &source->summary);
	}
	set_offsets(model);
}

/* With no survey to go by, several hosts make this pass the survey of their clocks. */
static int run_pass(struct model *model, struct ibtap_reader **readers, unsigned int count,
		    const struct model *survey, const struct analysis_options *options)
{
	int status;

	if (setjmp(model->arena.out_of_memory))
		return ibtap_no_memory();
	add_sources(model, readers, count, survey);
	model->is_surveying = !survey && model->result.hosts.count > 1;
	if (options && !model->is_surveying)
		model->options = *options;
	status = replay(model);
	if (!status && model->is_surveying)
		compare_clocks(model);
	else if (!status)
		summarize(model);
	return status;
}

static void model_free(struct model *model)
{
	if (!model)
		return;
	discard_failures(model);
	for (size_t i = 0; i < model->result.qps.count; i++) {
		queue_release(&model_qp(model, i)->sends);
		queue_release(&model_qp(model, i)->recent);
		queue_release(&model_qp(model, i)->own_inbox.queue);
	}
	for (size_t i = 0; i < model->all_srqs.count; i++)
		queue_release(&model->all_srqs.at[i]->inbox.queue);
	for (size_t i = 0; i < model->cm_ids.mask + !!model->cm_ids.slots; i++)
		free(model->cm_ids.slots[i].value);

	struct hash *tables[] = { &model->devices, &model->owners,   &model->qps,
				  &model->cqs,	   &model->srqs,     &model->channels,
				  &model->gids,	   &model->unpaired, &model->keys,
				  &model->sites,   &model->maps,     &model->remote_keys,
				  &model->cm_ids,  &model->folds };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		hash_free(tables[i]);
	arena_free(&model->arena);
	free(model);
}

static int analyse(struct model **model, struct ibtap_reader **readers, unsigned int count,
		   const struct analysis_options *options)
{
	struct model *survey = NULL;
	int status;

	do {
		survey = *model;
		*model = calloc(1, sizeof(**model));
		for (unsigned int i = 0; survey && i < count; i++)
			ibtap_reader_rewind(readers[i]);
		status = *model ? run_pass(*model, readers, count, survey, options)
				: ibtap_no_memory();
		model_free(survey);
	} while (!status && (*model)->is_surveying);
	return status;
}

int analysis_run(struct analysis **analysis, const char *const *paths, unsigned int count,
		 const struct analysis_options *options)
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
	    !(status = analyse(&model, readers, count, NULL)))
		options->on_preview(options->data, &model->result);
	if (!status)
		status = analyse(&model, readers, count, options);
	while (opened)
		ibtap_reader_close(readers[--opened]);
	free(readers);
	if (status)
		model_free(model);
	else
		*analysis = &model->result;
	return status;
}

void analysis_free(struct analysis *analysis)
{
	if (analysis)
		model_free(container_of(analysis, struct model, result));
}
