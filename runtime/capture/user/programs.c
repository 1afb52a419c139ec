/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The programs under the library, and their rings, from the first offer to the exit. */
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include "capture/user/user.h"

/* Further processes are polled, so that we never run out of descriptors. */
#define PIDFDS_MAX 512
#define LAST_PASSES_MAX 64
/* Once the rings have grown to this together, each grows only to its share of as much again. */
#define FREE_GROWTH (512ull << 20)
/* Until then they may share this. All could take theirs before our next pass. */
#define PROMISED_GROWTH (3ull << 30)

void program_begin_record(const struct program *program, union ibtap_any_record *record,
			  enum ibtap_event_type type, uint64_t ts)
{
	ibtap_record_init(record, type, IBTAP_SIDE_USER, ts);
	record->head.origin = program->origin;
}

static void emit_process(const struct program *program, enum ibtap_event_type type, uint64_t ts,
			 const struct ibtap_offer *offer)
{
	union ibtap_any_record any;
	struct ibtap_process_record *record = (void *)&any;

	program_begin_record(program, &any, type, ts);
	IBTAP_SET(record, process, uid, program->credentials.uid);
	if (offer) {
		size_t length = strnlen(offer->command, sizeof(offer->command));
		/* Arguments may hold secrets, and traces are attached to tickets. */
		const char *space = program->source->options.with_arguments
					    ? NULL
					    : memchr(offer->command, ' ', length);

		IBTAP_SET(record, process, parent, offer->parent);
		ibtap_record_set_tail(&any, offer->command,
				      space ? (size_t)(space - offer->command) : length);
	}
	puller_emit(program->source->base.puller, &record->head);
}

void emit_gap(struct user_source *source, const struct ibtap_origin *origin,
	      enum ibtap_event_type type, uint64_t count, uint64_t since, uint64_t until)
{
	union ibtap_any_record any;
	struct ibtap_loss_record *record = (void *)&any;

	ibtap_record_init(&any, type, IBTAP_SIDE_USER, until);
	record->head.origin = *origin;
	IBTAP_SET(record, loss, count, count);
	IBTAP_SET(record, loss, since, since);
	puller_emit(source->base.puller, &record->head);
}

static void emit_count(const struct program *program, enum ibtap_event_type type, uint64_t count)
{
	emit_gap(program->source, &program->origin, type, count, program->drained,
		 program->ended ?: ibtap_now());
}

static void exited(struct puller_watch *watch)
{
	struct program *program = container_of(watch, struct program, exit_watch);

	/* It stays open, to be asked for the status. */
	puller_unwatch(program->source->base.puller, watch);
	if (!program->ended)
		program->ended = ibtap_now();
}

static void watch_exit(struct program *program)
{
	struct puller_watch *watch = &program->exit_watch;

	*watch = (struct puller_watch){ -1, exited, false };
	if (program->source->program_count < PIDFDS_MAX)
		watch->fd = syscall(SYS_pidfd_open, program->credentials.pid, 0);
	if (watch->fd >= 0 && puller_watch(program->source->base.puller, watch)) {
		close(watch->fd);
		watch->fd = -1;
	}
}

static bool is_gone(const struct program *program)
{
	struct pollfd pidfd = { .fd = program->exit_watch.fd, .events = POLLIN };

	if (pidfd.fd >= 0)
		return poll(&pidfd, 1, 0) > 0;
	return kill(program->credentials.pid, 0) && errno == ESRCH;
}

/* Of two programs in one process, the later one's offer may come first, through another socket. */
static void end_at_exec(struct program *one, struct program *other)
{
	struct program *older = one->started < other->started ? one : other;
	uint64_t exec = (older == one ? other : one)->started - 1;

	older->has_execed |= !older->ended || older->ended > exec;
	if (!older->ended || older->ended > exec)
		older->ended = exec;
}

struct program *program_add(struct user_source *source, const struct ucred *credentials,
			    const struct ibtap_offer *offer)
{
	struct program *program =
		source->program_count < PROGRAMS_MAX ? calloc(1, sizeof(*program)) : NULL;
	uint64_t now = ibtap_now();

	if (!program)
		return NULL;
	program->source = source;
	program->credentials = *credentials;
	program->origin.pid = credentials->pid;
	ibtap_set_name(program->origin.owner, offer->owner, sizeof(offer->owner));
	program->control_block.memory = program->wait_status = -1;
	program->network = process_namespace(credentials->pid, "net");
	program->image = offer->image;
	program->started =
		offer->image < source->started || offer->image > now ? now : offer->image;
	program->drained = program->started;
	for (struct program *other = source->programs; other; other = other->next)
		if (other->origin.pid == program->origin.pid)
			end_at_exec(program, other);
	program->code = symbols_add_program(source->symbols, &program->origin, credentials,
					    program->started);
	watch_exit(program);
	exits_expect(source, offer->parent);
	program->next = source->programs;
	source->programs = program;
	source->program_count++;
	emit_process(program, IBTAP_EVENT_process_start, program->started, offer);
	return program;
}

