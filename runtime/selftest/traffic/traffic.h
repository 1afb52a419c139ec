/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The self-test's own program: two QPs of one port, connected to each other. */
#ifndef IBTAP_SELFTEST_TRAFFIC_H
#define IBTAP_SELFTEST_TRAFFIC_H

#include <infiniband/verbs.h>

#include "selftest/plan.h"
#include "util/util.h"

#define ALL_RIGHTS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)
/* Ends the process with the call's text and errno, unless it holds. */
#define NEED(condition) ((condition) ? (void)0 : give_up("%s failed: %m", #condition))

enum {
	BUFFER_SIZE = 4096,
	QUEUE_DEPTH = 32,
};

struct port {
	struct ibv_context *context;
	struct ibv_port_attr attributes;
	uint8_t number;
	int gid_index; /* -1 where paths go by LID */
	union ibv_gid gid;
};

struct end {
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
};

struct pair {
	struct port port;
	bool uses_builders, is_impatient; /* set before connecting */
	struct ibv_pd *pd;
	struct end near, far;
};

PRINTF_AT(1) __attribute__((noreturn)) void give_up(const char *format, ...);

/* port.c; each text may be "". */
void open_port(struct port *port, const char *device, const char *number, const char *gid_index);

static inline bool is_iwarp(const struct port *port)
{
	return port->context->device->transport_type == IBV_TRANSPORT_IWARP;
}

/* pair.c */
void connect_pair(struct pair *pair);
struct ibv_mr *register_buffer(const struct pair *pair, int rights);

/* scenarios.c */
void send_known_traffic(struct pair *pair);
void time_posts(struct pair *pair);
#define DECLARE_FAULT(function, cause) void function(struct pair *pair);
PLANNED_FAULTS(DECLARE_FAULT)

#endif
