/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The cache folder: entries that are named by a digest of what they were made from. */
#ifndef IBTAP_STAP_CACHE_H
#define IBTAP_STAP_CACHE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "stap/toolchain.h"

#define DIGEST_START UINT64_C(0xcbf29ce484222325)

#define CACHE_FIX "set IBTAP_CACHE_DIR to a folder that you alone can write to"

/* It tells versions apart. It is no defence against an adversary: the folder's modes are. */
void digest_text(uint64_t *digest, const char *text);
/* A missing file has a digest too. */
void digest_file(uint64_t *digest, const char *path);
/* The names and contents of all that it holds. */
void digest_folder(uint64_t *digest, const char *path);
/* By its build id, which is much cheaper than its content. */
void digest_program(uint64_t *digest, const char *path);

/* Makes the folder if need be. Returns 0, or -1 having said why. */
int cache_open(char folder[PATH_MAX]);
/* Marks an entry as used now. */
void cache_touch(const char *entry);
/* Removes all but the `keep` last used entries whose names start with `prefix`. */
void cache_prune(const char *folder, const char *prefix, unsigned int keep);
/*
 * Fills `copy` with the path of the entry PREFIXDIGEST, and has `make` see that it exists. Both
 * return 0, or -1 having said why.
 */
int cache_provide(char copy[PATH_MAX], const char *prefix, uint64_t digest,
		  int (*make)(const struct toolchain *tools, const char *copy),
		  const struct toolchain *tools);

/* path_is_trusted(), which on refusal says why and what to do. */
bool cache_trusts(const char *path, const char *fix);

#endif
