/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Changed copies of a case's traces, in memory. */
#ifndef IBTAP_TEST_COPY_H
#define IBTAP_TEST_COPY_H

#include "corpus/corpus.h"

enum {
	COPY_FILES_MAX = 64,
	RANKS_MAX = 64,
};

struct changes {
	/* Leaves out the other processes, and the ports' counters, which they all added to. */
	const struct scenario *only;
	/* The time `from` of the first file becomes `to`, on a wall clock that all copies share. */
	uint64_t from, to;
	uint64_t end;	    /* if set, the copy stops at this new time */
	bool has_other_qps; /* and other rdma_cm ids */
	bool is_apart;	    /* it has other devices, addresses and pids */
	/* If set, the first host gets this name and boot id, and any other host a longer one. */
	const char *host;
	/* If set, the new number of each rank. */
	const uint32_t *ranks;
};

/* Start with zeros. */
struct copies {
	char *paths[COPY_FILES_MAX];
	int fds[COPY_FILES_MAX];
	size_t count;
};

/* Not if it is rotated or has dropped events: libibtap's writer cannot write what joins those. */
bool can_be_copied(const struct corpus_case *kept);
bool is_of_scenario(const struct ibtap_record *record, const struct scenario *scenario);
void add_copies(struct copies *copies, const struct corpus_case *kept,
		const struct changes *changes);
void close_copies(struct copies *copies);

#endif
