/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Modules' tracepoints, which stap cannot find without their source. One that has two callbacks
 * runs them from a function, __traceiter_NAME, which can be probed. So for a script we add
 * callbacks that do nothing.
 */
#ifndef IBTAP_KERNEL_TRACEPOINTS_C
#define IBTAP_KERNEL_TRACEPOINTS_C

#include <linux/tracepoint.h>

#include "headers.h"

typedef void _ib_tracepoint_callback(void *data, const void *first);

struct _ib_tracepoint {
	const char *module, *name; /* no module for one of the kernel's own */
	/* Set while it is on. Each callback's data is its own place here. */
	struct tracepoint *tracepoint;
	_ib_tracepoint_callback *callbacks[2];
};

static void _ib_ignore_tracepoint(void *data, const void *first)
{
}

static bool _ib_add_callback(struct _ib_tracepoint *point, int place,
			     _ib_tracepoint_callback *callback)
{
	if (!point->callbacks[place] &&
	    !tracepoint_probe_register(point->tracepoint, callback, &point->callbacks[place]))
		point->callbacks[place] = callback;
	return point->callbacks[place];
}

/* The callback may be NULL. It runs after a probe on __traceiter_NAME. */
static bool _ib_tracepoint_on(struct _ib_tracepoint *point, _ib_tracepoint_callback *callback,
			      bool is_probed)
{
	char symbol[MODULE_NAME_LEN + 64];

	snprintf(symbol, sizeof(symbol), "%s%s__tracepoint_%s", point->module ?: "",
		 point->module ? ":" : "", point->name);
	point->tracepoint = (void *)kallsyms_lookup_name(symbol);
	return point->tracepoint && _ib_add_callback(point, 0, callback ?: _ib_ignore_tracepoint) &&
	       (!is_probed || _ib_add_callback(point, 1, _ib_ignore_tracepoint));
}

/* Its callbacks may still run, until tracepoint_synchronize_unregister() has returned. */
static void _ib_tracepoint_off(struct _ib_tracepoint *point)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(point->callbacks); i++) {
		if (point->callbacks[i])
			tracepoint_probe_unregister(point->tracepoint, point->callbacks[i],
						    &point->callbacks[i]);
		point->callbacks[i] = NULL;
	}
}

#endif
