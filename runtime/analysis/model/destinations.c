/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Requests that each say where they go: by an address handle and a QP, or by an SRQ's number. */
#include "analysis/model/addresses.h"
#include "analysis/model/cqs.h"
#include "analysis/model/destinations.h"
#include "analysis/model/objects.h"

/* A QP's latest `destination` record, which belongs to the post that follows it. */
struct aim {
	uint64_t ts;
	uint32_t tid, srq_num, qkey;
	const struct address *address;
};

static struct destination *intern(struct model *model, const struct device *device,
				  const struct destination *described)
{
	uint64_t id = hash_bytes(
		0, described, offsetof(struct destination, srq_num) + sizeof(described->srq_num));
	struct destination *destination = hash_get(&model->destinations, SCOPE(device), id);

	if (!destination) {
		destination = ARENA_NEW(&model->arena, struct destination);
		*destination = *described;
		hash_put(&model->arena, &model->destinations, SCOPE(device), id, destination);
	}
	return destination;
}

struct address address_of(uint32_t lid, const uint8_t *gid)
{
	struct address address = { .lid = lid, .has_gid = gid != NULL };

	if (gid)
		memcpy(address.gid, gid, sizeof(address.gid));
	return address;
}

struct destination *destination_at(struct model *model, const struct qp *from,
				   const struct address *address, uint32_t qp_num)
{
	struct destination described = { .qp_num = qp_num, .srq_num = UNKNOWN };

	if (address)
		described.address = *address;
	return intern(model, from->device, &described);
}

/* A server makes a handle for each reply, so equal addresses share their memory. */
void on_ah(struct model *model, const struct ibtap_ah_record *record)
{
	const struct ibtap_record *head = &record->head;
	struct destination described = { .address.lid = record->dlid,
					 .qp_num = UNKNOWN,
					 .srq_num = UNKNOWN };
	uint64_t scope = SCOPE(owner_of(model, head));

	if (record->error)
		return;
	if (head->type == IBTAP_EVENT_ah_destroy)
		return hash_remove(&model->handles, scope, record->ah);
	described.address.has_gid = record->is_global && IBTAP_HAS(record, ah, dgid);
	if (described.address.has_gid)
		memcpy(described.address.gid, record->dgid, sizeof(ibtap_gid));
	if (IBTAP_HAS(record, ah, sgid))
		learn_gid(model, device_of(model, head), record->sgid);
	hash_put(&model->arena, &model->handles, scope, record->ah,
		 &intern(model, device_of(model, head), &described)->address);
}

static void take_aim(struct model *model, const struct ibtap_record *head, uint32_t qp_num,
		     struct aim aim)
{
	struct qp *qp = qp_of(model, head, qp_num);

	if (!qp->aim)
		qp->aim = model_attach(model, &qp->attachments, &qp->aim, sizeof(*qp->aim));
	*qp->aim = aim;
}

void on_destination(struct model *model, const struct ibtap_destination_record *record)
{
	const struct ibtap_record *head = &record->head;

	take_aim(model, head, record->qp_num,
		 (struct aim){
			 head->ts, head->origin.tid, FIELD(record, destination, remote_srqn),
			 FIELD(record, destination, remote_qkey),
			 hash_get(&model->handles, SCOPE(owner_of(model, head)), record->ah) });
}

void on_address(struct model *model, const struct ibtap_address_record *record)
{
	const struct ibtap_record *head = &record->head;
	struct destination described = { .qp_num = UNKNOWN, .srq_num = UNKNOWN };

	described.address = ADDRESS_IN(record, address);
	take_aim(model, head, record->qp_num,
		 (struct aim){ head->ts, head->origin.tid, UNKNOWN, UNKNOWN,
			       &intern(model, device_of(model, head), &described)->address });
}

static const struct aim *aim_of(const struct qp *qp, const struct ibtap_send_record *record)
{
	static const struct aim none = { .srq_num = UNKNOWN, .qkey = UNKNOWN };

	return qp->aim && qp->aim->ts == record->head.ts && qp->aim->tid == record->head.origin.tid
		       ? qp->aim
		       : &none;
}

uint32_t qkey_of(const struct qp *qp, const struct ibtap_send_record *record)
{
	uint32_t qkey = aim_of(qp, record)->qkey;

	/* Soft-RoCE sends it as it is. */
	return qkey != UNKNOWN && qkey >> 31 && !qp->device->is_software ? qp->path.qkey : qkey;
}

struct destination *destination_of(struct model *model, struct qp *qp,
				   const struct ibtap_send_record *record)
{
	const struct aim *aim = aim_of(qp, record);

	if (aim->srq_num != UNKNOWN)
		return intern(model, qp->device,
			      &(struct destination){ .qp_num = UNKNOWN, .srq_num = aim->srq_num });
	return IBTAP_HAS(record, send, remote_qpn)
		       ? destination_at(model, qp, aim->address, record->remote_qpn)
		       : NULL;
}

struct qp *qp_at(const struct model *model, const struct qp *from,
		 const struct destination *destination)
{
	struct qp *qp = qp_find(model, device_at(model, from->device, &destination->address),
				destination->qp_num);

	/* One that ended before the sender began was of some other job. */
	return qp && qp->transport == from->transport &&
			       !(qp->end.ts && qp->end.ts < from->owner->first_ts)
		       ? qp
		       : NULL;
}

void on_xrc_srq(struct model *model, const struct ibtap_xrc_srq_record *record)
{
	const struct ibtap_record *head = &record->head;
	struct srq *srq = srq_of(model, head, record->srq);
	struct cq *cq = cq_of(model, head, FIELD(record, xrc_srq, cq));

	if (cq)
		LIST_ADD(&model->arena, &cq->xrc_srqs, srq);
	if (IBTAP_HAS(record, xrc_srq, srqn))
		hash_put(&model->arena, &model->xrc_srqs, SCOPE(device_of(model, head)),
			 record->srqn, srq);
}

/* Without an SRQ that we know, it is left with an inbox of which nothing is known. */
static void select_srq(struct model *model, struct qp *target, struct srq *srq)
{
	target->srq = srq;
	target->inbox = srq ? &srq->inbox : &target->own_inbox;
	if (!srq || hash_get(&model->xrc_uses, SCOPE(srq), SCOPE(target)))
		return;
	target->summary.srq = srq->summary.srq;
	hash_put(&model->arena, &model->xrc_uses, SCOPE(srq), SCOPE(target), target);
	LIST_ADD(&model->arena, &srq->qps, target);
}

void select_srq_for(struct model *model, const struct qp *sender, const struct request *request)
{
	struct qp *target = sender->peer;

	if (target && request->destination && request->destination->srq_num != UNKNOWN)
		select_srq(model, target,
			   hash_get(&model->xrc_srqs, SCOPE(target->device),
				    request->destination->srq_num));
}

/* A completion names only its CQ. Where SRQs share one, the wr_id of the oldest receive decides. */
void select_srq_of(struct model *model, struct qp *target,
		   const struct ibtap_completion_record *record)
{
	const struct cq *cq = cq_of(model, &record->head, FIELD(record, completion, cq));
	struct srq *chosen = NULL;

	for (size_t i = 0; cq && i < cq->xrc_srqs.count; i++) {
		struct srq *srq = cq->xrc_srqs.at[i];

		if (!srq->inbox.queue.count)
			continue;
		if (!chosen || queue_at(&srq->inbox.queue, 0)->wr_id == record->wr_id)
			chosen = srq;
	}
	if (chosen)
		select_srq(model, target, chosen);
}
