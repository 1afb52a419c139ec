/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Reads this process's own memory through process_vm_readv, which cannot fault. */
#include "preload/core/peek.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "preload/core/memcheck.h"

bool peek(void *to, uintptr_t from, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)from, size };

	/* Names this thread and not the process, whose main thread may have exited. */
	if (process_vm_readv(syscall(SYS_gettid), &local, 1, &remote, 1, 0) != (ssize_t)size)
		return false;
	memcheck_defined(to, size);
	return true;
}

bool peek_through(struct window *window, void *to, uintptr_t from, size_t size)
{
	for (uint8_t *byte = to; size; size--, from++) {
		uintptr_t start = from - from % sizeof(window->bytes);

		if (!window->filled || window->start != start) {
			window->start = start;
			window->filled = peek(window->bytes, start, sizeof(window->bytes));
		}
		if (!window->filled)
			return false;
		*byte++ = window->bytes[from - start];
	}
	return true;
}

size_t peek_text(char *to, uintptr_t from, size_t size)
{
	struct window window = { 0 };
	size_t length = 0;

	while (length < size && peek_through(&window, &to[length], from + length, 1) && to[length])
		length++;
	return length;
}
