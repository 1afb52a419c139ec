/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Debian's System.map only says where the real one is, so stap warns, and finds no function of the
 * kernel by name. So it gets a sysroot of links to the real root, with a /boot of its own.
 */
#include <sys/stat.h>

#include "stap/cache.h"
#include "stap/workarounds.h"
#include "util/files.h"

enum {
	SYSROOTS_KEPT = 4
};

bool workarounds_lack_symbols(const struct toolchain *tools)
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
static bool write_map(const struct toolchain *tools, const char *sysroot)
{
	char path[PATH_MAX], line[1024], name[512], module[64];
	FILE *in = fopen(is_running(tools) ? toolchain_path(tools, path, "/proc/kallsyms")
					   : path_format(path, "%s/Module.symvers", tools->build),
			 "re");
	FILE *out =
		fopen(path_format(path, "%s/boot/System.map-%s", sysroot, tools->release), "we");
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

static bool link_folder(const struct toolchain *tools, const char *sysroot, const char *name)
{
	char target[PATH_MAX], link[PATH_MAX];

	return !symlink(toolchain_path(tools, target, name),
			path_format(link, "%s%s", sysroot, name));
}

static int fill_sysroot(const void *tools, const char *sysroot)
{
	char boot[PATH_MAX];

	return mkdir(path_format(boot, "%s/boot", sysroot), 0755) || !write_map(tools, sysroot) ||
	       !link_folder(tools, sysroot, "/lib") || !link_folder(tools, sysroot, "/usr");
}

void workarounds_find_symbols(const struct toolchain *tools, char sysroot[PATH_MAX])
{
	char cache[PATH_MAX], path[PATH_MAX];
	uint64_t digest = DIGEST_START;

	sysroot[0] = 0;
	if (!workarounds_lack_symbols(tools) || cache_open(cache))
		return;
	digest_text(&digest, tools->build);
	digest_file(&digest, path_format(path, "%s/include/generated/utsversion.h", tools->build));
	digest_text(&digest, is_running(tools) ? "kallsyms" : "exports");
	if (!path_exists(path_format(sysroot, "%s/sysroot-%016" PRIx64, cache, digest))) {
		cache_prune(cache, "sysroot-", SYSROOTS_KEPT - 1);
		folder_make_once(sysroot, fill_sysroot, tools);
	}
	if (!path_exists(sysroot) || !cache_trusts(sysroot, CACHE_FIX))
		sysroot[0] = 0;
}
