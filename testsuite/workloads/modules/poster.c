// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
/*
 * Posts known requests on rxe0. Write a command to /sys/module/poster/parameters/run; the write
 * returns when all have completed, or fails, and the file then reads as KEY=VALUE facts.
 *
 *   storm N    N chains from each of two contexts on each of two CPUs
 *   nested N   N chains that no kprobe can see
 *   lent N     N chains that a script posts, by calling post_if_lent
 *   kinds      one request of each kind
 *   refused    requests that the driver refuses, a looping chain among them
 *   reused     a chain whose accepted part changes before the refusal returns
 *   posts N    N timed rounds of posts;  polls N: of posts and polls
 *   spread N QUEUES PAUSE   N timed rounds of posts to QUEUES QPs in turn, PAUSE us apart
 *   burst N    N posts without a pause
 */
#include <linux/module.h>

#include "poster_bench.h"
#include "poster_kinds.h"
#include "poster_storm.h"

static struct best_round best;
static u32 mr_rkey;

/* For scripts to read; never posted. */
static struct ib_sge sample_sges[40];
static struct ib_send_wr looping_chain = { .next = &looping_chain, .opcode = IB_WR_SEND };
static struct ib_send_wr huge_request = { .sg_list = sample_sges, .num_sge = INT_MAX };
static struct ib_wc sample_wc = {
	.wr_id = 1,
	.status = 2,
	.opcode = 3,
	.vendor_err = 0xfffffff4,
	.byte_len = 5,
	.ex.imm_data = cpu_to_be32(6),
	.src_qp = 7,
	.slid = 8,
	.wc_flags = 9,
	.pkey_index = 10,
	.sl = 11,
	.dlid_path_bits = 12,
	.port_num = 13,
	.smac = { 0xa1, 0xa2, 0xa3, 0xa4, 0xa5, 0xa6 },
	.vlan_id = 14,
	.network_hdr_type = 15,
};

static int run(const char *command, const struct kernel_param *parameter)
{
	u32 count, queues, pause_us;

	if (!device)
		return -ENODEV;
	if (sscanf(command, "storm %u", &count) == 1)
		return run_storm(count);
	if (sscanf(command, "nested %u", &count) == 1)
		return run_nested(count);
	if (sscanf(command, "lent %u", &count) == 1)
		return run_lent(count);
	if (sysfs_streq(command, "kinds"))
		return post_reliable_kinds(&mr_rkey) ?: post_datagram_kinds();
	if (sysfs_streq(command, "refused"))
		return post_refused_kinds();
	if (sysfs_streq(command, "reused"))
		return post_and_reuse();
	if (sscanf(command, "posts %u", &count) == 1)
		return time_rounds(count, false, &best);
	if (sscanf(command, "polls %u", &count) == 1)
		return time_rounds(count, true, &best);
	if (sscanf(command, "spread %u %u %u", &count, &queues, &pause_us) == 3)
		return time_spread(count, queues, pause_us, &best);
	if (sscanf(command, "burst %u", &count) == 1)
		return run_burst(count);
	return -EINVAL;
}

static int show_facts(char *text, const struct kernel_param *parameter)
{
	if (!device)
		return -ENODEV;
	return sysfs_emit(
		text,
		"memory=0x%px\nlkey=%u\nrkey=%u\nmr_rkey=%u\nper_post=%llu\nper_poll=%llu\n"
		"sges=0x%px\nlooping_chain=0x%px\nhuge_request=0x%px\nwc=0x%px\npost_if_lent=0x%px\n",
		memory, pd->local_dma_lkey, pd->unsafe_global_rkey, mr_rkey,
		best.posts / ROUND_CALLS, best.polls / ROUND_CALLS, sample_sges, &looping_chain,
		&huge_request, &sample_wc, post_if_lent);
}

static const struct kernel_param_ops run_ops = { .set = run, .get = show_facts };
module_param_cb(run, &run_ops, NULL, 0600);

static int __init poster_init(void)
{
	int error;

	memory = (char *)get_zeroed_page(GFP_KERNEL);
	if (!memory)
		return -ENOMEM;
	strscpy(memory, "Hello, tracebuf!\033[0m", PAGE_SIZE);
	error = ib_register_client(&client);
	if (error)
		free_page((unsigned long)memory);
	return error;
}
module_init(poster_init);

static void __exit poster_exit(void)
{
	ib_unregister_client(&client);
	free_page((unsigned long)memory);
}
module_exit(poster_exit);

MODULE_DESCRIPTION("Posts known RDMA requests");
MODULE_LICENSE("Dual BSD/GPL");
