/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Under --check-memory: the pages that MRs hold, and what the program does to them. */
#ifndef IBTAP_PRELOAD_CHECKING_PAGES_H
#define IBTAP_PRELOAD_CHECKING_PAGES_H

#include "preload/core/emit.h"

/* From `start` up to `end`. */
struct bytes {
	uintptr_t start, end;
};

#define ALL_BYTES ((struct bytes){ 0, UINTPTR_MAX })

/* pages.c. Its functions may run inside an allocator, so they allocate nothing. */
void add_pinned(const struct ibv_context *context, const struct ibtap_mr_record *record);
void remove_pinned(const struct ibv_context *context, const struct ibtap_mr_record *record);
/* Read before a call that gives pages up, since another thread may register them anew at once. */
uint64_t count_registrations(void);

/* A call of the program's that has given pages up, or may have. */
struct loss {
	uint32_t how;
	uint64_t registrations; /* before the call */
	const struct frame *caller;
};

void lose_pages(const struct loss *loss, struct bytes bytes);
/* These bytes are about to be freed. From then on their pages may go with any call of the
 * allocator. */
void suspect_pages(struct bytes bytes);
/* A heap shrinks from its top, so with `is_one_heap` the search ends at a page that is still there.
 */
void look_for_lost_pages(const struct loss *loss, struct bytes bytes, bool is_one_heap);
/* Fills the record in if the bytes are lost, and no post has named them since. */
bool is_first_stale_use(const struct ibv_context *context, uint32_t lkey, struct bytes bytes,
			struct ibtap_pages_record *record);
/* In a forked child: whether an MR of the parent has a page within the bytes that the child lacks.
 */
bool find_hidden_page(struct bytes bytes, struct ibtap_pages_record *record);
void tell_unchecked(const char *text);

/* releases.c: makes the program's calls of munmap, free and the like tell of lost pages. */
void hook_releases(void);

/* bindings.c */
struct binding {
	const char *name;
	void *hook;
	void **real; /* the function is left alone while this holds NULL */
};

/* What the program's calls of that name reach. */
void *find_bound_function(const char *name);
/* Points those calls at the hooks, in each loaded file but the C library and this one. */
void rebind_calls(const struct binding *bindings, size_t count);

/* forks.c */
void watch_child(void);

#endif
