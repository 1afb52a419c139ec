/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The Trace Event format: each request is an async slice, since requests overlap. */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include "analysis/analysis.h"
#include "output/export.h"
#include "trace/meaning.h"
#include "util/text.h"

/*
 * A viewer groups by process and thread. An owner's requests are a process. A file's other events
 * are one too, numbered after the file, with a thread for each owner.
 */
struct group {
	struct group_key {
		const struct owner_summary *owner;
		uint32_t file, pid;
		char name[IBTAP_NAME_SIZE + 4];
	} key;
	unsigned int number;
};

struct exporter {
	FILE *out;
	void *groups;
	unsigned int last_group;
	uint64_t start, slices;
	bool started, has_events, out_of_memory;
};

static void begin_event(struct exporter *exporter, const char *phase, const char *name,
			unsigned int pid, unsigned int tid)
{
	fprintf(exporter->out, "%s{\"ph\":\"%s\",\"pid\":%u,\"tid\":%u,\"name\":",
		exporter->has_events ? ",\n" : "", phase, pid, tid);
	text_put_json(exporter->out, name, SIZE_MAX);
	exporter->has_events = true;
}

/* In microseconds since the first event, which a double holds to the nanosecond for weeks. */
static void put_time(const struct exporter *exporter, uint64_t ts)
{
	uint64_t time = ts > exporter->start ? ts - exporter->start : 0;

	fprintf(exporter->out, ",\"ts\":%" PRIu64 ".%03u", time / 1000,
		(unsigned int)(time % 1000));
}

static void put_label(struct exporter *exporter, unsigned int pid, unsigned int tid,
		      const char *what, const char *host)
{
	char label[256];

	snprintf(label, sizeof(label), "%s%s%s", what, *host ? " on " : "", host);
	begin_event(exporter, "M", tid ? "thread_name" : "process_name", pid, tid);
	fputs(",\"args\":{\"name\":", exporter->out);
	text_put_json(exporter->out, label, SIZE_MAX);
	fputs("}}", exporter->out);
}

static int compare_groups(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct group_key));
}

static unsigned int number_group(struct exporter *exporter, const struct group_key *key,
				 bool *is_new)
{
	struct group **found = tfind(key, &exporter->groups, compare_groups), *group;

	*is_new = !found;
	if (found)
		return (*found)->number;
	group = malloc(sizeof(*group));
	if (group)
		*group = (struct group){ *key, exporter->last_group + 1 };
	if (!group || !tsearch(group, &exporter->groups, compare_groups)) {
		exporter->out_of_memory = true;
		free(group);
	}
	return ++exporter->last_group;
}

static unsigned int process_of(struct exporter *exporter, const struct owner_summary *owner)
{
	bool is_new;
	unsigned int pid = number_group(exporter, &(struct group_key){ .owner = owner }, &is_new);

	if (is_new)
		put_label(exporter, pid, 0, owner->label, owner->host->name);
	return pid;
}

/* Leaves the slice's `args` open. A viewer puts slices of one name on one track. */
static void begin_slice(struct exporter *exporter, const struct qp_summary *qp, const char *what,
			uint64_t from, uint64_t to)
{
	unsigned int pid = process_of(exporter, qp->owner);
	char name[IBTAP_VALUE_SIZE + 64];

	snprintf(name, sizeof(name), "%s QP %u %s", qp->device, qp->qp_num, what);
	exporter->slices++;
	for (int is_end = 0; is_end <= 1; is_end++) {
		begin_event(exporter, is_end ? "e" : "b", name, pid, pid);
		put_time(exporter, is_end && to > from ? to : from);
		fprintf(exporter->out,
			",\"cat\":\"request\",\"id2\":{\"local\":\"0x%" PRIx64 "\"}%s",
			exporter->slices, is_end ? ",\"args\":{" : "}");
	}
}

static void on_request(void *data, const struct matched_request *request)
{
	struct exporter *exporter = data;
	char text[IBTAP_VALUE_SIZE];

	begin_slice(exporter, request->qp,
		    request->queue == IBTAP_QUEUE_SEND
			    ? ibtap_format_named(text, IBTAP_NAMES_WR, request->opcode)
			    : "RECV",
		    request->post_ts, request->completion_ts);
	fprintf(exporter->out,
		"\"wr_id\":\"0x%" PRIx64 "\",\"length\":%" PRIu64
		",\"status\":\"%s\",\"signaled\":%s}}",
		request->wr_id, request->bytes,
		ibtap_format_named(text, IBTAP_NAMES_STATUS, request->status),
		request->is_signaled ? "true" : "false");
}

