/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Samples the mlx5 queues that a program drives itself, through /proc/PID/mem. */
#include <fcntl.h>
#include <search.h>
#include <sys/stat.h>

#include "capture/object_key.h"
#include "capture/user/user.h"
#include "mlx5/rings.h"
#include "util/files.h"

#define INTERVAL_NS (100 * NS_PER_MS)

enum {
	QUEUES_MAX = 1 << 16, /* of one program */
	CHUNK_SIZE = 256 * MLX5_CHUNK_MIN,
};

struct queue {
	struct object_key key;
	union {
		struct ibtap_direct_qp_record qp;
		struct ibtap_direct_cq_record cq;
	};
	/* The latest that was emitted. */
	union {
		struct ibtap_qp_sample_record qp_sample;
		struct ibtap_cq_sample_record cq_sample;
	};
	bool has_sample, told_error;
	bool has_moved, holds_error; /* of a CQ, at the latest look */
};

struct sampler {
	void *queues;
	size_t count;
	uint64_t due, looked; /* when the next look is, and when the latest began */
	uint64_t posted;      /* when the look began that came before the latest post */
	bool told_failure;
	/* During a look. */
	struct program *program;
	struct mlx5_memory memory;
	enum object_kind kind;
};

static struct queue *find(const struct sampler *sampler, const struct ibtap_record *record,
			  enum object_kind kind, uint32_t id)
{
	struct object_key key = object_key(record, kind, id);
	struct queue **found = sampler ? tfind(&key, &sampler->queues, object_key_compare) : NULL;

	return found ? *found : NULL;
}

static void forget(struct sampler *sampler, const struct ibtap_record *record,
		   enum object_kind kind, uint32_t id)
{
	struct queue *queue = find(sampler, record, kind, id);

	if (!queue)
		return;
	tdelete(queue, &sampler->queues, object_key_compare);
	sampler->count--;
	free(queue);
}

static void tell_failure(struct program *program, const char *why)
{
	if (!program->sampler || !program->sampler->told_failure)
		puller_notice(program->source->base.puller, IBTAP_SIDE_USER, &program->origin,
			      IBTAP_NOTICE_NOT_VISIBLE,
			      "process %u has queues that are sampled only at their end: %s",
			      program->origin.pid, why);
	if (program->sampler)
		program->sampler->told_failure = true;
}

static void add(struct program *program, const struct ibtap_record *record, enum object_kind kind,
		uint32_t id)
{
	struct sampler *sampler = program->sampler =
		program->sampler ?: calloc(1, sizeof(*sampler));
	struct queue *queue;

	forget(sampler, record, kind, id);
	if (sampler && sampler->count == QUEUES_MAX)
		return tell_failure(program, "it has over 65,536");
	if (sampler && (queue = calloc(1, sizeof(*queue)))) {
		queue->key = object_key(record, kind, id);
		memcpy(&queue->qp, record,
		       kind == OBJECT_QP ? sizeof(queue->qp) : sizeof(queue->cq));
		if (tsearch(queue, &sampler->queues, object_key_compare)) {
			sampler->count++;
			return;
		}
		free(queue);
	}
	tell_failure(program, strerror(ENOMEM));
}

/* The program's own last look does not know when ours was. */
static void date_error(const struct sampler *sampler, struct ibtap_sampled_error_record *error)
{
	struct queue *qp = find(sampler, &error->head, OBJECT_QP, error->qp_num);

	if (!qp)
		return;
	if (qp->has_sample && !qp->told_error && sampler->looked < error->head.ts)
		IBTAP_SET(error, sampled_error, since, sampler->looked);
	qp->told_error = true;
}

void sampler_hear(struct program *program, union ibtap_any_record *record)
{
	const struct ibtap_record *head = &record->head;

	if (head->type == IBTAP_EVENT_direct_qp && mlx5_qp_is_readable(&record->direct_qp))
		add(program, head, OBJECT_QP, record->direct_qp.qp_num);
	else if (head->type == IBTAP_EVENT_direct_cq && mlx5_cq_is_readable(&record->direct_cq))
		add(program, head, OBJECT_CQ, record->direct_cq.cq);
	else if (head->type == IBTAP_EVENT_qp_destroy && !record->qp.error)
		forget(program->sampler, head, OBJECT_QP, record->qp.qp_num);
	else if ((head->type == IBTAP_EVENT_cq_destroy || head->type == IBTAP_EVENT_cq_resize) &&
		 !record->cq.error)
		forget(program->sampler, head, OBJECT_CQ, record->cq.cq);
	else if (head->type == IBTAP_EVENT_sampled_error)
		date_error(program->sampler, &record->sampled_error);
}

static void begin(union ibtap_any_record *record, enum ibtap_event_type type,
		  const struct queue *queue)
{
	ibtap_record_init(record, type, IBTAP_SIDE_USER, 0);
	record->head.origin = queue->qp.head.origin;
	record->head.origin.tid = 0;
}

/* It is stamped after the reading, so that a sample of freed memory comes after the queue's end. */
static void emit(const struct sampler *sampler, struct ibtap_record *record)
{
	record->ts = ibtap_now();
	puller_emit(sampler->program->source->base.puller, record);
}

/* Returns whether the sample differs from the one before, and so was emitted. */
static bool emit_if_new(const struct sampler *sampler, struct queue *queue,
			struct ibtap_record *sample)
{
	if (queue->has_sample && !memcmp(&queue->qp_sample, sample, sample->size))
		return false;
	memcpy(&queue->qp_sample, sample, sample->size);
	queue->has_sample = true;
	emit(sampler, sample);
	return true;
}

