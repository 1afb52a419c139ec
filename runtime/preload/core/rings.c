/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Makes rings, lends them to threads, and takes them back when a thread ends. */
#include "preload/core/rings.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/core/memory.h"
#include "preload/core/missed.h"
#include "preload/core/sandbox.h"

#define RETRY_NS 100000000u
#define SMALLEST_FALLBACK (64u << 10)
#define STRICT_OVERFLOW_SIZE (256u << 10)

__thread struct thread self;

static struct process *process;
static pthread_key_t thread_key;
static bool have_key;

static void release_rings(void *unused)
{
	(void)unused;
	for (unsigned int kind = 0; kind < RING_KINDS; kind++) {
		struct ring *ring = self.rings[kind];

		self.rings[kind] = NULL;
		if (ring && ring->writer == &self)
			__atomic_store_n(&ring->writer, NULL, __ATOMIC_RELEASE);
	}
}

static void forget_parent(void)
{
	memset(process, 0, sizeof(*process));
}

static void make_process(void)
{
	UNOBTRUSIVE();

	if (is_sandboxed()) {
		report_miss(IBTAP_MISS_SANDBOX, 0, 0);
		return;
	}
	process = map_private(sizeof(*process));
	if (!process) {
		report_miss(IBTAP_MISS_NO_RING, errno, 0);
		return;
	}
	if (madvise(process, sizeof(*process), MADV_WIPEONFORK))
		pthread_atfork(NULL, NULL, forget_parent);
	have_key = !pthread_key_create(&thread_key, release_rings);
}

