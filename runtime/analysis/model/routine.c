/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A rank's posts repeat with some period, so its next post is known, and it has made that post
 * before. It cannot need more messages for the post than it had on any of those occasions. That
 * takes no clock, and holds for collectives of any shape.
 */
#include "analysis/model/coverage.h"
#include "analysis/model/listening.h"
#include "analysis/model/routine.h"

enum {
	MESSAGES_KEPT = 2048,
	PERIODS_MIN = 4,
	PERIODS_MAX = 32,
};

struct message {
	uint16_t qp;
	uint16_t size; /* a hash; 0 for a message that was received */
};

struct routine {
	uint64_t count, epoch; /* of the messages since the latest loss */
	struct message ring[MESSAGES_KEPT];
};

/* A post, and how many messages have come after it, received ones too. */
struct post {
	struct message message;
	uint16_t age;
};

static uint16_t tag_of(const struct qp *qp)
{
	return hash_pair(SCOPE(qp->device), qp->summary.qp_num);
}

/* Where a rank's own thread polls, its state tells whether it waits. */
void remember_message(struct model *model, const struct qp *qp, int64_t size)
{
	struct pace *pace = &qp->owner->activity.pace;
	struct routine *routine = pace->routine;

	if (!routine && !(listens_aside(qp->owner) && qp->owner->summary.rank != UNKNOWN))
		return;
	routine = pace->routine = routine ?: ARENA_NEW(&model->arena, struct routine);
	if (lost_data_since(qp->owner, routine->epoch))
		routine->count = 0;
	routine->epoch = model->epoch;
	routine->ring[routine->count++ % MESSAGES_KEPT] =
		(struct message){ tag_of(qp), size < 0 ? 0 : 1 + size % UINT16_MAX };
}

static struct message message_at(const struct routine *routine, size_t age)
{
	return routine->ring[(routine->count - 1 - age) % MESSAGES_KEPT];
}

/* The newest first. */
static size_t list_posts(const struct routine *routine, struct post *posts)
{
	size_t count = 0;

	for (size_t age = 0; age < MIN(routine->count, MESSAGES_KEPT); age++)
		if (message_at(routine, age).size)
			posts[count++] = (struct post){ message_at(routine, age), age };
	return count;
}

/* The period that reaches back furthest, or 0; and how many of the posts it covers. */
static size_t find_period(const struct post *posts, size_t count, size_t *covered)
{
	size_t best = 0;

	*covered = count / 2;
	for (size_t period = 1; period * PERIODS_MIN <= count && *covered < count; period++) {
		size_t end = period;

		while (end < count && !memcmp(&posts[end].message, &posts[end - period].message,
					      sizeof(struct message)))
			end++;
		if (end > *covered && end >= period * PERIODS_MIN) {
			best = period;
			*covered = end;
		}
	}
	return best;
}

/*
 * What the messages from one QP say. `ages` are those of the earlier occasions of its next post,
 * the newest first.
 */
static enum turn turn_by_input(const struct routine *routine, uint16_t qp, const int *ages,
			       int count)
{
	int since[PERIODS_MAX] = { 0 }, received = 0, per_period, least = INT_MAX, most = INT_MIN;

	for (int age = 0, i = 0; i < count; age++) {
		struct message message = message_at(routine, age);

		received += message.qp == qp && !message.size;
		if (age == ages[i])
			since[i++] = received;
	}
	per_period = (received - since[0] + (count - 1) / 2) / (count - 1);
	for (int i = 0; i < count; i++) {
		int surplus = since[i] - (i + 1) * per_period;

		least = MIN(least, surplus);
		most = MAX(most, surplus);
	}
	/* Then the messages do not keep to the period of the posts. */
	if (most - least > per_period)
		return TURN_UNKNOWN;
	return most < 0 ? TURN_OTHERS : TURN_OWN;
}

enum turn turn_of(const struct owner *owner)
{
	const struct routine *routine = owner->activity.pace.routine;
	struct post posts[MESSAGES_KEPT] = { 0 };
	enum turn turn = TURN_OWN;
	int ages[PERIODS_MAX];
	size_t covered, count;
	size_t period = routine ? find_period(posts, list_posts(routine, posts), &covered) : 0;

	if (!period || lost_data_since(owner, routine->epoch))
		return TURN_UNKNOWN;
	for (count = 0; count < MIN(covered / period, PERIODS_MAX); count++)
		ages[count] = posts[(count + 1) * period - 1].age;
	for_each_item(qp, owner->qps)
		if (qp->messages_received)
			turn = MIN(turn, turn_by_input(routine, tag_of(qp), ages, count));
	return turn;
}
