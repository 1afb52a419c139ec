/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A container's counters end with its IPC namespace, which ends with its last process. So we open
 * each namespace as soon as it has a process, and close it after a search of /proc has found none.
 *
 * perf tells at once of each process that is made in a namespace or enters one. Without perf, only
 * the searches find a container.
 */
#include "counters/containers.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "util/process.h"
#include "util/units.h"

/* The kernel's PROC_IPC_INIT_INO. Even root may be denied a look at process 1. */
#define HOSTS_IPC_NAMESPACE 0xefffffffu
/* The least time between two searches. */
#define REST_WITH_PERF_NS NS_PER_SECOND
#define REST_WITHOUT_PERF_NS (100 * NS_PER_MS)

enum {
	REST_FACTOR = 100, /* searches take no more than one part in this many of a CPU */
	SPARE_FDS = 128,   /* for the rest of the program */
	RING_PAGES = 4,
};

struct container {
	uint64_t namespace;
	int fd;	      /* -1 if we have none to spare */
	uint32_t pid; /* one of its processes; 0 if the latest search found none */
};

/* One CPU's events. */
struct perf_ring {
	int fd;
	struct perf_event_mmap_page *page;
};

/* PERF_RECORD_NAMESPACES, as far as we read it. */
struct namespaces_event {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t count;
	struct perf_ns_link_info links[IPC_NS_INDEX + 1];
};

struct containers {
	uint64_t home; /* our own namespace */
	int home_fd, epoll;
	struct container *at;
	size_t count, capacity;
	struct perf_ring *rings;
	size_t ring_count, ring_capacity;
	uint64_t search_due;
};

/* Returns the descriptor, or closes it and returns -1 if it is among the last that we may have. */
static int keep_if_spare(int fd)
{
	struct rlimit limit;

	if (fd < 0 || getrlimit(RLIMIT_NOFILE, &limit) || (rlim_t)fd + SPARE_FDS < limit.rlim_cur)
		return fd;
	close(fd);
	errno = EMFILE;
	return -1;
}

/* -1 too if the process has left that namespace. */
static int open_namespace(uint32_t pid, uint64_t namespace)
{
	int fd = open(PHRASE("/proc/%u/ns/ipc", pid), O_RDONLY | O_CLOEXEC);
	struct stat file;

	if (fd < 0 || (!fstat(fd, &file) && file.st_ino == namespace))
		return fd;
	close(fd);
	return -1;
}

static void see_process(struct containers *containers, uint32_t pid, uint64_t namespace)
{
	size_t i = 0;

	if (!pid || !namespace || namespace == containers->home)
		return;
	while (i < containers->count && containers->at[i].namespace != namespace)
		i++;
	if (i == containers->count) {
		if (MAKE_ROOM(containers->at, containers->count, containers->capacity))
			return;
		containers->at[containers->count++] = (struct container){ namespace, -1, pid };
	}
	containers->at[i].pid = pid;
	if (containers->at[i].fd < 0)
		containers->at[i].fd = keep_if_spare(open_namespace(pid, namespace));
}

/* Unlike enter_namespace, a last visit opens nothing, so it works with no descriptor free. */
static void enter(const struct containers *containers, const struct container *container,
		  container_visitor *visit, void *data)
{
	int fd = container->fd >= 0 ? container->fd
				    : open_namespace(container->pid, container->namespace);

	if (fd >= 0 && !setns(fd, CLONE_NEWIPC)) {
		visit(data, container->namespace, !container->pid);
		setns(containers->home_fd, CLONE_NEWIPC);
	}
	if (fd != container->fd)
		close(fd);
}

/* Gives each container that has ended its last visit, and lets the kernel free it. */
static void search(struct containers *containers, container_visitor *visit, void *data)
{
	uint64_t least = containers->epoll >= 0 ? REST_WITH_PERF_NS : REST_WITHOUT_PERF_NS;
	uint64_t cpu_before = ibtap_clock(CLOCK_THREAD_CPUTIME_ID), rest;
	DIR *all = NULL;

	for (size_t i = 0; i < containers->count; i++)
		containers->at[i].pid = 0;
	for (uint32_t pid; (pid = next_process(&all));)
		see_process(containers, pid, process_namespace(pid, "ipc"));
	rest = (ibtap_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before) * REST_FACTOR;
	containers->search_due = ibtap_now() + (rest > least ? rest : least);
	for (size_t i = containers->count; i--;) {
		struct container *container = &containers->at[i];

		if (container->pid)
			continue;
		if (container->fd >= 0) {
			enter(containers, container, visit, data);
			close(container->fd);
		}
		*container = containers->at[--containers->count];
	}
}

