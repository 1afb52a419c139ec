/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The commands about a device, its PDs, its memory and its addresses. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include "card/card.h"

enum {
	MELLANOX = 0x2c9,
	CONNECTX_5 = 4119,
	LINK_UP = 5,
	LINK_POLLING = 2,
};

int get_context(struct command *command)
{
	const struct mlx5_ib_alloc_ucontext_req_v2 *asked = command->driver_in;

	/* Refused DEVX, the provider asks again without. */
	if (asked->flags & MLX5_IB_ALLOC_UCTX_DEVX && !fabric.has_devx)
		return EINVAL;
	command->context->has_devx = asked->flags & MLX5_IB_ALLOC_UCTX_DEVX;
	command->context->async = command->events;
	command->events = (struct event_file){ -1, -1 };
	*(struct ib_uverbs_get_context_resp *)command->out =
		(struct ib_uverbs_get_context_resp){ .async_fd = command->event_fd,
						     .num_comp_vectors = 1 };
	*(struct mlx5_ib_alloc_ucontext_resp *)command->driver_out =
		(struct mlx5_ib_alloc_ucontext_resp){
			.response_length = sizeof(struct mlx5_ib_alloc_ucontext_resp),
			.comp_mask = MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_DUMP_FILL_MKEY,
			.dump_fill_mkey = NULL_KEY,
			.cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
			.cqe_version = 1,
			.num_ports = 1,
			.qp_tab_size = OBJECTS_MAX,
			.max_sq_desc_sz = WQE_MAX,
			.max_rq_desc_sz = WQE_MAX / 2,
			.max_send_wqebb = DEPTH_MAX,
			.max_recv_wr = DEPTH_MAX,
			.max_srq_recv_wr = DEPTH_MAX,
			.cache_line_size = 64,
			.bf_reg_size = 512,
			.tot_bfregs = asked->total_num_bfregs,
			.num_dyn_bfregs = 1024,
			.log_uar_size = 12,
			.num_uars_per_page = 1,
		};
	return 0;
}

int query_device(struct command *command)
{
	struct ib_uverbs_ex_query_device_resp *response = command->out;
	__be64 guid = htobe64(command->context->card->index + 1);

	response->response_length =
		offsetof(struct ib_uverbs_ex_query_device_resp, device_cap_flags_ex);
	response->hca_core_clock = CLOCK_KHZ;
	response->base = (struct ib_uverbs_query_device_resp){
		.node_guid = guid,
		.sys_image_guid = guid,
		.vendor_id = MELLANOX,
		.vendor_part_id = CONNECTX_5,
		.device_cap_flags = IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_XRC,
		.atomic_cap = IBV_ATOMIC_HCA,
		.phys_port_cnt = 1,
		.max_pkeys = 1,
		.max_mr_size = UINT64_MAX,
		.page_size_cap = ~0xfffull,
		.max_qp = OBJECTS_MAX - FIRST_QP_NUM,
		.max_cq = OBJECTS_MAX,
		.max_mr = OBJECTS_MAX,
		.max_pd = OBJECTS_MAX,
		.max_ah = OBJECTS_MAX,
		.max_srq = OBJECTS_MAX,
		.max_qp_wr = DEPTH_MAX,
		.max_srq_wr = DEPTH_MAX - 1,
		.max_cqe = COMPLETIONS_MAX,
		.max_sge = SGES_MAX,
		.max_sge_rd = SGES_MAX,
		.max_srq_sge = SGES_MAX + 1,
		.max_qp_rd_atom = READS_MAX,
		.max_qp_init_rd_atom = READS_MAX,
		.max_res_rd_atom = READS_MAX * OBJECTS_MAX,
	};
	return 0;
}

int query_port(struct command *command)
{
	const struct card *card = command->context->card;

	*(struct ib_uverbs_query_port_resp *)command->out = (struct ib_uverbs_query_port_resp){
		.state = card->is_dropped ? IBV_PORT_DOWN : IBV_PORT_ACTIVE,
		.phys_state = card->is_dropped ? LINK_POLLING : LINK_UP,
		.link_layer = fabric.is_roce ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND,
		.flags = card->requires_grh ? IBV_QPF_GRH_REQUIRED : 0,
		.lid = lid_of(card),
		.sm_lid = lid_of(fabric.cards),
		.gid_tbl_len = 2,
		.pkey_tbl_len = 1,
		.max_msg_sz = MESSAGE_MAX,
		.max_mtu = PORT_MTU,
		.active_mtu = PORT_MTU,
		.max_vl_num = 3,
		.active_width = 2,  /* 4X */
		.active_speed = 32, /* EDR */
	};
	return PLAIN(command, query_port)->port_num == 1 ? 0 : EINVAL;
}

