/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Reads the puller's settings from the environment, and sends it rings. See abi/handover.h. */
#include "preload/core/puller.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "preload/core/missed.h"

struct ibtap_control_block control_block = { IBTAP_CONTROL_BLOCK_MAGIC, &control_block,
					     .version = IBTAP_HANDOVER_VERSION };
static struct ibtap_invitation *const invitation = &control_block.invitation;

static void read_environment(void)
{
	UNOBTRUSIVE();
	const char *text = secure_getenv(IBTAP_HANDOVER_VARIABLE);
	unsigned int flags;
	int end = 0;

	if (text &&
	    sscanf(text, "%32s %u %u %u %n", invitation->secret, &invitation->uid,
		   &invitation->buffer_size, &flags, &end) == 4 &&
	    strlen(text + end) < sizeof(invitation->socket)) {
		strcpy(invitation->socket, text + end);
		invitation->counts_ticks = flags & IBTAP_HANDOVER_TSC;
		invitation->control_only = flags & IBTAP_HANDOVER_CONTROL_ONLY;
		invitation->no_stacks = flags & IBTAP_HANDOVER_NO_STACKS;
		invitation->checks_memory = flags & IBTAP_HANDOVER_CHECKS_MEMORY;
		control_block.serial = control_block.serials = 1;
		control_block.wants_records = true;
	}
	__atomic_store_n(&control_block.layout_hash, ibtap_layout_hash(), __ATOMIC_RELEASE);
}

/* Also a constructor, since a program may clear its environment before its first verb. */
__attribute__((constructor)) void puller_find(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_environment);
}

size_t read_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = 0;

	if (fd >= 0) {
		length = read(fd, text, size - 1);
		close(fd);
	}
	if (length < 0)
		length = 0;
	text[length] = 0;
	return length;
}

static void describe_process(struct ibtap_offer *offer)
{
	size_t length = read_text("/proc/self/cmdline", offer->command, sizeof(offer->command));
	char name[2 * IBTAP_NAME_SIZE];

	for (size_t i = 0; i + 1 < length; i++)
		if (!offer->command[i])
			offer->command[i] = ' ';
	length = read_text("/proc/self/comm", name, sizeof(name));
	if (length)
		ibtap_set_name(offer->owner, name, length - 1);
	else
		ibtap_set_name(offer->owner, program_invocation_short_name, SIZE_MAX);
	offer->parent = getppid();
}

/* The abstract name is reached from any root folder, and the path from any network namespace. */
static int connect_to(int fd, bool abstract, bool overflow)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = snprintf(address.sun_path + abstract, sizeof(address.sun_path) - abstract,
			      "%s%s", invitation->socket, overflow ? IBTAP_OVERFLOW_SUFFIX : "");
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (connect(fd, (struct sockaddr *)&address,
		    offsetof(struct sockaddr_un, sun_path) + length + 1) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return errno;
	/*
	 * Once the puller is gone, any user can take its name. In a user namespace, its uid may
	 * look like any stranger's.
	 */
	return peer.uid == invitation->uid || peer.uid == geteuid() || ibtap_is_alive()
		       ? 0
		       : ECONNREFUSED;
}

static int send_offer(int fd, struct ibtap_offer *offer, int memfd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .bytes = { 0 } };
	struct iovec data = { offer, sizeof(*offer) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };

	if (memfd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(int));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &memfd, sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return sendmsg(fd, &message, MSG_NOSIGNAL) < 0 ? errno : 0;
}

int puller_offer(uint64_t image, uint32_t kind, bool overflow, int memfd, int error)
{
	struct ibtap_offer offer;
	int result = ECONNREFUSED;

	memset(&offer, 0, sizeof(offer));
	memcpy(offer.secret, invitation->secret, sizeof(offer.secret));
	offer.version = IBTAP_HANDOVER_VERSION;
	offer.layout_hash = control_block.layout_hash;
	offer.image = image;
	offer.kind = kind;
	offer.error = error;
	describe_process(&offer);
	for (int abstract = 1; abstract >= 0 && result == ECONNREFUSED; abstract--) {
		int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

		if (fd < 0)
			return errno;
		result = connect_to(fd, abstract, overflow) ?: send_offer(fd, &offer, memfd);
		close(fd);
	}
	return result == ENOENT ? ECONNREFUSED : result;
}
