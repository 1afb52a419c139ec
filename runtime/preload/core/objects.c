/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A hash of the program's objects, whose entries are reused and never freed. */
#include "preload/core/objects.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/core/puller.h"

#define CLAIMED ((const void *)1)

struct object *object_buckets[1 << OBJECT_BUCKET_BITS];
static struct object no_object = { .key = CLAIMED };

void objects_start(void)
{
	for (size_t i = 0; i < sizeof(object_buckets) / sizeof(*object_buckets); i++) {
		struct object *empty = NULL;

		if (!__atomic_load_n(&object_buckets[i], __ATOMIC_RELAXED))
			__atomic_compare_exchange_n(&object_buckets[i], &empty, &no_object, false,
						    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
	}
}

static struct object *claim(struct object **bucket)
{
	struct object *object = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);

	for (; object; object = object->next) {
		const void *unused = NULL;

		if (__atomic_compare_exchange_n(&object->key, &unused, CLAIMED, false,
						__ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			return object;
	}
	object = calloc(1, sizeof(*object));
	if (!object)
		return NULL;
	object->key = CLAIMED;
	object->next = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
	while (!__atomic_compare_exchange_n(bucket, &object->next, object, false, __ATOMIC_ACQ_REL,
					    __ATOMIC_ACQUIRE))
		;
	object->listing.next = __atomic_load_n(&door.listings, __ATOMIC_ACQUIRE);
	while (!__atomic_compare_exchange_n(&door.listings, &object->listing.next, &object->listing,
					    false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		;
	return object;
}

struct object *object_add(const void *key, enum object_kind kind, const struct ibv_context *context,
			  uint32_t id)
{
	UNOBTRUSIVE();
	static uint64_t serials;
	struct object *object;

	object_remove(object_ticket(key));
	object = claim(object_bucket(key));
	if (!object)
		return NULL;
	memset(&object->context, 0,
	       offsetof(struct object, listing) - offsetof(struct object, context));
	object->context = context;
	object->kind = kind;
	object->id = id;
	ibtap_set_name(object->device, context->device->name, sizeof(context->device->name));
	__atomic_store_n(&object->serial, __atomic_add_fetch(&serials, 1, __ATOMIC_RELAXED),
			 __ATOMIC_RELEASE);
	__atomic_store_n(&object->key, key, __ATOMIC_RELEASE);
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
	if (object->kind == OBJECT_QP)
		object_remove(object->qp.builders);
	object_unlist(object);
	__atomic_store_n(&object->key, NULL, __ATOMIC_RELEASE);
}

void objects_visit(void (*visit)(struct object *object, const void *data), const void *data)
{
	for (size_t i = 0; i < sizeof(object_buckets) / sizeof(*object_buckets); i++) {
		struct object *object = __atomic_load_n(&object_buckets[i], __ATOMIC_ACQUIRE);

		for (; object; object = object->next)
			if (__atomic_load_n(&object->serial, __ATOMIC_ACQUIRE))
				visit(object, data);
	}
}

uint32_t handle_id(const struct ibv_context *context, uint32_t handle)
{
	const struct object *object = object_find(context, OBJECT_CONTEXT);

	return make_id(object ? object->id : CONTEXTS_MAX, handle);
}
