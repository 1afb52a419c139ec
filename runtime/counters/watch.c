/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Starts and stops the counting recorder, and takes samples from every source. */
#include "counters/watch.h"

#include <errno.h>
#include <string.h>
#include <sys/shm.h>

#include "stap/recorder.h"
#include "capture/command/command.h"

/* A signal that comes just before a sleep is noticed this much later at most. */
#define SLEEP_MAX_MS 200

void watch_option(struct watch *watch, int option)
{
	static const char *const ways[] = { "direct", "probes", NULL };

	watch->kernel |= option == WATCH_KERNEL;
	watch->user |= option == WATCH_USER;
	if (option == WATCH_MODULE)
		watch->module = optarg;
	if (option == WATCH_ATTACH)
		watch->attach = ways[cli_choice("--attach", optarg, ways)];
}

uint64_t watch_interval(const char *text)
{
	uint64_t interval = cli_duration("--interval", text);

	if (interval < 10 * NS_PER_MS || interval > 86400 * NS_PER_SECOND)
		cli_wrong_use("--interval is between 10ms and 24h, not '%s'", text);
	return interval;
}

static bool start_kernel(struct watch *watch, bool required)
{
	char attach[32];
	const char *parameters[] = { "ibtap_count=1", attach };
	const struct recorder_options how = { watch->module, parameters, ARRAY_SIZE(parameters),
					      &stop_signal };
	/* Where it is required, the attempt itself names the cause and the cure. */
	const char *obstacle = required ? NULL : recorder_obstacle(&how);

	snprintf(attach, sizeof(attach), "ibtap_attach=%s", watch->attach ?: "direct");
	watch->recorder = obstacle ? NULL : recorder_start(&how);
	if (watch->recorder) {
		if (!kernel_users_open(&watch->kernel_users,
				       recorder_session_path(watch->recorder)))
			return true;
		say_error("%s", ibtap_error());
		watch_stop_kernel(watch);
	}
	if (required || stop_signal)
		return false;
	snprintf(watch->left_out, sizeof(watch->left_out), "the kernel side is left out: %s",
		 obstacle ?: "its recorder did not start");
	say_warning("%s", watch->left_out);
	return true;
}

/* A segment that is gone as soon as we are, however we end. */
static bool make_keeper(struct watch *watch)
{
	int error;

	watch->keeper = shmget(IPC_PRIVATE, 1, 0600);
	error = watch->keeper < 0 || shmat(watch->keeper, NULL, SHM_RDONLY) == (void *)-1 ? errno
											  : 0;
	if (watch->keeper >= 0)
		shmctl(watch->keeper, IPC_RMID, NULL);
	if (error)
		say_error("cannot make a shared memory segment: %s", strerror(error));
	return !error;
}

bool watch_start(struct watch *watch)
{
	bool required = watch->kernel || watch->module || watch->attach;

	if (!watch->kernel && watch->user && required)
		cli_wrong_use("--module and --attach are for the kernel side: add --kernel");
	if (!watch->kernel && !watch->user)
		watch->kernel = watch->user = true;
	signals_catch();
	watch->keeper = -1;
	if (watch->user && watch->for_command && !make_keeper(watch))
		return false;
	if (watch->user && !(watch->tables = process_tables_create(watch->keeper)))
		return !say_error("out of memory");
	return !watch->kernel || start_kernel(watch, required);
}

bool watch_sample(struct watch *watch, struct sample *sample)
{
	*sample = (struct sample){ 0 };
	/* First, since a process has its slot before it has a QP. */
	sample->resources_left_out = resources_read(sample, watch->tables, watch->kernel_users);
	if (sample->resources_left_out && !watch->told_resources) {
		say_warning(
			"kernel users' MRs and processes that are not visible may be missing: %s",
			ibtap_error());
		watch->told_resources = true;
	}
	sample->time = ibtap_now();
	if (watch->tables)
		process_tables_read(watch->tables, sample, watch->with_qps);
	if (watch->kernel_users)
		kernel_users_read(watch->kernel_users, sample, watch->with_qps);
	resources_drop_counted(sample);
	sample_settle(sample);
	if (!sample->error)
		return true;
	sample_free(sample);
	return !say_error("out of memory");
}

bool watch_advance(struct watch *watch, struct sample *sample)
{
	struct sample next;

	if (!watch_sample(watch, &next))
		return false;
	sample_compare(&next, sample);
	sample_free(sample);
	*sample = next;
	return true;
}

void watch_stop_kernel(struct watch *watch)
{
	watch->failed |= recorder_stop(watch->recorder) && watch->kernel_users;
	watch->recorder = NULL;
}

bool watch_wait(struct watch *watch, uint64_t until, int fd)
{
	struct pollfd wanted[] = { { .fd = fd, .events = POLLIN },
				   { .fd = watch->recorder ? recorder_fd(watch->recorder) : -1,
				     .events = POLLIN } };
	uint64_t now = ibtap_now(), ms = until > now ? (until - now - 1) / NS_PER_MS + 1 : 0;

	poll(wanted, ARRAY_SIZE(wanted), ms < SLEEP_MAX_MS ? (int)ms : SLEEP_MAX_MS);
	if (watch->recorder &&
	    (!recorder_alive(watch->recorder) || kernel_users_ended(watch->kernel_users))) {
		/* Its counts would stand still, as if the kernel were idle. */
		watch_stop_kernel(watch);
		kernel_users_free(watch->kernel_users);
		watch->kernel_users = NULL;
		watch->failed |= !stop_signal;
		strcpy(watch->left_out, "the kernel side is left out: its recorder ended early");
		say_warning("%s", watch->left_out);
	}
	return wanted[0].revents;
}

int watch_end(struct watch *watch)
{
	watch_stop_kernel(watch);
	kernel_users_free(watch->kernel_users);
	process_tables_free(watch->tables);
	return watch->failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
