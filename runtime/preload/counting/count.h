/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Counting in a program. Each thread adds to cells of its own, one for each QP that it uses. */
#ifndef IBTAP_PRELOAD_COUNTING_COUNT_H
#define IBTAP_PRELOAD_COUNTING_COUNT_H

#include "abi/counters_user.h"
#include "preload/core/objects.h"

/* Where one thread counts for one QP, or for none. */
struct tally {
	struct ibtap_process_counts *counts; /* NULL if there is nowhere to count */
	const struct ibv_context *context;   /* NULL once the QP has gone */
	uint32_t qp_num, max_send_sge;
	bool shared; /* `counts` is not this thread's alone */
	struct tally *next;
	struct ibtap_cell *cell; /* NULL if `counts` is borrowed */
	uint32_t device_index;
};

enum {
	TALLY_BUCKETS = 1024
};

/* The kernel zeroes this in a forked child. Only its thread changes a chain. */
struct tallies {
	struct tally *buckets[TALLY_BUCKETS];
	struct tallies *next;
	struct tally *spare;
	bool in_use;
	uint32_t retired; /* tallies in the chains whose QP has gone */
};

extern HIDDEN __thread struct tallies *my_tallies __attribute__((tls_model("initial-exec")));

HOT struct tally *first_tally(uint32_t qp_num)
{
	return my_tallies->buckets[qp_num % TALLY_BUCKETS];
}

HOT struct tally *find_tally(struct tally *tally, const struct ibv_context *context,
			     uint32_t qp_num)
{
	while (likely(tally) && unlikely(tally->qp_num != qp_num || tally->context != context))
		tally = tally->next;
	return tally;
}

/* Never NULL. `posting` shows that the QP exists, which a completion does not. */
struct tally *make_tally(const struct ibv_context *context, uint32_t qp_num, bool posting);

HOT struct tally *tally_of(const struct ibv_context *context, uint32_t qp_num, bool posting)
{
	return find_tally(first_tally(qp_num), context, qp_num)
		       ?: make_tally(context, qp_num, posting);
}

/* For a tally that is `shared`. */
void tally_add_atomically(const struct tally *tally, int counter, uint64_t amount);

HOT void tally_add(const struct tally *tally, int counter, uint64_t amount)
{
	if (unlikely(tally->shared))
		tally_add_atomically(tally, counter, amount);
	else
		tally->counts->of[counter] += amount;
}

HOT void tally_posted(const struct tally *tally, const struct posted_bytes *bytes)
{
	if (unlikely(tally->shared))
		for (int i = 0; i < IBTAP_POSTED_COUNTERS; i++)
			tally_add_atomically(tally, i, bytes->of[i]);
	else
		for (int i = 0; i < IBTAP_POSTED_COUNTERS; i++)
			tally->counts->of[i] += bytes->of[i];
	if (unlikely(bytes->lacks_length))
		tally_add(tally, IBTAP_SKIPPED, 1);
}

HOT void tally_completion(const struct tally *tally, const struct ibv_wc *wc)
{
	tally_add(tally, ibtap_completion_counter(wc->status, wc->opcode), 1);
	if (wc->status == IBV_WC_SUCCESS && wc->opcode == IBV_WC_RECV)
		tally_add(tally, IBTAP_RECV_BYTES, wc->byte_len);
}

/* All do nothing if counting is off, and none changes errno. */
void count_device_opened(const struct ibv_context *context);
void count_device_closing(const struct ibv_context *context);
void count_qp_created(const struct ibv_qp *qp, uint32_t max_send_sge);
void count_qp_going(const struct ibv_qp *qp);
void count_one(const struct ibv_context *context, enum ibtap_counter counter);
/* `change` is 1 or -1. */
void count_mr(const struct ibv_context *context, int change, uint64_t length);
void count_bypassed(void);

#endif
