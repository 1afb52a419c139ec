/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes a seed for the fuzzer from each scenario of the corpus. Usage: fuzz_seeds FOLDER */
#include <err.h>
#include "corpus/copy.h"
#include "corpus/fuzz_input.h"
#include "trace/synthetic.h"

/* A job's first processes, or both ends of a pair, show most of what a larger one does. */
enum {
	PROCESSES_MAX = 4
};

struct selection {
	const struct scenario *only;
	uint32_t pids[PROCESSES_MAX];
};

static bool is_selected(struct selection *selection, const struct ibtap_record *record)
{
	if (record->type == IBTAP_EVENT_symbol && !record->origin.pid)
		return false;
	if (selection->only || !record->origin.pid)
		return !selection->only || is_of_scenario(record, selection->only);
	for (size_t i = 0; i < PROCESSES_MAX; i++) {
		selection->pids[i] = selection->pids[i] ?: record->origin.pid;
		if (selection->pids[i] == record->origin.pid)
			return true;
	}
	return false;
}

/* Of a long scenario it writes the start, which makes the objects, and the end, where they fail. */
static void write_seed(const char *path, struct ibtap_reader *reader, const struct scenario *only)
{
	const char *first_boot = ibtap_reader_info(reader, 0)->host.boot_id;
	struct selection selection = { .only = only };
	const struct ibtap_record *record;
	FILE *file = fopen(path, "we");
	size_t total = 0, offset = 0;

	if (!file)
		err(1, "%s", path);
	for (ibtap_reader_rewind(reader); ibtap_reader_next(reader, &record) > 0;)
		total += is_selected(&selection, record) ? record->size : 0;
	for (ibtap_reader_rewind(reader); ibtap_reader_next(reader, &record) > 0;) {
		const struct ibtap_file_info *info =
			ibtap_reader_info(reader, ibtap_reader_file(reader));
		union ibtap_any_record copy;

		if (!is_selected(&selection, record))
			continue;
		memcpy(&copy, record, record->size);
		if (strcmp(info->host.boot_id, first_boot))
			copy.head.side |= ON_SECOND_HOST;
		if (offset + record->size <= FUZZ_INPUT_MAX / 2 ||
		    total - offset <= FUZZ_INPUT_MAX / 2)
			fwrite(&copy, record->size, 1, file);
		offset += record->size;
	}
	if (fclose(file))
		err(1, "%s", path);
}

int main(int argc, char **argv)
{
	const struct corpus *corpus = load_corpus();
	char path[PATH_MAX];

	if (argc != 2)
		errx(2, "name a folder for the seeds");
	for (size_t i = 0; i < corpus->cases.count; i++) {
		const struct corpus_case *kept = corpus->cases.at[i];
		struct ibtap_reader *reader;

		must(ibtap_reader_open(&reader, (const char *const *)kept->traces.gl_pathv,
				       kept->traces.gl_pathc));
		for (size_t j = 0; j < kept->scenarios.count; j++) {
			snprintf(path, sizeof(path), "%s/%zu.%zu", argv[1], i, j);
			write_seed(path, reader, j ? kept->scenarios.at[j] : NULL);
		}
		ibtap_reader_close(reader);
	}
	return 0;
}
