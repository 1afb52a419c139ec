/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A group whose traffic stands still: who waits, and for whom. */
#ifndef IBTAP_ANALYSIS_CAUSES_STALL_H
#define IBTAP_ANALYSIS_CAUSES_STALL_H

#include "analysis/causes/candidates.h"
#include "analysis/model/groups.h"
#include "analysis/model/stacks.h"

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
	SUSPECT_OUT_OF_STEP,
	SUSPECT_SEVERAL,
	SUSPECT_DEADLOCK,
	SUSPECT_PATH,
};

/* All that a finding will need, since the model moves on before it is known to be one. */
struct diagnosis {
	enum suspicion suspicion;
	struct owner *culprit;		    /* or NULL */
	const struct qp *sender, *receiver; /* what the one sends does not reach the other */
	const struct place *place, *others_place;
	bool is_observed, is_job, has_unrecorded_peers, in_inspection;
	bool was_delivered; /* on a lost path: the request arrived, and its answer did not */
	bool is_still;	    /* traffic would have shown, and there was none */
	size_t present, waiting, restless;
	uint64_t unpolled, unpolled_elsewhere;
	char activity[PHRASE_SIZE], waiters[PHRASE_SIZE], absent[PHRASE_SIZE];
	char detail[PHRASE_SIZE]; /* the packets that are missing, or the other stopped processes */
	struct request stuck;	  /* without its further SGEs */
};

struct stall {
	struct owner *member;
	uint64_t ts, end_ts;
	uint64_t quiet_ts; /* since when nothing had moved */
	struct diagnosis diagnosis;
	bool is_ongoing, has_recovered;
	bool is_usual; /* the group has got over one that was half as long */
};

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

/* diagnosis.c */
void diagnose_silence(const struct census *census, struct diagnosis *diagnosis);
void diagnose_stop(const struct census *census, struct owner *stopped, struct diagnosis *diagnosis);

/* stall_findings.c */
void raise_stall(struct model *model, const struct stall *stall);
/* For a stall that is no finding. It is open if the job was not seen to get over it. */
void raise_as_pause(struct model *model, const struct stall *stall, bool is_open);

#endif
