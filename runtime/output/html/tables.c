/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The page's tables. One with no rows is left out, and a long one is folded. */
#include <sys/param.h>
#include "output/html/page.h"
#include "trace/words.h"

enum {
	ROWS_MAX = QP_LANES_MAX,
	ROWS_UNFOLDED = 20,
};

struct page_table {
	const char *id, *title;
	const char *headings; /* apart by '|'; that of a column of numbers starts with '#' */
	void (*put_row)(const struct page *page, size_t index);
	bool (*has_row)(const struct page *page, size_t index); /* NULL: the first so many have */
};

#define TRAFFIC_HEADINGS \
	"#Completions|#Sent|#Received|#Written|#Read|#Errors|#Timed sends|#p50|#p99|#Max|#Out|#In"
#define KNOWN(number) ((number) == UNKNOWN ? "?" : DIGITS(number))

static void put_headings(const struct page *page, const char *headings)
{
	for (size_t length; *headings; headings += length + !!headings[length]) {
		bool is_number = *headings == '#';

		length = strcspn(headings, "|");
		fprintf(page->out, "<th%s>%.*s", is_number ? " class=\"n\"" : "",
			(int)length - is_number, headings + is_number);
	}
}

static void put_table(const struct page *page, const struct page_table *table, size_t rows,
		      uint64_t of_rows)
{
	if (!rows)
		return;
	markup(page->out,
	       "<details id=\"{name}\" class=\"table\"{name}><summary><h2>{name}</h2> <span>{name}</span></summary>\n"
	       "<div class=\"scroll\"><table>\n<thead><tr>",
	       table->id, rows <= ROWS_UNFOLDED ? " open" : "", table->title,
	       rows < of_rows ? PHRASE("%zu of %" PRIu64, rows, of_rows) : DIGITS(rows));
	put_headings(page, table->headings);
	fputs("<tbody>\n", page->out);
	for (size_t i = 0; rows; i++) {
		if (table->has_row && !table->has_row(page, i))
			continue;
		rows--;
		table->put_row(page, i);
		fputc('\n', page->out);
	}
	fputs("</table></div></details>\n", page->out);
}

static void put_number(const struct page *page, const char *number)
{
	markup(page->out, "<td class=\"n\">{name}", number);
}

/* `slowest` is the QP that had the longest latency, or NULL. */
static void put_own_traffic(const struct page *page, const struct traffic *traffic,
			    const struct qp_summary *slowest)
{
	uint64_t errors = traffic->errors + traffic->refused;

	if (!traffic->is_visible) {
		fputs("<td colspan=\"10\" class=\"unseen\">not visible", page->out);
		return;
	}
	put_number(page, DIGITS(traffic->completions));
	put_number(page, OWN_BYTES(traffic, send_bytes));
	put_number(page, OWN_BYTES(traffic, recv_bytes));
	put_number(page, OWN_BYTES(traffic, rdma_write_bytes));
	put_number(page, OWN_BYTES(traffic, rdma_read_bytes));
	markup(page->out, "<td class=\"n{name}\">{name}", errors ? " bad" : "", DIGITS(errors));
	put_number(page, DIGITS(traffic->latency.count));
	put_number(page, QUANTILE_TEXT(&traffic->latency, 500));
	put_number(page, QUANTILE_TEXT(&traffic->latency, 990));
	put_number(page, "");
	page_put_maximum(page, slowest);
}

static void put_traffic(const struct page *page, const struct traffic *traffic,
			const struct qp_summary *slowest)
{
	put_own_traffic(page, traffic, slowest);
	put_number(page, AMOUNT_TEXT(amount_out(traffic)));
	put_number(page, AMOUNT_TEXT(amount_in(traffic)));
}

static void put_owner(const struct page *page, size_t index)
{
	const struct owner_summary *owner = page->analysis->owners.at[index];

	markup(page->out, "<tr><td>{name}", OWNER_NAME(page, owner));
	put_number(page, DIGITS(owner->qps));
	put_traffic(page, &owner->traffic, slowest_qp_of(page->analysis, owner));
}

static void put_process(const struct page *page, size_t index)
{
	const struct owner_summary *process = page->analysis->processes.at[index];

	markup(page->out, "<tr><td>{name}<td>{name}<td class=\"long\">{text}",
	       OWNER_NAME(page, process), STATE_TEXT(process, "?"), process->stack ?: "");
}

static void put_pause(const struct page *page, size_t index)
{
	const struct pause *pause = page->analysis->pauses.at[index];

	markup(page->out,
	       "<tr data-time=\"{name}\"><td class=\"n\">{name}<td class=\"n\">{name}{name}<td class=\"long\">{text}",
	       DIGITS(page_time(page, pause->ts)), SECONDS(page, pause->ts),
	       pause->is_open ? "at least " : "", DURATION(pause->duration), pause->text);
}

