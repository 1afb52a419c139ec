/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Which processes work together. */
#ifndef IBTAP_ANALYSIS_MODEL_GROUPS_H
#define IBTAP_ANALYSIS_MODEL_GROUPS_H

#include "analysis/model/model.h"

void group_add(struct model *model, struct owner *owner);
void group_add_rank(struct model *model, struct owner *owner);
/* Ranks join their namesakes on other hosts late, when their connections are known. */
void group_namesakes(struct model *model);
void group_link(struct model *model, struct owner *one, struct owner *other);
/* For inspected processes of which no QP is known. */
void group_siblings(struct model *model);
void group_remove(struct model *model, struct owner *owner);
/* Whether its members work in step, unlike a server and its clients. */
bool is_job(const struct group *group);
/* Whether it is one of several in a job. */
bool has_fellow_ranks(const struct owner *owner);
/* Whether two members may wait for each other outside RDMA, as on NVLink or in shared memory. */
bool are_node_mates(const struct model *model, struct owner *one, struct owner *other);
/* "ranks 0-1, 3", or their labels. It sorts them. */
char *format_processes(char *text, struct owner **owners, size_t count);
/* Likewise "rank 2", from numbers that are sorted. */
char *format_ranks(char *text, const uint32_t *ranks, size_t count);
int compare_ranks(const void *left, const void *right);

#endif
