/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Waits for a storage command that takes longer than a limit, whether or not it is ever answered.
 */
#ifndef IBTAP_CAPTURE_SLOW_WATCH_H
#define IBTAP_CAPTURE_SLOW_WATCH_H

#include "trace/schema.h"

struct slow_watch;

struct slow_watch *slow_watch_create(uint64_t limit_ns);
void slow_watch_destroy(struct slow_watch *watch);

int slow_watch_see(struct slow_watch *watch, const struct ibtap_record *record);
/*
 * Judges what is older than `settled`. Once there is such a command, returns it as a
 * command_existing, since the flight recorder may have let its start go.
 */
const struct ibtap_command_record *slow_watch_judge(struct slow_watch *watch, uint64_t settled);

#endif
