/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Synthetic storage: `near` is an NVMe host, and `far` its target. */
#ifndef IBTAP_TEST_SCRIPT_STORAGE_H
#define IBTAP_TEST_SCRIPT_STORAGE_H

#include "analysis/expect.h"
#include "util/port_counters.h"

enum {
	ACK_TIMEOUT = 17,
	NVME_READ = 2,
	BLOCK = 4096,
};
#define ACK_TIMEOUT_NS (4096ull << ACK_TIMEOUT)

enum ends {
	HOST_ALONE,
	ONE_FILE,
	TWO_HOSTS
};

static bool has_target;

static inline void set_role(const struct actor *actor, uint32_t role, uint32_t has_commands)
{
	begin(actor, IBTAP_EVENT_qp_role);
	SET(qp_role, qp_num, actor->qp_num);
	SET(qp_role, role, role);
	SET(qp_role, controller, 3);
	SET(qp_role, queue, 2);
	SET(qp_role, has_commands, has_commands);
	emit(actor);
}

static inline void open_end(const struct actor *actor, const struct actor *peer)
{
	qp(actor, IBTAP_EVENT_qp_create);
	begin_connection(actor, peer);
	SET(qp_change, timeout, ACK_TIMEOUT);
	SET(qp_change, retry_cnt, 7);
	emit(actor);
}

static inline void connect_storage(void)
{
	open_end(&near, &far);
	set_role(&near, IBTAP_ROLE_NVME_HOST, 1);
	if (!has_target)
		return;
	open_end(&far, &near);
	set_role(&far, IBTAP_ROLE_NVME_TARGET, 1);
}

static inline void start_storage(enum ends ends, int64_t clock_skew)
{
	start();
	near.pid = far.pid = near.tid = far.tid = 0;
	far.device = "mlx5_1";
	far.address = 2;
	has_target = ends != HOST_ALONE;
	if (ends == TWO_HOSTS)
		open_script(far.trace = &traces[1], NULL, "two", clock_skew);
	connect_storage();
}

/* A read; change `record` before emit(). */
static inline void begin_command(const struct actor *actor, enum ibtap_event_type type,
				 uint64_t lba)
{
	begin(actor, type);
	SET(command, qp_num, actor->qp_num);
	SET(command, role, actor == &near ? IBTAP_ROLE_NVME_HOST : IBTAP_ROLE_NVME_TARGET);
	SET(command, id, 7);
	SET(command, opcode, NVME_READ);
	SET(command, nsid, 1);
	SET(command, lba, lba);
	SET(command, bytes, BLOCK);
	strcpy(record.command.operation, "READ");
	record.head.absent &= ~IBTAP_BIT(command, operation);
}

static inline void command(const struct actor *actor, enum ibtap_event_type type, uint64_t lba,
			   uint32_t status)
{
	begin_command(actor, type, lba);
	if (type == IBTAP_EVENT_command_done)
		SET(command, status, status);
	emit(actor);
}

static inline void admin_command(const char *operation)
{
	begin_command(&near, IBTAP_EVENT_command_start, 0);
	record.head.absent |= IBTAP_BIT(command, nsid) | IBTAP_BIT(command, lba);
	strcpy(record.command.operation, operation);
	SET(command, id, 9);
	emit(&near);
	record.head.type = IBTAP_EVENT_command_done;
	emit(&near);
}

static inline void send_read(uint64_t lba)
{
	post_receive(&near, 2, 16);
	if (has_target)
		post_receive(&far, 3, 64);
	command(&near, IBTAP_EVENT_command_start, lba, 0);
	post(&near, IBTAP_WR_SEND, 1, SIGNALED, 64);
}

/* The command arrives now. */
static inline void answer_read(uint64_t lba, uint64_t disk_ns, uint32_t status)
{
	if (has_target) {
		complete(&far, 3, IBTAP_WC_RECV);
		command(&far, IBTAP_EVENT_command_start, lba, 0);
	}
	complete(&near, 1, IBTAP_WC_SEND);
	now += disk_ns;
	if (has_target) {
		command(&far, IBTAP_EVENT_command_done, lba, status);
		post(&far, IBTAP_WR_SEND, 4, SIGNALED, 16);
	}
	complete(&near, 2, IBTAP_WC_RECV);
	command(&near, IBTAP_EVENT_command_done, lba, status);
	if (has_target)
		complete(&far, 4, IBTAP_WC_SEND);
}

static inline void reads(int count, uint64_t wire_ns, uint64_t disk_ns)
{
	for (int lba = 0; lba < count; lba++) {
		send_read(lba);
		now += wire_ns;
		answer_read(lba, disk_ns, 0);
	}
}

#define SECOND NS_PER_SECOND
#define TIMEOUTS "local_ack_timeout_err"

static uint64_t values[PORT_COUNTERS];

/* The reading of the near port's counter that follows one a second ago. */
static inline void gain(const char *name, uint64_t amount)
{
	uint64_t *value = &values[port_counter_named(name, strlen(name))];

	now -= US; /* one reading has one time */
	begin(&near, IBTAP_EVENT_port_counter);
	SET(port_counter, port, 1);
	SET(port_counter, value, *value += amount);
	SET(port_counter, gained, amount);
	SET(port_counter, since, now - SECOND);
	ibtap_record_set_tail(&record, name, strlen(name) + 1);
	emit(&near);
}

static inline void pass_seconds(int seconds, const char *counter, uint64_t amount, uint64_t packets)
{
	while (seconds--) {
		now += SECOND;
		gain(counter, amount);
		gain("port_xmit_packets", packets);
		gain("port_rcv_packets", packets);
	}
}

static inline void set_port(uint32_t state)
{
	begin(&near, IBTAP_EVENT_port);
	SET(port, port, 1);
	SET(port, state, state);
	emit(&near);
}

static inline void start_busy(enum ends ends)
{
	start_storage(ends, 0);
	set_port(IBTAP_PORT_ACTIVE);
	reads(20, 0, MS);
}

static inline void reconnect(void)
{
	move(&near, IBTAP_QPS_ERR);
	complete_badly(&near, 1, IBTAP_STATUS_WR_FLUSH_ERR);
	qp(&near, IBTAP_EVENT_qp_destroy);
	now += 5 * SECOND;
	near.qp_num += 2;
	far.qp_num += 2;
	connect_storage();
	reads(20, 0, MS);
}

#endif
