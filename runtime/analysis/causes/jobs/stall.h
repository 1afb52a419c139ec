/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A group whose traffic stands still: who waits, and for whom. */
#ifndef IBTAP_ANALYSIS_CAUSES_STALL_H
#define IBTAP_ANALYSIS_CAUSES_STALL_H

#include "analysis/causes/candidates.h"
#include "analysis/model/groups.h"
#include "analysis/model/listening.h"
#include "analysis/model/pace.h"
#include "analysis/model/stacks.h"

enum {
	SUSPECTS_MAX = 16,
	LAST_ACTS_MAX = 3,
};

enum wait_state {
	MEMBER_ABSENT, /* it is not in sight, or has closed all its QPs */
	MEMBER_UNKNOWN,
	MEMBER_STOPPED,
	MEMBER_WAITING,
	MEMBER_RESTLESS, /* it is awake, and polls would not show */
	MEMBER_BUSY,
	MEMBER_ASLEEP,
	MEMBER_FILE_IO,
	WAIT_STATES
};

#define BIT(state) (1u << MEMBER_##state)
#define LOOK_MIN_NS (250 * NS_PER_MS)

/* A group's members at one moment. */
struct census {
	struct model *model;
	struct group *group;
	bool in_inspection; /* by each one's last look, whenever that was */
	size_t present, count[WAIT_STATES];
};

enum suspicion {
	SUSPECT_NOBODY,
	SUSPECT_STOPPED,
	SUSPECT_ELSEWHERE, /* one process is asleep, or busy with something else */
	SUSPECT_TURN,	   /* it listens, and it is its turn to post */
	SUSPECT_NODE,	   /* likewise for several of one node */
	SUSPECT_OUT_OF_STEP,
	SUSPECT_SEVERAL,
	SUSPECT_DEADLOCK,
	SUSPECT_UNCLEAR, /* all listen, and whether they wait or work cannot be told */
	SUSPECT_PATH,
};

/* All that a finding will need, since the model moves on before it is known to be one. */
struct diagnosis {
	enum suspicion suspicion;
	struct owner *culprit; /* or NULL */
	struct owner *suspects[SUSPECTS_MAX];
	size_t suspect_count;
	const struct qp *sender, *receiver; /* what the one sends does not reach the other */
	const struct place *place, *others_place;
	bool is_observed, is_job, has_unrecorded_peers, in_inspection;
	bool was_delivered;    /* on a lost path: the request arrived, and its answer did not */
	bool is_still;	       /* traffic would have shown, and there was none */
	bool is_answer_owed;   /* a request was polled, and unlike all before it got no answer */
	bool may_be_computing; /* every member seems to be between two exchanges */
	size_t present, waiting, restless;
	uint64_t unpolled, unpolled_elsewhere;
	char activity[PHRASE_SIZE], waiters[PHRASE_SIZE], absent[PHRASE_SIZE];
	/* The missing packets, the other stopped processes, or why it is the culprit's turn. */
	char detail[PHRASE_SIZE];
	const struct owner *unconfirmed_from; /* its write to the culprit may not have arrived */
	const char *last_acts[LAST_ACTS_MAX];
	struct request stuck; /* without its further SGEs */
};

struct stall {
	struct owner *member;
	uint64_t ts, end_ts;
	uint64_t quiet_ts; /* since when nothing had moved */
	struct diagnosis diagnosis;
	bool is_ongoing, has_recovered, is_replaced;
	bool is_usual;	  /* the group has got over one that was half as long */
	bool was_waiting; /* of `member`, which has ended it */
};

#define NODE_MATES_EVIDENCE \
	"they may wait for each other outside RDMA, and their states do not tell which one is at fault"
#define DURATION_OF(stall) elapsed((stall)->ts, (stall)->end_ts)

/* wait_states.c */
struct census take_census(struct model *model, struct group *group, bool in_inspection);
enum wait_state wait_state_of(const struct census *census, struct owner *owner);
/* Where all looks found it, if they were taken in this silence and agree; or NULL. */
const struct place *steady_place(const struct census *census, const struct owner *owner);
bool has_fresh_stacks(const struct census *census, const struct owner *owner);
/* Messages that other processes have posted to it, and that it has not polled. */
uint64_t unpolled_at(struct model *model, const struct owner *owner);
/* `states` has a bit for each. */
char *format_members(char *text, const struct census *census, unsigned int states,
		     const struct owner *except);

/* delivery.c: a QP whose requests do not arrive though they should; or NULL. */
const struct qp *find_lost_path(const struct census *census, struct diagnosis *diagnosis);
/* Whether some request is so large that it may still be on its way. */
bool has_long_transfer(const struct census *census);

/* Whether some member's message has not reached a receiver that listens. */
bool has_undelivered(const struct census *census);
/* The process whose unsignaled write to this one is not known to have arrived; or NULL. */
const struct owner *find_unconfirmed_writer(struct model *model, const struct owner *owner);

/* turns.c */
void diagnose_turn(const struct census *census, struct diagnosis *diagnosis);

/* silences.c: a stall that will be judged at the end of the trace. Ask for room first. */
bool has_room(struct model *model);
struct stall *keep_stall(struct model *model, struct owner *member,
			 const struct diagnosis *diagnosis, uint64_t from, uint64_t to);

/* neglect.c: the stall in which the process leaves a connection unserved now; or NULL. */
struct stall *present_neglect(struct model *model, const struct owner *owner);

/* holdups.c: "it had waited 2 s for a message from rank 1"; "asleep: rank 3; running: ..." */
char *format_holdup(char *text, const struct census *census, struct owner *owner);
char *format_peers(char *text, const struct census *census, const struct owner *except);
/* "last sent a message to rank 1, 2 s earlier" */
char *format_last_act(char *text, const struct model *model, const struct owner *owner);

/* diagnosis.c */
bool has_worked_together(const struct census *census);
void accuse(const struct census *census, struct owner *culprit, enum suspicion suspicion,
	    struct diagnosis *diagnosis);
void diagnose_silence(const struct census *census, struct diagnosis *diagnosis);
/* For a process that leaves a connection unserved, while other traffic goes on. */
void diagnose_neglect(const struct census *census, struct owner *owner,
		      struct diagnosis *diagnosis);
void diagnose_stop(const struct census *census, struct owner *stopped, struct diagnosis *diagnosis);

/* stall_findings.c */
void raise_stall(struct model *model, const struct stall *stall);
/* For a stall that is no finding. It is open if the job was not seen to get over it. */
void raise_as_pause(struct model *model, const struct stall *stall, bool is_open);

#endif
