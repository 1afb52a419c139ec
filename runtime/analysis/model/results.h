/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * What an analysis gives. Times are in ns on one clock for all files: a file's own, plus its
 * `offset`. Every string may hold any bytes that a traced program chose.
 */
#ifndef IBTAP_ANALYSIS_MODEL_RESULTS_H
#define IBTAP_ANALYSIS_MODEL_RESULTS_H

#include "analysis/model/histogram.h"
#include "analysis/model/times.h"
#include "trace/ibtap.h"
#include "util/port_counters.h"

#define UNKNOWN UINT32_MAX /* in any uint32_t below */

enum {
	MOMENTS_MAX = 1000,
	NOTICES_MAX = 100,
	SITE_FRAMES = 6,
	PAUSES_MAX = 20,
	REFUSALS_MAX = 10000,
	SLOWEST_MAX = 10,
	ENDED_QPS_KEPT = 16384,
};

/* For a program that drives its queues itself, and so is out of sight even under `record`. */
#define BYPASS_FIX \
	"Direct verbs bypass the provider. For UCX and libfabric, add --through-verbs to ibtap record."

/* The model leaves every finding, and every pointer to one, to its listeners. */
struct finding;

struct host_summary {
	const char *name;
	/* The clock, against that of the first host. */
	int64_t correction; /* added to its wall clock, since the traffic disagreed with that */
	bool is_bounded;    /* traffic in both directions limits the remaining error... */
	uint64_t error;	    /* ...to this */
};

struct file_summary {
	uint64_t offset, events;
	const char *path;
	const struct host_summary *host;
	struct ibtap_host described; /* as the file gives it */
	const char *problem;	     /* what it lacks, or that it repeats another file; or NULL */
	const struct file_summary *repeats; /* another recording of the same traffic, or NULL */
};

/* Bytes count when a receive completes or a post is accepted, unless the request fails. */
struct traffic {
	bool is_visible; /* if not, the rest is unknown rather than 0 */
	uint64_t sends;	 /* requests of any opcode on the send queue */
	uint64_t receives, completions;
	uint64_t send_bytes, recv_bytes, rdma_write_bytes, rdma_read_bytes;
	/* What peers' RDMA writes brought to this end, and what their reads took from it. */
	uint64_t peer_write_bytes, peer_read_bytes;
	uint64_t deduced_bytes; /* the part of those two that no recorded post accounts for */
	/* Each makes some of the counts lower bounds. */
	bool lacks_requests, lacks_receives, lacks_peer_writes, lacks_peer_reads;
	uint64_t unmoved_bytes; /* of the sends that failed, were flushed, or hung */
	uint64_t errors, flushes, refused;
	uint64_t unmatched;	  /* completions whose request is not in the trace */
	uint64_t older;		  /* of those, the ones whose request came before the recording */
	struct histogram latency; /* post to completion, of signaled sends that succeeded */
};

struct owner_summary {
	const struct host_summary *host;
	const char *name;
	const char *label; /* name[pid] after its rank, or a kernel module's name */
	uint32_t pid;	   /* 0 in the kernel */
	uint32_t rank;
	/* Of a process. */
	bool has_outlived_recording; /* that recording says that it ended early */
	bool is_watched;	     /* it is in `processes` */
	const char *state;	     /* the last that is known, in words; or NULL */
	const char *stack;	     /* where it was found; or NULL */
	uint32_t exit_code, signal;  /* at most one is known */
	uint64_t qps, used_qps;
	struct traffic traffic;
	struct time_budget time;
};

struct queue_summary {
	uint32_t depth; /* granted */
	uint32_t peak;	/* the most requests not yet known to be complete */
	/* At the end of the queue, or of the trace. */
	uint32_t outstanding, unsignaled;
	uint64_t oldest_ts;
	uint64_t awaited_ts; /* of the oldest that is signaled; or 0 */
};

/* Read from the rings of a queue that its program drives itself. Counts are lower bounds. */
struct cq_samples {
	uint64_t ts; /* of the latest; 0 if there is none */
	uint64_t completions;
	uint32_t cq, unpolled;
};

struct qp_samples {
	uint64_t ts;	   /* likewise */
	uint64_t moved_ts; /* of the latest that showed new requests */
	uint64_t slots, receives;
	uint32_t outstanding, unsignaled;
	uint32_t status; /* of its first error, or 0 */
	bool has_receives;
	const struct cq_samples *send_cq, *recv_cq; /* either may be NULL */
};

