/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The source's life, and the environment that leads a program to it. */
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>
#include "trace/user/user.h"

/* A program in the build tree takes the library that was built with it. */
static int find_library(char *path)
{
	char program[PATH_MAX], build[PATH_MAX];

	if (realpath("/proc/self/exe", program) && realpath(IBTAP_BUILD_DIR, build) &&
	    !strncmp(program, build, strlen(build)) && program[strlen(build)] == '/' &&
	    realpath(IBTAP_BUILD_DIR "/.libs/" IBTAP_PRELOAD_FILE, path))
		return 0;
	if (realpath(IBTAP_PKGLIBDIR "/" IBTAP_PRELOAD_FILE, path))
		return 0;
	return ibtap_fail(errno, "cannot trace programs without %s: %m",
			  IBTAP_PKGLIBDIR "/" IBTAP_PRELOAD_FILE);
}

static int make_secret(char *secret)
{
	uint8_t bytes[IBTAP_SECRET_SIZE / 2];

	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		return ibtap_fail(errno, "cannot get random bytes: %m");
	for (size_t i = 0; i < sizeof(bytes); i++)
		sprintf(secret + 2 * i, "%02x", bytes[i]);
	return 0;
}

static __attribute__((format(printf, 2, 3))) int set_variable(char **variable, const char *format,
							      ...)
{
	va_list args;
	int length;

	va_start(args, format);
	length = vasprintf(variable, format, args);
	va_end(args);
	if (length >= 0)
		return 0;
	*variable = NULL;
	return ibtap_no_memory();
}

int preload_settings(char **variables)
{
	const char *others = getenv("LD_PRELOAD") ?: "";
	char library[PATH_MAX];
	int error = find_library(library);

	if (error)
		return error;
	if (strpbrk(library, " :"))
		return ibtap_fail(EINVAL, "cannot preload %s: its path holds a space or a colon",
				  library);
	error = set_variable(&variables[0], "LD_PRELOAD=%s%s%s", others, others[0] ? ":" : "",
			     library);
	/* AddressSanitizer refuses to follow any library, lest that hide its malloc. Ours does not.
	 */
	return error
		       ?: set_variable(&variables[1], "ASAN_OPTIONS=verify_asan_link_order=0:%s",
				       getenv("ASAN_OPTIONS") ?: "");
}

static int make_environment(struct user_source *source)
{
	unsigned int flags = (source->counts_ticks ? IBTAP_HANDOVER_TSC : 0) |
			     (source->options.control_only ? IBTAP_HANDOVER_CONTROL_ONLY : 0);

	return preload_settings(source->environment)
		       ?: set_variable(&source->environment[PRELOAD_SETTINGS],
				       IBTAP_HANDOVER_VARIABLE "=%s %u %u %u %s", source->secret,
				       geteuid(), source->options.buffer_size, flags,
				       source->socket);
}

static void drain(struct source *base)
{
	struct user_source *source = container_of(base, struct user_source, base);

	programs_drain(source);
	unseen_scan(source);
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
	catch_up(base);
	if (source->environment[1] && !source->saw_program && !source->unseen_count)
		puller_notice(
			base->puller, IBTAP_SIDE_USER, NULL, IBTAP_NOTICE_NOT_VISIBLE,
			"no program used libibverbs or librdmacm in sight of the preloaded library");
}

static void destroy(struct source *base)
{
	struct user_source *source = container_of(base, struct user_source, base);

	programs_free(source);
	offers_close(source);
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
	source->listeners[0].fd = source->listeners[1].fd = -1;
	source->started = source->scanned = ibtap_now();
	source->counts_ticks = ticks_are_usable();
	if (source->counts_ticks)
		ticks_read(&source->clock);
	puller_add_source(puller, &source->base);
	*added = source;
	source->symbols = symbols_create();
	if (!source->symbols)
		return ibtap_no_memory();
	return make_secret(source->secret) ?: offers_listen(source) ?: make_environment(source);
}

char *const *user_source_environment(const struct user_source *source)
{
	return source->environment;
}
