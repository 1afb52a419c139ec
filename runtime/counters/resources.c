/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the RDMA core knows and the counters do not: kernel users' MRs, and who else has QPs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "counters/readers.h"
#include "capture/inventory.h"

#define ANCESTORS_MAX 64

struct survey {
	struct sample *sample;
	struct sample mrs;
	uint32_t latest_pid;
};

static bool read_status(uint32_t pid, uint32_t *parent, uint32_t *user)
{
	char line[256];
	int found = 0;
	FILE *status;

	snprintf(line, sizeof(line), "/proc/%u/status", pid);
	status = fopen(line, "re");
	if (!status)
		return false;
	while (found < 2 && fgets(line, sizeof(line), status))
		found += sscanf(line, "PPid: %u", parent) == 1 ||
			 sscanf(line, "Uid: %*u %u", user) == 1;
	fclose(status);
	return found == 2;
}

static bool descends_from_us(uint32_t pid)
{
	uint32_t user;

	for (int i = 0; i < ANCESTORS_MAX && pid > 1 && pid != (uint32_t)getpid(); i++)
		if (!read_status(pid, &pid, &user))
			return false;
	return pid == (uint32_t)getpid();
}

static void see_qp(struct survey *survey, const struct ibtap_origin *origin)
{
	struct row row = {
		.key = { .serial = origin->pid, .level = ROW_OWNER, .side = IBTAP_SIDE_USER },
		.pid = origin->pid,
		.flags = ROW_NOT_VISIBLE
	};
	uint32_t parent;

	if (origin->pid == survey->latest_pid)
		return;
	survey->latest_pid = origin->pid;
	if (!read_status(origin->pid, &parent, &row.uid) || (geteuid() && row.uid != geteuid()))
		return;
	memcpy(row.key.name, origin->owner, IBTAP_NAME_SIZE);
	if (descends_from_us(parent))
		row.flags |= ROW_OF_COMMAND;
	sample_add(survey->sample, &row);
}

static void see(const struct ibtap_record *record, void *data)
{
	const union ibtap_any_record *any = (const void *)record;
	struct row row = { .key = { .level = ROW_DEVICE, .side = IBTAP_SIDE_KERNEL } };

	if (record->type == IBTAP_EVENT_qp_existing && record->origin.pid)
		see_qp(data, &record->origin);
	if (record->type != IBTAP_EVENT_mr_existing || record->origin.pid ||
	    !record->origin.owner[0])
		return;
	memcpy(row.key.device, record->origin.device, IBTAP_NAME_SIZE);
	memcpy(row.key.name, record->origin.owner, IBTAP_NAME_SIZE);
	row.counts.of[IBTAP_MRS] = 1;
	row.counts.of[IBTAP_MR_BYTES] = any->mr.length;
	sample_add(&((struct survey *)data)->mrs, &row);
}

int resources_read(struct sample *sample, bool qps, bool mrs)
{
	struct survey survey = { .sample = sample };
	int error = qps ? inventory_visit(IBTAP_EVENT_qp_existing, see, &survey) : 0;

	if (mrs && !error)
		error = inventory_visit(IBTAP_EVENT_mr_existing, see, &survey);
	sample_settle(&survey.mrs);
	for (size_t i = 0; i < survey.mrs.count; i++)
		kernel_users_add(sample, survey.mrs.rows[i]);
	error = error ?: survey.mrs.error;
	sample_free(&survey.mrs);
	return error;
}

static int compare_pids(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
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
