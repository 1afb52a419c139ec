/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What `report` and `diff` need of the trace files that they are given, beyond cli.h. */
#ifndef IBTAP_CLI_TRACES_H
#define IBTAP_CLI_TRACES_H

#include "analysis/runs.h"
#include "util/files.h"

/* cli_list_traces, which also lists the files that it has left out as unreadable. */
int cli_list_readable_traces(int argc, char ***argv, struct unreadable_files *unreadable);
/* The same for one operand alone, a file or a folder. It exits if nothing can be read. */
void cli_list_operand(struct words *paths, const char *operand,
		      struct unreadable_files *unreadable);

#endif
