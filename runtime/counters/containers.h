/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The IPC namespaces of the host's containers. Each one is kept until its last reading. */
#ifndef IBTAP_COUNTERS_CONTAINERS_H
#define IBTAP_COUNTERS_CONTAINERS_H

#include "util/util.h"

struct containers;

/* Is called inside the namespace. `has_ended` says that this is the last visit. */
typedef void container_visitor(void *data, uint64_t namespace, bool has_ended);

/* NULL unless we are root on the host. */
struct containers *containers_create(void);
/* Asks the kernel to tell of each new container. */
void containers_listen(struct containers *containers);
/* Becomes readable when containers_tend has work. -1 if the kernel does not tell of containers. */
int containers_fd(const struct containers *containers);
/*
 * Takes up new containers and visits the ended ones. Returns when to call it again at the latest.
 */
uint64_t containers_tend(struct containers *containers, container_visitor *visit, void *data);
void containers_visit_all(struct containers *containers, container_visitor *visit, void *data);
void containers_free(struct containers *containers);

#endif
