/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The checks of what loading a module needs. */
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>

#include "stap/checks.h"
#include "util/files.h"

#define USER_SIDE "`ibtap record --user` needs no module"
#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

static bool is_member(const char *name)
{
	const struct group *group = getgrnam(name);

	return group && (group->gr_gid == getegid() || group_member(group->gr_gid));
}

static bool lacks_module_capability(const struct toolchain *tools)
{
	char path[PATH_MAX], mask[32];

	return file_extract(toolchain_path(tools, path, "/proc/self/status"), "\nCapEff:", "\n",
			    mask, sizeof(mask)) &&
	       !(strtoull(mask, NULL, 16) & 1ull << CAP_SYS_MODULE);
}

void check_privileges(const struct toolchain *tools, struct verdict *verdict)
{
	bool user = geteuid() && is_member("stapusr"),
	     developer = geteuid() && is_member("stapdev");

	if (geteuid() == 0 && lacks_module_capability(tools)) {
		found(verdict, LEVEL_MISS, "root lacks CAP_SYS_MODULE here, as in a container");
		prescribe(verdict, "run on the host; " USER_SIDE);
	} else if (geteuid() == 0) {
		found(verdict, LEVEL_OK, "root");
	} else if (user && developer) {
		found(verdict, LEVEL_OK, "a member of stapusr and stapdev");
	} else {
		const struct passwd *account = getpwuid(geteuid());

		found(verdict, LEVEL_MISS,
		      "loading a probe needs root, or the groups stapusr and stapdev; you are not in %s",
		      user	  ? "stapdev"
		      : developer ? "stapusr"
				  : "either");
		prescribe(
			verdict,
			"run it with sudo; or `sudo usermod -aG stapusr,stapdev %s` and log in again, which makes you as strong as root",
			account ? account->pw_name : "$USER");
	}
}

void check_module_loading(const struct toolchain *tools, struct verdict *verdict)
{
	char path[PATH_MAX];

	if (!path_exists(toolchain_path(tools, path, "/proc/modules"))) {
		found(verdict, LEVEL_MISS, "the running kernel cannot load modules");
		prescribe(verdict, "boot a kernel with CONFIG_MODULES; " USER_SIDE);
	} else if (file_contains(toolchain_path(tools, path, "/proc/sys/kernel/modules_disabled"),
				 "1")) {
		found(verdict, LEVEL_MISS, "kernel.modules_disabled forbids loading modules");
		prescribe(verdict, "remove that setting from /etc/sysctl.d and reboot; " USER_SIDE);
	} else {
		found(verdict, LEVEL_OK, "the kernel loads modules");
	}
}

/* The variable is four bytes of attributes, then the value. */
static bool secure_boot_is_on(const struct toolchain *tools)
{
	char path[PATH_MAX];
	size_t size;
	char *variable = file_read(toolchain_path(tools, path, SECURE_BOOT), &size);
	bool on = variable && size == 5 && variable[4] == 1;

	free(variable);
	return on;
}

void check_lockdown(const struct toolchain *tools, struct verdict *verdict)
{
	bool secure_boot = secure_boot_is_on(tools), enforced;
	const char *way_out =
		secure_boot
			? "turn Secure Boot off with `sudo mokutil --disable-validation` and reboot"
			: "reboot without lockdown= and module.sig_enforce on the kernel's command line";
	const char *reason = secure_boot ? ", under Secure Boot" : "";
	char path[PATH_MAX], mode[32];

	file_extract(toolchain_path(tools, path, "/sys/kernel/security/lockdown"), "[", "]", mode,
		     sizeof(mode));
	enforced = !strcmp(mode, "integrity") ||
		   file_contains(
			   toolchain_path(tools, path, "/sys/module/module/parameters/sig_enforce"),
			   "Y");
	if (!strcmp(mode, "confidentiality")) {
		found(verdict, LEVEL_MISS,
		      "the kernel is locked down for confidentiality%s, which forbids kprobes",
		      reason);
		prescribe(verdict, "%s; " USER_SIDE, way_out);
	} else if (enforced && !tools->signed_module) {
		found(verdict, LEVEL_MISS, "the kernel loads only signed modules%s", reason);
		prescribe(verdict,
			  "sign the recorder as `ibtap build --help` shows, or %s; " USER_SIDE,
			  way_out);
	} else if (secure_boot && !mode[0]) {
		found(verdict, LEVEL_WARNING,
		      "Secure Boot is on, and the state of lockdown cannot be read");
		prescribe(verdict, "sudo mount -t securityfs none /sys/kernel/security");
	} else {
		found(verdict, LEVEL_OK, "%s%s",
		      mode[0] ? "it lets the recorder load" : "no sign of it",
		      secure_boot ? ", although Secure Boot is on" : "; no sign of Secure Boot");
	}
}

#define FTRACE_SWITCH "/proc/sys/kernel/ftrace_enabled"
#define KPROBES_SWITCH "/sys/kernel/debug/kprobes/enabled"

void check_probe_switches(const struct toolchain *tools, struct verdict *verdict)
{
	char path[PATH_MAX], ftrace[16];

	if (!ibtap_read_line(ftrace, sizeof(ftrace), "%s",
			     toolchain_path(tools, path, FTRACE_SWITCH)) &&
	    errno == ENODEV) {
		found(verdict, LEVEL_MISS,
		      "the kernel has given up ftrace after an error, so no probe would fire");
		prescribe(verdict, "reboot; until then, " USER_SIDE);
	} else if (!strcmp(ftrace, "0")) {
		found(verdict, LEVEL_MISS, "kernel.ftrace_enabled is 0, so no probe would fire");
		prescribe(verdict, "sudo sysctl kernel.ftrace_enabled=1");
	} else if (file_contains(toolchain_path(tools, path, KPROBES_SWITCH), "0")) {
		found(verdict, LEVEL_MISS, "kprobes are disabled, so no probe would fire");
		prescribe(verdict, "echo 1 | sudo tee " KPROBES_SWITCH);
	} else {
		found(verdict, LEVEL_OK, "no sign that ftrace or kprobes are switched off");
	}
}

void check_kptr_restrict(const struct toolchain *tools, struct verdict *verdict)
{
	char path[PATH_MAX];

	if (!file_contains(toolchain_path(tools, path, "/proc/sys/kernel/kptr_restrict"), "2")) {
		found(verdict, LEVEL_OK, "root can read the kernel's symbols");
		return;
	}
	found(verdict, LEVEL_WARNING,
	      "staprun needs the kernel's symbols, and lowers kernel.kptr_restrict from 2 to 1");
	prescribe(verdict, "afterwards, `sudo sysctl kernel.kptr_restrict=2`");
}
