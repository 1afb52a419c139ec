/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Every way to register memory, and to deregister it. */
#include "preload/counting/count.h"
#include "preload/verbs/hooks.h"

#include <unistd.h>

#include "preload/checking/checking.h"

#define UNKNOWN(field) IBTAP_BIT(mr, field)

/* What a call asked for. */
struct region {
	uint64_t addr, iova, length;
	uint32_t access, type;
	uint32_t unknown;
};

/* The start of struct ibv_mr_init_attr, which older headers lack. */
struct mr_attributes {
	size_t length;
	int access;
	uint64_t comp_mask, iova;
	void *addr;
};

enum {
	MR_HAS_IOVA = 1,
	MR_HAS_ADDR = 2,
};

static void put_limits(struct ibtap_mr_record *record)
{
	struct memlock memlock;

	if (!read_memlock(&memlock))
		return;
	if (memlock.has_pinned)
		IBTAP_SET(record, mr, pinned, memlock.pinned);
	if (memlock.has_limit)
		IBTAP_SET(record, mr, memlock_limit, memlock.limit);
	IBTAP_SET(record, mr, uid, geteuid());
}

static void put_keys(struct ibtap_mr_record *record, const struct ibv_mr *mr)
{
	IBTAP_SET(record, mr, mr, handle_id(mr->context, mr->handle));
	IBTAP_SET(record, mr, lkey, mr->lkey);
	IBTAP_SET(record, mr, rkey, mr->rkey);
}

static void tell_of_refusal(struct ibv_context *context, const struct region *region)
{
	const uint32_t writes = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
				IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND;

	emit_limits(context);
	if (errno == EFAULT && !(region->unknown & (UNKNOWN(addr) | UNKNOWN(access))))
		emit_bad_mapping(context, region->addr, region->length, region->access & writes);
}

static void emit_region(uint8_t type, const struct ibv_pd *pd, const struct ibv_mr *mr,
			const struct region *region, const struct frame *call_site)
{
	struct ibtap_mr_record record;

	if (!mr)
		tell_of_refusal(pd->context, region);
	RECORD_BEGIN(&record, mr, mr_reg, pd->context);
	record.head.type = type;
	IBTAP_SET(&record, mr, error, error_unless(mr));
	IBTAP_SET(&record, mr, pd, handle_id(pd->context, pd->handle));
	IBTAP_SET(&record, mr, mr_type, region->type);
	IBTAP_SET(&record, mr, length, region->length);
	if (!(region->unknown & UNKNOWN(addr)))
		IBTAP_SET(&record, mr, addr, region->addr);
	if (!(region->unknown & UNKNOWN(iova)))
		IBTAP_SET(&record, mr, iova, region->iova);
	if (!(region->unknown & UNKNOWN(access)))
		IBTAP_SET(&record, mr, access, region->access);
	if (mr)
		put_keys(&record, mr);
	else
		put_limits(&record);
	emit_result(&record.head, call_site);
	if (mr && type == IBTAP_EVENT_mr_reg)
		count_mr(pd->context, 1, mr->length);
	if (mr && (region->unknown & UNKNOWN(access) ||
		   region->access &
			   (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_MW_BIND)))
		count_flag(IBTAP_SLOT_EXPOSED);
	if (mr && is_checking)
		check_region(pd->context, &record);
}

static struct ibv_mr *registered(const struct ibv_pd *pd, struct ibv_mr *mr,
				 const struct region *region, bool outermost,
				 const struct frame *call_site)
{
	if (family_leave(FAMILY_MR, outermost))
		emit_region(IBTAP_EVENT_mr_reg, pd, mr, region, call_site);
	return mr;
}

static struct region in_memory(const void *addr, size_t length, uint64_t iova, uint32_t access)
{
	/* Whether a zero-based region starts at 0 or at the iova given depends on the driver. */
	return (struct region){
		(uintptr_t)addr, iova,
		length,		 access,
		IBTAP_MRT_USER,	 access & IBV_ACCESS_ZERO_BASED && iova ? UNKNOWN(iova) : 0
	};
}

/* The body of a wrapper: makes the call, and records it as asking for the region given. */
#define REGISTER(pd, wanted, call)                                                                \
	({                                                                                        \
		const struct region asked = wanted;                                               \
		bool outermost =                                                                  \
			enter_call(FAMILY_MR, IBTAP_CALL_IBV_REG_MR, (pd)->context, CALL_SITE()); \
                                                                                                  \
		registered(pd, call, &asked, outermost, CALL_SITE());                             \
	})

EXPORT struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return REGISTER(pd, in_memory(addr, length, (uintptr_t)addr, access),
			REAL_FOR(pd->context, ibv_reg_mr)(pd, addr, length, access));
}

EXPORT struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				      int access)
{
	return REGISTER(pd, in_memory(addr, length, iova, access),
			REAL_FOR(pd->context, ibv_reg_mr_iova)(pd, addr, length, iova, access));
}

EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				       unsigned int access)
{
	return REGISTER(pd, in_memory(addr, length, iova, access),
			REAL_FOR(pd->context, ibv_reg_mr_iova2)(pd, addr, length, iova, access));
}

EXPORT struct ibv_mr *ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr,
				     size_t length, int access)
{
	return REGISTER(pd, in_memory(addr, length, (uintptr_t)addr, access),
			REAL_FOR(pd->context, ibv_reg_buf_mr)(pd, buf, addr, length, access));
}

