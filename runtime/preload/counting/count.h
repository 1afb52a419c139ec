/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Counting in a program. Each thread adds to cells of its own, one for each QP that it uses. */
#ifndef IBTAP_PRELOAD_COUNTING_COUNT_H
#define IBTAP_PRELOAD_COUNTING_COUNT_H

#include "preload/counting/tallies.h"

extern HIDDEN __thread struct tally_table *my_tallies __attribute__((tls_model("initial-exec")));

/* Never NULL. `posting` shows that the QP exists, which a completion does not. */
struct tally *make_tally(const struct ibv_context *context, uint32_t qp_num, bool posting);

HOT struct tally *tally_of(const struct ibv_context *context, uint32_t qp_num, bool posting)
{
	return find_tally(my_tallies, context, qp_num) ?: make_tally(context, qp_num, posting);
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
void count_qp_created(const struct ibv_context *context, uint32_t qp_num, uint32_t max_send_sge);
void count_qp_going(const struct ibv_context *context, uint32_t qp_num);
void count_one(const struct ibv_context *context, enum ibtap_counter counter);
/* `change` is 1 or -1. */
void count_mr(const struct ibv_context *context, int change, uint64_t length);
/* Sets an IBTAP_SLOT_* flag, for the rest of the process's life. */
void count_flag(uint32_t flag);

#endif
