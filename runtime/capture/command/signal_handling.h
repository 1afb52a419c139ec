/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Whether another process is ready for a signal. */
#ifndef IBTAP_CAPTURE_COMMAND_SIGNAL_HANDLING_H
#define IBTAP_CAPTURE_COMMAND_SIGNAL_HANDLING_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * Whether it handles the signal, keeps it blocked, or waits for it. May take a tenth of a second.
 */
bool process_expects_signal(pid_t pid, int number);

#endif
