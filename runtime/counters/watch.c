/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Takes samples of both sides, and looks after the counting recorder. */
#include "counters/watch.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/shm.h>

#include "util/message.h"

/* A signal that comes just before a sleep is noticed this much later at most. */
#define SLEEP_MAX_MS 200
/* Between two searches for rings to follow. A command may be over in a moment. */
#define SEARCH_PAUSE_NS NS_PER_SECOND
#define COMMAND_SEARCH_PAUSE_NS (20 * NS_PER_MS)
#define SEARCH_SHARE 50 /* they take at most one part in so many of a CPU */

static int open_session(void *watch, const char *path)
{
	return kernel_users_open(&((struct watch *)watch)->kernel_users, path);
}

/* A segment that is gone as soon as we are, however we end. */
static int make_keeper(struct watch *watch)
{
	int error = 0;

	watch->keeper = shmget(IPC_PRIVATE, 1, 0600);
	if (watch->keeper < 0 || shmat(watch->keeper, NULL, SHM_RDONLY) == (void *)-1)
		error = ibtap_fail(errno, "cannot make a shared memory segment: %m");
	if (watch->keeper >= 0)
		shmctl(watch->keeper, IPC_RMID, NULL);
	return error;
}

int watch_start(struct watch *watch)
{
	int error;

	words_add(&watch->how.parameters, "ibtap_count=1");
	watch->how.open_session = open_session;
	watch->how.data = watch;
	watch->keeper = -1;
	if (!watch->user)
		return 0;
	error = watch->for_command ? make_keeper(watch) : 0;
	if (error)
		return error;
	watch->segments = process_segments_create(watch->keeper);
	if (!watch->segments)
		return ibtap_no_memory();
	watch->containers = process_segments_containers(watch->segments);
	if (watch->containers)
		containers_listen(watch->containers);
	return 0;
}

/* Whether the library counts for a QP shows only in the QP's own row. */
static void read_processes(struct watch *watch, struct sample *sample)
{
	uint64_t began = ibtap_clock(CLOCK_THREAD_CPUTIME_ID);
	size_t kept = 0;

	process_segments_read(watch->segments, sample, watch->with_qps || watch->rings.count);
	ring_counts_meet(&watch->rings, sample);
	ring_counts_add(&watch->rings, sample);
	for (size_t i = 0; i < sample->count; i++)
		if (watch->with_qps || sample->rows[i].key.level != ROW_QP)
			sample->rows[kept++] = sample->rows[i];
	sample->count = kept;
	watch->search_due =
		ibtap_now() + MAX(watch->for_command ? COMMAND_SEARCH_PAUSE_NS : SEARCH_PAUSE_NS,
				  (ibtap_clock(CLOCK_THREAD_CPUTIME_ID) - began) * SEARCH_SHARE);
}

/* Returns when it is due again. */
static uint64_t tend_processes(struct watch *watch)
{
	struct sample unused = { 0 };
	uint64_t due = watch->containers ? process_segments_tend(watch->segments) : UINT64_MAX,
		 look;

	if (ibtap_now() >= watch->search_due)
		read_processes(watch, &unused);
	sample_free(&unused);
	look = ring_counts_tend(&watch->rings);
	return MIN(due, MIN(look, watch->search_due));
}

int watch_sample(struct watch *watch, struct sample *sample)
{
	*sample = (struct sample){ 0 };
	/* First, since a process has its slot before it has a PD. */
	sample->resources_left_out = resources_read(sample, watch->segments, watch->kernel_users);
	if (sample->resources_left_out && !watch->told_resources) {
		say_warning(
			"kernel users' MRs and processes that are not visible may be missing: %s",
			ibtap_error());
		watch->told_resources = true;
	}
	watched_ports_read(&watch->ports, watch->for_command);
	sample->ports = &watch->ports;
	sample->time = ibtap_now();
	if (watch->segments)
		read_processes(watch, sample);
	if (watch->kernel_users)
		kernel_users_read(watch->kernel_users, sample, watch->with_qps);
	resources_drop_counted(sample);
	sample_settle(sample);
	if (!sample->error)
		return 0;
	sample_free(sample);
	return ibtap_no_memory();
}

int watch_advance(struct watch *watch, struct sample *sample)
{
	struct sample next;
	int error = watch_sample(watch, &next);

	if (error)
		return error;
	sample_compare(&next, sample);
	sample_free(sample);
	*sample = next;
	return 0;
}

void watch_stop_kernel(struct watch *watch)
{
	watch->failed |= recorder_stop(watch->recorder) && watch->kernel_users;
	watch->recorder = NULL;
}

/* Looks after the containers and the rings meanwhile. */
static void sleep_until(struct watch *watch, uint64_t until, int fd)
{
	struct pollfd wanted[] = {
		{ fd, POLLIN, 0 },
		{ watch->recorder ? recorder_fd(watch->recorder) : -1, POLLIN, 0 },
		{ watch->containers ? containers_fd(watch->containers) : -1, POLLIN, 0 },
	};
	int ready;

	do {
		uint64_t due = watch->segments ? tend_processes(watch) : until;
		uint64_t now = ibtap_now(), ns = MAX(MIN(due, until), now) - now;

		ready = ppoll(wanted, ARRAY_SIZE(wanted),
			      &(struct timespec){ ns / NS_PER_SECOND, ns % NS_PER_SECOND }, NULL);
	} while (ready >= 0 && !wanted[0].revents && !wanted[1].revents && ibtap_now() < until);
}

void watch_wait(struct watch *watch, uint64_t until, int fd)
{
	uint64_t latest = ibtap_now() + SLEEP_MAX_MS * NS_PER_MS;

	sleep_until(watch, until < latest ? until : latest, fd);
	if (watch->recorder &&
	    (!recorder_alive(watch->recorder) || kernel_users_ended(watch->kernel_users))) {
		/* Its counts would stand still, as if the kernel were idle. */
		watch_stop_kernel(watch);
		kernel_users_free(watch->kernel_users);
		watch->kernel_users = NULL;
		watch->failed |= !watch_is_cancelled(watch);
		strcpy(watch->left_out, "the kernel side is left out: its recorder ended early");
		say_warning("%s", watch->left_out);
	}
}

void watch_end(struct watch *watch)
{
	watch_stop_kernel(watch);
	kernel_users_free(watch->kernel_users);
	process_segments_free(watch->segments);
	ring_counts_free(&watch->rings);
	free(watch->ports.at);
	words_free(&watch->how.parameters);
}
