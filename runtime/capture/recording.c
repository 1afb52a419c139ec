/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Runs a puller into a trace file or another sink. */
#include <fcntl.h>
#include "capture/recording.h"
#include "capture/filter.h"
#include "trace/packer.h"
#include "trace/words.h"
#include "util/files.h"
#include "util/hash.h"
#include "util/message.h"
#include "util/process.h"
#include "util/rdma_netlink.h"

enum {
	/* With the puller's longest sleep, an event is in the file within a quarter of a second. */
	FLUSH_MS = 200,
	/* A long pass could fill a small disk that other recordings write to as well. */
	FOLLOW_ROOM_EVERY_EVENTS = 1024,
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

static void observe(struct capture *capture, uint32_t stream, const struct ibtap_record *record)
{
	const struct ibtap_loss_record *loss = (const void *)record;

	if (record->type == IBTAP_EVENT_loss && IBTAP_HAS(loss, loss, ring) &&
	    loss->ring < ARRAY_SIZE(capture->overflowed))
		capture->overflowed[loss->ring] = true;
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

/* NULL without a file. */
static struct output *output_of(struct capture *capture)
{
	struct ibtap_writer *writer = capture->writer ?: capture->flight.writer;

	return writer ? ibtap_writer_output(writer) : NULL;
}

/* As when every rank of a job is given the same name. */
static void follow_name(struct capture *capture)
{
	const struct output *output = output_of(capture);

	if (!output || !strcmp(capture->path, "-") || !strcmp(capture->path, output->name))
		return;
	say_warning("%s belongs to another recording, so this one goes to %s", capture->path,
		    output->name);
	snprintf(capture->path, sizeof(capture->path), "%s", output->name);
}

static int flush(struct capture *capture)
{
	int error = capture->flight.writer ? flight_file_flush(&capture->flight)
		    : capture->writer	   ? ibtap_writer_flush(capture->writer)
					   : 0;

	if (error && capture->flight.size && !capture->told_flight_failed) {
		say_warning("%s; the flight recorder goes on in memory, which SIGKILL would lose",
			    ibtap_error());
		capture->told_flight_failed = true;
	}
	follow_name(capture);
	return capture->flight.size ? 0 : error;
}

static int rotate(struct capture *capture)
{
	int error = flush(capture) ?: rotation_turn(capture->rotation, &capture->writer);

	rotation_remove_surplus(capture->rotation, capture->writer);
	follow_name(capture);
	return error;
}

static __attribute__((noinline)) int write_to_part(struct capture *capture, uint32_t stream,
						   const struct ibtap_record *record)
{
	return (rotation_is_overdue(capture->rotation, capture->writer) ? rotate(capture) : 0) ?:
	       rotation_see(capture->rotation, stream, record) ?:
	       ibtap_writer_add_checked(capture->writer, stream, record);
}

static void follow_room(struct capture *capture)
{
	if (capture->rotation)
		rotation_remove_surplus(capture->rotation, capture->writer);
	if (capture->flight.writer)
		flight_file_follow_room(&capture->flight);
}

static int pass_on(struct capture *capture, uint32_t stream, const struct ibtap_record *record)
{
	capture->moves += record->side == IBTAP_SIDE_USER &&
			  (record_is_data_path(record) || record->type == IBTAP_EVENT_qp_sample);
	if (capture->rotation)
		return write_to_part(capture, stream, record);
	if (capture->other)
		return capture->other->write(capture->other, stream, record);
	return ibtap_writer_add_checked(capture->writer, stream, record);
}

static __attribute__((noinline)) int look_and_pass_on(struct capture *capture, uint32_t stream,
						      const struct ibtap_record *record)
{
	if (capture->events % FOLLOW_ROOM_EVERY_EVENTS == 0)
		follow_room(capture);
	if (!record_is_data_path(record))
		observe(capture, stream, record);
	if (capture->has_unmatched)
		capture->has_unmatched = filter_strike_matches(&capture->unmatched, record);
	if ((capture->errors && watch_for_errors(capture, record)) ||
	    (capture->slow && slow_watch_see(capture->slow, record)))
		return -ENOMEM;
	return pass_on(capture, stream, record);
}

/* Most events need no look. */
static int write_event(struct sink *sink, uint32_t stream, const struct ibtap_record *record)
{
	struct capture *capture = container_of(sink, struct capture, sink);

	if (++capture->events % FOLLOW_ROOM_EVERY_EVENTS == 0 || !record_is_data_path(record) ||
	    capture->has_unmatched || capture->errors || capture->slow)
		return look_and_pass_on(capture, stream, record);
	return pass_on(capture, stream, record);
}

static enum ibtap_side main_side(const struct capture *capture)
{
	return capture->kernel ? IBTAP_SIDE_KERNEL : IBTAP_SIDE_USER;
}

static int end_pass(struct sink *sink, uint64_t settled)
{
	struct capture *capture = container_of(sink, struct capture, sink);
	uint64_t now = ibtap_now();
	int error;

	if (capture->errors)
		capture->first_error = error_watch_judge(capture->errors, settled);
	if (capture->slow)
		capture->slow_command = slow_watch_judge(capture->slow, settled);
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
	snprintf(capture->path, sizeof(capture->path), "%s", path);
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

static int open_file(struct capture *capture, const struct destination *destination)
{
	const char *path = destination->path;
	int error = destination->folder ? destination_make_folder(path) : 0;

	if (error)
		return error;
	if (destination_is_plain(path))
		return destination_rotates(destination)
			       ? rotation_open(&capture->rotation, destination, &capture->writer)
			       : flight_file_open(&capture->flight, destination);
	if (destination->flight_size)
		return ibtap_fail(EINVAL, "--flight saves to a plain file, and %s is none", path);
	if (destination_rotates(destination))
		return ibtap_fail(EINVAL, "--rotate renames a plain file, and %s is none", path);
	return ibtap_writer_open_recording(&capture->writer, path, &(struct recording_file){ 0 });
}

int capture_open(struct capture *capture, const struct destination *destination,
		 const struct capture_filter *filter)
{
	int error;

	*capture = (struct capture){ 0 };
	error = open_file(capture, destination);
	capture->other = capture->flight.flight;
	return finish_opening(capture, error, destination->path, filter);
}

int capture_open_sink(struct capture *capture, struct sink *sink)
{
	*capture = (struct capture){ .other = sink };
	return finish_opening(capture, 0, "", NULL);
}

void capture_list_files(const struct capture *capture, uint64_t since, struct words *paths)
{
	if (capture->rotation)
		rotation_list(capture->rotation, since, paths);
	words_add(paths, "%s", capture->path);
}

int capture_open_session(void *capture, const char *path)
{
	return kernel_source_attach(&((struct capture *)capture)->kernel,
				    ((struct capture *)capture)->puller, path);
}

void capture_tell_viewpoint(struct capture *capture, bool is_inspection)
{
	bool is_contained = !is_in_hosts_pid_namespace();
	union ibtap_any_record record;

	capture->is_inspection = is_inspection;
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
	    log_source_add(capture->puller, side,
			   capture->kernel || capture->is_inspection ? ts : 0) ||
	    (capture->kernel && (nvme_path_source_add(capture->puller, NVME_SYSFS, ts) ||
				 inventory_objects(capture->puller, capture->kernel, ts))))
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
			 path_is_file(capture->path)
				 ? "; the recording ends here, and what was written is kept"
				 : "");
	}
	return !error;
}

