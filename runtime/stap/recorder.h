/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The life of the kernel recorder. Whatever fails here says why on stderr, with the fix. */
#ifndef IBTAP_STAP_RECORDER_H
#define IBTAP_STAP_RECORDER_H

#include <signal.h>
#include "stap/checks.h"
#include "util/process.h"

struct recorder;

struct recorder_options {
	/* A file from `ibtap build -o`, or NULL for the cached recorder, compiled if need be. */
	const char *module;
	const char *attach; /* "direct", "probes", or NULL for the recorder's choice */
	/* More module parameters, each "name=value". ibtap_owner_pid is added. */
	struct words parameters;
	/* If not, a recorder that cannot start is left out, and that is no failure. */
	bool is_required;
	/* Without a `module`: if the cache has no recorder, it is left out and not compiled. */
	bool is_ready_made;
	/*
	 * May be NULL. Once a signal handler sets it, the start is given up without a message, and
	 * it is no failure if the recorder ends by itself.
	 */
	const volatile sig_atomic_t *cancelled;
	/* Is given the armed session's file. Its errors follow ibtap.h. */
	int (*open_session)(void *data, const char *path);
	void *data;
};

enum {
	LEFT_OUT_SIZE = 512
};

/* Looks, quickly and silently, for what would keep the recorder from starting. */
bool recorder_may_start(struct toolchain *tools, const char *module, struct verdict *verdict);

/*
 * Returns 0 once the session is armed and open; or 0 with *recorder NULL and the reason in
 * `left_out`; or -1. The recorder unloads when the calling thread dies, so call this from the main
 * one. It has a child process: never wait for "any child" while it runs.
 */
int recorder_start(struct recorder **recorder, const struct recorder_options *options,
		   char left_out[LEFT_OUT_SIZE]);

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
