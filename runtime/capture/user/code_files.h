/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Opens programs' code files with libdw, to name addresses or to unwind stacks. The files are not
 * trusted, so call these only in a confined child. It has one session of libdw at a time.
 */
#ifndef IBTAP_CAPTURE_USER_CODE_FILES_H
#define IBTAP_CAPTURE_USER_CODE_FILES_H

#include <elfutils/libdwfl.h>
#include <sys/types.h>

#include "abi/records.h"

/* Zeroed before it is filled, so that memcmp orders these, and finds equal ones. */
struct code_file {
	uid_t uid;
	gid_t gid;
	uint32_t root_pid; /* the process whose root folder the path is in; 0 for ours */
	uint32_t build_id_size;
	uint8_t build_id[24];
	char path[IBTAP_TEXT_MAX + 4];
};

/* One file, with its debuginfo, at the addresses that the file gives. NULL if it has changed. */
Dwfl_Module *code_file_open(const struct code_file *file);
/* All that a process has mapped, at the process's addresses; or NULL. */
Dwfl *code_files_open_mapped(uint32_t pid);
/* Returns the size of the id, or 0. */
uint32_t code_file_build_id(Dwfl_Module *file, const uint8_t **id);

#endif
