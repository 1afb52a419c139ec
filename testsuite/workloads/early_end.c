// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
/* Preloaded into the recorder. Forces a race in Linux: a socket's end, and then its last message.
 */
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	static bool has_lied;
	socklen_t size = sizeof(int);
	int type = 0;

	getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size);
	has_lied = type == SOCK_SEQPACKET && !has_lied;
	if (!has_lied)
		return syscall(SYS_recvmsg, fd, message, flags);
	message->msg_controllen = 0;
	return 0;
}
