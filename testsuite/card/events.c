/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What a card tells a program: completions, a CQ's events, and asynchronous events. */
#include <sys/socket.h>
#include "card/card.h"

/* The words of a CQ's doorbell record. */
enum {
	CONSUMED,
	ARMING
};

#define INDEX_MASK 0xffffff
#define ARM_FOR_SOLICITED (1 << 24)
/* No arming looks like this, whereas the first one can be all zeros. */
#define NOT_ARMED 0xffffffff

static bool send_event(const struct event_file *file, const void *event, size_t size)
{
	return send(file->writer, event, size, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

static bool send_async(const struct context *context, uint64_t element, enum ibv_event_type type)
{
	struct ib_uverbs_async_event_desc event = { .element = element, .event_type = type };

	return send_event(&context->async, &event, sizeof(event));
}

/* A DEVX object has only the events that the program has subscribed to. */
void raise_event(struct object *object, enum ibv_event_type type)
{
	if (!object->is_devx)
		object->async_events += send_async(object->context, object->user_handle, type);
	else if (object->channel && type == IBV_EVENT_QP_LAST_WQE_REACHED)
		send_event(&object->channel->file, &object->user_handle, sizeof(uint64_t));
}

void raise_port_event(const struct card *card, enum ibv_event_type type)
{
	const struct context *context;

	LIST_FOREACH(context, &fabric.contexts, link)
		if (context->card == card)
			send_async(context, 1, type);
}

/* All kinds of event begin with their object. */
unsigned int take_back_events(const struct event_file *file, uint64_t user_handle)
{
	static struct ib_uverbs_async_event_desc events[OBJECTS_MAX];
	unsigned int count = 0, taken = 0;
	ssize_t size = 0, got;

	while (count < OBJECTS_MAX &&
	       (got = recv(file->reader, &events[count], sizeof(*events), MSG_DONTWAIT)) > 0) {
		size = got;
		count++;
	}
	for (unsigned int i = 0; i < count; i++)
		if (events[i].element == user_handle)
			taken++;
		else
			send_event(file, &events[i], size);
	return taken;
}

static void wake(struct cq *cq)
{
	cq->is_armed = false;
	cq->last_notified = cq->produced;
	cq->events +=
		send_event(&cq->object.channel->file, &cq->object.user_handle, sizeof(uint64_t));
}

void reset_arming(struct cq *cq)
{
	cq->rung[ARMING] = NOT_ARMED;
	dma_write(cq->object.context, cq->doorbell + sizeof(__be32), &cq->rung[ARMING],
		  sizeof(__be32));
}

/* An arming says how far the program has polled. What no event has told of yet gets one at once. */
void notice_arming(struct cq *cq)
{
	uint32_t arming = be32toh(cq->rung[ARMING]),
		 unpolled = (cq->produced - arming) & INDEX_MASK;

	if (arming == NOT_ARMED)
		return;
	reset_arming(cq);
	cq->is_armed = true;
	cq->is_for_solicited = arming & ARM_FOR_SOLICITED;
	if (unpolled > cq->produced - cq->last_notified)
		unpolled = cq->produced - cq->last_notified;
	if (unpolled > (cq->is_for_solicited ? cq->produced - cq->last_solicited : 0))
		wake(cq);
}

static bool seems_full(const struct cq *cq)
{
	return ((cq->produced - be32toh(cq->rung[CONSUMED])) & INDEX_MASK) >= cq->entries - 1;
}

static void overrun(struct cq *cq)
{
	struct qp *qp;

	cq->has_overrun = true;
	raise_event(&cq->object, IBV_EVENT_CQ_ERR);
	for_each_object(qp, cq->object.context, KIND_QP) {
		if (qp->send_cq != cq && qp->recv_cq != cq)
			continue;
		raise_event(&qp->object, IBV_EVENT_QP_FATAL);
		enter_error(qp);
	}
}

/* Each card's clock has its own zero. */
static uint64_t read_clock(const struct card *card)
{
	return (read_time() / NS_PER_US * CLOCK_KHZ / 1000) + ((card->index + 1ull) << 40);
}

void add_completion(struct cq *cq, struct mlx5_cqe64 cqe, uint8_t opcode, bool is_solicited)
{
	const struct context *context = cq->object.context;
	/* A larger entry has the CQE at its end. */
	uint64_t address =
		cq->ring + (cq->produced % cq->entries + 1) * cq->entry_size - sizeof(cqe);

	if (cq->has_overrun)
		return;
	if (!cq->ignores_overrun && seems_full(cq) &&
	    dma_read(context, cq->doorbell, cq->rung, sizeof(__be32)) && seems_full(cq))
		return overrun(cq);
	if (opcode < MLX5_CQE_REQ_ERR)
		cqe.timestamp = htobe64(read_clock(context->card));
	/* The owner bit flips with each lap, and hands the entry over, so it goes last. */
	cqe.op_own = opcode << 4 | cq->produced++ / cq->entries % 2;
	dma_write(context, address, &cqe, sizeof(cqe) - 1);
	dma_write(context, address + sizeof(cqe) - 1, &cqe.op_own, 1);
	if (is_solicited)
		cq->last_solicited = cq->produced;
	if (cq->is_armed && (is_solicited || !cq->is_for_solicited))
		wake(cq);
}