static struct mlx5_cq_view view_of(const struct queue *cq)
{
	return cq && cq->has_sample ? (struct mlx5_cq_view){ &cq->cq, cq->cq_sample.produced }
				    : (struct mlx5_cq_view){ 0 };
}

static void look_at_cq(const struct sampler *sampler, struct queue *cq)
{
	union ibtap_any_record sample;

	begin(&sample, IBTAP_EVENT_cq_sample, cq);
	cq->has_moved = mlx5_sample_cq(&sampler->memory, &cq->cq, cq->cq_sample.produced,
				       &sample.cq_sample) &&
			emit_if_new(sampler, cq, &sample.head);
	cq->holds_error = cq->has_moved && mlx5_holds_error(&sampler->memory, view_of(cq));
}

/* Most QPs are idle, and their completions need no search. */
static bool may_have_changed(const struct queue *qp, const struct ibtap_qp_sample_record *doorbell,
			     const struct queue *send_cq)
{
	const struct ibtap_qp_sample_record *before = &qp->qp_sample;
	bool awaits = !IBTAP_HAS(before, qp_sample, outstanding) ||
		      before->outstanding > before->unsignaled;

	return !qp->has_sample || doorbell->slots_posted != before->slots_posted ||
	       doorbell->receives_posted != before->receives_posted ||
	       (send_cq && (send_cq->holds_error || (send_cq->has_moved && awaits)));
}

static void look_at_qp(struct sampler *sampler, struct queue *qp)
{
	const struct queue *send_cq = find(sampler, &qp->qp.head, OBJECT_CQ, qp->qp.send_cq);
	const struct queue *recv_cq = find(sampler, &qp->qp.head, OBJECT_CQ, qp->qp.recv_cq);
	union ibtap_any_record sample, error;
	bool has_error;

	if (recv_cq && !recv_cq->holds_error)
		recv_cq = NULL;
	begin(&sample, IBTAP_EVENT_qp_sample, qp);
	if (!mlx5_read_doorbell(&sampler->memory, &qp->qp, &sample.qp_sample) ||
	    !(recv_cq || may_have_changed(qp, &sample.qp_sample, send_cq)))
		return;
	if (sample.qp_sample.slots_posted != qp->qp_sample.slots_posted)
		sampler->posted = sampler->looked;
	begin(&error, IBTAP_EVENT_sampled_error, qp);
	if (qp->has_sample)
		IBTAP_SET(&error.sampled_error, sampled_error, since, sampler->looked);
	has_error = mlx5_examine_qp(&sampler->memory, &qp->qp, view_of(send_cq), view_of(recv_cq),
				    &sample.qp_sample, (void *)&error);
	emit_if_new(sampler, qp, &sample.head);
	if (has_error && !qp->told_error)
		emit(sampler, &error.head);
	qp->told_error |= has_error;
}

/* twalk_r(), which would pass it, needs glibc 2.30. */
static struct sampler *walking;

static void look_at(const void *node, VISIT visit, int depth)
{
	struct queue *queue = *(struct queue *const *)node;

	(void)depth;
	if ((visit != postorder && visit != leaf) || queue->key.kind != walking->kind)
		return;
	if (walking->kind == OBJECT_CQ)
		look_at_cq(walking, queue);
	else
		look_at_qp(walking, queue);
}

static bool read_memory(const struct mlx5_memory *memory, void *to, uint64_t from, size_t size)
{
	return file_read_at(memory->fd, to, from, size);
}

/* The addresses are the program's word, so root must not read them in another user's process. */
static int open_memory(struct program *program)
{
	char path[32];
	struct stat file;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/mem", program->credentials.pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 && !fstat(fd, &file) && file.st_uid == program->credentials.uid)
		return fd;
	/* A process that is ending has no memory to open. */
	if ((fd >= 0 || errno == EACCES || errno == EPERM) &&
	    process_has_memory(program->credentials.pid))
		tell_failure(program, "ibtap may not read its memory");
	if (fd >= 0)
		close(fd);
	return -1;
}

void sampler_run(struct program *program, bool last)
{
	static uint8_t chunk[CHUNK_SIZE];
	struct sampler *sampler = program->sampler;
	uint64_t began, cpu_time;

	if (!sampler || !sampler->count || program->ended ||
	    ((began = ibtap_now()) < sampler->due && !last))
		return;
	cpu_time = ibtap_clock(CLOCK_THREAD_CPUTIME_ID);
	sampler->program = program;
	sampler->memory =
		(struct mlx5_memory){ read_memory, chunk, sizeof(chunk), open_memory(program) };
	if (sampler->memory.fd >= 0) {
		walking = sampler;
		sampler->kind = OBJECT_CQ;
		twalk(sampler->queues, look_at);
		sampler->kind = OBJECT_QP;
		twalk(sampler->queues, look_at);
		sampler->looked = began;
		close(sampler->memory.fd);
	}
	sampler->due = began + pause_after_look(program, cpu_time, INTERVAL_NS);
}

bool sampler_saw_post(const struct sampler *sampler, uint64_t ts)
{
	return sampler && sampler->posted > ts;
}

void sampler_free(struct sampler *sampler)
{
	if (sampler)
		tdestroy(sampler->queues, free);
	free(sampler);
}
