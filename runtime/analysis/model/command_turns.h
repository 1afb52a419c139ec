/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Whose turn it is, for the storage commands that have no reply. */
#ifndef IBTAP_ANALYSIS_MODEL_COMMAND_TURNS_H
#define IBTAP_ANALYSIS_MODEL_COMMAND_TURNS_H

#include "analysis/model/model.h"

/* Updates `turn` in each command that is overdue. */
void follow_turns(struct model *model);
/* The command has left its QP, with its `facts` complete. Announces it if it has waited. */
void end_turns(struct model *model, struct command *command);

#endif
