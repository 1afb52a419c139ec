/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What an opcode needs, and a request in words. */
#include "analysis/model/requests.h"
#include "trace/words.h"

bool takes_receive(uint32_t opcode)
{
	return opcode == IBTAP_WR_SEND || opcode == IBTAP_WR_SEND_WITH_IMM ||
	       opcode == IBTAP_WR_SEND_WITH_INV || opcode == IBTAP_WR_RDMA_WRITE_WITH_IMM;
}

bool is_atomic(uint32_t opcode)
{
	return opcode == IBTAP_WR_ATOMIC_CMP_AND_SWP || opcode == IBTAP_WR_ATOMIC_FETCH_AND_ADD ||
	       opcode == IBTAP_WR_MASKED_ATOMIC_CMP_AND_SWP ||
	       opcode == IBTAP_WR_MASKED_ATOMIC_FETCH_AND_ADD;
}

bool is_read(uint32_t opcode)
{
	return opcode == IBTAP_WR_RDMA_READ || opcode == IBTAP_WR_RDMA_READ_WITH_INV;
}

bool brings_data_back(uint32_t opcode)
{
	return is_read(opcode) || is_atomic(opcode);
}

uint32_t remote_right(uint32_t opcode)
{
	if (opcode == IBTAP_WR_RDMA_WRITE || opcode == IBTAP_WR_RDMA_WRITE_WITH_IMM ||
	    opcode == IBTAP_WR_ATOMIC_WRITE)
		return IBTAP_ACCESS_REMOTE_WRITE;
	if (is_read(opcode))
		return IBTAP_ACCESS_REMOTE_READ;
	return is_atomic(opcode) ? IBTAP_ACCESS_REMOTE_ATOMIC : 0;
}

char *format_operation(char *text, const struct request *request)
{
	const char *name = request->opcode != UNKNOWN ? NAMED(WR, request->opcode)
			   : request->has_slot	      ? "request"
						      : "receive";
	bool has_vowel = name[0] == 'A' || !strncmp(name, "RDMA", 4);

	return format_phrase(text, "%s %s of %s", has_vowel ? "an" : "a", name,
			     COUNT(request->length, "byte"));
}

char *format_address(char *text, const struct address *address)
{
	if (address->has_gid)
		return format_phrase(text, " at GID %s", GID_TEXT(address->gid));
	return address->lid ? format_phrase(text, " at LID %u", address->lid) : text;
}

const char *moment_of(const struct request *request)
{
	return request->is_sampled ? "error was found" : "post";
}

static char *format_destination(char *text, const struct destination *destination)
{
	if (!destination)
		return text;
	if (destination->srq_num != UNKNOWN)
		return format_phrase(text, ", to SRQ number %u", destination->srq_num);
	return format_phrase(text, ", to QP %u%s", destination->qp_num,
			     ADDRESS_TEXT(&destination->address));
}

char *format_request(char *text, const struct request *request)
{
	const char *target = remote_right(request->opcode)
				     ? PHRASE(" at %s, rkey 0x%x",
					      MEMORY_TEXT(request->remote_addr), request->rkey)
				     : "";

	return format_phrase(text, "%s%s%s%s%s%s", strchr(OPERATION(request), ' ') + 1, target,
			     format_destination(SCRATCH_TEXT, request->destination),
			     request->is_sampled || request->has_slot
				     ? ""
				     : PHRASE(", wr_id %s", WR_ID_TEXT(request->wr_id)),
			     request->is_inline ? ", inline" : "",
			     request->is_signaled ? "" : ", unsignaled");
}
