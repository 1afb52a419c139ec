/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Control calls, and the objects that they have made and not yet destroyed. */
#ifndef IBTAP_ANALYSIS_MODEL_CALLS_H
#define IBTAP_ANALYSIS_MODEL_CALLS_H

#include <sys/queue.h>
#include "analysis/model/accounts.h"
#include "trace/schema.h"

enum {
	NESTED_CALLS_MAX = 4
};

enum held_kind {
	HELD_NOTHING,
	HELD_QP,
	HELD_CM_ID,
	HELD_SRQ,
	HELD_CQ,
	HELD_MR,
	HELD_AH,
	HELD_PD,
	HELD_CONTEXT,
	HELD_KINDS
};

enum call_effect {
	CALL_OTHER,
	CALL_MAKES,
	CALL_DESTROYS,
};

struct function {
	const char *name;
	uint8_t result; /* the IBTAP_EVENT_ of its own record */
	uint8_t effect; /* on an object of... */
	uint8_t kind;	/* ...this enum held_kind */
};

/* By IBTAP_CALL_*; one without a name for any other number. */
const struct function *function_numbered(uint32_t number);
/* "QP|QPs", for COUNT. */
const char *held_noun(enum held_kind kind);

/* To a DEVX command that was refused. */
struct firmware_answer {
	uint32_t command;	   /* 0 for any other call */
	uint32_t status, syndrome; /* the status is UNKNOWN if the kernel refused it */
};

/* "the firmware refused command 0x500 with status 0x3 (bad parameter), syndrome 0x1234". */
char *format_firmware_answer(char *text, const struct firmware_answer *answer);

struct call {
	uint32_t function; /* IBTAP_CALL_* */
	int error;
	uint64_t ts;
	uint64_t object; /* the id of what it was about; 0 if none is known */
	struct owner *owner;
	struct device *device;
	struct site *site; /* or NULL */
	uint32_t unacked_events, unacked_async, unacked_kind;
	/* What the process added to a refusal. If it added nothing, all fields are absent. */
	const struct ibtap_call_detail_record *detail;
	struct firmware_answer firmware;
	struct time_mark began; /* in its owner's account, if `has_begun` */
	bool has_begun;
};

/* The calls that a thread is in, outermost first. It exists only meanwhile. */
struct caller {
	TAILQ_ENTRY(caller) link;
	struct call open[NESTED_CALLS_MAX];
	unsigned int depth;
	uint32_t tid;
	struct ibtap_call_detail_record *detail; /* for its next result; or NULL */
	struct firmware_answer firmware;	 /* likewise */
};

/* A live object. An owner has them in a list, newest first. */
struct held {
	struct held *older, *newer;
	struct site *site; /* NULL if it is older than the recording, or has no stack */
	struct device *device;
	struct qp *qp;	  /* the QP that it is */
	uint64_t id, ts;  /* ts is 0 if it is older than the recording */
	uint64_t place;	  /* a hash of where an address handle leads */
	uint64_t over_ts; /* when an rdma_cm id's connection failed or ended; or 0 */
	uint32_t pd;
	uint32_t groups; /* multicast groups that a QP is attached to */
	uint8_t kind;
};

struct model;

void on_call_begin(struct model *model, const struct ibtap_call_record *record);
/* Takes any control record, once the rest of the model has. */
void see_call_result(struct model *model, const struct ibtap_record *record);

#endif