/* The messages that a connected QP has sent, where the trace has all of them at both ends. */
struct ledger {
	bool is_known;
	uint64_t posted;
	uint64_t arrived; /* at least: an unsignaled one shows only when it is polled */
	uint64_t polled;  /* by the peer */
};

struct qp_summary {
	const struct owner_summary *owner;
	const struct qp_summary *peer;	 /* NULL unless it is in the trace */
	const struct finding *finding;	 /* why its connection broke, or NULL */
	const struct port_summary *port; /* of its flow; or NULL */
	const char *device;
	const char *name;	  /* what it is for, as in "nvme0 queue 2"; or NULL */
	const char *peer_address; /* with its port, from rdma_cm; or NULL */
	enum ibtap_side side;
	size_t serial;	/* from 0, in order of first sight */
	void *observed; /* see qp_state_size */
	uint32_t qp_num, qp_type, state, dest_qp_num, srq;
	uint64_t created_ts, destroyed_ts; /* 0 if not within the trace */
	struct traffic traffic;
	struct flow flow;
	struct queue_summary send, recv;
	struct qp_samples samples;
	struct ledger messages;
	bool is_bypassed;	/* a notice says that its requests go round the provider */
	bool is_followed;	/* they do, and are read from its rings: times are approximate, and
				   receives unknown */
	bool is_peer_ambiguous; /* several traced QPs could each be its peer */
};

struct srq_summary {
	const struct owner_summary *owner;
	const char *device;
	uint32_t srq;
	struct queue_summary recv;
};

/* A place that registers memory. */
struct site_summary {
	const struct owner_summary *owner;
	const char *name; /* the calling function, or NULL if there is no stack */
	const char *frames[SITE_FRAMES];
	unsigned int frame_count;
	uint64_t registered, deregistered, live_bytes, peak;
};

/* An owner's refused calls of one function, at one site, for one reason. */
struct refusal_summary {
	const struct owner_summary *owner;
	const char *function;
	const char *device, *site; /* either may be NULL */
	const char *argument;	   /* the one at fault, by its name in the API; or NULL */
	const char *fault;	   /* that in words, as of the latest; or NULL */
	int error;
	uint64_t count, ts, last_ts;
	bool has_recovered; /* a later call worked, or the program went on without */
};

struct moment {
	uint64_t ts;
	const struct owner_summary *owner;
	const char *device; /* or NULL */
	uint32_t qp_num;
	bool is_failure;
	bool is_of_device; /* it has no owner, as a port's event has none */
	char text[200];
};

/* Past MOMENTS_MAX, the first and the latest half are kept. */
struct timeline {
	LIST_OF(struct moment) moments;
	uint64_t omitted;
};

struct notice_summary {
	uint32_t kind; /* IBTAP_NOTICE_* */
	const char *text;
	uint64_t ts, count;
};

/* The processes whose stacks agree. */
struct stack_group {
	const char *stack, *processes;
	uint64_t count;
};

/* Where QPs lead that have no peer in the trace. */
struct unrecorded_peer {
	const char *address;		 /* or NULL */
	const struct host_summary *host; /* with `device`, if that is in the trace; or NULL */
	const char *device;
	uint64_t qps;
};

/* The commands of one kind, at one end of one protocol. */
struct command_summary {
	const struct owner_summary *owner;
	const char *role, *kind;
	bool is_target;
	bool is_by_keys;       /* the trace has only their keys */
	uint64_t count, bytes; /* of those that were answered; bytes only of those that worked */
	uint64_t failed, cancelled, outstanding;
	uint64_t retried; /* of the cancelled and the failed, those that the host sent again */
	uint64_t unanswered_ns,
		longest_unanswered; /* the waits of the cancelled and the outstanding */
	struct histogram latency;
	/* An initiator's parts of that. The last two need the target in the trace. */
	struct histogram in_host, in_fabric, in_target;
};

#define NO_TIME UINT64_MAX

