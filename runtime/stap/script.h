/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What a script's text plainly holds. */
#ifndef IBTAP_STAP_SCRIPT_H
#define IBTAP_STAP_SCRIPT_H

#include "stap/toolchain.h"
#include "util/process.h"

/* Zeroed, it is empty. */
struct outline {
	struct words points; /* without blanks */
	struct words globals;
	struct words dollar_names; /* as $qp, within the tapset's probes */
	bool has_cast;
	bool names_kernel_code; /* as print_backtrace() does */
	bool names_programs;	/* perhaps */
};

/* Adds to the outline. */
void script_outline(struct outline *outline, const char *script);
void outline_free(struct outline *outline);
bool point_is_of_tapset(const char *point);
bool outline_needs_uprobes(const struct outline *outline);
/* Whether it surely needs no program's file. */
bool outline_keeps_to_kernel(const struct outline *outline);
/* Through a wildcard. */
bool outline_may_match_user_probes(const struct outline *outline);

/* clashes.c */
void warn_of_clashes(const struct toolchain *tools, const struct outline *outline);

/* advice.c */
/*
 * If the script fails for lack of debuginfo, says what to write instead, and returns true. `stap`
 * has every option but the user's `arguments`.
 */
bool advise_on_debuginfo(const struct toolchain *tools, const struct outline *outline,
			 const struct command *stap, char *const *arguments);

#endif
