/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Begins libdw's sessions, and finds their files. */
#include "capture/user/code_files.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "util/files.h"

static Dwfl *session;
static uint32_t root_pid;

static bool begin_session(const Dwfl_Callbacks *callbacks, uint32_t pid)
{
	dwfl_end(session);
	session = dwfl_begin(callbacks);
	root_pid = pid;
	return session;
}

/* A container's file is read through its process, or once that has ended, from our own root. */
static const char *locate(char inside[PATH_MAX], const char *path)
{
	return path_is_file(path_format(inside, "/proc/%u/root%s", root_pid, path)) ? inside : path;
}

uint32_t code_file_build_id(Dwfl_Module *file, const uint8_t **id)
{
	GElf_Addr unused;
	int size = dwfl_module_getelf(file, &unused) ? dwfl_module_build_id(file, id, &unused) : 0;

	return MAX(size, 0);
}

/* The file may have been rebuilt since the program loaded it. */
static bool has_build_id(Dwfl_Module *module, const struct code_file *file)
{
	const uint8_t *id;
	uint32_t size = code_file_build_id(module, &id);

	return size == file->build_id_size &&
	       (!size || !memcmp(id, file->build_id, MIN(size, sizeof(file->build_id))));
}

static Dwfl_Module *report_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	Dwfl_Module *module = NULL;
	struct stat info;

	if (fd < 0)
		return NULL;
	if (!fstat(fd, &info) && S_ISREG(info.st_mode))
		module = dwfl_report_elf(session, path, path, fd, 0, true);
	if (!module)
		close(fd);
	dwfl_report_end(session, NULL, NULL);
	return module;
}

Dwfl_Module *code_file_open(const struct code_file *file)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo,
						  .section_address = dwfl_offline_section_address };
	char inside[PATH_MAX];
	Dwfl_Module *module = begin_session(&callbacks, file->root_pid)
				      ? report_file(locate(inside, file->path))
				      : NULL;

	return module && has_build_id(module, file) ? module : NULL;
}

static int find_mapped_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			   char **path, Elf **elf)
{
	char inside[PATH_MAX];

	return dwfl_linux_proc_find_elf(module, data, locate(inside, name), base, path, elf);
}

/* Unwinding needs none, and reading it is slow. */
static int find_no_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			     const char *path, const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)data, (void)name, (void)base, (void)path, (void)link, (void)crc;
	(void)found;
	return -1;
}

Dwfl *code_files_open_mapped(uint32_t pid)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = find_mapped_elf,
						  .find_debuginfo = find_no_debuginfo };

	if (!begin_session(&callbacks, pid) || dwfl_linux_proc_report(session, pid) ||
	    dwfl_report_end(session, NULL, NULL))
		return NULL;
	return session;
}
