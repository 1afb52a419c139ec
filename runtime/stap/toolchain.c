/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds SystemTap, a kernel's headers and ibtap's own files, without running anything. */
#include "stap/toolchain.h"

#include <libgen.h>
#include <sys/utsname.h>

#include "stap/vendor.h"
#include "util/files.h"
#include "util/own_files.h"

char *toolchain_path(const struct toolchain *tools, char path[PATH_MAX], const char *name)
{
	return path_format(path, "%s%s", tools->root, name);
}

bool toolchain_uses_rpm(const struct toolchain *tools)
{
	char path[PATH_MAX];

	return path_exists(toolchain_path(tools, path, "/etc/redhat-release")) ||
	       file_contains(toolchain_path(tools, path, "/etc/os-release"), "fedora") ||
	       file_contains(path, "rhel");
}

const char *toolchain_installer(const struct toolchain *tools)
{
	return toolchain_uses_rpm(tools) ? "sudo dnf install" : "sudo apt install";
}

static void find_running_kernel(struct toolchain *tools)
{
	struct utsname system;

	ibtap_read_line(tools->running, sizeof(tools->running), "%s/proc/sys/kernel/osrelease",
			tools->root);
	if (!tools->running[0] && !uname(&system))
		snprintf(tools->running, sizeof(tools->running), "%s", system.release);
}

static bool try_headers(struct toolchain *tools, const char *folder)
{
	char path[PATH_MAX];

	if (!path_exists(path_format(path, "%s/include/linux/module.h", folder)))
		return false;
	path_format(tools->headers, "%s", folder);
	return true;
}

static void find_headers(struct toolchain *tools)
{
	char path[PATH_MAX], included[PATH_MAX];

	if (try_headers(tools, tools->build) ||
	    try_headers(tools, path_format(path, "%s/source", tools->build)))
		return;
	/* The Makefile of a separate build tree does little but include the kernel's own. */
	if (file_extract(path_format(path, "%s/Makefile", tools->build), "include /", "\n",
			 included, sizeof(included)) &&
	    try_headers(tools, path_format(path, "%s/%s", tools->root, dirname(included))))
		return;
	try_headers(tools,
		    path_format(path, "%s/lib/modules/%s/source", tools->root, tools->release));
}

static void find_architecture(struct toolchain *tools)
{
	static const struct architecture known[] = {
		{ "x86_64", "\nCONFIG_X86_64=y", "x86_64-linux-gnu" },
		{ "arm64", "\nCONFIG_ARM64=y", "aarch64-linux-gnu" },
	};
	struct utsname system;
	char path[PATH_MAX];

	uname(&system);
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (strncmp(known[i].triplet, system.machine, strlen(system.machine)) &&
		    file_contains(path_format(path, "%s/.config", tools->build), known[i].option))
			tools->cross = &known[i];
}

static void find_kernel(struct toolchain *tools, const char *kernel)
{
	char path[PATH_MAX];

	if (strchr(kernel, '/')) {
		if (!realpath(kernel, tools->build))
			path_format(tools->build, "%s", kernel);
		file_extract(path_format(path, "%s/include/generated/utsrelease.h", kernel),
			     "UTS_RELEASE \"", "\"", tools->release, sizeof(tools->release));
	} else {
		snprintf(tools->release, sizeof(tools->release), "%s", kernel);
		path_format(tools->build, "%s/lib/modules/%s/build", tools->root, kernel);
	}
	find_headers(tools);
	find_architecture(tools);
}

/* stap keeps its files under its own prefix, unless a variable moves them. */
static void find_stap_folder(const struct toolchain *tools, char folder[PATH_MAX],
			     const char *variable, const char *name)
{
	char program[PATH_MAX];

	if (getenv(variable))
		path_format(folder, "%s", getenv(variable));
	else if (realpath(tools->stap, program))
		path_format(folder, "%s/share/systemtap/%s", dirname(dirname(program)), name);
}

static void find_own_files(struct toolchain *tools)
{
	char build[PATH_MAX], checkout[PATH_MAX];

	if (!own_build_tree(build, checkout)) {
		own_folder(tools->tapsets[tools->tapset_count++], OWN_TAPSET);
		path_format(tools->recorder_script, "%s/recorder.stp", own_folder(build, OWN_DATA));
		path_format(tools->examples, "%s/examples", build);
		return;
	}
	path_format(tools->tapsets[tools->tapset_count++], "%s/tapset", checkout);
	if (strcmp(build, checkout))
		path_format(tools->tapsets[tools->tapset_count++], "%s/tapset", build);
	path_format(tools->recorder_script, "%s/runtime/kernel/recorder.stp", checkout);
	path_format(tools->examples, "%s/examples", checkout);
}

void toolchain_inspect(struct toolchain *tools, const char *kernel)
{
	memset(tools, 0, sizeof(*tools));
	tools->root = getenv("IBTAP_SYSROOT") ?: "";
	find_running_kernel(tools);
	find_kernel(tools, kernel ?: tools->running);
	vendor_find(tools);
	path_find_program(tools->stap, "stap");
	path_find_program(tools->staprun, "staprun");
	find_stap_folder(tools, tools->stap_runtime, "SYSTEMTAP_RUNTIME", "runtime");
	find_stap_folder(tools, tools->stap_tapset, "SYSTEMTAP_TAPSET", "tapset");
	find_own_files(tools);
}
