/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Folds a lane's events into samples, and keeps single ones around its findings. */
#include <stdlib.h>
#include <sys/param.h>
#include "output/html/lane.h"

static void merge(struct sample *sample, const struct sample *event)
{
	sample->last_ts = event->last_ts;
	sample->events += event->events;
	sample->errors += event->errors;
	sample->bytes_out = (uint64_t)sample->bytes_out + event->bytes_out;
	sample->bytes_in = (uint64_t)sample->bytes_in + event->bytes_in;
	sample->timed += event->timed;
	sample->latency_sum = ibtap_add_saturating(sample->latency_sum, event->latency_sum);
	sample->latency_max = MAX(sample->latency_max, event->latency_max);
	sample->sends = event->sends;
	sample->receives = event->receives;
	sample->most_sends = MAX(sample->most_sends, event->sends);
	sample->fewest_receives = MIN(sample->fewest_receives, event->receives);
}

static void take_event(void *data, const void *item, bool is_near)
{
	const struct sample *event = item;
	struct lane *lane = data;
	struct sample *last = lane->sample_count ? &lane->samples[lane->sample_count - 1] : NULL;

	if (last && !is_near && !lane->is_sample_closed && last->events < lane->sample_events &&
	    event->first_ts - last->first_ts < lane->sample_width)
		merge(last, event);
	else if (ibtap_reserve(&lane->samples, &lane->sample_capacity, lane->sample_count + 1,
			       sizeof(*event)))
		lane->is_out_of_memory = true;
	else
		lane->samples[lane->sample_count++] = *event;
	lane->is_sample_closed = is_near;
}

static void take_request(void *data, const void *item, bool is_near)
{
	const struct matched_request *request = item;
	struct lane *lane = data;

	if (!is_near && !lane->keeps_all_requests) {
		/* A stall ends long after its moment, with many receives in between. */
		if (!lane->spanning_left || request->queue != IBTAP_QUEUE_SEND ||
		    !sieve_spans_moment(&lane->request_sieve, request->post_ts,
					request->completion_ts))
			return;
		lane->spanning_left--;
	}
	if (ibtap_reserve(&lane->requests, &lane->request_capacity, lane->request_count + 1,
			  sizeof(*request)))
		lane->is_out_of_memory = true;
	else
		lane->requests[lane->request_count++] = *request;
}

void lane_init(struct lane *lane, size_t reach)
{
	*lane = (struct lane){
		.sample_sieve = { .pass = take_event,
				  .data = lane,
				  .item_size = sizeof(struct sample),
				  .reach = reach },
		.request_sieve = { .pass = take_request,
				   .data = lane,
				   .item_size = sizeof(struct matched_request),
				   .reach = reach },
	};
}

void lane_add_finding(struct lane *lane, uint64_t ts)
{
	if (sieve_add_moment(&lane->sample_sieve, ts) || sieve_add_moment(&lane->request_sieve, ts))
		lane->is_out_of_memory = true;
	lane->spanning_left += lane->request_sieve.reach;
}

void lane_add_event(struct lane *lane, struct sample event)
{
	lane->sends += event.sends;
	lane->receives += event.receives;
	event.sends = event.most_sends = lane->sends;
	event.receives = event.fewest_receives = lane->receives;
	sieve_add(&lane->sample_sieve, &event, event.first_ts);
}

void lane_add_request(struct lane *lane, const struct matched_request *request)
{
	sieve_add(&lane->request_sieve, request, request->completion_ts);
}

void lane_finish(struct lane *lane)
{
	sieve_flush(&lane->sample_sieve);
	sieve_flush(&lane->request_sieve);
}

void lane_free(struct lane *lane)
{
	sieve_free(&lane->sample_sieve);
	sieve_free(&lane->request_sieve);
	free(lane->samples);
	free(lane->requests);
}
