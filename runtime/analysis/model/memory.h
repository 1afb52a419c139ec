/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Whose memory the requests in flight touch. */
#ifndef IBTAP_ANALYSIS_MODEL_MEMORY_H
#define IBTAP_ANALYSIS_MODEL_MEMORY_H

#include "analysis/model/queue.h"
#include "analysis/model/times.h"
#include "util/ranges.h"

/* What is done to the bytes. All but the first two write. */
enum access_kind {
	ACCESS_SENT,	     /* they are the data of a send or a write */
	ACCESS_READ_BY_PEER, /* they are the source of a read */
	ACCESS_WRITTEN_BY_PEER,
	ACCESS_ATOMIC,
	ACCESS_FETCHED, /* a read or an atomic puts its result there */
	ACCESS_RECEIVED,
	REQUEST_ACCESSES,
	/* The program does these two itself. */
	ACCESS_DEREGISTERED = REQUEST_ACCESSES,
	ACCESS_CHANGED,
};

static inline bool is_writing(enum access_kind kind)
{
	return kind > ACCESS_READ_BY_PEER;
}

/* A process's addresses; or those of one key, where the trace does not tell whose they are. */
struct space {
	struct ranges accesses[2]; /* by is_writing() */
	const struct owner *owner; /* or NULL */
	uint64_t scope, key;	   /* without an owner */
};

/* How usual it is for an owner's accesses of one kind that a later one overlaps them. */
struct habit {
	uint64_t accesses, overlapped;
	uint64_t rounds, round_ts; /* a round ends when an access that began in it is overlapped */
};

struct owned_memory {
	struct space space;
	struct habit habits[REQUEST_ACCESSES][2]; /* by whether the access is a flag's size */
	/* The latest arrival, from which its program may have learnt that a request had landed. */
	uint64_t arrival_ts;
	bool has_lost_pages; /* some key of its has */
};

/* One of two that met on the same bytes. */
struct party {
	const struct owner *owner;
	const struct device *device;
	enum access_kind kind;
	uint32_t qp_num;
	struct request request; /* with its first SGE alone */
	const struct site *site;
	const struct habit *habit;
	bool is_flag;
	bool has_landed;      /* when it completed; on iWARP a write has only been sent by then */
	struct span start;    /* it was posted within this; for a receive, its message was */
	uint64_t awaited_ts;  /* when the request was posted whose completion stands for it */
	uint64_t pending_ts;  /* it is known not to have completed by then */
	uint64_t done_ts, cq; /* the latter is 0 if it has no completion of its own */
};

/* Two accesses to the same bytes, of which one writes, and which no queue puts in order. */
struct overlap {
	struct party parties[2]; /* in the order of their posts */
	struct access *open[2];	 /* each is NULL once its request has succeeded */
	unsigned int last_done;
	uint64_t start, end;
	const struct owner
		*holder; /* of the memory; or NULL, and then these are a key's addresses */
	uint32_t key;
	bool is_in_one_queue;
	bool follows_arrival; /* so the second may have been posted because the first had landed */
};

#endif
