/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Where this machine keeps SystemTap, a kernel's headers, and ibtap's own files. */
#ifndef IBTAP_STAP_TOOLCHAIN_H
#define IBTAP_STAP_TOOLCHAIN_H

#include <limits.h>
#include <stdbool.h>

enum {
	TOOLCHAIN_RELEASE_SIZE = 128,
	/* A build tree has written and generated tapset files in two folders. */
	TOOLCHAIN_TAPSETS_MAX = 2,
};

struct architecture {
	const char *name; /* the kernel's */
	const char *option, *triplet;
};

/* See vendor.h. */
struct vendor_stack {
	bool is_in_use;
	bool is_stranger;    /* the loaded ib_core is no file that modprobe knows */
	char tree[PATH_MAX]; /* holds its include/rdma; empty if not found, or not in use */
};

/* What was not found is empty. */
struct toolchain {
	const char *root; /* $IBTAP_SYSROOT: stands before every path of the kernel's */
	char running[TOOLCHAIN_RELEASE_SIZE];
	char release[TOOLCHAIN_RELEASE_SIZE]; /* the kernel to compile for */
	char build[PATH_MAX];		      /* its build tree, whether or not that exists */
	char headers[PATH_MAX];		      /* the tree that holds its include/linux */
	const struct architecture *cross;     /* that kernel's, if it is not ours */
	struct vendor_stack vendor;
	char stap[PATH_MAX];
	char staprun[PATH_MAX];
	char stap_runtime[PATH_MAX];
	char stap_tapset[PATH_MAX];
	char tapsets[TOOLCHAIN_TAPSETS_MAX][PATH_MAX];
	unsigned int tapset_count;
	char recorder_script[PATH_MAX];
	char examples[PATH_MAX];
	bool signed_module; /* what will be loaded carries a signature */
};

/* `kernel` is a release, the path of a build tree, or NULL for the running kernel. */
void toolchain_inspect(struct toolchain *tools, const char *kernel);

/* Returns `path`, filled with tools->root and `name`. */
char *toolchain_path(const struct toolchain *tools, char path[PATH_MAX], const char *name);

bool toolchain_uses_rpm(const struct toolchain *tools);
/* The command that installs a package. */
const char *toolchain_installer(const struct toolchain *tools);

#endif
