/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Fills an mlx5 send queue itself, far faster than the model of the card could empty it. So it
 * plays the card too, and its QP never becomes ready to send. One request in 64 is signaled, as in
 * UCX. Usage: own_rings RATE, in requests a second; or 0 for as fast as it can. Prints the rate
 * that it reached.
 */
#include <endian.h>

#include "workloads/devx.h"
#include "workloads/timing.h"

enum {
	LOG_ENTRIES = 12,
	BATCH = 64,
};

static void post(uint32_t qp_num, uint32_t slot)
{
	struct {
		struct mlx5_wqe_ctrl_seg control;
		struct mlx5_wqe_raddr_seg target;
		struct mlx5_wqe_data_seg data;
	} *request = (void *)(rings + SLOTS_AT + slot % (1 << LOG_SLOTS) * 64);

	request->target = (struct mlx5_wqe_raddr_seg){ htobe64(slot * 64ull), htobe32(1), 0 };
	mlx5dv_set_data_seg(&request->data, 64, 1, 4096);
	mlx5dv_set_ctrl_seg(&request->control, slot, MLX5_OPCODE_RDMA_WRITE, 0, qp_num,
			    slot % BATCH == BATCH - 1 ? MLX5_WQE_CTRL_CQ_UPDATE : 0, 3, 0, 0);
	__atomic_store_n((uint32_t *)(void *)(rings + QP_DOORBELL_AT) + 1,
			 htobe32((uint16_t)(slot + 1)), __ATOMIC_RELEASE);
}

static void complete(uint32_t qp_num, uint32_t slot)
{
	struct mlx5_cqe64 *entry =
		(struct mlx5_cqe64 *)(void *)rings + slot / BATCH % (1 << LOG_ENTRIES);

	entry->sop_drop_qpn = htobe32(MLX5_OPCODE_RDMA_WRITE << 24 | qp_num);
	entry->wqe_counter = htobe16(slot);
	__atomic_store_n(&entry->op_own, slot / BATCH >> LOG_ENTRIES & 1, __ATOMIC_RELEASE);
}

int main(int argc, char **argv)
{
	double rate = argc > 1 ? atof(argv[1]) : 0, began, elapsed = 0;
	uint32_t umem = open_with_umem(*ibv_get_device_list(NULL), PROT_READ | PROT_WRITE), qp_num,
		 slot = 0;
	void *qp;

	memset(rings, 0xf1, SLOTS_AT);
	MUST(make_cq(umem, LOG_ENTRIES) && (qp = make_qp(umem, made_number())));
	qp_num = made_number();
	MUST(!move_qp(qp, qp_num, 0x502) && !move_qp(qp, qp_num, 0x503));
	/* A real program's traffic does not begin in the instant in which its QP is ready. */
	for (began = now_ns() + 2e8; elapsed < 1e9; elapsed = now_ns() - began) {
		if (elapsed < 0 || (rate && slot > elapsed * rate / 1e9))
			continue;
		for (int i = 0; i < BATCH; i++)
			post(qp_num, slot++);
		complete(qp_num, slot - 1);
	}
	printf("%.3f\n", slot / elapsed * 1e3);
	return mlx5dv_devx_obj_destroy(qp);
}
