/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Has each program's follower look through /proc/PID/mem, as often as the traffic needs. */
#include <sys/param.h>
#include <sys/timerfd.h>

#include "capture/user/user.h"

/* Between two looks: while there is traffic, and for samples alone. */
#define PAUSE_NS NS_PER_MS
#define SAMPLE_PAUSE_NS (100 * NS_PER_MS)

enum {
	OPEN_MEMORIES_MAX = 128 /* of programs, from one look to the next */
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

static int open_memory(struct program *program)
{
	int fd = open_users_memory(program->credentials.pid, program->credentials.uid);

	/* A process that is ending has no memory to open. */
	if (fd < 0 && (errno == EACCES || errno == EPERM) &&
	    process_has_memory(program->credentials.pid))
		tell_failure(program, "ibtap may not read its memory, so it sees only their end");
	return fd;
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

/* Returns whether there was anything to look at. */
static bool look(struct program *program, bool last)
{
	struct following *following = &program->following;
	uint64_t read_ts;

	if (!following->follower || program->ended || !follower_has_queues(following->follower) ||
	    (following->memory < 0 && (following->memory = open_memory(program)) < 0))
		return false;
	read_ts = follower_read_process(following->follower, following->memory, last);
	program_drain_rings(program);
	look_pace_note(&program->source->looks.pace, follower_tell(following->follower, read_ts),
		       read_ts);
	if (program->source->program_count > OPEN_MEMORIES_MAX) {
		close(following->memory);
		following->memory = -1;
	}
	return true;
}

static void set_timer(const struct looks *looks, uint64_t ts)
{
	struct itimerspec due = { .it_value = { ts / NS_PER_SECOND, ts % NS_PER_SECOND } };

	timerfd_settime(looks->timer.fd, TFD_TIMER_ABSTIME, &due, NULL);
}

/* Setting the timer, or stopping it with 0, also ends its being readable. */
static void look_at_all(struct puller_watch *timer)
{
	struct user_source *source = container_of(timer, struct user_source, looks.timer);
	struct looks *looks = &source->looks;
	uint64_t began = ibtap_clock(CLOCK_THREAD_CPUTIME_ID), due;

	looks->is_running = false;
	for (struct program *program = source->programs; program; program = program->next)
		if (look(program, false))
			looks->is_running = true;
	looks->pace.cost += ibtap_clock(CLOCK_THREAD_CPUTIME_ID) - began;
	due = look_pace_next(&looks->pace, PAUSE_NS, ibtap_now());
	if (!wants_requests(source))
		due = MAX(due, ibtap_now() + SAMPLE_PAUSE_NS);
	set_timer(looks, looks->is_running ? due : 0);
}

/* The puller's own naps are whole milliseconds, and its passes cost more than a look. */
static void start_looks(struct user_source *source)
{
	struct looks *looks = &source->looks;

	if (!looks->timer.ready) {
		looks->timer = (struct puller_watch){ timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
						      look_at_all, true };
		if (puller_watch(source->base.puller, &looks->timer))
			puller_notice(
				source->base.puller, IBTAP_SIDE_USER, NULL,
				IBTAP_NOTICE_NOT_VISIBLE,
				"rings that programs drive themselves are read only at their end: %s",
				ibtap_error());
	}
	looks->pace.moved = ibtap_now();
	if (!looks->is_running)
		set_timer(looks, looks->pace.moved);
	looks->is_running = true;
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
		start_looks(program->source);
}

void following_finish(struct program *program)
{
	look(program, true);
	if (program->following.follower)
		follower_finish(program->following.follower, program->ended ?: ibtap_now());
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
