/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Compiles the bundled scripts ahead, and runs them where there is only staprun. */
#include <fcntl.h>
#include <sys/stat.h>

#include "stap/checks.h"
#include "stap/examples.h"
#include "stap/module.h"
#include "util/files.h"
#include "util/message.h"

/* staprun wants the file to have the module's name, which cannot hold a dash. */
static char *name_module(char name[PATH_MAX], const char *stem)
{
	path_format(name, "ibtap_%s", path_name(stem));
	for (char *dash; (dash = strchr(name, '-'));)
		*dash = '_';
	return name;
}

/* With -m, stap leaves the module in its current folder, and prints only the file's name. */
static void exec_compiler(const char *stem, const char *kernel, const char *folder)
{
	char name[PATH_MAX], script[PATH_MAX], tree[PATH_MAX];
	struct words arguments = { 0 };

	words_add(&arguments, "-p4");
	if (kernel)
		words_add(&arguments, "-r%s",
			  strchr(kernel, '/') && realpath(kernel, tree) ? tree : kernel);
	if (folder)
		words_add(&arguments, "-m%s", name_module(name, stem));
	if (!realpath(path_format(name, "%s.stp", stem), script))
		say_error("cannot read %s: %m", name);
	else if (folder && (chdir(folder) || !freopen("/dev/null", "w", stdout)))
		say_error("cannot use the folder %s: %m", folder);
	else
		example_run(
			path_format(name, "%.*s", (int)(strlen(script) - strlen(".stp")), script),
			arguments.at);
	words_free(&arguments);
}

int example_compile(const char *stem, const char *kernel, const char *folder)
{
	char name[PATH_MAX], path[PATH_MAX];
	pid_t child;

	if (folder && folder_make(folder)) {
		say_error("cannot make the folder %s: %m", folder);
		return -1;
	}
	fflush(NULL);
	child = fork();
	if (!child) {
		exec_compiler(stem, kernel, folder);
		_exit(EXIT_FAILURE);
	}
	if (child < 0 || command_wait(child)) {
		say_error("cannot compile the example %s", path_name(stem));
		return -1;
	}
	if (!folder)
		return 0;
	/* SystemTap 5.1 ignores the umask. */
	if (chmod(path_format(path, "%s/%s.ko", folder, name_module(name, stem)), 0644)) {
		say_error("cannot protect %s: %m", path);
		return -1;
	}
	puts(path);
	return 0;
}

void example_run_module(const char *stem, const char *path, char *const *staprun_arguments)
{
	char name[PATH_MAX], file[PATH_MAX];
	struct command staprun = { 0 };
	struct toolchain tools;
	struct module module;

	name_module(name, stem);
	if (!path_is_file(path))
		path = path_format(file, "%s/%s.ko", path, name);
	toolchain_inspect(&tools, NULL);
	if (module_read_example(&module, path, tools.running))
		return;
	free(module.image);
	tools.signed_module = module.is_signed;
	if (!checks_require(&tools, NEED_LOAD))
		return;
	words_add(&staprun.words, "%s", tools.staprun);
	/* So that it can run twice at once. A new name would break a signature. */
	if (!module.is_signed)
		words_add(&staprun.words, "-R");
	/* staprun would look for a bare name among the kernel's own modules. */
	words_add(&staprun.words, "%s%s", path[0] == '/' ? "" : "./", path);
	for (; *staprun_arguments; staprun_arguments++)
		words_add(&staprun.words, "%s", *staprun_arguments);
	command_exec(&staprun);
	say_error("%s", ibtap_error());
	command_free(&staprun);
}
