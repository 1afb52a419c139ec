/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The two addresses of an rdma_cm call. */
#ifndef IBTAP_KERNEL_ENDPOINT_H
#define IBTAP_KERNEL_ENDPOINT_H

#include <rdma/ib.h>

#include "../abi/records.h"
#include "peek.h"

/* Leaves the family 0 if the address is unset or cannot be read. */
static __maybe_unused void _ib_read_endpoint(struct ibtap_endpoint *to, const void *address)
{
	const struct sockaddr_in *in = address;
	const struct sockaddr_in6 *in6 = address;
	const struct sockaddr_ib *ib = address;
	u16 family;

	memset(to, 0, sizeof(*to));
	family = _IB_GET(in, sin_family);
	if (family == AF_INET && _ib_peek(to->address, &in->sin_addr, sizeof(in->sin_addr)))
		to->port = ntohs(_IB_LOAD(in->sin_port));
	else if (family == AF_INET6 && _ib_peek(to->address, &in6->sin6_addr, sizeof(to->address)))
		to->port = ntohs(_IB_LOAD(in6->sin6_port));
	else if (family == AF_IB && _ib_peek(to->address, &ib->sib_addr, sizeof(to->address)))
		to->port = be64_to_cpu(_IB_LOAD(ib->sib_sid));
	else
		return;
	to->family = family;
fault:
	return;
}

/* `second` and `third` are the call's arguments: an id learns some addresses only from them. */
static __maybe_unused void _ib_cm_source(struct ibtap_endpoint *to, enum ibtap_event_type call,
					 const struct rdma_cm_id *id, unsigned long second)
{
	_ib_read_endpoint(to, &id->route.addr.src_addr);
	if (!to->family && call == IBTAP_EVENT_cm_resolve_addr)
		_ib_read_endpoint(to, (const void *)second);
}

static __maybe_unused void _ib_cm_destination(struct ibtap_endpoint *to, enum ibtap_event_type call,
					      const struct rdma_cm_id *id, unsigned long second,
					      unsigned long third)
{
	if (call == IBTAP_EVENT_cm_resolve_addr)
		_ib_read_endpoint(to, (const void *)third);
	else if (call == IBTAP_EVENT_cm_join_multicast || call == IBTAP_EVENT_cm_leave_multicast)
		_ib_read_endpoint(to, (const void *)second);
	else
		_ib_read_endpoint(to, &id->route.addr.dst_addr);
}

static __maybe_unused void _ib_format_endpoint(char *text, size_t size,
					       const struct ibtap_endpoint *endpoint)
{
	if (endpoint->family == AF_INET)
		snprintf(text, size, "%pI4:%u", endpoint->address, endpoint->port);
	else if (endpoint->family)
		snprintf(text, size, "[%pI6c]:%u", endpoint->address, endpoint->port);
	else
		text[0] = 0;
}

#endif
