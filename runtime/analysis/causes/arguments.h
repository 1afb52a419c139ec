/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What is wrong with a control call that was refused. */
#ifndef IBTAP_ANALYSIS_CAUSES_ARGUMENTS_H
#define IBTAP_ANALYSIS_CAUSES_ARGUMENTS_H

#include "analysis/causes/failure.h"

struct objection {
	const char *argument; /* at fault, by its name in the API; NULL if none is known */
	char fault[PHRASE_SIZE];
	const char *cure;
	bool is_likely_only, is_memlock;
	const struct site *origin; /* of an object that is in the way; or NULL */
};

/* arguments.c; each returns whether it has found a fault. */
PRINTF_AT(4)
bool object(struct objection *objection, const char *argument, const char *cure, const char *format,
	    ...);
/* A limit of 0 is unknown. */
bool check_limit(struct objection *objection, const char *argument, uint64_t asked,
		 const char *limit_name, uint64_t limit);
#define CHECK_LIMIT(objection, argument, asked, device, limit) \
	check_limit(objection, argument, asked, #limit, (device)->limits.limit)
bool check_call(struct model *model, const struct call *call, const union ibtap_any_record *record,
		struct objection *objection);

/* holders.c: what still uses an object that was to be destroyed; and a device that is full. */
bool check_holders(struct model *model, const struct call *call, struct objection *objection);
bool check_stock(const struct call *call, struct objection *objection);

/* routes.c: the path of a QP or of an address handle, as it was asked for at `ts`. */
struct route {
	const struct device *device;
	uint64_t ts;
	uint32_t port, gid_index, gid_type;
	bool is_ethernet, is_global;
	const uint8_t *sgid, *dgid; /* either may be NULL */
};

bool check_route(const struct route *route, struct objection *objection);
/* Whether one is an IPv4 address and the other is not, where that matters. */
bool are_of_two_families(const uint8_t *sgid, uint32_t gid_type, const uint8_t *dgid);
void add_gid_table(struct model *model, struct finding *finding, const struct route *route);
/* Adds to the finding that an end's source GID has left its table, if it has. */
void add_lost_address(struct model *model, struct finding *finding, const struct qp *qp);

/* modify.c: to the change that has just been refused; or NULL. */
const struct objection *objection_to_change(struct model *model, const struct qp *qp);

#endif
