/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The cards' addresses, which `run` also writes into sysfs, and the paths between them. */
#include <netinet/ip.h>
#include <stdio.h>
#include <string.h>
#include "card/card.h"

struct fabric fabric;

uint16_t lid_of(const struct card *card)
{
	return fabric.is_roce ? 0 : card->index + 1;
}

/* Card N is fe80::N+1 on InfiniBand, and 192.0.2.N+1 on RoCE. */
void gid_of(const struct card *card, uint8_t *gid)
{
	static const uint8_t link_local[16] = { 0xfe, 0x80 },
			     ipv4[16] = { [10] = 0xff, 0xff, 192, 0, 2 };

	memcpy(gid, fabric.is_roce ? ipv4 : link_local, sizeof(ipv4));
	gid[15] = card->index + 1;
}

struct card *card_at(uint16_t lid, const uint8_t *gid)
{
	unsigned int index = (fabric.is_roce ? gid[15] : lid) - 1u;
	uint8_t own[16];

	if (index >= fabric.count)
		return NULL;
	gid_of(&fabric.cards[index], own);
	return !fabric.is_roce || !memcmp(own, gid, sizeof(own)) ? &fabric.cards[index] : NULL;
}

bool can_reach(const struct card *from, const struct card *to)
{
	return to && !from->is_dropped && !to->is_dropped && !from->lacks_path_to[to->index];
}

void set_dropped(struct card *card, bool is_dropped)
{
	if (card->is_dropped != is_dropped)
		raise_port_event(card, is_dropped ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE);
	card->is_dropped = is_dropped;
}

/* The count only grows, so it is written over the old one. */
void count_timeout(struct card *card)
{
	char path[128];
	FILE *file;

	snprintf(path, sizeof(path),
		 "/sys/class/infiniband/mlx5_%u/ports/1/hw_counters/local_ack_timeout_err",
		 card->index);
	if (!(file = fopen(path, "r+")))
		return;
	fprintf(file, "%llu\n", (unsigned long long)++card->timeouts);
	fclose(file);
}

/* On RoCE v2, an IPv4 header takes the place of the GRH's second half. */
void make_grh(uint8_t *grh, const struct card *from, const struct card *to)
{
	struct ibv_grh header = { .version_tclass_flow = htobe32(6 << 28), .next_hdr = 0x1b };
	struct iphdr ipv4 = { .version = 4, .ihl = 5, .ttl = 64, .protocol = IPPROTO_UDP };
	uint16_t words[sizeof(ipv4) / 2];
	uint32_t sum = 0;

	gid_of(from, header.sgid.raw);
	gid_of(to, header.dgid.raw);
	memcpy(grh, &header, GRH_SIZE);
	if (!fabric.is_roce)
		return;
	memcpy(&ipv4.saddr, header.sgid.raw + 12, sizeof(ipv4.saddr));
	memcpy(&ipv4.daddr, header.dgid.raw + 12, sizeof(ipv4.daddr));
	memcpy(words, &ipv4, sizeof(words));
	for (size_t i = 0; i < sizeof(words) / 2; i++)
		sum += words[i];
	ipv4.check = ~((sum & 0xffff) + (sum >> 16));
	memset(grh, 0, GRH_SIZE);
	memcpy(grh + GRH_SIZE - sizeof(ipv4), &ipv4, sizeof(ipv4));
}
