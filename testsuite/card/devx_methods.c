/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The kernel's part of DEVX: takes an ioctl apart, pins memory, and routes events. */
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <string.h>
#include "card/devx.h"

enum {
	ATTRIBUTES_MAX = 16
};

struct method {
	struct command *command;
	struct ib_uverbs_ioctl_hdr *header;
};

/* One that the program has left out holds zeros. */
static struct ib_uverbs_attr *attribute(const struct method *method, uint16_t id)
{
	static struct ib_uverbs_attr absent;

	for (unsigned int i = 0; i < method->header->num_attrs; i++)
		if (method->header->attrs[i].attr_id == id)
			return &method->header->attrs[i];
	return memset(&absent, 0, sizeof(absent));
}

#define ATTRIBUTE(name) attribute(method, MLX5_IB_ATTR_DEVX_##name)

static struct object *object_of(const struct method *method, const struct ib_uverbs_attr *handle)
{
	const struct context *context = method->command->context;

	return handle->attr_id && handle->data < context->end ? context->objects[handle->data]
							      : NULL;
}

/* The syndromes are the model's own: the command's opcode, and then its status. */
static int run_firmware(const struct method *method, enum status (*run)(struct mailbox *box),
			struct ib_uverbs_attr *handle, const struct ib_uverbs_attr *in,
			const struct ib_uverbs_attr *out)
{
	struct mailbox *box = &(struct mailbox){ .context = method->command->context };
	enum status status;

	if (handle && run != devx_create && !(box->object = object_of(method, handle)))
		return ENOENT;
	if (in->len > sizeof(box->in) || out->len > sizeof(box->out) ||
	    !dma_read(box->context, in->data, box->in, in->len))
		return EINVAL;
	status = run(box);
	OUT(0, 8, status);
	OUT(32, 32, status ? IN(0, 16) << 8 | status : 0);
	dma_write(box->context, out->data, box->out, out->len);
	if (handle && !status)
		handle->data = box->object->handle;
	return status ? EREMOTEIO : 0;
}

#define FIRMWARE(run, name)                                                           \
	run_firmware(method, run, ATTRIBUTE(name##_HANDLE), ATTRIBUTE(name##_CMD_IN), \
		     ATTRIBUTE(name##_CMD_OUT))

static int register_umem(const struct method *method)
{
	struct context *context = method->command->context;
	struct umem *umem = object_new(context, KIND_UMEM, sizeof(*umem));

	umem->start = ATTRIBUTE(UMEM_REG_ADDR)->data;
	umem->length = ATTRIBUTE(UMEM_REG_LEN)->data;
	ATTRIBUTE(UMEM_REG_HANDLE)->data = umem->object.handle;
	dma_write(context, ATTRIBUTE(UMEM_REG_OUT_ID)->data, &umem->object.number,
		  sizeof(umem->object.number));
	return 0;
}

static int destroy(const struct method *method, const struct ib_uverbs_attr *handle)
{
	struct object *object = object_of(method, handle);

	if (object && object->channel)
		take_back_events(&object->channel->file, object->user_handle);
	return object ? object_destroy(object) : ENOENT;
}

/* Whichever events it names, a CQ then gets its completions', and a QP that of its last receive. */
static int subscribe(const struct method *method)
{
	struct object *object = object_of(method, ATTRIBUTE(SUBSCRIBE_EVENT_OBJ_HANDLE));
	struct channel *channel =
		channel_at(method->command->context, ATTRIBUTE(SUBSCRIBE_EVENT_FD_HANDLE)->data);

	if (!object || !channel || object->channel)
		return EINVAL;
	object_use(object, object->channel = channel);
	object->user_handle = ATTRIBUTE(SUBSCRIBE_EVENT_COOKIE)->data;
	return 0;
}

#define METHOD(object, name) (MLX5_IB_OBJECT_##object << 16 | MLX5_IB_METHOD_DEVX_##name)

static int dispatch(const struct method *method)
{
	switch (method->header->object_id << 16 | method->header->method_id) {
	case METHOD(DEVX, OTHER):
		return run_firmware(method, devx_query, NULL, ATTRIBUTE(OTHER_CMD_IN),
				    ATTRIBUTE(OTHER_CMD_OUT));
	/* No register is read, and no interrupt raised, so their numbers do not matter. */
	case METHOD(DEVX, QUERY_UAR):
	case METHOD(DEVX, QUERY_EQN):
		return 0;
	case METHOD(DEVX, SUBSCRIBE_EVENT):
		return subscribe(method);
	case METHOD(DEVX_ASYNC_EVENT_FD, ASYNC_EVENT_FD_ALLOC):
		ATTRIBUTE(ASYNC_EVENT_FD_ALLOC_HANDLE)->data = channel_new(method->command);
		return 0;
	case METHOD(DEVX_UMEM, UMEM_REG):
		return register_umem(method);
	case METHOD(DEVX_UMEM, UMEM_DEREG):
		return destroy(method, ATTRIBUTE(UMEM_DEREG_HANDLE));
	case METHOD(DEVX_OBJ, OBJ_CREATE):
		return FIRMWARE(devx_create, OBJ_CREATE);
	case METHOD(DEVX_OBJ, OBJ_MODIFY):
		return FIRMWARE(devx_change, OBJ_MODIFY);
	case METHOD(DEVX_OBJ, OBJ_QUERY):
		return FIRMWARE(devx_query, OBJ_QUERY);
	case METHOD(DEVX_OBJ, OBJ_DESTROY):
		return destroy(method, ATTRIBUTE(OBJ_DESTROY_HANDLE));
	}
	return EPROTONOSUPPORT;
}

int run_method(struct command *command, uint64_t address, size_t size)
{
	union {
		struct ib_uverbs_ioctl_hdr header;
		char bytes[sizeof(struct ib_uverbs_ioctl_hdr) +
			   ATTRIBUTES_MAX * sizeof(struct ib_uverbs_attr)];
	} request;
	int error;

	if (!command->context->has_devx || size > sizeof(request) ||
	    !dma_read(command->context, address, &request, size) ||
	    request.header.num_attrs > ATTRIBUTES_MAX)
		return EINVAL;
	error = dispatch(&(struct method){ command, &request.header });
	return error ?: dma_write(command->context, address, &request, size) ? 0 : EFAULT;
}
