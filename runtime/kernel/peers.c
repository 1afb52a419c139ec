/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The peer of each connected QP, which struct ib_qp does not keep. rdma_cm gives an address and a
 * port, and a QP's path gives a GID or a LID. Older connections are asked of RDMA netlink.
 */
#ifndef IBTAP_KERNEL_PEERS_C
#define IBTAP_KERNEL_PEERS_C

#include <net/ipv6.h>

#include "endpoint.h"
#include "functions.c"
#include "path.h"
#include "slots.h"

#define _IB_PEER_BITS 17

struct _ib_peer {
	struct ibtap_endpoint cm;
	struct in6_addr gid; /* all zeros if it has none */
	u32 lid, qp_num;     /* likewise */
};

/* Written only while a QP is being connected, before its first message. */
static struct {
	u64 qps[_IB_SLOTS_OF(_IB_PEER_BITS)];
	struct _ib_peer peers[_IB_SLOTS_OF(_IB_PEER_BITS)];
} * _ib_peers;

static struct task_struct *_ib_surveyor;
static bool _ib_peers_are_full;

/* By what netlink knows too. */
static u64 _ib_peer_key(u32 device_index, u32 qp_num)
{
	return (device_index + 1ull) << 32 | qp_num;
}

/* 0 if the device cannot be read. */
static u64 _ib_peer_key_of(const struct ib_device *device, u32 qp_num)
{
	return _ib_peer_key(_IB_GET(device, index), qp_num);
fault:
	return 0;
}

static u64 _ib_peer_key_of_qp(const struct ib_qp *qp)
{
	return _ib_peer_key_of(_IB_GET(qp, device), _IB_GET(qp, qp_num));
fault:
	return 0;
}

/* NULL if there is no room. */
static struct _ib_peer *_ib_add_peer(u64 key)
{
	int slot = key ? _ib_get_slot(_ib_peers->qps, _IB_PEER_BITS, key) : -1;

	if (key && slot < 0)
		WRITE_ONCE(_ib_peers_are_full, true);
	return slot < 0 ? NULL : &_ib_peers->peers[slot];
}

static struct _ib_peer *_ib_find_peer(const struct ib_qp *qp)
{
	u64 key = _ib_peer_key_of_qp(qp);
	int slot = key ? _ib_find_slot(_ib_peers->qps, _IB_PEER_BITS, key) : -1;

	return slot < 0 ? NULL : &_ib_peers->peers[slot];
}

static void _ib_forget_peer(const struct ib_qp *qp)
{
	struct _ib_peer *peer = _ib_find_peer(qp);

	if (!peer)
		return;
	*peer = (struct _ib_peer){};
	_ib_release_slot(_ib_peers->qps, peer - _ib_peers->peers);
}

static void _ib_note_path(const struct ib_qp *qp, const struct ib_qp_attr *attr)
{
	struct _ib_peer *peer = _ib_add_peer(_ib_peer_key_of_qp(qp));
	const struct rdma_ah_attr *path = &attr->ah_attr;

	if (!peer)
		return;
	peer->qp_num = _IB_GET(attr, dest_qp_num);
	if (_IB_LOAD(path->type) == RDMA_AH_ATTR_TYPE_IB)
		peer->lid = _IB_LOAD(path->ib.dlid);
	else if (_IB_LOAD(path->type) == RDMA_AH_ATTR_TYPE_OPA)
		peer->lid = _IB_LOAD(path->opa.dlid);
	if (_IB_LOAD(path->ah_flags) & IB_AH_GRH)
		_IB_COPY(peer->gid, &path->grh.dgid);
fault:
	return;
}

static void _ib_hear_change(const struct _ib_entry *call, struct pt_regs *regs)
{
	const struct ib_qp_attr *attr = (const void *)call->arguments[1];
	const struct ib_qp *qp = (const void *)call->arguments[0];
	int mask = call->arguments[2];

	if ((int)regs_return_value(regs))
		return;
	if (mask & IB_QP_AV && mask & IB_QP_DEST_QPN)
		_ib_note_path(qp, attr);
	else if (mask & IB_QP_STATE && _IB_GET(attr, qp_state) == IB_QPS_RESET)
		_ib_forget_peer(qp);
fault:
	return;
}

/* A second handle on an XRC target can go while the QP stays. */
static void _ib_hear_end_of_qp(const struct _ib_entry *call, struct pt_regs *regs)
{
	const struct ib_qp *qp = (const void *)call->arguments[0];

	if (_IB_GET(qp, real_qp) == qp)
		_ib_forget_peer(qp);
fault:
	return;
}

static void _ib_hear_query(const struct _ib_entry *call, struct pt_regs *regs)
{
	const struct ib_qp_attr *attr = (const void *)call->arguments[1];
	const struct ib_qp *qp = (const void *)call->arguments[0];

	if (current == READ_ONCE(_ib_surveyor) && !(int)regs_return_value(regs) &&
	    _ib_has_path(qp, attr))
		_ib_note_path(qp, attr);
}

/* For rdma_connect and rdma_accept. An id that has no QP of its own is told the QP's number. */
static void _ib_hear_connection(const struct _ib_entry *call, struct pt_regs *regs)
{
	const struct rdma_conn_param *parameters = (const void *)call->arguments[1];
	const struct rdma_cm_id *id = (const void *)call->arguments[0];
	const struct ib_qp *qp = _IB_GET(id, qp);
	struct _ib_peer *peer;

	if (_IB_LOAD(id->qp_type) == IB_QPT_UD)
		return;
	peer = _ib_add_peer(
		qp ? _ib_peer_key_of_qp(qp)
		   : _ib_peer_key_of(_IB_LOAD(id->device), _IB_GET(parameters, qp_num)));
	if (peer)
		_ib_read_endpoint(&peer->cm, &id->route.addr.dst_addr);
fault:
	return;
}

