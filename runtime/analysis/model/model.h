/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The objects that a trace describes, as they stand at one moment of the replay. */
#ifndef IBTAP_ANALYSIS_MODEL_MODEL_H
#define IBTAP_ANALYSIS_MODEL_MODEL_H

#include "analysis/model/results.h"
#include "analysis/model/accounts.h"
#include "analysis/model/calls.h"
#include "analysis/model/events.h"
#include "analysis/model/activity.h"
#include "analysis/model/memory.h"
#include "analysis/model/requests.h"
#include "analysis/model/storage.h"
#include "analysis/model/thresholds.h"
#include "util/hash.h"
#include "util/heap.h"
#include "trace/words.h"
#include "trace/meaning.h"
#include "trace/transport.h"

#define FIELD_OR(record, layout, field, otherwise) \
	(IBTAP_HAS(record, layout, field) ? (record)->field : (otherwise))
#define FIELD(record, layout, field) FIELD_OR(record, layout, field, UNKNOWN)
/* An object's address, as the scope of the ids that hold within it. */
#define SCOPE(object) ((uint64_t)(uintptr_t)(object))

enum {
	KEY_HISTORY = 1 << 16, /* closed keys that are remembered, of each kind */
	LANDMARKS = 32,
};

/* Per IBTAP_RING_*, a span that covers every loss. `epoch` is the model's at the latest of data. */
struct gaps {
	uint64_t from[2], to[2], epoch;
};

struct host {
	struct host_summary summary;
	uint64_t wall_offset; /* wall clock minus trace clock */
	uint64_t last_ts;
	uint64_t clock_error; /* the model's */
	bool is_only_host;
	struct gaps gaps[2]; /* by side */
	unsigned int hidden; /* on its kernel side: enum visible */
	bool probes_are_off; /* in its kernel, as of now */
	bool has_traffic;
	uint64_t first_kernel_poll_ts;
	uint64_t capture_end_ts; /* once its kernel side has stopped recording; else 0 */
	struct device *latest_device;
	LIST_OF(struct clock_link) clock_links;
	LIST_OF(struct log_line) log; /* in order of time */
};

struct device {
	struct host *host;
	ibtap_name raw_name;
	const char *name;
	enum driver driver;
	bool is_software, is_ethernet, is_uncovered, has_kernel_events;
	uint32_t active_mtu;
	uint32_t lid; /* of its latest port; 0 if that is not known */
	uint64_t removed_ts, port_down_ts;
	struct ibtap_limits_record limits; /* all 0 if the trace lacks them */
	LIST_OF(struct gid_entry) gids;
	LIST_OF(struct port) ports;
	LIST_OF(struct qp) qps;
	uint64_t fold_number;  /* of the latest fold that has pruned its list */
	unsigned int watchers; /* while a listener counts itself here, it gets each EVENT_ANSWER */
};

/* The signaled sends of a port's QPs that have completed. */
struct answers {
	uint64_t count, bytes, ns;
	/* Those of storage, and the most packets that its commands can have taken. */
	uint64_t storage_count, storage_ns, storage_packets;
};

/* Which way the data goes. */
enum direction {
	OUTWARD,
	INWARD,
	DIRECTIONS
};

struct port {
	struct port_summary summary;
	struct device *device;
	uint64_t values[PORT_COUNTERS];
	/* By enum port_topic. */
	uint32_t topics; /* a bit for each that is counted */
	uint64_t gained[PORT_TOPICS], gained_ts[PORT_TOPICS];
	uint64_t down_ts, up_ts; /* of the latest change; it is down if down_ts is the later */
	/* The time between two readings. It is announced once the later one's records are over. */
	struct port_interval {
		uint64_t from, to, gained[PORT_TOPICS];
		struct answers answers;
	} interval;
	struct answers answers; /* since then */
	/* Of the flows that have been closed: the bytes out and in, and those of the largest. */
	uint64_t load[DIRECTIONS], largest_flow;
	struct span load_span;
};

/* A process, or a kernel module. */
struct owner {
	struct owner_summary summary;
	struct host *host;
	struct gaps gaps;
	bool is_preloaded;
	unsigned int hidden; /* enum visible */
	uint32_t mr_rights;  /* the access flags of all its MRs together */
	uint64_t first_ts, exit_ts;
	uint64_t unrecorded_ts; /* when its recording ended, if it lived on; else 0 */
	uint64_t work;		/* completions and deregistrations so far */
	uint64_t live_qps;
	LIST_OF(struct qp) qps;
	LIST_OF(struct cq) cqs;
	uint64_t fold_number;	    /* likewise */
	uint64_t folded_success_ts; /* the latest of its folded QPs */
	struct held *newest_held;
	uint64_t held[HELD_KINDS];
	uint64_t endings;	 /* of its objects and connections so far */
	bool is_key_use_watched; /* a listener wants EVENT_KEY_USED */
	struct activity activity;
	struct account account;
	struct owned_memory memory;
};

