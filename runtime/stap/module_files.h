/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The files of kernel modules, and which of them is the one that is loaded. */
#ifndef IBTAP_STAP_MODULE_FILES_H
#define IBTAP_STAP_MODULE_FILES_H

#include <gelf.h>

#include "stap/toolchain.h"

/* Where a driver container shows its own root. */
#define DRIVER_CONTAINER "/run/mellanox/drivers"

struct module_file {
	char path[PATH_MAX];
	bool is_in_tree; /* it lies among the kernel's own */
	Elf *elf;	 /* NULL until it is opened, or if it cannot be read */
	int fd;
};

/* The file that modprobe would load under `top`, which may be "". Close it even if there is none.
 */
bool module_file_find(struct module_file *file, const struct toolchain *tools, const char *top,
		      const char *module);
/* Sets `elf`. Unpacking a compressed module takes a while. */
void module_file_open(struct module_file *file);
void module_file_close(struct module_file *file);
/* False only if the build ids show that another file is loaded under that name. */
bool module_file_may_be_loaded(const struct module_file *file, const struct toolchain *tools,
			       const char *module);

#endif
