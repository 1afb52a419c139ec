/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The checks of what compiling a script needs. */
#include "stap/checks.h"
#include "stap/workarounds.h"
#include "util/files.h"

#define OR_ELSEWHERE "; or build elsewhere with `ibtap build`, for `ibtap record --module`"

void check_stap(const struct toolchain *tools, struct verdict *verdict)
{
	if (tools->stap[0]) {
		found(verdict, LEVEL_OK, "%s", tools->stap);
		return;
	}
	found(verdict, LEVEL_MISS, "SystemTap is not installed: there is no stap on the PATH");
	prescribe(verdict, "%s systemtap" OR_ELSEWHERE, toolchain_installer(tools));
}

void check_staprun(const struct toolchain *tools, struct verdict *verdict)
{
	if (tools->staprun[0]) {
		found(verdict, LEVEL_OK, "%s", tools->staprun);
		return;
	}
	found(verdict, LEVEL_MISS, "SystemTap is not installed: there is no staprun on the PATH");
	prescribe(verdict, "%s systemtap-runtime", toolchain_installer(tools));
}

void check_tapset(const struct toolchain *tools, struct verdict *verdict)
{
	char path[PATH_MAX];
	bool has_tapset = false;

	for (unsigned int i = 0; i < tools->tapset_count; i++)
		has_tapset |= path_exists(path_format(path, "%s/ofed.stp", tools->tapsets[i]));
	if (has_tapset && path_exists(tools->recorder_script)) {
		found(verdict, LEVEL_OK, "%s", tools->tapsets[0]);
		return;
	}
	found(verdict, LEVEL_MISS, "%s is missing", has_tapset ? tools->recorder_script : path);
	prescribe(verdict, "install ibtap again: `sudo make install`, or its package");
}

/* A kernel can be upgraded under one release name, and its headers with it. */
static void compare_builds(const struct toolchain *tools, struct verdict *verdict)
{
	char path[PATH_MAX], running[256], built[256];

	ibtap_read_line(running, sizeof(running), "%s/proc/sys/kernel/version", tools->root);
	if (!file_extract(path_format(path, "%s/include/generated/utsversion.h", tools->build),
			  "UTS_VERSION \"", "\"", built, sizeof(built)))
		file_extract(path_format(path, "%s/include/generated/compile.h", tools->build),
			     "UTS_VERSION \"", "\"", built, sizeof(built));
	if (!running[0] || !built[0] || !strcmp(running, built))
		return;
	found(verdict, LEVEL_WARNING, "the headers are of build \"%s\", and \"%s\" is running",
	      built, running);
	prescribe(verdict, "if the recorder does not load, reboot into the installed kernel");
}

void check_headers(const struct toolchain *tools, struct verdict *verdict)
{
	char path[PATH_MAX];

	if (!tools->headers[0] || !path_exists(path_format(path, "%s/.config", tools->build)) ||
	    !path_exists(path_format(path, "%s/Module.symvers", tools->build))) {
		if (!tools->release[0]) {
			found(verdict, LEVEL_MISS, "%s is not a kernel's build tree", tools->build);
			prescribe(verdict, "name a folder such as /lib/modules/RELEASE/build");
			return;
		}
		found(verdict, LEVEL_MISS, "the headers of kernel %s are not in %s", tools->release,
		      tools->build);
		prescribe(verdict, "%s %s-%s" OR_ELSEWHERE, toolchain_installer(tools),
			  toolchain_uses_rpm(tools) ? "kernel-devel" : "linux-headers",
			  tools->release);
		return;
	}
	found(verdict, LEVEL_OK, "%s", tools->build);
	if (!strcmp(tools->release, tools->running))
		compare_builds(tools, verdict);
}

void check_configuration(const struct toolchain *tools, struct verdict *verdict)
{
	static const char *const options[] = { "MODULES",    "MODULE_UNLOAD", "KALLSYMS", "KPROBES",
					       "KRETPROBES", "RELAY",	      "PROC_FS" };
	char path[PATH_MAX], line[64];
	char *config = file_read(path_format(path, "%s/.config", tools->build), NULL);

	if (!config) {
		found(verdict, LEVEL_SKIPPED, "needs the headers");
		return;
	}
	found(verdict, LEVEL_OK, "modules, kprobes and relay are enabled");
	for (size_t i = 0; i < ARRAY_SIZE(options) && verdict->level == LEVEL_OK; i++) {
		snprintf(line, sizeof(line), "\nCONFIG_%s=y", options[i]);
		if (strstr(config, line))
			continue;
		found(verdict, LEVEL_MISS, "kernel %s was built without CONFIG_%s", tools->release,
		      options[i]);
		prescribe(verdict, "boot a kernel that has it; `ibtap record --user` needs none");
	}
	free(config);
}

