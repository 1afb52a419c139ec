/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Runs a puller into a trace file or another sink. */
#include <sys/stat.h>
#include "capture/recording.h"
#include "capture/filter.h"
#include "util/output_file.h"
#include "trace/packer.h"
#include "trace/words.h"
#include "util/hash.h"
#include "util/message.h"
#include "util/process.h"
#include "util/rdma_netlink.h"

enum {
	/* With the puller's longest sleep, an event is in the file within a quarter of a second. */
	FLUSH_MS = 200,
};

/* The kernel's notices reach stderr through staprun. */
static void show_notice(struct capture *capture, const struct ibtap_notice_record *notice)
{
	uint64_t hash = hash_bytes(0, notice->text, IBTAP_TAIL_BYTES(notice));
	char text[4 * IBTAP_TEXT_MAX + 1];

	if (notice->kind == IBTAP_NOTICE_FILTERED || capture->notices_shown > NOTICES_SHOWN_MAX)
		return;
	/* Every rank of a job says the same, for each of its queues. */
	for (unsigned int i = 0; i < capture->notices_shown; i++)
		if (capture->shown_texts[i] == hash)
			return;
	if (capture->notices_shown == NOTICES_SHOWN_MAX) {
		say_warning("further notices are in the trace only");
	} else {
		capture->shown_texts[capture->notices_shown] = hash;
		say_warning("%s",
			    text_safe(text, sizeof(text), notice->text, IBTAP_TAIL_BYTES(notice)));
	}
	capture->notices_shown++;
}

static __attribute__((noinline)) void observe(struct capture *capture, uint32_t stream,
					      const struct ibtap_record *record)
{
	const struct ibtap_loss_record *loss = (const void *)record;

	if (record->type == IBTAP_EVENT_loss && IBTAP_HAS(loss, loss, ring))
		capture->overflowed[loss->ring == IBTAP_RING_CONTROL] = true;
	if (record->type == IBTAP_EVENT_notice && !stream_is_cpu(stream))
		show_notice(capture, (const void *)record);
	if (capture->ports)
		port_source_see(capture->ports, record);
}

static int watch_for_errors(struct capture *capture, const struct ibtap_record *record)
{
	int error = error_watch_see(capture->errors, record);

	if (capture->flight.flight)
		flight_hold(capture->other, error_watch_is_uneasy(capture->errors));
	return error;
}

static int write_event(struct sink *sink, uint32_t stream, const struct ibtap_record *record)
{
	struct capture *capture = container_of(sink, struct capture, sink);

	if (!record_is_data_path(record))
		observe(capture, stream, record);
	capture->moves += record->side == IBTAP_SIDE_USER &&
			  (record_is_data_path(record) || record->type == IBTAP_EVENT_qp_sample);
	if (capture->has_unmatched)
		capture->has_unmatched = filter_strike_matches(&capture->unmatched, record);
	if (capture->errors && watch_for_errors(capture, record))
		return -ENOMEM;
	if (capture->rotation && rotation_see(capture->rotation, stream, record))
		return -ENOMEM;
	if (capture->other)
		return capture->other->write(capture->other, stream, record);
	return ibtap_writer_add_checked(capture->writer, stream, record);
}

static enum ibtap_side main_side(const struct capture *capture)
{
	return capture->kernel ? IBTAP_SIDE_KERNEL : IBTAP_SIDE_USER;
}

/* As when every rank of a job is given the same name. */
static void follow_name(struct capture *capture)
{
	const struct ibtap_writer *writer = capture->writer ?: capture->flight.writer;

	if (!writer || !strcmp(capture->path, "-") ||
	    !strcmp(capture->path, ibtap_writer_name(writer)))
		return;
	say_warning("%s belongs to another recording, so this one goes to %s", capture->path,
		    ibtap_writer_name(writer));
	snprintf(capture->path, sizeof(capture->path), "%s", ibtap_writer_name(writer));
}

static int flush(struct capture *capture)
{
	int error = capture->writer ? ibtap_writer_flush(capture->writer) : 0;

	if (capture->flight.writer && flight_file_flush(&capture->flight) &&
	    !capture->told_flight_failed) {
		say_warning("%s; the flight recorder goes on in memory, which SIGKILL would lose",
			    ibtap_error());
		capture->told_flight_failed = true;
	}
	follow_name(capture);
	return error;
}

