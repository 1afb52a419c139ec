/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Programs' memory, by address and by key. */
#include <string.h>
#include <sys/uio.h>
#include "card/card.h"

bool dma_read(const struct context *context, uint64_t address, void *to, size_t size)
{
	return process_vm_readv(context->pid, &(struct iovec){ to, size }, 1,
				&(struct iovec){ (void *)address, size }, 1, 0) == (ssize_t)size;
}

bool dma_write(const struct context *context, uint64_t address, const void *from, size_t size)
{
	return process_vm_writev(context->pid, &(struct iovec){ (void *)from, size }, 1,
				 &(struct iovec){ (void *)address, size }, 1, 0) == (ssize_t)size;
}

/* The MR that holds the range, and where the range is in the program. */
static const struct mr *find_mr(const struct object *pd, const struct mlx5_wqe_data_seg *range,
				uint32_t rights, uint64_t *place)
{
	uint32_t key = be32toh(range->lkey), length = be32toh(range->byte_count);
	uint64_t address = be64toh(range->addr);
	const struct mr *mr;

	for (int depth = 0; depth < 2; depth++, key = mr->target) {
		mr = key >> 8 < OBJECTS_MAX ? pd->context->card->keys[key >> 8] : NULL;
		if (!mr || mr->key != key || mr->pd != pd || rights & ~mr->access ||
		    address < mr->iova || length > mr->length ||
		    address - mr->iova > mr->length - length)
			return NULL;
		*place = address += mr->start - mr->iova;
		if (!mr->target)
			return mr;
	}
	return NULL;
}

/* An empty range needs no key. The null key is for local use only. */
bool key_allows(const struct object *pd, const struct mlx5_wqe_data_seg *range, uint32_t rights)
{
	return !range->byte_count || find_mr(pd, range, rights, &(uint64_t){ 0 }) ||
	       (be32toh(range->lkey) == NULL_KEY && rights <= IBV_ACCESS_LOCAL_WRITE);
}

/* A card still has the pages of memory that was unmapped, so a copy that fails is no error. */
bool copy_by_key(const struct object *pd, const struct mlx5_wqe_data_seg *range, uint32_t rights,
		 void *bytes, bool is_write)
{
	uint64_t address = 0;
	const struct mr *mr = find_mr(pd, range, rights, &address);
	uint32_t length = be32toh(range->byte_count);

	if (!key_allows(pd, range, rights))
		return false;
	if (mr && is_write)
		dma_write(pd->context, address, bytes, length);
	else if (!is_write && !(mr && dma_read(pd->context, address, bytes, length)))
		memset(bytes, 0, length);
	return true;
}
