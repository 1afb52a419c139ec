/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Counts bytes at both ends of a request, and says which counts are only lower bounds. An RDMA
 * write or read leaves no event at its passive end, so that end's bytes come from its peer's posts.
 */
#include "abi/counters.h"
#include "analysis/model/commands.h"
#include "analysis/model/coverage.h"
#include "analysis/model/destinations.h"
#include "analysis/model/traffic.h"

#define PASSIVE_RIGHTS (IBTAP_ACCESS_REMOTE_WRITE | IBTAP_ACCESS_REMOTE_READ)

/* A sum stays at 0 if it never had what is taken back, as after a reset. */
static void adjust(uint64_t *sum, uint64_t bytes, bool is_taken_back)
{
	*sum = is_taken_back ? elapsed(bytes, *sum) : *sum + bytes;
}

static void credit(struct qp *passive, uint64_t written, uint64_t read, bool is_taken_back)
{
	if (!passive)
		return;
	adjust(&passive->summary.traffic.peer_write_bytes, written, is_taken_back);
	adjust(&passive->summary.traffic.peer_read_bytes, read, is_taken_back);
}

void credit_peer(const struct qp *qp, bool is_taken_back)
{
	credit(qp->peer, qp->written_to_peer, qp->read_from_peer, is_taken_back);
}

void count_bytes(const struct model *model, struct qp *qp, const struct request *request,
		 bool is_taken_back)
{
	struct traffic *own = &qp->summary.traffic;
	int counter = ibtap_request_counter(request->opcode);
	uint64_t length = request->length;
	bool is_write = counter == IBTAP_RDMA_WRITE_BYTES;

	if (counter == IBTAP_SEND_BYTES)
		adjust(&own->send_bytes, length, is_taken_back);
	if (!is_write && counter != IBTAP_RDMA_READ_BYTES)
		return;
	adjust(is_write ? &own->rdma_write_bytes : &own->rdma_read_bytes, length, is_taken_back);
	adjust(is_write ? &qp->written_to_peer : &qp->read_from_peer, length, is_taken_back);
	credit(addressee_of(model, qp, request), is_write ? length : 0, is_write ? 0 : length,
	       is_taken_back);
}

void discount_send(const struct model *model, struct qp *qp, const struct request *request)
{
	if (ibtap_request_counter(request->opcode) < 0)
		return;
	count_bytes(model, qp, request, true);
	qp->summary.traffic.unmoved_bytes += request->length;
}

static bool was_connected(const struct qp *qp)
{
	return qp->summary.state >= IBTAP_QPS_RTR || qp->former_rights ||
	       qp->summary.traffic.sends || qp->summary.samples.slots;
}

/* Only cards with connections of InfiniBand's kind go by a QP's access flags. */
static uint32_t rights_of_qp(const struct qp *qp)
{
	const struct transport *transport = qp->transport;

	if (qp->summary.state < IBTAP_QPS_RTR || is_management_qp(qp->summary.qp_num) ||
	    qp->summary.qp_type == IBTAP_QPT_RAW_PACKET ||
	    (transport->is_addressed && !transport->is_reliable) ||
	    (qp->storage && qp->storage->user->is_target))
		return 0;
	return transport->is_addressed || transport == &iwarp_transport
		       ? PASSIVE_RIGHTS
		       : qp->path.access & PASSIVE_RIGHTS;
}

static uint32_t rights_of_mrs(const struct qp *qp)
{
	const struct owner *owner = qp->owner;
	bool knows_all = qp->summary.side == IBTAP_SIDE_USER && qp->summary.created_ts &&
			 !(owner->mr_rights & IBTAP_ACCESS_MW_BIND) &&
			 was_visible(owner, CALLS | EVERY_KEY, 0, qp->summary.destroyed_ts);

	return knows_all ? owner->mr_rights : PASSIVE_RIGHTS;
}

void reset_traffic(struct qp *qp)
{
	qp->written_to_peer = qp->read_from_peer = 0;
	qp->former_rights |= rights_of_qp(qp);
}

static bool lacks_requests(const struct qp *qp)
{
	if (!qp_is_recorded(qp) || qp->summary.is_bypassed)
		return was_connected(qp);
	/* Nothing has copied the last of its rings. */
	if (qp->summary.is_followed && qp->owner->summary.signal != UNKNOWN)
		return true;
	return has_lost_traffic(qp) || !is_visible(qp->owner, REQUESTS) ||
	       ((qp->owner->activity.is_cut_off || qp->owner->summary.has_outlived_recording) &&
		(!qp->end.ts || qp->end.ts > qp->owner->unrecorded_ts));
}

static uint64_t first_sight_of(const struct qp *qp)
{
	return qp->summary.created_ts ?: qp->described_in->start_ts;
}

/* Whether the trace has all that the peer posted while this QP was in sight. */
static bool has_peers_requests(const struct qp *qp)
{
	const struct qp *peer =
		qp->summary.peer ? container_of(qp->summary.peer, struct qp, summary) : NULL;

	if (!peer || !qp_is_recorded(peer) || lacks_requests(peer))
		return false;
	return (peer->summary.created_ts ||
		first_sight_of(peer) <= first_sight_of(qp) + clock_slack(qp, peer)) &&
	       (peer->summary.destroyed_ts == qp_sight_end(peer) ||
		qp_sight_end(peer) + clock_slack(qp, peer) >= qp_sight_end(qp));
}

void close_traffic(struct qp *qp)
{
	struct traffic *traffic = &qp->summary.traffic;
	uint64_t writes = elapsed(traffic->peer_write_bytes, qp->known_written),
		 reads = elapsed(traffic->peer_read_bytes, qp->known_read);
	uint32_t rights = (qp->former_rights | rights_of_qp(qp)) & rights_of_mrs(qp);

	traffic->is_visible = qp_is_recorded(qp);
	traffic->lacks_requests = lacks_requests(qp);
	traffic->lacks_receives = qp->summary.is_followed;
	if (has_peers_requests(qp))
		return;
	traffic->peer_write_bytes += writes;
	traffic->peer_read_bytes += reads;
	traffic->deduced_bytes = writes + reads;
	if (qp->storage && commands_tell_all_bytes(qp->storage) && !traffic->lacks_requests &&
	    is_visible(qp->owner, COMMAND_ENDS))
		return;
	traffic->lacks_peer_writes = rights & IBTAP_ACCESS_REMOTE_WRITE;
	traffic->lacks_peer_reads = rights & IBTAP_ACCESS_REMOTE_READ;
}
