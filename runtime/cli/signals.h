/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Signals, and the COMMAND that a verb runs. */
#ifndef IBTAP_CLI_SIGNALS_H
#define IBTAP_CLI_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* The signal that asked for an end while no command ran, or 0. */
extern volatile sig_atomic_t stop_signal;
/* Set by SIGUSR1; the verb clears it. */
extern volatile sig_atomic_t snapshot_asked;

/*
 * SIGINT, SIGTERM, SIGHUP and SIGQUIT go to the command if there is one, and else set stop_signal.
 * A closed pipe or a limit on file size becomes an error of the write.
 */
void signals_catch(void);

/*
 * Starts the one command, with our stdio, the signals that we were started with, and these
 * "NAME=value" strings, which may be NULL. Returns 0, or says why not and returns 126 or 127.
 */
int traced_command_start(char *const *argv, char *const *environment);
/* Its exit status, or 128 and its signal; -1 if it still runs and `wait` is false. */
int traced_command_status(bool wait);

#endif
