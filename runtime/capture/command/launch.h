/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What `record` and `stat` need to run a command with the library preloaded. */
#ifndef IBTAP_CAPTURE_COMMAND_LAUNCH_H
#define IBTAP_CAPTURE_COMMAND_LAUNCH_H

#include "trace/schema.h"

enum {
	PRELOAD_SETTINGS = 2
};

/* To follow the command's name, when SIGSYS has ended it. */
#define SIGSYS_EXPLANATION                                                                  \
	"was killed by SIGSYS: a seccomp filter forbade a system call, perhaps one of the " \
	"preloaded library's. programs.md lists those; under systemd, allow them with "     \
	"SystemCallFilter=@system-service"
/* To follow "process 7 ". */
#define SURVIVOR_EXPLANATION                                                                \
	"outlives the command, and what it does from now on is not seen; keep a daemon in " \
	"the foreground"

/* Fills so many "NAME=value" strings, to be freed, that load the library with no puller. */
int preload_settings(char **variables);
/* Why the loader will leave the library out of this command, as in "is setuid"; or NULL. */
const char *preload_obstacle(const char *command);
/* Likewise, for a running process that lacks the library. Never NULL. */
const char *why_not_preloaded(uint32_t pid);

/*
 * Calls `found` for each process that started after ours, with this "NAME=value" in its
 * environment.
 */
void find_survivors(const char *setting,
		    void (*found)(void *data, const struct ibtap_origin *origin), void *data);
/* The value that the process was started with, to be freed; or NULL. */
char *process_variable(uint32_t pid, const char *name);
/* Whether the process was started with this "NAME=value". */
bool process_has_setting(uint32_t pid, const char *setting);
/* The pid, with the process's name as its owner. */
struct ibtap_origin process_origin(uint32_t pid);

#endif
