/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A hash of the program's objects, whose entries are reused and never freed. */
#include "preload/core/objects.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/core/puller.h"

#define CLAIMED ((const void *)1)

struct object_slot object_first_level[1 << OBJECT_FIRST_BITS] __attribute__((aligned(64)));
struct object_slot *object_levels[OBJECT_LEVELS] = { object_first_level };
static struct object *free_objects;

struct object_slot *object_search(const void *key)
{
	for (unsigned int level = 0; level < OBJECT_LEVELS; level++) {
		struct object_slot *slots =
			__atomic_load_n(&object_levels[level], __ATOMIC_ACQUIRE);

		if (!slots)
			break;
		for (unsigned int probe = 0; probe < OBJECT_PROBES; probe++)
			if (object_slot_has(&slots[object_home(key, level) ^ probe], key))
				return &slots[object_home(key, level) ^ probe];
	}
	return NULL;
}

static struct object_slot *level_at(unsigned int level)
{
	struct object_slot *slots = __atomic_load_n(&object_levels[level], __ATOMIC_ACQUIRE), *made;
	size_t line = OBJECT_PROBES * sizeof(*slots);
	void *memory = slots ? NULL : calloc(1, (sizeof(object_first_level) << 2 * level) + line);

	if (!memory)
		return slots;
	made = (void *)(((uintptr_t)memory + line - 1) / line * line);
	if (__atomic_compare_exchange_n(&object_levels[level], &slots, made, false,
					__ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		return made;
	free(memory);
	return slots;
}

static struct object_slot *claim_slot(const void *key)
{
	struct object_slot *slots;

	for (unsigned int level = 0; level < OBJECT_LEVELS && (slots = level_at(level)); level++)
		for (unsigned int probe = 0; probe < OBJECT_PROBES; probe++) {
			struct object_slot *slot = &slots[object_home(key, level) ^ probe];
			const void *unused = NULL;

			if (object_slot_has(slot, NULL) &&
			    __atomic_compare_exchange_n(&slot->key, &unused, CLAIMED, false,
							__ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
				return slot;
		}
	return NULL;
}

/* Two takers at once could be given the same object, so the second goes without. */
static struct object *take_free(void)
{
	static bool is_taking;
	struct object *object;

	if (__atomic_test_and_set(&is_taking, __ATOMIC_ACQUIRE))
		return NULL;
	object = __atomic_load_n(&free_objects, __ATOMIC_ACQUIRE);
	while (object && !__atomic_compare_exchange_n(&free_objects, &object, object->next_free,
						      false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		;
	__atomic_clear(&is_taking, __ATOMIC_RELEASE);
	return object;
}

static void put_free(struct object *object)
{
	object->next_free = __atomic_load_n(&free_objects, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(&free_objects, &object->next_free, object, false,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
}

static struct object *new_object(void)
{
	struct object *object = calloc(1, sizeof(*object));

	if (!object)
		return NULL;
	object->listing.next = __atomic_load_n(&control_block.listings, __ATOMIC_ACQUIRE);
	while (!__atomic_compare_exchange_n(&control_block.listings, &object->listing.next,
					    &object->listing, false, __ATOMIC_ACQ_REL,
					    __ATOMIC_ACQUIRE))
		;
	return object;
}

struct object *object_add(const void *key, enum object_kind kind, const struct ibv_context *context,
			  uint32_t id)
{
	UNOBTRUSIVE();
	static uint64_t serials;
	struct object_slot *slot;
	struct object *object;

	object_remove(object_ticket(key));
	object = take_free() ?: new_object();
	if (!object)
		return NULL;
	slot = claim_slot(key);
	if (!slot) {
		put_free(object);
		return NULL;
	}
	memset(&object->context, 0,
	       offsetof(struct object, listing) - offsetof(struct object, context));
	object->context = context;
	object->slot = slot;
	object->kind = kind;
	object->id = id;
	ibtap_set_name(object->device, context->device->name, sizeof(context->device->name));
	__atomic_store_n(&object->serial, __atomic_add_fetch(&serials, 1, __ATOMIC_RELAXED),
			 __ATOMIC_RELEASE);
	__atomic_store_n(&object->key, key, __ATOMIC_RELEASE);
	slot->object = object;
	__atomic_store_n(&slot->key, key, __ATOMIC_RELEASE);
	return object;
}

struct object_ticket object_ticket(const void *key)
{
	struct object_ticket ticket = { .object = key ? object_lookup(key) : NULL };

	if (ticket.object) {
		ticket.serial = __atomic_load_n(&ticket.object->serial, __ATOMIC_ACQUIRE);
		if (__atomic_load_n(&ticket.object->key, __ATOMIC_ACQUIRE) != key)
			ticket.serial = 0;
	}
	return ticket;
}

void object_list(struct object *object, const struct ibtap_record *made, uint8_t type)
{
	struct ibtap_record *head = object ? &object->listing.existing.head : NULL;

	if (!head)
		return;
	memcpy(&object->listing.existing, made, made->size);
	head->origin.pid = getpid();
	/* Until now it has a type that ibtap passes over. */
	__atomic_store_n(&head->type, type, __ATOMIC_RELEASE);
}

void object_unlist(struct object *object)
{
	struct ibtap_listing *listing = &object->listing;

	memset(&listing->existing, 0, sizeof(listing->existing));
	memset(&listing->direct, 0, sizeof(listing->direct));
	memset(&listing->settings, 0, sizeof(listing->settings));
	listing->clock_khz = 0;
}

void object_remove(struct object_ticket ticket)
{
	UNOBTRUSIVE();
	struct object *object = ticket.object;

	if (!ticket.serial ||
	    !__atomic_compare_exchange_n(&object->serial, &ticket.serial, 0, false,
					 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
		return;
	if (object->kind == OBJECT_QP && object->qp.batch.records)
		munmap(object->qp.batch.records, object->qp.batch.capacity);
	object_remove(object->companion);
	object_unlist(object);
	__atomic_store_n(&object->key, NULL, __ATOMIC_RELEASE);
	__atomic_store_n(&object->slot->key, NULL, __ATOMIC_RELEASE);
	put_free(object);
}

void objects_visit(void (*visit)(struct object *object, const void *data), const void *data)
{
	for (struct ibtap_listing *listing =
		     __atomic_load_n(&control_block.listings, __ATOMIC_ACQUIRE);
	     listing; listing = listing->next) {
		struct object *object =
			(void *)((char *)listing - offsetof(struct object, listing));

		if (__atomic_load_n(&object->serial, __ATOMIC_ACQUIRE))
			visit(object, data);
	}
}

uint32_t handle_id(const struct ibv_context *context, uint32_t handle)
{
	const struct object *object = object_find(context, OBJECT_CONTEXT);

	return make_id(object ? object->id : CONTEXTS_MAX, handle);
}
