/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Waits for the first real error among events that come from several rings, in turns. */
#ifndef IBTAP_CAPTURE_ERROR_WATCH_H
#define IBTAP_CAPTURE_ERROR_WATCH_H

#include "trace/schema.h"

struct error_watch;

struct error_watch *error_watch_create(void);
void error_watch_destroy(struct error_watch *watch);

int error_watch_see(struct error_watch *watch, const struct ibtap_record *record);
/* Judges what is older than `settled`. Returns the first real error, once there is one. */
const struct ibtap_record *error_watch_judge(struct error_watch *watch, uint64_t settled);
/* Whether it has seen what is, or may yet prove to be, a real error. */
bool error_watch_is_uneasy(const struct error_watch *watch);

#endif
