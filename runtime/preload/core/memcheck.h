/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Tells Valgrind's memcheck about the writes that it cannot see: the kernel's and the device's. */
#ifndef IBTAP_PRELOAD_CORE_MEMCHECK_H
#define IBTAP_PRELOAD_CORE_MEMCHECK_H

#include "preload/core/preload.h"

/* Never true in a build without valgrind/memcheck.h. */
extern HIDDEN bool under_memcheck;

void memcheck_start(void);
void memcheck_defined(const void *memory, size_t size);

/* The rest are called only under memcheck. A queue is a struct ibv_qp or a struct ibv_srq. */
void memcheck_qp(const struct ibv_qp *qp, bool signals_all);
void memcheck_forget(const void *queue);
void memcheck_region(const struct ibv_context *context, const struct ibtap_mr_record *record);
void memcheck_send(const struct ibv_qp *qp, const struct ibtap_send_record *record);
void memcheck_receive(const void *queue, const struct ibtap_recv_record *record);
void memcheck_refused(const void *queue, uint32_t kind, uint32_t requests);
void memcheck_completion(const struct ibv_context *context,
			 const struct ibtap_completion_record *record);

#endif