/* The time at which this process, or this program in it, was first seen. */
static uint64_t image_id(void)
{
	uint64_t unset = 0;

	__atomic_compare_exchange_n(&process->image, &unset, monotonic_ns(), false,
				    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	return __atomic_load_n(&process->image, __ATOMIC_RELAXED);
}

struct process *this_process(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	puller_find();
	if (!invitation_serial())
		return NULL;
	pthread_once(&once, make_process);
	if (process && !__atomic_load_n(&process->image, __ATOMIC_RELAXED))
		image_id();
	return process;
}

/* NULL until the present puller has a ring. */
static struct ibtap_ring_prefix *present_prefix(void)
{
	const struct ring *first = __atomic_load_n(&process->first, __ATOMIC_SEQ_CST);
	uint32_t serial = first ? __atomic_load_n(&first->serial, __ATOMIC_SEQ_CST) : 0;

	return serial && serial == invitation_serial() ? first->memory : NULL;
}

static void publish_prefix(void)
{
	struct ibtap_ring_prefix *prefix;

	__atomic_fetch_add(&process->publishers, 1, __ATOMIC_SEQ_CST);
	prefix = present_prefix();
	if (prefix) {
		__atomic_fetch_add(&prefix->skipped,
				   __atomic_exchange_n(&process->skipped, 0, __ATOMIC_SEQ_CST),
				   __ATOMIC_RELAXED);
		__atomic_fetch_or(&prefix->troubles,
				  __atomic_load_n(&process->troubles, __ATOMIC_SEQ_CST),
				  __ATOMIC_RELAXED);
		__atomic_fetch_or(&prefix->exit_call,
				  __atomic_load_n(&process->exit_call, __ATOMIC_SEQ_CST),
				  __ATOMIC_RELAXED);
	}
	__atomic_fetch_sub(&process->publishers, 1, __ATOMIC_SEQ_CST);
}

void count_skipped(void)
{
	if (!process || !invitation_serial())
		return;
	__atomic_fetch_add(&process->skipped, 1, __ATOMIC_SEQ_CST);
	publish_prefix();
}

void tell_trouble(uint64_t trouble)
{
	__atomic_fetch_or(&process->troubles, trouble, __ATOMIC_SEQ_CST);
	publish_prefix();
}

static void tell_exit(int status, void *unused)
{
	(void)unused;
	if (!process)
		return;
	__atomic_store_n(&process->exit_call, IBTAP_EXIT_CALLED | (uint8_t)status,
			 __ATOMIC_SEQ_CST);
	publish_prefix();
}

/* A constructor, so that the handler runs after the program's own, which may end it another way. */
__attribute__((constructor)) static void expect_exit(void)
{
	on_exit(tell_exit, NULL);
}

/* In that mode the kernel may refuse a page at its first store, which is a SIGBUS. */
static bool overcommit_is_strict(void)
{
	char mode[2];

	return !read_text("/proc/sys/vm/overcommit_memory", mode, sizeof(mode)) || mode[0] == '2';
}

/* Takes the pages of the first `ahead` bytes now, so that no request waits for one of those. */
static void *allocate(int memfd, size_t size, size_t ahead)
{
	struct rlimit limit;
	char *memory;

	/* Going past this limit would be a SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && size > limit.rlim_cur) {
		errno = EFBIG;
		return NULL;
	}
	if (ftruncate(memfd, size))
		return NULL;
	/*
	 * An interrupted call gives its pages back, so under a fast timer one large call might
	 * never finish.
	 */
	for (size_t at = 0, step; at < ahead; at += step) {
		step = ahead - at < SMALLEST_FALLBACK ? ahead - at : SMALLEST_FALLBACK;
		if (TEMP_FAILURE_RETRY(fallocate(memfd, 0, at, step)))
			return NULL;
	}
	memory = map_ring(memfd, size);
	for (size_t at = 0, page = getpagesize(); memory && at < ahead; at += page)
		((volatile char *)memory)[at] = 0;
	return memory;
}

/* Settles for less than *size if it must. Returns 0 or an errno. */
static int share_memory(int memfd, bool overflow, bool sparse, size_t *size,
			struct ibtap_ring_prefix **memory)
{
	if (overflow && !sparse && *size > STRICT_OVERFLOW_SIZE)
		*size = STRICT_OVERFLOW_SIZE;
	while (!(*memory = allocate(memfd, *size,
				    !sparse    ? *size
				    : overflow ? 0
					       : ring_first_bytes(*size)))) {
		if (*size / 4 < SMALLEST_FALLBACK)
			return errno;
		*size = (*size / 4) & ~(size_t)7;
	}
	madvise(*memory, *size, MADV_DONTFORK);
	madvise(*memory, *size, MADV_DONTDUMP);
	fchmod(memfd, 0600);
	return fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ? errno : 0;
}

/* The ring of an earlier recording, whose puller has freed its pages. */
static void unmap_ring(struct ring *ring)
{
	__atomic_store_n(&ring->serial, 0, __ATOMIC_SEQ_CST);
	if (ring->memory && !__atomic_load_n(&process->publishers, __ATOMIC_SEQ_CST))
		munmap(ring->memory, ring->size);
}

/* `overflow` chooses the puller's socket. */
static int make_ring(struct ring *ring, unsigned int kind, bool overflow)
{
	size_t size = sizeof(struct ibtap_ring_prefix) +
		      ibtap_user_ring_size(kind, ring - process->rings[kind],
					   control_block.invitation.buffer_size);
	uint32_t serial = invitation_serial();
	int memfd = memfd_create(IBTAP_RING_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct ibtap_ring_prefix *memory = NULL;
	struct tracectx ctx;
	/* A size that the user has asked for is taken whole. */
	bool sparse =
		(overflow || !control_block.invitation.buffer_size) && !overcommit_is_strict();
	int error = memfd < 0 ? errno : share_memory(memfd, overflow, sparse, &size, &memory);

	if (!error)
		error = -tracebuf_init(&ctx, memory + 1, size - sizeof(*memory));
	if (!error)
		error = puller_offer(image_id(), kind, overflow, memfd, 0);
	if (memfd >= 0)
		close(memfd);
	if (error) {
		if (memory)
			munmap(memory, size);
		return error;
	}
	unmap_ring(ring);
	ring->ctx = ctx;
	ring->memory = memory;
	ring->size = size;
	ring->grown =
		sparse && !control_block.invitation.buffer_size ? ring_first_bytes(size) : size;
	ring->free_until = 0;
	__atomic_store_n(&ring->serial, serial, __ATOMIC_SEQ_CST);
	if (!present_prefix())
		__atomic_store_n(&process->first, ring, __ATOMIC_SEQ_CST);
	publish_prefix();
	return 0;
}

static void report_failure(uint64_t calls)
{
	report_miss(process->failure == EAGAIN ? IBTAP_MISS_PULLER_BEHIND : IBTAP_MISS_NO_RING,
		    process->failure, calls);
}

static void tell_failure(unsigned int kind)
{
	if (process->failure == EAGAIN ||
	    puller_offer(image_id(), kind, true, -1, process->failure))
		report_failure(0);
}

static bool try_to_make_ring(struct ring *ring, unsigned int kind)
{
	UNOBTRUSIVE();
	uint32_t serial = invitation_serial();
	int error = EAGAIN;

	/* A new invitation is worth a try at once. */
	if (__atomic_exchange_n(&process->tried_serial, serial, __ATOMIC_RELAXED) == serial &&
	    monotonic_ns() < __atomic_load_n(&process->retry_at, __ATOMIC_RELAXED))
		return false;
	__atomic_store_n(&process->retry_at, 0, __ATOMIC_RELAXED);
	if (is_sandboxed()) {
		tell_trouble(IBTAP_TROUBLE_SANDBOX);
		__atomic_store_n(&process->retry_at, monotonic_ns() + RETRY_NS, __ATOMIC_RELAXED);
		return false;
	}
	/*
	 * A puller that was behind most likely still is, and making a whole ring in vain is costly.
	 */
	if (process->failure != EAGAIN)
		error = make_ring(ring, kind, false);
	if (error == EAGAIN)
		error = make_ring(ring, kind, true);
	process->failure = error;
	if (!error)
		return true;
	__atomic_store_n(&process->retry_at, monotonic_ns() + RETRY_NS, __ATOMIC_RELAXED);
	if (process->told_serial != serial)
		tell_failure(kind);
	process->told_serial = serial;
	if (error == ECONNREFUSED && serial == invitation_serial()) {
		process->gone_serial = serial;
		control_block.wants_records = control_block.needs_records;
	}
	return false;
}

static bool is_current(const struct ring *ring)
{
	uint32_t serial = invitation_serial();

	return serial && __atomic_load_n(&ring->serial, __ATOMIC_RELAXED) == serial;
}

static struct ring *claim_ring(unsigned int kind)
{
	for (unsigned int n = 0; n < IBTAP_USER_RINGS_MAX; n++) {
		struct ring *ring = &process->rings[kind][n];
		const struct thread *nobody = NULL;

		if (__atomic_load_n(&ring->writer, __ATOMIC_RELAXED) ||
		    !__atomic_compare_exchange_n(&ring->writer, &nobody, &self, false,
						 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			continue;
		if (is_current(ring) || try_to_make_ring(ring, kind))
			return ring;
		__atomic_store_n(&ring->writer, NULL, __ATOMIC_RELEASE);
		break;
	}
	return NULL;
}

static bool is_wanted(unsigned int kind)
{
	uint32_t serial = invitation_serial();

	return serial && (kind == IBTAP_RING_CONTROL || !control_block.invitation.control_only) &&
	       (!process || process->gone_serial != serial);
}

struct ring *ring_enter_slowly(unsigned int kind)
{
	struct ring *ring;

	if (!is_wanted(kind))
		return NULL;
	if (self.writing) {
		count_skipped();
		return NULL;
	}
	self.writing = true;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	ring = self.rings[kind];
	if (ring && ring->writer == &self && !is_current(ring))
		__atomic_store_n(&ring->writer, NULL, __ATOMIC_RELEASE);
	/* A signal handler may have claimed one since the caller looked. */
	if (!ring || ring->writer != &self)
		ring = self.rings[kind] = this_process() ? claim_ring(kind) : NULL;
	if (ring) {
		UNOBTRUSIVE();

		self.tid = syscall(SYS_gettid);
		if (have_key)
			pthread_setspecific(thread_key, &self);
	} else {
		count_skipped();
		self.writing = false;
	}
	return ring;
}

void ring_prepare(void)
{
	struct ring *ring;

	if (!process || !is_wanted(IBTAP_RING_DATA) || is_current(process->rings[IBTAP_RING_DATA]))
		return;
	ring = claim_ring(IBTAP_RING_DATA);
	if (ring)
		__atomic_store_n(&ring->writer, NULL, __ATOMIC_RELEASE);
}

/* A last try at telling of calls that never had a ring to be counted in. */
__attribute__((destructor)) static void tell_skipped(void)
{
	if (!process || !is_wanted(IBTAP_RING_CONTROL) || present_prefix() || !process->skipped)
		return;
	process->retry_at = 0;
	if (!claim_ring(IBTAP_RING_CONTROL) && !is_sandboxed())
		report_failure(process->skipped);
}
