/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Preloaded, it models a driver that fails a query: each netlink dump of QPs or PDs ends in EIO. */
#include <errno.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DUMP_OF(kind) RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_##kind##_GET)

ssize_t recvmsg(int fd, struct msghdr *received, int flags)
{
	static bool is_doomed;
	ssize_t length = syscall(SYS_recvmsg, fd, received, flags), left = length;
	struct nlmsghdr *message = received->msg_iov->iov_base;

	for (; left > 0 && NLMSG_OK(message, (size_t)left); message = NLMSG_NEXT(message, left)) {
		if (message->nlmsg_type == NLMSG_DONE && is_doomed)
			*(int *)NLMSG_DATA(message) = -EIO;
		is_doomed =
			message->nlmsg_type == DUMP_OF(QP) || message->nlmsg_type == DUMP_OF(PD);
	}
	return length;
}
