/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Starting a record in place in this CPU's ring, and publishing it. Interrupts must be off. */
#ifndef IBTAP_KERNEL_PUSH_H
#define IBTAP_KERNEL_PUSH_H

#include <asm/word-at-a-time.h>

#include "filter.c"
#include "owner.h"
#include "rings.c"

/* Tells the compiler that a pointer into our own state needs no test for NULL. */
#define _IB_NEVER_NULL(pointer)                  \
	do {                                     \
		if (!(pointer))                  \
			__builtin_unreachable(); \
	} while (0)

static noinline bool _ib_copy_name_slowly(char *field, const char *name)
{
	char whole[IBTAP_NAME_SIZE + 2] = "";
	bool readable = !name || _ib_peek_string(whole, name, sizeof(whole));

	ibtap_set_name(field, whole, sizeof(whole));
	return readable;
}

/* Copies a name of up to 15 characters a word at a time, into a field that is already zero. */
static __always_inline bool _ib_copy_name(char *field, const char *name)
{
#ifdef CONFIG_X86_64
	const struct word_at_a_time constants = WORD_AT_A_TIME_CONSTANTS;
	const unsigned long *from = (const unsigned long *)name;
	unsigned long *to = (unsigned long *)field, word, zeros;

	_IB_CHECK(name);
	word = _IB_LOAD(from[0]);
	if (!has_zero(word, &zeros, &constants)) {
		*to++ = word;
		word = _IB_LOAD(from[1]);
		if (!has_zero(word, &zeros, &constants))
			goto fault;
	}
	/* The lowest bit of `zeros` is the top bit of the first NUL. */
	*to = word & (zeros ^ (zeros - 1));
	return true;
fault:
#endif
	return _ib_copy_name_slowly(field, name);
}

static __always_inline bool _ib_set_origin(struct ibtap_origin *origin,
					   const struct _ib_whose *whose)
{
	*origin = (struct ibtap_origin){ .pid = whose->pid };
	return _ib_copy_name(origin->device, whose->device) &&
	       _ib_copy_name(origin->owner, whose->owner);
}

static noinline __cold void _ib_note_skipped(struct _ib_cpu *cpu)
{
	cpu->skipped++;
}

static bool _ib_gate_is_open;

/*
 * The recorder's hooks go on and come off one after another, and a request that is seen without its
 * completion would mislead. So nothing is recorded but while all are on.
 */
static void _ib_set_gate(bool is_open)
{
	unsigned int number;
	unsigned long flags;

	local_irq_save(flags);
	WRITE_ONCE(_ib_gate_is_open, false);
	for_each_possible_cpu(number) {
		struct _ib_cpu *cpu = per_cpu_ptr(_ib_cpus, number);

		WRITE_ONCE(cpu->is_recording, is_open && cpu->rings[IBTAP_RING_DATA].shared);
	}
	WRITE_ONCE(_ib_gate_is_open, is_open);
	local_irq_restore(flags);
}

static noinline __cold void _ib_miss_without_rings(struct _ib_cpu *cpu)
{
	if (READ_ONCE(_ib_gate_is_open) && !cpu->rings[IBTAP_RING_DATA].shared)
		_ib_note_skipped(cpu);
}

/* This CPU's state, or NULL if it does not record. Without rings, the call counts as skipped. */
static __always_inline struct _ib_cpu *_ib_this_cpu(void)
{
	struct _ib_cpu *cpu = this_cpu_ptr(_ib_cpus);

	_IB_NEVER_NULL(cpu);
	if (likely(cpu->is_recording))
		return cpu;
	_ib_miss_without_rings(cpu);
	return NULL;
}

/* Publishes a reserved record whose time, origin and fields are set. */
static __always_inline void _ib_commit(struct tracectx *ring, struct ibtap_record *head,
				       enum ibtap_event_type event, u32 size)
{
	head->size = size;
	head->type = event;
	head->side = IBTAP_SIDE_KERNEL;
	tracebuf_commit(ring, event, size);
}

#define _ib_publish(cpu, ring, head, event, size) _ib_commit(&(cpu)->rings[ring], head, event, size)

/* For what is not the hot path: a zeroed record with every field absent, or NULL. */
static noinline void *_ib_begin(struct _ib_cpu *cpu, int ring, u32 size, u32 fields,
				enum _ib_object kind, const void *object)
{
	struct ibtap_record *head = tracebuf_reserve(&cpu->rings[ring], size);
	struct _ib_whose whose = { NULL };

