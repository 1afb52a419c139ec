/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What an opcode needs, and a request in words. */
#ifndef IBTAP_ANALYSIS_MODEL_REQUESTS_H
#define IBTAP_ANALYSIS_MODEL_REQUESTS_H

#include "analysis/model/queue.h"

#define REQUEST_TEXT(request) format_request(SCRATCH_TEXT, request)
#define OPERATION(request) format_operation(SCRATCH_TEXT, request) /* an RDMA_WRITE of 8 bytes */
/* A memory address has at least 12 digits. By that the page knows which numbers to cut. */
#define MEMORY_TEXT(address) PHRASE("0x%012" PRIx64, address)
/* A wr_id of over 24 bits may be a pointer. */
#define WR_ID_TEXT(wr_id) PHRASE("0x%0*" PRIx64, (wr_id) >> 24 ? 12 : 1, wr_id)
/* " at LID 3", or nothing. */
#define ADDRESS_TEXT(address) format_address(SCRATCH_TEXT, address)
char *format_address(char *text, const struct address *address);
/* What its `ts` is the time of, after "before the". */
const char *moment_of(const struct request *request);
char *format_request(char *text, const struct request *request);
char *format_operation(char *text, const struct request *request);
bool takes_receive(uint32_t opcode);
bool is_atomic(uint32_t opcode);
bool is_read(uint32_t opcode);
/* A read or an atomic. */
bool brings_data_back(uint32_t opcode);
/* The IBTAP_ACCESS_* right that an opcode needs at the peer, or 0. */
uint32_t remote_right(uint32_t opcode);

#endif
