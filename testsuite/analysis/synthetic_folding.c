/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Synthetic traces in which QPs are folded: the sums stay, and so does whatever a finding needs. */
#include "analysis/chaos.h"
#include "analysis/expect.h"

enum {
	KEPT = 4,
	CONNECTIONS = 100,
};

static uint32_t connections;

static void churn(void)
{
	for (int i = 0; i < CONNECTIONS; i++)
		come_and_go(near, far, connections++);
}

static struct analysis *analyse_with(struct analysis_options options)
{
	struct analysis *analysis;

	if (traces[0].writer)
		must(ibtap_writer_close(traces[0].writer));
	traces[0].writer = NULL;
	must(analysis_run(&analysis, (const char *[]){ traces[0].file.path }, 1, &options));
	return analysis;
}

static void fold(void)
{
	analysis_free(result);
	result = analyse_with((struct analysis_options){ .ended_qps_kept = KEPT });
}

static char *format_sums(char *text, const struct analysis *analysis)
{
	const struct traffic *total = &analysis->total;
	uint64_t qps = 0;

	for (size_t i = 0; i < analysis->owners.count; i++)
		qps += analysis->owners.at[i]->qps;
	sprintf(text,
		"%" PRIu64 " %" PRIu64 " QPs, %" PRIu64 " sends, %" PRIu64 " completions, %" PRIu64
		" bytes, median %" PRIu64,
		qps, analysis->qps.count + analysis->folded_qps, total->sends, total->completions,
		traffic_bytes(total), histogram_quantile(&total->latency, 500));
	return text;
}

static void expect_same_sums(const char *name)
{
	struct analysis *whole = analyse_with((struct analysis_options){ 0 });
	char got[256], wanted[256];

	fold();
	is_text(result->folded_qps > CONNECTIONS ? format_sums(got, result) : "few were folded",
		format_sums(wanted, whole), name);
	analysis_free(whole);
}

static const struct qp_summary *row_of(uint32_t qp_num)
{
	for (size_t i = 0; i < result->qps.count; i++)
		if (result->qps.at[i]->qp_num == qp_num)
			return result->qps.at[i];
	return NULL;
}

static void end_pair(void)
{
	qp(&near, IBTAP_EVENT_qp_destroy);
	qp(&far, IBTAP_EVENT_qp_destroy);
}

static void healthy_connections(void)
{
	start_connected();
	end_pair();
	churn();
	expect_same_sums("connections that come and go keep their sums");
	ok(!result->findings.count && result->qps.count < 8 * KEPT && !row_of(17),
	   "... with no finding, and few rows");
	analysis_free(result);
	result = analyse_with((struct analysis_options){
		.ended_qps_kept = KEPT, .has_story = true, .story_qp = 17 });
	ok(row_of(17) && row_of(17)->peer == row_of(18),
	   "... but the QP that was asked about stays, with its peer");

	start();
	for (near.qp_num = 100; near.qp_num < 100 + CONNECTIONS; near.qp_num++)
		qp(&near, IBTAP_EVENT_qp_create);
	while (near.qp_num-- > 100)
		qp(&near, IBTAP_EVENT_qp_destroy);
	fold();
	is(result->qps.count, CONNECTIONS,
	   "a job that destroys its QPs at its end keeps every row");
}

static void failed_connections(void)
{
	start_connected();
	mr(&far, IBTAP_EVENT_mr_dereg, FAR_KEY, BASE);
	post_write(&near, 1, SIGNALED);
	complete_badly(&near, 1, IBTAP_STATUS_REM_ACCESS_ERR);
	end_pair();
	churn();
	fold();
	ok(result->findings.count == 1 && result->findings.at[0]->kind == CAUSE_RKEY_DEREGISTERED &&
		   result->findings.at[0]->qp == row_of(17) && row_of(17)->peer == row_of(18),
	   "a connection that failed long ago keeps its finding and both its rows");

	start_connected();
	qp(&near, IBTAP_EVENT_qp_destroy);
	churn();
	post_write(&far, 1, SIGNALED);
	complete_badly(&far, 1, IBTAP_STATUS_RETRY_EXC_ERR);
	fold();
	ok(result->findings.count == 1 && result->findings.at[0]->kind == CAUSE_PEER_GONE &&
		   result->findings.at[0]->is_observed,
	   "a peer that went long ago still explains a failure");
}

static void write_on(uint32_t qp_num)
{
	near.qp_num = qp_num;
	post_write(&near, 1, SIGNALED);
	complete_write(&near, 1);
}

static void strangers(void)
{
	start();
	for (uint32_t i = 0; i < 2 * CONNECTIONS; i++)
		write_on(1000 + i);
	write_on(1000);
	expect_same_sums(
		"QPs that the trace never describes are folded when idle, and count once if they return");

	start();
	post_write(&near, 1, SIGNALED);
	for (uint32_t i = 0; i < CONNECTIONS; i++)
		write_on(1000 + i);
	fold();
	ok(row_of(17) && row_of(17)->send.outstanding == 1,
	   "... but not one that awaits a completion");
}

static void random_events(void)
{
	uint64_t folded = 0, miscounted = 0;

	for (uint64_t seed = 1; seed <= 4; seed++) {
		struct analysis *whole;

		start();
		write_chaos(&near, &far, seed);
		whole = analyse_with((struct analysis_options){ 0 });
		fold();
		folded += result->folded_qps;
		miscounted += result->total.completions != whole->total.completions;
		analysis_free(whole);
	}
	ok(folded > 100 && !miscounted, "among random events, folding loses no completion");
}

int main(void)
{
	mallopt(M_PERTURB, 0xa5);
	healthy_connections();
	failed_connections();
	strangers();
	random_events();
	analysis_free(result);
	return done_testing();
}
