/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Joins the model and the causes. */
#include "analysis/analysis.h"
#include "analysis/causes/connection/failure.h"
#include "analysis/causes/relations.h"
#include "analysis/model/replay.h"

static void finish_causes(struct model *model, const struct event *event)
{
#define CALL(function) function(model);
	(void)event;
	judge_failures(model, UINT64_MAX);
	CAUSES(SKIP, SKIP, SKIP, SKIP, CALL)
	resolve_findings(model);
}

static void causes_listen(struct model *model)
{
#define LIST_HANDLER(kind, function) { EVENT_##kind, function },
	static const struct listener listeners[] = { { EVENT_TRACE_ENDS, finish_causes },
						     CAUSES(SKIP, SKIP, SKIP, LIST_HANDLER, SKIP) };

	model_listen(model, listeners, ARRAY_SIZE(listeners));
}

int analysis_run(struct analysis **analysis, const char *const *paths, unsigned int count,
		 const struct analysis_options *options)
{
	return model_replay(analysis, paths, count, options, causes_listen);
}

void analysis_free(struct analysis *analysis)
{
	if (analysis)
		model_free(container_of(analysis, struct model, result));
}
