/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The drivers' rows, and which of their functions are probed right now. */
#ifndef IBTAP_KERNEL_DRIVERS_H
#define IBTAP_KERNEL_DRIVERS_H

#include "abi/drivers.h"
#include "script.h"

enum _ib_verb {
	_IB_POST_SEND,
	_IB_POST_RECV,
	_IB_POST_SRQ_RECV,
	_IB_POLL_CQ,
	_IB_VERBS
};

struct _ib_driver {
	const char *name, *module, *functions[_IB_VERBS];
};

#define _IB_DRIVER_ROW(name, module, ...) { name, module, { __VA_ARGS__ } },
static const struct _ib_driver _ib_drivers[] = { IBTAP_DRIVERS(_IB_DRIVER_ROW) };

static bool _ib_verb_wanted[_IB_VERBS];
static atomic_t _ib_hooks_on[ARRAY_SIZE(_ib_drivers)][_IB_VERBS];

/* A driver's function: its row, and which one. */
struct _ib_site {
	int row; /* -1 if it is no driver's */
	enum _ib_verb verb;
};

/* With `wrappers`, a longer name matches too: an operations table may hold NAME_nodrain. */
static struct _ib_site _ib_find_site(const char *function, bool wrappers)
{
	struct _ib_site site;

	for (site.row = 0; site.row < (int)ARRAY_SIZE(_ib_drivers); site.row++) {
		for (site.verb = 0; site.verb < _IB_VERBS; site.verb++) {
			const char *name = _ib_drivers[site.row].functions[site.verb];
			size_t length = str_has_prefix(function, name);

			if (length && (wrappers || !function[length]))
				return site;
		}
	}
	return (struct _ib_site){ .row = -1 };
}

#define _IB_SYMBOL_SIZE (MODULE_NAME_LEN + 64)

/* Fills in and returns "module:function". */
static __maybe_unused char *_ib_driver_symbol(char *symbol, int row, enum _ib_verb verb)
{
	snprintf(symbol, _IB_SYMBOL_SIZE, "%s:%s", _ib_drivers[row].module,
		 _ib_drivers[row].functions[verb]);
	return symbol;
}

/* What a device's operations table has for a verb. NULL if nothing, or if it cannot be read. */
static __maybe_unused const void *_ib_device_function(const struct ib_device *device,
						      enum _ib_verb verb)
{
	_IB_CHECK(device);
	switch (verb) {
	case _IB_POST_SEND:
		return _IB_LOAD(device->ops.post_send);
	case _IB_POST_RECV:
		return _IB_LOAD(device->ops.post_recv);
	case _IB_POST_SRQ_RECV:
		return _IB_LOAD(device->ops.post_srq_recv);
	default:
		return _IB_LOAD(device->ops.poll_cq);
	}
fault:
	return NULL;
}

static __maybe_unused struct _ib_site _ib_site_at(const void *function)
{
	char name[64];

	_ib_name_function(name, sizeof(name), function);
	return _ib_find_site(name, true);
}

/* A row's name, or else the driver's module's. */
static __maybe_unused bool _ib_driver_name(const struct ib_device *device, char *name, size_t size)
{
	struct _ib_site site = _ib_site_at(_ib_device_function(device, _IB_POST_SEND));
	const struct module *module = _IB_GET(device, ops.owner);

	if (site.row < 0 && module)
		return _ib_peek_string(name, module->name, size);
	strscpy(name, site.row < 0 ? "" : _ib_drivers[site.row].name, size);
	return true;
fault:
	return false;
}

static __maybe_unused u32 _ib_drivers_armed(void)
{
	u32 count = 0, row, verb;

	for (row = 0; row < ARRAY_SIZE(_ib_drivers); row++) {
		for (verb = 0; verb < _IB_VERBS && !atomic_read(&_ib_hooks_on[row][verb]); verb++)
			;
		count += verb < _IB_VERBS;
	}
	return count;
}

#endif
