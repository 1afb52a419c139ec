/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The error text, growing arrays, and one-line files. */
#include <fcntl.h>
#include "util/util.h"

static __thread char error_text[1024];

const char *ibtap_error(void)
{
	return error_text;
}

int ibtap_fail(int error, const char *format, ...)
{
	char text[sizeof(error_text)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	strcpy(error_text, text);
	return -error;
}

int ibtap_no_memory(void)
{
	return ibtap_fail(ENOMEM, "out of memory");
}

int ibtap_grow(void *items, size_t count, size_t *capacity, size_t item_size)
{
	size_t wanted = *capacity ? *capacity * 2 : 16;
	void *memory;

	if (count < *capacity)
		return 0;
	memcpy(&memory, items, sizeof(memory));
	memory = reallocarray(memory, wanted, item_size);
	if (!memory)
		return ibtap_no_memory();
	memcpy(items, &memory, sizeof(memory));
	*capacity = wanted;
	return 0;
}

bool ibtap_read_line(char *line, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list args;
	ssize_t length;
	int fd;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	line[0] = 0;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, line, size - 1);
	close(fd);
	if (length < 0)
		return false;
	line[length] = 0;
	line[strcspn(line, "\n")] = 0;
	return true;
}

int ibtap_format(char **text, const char *format, ...)
{
	va_list args;
	int length;

	va_start(args, format);
	length = vasprintf(text, format, args);
	va_end(args);
	if (length >= 0)
		return 0;
	*text = NULL;
	return ibtap_no_memory();
}
