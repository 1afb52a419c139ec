/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The report as one JSON object. What is unknown is left out, never given as 0. */
#include "analysis/model/facts.h"
#include "output/report.h"
#include "util/json.h"

static void put_known(struct json *json, const char *name, uint32_t value)
{
	if (value != UNKNOWN)
		json_uint(json, name, value);
}

static void put_time(struct json *json, const char *name, uint64_t ts)
{
	if (ts)
		json_uint(json, name, ts);
}

static void put_texts(struct json *json, const char *name, const char *const *texts, size_t count)
{
	json_open(json, name, '[');
	for (size_t i = 0; i < count; i++)
		json_text(json, NULL, texts[i]);
	json_close(json, ']');
}

#define PUT_OBJECTS_IF(name, list, put, condition)          \
	do {                                                \
		json_open(json, name, '[');                 \
		for (size_t i = 0; i < (list).count; i++) { \
			if (!(condition))                   \
				continue;                   \
			json_open(json, NULL, '{');         \
			put(json, (list).at[i]);            \
			json_close(json, '}');              \
		}                                           \
		json_close(json, ']');                      \
	} while (0)
#define PUT_OBJECTS(name, list, put) PUT_OBJECTS_IF(name, list, put, true)

static void put_identity(struct json *json, const struct owner_summary *owner)
{
	json_text(json, "host", owner->host->name);
	json_text(json, "owner", owner->name);
	json_uint(json, "pid", owner->pid);
	put_known(json, "rank", owner->rank);
}

static void put_ending(struct json *json, const struct owner_summary *process)
{
	put_known(json, "exit_code", process->exit_code);
	put_known(json, "signal", process->signal);
}

static void put_consequence(struct json *json, const struct consequence *consequence)
{
	const struct finding *first = consequence->first;

	json_text(json, "cause", first->cause);
	json_uint(json, "count", consequence->count);
	json_text(json, "relation", first->relation);
	json_text(json, "follows", first->explainer->cause);
	json_uint(json, "ts", first->ts);
	put_identity(json, first->owner);
	json_text(json, "text", first->text);
}

static void put_finding(struct json *json, const struct finding *finding)
{
	json_text(json, "cause", finding->cause);
	json_text(json, "certainty", finding->is_observed ? "observed" : "inferred");
	json_text(json, "severity", severity_name(finding->severity));
	json_text(json, "text", finding->text);
	json_uint(json, "ts", finding->ts);
	put_identity(json, finding->owner);
	if (finding->culprit) {
		json_open(json, "culprit", '{');
		put_identity(json, finding->culprit);
		put_ending(json, finding->culprit);
		json_close(json, '}');
	}
	if (finding->suspects.count)
		PUT_OBJECTS("suspects", finding->suspects, put_identity);
	put_time(json, "lost_ns", finding->lost_ns);
	put_time(json, "saving_ns", finding->saving_ns);
	put_time(json, "recovered_ts", finding->recovered_ts);
	if (finding->is_ongoing)
		json_bool(json, "ongoing", true);
	json_text(json, "device", finding->device);
	put_known(json, "qp_num", finding->qp_num);
	json_text(json, "name", finding->qp_name);
	json_text(json, "site", finding->site);
	json_text(json, "request", finding->request);
	put_time(json, "request_ts", finding->request_ts);
	json_text(json, "key", finding->key);
	json_text(json, "result", finding->result);
	put_texts(json, "evidence", finding->evidence, finding->evidence_count);
	json_text(json, "advice", finding->advice);
	json_uint(json, "flushes", finding->flushes);
	json_uint(json, "count", finding->count);
	json_uint(json, "last_ts", finding->last_ts);
	PUT_OBJECTS("explains", finding->consequences, put_consequence);
}

static void put_distribution(struct json *json, const struct histogram *latency)
{
	json_uint(json, "min_ns", latency->min);
	json_uint(json, "mean_ns", latency->sum / latency->count);
	json_uint(json, "p50_ns", histogram_quantile(latency, 500));
	json_uint(json, "p99_ns", histogram_quantile(latency, 990));
	json_uint(json, "p999_ns", histogram_quantile(latency, 999));
	json_open(json, "histogram", '[');
	for (unsigned int octave = 0; octave < HISTOGRAM_OCTAVES; octave++) {
		uint64_t count = histogram_octave(latency, octave);

		if (!count)
			continue;
		json_open(json, NULL, '{');
		json_uint(json, "from_ns", octave ? 1ull << octave : 0);
		json_uint(json, "count", count);
		json_close(json, '}');
	}
	json_close(json, ']');
}

