/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Every number that decides a verdict, with its reason. docs/thresholds.md is made from this table.
 * A TIME is given in ms, and its constant is in ns.
 */
#ifndef IBTAP_ANALYSIS_MODEL_THRESHOLDS_H
#define IBTAP_ANALYSIS_MODEL_THRESHOLDS_H

#include "util/util.h"

/* clang-format off */
#define THRESHOLDS(TOPIC, TIME, NUMBER) \
	TOPIC("What a trace can show") \
	TIME(NOTICE_DELAY, 1000, "The puller notices a change in a process at most this long after its first effects.") \
	TIME(LINK_DELAY, 2000, "A port's state and its GID table are polled, so a change is noticed at most this late.") \
	TIME(LATE_PORT_EVENT, 10000, "A program may read of a port's failure this long after the port is back.") \
	TIME(UNCHECKED_CLOCK_ERROR, 10, "Hosts whose traffic says nothing of their clocks are taken to agree as well as NTP makes them.") \
	TIME(REORDER, 100, "Posts of two threads can be stamped this far out of the order in which they entered the queue.") \
	TIME(COMMAND_HALF_WAIT, 2000, "One end's half of a storage command waits this long for the other end's, whose clock may differ.") \
	TOPIC("Broken connections") \
	TIME(VERDICT_DELAY, 1000, "A verdict waits this long for the other end's error, and for the flushes.") \
	TIME(LATE_LOOK, 30000, "A verdict on a peer that does not answer waits this much longer for a look at the peer's process, since a slow disk can hold the recorder up.") \
	TIME(HANG, 1000, "A signaled request that is this old at the end of its QP has hung. A working link needs far less.") \
	TIME(HANG_BEFORE_CLOSE, 5000, "The same, if the QP was closed on purpose, since closing is meant to cut requests off.") \
	TIME(LONG_RNR_TIMER, 10, "With a min_rnr_timer this long, one late receive is an `rnr-stall`. Usual timers are under 1 ms.") \
	TIME(LATE_RECEIVE, 500, "With a shorter timer, the receive must be this late. A busy machine delays it less.") \
	TOPIC("Queues and CQs") \
	TIME(SLEEP_ON_CQ, 200, "A `lost-wakeup` needs this much sleep in ibv_get_cq_event. An event takes far less to arrive.") \
	TIME(SLEEP_IN_POLL, 1000, "The same in epoll_wait, poll or select, which only the puller's looks show.") \
	TIME(PROMPT_POLL, 100, "A poll this soon after a wait finds only what was there during the wait.") \
	TIME(ENDLESS_WAIT, 1000, "An `endless-wait` must last this long, in a process whose traffic has stopped.") \
	NUMBER(REPEATS_TRUSTED, 64, "A program that has repeated this many refused posts of a queue is trusted to repeat the rest.") \
	TIME(DATAGRAM_WAIT, 500, "A receiver must look this long for a datagram, which could else be on its way.") \
	NUMBER(DATAGRAMS_PER_DROP, 10, "Protocols on datagrams send again, so fewer drops than one in this many are no finding.") \
	TOPIC("Control calls") \
	TIME(UNACKNOWLEDGED, 1000, "A destroy call is stuck after waiting this long for an event that another thread may acknowledge.") \
	TIME(STUCK_CALL, 5000, "Any other call is stuck after this long. Pinning memory and finding a route can take seconds.") \
	TIME(UNANSWERED_CONNECT, 3000, "A request to connect is unanswered after this long. A live listener needs far less.") \
	TIME(CONNECT_TIE, 5000, "A reject this close to a connection from the same host settles two programs' tie.") \
	TOPIC("Leaks") \
	NUMBER(LEAK_MIN, 16, "A leak needs this many objects of no more use. Programs leave a few to their exit.") \
	NUMBER(LEAK_STEPS_MIN, 8, "They must have been made in this many steps between other work. A pool is filled in one go.") \
	NUMBER(CHURN_FACTOR, 4, "A site that also frees MRs needs this many times as much of both.") \
	TIME(POOL_PAUSE, 5, "A pool's MRs follow one another within this time, plus the time to pin them.") \
	NUMBER(PIN_NS_PER_BYTE, 4, "Pinning takes at most this many ns a byte, also when the pages must first be made.") \
	NUMBER(REUSE_GAP, 8, "An MR that is used again after this many other registrations is cached. No pipeline is as deep.") \
	NUMBER(MRS_PER_REUSE, 32, "A site is a cache if one in this many of its MRs is used again in that way.") \
	TIME(OLD_MAP, 5000, "An NFS/RDMA map that is this old at the end has leaked, or its RPC has no reply.") \
	TOPIC("Jobs") \
	TIME(STOP_MIN, 1000, "A stopped process counts after this long. Profilers and debuggers stop one for less.") \
	TIME(SILENCE_MIN, 3000, "Any other silence of a group counts after this long, in which each process is looked at several times.") \
	TIME(GIVE_UP_MIN, 800, "A silence counts after this long if a process that waits in it gives up. Timeouts are seldom under a second.") \
	TIME(POLL_FRESH, 1500, "A process still polls if it did this recently. Its empty polls are recorded several times in that.") \
	TIME(STATE_FRESH, 3000, "A process's state is unknown if the latest look at it is older than this.") \
	TIME(NEGLECT, 800, "A completion in a sampled CQ is unpolled once it has been there this long, in several samples.") \
	NUMBER(MOVES_MIN, 4, "With fewer requests than this for each process, a job may talk through shared memory.") \
	TIME(OVERDUE, 500, "In a silence, a request is overdue once both ends were seen alive this long after its post.") \
	TIME(INSPECTIONS_APART, 2000, "Packet numbers from two hosts compare only if they were read within this time.") \
	NUMBER(CARD_SPEED, 100, "A working card moves at least this many MB a second, so a large request may be under way.") \
	NUMBER(SOFTWARE_SPEED, 2, "The same for a software device.") \
	TIME(PAUSE_MIN, 4, "A shorter gap in a process's traffic is no pause. The scheduler gives such gaps to every process.") \
	NUMBER(STAMP_ERROR_US, 100, "Two cards' time stamps on one host tell which completion came first only if they are this many microseconds apart.") \
	TIME(WORK_MIN, 16, "In followed rings, a shorter gap is not taken for a step's work. A busy machine gives such gaps in the middle of an exchange.") \
	NUMBER(LAG_STEPS_MAX, 4, "In followed rings, a rank holds a job up only if a peer stopped within this many steps after it. Else it was not needed.") \
	NUMBER(UNBALANCED_GAPS_MAX, 4, "Sent and received bytes tell who is behind only if they were equal within this many pauses. Else the exchange is uneven.") \
	NUMBER(STRAGGLER_STEPS_MIN, 8, "A straggler is the last in this many steps more than chance gives to ranks that take turns.") \
	NUMBER(STRAGGLER_PERCENT_MIN, 5, "It must cost the others this percentage of the time over which it was late.") \
	TIME(ENDED_TOGETHER, 500, "Processes that end alike within this time were ended together, as by Ctrl-C.") \
	TIME(ORDER_DOUBT, 20, "A busy puller notices exits that are this close in any order.") \
	TIME(COASTING, 2000, "A job that needs a dead process comes to a stand within this time.") \
	TOPIC("Storage commands") \
	TIME(COMMAND_STALL, 5000, "An I/O that waits this long has stalled. A disk that spins up, or a failover, takes less.") \
	NUMBER(STALL_PER_MEDIAN, 8, "If others were answered meanwhile, it must also take this many times the median. Else it stood in a long queue.") \
	TIME(COMMAND_OVERDUE, 700, "From this age on, the report follows whose turn a command is. The shortest timeout is 1 s.") \
	NUMBER(NEIGHBOUR_PACKETS, 2, "Storage has a neighbour while the port carries this many times the most packets that storage can have needed.") \
	NUMBER(NEIGHBOUR_FACTOR, 4, "The neighbour has taken the link if storage's sends then take this many times as long.") \
	TOPIC("Ports and paths") \
	TIME(OUTAGE_MIN, 2000, "A request that has no answer for this long, and for 2.5 ACK timeouts, shows an outage.") \
	TIME(USUAL_ACK_TIMEOUT, 1500, "This stands for an ACK timeout that is not known. What rdma_cm sets lies below it.") \
	TIME(OUTAGE_CALM, 60000, "After this long with nothing stuck, a new wait is a new outage.") \
	NUMBER(UNLUCKY_TIMEOUTS, 6, "On a path that loses packets, this many timeouts in a row are no outage.") \
	NUMBER(STALLS_MIN, 6, "A `packet-loss` needs this many requests that waited for the ACK timeout. Fewer can be chance.") \
	NUMBER(STALL_TIMEOUTS_MAX, 3, "Each waited at most this many timeouts, since any longer wait is close to some multiple.") \
	NUMBER(RESENDS_MIN, 30, "By counters alone, loss needs this many timeouts or gaps. Healthy links count a few.") \
	NUMBER(RESEND_READINGS_MIN, 3, "They must be spread over this many readings of the counters.") \
	NUMBER(PACKETS_PER_RESEND, 10000, "They must be at least one in this many packets.") \
	NUMBER(CONGESTION_SIGNS_MIN, 500, "Congestion needs this many marks, notices or waiting ticks a second. A busy fabric has a few.") \
	NUMBER(PACKETS_PER_MARK, 100, "Marks and notices must also be one in this many packets.") \
	NUMBER(WORDS_PER_WAIT, 4, "Waiting ticks must be one in this many words sent. A tick is about the time of a word.") \
	NUMBER(SEVERE_CONGESTION, 10, "One reading is enough if it is this many times past those limits. Else it takes two.") \
	NUMBER(CONGESTION_PERCENT_MIN, 20, "Sends must then take this percentage longer than at other times, since marks alone cost nothing.") \
	TOPIC("Time and speed") \
	NUMBER(GAP_MIN_US, 100, "A gap of under this many microseconds before a completion was a wait for it. A spinning thread reads the clock no more often.") \
	NUMBER(WRITE_REACTION_US, 1000, "A post within this many microseconds of a peer's write ends a wait for that write.") \
	NUMBER(CARD_LATENCY_US, 10, "A small request takes a card at most about this many microseconds.") \
	NUMBER(SOFTWARE_LATENCY_US, 2000, "The same for a software device.") \
	NUMBER(SOFTWARE_RATE, 20, "A software device is taken to move this many MB a second, whatever rate it states.") \
	TIME(SAVING_MIN, 100, "A fix must save this much. Less drowns in a run's own noise.") \
	NUMBER(SAVING_PERCENT_MIN, 25, "It must also save this percentage of the time in which the process had traffic.") \
	NUMBER(SHALLOW_DEPTH_MAX, 8, "A `depth-limited` flow has at most this many requests in flight. Benchmarks and libraries use 16 or more.") \
	NUMBER(ROUNDS_MIN, 16, "A poller sleeps by habit, and a program fills its queue by habit, after this many times.") \
	NUMBER(HOT_ROUNDS_MIN, 50, "A control call is on the hot path once traffic has come between two such calls this often. Jobs set up fewer phases.") \
	NUMBER(NAP_MIN_US, 400, "A `slow-poller` sleeps for at least this many microseconds. Shorter sleeps are how ranks share too few CPUs.") \
	NUMBER(NAPS_PER_PROMPT_POLL, 8, "A `slow-poller` sleeps in this many waits for each one in which it polls on. A busy machine interrupts fewer.") \
	NUMBER(SMALL_REQUEST_MAX, 4096, "Adjoining requests count up to this many bytes. Larger ones fill a link as they are.") \
	NUMBER(PATH_SAMPLES_MIN, 12, "A path is compared once it has carried this many requests of one size.") \
	NUMBER(LIKE_PATHS_MIN, 3, "It takes this many other paths to tell what is usual.") \
	NUMBER(SLOW_PATH_PERCENT, 150, "Even the fast requests of a `slow-path` take this percentage of the usual time.") \
	NUMBER(CROWDED_PERCENT, 50, "With `uneven-rails`, a port's traffic needs this percentage of the time at the port's rate.") \
	TIME(FALLBACK_MIN, 200, "A program that found every port down must go on this long. One that only lists the ports ends sooner.") \
	TOPIC("Wrong data") \
	TIME(ACK_LAG, 50, "A request's data may land this long before its completion comes. A program that has heard of the data may reuse the buffer in that time.") \
	TIME(FLIGHT, 1, "An unsignaled request is taken to be in flight for this long after its post, and for the time that its bytes need.") \
	NUMBER(FLAG_BYTES_MAX, 8, "An access of up to this many bytes is a flag or a counter, which libraries overwrite by design.") \
	NUMBER(HABIT_ROUNDS_MIN, 4, "Overlaps are a program's habit once they have come anew this many times.") \
	NUMBER(HABIT_PERCENT_MIN, 25, "They must also hit this percentage of its requests of that kind.") \
	TOPIC("All causes") \
	TIME(COST_MIN, 200, "A straggler, or congestion, must cost this much in all. Less drowns in a run's own noise.") \
	TIME(TEARDOWN, 5000, "A launcher's kills, and a job's last traffic, follow a failure within this time.") \
	TIME(AFTERMATH, 10000, "A connection may break, and an attempt to connect may time out, this long after an outage.")

#define SKIP(...)
#define AS_TIME(name, ms, reason) THRESHOLD(name##_NS, (ms) * NS_PER_MS)
#define AS_NUMBER(name, number, reason) THRESHOLD(name, number)
/* The test that halves and doubles them builds the analysis with variables in their place. */
#ifndef THRESHOLD
#define THRESHOLD(name, value) static const uint64_t name = value;
#endif
THRESHOLDS(SKIP, AS_TIME, AS_NUMBER)
/* clang-format on */

#endif