struct site {
	struct site_summary summary;
	struct owner *owner;
	const struct device *device;
};

struct key_history {
	struct key *oldest, *newest;
	size_t count;
	bool has_forgotten;
};

/* The latest reading of a count that wraps round. */
struct wrapping_count {
	uint32_t value;
	bool is_from_program; /* and not from the puller */
};

struct channel {
	uint64_t wait_ts, woken_ts; /* of the latest wait; woken_ts is 0 while it lasts */
	uint32_t tid;
	struct cq *latest_cq; /* that of the latest event, or else the first to be armed */
};

/* Of a QP or a CQ; see folding.c. */
struct fold_marks {
	bool is_folding;
	uint64_t keepers; /* see keep_qp() */
};

struct cq {
	struct owner *owner;
	struct device *device;
	struct cq *twin; /* the same CQ, as the user side knows it */
	uint32_t id, size, qp_num;
	uint64_t due; /* completions that posted requests will bring, and nobody has polled */
	uint64_t peak_due, peak_ts, polled_ts;
	/* Empty polls come as a count: the latest were somewhere between these times. */
	uint64_t empty_from, empty_ts;
	struct channel *channel;
	uint64_t notify_ts; /* of the latest arming or event */
	uint64_t event_ts;
	uint64_t due_when_armed; /* of those that were due then, how many are still unpolled */
	bool is_armed, is_solicited_only;
	bool serves_connections, is_gone;
	bool has_failed_qp; /* so what is due may never come */
	LIST_OF(struct srq) xrc_srqs;
	struct cq_samples samples;
	struct wrapping_count produced;
	/* By samples: how many were polled, and since when the next has been there; or 0. */
	uint64_t taken, unpolled_ts;
	struct attachment *attachments;
	struct fold_marks marks;
};

/* Where a QP's messages land: its own receive queue, or an SRQ. */
struct inbox {
	struct queue queue;
	struct queue_summary *summary;
	uint32_t max_sge;
	uint64_t largest; /* the longest receive ever posted */
	uint64_t demand;  /* messages that traced peers have posted towards it */
	uint64_t last_post_ts, refill_ts;
	bool is_starving;
};

struct srq {
	struct srq_summary summary;
	struct inbox inbox;
	struct owner *owner;
	uint32_t limit;
	uint64_t epoch;
	bool is_destroyed;
	LIST_OF(struct qp) qps;
};

/* A connected QP's attributes. */
struct path {
	uint32_t mtu, access, rq_psn, sq_psn, timeout, retry_cnt, rnr_retry, min_rnr_timer;
	uint32_t max_rd_atomic, max_dest_rd_atomic, gid_index, gid_type, qkey, traffic_class;
	bool has_sgid;
	struct address to;
	ibtap_gid sgid;
	char netdev[IBTAP_NAME_SIZE + 1];
	struct ibtap_endpoint endpoint; /* the peer's, on iWARP */
};

/* Times that both ends of a connection can compare, to check their clocks. */
struct landmarks {
	uint64_t sent[LANDMARKS], received[LANDMARKS];
	uint64_t first_success_ts;
};

/* What first closed a QP. An error closes none. */
struct qp_end {
	uint64_t ts; /* 0 while it is open */
	enum qp_ending {
		END_NONE,
		/* The flushes that follow these three were asked for. */
		END_SHUT_DOWN,	  /* as by a move to ERR, or by its peer's disconnect */
		END_DISCONNECTED, /* by its own rdma_disconnect */
		END_CUT_OFF,	  /* it was disconnected before either end was seen to close */
		END_DISCONNECTED_AFTER_ERROR,
		END_DESTROYED, /* or reset, or rejected after an error */
		END_REPLACED,  /* known only from the reuse of its number */
		END_BY_KERNEL, /* destroyed, and not by its program */
		END_WITH_PROCESS,
	} how;
	const char *text; /* "was destroyed" */
};