/* `longest` may be a wait that has not ended, and so is in no histogram. */
static void put_waits(struct json *json, const char *name, const struct histogram *latency,
		      uint64_t longest)
{
	if (!latency->count && !longest)
		return;
	json_open(json, name, '{');
	json_uint(json, "count", latency->count);
	json_uint(json, "uncertain", latency->uncertain);
	json_uint(json, "max_ns", longest);
	if (latency->count)
		put_distribution(json, latency);
	json_close(json, '}');
}

static void put_latency(struct json *json, const char *name, const struct histogram *latency)
{
	put_waits(json, name, latency, latency->max);
}

static void put_amount(struct json *json, const char *name, struct amount amount)
{
	if (amount.bytes || !amount.is_lower_bound)
		json_uint(json, name, amount.bytes);
}

static void put_traffic(struct json *json, const struct traffic *traffic)
{
	json_bool(json, "visible", traffic->is_visible);
	put_amount(json, "out_bytes", amount_out(traffic));
	json_bool(json, "out_complete", !amount_out(traffic).is_lower_bound);
	put_amount(json, "in_bytes", amount_in(traffic));
	json_bool(json, "in_complete", !amount_in(traffic).is_lower_bound);
	put_amount(json, "peer_write_bytes",
		   (struct amount){ traffic->peer_write_bytes, traffic->lacks_peer_writes });
	put_amount(json, "peer_read_bytes",
		   (struct amount){ traffic->peer_read_bytes, traffic->lacks_peer_reads });
	if (!traffic->is_visible)
		return;
	json_uint(json, "sends", traffic->sends);
	put_amount(json, "receives", (struct amount){ traffic->receives, traffic->lacks_receives });
	json_uint(json, "completions", traffic->completions);
	json_uint(json, "send_bytes", traffic->send_bytes);
	json_uint(json, "recv_bytes", traffic->recv_bytes);
	json_uint(json, "rdma_write_bytes", traffic->rdma_write_bytes);
	json_uint(json, "rdma_read_bytes", traffic->rdma_read_bytes);
	json_uint(json, "total_bytes", traffic_bytes(traffic));
	json_uint(json, "unmoved_bytes", traffic->unmoved_bytes);
	json_uint(json, "errors", traffic->errors);
	json_uint(json, "flushes", traffic->flushes);
	json_uint(json, "refused", traffic->refused);
	json_uint(json, "unmatched", traffic->unmatched);
	put_latency(json, "latency", &traffic->latency);
}

static void put_control_time(struct json *json, const struct control_time *call)
{
	json_text(json, "function", call->function);
	json_text(json, "site", call->site);
	json_uint(json, "count", call->count);
	json_uint(json, "ns", call->ns);
}

