/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Whether a process is looking for completions. */
#ifndef IBTAP_ANALYSIS_MODEL_LISTENING_H
#define IBTAP_ANALYSIS_MODEL_LISTENING_H

#include "analysis/model/model.h"

/* The first record of empty polls can come this late, as the library reads a coarse clock. */
#define POLL_RECORD_DELAY_NS (12 * NS_PER_MS)

/* Whether the trace has the polls of the queues that it used last. */
bool shows_polls(const struct owner *owner);
/* Whether it still polls in vain. */
bool is_polling(const struct model *model, const struct activity *activity);
/* Whether a completion would wake it. The CQ may be NULL. */
bool awaits_event(const struct cq *cq);
/* Whether it polls, or had its latest completion by an event. */
bool is_attentive(const struct model *model, const struct activity *activity);
/* Whether a completion that had come to the CQ by `ts` would have been polled by now. */
bool is_watched_since(const struct cq *cq, uint64_t ts);
/* Whether a thread listens for its messages also while the program does not wait for any. */
bool listens_aside(const struct owner *owner);

#endif
