/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Memory that lives as long as one analysis. */
#include "util/arena.h"

enum {
	CHUNK_SIZE = 64 * 1024,
	TEXT_MAX = 2048,
};

struct arena_chunk {
	struct arena_chunk *next;
	char bytes[];
};

struct arena_loan {
	struct arena_loan *next;
	void **place;
};

void *arena_lend(struct arena *arena, size_t count, size_t size)
{
	void *memory = calloc(count ? count : 1, size);

	if (!memory)
		longjmp(arena->out_of_memory, 1);
	return memory;
}

void arena_release(struct arena *arena, void *memory, size_t size)
{
	if (!memory || !size || size > ARENA_REUSED_MAX)
		return;
	*(void **)memory = arena->released[(size + 7) / 8];
	arena->released[(size + 7) / 8] = memory;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	size = (size + 7) & ~(size_t)7;
	if (size <= ARENA_REUSED_MAX && arena->released[size / 8]) {
		void *memory = arena->released[size / 8];

		arena->released[size / 8] = *(void **)memory;
		return memset(memory, 0, size);
	}
	if (size > arena->left) {
		size_t room = size > CHUNK_SIZE ? size : CHUNK_SIZE;
		struct arena_chunk *chunk = arena_lend(arena, 1, sizeof(*chunk) + room);

		chunk->next = arena->chunks;
		arena->chunks = chunk;
		arena->next = chunk->bytes;
		arena->left = room;
	}
	arena->next += size;
	arena->left -= size;
	return arena->next - size;
}

void *arena_make_room(struct arena *arena, void *pointers, size_t count, size_t *capacity)
{
	void *larger;

	if (count < *capacity)
		return pointers;
	*capacity = count ? count * 2 : 4;
	larger = arena_alloc(arena, *capacity * sizeof(void *));
	return count ? memcpy(larger, pointers, count * sizeof(void *)) : larger;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list args)
{
	char text[TEXT_MAX];

	vsnprintf(text, sizeof(text), format, args);
	return strcpy(arena_alloc(arena, strlen(text) + 1), text);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = arena_vprintf(arena, format, args);
	va_end(args);
	return text;
}

void arena_free_at_end(struct arena *arena, void *place)
{
	struct arena_loan *loan = ARENA_NEW(arena, struct arena_loan);

	*loan = (struct arena_loan){ arena->loans, place };
	arena->loans = loan;
}

void arena_free(struct arena *arena)
{
	for (; arena->loans; arena->loans = arena->loans->next)
		free(*arena->loans->place);
	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;

		arena->chunks = chunk->next;
		free(chunk);
	}
}
