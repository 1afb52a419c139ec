/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The files of a replay: their hosts, their clocks, and the files that make one recording. */
#include "analysis/model/coverage.h"
#include "analysis/model/inputs.h"
#include "analysis/model/processes.h"
#include "trace/joining.h"

static struct host *host_at(const struct model *model, size_t index)
{
	return container_of(model->result.hosts.at[index], struct host, summary);
}

/* Files of one boot share a clock and their objects. */
static struct host *host_of(struct model *model, const struct ibtap_host *described,
			    const struct model *survey)
{
	const char *name = described->boot_id[0] ? described->boot_id : described->name;
	uint64_t id = hash_text(0, name);
	struct host *host = hash_get(&model->hosts, name == described->name, id);
	size_t index = model->result.hosts.count;

	if (host)
		return host;
	host = ARENA_NEW(&model->arena, struct host);
	if (survey)
		host->summary = *survey->result.hosts.at[index];
	host->summary.name = arena_printf(&model->arena, "%s", described->name);
	host->wall_offset =
		described->start.realtime - described->start.monotonic + host->summary.correction;
	if (index && !host->summary.is_bounded)
		model->clock_error = MAX(model->clock_error, UNCHECKED_CLOCK_ERROR_NS);
	model->clock_error = MAX(model->clock_error, (uint64_t)host->summary.error);
	hash_put(&model->arena, &model->hosts, name == described->name, id, host);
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

		input->summary.offset = input->host->wall_offset - base;
		input->host->clock_error = model->clock_error;
		input->host->is_only_host = model->result.hosts.count == 1;
		ibtap_reader_set_offset(model->reader, i, input->summary.offset);
	}
}

static void note_extent(struct model *model, unsigned int file)
{
	struct input *input = model->inputs[file].first_part;
	uint64_t from, to;

	input->start_ts = input->summary.described.start.monotonic + input->summary.offset;
	input->end_ts = ibtap_recording_end(model->reader, file);
	input->host->last_ts = MAX(input->host->last_ts, input->end_ts);
	for (int side = IBTAP_SIDE_KERNEL; side <= IBTAP_SIDE_USER; side++)
		if (ibtap_reader_hole(model->reader, file, side, &from, &to))
			expect_hole(model, &(struct hole){ input, side, from, to });
}

void add_inputs(struct model *model, const struct model *survey)
{
	while (ibtap_reader_info(model->reader, model->input_count))
		model->input_count++;
	model->inputs = arena_alloc(&model->arena, model->input_count * sizeof(*model->inputs));
	for (unsigned int i = 0; i < model->input_count; i++) {
		const struct ibtap_file_info *info = ibtap_reader_info(model->reader, i);
		struct input *input = &model->inputs[i];

		input->first_part = &model->inputs[ibtap_reader_first_part(model->reader, i)];
		input->host = host_of(model, &info->host, survey);
		input->summary.path = arena_printf(&model->arena, "%s", info->path);
		input->summary.host = &input->host->summary;
		input->summary.described = info->host;
		LIST_ADD(&model->arena, &model->result.files, &input->summary);
	}
	set_offsets(model);
	for (unsigned int i = 0; i < model->input_count; i++)
		note_extent(model, i);
}

void finish_recording(struct model *model, unsigned int file)
{
	struct input *input = model->inputs[file].first_part;

	if (input->is_read)
		return;
	input->is_read = true;
	model->input = input;
	end_input(model, input,
		  input->has_ended_early || ibtap_reader_last_part(model->reader, file)->complete);
}
