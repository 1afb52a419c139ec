/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Proves that the headers that we were built with fit the RDMA modules that run. It reads a device
 * and a QP as the probes would, and compares them with what sysfs and netlink say.
 */
#ifndef IBTAP_KERNEL_LAYOUT_C
#define IBTAP_KERNEL_LAYOUT_C

#include <linux/fs.h>
#include <linux/xarray.h>

#include "netlink.c"
#include "owner.h"
#include "parts.h"
#include "switches.h"

/* runtime/stap/checks.c knows this text. */
#define _IB_MISREAD "the probes would misread the RDMA modules' structs"

/* For the ib_core that is loaded. Until then, each device that appears makes a proof due. */
static bool _ib_layout_is_settled, _ib_layout_is_due = true;
static char _ib_difference[128];

#define _IB_DIFFER(...) (snprintf(_ib_difference, sizeof(_ib_difference), __VA_ARGS__), -EILSEQ)

static struct {
	struct task_struct *asker;
	bool is_seen, is_whole;
	u32 qp_num;
	u8 qp_type;
	const struct ib_device *device;
} _ib_witness;

/* The core's table of devices, by netlink's index; or NULL. */
static struct xarray *_ib_device_table(void)
{
	return (struct xarray *)kallsyms_lookup_name("ib_core:devices");
}

/* False if sysfs does not show the device, as in another network namespace. */
static bool _ib_sysfs_guid(const char *device, u64 *guid)
{
	char text[48 + IB_DEVICE_NAME_MAX];
	unsigned int part[4];
	struct file *file;
	loff_t position = 0;
	ssize_t length;

	snprintf(text, sizeof(text), "/sys/class/infiniband/%s/node_guid", device);
	file = filp_open(text, O_RDONLY, 0);
	if (IS_ERR(file))
		return false;
	length = kernel_read(file, text, sizeof(text) - 1, &position);
	filp_close(file, NULL);
	text[length > 0 ? length : 0] = 0;
	if (sscanf(text, "%x:%x:%x:%x", &part[0], &part[1], &part[2], &part[3]) != 4)
		return false;
	*guid = (u64)part[0] << 48 | (u64)part[1] << 32 | part[2] << 16 | part[3];
	return true;
}

static int _ib_compare_device(const struct ib_device *device, const char *name, u32 index)
{
	char read[IB_DEVICE_NAME_MAX];
	u64 guid;

	if (!_ib_peek_string(read, device->name, sizeof(read)) || strcmp(read, name))
		return _IB_DIFFER("they do not find the name of %s", name);
	if (_ib_sysfs_guid(name, &guid) && be64_to_cpu(_IB_LOAD(device->node_guid)) != guid)
		return _IB_DIFFER("they do not find the GUID that sysfs gives for %s", name);
	if (_IB_LOAD(device->index) == index)
		return 0;
fault:
	return _IB_DIFFER("they do not find the index that netlink gives for %s", name);
}

/* Netlink queries each QP that it lists, and holds it meanwhile. */
static int _ib_see_query(struct kprobe *probe, struct pt_regs *regs)
{
	const struct ib_qp *qp = (const void *)regs_get_kernel_argument(regs, 0);
	char owner[MODULE_NAME_LEN];
	struct _ib_whose whose;
	const struct ib_pd *pd;
	const struct ib_cq *cq;

	if (current != READ_ONCE(_ib_witness.asker) || !in_task() || _ib_witness.is_seen)
		return 0;
	_ib_witness.is_seen = true;
	_ib_witness.qp_num = _IB_GET(qp, qp_num);
	_ib_witness.qp_type = _IB_LOAD(qp->qp_type);
	_ib_witness.device = _IB_LOAD(qp->device);
	pd = _IB_LOAD(qp->pd);
	cq = _IB_LOAD(qp->send_cq);
	_ib_witness.is_whole = _IB_LOAD(qp->res.type) == RDMA_RESTRACK_QP &&
			       (!pd || _IB_GET(pd, device) == _ib_witness.device) &&
			       (!cq || _IB_GET(cq, device) == _ib_witness.device) &&
			       _ib_find_whose(_IB_QP, qp, &whose) &&
			       _ib_peek_string(owner, whose.owner, sizeof(owner));
fault:
	return 0;
}

struct _ib_listed_device {
	const char *name;
	u32 index;
};