/* These responses are a handle, and the driver's is a number. */
static struct object *make_plain(struct command *command, enum kind kind)
{
	struct object *object = object_new(command->context, kind, sizeof(*object));

	*(uint32_t *)command->out = object->handle;
	*(uint32_t *)command->driver_out = object->number;
	return object;
}

int alloc_pd(struct command *command)
{
	make_plain(command, KIND_PD);
	return 0;
}

/* Domains are not shared between processes. */
int open_xrcd(struct command *command)
{
	make_plain(command, KIND_XRCD);
	return 0;
}

/* Only RoCE needs the kernel for an address handle, to look the MAC address up. */
int create_ah(struct command *command)
{
	const struct ib_uverbs_create_ah *asked = PLAIN(command, create_ah);
	struct object *pd = object_at(command->context, asked->pd_handle, KIND_PD);

	if (!pd || !card_at(asked->attr.dlid, asked->attr.grh.dgid))
		return pd ? ETIMEDOUT : EINVAL;
	object_use(make_plain(command, KIND_AH), pd);
	return 0;
}

/* Root may lock any amount. prlimit would need a capability that containers lack. */
static bool may_pin(const struct context *context, uint64_t length)
{
	unsigned long long limit = UINT64_MAX;
	struct stat process;
	char text[256];
	FILE *limits;

	snprintf(text, sizeof(text), "/proc/%d", context->pid);
	if (stat(text, &process) || !process.st_uid ||
	    !(limits = fopen(strcat(text, "/limits"), "r")))
		return true;
	while (fgets(text, sizeof(text), limits))
		sscanf(text, "Max locked memory %llu", &limit);
	fclose(limits);
	return context->pinned + length <= limit;
}

static int check_region(const struct context *context, const struct ib_uverbs_reg_mr *asked)
{
	uint32_t rights = asked->access_flags;
	char byte;

	if (rights & IBV_ACCESS_ON_DEMAND)
		return EOPNOTSUPP;
	if (!asked->length || (rights & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) &&
			       !(rights & IBV_ACCESS_LOCAL_WRITE)))
		return EINVAL;
	if (!may_pin(context, asked->length))
		return ENOMEM;
	return dma_read(context, asked->start, &byte, 1) &&
			       dma_read(context, asked->start + asked->length - 1, &byte, 1)
		       ? 0
		       : EFAULT;
}

/* A key's index is soon used again, with another low byte. */
struct mr *mr_new(struct object *pd, uint8_t variant)
{
	struct card *card = pd->context->card;
	uint32_t index = 0x10; /* lower keys have meanings in a WQE */
	struct mr *mr;

	while (index < OBJECTS_MAX && card->keys[index])
		index++;
	if (index == OBJECTS_MAX)
		return NULL;
	mr = card->keys[index] = object_new(pd->context, KIND_MR, sizeof(*mr));
	object_use(mr, pd);
	mr->pd = pd;
	mr->key = index << 8 | variant;
	return mr;
}

int reg_mr(struct command *command)
{
	const struct ib_uverbs_reg_mr *asked = PLAIN(command, reg_mr);
	struct context *context = command->context;
	struct object *pd = object_at(context, asked->pd_handle, KIND_PD);
	int error = pd ? check_region(context, asked) : EINVAL;
	struct mr *mr = error ? NULL : mr_new(pd, context->card->next_key_variant++);

	if (!mr)
		return error ?: ENOMEM;
	mr->access = asked->access_flags;
	mr->start = asked->start;
	mr->iova = asked->hca_va;
	context->pinned += mr->length = asked->length;
	*(struct ib_uverbs_reg_mr_resp *)command->out = (struct ib_uverbs_reg_mr_resp){
		.mr_handle = mr->object.handle, .lkey = mr->key, .rkey = mr->key
	};
	return 0;
}