static struct _ib_listener _ib_peer_listeners[] = {
	{ "ib_core:ib_destroy_qp_user", { .listener = _ib_hear_end_of_qp } },
	{ "ib_core:_ib_modify_qp", { .listener = _ib_hear_change, .on_return = true } },
	{ "ib_core:ib_query_qp", { .listener = _ib_hear_query, .on_return = true } },
	{ "rdma_cm:rdma_connect_locked", { .listener = _ib_hear_connection } },
	{ "rdma_cm:rdma_accept", { .listener = _ib_hear_connection } },
};

static int _ib_survey_ids(const struct nlmsghdr *answer, void *device_index)
{
	const struct nlattr *table = nlmsg_find_attr(answer, 0, _IB_ATTR(RES_CM_ID)), *entry;
	int left;

	if (!table)
		return 0;
	nla_for_each_nested(entry, table, left) {
		const struct nlattr *qp_num = _ib_nested(entry, _IB_ATTR(RES_LQPN));
		const struct nlattr *type = _ib_nested(entry, _IB_ATTR(RES_TYPE));
		const struct nlattr *address = _ib_nested(entry, _IB_ATTR(RES_DST_ADDR));
		struct _ib_peer *peer;

		if (!qp_num || !address || (type && nla_get_u8(type) == IB_QPT_UD))
			continue;
		peer = _ib_add_peer(_ib_peer_key(*(u32 *)device_index, nla_get_u32(qp_num)));
		if (peer)
			_ib_read_endpoint(&peer->cm, nla_data(address));
	}
	return 0;
}

/* Netlink queries each QP that it lists, and _ib_hear_query() reads the driver's answer. */
static int _ib_pass_answer(const struct nlmsghdr *answer, void *data)
{
	return 0;
}

static int _ib_survey_device(const struct nlmsghdr *answer, void *data)
{
	const struct nlattr *attribute = nlmsg_find_attr(answer, 0, _IB_ATTR(DEV_INDEX));
	u32 index;

	if (!attribute)
		return -ENODATA;
	index = nla_get_u32(attribute);
	return _ib_list(RDMA_NLDEV_CMD_RES_CM_ID_GET, &index, _ib_survey_ids, &index)
		       ?: _ib_list(RDMA_NLDEV_CMD_RES_QP_GET, &index, _ib_pass_answer, NULL);
}

static void _ib_survey_peers(void)
{
	struct module *core = _ib_get_module("ib_core", NULL);
	int error;

	if (core ? core->state != MODULE_STATE_LIVE : !IS_BUILTIN(CONFIG_INFINIBAND))
		return module_put(core);
	WRITE_ONCE(_ib_surveyor, current);
	error = _ib_list(RDMA_NLDEV_CMD_GET, NULL, _ib_survey_device, NULL);
	WRITE_ONCE(_ib_surveyor, NULL);
	module_put(core);
	if (error)
		_stp_warn(
			"ibtap: cannot list the connections (error %d), so older QPs have no peer",
			-error);
}

/* Without the port, so that all QPs to one host have the same. */
static __maybe_unused void _ib_format_peer(char *text, size_t size, const struct _ib_peer *peer)
{
	if (peer->cm.family == AF_INET)
		snprintf(text, size, "%pI4", peer->cm.address);
	else if (peer->cm.family)
		snprintf(text, size, "%pI6c", peer->cm.address);
	else if (ipv6_addr_v4mapped(&peer->gid))
		snprintf(text, size, "%pI4", &peer->gid.s6_addr32[3]);
	else if (!ipv6_addr_any(&peer->gid))
		snprintf(text, size, "%pI6c", &peer->gid);
	else if (peer->lid)
		snprintf(text, size, "LID %u", peer->lid);
}

static void _ib_peers_module_changed(struct module *module, enum module_state state)
{
	if (state != MODULE_STATE_GOING)
		_ib_listen(_ib_peer_listeners, ARRAY_SIZE(_ib_peer_listeners), module);
}

static int _ib_peers_start(void)
{
	_ib_peers = _ib_allocate_table(sizeof(*_ib_peers), "the QPs' peers");
	if (!_ib_peers)
		return -ENOMEM;
	_ib_listen(_ib_peer_listeners, ARRAY_SIZE(_ib_peer_listeners), NULL);
	return 0;
}

static void _ib_peers_tick(void)
{
	static bool has_told;

	if (has_told || !READ_ONCE(_ib_peers_are_full))
		return;
	has_told = true;
	_stp_warn(
		"ibtap: there are too many connected QPs, so some have no peer. The limit is in `man tapset::ofed`");
}

static void _ib_peers_stop(void)
{
	_ib_stop_listening(_ib_peer_listeners, ARRAY_SIZE(_ib_peer_listeners));
	vfree(_ib_peers);
}

static const struct _ib_part *_ib_peers_part = &(const struct _ib_part){
	.start = _ib_peers_start,
	.survey = _ib_survey_peers,
	.tick = _ib_peers_tick,
	.stop = _ib_peers_stop,
	.module_changed = _ib_peers_module_changed,
};

#endif