struct program *program_find(const struct user_source *source, uint32_t pid)
{
	struct program *program = source->programs;

	while (program && (program->origin.pid != pid || program->ended))
		program = program->next;
	return program;
}

/* Only sealed shared memory is safe to read: anything else can vanish, for a SIGBUS, or stall. */
static const char *check_memory(const struct program *program, uint32_t kind, int memfd,
				size_t *size)
{
	int seals = fcntl(memfd, F_GET_SEALS);
	struct statfs system;
	struct stat file;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(memfd, &system) ||
	    system.f_type != TMPFS_MAGIC || fstat(memfd, &file))
		return "it is not sealed shared memory";
	if (kind > IBTAP_RING_CONTROL || program->ring_counts[kind] == IBTAP_USER_RINGS_MAX ||
	    program->source->ring_count == ALL_RINGS_MAX)
		return "there are too many";
	/* Threads' offers may overtake one another, so only the largest size is certain. */
	if (file.st_size < (off_t)(sizeof(struct ibtap_ring_prefix) + TRACEBUF_MIN_LENGTH) ||
	    file.st_size - sizeof(struct ibtap_ring_prefix) >
		    ibtap_user_ring_size(kind, 0, program->source->options.buffer_size))
		return "its size is wrong";
	*size = file.st_size;
	return NULL;
}

/* Returns NULL, or why not. */
static const char *add_ring(struct program *program, uint32_t kind, int memfd)
{
	struct user_ring *ring;
	size_t size = 0;
	const char *fault = check_memory(program, kind, memfd, &size);
	void *memory;

	if (fault)
		return fault;
	memory = mmap(NULL, size, PROT_READ, MAP_SHARED, memfd, 0);
	if (memory == MAP_FAILED)
		return strerror(errno);
	ring = calloc(1, sizeof(*ring));
	if (!ring || puller_bind_ring(program->source->base.puller, &ring->reader,
				      (struct ibtap_ring_prefix *)memory + 1,
				      size - sizeof(*ring->memory), IBTAP_SIDE_USER, kind)) {
		fault = ring ? "its header is damaged" : strerror(ENOMEM);
		munmap(memory, size);
		free(ring);
		return fault;
	}
	ring->reader.adopt = vet_record;
	ring->reader.origin = program->origin;
	ring->reader.cpu = -1;
	ring->program = program;
	ring->memory = memory;
	ring->size = size;
	ring->opened = ibtap_now();
	ring->takes_news = !mprotect(memory, sizeof(*ring->memory), PROT_READ | PROT_WRITE);
	ring->next = program->rings;
	program->rings = ring;
	program->ring_counts[kind]++;
	program->source->ring_count++;
	program->source->ring_bytes += size;
	return NULL;
}

void program_offered(struct user_source *source, const struct ucred *credentials,
		     const struct ibtap_offer *offer, int memfd)
{
	struct program *program = source->programs;
	const char *fault;

	if (offer->kind == IBTAP_OFFER_NOTHING)
		return;
	source->saw_program = true;
	while (program && (program->credentials.pid != credentials->pid ||
			   (program->image && program->image != offer->image)))
		program = program->next;
	program = program ?: program_add(source, credentials, offer);
	if (!program) {
		if (!source->told_full)
			puller_notice(
				source->base.puller, IBTAP_SIDE_USER, NULL,
				IBTAP_NOTICE_NOT_VISIBLE,
				"process %d, and maybe more, not recorded: the limit is %d at once",
				credentials->pid, PROGRAMS_MAX);
		source->told_full = true;
		return;
	}
	program->image = offer->image;
	if (offer->version != IBTAP_HANDOVER_VERSION || offer->layout_hash != ibtap_layout_hash())
		fault = "the library is of another version";
	else if (memfd < 0)
		fault = offer->error ? strerror(offer->error) : "no descriptor came with it";
	else
		fault = add_ring(program, offer->kind, memfd);
	if (fault && !program->told_refused)
		PROGRAM_NOTICE(program, NOT_VISIBLE,
			       "is not wholly recorded, for want of a ring: %s", fault);
	program->told_refused |= fault != NULL;
}

static void count_skipped(struct user_ring *ring)
{
	uint64_t skipped = __atomic_load_n(&ring->memory->skipped, __ATOMIC_RELAXED);

	if (skipped <= ring->skipped || !is_possible_count(ring->program->source, skipped))
		return;
	emit_count(ring->program, IBTAP_EVENT_skipped, skipped - ring->skipped);
	ring->skipped = skipped;
}

static void tell_troubles(const struct user_ring *ring)
{
	struct program *program = ring->program;
	uint64_t fresh =
		__atomic_load_n(&ring->memory->troubles, __ATOMIC_RELAXED) & ~program->troubles;
	char reason[MISS_TEXT_SIZE];

	if (fresh & IBTAP_TROUBLE_SANDBOX)
		PROGRAM_NOTICE(program, NOT_VISIBLE, "gets no more call stacks or rings: %s",
			       miss_reason(reason, IBTAP_MISS_SANDBOX, 0));
	if (fresh & IBTAP_TROUBLE_NO_STACKS)
		PROGRAM_NOTICE(program, LEFT_OUT,
			       "has call stacks of one frame, since it may not call %s",
			       "process_vm_readv");
	program->troubles |= fresh;
}

