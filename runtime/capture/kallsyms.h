/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Names the kernel's code addresses, as `symbol` records, soon after each is first seen. */
#ifndef IBTAP_CAPTURE_KALLSYMS_H
#define IBTAP_CAPTURE_KALLSYMS_H

#include "capture/puller.h"

struct kallsyms;

/*
 * `proc` is the folder that holds kallsyms and modules, and must outlive the result. No event is
 * before `start`.
 */
struct kallsyms *kallsyms_create(const char *proc, uint64_t start);
void kallsyms_destroy(struct kallsyms *kallsyms);

/* Notes the record's CODE fields and its stack. */
void kallsyms_see(struct kallsyms *kallsyms, const struct ibtap_record *record);
/* Does a millisecond or so of the work, so that rings do not wait for it. True if more is left. */
bool kallsyms_work(struct kallsyms *kallsyms, struct puller *puller);

#endif
