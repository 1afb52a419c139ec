/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Preloaded into programs in place of the kernel's uverbs: it hands their commands to the model.
 * A device's file knows only the ioctls of DEVX, so for the rest libibverbs falls back on write().
 */
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <pthread.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>
#include "card/channel.h"

#define NEXT(name)                                        \
	({                                                \
		static __typeof__(&name) next;            \
                                                          \
		next ?: (next = dlsym(RTLD_NEXT, #name)); \
	})

/* The provider encodes what it maps in the offset, so the file is large and sparse. */
#define REGISTERS_SIZE (1ll << 44)

/* By the program's descriptor. */
static struct device {
	bool is_open;
	int model;
	uint32_t card;
	pthread_mutex_t lock;
} devices[4096];

static struct device *device_of(int fd)
{
	return (size_t)fd < sizeof(devices) / sizeof(*devices) && devices[fd].is_open ? &devices[fd]
										      : NULL;
}

/*
 * The card's registers are plain memory, which nobody reads: the model polls doorbell records. They
 * bear the device's name in /proc/PID/maps, as a card's do.
 */
static void give_registers(int fd, const char *path)
{
	/* With MFD_CLOEXEC, ibtap could count this descriptor as a second open device. */
	int memory = memfd_create(path, 0);

	if (ftruncate(memory, REGISTERS_SIZE) || dup3(memory, fd, O_CLOEXEC) < 0)
		err(125, "the model of the card has no registers");
	close(memory);
}

static void adopt(int fd)
{
	struct device device = { .is_open = true, .lock = PTHREAD_MUTEX_INITIALIZER };
	char link[64], path[64] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if ((size_t)fd >= sizeof(devices) / sizeof(*devices) ||
	    readlink(link, path, sizeof(path) - 1) < 0 ||
	    sscanf(path, "/dev/infiniband/uverbs%u", &device.card) != 1)
		return;
	give_registers(fd, path);
	/* If this fails, so does each command. */
	device.model = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	(void)!connect(device.model, (const void *)&model_address, sizeof(model_address));
	devices[fd] = device;
}

static int call_model(struct device *device, struct call *call, const int *event_fds)
{
	char control[CMSG_SPACE(2 * sizeof(int))] __attribute__((aligned(8))) = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ call, sizeof(*call) },
				  .msg_iovlen = 1 };
	int error = EIO;

	if (event_fds) {
		message.msg_control = control;
		message.msg_controllen = sizeof(control);
		*CMSG_FIRSTHDR(&message) = (struct cmsghdr){ .cmsg_len = CMSG_LEN(2 * sizeof(int)),
							     .cmsg_level = SOL_SOCKET,
							     .cmsg_type = SCM_RIGHTS };
		memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), event_fds, 2 * sizeof(int));
	}
	pthread_mutex_lock(&device->lock);
	if (TEMP_FAILURE_RETRY(sendmsg(device->model, &message, MSG_NOSIGNAL)) > 0)
		TEMP_FAILURE_RETRY(recv(device->model, &error, sizeof(error), 0));
	pthread_mutex_unlock(&device->lock);
	return error;
}

/* Returns 0, or -1 with errno set. */
static int run_call(struct device *device, enum call_kind kind, const void *bytes, size_t size,
		    bool makes_file)
{
	struct call call = { .kind = kind,
			     .card = device->card,
			     .event_fd = -1,
			     .address = (uintptr_t)bytes,
			     .size = size };
	int pair[2] = { -1, -1 }, error;

	if (makes_file && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return -1;
	call.event_fd = pair[0];
	error = call_model(device, &call, makes_file ? pair : NULL);
	if (makes_file)
		close(pair[1]);
	if (!error)
		return 0;
	if (makes_file)
		close(pair[0]);
	errno = error;
	return -1;
}

static bool is_devx(const struct ib_uverbs_ioctl_hdr *header)
{
	return (header->object_id >= MLX5_IB_OBJECT_DEVX &&
		header->object_id <= MLX5_IB_OBJECT_DEVX_UMEM) ||
	       header->object_id == MLX5_IB_OBJECT_DEVX_ASYNC_EVENT_FD;
}

int ioctl(int fd, unsigned long request, ...)
{
	struct ib_uverbs_ioctl_hdr *header;
	va_list arguments;

	va_start(arguments, request);
	header = va_arg(arguments, void *);
	va_end(arguments);
	/* libibverbs tries one first on each device that it opens. */
	if (request == RDMA_VERBS_IOCTL && !device_of(fd))
		adopt(fd);
	if (request != RDMA_VERBS_IOCTL || !device_of(fd) || !is_devx(header))
		return NEXT(ioctl)(fd, request, header);
	return run_call(device_of(fd), CALL_METHOD, header, header->length,
			header->object_id == MLX5_IB_OBJECT_DEVX_ASYNC_EVENT_FD);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
	const struct ib_uverbs_cmd_hdr *header = bytes;

	if (!device_of(fd))
		return NEXT(write)(fd, bytes, size);
	return run_call(device_of(fd), CALL_COMMAND, bytes, size,
			header->command == IB_USER_VERBS_CMD_GET_CONTEXT ||
				header->command == IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL)
		       ?: (ssize_t)size;
}

int close(int fd)
{
	struct device *device = device_of(fd);

	if (device) {
		device->is_open = false;
		NEXT(close)(device->model);
	}
	return NEXT(close)(fd);
}

/* Asking for RDMA netlink would make this machine's kernel load its RDMA modules. */
int socket(int domain, int type, int protocol)
{
	if (domain != AF_NETLINK || protocol != NETLINK_RDMA)
		return NEXT(socket)(domain, type, protocol);
	errno = EPROTONOSUPPORT;
	return -1;
}
