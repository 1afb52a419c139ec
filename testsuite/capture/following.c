/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The follower, on a simulated program and card. They run on between any two of its reads, and
 * whatever it tells must be what they did, or be counted as lost.
 */
#include "lib/tap.h"
#include "capture/follower/follower.h"
#include "trace/synthetic.h"

enum {
	QP = 77,
	SLOTS = 256,
	ENTRIES = 64,
	REQUESTS = 60000, /* their slots go past the doorbell record's 16 bits */
	SEEDS = 40,
	TICKS_PER_US = 156,
};

static struct rings {
	uint8_t doorbell[8], polled[8], slots[SLOTS][64], entries[ENTRIES][128];
} rings;

static struct request {
	uint32_t slot, length;
	bool is_signaled;
	uint64_t posted_ts, completed_ts;
} requests[REQUESTS + 1];

static struct world {
	uint32_t posted, done, completions, entry_size;
	unsigned int haste; /* the most steps between two reads */
	uint64_t now;
	/* What the follower has told. */
	uint32_t next, next_completion, slots_told, completions_told;
	uint64_t lost, wrong, time_error;
} world;

static void put_number(uint8_t *to, uint64_t number, size_t size)
{
	while (size--) {
		to[size] = number;
		number >>= 8;
	}
}

/* An RDMA write with inline data, which takes up to four slots. */
static void post(void)
{
	struct request *request = &requests[world.posted];
	uint32_t length = 1 + random_below(random_below(4) ? 28 : 200);
	uint32_t segments = 2 + (length + 4 + 15) / 16, slots = (segments + 3) / 4;
	uint8_t bytes[4 * 64];

	if (world.posted == REQUESTS ||
	    request->slot + slots - requests[world.done].slot > SLOTS - 8)
		return;
	*request = (struct request){ request->slot, length, !random_below(4), world.now, 0 };
	request->is_signaled |= world.posted % 16 == 15;
	memset(bytes, 0xa5, sizeof(bytes));
	memset(bytes, 0, 32);
	put_number(bytes, (uint16_t)request->slot << 8 | 0x08, 4);
	put_number(bytes + 4, QP << 8 | segments, 4);
	bytes[11] = request->is_signaled ? 8 : 0;
	put_number(bytes + 16, world.posted, 8);
	put_number(bytes + 32, 1u << 31 | length, 4);
	for (uint32_t i = 0; i < slots; i++)
		memcpy(rings.slots[(request->slot + i) % SLOTS], bytes + 64 * i, 64);
	requests[++world.posted].slot = request->slot + slots;
	put_number(rings.doorbell + 4, (uint16_t)(request->slot + slots), 4);
}

static uint8_t *completion_at(uint32_t position)
{
	return (uint8_t *)rings.entries + (position % ENTRIES + 1) * world.entry_size - 64;
}

static void complete(void)
{
	uint32_t next = world.done;
	uint8_t *entry = completion_at(world.completions);

	while (next < world.posted && !requests[next].is_signaled)
		next++;
	if (next == world.posted)
		return;
	requests[next].completed_ts = world.now;
	put_number(entry + 48, 123456789 + world.now * TICKS_PER_US / 1000, 8);
	put_number(entry + 56, 0x08 << 24 | QP, 4);
	put_number(entry + 60, (uint16_t)requests[next].slot, 2);
	entry[63] = world.completions++ / ENTRIES % 2;
	world.done = next + 1;
}

static void run(unsigned int steps)
{
	for (; steps--; world.now += 1000)
		(random_below(4) ? post : complete)();
}

static bool read_running(const struct mlx5_memory *memory, void *to, uint64_t from, size_t size)
{
	(void)memory;
	run(random_below(world.haste + 1));
	memcpy(to, (const void *)(uintptr_t)from, size);
	return true;
}

static void check_post(const struct ibtap_send_record *send)
{
	const struct request *request = &requests[send->remote_addr % REQUESTS];

	world.wrong += send->remote_addr < world.next || send->wr_id != request->slot ||
		       send->length != request->length || send->opcode != IBTAP_WR_RDMA_WRITE ||
		       !(send->send_flags & IBTAP_SEND_SIGNALED) == request->is_signaled ||
		       IBTAP_TAIL_BYTES(send) || send->head.ts + 1000 < request->posted_ts;
	world.next = send->remote_addr + 1;
	world.slots_told += request[1].slot - request->slot;
}

