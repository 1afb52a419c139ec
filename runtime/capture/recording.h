/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What `pull` and `record` share: a puller, where its events go, and what the user is told. */
#ifndef IBTAP_CAPTURE_RECORDING_H
#define IBTAP_CAPTURE_RECORDING_H

#include "capture/error_watch.h"
#include "capture/flight/flight_file.h"
#include "capture/flight/rotation.h"
#include "capture/inventory.h"
#include "capture/slow_watch.h"

enum {
	NOTICES_SHOWN_MAX = 20
};

struct capture {
	struct sink sink;
	struct puller *puller;
	struct kernel_source *kernel;
	struct port_source *ports;
	char path[PATH_MAX]; /* the name that the file has taken; empty without a file */
	/*
	 * Events go to one plain file, to a writer of parts or of a stream, or to some other sink.
	 */
	struct flight_file flight; /* with one, `other` is its flight recorder */
	struct ibtap_writer *writer;
	struct rotation *rotation; /* of `writer`; or NULL */
	struct sink *other;
	struct capture_filter unmatched;
	bool has_unmatched, is_inspection;
	bool overflowed[IBTAP_RING_QUEUE + 1];
	/* Optional. */
	struct error_watch *errors;
	const struct ibtap_record *first_error;
	struct slow_watch *slow;
	const struct ibtap_command_record *slow_command;
	uint64_t flushed_at;
	uint64_t events;
	uint64_t moves; /* records of programs' traffic so far */
	unsigned int notices_shown;
	uint64_t shown_texts[NOTICES_SHOWN_MAX]; /* their hashes */
	bool told_flight_failed, told_no_room, told_disk_full;
	int error; /* the first, and its text */
	char error_text[1024];
};

/* Errors follow ibtap.h. */

/* A file that is already there stays until the first step. */
int capture_open(struct capture *capture, const struct destination *destination,
		 const struct capture_filter *filter);
/* Events go to the sink, and to no file. */
int capture_open_sink(struct capture *capture, struct sink *sink);
/* Adds its files that hold events since that time, oldest first. */
void capture_list_files(const struct capture *capture, uint64_t since, struct words *paths);
/* For the recorder's open_session. */
int capture_open_session(void *capture, const char *path);
/* Before any process: says how the file is made, unless that is by recording on the host. */
void capture_tell_viewpoint(struct capture *capture, bool is_inspection);
/* Records what is there already: ports, GIDs, and with the kernel side its objects. */
void capture_take_inventory(struct capture *capture);
/* Gives the file its name, ahead of the first step. A failure shows in that step. */
void capture_publish(struct capture *capture);
/* False once nothing more can be written. capture_close then gives the reason. */
bool capture_step(struct capture *capture);
/* Saves the flight recorder under a numbered name. */
int capture_snapshot(struct capture *capture);
/* The last drain, the totals and the closing line. `files`, unless NULL, gets those that are kept.
 */
int capture_close(struct capture *capture, struct words *files);
/* For a recording that did not start: leaves no file. */
void capture_abandon(struct capture *capture);

#endif
