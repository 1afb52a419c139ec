/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Runs a puller into a trace file or another sink. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include "cli/capture.h"
#include "trace/filter.h"
#include "trace/flight.h"
#include "trace/packer.h"

enum {
	/* With the puller's longest sleep, an event is in the file within a quarter of a second. */
	FLUSH_MS = 200,
	NOTICES_SHOWN_MAX = 20,
};

/* The kernel's notices reach stderr through staprun. */
static void show_notice(struct capture *capture, const struct ibtap_notice_record *notice)
{
	char text[4 * IBTAP_TEXT_MAX + 1];

	if (notice->kind == IBTAP_NOTICE_FILTERED || capture->notices_shown > NOTICES_SHOWN_MAX)
		return;
	if (capture->notices_shown++ == NOTICES_SHOWN_MAX)
		cli_warn("further notices are in the trace only");
	else
		cli_warn("%s",
			 cli_safe_text(text, sizeof(text), notice->text, IBTAP_TAIL_BYTES(notice)));
}

static __attribute__((noinline)) void observe(struct capture *capture, uint32_t stream,
					      const struct ibtap_record *record)
{
	if (record->type == IBTAP_EVENT_notice && !stream_is_cpu(stream))
		show_notice(capture, (const void *)record);
	if (capture->ports)
		port_source_see(capture->ports, record);
}

static int watch_for_errors(struct capture *capture, const struct ibtap_record *record)
{
	int error = error_watch_see(capture->errors, record);

	if (capture->other_is_flight)
		flight_hold(capture->other, error_watch_is_uneasy(capture->errors));
	return error;
}

static int write_event(struct sink *sink, uint32_t stream, const struct ibtap_record *record)
{
	struct capture *capture = container_of(sink, struct capture, sink);

	if (!record_is_data_path(record))
		observe(capture, stream, record);
	if (capture->errors && watch_for_errors(capture, record))
		return -ENOMEM;
	if (capture->other)
		return capture->other->write(capture->other, stream, record);
	return ibtap_writer_add_checked(capture->writer, stream, record);
}

static int end_pass(struct sink *sink, uint64_t settled)
{
	struct capture *capture = container_of(sink, struct capture, sink);
	uint64_t now = ibtap_now();

	if (capture->errors)
		capture->first_error = error_watch_judge(capture->errors, settled);
	if (capture->other)
		return capture->other->tick(capture->other, settled);
	if (now - capture->flushed_at < FLUSH_MS * NS_PER_MS)
		return 0;
	capture->flushed_at = now;
	return ibtap_writer_flush(capture->writer);
}

int capture_open(struct capture *capture, const char *path, struct sink *other,
		 const struct capture_filter *filter)
{
	*capture =
		(struct capture){ .sink = { write_event, end_pass }, .path = path, .other = other };
	if ((other || !ibtap_writer_open(&capture->writer, path, NULL)) &&
	    !puller_create(&capture->puller, &capture->sink, filter))
		return CLI_OK;
	cli_error("%s", ibtap_error());
	capture_abandon(capture);
	return CLI_FAILED;
}

int capture_open_flight(struct capture *capture, const char *path, size_t size,
			const struct capture_filter *filter)
{
	struct ibtap_writer *trial;
	struct sink *flight;
	struct stat status;

	/* Better to learn now than in a week that the file cannot be written. */
	if (!strcmp(path, "-") || (!stat(path, &status) && !S_ISREG(status.st_mode)))
		return cli_error("--flight saves to a plain file, and %s is none", path);
	if (ibtap_writer_open(&trial, path, NULL))
		return cli_error("%s", ibtap_error());
	ibtap_writer_discard(trial);
	flight = flight_create(size);
	if (!flight)
		return cli_error("out of memory");
	if (capture_open(capture, path, flight, filter)) {
		flight_destroy(flight);
		return CLI_FAILED;
	}
	capture->other_is_flight = true;
	return CLI_OK;
}

