/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Debian's System.map only says where the real one is, so stap warns, and finds no function of the
 * kernel by name. It looks in the build tree first. So it gets a tree of links, with a map in it.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "stap/cache.h"
#include "stap/cures.h"
#include "util/files.h"

enum {
	TREES_KEPT = 4
};

static bool lacks_symbols(const struct toolchain *tools)
{
	char path[PATH_MAX];
	struct stat status;

	return !path_exists(path_format(path, "%s/System.map", tools->build)) &&
	       !path_exists(path_format(path, "%s/usr/lib/debug/boot/System.map-%s", tools->root,
					tools->release)) &&
	       !stat(path_format(path, "%s/boot/System.map-%s", tools->root, tools->release),
		     &status) &&
	       status.st_size < 4096 && file_contains(path, "The real System.map");
}

static bool is_running(const struct toolchain *tools)
{
	return !strcmp(tools->release, tools->running);
}

/* Of another kernel, only what it exports is known. stap reads no address, so none is written. */
static bool write_map(const struct toolchain *tools, const char *tree)
{
	char path[PATH_MAX], line[1024], name[512], module[64];
	FILE *in = fopen(is_running(tools) ? toolchain_path(tools, path, "/proc/kallsyms")
					   : path_format(path, "%s/Module.symvers", tools->build),
			 "re");
	FILE *out = fopen(path_format(path, "%s/System.map", tree), "we");
	size_t count = 0;

	while (in && out && fgets(line, sizeof(line), in))
		if (is_running(tools) ? sscanf(line, "%*s %*[Tt] %511s %63s", name, module) == 1
				      : sscanf(line, "%*s %511s %63s", name, module) == 2 &&
						!strcmp(module, "vmlinux"))
			count += fprintf(out, "0 T %s\n", name) > 0;
	if (in)
		fclose(in);
	return out && !fclose(out) && count;
}

/* Debian's vmlinux holds only BTF. Without it, stap takes frames' names from /proc/kallsyms. */
static bool link_entries(const char *from, const char *to)
{
	char target[PATH_MAX], link[PATH_MAX];
	DIR *folder = opendir(from);
	bool is_whole = folder;

	for (const struct dirent *entry; is_whole && (entry = readdir(folder));)
		if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..") &&
		    strcmp(entry->d_name, "vmlinux"))
			is_whole = !symlink(path_format(target, "%s/%s", from, entry->d_name),
					    path_format(link, "%s/%s", to, entry->d_name));
	if (folder)
		closedir(folder);
	return is_whole;
}

/* The tree's time is part of the key of stap's cache, so it is that of the real one. */
static void make_tree(const struct toolchain *tools, const char *tree)
{
	char draft[PATH_MAX];
	struct stat real;

	if (mkdtemp(path_format(draft, "%s.XXXXXX", tree)) && !chmod(draft, 0755) &&
	    !stat(tools->build, &real) && link_entries(tools->build, draft) &&
	    write_map(tools, draft) &&
	    !utimensat(AT_FDCWD, draft, (struct timespec[]){ real.st_atim, real.st_mtim }, 0))
		rename(draft, tree);
	folder_remove(draft);
}

void cures_find_symbols(const struct toolchain *tools, char tree[PATH_MAX])
{
	char cache[PATH_MAX], path[PATH_MAX];
	uint64_t digest = DIGEST_START;

	tree[0] = 0;
	if (!lacks_symbols(tools) || cache_open(cache))
		return;
	digest_text(&digest, tools->build);
	digest_file(&digest, path_format(path, "%s/include/generated/utsversion.h", tools->build));
	digest_text(&digest, is_running(tools) ? "kallsyms" : "exports");
	if (!path_exists(path_format(tree, "%s/tree-%016" PRIx64, cache, digest))) {
		cache_prune(cache, "tree-", TREES_KEPT - 1);
		make_tree(tools, tree);
	}
	if (!path_exists(tree) || !cache_trusts(tree, CACHE_CURE))
		tree[0] = 0;
}
