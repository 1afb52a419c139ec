/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Reads a program's memory through /proc/PID/mem, which stays with that program across an exec. */
#include <fcntl.h>
#include <sys/stat.h>

#include "capture/follower/follower.h"
#include "util/files.h"
#include "util/units.h"

/* A look's view of the program. UCX keeps its doorbell records side by side. */
struct reader {
	struct mlx5_memory memory;
	int fd;
	uint64_t page; /* the address of `bytes`; or 0 */
	uint8_t bytes[4096];
};

static bool read_memory(const struct mlx5_memory *memory, void *to, uint64_t from, size_t size)
{
	struct reader *reader = container_of(memory, struct reader, memory);
	uint64_t offset = from % sizeof(reader->bytes), page = from - offset;

	/* What is read after a ring must be newer than that reading. */
	if (size != MLX5_DOORBELL_SIZE || offset % size) {
		reader->page = 0;
		return file_read_at(reader->fd, to, from, size);
	}
	if (page != reader->page)
		reader->page = file_read_at(reader->fd, reader->bytes, page, sizeof(reader->bytes))
				       ? page
				       : 0;
	memcpy(to, reader->bytes + offset, size);
	return reader->page;
}

uint64_t follower_read_process(struct follower *follower, int memory, bool wants_samples)
{
	static struct reader reader = { .memory.read = read_memory };

	reader.fd = memory;
	reader.page = 0;
	follower_read(follower, &reader.memory, ibtap_now(), wants_samples);
	return ibtap_now();
}

int open_users_memory(uint32_t pid, uid_t user)
{
	int fd = open(PHRASE("/proc/%u/mem", pid), O_RDONLY | O_CLOEXEC);
	struct stat file;

	if (fd < 0 || (!fstat(fd, &file) && file.st_uid == user))
		return fd;
	close(fd);
	errno = EACCES;
	return -1;
}
