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
 * For a verb that will run a command, before it opens anything. It returns in a child. The first
 * process becomes the stand-in of stand_in.h, and ends as the command does, whatever the verb
 * returns. With `takes_snapshots`, SIGUSR1 also sets snapshot_asked. Errors follow ibtap.h.
 */
int traced_command_prepare(char *const *argv, bool takes_snapshots);
/*
 * Starts the command, with our stdio, the signals that we were started with, and these "NAME=value"
 * strings, which may be NULL. We then leave its process group, so that we can finish our work after
 * a launcher has killed that group.
 */
int traced_command_start(char *const *environment);
/* Whether the command has ended, or runs on after the stand-in was killed. */
bool traced_command_is_over(void);
/* Returns once it is over. */
void traced_command_await(void);
/* Its exit status, or 128 and its signal; -1 until traced_command_is_over has seen it end. */
int traced_command_status(void);
/* Likewise, but as waitpid gave it; -1 if this process was not the command. */
int traced_command_wait_status(pid_t pid);

#endif
