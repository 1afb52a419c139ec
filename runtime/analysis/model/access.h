/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What spaces.c, accesses.c and overlaps.c share. */
#ifndef IBTAP_ANALYSIS_MODEL_ACCESS_H
#define IBTAP_ANALYSIS_MODEL_ACCESS_H

#include "analysis/model/keys.h"

enum {
	RIVALS_MAX =
		16 /* a new access is compared with so many that read, and as many that write */
};

/* An address of its `owner`; or, with none, of the key with this `value` in this `scope`. */
struct location {
	const struct key *key; /* or NULL */
	struct owner *owner;
	uint64_t scope, value, address;
};

struct access {
	struct range range;
	struct access *next; /* of the same request */
	struct model *model;
	struct space *space; /* NULL once a later access stands for this one */
	struct overlap *overlap;
	struct habit *habit;
	const struct qp *qp; /* NULL for a receive */
	uint64_t ts, serial;
	union {
		uint64_t source; /* equal for two that copy the same bytes to the same place */
		uint64_t offset; /* of a receive's SGE in its message */
	};
	struct span start;
	uint32_t key;
	uint8_t kind;
	bool is_counted, is_overlapped;
	bool meets_writer; /* so a change of its bytes need not be the program's */
};

/* spaces.c. The key may be NULL. */
struct location location_in(const struct key *key, uint64_t scope, uint32_t value,
			    uint64_t address);
struct location locate_sge(const struct model *model, const struct device *device,
			   const struct ibtap_sge *sge);
struct location locate_target(const struct model *model, const struct qp *qp,
			      const struct qp *target, const struct request *request);
struct space *find_space(const struct model *model, const struct location *location);
struct space *space_of(struct model *model, const struct location *location);
void leave_space(struct model *model, struct access *access);

/* accesses.c: announces EVENT_BYTES_USED if the key has lost pages. */
void announce_use(struct model *model, struct qp *qp, const struct request *request,
		  const struct location *location, uint64_t length, uint64_t ts);

/* overlaps.c. `owner` is the second's. */
void add_overlap(struct model *model, const struct owner *owner, struct access *first,
		 struct access *second);
void drop_overlap(struct model *model, struct overlap *overlap);

#endif
