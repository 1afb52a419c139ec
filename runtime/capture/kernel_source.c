/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Maps a session that the kernel exports, and drains its rings. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <linux/magic.h>
#include "capture/kallsyms.h"
#include "capture/kernel_source.h"

struct kernel_ring {
	struct ring_reader reader;
	struct kernel_source *kernel;
};

struct kernel_source {
	struct source source;
	const struct ibtap_session *session;
	size_t size;
	struct kernel_ring *rings;
	uint32_t ring_count;
	struct ring_reader survey; /* unbound for a script */
	bool has_survey;
	struct kallsyms *kallsyms;
	uint64_t skipped, skipped_checked_at;
};

enum ibtap_session_state kernel_source_state(const struct kernel_source *kernel)
{
	return __atomic_load_n(&kernel->session->state, __ATOMIC_ACQUIRE);
}

static bool name_addresses(struct ring_reader *reader, struct ibtap_record *record, uint64_t params)
{
	(void)params;
	kallsyms_see(container_of(reader, struct kernel_ring, reader)->kernel->kallsyms, record);
	return true;
}

static void report_skipped(struct kernel_source *kernel)
{
	/* The count that the session shows is up to a tenth of a second old, or more under load. */
	const uint64_t staleness = 200 * NS_PER_MS;
	uint64_t skipped = __atomic_load_n(&kernel->session->skipped, __ATOMIC_RELAXED);
	uint64_t now = ibtap_now();

	if (skipped > kernel->skipped) {
		union ibtap_any_record record;

		ibtap_record_init(&record, IBTAP_EVENT_skipped, IBTAP_SIDE_KERNEL, now);
		IBTAP_SET(&record.loss, loss, count, skipped - kernel->skipped);
		if (kernel->skipped_checked_at > staleness)
			IBTAP_SET(&record.loss, loss, since,
				  kernel->skipped_checked_at - staleness);
		puller_emit(kernel->source.puller, &record.head);
		kernel->skipped = skipped;
	}
	kernel->skipped_checked_at = now;
}

static void drain(struct source *source)
{
	struct kernel_source *kernel = container_of(source, struct kernel_source, source);

	for (uint32_t i = 0; i < kernel->ring_count; i++)
		puller_drain(source->puller, &kernel->rings[i].reader);
	report_skipped(kernel);
	if (kallsyms_work(kernel->kallsyms, source->puller))
		puller_hurry(source->puller);
}

static void finish(struct source *source)
{
	struct kernel_source *kernel = container_of(source, struct kernel_source, source);

	for (uint32_t i = 0; i < kernel->ring_count; i++)
		puller_end_ring(source->puller, &kernel->rings[i].reader);
	report_skipped(kernel);
	while (kallsyms_work(kernel->kallsyms, source->puller))
		;
}

static void destroy(struct source *source)
{
	struct kernel_source *kernel = container_of(source, struct kernel_source, source);

	if (kernel->session)
		munmap((void *)kernel->session, kernel->size);
	kallsyms_destroy(kernel->kallsyms);
	free(kernel->rings);
	free(kernel);
}

static int not_a_session(const char *path)
{
	return ibtap_fail(EINVAL, "%s is not an ibtap session", path);
}

static int map_bytes(struct kernel_source *kernel, int fd, const char *path, uint64_t size)
{
	struct statfs system;
	struct stat status;
	void *memory;

	/* To touch a mapping past a plain file's end is fatal. A file in /proc has no size. */
	if (fstat(fd, &status) || fstatfs(fd, &system) || size < sizeof(*kernel->session) ||
	    (system.f_type != PROC_SUPER_MAGIC && size > (uint64_t)status.st_size))
		return not_a_session(path);
	memory = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return ibtap_fail(errno, "cannot map %s: %m", path);
	if (kernel->session)
		munmap((void *)kernel->session, kernel->size);
	kernel->session = memory;
	kernel->size = size;
	return 0;
}

static int map_session(struct kernel_source *kernel, int fd, const char *path)
{
	int error = map_bytes(kernel, fd, path, sizeof(*kernel->session));
	const struct ibtap_session *session = kernel->session;

	if (error)
		return error;
	if (session->magic != IBTAP_SESSION_MAGIC)
		return not_a_session(path);
	if (session->version != IBTAP_SESSION_VERSION ||
	    session->layout_hash != ibtap_layout_hash())
		return ibtap_fail(
			EPROTO,
			"%s was built with another version of ibtap's tapset; build it again",
			path);
	if (kernel_source_state(kernel) == IBTAP_SESSION_STARTING)
		return ibtap_fail(EAGAIN, "%s is not armed yet", path);
	return map_bytes(kernel, fd, path, session->size);
}

