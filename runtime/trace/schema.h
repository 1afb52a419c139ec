/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What this tree's own code knows of records and files beyond ibtap.h; not installed. */
#ifndef IBTAP_TRACE_SCHEMA_H
#define IBTAP_TRACE_SCHEMA_H

#include "trace/ibtap.h"
#include "util/util.h"

/* The sizes that records of one type may have; all 0 for an unknown type. */
struct ibtap_size_rule {
	uint16_t fixed, tail_max, step_mask;
};

extern const struct ibtap_size_rule ibtap_size_rules[256];

static inline bool ibtap_fits_rule(const struct ibtap_size_rule *rule,
				   const struct ibtap_record *record)
{
	uint32_t tail = (uint32_t)record->size - rule->fixed;

	return rule->fixed && tail <= rule->tail_max && !(tail & rule->step_mask) &&
	       record->side <= IBTAP_SIDE_USER;
}

/* Whether the header of a record agrees with its type. */
static inline bool ibtap_well_formed(const struct ibtap_record *record)
{
	return ibtap_fits_rule(&ibtap_size_rules[record->type], record);
}

/* The most bytes in a kind of tail, and what its size is a multiple of. */
#define IBTAP_TAIL_MAX(tail)                                                         \
	((tail) == IBTAP_ENDS_IN_SGES	 ? IBTAP_SGES_MAX * sizeof(struct ibtap_sge) \
	 : (tail) == IBTAP_ENDS_IN_STACK ? IBTAP_STACK_MAX * sizeof(uint64_t)        \
	 : (tail) == IBTAP_ENDS_IN_TEXT	 ? IBTAP_TEXT_MAX                            \
					 : 0)
#define IBTAP_TAIL_STEP(tail) ((tail) == IBTAP_ENDS_IN_SGES ? sizeof(struct ibtap_sge) : 8)

#endif