/* Only the first QP is compared, so it never returns 0, but 1 if all agrees. */
static int _ib_compare_qp(const struct nlmsghdr *answer, void *data)
{
	const struct _ib_listed_device *device = data;
	const struct nlattr *entry =
		_ib_nested(nlmsg_find_attr(answer, 0, _IB_ATTR(RES_QP)), _IB_ATTR(RES_QP_ENTRY));
	const struct nlattr *number = _ib_nested(entry, _IB_ATTR(RES_LQPN));
	const struct nlattr *type = _ib_nested(entry, _IB_ATTR(RES_TYPE));

	if (!number || !type || !_ib_witness.is_seen)
		return -EAGAIN;
	if (_ib_witness.qp_num != nla_get_u32(number) || _ib_witness.qp_type != nla_get_u8(type))
		return _IB_DIFFER("they read QP %u of type %u where netlink gives %u of type %u",
				  _ib_witness.qp_num, _ib_witness.qp_type, nla_get_u32(number),
				  nla_get_u8(type));
	if (!_ib_witness.is_whole)
		return _IB_DIFFER("they do not find the PD, CQ and owner of %s's QP %u",
				  device->name, _ib_witness.qp_num);
	return _ib_compare_device(_ib_witness.device, device->name, device->index) ?: 1;
}

/* Returns 1 if all agrees, and 0 if the device shows no QP. */
static int _ib_prove_qp(struct _ib_listed_device *device)
{
	static struct kprobe probe;
	int result;

	if (_ib_ftrace_is_off())
		return 0;
	memset(&_ib_witness, 0, sizeof(_ib_witness));
	_ib_witness.asker = current;
	probe = (struct kprobe){ .symbol_name = "ib_core:ib_query_qp",
				 .pre_handler = _ib_see_query };
	result = register_kprobe(&probe);
	if (result)
		return result == -EILSEQ ? -EINVAL : result;
	result = _ib_list(RDMA_NLDEV_CMD_RES_QP_GET, &device->index, _ib_compare_qp, device);
	unregister_kprobe(&probe);
	return result == -EAGAIN ? 0 : result;
}

static int _ib_prove_device(const struct nlmsghdr *answer, void *count)
{
	const struct nlattr *name = nlmsg_find_attr(answer, 0, _IB_ATTR(DEV_NAME));
	const struct nlattr *index = nlmsg_find_attr(answer, 0, _IB_ATTR(DEV_INDEX));
	struct xarray *table = _ib_device_table();
	struct _ib_listed_device listed;
	const struct ib_device *device;

	if (!name || !index)
		return -ENODATA;
	++*(int *)count;
	listed = (struct _ib_listed_device){ nla_data(name), nla_get_u32(index) };
	device = table ? xa_load(table, listed.index) : NULL;
	return (device ? _ib_compare_device(device, listed.name, listed.index) : 0)
		       ?: _ib_prove_qp(&listed);
}

/* Goes through the devices until one has a QP. Returns -ENODEV if there is none to compare. */
static int _ib_prove_devices(void)
{
	int count = 0, result = _ib_list(RDMA_NLDEV_CMD_GET, NULL, _ib_prove_device, &count);

	return result < 0 ? result : count ? 0 : -ENODEV;
}

/*
 * Returns an error, having said why, only for a difference. It may wait for a device that is
 * loading a module, so hold no lock that a module notifier takes.
 */
static int _ib_prove_layout(bool may_tell)
{
	struct module *core;
	int result;

	if (READ_ONCE(_ib_layout_is_settled) || !READ_ONCE(_ib_layout_is_due))
		return 0;
	/* What cannot be told yet is tried again. */
	smp_store_mb(_ib_layout_is_due, !may_tell);
	core = _ib_get_module("ib_core", NULL);
	result = core && core->state == MODULE_STATE_LIVE ? _ib_prove_devices() : -ENODEV;
	/* A device that is renamed or removed just then differs only once. */
	if (result == -EILSEQ)
		result = _ib_prove_devices();
	if (result != -ENODEV && (may_tell || !result))
		WRITE_ONCE(_ib_layout_is_settled, true);
	module_put(core);
	if (result == -EILSEQ) {
		if (may_tell)
			_ib_notice(
				IBTAP_NOTICE_NOT_COVERED, NULL,
				"the RDMA modules that came last do not fit the probes, and their events are wrong");
		_stp_error("ibtap: " _IB_MISREAD ": %s. See `ibtap doctor`", _ib_difference);
		return -EINVAL;
	}
	if (result && result != -ENODEV && may_tell)
		_ib_tell(IBTAP_NOTICE_NOT_COVERED, NULL,
			 "cannot prove that the probes fit the RDMA modules' structs (error %d)",
			 -result);
	return 0;
}

#endif
