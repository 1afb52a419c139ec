/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The readers that give a sample its rows. */
#ifndef IBTAP_COUNTERS_READERS_H
#define IBTAP_COUNTERS_READERS_H

#include "counters/containers.h"
#include "counters/sample.h"

/* processes.c: the segments of this user, or for root, of all. Nothing in them is trusted. */
struct process_segments;

/*
 * With a `keeper` other than -1, its processes are marked, and listed even once they have exited.
 */
struct process_segments *process_segments_create(int keeper);
/* Those whose segments are read too; NULL unless we are root on the host. */
struct containers *process_segments_containers(const struct process_segments *segments);
/* Between two readings: containers_tend, with the ended containers' counts added to the totals. */
uint64_t process_segments_tend(struct process_segments *segments);
/* The totals never go down from one call to the next, even if a segment is spoiled or removed. */
void process_segments_read(struct process_segments *segments, struct sample *sample, bool with_qps);
void process_segments_free(struct process_segments *segments);

/* kernel_users.c: a recorder that counts. The mapping outlives it. */
struct kernel_users;

int kernel_users_open(struct kernel_users **users, const char *session_path);
void kernel_users_read(const struct kernel_users *users, struct sample *sample, bool with_qps);
bool kernel_users_ended(const struct kernel_users *users);
void kernel_users_free(struct kernel_users *users);
/* Adds a ROW_DEVICE to the sample, and to its owner's row and the total. */
void kernel_users_add(struct sample *sample, struct row row);

/*
 * resources.c: asks the RDMA core. With `qps`, adds a row that is not visible for each process that
 * has one, marked if it descends from this process. With `mrs`, adds the kernel users' MRs.
 */
int resources_read(struct sample *sample, bool processes, bool mrs);
/* Takes those rows out again whose processes the segments, read afterwards, know. */
void resources_drop_counted(struct sample *sample);

/*
 * command.c: adds to `summary` the command's processes, and what the kernel's users and the
 * processes without a slot have gained meanwhile.
 */
void command_summarise(struct sample *summary, const struct sample *before,
		       const struct sample *after);

#endif
