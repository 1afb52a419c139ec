/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * How a process ended. Only its parent is sure to learn that. Anyone else can read it from the
 * zombie until the parent has collected it, and after that from its pidfd since Linux 6.15. The
 * kernel's process events tell it in any case, but only in the host's namespaces, and before 6.6
 * only to root. Failing all that, a process that calls exit leaves the status in its ring.
 */
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/netlink.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "capture/command/command.h"
#include "capture/user/user.h"
#include "util/files.h"
#include "util/units.h"

#define PATIENCE_NS (100 * NS_PER_MS)
#define EVENTS_PER_PASS 4096
#define EXIT_EVENT 0x80000000u

/* struct pidfd_info, which older headers lack. */
struct pidfd_facts {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t wait_status;
};

#define PIDFD_GET_FACTS _IOWR(0xff, 11, struct pidfd_facts)
#define PIDFD_FACT_EXIT (1u << 3)

/* With two words, the second is the events wanted. A kernel that cannot choose ignores that. */
static void ask_for_events(int fd, uint32_t operation, size_t words)
{
	const struct cn_msg message = { .id = { CN_IDX_PROC, CN_VAL_PROC }, .len = 4 * words };
	const uint32_t body[] = { operation, EXIT_EVENT };
	struct nlmsghdr header = { .nlmsg_len = NLMSG_LENGTH(sizeof(message) + message.len),
				   .nlmsg_type = NLMSG_DONE };
	struct iovec parts[] = { { &header, sizeof(header) },
				 { (void *)&message, sizeof(message) },
				 { (void *)body, message.len } };

	sendmsg(fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) }, 0);
}

/* Each listener costs every exit on the machine a little, so our own child makes do without. */
void exits_expect(struct user_source *source, uint32_t parent)
{
	struct sockaddr_nl group = { .nl_family = AF_NETLINK, .nl_groups = CN_IDX_PROC };
	int fd;

	if (source->exit_events >= 0 || parent == (uint32_t)getpid() ||
	    source->options.purpose == USER_OBSERVES)
		return;
	fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_CONNECTOR);
	source->exit_events = fd;
	if (fd < 0 || !is_in_hosts_pid_namespace() ||
	    bind(fd, (struct sockaddr *)&group, sizeof(group)))
		return;
	ask_for_events(fd, PROC_CN_MCAST_LISTEN, 1);
	ask_for_events(fd, PROC_CN_MCAST_LISTEN, 2);
	source->hears_exits = true;
}

/* Every thread has an event. One that ends before its process gives 0. */
static void take_event(struct user_source *source, const struct exit_proc_event *event, uint64_t ts)
{
	if (!event->exit_code && event->process_pid != event->process_tgid)
		return;
	source->recent_exits[source->exits_heard++ % RECENT_EXITS] =
		(struct recent_exit){ ts, event->process_tgid, event->exit_code };
	for (struct program *program = source->programs; program; program = program->next)
		if (program->credentials.pid == event->process_tgid && !program->has_execed)
			program->wait_status = event->exit_code;
}

/* A short program can be over before its offer is read. */
static const struct recent_exit *recall_event(const struct program *program)
{
	const struct recent_exit *latest = NULL, *exits = program->source->recent_exits;

	for (const struct recent_exit *heard = exits; heard < exits + RECENT_EXITS; heard++)
		if (heard->pid == program->credentials.pid && heard->ts >= program->started &&
		    (!latest || heard->ts > latest->ts))
			latest = heard;
	return latest;
}

void exits_hear(struct user_source *source)
{
	const size_t start = NLMSG_LENGTH(sizeof(struct cn_msg));
	char message[256];
	struct proc_event event;

	for (int i = 0; source->hears_exits && i < EVENTS_PER_PASS; i++) {
		ssize_t length = recv(source->exit_events, message, sizeof(message), 0);

		if (length < 0 && errno != ENOBUFS)
			return;
		if (length < (ssize_t)(start + sizeof(event)))
			continue;
		memcpy(&event, message + start, sizeof(event));
		if (event.what == EXIT_EVENT)
			take_event(source, &event.event_data.exit, event.timestamp_ns);
	}
}

void exits_close(struct user_source *source)
{
	if (source->hears_exits)
		ask_for_events(source->exit_events, PROC_CN_MCAST_IGNORE, 1);
	if (source->exit_events >= 0)
		close(source->exit_events);
}

/* To another user, the file gives 0. */
static int read_zombie(const struct program *program)
{
	char *stat = file_read(PHRASE("/proc/%u/stat", program->origin.pid), NULL);
	bool is_known = *stat_field(stat, 3) == 'Z' &&
			(!geteuid() || geteuid() == program->credentials.uid);
	int status = is_known ? atoi(stat_field(stat, 52)) : -1;

	free(stat);
	return status;
}

static int ask_pidfd(const struct program *program)
{
	struct pidfd_facts facts = { .mask = PIDFD_FACT_EXIT };

	return !ioctl(program->exit_watch.fd, PIDFD_GET_FACTS, &facts) &&
			       facts.mask & PIDFD_FACT_EXIT
		       ? facts.wait_status
		       : -1;
}

bool exit_is_settled(struct program *program)
{
	if (program->has_execed)
		return true;
	if (program->wait_status < 0)
		program->wait_status = traced_command_wait_status(program->credentials.pid);
	if (program->wait_status < 0 && recall_event(program))
		program->wait_status = recall_event(program)->wait_status;
	if (program->wait_status < 0)
		program->wait_status = read_zombie(program);
	if (program->wait_status < 0)
		program->wait_status = ask_pidfd(program);
	return program->wait_status >= 0 || ibtap_now() - program->ended >= PATIENCE_NS;
}

/* An event from before its last sign of life is that of one thread. */
void exit_correct_time(struct program *program)
{
	const struct recent_exit *heard = program->has_execed ? NULL : recall_event(program);
	uint64_t alive = program->activity.looked;

	for (const struct user_ring *ring = program->rings; ring; ring = ring->next)
		alive = MAX(alive, ring->reader.last_ts);
	if (heard && heard->ts > alive && heard->ts + PATIENCE_NS < program->ended)
		program->ended = heard->ts;
}

static int read_exit_call(const struct program *program)
{
	for (const struct user_ring *ring = program->rings; ring; ring = ring->next) {
		uint64_t call = __atomic_load_n(&ring->memory->exit_call, __ATOMIC_RELAXED);

		if (call & IBTAP_EXIT_CALLED)
			return W_EXITCODE((uint8_t)call, 0);
	}
	return -1;
}

void exit_emit_status(const struct program *program)
{
	union ibtap_any_record record;
	int status = program->wait_status >= 0 ? program->wait_status : read_exit_call(program);

	if (status < 0 || program->has_execed)
		return;
	program_begin_record(program, &record, IBTAP_EVENT_exit_status, program->ended);
	if (WIFSIGNALED(status))
		IBTAP_SET(&record.exit_status, exit_status, signal, WTERMSIG(status));
	else
		IBTAP_SET(&record.exit_status, exit_status, code, WEXITSTATUS(status));
	puller_emit(program->source->base.puller, &record.head);
}
