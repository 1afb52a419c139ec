/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The files of code that call stacks pass through. */
#ifndef IBTAP_PRELOAD_CORE_CODE_FILES_H
#define IBTAP_PRELOAD_CORE_CODE_FILES_H

#include "preload/core/rings.h"

/*
 * False if no file's code holds the address. The puller is told of a file the first time, so
 * that it can name the addresses in it.
 */
bool find_code_file(struct process *process, uintptr_t address, struct code_range *code);

#endif
