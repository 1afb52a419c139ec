/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Memory keys, and their history. */
#ifndef IBTAP_ANALYSIS_MODEL_KEYS_H
#define IBTAP_ANALYSIS_MODEL_KEYS_H

#include "analysis/model/model.h"

enum key_end {
	KEY_DEREGISTERED,
	KEY_INVALIDATED,
	KEY_OWNER_EXITED
};

/* One life of a memory key: an MR's, or from a REG_MR or BIND_MW to its invalidation. */
struct key {
	struct key *older, *newer, *next_closed;
	struct device *device;
	struct owner *owner;
	struct site *site, *closing_site;
	uint64_t base, length, opened_ts, closed_ts;
	uint64_t address;	       /* of `base` in its process, if it has_address */
	uint64_t registrations_at_use; /* of its site, when a request last used it; or 0 */
	uint32_t lkey, rkey, pd, access;
	uint8_t side, end;
	bool has_range, has_address, has_lost_pages, is_fast, is_older_than_trace;
	bool is_shared; /* by all null MRs of the device, and it never ends */
};

/* True too if its range is not known. */
bool key_covers(const struct key *key, uint64_t addr, uint64_t length);
void key_open_fast(struct model *model, struct qp *qp, const struct ibtap_send_record *record);
void key_invalidate(struct model *model, const struct device *device, uint32_t rkey);
/* The key's life that covers `ts`, else the last before it, else the first after it; or NULL. */
const struct key *key_at(const struct model *model, const struct device *device, uint32_t value,
			 bool is_remote, uint64_t ts);
/* Its present life, or NULL. */
const struct key *live_key(const struct model *model, const struct device *device, uint32_t value,
			   bool is_remote);
/* Announces EVENT_KEY_USED if it is the lkey of a live MR. */
void key_use(struct model *model, const struct device *device, uint32_t lkey);
uint64_t key_closed_ts(const struct key *key);

#endif
