/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Folds a lane's events into periods, and keeps single ones around its findings. */
#include <sys/param.h>
#include "output/html/lane.h"

static void merge(struct period *period, const struct period *event)
{
	period->last_ts = event->last_ts;
	period->events += event->events;
	period->errors += event->errors;
	period->bytes_out = (uint64_t)period->bytes_out + event->bytes_out;
	period->bytes_in = (uint64_t)period->bytes_in + event->bytes_in;
	period->timed += event->timed;
	period->latency_sum = ibtap_add_saturating(period->latency_sum, event->latency_sum);
	period->latency_max = MAX(period->latency_max, event->latency_max);
	period->sends = event->sends;
	period->receives = event->receives;
	period->most_sends = MAX(period->most_sends, event->sends);
	period->fewest_receives = MIN(period->fewest_receives, event->receives);
}

static void take_event(void *data, const void *item, bool is_near)
{
	struct period event = *(const struct period *)item;
	struct lane *lane = data;
	struct period *last = lane->period_count ? &lane->periods[lane->period_count - 1] : NULL;
	/*
	 * What only empties the queues is no activity, and must not stretch a period. Among many
	 * QPs it is too common to get one of its own.
	 */
	bool joins = last && !lane->qp && last->events && !event.events;

	if (last && !is_near && !lane->is_period_closed &&
	    (joins || !last->events == !event.events) && last->events < lane->period_events &&
	    event.first_ts - last->first_ts < lane->period_width) {
		event.last_ts = joins ? last->last_ts : event.last_ts;
		merge(last, &event);
	} else if (MAKE_ROOM(lane->periods, lane->period_count, lane->period_capacity)) {
		lane->is_out_of_memory = true;
	} else {
		lane->periods[lane->period_count++] = event;
	}
	lane->is_period_closed = is_near;
}

static void take_request(void *data, const void *item, bool is_near)
{
	const struct matched_request *request = item;
	struct lane *lane = data;

	if (!is_near && !lane->keeps_all_requests) {
		/*
		 * A stalled send completes long after its finding's time, with many receives in
		 * between.
		 */
		if (!lane->spanning_left || request->queue != IBTAP_QUEUE_SEND ||
		    !sieve_spans_moment(&lane->request_sieve, request->post_ts,
					request->completion_ts))
			return;
		lane->spanning_left--;
	}
	if (MAKE_ROOM(lane->requests, lane->request_count, lane->request_capacity))
		lane->is_out_of_memory = true;
	else
		lane->requests[lane->request_count++] = *request;
}

void lane_init(struct lane *lane, size_t reach)
{
	*lane = (struct lane){
		.period_sieve = { .pass = take_event,
				  .data = lane,
				  .item_size = sizeof(struct period),
				  .reach = reach },
		.request_sieve = { .pass = take_request,
				   .data = lane,
				   .item_size = sizeof(struct matched_request),
				   .reach = reach },
	};
}

void lane_add_finding(struct lane *lane, uint64_t ts)
{
	if (sieve_add_moment(&lane->period_sieve, ts) || sieve_add_moment(&lane->request_sieve, ts))
		lane->is_out_of_memory = true;
	lane->spanning_left += lane->request_sieve.reach;
}

void lane_add_event(struct lane *lane, struct period event)
{
	lane->sends += event.sends;
	lane->receives += event.receives;
	event.sends = event.most_sends = lane->sends;
	event.receives = event.fewest_receives = lane->receives;
	sieve_add(&lane->period_sieve, &event, event.first_ts);
}

static uint64_t took(const struct matched_request *request)
{
	return request->completion_ts - request->post_ts;
}

static void rank_request(struct lane *lane, const struct matched_request *request)
{
	size_t place = lane->slowest_count;

	for (; place && took(&lane->slowest[place - 1]) < took(request); place--)
		if (place < SLOWEST_KEPT)
			lane->slowest[place] = lane->slowest[place - 1];
	if (place < SLOWEST_KEPT)
		lane->slowest[place] = *request;
	lane->slowest_count += lane->slowest_count < SLOWEST_KEPT;
}

void lane_add_request(struct lane *lane, const struct matched_request *request)
{
	if (request->queue == IBTAP_QUEUE_SEND && request->is_signaled && !request->status)
		rank_request(lane, request);
	sieve_add(&lane->request_sieve, request, request->completion_ts);
}

static bool is_kept(const struct lane *lane, const struct matched_request *request)
{
	for (const struct matched_request *kept = lane->requests;
	     kept < lane->requests + lane->request_count; kept++)
		if (kept->post_ts == request->post_ts &&
		    kept->completion_ts == request->completion_ts && kept->wr_id == request->wr_id)
			return true;
	return false;
}

void lane_finish(struct lane *lane)
{
	sieve_flush(&lane->period_sieve);
	sieve_flush(&lane->request_sieve);
	for (size_t i = 0; i < lane->slowest_count; i++)
		if (!is_kept(lane, &lane->slowest[i]))
			take_request(lane, &lane->slowest[i], true);
}

void lane_free(struct lane *lane)
{
	sieve_free(&lane->period_sieve);
	sieve_free(&lane->request_sieve);
	free(lane->periods);
	free(lane->requests);
}