static int end_pass(struct sink *sink, uint64_t settled)
{
	struct capture *capture = container_of(sink, struct capture, sink);
	uint64_t now = ibtap_now();
	int error;

	if (capture->errors)
		capture->first_error = error_watch_judge(capture->errors, settled);
	error = capture->other ? capture->other->tick(capture->other, settled) : 0;
	if (capture->rotation)
		error = rotation_settle(capture->rotation, settled);
	if (error || (now - capture->flushed_at < FLUSH_MS * NS_PER_MS && settled != UINT64_MAX))
		return error;
	capture->flushed_at = now;
	return flush(capture);
}

/* `error` is from opening the file. */
static int finish_opening(struct capture *capture, int error, const char *path,
			  const struct capture_filter *filter)
{
	capture->sink = (struct sink){ write_event, end_pass };
	snprintf(capture->path, sizeof(capture->path), "%s", path ?: "");
	if (filter) {
		capture->unmatched = *filter;
		capture->has_unmatched = true;
	}
	error = error ?: puller_create(&capture->puller, &capture->sink, filter);
	if (!error) {
		follow_name(capture);
		return 0;
	}
	capture_abandon(capture);
	return error;
}

int capture_open(struct capture *capture, const char *path, struct sink *other,
		 const struct capture_filter *filter)
{
	*capture = (struct capture){ .other = other };
	return finish_opening(
		capture,
		other ? 0 : ibtap_writer_open_recording(&capture->writer, path, NULL, NULL), path,
		filter);
}

bool capture_path_is_plain(const char *path)
{
	struct stat status;

	return strcmp(path, "-") && (stat(path, &status) || S_ISREG(status.st_mode));
}

int capture_open_flight(struct capture *capture, const char *path, size_t size,
			const struct capture_filter *filter)
{
	int error;

	if (!capture_path_is_plain(path))
		return ibtap_fail(EINVAL, "--flight saves to a plain file, and %s is none", path);
	*capture = (struct capture){ 0 };
	error = flight_file_open(&capture->flight, path, size);
	capture->other = capture->flight.flight;
	return finish_opening(capture, error, path, filter);
}

int capture_open_rotating(struct capture *capture, const char *path,
			  const struct rotation_limits *limits, const struct capture_filter *filter)
{
	if (!capture_path_is_plain(path) || !strncmp(path, "/dev/fd/", 8) ||
	    !strcmp(path, "/dev/stdout"))
		return ibtap_fail(EINVAL, "--rotate renames a plain file, and %s is none", path);
	*capture = (struct capture){ 0 };
	return finish_opening(capture,
			      rotation_open(&capture->rotation, limits, path, &capture->writer),
			      path, filter);
}

void capture_list_files(const struct capture *capture, uint64_t since, struct words *paths)
{
	if (capture->rotation)
		rotation_list(capture->rotation, since, paths);
	words_add(paths, "%s", capture->path);
}

void capture_tell_viewpoint(struct capture *capture, bool is_inspection)
{
	bool is_contained = !is_in_hosts_pid_namespace();
	union ibtap_any_record record;

	ibtap_record_init(&record, IBTAP_EVENT_viewpoint, IBTAP_SIDE_USER, ibtap_now());
	IBTAP_SET(&record.viewpoint, viewpoint, is_inspection, is_inspection);
	if (is_contained)
		IBTAP_SET(&record.viewpoint, viewpoint, pid_namespace,
			  process_namespace(getpid(), "pid"));
	if (is_contained || is_inspection)
		puller_emit(capture->puller, &record.head);
}

void capture_take_inventory(struct capture *capture)
{
	enum ibtap_side side = main_side(capture);
	uint64_t ts = capture->kernel ? kernel_source_start(capture->kernel) : ibtap_now();

	if (port_source_add(&capture->ports, capture->puller, RDMA_SYSFS, side, ts) ||
	    counter_source_add(capture->puller, capture->ports, RDMA_SYSFS, side) ||
	    (capture->kernel && inventory_objects(capture->puller, capture->kernel, ts)))
		puller_notice(capture->puller, side, NULL, IBTAP_NOTICE_LEFT_OUT,
			      "what was there before the recording is left out: %s", ibtap_error());
	/* Warns now, so that a mistyped name does not waste a long recording. */
	for (unsigned int i = 0; capture->kernel && i < capture->unmatched.devices.count; i++)
		say_warning("there is no device %s at present",
			    SAFE_NAME(capture->unmatched.devices.names[i]));
}

void capture_publish(struct capture *capture)
{
	flush(capture);
}

static bool went_well(struct capture *capture, int error)
{
	/* A closed pipe is the normal end of printed events. */
	if (error == -EPIPE && !*capture->path)
		return false;
	if (error && !capture->error) {
		capture->error = error;
		snprintf(capture->error_text, sizeof(capture->error_text), "%s%s", ibtap_error(),
			 capture->writer ? "; the recording ends here, and what was written is kept"
					 : "");
	}
	return !error;
}

