/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* How the model tells its listeners what happens, without knowing who they are. */
#ifndef IBTAP_ANALYSIS_MODEL_EVENTS_H
#define IBTAP_ANALYSIS_MODEL_EVENTS_H

#include "trace/schema.h"

struct model;

/*
 * A listener may also ask for an EVENT_RECORD(), and then gets each such `record` before the model
 * takes it in. Each comment names the members of struct event that are set.
 */
enum event_kind {
	EVENT_ALARM = 256,   /* model->alarm_ts has passed */
	EVENT_TRACE_ENDS,    /* every QP has been retired */
	EVENT_MODEL_ENDS,    /* also after a failure: free what is not in the arena */
	EVENT_POST_REFUSED,  /* refusal */
	EVENT_POSTED_AGAIN,  /* queue, request: the queue is_watched, and may yet refuse it */
	EVENT_STARVED_SEND,  /* qp, request: it succeeds, though it was posted before its receive */
	EVENT_LONG_RUN,	     /* qp, request: it leaves a queue that its unsignaled run outgrew */
	EVENT_SEND_GIVEN_UP, /* qp, request: later ones have completed, so it never will */
	/* qp, request: it has succeeded, after a wait of a millisecond or more since `ts` */
	EVENT_ANSWER,
	EVENT_COMMAND_ANSWER, /* qp, ts: likewise for a command whose send was unsignaled */
	/* command: a try is over, or the trace is; it was cancelled, or its I/O has waited long */
	EVENT_COMMAND_WAITED,
	EVENT_TRANSFER, /* qp, request: it has succeeded, and only its path is known to have held it
			 */
	/* The next four come before the QP counts as failed. */
	EVENT_FLUSH,	      /* qp, record, may_be_send, receive */
	EVENT_SAMPLED_ERROR,  /* qp, record; request, if it is still in its ring */
	EVENT_ERROR,	      /* qp, record, may_be_send, receive */
	EVENT_FATAL_EVENT,    /* qp, record */
	EVENT_QP_CHANGED,     /* qp, record: a modify_qp has worked */
	EVENT_CHANGE_REFUSED, /* qp, record */
	EVENT_QP_RETIRES,     /* qp, ts: it is reset or ends, and its queues are still full */
	EVENT_QP_RETIRED,     /* qp: they are empty */
	EVENT_QP_RESET,	      /* qp: it is about to forget its connection */
	EVENT_CQ_POLLED,      /* cq: before the completion counts as taken */
	EVENT_CQ_EXPECTS,     /* cq, if it has a channel: before one more completion is due */
	EVENT_WAIT_FAILED,    /* cq: ibv_get_cq_event returned without an event */
	EVENT_MR_REGISTERED,  /* key: before its site counts it */
	EVENT_KEY_USED,	      /* key: before its use is noted; see is_key_use_watched */
	EVENT_OVERLAP,	      /* overlap: its requests have succeeded */
	/* qp, request, key, bytes: some time after `ts`, under a key that has_lost_pages */
	EVENT_BYTES_USED,
	EVENT_UNRELIABLE_MESSAGE, /* qp, request, record: it is posted to a UD or UC QP */
	EVENT_CALL_RETURNS,	  /* call, record: before its object counts as held or gone */
	EVENT_OBJECT_MADE,	  /* owner, held */
	EVENT_CM_STEP,		  /* id, record */
	EVENT_PORT_DOWN,	  /* port, ts */
	EVENT_PORT_UP,		  /* port */
	EVENT_PORT_INTERVAL,	  /* port */
	EVENT_TICK,		  /* time has passed; it comes before the next record */
	EVENT_LAST_LOOK,      /* the records are over, and no QP has been retired for that yet */
	EVENT_OWNER_MOVES,    /* owner: after a pause, before that is forgotten */
	EVENT_DELAY_HOLDS,    /* owner, delay, ts: its held_ns is about to rise to `ts` */
	EVENT_PROCESS_STATE,  /* owner */
	EVENT_STACK,	      /* owner */
	EVENT_PROCESS_ENDS,   /* owner: before it counts as ended, and its QPs with it */
	EVENT_PROCESS_LEAVES, /* owner: its recording ends, and before that counts */
	EVENT_KINDS
};

#define EVENT_RECORD(name) IBTAP_EVENT_##name

struct event {
	const union ibtap_any_record *record;
	struct owner *owner;
	struct qp *qp;
	struct cq *cq;
	struct port *port;
	struct queue *queue;
	const struct request *request;
	const struct key *key;
	const struct refusal *refusal;
	const struct cm_id *id;
	const struct call *call;
	const struct held *held;
	const struct delay *delay;
	const struct command *command;
	const struct overlap *overlap;
	const struct range *bytes;
	uint64_t ts;
	/* An error has no opcode. It may be a send's, or that of the receive with this index. */
	bool may_be_send;
	uint32_t receive; /* or UNKNOWN */
};

typedef void event_handler(struct model *model, const struct event *event);

struct listener {
	unsigned int kind;
	event_handler *handle;
};

/* Listeners to one kind get it in the order in which they were added. */
void model_listen(struct model *model, const struct listener *listeners, size_t count);

/*
 * A listener's own state about `id`, which lasts as long as the model. `owner` is any address that
 * only this listener uses, such as OWN_KEY. It is made of `size` zeros if need be; with a size of
 * 0, it is NULL then.
 */
void *model_state(struct model *model, const void *owner, uint64_t id, size_t size);
/* An address that no other place in the code has. */
/* clang-format off */
#define OWN_KEY ({ static char key; &key; })
/* clang-format on */

/* Defines TYPE_of(model, object), which gives the struct TYPE that belongs to a lasting object. */
#define DEFINE_STATE(type, object_type)                                                 \
	struct type *type##_of(struct model *model, const struct object_type *object)   \
	{                                                                               \
		return model_state(model, OWN_KEY, SCOPE(object), sizeof(struct type)); \
	}

/* Defines NAME_of(model, model), whose `all` is a detector's list of struct TYPE. */
#define DEFINE_LIST(name, type)           \
	struct name {                     \
		LIST_OF(struct type) all; \
	};                                \
	static DEFINE_STATE(name, model)

/* State that is freed with its QP or CQ, which has a list of these. */
struct attachment {
	struct attachment *next;
	const void *owner;
	size_t size;
	char state[];
};

/* Like model_state. */
void *model_attach(struct model *model, struct attachment *const *first, const void *owner,
		   size_t size);
void model_detach_all(struct model *model, struct attachment *first);

/* DEFINE_STATE for a QP or a CQ, which may be NULL. */
#define DEFINE_ATTACHMENT(type, object_type)                                                    \
	struct type *type##_of(struct model *model, const struct object_type *object)           \
	{                                                                                       \
		return model_attach(model, object ? &object->attachments : &model->attachments, \
				    OWN_KEY, sizeof(struct type));                              \
	}

#endif
