/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * On the synthetic libibverbs: for each number on stdin, makes so many requests, and says "done".
 * For the line "fail", it makes a request that is refused.
 */
#include "on_mock.h"

static __attribute__((noinline)) struct ibv_mr *register_pool(void)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, &pd, sizeof(pd), 0);

	MUST(mr);
	return mr;
}

int main(void)
{
	set_up();
	register_pool();
	make_ready(qp);
	for (char line[32]; fgets(line, sizeof(line), stdin);) {
		struct ibv_send_wr *bad, refused = { .wr_id = UINT64_MAX };

		if (!strcmp(line, "fail\n"))
			MUST(ibv_post_send(qp, &refused, &bad));
		for (long left = strtol(line, NULL, 10); left > 0; left--) {
			post(cq->handle);
			await_success(cq, 1);
		}
		puts("done");
		fflush(stdout);
	}
	return 0;
}
