/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Looks at what a process is doing, through /proc. That neither stops it nor runs in it. */
#include "capture/user/user.h"
#include "util/files.h"
#include "util/units.h"

#define INTERVAL_NS (100 * NS_PER_MS)
/* A record at least this often shows that nothing has changed, and lets the trace's time run on. */
#define REPEAT_NS (900 * NS_PER_MS)

enum {
	NAPS_PER_SECOND = 25, /* a thread that wakes less often is asleep */
	NAPS_MIN = 3,	      /* between two looks, however close they are */
	FILE_BYTES_PER_SECOND = 256 << 10,
	OTHERS_PERCENT = 10, /* of a CPU */
	SLEEP_FUNCTION_SIZE = 64,
};

/* A record names its thread as the process does, which in a container is not as we do. */
static uint32_t find_task(uint32_t pid, uint32_t tid)
{
	struct words tasks = { 0 };
	uint32_t task = pid;

	if (path_exists(PHRASE("/proc/%u/task/%u", pid, tid)))
		return tid;
	folder_list(PHRASE("/proc/%u/task", pid), "", &tasks);
	for (size_t i = 0; i < tasks.count; i++) {
		char *status = file_read(PHRASE("%s/status", tasks.at[i]), NULL);

		if (status_number(status, "NSpid:") == tid)
			task = status_number(status, "Pid:");
		free(status);
	}
	words_free(&tasks);
	return task;
}

static void choose_thread(struct program *program)
{
	struct activity *activity = &program->activity;
	const struct user_ring *busiest = NULL;
	uint32_t tid;

	for (const struct user_ring *ring = program->rings; ring; ring = ring->next)
		if (ring->reader.kind == IBTAP_RING_DATA &&
		    (!busiest || ring->reader.next_seqid > busiest->reader.next_seqid))
			busiest = ring;
	/*
	 * Where the real work goes by direct verbs, the busiest ring is some helper thread's. But
	 * UCX's queues may be idle, or have served only to set NCCL up.
	 */
	tid = busiest && !following_saw_post(program, busiest->opened) ? busiest->tid : 0;
	if (activity->task && tid == activity->tid)
		return;
	activity->tid = tid;
	activity->task = tid ? find_task(program->origin.pid, tid) : program->origin.pid;
	activity->looked = activity->measured = 0;
}

static uint64_t cpu_ticks(const char *stat)
{
	return strtoull(stat_field(stat, 14), NULL, 10) + strtoull(stat_field(stat, 15), NULL, 10);
}

static void tell_new_node(struct program *program, uint32_t cpu)
{
	struct words links = { 0 };
	union ibtap_any_record record;
	unsigned long node = ULONG_MAX;

	folder_list(PHRASE("/sys/devices/system/cpu/cpu%u", cpu), "node", &links);
	if (links.count)
		node = strtoul(path_name(links.at[0]) + strlen("node"), NULL, 10);
	words_free(&links);
	if (node >= 64 || program->activity.nodes >> node & 1)
		return;
	program->activity.nodes |= 1ull << node;
	program_begin_record(program, &record, IBTAP_EVENT_process_node, ibtap_now());
	IBTAP_SET(&record.process_node, process_node, last_cpu, cpu);
	IBTAP_SET(&record.process_node, process_node, numa_node, node);
	puller_emit(program->source->base.puller, &record.head);
}

static uint64_t gain(uint64_t *count, uint64_t value)
{
	uint64_t gained = value > *count ? value - *count : 0;

	*count = value;
	return gained;
}

/* The whole process's work takes longer to show. */
static void measure(struct program *program, uint64_t now)
{
	struct activity *activity = &program->activity;
	uint32_t pid = program->origin.pid;
	double seconds = (now - activity->measured) / 1e9;
	char *io = file_read(PHRASE("/proc/%u/io", pid), NULL);
	uint64_t read_bytes = io ? strtoull(io + strcspn(io, " "), NULL, 10) : 0;
	uint64_t bytes = gain(&activity->file_bytes, read_bytes + status_number(io, "wchar:"));
	char *thread = file_read(PHRASE("/proc/%u/task/%u/stat", pid, activity->task), NULL);
	char *process = file_read(PHRASE("/proc/%u/stat", pid), NULL);
	uint64_t own = gain(&activity->thread_ticks, cpu_ticks(thread));
	uint64_t all = gain(&activity->process_ticks, cpu_ticks(process));
	uint64_t others = all > own ? all - own : 0;

	if (thread)
		tell_new_node(program, strtoul(stat_field(thread, 39), NULL, 10));
	free(process);
	free(thread);
	free(io);
	activity->work = 0;
	if (activity->measured && bytes >= FILE_BYTES_PER_SECOND * seconds)
		activity->work |= IBTAP_ACTIVITY_FILE_IO;
	if (activity->measured && 2 * others >= own &&
	    100 * others >= OTHERS_PERCENT * seconds * sysconf(_SC_CLK_TCK))
		activity->work |= IBTAP_ACTIVITY_OTHERS_RUN;
	activity->measured = now;
}

