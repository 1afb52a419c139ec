/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A recorder's module file, held in memory. */
#ifndef IBTAP_STAP_MODULE_H
#define IBTAP_STAP_MODULE_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

#include "stap/toolchain.h"

/* Every recorder's module name starts so. */
#define RECORDER_PREFIX "ibtap_rec"
/* Its name as compiled. staprun wants the file to have the same. */
#define RECORDER_NAME RECORDER_PREFIX "order"
/* The .modinfo key that marks a recorder. Its value is ibtap_layout_hash(). */
#define RECORDER_MARK "ibtap_recorder"

/* The kernel's limit, with the NUL. */
#define MODULE_NAME_SIZE 56

struct module {
	char *image; /* to be freed */
	size_t size;
	char *name; /* in the image: the name that the kernel will use */
	bool is_signed;
};

/* Refuses all but this version's recorder for `release`. Returns 0, or -1 having said why. */
int module_read(struct module *module, const char *path, const char *release);
/* Likewise for a compiled example, of which only the kernel is checked. */
int module_read_example(struct module *module, const char *path, const char *release);

/*
 * Fills `path` with the cached recorder for the toolchain's kernel, and compiles it if need be.
 * Returns 0, or -1 having said why, unless *cancelled was set. That may be NULL.
 */
int module_compile(const struct toolchain *tools, char path[PATH_MAX],
		   const volatile sig_atomic_t *cancelled);
bool module_is_compiled(const struct toolchain *tools);

#endif
