/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What every file of the preloaded library needs. */
#ifndef IBTAP_PRELOAD_CORE_PRELOAD_H
#define IBTAP_PRELOAD_CORE_PRELOAD_H

#include "config.h"

#include <errno.h>
#include <pthread.h>
#include <infiniband/verbs.h>

#include "abi/traits.h"

/* verbs.h covers these functions with macros. */
#undef ibv_query_port
#undef ibv_reg_mr
#undef ibv_reg_mr_iova

#define EXPORT __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#define HOT static inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

struct program_state {
	int error, cancel;
};

static inline struct program_state program_state_save(void)
{
	struct program_state state = { .error = errno };

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.cancel);
	return state;
}

static inline void program_state_restore(const struct program_state *state)
{
	pthread_setcancelstate(state->cancel, NULL);
	errno = state->error;
}

/* To the end of the block, our system calls neither change errno nor cancel the thread. */
#define UNOBTRUSIVE()                            \
	const struct program_state program_state \
		__attribute__((cleanup(program_state_restore), unused)) = program_state_save()

/* Verbs return an errno, its negative, or -1 with errno set, as each provider sees fit. */
static inline int error_of(int result)
{
	if (result == -1 && errno > 0)
		return errno;
	return result < 0 ? -result : result;
}

static inline int error_unless(const void *object)
{
	if (object)
		return 0;
	return errno > 0 ? errno : EIO;
}

#endif
