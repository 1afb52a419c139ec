/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The columns of records.h's table of events, by an event's number. Not installed. */
#ifndef IBTAP_ABI_TRAITS_H
#define IBTAP_ABI_TRAITS_H

#include "records.h"

enum {
	IBTAP_RING_EITHER = IBTAP_RING_CONTROL + 1
};

/* A program's id of a PD, CQ, SRQ or MR is its context's number above the kernel's handle. */
enum {
	IBTAP_HANDLE_BITS = 22
};

enum ibtap_writers {
	IBTAP_BY_NEITHER = 0,
	IBTAP_BY_KERNEL = 1 << IBTAP_SIDE_KERNEL,
	IBTAP_BY_USER = 1 << IBTAP_SIDE_USER,
	IBTAP_BY_BOTH = IBTAP_BY_KERNEL | IBTAP_BY_USER,
};

enum ibtap_life {
	IBTAP_LIFE_BRIEF,
	IBTAP_LIFE_KEPT,
	IBTAP_LIFE_MAKES,
	IBTAP_LIFE_CHANGES,
	IBTAP_LIFE_ENDS,
};

/* clang-format off */
#define IBTAP_NUMBER_LAYOUT(layout, tail) IBTAP_LAYOUT_##layout,
enum ibtap_layout_number { IBTAP_NO_LAYOUT, IBTAP_LAYOUTS(IBTAP_NUMBER_LAYOUT) IBTAP_LAYOUT_COUNT };

#define IBTAP_DEFINE_TRAITS(X, number, event, layout, ring, side, life, meaning) \
	[number] = { IBTAP_LAYOUT_##layout, IBTAP_RING_##ring, IBTAP_BY_##side, IBTAP_LIFE_##life },
/* clang-format on */

struct ibtap_traits {
	uint8_t layout, ring, writers, life;
};

/* All zeros for a number that no event has. */
static inline const struct ibtap_traits *ibtap_traits(uint8_t type)
{
	static const struct ibtap_traits traits[256] = { IBTAP_EVENT_TABLE(IBTAP_DEFINE_TRAITS, ) };

	return &traits[type];
}

/* Of a completion's opcode. Several with the bit of IBV_WC_RECV belong to the send queue. */
static inline bool ibtap_is_receive(uint32_t opcode)
{
	return opcode == IBTAP_WC_RECV || opcode == IBTAP_WC_RECV_RDMA_WITH_IMM ||
	       opcode == IBTAP_WC_TM_RECV || opcode == IBTAP_WC_TM_NO_TAG;
}

static inline bool ibtap_is_post(uint8_t type)
{
	return ibtap_traits(type)->layout == IBTAP_LAYOUT_send ||
	       ibtap_traits(type)->layout == IBTAP_LAYOUT_recv;
}

#endif
