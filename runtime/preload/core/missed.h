/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Tells ibtap of a program that is not recorded or counted. See abi/missed.h. */
#ifndef IBTAP_PRELOAD_CORE_MISSED_H
#define IBTAP_PRELOAD_CORE_MISSED_H

#include "preload/core/preload.h"

#include "abi/missed.h"

/* Never waits. `calls` is 0 for the first report of a kind. */
void report_miss(enum ibtap_miss miss, int error, uint64_t calls);

/* True only if the ibtap that started this program still runs. */
bool ibtap_is_alive(void);

#endif
