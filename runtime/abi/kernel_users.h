/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The kernel's storage and socket modules that use RDMA, and how they behave. Not installed. */
#ifndef IBTAP_ABI_KERNEL_USERS_H
#define IBTAP_ABI_KERNEL_USERS_H

#include "records.h"

struct kernel_user {
	const char *module, *role;
	bool is_initiator; /* it registers a key for each command */
	bool polls_sends;  /* as soon as they complete */
	bool is_target;	   /* its peer never writes or reads its memory */
	bool is_nvme;
	bool calls_by_rpc;
};

/* The first rows are in the order of IBTAP_ROLE_*. Each file has its own copy, so compare no
 * pointers. */
static const struct kernel_user ibtap_kernel_users[] __attribute__((unused)) = {
	[IBTAP_ROLE_NVME_HOST] = { "nvme_rdma", "NVMe host", .is_initiator = true,
				   .polls_sends = true, .is_nvme = true },
	[IBTAP_ROLE_NVME_TARGET] = { "nvmet_rdma", "NVMe target", .polls_sends = true,
				     .is_target = true, .is_nvme = true },
	[IBTAP_ROLE_NFS_CLIENT] = { NULL, "NFS client", .is_initiator = true, .polls_sends = true,
				    .calls_by_rpc = true },
	[IBTAP_ROLE_NFS_SERVER] = { NULL, "NFS server", .polls_sends = true, .is_target = true },
	/* Until a record says which end it is. */
	{ "rpcrdma", "NFS", .is_initiator = true, .polls_sends = true },
	{ "ib_iser", "iSER initiator", .is_initiator = true, .polls_sends = true },
	{ "ib_isert", "iSER target", .polls_sends = true, .is_target = true },
	/* It polls its sends only when it needs a buffer back. */
	{ "ib_srp", "SRP initiator", .is_initiator = true },
	{ "ib_srpt", "SRP target", .polls_sends = true, .is_target = true },
	{ "rds_rdma", "RDS", .polls_sends = true },
	{ "smc", "SMC-R", .polls_sends = true },
};

#endif
