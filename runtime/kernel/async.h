/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What an asynchronous event is about. */
#ifndef IBTAP_KERNEL_ASYNC_H
#define IBTAP_KERNEL_ASYNC_H

#include "owner.h"

/* The kind of object in the event's `element`; _IB_DEVICE for a port, or for nothing. */
static __maybe_unused enum _ib_object _ib_event_subject(int event)
{
	switch (event) {
	case IB_EVENT_CQ_ERR:
		return _IB_CQ;
	case IB_EVENT_SRQ_ERR:
	case IB_EVENT_SRQ_LIMIT_REACHED:
		return _IB_SRQ;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
	case IB_EVENT_COMM_EST:
	case IB_EVENT_SQ_DRAINED:
	case IB_EVENT_PATH_MIG:
	case IB_EVENT_PATH_MIG_ERR:
	case IB_EVENT_QP_LAST_WQE_REACHED:
		return _IB_QP;
	default:
		return _IB_DEVICE;
	}
}

static __maybe_unused bool _ib_event_has_port(int event)
{
	return event == IB_EVENT_PORT_ACTIVE || event == IB_EVENT_PORT_ERR ||
	       event == IB_EVENT_LID_CHANGE || event == IB_EVENT_PKEY_CHANGE ||
	       event == IB_EVENT_SM_CHANGE || event == IB_EVENT_CLIENT_REREGISTER ||
	       event == IB_EVENT_GID_CHANGE;
}

#endif
