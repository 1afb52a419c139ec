/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Puts from the first card to the second through UCX. With `stale`, the target's memory is unmapped
 * before the last put. Usage: ucx_put [stale]
 */
#include <ucp/api/ucp.h>

#include "pair.h"

enum {
	SIZE = 8192,
	PUTS = 20,
};

static struct end {
	ucp_context_h context;
	ucp_worker_h worker;
	char buffer[SIZE];
} source, target;

static void open_end(struct end *end, const char *port)
{
	ucp_worker_params_t defaults = { 0 };
	ucp_config_t *config;

	MUST(!ucp_config_read(NULL, NULL, &config) &&
	     !ucp_config_modify(config, "NET_DEVICES", port));
	MUST(!ucp_init(&(ucp_params_t){ .field_mask = UCP_PARAM_FIELD_FEATURES,
					.features = UCP_FEATURE_RMA },
		       config, &end->context));
	ucp_config_release(config);
	MUST(!ucp_worker_create(end->context, &defaults, &end->worker));
}

static void finish(void *request)
{
	MUST(!UCS_PTR_IS_ERR(request));
	while (request && ucp_request_check_status(request) == UCS_INPROGRESS) {
		ucp_worker_progress(source.worker);
		ucp_worker_progress(target.worker);
	}
	if (request)
		ucp_request_free(request);
}

static void put(ucp_ep_h endpoint, ucp_rkey_h key)
{
	finish(ucp_put_nbx(endpoint, source.buffer, SIZE, (uintptr_t)target.buffer, key,
			   &(ucp_request_param_t){ 0 }));
	finish(ucp_ep_flush_nbx(endpoint, &(ucp_request_param_t){ 0 }));
}

static __attribute__((noipa)) void release_window(ucp_mem_h memory)
{
	MUST(!ucp_mem_unmap(target.context, memory));
}

int main(int argc, char **argv)
{
	ucp_mem_map_params_t window = { .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
						      UCP_MEM_MAP_PARAM_FIELD_LENGTH,
					.address = target.buffer,
					.length = SIZE };
	ucp_address_t *address;
	ucp_ep_h endpoint;
	ucp_mem_h memory;
	ucp_rkey_h key;
	void *packed;
	size_t size;

	(void)argv;
	open_end(&source, "mlx5_0:1");
	open_end(&target, "mlx5_1:1");
	MUST(!ucp_worker_get_address(target.worker, &address, &size));
	MUST(!ucp_ep_create(source.worker,
			    &(ucp_ep_params_t){ .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
						.address = address },
			    &endpoint));
	finish(ucp_ep_flush_nbx(endpoint, &(ucp_request_param_t){ 0 }));
	MUST(!ucp_mem_map(target.context, &window, &memory) &&
	     !ucp_rkey_pack(target.context, memory, &packed, &size));
	MUST(!ucp_ep_rkey_unpack(endpoint, packed, &key));
	for (int i = 0; i < PUTS; i++)
		put(endpoint, key);
	if (argc > 1) {
		release_window(memory);
		put(endpoint, key);
	}
	return 0;
}
