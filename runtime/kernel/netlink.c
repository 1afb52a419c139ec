/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Asks the RDMA core over netlink, whose answers do not depend on the layout of its structs. */
#ifndef IBTAP_KERNEL_NETLINK_C
#define IBTAP_KERNEL_NETLINK_C

#include <linux/net.h>
#include <linux/nsproxy.h>
#include <net/netlink.h>
#include <net/sock.h>

#include "headers.h"
#include <uapi/rdma/rdma_netlink.h>

#define _IB_ATTR(name) RDMA_NLDEV_ATTR_##name

/*
 * The first page of a listing, to be freed, or an error. The rest is never asked for. Hold ib_core,
 * or this would load it. `device` may be NULL.
 */
static struct sk_buff *_ib_list(u32 command, const u32 *device)
{
	struct {
		struct nlmsghdr header;
		struct nlattr attribute;
		u32 device;
	} request = { { .nlmsg_len = device ? sizeof(request) : sizeof(request.header),
			.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
			.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
		      { NLA_HDRLEN + sizeof(u32), _IB_ATTR(DEV_INDEX) },
		      device ? *device : 0 };
	struct kvec data = { &request, request.header.nlmsg_len };
	/* Without an address, the check of privileges would look for a file that this socket lacks.
	 */
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	struct msghdr message = { .msg_name = &kernel, .msg_namelen = sizeof(kernel) };
	struct sk_buff *page;
	struct socket *socket;
	int status = sock_create_kern(current->nsproxy->net_ns, AF_NETLINK, SOCK_RAW, NETLINK_RDMA,
				      &socket);

	if (status)
		return ERR_PTR(status);
	status = kernel_sendmsg(socket, &message, &data, 1, data.iov_len);
	page = skb_dequeue(&socket->sk->sk_receive_queue);
	if (page)
		skb_orphan(page);
	sock_release(socket);
	return page ?: ERR_PTR(status < 0 ? status : -ENODATA);
}

#define _ib_for_each_answer(message, page, left)                                  \
	nlmsg_for_each_msg(message, (struct nlmsghdr *)(page)->data, (page)->len, \
			   left) if (message->nlmsg_type >= NLMSG_MIN_TYPE)

/* Takes NULL. */
static const struct nlattr *_ib_nested(const struct nlattr *outer, int type)
{
	return outer ? nla_find_nested(outer, type) : NULL;
}

#endif
