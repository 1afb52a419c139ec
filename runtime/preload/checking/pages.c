/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The MRs of the process by address, and which of their pages the process has given up. */
#include "preload/checking/pages.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "preload/core/memcheck.h"
#include "preload/core/memory.h"
#include "preload/core/sandbox.h"

enum {
	PINNED_MAX = 1 << 16
};

struct pinned {
	struct bytes bytes;
	uintptr_t reach; /* the highest end among this MR and those before it */
	uint64_t serial;
	const struct ibv_context *context;
	uint32_t lkey;
	ibtap_name device;
	struct bytes suspect; /* whole pages that were freed, and were still there then */
	struct bytes lost;    /* spans all that it has lost */
	bool is_use_told;
};

/* The kernel zeroes this in a forked child, which has no MR, and may lack the lock's holder. */
static struct table {
	pthread_mutex_t lock;
	size_t count, suspects;
} * table;

static struct pinned *pinned; /* in order of their starts */
static size_t count_for_child;
static uint64_t registrations;
static __thread bool holds_lock __attribute__((tls_model("initial-exec")));

static bool lock_table(void)
{
	if (holds_lock || !__atomic_load_n(&table, __ATOMIC_ACQUIRE))
		return false;
	holds_lock = true;
	pthread_mutex_lock(&table->lock);
	return true;
}

static void unlock_table(const bool *is_locked)
{
	if (!*is_locked)
		return;
	pthread_mutex_unlock(&table->lock);
	holds_lock = false;
}

/* A signal handler that finds its own thread holding the lock goes without. */
#define LOCKED()                                                                    \
	UNOBTRUSIVE();                                                              \
	const bool is_locked __attribute__((cleanup(unlock_table))) = lock_table(); \
	if (!is_locked)                                                             \
	return

void tell_unchecked(const char *text)
{
	emit_notice(NULL, IBTAP_NOTICE_UNCHECKED, NULL, text);
}

static void make_table(void)
{
	UNOBTRUSIVE();
	struct table *made = is_sandboxed() ? NULL : map_private(sizeof(*made));

	pinned = made ? map_private(PINNED_MAX * sizeof(*pinned)) : NULL;
	if (!pinned || madvise(made, sizeof(*made), MADV_WIPEONFORK) ||
	    pthread_atfork(NULL, NULL, watch_child))
		return tell_unchecked(
			"the pages under a process's MRs are not checked: it is in a sandbox, or out of memory");
	__atomic_store_n(&table, made, __ATOMIC_RELEASE);
}

static uintptr_t page_of(uintptr_t address)
{
	return address & -(uintptr_t)getpagesize();
}

static struct bytes pages_of(struct bytes bytes)
{
	return (struct bytes){ page_of(bytes.start), page_of(bytes.end - 1) + getpagesize() };
}

static struct bytes shared_by(struct bytes a, struct bytes b)
{
	return (struct bytes){ MAX(a.start, b.start), MIN(a.end, b.end) };
}

static bool is_empty(struct bytes bytes)
{
	return bytes.start >= bytes.end;
}

static struct bytes spanning(struct bytes a, struct bytes b)
{
	return is_empty(a) ? b : (struct bytes){ MIN(a.start, b.start), MAX(a.end, b.end) };
}

/* 1 if the page is in memory, as a pinned page always is, or if we may not ask; -1 if it is not
 * mapped. */
static int presence_of(uintptr_t page)
{
	unsigned char state = 1;

	if (!is_sandboxed() && mincore((void *)page, 1, &state) && errno == ENOMEM)
		return -1;
	memcheck_defined(&state, 1);
	return state & 1;
}

static size_t count_below(uintptr_t address)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (pinned[middle].bytes.start < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Those that share a byte with the range, the highest first. */
#define for_each_pinned(mr, range)                                  \
	for (struct pinned *mr = pinned + count_below((range).end); \
	     mr > pinned && (--mr)->reach > (range).start;)         \
		if (mr->bytes.end > (range).start)

static void set_count(size_t count, size_t first_moved)
{
	for (size_t i = first_moved; i < count; i++)
		pinned[i].reach = MAX(pinned[i].bytes.end, i ? pinned[i - 1].reach : 0);
	table->count = count_for_child = count;
}

static bool insert(const struct ibv_context *context, const struct ibtap_mr_record *record)
{
	LOCKED() true;
	size_t at = count_below(record->addr);

	if (table->count == PINNED_MAX)
		return false;
	memmove(&pinned[at + 1], &pinned[at], (table->count - at) * sizeof(*pinned));
	pinned[at] =
		(struct pinned){ { record->addr, record->addr + record->length },
				 .serial = __atomic_add_fetch(&registrations, 1, __ATOMIC_SEQ_CST),
				 .context = context,
				 .lkey = record->lkey };
	memcpy(pinned[at].device, record->head.origin.device, IBTAP_NAME_SIZE);
	set_count(table->count + 1, at);
	return true;
}

void add_pinned(const struct ibv_context *context, const struct ibtap_mr_record *record)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static bool has_told;

	/* With paging on demand, the device follows the program's own pages. */
	if (!IBTAP_HAS(record, mr, addr) || !IBTAP_HAS(record, mr, access) || !record->length ||
	    record->access & IBTAP_ACCESS_ON_DEMAND)
		return;
	pthread_once(&once, make_table);
	if (!insert(context, record) && !__atomic_test_and_set(&has_told, __ATOMIC_RELAXED))
		tell_unchecked(
			"the pages under a process's MRs are checked for only 65536 MRs at once");
	if (table)
		hook_releases();
}

static void set_suspect(struct pinned *mr, struct bytes suspect)
{
	table->suspects += !is_empty(suspect) - !is_empty(mr->suspect);
	mr->suspect = suspect;
}

