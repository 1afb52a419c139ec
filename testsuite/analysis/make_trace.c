/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes a large synthetic trace, for the tests of scale and robustness, and for the benchmark. */
#include "analysis/script.h"

static struct trace trace;
static struct actor near = { &trace, 10, 10, 17, 1, "mlx5_0", IBTAP_QPT_RC },
		    far = { &trace, 20, 20, 18, 1, "mlx5_0", IBTAP_QPT_RC };

/* Eight writes in flight. */
static void traffic(uint64_t events)
{
	start_pair(&near, &far);
	for (uint64_t i = 0; i < events / 2 + 8; i++) {
		if (i < events / 2)
			post_write(&near, i, SIGNALED);
		now += random_below(256);
		if (i >= 8)
			complete_write(&near, i - 8);
	}
}

static void live_mrs(uint64_t count)
{
	for (uint64_t i = 0; i < count; i++)
		mr(&far, IBTAP_EVENT_mr_reg, 0x1000 + i, BASE + i * MR_SIZE);
	traffic(count);
}

static void passing_mrs(uint64_t count)
{
	for (uint64_t i = 0; i < count; i++) {
		mr(&far, IBTAP_EVENT_mr_reg, 0x1000 + i, BASE);
		mr(&far, IBTAP_EVENT_mr_dereg, 0x1000 + i, BASE);
	}
}

static void qps(uint64_t count)
{
	start_pair(&near, &far);
	for (uint64_t i = 0; i < 10 * count; i++) {
		near.qp_num = 100 + 2 * (i % (count / 2));
		far.qp_num = near.qp_num + 1;
		if (i < count / 2)
			connect_pair(&near, &far);
		post_write(&near, i, SIGNALED);
		complete_write(&near, i);
	}
}

/* Any events, with values so few that they keep meeting the same objects. */
static void chaos(uint64_t seed)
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
			near.qp_num = 2;
			far.qp_num = 3;
			start_pair(&near, &far);
		}
		now += random_below(100) ? 0 : NS_PER_SECOND;
		begin(random_below(2) ? &near : &far, type);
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
		emit(&near);
	}
}

static void rude_names(uint64_t unused)
{
	(void)unused;
	begin(&near, IBTAP_EVENT_completion);
	strcpy(record.head.origin.owner, "a\"\033[2J\n\t\xff%s");
	strcpy(record.head.origin.device, "\033]0;\\");
	SET(completion, qp_num, 17);
	SET(completion, status, IBTAP_STATUS_GENERAL_ERR);
	emit(&near);
}

/* Three owners whose names take five, six and eight cells of a terminal. */
static void wide_names(uint64_t unused)
{
	static const char *const names[] = { "plain", "größer", "训练任务" };

	(void)unused;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++, near.pid++, near.qp_num++) {
		begin_post(&near, IBTAP_WR_SEND, 1, SIGNALED, 64);
		strcpy(record.head.origin.owner, names[i]);
		emit(&near);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*write)(uint64_t number);
	} kinds[] = { { "traffic", traffic },
		      { "live-mrs", live_mrs },
		      { "passing-mrs", passing_mrs },
		      { "qps", qps },
		      { "chaos", chaos },
		      { "rude-names", rude_names },
		      { "wide-names", wide_names } };

	for (size_t i = 0; argc == 4 && i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(argv[1], kinds[i].name)) {
			open_script(&trace, argv[3], argv[3], 0);
			kinds[i].write(strtoull(argv[2], NULL, 0));
			must(ibtap_writer_close(trace.writer));
			return 0;
		}
	fputs("Usage: make_trace traffic|live-mrs|passing-mrs|qps|chaos|rude-names|wide-names NUMBER FILE\n",
	      stderr);
	return 2;
}
