/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The Trace Event format: each request is an async slice, since requests overlap. */
#include <search.h>
#include "analysis/analysis.h"
#include "output/events.h"
#include "output/export.h"
#include "trace/meaning.h"
#include "util/output_file.h"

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
	struct json json;
	void *groups;
	unsigned int last_group;
	uint64_t start, slices;
	bool started, out_of_memory;
};

static void begin_event(struct json *json, const char *phase, const char *name, unsigned int pid,
			unsigned int tid)
{
	json_new_line(json);
	json_open(json, NULL, '{');
	json_text(json, "ph", phase);
	json_uint(json, "pid", pid);
	json_uint(json, "tid", tid);
	json_text(json, "name", name);
}

/* Closes the event's `args` too. */
static void end_event(struct json *json)
{
	json_close(json, '}');
	json_close(json, '}');
}

/* In microseconds since the first event, which a double holds to the nanosecond for weeks. */
static void put_time(struct exporter *exporter, uint64_t ts, const char *category)
{
	uint64_t time = ts > exporter->start ? ts - exporter->start : 0;

	json_number(&exporter->json, "ts", "%" PRIu64 ".%03u", time / 1000,
		    (unsigned int)(time % 1000));
	json_text(&exporter->json, "cat", category);
}

static void put_label(struct json *json, unsigned int pid, unsigned int tid, const char *what,
		      const char *host)
{
	begin_event(json, "M", tid ? "thread_name" : "process_name", pid, tid);
	json_open(json, "args", '{');
	json_text(json, "name", PHRASE("%s%s%s", what, *host ? " on " : "", host));
	end_event(json);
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
		put_label(&exporter->json, pid, 0, owner->label, owner->host->name);
	return pid;
}

/* Leaves the slice's `args` open. A viewer puts slices of one name on one track. */
static void begin_slice(struct exporter *exporter, const struct qp_summary *qp, const char *what,
			uint64_t from, uint64_t to)
{
	unsigned int pid = process_of(exporter, qp->owner);
	const char *name = PHRASE("%s QP %u %s", qp->device, qp->qp_num, what);
	struct json *json = &exporter->json;

	exporter->slices++;
	for (int is_end = 0; is_end <= 1; is_end++) {
		begin_event(json, is_end ? "e" : "b", name, pid, pid);
		put_time(exporter, is_end && to > from ? to : from, "request");
		json_open(json, "id2", '{');
		json_hex(json, "local", exporter->slices);
		json_close(json, '}');
		if (!is_end)
			json_close(json, '}');
	}
	json_open(json, "args", '{');
}

static void on_request(void *data, const struct matched_request *request)
{
	struct exporter *exporter = data;
	struct json *json = &exporter->json;

	begin_slice(exporter, request->qp,
		    request->queue == IBTAP_QUEUE_SEND ? NAMED(WR, request->opcode) : "RECV",
		    request->post_ts, request->completion_ts);
	json_hex(json, "wr_id", request->wr_id);
	json_uint(json, "length", request->bytes);
	json_text(json, "status", NAMED(STATUS, request->status));
	json_bool(json, "signaled", request->is_signaled);
	end_event(json);
}

static bool is_part_of_a_slice(const struct ibtap_record *record)
{
	if (record->type == IBTAP_EVENT_completion)
		return !((const struct ibtap_completion_record *)record)->status;
	return ibtap_is_post(record->type);
}

/* A viewer draws a graph for each name. */
static void put_value(struct exporter *exporter, const struct ibtap_value_record *record,
		      unsigned int pid)
{
	char name[IBTAP_TEXT_MAX + 1];

	snprintf(name, sizeof(name), "%.*s", (int)IBTAP_TAIL_BYTES(record), record->text);
	begin_event(&exporter->json, "C", name, pid, 0);
	put_time(exporter, record->head.ts, "value");
	json_open(&exporter->json, "args", '{');
	json_int(&exporter->json, "value", record->value);
	end_event(&exporter->json);
}