static void check_completion(const struct ibtap_completion_record *completion)
{
	const struct request *request;

	while (world.next_completion < world.done &&
	       requests[world.next_completion].slot != completion->wr_id)
		world.next_completion++;
	request = &requests[world.next_completion];
	world.wrong += world.next_completion++ >= world.done || !request->is_signaled ||
		       completion->status || completion->opcode != IBTAP_WC_RDMA_WRITE ||
		       (!world.lost && world.next < world.next_completion);
	world.time_error += llabs((int64_t)(completion->head.ts - request->completed_ts));
	world.completions_told++;
}

static void check(void *data, const struct ibtap_record *head)
{
	const union ibtap_any_record *record = (const void *)head;

	(void)data;
	if (head->type == IBTAP_EVENT_post_send)
		check_post(&record->send);
	if (head->type == IBTAP_EVENT_completion)
		check_completion(&record->completion);
	if (head->type == IBTAP_EVENT_loss)
		world.lost += record->loss.count;
}

static struct follower *begin(uint32_t entry_size)
{
	struct follower *follower =
		follower_new(&(struct follower_options){ check, NULL, true }, 1);
	union ibtap_any_record record;

	world = (struct world){ .entry_size = entry_size, .now = 1000 };
	memset(&rings, 0, sizeof(rings));
	for (uint32_t i = 0; i < ENTRIES; i++)
		completion_at(i)[63] = 0xf1;
	ibtap_record_init(&record, IBTAP_EVENT_card_clock, IBTAP_SIDE_USER, 1);
	IBTAP_SET(&record.card_clock, card_clock, khz, TICKS_PER_US * 1000);
	follower_hear(follower, &record, false);
	ibtap_record_init(&record, IBTAP_EVENT_direct_cq, IBTAP_SIDE_USER, 1);
	record.direct_cq.ring = (uintptr_t)rings.entries;
	record.direct_cq.doorbell = (uintptr_t)rings.polled;
	record.direct_cq.entries = ENTRIES;
	record.direct_cq.entry_size = entry_size;
	follower_hear(follower, &record, false);
	ibtap_record_init(&record, IBTAP_EVENT_direct_qp, IBTAP_SIDE_USER, 1);
	record.head.absent = 0;
	record.direct_qp.ring = (uintptr_t)rings.slots;
	record.direct_qp.doorbell = (uintptr_t)rings.doorbell;
	record.direct_qp.qp_num = QP;
	record.direct_qp.qp_type = IBTAP_QPT_RC;
	record.direct_qp.slots = SLOTS;
	follower_hear(follower, &record, false);
	return follower;
}

static void look(struct follower *follower)
{
	follower_read(follower, &(struct mlx5_memory){ read_running }, world.now, false);
	follower_tell(follower, world.now);
}

/* Returns how far what was told and what was counted as lost are from what happened. */
static int64_t follow(uint64_t seed, unsigned int pause, unsigned int haste)
{
	struct follower *follower = begin(seed % 2 ? 64 : 128);

	random_state = seed;
	world.haste = haste;
	while (world.done < REQUESTS) {
		run(random_below(pause));
		look(follower);
	}
	look(follower);
	follower_free(follower);
	return (int64_t)requests[REQUESTS].slot + world.completions - world.slots_told -
	       world.completions_told - world.lost;
}

int main(void)
{
	uint64_t wrong = 0, miscounted = 0, lost = 0, time_error = 0;

	for (uint64_t seed = 1; seed <= SEEDS / 4; seed++) {
		miscounted += !!follow(seed, 60, 1);
		wrong += world.wrong;
		lost += world.lost;
		time_error += world.time_error / world.completions_told;
	}
	is(wrong + miscounted + lost, 0,
	   "looks that keep up give every request and completion, once and in order");
	ok(time_error / (SEEDS / 4) < 5000,
	   "... and the card's stamps date completions to within 5 us, of looks 40 us apart");
	/* The count is exact while the CQ goes round less than three times between two looks. */
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		miscounted += !!follow(seed, 450, seed % 4 * 4);
		wrong += world.wrong;
		lost += !!world.lost;
	}
	is(lost, SEEDS, "looks that fall behind lose some");
	is(wrong, 0, "... tell nothing that was overwritten while they read");
	is(miscounted, 0, "... and count exactly what they lose");
	return done_testing();
}
