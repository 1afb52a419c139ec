/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The sums of finished commands. */
#ifndef IBTAP_ANALYSIS_MODEL_COMMAND_TIMES_H
#define IBTAP_ANALYSIS_MODEL_COMMAND_TIMES_H

#include "analysis/model/model.h"

struct command_summary *command_kind(struct model *model, const struct qp *qp,
				     const char *operation);
/* Takes a command that has ended, or that never will, and which is in no list. */
void command_account(struct model *model, struct command *command);
/* Whether both ends of the connection have their commands in the trace. */
bool has_traced_peer(const struct qp *qp);
/* Offers it to the list of the slowest. */
void rank_command(struct model *model, const struct slow_command *command);
/* Adds one that is cancelled or outstanding to its kind. */
void count_unanswered(const struct slow_command *facts);
void command_release(struct model *model, struct command *command);
void commands_finish(struct model *model);

#endif
