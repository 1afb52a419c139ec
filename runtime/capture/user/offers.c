/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The sockets on which programs offer their rings. See abi/handover.h. */
#include <sys/stat.h>
#include "capture/user/user.h"

#define ACCEPTS_PER_PASS 256
/*
 * A waiting offer holds a ring's memory, and counts against its user's limit of descriptors in
 * flight, which is usually 1,024.
 */
#define PROMPT_BACKLOG 8
#define OVERFLOW_BACKLOG 256

/* Waking the puller is enough: its next drain takes the offer. */
static void wake(struct puller_watch *watch)
{
	(void)watch;
}

static int listen_on(struct user_source *source, struct puller_watch *watch, bool abstract,
		     bool overflow)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = sprintf(address.sun_path + abstract, "%s%s", source->socket,
			     overflow ? IBTAP_OVERFLOW_SUFFIX : "");
	int error, fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 ||
	    bind(fd, (struct sockaddr *)&address,
		 offsetof(struct sockaddr_un, sun_path) + length + 1) ||
	    (!abstract && chmod(address.sun_path, 0666)) ||
	    listen(fd, overflow ? OVERFLOW_BACKLOG : PROMPT_BACKLOG)) {
		error = ibtap_fail(errno, "cannot listen for programs at %s: %m", source->socket);
	} else {
		*watch = (struct puller_watch){ fd, wake, false };
		error = puller_watch(source->base.puller, watch);
	}
	if (error && fd >= 0)
		close(fd);
	if (error)
		watch->fd = -1;
	return error;
}

static int listen_on_both(struct user_source *source, struct puller_watch *pair, bool abstract)
{
	return listen_on(source, &pair[0], abstract, false)
		       ?: listen_on(source, &pair[1], abstract, true);
}

static void stop_listening(struct user_source *source, struct puller_watch *watches, size_t count)
{
	for (struct puller_watch *watch = watches; watch < watches + count; watch++) {
		if (watch->fd < 0)
			continue;
		puller_unwatch(source->base.puller, watch);
		close(watch->fd);
		watch->fd = -1;
	}
}

/* Any user may connect, since a program may give up its privileges. The secret lets it in. */
int offers_listen(struct user_source *source)
{
	const char *folder = source->misses.folder;
	int error;

	if (*folder)
		snprintf(source->socket, sizeof(source->socket), "%s/rings", folder);
	else
		snprintf(source->socket, sizeof(source->socket), "/proc/ibtap/%d-%llx", getpid(),
			 (unsigned long long)ibtap_now());
	error = listen_on_both(source, source->listeners, true);
	/*
	 * The paths serve only programs in other network namespaces, so a full /tmp is no failure.
	 */
	if (!error && *folder)
		listen_on_both(source, source->listeners + 2, false);
	return error;
}

static struct network *find_network(struct user_source *source, uint64_t namespace)
{
	for (size_t i = 0; i < NETWORKS_MAX; i++)
		if (source->networks[i].namespace == namespace)
			return &source->networks[i];
	return NULL;
}

static void leave_network(struct user_source *source, struct network *network)
{
	if (network->namespace)
		stop_listening(source, network->listeners, ARRAY_SIZE(network->listeners));
	network->namespace = 0;
}

int offers_listen_beside(struct user_source *source, uint32_t pid)
{
	uint64_t namespace = process_namespace(pid, "net");
	struct network *network = find_network(source, 0);
	int home, error;

	if (!namespace || namespace == process_namespace(getpid(), "net") ||
	    find_network(source, namespace))
		return 0;
	if (!network)
		return ibtap_fail(ENOSPC, "is past the limit of %d containers", NETWORKS_MAX);
	home = enter_namespace(pid, "net");
	if (home < 0)
		return ibtap_fail(
			errno,
			"is in another network namespace, which only root may enter; or run ibtap inside its container");
	*network = (struct network){ namespace, pid, { { -1, wake, false }, { -1, wake, false } } };
	error = listen_on_both(source, network->listeners, true);
	leave_namespace(home);
	if (error)
		leave_network(source, network);
	return error ? ibtap_fail(-error, "cannot be reached: %s", ibtap_error()) : 0;
}

