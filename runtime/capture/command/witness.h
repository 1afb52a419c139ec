/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * What the stand-in tells the witness, a small program beside COMMAND. A signal that ibtap gets
 * may have gone to ibtap alone, or to its process group or its whole cgroup, and so to COMMAND as
 * well. The witness sees the second kind too, and passes on only what COMMAND has not had.
 *
 * It is a program of its own, so that `pkill ibtap` and `pidof ibtap` miss it as they miss COMMAND.
 * Its arguments are the stand-in's pid, COMMAND's pid and then COMMAND's own, so that `pkill -f`
 * finds both or neither. It starts with every signal blocked, reads these reports from stdin, and
 * ends when that does.
 */
#ifndef IBTAP_CAPTURE_COMMAND_WITNESS_H
#define IBTAP_CAPTURE_COMMAND_WITNESS_H

#include <signal.h>
#include <stdbool.h>

#define WITNESS_FILE "signal-witness"

struct signal_report {
	int number;
	bool is_queued; /* with `value`, by sigqueue */
	bool is_from_command;
	bool is_ibtaps; /* if it came to ibtap alone */
	union sigval value;
};

static inline bool is_stop_signal(int number)
{
	return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

#endif
