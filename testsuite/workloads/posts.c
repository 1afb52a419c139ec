/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Known work through ibv_post_*, on the synthetic libibverbs. The argument names a scenario. */
#include <inttypes.h>
#include <sys/mman.h>
#include "on_mock.h"

#define SGES_GRANTED 4
#define CHAIN 4
#define REFUSED UINT64_MAX

static struct ibv_qp *granted(uint32_t sges)
{
	struct ibv_qp_init_attr attr = rc_attributes(cq);
	struct ibv_qp *made;

	attr.cap.max_send_sge = sges;
	MUST((made = ibv_create_qp(pd, &attr)));
	return made;
}

/* Returns the request's bytes. */
static uint64_t fill_randomly(struct ibv_send_wr *wr, struct ibv_sge *sges, unsigned int *seed)
{
	uint64_t length = 0;

	*wr = (struct ibv_send_wr){ .wr_id = rand_r(seed) % 10 ? 0 : REFUSED,
				    .num_sge = rand_r(seed) % (SGES_GRANTED + 1),
				    .opcode = rand_r(seed) % (IBV_WR_SEND_WITH_INV + 1) };
	wr->sg_list = wr->num_sge || rand_r(seed) % 2 ? sges : NULL;
	for (int i = 0; i < wr->num_sge; i++) {
		sges[i].length = rand_r(seed) % 4 ? (uint32_t)rand_r(seed) % 1000 : UINT32_MAX;
		length += sges[i].length;
	}
	return length;
}

/* Requests and chains of all sorts, on two QPs. Writes the right counts to the file `expected`. */
static void mixed(void)
{
	struct ibv_qp *qps[] = { granted(SGES_GRANTED), granted(SGES_GRANTED) };
	uint64_t posted[IBV_WR_SEND_WITH_INV + 1] = { 0 };
	unsigned int seed = 1;
	FILE *expected;

	for (int call = 0; call < 100000; call++) {
		int requests = rand_r(&seed) % 2 ? 1 : 1 + rand_r(&seed) % CHAIN;
		struct ibv_sge sges[CHAIN][SGES_GRANTED] = { 0 };
		struct ibv_send_wr chain[CHAIN], *bad = NULL;
		uint64_t lengths[CHAIN];

		for (int i = 0; i < requests; i++) {
			lengths[i] = fill_randomly(&chain[i], sges[i], &seed);
			chain[i].next = i + 1 < requests ? &chain[i + 1] : NULL;
		}
		ibv_post_send(qps[rand_r(&seed) % 2], chain, &bad);
		for (int i = 0; i < requests && &chain[i] != bad; i++)
			posted[chain[i].opcode] += lengths[i];
	}
	MUST((expected = fopen("expected", "w")));
	fprintf(expected, "[[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",0]]\n",
		posted[IBV_WR_SEND] + posted[IBV_WR_SEND_WITH_IMM] + posted[IBV_WR_SEND_WITH_INV],
		posted[IBV_WR_RDMA_WRITE] + posted[IBV_WR_RDMA_WRITE_WITH_IMM],
		posted[IBV_WR_RDMA_READ]);
	fclose(expected);
}

/* A provider refuses these without a look at their SGEs, which end at an unreadable page. */
static void absent_sges(void)
{
	static const int counts[] = { 2, 3, 20, -1 };
	size_t page = sysconf(_SC_PAGESIZE);
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_sge *last = (struct ibv_sge *)(pages + page) - 1;
	struct ibv_send_wr *bad, good = { .opcode = IBV_WR_SEND, .sg_list = last, .num_sge = 1 };
	struct ibv_qp *narrow = granted(1), *wide = granted(SGES_GRANTED);

	MUST(pages != MAP_FAILED && !mprotect(pages + page, page, PROT_NONE));
	last->length = 1;
	MUST(!ibv_post_send(narrow, &good, &bad) && !ibv_post_send(wide, &good, &bad));
	for (size_t i = 0; i < sizeof(counts) / sizeof(*counts); i++) {
		struct ibv_send_wr wrong = { .wr_id = REFUSED,
					     .sg_list = last,
					     .num_sge = counts[i] };

		good.next = &wrong;
		MUST(ibv_post_send(narrow, &wrong, &bad) && ibv_post_send(narrow, &good, &bad));
		wrong.sg_list = NULL;
		MUST(ibv_post_send(wide, &wrong, &bad) && ibv_post_send(wide, &good, &bad));
	}
}

static void marked(void)
{
	struct ibv_sge sges[] = { { 1, 10, 0 }, { 1, 20, 0 } };
	struct ibv_send_wr *bad_send, sends[] = {
		{ .wr_id = 1,
		  .next = sends + 1,
		  .opcode = IBV_WR_SEND,
		  .sg_list = sges,
		  .num_sge = 2 },
		{ .wr_id = 2,
		  .opcode = IBV_WR_RDMA_READ,
		  .sg_list = sges,
		  .num_sge = 1,
		  .wr.rdma = { 48, 7 } },
	};
	struct ibv_recv_wr *bad_receive,
		receives[] = { { 3, receives + 1, sges, 2 }, { 4, NULL, sges, 1 } };
	struct ibv_srq srq = { .context = context, .handle = 9 };

	MUST(!ibv_post_send(qp, sends, &bad_send) && !ibv_post_send(qp, sends + 1, &bad_send));
	MUST(!ibv_post_recv(qp, receives, &bad_receive));
	MUST(!ibv_post_srq_recv(&srq, receives + 1, &bad_receive));
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "mixed", mixed },
		{ "absent_sges", absent_sges },
		{ "marked", marked },
		{ NULL, NULL },
	};

	MUST(argc == 2);
	set_up();
	return run_scenario(scenarios, argv[1]);
}