/* Distributions backport, so the headers are asked and not the version. */
void check_features(const struct toolchain *tools, struct verdict *verdict)
{
	static const struct {
		const char *header, *name;
	} features[] = {
		{ "include/linux/proc_fs.h", "struct proc_ops" },
		{ "include/linux/uaccess.h", "copy_from_kernel_nofault" },
	};
	char path[PATH_MAX];

	found(verdict, tools->headers[0] ? LEVEL_OK : LEVEL_SKIPPED, "%s",
	      tools->headers[0] ? "new enough for the recorder" : "needs the headers");
	for (size_t i = 0; i < ARRAY_SIZE(features) && verdict->level == LEVEL_OK; i++) {
		if (!path_exists(path_format(path, "%s/%s", tools->headers, features[i].header)) ||
		    file_contains(path, features[i].name))
			continue;
		found(verdict, LEVEL_MISS, "kernel %s is too old for the kernel side: it has no %s",
		      tools->release, features[i].name);
		prescribe(verdict,
			  "use `ibtap record --user`, or boot Linux 5.10 or later, as RHEL 9 has");
	}
}

void check_compiler(const struct toolchain *tools, struct verdict *verdict)
{
	char path[PATH_MAX], name[128];
	const char *package;

	if (!path_find_program(path, "make")) {
		found(verdict, LEVEL_MISS, "make is not installed");
		prescribe(verdict, "%s make" OR_ELSEWHERE, toolchain_installer(tools));
		return;
	}
	/* Debian's headers need the compiler that built the kernel. Others take plain gcc. */
	if (!path_exists(path_format(path, "%s/.kernelvariables", tools->build)) ||
	    !file_extract(path_format(path, "%s/.config", tools->build),
			  "CONFIG_CC_VERSION_TEXT=\"", " \"", name, sizeof(name)))
		snprintf(name, sizeof(name), "%s%sgcc", tools->cross ? tools->cross->triplet : "",
			 tools->cross ? "-" : "");
	if (path_find_program(path, name)) {
		found(verdict, LEVEL_OK, "%s", path);
		return;
	}
	package = strstr(name, "gcc") ?: name;
	found(verdict, LEVEL_MISS, "kernel %s needs the compiler %s, which is not installed",
	      tools->release, name);
	prescribe(verdict, "%s %s%s%s" OR_ELSEWHERE, toolchain_installer(tools), package,
		  tools->cross ? "-" : "", tools->cross ? tools->cross->triplet : "");
}

void check_uprobes(const struct toolchain *tools, struct verdict *verdict)
{
	char path[PATH_MAX];

	if (!tools->stap[0] || !tools->headers[0]) {
		found(verdict, LEVEL_SKIPPED, "needs stap and the headers");
	} else if (!file_contains(path_format(path, "%s/.config", tools->build),
				  "\nCONFIG_UPROBES=y")) {
		found(verdict, LEVEL_WARNING,
		      "ib.user.* and process probes cannot work: kernel %s was built without CONFIG_UPROBES",
		      tools->release);
		prescribe(verdict, "use `ibtap record --user`, which needs no uprobes");
	} else if (workarounds_uprobes_broken(tools)) {
		found(verdict, LEVEL_WARNING,
		      "ib.user.* and process probes cannot work: this SystemTap's uprobes call uprobe_unregister(), which kernel %s no longer has",
		      tools->release);
		prescribe(
			verdict,
			"use `ibtap record --user`, which needs no uprobes, or install a newer SystemTap (5.6 works)");
	} else {
		found(verdict, LEVEL_OK, "this SystemTap's uprobes fit the kernel");
	}
}

void check_tracepoints(const struct toolchain *tools, struct verdict *verdict)
{
	char path[PATH_MAX];

	if (!tools->stap[0] || !tools->headers[0]) {
		found(verdict, LEVEL_SKIPPED, "needs stap and the headers");
	} else if (!file_contains(path_format(path, "%s/.config", tools->build),
				  "\nCONFIG_TRACEPOINTS=y")) {
		found(verdict, LEVEL_WARNING,
		      "kernel.trace() and the probes on storage commands cannot work: kernel %s was built without CONFIG_TRACEPOINTS",
		      tools->release);
		prescribe(verdict, "boot a kernel that has it");
	} else if (!path_exists(path_format(path, "%s/include/trace/events", tools->headers))) {
		found(verdict, LEVEL_WARNING, "kernel.trace() probes cannot work: %s is missing",
		      path);
		prescribe(verdict, "install the headers of kernel %s again", tools->release);
	} else if (workarounds_tracepoints_broken(tools)) {
		found(verdict, LEVEL_OK,
		      "this SystemTap's search for them does not compile on this kernel; `ibtap stap` and `ibtap doctor --fix` mend that");
	} else {
		found(verdict, LEVEL_OK, "kernel.trace() probes need no mending");
	}
}
