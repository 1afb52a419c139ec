/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* DEVX: a program hands the card's own commands to its firmware, and brings the rings itself. */
#ifndef IBTAP_TEST_CARD_DEVX_H
#define IBTAP_TEST_CARD_DEVX_H

#include "card/card.h"

/* A command and its answer. Past their sizes, both hold zeros. */
struct mailbox {
	struct context *context;
	struct object *object; /* that it is about, or that it has made */
	uint8_t in[4096], out[8192];
};

/* What the firmware says of a command. */
enum status {
	DONE,
	BAD_OPCODE = 0x2,
	BAD_PARAMETER = 0x3,
	BAD_RESOURCE = 0x5,
	BAD_STATE = 0x9,
};

enum {
	QUERY_HCA_CAP = 0x100,
	CREATE_MKEY = 0x200,
	CREATE_CQ = 0x400,
	CREATE_QP = 0x500,
	RST2INIT_QP = 0x502,
	INIT2RTR_QP = 0x503,
	RTR2RTS_QP = 0x504,
	TO_ERR_QP = 0x507,
	TO_RST_QP = 0x50a,
	QUERY_QP = 0x50b,
	CREATE_DCT = 0x710,
	QUERY_LAG = 0x842,
	CREATE_RMP = 0x90c,
};

/* A field is big-endian, and given by its first bit and its width. */
static inline uint64_t get_bits(const uint8_t *bytes, unsigned int at, unsigned int width)
{
	uint64_t value = 0;

	for (unsigned int bit = at; bit < at + width; bit++)
		value = value * 2 + !!(bytes[bit / 8] & 0x80 >> bit % 8);
	return value;
}

static inline void put_bits(uint8_t *bytes, unsigned int at, unsigned int width, uint64_t value)
{
	for (unsigned int bit = at + width; bit-- > at; value /= 2)
		bytes[bit / 8] = (bytes[bit / 8] & ~(0x80 >> bit % 8)) | value % 2 << (7 - bit % 8);
}

#define IN(...) get_bits(box->in, __VA_ARGS__)
#define OUT(...) put_bits(box->out, __VA_ARGS__)

/* devx_commands.c */
enum status devx_query(struct mailbox *box);
enum status devx_create(struct mailbox *box);
enum status devx_change(struct mailbox *box);

#endif
