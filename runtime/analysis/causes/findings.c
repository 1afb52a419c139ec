/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Making findings, folding repeats into one, and the words for a request. */
#include <stdio.h>
#include <string.h>
#include "analysis/causes/failure.h"
#include "trace/words.h"

struct finding *raise_finding(struct model *model, const struct claim *claim)
{
	uint64_t scope = hash_bytes(0, claim->cause, strlen(claim->cause));
	struct finding *finding = hash_get(&model->folds, scope, claim->root);

	if (!finding && model->result.findings.count == FINDINGS_MAX) {
		model->result.omitted_findings++;
		model->unlisted.count = 2;
		return &model->unlisted;
	}
	if (!finding) {
		finding = ARENA_NEW(&model->arena, struct finding);
		finding->cause = claim->cause;
		finding->is_observed = claim->is_observed;
		finding->ts = claim->ts;
		finding->owner = &claim->owner->summary;
		finding->device =
			claim->device && claim->device->raw_name[0] ? claim->device->name : NULL;
		finding->qp_num = claim->qp_num;
		finding->text = finding->advice = "";
		hash_put(&model->arena, &model->folds, scope, claim->root, finding);
		LIST_ADD(&model->arena, &model->result.findings, finding);
	}
	finding->count++;
	if (claim->ts > finding->last_ts)
		finding->last_ts = claim->ts;
	return finding;
}

struct finding *raise_on_qp(struct model *model, const struct qp *qp, const char *cause,
			    bool is_observed, uint64_t ts, uint64_t root)
{
	return raise_finding(model, &(struct claim){ cause, is_observed, ts, qp->owner, qp->device,
						     qp->summary.qp_num, root });
}

#define DEFINE_WRITER(name, place)                                                       \
	void name(struct model *model, struct finding *finding, const char *format, ...) \
	{                                                                                \
		va_list args;                                                            \
                                                                                         \
		if (finding->count > 1 || finding->evidence_count == EVIDENCE_MAX)       \
			return;                                                          \
		va_start(args, format);                                                  \
		finding->place = arena_vprintf(&model->arena, format, args);             \
		va_end(args);                                                            \
	}

DEFINE_WRITER(say, text)
DEFINE_WRITER(advise, advice)
DEFINE_WRITER(set_result, result)
DEFINE_WRITER(add_evidence, evidence[finding->evidence_count++])

void set_request(struct model *model, struct finding *finding, const struct request *request)
{
	if (finding->count == 1)
		finding->request = arena_printf(&model->arena, "%s", REQUEST_TEXT(request));
}

static char *format_stack(char *text, size_t size, const struct site_summary *site)
{
	size_t length = 0;

	for (unsigned int i = 0; i < site->frame_count && length < size; i++) {
		if (i && !strncmp(site->frames[i], "__libc_start", 12))
			break;
		length += snprintf(text + length, size - length, "%s%s", i ? " < " : "",
				   site->frames[i]);
	}
	return text;
}

void set_site(struct model *model, struct finding *finding, const struct site *site,
	      const char *what)
{
	char stack[1024];

	if (!site || !site->summary.name || finding->count > 1)
		return;
	finding->site = site->summary.name;
	add_evidence(model, finding, "%s at %s", what,
		     format_stack(stack, sizeof(stack), &site->summary));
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
	const char *name = request->opcode == UNKNOWN ? "receive" : NAMED(WR, request->opcode);
	bool has_vowel = name[0] == 'A' || !strncmp(name, "RDMA", 4);

	return format_phrase(text, "%s %s of %s", has_vowel ? "an" : "a", name,
			     COUNT(request->length, "byte"));
}

char *format_request(char *text, const struct request *request)
{
	const char *target = remote_right(request->opcode)
				     ? PHRASE(" at 0x%" PRIx64 ", rkey 0x%x", request->remote_addr,
					      request->rkey)
				     : "";

	return format_phrase(text, "%s%s, wr_id 0x%" PRIx64 "%s%s",
			     strchr(OPERATION(request), ' ') + 1, target, request->wr_id,
			     request->is_inline ? ", inline" : "",
			     request->is_signaled ? "" : ", unsignaled");
}
