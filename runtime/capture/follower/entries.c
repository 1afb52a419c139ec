/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A request is segments of 16 bytes, in slots of 64. A completion has its fields at fixed places.
 */
#include <string.h>

#include "capture/follower/entries.h"

enum {
	SEGMENT_SIZE = 16,
	/* In a request's first segment. */
	FENCES = 0xe0,
	WANTS_COMPLETION = 0x8,
	SOLICITS = 0x2,
	/* In its later ones. */
	IS_INLINE = 0x80,
	IS_LONG_ADDRESS = 0x80,
	HAS_GRH = 0x40,
};

enum {
	SOURCE_AT = 25,
	IMMEDIATE_AT = 36,
	LENGTH_AT = 44,
	STAMP_AT = 48,
	VENDOR_ERR_AT = 54,
	SYNDROME_AT = 55,
	OPERATION_AT = 56,
	QP_NUM_AT = 57,
	SLOT_AT = 60,
	KIND_AT = 63,
};

enum {
	KIND_SEND = 0,
	KIND_WRITE_WITH_IMMEDIATE = 1,
	KIND_RECEIVE_WITH_IMMEDIATE = 3,
	KIND_RECEIVE_WITH_INVALIDATION = 4,
	KIND_SEND_ERROR = 13,
	KIND_RECEIVE_ERROR = 14,
};

enum {
	HAS_DATA = 1,
	HAS_TARGET = 2,
	HAS_OPERANDS = 4,
	HAS_IMMEDIATE = 8,
	INVALIDATES = 16,
};

#define OPERATION(request, completion, parts)                                 \
	{                                                                     \
		IBTAP_WR_##request, IBTAP_WC_##completion, HAS_DATA | (parts) \
	}

/* By the card's code. The others, such as NOP, move no data. */
static const struct operation {
	uint8_t request, completion, parts;
} operations[256] = {
	[0x01] = OPERATION(SEND_WITH_INV, SEND, INVALIDATES),
	[0x08] = OPERATION(RDMA_WRITE, RDMA_WRITE, HAS_TARGET),
	[0x09] = OPERATION(RDMA_WRITE_WITH_IMM, RDMA_WRITE, HAS_TARGET | HAS_IMMEDIATE),
	[0x0a] = OPERATION(SEND, SEND, 0),
	[0x0b] = OPERATION(SEND_WITH_IMM, SEND, HAS_IMMEDIATE),
	[0x10] = OPERATION(RDMA_READ, RDMA_READ, HAS_TARGET),
	[0x11] = OPERATION(ATOMIC_CMP_AND_SWP, COMP_SWAP, HAS_TARGET | HAS_OPERANDS),
	[0x12] = OPERATION(ATOMIC_FETCH_AND_ADD, FETCH_ADD, HAS_TARGET | HAS_OPERANDS),
	[0x14] = OPERATION(MASKED_ATOMIC_CMP_AND_SWP, MASKED_COMP_SWAP, HAS_TARGET | HAS_OPERANDS),
	[0x15] =
		OPERATION(MASKED_ATOMIC_FETCH_AND_ADD, MASKED_FETCH_ADD, HAS_TARGET | HAS_OPERANDS),
};

static size_t request_size(const uint8_t *request)
{
	return (size_t)(request[7] & 0x3f) * SEGMENT_SIZE;
}

unsigned int mlx5_request_slots(const struct ibtap_direct_qp_record *qp, const uint8_t *request,
				uint16_t slot)
{
	if (mlx5_number(request + 1, 2) != slot || mlx5_number(request + 4, 3) != qp->qp_num)
		return 0;
	return (request_size(request) + MLX5_ENTRY_SIZE - 1) / MLX5_ENTRY_SIZE;
}

bool mlx5_is_signaled(const uint8_t *request)
{
	return request[11] & WANTS_COMPLETION;
}

/* The segments of a request that are yet to be read. */
struct segments {
	const uint8_t *request;
	size_t at, end;
};

/* NULL if so many are not left. */
static const uint8_t *take(struct segments *segments, size_t count)
{
	size_t at = segments->at;

	segments->at += count * SEGMENT_SIZE;
	return segments->at <= segments->end ? segments->request + at : NULL;
}

