/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A race in words. */
#include "analysis/causes/memory/races.h"

static char *format_bytes(char *text, const struct overlap *overlap)
{
	return format_phrase(text, "%s at %s %s", COUNT(overlap->end - overlap->start, "byte"),
			     MEMORY_TEXT(overlap->start),
			     overlap->holder ? PHRASE("in %s", PROCESS_TEXT(overlap->holder))
					     : PHRASE("under key 0x%x", overlap->key));
}

/* Two requests of one process need no second mention of it. */
static char *format_party(char *text, const struct party *party, const struct owner *named)
{
	return format_phrase(text, "%s on QP %u%s", OPERATION(&party->request), party->qp_num,
			     party->owner == named ? ""
						   : PHRASE(" of %s", PROCESS_TEXT(party->owner)));
}

#define PARTY_TEXT(party, overlap) format_party(SCRATCH_TEXT, party, (overlap)->holder)

static char *format_last(char *text, const struct overlap *overlap, enum proof proof)
{
	const struct party *last = &overlap->parties[overlap->last_done],
			   *other = &overlap->parties[!overlap->last_done];
	const char *verb =
		is_writing(last->kind) && is_writing(other->kind) ? "landed" : "finished";
	bool is_one_inbox = last->kind == ACCESS_RECEIVED && other->kind == ACCESS_RECEIVED &&
			    last->device == other->device && last->qp_num == other->qp_num;

	if (!last->has_landed || !other->has_landed ||
	    (!is_one_inbox && proof != PROOF_OVERTAKEN &&
	     last->pending_ts <= other->done_ts + slack_between(last, other)))
		return format_phrase(text, "The trace does not tell which %s last.", verb);
	return format_phrase(text, "The %s one %s last.", overlap->last_done ? "later" : "earlier",
			     verb);
}

static void say_two_requests(struct finding *finding, const struct race *race, const char *bytes)
{
	const struct overlap *overlap = &race->overlap;
	const struct party *first = &overlap->parties[0], *second = &overlap->parties[1];
	const char *what = is_writing(first->kind) && is_writing(second->kind)
				   ? "Two requests in flight wrote"
				   : "One request wrote what another was sending:";

	say(finding, "%s the same %s. They are %s and, %s, %s. %s", what, bytes,
	    PARTY_TEXT(first, overlap),
	    second->start.to == first->start.to
		    ? "at the same time"
		    : PHRASE("%s later", DURATION(elapsed(first->start.to, second->start.to))),
	    PARTY_TEXT(second, overlap),
	    overlap->is_in_one_queue && brings_data_back(first->request.opcode)
		    ? "The later one has no fence, so it need not wait for the earlier one."
		    : format_last(SCRATCH_TEXT, overlap, race->proof));
}

static void add_party(struct finding *finding, const struct party *party, const char *which)
{
	if (party->kind >= REQUEST_ACCESSES)
		return;
	add_evidence(finding, "%s: %s%s", which, REQUEST_TEXT(&party->request),
		     party->request.tid ? PHRASE(", posted by thread %u", party->request.tid) : "");
	cite(finding, party->request.ts, "%s is posted", which);
	cite(finding, party->done_ts, "%s completes", which);
}

static void add_proof(struct finding *finding, const struct race *race)
{
	const struct party *first = &race->overlap.parties[0], *second = &race->overlap.parties[1];

	switch (race->proof) {
	case PROOF_PENDING:
		return add_evidence(finding,
				    "the earlier request had still not completed %s after that",
				    DURATION(first->pending_ts - second->start.to));
	case PROOF_OVERTAKEN:
		return add_evidence(
			finding,
			"their CQ gave the earlier request's completion %s after the later one's",
			DURATION(first->done_ts - second->done_ts));
	case PROOF_UNPOLLED:
		return add_evidence(
			finding,
			"the receive's message had been sent, and the program had not polled it yet");
	case PROOF_SAME_CALL:
		return add_evidence(finding, "one call posted both");
	default:
		return add_evidence(
			finding,
			"the earlier request's completion had not been polled, and nothing had arrived to tell that it was over");
	}
}

static const char *advice_for(const struct overlap *overlap)
{
	const struct party *first = &overlap->parties[0], *second = &overlap->parties[1];

	if (second->kind == ACCESS_DEREGISTERED)
		return "Deregister an MR only when each request on it has completed. To give a request up, move its QP to ERR and poll the flush.";
	if (second->kind == ACCESS_CHANGED)
		return "Leave a buffer alone until its request has completed, or send it inline.";
	if (overlap->is_in_one_queue && brings_data_back(first->request.opcode))
		return "Post the later request with IBV_SEND_FENCE, or after the earlier one has completed.";
	if (first->kind == ACCESS_RECEIVED || second->kind == ACCESS_RECEIVED)
		return "A buffer belongs to its receive until that has completed. Look for a buffer that went back to its pool twice, or too early.";
	if (first->owner != second->owner)
		return "Give each process bytes of its own, or let one wait until the other's request has completed.";
	return "Reuse a buffer only when its request has completed. A request that has timed out can still land: move its QP to ERR, and poll the flush first.";
}

void word_race(struct finding *finding, const struct race *race, const struct habit *habit)
{
	const struct overlap *overlap = &race->overlap;
	const struct party *first = &overlap->parties[0], *second = &overlap->parties[1];
	const char *bytes = format_bytes(SCRATCH_TEXT, overlap);

	if (second->kind == ACCESS_DEREGISTERED)
		say(finding, "%s deregistered an MR%s while %s was still in flight on %s.",
		    PROCESS_TEXT(second->owner), SITE_TEXT(second->site),
		    format_party(SCRATCH_TEXT, first, second->owner), bytes);
	else if (second->kind == ACCESS_CHANGED)
		say(finding, "The data of %s%s changed before the request had completed.",
		    format_party(SCRATCH_TEXT, first, NULL),
		    second->site->summary.name ? PHRASE(", posted%s,", SITE_TEXT(second->site))
					       : "");
	else
		say_two_requests(finding, race, bytes);
	add_party(finding, first, "the earlier request");
	add_party(finding, second, "the later request");
	set_site(finding, second->site, second->kind == ACCESS_CHANGED ? "posted" : "deregistered");
	if (second->kind == ACCESS_CHANGED)
		add_evidence(finding, "its buffer is at %s, and had changed within %s of the post",
			     MEMORY_TEXT(first->request.sge.addr),
			     DURATION(second->start.to - first->start.to));
	add_proof(finding, race);
	if (habit)
		add_evidence(finding,
			     "it is the program's habit: %" PRIu64
			     " of %s were overlapped. Benchmarks do that on purpose",
			     habit->overlapped, COUNT(habit->accesses, "such request"));
	advise(finding, "%s", advice_for(overlap));
}
