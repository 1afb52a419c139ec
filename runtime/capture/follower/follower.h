/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A follower turns the rings of one program's mlx5 queues into records: requests, completions,
 * losses, and samples of the queues' state. Each record has a thread of 0.
 *
 * The rings are read in looks from outside. Before the program clears or frees a ring, the library
 * sends a copy of what is left in it. A look may have read such a ring too late, so it has two
 * steps, and between them the follower must hear all that the program has recorded.
 */
#ifndef IBTAP_CAPTURE_FOLLOWER_FOLLOWER_H
#define IBTAP_CAPTURE_FOLLOWER_FOLLOWER_H

#include "mlx5/rings.h"
#include "trace/schema.h"

enum {
	FOLLOWED_QUEUES_MAX = 1 << 16
};

struct follower;

struct follower_options {
	void (*emit)(void *data, const struct ibtap_record *record);
	void *data;
	bool wants_requests; /* if not, it gives only samples and errors */
};

/* NULL if memory has run out. `now` is when its first queue was heard of. */
struct follower *follower_new(const struct follower_options *options, uint64_t now);
void follower_free(struct follower *follower);

/*
 * Takes any record of the program. A queue that `is_older` than the recording has a past, which is
 * neither recorded nor lost. Returns false if a queue is past the limit, or memory has run out.
 */
bool follower_hear(struct follower *follower, const union ibtap_any_record *record, bool is_older);

/* The first step of a look. With `wants_samples`, it gives them even if they are not yet due. */
void follower_read(struct follower *follower, const struct mlx5_memory *memory, uint64_t now,
		   bool wants_samples);
/* Likewise, now, from a descriptor that open_users_memory has given. Returns when it ended. */
uint64_t follower_read_process(struct follower *follower, int memory, bool wants_samples);
/*
 * The second, with the time at which the first ended. Returns the largest share of a ring that was
 * new; or -1 if the queues have changed meanwhile, and the look is void.
 */
double follower_tell(struct follower *follower, uint64_t read_ts);
/* Tells of the completions whose requests will now never be read. */
void follower_finish(struct follower *follower, uint64_t now);

/* The addresses are a program's word, so root must not read them in another user's process. */
int open_users_memory(uint32_t pid, uid_t user);

bool follower_has_queues(const struct follower *follower);
/* When the latest look began that came before a post; or 0. */
uint64_t follower_posted_after(const struct follower *follower);

#endif
