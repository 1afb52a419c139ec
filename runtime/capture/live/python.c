/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Asks py-spy for the Python frames of a process's threads. */
#include "capture/live/stacks.h"

#include "util/files.h"
#include "util/process.h"
#include "util/units.h"

bool runs_python(uint32_t pid)
{
	char *maps = file_read(PHRASE("/proc/%u/maps", pid), NULL);
	bool does = maps && (strstr(maps, "/bin/python") || strstr(maps, "/libpython"));

	free(maps);
	return does;
}

/* It reads the process's memory, and does not stop it. */
char *ask_py_spy(uint32_t pid)
{
	struct command command = { 0 };
	char path[PATH_MAX], *text = NULL;

	words_add(&command.words, "%s", path_find_program(path, "py-spy") ? path : "");
	words_add(&command.words, "dump");
	words_add(&command.words, "--nonblocking");
	words_add(&command.words, "--pid=%u", pid);
	if (*path)
		text = command_output(&command, NULL);
	command_free(&command);
	return text;
}

/* A thread begins with `Thread 77 (idle): "MainThread"`, and a frame is `    step (train.py:8)`. */
bool next_python_stack(char **text, union ibtap_any_record *record)
{
	char frames[IBTAP_TEXT_MAX], *line = *text ? strstr(*text, "\nThread ") : NULL;
	size_t length = 0, size;

	if (!line)
		return false;
	ibtap_record_init(record, IBTAP_EVENT_python_stack, IBTAP_SIDE_USER, 0);
	IBTAP_SET(&record->python_stack, python_stack, thread,
		  strtoul(line + strlen("\nThread "), NULL, 10));
	for (line = strchrnul(line + 1, '\n'); starts_with(line, "\n    "); line += size) {
		line += strlen("\n    ");
		size = strcspn(line, "\n");
		if (length + size + 1 >= sizeof(frames))
			break;
		length += sprintf(frames + length, "%s%.*s", length ? "\n" : "", (int)size, line);
	}
	*text = line;
	ibtap_record_set_tail(record, frames, length);
	return true;
}
