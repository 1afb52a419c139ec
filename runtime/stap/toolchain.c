/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds SystemTap, a kernel's headers and ibtap's own files, without running anything. */
#include "stap/toolchain.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "util/files.h"

char *host_path(const struct host *host, char path[PATH_MAX], const char *name)
{
	return path_format(path, "%s%s", host->root, name);
}

static void find_running_kernel(struct host *host)
{
	char path[PATH_MAX];
	struct utsname system;

	file_first_line(host_path(host, path, "/proc/sys/kernel/osrelease"), host->running,
			sizeof(host->running));
	if (!host->running[0] && !uname(&system))
		snprintf(host->running, sizeof(host->running), "%s", system.release);
}

static bool try_source(struct host *host, const char *folder)
{
	char path[PATH_MAX];

	if (!path_exists(path_format(path, "%s/include/linux/module.h", folder)))
		return false;
	path_format(host->source, "%s", folder);
	return true;
}

static void find_source(struct host *host)
{
	char path[PATH_MAX], included[PATH_MAX];

	if (try_source(host, host->build) ||
	    try_source(host, path_format(path, "%s/source", host->build)))
		return;
	/* The Makefile of a separate build tree does little but include the source's. */
	if (file_extract(path_format(path, "%s/Makefile", host->build), "include /", "\n", included,
			 sizeof(included)) &&
	    try_source(host, path_format(path, "%s/%s", host->root, dirname(included))))
		return;
	try_source(host, path_format(path, "%s/lib/modules/%s/source", host->root, host->release));
}

static void find_kernel(struct host *host, const char *kernel)
{
	char path[PATH_MAX];

	if (strchr(kernel, '/')) {
		if (!realpath(kernel, host->build))
			path_format(host->build, "%s", kernel);
		file_extract(path_format(path, "%s/include/generated/utsrelease.h", kernel),
			     "UTS_RELEASE \"", "\"", host->release, sizeof(host->release));
	} else {
		snprintf(host->release, sizeof(host->release), "%s", kernel);
		path_format(host->build, "%s/lib/modules/%s/build", host->root, kernel);
	}
	find_source(host);
}

/* stap keeps its files under its own prefix, unless a variable moves them. */
static void find_stap_folder(const struct host *host, char folder[PATH_MAX], const char *variable,
			     const char *name)
{
	char program[PATH_MAX];

	if (getenv(variable))
		path_format(folder, "%s", getenv(variable));
	else if (realpath(host->stap, program))
		path_format(folder, "%s/share/systemtap/%s", dirname(dirname(program)), name);
}

/* make leaves a link to the sources beside the program, and does not install it. */
static bool find_build_tree(char build[PATH_MAX], char source[PATH_MAX])
{
	char program[PATH_MAX], link[PATH_MAX];
	char *folder;

	if (!realpath("/proc/self/exe", program))
		return false;
	folder = dirname(program);
	if (!strcmp(basename(folder), ".libs"))
		folder = dirname(folder);
	path_format(build, "%s", folder);
	return realpath(path_format(link, "%s/.source-tree", build), source);
}

static void find_own_files(struct host *host)
{
	char build[PATH_MAX], source[PATH_MAX];

	if (!find_build_tree(build, source)) {
		path_format(host->tapsets[host->tapset_count++], "%s", TAPSETDIR);
		path_format(host->recorder_script, "%s/recorder.stp", PKGDATADIR);
		return;
	}
	path_format(host->tapsets[host->tapset_count++], "%s/tapset", source);
	if (strcmp(build, source))
		path_format(host->tapsets[host->tapset_count++], "%s/tapset", build);
	path_format(host->recorder_script, "%s/runtime/kernel/recorder.stp", source);
}

void host_inspect(struct host *host, const char *kernel)
{
	memset(host, 0, sizeof(*host));
	host->root = getenv("IBTAP_SYSROOT") ?: "";
	find_running_kernel(host);
	find_kernel(host, kernel ?: host->running);
	path_find_program(host->stap, "stap");
	path_find_program(host->staprun, "staprun");
	find_stap_folder(host, host->stap_runtime, "SYSTEMTAP_RUNTIME", "runtime");
	find_stap_folder(host, host->stap_tapset, "SYSTEMTAP_TAPSET", "tapset");
	find_own_files(host);
}
