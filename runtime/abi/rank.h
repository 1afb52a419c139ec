/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A process's rank, from the variable that its launcher has set. */
#ifndef IBTAP_ABI_RANK_H
#define IBTAP_ABI_RANK_H

#include <stdlib.h>

#include "types.h"

typedef const char *ibtap_variable_reader(const char *name, const void *environment);

static inline const char *ibtap_own_variable(const char *name, const void *unused)
{
	(void)unused;
	return getenv(name);
}

/*
 * Launchers nest, and the innermost counts: torchrun runs under mpirun or srun, and mpirun under
 * Slurm. RANK is also a common name, so it comes first only beside torchrun's own variable.
 */
static inline bool ibtap_find_rank(ibtap_variable_reader *read, const void *environment,
				   uint32_t *rank)
{
	static const char *const names[] = { "RANK",	  "OMPI_COMM_WORLD_RANK",
					     "PMIX_RANK", "PMI_RANK",
					     "RANK",	  "SLURM_PROCID" };

	for (size_t i = !read("TORCHELASTIC_RUN_ID", environment);
	     i < sizeof(names) / sizeof(*names); i++) {
		const char *text = read(names[i], environment);
		unsigned long value;
		char *end;

		if (!text || *text < '0' || *text > '9')
			continue;
		value = strtoul(text, &end, 10);
		if (!*end && value <= INT32_MAX) {
			*rank = (uint32_t)value;
			return true;
		}
	}
	return false;
}

#endif
