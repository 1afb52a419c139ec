/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The model's listeners, and their state. */
#include "analysis/model/model.h"

void model_listen(struct model *model, const struct listener *listeners, size_t count)
{
	for (size_t i = 0; i < count; i++)
		LIST_ADD(&model->arena, &model->listeners[listeners[i].kind], &listeners[i]);
}

void *model_state(struct model *model, const void *owner, uint64_t id, size_t size)
{
	void *state = hash_get(&model->states, SCOPE(owner), id);

	if (!state && size) {
		state = arena_alloc(&model->arena, size);
		hash_put(&model->arena, &model->states, SCOPE(owner), id, state);
	}
	return state;
}

void *model_attach(struct model *model, struct attachment *const *first, const void *owner,
		   size_t size)
{
	struct attachment *found = *first;

	while (found && found->owner != owner)
		found = found->next;
	if (found || !size)
		return found ? found->state : NULL;
	found = arena_alloc(&model->arena, sizeof(*found) + size);
	*found = (struct attachment){ *first, owner, size };
	/* A listener's state is no change to the object. */
	*(struct attachment **)first = found;
	return found->state;
}

void model_detach_all(struct model *model, struct attachment *first)
{
	for (struct attachment *next; first; first = next) {
		next = first->next;
		arena_release(&model->arena, first, sizeof(*first) + first->size);
	}
}
