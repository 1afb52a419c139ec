/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Analyses the synthetic trace of two actors, and checks its finding. */
#ifndef IBTAP_TEST_EXPECT_H
#define IBTAP_TEST_EXPECT_H

#include <malloc.h>
#include "analysis/analysis.h"
#include "analysis/churn.h"
#include "lib/tap.h"

static struct trace traces[2];
static struct actor near, far;
static struct analysis *result;
static uint64_t observed_requests;
static bool survives_folding;

static inline void start(void)
{
	open_script(&traces[0], NULL, "one", 0);
	near = (struct actor){ &traces[0], 10, 10, 17, 1, "mlx5_0", IBTAP_QPT_RC };
	far = (struct actor){ &traces[0], 20, 20, 18, 1, "mlx5_0", IBTAP_QPT_RC };
}

static inline void start_connected(void)
{
	start();
	start_pair(&near, &far);
}

static inline void count_request(void *data, const struct matched_request *request)
{
	*(uint64_t *)data += request->completion_ts > request->post_ts;
}

static inline void describe_findings(char *text, size_t size, const char *const *paths,
				     unsigned int count, size_t ended_qps_kept)
{
	struct analysis *analysis;
	size_t length = 0;

	must(analysis_run(&analysis, paths, count,
			  &(struct analysis_options){ .ended_qps_kept = ended_qps_kept }));
	for (size_t i = 0; i < analysis->findings.count && length < size; i++) {
		const struct finding *finding = analysis->findings.at[i];

		length += snprintf(text + length, size - length, "%s %u %s", finding->text,
				   finding->evidence_count,
				   finding->qp ? finding->qp->owner->label : "");
	}
	analysis_free(analysis);
}

/* With other programs' connections at its end, a trace must give the same findings folded or not.
 */
static inline bool has_same_findings_folded(const char **paths, unsigned int count)
{
	char folded[8192] = "", whole[8192] = "";
	struct trace churn;

	open_script(&churn, NULL, "one", 0);
	for (uint32_t i = 0; i < 32; i++)
		come_and_go((struct actor){ &churn, 901, 901, 0, 901, "other", IBTAP_QPT_RC },
			    (struct actor){ &churn, 902, 902, 0, 901, "other", IBTAP_QPT_RC }, i);
	must(ibtap_writer_close(churn.writer));
	paths[count++] = churn.file.path;
	/* So that a pointer to what was freed shows. */
	mallopt(M_PERTURB, 0xa5);
	describe_findings(folded, sizeof(folded), paths, count, 4);
	describe_findings(whole, sizeof(whole), paths, count, 0);
	close(churn.file.fd);
	return !strcmp(folded, whole);
}

static inline void analyse(void)
{
	const char *paths[3] = { traces[0].file.path, traces[1].file.path };
	unsigned int count = traces[1].file.path[0] ? 2 : 1;

	analysis_free(result);
	observed_requests = 0;
	for (unsigned int i = 0; i < count; i++)
		must(traces[i].writer ? ibtap_writer_close(traces[i].writer) : 0);
	must(analysis_run(&result, paths, count,
			  &(struct analysis_options){ .on_request = count_request,
						      .data = &observed_requests }));
	survives_folding = has_same_findings_folded(paths, count);
	for (unsigned int i = 0; i < count; i++)
		close(traces[i].file.fd);
	memset(traces, 0, sizeof(traces));
}

/* `wanted` is "CAUSE CERTAINTY" of each finding, with ", " between. Each has the `words`. */
static inline void expect(const char *name, const char *wanted, const char *words)
{
	char got[4096] = "";
	size_t length = 0;

	analyse();
	for (size_t i = 0; i < result->findings.count && i < 3; i++) {
		const struct finding *finding = result->findings.at[i];
		bool has_words = strstr(finding->text, words) ||
				 (finding->result && strstr(finding->result, words));

		length +=
			snprintf(got + length, sizeof(got) - length, "%s%s %s%.900s", i ? ", " : "",
				 finding->cause, finding->is_observed ? "observed" : "inferred",
				 has_words ? "" : finding->text);
	}
	is_text(survives_folding ? got : "other findings once QPs are folded", wanted, name);
}

static inline bool has_evidence(const char *words)
{
	const struct finding *finding = result->findings.count ? result->findings.at[0] : NULL;

	for (unsigned int i = 0; finding && i < finding->evidence_count; i++)
		if (strstr(finding->evidence[i], words))
			return true;
	return false;
}

static inline const struct traffic *traffic(void)
{
	return &result->total;
}

#endif
