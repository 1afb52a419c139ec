/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Gives threads their tallies, and takes them back when a QP or a thread ends. */
#include "preload/counting/count.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "preload/counting/segment.h"
#include "preload/core/loader.h"
#include "preload/core/memory.h"
#include "preload/core/missed.h"
#include "preload/core/sandbox.h"

/* Only its thread changes its table. */
struct counting_thread {
	struct tally_table *table;
	struct counting_thread *next;
	struct tally *retired; /* still in the table, though their QP has gone */
	struct tally *spare[IBTAP_SEGMENT_DEVICES];
	bool in_use;
};

/* The kernel zeroes this in a forked child, which so joins the segment anew. */
struct counting_process {
	pthread_mutex_t lock; /* never taken for a QP that the thread has used before */
	bool joined;
	struct membership member;
	uint32_t flags; /* those that it has set in the segment */
	struct counting_thread *threads;
	struct tally_table *qps; /* all that exist; nothing counts in these */
	struct tally *spare_qps;
	size_t unused_bytes; /* at the start of the newest block */
	struct {
		uint64_t count, bytes;
	} mrs[CONTEXTS_MAX];
};

static bool counting;

static struct tally_table no_tallies;
__thread struct tally_table *my_tallies = &no_tallies;
static __thread bool locking __attribute__((tls_model("initial-exec")));

static struct counting_process *state;
static bool switched_off, have_key;
static uint32_t keeper;
static pthread_key_t thread_key;

/* For a process that has no segment, and so is listed as not visible. */
static struct tally nowhere = { .max_send_sge = 1, .shared = true };

/* A constructor, since a program may clear its environment before its first verb. */
__attribute__((constructor)) static void read_settings(void)
{
	UNOBTRUSIVE();
	const char *wanted = secure_getenv(IBTAP_COUNT_VARIABLE);
	const char *kept_by = secure_getenv(IBTAP_KEEPER_VARIABLE);

	switched_off |= wanted && !strcmp(wanted, "0");
	if (kept_by)
		keeper = strtoul(kept_by, NULL, 10) + 1;
}

static void leave_tallies(void *unused)
{
	struct counting_thread *mine = my_tallies->user;

	(void)unused;
	my_tallies = &no_tallies;
	if (mine)
		__atomic_store_n(&mine->in_use, false, __ATOMIC_RELEASE);
}

static void start_counting(void)
{
	read_settings();
	puller_find();
	/* A recording reports the sandbox by itself. */
	if (!switched_off && !invitation_serial() && is_sandboxed())
		report_miss(IBTAP_MISS_SANDBOX, 0, 0);
	if (switched_off || !(state = map_wiped_on_fork(sizeof(*state))))
		return;
	have_key = !pthread_key_create(&thread_key, leave_tallies);
	counting = true;
}

static void join(void)
{
	segment_join(&state->member, keeper);
	if (state->member.segment && !(state->qps = tallies_create())) {
		report_miss(IBTAP_MISS_NO_SEGMENT, errno, 0);
		state->member.segment = NULL;
	}
	state->joined = true;
}

static void unlock(void)
{
	pthread_mutex_unlock(&state->lock);
	locking = false;
}

/* False if there is nothing to count in, or if a signal handler has interrupted the holder. */
static bool lock(void)
{
	if (!counting || locking)
		return false;
	locking = true;
	pthread_mutex_lock(&state->lock);
	if (!state->joined)
		join();
	if (!state->member.segment)
		unlock();
	return state->member.segment;
}

static void flag_slot(uint32_t flag)
{
	__atomic_fetch_or(&state->flags, flag, __ATOMIC_RELAXED);
	__atomic_fetch_or(&state->member.segment->flags, flag, __ATOMIC_RELAXED);
	if (state->member.slot)
		__atomic_fetch_or(&state->member.slot->flags, flag, __ATOMIC_RELAXED);
}

/*
 * Zeroed, and never freed. LeakSanitizer does not look into our mappings, and would end the program
 * for memory that only they point to. So the blocks are in a list that it does see.
 */
static void *allocate(size_t size)
{
	static struct block {
		struct block *next;
		char bytes[4000];
	} * newest;

	if (state->unused_bytes < size) {
		struct block *block = calloc(1, sizeof(*block));

		if (!block)
			return NULL;
		block->next = newest;
		newest = block;
		state->unused_bytes = sizeof(block->bytes);
	}
	state->unused_bytes -= size;
	return newest->bytes + state->unused_bytes;
}