void capture_take_inventory(struct capture *capture)
{
	enum ibtap_side side = capture->kernel ? IBTAP_SIDE_KERNEL : IBTAP_SIDE_USER;
	uint64_t ts = capture->kernel ? kernel_source_start(capture->kernel) : ibtap_now();

	if (port_source_add(&capture->ports, capture->puller, INVENTORY_SYSFS, side, ts) ||
	    (capture->kernel && inventory_objects(capture->puller, capture->kernel, ts)))
		puller_notice(capture->puller, side, NULL, IBTAP_NOTICE_LEFT_OUT,
			      "what was there before the recording is left out: %s", ibtap_error());
}

void capture_publish(struct capture *capture)
{
	if (capture->writer)
		ibtap_writer_flush(capture->writer);
}

static bool went_well(struct capture *capture, int error)
{
	/* Whoever read our printed events has seen enough. */
	if (error == -EPIPE && !capture->path)
		return false;
	if (error && !capture->failed) {
		capture->failed = true;
		cli_error("%s%s", ibtap_error(),
			  capture->writer
				  ? "; the recording ends here, and what was written is kept"
				  : "");
	}
	return !error;
}

bool capture_step(struct capture *capture)
{
	return went_well(capture, puller_step(capture->puller));
}

/* trace.ibt gives trace.1.ibt, or the first such name that is free. */
static void name_snapshot(const char *path, char *name, size_t size)
{
	size_t stem = strlen(path);
	struct stat status;

	if (stem > 4 && !strcmp(path + stem - 4, ".ibt"))
		stem -= 4;
	for (unsigned int number = 1; number == 1 || !lstat(name, &status); number++)
		if ((size_t)snprintf(name, size, "%.*s.%u%s", (int)stem, path, number,
				     path + stem) >= size)
			break;
}

void capture_snapshot(struct capture *capture)
{
	char name[PATH_MAX];
	uint64_t dropped;
	int error;

	if (!capture->other_is_flight) {
		cli_note("SIGUSR1 saves a snapshot only with --flight");
		return;
	}
	puller_catch_up(capture->puller);
	name_snapshot(capture->path, name, sizeof(name));
	error = flight_save(capture->other, capture->path, &dropped);
	if (!error && linkat(AT_FDCWD, capture->path, AT_FDCWD, name, AT_SYMLINK_FOLLOW))
		error = flight_save(capture->other, name, &dropped);
	if (error)
		cli_error("no snapshot, and the recording goes on: %s", ibtap_error());
	else
		cli_note("saved a snapshot in %s, and keeping it as %s", capture->path, name);
}

static void save_flight(struct capture *capture)
{
	uint64_t dropped;

	if (went_well(capture, flight_save(capture->other, capture->path, &dropped)))
		cli_note("saved the latest events in %s; %" PRIu64 " older ones show there as lost",
			 capture->path, dropped);
}

static void print_totals(const struct capture *capture)
{
	const struct ibtap_totals *totals = puller_totals(capture->puller);
	bool in_file = !capture->other;

	cli_note("%" PRIu64 " events%s%s, %" PRIu64 " lost, %" PRIu64 " calls skipped",
		 totals->events, in_file ? " in " : "", in_file ? capture->path : "", totals->lost,
		 totals->skipped);
	if (totals->lost)
		cli_warn(
			"the rings overflowed: make them larger (--buffer-size, or ibtap_buffer_size for a script), or filter");
}

int capture_close(struct capture *capture)
{
	bool whole = went_well(capture, puller_finish(capture->puller));

	if (capture->writer && whole) {
		whole = went_well(capture, ibtap_writer_close(capture->writer));
		capture->writer = NULL;
	}
	if (whole)
		print_totals(capture);
	if (capture->other_is_flight)
		save_flight(capture);
	capture_abandon(capture);
	return capture->failed ? CLI_FAILED : CLI_OK;
}

void capture_abandon(struct capture *capture)
{
	puller_destroy(capture->puller);
	ibtap_writer_discard(capture->writer);
	error_watch_destroy(capture->errors);
	if (capture->other_is_flight)
		flight_destroy(capture->other);
	capture->other_is_flight = false;
	capture->errors = NULL;
	capture->first_error = NULL;
	capture->puller = NULL;
	capture->kernel = NULL;
	capture->ports = NULL;
	capture->writer = NULL;
}