static void put_peak(const struct page *page, const struct queue_summary *queue, bool is_visible)
{
	put_number(page, PHRASE("%s / %s",
				is_visible && queue->peak != UNKNOWN ? DIGITS(queue->peak) : "?",
				KNOWN(queue->depth)));
}

static bool has_qp_row(const struct page *page, size_t index)
{
	const struct qp_summary *qp = page->analysis->qps.at[index];

	return has_qp_failed(qp) || lane_of(qp);
}

static void put_qp(const struct page *page, size_t index)
{
	const struct qp_summary *qp = page->analysis->qps.at[index];

	markup(page->out,
	       "<tr class=\"{name}\"><td>{name}<td>{name}<td>{name}<td>{name}<td class=\"bad\">{name}",
	       has_qp_failed(qp) ? "has-failed" : "", QP_TITLE(qp), OWNER_NAME(page, qp->owner),
	       qp->qp_type == UNKNOWN ? "?" : NAMED(QPT, qp->qp_type),
	       page_format_peer(SCRATCH_TEXT, page, qp), qp->finding ? qp->finding->cause : "");
	put_traffic(page, &qp->traffic, qp);
	put_peak(page, &qp->send, qp->traffic.is_visible);
	if (qp->srq == UNKNOWN)
		put_peak(page, &qp->recv, qp->traffic.is_visible);
	else
		put_number(page, PHRASE("SRQ %u", qp->srq));
}

static void put_samples(const struct page *page, size_t index)
{
	const struct qp_summary *qp = page->analysis->sampled_qps.at[index];
	const struct qp_samples *samples = &qp->samples;

	markup(page->out, "<tr><td>{name}<td>{name}", QP_TITLE(qp), OWNER_NAME(page, qp->owner));
	put_number(page, DIGITS(samples->slots));
	put_number(page, samples->moved_ts ? SECONDS(page, samples->moved_ts) : "-");
	put_number(page, KNOWN(samples->outstanding));
	put_number(page, KNOWN(samples->unsignaled));
	put_number(page, KNOWN(unpolled_of(samples)));
	markup(page->out, "<td>{name}", samples->status ? NAMED(STATUS, samples->status) : "-");
}

static void put_srq(const struct page *page, size_t index)
{
	const struct srq_summary *srq = page->analysis->srqs.at[index];

	markup(page->out, "<tr><td>{name} SRQ {name}<td>{name}", srq->device, DIGITS(srq->srq),
	       OWNER_NAME(page, srq->owner));
	put_peak(page, &srq->recv, srq->recv.peak);
}

static void put_site(const struct page *page, size_t index)
{
	const struct site_summary *site = page->analysis->sites.at[index];

	markup(page->out, "<tr><td>{name}<td class=\"long\">{text}", OWNER_NAME(page, site->owner),
	       site->name ? site->frames[0] : "(no stack)");
	put_number(page, DIGITS(site->registered));
	put_number(page, DIGITS(site->peak));
	put_number(page, DIGITS(site->registered - site->deregistered));
	put_number(page, SIZE(site->live_bytes));
}

static void put_commands(const struct page *page, size_t index)
{
	const struct command_summary *kind = page->analysis->commands.at[index];

	markup(page->out, "<tr><td>{name}<td>{name}<td>{name}", OWNER_NAME(page, kind->owner),
	       kind->role, kind->kind);
	put_number(page, DIGITS(kind->count));
	put_number(page, SIZE(kind->bytes));
	put_number(page, kind->is_by_keys ? "?" : DIGITS(kind->failed));
	put_number(page, QUANTILE_TEXT(&kind->latency, 500));
	put_number(page, QUANTILE_TEXT(&kind->latency, 990));
	put_number(page, QUANTILE_TEXT(&kind->latency, 1000));
	put_number(page, QUANTILE_TEXT(&kind->in_host, 500));
	put_number(page, QUANTILE_TEXT(&kind->in_fabric, 500));
	put_number(page, QUANTILE_TEXT(&kind->in_target, 500));
}

static void put_slow_command(const struct page *page, size_t index)
{
	const struct slow_command *command = page->analysis->slowest.at[index];

	fputs("<tr><td class=\"n\">", page->out);
	page_put_link(page, lane_of(command->qp), command->ts, command->ts + command->latency,
		      SECONDS(page, command->ts));
	markup(page->out, "<td>{name}<td class=\"long\">{text}<td>{name}", command->qp->name,
	       format_command(SCRATCH_TEXT, command), command_outcome(command));
	put_number(page, DURATION(command->latency));
	put_number(page, PART_TEXT(command->in_host));
	put_number(page, PART_TEXT(command->in_fabric));
	put_number(page, PART_TEXT(command->in_target));
}

static void put_port(const struct page *page, size_t index)
{
	const struct port_summary *port = page->analysis->ports.at[index];
	const char *gains = port_format_gains(SCRATCH_TEXT, port->gained, PORT_TROUBLES);

	markup(page->out, "<tr><td>{name}<td>{name}<td class=\"long\">{text}",
	       format_port_name(SCRATCH_TEXT, page->analysis, port),
	       port->state == UNKNOWN ? "?" : NAMED(PORT, port->state),
	       *gains	     ? gains
	       : port->found ? "nothing"
			     : "not read");
}

