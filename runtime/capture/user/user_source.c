/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The source's life, and the environment that leads a program to it. */
#include "capture/user/user.h"

_Static_assert((int)SECRET_SIZE == IBTAP_SECRET_SIZE, "an offer holds a whole secret");

/* Without these, UCX on mlx5 and libfabric on EFA write to the card's queues themselves. */
static int keep_on_verbs(char **variables)
{
	return ibtap_format(&variables[0], "UCX_IB_MLX5_DV=n") ?: ibtap_format(&variables[1], "UCX_IB_MLX5_DEVX=n")
		       ?: ibtap_format(&variables[2], "FI_EFA_USE_DATA_PATH_DIRECT=0");
}

static int make_environment(struct user_source *source)
{
	unsigned int flags = (source->counts_ticks ? IBTAP_HANDOVER_TSC : 0) |
			     (source->options.control_only ? IBTAP_HANDOVER_CONTROL_ONLY : 0) |
			     (source->options.no_stacks ? IBTAP_HANDOVER_NO_STACKS : 0) |
			     (source->options.checks_memory ? IBTAP_HANDOVER_CHECKS_MEMORY : 0);
	char **own = source->environment + PRELOAD_SETTINGS;

	return preload_settings(source->environment) ?:
	       ibtap_format(&own[0], IBTAP_HANDOVER_VARIABLE "=%s %u %u %u %s", source->secret,
				       geteuid(), source->options.buffer_size, flags, source->socket) ?:
	       ibtap_format(&own[1], "%s", source->misses.setting) ?:
	       (source->options.through_verbs ? keep_on_verbs(&own[2]) : 0);
}

static void drain(struct source *base)
{
	struct user_source *source = container_of(base, struct user_source, base);

	programs_drain(source);
	unseen_take_reports(source);
	unseen_scan(source);
	/* So that little is left to do at the end, which a launcher may not wait for. */
	symbols_work(source->symbols, base->puller);
}

static void catch_up(struct source *base)
{
	symbols_emit(container_of(base, struct user_source, base)->symbols, base->puller);
}

static void finish(struct source *base)
{
	struct user_source *source = container_of(base, struct user_source, base);

	programs_finish(source);
	offers_close(source);
	/* Naming takes a while. */
	puller_save(base->puller);
	catch_up(base);
	unseen_finish(source);
	misses_close(&source->misses);
}

static void destroy(struct source *base)
{
	struct user_source *source = container_of(base, struct user_source, base);

	programs_free(source);
	exits_close(source);
	if (source->looks.timer.ready)
		close(source->looks.timer.fd);
	offers_close(source);
	misses_close(&source->misses);
	symbols_free(source->symbols);
	for (size_t i = 0; i < ARRAY_SIZE(source->environment); i++)
		free(source->environment[i]);
	free(source);
}

int user_source_add(struct puller *puller, const struct user_options *options,
		    struct user_source **added)
{
	struct user_source *source = calloc(1, sizeof(*source));

	if (!source)
		return ibtap_no_memory();
	source->base = (struct source){
		.drain = drain, .finish = finish, .destroy = destroy, .catch_up = catch_up
	};
	source->options = *options;
	source->exit_events = source->misses.fd = -1;
	for (size_t i = 0; i < ARRAY_SIZE(source->listeners); i++)
		source->listeners[i].fd = -1;
	source->started = source->scanned = ibtap_now();
	source->counts_ticks = ticks_are_usable();
	if (source->counts_ticks)
		ticks_read(&source->clock);
	puller_add_source(puller, &source->base);
	*added = source;
	source->symbols = symbols_create();
	if (!source->symbols)
		return ibtap_no_memory();
	if (options->purpose == USER_OBSERVES)
		return 0;
	if (options->purpose == USER_RECORDS_RUNNING)
		return make_secret(source->secret) ?: offers_listen(source);
	return misses_open(&source->misses) ?: make_secret(source->secret) ?: offers_listen(source) ?: make_environment(source);
}

bool user_source_has_programs(const struct user_source *source)
{
	return source->programs;
}

char *const *user_source_environment(const struct user_source *source)
{
	return source->environment;
}
