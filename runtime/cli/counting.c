/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What stat, top and serve share: their options, their start and their end. */
#include "capture/command/command.h"
#include "cli/counting.h"

void watch_option(struct watch *watch, int option)
{
	watch->kernel |= option == WATCH_KERNEL;
	watch->user |= option == WATCH_USER;
	if (option == WATCH_MODULE)
		watch->how.module = optarg;
	if (option == WATCH_ATTACH)
		watch->how.attach = cli_attachment(optarg);
}

void view_option(struct view *view, int option)
{
	static const char *const levels[] = { [ROW_OWNER] = "owner", [ROW_QP] = "qp", NULL };
	const char *orders[MEASURES + 2] = { [SORT_BY_NAME] = "name" };

	for (size_t i = 0; i < MEASURES; i++)
		orders[i] = measures[i].name;
	if (option == VIEW_BY)
		view->level = cli_choice("--by", optarg, levels);
	if (option == VIEW_SORT)
		view->sort = cli_choice("--sort", optarg, orders);
	view->totals |= option == VIEW_TOTALS;
}

uint64_t watch_interval(const char *text)
{
	uint64_t interval = cli_duration("--interval", text);

	if (interval < 10 * NS_PER_MS || interval > 86400 * NS_PER_SECOND)
		cli_wrong_use("--interval is between 10ms and 24h, not '%s'", text);
	return interval;
}

int counting_start(struct watch *watch)
{
	watch->how.is_required = watch->kernel || watch->how.module || watch->how.attach;
	watch->how.cancelled = &stop_signal;
	if (!watch->kernel && watch->user && watch->how.is_required)
		cli_wrong_use("--module and --attach are for the kernel side: add --kernel");
	if (!watch->kernel && !watch->user)
		watch->kernel = watch->user = true;
	signals_catch();
	if (cli_status(watch_start(watch)) ||
	    (watch->kernel && recorder_start(&watch->recorder, &watch->how, watch->left_out)))
		return EXIT_FAILURE;
	if (watch->left_out[0])
		say_warning("%s", watch->left_out);
	return EXIT_SUCCESS;
}

int counting_end(struct watch *watch, int status)
{
	watch_end(watch);
	return status ?: watch->failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