static void know_qp(const struct ibv_context *context, uint32_t qp_num, uint32_t max_send_sge)
{
	struct tally *known;

	if (find_tally(state->qps, context, qp_num))
		return;
	known = state->spare_qps ?: allocate(sizeof(*known));
	if (!known)
		return;
	state->spare_qps = known->next;
	*known = (struct tally){ .context = context,
				 .qp_num = qp_num,
				 .max_send_sge = max_send_sge };
	state->qps = tallies_add(state->qps, known);
}

static void retire(struct counting_thread *thread, struct tally *tally)
{
	__atomic_store_n(&tally->context, NULL, __ATOMIC_RELAXED);
	if (tally->cell)
		__atomic_store_n(&tally->cell->qp_num, IBTAP_NO_QP, __ATOMIC_RELEASE);
	tally->next_retired = thread->retired;
	thread->retired = tally;
}

static void retire_everywhere(const struct ibv_context *context, uint32_t qp_num)
{
	struct tally *known = find_tally(state->qps, context, qp_num);

	for (struct counting_thread *thread = state->threads; thread; thread = thread->next) {
		struct tally *tally = find_tally(thread->table, context, qp_num);

		if (tally)
			retire(thread, tally);
	}
	if (!known)
		return;
	tallies_remove(state->qps, known);
	known->next = state->spare_qps;
	state->spare_qps = known;
}

/* A thread takes over the tallies of one that has ended. */
static struct counting_thread *this_thread(void)
{
	struct counting_thread *thread = state->threads;

	if (my_tallies->user)
		return my_tallies->user;
	while (thread && __atomic_load_n(&thread->in_use, __ATOMIC_ACQUIRE))
		thread = thread->next;
	if (!thread) {
		struct tally_table *table = tallies_create();

		if (!table || !(thread = allocate(sizeof(*thread))))
			return NULL;
		thread->table = table;
		table->user = thread;
		thread->next = state->threads;
		state->threads = thread;
	}
	thread->in_use = true;
	my_tallies = thread->table;
	if (have_key)
		pthread_setspecific(thread_key, thread);
	return thread;
}

/* A cell stays with its thread, so that it never has two writers. */
static struct tally *reuse_or_allocate(struct counting_thread *mine, uint32_t device)
{
	struct tally *tally;

	while ((tally = mine->retired)) {
		mine->retired = tally->next_retired;
		tallies_remove(mine->table, tally);
		tally->next = mine->spare[tally->device_index];
		mine->spare[tally->device_index] = tally;
	}
	if (!(tally = mine->spare[device]))
		return allocate(sizeof(*tally));
	mine->spare[device] = tally->next;
	return tally;
}

static struct tally *skip(uint32_t device)
{
	__atomic_fetch_add(&state->member.segment->devices[device].spilled.of[IBTAP_SKIPPED], 1,
			   __ATOMIC_RELAXED);
	return &nowhere;
}

static struct tally *add_tally(const struct ibv_context *context, uint32_t qp_num);

/*
 * Without a cell, a QP counts with what belongs to no QP, and that in turn with the device's shared
 * counts.
 */
static void aim(struct tally *tally)
{
	const struct tally *lender;

	if (tally->cell) {
		tally->cell->at_qp_start = tally->cell->counts;
		__atomic_store_n(&tally->cell->qp_num, tally->qp_num, __ATOMIC_RELEASE);
		tally->counts = &tally->cell->counts;
		tally->shared = false;
	} else if (tally->qp_num != IBTAP_NO_QP) {
		lender = add_tally(tally->context, IBTAP_NO_QP);
		tally->counts = lender->counts;
		tally->shared = lender->shared;
	} else {
		tally->counts = &state->member.segment->devices[tally->device_index].spilled;
		tally->shared = true;
		flag_slot(IBTAP_SLOT_SPILLED);
	}
}

static struct tally *add_tally(const struct ibv_context *context, uint32_t qp_num)
{
	const struct tally *known = find_tally(state->qps, context, qp_num);
	struct counting_thread *mine = this_thread();
	struct tally *tally;
	ibtap_name name;
	uint32_t device;

