/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Runs the traffic program and ibtap's own commands as a user would, and keeps what they print. */
#include "selftest/selftest.h"
#include "util/files.h"
#include "util/own_files.h"
#include "util/units.h"

void command_ibtap(struct command *command, const struct selftest *test, const char *const *words)
{
	words_add(&command->words, "%s", test->program);
	for (; *words; words++)
		words_add(&command->words, "%s", *words);
}

void command_traffic(struct command *command, const struct selftest *test, const char *mode)
{
	const char *words[] = { test->traffic, mode, test->device, test->port, test->gid_index };

	if (command->words.count)
		words_add(&command->words, "--");
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words_add(&command->words, "%s", words[i]);
}

const char *selftest_run(struct selftest *test, struct command *command)
{
	char *text = NULL;
	size_t size;
	FILE *log = open_memstream(&text, &size);

	command->folder = test->folder;
	if (log) {
		fputc('$', log);
		for (size_t i = 0; i < command->words.count; i++)
			fprintf(log, " %s", path_name(command->words.at[i]));
		fputc('\n', log);
		if (!*test->cancelled && command_log(command, log, test->cancelled, NULL) < 0)
			fprintf(log, "error %s\n", ibtap_error());
		fclose(log);
	}
	words_add(&test->log, "%s", text ?: "");
	free(text);
	command_free(command);
	return test->log.at[test->log.count - 1];
}

const char *find_line(const char *output, const char *start)
{
	const char *line = strstr(output, PHRASE("\n%s", start));

	return line ? line + 1 + strlen(start) : NULL;
}

struct outcome outcome_of(const char *output, const char *scenario)
{
	const char *ran = find_line(output, PHRASE("ran %s ", scenario));
	const char *end = ran ?: output + strlen(output), *why = NULL;
	struct outcome outcome = { .status = SCENARIO_BROKE };

	outcome.has_run = ran && sscanf(ran, "%u %d", &outcome.pid, &outcome.status) == 2;
	/* A scenario's error is the last before its line. Without either, the last line must tell.
	 */
	for (const char *at = output; (at = find_line(at, ran ? "error " : "")) && at < end;)
		why = at;
	snprintf(outcome.error, sizeof(outcome.error), "%.*s", why ? (int)strcspn(why, "\n") : 0,
		 why ?: "");
	return outcome;
}

int selftest_begin(struct selftest *test)
{
	struct command find = { 0 };
	const char *output, *found;

	test->table = (struct columns){ "lll", "", true, { 0 } };
	columns_add(&test->table, "RESULT\tCHECK\tSEEN");
	if (!realpath("/proc/self/exe", test->program) ||
	    !mkdtemp(path_format(test->folder, "%s/ibtap-selftest-XXXXXX",
				 getenv("TMPDIR") ?: "/tmp")))
		return ibtap_fail(errno, "cannot make %s: %m; set TMPDIR", test->folder);
	if (own_helper(test->traffic, ".", TRAFFIC_PROGRAM))
		return -ENOENT;
	command_traffic(&find, test, "find");
	output = selftest_run(test, &find);
	found = find_line(output, "found ");
	if (!found ||
	    sscanf(found, "%63s %15s %255[^\n]", test->device, test->port, test->card) != 3)
		return ibtap_fail(ENODEV, "%s", outcome_of(output, "find").error);
	return 0;
}

void selftest_end(struct selftest *test)
{
	folder_remove(test->folder);
	words_free(&test->log);
	words_free(&test->table.rows);
}
