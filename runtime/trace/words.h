/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A record's values in words, for printf. Each result lasts to the end of the enclosing block. */
#ifndef IBTAP_TRACE_WORDS_H
#define IBTAP_TRACE_WORDS_H

#include "trace/ibtap.h"
#include "util/text.h"
#include "util/units.h"

_Static_assert(PHRASE_SIZE >= IBTAP_VALUE_SIZE, "any value fits in a phrase");

#define NAMED(names, value) ibtap_format_named(SCRATCH_TEXT, IBTAP_NAMES_##names, value)
#define ERRNO_TEXT(error) ibtap_format_errno(SCRATCH_TEXT, error)
#define GID_TEXT(gid) ibtap_format_gid(SCRATCH_TEXT, gid)
#define ENDPOINT_TEXT(endpoint) ibtap_format_endpoint(SCRATCH_TEXT, endpoint)

static inline const char *side_name(enum ibtap_side side)
{
	return side == IBTAP_SIDE_USER ? "user" : "kernel";
}

/* A name field, made safe for a terminal. */
#define SAFE_NAME(name) text_safe(SCRATCH_TEXT, PHRASE_SIZE, name, IBTAP_NAME_SIZE)

#endif
