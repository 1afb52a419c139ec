// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
/* A synthetic device, stranger0, whose driver the tapset does not know. It carries no traffic. */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

struct stranger {
	struct ib_device device;
};

static struct stranger *stranger;

static int stranger_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			      const struct ib_send_wr **bad_wr)
{
	return -EOPNOTSUPP;
}

static int query_device(struct ib_device *device, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	return 0;
}

static int query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr)
{
	attr->state = IB_PORT_DOWN;
	return 0;
}

static int describe_port(struct ib_device *device, u32 port, struct ib_port_immutable *immutable)
{
	return 0;
}

static const struct ib_device_ops operations = {
	.owner = THIS_MODULE,
	.post_send = stranger_post_send,
	.query_device = query_device,
	.query_port = query_port,
	.get_port_immutable = describe_port,
};

static int __init stranger_init(void)
{
	int error;

	stranger = ib_alloc_device(stranger, device);
	if (!stranger)
		return -ENOMEM;
	stranger->device.phys_port_cnt = 1;
	ib_set_device_ops(&stranger->device, &operations);
	error = ib_register_device(&stranger->device, "stranger%d", NULL);
	if (error)
		ib_dealloc_device(&stranger->device);
	return error;
}
module_init(stranger_init);

static void __exit stranger_exit(void)
{
	ib_unregister_device(&stranger->device);
	ib_dealloc_device(&stranger->device);
}
module_exit(stranger_exit);

MODULE_DESCRIPTION("An RDMA device with an unknown driver");
MODULE_LICENSE("Dual BSD/GPL");