static int rotate(struct capture *capture)
{
	int error = flush(capture) ?: rotation_turn(capture->rotation, &capture->writer);

	follow_name(capture);
	return error;
}

bool capture_step(struct capture *capture)
{
	int error = puller_step(capture->puller);

	if (!error && capture->rotation && rotation_is_due(capture->rotation, capture->writer))
		error = rotate(capture);
	return went_well(capture, error);
}

int capture_snapshot(struct capture *capture)
{
	char *name;
	int error;

	if (!capture->flight.flight) {
		say_note("SIGUSR1 saves a snapshot only with --flight");
		return 0;
	}
	puller_catch_up(capture->puller);
	name = output_free_name(capture->path, "");
	error = name ? flight_file_snapshot(&capture->flight, name) : -ENOMEM;
	if (!error)
		say_note("saved a snapshot of %s as %s", capture->path, name);
	free(name);
	return error;
}

static bool close_writer(struct capture *capture, struct ibtap_writer **writer)
{
	int error = ibtap_writer_flush(*writer);

	follow_name(capture);
	if (!error) {
		error = ibtap_writer_close(*writer);
		*writer = NULL;
	}
	return went_well(capture, error);
}

static void save_flight(struct capture *capture)
{
	uint64_t dropped;

	if (went_well(capture, flight_file_finish(&capture->flight, &dropped)) &&
	    close_writer(capture, &capture->flight.writer))
		say_note("saved the latest events in %s; %" PRIu64 " older ones show there as lost",
			 capture->path, dropped);
}

#define TELL_UNMATCHED(capture, format, ...)                                              \
	puller_notice((capture)->puller, main_side(capture), NULL, IBTAP_NOTICE_NO_MATCH, \
		      "no event matched the filter " format, __VA_ARGS__)

static void tell_unmatched(struct capture *capture)
{
	const struct capture_filter *left = &capture->unmatched;

	for (unsigned int i = 0; i < left->devices.count; i++)
		TELL_UNMATCHED(capture, "--device %.*s", IBTAP_NAME_SIZE, left->devices.names[i]);
	for (unsigned int i = 0; i < left->owners.count; i++)
		TELL_UNMATCHED(capture, "--owner %.*s", IBTAP_NAME_SIZE, left->owners.names[i]);
	for (unsigned int i = 0; i < left->pids.count; i++)
		TELL_UNMATCHED(capture, "--pid %u", left->pids.numbers[i]);
	for (unsigned int i = 0; i < left->qps.count; i++)
		TELL_UNMATCHED(capture, "--qp %u", left->qps.numbers[i]);
}

static void print_totals(const struct capture *capture)
{
	const struct ibtap_totals *totals = puller_totals(capture->puller);
	bool in_file = !capture->other;

	say_note("%" PRIu64 " events%s%s%s, %" PRIu64 " lost, %" PRIu64 " calls skipped",
		 totals->events, in_file ? " in " : "", in_file ? capture->path : "",
		 capture->rotation ? " and its older parts" : "", totals->lost, totals->skipped);
	if (capture->overflowed[IBTAP_RING_DATA])
		say_warning(
			"the rings overflowed: make them larger (--buffer-size, or ibtap_buffer_size for a script), or filter");
	if (capture->overflowed[IBTAP_RING_CONTROL])
		say_warning(
			"the rings of control events overflowed: they grow to an eighth of --buffer-size (ibtap_buffer_size for a script), so give that 128M or more");
}

int capture_close(struct capture *capture, struct words *files)
{
	bool whole = went_well(capture, puller_finish(capture->puller));

	tell_unmatched(capture);
	if (capture->writer && whole)
		whole = close_writer(capture, &capture->writer);
	if (whole)
		print_totals(capture);
	if (capture->flight.flight)
		save_flight(capture);
	if (files)
		capture_list_files(capture, 0, files);
	capture_abandon(capture);
	return capture->error ? ibtap_fail(-capture->error, "%s", capture->error_text) : 0;
}

void capture_abandon(struct capture *capture)
{
	puller_destroy(capture->puller);
	ibtap_writer_discard(capture->writer);
	error_watch_destroy(capture->errors);
	flight_file_free(&capture->flight);
	rotation_free(capture->rotation);
	capture->rotation = NULL;
	capture->errors = NULL;
	capture->first_error = NULL;
	capture->puller = NULL;
	capture->kernel = NULL;
	capture->ports = NULL;
	capture->writer = NULL;
}
