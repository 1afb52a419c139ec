/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds the real functions, and gives our wrappers to programs that look verbs up at run time. */
#include "preload/core/functions.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

#include "preload/core/loader.h"
#include "preload/core/peek.h"
#include "preload/core/sandbox.h"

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

#define WRAPPED(name, version, failure) \
	{ #name, version, (void *)fail_with_##failure, (void *)name },
#define CALLED(name, version, failure) { #name, version, (void *)fail_with_##failure, NULL },

static const struct function_row {
	const char *name, *version;
	void *stand_in, *wrapper;
} rows[FUNCTION_COUNT] = { WRAPPED_FUNCTIONS(WRAPPED) CALLED_FUNCTIONS(CALLED) };

static void *real_functions[FUNCTION_COUNT];

struct nth_library {
	unsigned int skip;
	char path[PATH_MAX];
};

static int copy_nth_path(struct dl_phdr_info *info, size_t size, void *data)
{
	struct nth_library *library = data;

	(void)size;
	if (!info->dlpi_name[0] || library->skip--)
		return 0;
	snprintf(library->path, sizeof(library->path), "%s", info->dlpi_name);
	return 1;
}

static void *look_in(void *library, const struct function_row *row, bool versioned)
{
	void *found = versioned ? loader_dlvsym()(library, row->name, row->version)
				: loader_dlsym()(library, row->name);

	return found == row->wrapper ? NULL : found;
}

/*
 * Without a version, so that another preloaded library's wrapper is found. But before glibc 2.36
 * that gives a library's oldest version of the function, which takes other structs.
 */
static void *look_in_next(const struct function_row *row)
{
	void *any = loader_dlsym()(RTLD_NEXT, row->name);
	void *exact =
		any && row->version[0] ? loader_dlvsym()(RTLD_NEXT, row->name, row->version) : NULL;
	Dl_info of_any, of_exact;

	return exact && exact != any && dladdr(any, &of_any) && dladdr(exact, &of_exact) &&
			       of_any.dli_fbase == of_exact.dli_fbase
		       ? exact
		       : any;
}

static void *look_in_file(const char *path, const struct function_row *row, bool versioned)
{
	void *handle = path[0] ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL, *found;

	if (!handle)
		return NULL;
	found = look_in(handle, row, versioned);
	dlclose(handle);
	return found;
}

static void *search_locked(const struct function_row *row, bool versioned)
{
	struct nth_library library;
	void *found = NULL;

	for (unsigned int n = 0; !found; n++) {
		library.skip = n;
		if (!dl_iterate_phdr(copy_nth_path, &library))
			break;
		found = look_in_file(library.path, row, versioned);
	}
	return found;
}

/* It may miss a library, if the list changes meanwhile. */
static void *search_unlocked(const struct function_row *row, bool versioned)
{
	struct link_map link = { .l_next = is_sandboxed() ? NULL : _r_debug.r_map };
	char path[PATH_MAX];
	void *found = NULL;

	for (int i = 0; i < LINKS_MAX && !found && peek_next_link(&link); i++) {
		path[peek_text(path, (uintptr_t)link.l_name, sizeof(path) - 1)] = 0;
		found = look_in_file(path, row, versioned);
	}
	return found;
}

/*
 * For a library that was opened with RTLD_LOCAL, under whatever name. A forked child may find the
 * loader's lock held for ever, so that is the last resort, for what the program itself asks for.
 */
static void *search_libraries(const struct function_row *row)
{
	void *found = row->version[0] ? search_unlocked(row, true) : NULL;

	if (!found)
		found = search_unlocked(row, false);
	if (!found && row->wrapper && row->version[0])
		found = search_locked(row, true);
	if (!found && row->wrapper)
		found = search_locked(row, false);
	return found;
}

/* We keep the address, so its library must stay. Returns a handle to close, or NULL. */
static void *keep(enum function function, void *found)
{
	Dl_info library;
	void *handle = dladdr(found, &library)
			       ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)
			       : NULL;

	__atomic_store_n(&real_functions[function], found, __ATOMIC_RELEASE);
	return handle;
}

/*
 * Finds the library's other functions now. Their first call may come in a forked child, whose
 * loader another thread of the parent has left locked or half way through a change.
 */
static void find_others(void *library)
{
	for (enum function function = 0; function < FUNCTION_COUNT; function++) {
		const struct function_row *row = &rows[function];
		void *found, *handle;

		if (__atomic_load_n(&real_functions[function], __ATOMIC_ACQUIRE))
			continue;
		found = look_in_next(row)
				?: look_in(library, row, row->version[0])
				   ?: look_in(library, row, false);
		if (found && (handle = keep(function, found)))
			dlclose(handle);
	}
}

static void *search(enum function function)
{
	UNOBTRUSIVE();
	const struct function_row *row = &rows[function];
	void *found = look_in_next(row) ?: search_libraries(row), *library;

	if (found && (library = keep(function, found))) {
		find_others(library);
		dlclose(library);
	}
	dlerror();
	return found;
}

static void *find(enum function function)
{
	return __atomic_load_n(&real_functions[function], __ATOMIC_ACQUIRE) ?: search(function);
}

void *real_function(enum function function)
{
	return find(function) ?: rows[function].stand_in;
}

#ifdef WRAPS_DLSYM

static enum function wrapped_function(const char *name)
{
	enum function function = 0;

	while (function < FUNCTION_COUNT &&
	       !(rows[function].wrapper && same_name(rows[function].name, name)))
		function++;
	return function;
}

/*
 * Only the very function that our wrapper calls is replaced. Anything else is an older version, or
 * is asked for by another wrapper that ours calls, which would then call ours again.
 */
static void *substitute(const char *name, void *found)
{
	enum function function = wrapped_function(name);
	void *wrapper = rows[function].wrapper, *real;

	if (!found)
		return NULL;
	real = find(function);
	/*
	 * If no verbs library is loaded, the lookup must fail and set dlerror, as it would without
	 * us.
	 */
	if (found == wrapper && !real)
		return loader_dlsym()(RTLD_NEXT, name) ? wrapper : NULL;
	return found == real ? wrapper : found;
}

static void *dlsym_of_verb(void *handle, const char *name)
{
	return substitute(name, loader_dlsym()(handle, name));
}

static void *dlvsym_of_verb(void *handle, const char *name, const char *version)
{
	return substitute(name, loader_dlvsym()(handle, name, version));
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
