/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A field's value, as a number and as text. */
#include <arpa/inet.h>
#include "trace/schema.h"

const char *ibtap_value_name(enum ibtap_names names, uint32_t value)
{
	const struct ibtap_enum *list = ibtap_enum(names);

	for (unsigned int i = 0; i < list->count; i++)
		if (list->constants[i].value == value)
			return list->constants[i].name;
	return NULL;
}

static char *format_flags(char *text, const struct ibtap_enum *list, uint32_t value)
{
	char *end = text;

	for (unsigned int i = 0; i < list->count; i++) {
		const struct ibtap_constant *flag = &list->constants[i];

		if (!(value & flag->value) ||
		    end + strlen(flag->name) + sizeof("||0xffffffff") > text + IBTAP_VALUE_SIZE)
			continue;
		if (end != text)
			*end++ = '|';
		end = stpcpy(end, flag->name);
		value &= ~flag->value;
	}
	if (value)
		sprintf(end, "%s0x%x", end == text ? "" : "|", value);
	else if (end == text)
		strcpy(text, "0");
	return text;
}

char *ibtap_format_named(char *text, enum ibtap_names names, uint32_t value)
{
	const char *name;

	if (ibtap_enum(names)->is_flags)
		return format_flags(text, ibtap_enum(names), value);
	name = ibtap_value_name(names, value);
	if (name)
		return strcpy(text, name);
	sprintf(text, "%u", value);
	return text;
}

char *ibtap_format_errno(char *text, int error)
{
	static const char *const names[] = {
#include "trace/errno_names.inc"
	};
	const char *name = (size_t)error < ARRAY_SIZE(names) ? names[error] : NULL;

	if (name)
		return strcpy(text, name);
	sprintf(text, "%d", error);
	return text;
}

char *ibtap_format_gid(char *text, const uint8_t *gid)
{
	inet_ntop(AF_INET6, gid, text, IBTAP_VALUE_SIZE);
	return text;
}

char *ibtap_format_endpoint(char *text, const struct ibtap_endpoint *endpoint)
{
	char address[INET6_ADDRSTRLEN];
	bool is_ipv4 = endpoint->family == AF_INET;

	if (!endpoint->family)
		return strcpy(text, "none");
	inet_ntop(is_ipv4 ? AF_INET : AF_INET6, endpoint->address, address, sizeof(address));
	sprintf(text, is_ipv4 ? "%s:%u" : "[%s]:%u", address, endpoint->port);
	return text;
}

uint64_t ibtap_field_value(const struct ibtap_record *record, const struct ibtap_field *field)
{
	const uint8_t *at = (const uint8_t *)record + field->offset;
	uint64_t wide;
	uint32_t word;
	uint16_t half;

	switch (field->size) {
	case sizeof(wide):
		memcpy(&wide, at, sizeof(wide));
		return wide;
	case sizeof(word):
		memcpy(&word, at, sizeof(word));
		return field->is_signed ? (uint64_t)(int32_t)word : word;
	case sizeof(half):
		memcpy(&half, at, sizeof(half));
		return half;
	default:
		return *at;
	}
}

char *ibtap_format_field(char *text, const struct ibtap_record *record,
			 const struct ibtap_field *field)
{
	const void *at = (const char *)record + field->offset;
	uint64_t value = ibtap_field_value(record, field);

	switch (field->format) {
	case IBTAP_FORMAT_NAMED:
		return ibtap_format_named(text, field->names, (uint32_t)value);
	case IBTAP_FORMAT_ERRNO:
		return ibtap_format_errno(text, (int)value);
	case IBTAP_FORMAT_GID:
		return ibtap_format_gid(text, at);
	case IBTAP_FORMAT_ENDPOINT:
		return ibtap_format_endpoint(text, at);
	case IBTAP_FORMAT_TEXT:
		snprintf(text, IBTAP_VALUE_SIZE, "%.*s", field->size, (const char *)at);
		return text;
	case IBTAP_FORMAT_HEX:
	case IBTAP_FORMAT_CODE:
		sprintf(text, "0x%" PRIx64, value);
		return text;
	default:
		sprintf(text, field->is_signed ? "%" PRId64 : "%" PRIu64, value);
		return text;
	}
}
