/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Plays an NVMe target that rejects one connection with a status, which Linux's own does rarely. */
#include <arpa/inet.h>
#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct sockaddr_in address = { .sin_family = AF_INET };
	struct rdma_cm_event *event;
	struct rdma_cm_id *listener;
	uint16_t format_and_status[2] = { 0 };

	if (argc != 4 || inet_pton(AF_INET, argv[1], &address.sin_addr) != 1)
		errx(2, "usage: nvme_refuser ADDRESS PORT STATUS");
	address.sin_port = htons(atoi(argv[2]));
	format_and_status[1] = htole16(atoi(argv[3]));
	if (!channel || rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP) ||
	    rdma_bind_addr(listener, (struct sockaddr *)&address) || rdma_listen(listener, 1) ||
	    rdma_get_cm_event(channel, &event) ||
	    rdma_reject(event->id, format_and_status, sizeof(format_and_status)))
		err(1, "cannot reject a connection");
	return 0;
}