void offers_leave_empty_networks(struct user_source *source)
{
	for (size_t i = 0; i < NETWORKS_MAX; i++) {
		struct network *network = &source->networks[i];
		const struct program *program = source->programs;

		if (!network->namespace ||
		    process_namespace(network->pid, "net") == network->namespace)
			continue;
		while (program && program->network != network->namespace)
			program = program->next;
		if (!program)
			leave_network(source, network);
	}
}

static bool knows_secret(const struct user_source *source, const struct ibtap_offer *offer)
{
	unsigned char difference = 0;

	for (size_t i = 0; i < IBTAP_SECRET_SIZE; i++)
		difference |= source->secret[i] ^ offer->secret[i];
	return !difference;
}

static void tell_no_offer(struct user_source *source, pid_t pid)
{
	struct ibtap_origin origin = process_origin(pid);

	if (!source->told_no_offer)
		puller_notice(
			source->base.puller, IBTAP_SIDE_USER, &origin, IBTAP_NOTICE_NOT_VISIBLE,
			"process %d, and maybe more, connected but sent no ring; in a user namespace, a program needs to share /tmp with ibtap",
			pid);
	source->told_no_offer = source->saw_program = true;
}

/* Returns false if the offer has yet to come; otherwise the connection is closed. */
static bool receive(struct user_source *source, int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .bytes = { 0 } };
	struct ibtap_offer offer = { 0 };
	struct iovec data = { &offer, sizeof(offer) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control };
	ssize_t length = 0;
	struct ucred credentials;
	socklen_t size = sizeof(credentials);
	int memfd = -1;

	/*
	 * Linux looks at the queue, then at whether the peer has closed. So it can report the end
	 * just as an offer has come, and only a second end is true.
	 */
	for (int ends = 0; !length && ends < 2; ends++) {
		/* Room for exactly one descriptor: the kernel closes any more. */
		message.msg_controllen = CMSG_LEN(sizeof(int));
		length = recvmsg(fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	}
	if (length < 0 && errno == EAGAIN)
		return false;
	if (length >= 0 && control.header.cmsg_len == CMSG_LEN(sizeof(int)) &&
	    control.header.cmsg_level == SOL_SOCKET && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(&memfd, CMSG_DATA(&control.header), sizeof(memfd));
	if (!getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) && credentials.pid > 0) {
		if (length >= IBTAP_SECRET_SIZE && knows_secret(source, &offer))
			program_offered(source, &credentials, &offer, memfd);
		else if (!length)
			tell_no_offer(source, credentials.pid);
	}
	if (memfd >= 0)
		close(memfd);
	close(fd);
	return true;
}

/* The library sends as soon as it has connected, so whoever has waited longest is not it. */
static void keep_waiting(struct user_source *source, int fd)
{
	if (source->waiting_count == WAITING_MAX) {
		if (!receive(source, source->waiting[0]))
			close(source->waiting[0]);
		memmove(source->waiting, source->waiting + 1, --source->waiting_count * sizeof(fd));
	}
	source->waiting[source->waiting_count++] = fd;
}

static bool accept_all(struct user_source *source, int listener)
{
	for (int i = 0; i < ACCEPTS_PER_PASS; i++) {
		/* cppcheck-suppress nullPointer ; the peer's address is optional */
		int fd = listener < 0 ? -1 : accept4(listener, NULL, NULL, SOCK_CLOEXEC);

		if (fd < 0)
			return true;
		if (!receive(source, fd))
			keep_waiting(source, fd);
	}
	return false;
}

bool offers_take(struct user_source *source)
{
	size_t kept = 0;
	bool all = true;

	for (size_t i = 0; i < source->waiting_count; i++)
		if (!receive(source, source->waiting[i]))
			source->waiting[kept++] = source->waiting[i];
	source->waiting_count = kept;
	for (size_t i = 0; i < ARRAY_SIZE(source->listeners); i++)
		all &= accept_all(source, source->listeners[i].fd);
	for (size_t i = 0; i < NETWORKS_MAX; i++)
		for (size_t j = 0; j < 2 && source->networks[i].namespace; j++)
			all &= accept_all(source, source->networks[i].listeners[j].fd);
	return all;
}

void offers_close(struct user_source *source)
{
	stop_listening(source, source->listeners, ARRAY_SIZE(source->listeners));
	for (size_t i = 0; i < NETWORKS_MAX; i++)
		leave_network(source, &source->networks[i]);
	while (source->waiting_count)
		close(source->waiting[--source->waiting_count]);
}
