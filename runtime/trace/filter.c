/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The capture filter, for the records that the kernel's own copy of it does not see. */
#include "trace/filter.h"

bool filter_is_set(const struct capture_filter *filter)
{
	return filter->devices.count || filter->owners.count || filter->pids.count ||
	       filter->qps.count || filter->control_only;
}

bool record_qp_num(const struct ibtap_record *record, uint32_t *qp_num)
{
	static const struct ibtap_field *fields[256];
	static bool looked_up[256];
	const struct ibtap_field **field = &fields[record->type];

	if (!looked_up[record->type]) {
		*field = ibtap_field_named(ibtap_event(record->type)->layout, "qp_num");
		looked_up[record->type] = true;
	}
	if (!*field || !ibtap_field_present(record, *field))
		return false;
	*qp_num = (uint32_t)ibtap_field_value(record, *field);
	return true;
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

	if (record_is_gap(record) || record->type == IBTAP_EVENT_notice ||
	    record->type == IBTAP_EVENT_symbol)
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