struct qp {
	struct qp_summary summary;
	struct owner *owner, *former_owner;
	struct device *device;
	const struct transport *transport;
	uint64_t epoch;
	struct input *input, *former_input; /* of its traffic */
	const struct input *described_in;
	struct queue sends;
	struct queue recent;	  /* completed, as far as order can tell after a gap */
	struct queue unconfirmed; /* they succeeded here, but the peer may have refused them */
	struct inbox own_inbox, *inbox;
	struct srq *srq;
	struct cq *send_cq, *recv_cq;
	uint32_t pd, signals_all, max_send_sge, max_inline, asked_inline;
	uint32_t run, good_lkey;
	uint64_t fence_serial;	 /* its `sends.posted` at the latest request with a fence */
	struct port *port;	 /* NULL until it is needed; see port_of_qp */
	struct storage *storage; /* NULL unless a known kernel user owns it */
	struct ibtap_endpoint cm_peer;
	uint64_t messages, messages_arrived, messages_received, due_receives;
	uint64_t message_ts, received_ts; /* of the latest */
	uint64_t awaited_ts;   /* of the latest that came while its owner posted nothing */
	uint64_t unpolled_ts;  /* since when its peer has had some message to poll */
	bool has_spoken_first; /* its first message came before its peer's */
	struct progress progress;
	struct flow_account flow;
	uint64_t successes, success_ts, send_completion_ts;
	uint64_t longest_success;		  /* of its sends, in bytes */
	uint64_t written_to_peer, read_from_peer; /* bytes, since its latest reset */
	/* Bytes that its peer wrote and read, going by this end's completions and commands. */
	uint64_t known_written, known_read;
	uint32_t former_rights; /* of its peers to write and read, before its resets */

	struct path path;
	uint64_t state_ts, connected_ts;
	const struct site *state_site;
	struct qp *peer;
	unsigned int tied_fit; /* how well the several QPs fit that could each be its peer; or 0 */
	struct qp *claimant;   /* it names this QP as its peer, and this one does not name it */
	bool is_peer_assumed;  /* no address proves it */
	struct landmarks *landmarks;
	const struct destination *linked; /* the latest whose process has joined its group */
	struct aim *aim;		  /* NULL until a request names a destination */
	struct wrapping_count slots_posted, receives_posted;

	int64_t first_sizes[2], latest_size; /* see weight_of() in pace.c */

	struct qp_end end, peer_end;
	bool has_failed; /* it has had an error or a flush */
	bool has_sampled_error, has_signaled;
	bool is_send_queue_broken; /* a send has failed, and no later one can move */
	bool is_only_inspected;
	bool is_counted;     /* among its owner's QPs, as it was folded while idle and came back */
	uint64_t end_number; /* its place among the QPs that have been destroyed, from 1; or 0 */
	uint64_t events_at_fold;
	struct attachment *attachments;
	struct fold_marks marks;
};

/* A trace file. One file of a recording stands for the others, in all but their summaries. */
struct input {
	struct input *first_part;
	struct host *host;
	struct file_summary summary;
	uint64_t start_ts, end_ts;
	struct gaps gaps[2]; /* by side: those of its host's that are in this recording */
	bool is_read;
	uint64_t pid_namespace;
	bool is_inspection, has_capture_ended;
	unsigned int hidden; /* of its programs: enum visible */
	bool is_control_only;
	bool has_ended_early; /* on purpose, while its programs went on */
	LIST_OF(struct owner) processes;
};

struct model {
	struct analysis result;
	struct analysis_options options;
	struct arena arena;
	struct ibtap_reader *reader;
	struct input *inputs, *input;	/* all, and the first part of that of the current record */
	unsigned int input_count, file; /* the latter is the index of the current record's */
	uint64_t now;
	uint64_t epoch;	      /* rises with each loss of data */
	struct heap holes;    /* those that have yet to begin */
	uint64_t clock_error; /* between hosts */
	uint32_t lid_bits;    /* of all known LIDs together */
	bool is_surveying;    /* this pass only measures the clocks */

	struct hash hosts, clock_links;
	struct hash devices, owners, qps, cqs, srqs, channels, addresses, unpaired, endpoints;
	struct hash handles, destinations, xrc_srqs, xrc_uses;
	struct hash keys, remote_keys, sites, cm_ids;
	struct hash spaces;   /* those that are no process's */
	uint64_t accesses[2]; /* in flight; by whether they are of receives */
	struct hash holdings, callers;
	TAILQ_HEAD(, caller) all_callers;
	struct hash kin; /* see groups.c */
	LIST_OF(struct owner) new_ranks;
	struct commands commands;
	LIST_OF(struct qp) storage_qps; /* the destroyed ones go from time to time */
	LIST_OF(struct group) groups;
	LIST_OF(struct owner) processes; /* all that have a group */
	LIST_OF(struct cq) all_cqs;
	LIST_OF(struct srq) all_srqs;
	struct key_history closed_keys[2]; /* by is_fast */

	LIST_OF(const struct listener) listeners[EVENT_KINDS];
	uint64_t alarm_ts; /* a listener sets it, and gets EVENT_ALARM once it has passed */
	struct hash states;
	struct attachment *attachments; /* of the QP or CQ that is NULL */

	uint64_t qp_serial, endings, folds;
	uint64_t made, fold_at;	  /* QPs and CQs so far */
	struct hash idle_numbers; /* of the QPs that were folded while idle */
};

