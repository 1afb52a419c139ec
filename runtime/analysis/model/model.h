/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The objects that a trace describes, as they stand at one moment of the replay. */
#ifndef IBTAP_ANALYSIS_MODEL_MODEL_H
#define IBTAP_ANALYSIS_MODEL_MODEL_H

#include "analysis/model/results.h"
#include "analysis/model/calls.h"
#include "analysis/model/news.h"
#include "analysis/model/process.h"
#include "analysis/model/queue.h"
#include "analysis/model/storage.h"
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

static inline uint64_t elapsed(uint64_t from, uint64_t to)
{
	return to > from ? to - from : 0;
}

static inline uint64_t time_apart(uint64_t one, uint64_t other)
{
	return one > other ? one - other : other - one;
}

/* Per IBTAP_RING_*, a span that covers every loss. `epoch` is the model's at the latest of data. */
struct gaps {
	uint64_t from[2], to[2], epoch;
};

struct host {
	struct host_summary summary;
	uint64_t wall_offset; /* wall clock minus trace clock */
	uint64_t last_ts;
	struct gaps gaps[2]; /* by side */
	bool is_partial;     /* a filter or a limit kept objects out */
	bool hides_traffic;  /* a filter kept some of a process's requests out */
	bool probes_are_off; /* in its kernel, as of now */
	uint32_t untraced;   /* by a script: a bit for each IBTAP_NOTICE_*_UNTRACED */
	bool has_traffic;
	uint64_t first_kernel_poll_ts;
	uint64_t capture_end_ts; /* once its kernel side has stopped recording; else 0 */
	struct device *latest_device;
	LIST_OF(struct clock_link) clock_links;
};

struct gid_entry {
	ibtap_gid gid;
	uint32_t port, index, type;
	uint64_t added_ts,
		removed_ts; /* when that was noticed; the latter is 0 while it is there */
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
	unsigned int watchers; /* while a listener counts itself here, it hears each NEWS_ANSWER */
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
		uint64_t answers, answer_ns; /* of its QPs' signaled sends */
	} interval;
	uint64_t answers, answer_ns; /* since then */
};

/* A process, or a kernel module. */
struct owner {
	struct owner_summary summary;
	struct host *host;
	struct gaps gaps;
	bool is_preloaded;
	bool hides_keys;    /* it makes some that the trace lacks */
	uint32_t mr_rights; /* the access flags of all its MRs together */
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
	bool is_key_use_watched; /* a listener wants NEWS_KEY_USED */
	struct conduct conduct;
};

struct site {
	struct site_summary summary;
	struct owner *owner;
	const struct device *device;
};

enum key_end {
	KEY_DEREGISTERED,
	KEY_INVALIDATED,
	KEY_OWNER_EXITED
};

/* One life of a memory key: an MR's, or from a REG_MR or BIND_MW to its invalidation. */
struct key {
	struct key *older, *newer, *next_closed;
	struct device *device;
	struct owner *owner;
	struct site *site, *closing_site;
	uint64_t base, length, opened_ts, closed_ts;
	uint64_t registrations_at_use; /* of its site, when a request last used it; or 0 */
	uint32_t lkey, rkey, pd, access;
	uint8_t side, end;
	bool has_range, is_fast, is_older_than_trace;
	bool is_shared; /* by all null MRs of the device, and it never ends */
};

struct key_history {
	struct key *oldest, *newest;
	size_t count;
	bool has_forgotten;
};

/* The latest reading of a count that wraps round. */
struct dial {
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
	bool is_kept; /* for good */
};

struct cq {
	struct owner *owner;
	struct device *device;
	struct cq *twin; /* the same CQ, as the user side knows it */
	uint32_t id, size, qp_num;
	uint64_t owed; /* completions that posted requests will bring, and nobody has polled */
	uint64_t peak_owed, peak_ts, polled_ts;
	/* Empty polls come as a count: the latest were somewhere between these times. */
	uint64_t empty_from, empty_ts;
	struct channel *channel;
	uint64_t notify_ts; /* of the latest arming or event */
	uint64_t ripe;	    /* what was owed then, less what was polled since */
	bool is_armed, is_solicited_only;
	bool serves_connections, is_gone;
	LIST_OF(struct srq) xrc_srqs;
	struct cq_samples samples;
	struct dial produced;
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
	enum ibtap_side side;
	uint32_t limit;
	uint64_t epoch;
	bool is_destroyed;
	LIST_OF(struct qp) qps;
};

