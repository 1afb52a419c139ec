/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Fixed-width types, for the kernel and for user space. */
#ifndef IBTAP_ABI_TYPES_H
#define IBTAP_ABI_TYPES_H

#ifdef __KERNEL__
#include <linux/stddef.h>
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#endif
