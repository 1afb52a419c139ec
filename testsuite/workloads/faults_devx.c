/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Scenarios with commands to an mlx5 card's firmware. The fields are bit offsets and widths. */
#include <infiniband/mlx5dv.h>
#include <sys/mman.h>

#include "workloads/scenario.h"

enum {
	UMEM_SIZE = 64 << 10,
	DOORBELLS_AT = 32 << 10,
};

static struct ibv_context *card;
static uint8_t in[512], out[64];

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

/* Memory that no CPU may touch stands in for a GPU's. */
static uint32_t open_with_umem(int protection)
{
	struct mlx5dv_context_attr attr = { .flags = MLX5DV_CONTEXT_FLAGS_DEVX };
	void *memory = mmap(NULL, UMEM_SIZE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct mlx5dv_devx_umem *umem;

	MUST(card = mlx5dv_open_device(context->device, &attr));
	MUST(umem = mlx5dv_devx_umem_reg(card, memory, UMEM_SIZE, IBV_ACCESS_LOCAL_WRITE));
	return umem->umem_id;
}

NAMED_SITE static void *make_cq(uint32_t umem, unsigned int log_entries)
{
	begin(0x400);
	set(227, 5, log_entries);
	set(704, 32, umem);
	set(160, 32, umem);
	set(576, 64, DOORBELLS_AT);
	return mlx5dv_devx_obj_create(card, in, sizeof(in), out, sizeof(out));
}

static void *make_qp(uint32_t umem, uint32_t cq)
{
	struct mlx5dv_pd number;
	struct mlx5dv_obj pd = { .pd = { ibv_alloc_pd(card), &number } };

	MUST(pd.pd.in && !mlx5dv_init_obj(&pd, MLX5DV_OBJ_PD));
	begin(0x500);
	set(232, 24, number.pdn);
	set(273, 4, 4);
	set(1192, 24, cq);
	set(1448, 24, cq);
	set(1573, 3, 3);
	set(2112, 32, umem);
	set(2048, 64, DOORBELLS_AT / 2);
	set(2016, 32, umem);
	set(1472, 64, DOORBELLS_AT + 64);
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

/* The CQ does not fit its umem. */
SCENARIO(devx_refused)
{
	MUST(!make_cq(open_with_umem(PROT_READ | PROT_WRITE), 12));
	give_up();
}

SCENARIO(healthy_devx_probe)
{
	uint32_t umem = open_with_umem(PROT_READ | PROT_WRITE);

	MUST(!make_cq(umem, 12));
	begin(0xabc);
	MUST(mlx5dv_devx_general_cmd(card, in, sizeof(in), out, sizeof(out)));
	MUST(make_cq(umem, 4));
}

SCENARIO(devx_step_skipped)
{
	uint32_t umem = open_with_umem(PROT_READ | PROT_WRITE);
	void *qp;

	MUST(make_cq(umem, 4) && (qp = make_qp(umem, made_number())));
	MUST(move_qp(qp, made_number(), 0x504));
	give_up();
}

SCENARIO(healthy_gpu_rings)
{
	uint32_t umem = open_with_umem(PROT_NONE), number;
	void *qp;

	MUST(make_cq(umem, 4) && (qp = make_qp(umem, made_number())));
	number = made_number();
	for (uint16_t opcode = 0x502; opcode <= 0x504; opcode++)
		MUST(!move_qp(qp, number, opcode));
	MUST(!mlx5dv_devx_obj_destroy(qp));
}