static void on_record(void *data, const struct ibtap_record *record, unsigned int file)
{
	struct group_key key = { .file = file, .pid = record->origin.pid };
	struct exporter *exporter = data;
	struct json *json = &exporter->json;
	unsigned int tid;
	bool is_new;

	if (record->type == IBTAP_EVENT_symbol)
		return;
	if (!exporter->started)
		exporter->start = record->ts;
	exporter->started = true;
	if (is_part_of_a_slice(record))
		return;
	if (record->type == IBTAP_EVENT_value)
		return put_value(exporter, (const void *)record, file + 1);
	memcpy(key.name, record->origin.owner, strnlen(record->origin.owner, IBTAP_NAME_SIZE));
	tid = number_group(exporter, &key, &is_new);
	if (is_new)
		put_label(json, file + 1, tid, OWNER_LABEL(*key.name ? key.name : "-", key.pid),
			  "");
	begin_event(json, "i", ibtap_event(record->type)->name, file + 1, tid);
	put_time(exporter, record->ts, "event");
	json_text(json, "s", record_is_gap(record) ? "g" : "t");
	json_open(json, "args", '{');
	print_json_members(json, &(struct printer){ .cpu = -1 }, record);
	end_event(json);
}

static void put_finding(struct exporter *exporter, const struct finding *finding)
{
	struct json *json = &exporter->json;

	begin_event(json, "i", finding->cause, 1, 1);
	put_time(exporter, finding->ts, "finding");
	json_text(json, "s", "g");
	json_open(json, "args", '{');
	json_text(json, "certainty", finding->is_observed ? "observed" : "inferred");
	json_text(json, "text", finding->text);
	end_event(json);
}

static void put_outstanding(struct exporter *exporter, const struct qp_summary *qp,
			    const struct queue_summary *queue, uint64_t last_ts)
{
	if (!queue->outstanding || queue->outstanding == UNKNOWN)
		return;
	begin_slice(exporter, qp, queue == &qp->send ? "sends outstanding" : "receives outstanding",
		    queue->oldest_ts, qp->destroyed_ts ?: last_ts);
	json_uint(&exporter->json, "count", queue->outstanding);
	end_event(&exporter->json);
}

static void put_leftovers(struct exporter *exporter, const struct qp_summary *qp, uint64_t last_ts)
{
	put_outstanding(exporter, qp, &qp->send, last_ts);
	put_outstanding(exporter, qp, &qp->recv, last_ts);
}

static void on_fold(void *data, const struct qp_summary *qp)
{
	put_leftovers(data, qp, qp->destroyed_ts);
}

static void put_conclusions(struct exporter *exporter, const struct analysis *analysis)
{
	for (unsigned int i = 0; i < analysis->files.count; i++) {
		const struct file_summary *file = analysis->files.at[i];

		put_label(&exporter->json, i + 1, 0, "events", file->host->name);
		if (file->problem)
			say_warning("%s: %s", file->path, file->problem);
	}
	for (size_t i = 0; i < analysis->qps.count; i++)
		put_leftovers(exporter, analysis->qps.at[i], analysis->last_ts);
	for (size_t i = 0; i < analysis->findings.count; i++)
		put_finding(exporter, analysis->findings.at[i]);
}

static int convert(FILE *out, const char *const *paths, unsigned int count)
{
	struct exporter exporter = { .json.out = out, .last_group = count };
	struct analysis_options options = { .on_request = on_request,
					    .on_record = on_record,
					    .on_fold = on_fold,
					    .data = &exporter };
	struct analysis *analysis;
	int error;

	json_open(&exporter.json, NULL, '{');
	json_text(&exporter.json, "displayTimeUnit", "ns");
	json_open(&exporter.json, "traceEvents", '[');
	error = analysis_run(&analysis, paths, count, &options);
	if (!error) {
		put_conclusions(&exporter, analysis);
		analysis_free(analysis);
		error = exporter.out_of_memory ? ibtap_no_memory() : 0;
	}
	putc('\n', out);
	json_close(&exporter.json, ']');
	json_close(&exporter.json, '}');
	putc('\n', out);
	tdestroy(exporter.groups, free);
	return error;
}

int export_trace_event(const char *path, const char *const *traces, unsigned int count)
{
	struct output file;
	int error = output_open_stream(&file, path);

	return output_finish_stream(&file, error ?: convert(file.stream, traces, count));
}
