/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The objects of a context, by their handles. */
#include <unistd.h>
#include "card/card.h"

void *object_new(struct context *context, enum kind kind, size_t size)
{
	struct object *object = calloc(1, size);
	uint32_t handle = 0;

	while (handle < OBJECTS_MAX && context->objects[handle])
		handle++;
	if (!object || handle == OBJECTS_MAX)
		abort();
	*object = (struct object){ .kind = kind,
				   .context = context,
				   .handle = handle,
				   .number = ++context->card->next_number };
	if (handle == context->end)
		context->end++;
	return context->objects[handle] = object;
}

void object_use(void *user, void *used)
{
	struct object **slot = ((struct object *)user)->used;

	while (*slot)
		slot++;
	if ((*slot = used))
		(*slot)->users++;
}

void *object_at(const struct context *context, uint32_t handle, enum kind kind)
{
	struct object *object = handle < context->end ? context->objects[handle] : NULL;

	return object && object->kind == kind ? object : NULL;
}

static void close_events(const struct event_file *file)
{
	close(file->reader);
	close(file->writer);
}

int object_destroy(struct object *object)
{
	struct context *context = object->context;

	if (object->users)
		return EBUSY;
	for (size_t i = 0; i < sizeof(object->used) / sizeof(*object->used); i++)
		if (object->used[i])
			object->used[i]->users--;
	if (object->kind == KIND_MR) {
		context->card->keys[((struct mr *)object)->key >> 8] = NULL;
		context->pinned -= object->is_devx ? 0 : ((struct mr *)object)->length;
	} else if (object->kind == KIND_QP) {
		context->card->qps[((struct qp *)object)->qp_num] = NULL;
	} else if (object->kind == KIND_CHANNEL) {
		close_events(&((struct channel *)object)->file);
	}
	context->objects[object->handle] = NULL;
	free(object);
	return 0;
}

/* An object uses only those of earlier kinds. */
void context_destroy(struct context *context)
{
	struct object *object;

	for (int kind = KIND_QP; kind >= KIND_PD; kind--)
		for_each_object(object, context, kind)
			object_destroy(object);
	close_events(&context->async);
	close(context->socket);
	LIST_REMOVE(context, link);
	free(context);
}
