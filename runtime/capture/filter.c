/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The capture filter, for the records that the kernel's own copy of it does not see. */
#include "capture/filter.h"

static bool has_values(const struct capture_filter *filter)
{
	return filter->devices.count || filter->owners.count || filter->pids.count ||
	       filter->qps.count;
}

bool filter_is_set(const struct capture_filter *filter)
{
	return has_values(filter) || filter->control_only;
}

static bool is_never_filtered(const struct ibtap_record *record)
{
	return record_is_gap(record) || record->type == IBTAP_EVENT_notice ||
	       record->type == IBTAP_EVENT_symbol;
}

static bool name_passes(const struct name_list *list, const char *name)
{
	for (unsigned int i = 0; i < list->count; i++)
		if (ibtap_name_is(name, list->names[i]))
			return true;
	return !list->count || !*name;
}

static bool number_passes(const struct number_list *list, uint32_t number)
{
	for (unsigned int i = 0; i < list->count; i++)
		if (list->numbers[i] == number)
			return true;
	return !list->count;
}

bool filter_passes(const struct capture_filter *filter, const struct ibtap_record *record)
{
	const struct ibtap_origin *origin = &record->origin;
	uint32_t qp_num;

	if (is_never_filtered(record))
		return true;
	if (filter->control_only && record_is_data_path(record))
		return false;
	if (filter->qps.count && record_qp_num(record, &qp_num) &&
	    !number_passes(&filter->qps, qp_num))
		return false;
	if ((origin->pid || *origin->owner) && !number_passes(&filter->pids, origin->pid))
		return false;
	return name_passes(&filter->devices, origin->device) &&
	       name_passes(&filter->owners, origin->owner);
}

static void strike_name(struct name_list *list, const char *name)
{
	for (unsigned int i = list->count; i--;)
		if (ibtap_name_is(name, list->names[i]))
			memmove(list->names[i], list->names[--list->count], sizeof(ibtap_name));
}

static void strike_number(struct number_list *list, uint32_t number)
{
	for (unsigned int i = list->count; i--;)
		if (list->numbers[i] == number)
			list->numbers[i] = list->numbers[--list->count];
}

bool filter_strike_matches(struct capture_filter *unmatched, const struct ibtap_record *record)
{
	uint32_t qp_num;

	if (!is_never_filtered(record)) {
		strike_name(&unmatched->devices, record->origin.device);
		strike_name(&unmatched->owners, record->origin.owner);
		strike_number(&unmatched->pids, record->origin.pid);
		if (unmatched->qps.count && record_qp_num(record, &qp_num))
			strike_number(&unmatched->qps, qp_num);
	}
	return has_values(unmatched);
}
