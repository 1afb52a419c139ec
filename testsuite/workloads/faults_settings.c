/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Scenarios of settings that disagree with the port, its GID table or the peer. Some need lab-wire.
 */
#include <string.h>
#include "workloads/scenario.h"

static struct ibv_context *open_named(const char *name)
{
	struct ibv_device **device = ibv_get_device_list(NULL);

	while (*device && strcmp(ibv_get_device_name(*device), name))
		device++;
	MUST(*device);
	return ibv_open_device(*device);
}

static void make_ends_on_wire(void)
{
	near.attr.timeout = 14;
	near.attr.retry_cnt = 2;
	context = open_named("rxeA");
	make_end(&near);
	aim_end(&far, &near);
	context = open_named("rxeB");
	make_end(&far);
	aim_end(&near, &far);
	context = near.pd->context;
}

SCENARIO(mtu_over_port)
{
	near.attr.path_mtu = far.attr.path_mtu = IBV_MTU_4096;
	make_ends_on_wire();
	connect_end(&near);
	connect_end(&far);
	succeed(work(WRITE, 1024));
	fail(work(WRITE, 2048));
}

/* Nothing leaves the device, so its port's MTU does not matter. */
SCENARIO(healthy_mtu_in_loopback)
{
	near.attr.path_mtu = far.attr.path_mtu = IBV_MTU_4096;
	connect_both();
	succeed(work(WRITE, 4096));
}

static void refuse_gid_index(int index)
{
	make_end(&near);
	aim_end(&near, &near);
	near.attr.ah_attr.grh.sgid_index = index;
	MUST(move_end(&near, IBV_QPS_RTR, mask_for(IBV_QPS_RTR)));
}

SCENARIO(gid_of_other_family)
{
	refuse_gid_index(0);
}

SCENARIO(gid_index_empty)
{
	refuse_gid_index(9);
}

SCENARIO(gid_index_empty_for_datagrams)
{
	make_end(&near);
	aim_end(&near, &near);
	near.attr.ah_attr.grh.sgid_index = 9;
	MUST(!ibv_create_ah(near.pd, &near.attr.ah_attr));
	give_up();
}

/* The index of 10.9.0.HOST at the near end, or -1. */
static int index_of(int host)
{
	union ibv_gid gid;

	for (int index = 0; index < 16; index++)
		if (!ibv_query_gid(context, 1, index, &gid) && gid.raw[11] == 0xff &&
		    gid.raw[15] == host)
			return index;
	return -1;
}

/* Returns its index once the table shows the change. */
static int change_address(const char *how, int host)
{
	char command[80];

	snprintf(command, sizeof(command), "ip address %s 10.9.0.%d/32 dev wireA", how, host);
	MUST(!system(command));
	while ((index_of(host) >= 0) != !strcmp(how, "add"))
		sleep_ms(10);
	return index_of(host);
}

/* Opening a device records its table, as the recorder would a moment later. */
static int add_address(int host)
{
	int index = change_address("add", host);

	context = open_named("rxeA");
	return index;
}

SCENARIO(gid_index_moved)
{
	int remembered;

	context = open_named("rxeA");
	remembered = add_address(77);
	change_address("del", 77);
	change_address("add", 78);
	MUST(add_address(77) != remembered);
	change_address("del", 78);
	refuse_gid_index(remembered);
}

SCENARIO(gid_removed_in_use)
{
	int index;

	make_ends_on_wire();
	near.attr.ah_attr.grh.sgid_index = index = change_address("add", 79);
	MUST(!ibv_query_gid(context, 1, index, &far.attr.ah_attr.grh.dgid));
	MUST(!system("ip route add 10.9.0.79 dev wireB src 10.9.0.2 table 100"));
	connect_end(&near);
	connect_end(&far);
	succeed(work(WRITE, 64));
	poll_in_vain(near.cq);
	change_address("del", 79);
	fail(work(WRITE, 64));
	poll_in_vain(far.cq);
}

static void write_before_peer(void)
{
	aim_both();
	connect_end(&near);
	post(&near, work(WRITE, 64));
}

SCENARIO(early_send_polled_late)
{
	struct ibv_qp_attr attr = { 0 };

	write_before_peer();
	for (; attr.qp_state != IBV_QPS_ERR; sleep_ms(10))
		MUST(!ibv_query_qp(near.qp, &attr, IBV_QP_STATE, &(struct ibv_qp_init_attr){ 0 }));
	connect_end(&far);
	MUST(next_status(&near) == IBV_WC_RETRY_EXC_ERR);
}

SCENARIO(early_send_to_late_peer)
{
	write_before_peer();
	MUST(next_status(&near) == IBV_WC_RETRY_EXC_ERR);
	poll_in_vain(near.cq);
	connect_end(&far);
}
