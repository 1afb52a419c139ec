// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
/*
 * A synthetic device, shape0, with the name and the shape of mlx5's driver and no card behind it.
 * Its GSI QP is served by hidden QPs, and it has a QP of a driver's own type. Writing N to `run`
 * sends N datagrams on the GSI QP and receives N; every request completes at once.
 */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

#define USER "shape_user"

enum {
	SEND_BYTES = 256,
	RECV_BYTES = 296,
};

struct shape {
	struct ib_device device;
};

struct shape_pd {
	struct ib_pd pd;
};

/* It holds one completion at a time. */
struct shape_cq {
	struct ib_cq cq;
	struct ib_wc wc;
};

struct shape_qp {
	struct ib_qp qp;
};

static struct shape *shape;
static struct ib_pd *pd;
static struct ib_cq *user_cq, *hidden_cq;
static struct ib_qp *gsi, *hidden_receiver, *hidden_sender, *plain_ud, *own_type;
static struct ib_cqe user_cqe, hidden_cqe;

/* As on InfiniBand or with LAG. Otherwise the hidden QP with number 1 sends too. */
static bool has_sender;
module_param(has_sender, bool, 0644);
/* Each would be a command to a card's firmware. */
static unsigned int queries;
module_param(queries, uint, 0444);

static void put_completion(struct ib_cq *cq, struct ib_wc wc)
{
	container_of(cq, struct shape_cq, cq)->wc = wc;
}

static void pass_send_on(struct ib_cq *cq, struct ib_wc *wc)
{
	put_completion(user_cq, (struct ib_wc){ .wr_cqe = &user_cqe, .qp = gsi });
}

static void ignore(struct ib_cq *cq, struct ib_wc *wc)
{
}

static int mlx5_ib_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			     const struct ib_send_wr **bad_wr)
{
	struct ib_ud_wr again = *ud_wr(wr);

	again.wr.wr_cqe = &hidden_cqe;
	if (qp == gsi)
		return ib_post_send(has_sender ? hidden_sender : hidden_receiver, &again.wr,
				    bad_wr);
	put_completion(qp->send_cq, (struct ib_wc){ .wr_cqe = wr->wr_cqe, .qp = qp });
	return 0;
}

static int mlx5_ib_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			     const struct ib_recv_wr **bad_wr)
{
	if (qp == gsi)
		return ib_post_recv(hidden_receiver, wr, bad_wr);
	put_completion(qp->recv_cq, (struct ib_wc){ .wr_cqe = wr->wr_cqe,
						    .qp = qp,
						    .opcode = IB_WC_RECV,
						    .byte_len = RECV_BYTES,
						    .src_qp = 1 });
	return 0;
}

static int mlx5_ib_poll_cq(struct ib_cq *cq, int entries, struct ib_wc *wc)
{
	*wc = container_of(cq, struct shape_cq, cq)->wc;
	put_completion(cq, (struct ib_wc){});
	return !!wc->qp;
}

static void send_datagram(struct ib_qp *qp)
{
	struct ib_sge sge = { .length = SEND_BYTES };
	struct ib_ud_wr send = { .wr = { .wr_cqe = &user_cqe,
					 .sg_list = &sge,
					 .num_sge = 1,
					 .opcode = IB_WR_SEND,
					 .send_flags = IB_SEND_SIGNALED },
				 .remote_qpn = 1 };

	ib_post_send(qp, &send.wr, NULL);
	ib_process_cq_direct(hidden_cq, -1);
	ib_process_cq_direct(user_cq, -1);
}

static int run(const char *value, const struct kernel_param *parameter)
{
	struct ib_sge sge = { .length = RECV_BYTES };
	struct ib_recv_wr receive = { .wr_cqe = &user_cqe, .sg_list = &sge, .num_sge = 1 };
	u8 count;
	int error = kstrtou8(value, 10, &count);

	while (!error && count--) {
		send_datagram(gsi);
		send_datagram(plain_ud);
		ib_post_recv(gsi, &receive, NULL);
		ib_process_cq_direct(user_cq, -1);
	}
	return error;
}
module_param_call(run, run, NULL, NULL, 0200);

static int create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	static u32 next = 100;

	qp->qp_num = attr->qp_type == IB_QPT_GSI || attr->qp_type == IB_QPT_RESERVED2 ? 1 : next++;
	return 0;
}

static int query_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	queries++;
	*attr = (struct ib_qp_attr){ .qp_state = IB_QPS_RTS };
	return 0;
}

/* For the operations that have nothing to do. */
static int succeed(void)
{
	return 0;
}

static const struct ib_device_ops operations = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_MLX5,
	.post_send = mlx5_ib_post_send,
	.post_recv = mlx5_ib_post_recv,
	.poll_cq = mlx5_ib_poll_cq,
	.create_qp = create_qp,
	.query_qp = query_qp,
	.destroy_qp = (void *)succeed,
	.query_device = (void *)succeed,
	.query_port = (void *)succeed,
	.get_port_immutable = (void *)succeed,
	.alloc_pd = (void *)succeed,
	.dealloc_pd = (void *)succeed,
	.create_cq = (void *)succeed,
	.destroy_cq = (void *)succeed,
	INIT_RDMA_OBJ_SIZE(ib_pd, shape_pd, pd),
	INIT_RDMA_OBJ_SIZE(ib_cq, shape_cq, cq),
	INIT_RDMA_OBJ_SIZE(ib_qp, shape_qp, qp),
};

static struct ib_qp *make_qp(enum ib_qp_type type, struct ib_cq *send_cq, const char *maker)
{
	struct ib_qp_init_attr attr = {
		.send_cq = send_cq, .recv_cq = user_cq, .qp_type = type, .port_num = 1
	};

	return ib_create_qp_kernel(pd, &attr, maker);
}

/* It is never unloaded, so nothing is undone. */
static int __init shape_init(void)
{
	int error;

	user_cqe.done = ignore;
	hidden_cqe.done = pass_send_on;
	shape = ib_alloc_device(shape, device);
	if (!shape)
		return -ENOMEM;
	shape->device.phys_port_cnt = 1;
	ib_set_device_ops(&shape->device, &operations);
	error = ib_register_device(&shape->device, "shape%d", NULL);
	if (error)
		return error;
	shape->device.attrs.kernel_cap_flags = IBK_LOCAL_DMA_LKEY;
	pd = __ib_alloc_pd(&shape->device, 0, USER);
	user_cq = __ib_alloc_cq(&shape->device, NULL, 1, 0, IB_POLL_DIRECT, USER);
	hidden_cq = ib_alloc_cq(&shape->device, NULL, 1, 0, IB_POLL_DIRECT);
	gsi = make_qp(IB_QPT_GSI, user_cq, USER);
	hidden_receiver = make_qp(IB_QPT_RESERVED2, hidden_cq, KBUILD_MODNAME);
	hidden_sender = make_qp(IB_QPT_UD, hidden_cq, KBUILD_MODNAME);
	plain_ud = make_qp(IB_QPT_UD, user_cq, USER);
	own_type = make_qp(IB_QPT_DRIVER, user_cq, USER);
	return 0;
}
module_init(shape_init);

MODULE_DESCRIPTION("A synthetic RDMA device in the shape of mlx5");
MODULE_LICENSE("Dual BSD/GPL");
