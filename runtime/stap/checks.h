/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The one table of what capture needs, with the fix for each miss. */
#ifndef IBTAP_STAP_CHECKS_H
#define IBTAP_STAP_CHECKS_H

#include "stap/toolchain.h"
#include "util/process.h"

/* What a command is about to do. A check that none of them needs is for doctor alone. */
enum need {
	NEED_TRANSLATE = 1,
	NEED_COMPILE = 2,
	NEED_LOAD = 4,
	NEED_CHOOSE = 8, /* a recorder, among those in the cache */
};

enum level {
	LEVEL_OK,
	LEVEL_SKIPPED,
	LEVEL_WARNING,
	LEVEL_MISS,
};

const char *level_word(enum level level);

struct verdict {
	enum level level;
	char finding[1024];
	char fix[1024];
};

struct check {
	const char *name;
	void (*judge)(const struct toolchain *tools, struct verdict *verdict);
	unsigned int needed_for;
	bool is_of_running_kernel;
};

/* Ends with a NULL name. */
extern const struct check checks[];

/* Stops at the first miss, and leaves it in `verdict`. */
bool checks_pass(const struct toolchain *tools, unsigned int needs, struct verdict *verdict);
/* Likewise, and says the miss with its fix. */
bool checks_require(const struct toolchain *tools, unsigned int needs);
/* Says what staprun's lines of error mean. */
void checks_explain_staprun(const struct words *errors);

PRINTF_AT(2) void say_miss(const char *fix, const char *format, ...);

/* For the judges. */
PRINTF_AT(3) void found(struct verdict *verdict, enum level level, const char *format, ...);
PRINTF_AT(2) void prescribe(struct verdict *verdict, const char *format, ...);

void check_stap(const struct toolchain *tools, struct verdict *verdict);
void check_tapset(const struct toolchain *tools, struct verdict *verdict);
void check_headers(const struct toolchain *tools, struct verdict *verdict);
void check_configuration(const struct toolchain *tools, struct verdict *verdict);
void check_features(const struct toolchain *tools, struct verdict *verdict);
void check_compiler(const struct toolchain *tools, struct verdict *verdict);
void check_uprobes(const struct toolchain *tools, struct verdict *verdict);
void check_tracepoints(const struct toolchain *tools, struct verdict *verdict);
void check_staprun(const struct toolchain *tools, struct verdict *verdict);
void check_privileges(const struct toolchain *tools, struct verdict *verdict);
void check_module_loading(const struct toolchain *tools, struct verdict *verdict);
void check_lockdown(const struct toolchain *tools, struct verdict *verdict);
void check_probe_switches(const struct toolchain *tools, struct verdict *verdict);
void check_kptr_restrict(const struct toolchain *tools, struct verdict *verdict);
void check_plain_stap(const struct toolchain *tools, struct verdict *verdict);
void check_vendor_ofed(const struct toolchain *tools, struct verdict *verdict);
void check_devices(const struct toolchain *tools, struct verdict *verdict);
void check_drivers(const struct toolchain *tools, struct verdict *verdict);
void check_memlock(const struct toolchain *tools, struct verdict *verdict);

#endif
