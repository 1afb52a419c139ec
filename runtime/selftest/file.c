/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The self-test's file for a bug report. It is plain text, so that it can be read before it is
 * sent. */
#include <gnu/libc-version.h>
#include <sys/utsname.h>

#include "config.h"
#include "selftest/selftest.h"
#include "stap/checks.h"
#include "util/files.h"

const char selftest_file_holds[] =
	"this table; the versions of ibtap, the system and the card; doctor's checks, with their paths and\n"
	"this user's name; and the events of the test's own processes. Those show this host's name, its RDMA\n"
	"ports' addresses and counters, and the test's memory addresses. Other programs' events are not in it.";

static void put_system(FILE *out, const struct selftest *test)
{
	char name[128] = "unknown";
	struct utsname system;

	uname(&system);
	file_extract("/etc/os-release", "PRETTY_NAME=\"", "\"", name, sizeof(name));
	fprintf(out, "ibtap selftest " PACKAGE_VERSION "\nThis file holds %s\n\n",
		selftest_file_holds);
	fprintf(out, "system: %s, Linux %s, %s, glibc %s\n", name, system.release, system.machine,
		gnu_get_libc_version());
	fprintf(out, "device: %s port %s, %s\n\n", test->device, test->port, test->card);
}

static void put_checks(FILE *out)
{
	struct toolchain tools;
	struct verdict verdict;

	toolchain_inspect(&tools, NULL);
	for (const struct check *check = checks; check->name; check++) {
		check->judge(&tools, &verdict);
		fprintf(out, "%s\t%s\t%s\n", level_word(verdict.level), check->name,
			verdict.finding);
	}
}

static void log_trace(struct selftest *test, const char *trace)
{
	struct command report = { 0 }, dump = { 0 };
	char path[PATH_MAX];

	if (!path_exists(path_format(path, "%s/%s", test->folder, trace)))
		return;
	COMMAND_IBTAP(&report, test, "report", "--all", trace);
	selftest_run(test, &report);
	COMMAND_IBTAP(&dump, test, "dump", trace);
	selftest_run(test, &dump);
}

int selftest_write_file(struct selftest *test, const char *path)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	int error = 0;

	if (!out)
		return ibtap_no_memory();
	log_trace(test, USER_TRACE);
	log_trace(test, KERNEL_TRACE);
	put_system(out, test);
	for (size_t i = 0; i < test->table.rows.count; i++)
		fprintf(out, "%s\n", test->table.rows.at[i]);
	fputc('\n', out);
	put_checks(out);
	for (size_t i = 0; i < test->log.count; i++)
		fprintf(out, "\n%s", test->log.at[i]);
	if (fclose(out) || file_replace(path, text, size, 0644))
		error = ibtap_fail(errno, "cannot write %s: %m", path);
	free(text);
	return error;
}