	memset(head, 0, size);
	head->ts = _ib_now(&cpu->clock);
	head->absent = fields;
	if (object && !_ib_find_whose(kind, object, &whose))
		return NULL;
	return _ib_set_origin(&head->origin, &whose) ? head : NULL;
}

/* Jumps to `fault` if the object cannot be read. */
#define _IB_BEGIN(cpu, ring, layout, kind, object)                                              \
	({                                                                                      \
		struct ibtap_##layout##_record *_ib_begun = _ib_begin(                          \
			cpu, ring, sizeof(*_ib_begun), IBTAP_ALL_FIELDS(layout), kind, object); \
                                                                                                \
		if (!_ib_begun)                                                                 \
			goto fault;                                                             \
		_ib_begun;                                                                      \
	})

/* Publishes it, if the filters let it pass. One for the survey is begun in the control ring. */
static noinline void _ib_end(struct _ib_cpu *cpu, int ring, void *record,
			     enum ibtap_event_type event, u32 size, u32 qp_num)
{
	struct ibtap_record *head = record;

	if (!_ib_passes(&head->origin, qp_num, ring))
		return;
	if (ring != IBTAP_RING_SURVEY)
		return _ib_publish(cpu, ring, head, event, size);
	head = memcpy(tracebuf_reserve(&_ib_survey_ring, size), record, size);
	_ib_commit(&_ib_survey_ring, head, event, size);
}

/* Begins a record with a text after `size` bytes, and adds the text's room to *size. */
static void *_ib_begin_text(struct _ib_cpu *cpu, int ring, u32 *size, u32 fields, const char *text)
{
	size_t length = strnlen(text, IBTAP_TEXT_MAX), start = *size;
	char *record;

	*size += ALIGN(length, 8);
	record = _ib_begin(cpu, ring, *size, fields, _IB_DEVICE, NULL);
	memcpy(record + start, text, length);
	return record;
}

/* For what is told while the gate is shut, too. NULL if this CPU has no rings. */
static struct _ib_cpu *_ib_cpu_with_rings(void)
{
	struct _ib_cpu *cpu = this_cpu_ptr(_ib_cpus);

	if (cpu->rings[IBTAP_RING_CONTROL].shared)
		return cpu;
	if (!_ib_size_without_rings)
		_ib_note_skipped(cpu);
	return NULL;
}

static noinline void _ib_push_notice(u32 kind, const char *device, const char *text)
{
	struct ibtap_notice_record *record;
	u32 size = sizeof(*record);
	struct _ib_cpu *cpu;
	unsigned long flags;

	local_irq_save(flags);
	cpu = _ib_cpu_with_rings();
	if (cpu) {
		record = _ib_begin_text(cpu, IBTAP_RING_CONTROL, &size, IBTAP_ALL_FIELDS(notice),
					text);
		IBTAP_SET(record, notice, kind, kind);
		ibtap_set_name(record->head.origin.device, device ?: "", IB_DEVICE_NAME_MAX);
		_ib_end(cpu, IBTAP_RING_CONTROL, record, IBTAP_EVENT_notice, size, _IB_NO_QP);
	}
	local_irq_restore(flags);
}

static void _ib_push_text(struct _ib_cpu *cpu, enum ibtap_event_type event, const char *text)
{
	u32 size = sizeof(struct ibtap_none_record);
	void *record;

	if (!cpu)
		return;
	record = _ib_begin_text(cpu, IBTAP_RING_CONTROL, &size, 0, text);
	_ib_end(cpu, IBTAP_RING_CONTROL, record, event, size, _IB_NO_QP);
}

/* There may be one with each request, so it goes to the data ring, past the filters. */
static __maybe_unused void _ib_push_value(const char *name, s64 value)
{
	struct _ib_cpu *cpu = _ib_this_cpu();
	struct ibtap_value_record *record;
	u32 size = sizeof(*record);

	if (!cpu)
		return;
	record = _ib_begin_text(cpu, IBTAP_RING_DATA, &size, 0, name);
	record->value = value;
	_ib_publish(cpu, IBTAP_RING_DATA, &record->head, IBTAP_EVENT_value, size);
}

static __maybe_unused void _ib_push_mark(const char *text)
{
	_ib_push_text(_ib_this_cpu(), IBTAP_EVENT_mark, text);
}

#endif
