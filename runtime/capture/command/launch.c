/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The environment that preloads the library, and the commands that it cannot reach. */
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include "abi/handover.h"
#include "abi/seccomp.h"
#include "capture/command/launch.h"
#include "util/files.h"
#include "util/own_files.h"
#include "util/units.h"

#define EXEC_PATIENCE_MS 100

int preload_settings(char **variables)
{
	const char *others = getenv("LD_PRELOAD") ?: "", *trusted = getenv(IBTAP_SECCOMP_VARIABLE);
	char library[PATH_MAX], own_filters[24];
	int error = own_helper(library, ".libs", IBTAP_PRELOAD_FILE);

	if (error)
		return error;
	if (strpbrk(library, " :"))
		return ibtap_fail(EINVAL, "cannot preload %s: its path holds a space or a colon",
				  library);
	sprintf(own_filters, "%lu", ibtap_seccomp_filters(IBTAP_OWN_STATUS));
	return ibtap_format(&variables[0], "LD_PRELOAD=%s%s%s", others, others[0] ? ":" : "",
			    library)
		       ?: ibtap_format(&variables[1], IBTAP_SECCOMP_VARIABLE "=%s",
				       trusted ?: own_filters);
}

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

struct ibtap_origin process_origin(uint32_t pid)
{
	struct ibtap_origin origin = { .pid = pid };
	char name[2 * IBTAP_NAME_SIZE];

	ibtap_read_line(name, sizeof(name), "/proc/%u/comm", pid);
	ibtap_set_name(origin.owner, name, sizeof(name));
	return origin;
}

char *process_variable(uint32_t pid, const char *name)
{
	size_t size, length = strcspn(name, "=");
	char *all = file_read(PHRASE("/proc/%u/environ", pid), &size), *value = NULL;

	for (const char *at = all; at && !value && at < all + size; at += strlen(at) + 1)
		if (!strncmp(at, name, length) && at[length] == '=')
			value = strdup(at + length + 1);
	free(all);
	return value;
}

/* For a moment in an exec, a process has no environment: its end, a field of stat, is 0. */
static void await_environment(uint32_t pid)
{
	for (int waited_ms = 0; waited_ms < EXEC_PATIENCE_MS; waited_ms++) {
		char *stat = file_read(PHRASE("/proc/%u/stat", pid), NULL);
		bool is_missing = *stat_field(stat, 51) == '0' && process_has_memory(pid);

		free(stat);
		/* That field is 0 too for a process that we may not read. */
		if (!is_missing || access(PHRASE("/proc/%u/ns/pid", pid), F_OK))
			return;
		usleep(1000);
	}
}

bool process_has_setting(uint32_t pid, const char *setting)
{
	char *value = process_variable(pid, setting);
	bool found;

	if (!value) {
		await_environment(pid);
		value = process_variable(pid, setting);
	}
	found = value && !strcmp(value, strchr(setting, '=') + 1);
	free(value);
	return found;
}

const char *why_not_preloaded(uint32_t pid)
{
	const char *reason = obstacle_of(PHRASE("/proc/%u/exe", pid));
	char *libraries = process_variable(pid, "LD_PRELOAD");

	if (!reason && !libraries)
		reason = "was started without LD_PRELOAD";
	else if (!reason && !strstr(libraries, IBTAP_PRELOAD_FILE))
		reason =
			"was started with an LD_PRELOAD that replaces ibtap's, and does not add to it";
	free(libraries);
	return reason ?: "could not load the library that LD_PRELOAD names";
}

/* Reading an environment takes that process's memory lock, so older ones are left alone. */
void find_survivors(const char *setting,
		    void (*found)(void *data, const struct ibtap_origin *origin), void *data)
{
	unsigned long long ours, theirs;
	DIR *all = NULL;

	process_start_time(getpid(), &ours);
	for (uint32_t pid; (pid = next_process(&all));) {
		if (process_start_time(pid, &theirs) && theirs >= ours &&
		    process_has_setting(pid, setting)) {
			struct ibtap_origin origin = process_origin(pid);

			found(data, &origin);
		}
	}
}
