/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Quotes the lines of the kernel's log that fall within a finding. They are evidence, and decide
 * nothing. */
#include "analysis/causes/relations.h"
#include "analysis/model/kernel_log.h"

/* A driver logs a refusal before the call returns, and the puller reads the line a little later. */
#define LEAD_NS (100 * NS_PER_MS)

enum {
	QUOTES_MAX = 3,
	LINES_SEARCHED = 1000,
};

struct quotes {
	uint64_t shapes[QUOTES_MAX];
	size_t count, more;
};

/* Lines that differ only in their numbers say the same. */
static uint64_t shape_of(const char *text)
{
	uint64_t shape = 0;

	for (size_t length; *text; text += length + (text[length] == ' ')) {
		length = strcspn(text, " ");
		if (strcspn(text, "0123456789") >= length)
			shape = hash_bytes(shape, text, length);
	}
	return shape;
}

static void quote_line(struct finding *finding, struct quotes *quotes, const struct host *host,
		       const struct log_line *line)
{
	uint64_t shape = shape_of(line->text);
	bool is_new = quotes->count < QUOTES_MAX;

	for (size_t i = 0; i < quotes->count; i++)
		is_new &= quotes->shapes[i] != shape;
	quotes->more += !is_new;
	if (!is_new)
		return;
	quotes->shapes[quotes->count++] = shape;
	add_evidence(finding, "the kernel%s logged: %s",
		     host->is_only_host ? "" : PHRASE(" of %s", host->summary.name), line->text);
}

static void quote_host(struct finding *finding, const struct host *host)
{
	uint64_t to = ibtap_add_saturating(MAX(finding->last_ts, finding->to_ts), NOTICE_DELAY_NS);
	size_t first = find_log_line(host, elapsed(LEAD_NS, finding->log_ts ?: finding->ts));
	struct quotes quotes = { 0 };

	for (size_t i = first;
	     i < MIN(host->log.count, first + LINES_SEARCHED) && host->log.at[i]->ts <= to; i++)
		if (!host->log.at[i]->is_of_storage || !finding->owner->pid)
			quote_line(finding, &quotes, host, host->log.at[i]);
	if (quotes.more)
		add_evidence(finding, "ibtap dump --event kernel_log has %s of that time",
			     COUNT(quotes.more, "more line"));
}

void quote_kernel_log(struct finding *finding)
{
	const struct host *own = container_of(finding->owner, struct owner, summary)->host;
	const struct qp *peer = finding->qps.count ? finding->qps.at[0]->peer : NULL;

	/* A slowdown or a leak spans the run, and so would take in every line. */
	if (finding->severity != SEVERITY_FAILURE && !finding->qp_name)
		return;
	quote_host(finding, own);
	if (peer && peer->device->host != own)
		quote_host(finding, peer->device->host);
}
