/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The runs among a set of traces, as in a folder that a job has used more than once. */
#ifndef IBTAP_ANALYSIS_RUNS_H
#define IBTAP_ANALYSIS_RUNS_H

#include "analysis/analysis.h"
#include "util/process.h"

enum {
	ALL_RUNS = 0 /* runs count from 1, the oldest first */
};

struct run {
	struct words paths;
	uint64_t start_realtime;
	uint64_t findings;
	struct words causes; /* of those, each once */
	bool is_unreadable;  /* so its findings are not known */
};

/* Files that are left out because they cannot be read, and for each a sentence that names it. */
struct unreadable_files {
	struct words paths, problems;
};

/* Which of the given files a report is about. Start with zeros. */
struct file_choice {
	struct unreadable_files unreadable;
	struct run *runs; /* NULL if there is only one */
	size_t run_count, chosen;
};

/*
 * Sorts the files into runs. `is_folder` says that nobody has picked them one by one: then a
 * program without a rank also begins a new run when it comes again. Errors follow ibtap.h.
 */
int find_runs(struct file_choice *choice, const char *const *paths, unsigned int count,
	      bool is_folder);
/* Learns the findings of each run, and gives the choice to the analysis of the chosen files. */
void judge_runs(struct file_choice *choice, struct analysis *chosen);
void file_choice_free(struct file_choice *choice);

/* Adds the cause of each finding, once. */
void list_causes(struct words *causes, const struct analysis *analysis);

#endif
