/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Opens libraries and uses verbs through them, as an interpreter does.
 * Usage: plugins [STEP FILE]...
 *
 *   local, lazy, global  opens the file in that way
 *   work                 lets a plugin use its verbs
 *   deep, apart          likewise, after opening it with RTLD_DEEPBIND or dlmopen
 *   linked               likewise, for the plugin that is linked in; FILE is ignored
 *   tail, tail_device    uses a plugin's verbs through its tail calls: all, or those of a device
 *   lookup               uses the verbs that dlsym finds in the file
 *   default              prints whether dlsym finds a function of this name in the global scope
 *   await                waits until the file exists
 */
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>
#include "plugin.h"

static void *find(const char *file, const char *prefix, const char *name)
{
	void *handle = dlopen(file, RTLD_LAZY | RTLD_NOLOAD), *found;
	char symbol[64];

	snprintf(symbol, sizeof(symbol), "%s%s", prefix, name);
	MUST(handle && (found = dlsym(handle, symbol)));
	dlclose(handle);
	return found;
}

void work(void) __attribute__((weak));

static void let_work(void *plugin)
{
	MUST(plugin);
	((__typeof__(&work))dlsym(plugin, "work"))();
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
	else if (!strcmp(step, "deep"))
		let_work(dlopen(file, RTLD_NOW | RTLD_DEEPBIND));
	else if (!strcmp(step, "apart"))
		let_work(dlmopen(LM_ID_NEWLM, file, RTLD_NOW));
	else if (!strcmp(step, "linked"))
		work();
	else if (!strcmp(step, "await"))
		while (access(file, F_OK))
			usleep(10000);
	else if (!strcmp(step, "default"))
		printf("%s %s\n", file, dlsym(RTLD_DEFAULT, file) ? "found" : "not found");
	else if (!strcmp(step, "work"))
		let_work(dlopen(file, RTLD_LAZY | RTLD_NOLOAD));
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
