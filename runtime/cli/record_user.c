/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Starts the user side of a recording. */
#include <errno.h>
#include "cli/record.h"

int record_start_user_side(struct puller *puller, const struct record_options *options,
			   char *const **environment)
{
	(void)puller;
	(void)options;
	(void)environment;
	return ibtap_fail(ENOTSUP, "this build has no library to preload");
}