static size_t ring_size(void)
{
	return (1 + RING_PAGES) * (size_t)getpagesize();
}

static void drain_ring(struct containers *containers, struct perf_event_mmap_page *page)
{
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	const char *data = (const char *)page + page->data_offset;
	struct namespaces_event event;

	for (uint64_t at = page->data_tail; at < head; at += event.header.size) {
		/* An event may wrap around the ring's end. */
		for (size_t i = 0; i < sizeof(event); i += sizeof(uint64_t))
			memcpy((char *)&event + i, data + (at + i) % page->data_size,
			       sizeof(uint64_t));
		if (event.header.type == PERF_RECORD_NAMESPACES)
			see_process(containers, event.tid, event.links[IPC_NS_INDEX].ino);
		if (event.header.type == PERF_RECORD_LOST)
			containers->search_due = 0;
	}
	__atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

static void stop_listening(struct containers *containers)
{
	while (containers->ring_count) {
		struct perf_ring *ring = &containers->rings[--containers->ring_count];

		if (ring->page != MAP_FAILED)
			munmap(ring->page, ring_size());
		close(ring->fd);
	}
	if (containers->epoll >= 0)
		close(containers->epoll);
	containers->epoll = -1;
}

static bool listen_to_cpu(struct containers *containers, int cpu)
{
	struct perf_event_attr wanted = { .size = sizeof(wanted),
					  .type = PERF_TYPE_SOFTWARE,
					  .config = PERF_COUNT_SW_DUMMY,
					  .namespaces = 1,
					  /* It adds no events, but without it none would come. */
					  .comm_exec = 1,
					  .watermark = 1,
					  .wakeup_watermark = 1 };
	struct perf_ring ring;

	if (MAKE_ROOM(containers->rings, containers->ring_count, containers->ring_capacity))
		return false;
	ring.fd = keep_if_spare(
		(int)syscall(SYS_perf_event_open, &wanted, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC));
	if (ring.fd < 0)
		return errno == ENODEV; /* the CPU is offline */
	ring.page = mmap(NULL, ring_size(), PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, 0);
	containers->rings[containers->ring_count++] = ring;
	return ring.page != MAP_FAILED && !epoll_ctl(containers->epoll, EPOLL_CTL_ADD, ring.fd,
						     &(struct epoll_event){ .events = EPOLLIN });
}

void containers_listen(struct containers *containers)
{
	long cpus = sysconf(_SC_NPROCESSORS_CONF);

	containers->epoll = epoll_create1(EPOLL_CLOEXEC);
	for (int cpu = 0; cpu < cpus && containers->epoll >= 0; cpu++)
		if (!listen_to_cpu(containers, cpu))
			stop_listening(containers);
}

struct containers *containers_create(void)
{
	uint64_t home = process_namespace(getpid(), "ipc");
	struct containers *containers;

	/* Whoever has given us an IPC namespace of our own means us to see that one alone. */
	if (geteuid() || (home != HOSTS_IPC_NAMESPACE && home != process_namespace(1, "ipc")) ||
	    !(containers = malloc(sizeof(*containers))))
		return NULL;
	*containers = (struct containers){ .home = home,
					   .home_fd = open_namespace(getpid(), home),
					   .epoll = -1 };
	/* Whoever may not enter their own namespace would have no way back. */
	if (setns(containers->home_fd, CLONE_NEWIPC)) {
		containers_free(containers);
		return NULL;
	}
	return containers;
}

int containers_fd(const struct containers *containers)
{
	return containers->epoll;
}

uint64_t containers_tend(struct containers *containers, container_visitor *visit, void *data)
{
	for (size_t i = 0; i < containers->ring_count; i++)
		drain_ring(containers, containers->rings[i].page);
	/* With perf, a host that has no containers needs no search. */
	if (containers->epoll >= 0 && !containers->count && containers->search_due)
		return UINT64_MAX;
	if (ibtap_now() >= containers->search_due)
		search(containers, visit, data);
	return containers->search_due;
}

void containers_visit_all(struct containers *containers, container_visitor *visit, void *data)
{
	search(containers, visit, data);
	for (size_t i = 0; i < containers->count; i++)
		enter(containers, &containers->at[i], visit, data);
}

void containers_free(struct containers *containers)
{
	if (!containers)
		return;
	stop_listening(containers);
	for (size_t i = 0; i < containers->count; i++)
		if (containers->at[i].fd >= 0)
			close(containers->at[i].fd);
	if (containers->home_fd >= 0)
		close(containers->home_fd);
	free(containers->rings);
	free(containers->at);
	free(containers);
}
