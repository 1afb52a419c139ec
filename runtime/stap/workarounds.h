/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What stap's command line needs: the tapset, and the workarounds for this stap and kernel. */
#ifndef IBTAP_STAP_WORKAROUNDS_H
#define IBTAP_STAP_WORKAROUNDS_H

#include "stap/toolchain.h"
#include "util/process.h"

/* With it, a module that uses no uprobes loads although workarounds_uprobes_broken(). */
#define WORKAROUNDS_UPROBES_OPTION "-DSTAPCONF_UPROBE_UNREGISTER_EXPORTED"

/*
 * The kernel has split uprobe_unregister(), which this stap's modules look up whenever they load.
 */
bool workarounds_uprobes_broken(const struct toolchain *tools);
/*
 * To find tracepoints, stap compiles each of the kernel's headers of them, with warnings as errors.
 * This flag for make turns warnings off in that step alone, whose modules are never loaded.
 */
#define WORKAROUNDS_TRACEPOINTS_FLAG "CFLAGS_MODULE=$(if $(findstring /tracequery_kmod_,$(M)),-w)"

/* This stap's queries for tracepoints define COUNT_ARGS, which the kernel defines differently. */
bool workarounds_tracepoints_broken(const struct toolchain *tools);
/* This stap's runtime does not build for the kernel without being mended. */
bool workarounds_runtime_broken(const struct toolchain *tools);
/* Tells one state of stap's runtime from another. */
uint64_t workarounds_runtime_digest(const struct toolchain *tools);
/* Makes a mended copy of stap's runtime, unless it is there. Returns 0, or -1 having said why. */
int workarounds_copy_runtime(const struct toolchain *tools, const char *copy);

/* Whether plain stap reads this folder of tapsets anyway. */
bool workarounds_stap_searches(const struct toolchain *tools, const char *folder);

/* A file in `first`, which may be NULL, stands in for the tapset's own of that name. */
void workarounds_add_tapset(const struct toolchain *tools, const char *first, struct command *stap);
/* Makes such a folder, which hides the ib.user probes. Returns 0, or -1 having said why. */
int workarounds_hide_user_probes(char folder[PATH_MAX]);
/* The kernel's architecture and its RDMA headers. Returns 0, or -1 having said why. */
int workarounds_add_target(const struct toolchain *tools, struct command *stap);
/* What only compiling needs. Returns likewise. */
int workarounds_add_options(const struct toolchain *tools, struct command *stap);

/* symbols.c */
bool workarounds_lack_symbols(const struct toolchain *tools);
/* A sysroot that has the kernel's symbols, if stap would find none; or else "". */
void workarounds_find_symbols(const struct toolchain *tools, char sysroot[PATH_MAX]);

#endif
