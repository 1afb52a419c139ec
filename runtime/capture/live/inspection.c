/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds the RDMA processes, and looks at them a few times. */
#include "capture/live/inspection.h"

#include "capture/command/command.h"
#include "capture/live/stacks.h"
#include "capture/user/user.h"
#include "util/rdma_netlink.h"
#include "util/units.h"

#define BETWEEN_LOOKS_NS (700 * NS_PER_MS)

enum {
	LOOKS = 3
};

struct search {
	struct inspection *inspection;
	uint32_t latest_task;
	bool has_others; /* processes of other users */
};

static void take_up(struct search *search, uint32_t task)
{
	struct process_status status;

	if (!process_read_status(task, &status))
		return;
	if (geteuid() && status.uid != geteuid())
		search->has_others = true;
	else if (user_source_observe(search->inspection->processes, status.pid) == -ENOSPC)
		puller_notice(search->inspection->capture->puller, IBTAP_SIDE_USER, NULL,
			      IBTAP_NOTICE_LEFT_OUT, "processes past the first %d are left out",
			      PROGRAMS_MAX);
}

static int take_up_owner(void *data, const struct rdma_device *device, attributes pd)
{
	struct search *search = data;
	uint32_t task = pd[ATTR(RES_PID)] ? (uint32_t)attribute_number(pd[ATTR(RES_PID)]) : 0;

	(void)device;
	if (task && task != search->latest_task)
		take_up(search, search->latest_task = task);
	return 0;
}

/* Netlink knows only the devices of our network namespace, and the mappings show the rest. */
static void find_processes(struct inspection *inspection)
{
	struct search search = { inspection, 0, false };
	struct rdma_devices devices;
	DIR *all = NULL;

	rdma_list_devices(&devices);
	for (size_t i = 0; i < devices.count; i++)
		rdma_list_resources(&devices.at[i], RDMA_NLDEV_CMD_RES_PD_GET, ATTR(RES_PD),
				    take_up_owner, &search);
	free(devices.at);
	for (uint32_t pid; (pid = next_process(&all));)
		if (!program_find(inspection->processes, pid) && uses_rdma_itself(pid))
			take_up(&search, pid);
	if (search.has_others)
		puller_notice(inspection->capture->puller, IBTAP_SIDE_USER, NULL,
			      IBTAP_NOTICE_LEFT_OUT,
			      "the RDMA processes of other users are left out; root sees them");
}

static bool is_inspected(void *data, uint32_t pid)
{
	const struct inspection *inspection = data;

	return pid ? !!program_find(inspection->processes, pid) : !inspection->pid_count;
}

void inspection_count_qp(struct inspection *inspection, uint32_t pid, const char *device,
			 uint32_t qp_num, const struct ibtap_counts *counts)
{
	const struct program *program = program_find(inspection->processes, pid);
	union ibtap_any_record record;
	struct ibtap_qp_progress_record *progress = &record.qp_progress;
	uint64_t work = 0;

	if (!program)
		return;
	for (int i = 0; i <= IBTAP_RECV_COMPLETIONS; i++)
		work += counts->of[i];
	program_begin_record(program, &record, IBTAP_EVENT_qp_progress, ibtap_now());
	memcpy(record.head.origin.device, device, IBTAP_NAME_SIZE);
	IBTAP_SET(progress, qp_progress, qp_num, qp_num);
	IBTAP_SET(progress, qp_progress, send_bytes, counts->of[IBTAP_SEND_BYTES]);
	IBTAP_SET(progress, qp_progress, recv_bytes, counts->of[IBTAP_RECV_BYTES]);
	IBTAP_SET(progress, qp_progress, work, work);
	puller_emit(inspection->capture->puller, &record.head);
}

static void read_progress(struct inspection *inspection, bool is_first)
{
	struct puller *puller = inspection->capture->puller;

	if (inventory_connections(
		    puller, &(struct connection_survey){ is_first, is_inspected, inspection }) &&
	    is_first)
		puller_notice(
			puller, IBTAP_SIDE_KERNEL, NULL, IBTAP_NOTICE_LEFT_OUT,
			"only preloaded processes have their QPs listed, and their progress seen: %s",
			ibtap_error());
	inspection->read_counters(inspection);
}

int inspection_run(struct inspection *inspection)
{
	struct capture *capture = inspection->capture;
	int error =
		user_source_add(capture->puller, &(struct user_options){ .purpose = USER_OBSERVES },
				&inspection->processes);

	if (error)
		return error;
	capture_tell_viewpoint(capture, true);
	capture_take_inventory(capture);
	for (size_t i = 0; i < inspection->pid_count; i++)
		if ((error = user_source_observe(inspection->processes, inspection->pids[i])))
			return ibtap_fail(-error, "process %u %s", inspection->pids[i],
					  ibtap_error());
	if (!inspection->pid_count)
		find_processes(inspection);
	read_progress(inspection, true);
	/* The time between the looks counts from here, however busy the host is. */
	for (struct program *program = inspection->processes->programs; program;
	     program = program->next)
		activity_run(program, false);
	for (uint32_t look = 0; look < LOOKS; look++) {
		uint64_t due = ibtap_now() + (look ? BETWEEN_LOOKS_NS : 0);

		while (ibtap_now() < due && !stop_signal && capture_step(capture))
			;
		if (inspection->takes_stacks)
			emit_stacks(inspection->processes->programs, look);
	}
	read_progress(inspection, false);
	return 0;
}
