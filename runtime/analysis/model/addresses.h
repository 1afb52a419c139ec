/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Which device has which address. */
#ifndef IBTAP_ANALYSIS_MODEL_ADDRESSES_H
#define IBTAP_ANALYSIS_MODEL_ADDRESSES_H

#include "analysis/model/model.h"

enum reach {
	REACH_NO,
	REACH_UNKNOWN,
	REACH_SHARED, /* the device has the address, and so has another */
	REACH_YES,
};

void learn_gid(struct model *model, struct device *device, const uint8_t *gid);
void learn_lid(struct model *model, struct device *device, uint32_t lid);
/* The one device that has the address, as seen from `from`; or NULL. */
struct device *device_at(const struct model *model, const struct device *from,
			 const struct address *address);
/* Whether the path of one QP leads to the device of the other. */
enum reach reach(const struct model *model, const struct qp *from, const struct qp *to);
uint64_t hash_ip_address(const struct ibtap_endpoint *endpoint);
uint64_t hash_endpoint(const struct ibtap_endpoint *endpoint);

#endif
