/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* How the model tells its listeners what happens, without knowing who they are. */
#ifndef IBTAP_ANALYSIS_MODEL_NEWS_H
#define IBTAP_ANALYSIS_MODEL_NEWS_H

#include "trace/schema.h"

struct model;

/*
 * A listener may also ask for an IBTAP_EVENT_, and then gets each such `record` before the model
 * takes it in. Each comment names the members of struct news that are set.
 */
enum news_kind {
	NEWS_ALARM = 256,   /* model->alarm_ts has passed */
	NEWS_TRACE_ENDS,    /* every QP has been retired */
	NEWS_MODEL_ENDS,    /* also after a failure: free what is not in the arena */
	NEWS_POST_REFUSED,  /* refusal */
	NEWS_STARVED_SEND,  /* qp, request: it succeeds, though it was posted before its receive */
	NEWS_LONG_RUN,	    /* qp, request: it leaves a queue that its unsignaled run outgrew */
	NEWS_SEND_GIVEN_UP, /* qp, request: later ones have completed, so it never will */
	/* qp, request: it has succeeded, after a wait of a millisecond or more since `ts` */
	NEWS_ANSWER,
	NEWS_COMMAND_ANSWER, /* qp, ts: likewise for a command whose send was unsignaled */
	/* The next four come before the QP counts as failed. */
	NEWS_FLUSH,		 /* qp, record, may_be_send, receive */
	NEWS_SAMPLED_ERROR,	 /* qp, record; request, if it is still in its ring */
	NEWS_ERROR,		 /* qp, record, may_be_send, receive */
	NEWS_FATAL_EVENT,	 /* qp, record */
	NEWS_QP_CHANGED,	 /* qp, record: a modify_qp has worked */
	NEWS_CHANGE_REFUSED,	 /* qp, record */
	NEWS_QP_RETIRES,	 /* qp, ts: it is reset or ends, and its queues are still full */
	NEWS_QP_RETIRED,	 /* qp: they are empty */
	NEWS_QP_RESET,		 /* qp: it is about to forget its connection */
	NEWS_CQ_POLLED,		 /* cq: before the completion counts as taken */
	NEWS_CQ_EXPECTS,	 /* cq, if it has a channel: before one more completion is owed */
	NEWS_WAIT_FAILED,	 /* cq: ibv_get_cq_event returned without an event */
	NEWS_MR_REGISTERED,	 /* key: before its site counts it */
	NEWS_KEY_USED,		 /* key: before its use is noted; see is_key_use_watched */
	NEWS_UNRELIABLE_MESSAGE, /* qp, request, record: it is posted to a UD or UC QP */
	NEWS_CALL_RETURNS,  /* call, record: before what it made or destroyed counts as held or gone
			     */
	NEWS_OBJECT_MADE,   /* owner, held */
	NEWS_CM_STEP,	    /* id, record */
	NEWS_PORT_DOWN,	    /* port, ts */
	NEWS_PORT_UP,	    /* port */
	NEWS_PORT_INTERVAL, /* port */
	NEWS_TICK,	    /* time has passed; it comes before the next record */
	NEWS_LAST_LOOK,	    /* the records are over, and no QP has been retired for that yet */
	NEWS_OWNER_MOVES,   /* owner: after a pause, before that is forgotten */
	NEWS_PROCESS_STATE, /* owner */
	NEWS_STACK,	    /* owner */
	NEWS_PROCESS_ENDS,  /* owner: before it counts as ended, and its QPs with it */
	NEWS_PROCESS_LEAVES, /* owner: its recording ends, and before that counts */
	NEWS_FOLD_PLANNED,   /* some QPs and CQs have `is_folding`: spare those that are needed */
	NEWS_QP_FOLDS,	     /* qp: it is about to be freed */
	NEWS_KINDS
};

struct news {
	const union ibtap_any_record *record;
	struct owner *owner;
	struct qp *qp;
	struct cq *cq;
	struct port *port;
	const struct request *request;
	const struct key *key;
	const struct refusal *refusal;
	const struct cm_id *id;
	const struct call *call;
	const struct held *held;
	uint64_t ts;
	/*
	 * An error has no opcode: a send may be meant, or the receive with this index, or UNKNOWN.
	 */
	bool may_be_send;
	uint32_t receive;
};

typedef void hearer(struct model *model, const struct news *news);

struct listener {
	unsigned int kind;
	hearer *hear;
};

/* Listeners to one kind hear it in the order in which they were added. */
void model_listen(struct model *model, const struct listener *listeners, size_t count);

/*
 * A listener's own state about `id`, which lasts as long as the model. `owner` is any address that
 * only this listener uses. It is made of `size` zeros if need be; with a size of 0, it is NULL
 * then.
 */
void *model_state(struct model *model, const void *owner, uint64_t id, size_t size);

/* Defines TYPE_of(model, object), which gives the struct TYPE that belongs to a lasting object. */
#define DEFINE_STATE(type, object_type)                                                \
	struct type *type##_of(struct model *model, const struct object_type *object)  \
	{                                                                              \
		static char owner;                                                     \
                                                                                       \
		return model_state(model, &owner, SCOPE(object), sizeof(struct type)); \
	}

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

/* DEFINE_STATE for a QP or a CQ, which may be NULL. See folding.c before keeping a pointer to one.
 */
#define DEFINE_ATTACHMENT(type, object_type)                                                    \
	struct type *type##_of(struct model *model, const struct object_type *object)           \
	{                                                                                       \
		static char owner;                                                              \
                                                                                                \
		return model_attach(model, object ? &object->attachments : &model->attachments, \
				    &owner, sizeof(struct type));                               \
	}

#endif
