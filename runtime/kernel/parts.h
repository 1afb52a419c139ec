/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The optional parts of the runtime. A script gets only those that its probes and calls need. */
#ifndef IBTAP_KERNEL_PARTS_H
#define IBTAP_KERNEL_PARTS_H

#include "../abi/records.h"
#include "headers.h"

/* All of these run where sleeping is allowed, except `notice`. */
struct _ib_part {
	int (*start)(void);	 /* before any probe is armed, begin probes included */
	void (*armed)(void);	 /* once all are */
	void (*tick)(void);	 /* from then on, ten times a second */
	void (*disarming)(void); /* before the first probe comes off */
	void (*stop)(void);	 /* after the last handler has run */
	/* A module came, became live or is going; called before stap's probes follow suit. */
	void (*module_changed)(struct module *module, enum module_state state);
	/* True if the probe on this "module:function" is not to be armed. */
	bool (*replaces)(const char *symbol, bool on_return);
	/* The script has a probe on this function, whose module may be absent. Before `armed`. */
	void (*probed)(const char *function, bool on_return);
	/* Asks the RDMA core before any probe is armed. No lock is held, so it may wait. */
	void (*survey)(void);
	void (*notice)(u32 kind, const char *device, const char *text);
};

/* Each stays NULL unless the file that defines it again, with a value, is embedded too. */
static const struct _ib_part *_ib_session_part, *_ib_recorder_part, *_ib_coverage_part;
static const struct _ib_part *_ib_cm_part, *_ib_xprtrdma_part, *_ib_count_part, *_ib_commands_part;
static const struct _ib_part *_ib_functions_part, *_ib_sends_part, *_ib_peers_part;
static const struct _ib_part *_ib_command_times_part, *_ib_untraced_part, *_ib_direct_part;

/* In the order of starting. */
static const struct _ib_part *const *const _ib_parts[] = {
	&_ib_functions_part, &_ib_direct_part,	      &_ib_count_part,	  &_ib_session_part,
	&_ib_untraced_part,  &_ib_recorder_part,      &_ib_coverage_part, &_ib_cm_part,
	&_ib_xprtrdma_part,  &_ib_command_times_part, &_ib_commands_part, &_ib_sends_part,
	&_ib_peers_part,
};

/* Puts a line into the trace, if the script has one. */
static __maybe_unused void _ib_notice(u32 kind, const char *device, const char *text)
{
	if (_ib_session_part)
		_ib_session_part->notice(kind, device, text);
}

/* Tells the user what cannot be seen, on stap's stderr and in the trace. */
static __maybe_unused __printf(3, 4) void _ib_tell(u32 kind, const char *device, const char *format,
						   ...)
{
	char text[200];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	_stp_warn("ibtap: %s", text);
	_ib_notice(kind, device, text);
}

/* A module that has finished loading or is about to, with a reference; else NULL. */
static __maybe_unused struct module *_ib_get_module(const char *name, bool *going)
{
	struct kobject *folder = kset_find_obj(THIS_MODULE->mkobj.kobj.kset, name);
	struct module *module =
		folder ? container_of(folder, struct module_kobject, kobj)->mod : NULL;
	bool held = module && try_module_get(module);

	if (going)
		*going = module && !held;
	kobject_put(folder);
	return held ? module : NULL;
}

/* Lets a part treat a module that was there before the script as one that has just loaded. */
static __maybe_unused void _ib_replay_load(const char *name,
					   void (*changed)(struct module *, enum module_state))
{
	struct module *module = _ib_get_module(name, NULL);

	if (!module)
		return;
	changed(module, MODULE_STATE_COMING);
	changed(module, MODULE_STATE_LIVE);
	module_put(module);
}

/* stap defines these after all embedded C. */
static inline atomic_t *session_state(void);
static inline atomic_t *error_count(void);
static inline atomic_t *skipped_count(void);

#endif