static char *read_sleep_function(char *function, const struct program *program)
{
	ibtap_read_line(function, SLEEP_FUNCTION_SIZE, "/proc/%u/task/%u/wchan",
			program->origin.pid, program->activity.task);
	return function;
}

/* A frozen cgroup's threads seem to sleep. Nothing else sleeps in get_signal. */
static bool is_frozen_in(const char *function)
{
	return strstr(function, "freezer") || strstr(function, "refrigerator") ||
	       starts_with(function, "get_signal");
}

/* One of the first six of IBTAP_ACTIVITY_; or 0 if it takes another look to tell. */
static uint32_t classify(struct program *program, const char *status, uint64_t now)
{
	struct activity *activity = &program->activity;
	char function[SLEEP_FUNCTION_SIZE] = "";
	const char *line = strstr(status, "\nState:\t");
	char state = line ? line[strlen("\nState:\t")] : 0;
	uint64_t wakeups =
		gain(&activity->wakeups, status_number(status, "voluntary_ctxt_switches:"));

	if (status_number(status, "CoreDumping:"))
		return IBTAP_ACTIVITY_EXITING;
	/* A thread gives its memory up as it ends. The process ends only if no other goes on. */
	if (!strstr(status, "\nVmSize:"))
		return status_number(status, "Threads:") <= 1 ? IBTAP_ACTIVITY_EXITING : 0;
	if (state == 'T' || state == 't')
		return IBTAP_ACTIVITY_STOPPED;
	/* An inspection is short, so a stop must show at the first look. */
	if (!activity->looked)
		return is_frozen_in(read_sleep_function(function, program)) ? IBTAP_ACTIVITY_STOPPED
									    : 0;
	if (wakeups >= NAPS_MIN &&
	    wakeups * NS_PER_SECOND >= NAPS_PER_SECOND * (now - activity->looked))
		return IBTAP_ACTIVITY_NAPPING;
	return state == 'R'   ? IBTAP_ACTIVITY_RUNNING
	       : state == 'D' ? IBTAP_ACTIVITY_IN_KERNEL
			      : IBTAP_ACTIVITY_ASLEEP;
}

static void emit_state(struct program *program, uint32_t flags)
{
	struct activity *activity = &program->activity;
	union ibtap_any_record record;
	char function[SLEEP_FUNCTION_SIZE] = "";

	activity->told = ibtap_now();
	activity->flags = flags;
	if (flags & (IBTAP_ACTIVITY_ASLEEP | IBTAP_ACTIVITY_IN_KERNEL) &&
	    is_frozen_in(read_sleep_function(function, program)))
		flags = IBTAP_ACTIVITY_STOPPED;
	program_begin_record(program, &record, IBTAP_EVENT_process_state, activity->told);
	IBTAP_SET(&record.process_state, process_state, thread, activity->task);
	IBTAP_SET(&record.process_state, process_state, activity, flags);
	ibtap_record_set_tail(&record, function, strcmp(function, "0") ? strlen(function) : 0);
	puller_emit(program->source->base.puller, &record.head);
}

static void look(struct program *program, uint64_t now, bool last)
{
	struct activity *activity = &program->activity;
	uint32_t pid = program->origin.pid, flags;
	char *status;

	choose_thread(program);
	status = file_read(PHRASE("/proc/%u/task/%u/status", pid, activity->task), NULL);
	if (!status) {
		activity->task = 0;
		return;
	}
	flags = classify(program, status, now);
	free(status);
	activity->looked = now;
	if (now - activity->measured >= REPEAT_NS) {
		measure(program, now);
		running_check(program);
	}
	if (flags && (last || (flags | activity->work) != activity->flags ||
		      now - activity->told >= REPEAT_NS))
		emit_state(program, flags | activity->work);
}

void activity_run(struct program *program, bool last)
{
	struct activity *activity = &program->activity;
	uint64_t now = ibtap_now(), began, pause;
	bool is_new = now < program->started + INTERVAL_NS / 2 &&
		      program->source->options.purpose != USER_OBSERVES;

	if (program->ended || is_new || (now < activity->due && !last))
		return;
	began = ibtap_clock(CLOCK_THREAD_CPUTIME_ID);
	look(program, now, last);
	pause = pause_after_look(program, began, INTERVAL_NS);
	activity->due = now + (pause < REPEAT_NS ? pause : REPEAT_NS);
}

bool user_source_sees_file_io(const struct user_source *source)
{
	for (const struct program *program = source->programs; program; program = program->next)
		if (!program->ended && program->activity.work & IBTAP_ACTIVITY_FILE_IO)
			return true;
	return false;
}