struct slow_command {
	const struct command_summary *kind;
	const struct qp_summary *qp;
	uint64_t ts, latency, in_host, in_fabric, in_target; /* a part may be NO_TIME */
	uint64_t bytes, lba;
	uint32_t id, nsid; /* without an nsid it has no lba */
	uint32_t retries;  /* `ts` and `latency` count from its first try */
	bool has_lba, is_outstanding, is_cancelled, has_failed;
	bool is_older; /* than the recording */
};

/* "READ of 4 KiB, nsid 1, LBA 80, id 0x12" */
char *format_command(char *text, const struct slow_command *command);

static inline uint64_t longest_wait_of(const struct command_summary *kind)
{
	return MAX(kind->latency.max, kind->longest_unanswered);
}

/* An NVMe controller's way to a namespace. */
struct path_summary {
	const struct host_summary *host;
	const char *disk;
	const char *state, *ana_state; /* the latest; the latter may be NULL */
	const char *first_ana_state;
	const char *address; /* or NULL */
	uint32_t controller, nsid;
	bool is_multipath;
	bool is_one_of_several; /* its disk was used, and has other paths */
	uint64_t count, bytes;	/* of the commands that it answered */
	struct histogram latency;
	/* Commands that went on by another path; and the longest from their post here to their post
	 * there. */
	uint64_t failovers, longest_failover;
};

struct amount {
	uint64_t bytes;
	bool is_lower_bound;
};

struct port_summary {
	const struct host_summary *host;
	const char *device;
	uint32_t port, state;
	uint32_t found; /* a bit for each of port_counters that was read */
	uint32_t stuck; /* those that are at their maximum, and gain nothing whatever happens */
	uint64_t gained[PORT_COUNTERS];
	uint64_t downs;
	struct amount out, in; /* of the recorded QPs */
	/* What decides its speed; facts.h puts it in words. */
	struct ibtap_port_facts_record facts; /* all absent if the trace lacks them */
	const char *driver;		      /* or NULL */
	uint32_t link_layer, active_mtu;      /* 0 if not known */
	uint32_t path_mtu, traffic_class;     /* of its busiest flow */
	uint64_t cpu_nodes; /* a bit for each NUMA node on which a process was that posts to it */
};

struct analysis {
	const struct file_choice *choice;   /* of runs.h; NULL unless the caller has made one */
	bool has_inspection, has_recording; /* among the files */
	uint64_t first_ts, last_ts, events;
	uint64_t first_post_ts, last_completion_ts; /* of the flows; 0 if there is none */
	uint64_t lost, skipped;
	LIST_OF(struct file_summary) files;
	LIST_OF(struct host_summary) hosts;
	LIST_OF(struct finding) findings; /* by severity, and then by time */
	LIST_OF(struct finding)
	dismissed; /* no findings themselves, they explain other candidates */
	uint64_t omitted_findings;
	struct traffic total;
	LIST_OF(struct owner_summary) owners; /* those with a QP; most bytes first */
	LIST_OF(struct qp_summary) qps;	      /* likewise */
	LIST_OF(struct qp_summary) flows;     /* those of them that have a flow; likewise */
	uint64_t folded_qps; /* those that were over, had no finding, and count in the sums only */
	uint64_t longest_unpolled; /* how long a program left a signaled send uncompleted, to its
				      end */
	LIST_OF(struct owner_summary) processes; /* those watched from outside; by rank */
	LIST_OF(struct stack_group) stacks;	 /* the largest first */
	LIST_OF(struct finding)
	pauses; /* times in which traffic stood still, and which are no findings */
	uint64_t omitted_pauses;
	LIST_OF(struct unrecorded_peer) unrecorded_peers;
	uint64_t qps_to_unrecorded;
	const char *missing_ranks; /* below the highest, as in "ranks 2, 4-7"; or NULL */
	LIST_OF(struct command_summary) commands; /* initiators first; the most time first */
	LIST_OF(struct slow_command) slowest;
	LIST_OF(struct path_summary) paths;
	LIST_OF(struct port_summary) ports;
	LIST_OF(struct refusal_summary) refusals; /* in order of first sight */
	uint64_t omitted_refusals;
	LIST_OF(struct srq_summary) srqs;
	LIST_OF(struct site_summary) sites; /* most live bytes first */
	struct timeline connections;	    /* rdma_cm, and asynchronous events */
	struct timeline story;		    /* of `story_qp` */
	LIST_OF(struct notice_summary) notices;
	uint64_t omitted_notices;
	uint64_t unrecorded_qps, bypassed_qps; /* whose traffic is not visible, by the reason */
	uint64_t ambiguous_qps, followed_qps;  /* the latter, if they were used */
	uint64_t longest_look;
	uint64_t uncompared_buffers;		/* too many others were in flight */
	LIST_OF(struct qp_summary) sampled_qps; /* those that were used; in order of first sight */
};

