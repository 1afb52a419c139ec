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

/* Returns 0 to get the next answer too. */
typedef int _ib_answer_visitor(const struct nlmsghdr *answer, void *data);

/* The core makes each page of a listing only when the one before has been taken. */
static int _ib_visit_answers(struct socket *socket, _ib_answer_visitor *visit, void *data)
{
	const struct nlmsghdr *answer;
	struct sk_buff *page;
	int result, left;

	while ((page = skb_peek(&socket->sk->sk_receive_queue))) {
		struct msghdr nowhere = {};

		nlmsg_for_each_msg(answer, (struct nlmsghdr *)page->data, page->len, left) {
			result = answer->nlmsg_type >= NLMSG_MIN_TYPE ? visit(answer, data) : 0;
			if (result)
				return result;
		}
		result = kernel_recvmsg(socket, &nowhere, NULL, 0, 0, MSG_DONTWAIT | MSG_TRUNC);
		if (result < 0)
			return result;
		cond_resched();
	}
	return 0;
}

/*
 * Returns an error, or what the visitor returned last. Hold ib_core, or this would load it.
 * `device` may be NULL.
 */
static int _ib_list(u32 command, const u32 *device, _ib_answer_visitor *visit, void *data)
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
	struct kvec bytes = { &request, request.header.nlmsg_len };
	/* Without an address, the check of privileges would look for a file that this socket lacks.
	 */
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	struct msghdr message = { .msg_name = &kernel, .msg_namelen = sizeof(kernel) };
	struct socket *socket;
	int status = sock_create_kern(current->nsproxy->net_ns, AF_NETLINK, SOCK_RAW, NETLINK_RDMA,
				      &socket);

	if (status)
		return status;
	status = kernel_sendmsg(socket, &message, &bytes, 1, bytes.iov_len);
	if (status >= 0)
		status = _ib_visit_answers(socket, visit, data);
	sock_release(socket);
	return status;
}

/* Takes NULL. */
static const struct nlattr *_ib_nested(const struct nlattr *outer, int type)
{
	return outer ? nla_find_nested(outer, type) : NULL;
}

#endif
