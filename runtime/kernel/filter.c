/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Capture filters. An event that has no device, owner or QP passes the filter on that. */
#ifndef IBTAP_KERNEL_FILTER_C
#define IBTAP_KERNEL_FILTER_C

#include "../abi/records.h"
#include "../abi/session.h"
#include "headers.h"

static char *_ib_devices[IBTAP_FILTER_MAX], *_ib_owners[IBTAP_FILTER_MAX];
static unsigned int _ib_pids[IBTAP_FILTER_MAX], _ib_qps[IBTAP_FILTER_MAX];
static int _ib_device_count, _ib_owner_count, _ib_pid_count, _ib_qp_count;
static bool _ib_control_only;

module_param_array_named(ibtap_device, _ib_devices, charp, &_ib_device_count, 0);
module_param_array_named(ibtap_owner, _ib_owners, charp, &_ib_owner_count, 0);
module_param_array_named(ibtap_pid, _ib_pids, uint, &_ib_pid_count, 0);
module_param_array_named(ibtap_qp, _ib_qps, uint, &_ib_qp_count, 0);
module_param_named(ibtap_control_only, _ib_control_only, bool, 0);

#define _IB_NO_QP U32_MAX

static bool _ib_name_passes(const char *field, char *const *wanted, int count)
{
	if (!count || !field[0])
		return true;
	while (count--)
		if (ibtap_name_is(field, wanted[count]))
			return true;
	return false;
}

static bool _ib_number_passes(u32 number, const unsigned int *wanted, int count)
{
	if (!count)
		return true;
	while (count--)
		if (number == wanted[count])
			return true;
	return false;
}

static bool _ib_passes(const struct ibtap_origin *origin, u32 qp_num, int ring)
{
	return !(_ib_control_only && ring == IBTAP_RING_DATA) &&
	       _ib_name_passes(origin->device, _ib_devices, _ib_device_count) &&
	       _ib_name_passes(origin->owner, _ib_owners, _ib_owner_count) &&
	       (!origin->owner[0] || _ib_number_passes(origin->pid, _ib_pids, _ib_pid_count)) &&
	       (qp_num == _IB_NO_QP || _ib_number_passes(qp_num, _ib_qps, _ib_qp_count));
}

#endif
