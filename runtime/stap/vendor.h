/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A vendor's OFED: RDMA modules whose structs differ from those in the kernel's headers. */
#ifndef IBTAP_STAP_VENDOR_H
#define IBTAP_STAP_VENDOR_H

#include "stap/toolchain.h"
#include "util/process.h"

#define VENDOR_VARIABLE "IBTAP_OFED"

/* For toolchain_inspect. Goes by the ib_core that is loaded, or else by the one that would be. */
void vendor_find(struct toolchain *tools);
/* Of the headers' content; 0 without any. */
uint64_t vendor_digest(const struct toolchain *tools);
/* Copies the headers, unless that is done. Returns 0, or -1 having said why. */
int vendor_copy_headers(const struct toolchain *tools, const char *copy);
/* The value of stap's -B that puts such a copy before the kernel's headers. */
char *vendor_build_flag(char flag[PATH_MAX], const char *copy);
/* Returns 0, or -1 having said why. */
int vendor_add_options(const struct toolchain *tools, struct command *stap);

#endif
