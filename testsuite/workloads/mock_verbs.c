/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A synthetic libibverbs, whose provider does nothing. A request whose wr_id is all ones is
 * refused, as is a batch that ends with one. A poll for one entry finds a completion; a poll for
 * more finds none.
 */
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <sys/mman.h>

#undef ibv_reg_mr
#undef ibv_get_device_list

#define NEW(type) ((type *)calloc(1, sizeof(type)))

static struct ibv_device device = { .name = "mock0" };
static uint32_t handles, latest_qp_num;

/* Stands for another thread, which may reuse the accepted requests before a refused post returns.
 */
static void (*before_refusal)(void);

void ibv_mock_before_refusal(void (*action)(void))
{
	before_refusal = action;
}

static uint32_t new_handle(void)
{
	return __atomic_add_fetch(&handles, 1, __ATOMIC_RELAXED);
}

int mock_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	for (uint32_t n = 0; wr; wr = wr->next) {
		if (wr->wr_id == UINT64_MAX || wr->num_sge > 4 || ++n > 30 || !qp) {
			*bad = wr;
			if (before_refusal)
				before_refusal();
			return ENOMEM;
		}
	}
	return 0;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	if (qp)
		return 0;
	*bad = wr;
	return EINVAL;
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return post_recv((void *)srq, wr, bad);
}

static int poll_cq(struct ibv_cq *cq, int entries, struct ibv_wc *wc)
{
	if (entries != 1)
		return 0;
	*wc = (struct ibv_wc){ .wr_id = cq->handle,
			       .opcode = IBV_WC_RDMA_WRITE,
			       .qp_num = latest_qp_num };
	return 1;
}

static int poll_second_provider(struct ibv_cq *cq, int entries, struct ibv_wc *wc)
{
	int found = poll_cq(cq, entries, wc);

	if (found)
		wc->status = IBV_WC_RETRY_EXC_ERR;
	return found;
}

static void wr_nothing(struct ibv_qp_ex *qp)
{
	(void)qp;
}

static int wr_complete(struct ibv_qp_ex *qp)
{
	return qp->wr_id == UINT64_MAX ? ENOMEM : 0;
}

static int wr_complete_too_early(struct ibv_qp_ex *qp)
{
	return qp ? EINVAL : 0;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	/* With room for the two builders that follow wr_abort in the newest headers. */
	struct ibv_qp_ex *qp = calloc(2, sizeof(*qp));
	void *nothing = (void *)wr_nothing, *late[] = { nothing, nothing };

	qp->qp_base = (struct ibv_qp){ .context = context,
				       .send_cq = attr->send_cq,
				       .recv_cq = attr->recv_cq,
				       .qp_num = new_handle(),
				       .qp_type = attr->qp_type };
	latest_qp_num = qp->qp_base.qp_num;
	qp->wr_start = qp->wr_send = qp->wr_abort = wr_nothing;
	qp->wr_set_sge = nothing;
	qp->wr_set_sge_list = nothing;
	qp->wr_set_inline_data = nothing;
	qp->wr_set_inline_data_list = nothing;
	qp->wr_send_imm = nothing;
	qp->wr_rdma_read = nothing;
	qp->wr_rdma_write = nothing;
	qp->wr_rdma_write_imm = nothing;
	qp->wr_atomic_fetch_add = nothing;
	qp->wr_send_inv = nothing;
	qp->wr_send_tso = nothing;
	memcpy((char *)qp + offsetof(struct ibv_qp_ex, wr_abort) + sizeof(nothing), late,
	       sizeof(late));
	qp->wr_complete = wr_complete_too_early;
	return &qp->qp_base;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	cq->wr_id = 1;
	return attr->comp_mask ? 0 : ENOENT;
}

/* After a start_poll with a comp_mask, there are three completions. */
static int next_poll(struct ibv_cq_ex *cq)
{
	return ++cq->wr_id <= 3 ? 0 : ENOENT;
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *cq)
{
	return (enum ibv_wc_opcode) !cq;
}

static uint32_t read_zero(struct ibv_cq_ex *cq)
{
	return !cq;
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_cq_ex *cq;

	if (attr->wc_flags) {
		errno = EOPNOTSUPP;
		return NULL;
	}
	cq = NEW(struct ibv_cq_ex);
	*cq = (struct ibv_cq_ex){ .context = context,
				  .handle = new_handle(),
				  .start_poll = start_poll,
				  .next_poll = next_poll,
				  .read_opcode = read_opcode,
				  .read_vendor_err = read_zero,
				  .read_wc_flags = read_zero };
	return cq;
}

static struct ibv_mr *reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset,
				size_t length, unsigned int access)
{
	return ibv_reg_mr_iova2(pd, dm, length, offset, access);
}

static struct ibv_mr *alloc_null_mr(struct ibv_pd *pd)
{
	return ibv_reg_mr_iova2(pd, NULL, SIZE_MAX, 0, 0);
}

