/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Samples in Prometheus's text format. Errors follow ibtap.h. */
#ifndef IBTAP_OUTPUT_COUNTERS_METRICS_H
#define IBTAP_OUTPUT_COUNTERS_METRICS_H

#include <netdb.h>
#include "output/counters/view.h"

/* Names the `processes` busiest ones. */
int metrics_write(FILE *out, const struct sample *sample, size_t processes);

/* Returns the socket. */
int metrics_listen(const struct addrinfo *address);
/* Takes that socket, and answers each scrape with a new sample until a signal asks for an end. */
int metrics_serve(struct watch *watch, size_t processes, int fd, const char *address);

#endif
