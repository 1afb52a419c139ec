/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Tells the user of every device that the armed probes cannot see, and of probes that are off. */
#ifndef IBTAP_KERNEL_COVERAGE_C
#define IBTAP_KERNEL_COVERAGE_C

#include "hooks.c"

static void _ib_check_device(const struct ib_device *device)
{
	static const char *const verbs[] = { "post_send", "post_recv", "post_srq_recv", "poll_cq" };
	char name[IB_DEVICE_NAME_MAX], driver[MODULE_NAME_LEN];
	enum _ib_verb verb;

	WRITE_ONCE(_ib_layout_is_due, true);
	if (!_ib_peek_string(name, device->name, sizeof(name)) ||
	    !_ib_driver_name(device, driver, sizeof(driver))) {
		_ib_tell(IBTAP_NOTICE_NOT_COVERED, NULL,
			 "cannot read a device: do the kernel's headers match its RDMA modules?");
		return;
	}
	for (verb = 0; verb < _IB_VERBS; verb++) {
		const void *function = _ib_device_function(device, verb);
		struct _ib_site site = _ib_site_at(function);

		/* Some drivers have no SRQ, and some serve programs alone. */
		if (!_ib_verb_wanted[verb] || !function)
			continue;
		if (site.row >= 0 && atomic_read(&_ib_hooks_on[site.row][verb]))
			continue;
		_ib_tell(IBTAP_NOTICE_NOT_COVERED, name,
			 "%s (driver %s) is not covered: its %s is %ps, which is not probed", name,
			 driver, verbs[verb], function);
		return;
	}
}

/*
 * Only reads the core's table. Registering as its client would pin it, and would be unsafe where
 * a vendor's RDMA modules differ from the headers.
 */
static bool _ib_check_devices(unsigned int *count)
{
	struct xarray *devices = _ib_device_table();
	const struct ib_device *device;
	unsigned long index;

	if (!devices)
		return false;
	rcu_read_lock();
	xa_for_each(devices, index, device) {
		_ib_check_device(device);
		++*count;
	}
	rcu_read_unlock();
	return true;
}

static void _ib_check_switches(void)
{
	static const char *told;
	const char *off = NULL;

	if (_ib_ftrace_is_off())
		off = "kernel.ftrace_enabled";
	else if (_ib_kprobes_are_off())
		off = "/sys/kernel/debug/kprobes/enabled";
	if (off && off != told)
		_ib_tell(IBTAP_NOTICE_PROBES_OFF, NULL,
			 "%s is 0, so no probe fires: events are missing until it is 1", off);
	else if (!off && told)
		_ib_tell(IBTAP_NOTICE_PROBES_ON, NULL, "%s is 1 again, and probes fire", told);
	_ib_probes_were_off |= !!off;
	told = off;
}

static void _ib_check_coverage(void)
{
	struct module *core = _ib_get_module("ib_core", NULL);
	unsigned int devices = 0;

	if (core ? !_ib_check_devices(&devices) : IS_BUILTIN(CONFIG_INFINIBAND))
		_ib_tell(IBTAP_NOTICE_NOT_COVERED, NULL,
			 "cannot list this kernel's RDMA devices to check that they are covered; "
			 "%u drivers are probed",
			 _ib_drivers_armed());
	else if (!devices)
		_ib_tell(IBTAP_NOTICE_DRIVER_GONE, NULL,
			 "there is no RDMA device%s; one that appears will be traced",
			 _ib_drivers_armed() ? "" : ", and no driver is probed");
	module_put(core);
}

static void _ib_note_driver(struct module *module, enum module_state state)
{
	char text[100];
	size_t row;

	for (row = 0; row < ARRAY_SIZE(_ib_drivers); row++)
		if (!strcmp(module->name, _ib_drivers[row].module))
			break;
	if (row == ARRAY_SIZE(_ib_drivers) || state == MODULE_STATE_COMING)
		return;
	snprintf(text, sizeof(text), "driver %s was %s", _ib_drivers[row].name,
		 state == MODULE_STATE_LIVE ? "loaded" : "unloaded");
	_ib_notice(state == MODULE_STATE_LIVE ? IBTAP_NOTICE_DRIVER_ARMED
					      : IBTAP_NOTICE_DRIVER_GONE,
		   NULL, text);
}

static const struct _ib_part *_ib_coverage_part = &(const struct _ib_part){
	.armed = _ib_check_coverage,
	.tick = _ib_check_switches,
	.module_changed = _ib_note_driver,
};

#endif
