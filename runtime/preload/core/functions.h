/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The functions of other libraries that this one wraps or calls, and how it finds the real ones. */
#ifndef IBTAP_PRELOAD_CORE_FUNCTIONS_H
#define IBTAP_PRELOAD_CORE_FUNCTIONS_H

#include "preload/core/preload.h"

#include <rdma/rdma_cma.h>

/* X(function, symbol version, what it returns on failure). The version script is made from this. */
/* clang-format off */
#define WRAPPED_FUNCTIONS(X) \
	X(verbs_open_device, "", null) \
	X(ibv_get_sysfs_path, "IBVERBS_1.0", null) \
	X(ibv_open_device, "IBVERBS_1.1", null) \
	X(ibv_import_device, "IBVERBS_1.10", null) \
	X(ibv_close_device, "IBVERBS_1.1", negative) \
	X(ibv_get_async_event, "IBVERBS_1.1", negative) \
	X(ibv_alloc_pd, "IBVERBS_1.1", null) \
	X(ibv_import_pd, "IBVERBS_1.10", null) \
	X(ibv_dealloc_pd, "IBVERBS_1.1", number) \
	X(ibv_reg_mr, "IBVERBS_1.1", null) \
	X(ibv_reg_mr_iova, "IBVERBS_1.7", null) \
	X(ibv_reg_mr_iova2, "IBVERBS_1.8", null) \
	X(ibv_reg_dmabuf_mr, "IBVERBS_1.12", null) \
	X(ibv_reg_mr_ex, "IBVERBS_1.15", null) \
	X(ibv_reg_buf_mr, "IBVERBS_1.17", null) \
	X(ibv_import_mr, "IBVERBS_1.10", null) \
	X(ibv_rereg_mr, "IBVERBS_1.1", negative) \
	X(ibv_dereg_mr, "IBVERBS_1.1", number) \
	X(ibv_fork_init, "IBVERBS_1.1", number) \
	X(ibv_create_comp_channel, "IBVERBS_1.0", null) \
	X(ibv_destroy_comp_channel, "IBVERBS_1.0", number) \
	X(ibv_create_cq, "IBVERBS_1.1", null) \
	X(ibv_resize_cq, "IBVERBS_1.1", number) \
	X(ibv_destroy_cq, "IBVERBS_1.1", number) \
	X(ibv_get_cq_event, "IBVERBS_1.1", negative) \
	X(ibv_create_srq, "IBVERBS_1.1", null) \
	X(ibv_modify_srq, "IBVERBS_1.1", number) \
	X(ibv_destroy_srq, "IBVERBS_1.1", number) \
	X(ibv_create_qp, "IBVERBS_1.1", null) \
	X(ibv_modify_qp, "IBVERBS_1.1", number) \
	X(ibv_query_qp, "IBVERBS_1.1", number) \
	X(ibv_destroy_qp, "IBVERBS_1.1", number) \
	X(ibv_qp_to_qp_ex, "IBVERBS_1.6", null) \
	X(ibv_create_ah, "IBVERBS_1.1", null) \
	X(ibv_destroy_ah, "IBVERBS_1.1", number) \
	X(ibv_attach_mcast, "IBVERBS_1.1", number) \
	X(ibv_detach_mcast, "IBVERBS_1.1", number) \
	X(rdma_create_event_channel, "RDMACM_1.0", null) \
	X(rdma_create_qp, "RDMACM_1.0", negative) \
	X(rdma_set_option, "RDMACM_1.0", negative) \
	X(rdma_ack_cm_event, "RDMACM_1.0", negative) \
	X(rdma_create_id, "RDMACM_1.0", negative) \
	X(rdma_create_ep, "RDMACM_1.0", negative) \
	X(rdma_destroy_id, "RDMACM_1.0", negative) \
	X(rdma_bind_addr, "RDMACM_1.0", negative) \
	X(rdma_resolve_addr, "RDMACM_1.0", negative) \
	X(rdma_resolve_route, "RDMACM_1.0", negative) \
	X(rdma_listen, "RDMACM_1.0", negative) \
	X(rdma_connect, "RDMACM_1.0", negative) \
	X(rdma_accept, "RDMACM_1.0", negative) \
	X(rdma_establish, "RDMACM_1.2", negative) \
	X(rdma_reject, "RDMACM_1.0", negative) \
	X(rdma_reject_ece, "RDMACM_1.3", negative) \
	X(rdma_disconnect, "RDMACM_1.0", negative) \
	X(rdma_join_multicast, "RDMACM_1.0", negative) \
	X(rdma_join_multicast_ex, "RDMACM_1.1", negative) \
	X(rdma_leave_multicast, "RDMACM_1.0", negative) \
	X(rdma_get_cm_event, "RDMACM_1.0", negative) \
	X(mlx5dv_create_cq, "MLX5_1.1", null) \
	X(mlx5dv_init_obj, "MLX5_1.2", number) \
	X(mlx5dv_create_qp, "MLX5_1.3", null) \
	X(mlx5dv_devx_obj_create, "MLX5_1.7", null) \
	X(mlx5dv_devx_obj_modify, "MLX5_1.7", number) \
	X(mlx5dv_devx_obj_query, "MLX5_1.7", number) \
	X(mlx5dv_devx_obj_destroy, "MLX5_1.7", number) \
	X(mlx5dv_devx_general_cmd, "MLX5_1.7", number) \
	X(mlx5dv_devx_umem_reg, "MLX5_1.7", null) \
	X(mlx5dv_devx_umem_dereg, "MLX5_1.7", number) \
	X(mlx5dv_devx_qp_modify, "MLX5_1.8", number) \
	X(mlx5dv_devx_qp_query, "MLX5_1.8", number) \
	X(mlx5dv_devx_umem_reg_ex, "MLX5_1.19", null) \
	X(mlx5dv_qp_ex_from_ibv_qp_ex, "MLX5_1.10", null) \
	X(mlx5dv_create_mkey, "MLX5_1.10", null) \
	X(mlx5dv_destroy_mkey, "MLX5_1.10", number) \
	X(mlx5dv_reg_dmabuf_mr, "MLX5_1.25", null) \
	X(mlx4dv_init_obj, "MLX4_1.0", number) \
	X(mlx4dv_create_qp, "MLX4_1.0", null) \
	X(efadv_create_driver_qp, "EFA_1.0", null) \
	X(efadv_create_qp_ex, "EFA_1.1", null) \
	X(efadv_create_cq, "EFA_1.2", null) \
	X(efadv_query_qp_wqs, "EFA_1.4", number) \
	X(efadv_query_cq, "EFA_1.4", number) \
	X(hnsdv_create_qp, "HNS_1.0", null) \
	X(manadv_init_obj, "MANA_1.0", number) \
	X(MPI_Abort, "", abort) \
	X(PMPI_Abort, "", abort)

