/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A cache of registrations that misses a change of the pages. The data is wrong only where pages
 * are really pinned. */
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include "workloads/wrong_data.h"

static struct end near, far;
static char *mapped;

GUILTY struct ibv_mr *cache_object(char *object)
{
	struct ibv_mr *mr = ibv_reg_mr(near.pd, object, BLOCK, ALL_ACCESS);

	MUST(mr);
	return mr;
}

GUILTY bool put_object(char *object, const struct ibv_mr *mr, int value)
{
	memset(object, value, BLOCK);
	transfer(&near, IBV_WR_RDMA_WRITE, (struct ibv_sge){ (uintptr_t)object, BLOCK, mr->lkey });
	return !memcmp(object, far.buffer, BLOCK);
}

static bool take_write(char *object, const struct ibv_mr *mr, int value)
{
	far.peer.buffer = object;
	far.peer.rkey = mr->rkey;
	memset(far.buffer, value, BLOCK);
	transfer(&far, IBV_WR_RDMA_WRITE, block_of(&far, 0));
	return !memcmp(object, far.buffer, BLOCK);
}

GUILTY bool take_message(char *object, const struct ibv_mr *mr, int value)
{
	post_receive(&near, (struct ibv_sge){ (uintptr_t)object, BLOCK, mr->lkey });
	memset(far.buffer, value, BLOCK);
	transfer(&far, IBV_WR_SEND, block_of(&far, 0));
	await_success(near.cq, 1);
	return !memcmp(object, far.buffer, BLOCK);
}

static void open_ends(void)
{
	near = open_end(0);
	far = open_end(1);
	connect_ends(&near, &far);
}

/* Between two uses, `renew` gives the object other pages at the same address. The repaired cache
 * hears of that, late. */
static bool use_twice(char *object, void (*renew)(char *object),
		      bool (*use)(char *object, const struct ibv_mr *mr, int value))
{
	struct ibv_mr *mr = cache_object(object);

	MUST(use(object, mr, 1));
	renew(object);
	if (is_repaired) {
		MUST(!ibv_dereg_mr(mr));
		mr = cache_object(object);
	}
	return use(object, mr, 2);
}

static void map_again(char *object, int flags)
{
	mapped = mmap(object, BLOCK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
		      -1, 0);
	MUST(mapped == object);
}

GUILTY void purge(char *object)
{
	MUST(!madvise(object, BLOCK, MADV_DONTNEED));
}

GUILTY void unmap(char *object)
{
	MUST(!munmap(object, BLOCK));
	map_again(object, MAP_FIXED_NOREPLACE);
}

GUILTY void map_over(char *object)
{
	mapped = mmap(object, BLOCK, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	MUST(mapped == object);
}

GUILTY void move(char *object)
{
	MUST(mremap(object, BLOCK, BLOCK, MREMAP_MAYMOVE | MREMAP_FIXED, map_blocks(1)) !=
	     MAP_FAILED);
	map_again(object, MAP_FIXED_NOREPLACE);
}

#define ON_MAPPED(name, renew, use)                          \
	bool name(void)                                      \
	{                                                    \
		open_ends();                                 \
		return use_twice(map_blocks(1), renew, use); \
	}

ON_MAPPED(dropped, purge, put_object)
ON_MAPPED(unmapped, unmap, put_object)
ON_MAPPED(mapped_over, map_over, put_object)
ON_MAPPED(moved, move, put_object)
ON_MAPPED(written_by_peer, purge, take_write)
ON_MAPPED(received, purge, take_message)

static char *volatile blocks[2];
static size_t sizes[2];

/* The object lies in the first block, whose pages go only with the second, if there is one. */
GUILTY void free_blocks(char *object)
{
	free(blocks[0]);
	free(blocks[1]);
	blocks[0] = malloc(sizes[0]);
	MUST((uintptr_t)object - (uintptr_t)blocks[0] <= sizes[0] - BLOCK);
}

/* The library's first request maps a ring, and allocates. Neither may take the place of a block. */
static bool use_allocated(size_t first, size_t second)
{
	open_ends();
	transfer(&near, IBV_WR_RDMA_WRITE, block_of(&near, 0));
	MUST(!ibv_dereg_mr(cache_object(near.buffer)));
	blocks[0] = malloc(sizes[0] = first);
	blocks[1] = second ? malloc(sizes[1] = second) : NULL;
	return use_twice(blocks[0] + first - 2 * BLOCK, free_blocks, put_object);
}

bool freed(void)
{
	mallopt(M_MMAP_THRESHOLD, BLOCK);
	return use_allocated(256 * BLOCK, 0);
}

bool trimmed(void)
{
	mallopt(M_MMAP_THRESHOLD, 256 * BLOCK);
	return use_allocated(64 * BLOCK, 16 * BLOCK);
}

static void *trim_own_heap(void *unused)
{
	(void)unused;
	return trimmed() ? &near : NULL;
}

bool trimmed_in_thread(void)
{
	pthread_t thread;
	void *is_right;

	MUST(!pthread_create(&thread, NULL, trim_own_heap, NULL) &&
	     !pthread_join(thread, &is_right));
	return is_right;
}

GUILTY int read_setting(const volatile char *setting)
{
	return *setting;
}

/* It protects its MR as libibverbs does after ibv_fork_init, on a kernel that needs that. */
bool forked(void)
{
	char *pages = map_blocks(2),
	     *setting = pages + BLOCK + (is_repaired ? getpagesize() : 0) + 128;
	int status;

	open_ends();
	MUST(!madvise(pages, BLOCK + getpagesize(), MADV_DONTFORK));
	MUST(put_object(pages + 64, cache_object(pages + 64), 1));
	*setting = 7;
	if (!fork())
		_exit(read_setting(setting));
	MUST(wait(&status) > 0);
	return WIFEXITED(status) && WEXITSTATUS(status) == 7;
}