static void tell_ring(uint64_t *place, uint64_t value)
{
	/* A store would take the cache line from the program. */
	if (__atomic_load_n(place, __ATOMIC_RELAXED) != value)
		__atomic_store_n(place, value, __ATOMIC_RELEASE);
}

static uint64_t allowance_of(const struct user_ring *ring)
{
	const struct user_source *source = ring->program->source;

	if (source->grown > FREE_GROWTH)
		return FREE_GROWTH * ring->size / source->ring_bytes + 1;
	/* Among very many, a busy one outgrows its share step by step. */
	return MAX(PROMISED_GROWTH * ring->size / source->ring_bytes + 1, 2 * ring->grown);
}

static void steer_growth(struct user_ring *ring)
{
	struct user_source *source = ring->program->source;
	uint64_t grown = __atomic_load_n(&ring->memory->grown, __ATOMIC_RELAXED);

	if (grown > ring->grown && grown <= ring->size + getpagesize()) {
		source->grown += grown - ring->grown;
		ring->grown = grown;
	}
	if (!ring->takes_news)
		return;
	tell_ring(&ring->memory->drained, ring->reader.state.position);
	tell_ring(&ring->memory->allowance, allowance_of(ring));
}

/* Control rings come first, so that the follower knows a QP before it hears of the QP's verbs. */
static void drain_rings(struct program *program,
			void (*drain)(struct puller *puller, struct ring_reader *ring))
{
	for (int kind = IBTAP_RING_CONTROL; kind >= IBTAP_RING_DATA; kind--)
		for (struct user_ring *ring = program->rings; ring; ring = ring->next)
			if (ring->reader.kind == kind)
				drain(program->source->base.puller, &ring->reader);
}

void program_drain_rings(struct program *program)
{
	drain_rings(program, puller_drain);
}

static void drain_program(struct program *program, bool last)
{
	uint64_t now = ibtap_now();

	drain_rings(program, last ? puller_end_ring : puller_drain);
	for (struct user_ring *ring = program->rings; ring; ring = ring->next) {
		steer_growth(ring);
		count_skipped(ring);
		tell_troubles(ring);
	}
	if (last) {
		exit_correct_time(program);
		following_finish(program);
	}
	activity_run(program, last);
	if (program->rejected) {
		emit_count(program, IBTAP_EVENT_loss, program->rejected);
		if (!program->told_rejected)
			PROGRAM_NOTICE(program, UNREADABLE, "has %s in its rings, counted as lost",
				       "impossible records");
		program->told_rejected = true;
		program->rejected = 0;
	}
	program->drained = now;
}

static void free_program(struct program *program)
{
	running_dismiss(program);
	control_block_close(&program->control_block);
	if (program->exit_watch.fd >= 0) {
		puller_unwatch(program->source->base.puller, &program->exit_watch);
		close(program->exit_watch.fd);
	}
	while (program->rings) {
		struct user_ring *ring = program->rings;

		program->rings = ring->next;
		running_free_ring(ring);
		munmap(ring->memory, ring->size);
		program->source->grown -= ring->grown;
		program->source->ring_bytes -= ring->size;
		free(ring);
		program->source->ring_count--;
	}
	program->source->program_count--;
	symbols_end_program(program->source->symbols, program->code);
	following_end(program);
	free(program);
}

static void drain_all(struct user_source *source, bool offers_taken, bool finishing)
{
	for (struct program **link = &source->programs, *program; (program = *link);) {
		bool last = finishing || (program->due && offers_taken);

		if (finishing)
			running_dismiss(program);
		drain_program(program, last);
		if (!last) {
			link = &program->next;
			continue;
		}
		if (program->ended) {
			exit_emit_status(program);
			emit_process(program, IBTAP_EVENT_process_exit, program->ended, NULL);
		}
		*link = program->next;
		free_program(program);
	}
}

static void note_exits(struct user_source *source, bool ask_all)
{
	exits_hear(source);
	for (struct program *program = source->programs; program; program = program->next) {
		if (!program->ended && (ask_all || program->exit_watch.fd < 0) && is_gone(program))
			program->ended = ibtap_now();
		program->due = program->ended && exit_is_settled(program);
	}
}

void programs_drain(struct user_source *source)
{
	/* Keeps the readings close together through an idle spell. */
	if (source->counts_ticks)
		ticks_read(&source->clock);
	note_exits(source, false);

	drain_all(source, offers_take(source), false);
}

void programs_catch_up(struct user_source *source)
{
	for (int pass = 0; pass < LAST_PASSES_MAX && !offers_take(source); pass++)
		programs_drain(source);
	note_exits(source, true);
}

void programs_finish(struct user_source *source)
{
	programs_catch_up(source);
	drain_all(source, true, true);
}

void programs_free(struct user_source *source)
{
	while (source->programs) {
		struct program *program = source->programs;

		source->programs = program->next;
		free_program(program);
	}
}
