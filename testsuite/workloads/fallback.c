/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Looks for RDMA as NCCL does, through dlopen, and prints what it will use. Then it works for a
 * while. Usage: fallback [insist], which exits with 1 if there is no RDMA
 */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define VERB(name) ((__typeof__(&name))dlsym(library, #name))

static __attribute__((noipa)) bool find_active_port(void)
{
	void *library = dlopen("libibverbs.so.1", RTLD_NOW);
	struct ibv_device **devices = library ? VERB(ibv_get_device_list)(NULL) : NULL;

	for (; devices && *devices; devices++) {
		struct ibv_context *context = VERB(ibv_open_device)(*devices);
		struct ibv_port_attr port = { 0 };

		if (context && !VERB(ibv_query_port)(context, 1, (void *)&port) &&
		    port.state == IBV_PORT_ACTIVE)
			return true;
	}
	return false;
}

int main(int argc, char **argv)
{
	bool has_rdma = find_active_port();

	(void)argv;
	puts(has_rdma ? "RDMA" : "sockets");
	if (!has_rdma && argc > 1)
		return 1;
	usleep(300000);
	return 0;
}
