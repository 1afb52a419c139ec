/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Preloaded, it models a driver that fails a query: each RDMA netlink dump of QPs ends in EIO. */
#include <errno.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t recvmsg(int fd, struct msghdr *received, int flags)
{
	static bool lists_qps;
	ssize_t length = syscall(SYS_recvmsg, fd, received, flags), left = length;
	struct nlmsghdr *message = received->msg_iov->iov_base;

	for (; left > 0 && NLMSG_OK(message, (size_t)left); message = NLMSG_NEXT(message, left)) {
		if (message->nlmsg_type == NLMSG_DONE && lists_qps)
			*(int *)NLMSG_DATA(message) = -EIO;
		lists_qps = message->nlmsg_type ==
			    RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_QP_GET);
	}
	return length;
}
