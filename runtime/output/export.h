/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Traces in the formats of other viewers. Errors follow ibtap.h. */
#ifndef IBTAP_OUTPUT_EXPORT_H
#define IBTAP_OUTPUT_EXPORT_H

#include "trace/ibtap.h"

int export_ctf(const char *folder, struct ibtap_reader *reader);
int export_trace_event(const char *path, const char *const *traces, unsigned int count);

#endif
