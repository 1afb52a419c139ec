/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Analyses the synthetic trace of two actors, and checks its finding. */
#ifndef IBTAP_TEST_EXPECT_H
#define IBTAP_TEST_EXPECT_H

#include "analysis/analysis.h"
#include "analysis/script.h"
#include "lib/tap.h"

static struct trace traces[2];
static struct actor near, far;
static struct analysis *result;
static uint64_t observed_requests;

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

static inline void analyse(void)
{
	const char *paths[] = { traces[0].file.path, traces[1].file.path };
	unsigned int count = traces[1].writer ? 2 : 1;

	analysis_free(result);
	observed_requests = 0;
	for (unsigned int i = 0; i < count; i++)
		must(ibtap_writer_close(traces[i].writer));
	must(analysis_run(&result, paths, count,
			  &(struct analysis_options){ .on_request = count_request,
						      .data = &observed_requests }));
	for (unsigned int i = 0; i < count; i++)
		close(traces[i].file.fd);
	memset(traces, 0, sizeof(traces));
}

/* `wanted` is "CAUSE CERTAINTY" of the only finding, which has the `words`; or "" for none. */
static inline void expect(const char *name, const char *wanted, const char *words)
{
	char got[4096] = "";
	size_t length = 0;

	analyse();
	for (size_t i = 0; i < result->findings.count && i < 3; i++) {
		const struct finding *finding = result->findings.at[i];
		bool has_words = strstr(finding->text, words) ||
				 (finding->result && strstr(finding->result, words));

		length += snprintf(got + length, sizeof(got) - length, "%s %s%.900s",
				   finding->cause, finding->is_observed ? "observed" : "inferred",
				   has_words ? "" : finding->text);
	}
	is_text(got, wanted, name);
}

static inline const struct traffic *traffic(void)
{
	return &result->total;
}

#endif