/* A request and its completion. An unsignaled one ends with the next completion of its queue. */
struct matched_request {
	const struct qp_summary *qp; /* lasts until it is folded */
	uint32_t queue;		     /* IBTAP_QUEUE_* */
	uint32_t opcode;	     /* IBTAP_WR_*; UNKNOWN for a receive */
	uint32_t status;
	bool is_signaled;
	uint64_t wr_id, bytes, post_ts, completion_ts;
};

struct analysis_options {
	bool has_story;
	uint32_t story_qp;
	size_t ended_qps_kept; /* at least so many are not folded; 0 for ENDED_QPS_KEPT */
	size_t qp_state_size;  /* each QP's `observed` starts as so many zeros */
	/* Either may be NULL. */
	void (*on_request)(void *data, const struct matched_request *request);
	void (*on_record)(void *data, const struct ibtap_record *record, unsigned int file);
	/* These may be NULL too. What a QP's own queues hold after a post, a poll or its end. */
	void (*on_queues)(void *data, const struct qp_summary *qp, uint32_t sends,
			  uint32_t receives, uint64_t ts);
	/* A send still outstanding at the end of its QP or of the trace. Its status is UNKNOWN. */
	void (*on_unfinished)(void *data, const struct matched_request *request);
	/* The last sight of a QP that will not be in the result. */
	void (*on_fold)(void *data, const struct qp_summary *qp);
	/* What a port's counter gained between two times. */
	void (*on_port_gain)(void *data, int counter, uint64_t gain, uint64_t from, uint64_t to);
	/* Gets the result of a silent replay, freed soon after. The others then watch a second. */
	void (*on_preview)(void *data, const struct analysis *analysis);
	void *data;
};

/* In the QP's CQs, which other QPs may share; or UNKNOWN. */
static inline uint32_t unpolled_of(const struct qp_samples *samples)
{
	const struct cq_samples *sends = samples->send_cq, *receives = samples->recv_cq;

	if (!sends || !receives || sends->unpolled == UNKNOWN || receives->unpolled == UNKNOWN)
		return UNKNOWN;
	return sends->unpolled + (receives == sends ? 0 : receives->unpolled);
}

/* One that has only been given receives is not. One whose traffic is not all known may be. */
static inline bool is_qp_used(const struct qp_summary *qp)
{
	const struct traffic *traffic = &qp->traffic;

	return !traffic->is_visible || traffic->sends || traffic->completions || traffic->refused ||
	       qp->finding || (qp->peer && qp->peer->traffic.sends) || traffic->peer_write_bytes ||
	       traffic->peer_read_bytes || traffic->lacks_peer_writes || traffic->lacks_peer_reads;
}

static inline bool has_qp_failed(const struct qp_summary *qp)
{
	return qp->finding || qp->traffic.errors || qp->traffic.refused || qp->samples.status;
}

static inline uint64_t traffic_bytes(const struct traffic *traffic)
{
	return traffic->send_bytes + traffic->recv_bytes + traffic->rdma_write_bytes +
	       traffic->rdma_read_bytes;
}

static inline struct amount own_amount(const struct traffic *traffic, uint64_t bytes)
{
	return (struct amount){ bytes, !traffic->is_visible || traffic->lacks_requests };
}

/* All that left this end, and all that reached it, whichever end asked for that. */
static inline struct amount amount_out(const struct traffic *traffic)
{
	struct amount out = own_amount(traffic, traffic->send_bytes + traffic->rdma_write_bytes +
							traffic->peer_read_bytes);

	out.is_lower_bound |= traffic->lacks_peer_reads;
	return out;
}

static inline struct amount amount_in(const struct traffic *traffic)
{
	struct amount in = own_amount(traffic, traffic->recv_bytes + traffic->rdma_read_bytes +
						       traffic->peer_write_bytes);

	in.is_lower_bound |= traffic->lacks_peer_writes;
	return in;
}

#endif