	if (!mine)
		return skip(IBTAP_SEGMENT_DEVICES - 1);
	tally = find_tally(mine->table, context, qp_num);
	if (tally)
		return tally;
	ibtap_set_name(name, context->device->name, sizeof(context->device->name));
	device = segment_device(&state->member, name);
	tally = reuse_or_allocate(mine, device);
	if (!tally)
		return skip(device);
	tally->device_index = device;
	tally->context = context;
	tally->qp_num = qp_num;
	tally->max_send_sge = known ? known->max_send_sge : 1;
	if (!tally->cell)
		tally->cell = segment_take_cell(&state->member, device, qp_num != IBTAP_NO_QP);
	aim(tally);
	my_tallies = mine->table = tallies_add(mine->table, tally);
	return tally;
}

static struct tally *lock_and_add_tally(const struct ibv_context *context, uint32_t qp_num,
					bool posting)
{
	UNOBTRUSIVE();
	struct tally *tally;

	if (!lock())
		return state->member.segment ? skip(IBTAP_SEGMENT_DEVICES - 1) : &nowhere;
	if (posting)
		know_qp(context, qp_num, 1);
	tally = add_tally(context, find_tally(state->qps, context, qp_num) ? qp_num : IBTAP_NO_QP);
	unlock();
	return tally;
}

struct tally *make_tally(const struct ibv_context *context, uint32_t qp_num, bool posting)
{
	if (!counting || (state->joined && !state->member.segment))
		return &nowhere;
	return lock_and_add_tally(context, qp_num, posting);
}

void tally_add_atomically(const struct tally *tally, int counter, uint64_t amount)
{
	if (tally->counts && amount)
		__atomic_fetch_add(&tally->counts->of[counter], amount, __ATOMIC_RELAXED);
}

static void count_begin(void)
{
	UNOBTRUSIVE();
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_counting);
	if (lock())
		unlock();
}

void count_device_opened(const struct ibv_context *context)
{
	count_begin();
	make_tally(context, IBTAP_NO_QP, false);
}

static void change_mrs(const struct ibv_context *context, uint64_t count, uint64_t bytes)
{
	const struct object *object = object_find(context, OBJECT_CONTEXT);
	const struct tally *tally = add_tally(context, IBTAP_NO_QP);

	if (!object)
		return;
	state->mrs[object->id].count += count;
	state->mrs[object->id].bytes += bytes;
	tally_add(tally, IBTAP_MRS, count);
	tally_add(tally, IBTAP_MR_BYTES, bytes);
}

void count_device_closing(const struct ibv_context *context)
{
	UNOBTRUSIVE();
	const struct object *object = object_find(context, OBJECT_CONTEXT);

	if (!lock())
		return;
	if (object)
		change_mrs(context, -state->mrs[object->id].count, -state->mrs[object->id].bytes);
	for (size_t i = 0; i <= state->qps->mask; i++) {
		struct tally **buckets = state->qps->buckets;

		for (struct tally *known = buckets[i], *next; known; known = next) {
			next = known->next;
			if (known->context == context)
				retire_everywhere(context, known->qp_num);
		}
	}
	retire_everywhere(context, IBTAP_NO_QP);
	unlock();
}

void count_qp_created(const struct ibv_context *context, uint32_t qp_num, uint32_t max_send_sge)
{
	UNOBTRUSIVE();

	if (!lock())
		return;
	know_qp(context, qp_num, max_send_sge);
	unlock();
}

void count_qp_going(const struct ibv_context *context, uint32_t qp_num)
{
	UNOBTRUSIVE();

	if (!lock())
		return;
	retire_everywhere(context, qp_num);
	unlock();
}

void count_one(const struct ibv_context *context, enum ibtap_counter counter)
{
	tally_add(tally_of(context, IBTAP_NO_QP, false), counter, 1);
}

void count_mr(const struct ibv_context *context, int change, uint64_t length)
{
	UNOBTRUSIVE();

	if (!lock())
		return;
	/* A null MR claims every address, and holds no memory. */
	change_mrs(context, change, length == SIZE_MAX ? 0 : change * length);
	unlock();
}

void count_flag(uint32_t flag)
{
	UNOBTRUSIVE();

	if (!counting || __atomic_load_n(&state->flags, __ATOMIC_RELAXED) & flag || !lock())
		return;
	flag_slot(flag);
	unlock();
}

EXPORT int mlockall(int flags)
{
	/* The segment is attached whole, so afterwards it would count against the limit. */
	if (flags & MCL_FUTURE && loader_dlsym()(RTLD_NEXT, "ibv_open_device"))
		count_begin();
	return lock_all_but_ours(flags);
}
