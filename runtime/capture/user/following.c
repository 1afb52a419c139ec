/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Has each program's follower look through /proc/PID/mem, as often as the traffic needs. */
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#include "capture/user/user.h"
#include "util/files.h"
#include "util/units.h"

/* Between two looks: while there is traffic, at the least, at the most, and for samples alone. */
#define PAUSE_NS NS_PER_MS
#define PAUSE_MIN_NS (NS_PER_MS / 10)
#define PAUSE_MAX_NS (10 * NS_PER_MS)
#define SAMPLE_PAUSE_NS (100 * NS_PER_MS)
/* For a burst, the looks may use the share that so long a time has left unused. */
#define CREDIT_NS NS_PER_SECOND

enum {
	LOOK_SHARE = 10,	 /* the looks take at most one part in so many of a CPU */
	IDLE_SHARE = 256,	 /* a pause is so many times shorter than the silence before it */
	LOOKS_PER_LAP = 8,	 /* of the fullest ring */
	OPEN_MEMORIES_MAX = 128, /* of programs, from one look to the next */
};

static bool wants_requests(const struct user_source *source)
{
	return source->options.purpose != USER_OBSERVES && !source->options.control_only;
}

static void emit(void *data, const struct ibtap_record *record)
{
	const struct program *program = data;

	puller_emit_in(program->source->base.puller, program->following.stream, record);
}

static void tell_failure(struct program *program, const char *why)
{
	if (!program->following.told_failure)
		PROGRAM_NOTICE(program, NOT_VISIBLE, "has queues that are not followed: %s", why);
	program->following.told_failure = true;
}

static void wake(struct puller_watch *watch)
{
	uint64_t times;

	(void)!read(watch->fd, &times, sizeof(times));
}

/* The puller's own naps are whole milliseconds. */
static void set_timer(struct user_source *source, uint64_t ts)
{
	struct puller_watch *timer = &source->looks.timer;
	struct itimerspec due = { .it_value = { ts / NS_PER_SECOND, ts % NS_PER_SECOND } };

	if (!timer->ready) {
		*timer = (struct puller_watch){
			timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC), wake
		};
		puller_watch(source->base.puller, timer);
	}
	timerfd_settime(timer->fd, TFD_TIMER_ABSTIME, &due, NULL);
}

/* The addresses are the program's word, so root must not read them in another user's process. */
static int open_memory(struct program *program)
{
	int fd = open(PHRASE("/proc/%d/mem", program->credentials.pid), O_RDONLY | O_CLOEXEC);
	struct stat file;

	if (fd >= 0 && !fstat(fd, &file) && file.st_uid == program->credentials.uid)
		return fd;
	/* A process that is ending has no memory to open. */
	if ((fd >= 0 || errno == EACCES || errno == EPERM) &&
	    process_has_memory(program->credentials.pid))
		tell_failure(program, "ibtap may not read its memory, so it sees only their end");
	if (fd >= 0)
		close(fd);
	return -1;
}

/* A first ring_look, before any queue, tells the trace that the queues are followed. */
static void begin(struct program *program, uint64_t ts)
{
	struct following *following = &program->following;
	struct follower_options options = { emit, program, wants_requests(program->source) };
	union ibtap_any_record look;

	following->memory = open_memory(program);
	options.wants_requests &= !following->told_failure;
	following->follower = follower_new(&options, ts);
	following->stream = puller_new_stream(program->source->base.puller);
	if (!following->follower || !options.wants_requests)
		return;
	program_begin_record(program, &look, IBTAP_EVENT_ring_look, MAX(ts - 1, program->started));
	IBTAP_SET(&look.ring_look, ring_look, span, 0);
	puller_emit(program->source->base.puller, &look.head);
}

void following_hear(struct program *program, const union ibtap_any_record *record, bool is_older)
{
	struct following *following = &program->following;
	uint8_t type = record->head.type;
	bool is_new = type == IBTAP_EVENT_direct_qp || type == IBTAP_EVENT_direct_cq ||
		      type == IBTAP_EVENT_card_clock;

	if (is_new && !following->follower)
		begin(program, record->head.ts);
	if (following->follower ? !follower_hear(following->follower, record, is_older) : is_new)
		tell_failure(program, "it has over 65,536, or ibtap has run out of memory");
	if (is_new)
		program->source->looks.moved = program->source->looks.due = record->head.ts;
}