static bool is_part_of_a_slice(const struct ibtap_record *record)
{
	if (record->type == IBTAP_EVENT_completion)
		return !((const struct ibtap_completion_record *)record)->status;
	return ibtap_is_post(record->type);
}

static void on_record(void *data, const struct ibtap_record *record, unsigned int file, uint64_t ts)
{
	struct group_key key = { .file = file, .pid = record->origin.pid };
	struct exporter *exporter = data;
	char label[64];
	unsigned int tid;
	bool is_new;

	if (record->type == IBTAP_EVENT_symbol)
		return;
	if (!exporter->started)
		exporter->start = ts;
	exporter->started = true;
	if (is_part_of_a_slice(record))
		return;
	memcpy(key.name, record->origin.owner, strnlen(record->origin.owner, IBTAP_NAME_SIZE));
	tid = number_group(exporter, &key, &is_new);
	if (is_new) {
		snprintf(label, sizeof(label), key.pid ? "%s[%u]" : "%s",
			 *key.name ? key.name : "-", key.pid);
		put_label(exporter, file + 1, tid, label, "");
	}
	begin_event(exporter, "i", ibtap_event(record->type)->name, file + 1, tid);
	put_time(exporter, ts);
	fprintf(exporter->out, ",\"cat\":\"event\",\"s\":\"%s\",\"args\":{",
		record_is_gap(record) ? "g" : "t");
	print_json_members(&(struct printer){ .out = exporter->out, .cpu = -1 }, record);
	fputs("}}", exporter->out);
}

static void put_outstanding(struct exporter *exporter, const struct analysis *analysis,
			    const struct qp_summary *qp, const struct queue_summary *queue)
{
	if (!queue->outstanding || queue->outstanding == UNKNOWN)
		return;
	begin_slice(exporter, qp, queue == &qp->send ? "sends outstanding" : "receives outstanding",
		    queue->oldest_ts, qp->destroyed_ts ? qp->destroyed_ts : analysis->last_ts);
	fprintf(exporter->out, "\"count\":%u}}", queue->outstanding);
}

static void put_conclusions(struct exporter *exporter, const struct analysis *analysis)
{
	for (unsigned int i = 0; i < analysis->files.count; i++) {
		const struct file_summary *file = analysis->files.at[i];

		put_label(exporter, i + 1, 0, "events", file->host->name);
		if (file->problem)
			say_warning("%s: %s", file->path, file->problem);
	}
	for (size_t i = 0; i < analysis->qps.count; i++) {
		put_outstanding(exporter, analysis, analysis->qps.at[i],
				&analysis->qps.at[i]->send);
		put_outstanding(exporter, analysis, analysis->qps.at[i],
				&analysis->qps.at[i]->recv);
	}
	for (size_t i = 0; i < analysis->findings.count; i++) {
		const struct finding *finding = analysis->findings.at[i];

		begin_event(exporter, "i", finding->cause, 1, 1);
		put_time(exporter, finding->ts);
		fprintf(exporter->out,
			",\"cat\":\"finding\",\"s\":\"g\",\"args\":{\"certainty\":\"%s\",\"text\":",
			finding->is_observed ? "observed" : "inferred");
		text_put_json(exporter->out, finding->text, SIZE_MAX);
		fputs("}}", exporter->out);
	}
}

static bool convert(FILE *out, const char *const *paths, unsigned int count)
{
	struct exporter exporter = { .out = out, .last_group = count };
	struct analysis_options options = { .on_request = on_request,
					    .on_record = on_record,
					    .data = &exporter };
	struct analysis *analysis;
	int error;

	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", out);
	error = analysis_run(&analysis, paths, count, &options);
	if (!error) {
		put_conclusions(&exporter, analysis);
		analysis_free(analysis);
		error = exporter.out_of_memory ? ibtap_no_memory() : 0;
	}
	fputs("\n]}\n", out);
	tdestroy(exporter.groups, free);
	if (error)
		say_error("%s", ibtap_error());
	return !error;
}

int export_trace_event(const char *path, int argc, char **argv)
{
	struct export_file file;
	bool whole =
		export_open(&file, path) && convert(file.stream, (const char *const *)argv + optind,
						    (unsigned int)(argc - optind));

	return export_close(&file, whole) ? EXIT_SUCCESS : EXIT_FAILURE;
}
