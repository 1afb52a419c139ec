/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The life of the kernel recorder. Whatever fails here says why on stderr, with the cure. */
#ifndef IBTAP_STAP_RECORDER_H
#define IBTAP_STAP_RECORDER_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

struct recorder;

struct recorder_options {
	/* A file from `ibtap build -o`, or NULL for the cached recorder, compiled if need be. */
	const char *module;
	/* Module parameters, each "name=value". ibtap_owner_pid is added. */
	const char *const *parameters;
	size_t parameter_count;
	/*
	 * May be NULL. Once a signal handler sets it, the start is given up without a message, and
	 * it is no failure if the recorder ends by itself.
	 */
	const volatile sig_atomic_t *cancelled;
};

/*
 * Says, quickly and silently, why recorder_start() cannot work here, and the cure.
 * NULL if nothing is known against it. The text lasts until the next call.
 */
const char *recorder_obstacle(const struct recorder_options *options);

/*
 * Returns once the session is armed, or NULL. The recorder unloads when the calling thread dies, so
 * call this from the main one. It has a child process: never wait for "any child" while it runs.
 */
struct recorder *recorder_start(const struct recorder_options *options);

/* "/proc/ibtap-MODULE" */
const char *recorder_session_path(const struct recorder *recorder);

/* Poll it for POLLIN. It wakes when the recorder warns or dies: call recorder_alive() then. */
int recorder_fd(const struct recorder *recorder);

/* Passes pending warnings to stderr, and never waits. After false, call recorder_stop(). */
bool recorder_alive(struct recorder *recorder);

/*
 * Stops the recorder, waits until its module is gone, and frees it. A mapping of the session stays
 * valid, so drain once more afterwards. Returns 0, or -1 if the recorder had failed or been killed,
 * or cannot be unloaded. Takes NULL.
 */
int recorder_stop(struct recorder *recorder);

#endif
