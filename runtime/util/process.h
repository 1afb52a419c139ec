/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Command lines, the children that run them, and what /proc says of a process. */
#ifndef IBTAP_UTIL_PROCESS_H
#define IBTAP_UTIL_PROCESS_H

#include <dirent.h>
#include <signal.h>
#include <sys/types.h>

#include "util/util.h"

/* Zeroed, it is empty. `at` ends with NULL. */
struct words {
	char **at;
	size_t count;
};

struct command {
	struct words words;	  /* the first is the program's path */
	struct words environment; /* "NAME=value", beyond our own */
	const char *folder;	  /* where it starts; may be NULL */
	bool own_session; /* out of reach of the terminal and of our process group's signals */
};

/* Out of memory, it ends the program. */
PRINTF_AT(2) void words_add(struct words *words, const char *format, ...);
void words_free(struct words *words);
void command_free(struct command *command);

/* Replaces this process. It returns only on failure. */
int command_exec(const struct command *command);
/*
 * Starts a child that gets SIGTERM when the calling thread dies. Its stdout and stderr come out of
 * *output, which does not block. Returns its pid, or a negative errno.
 */
pid_t command_start(const struct command *command, int *output);
/* Runs it to its end. Returns both of its streams, to be freed; or NULL. `status` may be NULL. */
char *command_output(const struct command *command, int *status);
/*
 * Runs it to its end, with both of its streams copied to `log`. It gets SIGTERM once *cancelled is
 * set. `progress`, as in "still compiling", is said every 15 s. Either may be NULL. Returns its
 * wait status, or a negative errno.
 */
int command_log(const struct command *command, FILE *log, const volatile sig_atomic_t *cancelled,
		const char *progress);
/* closefrom(), which glibc has only since 2.34. */
void close_from(int lowest);
/* The child's wait status. */
int command_wait(pid_t child);

struct process_status {
	uint32_t pid, parent, uid, gid;
	uint32_t own_pid; /* in its own PID namespace */
	char name[64];
};

/* Of the process that a thread belongs to. If that is gone: false, and `pid` is the thread's. */
bool process_read_status(uint32_t task, struct process_status *status);
/* The last number on a line of a status file, such as "NSpid:"; 0 if there is no such line. */
uint64_t status_number(const char *status, const char *label);
/* What follows the name in a stat file, from its field with this number on; or "". */
const char *stat_field(const char *stat, int number);
/* The number of its "net", "ipc", "pid" or "mnt" namespace; 0 if that cannot be read. */
uint64_t process_namespace(uint32_t pid, const char *kind);
bool is_in_hosts_pid_namespace(void);
/* Takes this thread into that namespace. Returns what leave_namespace needs, or -1 with errno. */
int enter_namespace(uint32_t pid, const char *kind);
void leave_namespace(int home);
/* Gives each process's pid in turn, and then 0. Start with *all at NULL, and go on to the end. */
uint32_t next_process(DIR **all);
/* In clock ticks since the boot. Returns false for a process that is gone or a zombie. */
bool process_start_time(uint32_t pid, unsigned long long *start);
/* False from early in its exit, before it is a zombie. */
bool process_has_memory(uint32_t pid);

static inline long long monotonic_ms(void)
{
	return ibtap_now() / NS_PER_MS;
}

#endif