#define CALLED_FUNCTIONS(Y) \
	Y(ibv_query_device, "IBVERBS_1.1", number) \
	Y(ibv_query_port, "IBVERBS_1.1", number) \
	Y(ibv_query_gid, "IBVERBS_1.1", negative) \
	Y(_ibv_query_gid_ex, "IBVERBS_1.11", number)

#define FUNCTION_NUMBER(name, version, failure) FUNCTION_##name,
enum function {
	WRAPPED_FUNCTIONS(FUNCTION_NUMBER)
	CALLED_FUNCTIONS(FUNCTION_NUMBER)
	FUNCTION_COUNT
};
/* clang-format on */

struct function_row {
	const char *name, *version;
	void *stand_in, *wrapper; /* a function that we only call has no wrapper */
};

extern HIDDEN const struct function_row function_rows[FUNCTION_COUNT];

/*
 * The function in the copy of its library that the call belongs to; see copies.h. `owners` is the
 * set of copies that the call's object belongs to. It starts empty, and is kept with the object.
 * Never NULL: in place of a function that no loaded library has, one that fails with ENOSYS.
 */
void *real_function(enum function function, uint64_t *owners, const struct ibv_device *device,
		    const void *caller);
void *real_function_for(enum function function, const struct ibv_context *context,
			const void *caller);
uint64_t *owners_of_channel(const struct rdma_event_channel *channel);
void set_channel_owners(const struct rdma_event_channel *channel, uint64_t owners);
/* Whether the code at `caller` is the real function's library, or is bound straight to it. */
bool bypasses_wrapper(enum function function, const void *caller);

