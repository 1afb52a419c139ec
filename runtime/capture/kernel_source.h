/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The source of a kernel session's events: a script that calls ib_trace(), or the recorder. */
#ifndef IBTAP_CAPTURE_KERNEL_SOURCE_H
#define IBTAP_CAPTURE_KERNEL_SOURCE_H

#include "capture/puller.h"

struct kernel_source;

/* Adds the source to the puller, which owns it. -EAGAIN: the session is not armed yet. */
int kernel_source_attach(struct kernel_source **source, struct puller *puller, const char *path);
enum ibtap_session_state kernel_source_state(const struct kernel_source *source);

/* A time before every event that is still to be pulled. */
uint64_t kernel_source_start(const struct kernel_source *source);
/* Shows the control records that wait in the rings, and leaves them there. */
void kernel_source_peek(const struct kernel_source *source,
			void (*visit)(const struct ibtap_record *record, void *data), void *data);
/* Takes the next record that the recorder has made of a QP while this process had it listed. */
bool kernel_source_next_surveyed(struct kernel_source *source, union ibtap_any_record *record);

#endif
