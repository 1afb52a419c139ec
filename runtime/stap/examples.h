/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The bundled scripts. A failure gives -1, having said why. */
#ifndef IBTAP_STAP_EXAMPLES_H
#define IBTAP_STAP_EXAMPLES_H

#include <limits.h>

#include "util/process.h"

int examples_list(void);
/* Returns whether there is one of this name. `stem` becomes its path, less the ending. */
int example_find(char stem[PATH_MAX], const char *name);
int example_describe(const char *stem);
/* Like stap_run. `arguments` ends with NULL. */
void example_run(const char *stem, char *const *arguments);

/* Finds their folder and names. False, having said why, if there are none. */
bool examples_name_all(char folder[PATH_MAX], struct words *names);

/* example_modules.c */
/*
 * Compiles it for `kernel` into `folder`, and prints the module's path. Either may be NULL, for the
 * running kernel and stap's cache. Returns 0, or -1 having said why.
 */
int example_compile(const char *stem, const char *kernel, const char *folder);
/* `path` is a compiled example or a folder of them. It returns only on failure, having said why. */
void example_run_module(const char *stem, const char *path, char *const *staprun_arguments);

#endif
