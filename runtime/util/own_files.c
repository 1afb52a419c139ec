/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds ibtap's own files from the place of the running program. */
#include "util/own_files.h"

#include <libgen.h>
#include <sys/stat.h>

#include "util/files.h"

/* What follows `folder` in `path`, from the slash on; or NULL. */
static const char *inside(const char *folder, const char *path)
{
	size_t length = strlen(folder);

	return !strncmp(path, folder, length) && path[length] == '/' ? path + length : NULL;
}

/* Beside a program that was copied to /tmp/bin, anybody could make a /tmp/lib. */
static bool has_programs_owner(const char *path)
{
	struct stat program, folder;

	return !stat("/proc/self/exe", &program) && !stat(path, &folder) &&
	       folder.st_uid == program.st_uid;
}

char *own_folder(char path[PATH_MAX], enum own_folder folder)
{
	static const char *const installed[] = {
		[OWN_HELPERS] = PKGLIBDIR, [OWN_DATA] = PKGDATADIR, [OWN_TAPSET] = TAPSETDIR
	};
	const char *rest = inside(PREFIX, installed[folder]);
	char program[PATH_MAX];

	if (rest && realpath("/proc/self/exe", program) &&
	    has_programs_owner(path_format(path, "%s%s", dirname(dirname(program)), rest)))
		return path;
	return path_format(path, "%s", installed[folder]);
}

bool own_build_tree(char build[PATH_MAX], char sources[PATH_MAX])
{
	char program[PATH_MAX];
	char *folder;

	if (!realpath("/proc/self/exe", program))
		return false;
	folder = dirname(program);
	if (!strcmp(path_name(folder), ".libs"))
		folder = dirname(folder);
	return realpath(BUILD_DIR, build) && !strcmp(folder, build) &&
	       realpath(SOURCE_DIR, sources);
}

int own_helper(char path[PATH_MAX], const char *built_in, const char *name)
{
	char folder[PATH_MAX], sources[PATH_MAX], file[PATH_MAX];

	if (own_build_tree(folder, sources) &&
	    realpath(path_format(file, "%s/%s/%s", folder, built_in, name), path))
		return 0;
	path_format(file, "%s/%s", own_folder(folder, OWN_HELPERS), name);
	return realpath(file, path) ? 0
				    : ibtap_fail(errno, "cannot run programs without %s: %m", file);
}
