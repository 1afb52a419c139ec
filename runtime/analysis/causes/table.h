/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The causes, and the functions that find them. docs/causes.md is checked against this table.
 *
 * Users see a CAUSE's name. Two rows share a name if they differ in severity, or in what they
 * explain: see relations.c. A row without a function is found by that of a row above it.
 *
 * ON gets the model's events, and AT_END runs when every connection has had its verdict. EXPLAIN
 * and GUESS are offered each broken connection until one gives a finding: first every EXPLAIN from
 * the top, then every GUESS. So what the arguments prove stands first.
 */
#ifndef IBTAP_ANALYSIS_CAUSES_TABLE_H
#define IBTAP_ANALYSIS_CAUSES_TABLE_H

/* clang-format off */
#define CAUSES(CAUSE, EXPLAIN, GUESS, ON, AT_END) \
	/* These find the broken connections. */ \
	ON(FLUSH, note_flush) ON(ERROR, note_error) ON(SAMPLED_ERROR, note_sampled_error) \
	ON(FATAL_EVENT, note_fatal_event) ON(QP_RETIRES, note_silence) ON(QP_RESET, judge_at_reset) \
	ON(ALARM, judge_due_failures) ON(MODEL_ENDS, discard_failures) \
	CAUSE(MODIFY_QP_INVALID, "modify-qp-invalid", FAILURE) \
		EXPLAIN(explain_refused_change) \
		ON(CHANGE_REFUSED, watch_refused_change) ON(QP_CHANGED, watch_retry) \
		AT_END(judge_refused_changes) \
	EXPLAIN(explain_iwarp_refusal) /* it tries several causes on earlier requests */ \
	CAUSE(WRONG_QP_STATE, "wrong-qp-state", FAILURE) EXPLAIN(explain_bad_request) \
	CAUSE(INLINE_TOO_LARGE, "inline-too-large", FAILURE) \
	CAUSE(TOO_MANY_SGE, "too-many-sge", FAILURE) \
	CAUSE(ATOMIC_MISALIGNED, "atomic-misaligned", FAILURE) \
	CAUSE(REQUEST_NOT_ALLOWED, "request-not-allowed", FAILURE) \
	CAUSE(SEND_QUEUE_FULL, "send-queue-full", FAILURE) \
		ON(POST_REFUSED, watch_refused_post) ON(POSTED_AGAIN, watch_repeated_post)  \
	CAUSE(RECEIVE_QUEUE_FULL, "receive-queue-full", FAILURE) \
	CAUSE(UNSIGNALED_OVERFLOW, "unsignaled-overflow", FAILURE) \
	CAUSE(LONG_UNSIGNALED_RUN, "unsignaled-overflow", MINOR) \
		ON(LONG_RUN, watch_run) ON(QP_RETIRED, check_runs) \
	CAUSE(MTU_MISMATCH, "mtu-mismatch", FAILURE) EXPLAIN(explain_mtu) \
	CAUSE(RECEIVE_TOO_SMALL, "receive-too-small", FAILURE) \
		EXPLAIN(explain_short_datagram) EXPLAIN(explain_short_receive) \
	CAUSE(LKEY_INVALID, "lkey-invalid", FAILURE) EXPLAIN(explain_local_key) \
	CAUSE(LOCAL_OUT_OF_RANGE, "local-out-of-range", FAILURE) \
	CAUSE(REMOTE_NO_ACCESS, "remote-no-access", FAILURE) EXPLAIN(explain_peer_rights) \
	CAUSE(RKEY_DEREGISTERED, "rkey-deregistered", FAILURE) EXPLAIN(explain_remote_key) \
	CAUSE(RKEY_WRONG_PD, "rkey-wrong-pd", FAILURE) \
	CAUSE(REMOTE_OUT_OF_RANGE, "remote-out-of-range", FAILURE) \
	CAUSE(RKEY_UNKNOWN, "rkey-unknown", FAILURE) GUESS(explain_unknown_key) \
	CAUSE(READ_DEPTH_MISMATCH, "read-depth-mismatch", FAILURE) EXPLAIN(explain_read_depth) \
	CAUSE(PEER_UNREACHABLE, "peer-unreachable", FAILURE) \
		EXPLAIN(explain_wrong_path) ON(QP_CHANGED, watch_late_peer) \
		ON(CM_STEP, watch_request) AT_END(find_unanswered_requests) \
	CAUSE(PEER_GONE, "peer-gone", FAILURE) \
		EXPLAIN(explain_closed_peer) GUESS(explain_dying_peer) GUESS(explain_no_answer) \
	CAUSE(PATH_LOST, "path-lost", FAILURE) EXPLAIN(explain_lost_address) GUESS(explain_lost_path) \
	CAUSE(PATH_OUTAGE, "path-lost", FAILURE) \
		ON(TICK, watch_waits) ON(LAST_LOOK, watch_waits) ON(ANSWER, watch_recovery) \
		ON(FLUSH, end_wait_by_failure) ON(ERROR, end_wait_by_failure) \
		ON(QP_RETIRES, end_wait_by_close) AT_END(judge_outages) \
	CAUSE(PATH_UNANSWERED, "path-lost", FAILURE) /* a program's, which had not failed yet */ \
	CAUSE(PORT_DOWN, "port-down", FAILURE) ON(PORT_DOWN, begin_port_outage) ON(PORT_UP, note_port_up) \
	CAUSE(DEVICE_REMOVED, "device-removed", FAILURE) \
		ON(RECORD(device_remove), check_removal) ON(RECORD(device_add), note_return) \
	CAUSE(MTU_LOWERED, "mtu-mismatch", FAILURE) \
		ON(RECORD(port_facts), watch_mtu) ON(TICK, check_lowered_mtus) ON(LAST_LOOK, check_lowered_mtus) \
		AT_END(judge_mtus) \
	CAUSE(NO_RECEIVE_POSTED, "no-receive-posted", FAILURE) EXPLAIN(explain_no_receive) \
	CAUSE(SRQ_EMPTY, "srq-empty", FAILURE) \
	CAUSE(RNR_HANG, "rnr-stall", FAILURE) \
	CAUSE(RNR_STALL, "rnr-stall", SLOWDOWN) ON(STARVED_SEND, check_rnr_stall) \
	CAUSE(CQ_OVERRUN, "cq-overrun", FAILURE) \
		EXPLAIN(explain_overrun) ON(RECORD(async_event), check_cq_error) \
		ON(CQ_POLLED, watch_excess) ON(SEND_GIVEN_UP, check_given_up) AT_END(word_overruns) \
	CAUSE(LOST_WAKEUP, "lost-wakeup", FAILURE) \
		ON(CQ_POLLED, check_sleeper_at_poll) ON(CQ_EXPECTS, check_sleeper_now) \
		ON(WAIT_FAILED, check_sleeper_now) ON(QP_RETIRES, check_sleepers_of_qp) \
		ON(PROCESS_STATE, check_sleepers_in_poll) AT_END(explain_sleepers) \
	CAUSE(ENDLESS_WAIT, "endless-wait", FAILURE) ON(QP_RETIRES, check_wait_at_end) AT_END(explain_waits) \
	CAUSE(DATAGRAM_DROPPED, "datagram-dropped", FAILURE) \
		ON(UNRELIABLE_MESSAGE, watch_datagram) ON(QP_RETIRES, judge_datagrams) \
	CAUSE(CM_REJECTED, "cm-rejected", FAILURE) \
		ON(CM_STEP, watch_rejects) ON(QP_RETIRES, check_tie) AT_END(judge_rejects) \
	CAUSE(SERVER_WITHDRAWN, "cm-rejected", FAILURE) \
	CAUSE(CM_UNRESOLVED, "cm-unresolved", FAILURE) ON(CM_STEP, check_attempt) \
	CAUSE(MEMLOCK_LIMIT, "memlock-limit", FAILURE) ON(RECORD(mr_reg), explain_refused_registration) \
	CAUSE(CALL_STUCK, "call-stuck", FAILURE) AT_END(find_stuck_calls) \
	CAUSE(CALL_REFUSED, "call-refused", FAILURE) ON(CALL_RETURNS, watch_call) AT_END(judge_refusals) \
	CAUSE(CALL_FAILED, "call-refused", FAILURE) /* no argument is known to be at fault */ \
	CAUSE(TEARDOWN_REFUSED, "call-refused", MINOR) \
	CAUSE(OBJECT_LEAK, "object-leak", MINOR) \
		ON(OBJECT_MADE, watch_new_object) ON(CALL_RETURNS, check_for_leaks_at_close) \
		ON(PROCESS_ENDS, check_for_leaks) ON(PROCESS_LEAVES, check_for_leaks) \
	CAUSE(MR_LEAK, "mr-leak", MINOR) \
		ON(KEY_USED, watch_reuse) ON(MR_REGISTERED, watch_new_mr) AT_END(check_mr_leaks) \
	CAUSE(DMA_MAP_LEAK, "dma-map-leak", MINOR) \
		ON(RECORD(dma_map), watch_map) ON(RECORD(dma_unmap), watch_map) \
		ON(RECORD(mr_dereg), check_map_at_deregistration) AT_END(check_open_maps) \
	CAUSE(PROCESS_STOPPED, "stalled-process", FAILURE) ON(PROCESS_STATE, watch_stop) \
	CAUSE(RANK_STALLED, "stalled-process", FAILURE) \
		ON(TICK, watch_silences) ON(STACK, look_again) ON(OWNER_MOVES, end_silence_by_move) \
		ON(QP_RETIRES, end_silence_by_close) ON(PROCESS_ENDS, end_silence_by_exit) \
		ON(PROCESS_LEAVES, end_silence_with_recording) ON(LAST_LOOK, judge_inspections) \
		AT_END(judge_silences) \
	CAUSE(STALLED_PROCESS, "stalled-process", FAILURE) /* of a group that is no job */ \
		ON(PROCESS_STATE, watch_neglect) \
	CAUSE(PATH_SILENT, "path-lost", FAILURE) \
	CAUSE(HANG, "hang", FAILURE) \
	CAUSE(PAUSE, "pause", NONE) \
	CAUSE(STRAGGLER, "straggler", SLOWDOWN) ON(DELAY_HOLDS, count_delay) AT_END(find_stragglers) \
	CAUSE(RANK_DIED, "process-died", FAILURE) \
		ON(PROCESS_ENDS, note_ending) ON(PROCESS_LEAVES, note_ending) AT_END(judge_endings) \
	CAUSE(RANK_TERMINATED, "process-died", FAILURE) /* it was asked to end */ \
	CAUSE(PROCESS_DIED, "process-died", FAILURE) /* of a group that is no job */ \
	CAUSE(JOB_ENDED, "job-ended", NONE) \
	CAUSE(COMMAND_FAILED, "command-failed", FAILURE) \
		ON(RECORD(command_done), watch_command) AT_END(explain_failed_commands) \
	CAUSE(LOGIN_FAILED, "command-failed", FAILURE) \
		ON(RECORD(command_start), watch_login) AT_END(judge_logins) \
	CAUSE(COMMAND_STALLED, "command-stalled", FAILURE) \
		ON(COMMAND_WAITED, watch_waiting_command) ON(RECORD(command_start), watch_shutdown) \
		AT_END(judge_stalls) \
	CAUSE(COMMAND_DELAYED, "command-stalled", SLOWDOWN) /* all were answered in the end */ \
	CAUSE(SRQ_RAN_DRY, "srq-empty", SLOWDOWN) /* at a storage target, going by the counters */ \
		ON(ANSWER, watch_late_command) ON(FLUSH, watch_failed_command) \
		ON(RECORD(port_counter), confirm_refusals) \
	CAUSE(PACKET_LOSS, "packet-loss", SLOWDOWN) \
		ON(ANSWER, watch_stall) ON(COMMAND_ANSWER, watch_stall) \
		ON(RECORD(port_counter), confirm_stalls) AT_END(judge_loss) \
	CAUSE(RESENDS, "packet-loss", MINOR) ON(PORT_INTERVAL, watch_resends) \
	CAUSE(CONGESTION, "congestion", SLOWDOWN) ON(PORT_INTERVAL, watch_congestion) AT_END(judge_congestion) \
	CAUSE(LINK_TAKEN, "congestion", SLOWDOWN) ON(PORT_INTERVAL, watch_neighbours) AT_END(judge_neighbours) \
	CAUSE(DEPTH_LIMITED, "depth-limited", SLOWDOWN) AT_END(judge_flows) \
	CAUSE(SMALL_REQUESTS, "small-requests", SLOWDOWN) \
	CAUSE(SLOW_POLLER, "slow-poller", SLOWDOWN) AT_END(find_slow_pollers) \
	CAUSE(SLOW_SETUP, "slow-setup", SLOWDOWN) AT_END(find_slow_setups) \
	CAUSE(SLOW_PATH, "slow-path", SLOWDOWN) ON(TRANSFER, time_transfer) AT_END(find_slow_paths) \
	CAUSE(UNEVEN_RAILS, "uneven-rails", SLOWDOWN) AT_END(find_uneven_rails) \
	CAUSE(HOST_DIFFERS, "host-differs", MINOR) AT_END(compare_hosts) \
	CAUSE(RDMA_UNUSED, "rdma-unused", SLOWDOWN) \
		ON(RECORD(no_rdma), note_lack) ON(RECORD(device_open), note_open) \
		ON(RECORD(port), note_port) AT_END(find_unused) \
	CAUSE(RDMA_MISSED, "rdma-unused", FAILURE) /* the program did not go on without */ \
	CAUSE(BUFFER_RACE, "buffer-race", FAILURE) ON(OVERLAP, watch_overlap) AT_END(judge_races) \
	CAUSE(BUFFER_HABIT, "buffer-race", MINOR) /* the program does it all the time */ \
	CAUSE(STALE_REGISTRATION, "stale-registration", FAILURE) \
		ON(RECORD(pages_lost), note_lost_pages) ON(BYTES_USED, check_used_bytes) \
		ON(RECORD(stale_post), name_stale_post) ON(RECORD(fork_fault), explain_fork_fault) \
	CAUSE(UNEXPLAINED, "unexplained", FAILURE) GUESS(admit_error) GUESS(admit_silence)

#define SKIP(...)
#define NUMBER_CAUSE(cause, name, severity) CAUSE_##cause,
enum cause { CAUSES(NUMBER_CAUSE, SKIP, SKIP, SKIP, SKIP) CAUSE_COUNT };

/* clang-format on */

#endif
