/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The recorder's side of the preloaded library: takes rings from programs, and drains them. */
#ifndef IBTAP_USER_SOURCE_H
#define IBTAP_USER_SOURCE_H

#include "abi/records.h"

/* An empty list lets everything pass. The lists must outlive the source. */
struct user_filter {
	const char *const *devices, *const *owners;
	const uint32_t *pids, *qps;
	size_t device_count, owner_count, pid_count, qp_count;
	bool control_only;
};

struct user_options {
	uint32_t buffer_size; /* of each thread's data ring; 0 for the default */
	struct user_filter filter;
	/* Takes checked records, laid end to end, all from one ring or from the source itself. */
	void (*emit)(void *data, const void *records, size_t length);
	/* Takes a line for stderr. Each is in the trace too, as a notice. */
	void (*warn)(void *data, const char *text);
	void *data;
};

struct user_source;

/* Returns NULL, with the cause in error. */
struct user_source *user_source_create(const struct user_options *options, char *error,
				       size_t error_size);

/* "NAME=value" strings, then NULL, to putenv for COMMAND. An existing LD_PRELOAD is kept. */
char *const *user_source_environment(const struct user_source *source);

/* Gives a notice if the loader will not preload into this command: a static or setuid one. */
void user_source_check_command(struct user_source *source, const char *command);

/* Readable when a program has a new ring, or has ended. Rings themselves must be polled. */
int user_source_fd(const struct user_source *source);

/* Emits what has come. Never waits. Returns how full the fullest ring was, from 0 to 100. */
unsigned int user_source_drain(struct user_source *source);

/* Drains for the last time, and emits the symbols. Programs that still run are unharmed. */
void user_source_finish(struct user_source *source);

void user_source_destroy(struct user_source *source);

#endif