/* A connected QP's attributes. */
struct path {
	uint32_t mtu, access, rq_psn, sq_psn, timeout, retry_cnt, rnr_retry, min_rnr_timer;
	uint32_t max_rd_atomic, max_dest_rd_atomic, gid_index, gid_type, qkey;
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
	uint32_t pd, signals_all, max_send_sge, max_inline, asked_inline, asked_send_wr;
	uint32_t run, good_lkey;
	struct port *port;	 /* NULL until it is needed; see port_of_qp */
	struct storage *storage; /* NULL unless a known kernel user owns it */
	struct ibtap_endpoint cm_peer;
	uint64_t messages, messages_arrived, messages_received, owed_receives;
	uint64_t message_ts, received_ts; /* of the latest */
	struct progress progress;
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
	struct qp *suitor;     /* it names this QP as its peer, and this one does not name it */
	bool is_peer_assumed;  /* no address proves it */
	struct landmarks *landmarks;
	const struct destination *linked; /* the latest whose process has joined its group */
	struct aim *aim;		  /* NULL until a request names a destination */
	struct dial slots_posted, receives_posted;

	/* Its first deliberate end, and its peer's: "was destroyed", ... */
	uint64_t closed_ts, peer_closed_ts;
	const char *closed_how, *peer_closed_how;
	bool is_flush_expected; /* somebody asked for ERR, or for a disconnect */
	bool has_failed;	/* it has had an error or a flush */
	bool is_cut_off;	/* it was disconnected before either end was seen to close */
	bool has_disconnected;	/* rdma_disconnect was its first end */
	bool has_sampled_error, has_signaled;
	bool is_send_queue_broken; /* a send has failed, and no later one can move */
	bool is_torn_down;	   /* the kernel has closed it, and not its program */
	bool was_replaced;	   /* its end is known only from the reuse of its number */
	bool has_ended_with_process;
	bool is_only_inspected;
	bool is_counted; /* among its owner's QPs, as it was folded while idle and came back */
	uint64_t ending; /* its place among the QPs that have been destroyed, from 1; or 0 */
	uint64_t events_at_fold;
	struct attachment *attachments;
	struct fold_marks marks;
};

/* A post that failed. Its requests are still in their queue. */
struct refusal {
	const struct ibtap_refusal_record *record;
	struct qp *qp; /* or else */
	struct srq *srq;
	struct inbox *inbox; /* NULL for a send */
	const struct queue *queue;
	uint32_t first; /* the index of the first request that was not accepted */
};

struct cm_id {
	struct ibtap_endpoint src, dst;
	uint32_t qp_num, timeout_ms;
	uint32_t
		reject_data; /* how that of the next reject begins, unless it is understood; or 0 */
	const char *reject_reason; /* from the private data of the reject that is next; or NULL */
	uint64_t step_ts;	   /* of the latest call */
	uint8_t responder_resources, initiator_depth; /* that it asked for */
	bool is_passive, has_failed, has_depths;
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
	bool hides_traffic; /* like its host's */
	bool is_control_only;
	bool has_ended_early; /* on purpose, while its programs went on */
	LIST_OF(struct owner) processes;
};

/* The time between two snapshots, of which a recording has only the control events. */
struct hole {
	struct input *input;
	enum ibtap_side side;
	uint64_t from, to;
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
	struct hash holdings;
	struct held *spare_held;
	struct hash callers;
	TAILQ_HEAD(, caller) all_callers;
	struct hash kin; /* see groups.c */
	struct commands commands;
	LIST_OF(struct qp) storage_qps; /* the destroyed ones go from time to time */
	LIST_OF(struct group) groups;
	LIST_OF(struct owner) processes; /* all that have a group */
	LIST_OF(struct cq) all_cqs;
	LIST_OF(struct srq) all_srqs;
	struct key_history closed_keys[2]; /* by is_fast */
	struct key *spare_keys;

	LIST_OF(const struct listener) listeners[NEWS_KINDS];
	uint64_t alarm_ts; /* a listener sets it, and hears NEWS_ALARM once it has passed */
	struct hash states;
	struct attachment *attachments; /* of the QP or CQ that is NULL */

