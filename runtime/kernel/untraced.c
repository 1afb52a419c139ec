/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Tells a script's trace what the script does not trace, so that nobody takes a missing event for
 * one that did not happen. The script may have no probe on it, or leave ib_trace() out.
 */
#ifndef IBTAP_KERNEL_UNTRACED_C
#define IBTAP_KERNEL_UNTRACED_C

#include "session.c"

/* clang-format off */
#define _IB_VERB_EVENT(event, notice, title, verb) \
	{ IBTAP_EVENT_##event, IBTAP_NOTICE_##notice##_UNTRACED, title, NULL, verb }
#define _IB_OBJECT_EVENT(event, title, function) \
	{ IBTAP_EVENT_##event, IBTAP_NOTICE_OBJECTS_UNTRACED, title, function }
#define _IB_END_EVENT(event, notice, title, start, end) \
	{ IBTAP_EVENT_##event, IBTAP_NOTICE_##notice##_UNTRACED, title, "__traceiter_" #end, \
	  .partner = "__traceiter_" #start }
/* clang-format on */

/* The events whose absence the analysis would draw conclusions from. */
static struct _ib_needed_event {
	enum ibtap_event_type event;
	u32 notice;
	const char *title;
	const char *function; /* NULL for a driver's */
	enum _ib_verb verb;
	const char *partner; /* if given, the event matters only with a probe on this function */
	bool is_probed, is_partner_probed;
} _ib_needed_events[] = {
	_IB_VERB_EVENT(post_send, SENDS, "sends", _IB_POST_SEND),
	_IB_VERB_EVENT(completion, SENDS, "completions", _IB_POLL_CQ),
	_IB_VERB_EVENT(post_recv, RECEIVES, "receives", _IB_POST_RECV),
	_IB_VERB_EVENT(post_srq_recv, RECEIVES, "SRQs' receives", _IB_POST_SRQ_RECV),
	_IB_END_EVENT(command_done, COMMANDS, "ends of commands", nvme_setup_cmd, nvme_complete_rq),
	_IB_END_EVENT(command_done, COMMANDS, "ends of the NVMe target's commands", nvmet_req_init,
		      nvmet_req_complete),
	_IB_END_EVENT(command_done, COMMANDS, "the NFS client's replies", xprtrdma_post_send,
		      rpc_task_end),
	_IB_END_EVENT(command_done, COMMANDS, "the NFS server's replies", svc_process,
		      svc_stats_latency),
	_IB_END_EVENT(dma_unmap, MAPS, "NFS's unmaps", xprtrdma_mr_map, xprtrdma_mr_unmap),
	_IB_OBJECT_EVENT(modify_qp, "changes to QPs", "_ib_modify_qp"),
	_IB_OBJECT_EVENT(qp_destroy, "destroyed QPs", "ib_destroy_qp_user"),
	_IB_OBJECT_EVENT(mr_dereg, "deregistered MRs", "ib_dereg_mr_user"),
	_IB_OBJECT_EVENT(async_event, "asynchronous events", "ib_dispatch_event_clients"),
	_IB_OBJECT_EVENT(cm_event, "rdma_cm's events", "cma_cm_event_handler"),
};

#define _ib_for_each_needed_event(needed) \
	for (needed = _ib_needed_events;  \
	     needed < _ib_needed_events + ARRAY_SIZE(_ib_needed_events); needed++)

/* By event: some were left out, and the trace has been told. Bit 0 is for what has no probe. */
static DECLARE_BITMAP(_ib_left_out, 256);
static DECLARE_BITMAP(_ib_told_untraced, 256);

static void _ib_untraced_probed(const char *function, bool on_return)
{
	struct _ib_site site = _ib_find_site(function, false);
	struct _ib_needed_event *needed;

	_ib_for_each_needed_event(needed) {
		/* A post's return shows only refusals. */
		needed->is_probed |= needed->function
					     ? !strcmp(function, needed->function)
					     : site.row >= 0 && site.verb == needed->verb &&
						       on_return == (site.verb == _IB_POLL_CQ);
		needed->is_partner_probed |= needed->partner && !strcmp(function, needed->partner);
	}
}

static void _ib_tell_unprobed(u32 notice)
{
	const struct _ib_needed_event *needed;
	char text[200];
	int length = 0;

	_ib_for_each_needed_event(needed)
		if (needed->notice == notice && !needed->is_probed &&
		    (!needed->partner || needed->is_partner_probed))
			length += scnprintf(text + length, sizeof(text) - length, "%s %s",
					    length ? "," : "the script has no probe on",
					    needed->title);
	if (length)
		_ib_notice(notice, NULL, text);
}

static noinline void _ib_tell_untraced(void)
{
	const struct _ib_needed_event *needed;
	char text[100];
	u32 notice;

	if (!test_and_set_bit(0, _ib_told_untraced))
		for (notice = IBTAP_NOTICE_SENDS_UNTRACED; notice <= IBTAP_NOTICE_OBJECTS_UNTRACED;
		     notice++)
			_ib_tell_unprobed(notice);
	_ib_for_each_needed_event(needed) {
		if (!test_bit(needed->event, _ib_left_out) ||
		    test_and_set_bit(needed->event, _ib_told_untraced))
			continue;
		snprintf(text, sizeof(text), "the script's probes leave out %s", needed->title);
		_ib_notice(needed->notice, NULL, text);
	}
}

/* A script that pushes only marks and values is told nothing: its trace has no event to misread. */
static void _ib_check_event(const struct _ib_hit *hit)
{
	bool has_traced = test_bit(0, _ib_told_untraced);

	if (hit->is_traced ? !has_traced
			   : !test_bit(hit->event, _ib_left_out) &&
				     !test_and_set_bit(hit->event, _ib_left_out) && has_traced)
		_ib_tell_untraced();
}

static int _ib_untraced_start(void)
{
	/* The recorder traces everything, and says so itself when a filter is on. */
	if (!_ib_recorder_part)
		_ib_after_event = _ib_check_event;
	return 0;
}

static const struct _ib_part *_ib_untraced_part = &(const struct _ib_part){
	.start = _ib_untraced_start,
	.probed = _ib_untraced_probed,
};

#endif
