/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Types and barriers for the ring, from the kernel or from the compiler. */
#ifndef TRACEBUF_PORT_H
#define TRACEBUF_PORT_H

#ifdef __KERNEL__
#include <linux/compiler.h>
#include <linux/errno.h>
#include <linux/string.h>
#include <linux/types.h>
#include <asm/barrier.h>

#define tracebuf_load(p) READ_ONCE(*(p))
#define tracebuf_store(p, v) WRITE_ONCE(*(p), v)
#define tracebuf_load_acquire(p) smp_load_acquire(p)
#define tracebuf_store_release(p, v) smp_store_release(p, v)
#define tracebuf_read_fence() smp_rmb()
#define tracebuf_write_fence() smp_wmb()
#else
#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define tracebuf_load(p) __atomic_load_n(p, __ATOMIC_RELAXED)
#define tracebuf_store(p, v) __atomic_store_n(p, v, __ATOMIC_RELAXED)
#define tracebuf_load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define tracebuf_store_release(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
#define tracebuf_read_fence() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#define tracebuf_write_fence() __atomic_thread_fence(__ATOMIC_RELEASE)
#endif

/* A hint for reading would not take the line from the reader's cache. */
#ifdef __PRFCHW__
#define tracebuf_prefetch_to_write(address) __builtin_prefetch((const void *)(address), 1)
#else
#define tracebuf_prefetch_to_write(address) ((void)0)
#endif

#ifndef TRACEBUF_API
#define TRACEBUF_API
#endif

#ifdef ENABLE_DEBUG_HOOK
#define tracebuf_step(ctx, prefix) debug_callback((struct tracectx *)(ctx), prefix)
#else
#define tracebuf_step(ctx, prefix) ((void)0)
#endif

#endif
