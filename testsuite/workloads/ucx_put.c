/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Puts from the first card to a child process on the second, through UCX.
 * Usage: ucx_put [FAULT], which comes before the last put:
 *
 *   stale     the target unmaps its memory
 *   dead      the target is killed
 *   dropped   the model drops the path
 *
 * When UCX aborts, it first runs the command in BEFORE_ABORT.
 */
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

#include "pair.h"

enum {
	SIZE = 8192,
	PUTS = 20,
};

static ucp_context_h ucx;
static ucp_worker_h worker;
static char buffer[SIZE];

static void open_ucx(const char *port)
{
	ucp_worker_params_t defaults = { 0 };
	ucp_config_t *config;

	MUST(!ucp_config_read(NULL, NULL, &config) &&
	     !ucp_config_modify(config, "NET_DEVICES", port));
	MUST(!ucp_init(&(ucp_params_t){ .field_mask = UCP_PARAM_FIELD_FEATURES,
					.features = UCP_FEATURE_RMA },
		       config, &ucx));
	ucp_config_release(config);
	MUST(!ucp_worker_create(ucx, &defaults, &worker));
}

static void finish(void *request)
{
	MUST(!UCS_PTR_IS_ERR(request));
	while (request && ucp_request_check_status(request) == UCS_INPROGRESS)
		ucp_worker_progress(worker);
	if (request)
		ucp_request_free(request);
}

/* The child's buffer is at the same address. */
static void put(ucp_ep_h endpoint, ucp_rkey_h key)
{
	finish(ucp_put_nbx(endpoint, buffer, SIZE, (uintptr_t)buffer, key,
			   &(ucp_request_param_t){ 0 }));
	finish(ucp_ep_flush_nbx(endpoint, &(ucp_request_param_t){ 0 }));
}

static __attribute__((noipa)) void release_window(ucp_mem_h memory)
{
	MUST(!ucp_mem_unmap(ucx, memory));
}

/* Sends its address and its key, unmaps its memory when it is asked to, and ends with its parent.
 */
static int serve(int parent)
{
	ucp_mem_map_params_t window = { .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
						      UCP_MEM_MAP_PARAM_FIELD_LENGTH,
					.address = buffer,
					.length = SIZE };
	ucp_address_t *address;
	ucp_mem_h memory;
	void *packed;
	size_t size;
	ssize_t asked;

	open_ucx("mlx5_1:1");
	MUST(!ucp_worker_get_address(worker, &address, &size) && write(parent, address, size) > 0);
	MUST(!ucp_mem_map(ucx, &window, &memory) && !ucp_rkey_pack(ucx, memory, &packed, &size));
	MUST(write(parent, packed, size) > 0);
	while ((asked = recv(parent, &size, 1, MSG_DONTWAIT))) {
		ucp_worker_progress(worker);
		if (asked < 0)
			continue;
		release_window(memory);
		MUST(write(parent, "", 1) == 1);
	}
	return 0;
}

static void linger(int number)
{
	(void)number;
	MUST(!system(getenv("BEFORE_ABORT") ?: "true"));
}

int main(int argc, char **argv)
{
	const char *fault = argc > 1 ? argv[1] : "";
	char address[4096], packed[4096];
	ucp_ep_h endpoint;
	ucp_rkey_h key;
	int sockets[2];
	pid_t child;

	MUST(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) && (child = fork()) >= 0);
	close(sockets[!child ? 0 : 1]);
	if (!child)
		return serve(sockets[1]);
	open_ucx("mlx5_0:1");
	signal(SIGABRT, linger);
	MUST(read(*sockets, address, sizeof(address)) > 0 &&
	     read(*sockets, packed, sizeof(packed)) > 0);
	MUST(!ucp_ep_create(worker,
			    &(ucp_ep_params_t){ .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
						.address = (void *)address },
			    &endpoint));
	finish(ucp_ep_flush_nbx(endpoint, &(ucp_request_param_t){ 0 }));
	MUST(!ucp_ep_rkey_unpack(endpoint, packed, &key));
	for (int i = 0; i < PUTS; i++)
		put(endpoint, key);
	if (!strcmp(fault, "stale"))
		MUST(write(*sockets, "", 1) == 1 && read(*sockets, packed, 1) == 1);
	if (!strcmp(fault, "dead"))
		MUST(!kill(child, SIGKILL) && wait(NULL) == child);
	if (!strcmp(fault, "dropped"))
		MUST(!system("card-model drop-path 0 1"));
	put(endpoint, key);
	close(*sockets);
	wait(NULL);
	return 0;
}