static void tell_no_room(struct capture *capture)
{
	if (!capture->told_no_room)
		puller_notice(
			capture->puller, main_side(capture), NULL, IBTAP_NOTICE_CUT,
			"only the newest events are kept: recordings take at most half of the disk space that was free at their start");
	capture->told_no_room = true;
}

static void tell_disk_full(struct capture *capture)
{
	const struct output *output = output_of(capture);
	bool is_full = output && output->backlog_size;

	if (is_full && !capture->told_disk_full)
		say_warning("the disk of %s is full; events wait in memory until it has space",
			    capture->path);
	capture->told_disk_full |= is_full;
}

static int keep_within_room(struct capture *capture)
{
	struct flight_file *file = &capture->flight;
	int error = 0;

	follow_room(capture);
	if (flight_file_is_full(file))
		error = flush(capture);
	if (capture->rotation ? rotation_has_lacked_room(capture->rotation) : file->has_lacked_room)
		tell_no_room(capture);
	tell_disk_full(capture);
	return error;
}

bool capture_step(struct capture *capture)
{
	int error = puller_step(capture->puller);

	if (!error && capture->rotation && rotation_is_due(capture->rotation, capture->writer))
		error = rotate(capture);
	return went_well(capture, error ?: keep_within_room(capture));
}

