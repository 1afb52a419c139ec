// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
// Preloaded by lab-await-listener. It waits in rdma_getaddrinfo, which ibtap does not wrap.
#include <dlfcn.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>

static void await_listener(int port)
{
	char command[64];

	snprintf(command, sizeof(command), "lab-await-port %d", port);
	if (system(command) != 0)
		exit(1);
}

int rdma_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints,
		     struct rdma_addrinfo **res)
{
	__typeof__(rdma_getaddrinfo) *next = dlsym(RTLD_NEXT, "rdma_getaddrinfo");

	if (service && !(hints && hints->ai_flags & RAI_PASSIVE))
		await_listener(atoi(service));
	return next(node, service, hints, res);
}