/* The short form has only a LID. The long one goes on with two segments, the GID last. */
static void read_address(struct segments *segments, struct ibtap_send_record *send,
			 struct ibtap_address_record *address)
{
	const uint8_t *start = take(segments, 1), *rest;
	bool has_mac;

	if (!start)
		return;
	IBTAP_SET(send, send, remote_qpn, mlx5_number(start + 9, 3));
	IBTAP_SET(address, address, qp_num, send->qp_num);
	rest = start[8] & IS_LONG_ADDRESS ? take(segments, 2) : NULL;
	/* RoCE has a UDP port in the LID's place. */
	has_mac = rest && mlx5_number(rest + 4, 6);
	if (!has_mac)
		IBTAP_SET(address, address, dlid, mlx5_number(start + 14, 2));
	if (has_mac || (rest && rest[12] & HAS_GRH)) {
		memcpy(address->dgid, rest + SEGMENT_SIZE, sizeof(address->dgid));
		address->head.absent &= ~IBTAP_BIT(address, dgid);
	}
}

static void read_data(struct segments *segments, struct ibtap_send_record *send)
{
	const uint8_t *segment;
	uint64_t total = 0;
	int sges = 0;

	while ((segment = take(segments, 1))) {
		uint32_t length = mlx5_number(segment, 4);

		if (segment[0] & IS_INLINE) {
			length &= 0x3ff;
			take(segments, (length + 4 - 1) / SEGMENT_SIZE);
		} else if (sges++ < MLX5_SGES_KEPT) {
			send->sges[sges - 1] =
				(struct ibtap_sge){ mlx5_number(segment + 8, 8), length,
						    mlx5_number(segment + 4, 4) };
			send->head.size += sizeof(*send->sges);
		}
		total += length;
	}
	if (total && !sges)
		send->send_flags |= IBTAP_SEND_INLINE;
	IBTAP_SET(send, send, num_sge, sges);
	IBTAP_SET(send, send, length, total);
}

void mlx5_describe_request(const struct ibtap_direct_qp_record *qp, const uint8_t *request,
			   struct ibtap_send_record *send, struct ibtap_address_record *address)
{
	const struct operation *operation = &operations[request[3]];
	struct segments segments = { request, SEGMENT_SIZE, request_size(request) };
	const uint8_t *target;

	IBTAP_SET(send, send, qp_num, qp->qp_num);
	IBTAP_SET(send, send, send_flags,
		  (mlx5_is_signaled(request) ? IBTAP_SEND_SIGNALED : 0) |
			  (request[11] & FENCES ? IBTAP_SEND_FENCE : 0) |
			  (request[11] & SOLICITS ? IBTAP_SEND_SOLICITED : 0));
	if (!request[3])
		IBTAP_SET(send, send, length, 0);
	if (!operation->parts || qp->qp_type == IBTAP_QPT_RAW_PACKET)
		return;
	IBTAP_SET(send, send, opcode, operation->request);
	if (operation->parts & HAS_IMMEDIATE)
		IBTAP_SET(send, send, imm_data, mlx5_number(request + 12, 4));
	if (operation->parts & INVALIDATES)
		IBTAP_SET(send, send, rkey, mlx5_number(request + 12, 4));
	if (qp->qp_type == IBTAP_QPT_UD || qp->qp_type == IBTAP_QPT_DRIVER)
		read_address(&segments, send, address);
	take(&segments, qp->qp_type == IBTAP_QPT_XRC_INI);
	if (operation->parts & HAS_TARGET && (target = take(&segments, 1))) {
		IBTAP_SET(send, send, remote_addr, mlx5_number(target, 8));
		IBTAP_SET(send, send, rkey, mlx5_number(target + 8, 4));
	}
	/* Operands take one segment or more, and the place for the result is the last. */
	if (operation->parts & HAS_OPERANDS && segments.at < segments.end)
		segments.at = segments.end - SEGMENT_SIZE;
	read_data(&segments, send);
}

