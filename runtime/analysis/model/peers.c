/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Joins the two ends of a connection, on one host or two, by QP number and GID. */
#include "analysis/model/model.h"

enum {
	CANDIDATES_MAX = 256
};

enum reach {
	REACH_NO,
	REACH_UNKNOWN,
	REACH_YES
};

static uint64_t hash_gid(const uint8_t *gid)
{
	return hash_bytes(0, gid, sizeof(ibtap_gid));
}

void learn_gid(struct model *model, struct device *device, const uint8_t *gid)
{
	uint64_t hash = hash_gid(gid);

	hash_put(&model->arena, &model->gids, SCOPE(device), hash, device);
	hash_put(&model->arena, &model->gids, SCOPE(device->host), hash, device);
	hash_put(&model->arena, &model->gids, 0, hash, device);
}

/* Unrelated networks can use one address, so the nearest holder counts. */
static struct device *device_with_gid(const struct model *model, const struct qp *asker,
				      const uint8_t *gid)
{
	uint64_t hash = hash_gid(gid),
		 scopes[] = { SCOPE(asker->device), SCOPE(asker->device->host), 0 };
	struct device *device = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(scopes) && !device; i++)
		device = hash_get(&model->gids, scopes[i], hash);
	return device;
}

struct qp *addressee_of(const struct model *model, const struct qp *qp)
{
	if (!qp->path.has_dgid)
		return NULL;
	return qp_find(model, device_with_gid(model, qp, qp->path.dgid), qp->summary.dest_qp_num);
}

static enum reach reach(const struct model *model, const struct qp *from, const struct qp *to)
{
	const struct device *device;

	if (!from->path.has_dgid)
		return REACH_UNKNOWN;
	device = device_with_gid(model, from, from->path.dgid);
	if (device)
		return device == to->device ? REACH_YES : REACH_NO;
	return to->path.has_sgid ? REACH_NO : REACH_UNKNOWN;
}

/* How well two QPs fit each other; 0 if they cannot be peers. */
static unsigned int fit(const struct model *model, const struct qp *qp, const struct qp *other)
{
	const struct path *near = &qp->path, *far = &other->path;
	unsigned int psn_agrees = near->rq_psn != UNKNOWN && near->rq_psn == far->sq_psn;

	if (other == qp || other->peer || other->summary.dest_qp_num != qp->summary.qp_num)
		return 0;
	/* With its clock still unchecked, another host's QP can seem to be over before it began. */
	if (other->summary.destroyed_ts &&
	    !(model->is_surveying && other->device->host != qp->device->host))
		return 0;
	return reach(model, qp, other) * reach(model, other, qp) * 2 * (1 + psn_agrees);
}

static void join(struct model *model, struct qp *qp, struct qp *peer)
{
	qp->peer = peer;
	qp->summary.peer = &peer->summary;
	qp->suitor = NULL;
	qp->is_peer_assumed =
		reach(model, qp, peer) != REACH_YES && reach(model, peer, qp) != REACH_YES;
	qp->peer_closed_ts = peer->closed_ts;
	qp->peer_closed_how = peer->closed_how;
	peer->inbox->demand += qp->messages;
	tell(model, qp, "its peer is %s", QP_TEXT(model, peer));
}

void find_peer(struct model *model, struct qp *qp)
{
	uint32_t own = qp->summary.qp_num, wanted = qp->summary.dest_qp_num;
	struct qp *addressee = addressee_of(model, qp), *best = NULL, *other;
	unsigned int best_fit = 0, tried = 0;

	if (qp->peer || wanted == UNKNOWN || qp->summary.qp_type == IBTAP_QPT_UD ||
	    is_management_qp(own))
		return;
	if (addressee == qp)
		return join(model, qp, qp);
	for (other = hash_get(&model->unpaired, wanted, own); other && tried++ < CANDIDATES_MAX;
	     other = other->next_unpaired) {
		unsigned int other_fit =
			other->summary.qp_num == wanted ? fit(model, qp, other) : 0;

		if (other_fit > best_fit) {
			best = other;
			best_fit = other_fit;
		}
	}
	if (best) {
		join(model, qp, best);
		join(model, best, qp);
		return;
	}
	if (addressee && !addressee->peer)
		addressee->suitor = qp;
	other = hash_get(&model->unpaired, own, wanted);
	qp->next_unpaired = other == qp ? qp->next_unpaired : other;
	hash_put(&model->arena, &model->unpaired, own, wanted, qp);
}
