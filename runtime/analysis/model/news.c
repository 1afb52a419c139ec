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
