/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The cache folder, and the digests that name its entries. */
#include "stap/cache.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "stap/checks.h"
#include "util/files.h"

enum {
	COPIES_KEPT = 4
};

/* FNV-1a, with the length mixed in to keep neighbouring inputs apart. */
static void digest_bytes(uint64_t *digest, const void *bytes, size_t size)
{
	const uint64_t prime = 0x100000001b3;
	uint64_t sum = (*digest ^ size) * prime;

	for (size_t i = 0; i < size; i++)
		sum = (sum ^ ((const unsigned char *)bytes)[i]) * prime;
	*digest = sum;
}

void digest_text(uint64_t *digest, const char *text)
{
	digest_bytes(digest, text, strlen(text));
}

void digest_file(uint64_t *digest, const char *path)
{
	size_t size;
	char *content = file_read(path, &size);

	digest_bytes(digest, content, content ? size : 0);
	free(content);
}

void digest_folder(uint64_t *digest, const char *path)
{
	struct words entries = { 0 };

	folder_list(path, "", &entries);
	for (size_t i = 0; i < entries.count; i++) {
		digest_text(digest, path_name(entries.at[i]));
		(path_is_file(entries.at[i]) ? digest_file : digest_folder)(digest, entries.at[i]);
	}
	words_free(&entries);
}

void digest_program(uint64_t *digest, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	const void *id;
	ssize_t size;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;
	if (size > 0)
		digest_bytes(digest, id, size);
	else
		digest_file(digest, path);
	elf_end(elf);
	if (fd >= 0)
		close(fd);
}

static void choose_folder(char folder[PATH_MAX])
{
	const char *chosen = getenv("IBTAP_CACHE_DIR"), *xdg = getenv("XDG_CACHE_HOME");

	if (chosen && chosen[0])
		path_format(folder, "%s", chosen);
	else if (geteuid() == 0)
		path_format(folder, "/var/cache/ibtap");
	else if (xdg && xdg[0] == '/')
		path_format(folder, "%s/ibtap", xdg);
	else
		path_format(folder, "%s/.cache/ibtap", path_home());
}

bool cache_trusts(const char *path, const char *fix)
{
	char culprit[PATH_MAX];

	if (geteuid() != 0 || path_is_trusted(path, culprit))
		return true;
	say_miss(fix, "will not take kernel code from %s: another user can change %s", path,
		 strcmp(path, culprit) ? culprit : "it");
	return false;
}

int cache_open(char folder[PATH_MAX])
{
	char chosen[PATH_MAX];
	struct stat status;

	choose_folder(chosen);
	if (folder_make(chosen) || !realpath(chosen, folder) || stat(folder, &status)) {
		say_miss(CACHE_FIX, "cannot make the cache %s: %s", chosen, strerror(errno));
		return -1;
	}
	/* A sticky folder is a safe parent, but anyone could add entries to it. */
	if (status.st_mode & S_IWOTH) {
		say_miss(CACHE_FIX, "will not use the cache %s: any user can write to it", folder);
		return -1;
	}
	return cache_trusts(folder, CACHE_FIX) ? 0 : -1;
}

void cache_touch(const char *entry)
{
	utimensat(AT_FDCWD, entry, NULL, AT_SYMLINK_NOFOLLOW);
}

static time_t last_use(const char *entry)
{
	struct stat status;

	return lstat(entry, &status) ? 0 : status.st_mtime;
}

static int newest_first(const void *one, const void *other)
{
	time_t a = last_use(*(char *const *)one), b = last_use(*(char *const *)other);

	return (a < b) - (a > b);
}

void cache_prune(const char *folder, const char *prefix, unsigned int keep)
{
	struct words entries = { 0 };

	folder_list(folder, prefix, &entries);
	if (entries.count > keep)
		qsort(entries.at, entries.count, sizeof(*entries.at), newest_first);
	for (size_t i = keep; i < entries.count; i++)
		folder_remove(entries.at[i]);
	words_free(&entries);
}

int cache_provide(char copy[PATH_MAX], const char *prefix, uint64_t digest,
		  int (*make)(const struct toolchain *tools, const char *copy),
		  const struct toolchain *tools)
{
	char cache[PATH_MAX];

	if (cache_open(cache))
		return -1;
	path_format(copy, "%s/%s%016" PRIx64, cache, prefix, digest);
	if (make(tools, copy) || !cache_trusts(copy, CACHE_FIX))
		return -1;
	cache_touch(copy);
	cache_prune(cache, prefix, COPIES_KEPT);
	return 0;
}
