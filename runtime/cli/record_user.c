/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Starts the user side of a recording. */
#include "cli/record.h"
#include "trace/user/user_source.h"

int record_start_user_side(struct puller *puller, const struct record_options *options,
			   char *const **environment)
{
	const struct user_options settings = { options->buffer_size, options->filter.control_only };
	struct user_source *source;
	int error = user_source_add(puller, &settings, &source);

	if (error)
		return error;
	if (options->command)
		user_source_check_command(source, options->command[0]);
	*environment = user_source_environment(source);
	return 0;
}
