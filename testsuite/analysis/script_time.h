/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes the synthetic traces of processes whose waits and calls take given times. */
#ifndef IBTAP_TEST_SCRIPT_TIME_H
#define IBTAP_TEST_SCRIPT_TIME_H

#include "analysis/expect.h"

static uint64_t serial;

/* An active port of 100 Gb/s; change `record` before emit(). */
static inline void begin_facts(const struct actor *actor)
{
	begin(actor, IBTAP_EVENT_port);
	SET(port, port, 1);
	SET(port, state, IBTAP_PORT_ACTIVE);
	SET(port, link_layer, IBTAP_LINK_INFINIBAND);
	emit(actor);
	begin(actor, IBTAP_EVENT_port_facts);
	SET(port_facts, port, 1);
	SET(port_facts, rate_mbps, 100000);
}

static inline void add_card(const struct actor *actor)
{
	begin_facts(actor);
	emit(actor);
}

/* `near` and `far`, each a process on a card of its own. */
static inline void start_processes(void)
{
	start();
	far.device = "mlx5_1";
	far.address = 2;
	add_card(&near);
	add_card(&far);
	start_process(&near, UNKNOWN);
	start_process(&far, UNKNOWN);
	start_pair(&near, &far);
}

static inline void poll_wait(const struct actor *actor, uint64_t since_first, uint64_t since_last)
{
	begin(actor, IBTAP_EVENT_poll_wait);
	SET(poll_wait, since_first, since_first);
	SET(poll_wait, since_last, since_last);
	emit(actor);
}

static inline void show_state(const struct actor *actor, uint32_t activity)
{
	begin(actor, IBTAP_EVENT_process_state);
	SET(process_state, activity, activity);
	emit(actor);
}

static inline void begin_wait(const struct actor *actor, enum ibtap_event_type type)
{
	begin(actor, type);
	SET(cq_call, channel, 1);
	emit(actor);
}

static inline void write_and_spin(const struct actor *actor, uint64_t ns)
{
	post_write(actor, ++serial, SIGNALED);
	now += ns;
	poll_wait(actor, ns, 0);
	complete_write(actor, serial);
}

static inline void begin_call(const struct actor *actor, uint32_t function)
{
	begin(actor, IBTAP_EVENT_call_begin);
	SET(call, function, function);
	emit(actor);
}

static inline void end_call(const struct actor *actor, uint64_t result_ts)
{
	begin(actor, IBTAP_EVENT_call_end);
	SET(call_end, took, now - result_ts);
	emit(actor);
}

static inline void register_memory(const struct actor *actor, uint64_t ns)
{
	begin_call(actor, IBTAP_CALL_IBV_REG_MR);
	now += ns;
	mr(actor, IBTAP_EVENT_mr_reg, 0x300, BASE);
}

static inline void deregister_memory(const struct actor *actor, uint64_t ns)
{
	uint64_t ts;

	begin_call(actor, IBTAP_CALL_IBV_DEREG_MR);
	mr(actor, IBTAP_EVENT_mr_dereg, 0x300, BASE);
	ts = now;
	now += ns;
	end_call(actor, ts);
}

#endif
