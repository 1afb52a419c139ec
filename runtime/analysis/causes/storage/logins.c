/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * An NVMe authentication that fails. Every command of it succeeds, since the verdict is in their
 * data. But the admin queue is then closed, where otherwise the host would go on to enable the
 * controller.
 */
#include "analysis/causes/candidates.h"
#include "analysis/model/addresses.h"
#include "analysis/model/command_times.h"

struct login {
	struct qp *qp; /* NULL until it has begun */
	uint64_t ts, last_ts, commands;
	bool has_passed;
};

DEFINE_LIST(logins, login);
static DEFINE_ATTACHMENT(login, qp);

void watch_login(struct model *model, const struct event *event)
{
	const struct ibtap_command_record *record = &event->record->command;
	struct qp *qp = IBTAP_HAS(record, command, opcode) && !IBTAP_HAS(record, command, nsid)
				? qp_find(model, device_of(model, &record->head), record->qp_num)
				: NULL;
	struct login *login;

	if (!qp || !qp->storage || !qp->storage->is_admin_queue || !qp->summary.created_ts ||
	    is_operation(record, "CONNECT"))
		return;
	login = login_of(model, qp);
	login->has_passed |=
		!is_operation(record, "AUTH_SEND") && !is_operation(record, "AUTH_RECEIVE");
	if (login->has_passed)
		return;
	if (!login->qp) {
		*login = (struct login){ .qp = keep_qp(qp), .ts = model->now };
		LIST_ADD(&model->arena, &logins_of(model, model)->all, login);
	}
	login->last_ts = model->now;
	login->commands++;
}

void judge_logins(struct model *model)
{
	for_each_item(login, logins_of(model, model)->all) {
		const struct qp *qp = login->qp;
		bool is_host = qp->storage->user->is_initiator;
		struct finding *finding;

		/* One that ends much later had no reply. */
		if (login->has_passed || !qp->end.ts ||
		    elapsed(login->last_ts, qp->end.ts) >= COMMAND_STALL_NS ||
		    (!is_host && has_traced_peer(qp)) ||
		    !was_visible(qp->owner, REQUESTS, login->ts, qp->end.ts))
			continue;
		finding = raise_on_qp(model, qp, CAUSE_LOGIN_FAILED, false, login->ts,
				      hash_pair(SCOPE(qp->owner), hash_ip_address(&qp->cm_peer)));
		say(finding,
		    "the authentication with the NVMe %s%s failed: the connection was closed after %s of it, and before any other.",
		    is_host ? "target" : "host",
		    qp->summary.peer_address ? PHRASE(" at %s", qp->summary.peer_address) : "",
		    COUNT(login->commands, "command"));
		advise(finding,
		       "Check that both ends have the same DH-HMAC-CHAP keys for this host's NQN, and a hash and a group in common.");
		add_qp(finding, mutual_peer(qp));
		finding->last_ts = qp->end.ts;
	}
}