void remove_pinned(const struct ibv_context *context, const struct ibtap_mr_record *record)
{
	LOCKED();

	for (size_t at = count_below(record->addr);
	     at < table->count && pinned[at].bytes.start == record->addr; at++) {
		if (pinned[at].context != context || pinned[at].lkey != record->lkey)
			continue;
		set_suspect(&pinned[at], (struct bytes){ 0 });
		memmove(&pinned[at], &pinned[at + 1], (table->count - at - 1) * sizeof(*pinned));
		return set_count(table->count - 1, at);
	}
}

uint64_t count_registrations(void)
{
	return __atomic_load_n(&registrations, __ATOMIC_SEQ_CST);
}

static void describe(struct ibtap_pages_record *record, uint8_t type, const struct pinned *mr,
		     struct bytes bytes)
{
	record_begin(&record->head, sizeof(*record), type, IBTAP_ALL_FIELDS(pages), NULL);
	memcpy(record->head.origin.device, mr->device, IBTAP_NAME_SIZE);
	IBTAP_SET(record, pages, addr, bytes.start);
	IBTAP_SET(record, pages, length, bytes.end - bytes.start);
	IBTAP_SET(record, pages, lkey, mr->lkey);
}

static void take_loss(struct pinned *mr, const struct loss *loss, struct bytes bytes,
		      struct ibtap_pages_record *record)
{
	bytes = shared_by(bytes, mr->bytes);
	mr->lost = spanning(mr->lost, bytes);
	mr->is_use_told = false;
	describe(record, IBTAP_EVENT_pages_lost, mr, bytes);
	IBTAP_SET(record, pages, how, loss->how);
}

/* Finds the newest MR that the loss hits among the first `*serial`, and lowers that past it. */
static bool take_next_loss(const struct loss *loss, struct bytes bytes, uint64_t *serial,
			   struct ibtap_pages_record *record)
{
	LOCKED() false;
	struct pinned *next = NULL;

	for_each_pinned(mr, bytes)
		/* Shared memory keeps its pages through an madvise. */
		if (mr->serial <= *serial && (!next || mr->serial > next->serial) &&
		    (loss->how != IBTAP_PAGES_DROPPED ||
		     presence_of(page_of(MAX(bytes.start, mr->bytes.start))) < 1)) next = mr;
	if (!next)
		return false;
	*serial = next->serial - 1;
	take_loss(next, loss, bytes, record);
	if (next->suspect.end <= bytes.end)
		set_suspect(next, (struct bytes){ next->suspect.start,
						  MIN(next->suspect.end, bytes.start) });
	return true;
}

void lose_pages(const struct loss *loss, struct bytes bytes)
{
	struct ibtap_pages_record record;

	for (uint64_t serial = loss->registrations;
	     !is_empty(bytes) && take_next_loss(loss, pages_of(bytes), &serial, &record);)
		emit_with_stack(&record.head, loss->caller);
}

void suspect_pages(struct bytes bytes)
{
	LOCKED();

	for_each_pinned(mr, bytes)
	{
		struct bytes pages = pages_of(shared_by(bytes, mr->bytes));

		if (pages.end <= mr->suspect.end || presence_of(page_of(pages.end - 1)) > 0)
			set_suspect(mr, spanning(mr->suspect, pages));
	}
}

/* The last page is gone. */
static uintptr_t first_lost_page(struct bytes pages)
{
	uintptr_t lost = page_of(pages.end - 1);

	while (pages.start < lost) {
		uintptr_t middle = page_of(pages.start + (lost - pages.start) / 2);

		if (presence_of(middle) > 0)
			pages.start = middle + getpagesize();
		else
			lost = middle;
	}
	return lost;
}

static bool take_lost_suspect(const struct loss *loss, struct bytes bytes, bool is_one_heap,
			      struct ibtap_pages_record *record)
{
	LOCKED() false;

	if (!table->suspects)
		return false;
	for_each_pinned(mr, bytes)
	{
		struct bytes lost = mr->suspect;

		if (is_empty(lost))
			continue;
		if (presence_of(page_of(lost.end - 1)) < 1) {
			lost.start = first_lost_page(lost);
			take_loss(mr, loss, lost, record);
			set_suspect(mr, (struct bytes){ mr->suspect.start, lost.start });
			return true;
		}
		if (is_one_heap)
			break;
	}
	return false;
}

void look_for_lost_pages(const struct loss *loss, struct bytes bytes, bool is_one_heap)
{
	struct ibtap_pages_record record;

	while (take_lost_suspect(loss, bytes, is_one_heap, &record))
		emit_with_stack(&record.head, loss->caller);
}

bool is_first_stale_use(const struct ibv_context *context, uint32_t lkey, struct bytes bytes,
			struct ibtap_pages_record *record)
{
	LOCKED() false;

	for_each_pinned(mr, bytes)
	{
		if (mr->context != context || mr->lkey != lkey || mr->is_use_told ||
		    is_empty(shared_by(bytes, mr->lost)))
			continue;
		mr->is_use_told = true;
		describe(record, IBTAP_EVENT_stale_post, mr, bytes);
		return true;
	}
	return false;
}

bool find_hidden_page(struct bytes bytes, struct ibtap_pages_record *record)
{
	for (const struct pinned *mr = pinned; mr < pinned + count_for_child; mr++) {
		struct bytes shared = shared_by(bytes, pages_of(mr->bytes));

		if (is_empty(shared) || !is_empty(mr->lost) ||
		    presence_of(page_of(shared.start)) >= 0)
			continue;
		if (record)
			describe(record, IBTAP_EVENT_fork_fault, mr, bytes);
		return true;
	}
	return false;
}
