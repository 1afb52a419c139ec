/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The kernel's names for enum values and flags, with the values of its own headers. */
#ifndef IBTAP_KERNEL_NAMES_C
#define IBTAP_KERNEL_NAMES_C

#include "../abi/enums.h"
#include "headers.h"

struct _ib_name {
	int value;
	const char *name;
};

#define _IB_NAME(symbol) { symbol, __stringify(symbol) },
#define _IB_NAME_EVENT(name, number) _IB_NAME(IB_EVENT_##name)
#define _IB_NAME_WC(name, number) _IB_NAME(IB_WC_##name)
#define _IB_NAME_WR(name, number) _IB_NAME(IB_WR_##name)
#define _IB_NAME_QPS(name, number) _IB_NAME(IB_QPS_##name)
#define _IB_NAME_QPT(name, number) _IB_NAME(IB_QPT_##name)
#define _IB_NAME_CM(name, number) _IB_NAME(RDMA_CM_EVENT_##name)
#define _IB_NAME_SEND(name, number) _IB_NAME(IB_SEND_##name)
#define _IB_NAME_ACCESS(name, number) _IB_NAME(IB_ACCESS_##name)
#define _IB_NAME_ATTR(name, number) _IB_NAME(IB_QP_##name)
#define _IB_NAMES(table, list, row) \
	static __maybe_unused const struct _ib_name table[] = { list(row){ 0, NULL } }

_IB_NAMES(_ib_event_names, IBTAP_ASYNC_EVENTS, _IB_NAME_EVENT);
_IB_NAMES(_ib_wc_status_names, IBTAP_WC_STATUSES, _IB_NAME_WC);
_IB_NAMES(_ib_wc_opcode_names, IBTAP_WC_OPCODES, _IB_NAME_WC);
_IB_NAMES(_ib_wr_opcode_names, IBTAP_WR_OPCODES, _IB_NAME_WR);
_IB_NAMES(_ib_qp_state_names, IBTAP_QP_STATES, _IB_NAME_QPS);
_IB_NAMES(_ib_qp_type_names, IBTAP_QP_TYPES, _IB_NAME_QPT);
_IB_NAMES(_ib_cm_event_names, IBTAP_CM_EVENTS, _IB_NAME_CM);
_IB_NAMES(_ib_send_flag_names, IBTAP_SEND_FLAGS, _IB_NAME_SEND);
/* The kernel spells one of the records' names in full, and has three more. */
#define _IB_WC_FLAGS(X)      \
	X(GRH, )             \
	X(WITH_IMM, )        \
	X(WITH_INVALIDATE, ) \
	X(IP_CSUM_OK, ) X(WITH_SMAC, ) X(WITH_VLAN, ) X(WITH_NETWORK_HDR_TYPE, )
_IB_NAMES(_ib_wc_flag_names, _IB_WC_FLAGS, _IB_NAME_WC);
_IB_NAMES(_ib_access_flag_names, IBTAP_ACCESS_FLAGS, _IB_NAME_ACCESS);
_IB_NAMES(_ib_qp_attr_names, IBTAP_QP_ATTRS, _IB_NAME_ATTR);

static __maybe_unused void _ib_num2str(char *text, const struct _ib_name *row, s64 value)
{
	while (row->name && (row->value != value || value == _IB_MISSING))
		row++;
	strscpy(text, row->name ?: "UNDEF", MAXSTRINGLEN);
}

static __maybe_unused s64 _ib_str2num(const struct _ib_name *row, const char *name)
{
	for (; row->name; row++)
		if (!strcmp(row->name, name))
			return row->value;
	return -1;
}

static __maybe_unused void _ib_flags_str(char *text, const struct _ib_name *row, u64 flags)
{
	size_t length = 0;

	for (; row->name; row++) {
		if (row->value == _IB_MISSING || !(flags & row->value))
			continue;
		flags &= ~(u64)row->value;
		length += scnprintf(text + length, MAXSTRINGLEN - length, "%s%s", length ? "|" : "",
				    row->name);
	}
	if (flags)
		scnprintf(text + length, MAXSTRINGLEN - length, "%s0x%llx", length ? "|" : "",
			  flags);
	else if (!length)
		strscpy(text, "0", MAXSTRINGLEN);
}

/* IB_SEND_INLINE is also typed as IBV_SEND_INLINE, as INLINE, and in lower case. */
static bool _ib_flag_is(const char *name, const char *typed, size_t length)
{
	const char *family = name + strlen("IB_"), *flag = strchr(family, '_') + 1;
	size_t prefix = !strncasecmp(typed, "IBV_", 4) ? 4 : !strncasecmp(typed, "IB_", 3) ? 3 : 0;
	const char *expected = prefix ? family : flag;

	return strlen(expected) == length - prefix &&
	       !strncasecmp(expected, typed + prefix, length - prefix);
}

static s64 _ib_flag_str2num(const struct _ib_name *row, const char *typed, size_t length)
{
	char *end;
	s64 number = simple_strtoull(typed, &end, 0);

	if (end == typed + length)
		return number;
	while (row->name && !_ib_flag_is(row->name, typed, length))
		row++;
	return row->name ? row->value : _IB_MISSING;
}

/* The reverse of _ib_flags_str. Its -1 has every bit, and so would match anything unnoticed. */
static __maybe_unused s64 _ib_flags_str2num(const struct _ib_name *names, const char *text)
{
	static const char separators[] = "|, \t";
	const char *rest = text + strspn(text, separators);
	s64 flags = *rest ? 0 : -1;

	while (*rest) {
		size_t length = strcspn(rest, separators);

		flags |= _ib_flag_str2num(names, rest, length);
		rest += length + strspn(rest + length, separators);
	}
	if (flags == -1)
		_stp_warn("ibtap: \"%s\" does not name flags such as %s, so its number is -1", text,
			  names->name);
	return flags;
}

#endif
