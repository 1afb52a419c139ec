/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What Valgrind's memcheck and record --check-memory need: each request, and each MR. */
#ifndef IBTAP_PRELOAD_CHECKING_CHECKING_H
#define IBTAP_PRELOAD_CHECKING_CHECKING_H

#include "preload/core/emit.h"

extern HIDDEN bool is_checking;

/* For each device that is opened. */
void checking_start(void);

/* The rest are called only if is_checking. A queue is a struct ibv_qp or a struct ibv_srq. */
void check_qp(const struct ibv_qp *qp, bool signals_all);
void check_forget(const void *queue);
void check_region(const struct ibv_context *context, const struct ibtap_mr_record *record);
void check_send(const struct ibv_qp *qp, const struct ibtap_send_record *record);
void check_receive(const struct ibv_context *context, const void *queue,
		   const struct ibtap_recv_record *record);
/* After the call's check_send or check_receive, once the thread has left its ring. */
void check_posted(const void *queue);
void check_refused(const void *queue, uint32_t kind, uint32_t requests);
/* Before the poll's completions are recorded. There may be none. */
void check_poll(const struct ibv_context *context, const struct ibv_wc *wc, int found);

#endif
