/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Linked into a library that is built with -finstrument-functions, it prints each call's name. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define HOOK __attribute__((visibility("hidden"), no_instrument_function))

HOOK void __cyg_profile_func_enter(void *function, void *caller)
{
	Dl_info called;

	(void)function, (void)caller;
	if (dladdr(__builtin_return_address(0), &called) && called.dli_sname)
		printf("%s %s\n", basename(called.dli_fname), called.dli_sname);
}
