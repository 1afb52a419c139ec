/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What /proc says of a process, and the way into its namespaces. See process.h. */
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

#include "util/files.h"
#include "util/units.h"

static const char *status_line(const char *status, const char *label)
{
	const char *line = status ? strstr(status, PHRASE("\n%s", label)) : NULL;

	return line ? line + 1 + strlen(label) : "";
}

uint64_t status_number(const char *status, const char *label)
{
	const char *line = status_line(status, label);
	const char *tab = memrchr(line, '\t', strcspn(line, "\n"));

	return strtoull(tab ?: line, NULL, 10);
}

bool process_read_status(uint32_t task, struct process_status *status)
{
	char *text = file_read(PHRASE("/proc/%u/status", task), NULL);
	bool is_there;

	*status = (struct process_status){ .pid = status_number(text, "Tgid:") ?: task,
					   .parent = status_number(text, "PPid:"),
					   .own_pid = status_number(text, "NStgid:") };
	is_there = sscanf(status_line(text, "Uid:"), "%*u %u", &status->uid) == 1 &&
		   sscanf(status_line(text, "Gid:"), "%*u %u", &status->gid) == 1;
	status->own_pid = status->own_pid ?: status->pid;
	free(text);
	ibtap_read_line(status->name, sizeof(status->name), "/proc/%u/comm", status->pid);
	return is_there;
}

/* The second field is the command's name, which may hold anything. */
const char *stat_field(const char *stat, int number)
{
	const char *space = stat ? strrchr(stat, ')') : NULL;

	for (int at = 2; space && at < number; at++)
		space = strchr(space + 1, ' ');
	return space ? space + 1 : "";
}

bool process_start_time(uint32_t pid, unsigned long long *start)
{
	char *stat = file_read(PHRASE("/proc/%u/stat", pid), NULL);
	bool alive = !strchr("ZX", *stat_field(stat, 3));

	*start = strtoull(stat_field(stat, 22), NULL, 10);
	free(stat);
	return alive;
}

bool process_has_memory(uint32_t pid)
{
	char line[128];

	/* The first number is the size of its address space. */
	ibtap_read_line(line, sizeof(line), "/proc/%u/statm", pid);
	return strtoull(line, NULL, 10) > 0;
}

uint32_t next_process(DIR **all)
{
	*all = *all ?: opendir("/proc");
	for (const struct dirent *entry; *all && (entry = readdir(*all));) {
		uint32_t pid = strtoul(entry->d_name, NULL, 10);

		if (pid)
			return pid;
	}
	if (*all)
		closedir(*all);
	*all = NULL;
	return 0;
}

uint64_t process_namespace(uint32_t pid, const char *kind)
{
	struct stat file;

	return stat(PHRASE("/proc/%u/ns/%s", pid, kind), &file) ? 0 : file.st_ino;
}

bool is_in_hosts_pid_namespace(void)
{
	/* The kernel gives the first one a fixed number. */
	uint64_t own = process_namespace(getpid(), "pid");

	return !own || own == 0xeffffffc;
}

int enter_namespace(uint32_t pid, const char *kind)
{
	int home = open(PHRASE("/proc/thread-self/ns/%s", kind), O_RDONLY | O_CLOEXEC);
	int there = home < 0 ? -1 : open(PHRASE("/proc/%u/ns/%s", pid, kind), O_RDONLY | O_CLOEXEC);
	/* Whoever may not enter their own namespace would have no way back. */
	bool has_entered = there >= 0 && !setns(home, 0) && !setns(there, 0);
	int error = errno;

	if (there >= 0)
		close(there);
	if (has_entered)
		return home;
	if (home >= 0)
		close(home);
	errno = error;
	return -1;
}

void leave_namespace(int home)
{
	setns(home, 0);
	close(home);
}
