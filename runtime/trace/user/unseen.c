/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds the programs that the library cannot enter, so that their silence is not taken for calm. */
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include "trace/user/user.h"

#define SCAN_EVERY_NS NS_PER_SECOND
/* A scan stalls the draining, so it is short. The next one starts again from the top. */
#define SCAN_FOR_NS (5 * NS_PER_MS)
#define DEPTH_MAX 32

static bool find_command(const char *command, char *path)
{
	const char *folder = getenv("PATH") ?: "/bin:/usr/bin";

	if (strchr(command, '/'))
		return snprintf(path, PATH_MAX, "%s", command) < PATH_MAX;
	for (;; folder++) {
		int length = strcspn(folder, ":");

		snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, length ? "/" : "", command);
		if (!access(path, X_OK))
			return true;
		folder += length;
		if (!*folder)
			return false;
	}
}

/* Returns why the loader will leave our library out of an ELF file, or NULL. */
static const char *format_obstacle(int fd)
{
	Elf *elf = elf_version(EV_CURRENT) != EV_NONE ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	const char *obstacle = NULL;
	GElf_Phdr segment;

	if (elf && elf_kind(elf) == ELF_K_ELF) {
		obstacle = "is linked statically";
		for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
			if (segment.p_type == PT_INTERP)
				obstacle = NULL;
		if (!obstacle && (gelf_getclass(elf) == ELFCLASS64) != (sizeof(long) == 8))
			obstacle = "has another word size";
	}
	elf_end(elf);
	return obstacle;
}

static const char *obstacle_of(const char *path)
{
	const char *obstacle;
	struct stat file;
	int fd;

	if (stat(path, &file) || !S_ISREG(file.st_mode))
		return NULL;
	if (file.st_mode & S_ISUID && file.st_uid != getuid())
		return "is setuid";
	if (file.st_mode & S_ISGID && file.st_gid != getgid())
		return "is setgid";
	if (getuid() && getxattr(path, "security.capability", NULL, 0) > 0)
		return "has file capabilities";
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	obstacle = format_obstacle(fd);
	close(fd);
	return obstacle;
}

const char *preload_obstacle(const char *command)
{
	char path[PATH_MAX];

	return find_command(command, path) ? obstacle_of(path) : NULL;
}

void user_source_check_command(struct user_source *source, const char *command)
{
	const char *obstacle = preload_obstacle(command);

	if (!obstacle)
		return;
	source->saw_program = true;
	puller_notice(source->base.puller, IBTAP_SIDE_USER, NULL, IBTAP_NOTICE_NOT_VISIBLE,
		      "%s %s, so its verbs calls are not visible", command, obstacle);
}

static bool is_known(const struct user_source *source, uint32_t pid)
{
	for (const struct program *program = source->programs; program; program = program->next)
		if (program->origin.pid == pid && !program->ended)
			return true;
	for (size_t i = 0; i < source->unseen_count; i++)
		if (source->unseen[i] == pid)
			return true;
	return false;
}

/* Every provider maps its queues or doorbells from the device's file. */
static bool uses_rdma_unseen(uint32_t pid)
{
	bool has_device = false, has_library = false;
	char line[PATH_MAX];
	FILE *maps;

	snprintf(line, sizeof(line), "/proc/%u/maps", pid);
	maps = fopen(line, "re");
	if (!maps)
		return false;
	while (!has_library && fgets(line, sizeof(line), maps)) {
		has_device |= strstr(line, " /dev/infiniband/uverbs") != NULL;
		has_library = strstr(line, "/" IBTAP_PRELOAD_FILE);
	}
	fclose(maps);
	return has_device && !has_library;
}

static void check_process(struct user_source *source, uint32_t pid)
{
	struct ibtap_origin origin = { .pid = pid };
	char name[2 * IBTAP_NAME_SIZE];

	if (source->unseen_count == UNSEEN_MAX || is_known(source, pid) || !uses_rdma_unseen(pid))
		return;
	source->unseen[source->unseen_count++] = pid;
	ibtap_read_line(name, sizeof(name), "/proc/%u/comm", pid);
	ibtap_set_name(origin.owner, name, sizeof(name));
	puller_notice(
		source->base.puller, IBTAP_SIDE_USER, &origin, IBTAP_NOTICE_NOT_VISIBLE,
		"process %u uses RDMA without the preloaded library (it is static or setuid, or its environment was cleared), so its verbs calls are not visible",
		pid);
}

static void scan_children(struct user_source *source, uint32_t parent, int depth)
{
	char path[64];
	FILE *children;
	uint32_t pid;

	snprintf(path, sizeof(path), "/proc/%u/task/%u/children", parent, parent);
	children = depth < DEPTH_MAX ? fopen(path, "re") : NULL;
	if (!children)
		return;
	while (fscanf(children, "%u", &pid) == 1) {
		check_process(source, pid);
		scan_children(source, pid, depth + 1);
		if (ibtap_now() - source->scanned > SCAN_FOR_NS && source->program_count)
			break;
	}
	fclose(children);
}

void unseen_scan(struct user_source *source)
{
	uint64_t now = ibtap_now();

	if (now - source->scanned < SCAN_EVERY_NS)
		return;
	source->scanned = now;
	scan_children(source, getpid(), 0);
}
