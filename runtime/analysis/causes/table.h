/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The causes, and the functions that find them. docs/causes.md is checked against this table.
 *
 * ON hears the model's news. EXPLAIN and GUESS are offered each broken connection until one gives a
 * finding: first every EXPLAIN from the top, then every GUESS. So what the arguments prove stands
 * first. A row without a function is found by that of a row above it.
 */
#ifndef IBTAP_ANALYSIS_CAUSES_TABLE_H
#define IBTAP_ANALYSIS_CAUSES_TABLE_H

#include "analysis/model/news.h"

/* clang-format off */
#define CAUSES(CAUSE, EXPLAIN, GUESS, ON) \
	EXPLAIN(explain_objection) /* it tries several causes on earlier requests */ \
	CAUSE(WRONG_QP_STATE, "wrong-qp-state") EXPLAIN(explain_bad_request) \
	CAUSE(INLINE_TOO_LARGE, "inline-too-large") \
	CAUSE(TOO_MANY_SGE, "too-many-sge") \
	CAUSE(ATOMIC_MISALIGNED, "atomic-misaligned") \
	CAUSE(REQUEST_NOT_ALLOWED, "request-not-allowed") \
	CAUSE(SEND_QUEUE_FULL, "send-queue-full") \
		ON(NEWS_POST_REFUSED, explain_refusal) \
		ON(NEWS_QP_RESET, forget_full_queue) \
	CAUSE(RECEIVE_QUEUE_FULL, "receive-queue-full") \
	CAUSE(UNSIGNALED_OVERFLOW, "unsignaled-overflow") \
		ON(NEWS_LONG_RUN, watch_run) \
		ON(NEWS_QP_RETIRED, check_runs) \
	CAUSE(MTU_MISMATCH, "mtu-mismatch") EXPLAIN(explain_mtu) \
	CAUSE(RECEIVE_TOO_SMALL, "receive-too-small") \
		EXPLAIN(explain_short_datagram) \
		EXPLAIN(explain_short_receive) \
	CAUSE(LKEY_INVALID, "lkey-invalid") EXPLAIN(explain_local_key) \
	CAUSE(LOCAL_OUT_OF_RANGE, "local-out-of-range") \
	CAUSE(REMOTE_NO_ACCESS, "remote-no-access") EXPLAIN(explain_peer_rights) \
	CAUSE(RKEY_DEREGISTERED, "rkey-deregistered") EXPLAIN(explain_remote_key) \
	CAUSE(RKEY_WRONG_PD, "rkey-wrong-pd") \
	CAUSE(REMOTE_OUT_OF_RANGE, "remote-out-of-range") \
	CAUSE(RKEY_UNKNOWN, "rkey-unknown") GUESS(explain_unknown_key) \
	CAUSE(READ_DEPTH_MISMATCH, "read-depth-mismatch") EXPLAIN(explain_read_depth) \
	CAUSE(PEER_UNREACHABLE, "peer-unreachable") \
		EXPLAIN(explain_wrong_path) \
		ON(NEWS_QP_CHANGED, watch_laggard) \
		ON(NEWS_CM_STEP, watch_request) \
	CAUSE(PEER_GONE, "peer-gone") \
		EXPLAIN(explain_closed_peer) \
		GUESS(explain_dying_peer) \
		GUESS(explain_no_answer) \
	CAUSE(PATH_LOST, "path-lost") \
		EXPLAIN(explain_lost_address) \
		GUESS(explain_lost_path) \
		ON(NEWS_TICK, watch_waits) \
		ON(NEWS_LAST_LOOK, watch_waits) \
		ON(NEWS_FLUSH, end_wait_by_failure) \
		ON(NEWS_ERROR, end_wait_by_failure) \
		ON(NEWS_QP_RETIRES, end_wait_by_close) \
		ON(NEWS_ANSWER, watch_recovery) \
	CAUSE(PORT_DOWN, "port-down") \
		ON(NEWS_PORT_DOWN, begin_port_outage) \
		ON(NEWS_PORT_UP, note_port_up) \
		ON(NEWS_FOLD_PLANNED, spare_outages) \
	CAUSE(NO_RECEIVE_POSTED, "no-receive-posted") EXPLAIN(explain_no_receive) \
	CAUSE(SRQ_EMPTY, "srq-empty") \
	CAUSE(RNR_STALL, "rnr-stall") ON(NEWS_STARVED_SEND, check_rnr_stall) \
	CAUSE(CQ_OVERRUN, "cq-overrun") \
		EXPLAIN(explain_overrun) \
		ON(IBTAP_EVENT_async_event, check_cq_error) \
		ON(NEWS_CQ_POLLED, watch_crowd) \
		ON(NEWS_SEND_GIVEN_UP, check_given_up) \
		ON(NEWS_TRACE_ENDS, word_overruns) \
	CAUSE(LOST_WAKEUP, "lost-wakeup") \
		ON(NEWS_CQ_POLLED, check_sleeper_at_poll) \
		ON(NEWS_CQ_EXPECTS, check_sleeper_now) \
		ON(NEWS_WAIT_FAILED, check_sleeper_now) \
		ON(NEWS_QP_RETIRES, check_sleepers_of_qp) \
		ON(NEWS_PROCESS_STATE, check_sleepers_in_poll) \
		ON(NEWS_TRACE_ENDS, explain_sleepers) \
	CAUSE(ENDLESS_WAIT, "endless-wait") \
		ON(NEWS_QP_RETIRES, check_wait_at_end) \
		ON(NEWS_TRACE_ENDS, explain_waits) \
	CAUSE(DATAGRAM_DROPPED, "datagram-dropped") \
		ON(NEWS_UNRELIABLE_MESSAGE, watch_datagram) \
		ON(NEWS_FOLD_PLANNED, spare_mail) \
		ON(NEWS_TRACE_ENDS, judge_datagrams) \
	CAUSE(CM_REJECTED, "cm-rejected") \
		ON(NEWS_CM_STEP, check_cm) \
		ON(NEWS_FOLD_PLANNED, spare_arrivals) \
		ON(NEWS_QP_FOLDS, forget_arrival) \
		ON(NEWS_TRACE_ENDS, explain_rejects) \
	CAUSE(CM_UNRESOLVED, "cm-unresolved") \
	CAUSE(MODIFY_QP_INVALID, "modify-qp-invalid") \
		ON(NEWS_CHANGE_REFUSED, watch_refused_change) \
		ON(NEWS_QP_CHANGED, watch_retry) \
		ON(NEWS_TRACE_ENDS, explain_refused_changes) \
	CAUSE(MEMLOCK_LIMIT, "memlock-limit") ON(IBTAP_EVENT_mr_reg, explain_refused_registration) \
	CAUSE(CALL_STUCK, "call-stuck") ON(NEWS_TRACE_ENDS, find_stuck_calls) \
	CAUSE(CALL_REFUSED, "call-refused") \
		ON(NEWS_CALL_RETURNS, watch_call) \
		ON(NEWS_TRACE_ENDS, judge_refusals) \
	CAUSE(OBJECT_LEAK, "object-leak") \
		ON(NEWS_OBJECT_MADE, watch_pile) \
		ON(NEWS_CALL_RETURNS, check_piles_at_close) \
		ON(NEWS_PROCESS_ENDS, check_piles) \
		ON(NEWS_PROCESS_LEAVES, check_piles) \
	CAUSE(MR_LEAK, "mr-leak") \
		ON(NEWS_KEY_USED, watch_reuse) \
		ON(NEWS_MR_REGISTERED, watch_growth) \
		ON(NEWS_TRACE_ENDS, check_mr_leaks) \
	CAUSE(DMA_MAP_LEAK, "dma-map-leak") \
		ON(IBTAP_EVENT_dma_map, watch_map) \
		ON(IBTAP_EVENT_dma_unmap, watch_map) \
		ON(IBTAP_EVENT_mr_dereg, check_map_at_deregistration) \
		ON(NEWS_TRACE_ENDS, check_open_maps) \
	CAUSE(STALLED_PROCESS, "stalled-process") \
		ON(NEWS_PROCESS_STATE, watch_stop) \
		ON(NEWS_TICK, watch_silences) \
		ON(NEWS_STACK, look_again) \
		ON(NEWS_OWNER_MOVES, end_silence_by_move) \
		ON(NEWS_QP_RETIRES, end_silence_by_close) \
		ON(NEWS_PROCESS_ENDS, end_silence_by_exit) \
		ON(NEWS_PROCESS_LEAVES, end_silence_with_recording) \
		ON(NEWS_LAST_LOOK, judge_inspections) \
		ON(NEWS_TRACE_ENDS, judge_silences) \
	CAUSE(HANG, "hang") \
	CAUSE(STRAGGLER, "straggler") \
		ON(NEWS_OWNER_MOVES, count_pause) \
		ON(NEWS_TRACE_ENDS, find_stragglers) \
	CAUSE(PROCESS_DIED, "process-died") \
		ON(NEWS_PROCESS_ENDS, note_ending) \
		ON(NEWS_PROCESS_LEAVES, note_ending) \
		ON(NEWS_TRACE_ENDS, judge_endings) \
	CAUSE(COMMAND_FAILED, "command-failed") \
		ON(IBTAP_EVENT_command_done, watch_command) \
		ON(NEWS_TRACE_ENDS, explain_failed_commands) \
	CAUSE(PACKET_LOSS, "packet-loss") \
		ON(NEWS_ANSWER, watch_stall) \
		ON(NEWS_COMMAND_ANSWER, watch_stall) \
		ON(IBTAP_EVENT_port_counter, confirm_stalls) \
		ON(NEWS_PORT_INTERVAL, watch_resends) \
	CAUSE(CONGESTION, "congestion") \
		ON(NEWS_PORT_INTERVAL, watch_congestion) \
	CAUSE(UNEXPLAINED, "unexplained") \
		GUESS(admit_error) \
		GUESS(admit_silence)

#define SKIP(...)
#define NUMBER_CAUSE(cause, name) CAUSE_##cause,
enum cause { CAUSES(NUMBER_CAUSE, SKIP, SKIP, SKIP) };

struct failure;
/* Explains `own`, or gives NULL. `other` is the peer's side of it, if the peer is traced. */
typedef struct finding *explainer(struct model *model, const struct failure *own,
				  const struct failure *other);

#define DECLARE_EXPLAINER(function) explainer function;
#define DECLARE_HEARER(kind, function) hearer function;
CAUSES(SKIP, DECLARE_EXPLAINER, DECLARE_EXPLAINER, DECLARE_HEARER)
/* clang-format on */

#endif
