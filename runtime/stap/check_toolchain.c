/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The checks of what compiling a script needs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stap/checks.h"
#include "cli/cli.h"
#include "stap/cures.h"
#include "util/files.h"

#define OR_ELSEWHERE "; or build elsewhere with `ibtap build`, for `ibtap record --module`"

static bool uses_rpm(const struct host *host)
{
	char path[PATH_MAX];

	return path_exists(host_path(host, path, "/etc/redhat-release"));
}

static const char *installer(const struct host *host)
{
	return uses_rpm(host) ? "sudo dnf install" : "sudo apt install";
}

void check_stap(const struct host *host, struct verdict *verdict)
{
	if (host->stap[0]) {
		found(verdict, LEVEL_OK, "%s", host->stap);
		return;
	}
	found(verdict, LEVEL_MISS, "SystemTap is not installed: there is no stap on the PATH");
	prescribe(verdict, "%s systemtap" OR_ELSEWHERE, installer(host));
}

void check_staprun(const struct host *host, struct verdict *verdict)
{
	if (host->staprun[0]) {
		found(verdict, LEVEL_OK, "%s", host->staprun);
		return;
	}
	found(verdict, LEVEL_MISS, "SystemTap is not installed: there is no staprun on the PATH");
	prescribe(verdict, "%s systemtap-runtime", installer(host));
}

void check_tapset(const struct host *host, struct verdict *verdict)
{
	char path[PATH_MAX];
	bool has_tapset = false;

	for (unsigned int i = 0; i < host->tapset_count; i++)
		has_tapset |= path_exists(path_format(path, "%s/ofed.stp", host->tapsets[i]));
	if (has_tapset && path_exists(host->recorder_script)) {
		found(verdict, LEVEL_OK, "%s", host->tapsets[0]);
		return;
	}
	found(verdict, LEVEL_MISS, "%s is missing", has_tapset ? host->recorder_script : path);
	prescribe(verdict, "install ibtap again: `sudo make install`, or its package");
}

/* A kernel can be upgraded under one release name, and its headers with it. */
static void compare_builds(const struct host *host, struct verdict *verdict)
{
	char path[PATH_MAX], running[256], built[256];

	file_first_line(host_path(host, path, "/proc/sys/kernel/version"), running,
			sizeof(running));
	if (!file_extract(path_format(path, "%s/include/generated/utsversion.h", host->build),
			  "UTS_VERSION \"", "\"", built, sizeof(built)))
		file_extract(path_format(path, "%s/include/generated/compile.h", host->build),
			     "UTS_VERSION \"", "\"", built, sizeof(built));
	if (!running[0] || !built[0] || !strcmp(running, built))
		return;
	found(verdict, LEVEL_WARNING, "the headers are of build \"%s\", and \"%s\" is running",
	      built, running);
	prescribe(verdict, "if the recorder does not load, reboot into the installed kernel");
}

void check_headers(const struct host *host, struct verdict *verdict)
{
	char path[PATH_MAX];

	if (!host->source[0] || !path_exists(path_format(path, "%s/.config", host->build)) ||
	    !path_exists(path_format(path, "%s/Module.symvers", host->build))) {
		if (!host->release[0]) {
			found(verdict, LEVEL_MISS, "%s is not a kernel's build tree", host->build);
			prescribe(verdict, "name a folder such as /lib/modules/RELEASE/build");
			return;
		}
		found(verdict, LEVEL_MISS, "the headers of kernel %s are not in %s", host->release,
		      host->build);
		prescribe(verdict, "%s %s-%s" OR_ELSEWHERE, installer(host),
			  uses_rpm(host) ? "kernel-devel" : "linux-headers", host->release);
		return;
	}
	found(verdict, LEVEL_OK, "%s", host->build);
	if (!strcmp(host->release, host->running))
		compare_builds(host, verdict);
}

void check_configuration(const struct host *host, struct verdict *verdict)
{
	static const char *const options[] = { "MODULES",    "MODULE_UNLOAD", "KALLSYMS", "KPROBES",
					       "KRETPROBES", "RELAY",	      "PROC_FS" };
	char path[PATH_MAX], line[64];
	char *config = file_read(path_format(path, "%s/.config", host->build), NULL);

	if (!config) {
		found(verdict, LEVEL_SKIPPED, "needs the headers");
		return;
	}
	found(verdict, LEVEL_OK, "modules, kprobes and relay are enabled");
	for (size_t i = 0; i < ARRAY_SIZE(options) && verdict->level == LEVEL_OK; i++) {
		snprintf(line, sizeof(line), "\nCONFIG_%s=y", options[i]);
		if (strstr(config, line))
			continue;
		found(verdict, LEVEL_MISS, "kernel %s was built without CONFIG_%s", host->release,
		      options[i]);
		prescribe(verdict, "boot a kernel that has it; `ibtap record --user` needs none");
	}
	free(config);
}

void check_compiler(const struct host *host, struct verdict *verdict)
{
	char path[PATH_MAX], name[128];
	const char *package;

	if (!path_find_program(path, "make")) {
		found(verdict, LEVEL_MISS, "make is not installed");
		prescribe(verdict, "%s make" OR_ELSEWHERE, installer(host));
		return;
	}
	/* Debian's headers insist on the compiler that built the kernel. Others take plain gcc. */
	if (!path_exists(path_format(path, "%s/.kernelvariables", host->build)) ||
	    !file_extract(path_format(path, "%s/.config", host->build), "CONFIG_CC_VERSION_TEXT=\"",
			  " \"", name, sizeof(name)))
		strcpy(name, "gcc");
	if (path_find_program(path, name)) {
		found(verdict, LEVEL_OK, "%s", path);
		return;
	}
	package = strstr(name, "gcc") ?: name;
	found(verdict, LEVEL_MISS, "kernel %s needs the compiler %s, which is not installed",
	      host->release, name);
	prescribe(verdict, "%s %s" OR_ELSEWHERE, installer(host), package);
}

void check_uprobes(const struct host *host, struct verdict *verdict)
{
	char path[PATH_MAX];

	if (!host->stap[0] || !host->source[0]) {
		found(verdict, LEVEL_SKIPPED, "needs stap and the headers");
	} else if (!file_contains(path_format(path, "%s/.config", host->build),
				  "\nCONFIG_UPROBES=y")) {
		found(verdict, LEVEL_WARNING,
		      "ib.user.* and process probes cannot work: kernel %s was built without CONFIG_UPROBES",
		      host->release);
		prescribe(verdict, "use `ibtap record --user`, which needs no uprobes");
	} else if (cures_uprobes_broken(host)) {
		found(verdict, LEVEL_WARNING,
		      "ib.user.* and process probes cannot work: this SystemTap's uprobes call uprobe_unregister(), which kernel %s no longer has",
		      host->release);
		prescribe(
			verdict,
			"use `ibtap record --user`, which needs no uprobes, or install a newer SystemTap (5.6 works)");
	} else {
		found(verdict, LEVEL_OK, "this SystemTap's uprobes fit the kernel");
	}
}
