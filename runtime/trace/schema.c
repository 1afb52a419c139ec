/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The tables of records.h and enums.h, as data; and records built from them. */
#include <strings.h>
#include "trace/schema.h"

/* clang-format off */
#define CONSTANT(name, value) { #name, value },
#define CONSTANTS(name, list) static const struct ibtap_constant name##_constants[] = { list(CONSTANT) };
IBTAP_ALL_NAMES(CONSTANTS, CONSTANTS)

#define ENUM(name, list) \
	[IBTAP_NAMES_##name] = { #name, name##_constants, ARRAY_SIZE(name##_constants), false },
#define FLAG_SET(name, list) \
	[IBTAP_NAMES_##name] = { #name, name##_constants, ARRAY_SIZE(name##_constants), true },
static const struct ibtap_enum enums[] = {
	[IBTAP_NAMES_NONE] = { "", NULL, 0, false },
	IBTAP_ALL_NAMES(ENUM, FLAG_SET)
};

/* A field's format word stands for an ibtap_format and an ibtap_names. GID is both, so is apart. */
#define NAMED(name, list) WORD_##name = IBTAP_FORMAT_NAMED + IBTAP_NAMES_##name,
enum { IBTAP_ALL_NAMES(NAMED, NAMED) WORD_GID_TYPE = WORD_GID };
enum {
	WORD_DEC = IBTAP_FORMAT_DEC,
	WORD_HEX = IBTAP_FORMAT_HEX,
	WORD_ERRNO = IBTAP_FORMAT_ERRNO,
	WORD_CODE = IBTAP_FORMAT_CODE,
	WORD_TEXT = IBTAP_FORMAT_TEXT,
	WORD_ENDPOINT = IBTAP_FORMAT_ENDPOINT,
	WORD_PAD = IBTAP_FORMAT_PAD,
};
#define IS_TYPE(type, other) __builtin_types_compatible_p(ibtap_##type, ibtap_##other)
#define WORD(type, format) (IS_TYPE(type, gid) ? (int)IBTAP_FORMAT_GID : (int)WORD_##format)
#define IS_NAMED(word) ((word) > IBTAP_FORMAT_NAMED)

#define FIELD(layout, type, name, format, meaning) { \
	#name, meaning, #type, offsetof(struct ibtap_##layout##_record, name), sizeof(ibtap_##type), \
	IBTAP_INDEX_##layout##_##name, IS_TYPE(type, s32) || IS_TYPE(type, s64), \
	IS_NAMED(WORD(type, format)) ? IBTAP_FORMAT_NAMED : WORD(type, format), \
	IS_NAMED(WORD(type, format)) ? WORD(type, format) - IBTAP_FORMAT_NAMED : 0 },
#define LAYOUT(layout, tail) \
	static const struct ibtap_field layout##_fields[] = { IBTAP_FIELDS_##layout(FIELD, layout) { 0 } }; \
	static const struct ibtap_layout layout##_layout = { \
		#layout, layout##_fields, IBTAP_FIELD_COUNT_##layout, \
		sizeof(struct ibtap_##layout##_record), IBTAP_ENDS_IN_##tail }; \
	enum { \
		layout##_tail_max = IBTAP_TAIL_MAX(IBTAP_ENDS_IN_##tail), \
		layout##_tail_step = IBTAP_TAIL_STEP(IBTAP_ENDS_IN_##tail) \
	}; \
	_Static_assert(sizeof(struct ibtap_##layout##_record) + layout##_tail_max <= IBTAP_RECORD_MAX, \
		       #layout " fits IBTAP_RECORD_MAX");
IBTAP_LAYOUTS(LAYOUT)

#define EVENT(number, event, layout, meaning) [number] = { #event, meaning, &layout##_layout, number },
static const struct ibtap_event events[256] = { IBTAP_EVENTS(EVENT) };

#define RULE(number, event, layout, meaning) \
	[number] = { sizeof(struct ibtap_##layout##_record), layout##_tail_max, layout##_tail_step - 1 },
const struct ibtap_size_rule ibtap_size_rules[256] = { IBTAP_EVENTS(RULE) };
/* clang-format on */

uint32_t ibtap_layout_signature(void)
{
	return IBTAP_LAYOUT_SIGNATURE;
}

const struct ibtap_enum *ibtap_enum(enum ibtap_names names)
{
	return &enums[(unsigned int)names < IBTAP_NAMES_COUNT ? names : IBTAP_NAMES_NONE];
}

const struct ibtap_event *ibtap_event(unsigned int type)
{
	return type < ARRAY_SIZE(events) && events[type].name ? &events[type] : NULL;
}

const struct ibtap_event *ibtap_event_named(const char *name)
{
	for (size_t type = 0; type < ARRAY_SIZE(events); type++)
		if (events[type].name && !strcasecmp(events[type].name, name))
			return &events[type];
	return NULL;
}

const struct ibtap_field *ibtap_field_named(const struct ibtap_layout *layout, const char *name)
{
	for (unsigned int i = 0; i < layout->field_count; i++)
		if (!strcmp(layout->fields[i].name, name))
			return &layout->fields[i];
	return NULL;
}

const void *ibtap_record_tail(const struct ibtap_record *record, size_t *count)
{
	const struct ibtap_layout *layout = events[record->type].layout;
	const char *tail = (const char *)record + layout->size;
	size_t size = record->size - layout->size;

	*count = layout->tail == IBTAP_ENDS_IN_TEXT ? strnlen(tail, size)
						    : size / IBTAP_TAIL_STEP(layout->tail);
	return tail;
}

bool ibtap_record_valid(const struct ibtap_record *record, size_t size)
{
	return size >= sizeof(*record) && record->size == size && ibtap_well_formed(record);
}

void ibtap_record_init(union ibtap_any_record *record, enum ibtap_event_type type,
		       enum ibtap_side side, uint64_t ts)
{
	const struct ibtap_layout *layout = events[type].layout;

	memset(record, 0, layout->size);
	record->head.ts = ts;
	record->head.absent = (uint32_t)((1ull << layout->field_count) - 1);
	record->head.size = (uint16_t)layout->size;
	record->head.type = type;
	record->head.side = side;
}

void ibtap_record_set_tail(union ibtap_any_record *record, const void *tail, size_t size)
{
	const struct ibtap_size_rule *rule = &ibtap_size_rules[record->head.type];
	char *to = (char *)record + rule->fixed;
	size_t padded;

	if (size > rule->tail_max)
		size = rule->tail_max;
	padded = (size + rule->step_mask) & ~(size_t)rule->step_mask;
	if (size)
		memcpy(to, tail, size);
	memset(to + size, 0, padded - size);
	record->head.size = (uint16_t)(rule->fixed + padded);
}
