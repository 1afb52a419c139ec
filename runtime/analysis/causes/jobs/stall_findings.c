/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A stall in words: as a finding, or else as a pause. */
#include "analysis/causes/connection/failure.h"
#include "analysis/causes/jobs/stall.h"

#define STACKS_ADVICE "ibtap inspect --stacks, on each host while the job hangs"

#define TURN_ADVICE                                                                                         \
	"One of its threads still listens, so look at its other threads and at its GPU. Run " STACKS_ADVICE \
	"."

static char *format_length(char *text, const struct stall *stall)
{
	if (stall->diagnosis.in_inspection)
		return format_phrase(text, "throughout the %s of the inspection",
				     DURATION(DURATION_OF(stall)));
	return format_phrase(text, "for %s%s", DURATION(DURATION_OF(stall)),
			     stall->is_ongoing ? ", until the recording ended" : "");
}

static char *format_waiters(char *text, const struct diagnosis *diagnosis)
{
	const struct place *place = diagnosis->others_place;
	const char *where = !place ? NULL
		: diagnosis->place ? format_difference(SCRATCH_TEXT, place, diagnosis->place)
		: place->call ?: place->function;

	if (!diagnosis->waiters[0])
		return text;
	return format_phrase(text, ", while %s %s%s", diagnosis->waiters,
			     diagnosis->restless ? "stayed awake" : "waited",
			     where ? PHRASE(" in %s", where) : "");
}

static void add_unpolled(struct finding *finding, const struct diagnosis *diagnosis)
{
	if (diagnosis->unpolled)
		add_evidence(finding, "it has not polled at least %s posted to it; %s",
			     COUNT(diagnosis->unpolled, "message that was|messages that were"),
			     diagnosis->unpolled_elsewhere
				     ? PHRASE("all the others together have left %" PRIu64,
					      diagnosis->unpolled_elsewhere)
				     : "no other process has left any");
	else if (diagnosis->is_answer_owed)
		add_evidence(finding,
			     "it has polled a message and not answered it, unlike all before");
	else if (diagnosis->suspicion >= SUSPECT_SEVERAL && !diagnosis->in_inspection &&
		 !diagnosis->unpolled_elsewhere)
		add_evidence(finding, "no message is known to be on its way or unpolled");
}

static void add_circumstances(struct finding *finding, const struct stall *stall)
{
	const struct diagnosis *diagnosis = &stall->diagnosis;

	if (diagnosis->detail[0])
		add_evidence(finding, "%s%s",
			     diagnosis->suspicion == SUSPECT_STOPPED ? "stopped too: " : "",
			     diagnosis->detail);
	if (diagnosis->unconfirmed_from)
		add_evidence(
			finding,
			"the last write of %s to it was unsignaled, so a lost path from there would look the same",
			PROCESS_TEXT(diagnosis->unconfirmed_from));
	for (size_t i = 0; i < LAST_ACTS_MAX && diagnosis->last_acts[i]; i++)
		add_evidence(finding, "%s", diagnosis->last_acts[i]);
	if (diagnosis->place)
		add_evidence(finding, "it is at %s", diagnosis->place->text);
	if (diagnosis->others_place)
		add_evidence(finding, "%s at %s", diagnosis->culprit ? "the others are" : "all are",
			     diagnosis->others_place->text);
	add_unpolled(finding, diagnosis);
	if (diagnosis->restless)
		add_evidence(finding, "whether those poll or compute cannot be seen from outside");
	if (diagnosis->in_inspection && !diagnosis->is_still &&
	    diagnosis->suspicion != SUSPECT_STOPPED)
		add_evidence(finding, "whether any traffic moves could not be seen");
	if (diagnosis->has_unrecorded_peers)
		add_evidence(finding, "some of the peers were not recorded");
	if (diagnosis->culprit && (diagnosis->culprit->summary.signal != UNKNOWN ||
				   diagnosis->culprit->summary.exit_code != UNKNOWN))
		add_evidence(finding, "in the end it %s", ENDING_TEXT(diagnosis->culprit));
}

static struct finding *raise_stalled_process(struct model *model, const struct stall *stall)
{
	const struct diagnosis *diagnosis = &stall->diagnosis;
	const struct place *place = diagnosis->place;
	const char *who = PROCESS_TEXT(diagnosis->culprit);
	const char *length = format_length(SCRATCH_TEXT, stall);
	const char *waiters = format_waiters(SCRATCH_TEXT, diagnosis);
	enum cause cause = diagnosis->suspicion == SUSPECT_STOPPED ? CAUSE_PROCESS_STOPPED
			   : diagnosis->is_job			   ? CAUSE_RANK_STALLED
								   : CAUSE_STALLED_PROCESS;
	struct finding *finding = raise_on_process(model, diagnosis->culprit, cause,
						   diagnosis->is_observed, stall->ts);

	if (place)
		finding->site = place->function;
	if (diagnosis->suspicion == SUSPECT_STOPPED) {
		say(finding, "%s was stopped %s%s.", who, length, waiters);
		advise(finding,
		       "Find out what stopped it: a signal, a debugger or a frozen cgroup. After a signal, kill -CONT %u lets it go on.",
		       diagnosis->culprit->summary.pid);
	} else if (diagnosis->suspicion == SUSPECT_TURN) {
		say(finding, "%s posted nothing %s, though it seems to be its turn%s.", who, length,
		    waiters);
		advise(finding, "%s",
		       diagnosis->culprit->activity.is_followed
			       ? "To see which function it is in, run " STACKS_ADVICE "."
			       : TURN_ADVICE);
	} else if (diagnosis->suspicion == SUSPECT_OUT_OF_STEP) {
		say(finding, "%s was %s in %s %s%s.", who,
		    place->call ? "out of step: it waited" : "the odd one out: it was",
		    format_difference(SCRATCH_TEXT, place, diagnosis->others_place), length,
		    waiters);
		advise(finding,
		       "Every rank must make the same collective calls in the same order. Find the branch that this one took alone.");
	} else {
		say(finding, "%s was %s%s, and not polling, %s%s.", who, diagnosis->activity,
		    place && place->function ? PHRASE(" in %s", place->function) : "", length,
		    waiters);
		advise(finding, "%s",
		       place ? "Find out what that function waits for, or why it takes so long."
			     : "To see which function it is in, run " STACKS_ADVICE ".");
	}
	add_circumstances(finding, stall);
	return finding;
}

