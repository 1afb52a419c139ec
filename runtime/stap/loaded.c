/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Recorders in the running kernel: their names, their sessions, and their removal. */
#include "stap/loaded.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "stap/checks.h"
#include "util/files.h"
#include "util/message.h"

/*
 * Owner's pid, start time and pid namespace, then a serial number. The name is there from the
 * module's first moment, so a recorder that is still starting is never taken for an orphan.
 */
#define NAME_FORMAT RECORDER_PREFIX "_%u_%llx_%x_%x"

enum {
	REMOVE_LIMIT_MS = 60000,
	REMOVE_RETRY_MS = 100,
};

enum owner {
	OWNER_ALIVE,
	OWNER_DEAD,
	OWNER_UNSEEN,  /* in another pid namespace */
	OWNER_UNNAMED, /* a signed module keeps its name, and so does one loaded by hand */
};

static unsigned int own_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) ? 0 : status.st_ino;
}

void loaded_new_name(char name[MODULE_NAME_SIZE])
{
	static unsigned short serial;
	unsigned long long start;

	process_start_time(getpid(), &start);
	snprintf(name, MODULE_NAME_SIZE, NAME_FORMAT, (unsigned int)getpid(), start,
		 own_namespace(), serial++);
}

static enum owner find_owner(const char *name)
{
	unsigned long long start, actual;
	unsigned int pid, namespace, serial;

	if (sscanf(name, NAME_FORMAT, &pid, &start, &namespace, &serial) != 4)
		return OWNER_UNNAMED;
	if (namespace != own_namespace())
		return OWNER_UNSEEN;
	if (process_start_time(pid, &actual))
		return actual == start ? OWNER_ALIVE : OWNER_DEAD;
	/* With hidepid, /proc lacks other users' processes. */
	return !actual && kill(pid, 0) && errno == EPERM ? OWNER_ALIVE : OWNER_DEAD;
}

char *loaded_session_path(char path[PATH_MAX], const char *name)
{
	return path_format(path, "/proc/" IBTAP_SESSION_PREFIX "%s", name);
}

int loaded_read_session(const char *path, struct ibtap_session *session)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct ibtap_session *shared;
	uint32_t state;

	if (fd < 0)
		return -1;
	shared = mmap(NULL, sizeof(*shared), PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
	if (shared == MAP_FAILED)
		return -1;
	state = __atomic_load_n(&shared->state, __ATOMIC_ACQUIRE);
	*session = *shared;
	session->state = state;
	munmap(shared, sizeof(*shared));
	return 0;
}

static bool is_loaded(const char *name)
{
	char path[PATH_MAX];

	return path_exists(path_format(path, "/sys/module/%s", name));
}

/* staprun refuses what is not a SystemTap module, is another user's, or has a reader attached. */
static bool try_to_remove(const struct toolchain *tools, const char *name)
{
	struct command staprun = { .own_session = true };
	int output, status = -1;
	pid_t child;

	words_add(&staprun.words, "%s", tools->staprun);
	words_add(&staprun.words, "-d");
	words_add(&staprun.words, "%s", name);
	child = command_start(&staprun, &output);
	if (child < 0) {
		say_error("%s", ibtap_error());
	} else {
		status = command_wait(child);
		close(output);
	}
	command_free(&staprun);
	return status == 0;
}

int loaded_remove(const struct toolchain *tools, const char *name)
{
	long long deadline = monotonic_ms() + REMOVE_LIMIT_MS;
	char fix[PATH_MAX];

	while (is_loaded(name) && !try_to_remove(tools, name)) {
		if (monotonic_ms() > deadline) {
			say_miss(path_format(fix, "sudo rmmod %s", name),
				 "the recorder's module is still loaded");
			return -1;
		}
		poll(NULL, 0, REMOVE_RETRY_MS);
	}
	return 0;
}

static bool is_orphan(const char *name)
{
	enum owner owner = find_owner(name);
	struct ibtap_session session;
	unsigned long long start;
	char path[PATH_MAX];

	if (owner == OWNER_ALIVE || owner == OWNER_DEAD)
		return owner == OWNER_DEAD;
	/*
	 * Once it has started, a recorder in use has stapio attached, which prevents the removal.
	 */
	if (loaded_read_session(loaded_session_path(path, name), &session) || !session.owner_pid ||
	    session.state == IBTAP_SESSION_STARTING)
		return false;
	return owner == OWNER_UNSEEN || !process_start_time(session.owner_pid, &start);
}

void loaded_clear_orphans(const struct toolchain *tools, const char *staging)
{
	struct words modules = { 0 }, files = { 0 };

	folder_list("/sys/module", RECORDER_PREFIX, &modules);
	for (size_t i = 0; i < modules.count; i++) {
		const char *name = path_name(modules.at[i]);

		if (is_orphan(name) && try_to_remove(tools, name))
			say_note("unloaded %s, a recorder whose ibtap had died", name);
	}
	folder_list(staging, RECORDER_PREFIX, &files);
	for (size_t i = 0; i < files.count; i++)
		if (find_owner(path_name(files.at[i])) == OWNER_DEAD)
			folder_remove(files.at[i]);
	words_free(&modules);
	words_free(&files);
}