static uint32_t status_of(uint8_t syndrome)
{
	static const uint8_t statuses[256] = {
		[0x01] = IBTAP_STATUS_LOC_LEN_ERR,    [0x02] = IBTAP_STATUS_LOC_QP_OP_ERR,
		[0x04] = IBTAP_STATUS_LOC_PROT_ERR,   [0x05] = IBTAP_STATUS_WR_FLUSH_ERR,
		[0x06] = IBTAP_STATUS_MW_BIND_ERR,    [0x10] = IBTAP_STATUS_BAD_RESP_ERR,
		[0x11] = IBTAP_STATUS_LOC_ACCESS_ERR, [0x12] = IBTAP_STATUS_REM_INV_REQ_ERR,
		[0x13] = IBTAP_STATUS_REM_ACCESS_ERR, [0x14] = IBTAP_STATUS_REM_OP_ERR,
		[0x15] = IBTAP_STATUS_RETRY_EXC_ERR,  [0x16] = IBTAP_STATUS_RNR_RETRY_EXC_ERR,
		[0x22] = IBTAP_STATUS_REM_ABORT_ERR,
	};

	return statuses[syndrome] ?: IBTAP_STATUS_GENERAL_ERR;
}

bool mlx5_read_outcome(const uint8_t *completion, struct mlx5_outcome *outcome)
{
	unsigned int kind = completion[KIND_AT] >> 4;
	bool has_failed = kind == KIND_SEND_ERROR || kind == KIND_RECEIVE_ERROR;

	*outcome = (struct mlx5_outcome){
		.stamp = has_failed ? 0 : mlx5_number(completion + STAMP_AT, 8),
		.qp_num = mlx5_number(completion + QP_NUM_AT, 3),
		.status = has_failed ? status_of(completion[SYNDROME_AT]) : IBTAP_STATUS_SUCCESS,
		.slot = mlx5_number(completion + SLOT_AT, 2),
		.is_send = kind == KIND_SEND || kind == KIND_SEND_ERROR,
	};
	/* A receive whose sender began its message again is aborted, and is just posted anew. */
	if (kind == KIND_RECEIVE_ERROR)
		return outcome->status != IBTAP_STATUS_REM_ABORT_ERR;
	return has_failed || kind <= KIND_RECEIVE_WITH_INVALIDATION;
}

static void describe_receive(const uint8_t *completion, uint32_t qp_type,
			     struct ibtap_completion_record *record)
{
	unsigned int kind = completion[KIND_AT] >> 4;
	uint32_t immediate = mlx5_number(completion + IMMEDIATE_AT, 4);

	IBTAP_SET(record, completion, opcode,
		  kind == KIND_WRITE_WITH_IMMEDIATE ? IBTAP_WC_RECV_RDMA_WITH_IMM : IBTAP_WC_RECV);
	IBTAP_SET(record, completion, length, mlx5_number(completion + LENGTH_AT, 4));
	if (kind == KIND_WRITE_WITH_IMMEDIATE || kind == KIND_RECEIVE_WITH_IMMEDIATE)
		IBTAP_SET(record, completion, imm_data, immediate);
	if (kind == KIND_RECEIVE_WITH_INVALIDATION)
		IBTAP_SET(record, completion, invalidated_rkey, immediate);
	if (qp_type == IBTAP_QPT_UD)
		IBTAP_SET(record, completion, src_qp, mlx5_number(completion + SOURCE_AT, 3));
}

void mlx5_describe_completion(const uint8_t *completion, uint32_t qp_type,
			      struct ibtap_completion_record *record)
{
	const struct operation *operation = &operations[completion[OPERATION_AT]];
	struct mlx5_outcome outcome;

	mlx5_read_outcome(completion, &outcome);
	IBTAP_SET(record, completion, qp_num, outcome.qp_num);
	IBTAP_SET(record, completion, status, outcome.status);
	if (outcome.status)
		IBTAP_SET(record, completion, vendor_err, completion[VENDOR_ERR_AT]);
	else if (!outcome.is_send)
		describe_receive(completion, qp_type, record);
	else if (operation->parts)
		IBTAP_SET(record, completion, opcode, operation->completion);
}
