/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Notices seccomp filters that were added after the library was loaded. */
#include "preload/core/sandbox.h"

#include <limits.h>
#include <sys/prctl.h>

#include "abi/seccomp.h"

static unsigned long trusted_filters;

static void read_trusted_filters(void)
{
	UNOBTRUSIVE();
	const char *text = secure_getenv(IBTAP_SECCOMP_VARIABLE);

	if (!text)
		trusted_filters = ibtap_seccomp_filters(IBTAP_OWN_STATUS);
	else
		trusted_filters = strcasecmp(text, "all") ? strtoul(text, NULL, 10) : ULONG_MAX;
}

/* A constructor, so that it runs before the program can add a filter. */
__attribute__((constructor)) static void find_trusted_filters(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_trusted_filters);
}

bool is_sandboxed(void)
{
	UNOBTRUSIVE();
	int mode;

	find_trusted_filters();
	mode = trusted_filters == ULONG_MAX ? 0 : prctl(PR_GET_SECCOMP);
	if (!mode)
		return false;
	/*
	 * A filter is more likely to forbid opening a file than prctl, so /proc is read only by a
	 * thread that had filters before.
	 */
	return (mode > 0 && !trusted_filters) ||
	       ibtap_seccomp_filters(IBTAP_OWN_STATUS) > trusted_filters;
}
