/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What is known of the kernel's users of RDMA: their roles, their QPs' names and their rejects. */
#include "analysis/model/kernel_users.h"
#include "analysis/model/objects.h"

static void adopt(struct model *model, struct qp *qp, const struct kernel_user *user)
{
	if (!qp->storage) {
		qp->storage =
			model_attach(model, &qp->attachments, &qp->storage, sizeof(*qp->storage));
		TAILQ_INIT(&qp->storage->open);
		qp->storage->controller = UNKNOWN;
		LIST_ADD(&model->arena, &model->storage_qps, qp);
	}
	if (qp->storage->user != user)
		qp->summary.name = user->role;
	qp->storage->user = user;
}

void recognize_user(struct model *model, struct qp *qp)
{
	const struct owner_summary *owner = &qp->owner->summary;

	for (size_t i = 0; i < ARRAY_SIZE(ibtap_kernel_users) && !owner->pid; i++)
		if (ibtap_kernel_users[i].module &&
		    !strcmp(ibtap_kernel_users[i].module, owner->name))
			adopt(model, qp, &ibtap_kernel_users[i]);
}

void set_role(struct model *model, struct qp *qp, uint32_t role)
{
	if (role >= IBTAP_ROLE_NVME_HOST && role <= IBTAP_ROLE_NFS_SERVER)
		adopt(model, qp, &ibtap_kernel_users[role]);
}

void on_qp_role(struct model *model, const struct ibtap_qp_role_record *record)
{
	struct qp *qp = qp_of(model, &record->head, record->qp_num);

	set_role(model, qp, record->role);
	if (!qp->storage)
		return;
	qp->storage->is_described = true;
	qp->storage->controller = FIELD(record, qp_role, controller);
	qp->storage->is_admin_queue = IBTAP_HAS(record, qp_role, queue) && !record->queue;
	if (IBTAP_HAS(record, qp_role, controller) && qp->storage->is_admin_queue)
		hash_put(&model->arena, &model->commands.controllers, SCOPE(qp->device->host),
			 record->controller, keep_qp(qp));
	qp->storage->has_commands |= record->has_commands;
	if (IBTAP_HAS(record, qp_role, queue))
		qp->summary.name = qp_keep_text(
			model, qp, &qp->summary.name,
			PHRASE("%s %s",
			       IBTAP_HAS(record, qp_role, controller)
				       ? PHRASE("nvme%u", record->controller)
				       : qp->storage->user->role,
			       record->queue ? PHRASE("queue %u", record->queue) : "admin queue"));
}

void for_each_storage_qp(struct model *model, void (*visit)(struct model *model, struct qp *qp))
{
	size_t kept = 0;

	for_each_item(qp, model->storage_qps) {
		if (qp->summary.destroyed_ts)
			continue;
		model->storage_qps.at[kept++] = qp;
		visit(model, qp);
	}
	model->storage_qps.count = kept;
}

/* The numbers are those of NVMe's RDMA transport, and of SRP's login reject. */
const char *reject_reason_of(const char *owner, uint32_t reason)
{
	static const char *const nvme[] = {
		[1] = "the request's private data has the wrong length",
		[2] = "the request's format is unknown to it",
		[3] = "the queue's number is not valid",
		[4] = "the host's send queue is too large",
		[5] = "the host's receive queue is too large",
		[6] = "it has no resources for the queue",
		[7] = "it cannot serve the host's read depth (IRD)",
		[8] = "it cannot serve the host's read depth (ORD)",
		[9] = "it knows no controller with that id",
	};
	static const char *const srp[] = {
		"it could not set up the channel",
		"it is out of resources",
		"the initiator's messages would be too long",
		"it has no target with this id_ext and ioc_guid",
		"it lacks the descriptor format",
		"it allows only one channel",
		"the initiator has no channel left; Linux says so too if the initiator has no ACL",
	};
	const uint32_t first_srp = 0x10000;

	if (!strncmp(owner, "nvme", 4))
		return reason < ARRAY_SIZE(nvme) ? nvme[reason] : NULL;
	return reason - first_srp < ARRAY_SIZE(srp) ? srp[reason - first_srp] : NULL;
}
