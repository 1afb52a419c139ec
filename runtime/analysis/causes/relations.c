/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The one table of what may explain what. `report --why` prints the words of a row. */
#include "analysis/causes/relations.h"

#define ALWAYS UINT64_MAX, UINT64_MAX
#define IF_FAILURE(cause, name, severity) \
	| (SEVERITY_##severity == SEVERITY_FAILURE ? OF(cause) : 0)
#define WRONG_DATA (OF(BUFFER_RACE) | OF(STALE_REGISTRATION))
/* A failed command and wrong data leave their connection as it was. */
#define STOPS_TRAFFIC \
	((0 CAUSES(IF_FAILURE, SKIP, SKIP, SKIP, SKIP)) & ~(OF(COMMAND_FAILED) | WRONG_DATA))

#define STALLS (OF(PROCESS_STOPPED) | OF(RANK_STALLED) | OF(STALLED_PROCESS))
#define OF_WHOLE_GROUP (STALLS | DEATHS | OF(JOB_ENDED) | OF(HANG) | OF(PATH_SILENT))
#define OUTAGES                                                                        \
	(OF(PORT_DOWN) | OF(PATH_OUTAGE) | OF(SERVER_WITHDRAWN) | OF(DEVICE_REMOVED) | \
	 OF(MTU_LOWERED))
#define COMMAND_WAITS (OF(COMMAND_STALLED) | OF(COMMAND_DELAYED))
#define LOST_PATHS (OF(PATH_LOST) | OF(PATH_SILENT) | OF(PATH_UNANSWERED))
/* What those suffer whose peer does not answer, and those whose peer takes no more messages. */
#define NO_ANSWER                                                                     \
	(OF(PEER_GONE) | OF(PEER_UNREACHABLE) | OF(CM_REJECTED) | OF(CM_UNRESOLVED) | \
	 OF(UNEXPLAINED))
#define NO_RECEIVE (OF(RNR_STALL) | OF(RNR_HANG) | OF(NO_RECEIVE_POSTED) | OF(SRQ_EMPTY))
#define CUT_OFF (NO_ANSWER | LOST_PATHS | OF(RNR_STALL) | OF(RNR_HANG) | OF(DATAGRAM_DROPPED))
#define TORN_DOWN                                                                              \
	(OF(RKEY_DEREGISTERED) | OF(RKEY_UNKNOWN) | OF(LKEY_INVALID) | OF(NO_RECEIVE_POSTED) | \
	 OF(WRONG_QP_STATE))

static bool is_on_another_port(const struct finding *port_down, const struct finding *other)
{
	return other->qp && other->qps.at[0]->port &&
	       other->qps.at[0]->port != port_down->qps.at[0]->port;
}

static bool is_of_program(const struct finding *outage, const struct finding *other)
{
	(void)outage;
	return !other->qp_name;
}

static bool is_of_other_user(const struct finding *stall, const struct finding *other)
{
	(void)stall;
	return other->owner->pid;
}

/* Then it may have died of that. The other end may have had the first error, and so own it. */
static bool hit_the_dead(const struct finding *death, const struct finding *other)
{
	for_each_item(qp, other->qps)
		if (qp->summary.owner == death->owner &&
		    (qp->summary.traffic.errors || qp->summary.traffic.flushes))
			return true;
	return other->owner == death->owner && other->ts < death->ts;
}

const struct relation *list_relations(struct arena *arena)
{
#define EXPLAINS(...) { __VA_ARGS__ },
	/* clang-format off */
	const struct relation table[] = {
	EXPLAINS(OUTAGES, CUT_OFF, SHARES_QP | SAME_ADDRESS, BEGINS_DURING, LINK_DELAY_NS, AFTERMATH_NS, NULL,
		 "an outage cuts off the connections that it hits, and new ones to the same address")
	EXPLAINS(OUTAGES, TORN_DOWN, SHARES_QP | SAME_ADDRESS, BEGINS_DURING, LINK_DELAY_NS, AFTERMATH_NS, is_of_program,
		 "a kernel user takes its keys and receives back when it gives a connection up")
	EXPLAINS(OUTAGES | COMMAND_WAITS, OF(DMA_MAP_LEAK), SAME_PROCESS, BEGINS_DURING, COMMAND_STALL_NS + LINK_DELAY_NS, AFTERMATH_NS, NULL,
		 "an RPC that has no reply keeps its map")
	EXPLAINS((STOPS_TRAFFIC & ~OF(COMMAND_STALLED)) | OF(PACKET_LOSS), COMMAND_WAITS, SHARES_QP, BEGINS_DURING, LINK_DELAY_NS, AFTERMATH_NS, NULL,
		 "commands wait while their connection carries nothing")
	EXPLAINS(OUTAGES, COMMAND_WAITS, SAME_ADDRESS, BEGINS_DURING, LINK_DELAY_NS, AFTERMATH_NS, NULL,
		 "commands are held back while there is no connection")
	EXPLAINS(COMMAND_WAITS, NO_ANSWER | TORN_DOWN | OF(SERVER_WITHDRAWN), SHARES_QP | SAME_ADDRESS, BEGINS_DURING, 0, AFTERMATH_NS, is_of_other_user,
		 "a host gives its connection up for a command that has no reply, and a target that is stuck takes no new one")
	EXPLAINS(OF(LOGIN_FAILED), NO_ANSWER | TORN_DOWN, SHARES_QP, BEGINS_DURING, 0, AFTERMATH_NS, NULL,
		 "an end closes the connection when the authentication fails")
	EXPLAINS(OF(SRQ_RAN_DRY), COMMAND_WAITS | NO_RECEIVE | OF(UNEXPLAINED) | OF(PATH_LOST) | OF(PEER_GONE) | OF(PACKET_LOSS) | OF(RESENDS), SHARES_QP | SAME_ADDRESS, BEGINS_DURING, LINK_DELAY_NS, AFTERMATH_NS, NULL,
		 "a command for which the target has no receive is sent again, and soft-RoCE fails a registration that is sent again with it")
	EXPLAINS(OF(DEVICE_REMOVED), OF(PORT_DOWN) | OF(PATH_OUTAGE) | OF(SERVER_WITHDRAWN) | OF(CALL_REFUSED) | OF(CALL_FAILED) | OF(TEARDOWN_REFUSED), SHARES_QP | SAME_DEVICE, BEGINS_DURING, LINK_DELAY_NS, 0, NULL,
		 "a device that goes takes its ports and connections with it")
	EXPLAINS(OF(MTU_LOWERED), OF(PATH_OUTAGE) | OF(SERVER_WITHDRAWN) | OF(PACKET_LOSS), SHARES_QP | SHARES_PORT, BEGINS_DURING, LINK_DELAY_NS, AFTERMATH_NS, NULL,
		 "packets that are larger than the MTU are dropped")
	EXPLAINS(OUTAGES | OF(PATH_UNANSWERED), OF(HANG) | OF(PAUSE), SAME_GROUP, BEGINS_DURING, LINK_DELAY_NS, 0, NULL,
		 "processes wait while a path between them carries nothing")
	EXPLAINS(OF(PORT_DOWN), CUT_OFF, SAME_DEVICE, BEGINS_DURING, LINK_DELAY_NS, AFTERMATH_NS, is_on_another_port,
		 "nothing gets through a port that is down")
	EXPLAINS(OF(PORT_DOWN), OF(PATH_OUTAGE), SHARES_QP, BEGINS_DURING, LINK_DELAY_NS, 0, NULL,
		 "a port that is down cuts its paths")
	EXPLAINS(OF(PATH_SILENT) | OF(PATH_UNANSWERED), OF(UNEXPLAINED) | OF(PEER_GONE) | OF(HANG), SAME_GROUP, BEGINS_DURING, NOTICE_DELAY_NS, TEARDOWN_NS, NULL,
		 "requests on a lost path get no answer")
	EXPLAINS(OF(PATH_LOST) | OF(PATH_SILENT), OF(PATH_UNANSWERED), SAME_GROUP, BEGINS_DURING, AFTERMATH_NS, AFTERMATH_NS, NULL,
		 "the port's counters show the same lost path")
	EXPLAINS(OF(PROCESS_STOPPED), NO_ANSWER | NO_RECEIVE | OF(HANG) | OF(LOST_WAKEUP) | OF(CQ_OVERRUN) | OF(ENDLESS_WAIT), SAME_GROUP, BEGINS_DURING, NOTICE_DELAY_NS, TEARDOWN_NS, NULL,
		 "a stopped process polls nothing, posts no receives and answers no request to connect")
	EXPLAINS(OF(RANK_STALLED), NO_RECEIVE | OF(HANG) | OF(UNEXPLAINED), SAME_GROUP, BEGINS_DURING, NOTICE_DELAY_NS, TEARDOWN_NS, NULL,
		 "a rank that is busy elsewhere takes no more messages")
	EXPLAINS(OF(STRAGGLER), OF(RNR_STALL), SAME_GROUP, BEGINS_DURING, NOTICE_DELAY_NS, 0, NULL,
		 "a straggler posts its receives late")
	EXPLAINS(OF(RANK_DIED) | OF(RANK_TERMINATED) | OF(JOB_ENDED), NO_ANSWER | NO_RECEIVE | STALLS | OF(HANG) | OF(ENDLESS_WAIT), SAME_GROUP, BEGINS_DURING, 0, 0, hit_the_dead,
		 "once a rank has ended, the others fail or wait for it")
	EXPLAINS(OF(RANK_DIED), LOST_PATHS, SAME_GROUP, BEGINS_DURING, 0, 0, hit_the_dead,
		 "a dead rank's QPs answer nothing, as if the path were lost")
	EXPLAINS(OF(SMALL_REQUESTS), OF(DEPTH_LIMITED), SHARES_QP, OVERLAPS, ALWAYS, NULL,
		 "fewer and larger requests need less depth")
	EXPLAINS(OF(MTU_LOWERED), OF(HOST_DIFFERS), SHARES_PORT, OVERLAPS, ALWAYS, NULL,
		 "a port whose MTU was lowered differs from the rest")
	EXPLAINS(OF(SLOW_PATH), OF(HOST_DIFFERS), SHARES_PORT, OVERLAPS, ALWAYS, NULL,
		 "a port that differs from the rest can make its paths slow")
	EXPLAINS(OUTAGES | OF(PACKET_LOSS) | OF(CONGESTION), OF(SLOW_PATH) | OF(DEPTH_LIMITED) | OF(SMALL_REQUESTS), SHARES_PORT, OVERLAPS, 0, 0, NULL,
		 "requests take longer on a path that is congested or loses packets")
	EXPLAINS(OF(LINK_TAKEN), OF(CONGESTION) | OF(RESENDS) | OF(COMMAND_DELAYED), SHARES_PORT, OVERLAPS, 0, 0, NULL,
		 "commands queue behind the other user's packets")
	EXPLAINS(OF(SLOW_POLLER) | OF(SLOW_SETUP), OF(STRAGGLER), SAME_CULPRIT, OVERLAPS, ALWAYS, NULL,
		 "that is what makes the process late")
	EXPLAINS(OF(RDMA_UNUSED) | OF(RDMA_MISSED), OF(CALL_REFUSED) | OF(CALL_FAILED), SAME_PROCESS, OVERLAPS, ALWAYS, NULL,
		 "calls are refused where there is no device to be had")
	EXPLAINS(OF(CQ_OVERRUN), OF(LOST_WAKEUP), SAME_CQ, BEGINS_DURING, ALWAYS, NULL,
		 "completions that a full CQ has dropped raise no event")
	EXPLAINS(OUTAGES | LOST_PATHS | OF(PEER_GONE) | OF(PEER_UNREACHABLE) | OF(MTU_MISMATCH) | OF(UNEXPLAINED), OF(RESENDS), SHARES_PORT, BEGINS_DURING, AFTERMATH_NS, AFTERMATH_NS, NULL,
		 "a port sends again when no answer comes")
	EXPLAINS(STOPS_TRAFFIC & ~OF_WHOLE_GROUP, OF(ENDLESS_WAIT) | OF(DATAGRAM_DROPPED) | OF(PATH_UNANSWERED), SHARES_QP, OVERLAPS, ALWAYS, NULL,
		 "a QP that has failed carries nothing more")
	EXPLAINS((STOPS_TRAFFIC & ~OF_WHOLE_GROUP) | OF(OBJECT_LEAK), OF(CALL_FAILED), SAME_PROCESS, OVERLAPS, ALWAYS, NULL,
		 "a call with nothing wrong in it is most likely refused for its process's other trouble")
	EXPLAINS(WRONG_DATA, DEATHS, SAME_PROCESS | SAME_GROUP, BEGINS_DURING, 0, TEARDOWN_NS, NULL,
		 "a program that finds wrong data, or lacks its pages, ends")
	EXPLAINS(STOPS_TRAFFIC, OF(PROCESS_DIED), SAME_CULPRIT, OVERLAPS, ALWAYS, NULL,
		 "the finding names that process already")
	EXPLAINS(STOPS_TRAFFIC, OF_WHOLE_GROUP, SAME_GROUP, OVERLAPS, 0, TEARDOWN_NS, NULL,
		 "a failure brings its processes to a stand, and then they end")
	{ 0 } };
	/* clang-format on */

	return memcpy(arena_alloc(arena, sizeof(table)), table, sizeof(table));
}