static int bind_rings(struct kernel_source *kernel, struct puller *puller, const char *path)
{
	uint32_t count = kernel->session->ring_count;

	if (!count || count > (kernel->size - sizeof(*kernel->session)) / TRACEBUF_MIN_LENGTH)
		return not_a_session(path);
	kernel->rings = calloc(count, sizeof(*kernel->rings));
	if (!kernel->rings)
		return ibtap_no_memory();
	for (uint32_t i = 0; i < count; i++) {
		struct ibtap_session_ring listed = kernel->session->rings[i];
		struct kernel_ring *ring = &kernel->rings[kernel->ring_count];
		bool is_survey = listed.kind == IBTAP_RING_SURVEY;

		if (listed.offset > kernel->size || listed.length > kernel->size - listed.offset ||
		    (listed.kind > IBTAP_RING_CONTROL && !is_survey))
			return not_a_session(path);
		if (puller_bind_ring(puller, is_survey ? &kernel->survey : &ring->reader,
				     (const char *)kernel->session + listed.offset, listed.length,
				     IBTAP_SIDE_KERNEL,
				     is_survey ? IBTAP_RING_CONTROL : listed.kind))
			return ibtap_fail(EINVAL, "%s: ring %u is %s", path, i, ibtap_error());
		kernel->has_survey |= is_survey;
		if (is_survey)
			continue;
		ring->reader.cpu = listed.cpu;
		ring->reader.adopt = name_addresses;
		ring->kernel = kernel;
		kernel->ring_count++;
	}
	kernel->kallsyms = kallsyms_create("/proc", kernel_source_start(kernel));
	return kernel->kallsyms ? 0 : ibtap_no_memory();
}

int kernel_source_attach(struct kernel_source **result, struct puller *puller, const char *path)
{
	int error, fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct kernel_source *kernel;

	if (fd < 0)
		return ibtap_fail(errno, "cannot read %s: %m", path);
	kernel = calloc(1, sizeof(*kernel));
	error = kernel ? map_session(kernel, fd, path) : ibtap_no_memory();
	close(fd);
	if (!kernel)
		return error;
	kernel->source = (struct source){ .drain = drain, .finish = finish, .destroy = destroy };
	if (!error)
		error = bind_rings(kernel, puller, path);
	if (error) {
		destroy(&kernel->source);
		return error;
	}
	puller_add_source(puller, &kernel->source);
	*result = kernel;
	return 0;
}

static bool peek_next(const struct ring_reader *ring, struct pullstate *state,
		      union ibtap_any_record *record)
{
	for (int tries = 0; tries < 16; tries++) {
		uint32_t length = sizeof(*record);
		struct tracehdr hdr;
		int error = tracebuf_pull(&ring->ctx, state, &hdr, record, &length);

		if (!error && ibtap_record_valid(&record->head, length))
			return true;
		if (error == -EINTR)
			pull_resume(&ring->ctx, state);
		else if (error && error != -EAGAIN)
			break;
	}
	return false;
}

uint64_t kernel_source_start(const struct kernel_source *kernel)
{
	uint64_t earliest = ibtap_now();

	for (uint32_t i = 0; i < kernel->ring_count; i++) {
		struct pullstate state = kernel->rings[i].reader.state;
		union ibtap_any_record record;

		if (peek_next(&kernel->rings[i].reader, &state, &record) &&
		    record.head.ts < earliest)
			earliest = record.head.ts;
	}
	/* An event may have been stamped, and not yet pushed. */
	return earliest > NS_PER_MS ? earliest - NS_PER_MS : 0;
}

void kernel_source_peek(const struct kernel_source *kernel,
			void (*visit)(const struct ibtap_record *record, void *data), void *data)
{
	for (uint32_t i = 0; i < kernel->ring_count; i++) {
		const struct ring_reader *ring = &kernel->rings[i].reader;
		uint64_t pushed = tracebuf_pushed(&ring->ctx);
		struct pullstate state = ring->state;
		union ibtap_any_record record;

		while (ring->kind == IBTAP_RING_CONTROL && state.seqid < pushed &&
		       peek_next(ring, &state, &record))
			visit(&record.head, data);
	}
}

bool kernel_source_next_surveyed(struct kernel_source *kernel, union ibtap_any_record *record)
{
	return kernel->has_survey && peek_next(&kernel->survey, &kernel->survey.state, record);
}
