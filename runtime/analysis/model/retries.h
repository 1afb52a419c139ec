/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* An application's I/O, across the commands that carry it. */
#ifndef IBTAP_ANALYSIS_MODEL_RETRIES_H
#define IBTAP_ANALYSIS_MODEL_RETRIES_H

#include "analysis/model/model.h"

/* An initiator's command begins. If it is a later try, its time counts from the first. */
void join_tries(struct model *model, struct command *command, uint32_t opcode);
/* The host may send it again. Returns false if it cannot, and the try is then the I/O's last. */
bool await_retry(struct model *model, const struct command *command);
/* The host has no usable path for an I/O to this disk. It holds the I/O back, or fails it. */
void note_held_io(struct model *model, struct host *host, const char *disk, bool has_failed);
/* At the end of the trace: what has not been sent again. */
void finish_retries(struct model *model);

#endif
