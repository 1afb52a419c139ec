/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Scenarios with commands to an mlx5 card's firmware. */
#include "workloads/devx.h"
#include "workloads/scenario.h"

/* The CQ does not fit its umem. */
SCENARIO(devx_refused)
{
	MUST(!make_cq(open_with_umem(context->device, PROT_READ | PROT_WRITE), 16));
	give_up();
}

SCENARIO(healthy_devx_probe)
{
	uint32_t umem = open_with_umem(context->device, PROT_READ | PROT_WRITE);

	MUST(!make_cq(umem, 16));
	begin(0xabc);
	MUST(mlx5dv_devx_general_cmd(card, in, sizeof(in), out, sizeof(out)));
	MUST(make_cq(umem, 4));
}

SCENARIO(devx_step_skipped)
{
	uint32_t umem = open_with_umem(context->device, PROT_READ | PROT_WRITE);
	void *qp;

	MUST(make_cq(umem, 4) && (qp = make_qp(umem, made_number())));
	MUST(move_qp(qp, made_number(), 0x504));
	give_up();
}

/* Memory that no CPU may touch stands in for a GPU's. */
SCENARIO(healthy_gpu_rings)
{
	uint32_t umem = open_with_umem(context->device, PROT_NONE), number;
	void *qp;

	MUST(make_cq(umem, 4) && (qp = make_qp(umem, made_number())));
	number = made_number();
	for (uint16_t opcode = 0x502; opcode <= 0x504; opcode++)
		MUST(!move_qp(qp, number, opcode));
	MUST(!mlx5dv_devx_obj_destroy(qp));
}
