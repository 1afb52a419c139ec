/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The puller's side of the preloaded library: a source that takes rings from programs. */
#ifndef IBTAP_CAPTURE_USER_USER_SOURCE_H
#define IBTAP_CAPTURE_USER_USER_SOURCE_H

#include "capture/puller.h"

enum user_purpose {
	USER_RECORDS_COMMAND,
	USER_RECORDS_RUNNING,
	USER_OBSERVES,
};

struct user_options {
	uint32_t buffer_size; /* of each thread's data ring; 0 for the default */
	bool control_only, no_stacks, checks_memory, through_verbs, with_arguments;
	enum user_purpose purpose;
};

struct user_source;

/* Adds a source to the puller, which owns it. Errors follow ibtap.h. */
int user_source_add(struct puller *puller, const struct user_options *options,
		    struct user_source **source);

/*
 * For a process that is already running. The first records it, and fails with -ENOENT if the
 * library is not in it. The second only looks from outside. An error's words fit after "process 7
 * ".
 */
int user_source_invite(struct user_source *source, uint32_t pid);
int user_source_observe(struct user_source *source, uint32_t pid);
bool user_source_has_programs(const struct user_source *source);
/* Whether one of its programs reads or writes files, as of the latest look. */
bool user_source_sees_file_io(const struct user_source *source);

/* "NAME=value" strings, then NULL, to putenv for COMMAND. An existing LD_PRELOAD is kept. */
char *const *user_source_environment(const struct user_source *source);

/* Gives a notice if the loader will not preload into this command: a static or setuid one. */
void user_source_check_command(struct user_source *source, const char *command);
/* Gives notices of what the command has left running, and of SIGSYS. `status` is a shell's. */
void user_source_command_ended(struct user_source *source, const char *command, int status);

#endif