static void put_moment(const struct page *page, size_t index)
{
	const struct moment *moment = page->analysis->connections.moments.at[index];

	markup(page->out,
	       "<tr data-time=\"{name}\" class=\"{name}\"><td class=\"n\">{name}<td>{name}{name}<td class=\"long\">{text}",
	       DIGITS(page_time(page, moment->ts)), moment->is_failure ? "bad" : "",
	       SECONDS(page, moment->ts), OWNER_NAME(page, moment->owner),
	       moment->qp_num == UNKNOWN ? "" : PHRASE(" QP %u", moment->qp_num), moment->text);
}

static void put_refusal(const struct page *page, size_t index)
{
	const struct refusal_summary *row = page->analysis->refusals.at[index];

	markup(page->out,
	       "<tr><td>{name}<td>{name}<td>{name}<td class=\"n\">{name}<td>{text}<td>{name}<td class=\"long\">{text}",
	       OWNER_NAME(page, row->owner), row->function, ERRNO_TEXT(row->error),
	       DIGITS(row->count), row->site ?: "-", row->has_recovered ? "yes" : "no",
	       row->fault ?: "");
}

void page_put_storage(const struct page *page)
{
	static const struct page_table commands = {
		"commands", "Storage commands",
		"Owner|End|Kind|#Count|#Bytes|#Failed|#p50|#p99|#Max|#Host, p50|#Fabric, p50|#Target, p50",
		put_commands, NULL
	};
	static const struct page_table slowest = {
		"slowest", "Slowest commands",
		"#Time|Queue|Command|Outcome|#Took|#Host|#Fabric|#Target", put_slow_command, NULL
	};
	const struct analysis *all = page->analysis;

	put_table(page, &commands, MIN(all->commands.count, ROWS_MAX), all->commands.count);
	put_table(page, &slowest, all->slowest.count, all->slowest.count);
}

void page_put_tables(const struct page *page)
{
	static const struct page_table owners = { "owners", "Traffic and latency by owner",
						  "Owner|#QPs|" TRAFFIC_HEADINGS, put_owner, NULL };
	static const struct page_table qps = { "qps", "Traffic and latency by QP",
					       "QP|Owner|Type|Peer|Cause|" TRAFFIC_HEADINGS
					       "|#Sends, peak / depth|#Receives, peak / depth",
					       put_qp, has_qp_row };
	static const struct page_table samples = {
		"samples", "Sampled queues, which their programs drive themselves",
		"QP|Owner|#Slots posted, at least|#Last progress|#Outstanding|#Unsignaled|#Unpolled|First error",
		put_samples, NULL
	};
	static const struct page_table srqs = { "srqs", "Shared receive queues",
						"SRQ|Owner|#Receives, peak / depth", put_srq,
						NULL };
	static const struct page_table sites = { "sites", "MRs by call site",
						 "Owner|Site|#Registered|#Peak|#Live|#Live bytes",
						 put_site, NULL };
	static const struct page_table moments = { "connections", "Connections and events",
						   "#Time|Owner|Event", put_moment, NULL };
	static const struct page_table processes = { "processes", "Processes",
						     "Process|Last seen|Stack", put_process, NULL };
	static const struct page_table pauses = { "pauses", "Pauses that are no finding",
						  "#Time|#Length|What", put_pause, NULL };
	static const struct page_table ports = { "ports", "Ports",
						 "Port|State|Error counters gained", put_port,
						 NULL };
	static const struct page_table refusals = { "refusals", "Refused calls",
						    "Owner|Call|Errno|#Count|Site|Recovered|Fault",
						    put_refusal, NULL };
	const struct analysis *all = page->analysis;
	size_t qp_rows = 0;

	for (size_t i = 0; i < all->qps.count; i++)
		qp_rows += has_qp_row(page, i);
	put_table(page, &processes, MIN(all->processes.count, ROWS_MAX), all->processes.count);
	put_table(page, &pauses, all->pauses.count, all->pauses.count + all->omitted_pauses);
	put_table(page, &refusals, MIN(all->refusals.count, ROWS_MAX), all->refusals.count);
	put_table(page, &owners, MIN(all->owners.count, ROWS_MAX), all->owners.count);
	put_table(page, &qps, qp_rows, all->qps.count + all->folded_qps);
	put_table(page, &samples, MIN(all->sampled_qps.count, ROWS_MAX), all->sampled_qps.count);
	put_table(page, &srqs, MIN(all->srqs.count, ROWS_MAX), all->srqs.count);
	put_table(page, &sites, MIN(all->sites.count, ROWS_MAX), all->sites.count);
	put_table(page, &ports, MIN(all->ports.count, ROWS_MAX), all->ports.count);
	put_table(page, &moments, all->connections.moments.count,
		  all->connections.moments.count + all->connections.omitted);
}