	uint64_t qp_serial, endings, folds;
	uint64_t made, fold_at;	  /* QPs and CQs so far */
	struct hash idle_numbers; /* of the QPs that were folded while idle */
};

static inline struct qp *model_qp(const struct model *model, size_t index)
{
	return container_of(model->result.qps.at[index], struct qp, summary);
}

static inline struct port *model_port(const struct model *model, size_t index)
{
	return container_of(model->result.ports.at[index], struct port, summary);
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

/* Jobs set their connections up over these, and their libraries repeat them on timers. */
static inline bool is_datagram_qp(const struct qp *qp)
{
	return qp->summary.qp_type == IBTAP_QPT_UD;
}

/* How far the two QPs' clocks may be apart. */
static inline uint64_t clock_slack(const struct model *model, const struct qp *a,
				   const struct qp *b)
{
	return a->device->host == b->device->host ? 0 : model->clock_error;
}

static inline bool is_user_record(const struct ibtap_record *record)
{
	return record->side == IBTAP_SIDE_USER;
}

static inline void announce(struct model *model, unsigned int kind, const struct news *news)
{
	for (size_t i = 0; i < model->listeners[kind].count; i++)
		model->listeners[kind].at[i]->hear(model, news);
}
#define ANNOUNCE(model, kind, ...) announce(model, NEWS_##kind, &(struct news){ __VA_ARGS__ })

/* replay.c: `listen` adds the listeners, before each pass that gives results. */
int model_replay(struct analysis **result, const char *const *paths, unsigned int count,
		 const struct analysis_options *options, void (*listen)(struct model *model));
void model_free(struct model *model);

/* inputs.c: the hosts and their clocks. `survey` is the pass that has measured those, or NULL. */
void add_inputs(struct model *model, const struct model *survey);
/* The file's recording has no more records. */
void finish_recording(struct model *model, unsigned int file);

/* folding.c */
void fold_ended(struct model *model);
/* At birth: recognizes a QP that was folded while it was only idle. */
void recall_idle_qp(struct model *model, struct qp *qp);
/* Whoever keeps a pointer to one calls these: `keep` at that time, or `spare` at each fold. */
void keep_qp(const struct qp *qp);
void keep_cq(const struct cq *cq);
void spare_qp(const struct qp *qp);
void spare_cq(const struct cq *cq);

static inline bool has_had_qps(const struct owner *owner)
{
	return owner->qps.count || owner->summary.qps;
}

/* owners.c: the record's device and owner, made on first sight */
struct device *device_of(struct model *model, const struct ibtap_record *record);
struct owner *owner_of(struct model *model, const struct ibtap_record *record);
/* Whether a kernel record repeats a call that the preloaded library records too. */
bool is_echo(struct model *model, const struct ibtap_record *record);
/* What the ids of the record's PDs, CQs and SRQs are unique in. */
uint64_t id_scope(struct model *model, const struct ibtap_record *record);
/* The record's call stack, or the owner's one site for calls without. */
struct site *site_of(struct model *model, const struct ibtap_record *record);
#define SITE_TEXT(site) \
	((site) && (site)->summary.name ? PHRASE(" in %s", (site)->summary.name) : "")
/* A name, with its host's if there are several. */
#define PROCESS_TEXT(model, owner) \
	format_on_host(SCRATCH_TEXT, model, (owner)->summary.label, (owner)->host)
#define DEVICE_TEXT(model, device) \
	format_on_host(SCRATCH_TEXT, model, (device)->name, (device)->host)
char *format_on_host(char *text, const struct model *model, const char *name,
		     const struct host *host);
void set_rank(struct model *model, struct owner *owner, uint32_t rank);
void on_port(struct model *model, const struct ibtap_port_record *record);

/* calls.c */
void on_call_begin(struct model *model, const struct ibtap_call_record *record);
void on_call_detail(struct model *model, const struct ibtap_call_detail_record *record);
void on_limits(struct model *model, const struct ibtap_limits_record *record);
/* Takes any control record, once the rest of the model has. */
void see_call_result(struct model *model, const struct ibtap_record *record);

/* holdings.c; only for processes */
uint64_t object_id_of(const struct ibtap_record *record);
struct held *held_find(const struct model *model, const struct owner *owner,
		       const struct device *device, enum held_kind kind, uint64_t id);
/* Its context's number in its process, or UNKNOWN. */
uint32_t context_of(const struct held *held);
void update_holdings(struct model *model, const struct call *call,
		     const struct ibtap_record *record);
/* For what no call's result shows: old objects, and the events of rdma_cm. */
void see_held_object(struct model *model, const struct ibtap_record *record);
#define for_each_held(item, owner) for ((item) = (owner)->newest_held; item; (item) = (item)->older)

/* gids.c */
void on_gid(struct model *model, const struct ibtap_gid_record *record);
/* What this index had held by then: the latest address that has moved, or else the latest; or NULL.
 */
const struct gid_entry *former_gid(const struct device *device, uint32_t port, uint32_t index,
				   uint64_t ts);
/* The other index that has this entry's address now; or NULL. */
const struct gid_entry *gid_moved_to(const struct device *device, const struct gid_entry *former);
bool is_ipv4_gid(const uint8_t *gid);
/* "index 0 is fe80::1 (ROCE_V2), 1 is ..."; or nothing. */
char *format_gid_table(char *text, const struct device *device, uint32_t port, uint32_t empty_index,
		       uint64_t ts);

/* ports.c */
struct port *port_of(struct model *model, struct device *device, uint32_t number);
/* Its device's first, if the trace does not say. */
struct port *port_of_qp(struct model *model, struct qp *qp);
void set_port_state(struct model *model, struct port *port, uint32_t state);
void on_port_event(struct model *model, const struct ibtap_async_record *record);
void on_port_counter(struct model *model, const struct ibtap_port_counter_record *record);
void end_port_intervals(struct model *model);
/* The reliable QP on it that has done most; or NULL. */
struct qp *busiest_on(struct model *model, const struct port *port);
#define GAINS_TEXT(port, topics) port_format_gains(SCRATCH_TEXT, (port)->summary.gained, topics)
#define PORT_TEXT(model, port) format_port(SCRATCH_TEXT, model, port)
char *format_port(char *text, const struct model *model, const struct port *port);

/* processes.c */
void on_process(struct model *model, const struct ibtap_process_record *record);
void on_rank(struct model *model, const struct ibtap_rank_record *record);
void on_process_state(struct model *model, const struct ibtap_process_state_record *record);
void on_exit_status(struct model *model, const struct ibtap_exit_status_record *record);
void on_viewpoint(struct model *model, const struct ibtap_viewpoint_record *record);
/* By a signal, or with a status other than 0. */
bool has_ended_badly(const struct owner *owner);
/* By a signal such as SIGTERM. */
bool was_asked_to_end(const struct owner *owner);
/* Or in epoll_wait or select, as of the latest look. */
bool sleeps_in_poll(const struct conduct *conduct);
void end_input(struct model *model, struct input *input, bool is_whole);
void note_move(struct model *model, struct qp *qp);
void note_empty_poll(struct model *model, struct owner *owner, const struct cq *cq);
/* The time since its latest move in which it was asleep. */
uint64_t time_asleep(const struct model *model, const struct owner *owner);
/* "asleep in do_nanosleep"; and "was killed by SIGKILL". */
#define ACTIVITY_TEXT(owner) format_activity(SCRATCH_TEXT, &(owner)->conduct)
char *format_activity(char *text, const struct conduct *conduct);
#define ENDING_TEXT(owner) format_ending(SCRATCH_TEXT, owner)
char *format_ending(char *text, const struct owner *owner);

/* groups.c */
void group_add(struct model *model, struct owner *owner);
void group_add_rank(struct model *model, struct owner *owner);
void group_link(struct model *model, struct owner *one, struct owner *other);
/* For inspected processes of which no QP is known. */
void group_siblings(struct model *model);
void group_remove(struct model *model, struct owner *owner);
/* Whether its members work in step, unlike a server and its clients. */
bool is_job(const struct group *group);
/* "ranks 0-1, 3", or their labels. It sorts them. */
char *format_processes(char *text, const struct model *model, struct owner **owners, size_t count);
/* Likewise "rank 2", from numbers that are sorted. */
char *format_ranks(char *text, const uint32_t *ranks, size_t count);
int compare_ranks(const void *left, const void *right);

/* ledger.c */
/* At least so many messages of the QP are not yet polled by its peer. */
uint64_t unpolled_from(struct model *model, struct qp *qp);
/* Whether it was used, and its peer is in none of the files. */
bool leads_out_of_sight(const struct model *model, const struct qp *qp);
void close_ledger(struct qp *qp);
void on_qp_progress(struct model *model, const struct ibtap_qp_progress_record *record);

/* stacks.c */
void on_module(struct model *model, const struct ibtap_module_record *record);
void on_thread_stack(struct model *model, const struct ibtap_thread_stack_record *record);
/* The function, or else the call site, that sets a place apart from the other. */
char *format_difference(char *text, const struct place *place, const struct place *other);
/* Where most looks found it, and how many did; NULL without stacks. */
const struct place *usual_place(const struct owner *owner, unsigned int *looks);

/* job_summary.c */
/* Counts the QP if it leads out of sight. */
void list_unrecorded_peer(struct model *model, const struct qp *qp);
void summarize_jobs(struct model *model);

/* coverage.c */
void on_loss(struct model *model, const struct ibtap_loss_record *record);
/* A hole counts as a gap from its start, since its silence could pass for a stall. */
void expect_hole(struct model *model, const struct hole *hole);
void enter_holes(struct model *model);
void on_notice(struct model *model, const struct ibtap_notice_record *record);
void on_capture_end(struct model *model);
/* A file begins with its ports. */
void note_capture_start(struct model *model, const struct ibtap_record *record);
/* The process is recorded again, after a time in which it was not. */
void resume_sight(struct model *model, struct owner *owner);
/* Until when one side of an owner is in sight. */
static inline uint64_t sight_end(const struct owner *owner, enum ibtap_side side)
{
	return (side == IBTAP_SIDE_KERNEL ? owner->host->capture_end_ts : owner->unrecorded_ts)
		       ?: owner->host->last_ts;
}

static inline uint64_t qp_sight_end(const struct qp *qp)
{
	uint64_t end = sight_end(qp->owner, qp->summary.side);

	return qp->summary.destroyed_ts && qp->summary.destroyed_ts < end ? qp->summary.destroyed_ts
									  : end;
}

/* Whether events of a kind (IBTAP_RING_*) may be missing between two times. */
/* Whether a script left such events out of the host's kernel side. */
bool is_untraced(const struct host *host, uint32_t notice);
bool is_untraced_on(const struct qp *qp, uint32_t notice);
bool has_gap(const struct model *model, const struct owner *owner, enum ibtap_side side,
	     unsigned int ring, uint64_t from, uint64_t to);
bool lost_data_since(const struct owner *owner, enum ibtap_side side, uint64_t epoch);
/* Whether its own recording has a gap within its life. */
bool has_lost_traffic(const struct qp *qp);
bool qp_is_visible(const struct qp *qp);
/* Called for a QP's traffic, to find two files that have recorded it at once. */
void note_input(struct model *model, struct qp *qp);

/* cqs.c */
struct cq *cq_of(struct model *model, const struct ibtap_record *record, uint32_t id);
void on_cq(struct model *model, const struct ibtap_cq_record *record);
void on_cq_call(struct model *model, const struct ibtap_cq_call_record *record);
/* A posted request will bring a completion; and one was polled. */
void cq_expect(struct model *model, struct cq *cq);
void cq_take(struct model *model, struct cq *cq);

/* objects.c and qp_changes.c */
struct qp *qp_find(const struct model *model, const struct device *device, uint32_t qp_num);
/* A completion may still name a destroyed QP; anything else then means a new one. */
struct qp *qp_of(struct model *model, const struct ibtap_record *record, uint32_t qp_num);
struct srq *srq_of(struct model *model, const struct ibtap_record *record, uint32_t id);
void on_srq(struct model *model, const struct ibtap_srq_record *record);
void on_qp(struct model *model, const struct ibtap_qp_record *record);
void on_modify_qp(struct model *model, const struct ibtap_qp_change_record *record);
/* A deliberate end that flushes the QP's requests. */
void qp_shut_down(struct model *model, struct qp *qp, const char *how, bool may_be_answer);
void qp_close(struct model *model, struct qp *qp, const char *how);
void qp_forget_path(struct qp *qp);
/* A request has failed, with what that means on its transport. */
void qp_fail(struct qp *qp);
void qp_set_type(struct qp *qp, uint32_t type);
/* Its requests bypass the recording, so its queues hold more than we know. */
void qp_hide(struct qp *qp);
/* The kernel has brought it to RTS, as it does on iWARP. */
void qp_establish(struct model *model, struct qp *qp);
#define ENDED_WITH_PROCESS "ended with its process"
void qp_note_process_end(struct model *model, struct qp *qp);
void qp_destroy(struct model *model, struct qp *qp, const char *how);
/* Takes stock of what its queues still hold, and frees them. */
void qp_retire(struct model *model, struct qp *qp, uint64_t ts);
void qp_release_queues(struct qp *qp);
/* Text that lasts as long as the QP. `owner` is as for model_state. */
const char *qp_keep_text(struct model *model, struct qp *qp, const void *owner, const char *text);
/* "QP 17 of server[80]" or "QP 18 of nvme_rdma (nvme0 queue 1)", with the host's name if there are
 * several. */
#define QP_TEXT(model, qp) format_qp(SCRATCH_TEXT, model, qp)
char *format_qp(char *text, const struct model *model, const struct qp *qp);

/* addresses.c */
enum reach {
	REACH_NO,
	REACH_UNKNOWN,
	REACH_SHARED, /* the device has the address, and so has another */
	REACH_YES,
};

void learn_gid(struct model *model, struct device *device, const uint8_t *gid);
void learn_lid(struct model *model, struct device *device, uint32_t lid);
/* The one device that has the address, as seen from `from`; or NULL. */
struct device *device_at(const struct model *model, const struct device *from,
			 const struct address *address);
/* Whether the path of one QP leads to the device of the other. */
enum reach reach(const struct model *model, const struct qp *from, const struct qp *to);
uint64_t hash_ip_address(const struct ibtap_endpoint *endpoint);
uint64_t hash_endpoint(const struct ibtap_endpoint *endpoint);

/* peers.c */
/* Its peer, if that one agrees; or NULL. */
static inline struct qp *mutual_peer(const struct qp *qp)
{
	return qp->peer && qp->peer->peer == qp ? qp->peer : NULL;
}

void find_peer(struct model *model, struct qp *qp);
void forget_folding_candidates(struct model *model);
/* iWARP has no peer's QP number, only the connection's two ends. */
void find_peer_by_endpoints(struct model *model, struct qp *qp, const struct cm_id *id);
/* The QP that this one's path leads to, whether or not that one answers to it. */
struct qp *addressee_of(const struct model *model, const struct qp *qp);

/* destinations.c: for requests that each say where they go */
void on_ah(struct model *model, const struct ibtap_ah_record *record);
void on_destination(struct model *model, const struct ibtap_destination_record *record);
void on_xrc_srq(struct model *model, const struct ibtap_xrc_srq_record *record);
struct destination *destination_at(struct model *model, const struct qp *from,
				   const struct address *address, uint32_t qp_num);
/* NULL if the request has none. */
struct destination *destination_of(struct model *model, struct qp *qp,
				   const struct ibtap_send_record *record);
/* The qkey that a datagram carries, or UNKNOWN. */
uint32_t qkey_of(const struct qp *qp, const struct ibtap_send_record *record);
/* The traced QP that is or was there; or NULL. */
struct qp *qp_at(const struct model *model, const struct qp *from,
		 const struct destination *destination);
/* An XRC target has many SRQs. These give it the one that a request or a completion is about. */
void select_srq_for(struct model *model, const struct qp *sender, const struct request *request);
void select_srq_of(struct model *model, struct qp *target,
		   const struct ibtap_completion_record *record);

/* samples.c */
void on_direct_qp(struct model *model, const struct ibtap_direct_qp_record *record);
void on_qp_sample(struct model *model, const struct ibtap_qp_sample_record *record);
void on_cq_sample(struct model *model, const struct ibtap_cq_sample_record *record);
void on_sampled_error(struct model *model, const struct ibtap_sampled_error_record *record);

/* keys.c */
void on_mr(struct model *model, const struct ibtap_mr_record *record);
/* True too if its range is not known. */
bool key_covers(const struct key *key, uint64_t addr, uint64_t length);
void key_open_fast(struct model *model, struct qp *qp, const struct ibtap_send_record *record);
void key_invalidate(struct model *model, const struct device *device, uint32_t rkey);
/* The key's life that covers `ts`, else the last before it, else the first after it; or NULL. */
const struct key *key_at(const struct model *model, const struct device *device, uint32_t value,
			 bool is_remote, uint64_t ts);
/* Announces NEWS_KEY_USED if it is the lkey of a live MR. */
void key_use(struct model *model, const struct device *device, uint32_t lkey);
uint64_t key_closed_ts(const struct key *key);

/* unconfirmed.c */
void note_unconfirmed(struct model *model, struct qp *qp, const struct request *request);
/* How many at the head of such a queue the peer is known to have accepted. */
uint32_t count_confirmed(const struct queue *queue, const struct qp *peer);

/* posts.c and completions.c */
void on_post_send(struct model *model, const struct ibtap_send_record *record);
void on_post_recv(struct model *model, const struct ibtap_recv_record *record);
void on_post_refused(struct model *model, const struct ibtap_refusal_record *record);
void on_completion(struct model *model, const struct ibtap_completion_record *record);
void qp_cross_gap(struct model *model, struct qp *qp);
/* Takes sends off the queue. Unless they `arrived`, their messages are no longer expected. */
void drop_sends(struct model *model, struct qp *qp, uint32_t index, uint32_t count, bool arrived);
void summarize_queue(struct queue_summary *summary, const struct queue *queue);
void forget_queue_figures(struct queue_summary *summary);

/* traffic.c */
void count_bytes(const struct model *model, struct qp *qp, const struct request *request,
		 bool is_taken_back);
/* Takes a send's bytes out of the traffic, since it has failed or never will move. */
void discount_send(const struct model *model, struct qp *qp, const struct request *request);
/* Credits a peer that was just found with the bytes so far, or takes them from a wrong one. */
void credit_peer(const struct qp *qp, bool is_taken_back);
/* Its connection ends, and it may start another. */
void reset_traffic(struct qp *qp);
/* At its end: adds what is known of an unrecorded peer's bytes, and marks the lower bounds. */
void close_traffic(const struct model *model, struct qp *qp);

/* observe.c: calls the options' on_queues and on_unfinished, if they are set */
void observe_queues(const struct model *model, const struct qp *qp);
void observe_queues_after(struct model *model, const struct ibtap_record *record);
void observe_unfinished(const struct model *model, const struct qp *qp, uint64_t ts);

/* connections.c */
/* Whether its peer ended with no disconnect, on a transport that then ends this QP too. */
bool was_abandoned(const struct qp *qp);
void on_cm(struct model *model, const struct ibtap_cm_record *record);
void on_reject_reason(struct model *model, const struct ibtap_reject_reason_record *record);
void on_reject_data(struct model *model, const struct ibtap_reject_data_record *record);
void on_async_event(struct model *model, const struct ibtap_async_record *record);
/* A CM event's status, in words. */
#define CM_STATUS_TEXT(id, record) format_cm_status(SCRATCH_TEXT, id, record)
char *format_cm_status(char *text, const struct cm_id *id, const struct ibtap_cm_record *record);

/* timeline.c */
PRINTF_AT(4)
struct moment *timeline_add(struct model *model, struct timeline *timeline,
			    const struct owner *owner, const char *format, ...);
void timeline_finish(struct timeline *timeline);
static inline bool has_story(const struct model *model, const struct qp *qp)
{
	return model->options.has_story && model->options.story_qp == qp->summary.qp_num;
}
/* Adds to the QP's story, if that was asked for. */
PRINTF_AT(3) void tell(struct model *model, const struct qp *qp, const char *format, ...);

/* clocks.c: takes each QP of a survey at its end, and then fills each host's summary */
void note_clock_bounds(struct model *survey, const struct qp *qp);
void compare_clocks(struct model *survey);

/* summary.c */
/* Adds a QP that is over to the sums. */
void add_up_qp(struct model *model, struct qp *qp);
void summarize(struct model *model);

#endif
