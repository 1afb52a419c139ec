/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Paths that disagree with the port or with its GID table, as it is or as it was. */
#include "analysis/causes/calls/arguments.h"
#include "analysis/model/gids.h"

bool are_of_two_families(const uint8_t *sgid, uint32_t gid_type, const uint8_t *dgid)
{
	return gid_type == IBTAP_GID_ROCE_V2 && is_ipv4_gid(sgid) != is_ipv4_gid(dgid);
}

static char *format_whereabouts(char *text, const struct gid_entry *moved)
{
	return moved ? format_phrase(text, "has moved to index %u", moved->index)
		     : format_phrase(text, "has left the table");
}

static bool check_empty_index(const struct route *route, struct call_fault *fault)
{
	const struct gid_entry *former =
		former_gid(route->device, route->port, route->gid_index, route->ts);
	const struct gid_entry *moved = former ? gid_moved_to(route->device, former) : NULL;

	fault->is_likely_only = !route->device->gids.count;
	if (!former)
		return name_fault(
			fault, "grh.sgid_index",
			"Choose the index by its address and type, from ibv_query_gid_table. A table can have holes.",
			"grh.sgid_index %u holds no GID", route->gid_index);
	return name_fault(
		fault, "grh.sgid_index",
		"Look the index up for each connection: it can change when the link or an address comes back.",
		"grh.sgid_index %u holds no GID any more: it held %s, which %s", route->gid_index,
		GID_TEXT(former->gid), format_whereabouts(SCRATCH_TEXT, moved));
}

bool check_port_number(const struct device *device, const char *argument, uint32_t port,
		       struct call_fault *fault)
{
	uint32_t ports = device->limits.phys_port_cnt;

	if (!port)
		return name_fault(fault, argument, "Ports count from 1.", "%s is 0", argument);
	return ports && port > ports &&
	       name_fault(fault, argument, "Use one of the device's own ports.",
			  "%s is %u; the device has %s", argument, port, COUNT(ports, "port"));
}

bool check_route(const struct route *route, struct call_fault *fault)
{
	static const ibtap_gid nowhere;

	if (check_port_number(route->device, "ah_attr.port_num", route->port, fault))
		return true;
	if (!route->is_global)
		return (route->is_ethernet || route->device->is_software) &&
		       name_fault(
			       fault, "ah_attr.is_global",
			       "Set ah_attr.is_global to 1, and fill in grh.dgid and grh.sgid_index.",
			       "ah_attr.is_global is 0, and RoCE needs a GRH");
	if (route->dgid && !memcmp(route->dgid, nowhere, sizeof(nowhere)))
		return name_fault(
			fault, "grh.dgid",
			"See that the peer reads its GID from an index that holds one, and sends it.",
			"grh.dgid is all zeros");
	if (!route->sgid)
		return check_empty_index(route, fault);
	return route->dgid && are_of_two_families(route->sgid, route->gid_type, route->dgid) &&
	       name_fault(
		       fault, "grh.sgid_index",
		       "Choose a source GID of the same family as the peer's.",
		       "grh.sgid_index %u holds the IPv%d address %s, but the peer's GID is the IPv%d address %s",
		       route->gid_index, is_ipv4_gid(route->sgid) ? 4 : 6, GID_TEXT(route->sgid),
		       is_ipv4_gid(route->dgid) ? 4 : 6, GID_TEXT(route->dgid));
}

/* A program that looks its index up only once goes on with it when the table has changed. */
void add_replaced_gid(struct finding *finding, const struct route *route, const struct qp *qp)
{
	const struct gid_entry *former = NULL;

	for_each_item(entry, route->device->gids)
		if (route->sgid && entry->port == route->port && entry->index == route->gid_index &&
		    entry->removed_ts && entry->removed_ts < route->ts + LINK_DELAY_NS &&
		    memcmp(entry->gid, route->sgid, sizeof(ibtap_gid)))
			former = entry;
	if (former)
		say(finding,
		    "%s GID index %u of %s now holds another address, %s: it held %s, which %s.",
		    finding->text, route->gid_index, QP_TEXT(qp), GID_TEXT(route->sgid),
		    GID_TEXT(former->gid),
		    format_whereabouts(SCRATCH_TEXT, gid_moved_to(route->device, former)));
}

void add_gid_table(struct finding *finding, const struct route *route)
{
	const char *table = format_gid_table(SCRATCH_TEXT, route->device, route->port,
					     route->sgid ? UNKNOWN : route->gid_index,
					     route->ts + LINK_DELAY_NS);

	if (*table)
		add_evidence(finding, "in the GID table of port %u, %s", route->port, table);
}

/* A port that goes down loses its addresses too, and has a cause of its own. */
static const struct gid_entry *lost_entry(const struct qp *qp, uint64_t ts)
{
	if (!qp || !qp->path.has_sgid || !qp->port || qp->port->down_ts > qp->connected_ts)
		return NULL;
	for_each_item(entry, qp->device->gids)
		if (entry->index == qp->path.gid_index && entry->removed_ts > qp->connected_ts &&
		    entry->removed_ts + LINK_DELAY_NS > qp->success_ts &&
		    entry->removed_ts < ts + LINK_DELAY_NS &&
		    !memcmp(entry->gid, qp->path.sgid, sizeof(ibtap_gid)))
			return entry;
	return NULL;
}

static const struct qp *end_without_address(const struct qp *qp, uint64_t ts)
{
	return lost_entry(qp, ts) ? qp : lost_entry(qp->peer, ts) ? qp->peer : NULL;
}

void add_lost_address(struct finding *finding, const struct qp *qp)
{
	const struct qp *end = end_without_address(qp, finding->ts);
	const struct gid_entry *entry = lost_entry(end, finding->ts);

	if (!entry)
		return;
	say(finding, "%s The address that %s sends from, %s, had left the GID table of %s.",
	    finding->text, QP_TEXT(end), GID_TEXT(entry->gid), DEVICE_TEXT(end->device));
	cite(finding, entry->removed_ts, "the GID was gone");
	advise(finding,
	       "Find what removed that address from %s, such as DHCP or a network manager. A QP cannot change its address.",
	       end->path.netdev[0] ? end->path.netdev : "its interface");
}

/* Soft-RoCE then cannot send, and only flushes. */
struct finding *explain_lost_address(struct model *model, const struct failure *own,
				     const struct failure *other)
{
	const struct request *request = first_suspect(&own->sends);
	const struct qp *end = end_without_address(own->qp, own->ts);
	struct finding *finding;

	(void)other;
	if (!end || !request || !has_broken(own) || (has_status(own) && !got_no_answer(own)))
		return NULL;
	finding = blame_any(model, own, request, CAUSE_PATH_LOST, true,
			    SCOPE(lost_entry(end, own->ts)));
	say(finding, "the path was lost, and %s failed.", ANY_SUSPECT(own, request));
	add_lost_address(finding, own->qp);
	return finding;
}
