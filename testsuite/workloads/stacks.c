/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Registers memory from frames of many shapes, on the synthetic libibverbs. For each MR it prints
 * how deep the stack is according to the C library's unwinder.
 */
#include <execinfo.h>
#include "awkward.h"

#define FRAME static __attribute__((noipa))
/* Keeps the memory, and keeps the call before it from becoming a jump. */
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

FRAME void leaf(void)
{
	void *frames[64];

	MUST(ibv_reg_mr(pd, frames, sizeof(frames), IBV_ACCESS_LOCAL_WRITE));
	printf("%d\n", backtrace(frames, 64));
}

FRAME void large(void)
{
	char room[200000];

	leaf();
	USE(room);
}

FRAME void growing(size_t size)
{
	char room[size];

	large();
	USE(room);
}

FRAME void aligned(void)
{
	_Alignas(256) char room[8];

	growing(1000);
	USE(room);
}

FRAME void both(size_t size)
{
	_Alignas(256) char fixed[8];
	char room[size];

	aligned();
	USE(room);
	USE(fixed);
}

FRAME void recursive(int depth)
{
	if (depth)
		recursive(depth - 1);
	else
		leaf();
	USE(0);
}

FRAME int compare(const void *a, const void *b)
{
	leaf();
	return *(const char *)a - *(const char *)b;
}

int main(void)
{
	set_up();
	both(5000);
	in_thread(aligned, NULL);
	qsort((char[]){ 2, 1 }, 2, 1, compare);
	recursive(100);
	return 0;
}