#define for_each_qp(item, model)               \
	for_each_as(item, (model)->result.qps, \
		    container_of((model)->result.qps.at[item##_index], struct qp, summary))
#define for_each_port(item, model)               \
	for_each_as(item, (model)->result.ports, \
		    container_of((model)->result.ports.at[item##_index], struct port, summary))

/* Its peer, if that one agrees; or NULL. */
static inline struct qp *mutual_peer(const struct qp *qp)
{
	return qp->peer && qp->peer->peer == qp ? qp->peer : NULL;
}

static inline bool has_had_qps(const struct owner *owner)
{
	return owner->qps.count || owner->summary.qps;
}

/* Whether it has one peer, which answers each request. */
static inline bool is_reliably_connected(const struct qp *qp)
{
	return qp->transport->is_reliable && !qp->transport->is_addressed;
}

/* How long it waits for an acknowledgement before it sends again; 0 for ever, or if not known. */
static inline uint64_t ack_timeout(const struct qp *qp)
{
	return qp->path.timeout && qp->path.timeout <= 31 ? 4096ull << qp->path.timeout : 0;
}

/* The longest that a working device takes to move so many bytes. */
static inline uint64_t transfer_time_max(const struct device *device, uint64_t bytes)
{
	return bytes / (device->is_software ? SOFTWARE_SPEED : CARD_SPEED) * 1000;
}

static inline bool expects_flushes(const struct qp *qp)
{
	return qp->end.how >= END_SHUT_DOWN && qp->end.how <= END_CUT_OFF;
}

static inline bool has_disconnected(const struct qp_end *end)
{
	return end->how == END_DISCONNECTED || end->how == END_DISCONNECTED_AFTER_ERROR;
}

/* Whether it ended with its program taking no part. */
static inline bool was_torn_down(const struct qp *qp)
{
	return qp->end.how == END_BY_KERNEL || qp->end.how == END_WITH_PROCESS;
}

/* Jobs set their connections up over these, and their libraries repeat them on timers. */
static inline bool is_datagram_qp(const struct qp *qp)
{
	return qp->summary.qp_type == IBTAP_QPT_UD;
}

/* How far the two QPs' clocks may be apart. */
static inline uint64_t clock_slack(const struct qp *a, const struct qp *b)
{
	return a->device->host == b->device->host ? 0 : a->device->host->clock_error;
}

static inline bool is_user_record(const struct ibtap_record *record)
{
	return record->side == IBTAP_SIDE_USER;
}

static inline void announce(struct model *model, unsigned int kind, const struct event *event)
{
	for (size_t i = 0; i < model->listeners[kind].count; i++)
		model->listeners[kind].at[i]->handle(model, event);
}
#define ANNOUNCE(model, kind, ...) announce(model, EVENT_##kind, &(struct event){ __VA_ARGS__ })

/* Each takes every event of its layout. The model has no use for the other layouts. */
/* clang-format off */
#define RECORD_HANDLERS(X) \
	X(send, on_post_send) X(recv, on_post_recv) X(completion, on_completion) \
	X(refusal, on_post_refused) X(port, on_port) X(cq, on_cq) X(cq_call, on_cq_call) \
	X(srq, on_srq) X(qp, on_qp) X(qp_change, on_modify_qp) X(mr, on_mr) X(cm, on_cm) \
	X(loss, on_loss) X(notice, on_notice) X(async, on_async_event) X(process, on_process) \
	X(rank, on_rank) X(process_state, on_process_state) X(exit_status, on_exit_status) \
	X(viewpoint, on_viewpoint) X(module, on_module) X(thread_stack, on_thread_stack) \
	X(qp_progress, on_qp_progress) X(direct_qp, on_direct_qp) X(ah, on_ah) \
	X(destination, on_destination) X(xrc_srq, on_xrc_srq) X(qp_sample, on_qp_sample) \
	X(cq_sample, on_cq_sample) X(sampled_error, on_sampled_error) X(command, on_command) \
	X(qp_role, on_qp_role) X(reject_reason, on_reject_reason) \
	X(port_counter, on_port_counter) X(gid, on_gid) X(call_detail, on_call_detail) \
	X(limits, on_limits) X(reject_data, on_reject_data) X(python_stack, on_python_stack) \
	X(ring_look, on_ring_look) X(address, on_address) X(firmware_refusal, on_firmware_refusal) \
	X(call_end, on_call_end) X(poll_wait, on_poll_wait) X(port_facts, on_port_facts) \
	X(process_node, on_process_node) X(nvme_path, on_nvme_path) X(kernel_log, on_kernel_log) \
	X(change, on_buffer_changed) X(pages, on_pages)
#define DECLARE_RECORD_HANDLER(layout, handler) \
	void handler(struct model *model, const struct ibtap_##layout##_record *record);
RECORD_HANDLERS(DECLARE_RECORD_HANDLER)
/* clang-format on */

#endif
