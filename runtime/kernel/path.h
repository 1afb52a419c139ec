/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Whether a driver's answer to ib_query_qp tells the QP's path. */
#ifndef IBTAP_KERNEL_PATH_H
#define IBTAP_KERNEL_PATH_H

#include "peek.h"

/* On iWARP, most of the attributes are left as they were. */
static bool _ib_has_path(const struct ib_qp *qp, const struct ib_qp_attr *attr)
{
	const struct ib_device *device = _IB_GET(qp, device);
	enum ib_qp_state state = _IB_GET(attr, qp_state);

	return (_IB_LOAD(qp->qp_type) == IB_QPT_RC || _IB_LOAD(qp->qp_type) == IB_QPT_UC) &&
	       !_IB_GET(device, ops.iw_connect) && state >= IB_QPS_RTS &&
	       _IB_LOAD(attr->dest_qp_num);
fault:
	return false;
}

#endif
