/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Keeps each line of a host's log once, however many of its recorders have read it. */
#include "analysis/model/kernel_log.h"
#include "analysis/model/retries.h"

enum {
	LINES_MAX = 1 << 16 /* of one host */
};

size_t find_log_line(const struct host *host, uint64_t ts)
{
	size_t low = 0, high = host->log.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (host->log.at[middle]->ts < ts)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* An I/O that multipath holds back becomes no request, so only this line tells of it. */
static void check_for_held_io(struct model *model, struct host *host, const char *text)
{
	char disk[IBTAP_NAME_SIZE];
	bool has_failed = strstr(text, " - failing I/O");

	if ((has_failed || strstr(text, " - requeuing I/O")) &&
	    sscanf(text, "block %19[^:]:", disk) == 1)
		note_held_io(model, host, disk, has_failed);
}

void on_kernel_log(struct model *model, const struct ibtap_kernel_log_record *record)
{
	struct host *host = model->input->host;
	size_t length, place;
	const char *text = ibtap_record_tail(&record->head, &length);
	struct log_line *line;

	if (host->log.count == LINES_MAX)
		return;
	line = model_state(model, OWN_KEY, hash_pair(SCOPE(host), record->line), sizeof(*line));
	if (line->text)
		return;
	*line = (struct log_line){ elapsed(record->age_ns, model->now),
				   arena_printf(&model->arena, "%.*s", (int)length, text),
				   record->is_of_storage };
	LIST_ADD(&model->arena, &host->log, line);
	for (place = host->log.count - 1; place && host->log.at[place - 1]->ts > line->ts; place--)
		host->log.at[place] = host->log.at[place - 1];
	host->log.at[place] = line;
	if (!record->age_ns)
		check_for_held_io(model, host, line->text);
}
