/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Tells when a program looks for RDMA and finds none. */
#ifndef IBTAP_PRELOAD_CORE_NO_RDMA_H
#define IBTAP_PRELOAD_CORE_NO_RDMA_H

#include "preload/core/emit.h"

/* Before each dlopen. */
void note_library_search(const char *path, int flags);
/* When libibverbs begins to look for devices. Returns whether it is known to find none. */
bool note_device_search(const struct frame *caller);

#endif
