/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds a module's file through modules.dep, and tells by its build id whether it is loaded. */
#include "stap/module_files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>

#include "util/files.h"

/* The kernel spells every dash of a file's name as an underscore. */
static bool is_file_of(const char *file, const char *module)
{
	for (; *module; module++, file++)
		if (*module != (*file == '-' ? '_' : *file))
			return false;
	return !strncmp(file, ".ko", 3);
}

bool module_file_find(struct module_file *file, const struct toolchain *tools, const char *top,
		      const char *module)
{
	char folder[PATH_MAX], path[PATH_MAX], *list, *rest, *line;

	*file = (struct module_file){ .fd = -1 };
	path_format(folder, "%s%s/lib/modules/%s", tools->root, top, tools->release);
	rest = list = file_read(path_format(path, "%s/modules.dep", folder), NULL);
	while (!file->path[0] && (line = strsep(&rest, "\n"))) {
		line[strcspn(line, ":")] = '\0';
		if (!is_file_of(path_name(line), module))
			continue;
		path_format(file->path, "%s/%s", folder, line);
		file->is_in_tree = !strncmp(line, "kernel/", strlen("kernel/"));
	}
	free(list);
	return file->path[0];
}

void module_file_open(struct module_file *file)
{
	elf_version(EV_CURRENT);
	file->fd = open(file->path, O_RDONLY | O_CLOEXEC);
	/* Unlike elf_begin(), it unpacks a compressed module. */
	if (file->fd >= 0)
		file->elf = dwelf_elf_begin(file->fd);
	if (elf_kind(file->elf) != ELF_K_ELF) {
		elf_end(file->elf);
		file->elf = NULL;
	}
}

void module_file_close(struct module_file *file)
{
	elf_end(file->elf);
	if (file->fd >= 0)
		close(file->fd);
}

bool module_file_may_be_loaded(const struct module_file *file, const struct toolchain *tools,
			       const char *module)
{
	char path[PATH_MAX];
	const void *id;
	size_t size;
	char *note = file_read(
		path_format(path, "%s/sys/module/%s/notes/.note.gnu.build-id", tools->root, module),
		&size);
	ssize_t length = file->elf ? dwelf_elf_gnu_build_id(file->elf, &id) : 0;
	bool may_be = file->path[0] && (!note || length <= 0 || memmem(note, size, id, length));

	free(note);
	return may_be;
}
