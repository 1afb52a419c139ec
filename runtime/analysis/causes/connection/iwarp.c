/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Causes for a request that succeeded here, and that the peer refused by ending the connection. */
#include "analysis/causes/connection/failure.h"
#include "analysis/model/unconfirmed.h"

struct finding *explain_iwarp_refusal(struct model *model, const struct failure *own,
				      const struct failure *other)
{
	static explainer *const explainers[] = { explain_short_receive, explain_local_key,
						 explain_remote_key, explain_no_receive,
						 explain_unknown_key };
	struct failure earlier = *own;
	struct finding *finding = NULL;
	uint32_t confirmed;

	if (!own->unconfirmed.count || !other)
		return NULL;
	confirmed = count_confirmed(&own->unconfirmed, other->qp);
	earlier.sends = own->unconfirmed;
	earlier.receives = (struct queue){ 0 };
	earlier.status = SILENT;
	earlier.is_after_success = true;
	for_each_request(request, &earlier.sends)
		request->is_marked = request_index >= confirmed;
	for (size_t i = 0; i < ARRAY_SIZE(explainers) && !finding; i++)
		finding = explainers[i](model, &earlier, other);
	if (finding)
		add_evidence(
			finding,
			"iWARP completes a request once it is sent, and a peer that refuses it ends the connection");
	return finding;
}