#define REAL_OWNED(owners, device, name)                                   \
	((__typeof__(&name))real_function(FUNCTION_##name, owners, device, \
					  __builtin_return_address(0)))
/* For a call on a context or on one of its objects. */
#define REAL_FOR(context, name)                                         \
	((__typeof__(&name))real_function_for(FUNCTION_##name, context, \
					      __builtin_return_address(0)))
/* For a call on an rdma_cm id, which may be NULL. */
#define REAL_CM(id, name) REAL_OWNED(owners_of_channel((id) ? (id)->channel : NULL), NULL, name)
/* For a call that has no object. */
#define REAL(name) REAL_OWNED(NULL, NULL, name)

/* What the headers that we are built with may lack, and vendors' calls, with opaque attributes. */
struct ibv_buf;
struct ibv_mr_init_attr;
struct devx_umem;
struct devx_umem_request;
struct direct_objects;
struct mlx5_builders;
struct mlx5_key;
struct mlx5_key_attributes;

/* A communicator is an int in MPICH and a pointer in Open MPI. Either fits a register. */
int MPI_Abort(uintptr_t communicator, int code);
int PMPI_Abort(uintptr_t communicator, int code);
const char *ibv_get_sysfs_path(void);
struct ibv_context *verbs_open_device(struct ibv_device *device, void *private_data);
struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				 int fd, int access);
struct ibv_mr *ibv_reg_mr_ex(struct ibv_pd *pd, struct ibv_mr_init_attr *attr);
struct ibv_mr *ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr, size_t length,
			      int access);
struct ibv_cq_ex *mlx5dv_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
				   void *vendor);
struct ibv_cq_ex *efadv_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
				  void *vendor, uint32_t size);
struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
				void *vendor);
struct ibv_qp *mlx4dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
				void *vendor);
struct ibv_qp *hnsdv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
			       void *vendor);
struct ibv_qp *efadv_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
				  void *vendor, uint32_t size);
struct ibv_qp *efadv_create_driver_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr,
				      uint32_t type);
int mlx5dv_init_obj(struct direct_objects *objects, uint64_t kinds);
int mlx4dv_init_obj(struct direct_objects *objects, uint64_t kinds);
int manadv_init_obj(struct direct_objects *objects, uint64_t kinds);
int efadv_query_qp_wqs(struct ibv_qp *qp, void *send_queue, void *recv_queue, uint32_t size);
void *mlx5dv_devx_obj_create(struct ibv_context *context, const void *in, size_t in_size, void *out,
			     size_t out_size);
int mlx5dv_devx_obj_modify(void *made, const void *in, size_t in_size, void *out, size_t out_size);
int mlx5dv_devx_obj_query(void *made, const void *in, size_t in_size, void *out, size_t out_size);
int mlx5dv_devx_obj_destroy(void *made);
int mlx5dv_devx_general_cmd(struct ibv_context *context, const void *in, size_t in_size, void *out,
			    size_t out_size);
int mlx5dv_devx_qp_modify(struct ibv_qp *qp, const void *in, size_t in_size, void *out,
			  size_t out_size);
int mlx5dv_devx_qp_query(struct ibv_qp *qp, const void *in, size_t in_size, void *out,
			 size_t out_size);
struct devx_umem *mlx5dv_devx_umem_reg(struct ibv_context *context, void *start, size_t size,
				       uint32_t access);
struct devx_umem *mlx5dv_devx_umem_reg_ex(struct ibv_context *context,
					  struct devx_umem_request *request);
int mlx5dv_devx_umem_dereg(struct devx_umem *umem);
int efadv_query_cq(struct ibv_cq *cq, void *layout, uint32_t size);
struct mlx5_builders *mlx5dv_qp_ex_from_ibv_qp_ex(struct ibv_qp_ex *qp);
struct mlx5_key *mlx5dv_create_mkey(struct mlx5_key_attributes *attr);
int mlx5dv_destroy_mkey(struct mlx5_key *key);
struct ibv_mr *mlx5dv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
				    uint64_t iova, int fd, int access, int vendor_access);

#endif
