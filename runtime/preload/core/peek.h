/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Reads of this process's memory that cannot fault. The caller has asked is_sandboxed(). */
#ifndef IBTAP_PRELOAD_CORE_PEEK_H
#define IBTAP_PRELOAD_CORE_PEEK_H

#include <link.h>

#include "preload/core/preload.h"

/* All or nothing, in one system call. It sets errno. */
bool peek(void *to, uintptr_t from, size_t size);

/* Saves system calls where reads lie close together. Start with it zeroed. */
struct window {
	uintptr_t start;
	bool filled;
	uint8_t bytes[256]; /* aligned, so never across a page's end */
};

bool peek_through(struct window *window, void *to, uintptr_t from, size_t size);

/* Returns the length, and adds no NUL. */
size_t peek_text(char *to, uintptr_t from, size_t size);

/* The loader's list is read without its lock, so a walk needs a bound. */
enum {
	LINKS_MAX = 4096
};

static inline bool peek_next_link(struct link_map *link)
{
	return link->l_next && peek(link, (uintptr_t)link->l_next, sizeof(*link));
}

#endif
