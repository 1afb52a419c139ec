/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Signals, and the COMMAND that a verb runs. */
#ifndef IBTAP_CAPTURE_COMMAND_COMMAND_H
#define IBTAP_CAPTURE_COMMAND_COMMAND_H

#include <signal.h>
#include <stdbool.h>

/* The first signal that asked for an end, or 0. A verb that runs a command ends when that does. */
extern volatile sig_atomic_t stop_signal;
/* Set by SIGUSR1, unless that is the command's; the verb clears it. */
extern volatile sig_atomic_t snapshot_asked;

/*
 * SIGINT, SIGTERM, SIGHUP and SIGQUIT set stop_signal. A closed pipe or a limit on file size
 * becomes an error of the write.
 */
void signals_catch(void);

/*
 * Starts the one command, with our stdio, the signals that we were started with, and these
 * "NAME=value" strings, which may be NULL. From then on every signal that we get reaches it once;
 * but with `takes_snapshots`, SIGUSR1 to us alone does not. Errors follow ibtap.h; -ENOPKG
 * means that one of our own files is missing.
 */
int traced_command_start(char *const *argv, char *const *environment, bool takes_snapshots);
/* Its exit status, or 128 and its signal; -1 if it still runs and `wait` is false. */
int traced_command_status(bool wait);
/* As waitpid gave it, if this was the command and the call above has seen it end; or -1. */
int traced_command_wait_status(pid_t pid);

#endif
