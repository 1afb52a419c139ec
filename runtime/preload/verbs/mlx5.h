/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the files about mlx5's direct verbs and DEVX share. */
#ifndef IBTAP_PRELOAD_VERBS_MLX5_H
#define IBTAP_PRELOAD_VERBS_MLX5_H

#include "preload/verbs/hooks.h"

/* mlx5_rings.c. The first needs the QP's `send_cq` and `recv_cq`. The second says if it cannot. */
void mlx5_follow_qp(struct object *qp, const struct ibtap_direct_qp_record *rings);
void mlx5_follow_cq(struct object *cq, const struct ibtap_direct_cq_record *ring);

/* devx_objects.c: the card's commands name objects by its own numbers. */
enum number_kind {
	NUMBER_PD,
	NUMBER_CQ,
	NUMBER_SRQ,
	NUMBER_UMEM,
	NUMBER_KINDS
};

/* The entry lasts as long as `owner`, which may be NULL. Returns NULL if memory has run out. */
struct object *number_add(const struct ibv_context *context, enum number_kind kind, uint32_t number,
			  uint32_t id, struct object *owner);
/* NULL if it is not known. */
const struct object *number_find(const struct ibv_context *context, enum number_kind kind,
				 uint32_t number);

/* What has no handle gets an id from its number, above those that handles give. */
static inline uint32_t id_of_number(const struct ibv_context *context, uint32_t number)
{
	return handle_id(context, number | 1 << (IBTAP_HANDLE_BITS - 1));
}

/* A command to the card's firmware, and the room for its answer. */
struct command {
	struct ibv_context *context;
	const uint8_t *in, *out;
	size_t in_size, out_size;
};

/* A field is its first bit and its width, big-endian. Past the end it is 0. */
static inline uint64_t bits_at(const uint8_t *bytes, size_t size, unsigned int at,
			       unsigned int width)
{
	uint64_t value = 0;

	for (unsigned int bit = at; bytes && at + width <= 8 * size && bit < at + width; bit++)
		value = value << 1 | (bytes[bit / 8] >> (7 - bit % 8) & 1);
	return value;
}

#define IN(...) bits_at(command->in, command->in_size, __VA_ARGS__)
#define OUT(...) bits_at(command->out, command->out_size, __VA_ARGS__)
#define OPCODE 0, 16
/* Of the object, in a command about it and in the answer that makes it. */
#define NUMBER 72, 24

enum {
	CREATE_KEY = 0x200,
	CREATE_CQ = 0x400,
	CREATE_QP = 0x500,
	QP_TO_INIT = 0x502,
	QP_TO_RTR = 0x503,
	QP_TO_RTS = 0x504,
	QP_RTS_TO_RTS = 0x505,
	QP_TO_ERR = 0x507,
	QP_TO_RESET = 0x50a,
	QP_INIT_TO_INIT = 0x50e,
	CREATE_DCT = 0x710,
	CREATE_XRQ = 0x717,
	CREATE_RMP = 0x90c,
};

/*
 * devx_objects.c. Each records a command that has been run. `made` is NULL if it was refused, with
 * errno saying why.
 */
typedef void devx_maker(const struct command *command, void *made, const struct frame *caller);
devx_maker devx_made_cq, devx_made_srq, devx_made_key;
/* devx_qps.c */
devx_maker devx_made_qp, devx_made_dct;
/* The IBV_QPS_ state that the command asks for, or -1. */
int devx_state_after(const struct command *command);
void devx_begin_change(struct ibtap_qp_change_record *record, const struct command *command,
		       const struct object *qp);
void devx_changed(struct object *qp, const struct ibtap_qp_change_record *record);

/* The address of so many bytes in a umem, whose number and offset are at these bits; or 0, unless
 * that is ordinary memory. */
uint64_t devx_place(const struct command *command, unsigned int umem_at, unsigned int offset_at,
		    uint64_t size);

#endif
