/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Where ibtap's own files are: in its build tree, where it was installed, or where it was moved. */
#ifndef IBTAP_UTIL_OWN_FILES_H
#define IBTAP_UTIL_OWN_FILES_H

#include "util/util.h"

enum own_folder {
	OWN_HELPERS, /* the preloaded library, and programs that are not on the PATH */
	OWN_DATA,
	OWN_TAPSET,
};

/* Returns `path`, filled with the installed folder, or with its twin beside a moved program. */
char *own_folder(char path[PATH_MAX], enum own_folder folder);
/* Whether this program runs from where it was built. If so, gives that folder and the sources'. */
bool own_build_tree(char build[PATH_MAX], char sources[PATH_MAX]);
/* Finds a helper, which a build tree has in the folder `built_in`. Errors follow ibtap.h. */
int own_helper(char path[PATH_MAX], const char *built_in, const char *name);

#endif