static void put_budget(struct json *json, const struct time_budget *time)
{
	if (!time->total_ns)
		return;
	json_open(json, "time", '{');
	json_uint(json, "total_ns", time->total_ns);
	for (enum time_part part = 0; part < TIME_PART_COUNT; part++)
		json_uint(json, PHRASE("%s_ns", time_part_names[part]), time->ns[part]);
	json_open(json, "waited_for", '[');
	for (size_t i = 0; i < WAITED_FOR_KEPT && time->waited_for[i].ns; i++) {
		json_open(json, NULL, '{');
		put_identity(json, time->waited_for[i].owner);
		json_uint(json, "ns", time->waited_for[i].ns);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_uint(json, "cost_others_ns", time->cost_others_ns);
	PUT_OBJECTS("control", time->calls, put_control_time);
	if (time->is_approximate)
		json_bool(json, "approximate", true);
	json_close(json, '}');
}

static void put_owner(struct json *json, const struct owner_summary *owner)
{
	put_identity(json, owner);
	json_uint(json, "qps", owner->qps);
	put_traffic(json, &owner->traffic);
	put_budget(json, &owner->time);
}

static void put_queue(struct json *json, const char *name, const struct queue_summary *queue)
{
	json_open(json, name, '{');
	put_known(json, "depth", queue->depth);
	put_known(json, "peak", queue->peak);
	put_known(json, "outstanding", queue->outstanding);
	put_known(json, "unsignaled", queue->unsignaled);
	put_time(json, "oldest_ts", queue->outstanding ? queue->oldest_ts : 0);
	json_close(json, '}');
}

static void put_cq_samples(struct json *json, const char *name, const struct cq_samples *samples)
{
	if (!samples || !samples->ts)
		return;
	json_open(json, name, '{');
	json_uint(json, "cq", samples->cq);
	json_uint(json, "completions", samples->completions);
	put_known(json, "unpolled", samples->unpolled);
	json_close(json, '}');
}

static void put_samples(struct json *json, const struct qp_samples *samples)
{
	json_open(json, "sampled", '{');
	json_uint(json, "ts", samples->ts);
	put_time(json, "progress_ts", samples->moved_ts);
	json_uint(json, "slots_posted", samples->slots);
	if (samples->has_receives)
		json_uint(json, "receives_posted", samples->receives);
	put_known(json, "outstanding", samples->outstanding);
	put_known(json, "unsignaled", samples->unsignaled);
	if (samples->status)
		json_text(json, "error", NAMED(STATUS, samples->status));
	put_cq_samples(json, "send_cq", samples->send_cq);
	put_cq_samples(json, "recv_cq", samples->recv_cq);
	json_close(json, '}');
}

static void put_end(struct json *json, const struct qp_summary *qp)
{
	put_identity(json, qp->owner);
	json_text(json, "device", qp->device);
	json_uint(json, "qp_num", qp->qp_num);
}

static void put_peer(struct json *json, const struct qp_summary *qp)
{
	if (!qp->peer)
		return;
	json_open(json, "peer", '{');
	put_end(json, qp->peer);
	json_close(json, '}');
}

static void put_flow(struct json *json, const struct qp_summary *qp)
{
	const struct flow *flow = &qp->flow;

	put_end(json, qp);
	put_peer(json, qp);
	json_uint(json, "bytes", flow->bytes);
	json_uint(json, "requests", flow->requests);
	json_uint(json, "total_ns", flow->total_ns);
	json_number(json, "bytes_per_second", "%.0f",
		    1e9 * (double)flow->bytes / (double)flow->total_ns);
	json_open(json, "limited_by", '{');
	for (enum flow_limit limit = 0; limit < LIMIT_COUNT; limit++)
		json_uint(json, PHRASE("%s_ns", limit_names[limit]), flow->ns[limit]);
	json_close(json, '}');
	if (qp->is_followed)
		json_bool(json, "times_approximate", true);
}

static void put_qp(struct json *json, const struct qp_summary *qp)
{
	put_end(json, qp);
	json_text(json, "name", qp->name);
	json_text(json, "peer_address", qp->peer_address);
	json_text(json, "side", side_name(qp->side));
	json_text(json, "qp_type", ibtap_value_name(IBTAP_NAMES_QPT, qp->qp_type));
	json_text(json, "state", ibtap_value_name(IBTAP_NAMES_QPS, qp->state));
	put_known(json, "dest_qp_num", qp->dest_qp_num);
	put_known(json, "srq", qp->srq);
	put_time(json, "created_ts", qp->created_ts);
	put_time(json, "destroyed_ts", qp->destroyed_ts);
	put_peer(json, qp);
	if (qp->is_peer_ambiguous)
		json_bool(json, "peer_ambiguous", true);
	if (qp->is_followed)
		json_bool(json, "times_approximate", true);
	if (qp->messages.is_known) {
		json_open(json, "messages", '{');
		json_uint(json, "posted", qp->messages.posted);
		json_uint(json, "arrived", qp->messages.arrived);
		json_uint(json, "polled", qp->messages.polled);
		json_close(json, '}');
	}
	if (qp->samples.ts)
		put_samples(json, &qp->samples);
	put_traffic(json, &qp->traffic);
	if (qp->traffic.is_visible) {
		put_queue(json, "send_queue", &qp->send);
		if (qp->srq == UNKNOWN)
			put_queue(json, "recv_queue", &qp->recv);
	}
}

static void put_commands(struct json *json, const struct command_summary *commands)
{
	put_identity(json, commands->owner);
	json_text(json, "role", commands->role);
	json_text(json, "kind", commands->kind);
	json_bool(json, "by_keys", commands->is_by_keys);
	json_uint(json, "count", commands->count);
	json_uint(json, "bytes", commands->bytes);
	if (!commands->is_by_keys)
		json_uint(json, "failed", commands->failed);
	json_uint(json, "cancelled", commands->cancelled);
	json_uint(json, "outstanding", commands->outstanding);
	json_uint(json, "retried", commands->retried);
	put_waits(json, "latency", &commands->latency, longest_wait_of(commands));
	put_latency(json, "in_host", &commands->in_host);
	put_latency(json, "in_fabric", &commands->in_fabric);
	put_latency(json, "in_target", &commands->in_target);
}

static void put_part(struct json *json, const char *name, uint64_t ns)
{
	if (ns != NO_TIME)
		json_uint(json, name, ns);
}

static void put_slow_command(struct json *json, const struct slow_command *command)
{
	put_identity(json, command->kind->owner);
	json_text(json, "device", command->qp->device);
	json_uint(json, "qp_num", command->qp->qp_num);
	json_text(json, "name", command->qp->name);
	json_text(json, "kind", command->kind->kind);
	put_known(json, "id", command->id);
	put_known(json, "nsid", command->nsid);
	if (command->has_lba)
		json_uint(json, "lba", command->lba);
	json_uint(json, "bytes", command->bytes);
	json_text(json, "outcome", command_outcome(command));
	json_uint(json, "tries", command->retries + 1);
	json_bool(json, "older_than_recording", command->is_older);
	json_uint(json, "ts", command->ts);
	json_uint(json, "latency_ns", command->latency);
	put_part(json, "in_host_ns", command->in_host);
	put_part(json, "in_fabric_ns", command->in_fabric);
	put_part(json, "in_target_ns", command->in_target);
}

static void put_path(struct json *json, const struct path_summary *path)
{
	json_text(json, "host", path->host->name);
	json_text(json, "disk", path->disk);
	json_uint(json, "controller", path->controller);
	json_uint(json, "nsid", path->nsid);
	json_text(json, "address", path->address);
	json_text(json, "state", path->state);
	json_text(json, "ana_state", path->ana_state);
	json_uint(json, "count", path->count);
	json_uint(json, "bytes", path->bytes);
	put_latency(json, "latency", &path->latency);
	json_uint(json, "failovers", path->failovers);
	if (path->failovers)
		json_uint(json, "failover_ns", path->longest_failover);
}

static void put_port(struct json *json, const struct port_summary *port)
{
	json_text(json, "host", port->host->name);
	json_text(json, "device", port->device);
	json_uint(json, "port", port->port);
	json_text(json, "state", ibtap_value_name(IBTAP_NAMES_PORT, port->state));
	json_uint(json, "downs", port->downs);
	port_put_gains(json, port->found, port->stuck, port->gained);
}

static void put_device(struct json *json, const struct port_summary *port)
{
	const struct ibtap_port_facts_record *known = &port->facts;

#define PUT_FACT(name, field)                    \
	if (IBTAP_HAS(known, port_facts, field)) \
	json_uint(json, name, known->field)
	json_text(json, "host", port->host->name);
	json_text(json, "device", port->device);
	json_uint(json, "port", port->port);
	put_amount(json, "out_bytes", port->out);
	put_amount(json, "in_bytes", port->in);
	PUT_FACT("rate_mbps", rate_mbps);
	put_known(json, "mtu", port->active_mtu ?: UNKNOWN);
	PUT_FACT("netdev_mtu", netdev_mtu);
	put_known(json, "path_mtu", port->path_mtu);
	PUT_FACT("pcie_width", pcie_width);
	PUT_FACT("pcie_max_width", pcie_max_width);
	PUT_FACT("pcie_mts", pcie_mts);
	PUT_FACT("pcie_max_mts", pcie_max_mts);
	PUT_FACT("numa_node", numa_node);
#undef PUT_FACT
	json_open(json, "cpu_nodes", '[');
	for (uint64_t nodes = port->cpu_nodes; nodes; nodes &= nodes - 1)
		json_uint(json, NULL, __builtin_ctzll(nodes));
	json_close(json, ']');
	put_known(json, "traffic_class", traffic_class_of(port));
	json_text(json, "firmware", FACT_TEXT(FACT_FIRMWARE, port));
	json_text(json, "driver", port->driver);
	json_text(json, "driver_version", FACT_TEXT(FACT_DRIVER, port));
	if (IBTAP_HAS(known, port_facts, has_peer_memory))
		json_bool(json, "peer_memory", known->has_peer_memory);
}

static void put_refusal(struct json *json, const struct refusal_summary *refusal)
{
	put_identity(json, refusal->owner);
	json_text(json, "device", refusal->device);
	json_text(json, "function", refusal->function);
	json_int(json, "errno", refusal->error);
	json_text(json, "error", ERRNO_TEXT(refusal->error));
	json_text(json, "site", refusal->site);
	json_uint(json, "count", refusal->count);
	json_text(json, "argument", refusal->argument);
	json_text(json, "text", refusal->fault);
	json_bool(json, "recovered", refusal->has_recovered);
	json_uint(json, "ts", refusal->ts);
	json_uint(json, "last_ts", refusal->last_ts);
}

static void put_process(struct json *json, const struct owner_summary *process)
{
	put_identity(json, process);
	json_text(json, "state", process->state);
	if (process->has_outlived_recording)
		json_bool(json, "recording_ended_early", true);
	put_ending(json, process);
	json_text(json, "stack", process->stack);
}

static void put_stack_group(struct json *json, const struct stack_group *group)
{
	json_uint(json, "count", group->count);
	json_text(json, "processes", group->processes);
	json_text(json, "stack", group->stack);
}

static void put_pause(struct json *json, const struct finding *pause)
{
	json_uint(json, "ts", pause->ts);
	json_uint(json, "duration_ns", pause->lost_ns);
	json_bool(json, "ongoing", pause->is_ongoing);
	json_text(json, "text", pause->text);
}

static void put_unrecorded_peer(struct json *json, const struct unrecorded_peer *peer)
{
	json_text(json, "address", peer->address);
	json_text(json, "host", peer->host ? peer->host->name : NULL);
	json_text(json, "device", peer->device);
	json_uint(json, "qps", peer->qps);
}

static void put_srq(struct json *json, const struct srq_summary *srq)
{
	put_identity(json, srq->owner);
	json_text(json, "device", srq->device);
	json_uint(json, "srq", srq->srq);
	put_queue(json, "recv_queue", &srq->recv);
}

static void put_site(struct json *json, const struct site_summary *site)
{
	put_identity(json, site->owner);
	json_text(json, "site", site->name);
	put_texts(json, "stack", site->frames, site->frame_count);
	json_uint(json, "registered", site->registered);
	json_uint(json, "deregistered", site->deregistered);
	json_uint(json, "peak", site->peak);
	json_uint(json, "live", site->registered - site->deregistered);
	json_uint(json, "live_bytes", site->live_bytes);
}

static void put_moment(struct json *json, const struct moment *moment)
{
	json_uint(json, "ts", moment->ts);
	put_identity(json, moment->owner);
	json_text(json, "device", moment->device);
	put_known(json, "qp_num", moment->qp_num);
	json_bool(json, "failure", moment->is_failure);
	json_text(json, "text", moment->text);
}

static void put_notice(struct json *json, const struct notice_summary *notice)
{
	json_uint(json, "ts", notice->ts);
	json_text(json, "kind", NAMED(NOTICE, notice->kind));
	json_text(json, "text", notice->text);
	json_uint(json, "count", notice->count);
}

static void put_file(struct json *json, const struct file_summary *file)
{
	json_text(json, "path", file->path);
	json_text(json, "host", file->host->name);
	json_uint(json, "events", file->events);
	json_uint(json, "offset_ns", file->offset);
	json_text(json, "problem", file->problem);
}

static void put_host(struct json *json, const struct host_summary *host)
{
	json_text(json, "host", host->name);
	json_int(json, "clock_correction_ns", host->correction);
	if (host->is_bounded)
		json_uint(json, "clock_error_ns", host->error);
}

static void put_words(struct json *json, const char *name, const struct words *words)
{
	put_texts(json, name, (const char *const *)words->at, words->count);
}

static void put_runs(struct json *json, const struct file_choice *choice)
{
	if (choice->chosen != ALL_RUNS)
		json_uint(json, "run", choice->chosen);
	json_open(json, "runs", '[');
	for (size_t i = 0; i < choice->run_count; i++) {
		const struct run *run = &choice->runs[i];

		json_open(json, NULL, '{');
		json_uint(json, "run", i + 1);
		json_text(json, "started", format_date(SCRATCH_TEXT, run->start_realtime));
		put_words(json, "files", &run->paths);
		if (!run->is_unreadable) {
			json_uint(json, "findings", run->findings);
			put_words(json, "causes", &run->causes);
		}
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_unreadable_files(struct json *json, const struct analysis *analysis)
{
	json_open(json, "unreadable_files", '[');
	for (size_t i = 0; i < count_unreadable_files(analysis); i++) {
		json_open(json, NULL, '{');
		json_text(json, "path", analysis->choice->unreadable.paths.at[i]);
		json_text(json, "problem", analysis->choice->unreadable.problems.at[i]);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void report_json(const struct analysis *analysis, uint32_t qp_num)
{
	struct json *json = &(struct json){ .out = stdout };

	json_open(json, NULL, '{');
	PUT_OBJECTS_IF("findings", analysis->findings, put_finding,
		       finding_concerns(analysis, analysis->findings.at[i], qp_num));
	json_uint(json, "events", analysis->events);
	json_uint(json, "lost", analysis->lost);
	json_uint(json, "skipped", analysis->skipped);
	put_time(json, "first_ts", analysis->first_ts);
	put_time(json, "last_ts", analysis->last_ts);
	json_open(json, "total", '{');
	put_traffic(json, &analysis->total);
	json_close(json, '}');
	PUT_OBJECTS("owners", analysis->owners, put_owner);
	PUT_OBJECTS_IF("qps", analysis->qps, put_qp,
		       qp_num == UNKNOWN || analysis->qps.at[i]->qp_num == qp_num);
	PUT_OBJECTS_IF("flows", analysis->flows, put_flow,
		       qp_num == UNKNOWN || analysis->flows.at[i]->qp_num == qp_num);
	PUT_OBJECTS("devices", analysis->ports, put_device);
	PUT_OBJECTS("commands", analysis->commands, put_commands);
	PUT_OBJECTS("slowest_commands", analysis->slowest, put_slow_command);
	PUT_OBJECTS("paths", analysis->paths, put_path);
	PUT_OBJECTS("ports", analysis->ports, put_port);
	PUT_OBJECTS("refusals", analysis->refusals, put_refusal);
	PUT_OBJECTS("processes", analysis->processes, put_process);
	PUT_OBJECTS("stacks", analysis->stacks, put_stack_group);
	PUT_OBJECTS("pauses", analysis->pauses, put_pause);
	PUT_OBJECTS("unrecorded_peers", analysis->unrecorded_peers, put_unrecorded_peer);
	json_text(json, "missing_ranks", analysis->missing_ranks);
	PUT_OBJECTS("srqs", analysis->srqs, put_srq);
	PUT_OBJECTS("mr_sites", analysis->sites, put_site);
	PUT_OBJECTS("connections", analysis->connections.moments, put_moment);
	if (qp_num != UNKNOWN)
		PUT_OBJECTS("story", analysis->story.moments, put_moment);
	PUT_OBJECTS("notices", analysis->notices, put_notice);
	PUT_OBJECTS("files", analysis->files, put_file);
	put_unreadable_files(json, analysis);
	if (has_several_runs(analysis))
		put_runs(json, analysis->choice);
	PUT_OBJECTS("hosts", analysis->hosts, put_host);
	json_open(json, "omitted", '{');
	json_uint(json, "findings", analysis->omitted_findings);
	json_uint(json, "qps", analysis->folded_qps);
	json_uint(json, "connections", analysis->connections.omitted);
	json_uint(json, "story", analysis->story.omitted);
	json_uint(json, "notices", analysis->omitted_notices);
	json_uint(json, "refusals", analysis->omitted_refusals);
	json_uint(json, "pauses", analysis->omitted_pauses);
	json_close(json, '}');
	json_close(json, '}');
	putchar('\n');
}