struct ibv_context *verbs_open_device(struct ibv_device *opened, void *private_data)
{
	struct verbs_context *table = NEW(struct verbs_context);

#ifdef WITH_DEVICE_FILE
	/* From outside, this looks like a device that is open and mapped. */
	table->context.cmd_fd = memfd_create("/dev/infiniband/uverbs0", MFD_CLOEXEC);
	/* cppcheck-suppress leakReturnValNotUsed ; it stays */
	mmap(NULL, 1, PROT_NONE, MAP_SHARED, table->context.cmd_fd, 0);
#endif
	table->sz = sizeof(*table);
	table->create_qp_ex = create_qp_ex;
	table->reg_dm_mr = reg_dm_mr;
	table->alloc_null_mr = alloc_null_mr;
	table->create_cq_ex = create_cq_ex;
	table->context.device = opened;
	table->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
	table->context.ops.post_send = mock_post_send;
	table->context.ops.post_recv = post_recv;
	table->context.ops.post_srq_recv = post_srq_recv;
	table->context.ops.poll_cq = private_data ? poll_second_provider : poll_cq;
	return &table->context;
}

struct ibv_context *ibv_open_device(struct ibv_device *opened)
{
	return verbs_open_device(opened, NULL);
}

struct ibv_device **ibv_get_device_list(int *count)
{
	static struct ibv_device *list[] = { &device, NULL };

	if (count)
		*count = 1;
	return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
	(void)list;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	*gid = (union ibv_gid){ .raw = { port, index } };
	return !context;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *pd = NEW(struct ibv_pd);

	*pd = (struct ibv_pd){ context, new_handle() };
	return pd;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	struct ibv_mr *mr;

	if (!length) {
		errno = EDOM;
		return NULL;
	}
	mr = NEW(struct ibv_mr);
	*mr = (struct ibv_mr){ pd->context, pd, addr, length, new_handle(), iova, access };
	return mr;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				 int fd, int access)
{
	return fd < 0 ? NULL
		      : ibv_reg_mr_iova2(pd, (void *)(uintptr_t)offset, length, iova, access);
}

int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		 int access)
{
	*mr = (struct ibv_mr){ mr->context, pd, addr, length, mr->handle, flags, access };
	return 0;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	free(mr);
	return 0;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
			     struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq *cq = NEW(struct ibv_cq);

	*cq = (struct ibv_cq){ .context = context,
			       .channel = channel,
			       .cq_context = cq_context,
			       .handle = new_handle(),
			       .cqe = cqe + vector };
	return cq;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	return create_qp_ex(pd->context, &(struct ibv_qp_init_attr_ex){ .send_cq = attr->send_cq,
									.recv_cq = attr->recv_cq,
									.qp_type = attr->qp_type });
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	free(qp);
	return 0;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	return (struct ibv_qp_ex *)qp;
}

/* Like mlx5, it puts in another wr_complete once the QP can send, and again at a reset. */
int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	if (mask & IBV_QP_STATE)
		qp->state = attr->qp_state;
	if (qp->state == IBV_QPS_RTS)
		((struct ibv_qp_ex *)qp)->wr_complete = wr_complete;
	if (qp->state == IBV_QPS_RESET)
		((struct ibv_qp_ex *)qp)->wr_complete = wr_complete_too_early;
	return 0;
}

/* As mlx5dv_devx_qp_modify does, out of the library's sight. */
int ibv_mock_modify_unseen(struct ibv_qp *qp)
{
	((struct ibv_qp_ex *)qp)->wr_complete = wr_complete;
	return 0;
}

int mlx5dv_init_obj(const void *objects, uint64_t kinds)
{
	return !objects || !kinds;
}

void *mlx5dv_devx_obj_create(struct ibv_context *context, const void *in, size_t in_size,
			     uint8_t *out, size_t out_size)
{
	static uint64_t objects[8], made;

	if (!context || !in || !in_size || out_size < 12)
		return NULL;
	memset(out, 0, out_size);
	out[11] = 42;
	return &objects[made++ % 8];
}

struct ibv_mr *mlx5dv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
				    uint64_t iova, int fd, int access, int vendor_access)
{
	return vendor_access == 1 ? ibv_reg_dmabuf_mr(pd, offset, length, iova, fd, access) : NULL;
}

/* As the real one, it goes through DEVX. */
const uint32_t *mlx5dv_create_mkey(struct ibv_pd *const *attr)
{
	static const uint32_t keys[] = { 0x4400, 0x4400 };
	uint8_t answer[16];

	return mlx5dv_devx_obj_create((*attr)->context, "\2\0", 2, answer, sizeof(answer)) ? keys
											   : NULL;
}

int mlx5dv_destroy_mkey(const uint32_t *keys)
{
	return !keys;
}

int efadv_query_qp_wqs(struct ibv_qp *qp, void *send_queue, void *recv_queue, uint32_t size)
{
	return !qp || !send_queue || !recv_queue || !size;
}

int ibv_fork_init(void)
{
	return 0;
}

struct rdma_event_channel *rdma_create_event_channel(void)
{
	struct rdma_event_channel *channel = NEW(struct rdma_event_channel);

	channel->fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	return channel;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
		   enum rdma_port_space space)
{
	*id = NEW(struct rdma_cm_id);
	**id = (struct rdma_cm_id){ .channel = channel ?: rdma_create_event_channel(),
				    .context = context,
				    .ps = space };
	return 0;
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	return !id || backlog < 0;
}
