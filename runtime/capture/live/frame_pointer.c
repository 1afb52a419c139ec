/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Of a sleeping thread's registers, /proc shows only the stack pointer and the program counter. A
 * function that is unwound by another register would end the stack. Such a function has saved its
 * caller's frame pointer beside its return address, and this file finds that pair.
 */
#include "capture/live/stacks.h"
#include "util/files.h"

#ifdef __aarch64__

/*
 * The pair is at the bottom of a frame. A function that calls none has no pair, so this is its
 * caller's, and that caller is left out of the stack.
 */
bool find_caller(int memory, const struct frame_registers *frame, struct frame_registers *caller)
{
	uint64_t pair[2];
	uint32_t call;

	if (!file_read_at(memory, pair, frame->sp, sizeof(pair)) || pair[0] <= frame->sp)
		return false;
	/* The address's high bits may be a signature. */
	*caller = (struct frame_registers){ pair[1] & ((1ull << 48) - 1), pair[0], pair[0] };
	return file_read_at(memory, &call, caller->pc - sizeof(call), sizeof(call)) &&
	       (call >> 26 == 0x25 /* bl */ || call >> 10 == 0x358fc0 /* blr */);
}

#else

enum {
	FUNCTION_MAX = 16 << 10,
	PROLOGUE_MAX = 96,
	PUSHED_MAX = 8 * 8, /* saved registers, and a call's arguments */
};

/* What the prologue takes with "sub $size, %rsp", after its "mov %rsp, %rbp"; or -1. */
static int64_t size_of_locals(int memory, uint64_t pc)
{
	uint8_t code[FUNCTION_MAX];
	size_t size = sizeof(code), start;
	uint32_t locals;

	/* The function may lie at the start of its mapping. */
	while (size && !file_read_at(memory, code, pc - size, size))
		size /= 2;
	for (start = size; start >= 3 && memcmp(code + start - 3, "\x48\x89\xe5", 3);)
		start--;
	if (start < 3)
		return -1;
	for (size_t at = start; at < start + PROLOGUE_MAX && at + 4 <= size; at++) {
		if (!memcmp(code + at, "\x48\x83\xec", 3))
			return code[at + 3];
		if (!memcmp(code + at, "\x48\x83\xc4\x80", 4)) /* add $-128, %rsp */
			return 128;
		if (!memcmp(code + at, "\x48\x81\xec", 3) && at + 7 <= size) {
			memcpy(&locals, code + at + 3, sizeof(locals));
			return locals;
		}
	}
	return 0;
}

/* A direct call has 5 bytes. An indirect one has from 2 to 7, and 2 in its second byte's middle. */
static bool follows_call(int memory, uint64_t address)
{
	uint8_t code[7];

	if (!file_read_at(memory, code, address - sizeof(code), sizeof(code)))
		return false;
	for (size_t i = 0; i + 1 < sizeof(code); i++)
		if (code[i] == 0xff && (code[i + 1] >> 3 & 7) == 2)
			return true;
	return code[2] == 0xe8;
}

/* The local variables are skipped, since they may still hold the pairs of earlier calls. */
bool find_caller(int memory, const struct frame_registers *frame, struct frame_registers *caller)
{
	int64_t locals = size_of_locals(memory, frame->pc);
	uint64_t lowest = (frame->sp + locals + 15) & ~15ull, pair[2];

	for (uint64_t at = lowest; locals >= 0 && at <= lowest + PUSHED_MAX; at += sizeof(pair)) {
		if (file_read_at(memory, pair, at, sizeof(pair)) && follows_call(memory, pair[1])) {
			*caller = (struct frame_registers){ pair[1], at + sizeof(pair), pair[0] };
			return true;
		}
	}
	return false;
}

#endif
