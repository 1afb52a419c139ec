/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A library that uses verbs: by itself, or for its caller with a tail call each. */
#include "plugin.h"

#define TAIL_CALL(result, name, parameters, arguments) \
	result tail_##name parameters                  \
	{                                              \
		return name arguments;                 \
	}
#define TAIL_NAME(result, name, parameters, arguments) tail_##name,

PLUGIN_VERBS(TAIL_CALL)

void work(void)
{
	use_all(&(struct verbs){ PLUGIN_VERBS(TAIL_NAME) });
}
