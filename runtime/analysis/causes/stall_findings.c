/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A stall in words: as a finding, or else as a pause. */
#include "analysis/causes/failure.h"
#include "analysis/causes/stall.h"

/* A launcher's kills follow the end of a wait within this time. */
#define TEARDOWN_NS (5 * NS_PER_SECOND)
#define STACKS_ADVICE "ibtap inspect --stacks, on each host while the job hangs"

static char *format_length(char *text, const struct stall *stall)
{
	if (stall->diagnosis.in_inspection)
		return format_phrase(text, "throughout the %s of the inspection",
				     DURATION(stall->duration));
	return format_phrase(text, "for %s%s", DURATION(stall->duration),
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

static void add_unpolled(struct model *model, struct finding *finding,
			 const struct diagnosis *diagnosis)
{
	if (diagnosis->unpolled)
		add_evidence(model, finding, "it has not polled at least %s posted to it; %s",
			     COUNT(diagnosis->unpolled, "message that was|messages that were"),
			     diagnosis->unpolled_elsewhere
				     ? PHRASE("all the others together have left %" PRIu64,
					      diagnosis->unpolled_elsewhere)
				     : "no other process has left any");
	else if (!diagnosis->culprit && !diagnosis->in_inspection && !diagnosis->unpolled_elsewhere)
		add_evidence(model, finding, "no message is known to be on its way or unpolled");
}

static void add_circumstances(struct model *model, struct finding *finding,
			      const struct stall *stall)
{
	const struct diagnosis *diagnosis = &stall->diagnosis;

	if (diagnosis->place)
		add_evidence(model, finding, "it is at %s", diagnosis->place->text);
	if (diagnosis->others_place)
		add_evidence(model, finding, "%s at %s",
			     diagnosis->culprit ? "the others are" : "all are",
			     diagnosis->others_place->text);
	add_unpolled(model, finding, diagnosis);
	if (diagnosis->restless)
		add_evidence(model, finding,
			     "whether those poll or compute cannot be seen from outside");
	if (diagnosis->in_inspection && !diagnosis->is_still &&
	    diagnosis->suspicion != SUSPECT_STOPPED)
		add_evidence(model, finding, "whether any traffic moves could not be seen");
	if (diagnosis->has_strangers)
		add_evidence(model, finding, "some of the peers were not recorded");
	if (diagnosis->culprit && (diagnosis->culprit->summary.signal != UNKNOWN ||
				   diagnosis->culprit->summary.exit_code != UNKNOWN))
		add_evidence(model, finding, "in the end it %s", ENDING_TEXT(diagnosis->culprit));
}

static struct finding *raise_stalled_process(struct model *model, const struct stall *stall)
{
	const struct diagnosis *diagnosis = &stall->diagnosis;
	const struct place *place = diagnosis->place;
	const char *who = PROCESS_TEXT(model, diagnosis->culprit);
	const char *length = format_length(SCRATCH_TEXT, stall);
	const char *waiters = format_waiters(SCRATCH_TEXT, diagnosis);
	struct finding *finding = raise_on_process(model, diagnosis->culprit, CAUSE_STALLED_PROCESS,
						   diagnosis->is_observed, stall->episode.ts);

	if (place && finding->count == 1)
		finding->site = place->function;
	if (diagnosis->suspicion == SUSPECT_STOPPED) {
		say(model, finding, "%s was stopped %s%s.", who, length, waiters);
		if (diagnosis->detail[0])
			add_evidence(model, finding, "stopped too: %s", diagnosis->detail);
		advise(model, finding,
		       "Find out what stopped it: a signal, a debugger or a frozen cgroup. After a signal, kill -CONT %u lets it go on.",
		       diagnosis->culprit->summary.pid);
	} else if (diagnosis->suspicion == SUSPECT_OUT_OF_STEP) {
		say(model, finding, "%s was %s in %s %s%s.", who,
		    place->call ? "out of step: it waited" : "the odd one out: it was",
		    format_difference(SCRATCH_TEXT, place, diagnosis->others_place), length,
		    waiters);
		advise(model, finding,
		       "Every rank must make the same collective calls in the same order. Find the branch that this one took alone.");
	} else {
		say(model, finding, "%s was %s%s, and not polling, %s%s.", who, diagnosis->activity,
		    place && place->function ? PHRASE(" in %s", place->function) : "", length,
		    waiters);
		advise(model, finding, "%s",
		       place ? "Find out what that function waits for, or why it takes so long."
			     : "To see which function it is in, run " STACKS_ADVICE ".");
	}
	add_circumstances(model, finding, stall);
	return finding;
}

static struct finding *raise_hang(struct model *model, const struct stall *stall)
{
	const struct diagnosis *diagnosis = &stall->diagnosis;
	struct owner *member = stall->episode.member;
	struct finding *finding = raise_finding(
		model, &(struct claim){ CAUSE_HANG, false, stall->episode.ts, member, NULL, UNKNOWN,
					SCOPE(member->conduct.group) });

	say(model, finding, "nothing moved over RDMA %s%s%s.", format_length(SCRATCH_TEXT, stall),
	    format_waiters(SCRATCH_TEXT, diagnosis),
	    diagnosis->suspicion == SUSPECT_SEVERAL ? PHRASE(", and %s slept", diagnosis->absent)
	    : diagnosis->has_strangers ? ", perhaps for a process that was not recorded"
				       : ", each for a message that nobody sent");
	add_circumstances(model, finding, stall);
	advise(model, finding, "%s",
	       diagnosis->has_strangers
		       ? "Give ibtap report the files of all ranks, or run " STACKS_ADVICE "."
	       : diagnosis->in_inspection
		       ? "Compare the ranks' stacks, and the arguments of the calls that they are in."
		       : "A rank that is out of step does this. To find it, run " STACKS_ADVICE
			 ".");
	return finding;
}

static struct finding *raise_lost_path(struct model *model, const struct stall *stall)
{
	const struct diagnosis *diagnosis = &stall->diagnosis;
	const struct qp *qp = diagnosis->dark, *peer = diagnosis->dark_peer;
	struct finding *finding = raise_on_qp(model, qp, CAUSE_PATH_LOST, diagnosis->is_observed,
					      stall->episode.ts, root_of_path(qp, peer));

	say(model, finding,
	    "the path between %s and %s was lost %s: %s %s, which was still there.%s",
	    DEVICE_TEXT(model, qp->device), DEVICE_TEXT(model, peer->device),
	    format_length(SCRATCH_TEXT, stall),
	    diagnosis->was_delivered ? "a message arrived, but no acknowledgement came from"
				     : "no answer came from",
	    QP_TEXT(model, peer), stall->has_recovered ? " Then traffic moved again." : "");
	if (diagnosis->in_inspection)
		add_evidence(
			model, finding,
			"it has sent %s more than the peer has accepted; a peer with no receive posted would look the same",
			diagnosis->detail);
	else
		set_request(model, finding, "%s", diagnosis->detail);
	if (diagnosis->waiters[0])
		add_evidence(model, finding, "kept waiting: %s", diagnosis->waiters);
	add_path_advice(model, finding, qp);
	return finding;
}

static struct finding *raise_stall(struct model *model, const struct episode *episode)
{
	const struct stall *stall = container_of(episode, struct stall, episode);
	struct finding *finding = (stall->diagnosis.dark      ? raise_lost_path
				   : stall->diagnosis.culprit ? raise_stalled_process
							      : raise_hang)(model, stall);

	add_repeats(finding, 0, episode->end_ts);
	finding->lost_ns += stall->duration;
	finding->is_ongoing = stall->is_ongoing;
	return finding;
}

/* Between a client and its server, a finding about their connection says more. */
static uint64_t consequences_of(const struct diagnosis *diagnosis)
{
	switch (diagnosis->suspicion) {
	case SUSPECT_STOPPED:
		return CAUSES_OF_ABSENCE | CAUSE_BIT(UNEXPLAINED) | CAUSE_BIT(LOST_WAKEUP) |
		       CAUSE_BIT(CQ_OVERRUN) | CAUSE_BIT(PEER_GONE) | CAUSE_BIT(CM_REJECTED) |
		       CAUSE_BIT(PEER_UNREACHABLE) | CAUSE_BIT(ENDLESS_WAIT);
	case SUSPECT_PATH:
		return CAUSE_BIT(UNEXPLAINED) | CAUSE_BIT(PEER_GONE) | CAUSE_BIT(HANG);
	case SUSPECT_ELSEWHERE:
	case SUSPECT_OUT_OF_STEP:
		return diagnosis->is_job ? CAUSES_OF_ABSENCE | CAUSE_BIT(UNEXPLAINED) : 0;
	default:
		return 0;
	}
}

void add_stall(struct model *model, struct stall *stall)
{
	struct episode *episode = &stall->episode;

	episode->consequences = consequences_of(&stall->diagnosis);
	episode->first_ts = elapsed(NOTICE_DELAY_NS, episode->quiet_ts);
	episode->last_ts = episode->end_ts + TEARDOWN_NS;
	episode->raise = raise_stall;
	add_episode(model, episode);
}

void add_pause(struct model *model, struct stall *stall, bool is_open)
{
	const struct diagnosis *diagnosis = &stall->diagnosis;
	struct pause *pause;

	if (model->result.pauses.count >= PAUSES_MAX && !is_open) {
		model->result.omitted_pauses++;
		return;
	}
	pause = ARENA_NEW(&model->arena, struct pause);
	*pause = (struct pause){ stall->episode.ts, stall->duration, is_open, NULL,
				 &stall->episode.member->summary };
	pause->text = arena_printf(
		&model->arena, "%s%s%s",
		diagnosis->culprit ? PHRASE("%s was %s", PROCESS_TEXT(model, diagnosis->culprit),
					    diagnosis->activity)
				   : "nothing moved",
		format_waiters(SCRATCH_TEXT, diagnosis),
		stall->has_recovered ? "; then traffic went on"
		: stall->is_usual    ? "; the job had got over such a pause before"
				     : "");
	LIST_ADD(&model->arena, &model->result.pauses, pause);
}
