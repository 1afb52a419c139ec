/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds a vendor's RDMA headers, and has stap compile with them. */
#include "stap/vendor.h"

#include "stap/cache.h"
#include "stap/checks.h"
#include "stap/module_files.h"
#include "util/files.h"
#include "util/message.h"

#define VERBS_HEADER "include/rdma/ib_verbs.h"

/* Its other headers stand in for the kernel's, and work only with its compatibility layer. */
static const char *const folders[] = { "rdma", "uapi/rdma" };

static bool try_tree(struct vendor_stack *stack, const char *tree)
{
	char path[PATH_MAX];

	if (path_exists(path_format(path, "%s/" VERBS_HEADER, tree)))
		path_format(stack->tree, "%s", tree);
	return stack->tree[0];
}

/* PACKAGE/ARCHITECTURE/RELEASE; in older versions PACKAGE/RELEASE, or PACKAGE/default alone. */
static bool find_tree(const struct toolchain *tools, const char *top, struct vendor_stack *stack)
{
	static const char *const packages[] = { "ofa_kernel", "ofa_kernel-dkms" };
	struct words parents = { 0 };
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(packages); i++) {
		words_add(&parents, "%s%s/usr/src/%s", tools->root, top, packages[i]);
		folder_list(path_format(path, "%s", parents.at[parents.count - 1]), "", &parents);
	}
	for (size_t i = 0; i < parents.count && !stack->tree[0]; i++)
		try_tree(stack, path_format(path, "%s/%s", parents.at[i], tools->release));
	for (size_t i = 0; i < parents.count && !stack->tree[0]; i++)
		try_tree(stack, path_format(path, "%s/default", parents.at[i]));
	words_free(&parents);
	return stack->tree[0] ||
	       try_tree(stack, path_format(path, "%s%s/usr/src/compat-rdma", tools->root, top));
}

static void judge_core(const struct toolchain *tools, struct vendor_stack *stack)
{
	char taint[32];
	bool is_loaded =
		!strcmp(tools->release, tools->running) &&
		ibtap_read_line(taint, sizeof(taint), "%s/sys/module/ib_core/taint", tools->root);
	struct module_file file;
	bool is_installed = module_file_find(&file, tools, "", "ib_core") && !file.is_in_tree;

	stack->is_in_use = is_installed;
	if (is_loaded) {
		if (is_installed)
			module_file_open(&file);
		stack->is_stranger =
			!is_installed || !module_file_may_be_loaded(&file, tools, "ib_core");
		/* The kernel marks a module that was built outside its tree with an O. */
		stack->is_in_use = strchr(taint, 'O') || (!stack->is_stranger && file.elf);
	}
	module_file_close(&file);
}

static const char *named_tree(void)
{
	const char *tree = getenv(VENDOR_VARIABLE);

	return tree && tree[0] ? tree : NULL;
}

void vendor_find(struct toolchain *tools)
{
	struct vendor_stack *stack = &tools->vendor;
	char path[PATH_MAX];

	*stack = (struct vendor_stack){ .is_in_use = named_tree() };
	if (named_tree()) {
		/* People name the tree, its include, or its include/rdma. */
		(void)(try_tree(stack, named_tree()) ||
		       try_tree(stack, path_format(path, "%s/..", named_tree())) ||
		       try_tree(stack, path_format(path, "%s/../..", named_tree())));
		return;
	}
	judge_core(tools, stack);
	if (stack->is_in_use && !(stack->is_stranger && find_tree(tools, DRIVER_CONTAINER, stack)))
		find_tree(tools, "", stack);
}

uint64_t vendor_digest(const struct toolchain *tools)
{
	const struct vendor_stack *stack = &tools->vendor;
	uint64_t digest = DIGEST_START;
	char path[PATH_MAX];

	if (!stack->tree[0])
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		digest_folder(&digest, path_format(path, "%s/include/%s", stack->tree, folders[i]));
	return digest;
}

static int copy_folders(const void *stack, const char *copy)
{
	char from[PATH_MAX], to[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		path_format(from, "%s/include/%s", ((const struct vendor_stack *)stack)->tree,
			    folders[i]);
		if (path_exists(from) &&
		    folder_copy(from, path_format(to, "%s/%s", copy, folders[i])))
			return -1;
	}
	return 0;
}

int vendor_copy_headers(const struct toolchain *tools, const char *copy)
{
	const struct vendor_stack *stack = &tools->vendor;

	if (strpbrk(copy, " \t\n\"'`$#&;|<>()\\")) {
		say_error(
			"the kernel's build cannot take headers from %s: a shell would split that name",
			copy);
		return -1;
	}
	if (!folder_make_once(copy, copy_folders, stack))
		return 0;
	say_error("cannot copy the headers in %s to %s: %m", stack->tree, copy);
	return -1;
}

/* A plain -I loses to the kernel's own. Kernels before 5.15 need the compiler's headers too. */
char *vendor_build_flag(char flag[PATH_MAX], const char *copy)
{
	return path_format(flag, "NOSTDINC_FLAGS=-nostdinc -iwithprefix include -I%s -I%s/uapi",
			   copy, copy);
}

int vendor_add_options(const struct toolchain *tools, struct command *stap)
{
	char copy[PATH_MAX], flag[PATH_MAX];

	if (!tools->vendor.tree[0])
		return 0;
	/* By this name, stap's own cache notices other headers too. */
	if (cache_provide(copy, "ofed-", vendor_digest(tools), vendor_copy_headers, tools))
		return -1;
	words_add(&stap->words, "-B%s", vendor_build_flag(flag, copy));
	return 0;
}

static void prescribe_headers(const struct toolchain *tools, struct verdict *verdict)
{
	prescribe(verdict,
		  "%s %s, or have the driver container share " DRIVER_CONTAINER
		  "; or set " VENDOR_VARIABLE
		  " to the folder that holds the loaded modules' " VERBS_HEADER
		  ". `ibtap record --user` works with any stack",
		  toolchain_installer(tools),
		  toolchain_uses_rpm(tools) ? "mlnx-ofa_kernel-devel" : "mlnx-ofed-kernel-dkms");
}

void check_vendor_ofed(const struct toolchain *tools, struct verdict *verdict)
{
	const struct vendor_stack *stack = &tools->vendor;

	if (!stack->is_in_use) {
		found(verdict, LEVEL_OK, "no vendor's stack replaces the kernel's");
	} else if (!stack->tree[0]) {
		if (named_tree())
			found(verdict, LEVEL_MISS,
			      VENDOR_VARIABLE " is %s, which has no " VERBS_HEADER, named_tree());
		else
			found(verdict, LEVEL_MISS,
			      "ib_core is not the kernel's own, and its headers were not found: probes would misread its structures");
		prescribe_headers(tools, verdict);
	} else if (stack->is_stranger && !strstr(stack->tree, DRIVER_CONTAINER)) {
		found(verdict, LEVEL_WARNING,
		      "the loaded ib_core is not the installed one, so the headers in %s may be of another version",
		      stack->tree);
		prescribe(verdict, "load the installed modules, or set " VENDOR_VARIABLE
				   " to the loaded ones' headers");
	} else {
		found(verdict, LEVEL_OK, "probes are built with the headers in %s", stack->tree);
	}
}
