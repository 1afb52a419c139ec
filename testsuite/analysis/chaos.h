/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A synthetic trace that makes no sense. */
#ifndef IBTAP_TEST_CHAOS_H
#define IBTAP_TEST_CHAOS_H

#include "analysis/script.h"

/* Any events, with values so few that they keep meeting the same objects. */
static inline void write_chaos(struct actor *near, struct actor *far, uint64_t seed)
{
	static const uint8_t common[] = { IBTAP_EVENT_post_send,  IBTAP_EVENT_post_send,
					  IBTAP_EVENT_post_recv,  IBTAP_EVENT_completion,
					  IBTAP_EVENT_completion, IBTAP_EVENT_modify_qp };

	for (int i = 0; i < 20000; i++) {
		/* A seed for each record, so that a new kind of event leaves the others as they
		 * are. */
		random_state = (seed << 20 | i) * 0x9e3779b97f4a7c15ull;
		unsigned int type =
			random_below(3) ? common[random_below(sizeof(common))] : random_below(128);
		const struct ibtap_layout *layout =
			ibtap_event(type) ? ibtap_event(type)->layout : NULL;
		struct ibtap_sge sges[2] = { { random_below(9), random_below(9),
					       random_below(4) } };

		if (!layout)
			continue;
		if (i % 200 == 0) {
			near->qp_num = 2;
			far->qp_num = 3;
			start_pair(near, far);
		}
		now += random_below(100) ? 0 : NS_PER_SECOND;
		begin(random_below(2) ? near : far, type);
		record.head.side = random_below(8) != 0;
		for (const struct ibtap_field *field = layout->fields;
		     field < layout->fields + layout->field_count; field++) {
			uint64_t value =
				random_below(50)
					? random_below(strcmp(field->name, "status") ? 5 : 14)
					: random_bits();

			if (!random_below(strcmp(field->name, "error") ? 10 : 1) &&
			    random_below(10))
				continue;
			memcpy((char *)&record + field->offset, &value,
			       field->size < 8 ? field->size : 8);
			record.head.absent &= ~(1u << field->index);
		}
		ibtap_record_set_tail(&record, sges, random_below(3) * sizeof(*sges));
		emit(near);
	}
}

#endif
