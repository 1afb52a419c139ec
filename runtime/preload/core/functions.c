/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Chooses the real function, and gives our wrappers to programs that look verbs up at run time. */
#include "preload/core/functions.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "preload/core/copies.h"
#include "preload/core/dynamic.h"
#include "preload/core/loader.h"
#include "preload/core/objects.h"

static void *fail_with_null(void)
{
	errno = ENOSYS;
	return NULL;
}

static int fail_with_number(void)
{
	errno = ENOSYS;
	return ENOSYS;
}

static int fail_with_negative(void)
{
	errno = ENOSYS;
	return -1;
}

/* A program with no MPI can reach our MPI_Abort by a weak reference, and expects no return. */
static void fail_with_abort(void)
{
	abort();
}

#define WRAPPED(name, version, failure) \
	{ #name, version, (void *)fail_with_##failure, (void *)name },
#define CALLED(name, version, failure) { #name, version, (void *)fail_with_##failure, NULL },

const struct function_row function_rows[FUNCTION_COUNT] = { WRAPPED_FUNCTIONS(WRAPPED)
								    CALLED_FUNCTIONS(CALLED) };

/* The copies in whose place dlsym has given out each wrapper, and those that calls have gone to. */
static uint64_t looked_up[FUNCTION_COUNT], in_use;

/* A tail call leaves the return address of some other file, which mostly does not use the verb. */
static uint64_t copies_of_caller(enum function function, const void *caller)
{
	const struct link_map *file = file_at(caller);

	return file_binds(file, function_rows[function].wrapper)
		       ? copies_reached_from(file, function)
		       : 0;
}

/* Keeps those of `set` that the evidence names, unless it names none of them. */
#define NARROW(set, function, evidence) \
	((set) = copies_function(set, function) ? (set) : ((set) & (evidence)) ?: (set))

/* The surest evidence comes first. A device belongs to one copy, whoever passes it on. */
static uint64_t choose(enum function function, uint64_t set, const struct ibv_device *device,
		       const void *caller)
{
	NARROW(set, function, copies_of_device(device, function));
	NARROW(set, function, copies_of_caller(function, caller));
	NARROW(set, function, __atomic_load_n(&looked_up[function], __ATOMIC_RELAXED));
	NARROW(set, function, copies_of_callers(function));
	NARROW(set, function, copies_reached_from(file_at(caller), function));
	NARROW(set, function, __atomic_load_n(&in_use, __ATOMIC_RELAXED));
	NARROW(set, function, set & -set);
	__atomic_fetch_or(&in_use, set, __ATOMIC_RELAXED);
	return set;
}

static void *search(enum function function, uint64_t *owners, const struct ibv_device *device,
		    const void *caller)
{
	UNOBTRUSIVE();
	uint64_t known = owners ? __atomic_load_n(owners, __ATOMIC_ACQUIRE) : 0, all, chosen;

	if (!(copies_with(function) & known))
		copies_look_for(function);
	all = copies_with(function);
	if (!all)
		return NULL;
	chosen = choose(function, (all & known) ?: all, device, caller);
	if (owners)
		__atomic_store_n(owners, (known & ~all) | chosen, __ATOMIC_RELEASE);
	return copies_function(chosen, function);
}

void *real_function(enum function function, uint64_t *owners, const struct ibv_device *device,
		    const void *caller)
{
	const struct function_row *row = &function_rows[function];
	uint64_t known = owners ? __atomic_load_n(owners, __ATOMIC_ACQUIRE) : 0;
	uint64_t set = copies_with(function) & known;

	/* What only we call must not go to another copy, if the object's own is too old for it. */
	if (known && !set && !row->wrapper)
		return row->stand_in;
	return copies_function(set, function) ?: search(function, owners, device, caller) ?: row->stand_in;
}

void *real_function_for(enum function function, const struct ibv_context *context,
			const void *caller)
{
	struct object *object = object_find(context, OBJECT_CONTEXT);

	return real_function(function, object ? &object->provider.owners : NULL,
			     context ? context->device : NULL, caller);
}

/* By its descriptor, since we do not see a channel end. Every id has a channel. */
uint64_t *owners_of_channel(const struct rdma_event_channel *channel)
{
	static uint64_t owners[1 << 14];

	return channel && (size_t)channel->fd < ARRAY_SIZE(owners) ? &owners[channel->fd] : NULL;
}

void set_channel_owners(const struct rdma_event_channel *channel, uint64_t owners)
{
	uint64_t *kept = owners_of_channel(channel);

	if (kept)
		__atomic_store_n(kept, owners, __ATOMIC_RELEASE);
}

bool bypasses_wrapper(enum function function, const void *caller)
{
	UNOBTRUSIVE();
	const struct link_map *file = file_at(caller);

	for_each_copy(number, copies_with(function)) {
		const void *real = copies_function(1ull << number, function);

		if (file == file_at(real) || file_binds(file, real))
			return true;
	}
	return false;
}

#ifdef WRAPS_DLSYM

static enum function wrapped_function(const char *name)
{
	enum function function = 0;

	while (function < FUNCTION_COUNT &&
	       !(function_rows[function].wrapper && same_name(function_rows[function].name, name)))
		function++;
	return function;
}

/* Whether the call's arguments show which copy it is for. */
static bool names_a_device(enum function function)
{
	return function != FUNCTION_ibv_get_sysfs_path && function != FUNCTION_ibv_fork_init &&
	       function != FUNCTION_ibv_import_device && function != FUNCTION_MPI_Abort &&
	       function != FUNCTION_PMPI_Abort &&
	       strncmp(function_rows[function].name, "rdma_", strlen("rdma_"));
}

/*
 * Only the very function that our wrapper calls is replaced. Anything else is an older version, or
 * is asked for by another wrapper that ours calls, which would then call ours again.
 */
static void *substitute(const char *name, void *found, const void *caller)
{
	UNOBTRUSIVE();
	enum function function = wrapped_function(name);
	void *wrapper = function_rows[function].wrapper;
	uint64_t set;

	if (!found)
		return NULL;
	if (found == wrapper) {
		set = copies_reached_from(file_at(caller), function);
		/*
		 * If the caller has no verbs library in reach, the lookup fails and sets dlerror.
		 */
		if (!set)
			return loader_dlsym()(RTLD_NEXT, name);
		found = copies_function(set, function);
	} else {
		set = copies_at(found, function);
	}
	/* The wrapper could not tell this copy's calls from those of a copy that it has already. */
	if (!set ||
	    (!names_a_device(function) && (__atomic_load_n(&looked_up[function], __ATOMIC_RELAXED) |
					   copies_of_caller(function, caller)) &
						  ~set))
		return found;
	__atomic_fetch_or(&looked_up[function], set, __ATOMIC_RELAXED);
	return wrapper;
}

static void *dlsym_of_verb(void *handle, const char *name)
{
	return substitute(name, loader_dlsym()(handle, name), __builtin_return_address(0));
}

static void *dlvsym_of_verb(void *handle, const char *name, const char *version)
{
	return substitute(name, loader_dlvsym()(handle, name, version),
			  __builtin_return_address(0));
}

static bool asks_for_verb(const void *handle, const char *name)
{
	return handle != RTLD_NEXT && name && wrapped_function(name) != FUNCTION_COUNT;
}

/* Called from the entry points in loader.c. */
__attribute__((used)) dlsym_function *route_dlsym(const void *handle, const char *name)
{
	return asks_for_verb(handle, name) ? dlsym_of_verb : loader_dlsym();
}

__attribute__((used)) dlvsym_function *route_dlvsym(const void *handle, const char *name)
{
	return asks_for_verb(handle, name) ? dlvsym_of_verb : loader_dlvsym();
}

#endif
