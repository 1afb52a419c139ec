/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The bundled scripts. A failure gives -1, having said why. */
#ifndef IBTAP_STAP_EXAMPLES_H
#define IBTAP_STAP_EXAMPLES_H

#include <limits.h>

int examples_list(void);
/* Returns whether there is one of this name. `stem` becomes its path, less the ending. */
int example_find(char stem[PATH_MAX], const char *name);
int example_describe(const char *stem);
/* Like stap_run. `arguments` ends with NULL. */
void example_run(const char *stem, char *const *arguments);

#endif
