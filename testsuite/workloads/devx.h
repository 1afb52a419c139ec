/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* One CQ and one QP, made through DEVX in one umem. The commands' fields are bit offsets and
 * widths. */
#ifndef IBTAP_TEST_DEVX_H
#define IBTAP_TEST_DEVX_H

#include <infiniband/mlx5dv.h>
#include <sys/mman.h>

#include "workloads/pair.h"

enum {
	LOG_SLOTS = 10, /* as UCX has by default */
	SLOTS_AT = 256 << 10,
	CQ_DOORBELL_AT = SLOTS_AT + (64 << LOG_SLOTS),
	QP_DOORBELL_AT = CQ_DOORBELL_AT + 64,
	UMEM_SIZE = CQ_DOORBELL_AT + 4096,
};

static struct ibv_context *card;
static uint8_t *rings, in[512], out[64];

static void set(unsigned int at, unsigned int width, uint64_t value)
{
	for (unsigned int bit = at + width; bit-- > at; value >>= 1)
		in[bit / 8] |= (value & 1) << (7 - bit % 8);
}

static void begin(uint16_t opcode)
{
	memset(in, 0, sizeof(in));
	set(0, 16, opcode);
}

static uint32_t made_number(void)
{
	return out[9] << 16 | out[10] << 8 | out[11];
}

static uint32_t open_with_umem(struct ibv_device *device, int protection)
{
	struct mlx5dv_context_attr attr = { .flags = MLX5DV_CONTEXT_FLAGS_DEVX };
	struct mlx5dv_devx_umem *umem;

	rings = mmap(NULL, UMEM_SIZE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(card = mlx5dv_open_device(device, &attr));
	MUST(umem = mlx5dv_devx_umem_reg(card, rings, UMEM_SIZE, IBV_ACCESS_LOCAL_WRITE));
	return umem->umem_id;
}

__attribute__((noipa)) static void *make_cq(uint32_t umem, unsigned int log_entries)
{
	begin(0x400);
	set(227, 5, log_entries);
	set(704, 32, umem);
	set(160, 32, umem);
	set(576, 64, CQ_DOORBELL_AT);
	return mlx5dv_devx_obj_create(card, in, sizeof(in), out, sizeof(out));
}

static void *make_qp(uint32_t umem, uint32_t cq)
{
	struct mlx5dv_pd number;
	struct mlx5dv_obj pd = { .pd = { ibv_alloc_pd(card), &number } };

	MUST(pd.pd.in && !mlx5dv_init_obj(&pd, MLX5DV_OBJ_PD));
	begin(0x500);
	set(232, 24, number.pdn);
	set(273, 4, LOG_SLOTS);
	set(1192, 24, cq);
	set(1448, 24, cq);
	set(1573, 3, 3);
	set(2112, 32, umem);
	set(2048, 64, SLOTS_AT);
	set(2016, 32, umem);
	set(1472, 64, QP_DOORBELL_AT);
	return mlx5dv_devx_obj_create(card, in, sizeof(in), out, sizeof(out));
}

/* To itself. */
static int move_qp(void *qp, uint32_t number, uint16_t opcode)
{
	begin(opcode);
	set(72, 24, number);
	set(256, 3, IBV_MTU_1024);
	set(360, 24, number);
	set(432, 16, 1);
	set(448, 5, 17);
	set(680, 8, 1);
	return mlx5dv_devx_obj_modify(qp, in, sizeof(in), out, sizeof(out));
}

#endif
