/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Each device's GID table. */
#ifndef IBTAP_ANALYSIS_MODEL_GIDS_H
#define IBTAP_ANALYSIS_MODEL_GIDS_H

#include "analysis/model/model.h"

struct gid_entry {
	ibtap_gid gid;
	uint32_t port, index, type;
	uint64_t added_ts,
		removed_ts; /* when that was noticed; the latter is 0 while it is there */
};

/* The latest address of this index by then, preferring one that has moved; or NULL. */
const struct gid_entry *former_gid(const struct device *device, uint32_t port, uint32_t index,
				   uint64_t ts);
/* The other index that has this entry's address now; or NULL. */
const struct gid_entry *gid_moved_to(const struct device *device, const struct gid_entry *former);
bool is_ipv4_gid(const uint8_t *gid);
/* "index 0 is fe80::1 (ROCE_V2), 1 is ..."; or nothing. */
char *format_gid_table(char *text, const struct device *device, uint32_t port, uint32_t empty_index,
		       uint64_t ts);

#endif