/* Memory that has no address in the process. */
static struct region elsewhere(uint32_t type, size_t length, uint64_t iova, uint32_t access)
{
	return (struct region){ 0, iova, length, access, type, UNKNOWN(addr) };
}

EXPORT struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
					uint64_t iova, int fd, int access)
{
	return REGISTER(
		pd, elsewhere(IBTAP_MRT_USER, length, iova, access),
		REAL_FOR(pd->context, ibv_reg_dmabuf_mr)(pd, offset, length, iova, fd, access));
}

EXPORT struct ibv_mr *mlx5dv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
					   uint64_t iova, int fd, int access, int vendor_access)
{
	return REGISTER(pd, elsewhere(IBTAP_MRT_USER, length, iova, access),
			REAL_FOR(pd->context, mlx5dv_reg_dmabuf_mr)(pd, offset, length, iova, fd,
								    access, vendor_access));
}

static struct region from_attributes(const struct mr_attributes *attr)
{
	bool has_iova = attr->comp_mask & MR_HAS_IOVA;
	struct region region;

	if (attr->comp_mask & MR_HAS_ADDR)
		return in_memory(attr->addr, attr->length,
				 has_iova ? attr->iova : (uintptr_t)attr->addr, attr->access);
	region = elsewhere(IBTAP_MRT_USER, attr->length, has_iova ? attr->iova : 0, attr->access);
	if (!has_iova)
		region.unknown |= UNKNOWN(iova);
	return region;
}

EXPORT struct ibv_mr *ibv_reg_mr_ex(struct ibv_pd *pd, struct ibv_mr_init_attr *attr)
{
	return REGISTER(pd, from_attributes((const void *)attr),
			REAL_FOR(pd->context, ibv_reg_mr_ex)(pd, attr));
}

static struct ibv_mr *reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset,
				size_t length, unsigned int access)
{
	return REGISTER(pd, elsewhere(IBTAP_MRT_DM, length, 0, access),
			object_of(pd->context)->provider.reg_dm_mr(pd, dm, offset, length, access));
}

/* Any address will do with a null MR's key, as with the kernel's DMA key. */
static struct ibv_mr *alloc_null_mr(struct ibv_pd *pd)
{
	return REGISTER(pd, elsewhere(IBTAP_MRT_DMA, SIZE_MAX, 0, IBV_ACCESS_LOCAL_WRITE),
			object_of(pd->context)->provider.alloc_null_mr(pd));
}

EXPORT struct ibv_mr *ibv_import_mr(struct ibv_pd *pd, uint32_t handle)
{
	struct ibv_mr *mr = REAL_FOR(pd->context, ibv_import_mr)(pd, handle);
	struct region region = elsewhere(IBTAP_MRT_USER, mr ? mr->length : 0, 0, 0);

	region.unknown |= UNKNOWN(iova) | UNKNOWN(access);
	emit_region(IBTAP_EVENT_mr_existing, pd, mr, &region, CALL_SITE());
	return mr;
}

static void begin_dereg(struct ibtap_mr_record *record, const struct ibv_mr *mr)
{
	RECORD_BEGIN(record, mr, mr_dereg, mr->context);
	put_keys(record, mr);
	IBTAP_SET(record, mr, pd, handle_id(mr->context, mr->pd->handle));
	IBTAP_SET(record, mr, length, mr->length);
	if (mr->addr)
		IBTAP_SET(record, mr, addr, (uintptr_t)mr->addr);
}

static void end_dereg(struct ibtap_mr_record *record, const struct ibv_context *context, int error,
		      const struct frame *call_site)
{
	IBTAP_SET(record, mr, error, error);
	emit_result(&record->head, call_site);
	if (!error)
		count_mr(context, -1, record->length);
	if (!error && is_checking)
		check_region(context, record);
}

EXPORT int ibv_dereg_mr(struct ibv_mr *mr)
{
	const struct ibv_context *context = mr->context;
	struct ibtap_mr_record record;
	int result;

	CALL_BEGINS(IBV_DEREG_MR, context);
	begin_dereg(&record, mr);
	result = REAL_FOR(mr->context, ibv_dereg_mr)(mr);
	end_dereg(&record, context, error_of(result), CALL_SITE());
	return result;
}

/* Recorded as the old MR's end and a new one's start. What the call leaves as it was is unknown. */
EXPORT int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
			int access)
{
	bool moves = flags & IBV_REREG_MR_CHANGE_TRANSLATION, changed;
	struct region region = moves ? in_memory(addr, length, (uintptr_t)addr, 0)
				     : in_memory(mr->addr, mr->length, 0, 0);
	struct ibtap_mr_record old;
	int result;

	region.access = access;
	region.unknown |= (moves ? 0 : UNKNOWN(iova)) |
			  (flags & IBV_REREG_MR_CHANGE_ACCESS ? 0 : UNKNOWN(access));
	begin_dereg(&old, mr);
	result = REAL_FOR(mr->context, ibv_rereg_mr)(mr, flags, pd, addr, length, access);
	changed = !result || result == IBV_REREG_MR_ERR_DO_FORK_OLD;
	if (changed)
		end_dereg(&old, mr->context, 0, CALL_SITE());
	emit_region(IBTAP_EVENT_mr_reg, mr->pd, changed ? mr : NULL, &region, CALL_SITE());
	return result;
}

void hook_mrs(struct ibv_context *context, struct context_state *provider)
{
	HOOK_EXTENDED(context, provider, reg_dm_mr);
	HOOK_EXTENDED(context, provider, alloc_null_mr);
}
