/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The kernel's RDMA headers, with _IB_MISSING for each enumerator that this kernel lacks.
 *
 * Vendors backport, so a version number says nothing, and #ifdef cannot see an enumerator. So each
 * newer name is first made a macro that removes itself when the headers mention it.
 */
#ifndef IBTAP_KERNEL_HEADERS_H
#define IBTAP_KERNEL_HEADERS_H

/* clang-format off */
#pragma push_macro("IB_WR_FLUSH")
#define IB_WR_FLUSH _Pragma("pop_macro(\"IB_WR_FLUSH\")") IB_WR_FLUSH
#pragma push_macro("IB_WR_ATOMIC_WRITE")
#define IB_WR_ATOMIC_WRITE _Pragma("pop_macro(\"IB_WR_ATOMIC_WRITE\")") IB_WR_ATOMIC_WRITE
#pragma push_macro("IB_WC_FLUSH")
#define IB_WC_FLUSH _Pragma("pop_macro(\"IB_WC_FLUSH\")") IB_WC_FLUSH
#pragma push_macro("IB_WC_ATOMIC_WRITE")
#define IB_WC_ATOMIC_WRITE _Pragma("pop_macro(\"IB_WC_ATOMIC_WRITE\")") IB_WC_ATOMIC_WRITE
#pragma push_macro("IB_ACCESS_FLUSH_GLOBAL")
#define IB_ACCESS_FLUSH_GLOBAL _Pragma("pop_macro(\"IB_ACCESS_FLUSH_GLOBAL\")") IB_ACCESS_FLUSH_GLOBAL
#pragma push_macro("IB_ACCESS_FLUSH_PERSISTENT")
#define IB_ACCESS_FLUSH_PERSISTENT _Pragma("pop_macro(\"IB_ACCESS_FLUSH_PERSISTENT\")") IB_ACCESS_FLUSH_PERSISTENT
#pragma push_macro("IB_EVENT_DEVICE_SPEED_CHANGE")
#define IB_EVENT_DEVICE_SPEED_CHANGE _Pragma("pop_macro(\"IB_EVENT_DEVICE_SPEED_CHANGE\")") IB_EVENT_DEVICE_SPEED_CHANGE
#pragma push_macro("RDMA_CM_EVENT_ADDRINFO_RESOLVED")
#define RDMA_CM_EVENT_ADDRINFO_RESOLVED _Pragma("pop_macro(\"RDMA_CM_EVENT_ADDRINFO_RESOLVED\")") RDMA_CM_EVENT_ADDRINFO_RESOLVED
#pragma push_macro("RDMA_CM_EVENT_ADDRINFO_ERROR")
#define RDMA_CM_EVENT_ADDRINFO_ERROR _Pragma("pop_macro(\"RDMA_CM_EVENT_ADDRINFO_ERROR\")") RDMA_CM_EVENT_ADDRINFO_ERROR
#pragma push_macro("RDMA_CM_EVENT_USER")
#define RDMA_CM_EVENT_USER _Pragma("pop_macro(\"RDMA_CM_EVENT_USER\")") RDMA_CM_EVENT_USER
#pragma push_macro("RDMA_CM_EVENT_INTERNAL")
#define RDMA_CM_EVENT_INTERNAL _Pragma("pop_macro(\"RDMA_CM_EVENT_INTERNAL\")") RDMA_CM_EVENT_INTERNAL
#pragma push_macro("RDMA_RESTRACK_SRQ")
#define RDMA_RESTRACK_SRQ _Pragma("pop_macro(\"RDMA_RESTRACK_SRQ\")") RDMA_RESTRACK_SRQ
/* clang-format on */

#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#define _IB_MISSING (-1)

#ifdef IB_WR_FLUSH
#undef IB_WR_FLUSH
#define IB_WR_FLUSH _IB_MISSING
#endif
#ifdef IB_WR_ATOMIC_WRITE
#undef IB_WR_ATOMIC_WRITE
#define IB_WR_ATOMIC_WRITE _IB_MISSING
#endif
#ifdef IB_WC_FLUSH
#undef IB_WC_FLUSH
#define IB_WC_FLUSH _IB_MISSING
#endif
#ifdef IB_WC_ATOMIC_WRITE
#undef IB_WC_ATOMIC_WRITE
#define IB_WC_ATOMIC_WRITE _IB_MISSING
#endif
#ifdef IB_ACCESS_FLUSH_GLOBAL
#undef IB_ACCESS_FLUSH_GLOBAL
#define IB_ACCESS_FLUSH_GLOBAL _IB_MISSING
#endif
#ifdef IB_ACCESS_FLUSH_PERSISTENT
#undef IB_ACCESS_FLUSH_PERSISTENT
#define IB_ACCESS_FLUSH_PERSISTENT _IB_MISSING
#endif
#ifdef IB_EVENT_DEVICE_SPEED_CHANGE
#undef IB_EVENT_DEVICE_SPEED_CHANGE
#define IB_EVENT_DEVICE_SPEED_CHANGE _IB_MISSING
#endif
#ifdef RDMA_CM_EVENT_ADDRINFO_RESOLVED
#undef RDMA_CM_EVENT_ADDRINFO_RESOLVED
#define RDMA_CM_EVENT_ADDRINFO_RESOLVED _IB_MISSING
#endif
#ifdef RDMA_CM_EVENT_ADDRINFO_ERROR
#undef RDMA_CM_EVENT_ADDRINFO_ERROR
#define RDMA_CM_EVENT_ADDRINFO_ERROR _IB_MISSING
#endif
#ifdef RDMA_CM_EVENT_USER
#undef RDMA_CM_EVENT_USER
#define RDMA_CM_EVENT_USER _IB_MISSING
#endif
#ifdef RDMA_CM_EVENT_INTERNAL
#undef RDMA_CM_EVENT_INTERNAL
#define RDMA_CM_EVENT_INTERNAL _IB_MISSING
#endif
#ifdef RDMA_RESTRACK_SRQ
#undef RDMA_RESTRACK_SRQ
#define _IB_SRQS_ARE_UNTRACKED
#endif

/* The one flag that the kernel names without its family's prefix. */
#define IB_ACCESS_ZERO_BASED IB_ZERO_BASED

#endif
