/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Names code addresses with libdw, in a child that has only the traced user's rights. */
#ifndef IBTAP_CAPTURE_USER_NAMING_H
#define IBTAP_CAPTURE_USER_NAMING_H

#include "capture/user/code_files.h"
#include "capture/user/confined.h"

struct code_place {
	const struct code_file *file;
	uint64_t offset; /* a return address, as the file has it */
	char *name;	 /* malloc'd by naming_take, or left NULL */
	const void *program;
	uint64_t address;
};

struct naming {
	struct confined child;
	struct code_place *places;
	size_t count, named;
	uint64_t heard_at;
};

/* The places are all of one user, and sorted by file and offset. */
struct naming naming_start(struct code_place *places, size_t count);
/* Takes the names that have come, or if it `waits`, all. Once it returns true, the naming is over.
 */
bool naming_take(struct naming *naming, bool waits);

/* demangling.c: "gloo::Buffer::waitRecv" for a C++ or Rust symbol, or else a copy. Free it. */
char *readable_name(const char *symbol);

#endif
