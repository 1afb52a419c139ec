/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The one table of what capture needs, and how commands consult it. */
#include "stap/checks.h"

#include "stap/vendor.h"
#include "util/files.h"
#include "util/message.h"

/* A command names only its first miss, so those that no package fixes come first. */
const struct check checks[] = {
	{ "modules", check_module_loading, NEED_LOAD, true },
	{ "lockdown", check_lockdown, NEED_LOAD, true },
	{ "switches", check_probe_switches, NEED_LOAD, true },
	{ "stap", check_stap, NEED_TRANSLATE, false },
	{ "tapset", check_tapset, NEED_TRANSLATE, false },
	{ "headers", check_headers, NEED_TRANSLATE, false },
	{ "kernel options", check_configuration, NEED_COMPILE, false },
	{ "kernel age", check_features, NEED_COMPILE, false },
	{ "compiler", check_compiler, NEED_COMPILE, false },
	{ "vendor OFED", check_vendor_ofed, NEED_COMPILE | NEED_CHOOSE, false },
	{ "uprobes", check_uprobes, 0, false },
	{ "tracepoints", check_tracepoints, 0, false },
	{ "plain stap", check_plain_stap, 0, false },
	{ "staprun", check_staprun, NEED_LOAD, true },
	{ "privileges", check_privileges, NEED_LOAD, true },
	{ "kptr_restrict", check_kptr_restrict, 0, true },
	{ "devices", check_devices, 0, true },
	{ "drivers", check_drivers, 0, true },
	{ "memlock", check_memlock, 0, true },
	{ 0 },
};

#define REBUILD \
	"install the headers of the running kernel, or reboot into the one they belong to; then `ibtap build`"
#define UNTRUSTED "the kernel does not trust the recorder's signature"
#define NOT_PERMITTED "Operation not permitted"
#define SIGN "sign the recorder with a key that the kernel trusts: see `ibtap build --help`"

/* What no check can foresee, by a part of staprun's message. Without a finding, that is its own. */
static const struct {
	const char *sign, *finding, *fix;
} staprun_errors[] = {
	{ "would misread the RDMA modules' structs", NULL,
	  "the recorder needs the headers that the loaded modules were built with. Install them, or set " VENDOR_VARIABLE
	  " to their folder, and build it again; `ibtap record --user` works with any stack" },
	{ "Invalid module format", "the recorder was built for another build of this kernel",
	  REBUILD },
	{ "wrong symbol version", "the recorder was built for another build of this kernel",
	  REBUILD },
	{ "Unknown symbol in module",
	  "the recorder needs a symbol that this kernel lacks; dmesg names it", REBUILD },
	{ "Invalid parameters",
	  "the kernel refused the recorder or one of its parameters; dmesg says which", REBUILD },
	{ "Key was rejected", UNTRUSTED, SIGN },
	{ "Required key not available", UNTRUSTED, SIGN },
	{ "File exists", "a signed recorder runs once at a time, and one is loaded",
	  "stop the other one, or read from it with `ibtap pull`" },
	{ "in FIPS mode", "staprun loads no module in FIPS mode",
	  "record programs alone, with `ibtap record --user`" },
	{ NOT_PERMITTED, "the kernel did not let staprun load a module",
	  "run as root on the host, outside any container; `ibtap doctor` looks for other causes" },
	{ "Can't resolve", "this SystemTap is too old for this kernel",
	  "install a newer SystemTap, or build the recorder where there is one, for `--module`" },
};

const char *level_word(enum level level)
{
	static const char *const words[] = { [LEVEL_OK] = "ok",
					     [LEVEL_SKIPPED] = "skipped",
					     [LEVEL_WARNING] = "warning",
					     [LEVEL_MISS] = "miss" };

	return words[level];
}

void found(struct verdict *verdict, enum level level, const char *format, ...)
{
	va_list arguments;

	verdict->level = level;
	verdict->fix[0] = '\0';
	va_start(arguments, format);
	vsnprintf(verdict->finding, sizeof(verdict->finding), format, arguments);
	va_end(arguments);
}

void prescribe(struct verdict *verdict, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(verdict->fix, sizeof(verdict->fix), format, arguments);
	va_end(arguments);
}

void say_miss(const char *fix, const char *format, ...)
{
	char finding[2 * PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(finding, sizeof(finding), format, arguments);
	va_end(arguments);
	say_error("%s", finding);
	say_note("fix: %s", fix);
}

bool checks_pass(const struct toolchain *tools, unsigned int needs, struct verdict *verdict)
{
	for (const struct check *check = checks; check->name; check++) {
		if (!(check->needed_for & needs))
			continue;
		check->judge(tools, verdict);
		if (verdict->level == LEVEL_MISS)
			return false;
	}
	return true;
}

bool checks_require(const struct toolchain *tools, unsigned int needs)
{
	struct verdict verdict;

	if (checks_pass(tools, needs, &verdict))
		return true;
	say_miss(verdict.fix, "%s", verdict.finding);
	return false;
}

void checks_explain_staprun(const struct words *errors)
{
	for (size_t i = 0; i < errors->count; i++) {
		/* Lockdown refuses a key that it does not know as it does a missing privilege. */
		if (strstr(errors->at[i], NOT_PERMITTED) &&
		    file_contains("/sys/kernel/security/lockdown", "[integrity]")) {
			say_miss(SIGN, UNTRUSTED);
			return;
		}
		for (size_t known = 0; known < ARRAY_SIZE(staprun_errors); known++) {
			if (strstr(errors->at[i], staprun_errors[known].sign)) {
				say_miss(staprun_errors[known].fix, "%s",
					 staprun_errors[known].finding ?: errors->at[i]);
				return;
			}
		}
	}
	for (size_t i = 0; i < errors->count; i++)
		say_error("the recorder failed: %s", errors->at[i]);
}
