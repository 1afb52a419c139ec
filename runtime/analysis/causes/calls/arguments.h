/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What is wrong with a control call that was refused. */
#ifndef IBTAP_ANALYSIS_CAUSES_ARGUMENTS_H
#define IBTAP_ANALYSIS_CAUSES_ARGUMENTS_H

#include "analysis/causes/connection/failure.h"

#define MEMLOCK_FIX \
	"Raise the limit where the process starts: ulimit -l, LimitMEMLOCK= in its systemd unit, or --ulimit memlock for its container."

struct call_fault {
	const char *argument; /* at fault, by its name in the API; NULL if none is known */
	char text[PHRASE_SIZE];
	const char *fix;
	bool is_likely_only, is_memlock;
	bool is_from_firmware;	   /* which gives a probe for a feature the same answers */
	const struct site *origin; /* of an object that is in the way; or NULL */
};

/* arguments.c; each returns whether it has found a fault. */
PRINTF_AT(4)
bool name_fault(struct call_fault *fault, const char *argument, const char *fix, const char *format,
		...);
/* A limit of 0 is unknown. */
bool check_limit(struct call_fault *fault, const char *argument, uint64_t asked,
		 const char *limit_name, uint64_t limit);
#define CHECK_LIMIT(fault, argument, asked, device, limit) \
	check_limit(fault, argument, asked, #limit, (device)->limits.limit)
bool check_call(struct model *model, const struct call *call, const union ibtap_any_record *record,
		struct call_fault *fault);

/* holders.c: what still uses an object that was to be destroyed; and a device that is full. */
bool check_holders(struct model *model, const struct call *call, struct call_fault *fault);
bool check_stock(const struct call *call, struct call_fault *fault);

/* routes.c: the path of a QP or of an address handle, as it was asked for at `ts`. */
struct route {
	const struct device *device;
	uint64_t ts;
	uint32_t port, gid_index, gid_type;
	bool is_ethernet, is_global;
	const uint8_t *sgid, *dgid; /* either may be NULL */
};

bool check_port_number(const struct device *device, const char *argument, uint32_t port,
		       struct call_fault *fault);
bool check_route(const struct route *route, struct call_fault *fault);
/* Whether one is an IPv4 address and the other is not, where that matters. */
bool are_of_two_families(const uint8_t *sgid, uint32_t gid_type, const uint8_t *dgid);
void add_gid_table(struct finding *finding, const struct route *route);
/* Adds to the finding that the route's GID index had held another address, if it had. */
void add_replaced_gid(struct finding *finding, const struct route *route, const struct qp *qp);
/* Adds to the finding that an end's source GID has left its table, if it has. */
void add_lost_address(struct finding *finding, const struct qp *qp);

/* memlock.c and cm/attempts.c: refusals that have a cause of their own. */
bool is_over_memlock(const struct ibtap_mr_record *record);
bool is_connection_error(int error);

/* modify.c: to the change that has just been refused; or NULL. */
const struct call_fault *fault_of_change(struct model *model, const struct qp *qp);

#endif
