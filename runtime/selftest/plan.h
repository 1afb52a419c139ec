/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the self-test's traffic program does, and so what its traces must show. */
#ifndef IBTAP_SELFTEST_PLAN_H
#define IBTAP_SELFTEST_PLAN_H

/*
 * Usage: ibtap-traffic find|all|traffic|cost DEVICE PORT GID_INDEX, where "" leaves the choice to
 * it. Its lines: "found DEVICE PORT WORDS", "ran SCENARIO PID STATUS", "cost NS" and "error WORDS".
 */
#define TRAFFIC_PROGRAM "ibtap-traffic"

/* X(function, cause); each runs in a process of its own. */
#define PLANNED_FAULTS(X)                            \
	X(use_dead_rkey, "rkey-deregistered")        \
	X(write_past_the_end, "remote-out-of-range") \
	X(write_without_right, "remote-no-access")   \
	X(use_dead_lkey, "lkey-invalid")             \
	X(send_too_much, "receive-too-small")        \
	X(send_unawaited, "no-receive-posted")       \
	X(write_to_nobody, "peer-gone")

/* The scenarios "traffic" and "builders" each post these, all signaled. */
enum {
	PLANNED_SENDS = 100,
	PLANNED_SEND_SIZE = 256,
	PLANNED_WRITES = 60,
	PLANNED_WRITE_SIZE = 4096,
	PLANNED_READS = 40,
	PLANNED_READ_SIZE = 1024,
	/* Each end of the connection has one QP and one MR. */
	PLANNED_ENDS = 2,
};

/* A scenario's exit status. */
enum {
	SCENARIO_DONE,
	SCENARIO_BROKE,
	SCENARIO_UNSUPPORTED,
	SCENARIO_UNPUNISHED, /* the device let the fault pass */
};

#endif