static struct finding *raise_stalled_node(struct model *model, const struct stall *stall)
{
	const struct diagnosis *diagnosis = &stall->diagnosis;
	struct finding *finding =
		raise_on_node(model, diagnosis->suspects, diagnosis->suspect_count,
			      CAUSE_RANK_STALLED, stall->ts);

	say(finding, "the node %s, with %s, posted nothing %s, though it seems to be its turn.",
	    finding->owner->host->name, diagnosis->absent, format_length(SCRATCH_TEXT, stall));
	add_circumstances(finding, stall);
	add_evidence(finding, "%s", NODE_MATES_EVIDENCE);
	advise(finding, "Look at that node's GPUs, and run " STACKS_ADVICE ".");
	return finding;
}

static struct finding *raise_hang(struct model *model, const struct stall *stall)
{
	const struct diagnosis *diagnosis = &stall->diagnosis;
	struct owner *member = stall->member;
	struct finding *finding = raise_finding(model, member, NULL, CAUSE_HANG, false, stall->ts,
						SCOPE(member->activity.group));

	say(finding, "nothing moved over RDMA %s%s%s.", format_length(SCRATCH_TEXT, stall),
	    format_waiters(SCRATCH_TEXT, diagnosis),
	    diagnosis->suspicion == SUSPECT_SEVERAL ? PHRASE(", and %s slept", diagnosis->absent)
	    : diagnosis->has_unrecorded_peers ? ", perhaps for a process that was not recorded"
	    : diagnosis->restless	      ? ", in the middle of an exchange"
					      : ", each for a message that nobody sent");
	add_circumstances(finding, stall);
	advise(finding, "%s",
	       diagnosis->has_unrecorded_peers
		       ? "Give ibtap report the files of all ranks, or run " STACKS_ADVICE "."
	       : !diagnosis->is_job
		       ? "Find out why the last message got no answer. To see where each process waits, run " STACKS_ADVICE
			 "."
	       : diagnosis->in_inspection
		       ? "Compare the ranks' stacks, and the arguments of the calls that they are in."
		       : "A rank that is out of step does this. To find it, run " STACKS_ADVICE
			 ".");
	return finding;
}

static struct finding *raise_lost_path(struct model *model, const struct stall *stall)
{
	const struct diagnosis *diagnosis = &stall->diagnosis;
	const struct qp *qp = diagnosis->sender, *peer = diagnosis->receiver;
	struct finding *finding = raise_on_qp(model, qp, CAUSE_PATH_SILENT, diagnosis->is_observed,
					      stall->ts, IDENTITY_OF_PATH(qp, peer));

	say(finding, "the path between %s and %s was lost %s: %s %s, which was still there.%s",
	    DEVICE_TEXT(qp->device), DEVICE_TEXT(peer->device), format_length(SCRATCH_TEXT, stall),
	    diagnosis->was_delivered ? "a message arrived, but no acknowledgement came from"
				     : "no answer came from",
	    QP_TEXT(peer), stall->has_recovered ? " Then traffic moved again." : "");
	if (diagnosis->in_inspection)
		add_evidence(
			finding,
			"it has sent %s more than the peer has accepted; a peer with no receive posted would look the same",
			diagnosis->detail);
	else
		set_request(finding, "%s", REQUEST_TEXT(&diagnosis->stuck));
	if (!diagnosis->in_inspection && !diagnosis->stuck.is_signaled &&
	    !diagnosis->stuck.is_message)
		add_evidence(
			finding,
			"the write is unsignaled, the peer has not reacted to it, and the port's count of timeouts has risen since");
	if (diagnosis->waiters[0])
		add_evidence(finding, "kept waiting: %s", diagnosis->waiters);
	add_path_advice(finding, qp);
	if (!diagnosis->was_delivered)
		add_passed_sizes(finding, qp, &diagnosis->stuck);
	return finding;
}

void raise_stall(struct model *model, const struct stall *stall)
{
	struct finding *finding = (stall->diagnosis.sender	    ? raise_lost_path
				   : stall->diagnosis.suspect_count ? raise_stalled_node
				   : stall->diagnosis.culprit	    ? raise_stalled_process
								    : raise_hang)(model, stall);

	finding->onset_ts = finding->from_ts = stall->quiet_ts;
	finding->last_ts = MAX(stall->ts, stall->end_ts);
	finding->lost_ns = DURATION_OF(stall);
	finding->is_ongoing = stall->is_ongoing;
}

void raise_as_pause(struct model *model, const struct stall *stall, bool is_open)
{
	const struct diagnosis *diagnosis = &stall->diagnosis;

	say(raise_pause(model, stall->member, stall->ts, DURATION_OF(stall), is_open), "%s%s%s",
	    diagnosis->culprit
		    ? PHRASE("%s was %s", PROCESS_TEXT(diagnosis->culprit), diagnosis->activity)
		    : "nothing moved",
	    format_waiters(SCRATCH_TEXT, diagnosis),
	    stall->has_recovered ? "; then traffic went on"
	    : stall->is_usual	 ? "; the job had got over such a pause before"
				 : "");
}
