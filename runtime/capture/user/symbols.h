/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Collects the code addresses in programs' stacks, and names them. */
#ifndef IBTAP_CAPTURE_USER_SYMBOLS_H
#define IBTAP_CAPTURE_USER_SYMBOLS_H

#include <sys/socket.h>
#include "capture/puller.h"

struct symbols;
struct code_map;

struct symbols *symbols_create(void);
void symbols_free(struct symbols *symbols);

/* Past the limits this returns NULL, which the others accept. */
struct code_map *symbols_add_program(struct symbols *symbols, const struct ibtap_origin *origin,
				     const struct ucred *credentials, uint64_t started);
void symbols_end_program(struct symbols *symbols, struct code_map *code);
bool symbols_has_file(const struct code_map *code, const struct ibtap_module_record *record);
void symbols_add_file(struct symbols *symbols, struct code_map *code,
		      const struct ibtap_module_record *record);
void symbols_add_stack(struct symbols *symbols, struct code_map *code, const uint64_t *stack,
		       size_t depth);

/* Emits a symbol record for each new address that lies in a known file. */
void symbols_emit(struct symbols *symbols, struct puller *puller);
/* Likewise, but it never waits: the names come in later calls. */
void symbols_work(struct symbols *symbols, struct puller *puller);

#endif
