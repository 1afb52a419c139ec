/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the RDMA core knows and the counters do not: kernel users' MRs, and who else has PDs. */
#include "counters/readers.h"
#include "util/process.h"
#include "util/rdma_netlink.h"

#define ANCESTORS_MAX 64

struct survey {
	struct sample *sample;
	struct sample mrs;
	uint32_t latest_task;
};

static bool descends_from_us(uint32_t pid)
{
	struct process_status status = { .parent = pid };

	for (int i = 0;
	     i < ANCESTORS_MAX && status.parent > 1 && status.parent != (uint32_t)getpid(); i++)
		if (!process_read_status(status.parent, &status))
			return false;
	return status.parent == (uint32_t)getpid();
}

/* To list QPs would name the same processes, but mlx5 asks its firmware about each one. */
static int see_pd(void *data, const struct rdma_device *device, attributes pd)
{
	uint32_t task = pd[ATTR(RES_PID)] ? (uint32_t)attribute_number(pd[ATTR(RES_PID)]) : 0;
	struct row row = { .key = { .level = ROW_OWNER, .side = IBTAP_SIDE_USER },
			   .flags = ROW_NOT_VISIBLE };
	struct survey *survey = data;
	struct process_status status;

	(void)device;
	if (!task || task == survey->latest_task)
		return 0;
	survey->latest_task = task;
	if (!process_read_status(task, &status) || (geteuid() && status.uid != geteuid()))
		return 0;
	row.key.serial = row.pid = status.pid;
	row.uid = status.uid;
	ibtap_set_name(row.key.name, status.name, SIZE_MAX);
	if (descends_from_us(status.parent))
		row.flags |= ROW_OF_COMMAND;
	sample_add(survey->sample, &row);
	return 0;
}

static int see_mr(void *data, const struct rdma_device *device, attributes mr)
{
	struct row row = { .key = { .level = ROW_DEVICE, .side = IBTAP_SIDE_KERNEL } };

	if (!mr[ATTR(RES_KERN_NAME)])
		return 0;
	ibtap_set_name(row.key.device, device->name, SIZE_MAX);
	ibtap_set_name(row.key.name, mnl_attr_get_str(mr[ATTR(RES_KERN_NAME)]), SIZE_MAX);
	row.counts.of[IBTAP_MRS] = 1;
	row.counts.of[IBTAP_MR_BYTES] =
		mr[ATTR(RES_MRLEN)] ? attribute_number(mr[ATTR(RES_MRLEN)]) : 0;
	if (row.key.name[0])
		sample_add(&((struct survey *)data)->mrs, &row);
	return 0;
}

int resources_read(struct sample *sample, bool processes, bool mrs)
{
	struct survey survey = { .sample = sample };
	struct rdma_devices devices = { 0 };
	int error = processes || mrs ? rdma_list_devices(&devices) : 0;

	for (size_t i = 0; i < devices.count; i++) {
		const struct rdma_device *device = &devices.at[i];
		int pd_error = 0, mr_error = 0;

		if (processes)
			pd_error = rdma_list_resources(device, RDMA_NLDEV_CMD_RES_PD_GET,
						       ATTR(RES_PD), see_pd, &survey);
		if (mrs)
			mr_error = rdma_list_resources(device, RDMA_NLDEV_CMD_RES_MR_GET,
						       ATTR(RES_MR), see_mr, &survey);
		if (pd_error || mr_error)
			error = mr_error ?: pd_error;
	}
	free(devices.at);
	sample_settle(&survey.mrs);
	for (size_t i = 0; i < survey.mrs.count; i++)
		kernel_users_add(sample, survey.mrs.rows[i]);
	error = error ?: survey.mrs.error;
	sample_free(&survey.mrs);
	return error;
}

static int compare_pids(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void resources_drop_counted(struct sample *sample)
{
	uint32_t *pids = malloc((sample->count + 1) * sizeof(*pids));
	size_t counted = 0, kept = 0;

	if (!pids) {
		sample->error = ibtap_no_memory();
		return;
	}
	for (const struct row *row = sample->rows; row < sample->rows + sample->count; row++)
		if (row->key.level == ROW_OWNER && !(row->flags & ROW_NOT_VISIBLE))
			pids[counted++] = row->pid;
	qsort(pids, counted, sizeof(*pids), compare_pids);
	for (const struct row *row = sample->rows; row < sample->rows + sample->count; row++)
		if (!(row->flags & ROW_NOT_VISIBLE) ||
		    !bsearch(&row->pid, pids, counted, sizeof(*pids), compare_pids))
			sample->rows[kept++] = *row;
	sample->count = kept;
	free(pids);
}
