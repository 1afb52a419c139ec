/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Opens libraries and uses verbs through them, as an interpreter does. Usage: plugins [STEP
 * FILE]... local, lazy, global  opens the file in that way work                 lets a plugin use
 * its verbs tail, tail_device    uses a plugin's verbs through its tail calls: all, or those with a
 * device lookup               uses the verbs that dlsym finds in the file default prints whether
 * dlsym finds the function of this name in the global scope
 */
#include <dlfcn.h>
#include <string.h>
#include "plugin.h"

static void *find(const char *file, const char *prefix, const char *name)
{
	void *handle = dlopen(file, RTLD_LAZY | RTLD_NOLOAD), *found;
	char symbol[64];

	snprintf(symbol, sizeof(symbol), "%s%s", prefix, name);
	MUST(handle && (found = dlsym(handle, symbol)));
	return found;
}

#define FIND(result, name, parameters, arguments) find(file, prefix, #name),

static void take_step(const char *step, const char *file)
{
	const char *prefix = strcmp(step, "lookup") ? "tail_" : "";

	if (!strcmp(step, "local"))
		MUST(dlopen(file, RTLD_NOW));
	else if (!strcmp(step, "lazy"))
		MUST(dlopen(file, RTLD_LAZY));
	else if (!strcmp(step, "global"))
		MUST(dlopen(file, RTLD_NOW | RTLD_GLOBAL));
	else if (!strcmp(step, "default"))
		printf("%s %s\n", file, dlsym(RTLD_DEFAULT, file) ? "found" : "not found");
	else if (!strcmp(step, "work"))
		((void (*)(void))find(file, "", "work"))();
	else if (!strcmp(step, "tail_device"))
		use_device(&(struct verbs){ PLUGIN_VERBS(FIND) });
	else
		use_all(&(struct verbs){ PLUGIN_VERBS(FIND) });
}

int main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2)
		take_step(argv[i], argv[i + 1]);
	return 0;
}