int capture_snapshot(struct capture *capture)
{
	char *name;
	int error;

	if (!capture->flight.size) {
		say_note("SIGUSR1 saves a snapshot only with --flight");
		return 0;
	}
	puller_catch_up(capture->puller);
	destination_make_folder(capture->path);
	name = output_free_name(capture->path, "");
	error = name ? flight_file_snapshot(&capture->flight, name) : -ENOMEM;
	if (!error)
		say_note("saved a snapshot of %s as %s", capture->path, name);
	free(name);
	return error;
}

static int close_file(struct capture *capture)
{
	struct ibtap_writer **writer = capture->writer ? &capture->writer : &capture->flight.writer;
	int file, error;

	if (capture->writer)
		ibtap_writer_flush(capture->writer);
	else
		flight_file_finish(&capture->flight);
	follow_name(capture);
	file = output_of(capture)->is_plain ? fcntl(output_of(capture)->fd, F_DUPFD_CLOEXEC, 3)
					    : -1;
	error = ibtap_writer_close(*writer);
	*writer = NULL;
	if (file < 0)
		return error;
	error = error ?: destination_confirm(capture->path, file);
	close(file);
	return error;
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
	bool in_file = *capture->path && !capture->flight.size;

	say_note("%" PRIu64 " events%s%s%s, %" PRIu64 " lost, %" PRIu64 " calls skipped",
		 totals->events, in_file ? " in " : "", in_file ? capture->path : "",
		 capture->rotation ? " and its older parts" : "", totals->lost, totals->skipped);
	if (capture->overflowed[IBTAP_RING_DATA])
		say_warning(
			"the rings overflowed: make them larger (--buffer-size, or ibtap_buffer_size for a script), or filter");
	if (capture->overflowed[IBTAP_RING_QUEUE])
		say_warning(
			"a program refilled its own queues before they were read: give it deeper queues, as with UCX_RC_TX_QUEUE_LEN, or use --through-verbs");
	if (capture->overflowed[IBTAP_RING_CONTROL])
		say_warning(
			"the rings of control events overflowed: they grow to an eighth of --buffer-size (ibtap_buffer_size for a script), so give that 128M or more");
}

int capture_close(struct capture *capture, struct words *files)
{
	bool whole =
		went_well(capture, puller_finish(capture->puller) ?: keep_within_room(capture));

	tell_unmatched(capture);
	if (*capture->path && whole)
		whole = went_well(capture, close_file(capture));
	if (whole)
		print_totals(capture);
	if (whole && (capture->flight.size || capture->flight.dropped))
		say_note("saved the latest events in %s; %" PRIu64 " older ones show there as lost",
			 capture->path, capture->flight.dropped);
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
	slow_watch_destroy(capture->slow);
	flight_file_free(&capture->flight);
	rotation_free(capture->rotation);
	capture->rotation = NULL;
	capture->errors = NULL;
	capture->first_error = NULL;
	capture->slow = NULL;
	capture->slow_command = NULL;
	capture->puller = NULL;
	capture->kernel = NULL;
	capture->ports = NULL;
	capture->writer = NULL;
}
