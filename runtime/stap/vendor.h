/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A vendor's OFED: RDMA modules whose structs differ from those in the kernel's headers. */
#ifndef IBTAP_STAP_VENDOR_H
#define IBTAP_STAP_VENDOR_H

#include "stap/toolchain.h"
#include "util/process.h"

#define VENDOR_VARIABLE "IBTAP_OFED"

struct vendor_stack {
	bool is_in_use;
	bool is_stranger;    /* the loaded ib_core is no file that modprobe knows */
	char tree[PATH_MAX]; /* holds its include/rdma; empty if not found, or not in use */
};

/* Goes by the ib_core that is loaded, or else by the one that would be. */
void vendor_find(const struct toolchain *tools, struct vendor_stack *stack);
/* Of the headers' content; 0 without any. */
uint64_t vendor_digest(const struct vendor_stack *stack);
/* Copies the headers, unless that is done. Returns 0, or -1 having said why. */
int vendor_copy_headers(const struct vendor_stack *stack, const char *copy);
/* The value of stap's -B that puts such a copy before the kernel's headers. */
char *vendor_build_flag(char flag[PATH_MAX], const char *copy);
/* Returns 0, or -1 having said why. */
int vendor_add_options(const struct toolchain *tools, struct command *stap);

#endif
