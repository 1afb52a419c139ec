/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the follower's files share. Nothing that was read from a program is trusted. */
#ifndef IBTAP_CAPTURE_FOLLOWER_QUEUES_H
#define IBTAP_CAPTURE_FOLLOWER_QUEUES_H

#include <sys/queue.h>

#include "capture/follower/entries.h"
#include "capture/follower/follower.h"
#include "capture/object_key.h"

/* The relation of a card's time stamps to our clock. */
struct card_clock {
	ibtap_name device;
	double ns_per_tick;
	double offset; /* our time, less the card's */
	uint64_t set_ts;
	struct card_clock *next;
};

/* A copy, in memory of its own. */
struct held_copy {
	struct mlx5_copy copy;
	uint8_t *memory;
};

struct queue {
	struct object_key key;
	TAILQ_ENTRY(queue) link;
	union {
		struct ibtap_record head;
		struct ibtap_direct_qp_record qp;
		struct ibtap_direct_cq_record cq;
	};
	bool is_older; /* than the recording, and not yet read */
	bool is_used_through_verbs;

	/* What the look under way has read, and what has come of the library's copy. */
	bool is_read;
	struct held_copy read, arriving;
	uint32_t count_read;
	uint32_t count; /* a QP's receives, or the completions that were polled from a CQ */

	/* The latest that was emitted. */
	union {
		struct ibtap_record head;
		struct ibtap_qp_sample_record qp;
		struct ibtap_cq_sample_record cq;
	} sample;

	/* Of a QP. */
	struct queue *send_cq, *recv_cq; /* or NULL */
	struct held_copy sends;		 /* whole requests, from the oldest that may not be done */
	uint32_t told, done;		 /* the slots before these are recorded, and complete */
	uint64_t read_round;
	uint64_t told_ts; /* of its latest request in an earlier round */
	uint64_t doubts;  /* the send CQ's `losses` when `done` was last certain */
	bool has_posted, has_gap, is_closed, told_error, told_hidden;

	/* Of a CQ. */
	struct mlx5_place place;
	struct card_clock *clock; /* or NULL */
	uint64_t losses, read_ts;
	unsigned int users; /* QPs that are not closed */
};

static inline uint64_t send_cq_losses(const struct queue *qp)
{
	return qp->send_cq ? qp->send_cq->losses : 0;
}

/* A completion that has been read, and not yet recorded. */
struct new_completion {
	struct object_key qp;
	struct mlx5_outcome outcome;
	const struct card_clock *clock;
	uint64_t round, life; /* the latter is the time of its QP's direct_qp */
	uint32_t cq;
	bool is_past;	/* it is older than the recording */
	bool must_wait; /* for its request to be read */
	uint8_t entry[MLX5_ENTRY_SIZE];
};

/* A record that the round under way will emit, in the order of time. */
struct item {
	uint64_t ts;
	size_t order;
	struct queue *qp;
	const struct new_completion *completion; /* or NULL, for a request */
	uint32_t slot;
};

/* A round is a look, or a copy of a QP's ring from the library. */
struct follower {
	struct follower_options options;
	void *tree;
	TAILQ_HEAD(, queue) qps, cqs;
	struct card_clock *clocks;
	size_t queue_count;

	uint64_t round;
	uint64_t began, looked; /* when the look under way began, and the one before */
	uint64_t floor;		/* no record of the next round is earlier */
	uint64_t sampled, posted_after;
	bool wants_samples, is_disturbed;

	struct ibtap_origin origin;
	uint64_t lost; /* since the last round */
	struct new_completion *completions;
	struct item *items;
	size_t completion_count, completion_room, item_count, item_room;
};

/* queues.c */
struct queue *queue_find(const struct follower *follower, const struct object_key *key);
void copy_release(struct held_copy *held);
/* Adds entries at the end. Returns false if memory has run out. */
bool copy_append(struct held_copy *held, const uint8_t *entries, uint32_t count);

/* rounds.c. A round takes the copies of CQs, then those of QPs, and then ends. */
void take_completions(struct follower *follower, struct queue *cq, const struct mlx5_copy *copy,
		      uint64_t read_ts);
void take_slots(struct follower *follower, struct queue *qp, const struct mlx5_copy *copy);
/* `only` is the one QP that was read, or NULL. */
void end_round(struct follower *follower, struct queue *only, uint64_t read_ts);
/* The request that begins at this slot, or NULL. */
const uint8_t *request_at(const struct queue *qp, uint32_t slot);
uint32_t slot_after(const struct queue *qp, uint32_t slot);

/* records.c */
void emit_look(struct follower *follower, uint64_t read_ts);
void emit_item(const struct follower *follower, const struct item *item);
/* Unless it is the same as the latest. NULL is ignored. */
void emit_sample(const struct follower *follower, struct queue *queue, uint64_t ts);
void emit_hidden(const struct follower *follower, const struct queue *qp, uint64_t ts);

/* card_clock.c. Completions with these stamps came after `since`, and were there at `until`. */
void card_clock_learn(struct card_clock *clock, uint64_t oldest, uint64_t newest, uint64_t since,
		      uint64_t until);
/* Always from `since` to `until`. The latter, if there is no clock or no stamp. */
uint64_t card_clock_time(const struct card_clock *clock, uint64_t stamp, uint64_t since,
			 uint64_t until);

#endif
