/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Paths, whole files and folders. */
#include "util/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <pwd.h>
#include <sys/stat.h>

#define FILE_SIZE_MAX (256u << 20)

char *path_format(char path[PATH_MAX], const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (vsnprintf(path, PATH_MAX, format, arguments) >= PATH_MAX)
		path[0] = '\0';
	va_end(arguments);
	return path;
}

const char *path_home(void)
{
	const char *home = getenv("HOME");
	const struct passwd *user = home ? NULL : getpwuid(geteuid());

	return home ?: user ? user->pw_dir : "/";
}

char *path_folder(char folder[PATH_MAX], const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? path_format(folder, "%.*s", (int)(slash - path) ?: 1, path)
		     : path_format(folder, ".");
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool path_exists(const char *path)
{
	return access(path, F_OK) == 0;
}

bool path_is_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode);
}

bool path_is_folder(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

bool path_same_file(const char *one, const char *other)
{
	struct stat a, b;

	return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool path_find_program(char path[PATH_MAX], const char *name)
{
	const char *folder = getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin";
	struct stat status;

	for (size_t length; *folder; folder += length + (folder[length] == ':')) {
		length = strcspn(folder, ":");
		/* A relative entry would let the current folder choose what root runs. */
		if (folder[0] == '/' &&
		    !stat(path_format(path, "%.*s/%s", (int)length, folder, name), &status) &&
		    S_ISREG(status.st_mode) && status.st_mode & S_IXUSR)
			return true;
	}
	path[0] = '\0';
	return false;
}

static bool is_trusted(const struct stat *status)
{
	const char *caller = getenv("SUDO_UID");

	if (status->st_uid != 0 && status->st_uid != geteuid() &&
	    !(caller && status->st_uid == strtoul(caller, NULL, 10)))
		return false;
	/* In a sticky folder such as /tmp, nobody can replace another's entry. */
	return !(status->st_mode & (S_IWGRP | S_IWOTH)) ||
	       (S_ISDIR(status->st_mode) && status->st_mode & S_ISVTX);
}

bool path_is_trusted(const char *path, char culprit[PATH_MAX])
{
	struct stat status;

	if (!realpath(path, culprit)) {
		path_format(culprit, "%s", path);
		return false;
	}
	while (!lstat(culprit, &status) && is_trusted(&status)) {
		char *slash = strrchr(culprit, '/');

		if (!culprit[1])
			return true;
		slash[slash == culprit] = '\0';
	}
	return false;
}

static char *read_to_end(int fd, size_t *size)
{
	struct stat status;
	size_t room = 4096;
	char *content = NULL;

	if (!fstat(fd, &status) && status.st_size > 0)
		room += status.st_size < FILE_SIZE_MAX ? status.st_size : FILE_SIZE_MAX;
	for (*size = 0; room <= FILE_SIZE_MAX; room *= 2) {
		char *larger = realloc(content, room + 1);
		ssize_t count = 1;

		if (!larger)
			break;
		content = larger;
		while (*size < room && (count = read(fd, content + *size, room - *size)) > 0)
			*size += count;
		if (count < 0)
			break;
		if (count == 0) {
			content[*size] = '\0';
			return content;
		}
	}
	if (room > FILE_SIZE_MAX)
		errno = EFBIG;
	free(content);
	return NULL;
}

char *file_read(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	size_t unwanted;
	char *content;

	if (fd < 0)
		return NULL;
	content = read_to_end(fd, size ?: &unwanted);
	close(fd);
	return content;
}

bool file_extract(const char *path, const char *before, const char *ends, char *value, size_t size)
{
	char *content = file_read(path, NULL);
	const char *start = content ? strstr(content, before) : NULL;
	bool found = start;

	start = found ? start + strlen(before) : "";
	snprintf(value, size, "%.*s", (int)strcspn(start, ends), start);
	free(content);
	return found;
}

bool file_read_at(int fd, void *to, uint64_t from, size_t size)
{
	return pread(fd, to, size, from) == (ssize_t)size;
}

bool file_contains(const char *path, const char *text)
{
	char nothing[1];

	return file_extract(path, text, "\n", nothing, sizeof(nothing));
}

/* Closes `fd`. */
static int write_and_close(int fd, const char *content, size_t size)
{
	for (ssize_t count; size; content += count, size -= count) {
		count = write(fd, content, size);
		if (count < 0) {
			close(fd);
			return -1;
		}
	}
	return close(fd);
}

int file_replace(const char *path, const void *content, size_t size, mode_t mode)
{
	char draft[PATH_MAX];
	int fd = mkostemp(path_format(draft, "%s.XXXXXX", path), O_CLOEXEC);
	int error;

	if (fd < 0)
		return -1;
	/* Some file systems have no modes, and the draft's own is the stricter one. */
	(void)fchmod(fd, mode);
	if (!write_and_close(fd, content, size) && !rename(draft, path))
		return 0;
	error = errno;
	unlink(draft);
	errno = error;
	return -1;
}

static int by_bytes(const struct dirent **one, const struct dirent **other)
{
	return strcmp((*one)->d_name, (*other)->d_name);
}

void folder_list(const char *path, const char *prefix, struct words *entries)
{
	struct dirent **found = NULL;
	int count = scandir(path, &found, NULL, by_bytes);

	for (int i = 0; i < count; i++) {
		const char *name = found[i]->d_name;

		if (name[0] != '.' && !strncmp(name, prefix, strlen(prefix)))
			words_add(entries, "%s/%s", path, name);
		free(found[i]);
	}
	free(found);
}

int folder_make(const char *path)
{
	char parent[PATH_MAX];
	char *slash = strrchr(path_format(parent, "%s", path), '/');

	if (slash && slash != parent) {
		*slash = '\0';
		if (!path_exists(parent) && folder_make(parent))
			return -1;
	}
	return mkdir(path, 0755) && errno != EEXIST ? -1 : 0;
}

int folder_make_once(const char *path, int (*fill)(const void *data, const char *draft),
		     const void *data)
{
	char draft[PATH_MAX];
	int error = 0;

	if (path_exists(path))
		return 0;
	if (!mkdtemp(path_format(draft, "%s.XXXXXX", path)))
		return -1;
	if (chmod(draft, 0755) || fill(data, draft) || rename(draft, path))
		error = errno;
	folder_remove(draft);
	if (path_exists(path))
		return 0;
	errno = error;
	return -1;
}

static int copy_entry(const char *from, const char *to)
{
	size_t size;
	char *content = file_read(from, &size);
	int result;

	if (!content)
		return errno == EISDIR ? folder_copy(from, to) : -1;
	result = file_replace(to, content, size, 0644);
	free(content);
	return result;
}

int folder_copy(const char *from, const char *to)
{
	char source[PATH_MAX], target[PATH_MAX];
	DIR *folder = folder_make(to) ? NULL : opendir(from);
	const struct dirent *entry;
	int result = 0;

	if (!folder)
		return -1;
	while (!result && (entry = readdir(folder)))
		if (entry->d_name[0] != '.')
			result = copy_entry(path_format(source, "%s/%s", from, entry->d_name),
					    path_format(target, "%s/%s", to, entry->d_name));
	closedir(folder);
	return result;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

int folder_remove(const char *path)
{
	return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) && errno != ENOENT ? -1 : 0;
}
