/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The recorder's side of the preloaded library: a source that takes rings from programs. */
#ifndef IBTAP_USER_SOURCE_H
#define IBTAP_USER_SOURCE_H

#include "trace/puller.h"

struct user_options {
	uint32_t buffer_size; /* of each thread's data ring; 0 for the default */
	bool control_only;
};

struct user_source;

/* Adds a source to the puller, which owns it. Errors follow ibtap.h. */
int user_source_add(struct puller *puller, const struct user_options *options,
		    struct user_source **source);

/* "NAME=value" strings, then NULL, to putenv for COMMAND. An existing LD_PRELOAD is kept. */
char *const *user_source_environment(const struct user_source *source);

/* Gives a notice if the loader will not preload into this command: a static or setuid one. */
void user_source_check_command(struct user_source *source, const char *command);

enum {
	PRELOAD_SETTINGS = 2
};

/* Fills so many "NAME=value" strings, to be freed, that load the library with no recorder. */
int preload_settings(char **variables);
/* Why the loader will leave the library out of this command, as in "is setuid"; or NULL. */
const char *preload_obstacle(const char *command);

#endif
