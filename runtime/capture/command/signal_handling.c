/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Reads from /proc what a process would do with a signal. */
#include "capture/command/signal_handling.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include "util/files.h"
#include "util/units.h"

/* The C library blocks every signal for a moment in many calls, so one look proves nothing. */
enum {
	LOOKS = 10,
	BETWEEN_LOOKS_MS = 10,
};

/* `task` is a thread's folder in /proc. */
static uint64_t signal_set(const char *task, const char *label)
{
	char digits[20];

	return file_extract(PHRASE("%s/status", task), PHRASE("\n%s:\t", label), "\n", digits,
			    sizeof(digits))
		       ? strtoull(digits, NULL, 16)
		       : 0;
}

/* While a thread sleeps in sigwait, the signals that it waits for show as unblocked. */
static uint64_t awaited_signals(const char *task)
{
	uint64_t address, set = 0;
	char line[64];
	int call, memory;

	if (!ibtap_read_line(line, sizeof(line), "%s/syscall", task) ||
	    sscanf(line, "%d %" SCNx64, &call, &address) != 2 || call != SYS_rt_sigtimedwait)
		return 0;
	memory = open(PHRASE("%s/mem", task), O_RDONLY | O_CLOEXEC);
	if (memory < 0)
		return 0;
	(void)!pread(memory, &set, sizeof(set), address);
	close(memory);
	return set;
}

/*
 * A thread may enter or leave sigwait between two readings, and has the signal blocked around it.
 */
static bool thread_holds_back(const char *task, uint64_t bit)
{
	for (int tries = 0; tries < 3; tries++)
		if (signal_set(task, "SigBlk") & bit || awaited_signals(task) & bit)
			return true;
	return !path_exists(task);
}

/* The kernel gives a signal to the main thread if that wants it, and otherwise to any that does. */
static bool process_holds_back(const char *process, uint64_t bit)
{
	struct words tasks = { 0 };
	bool holds_back;

	if (awaited_signals(process) & bit)
		return true;
	folder_list(PHRASE("%s/task", process), "", &tasks);
	holds_back = tasks.count;
	for (size_t i = 0; holds_back && i < tasks.count; i++)
		holds_back = thread_holds_back(tasks.at[i], bit);
	words_free(&tasks);
	return holds_back;
}

bool process_expects_signal(pid_t pid, int number)
{
	const char *process = PHRASE("/proc/%d", pid);
	uint64_t bit = 1ull << (number - 1);

	if (signal_set(process, "SigCgt") & bit)
		return true;
	for (int look = 0; look < LOOKS; look++) {
		if (!process_holds_back(process, bit))
			return false;
		poll(NULL, 0, BETWEEN_LOOKS_MS);
	}
	return true;
}
