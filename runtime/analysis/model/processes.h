/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The lives of processes. */
#ifndef IBTAP_ANALYSIS_MODEL_PROCESSES_H
#define IBTAP_ANALYSIS_MODEL_PROCESSES_H

#include "analysis/model/model.h"

/* By a signal, or with a status other than 0. */
bool has_ended_badly(const struct owner *owner);
/* By a signal such as SIGTERM. */
bool was_asked_to_end(const struct owner *owner);
/* By its own decision, as after a timeout. */
bool may_have_given_up(const struct owner *owner);
/* Or in epoll_wait or select, as of the latest look. */
bool sleeps_in_poll(const struct activity *activity);
void end_input(struct model *model, struct input *input, bool is_whole);
/* The time since its latest move in which it was asleep. */
uint64_t time_asleep(const struct model *model, const struct owner *owner);
/* "asleep in do_nanosleep"; and "was killed by SIGKILL". */
#define ACTIVITY_TEXT(owner) format_activity(SCRATCH_TEXT, &(owner)->activity)
char *format_activity(char *text, const struct activity *activity);
#define ENDING_TEXT(owner) format_ending(SCRATCH_TEXT, owner)
char *format_ending(char *text, const struct owner *owner);

#endif