/* A look's view of the program. UCX keeps its doorbell records side by side. */
struct reader {
	struct mlx5_memory memory;
	int fd;
	uint64_t page; /* the address of `bytes`; or 0 */
	uint8_t bytes[4096];
};

static bool read_memory(const struct mlx5_memory *memory, void *to, uint64_t from, size_t size)
{
	struct reader *reader = container_of(memory, struct reader, memory);

	uint64_t offset = from % sizeof(reader->bytes), page = from - offset;

	/* What is read after a ring must be newer than that reading. */
	if (size != MLX5_DOORBELL_SIZE || offset % size) {
		reader->page = 0;
		return file_read_at(reader->fd, to, from, size);
	}
	if (page != reader->page)
		reader->page = file_read_at(reader->fd, reader->bytes, page, sizeof(reader->bytes))
				       ? page
				       : 0;
	memcpy(to, reader->bytes + offset, size);
	return reader->page;
}

static void look(struct program *program, bool last)
{
	struct following *following = &program->following;
	struct looks *looks = &program->source->looks;
	static struct reader reader = { .memory.read = read_memory };
	uint64_t read_ts;
	double fullest;

	if (following->memory < 0 && (following->memory = open_memory(program)) < 0)
		return;
	reader.fd = following->memory;
	reader.page = 0;
	follower_read(following->follower, &reader.memory, ibtap_now(), last);
	read_ts = ibtap_now();
	program_drain_rings(program);
	looks->has_queues = true;
	fullest = follower_tell(following->follower, read_ts);
	looks->fullest = MAX(looks->fullest, fullest);
	if (fullest)
		looks->moved = read_ts;
}

void following_run(struct program *program, bool last)
{
	struct following *following = &program->following;
	struct looks *looks = &program->source->looks;
	uint64_t began;

	if (!following->follower || !(looks->is_due || last))
		return;
	began = ibtap_clock(CLOCK_THREAD_CPUTIME_ID);
	if (!program->ended && follower_has_queues(following->follower))
		look(program, last);
	if (last)
		follower_finish(following->follower, program->ended ?: ibtap_now());
	if (following->memory >= 0 && program->source->program_count > OPEN_MEMORIES_MAX) {
		close(following->memory);
		following->memory = -1;
	}
	looks->cost += ibtap_clock(CLOCK_THREAD_CPUTIME_ID) - began;
}

static uint64_t pause_after(const struct user_source *source, uint64_t now)
{
	const struct looks *looks = &source->looks;
	double pause = MIN(MAX((now - looks->moved) / IDLE_SHARE, PAUSE_NS), PAUSE_MAX_NS);

	if (!wants_requests(source))
		return SAMPLE_PAUSE_NS;
	if (looks->fullest)
		pause = MIN(pause, (now - looks->began) / looks->fullest / LOOKS_PER_LAP);
	/* A burst's rate may show in one look, and not in the next. */
	return MAX(MIN(pause, looks->pause * 1.1), PAUSE_MIN_NS);
}

void looks_begin_pass(struct user_source *source)
{
	source->looks.is_due = source->looks.due && source->looks.due <= ibtap_now();
	if (source->looks.is_due)
		source->looks.due = 0;
}

void looks_end_pass(struct user_source *source)
{
	struct looks *looks = &source->looks;
	uint64_t now = ibtap_now();

	if (looks->is_due && looks->has_queues) {
		looks->pause = looks->pause ? pause_after(source, now) : PAUSE_NS;
		looks->paid =
			MAX(looks->paid + CREDIT_NS, now) - CREDIT_NS + looks->cost * LOOK_SHARE;
		looks->due = MAX(now + looks->pause, looks->paid);
		looks->began = now;
	}
	if (looks->due != looks->timer_ts && looks->due)
		set_timer(source, looks->timer_ts = looks->due);
	looks->is_due = looks->has_queues = false;
	looks->fullest = looks->cost = 0;
}

bool following_saw_post(const struct program *program, uint64_t ts)
{
	const struct follower *follower = program->following.follower;

	return follower && follower_posted_after(follower) > ts;
}

void following_end(struct program *program)
{
	if (program->following.follower && program->following.memory >= 0)
		close(program->following.memory);
	follower_free(program->following.follower);
}
