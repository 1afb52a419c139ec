/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Reads the module file of a recorder or an example, and refuses what does not fit this kernel or
 * this ibtap. */
#include "stap/module.h"

#include <gelf.h>

#include "abi/layout_hash.h"
#include "stap/checks.h"
#include "util/files.h"
#include "util/message.h"

#define SIGNATURE_TRAILER "~Module signature appended~\n"

struct section {
	char *start;
	size_t size;
};

static struct section find_section(const struct module *module, const char *wanted)
{
	struct section found = { 0 };
	Elf_Scn *section = NULL;
	size_t names;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_memory(module->image, module->size);
	while (elf && !elf_getshdrstrndx(elf, &names) && (section = elf_nextscn(elf, section))) {
		GElf_Shdr header;
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;

		if (name && !strcmp(name, wanted) && header.sh_offset <= module->size &&
		    header.sh_size <= module->size - header.sh_offset)
			found = (struct section){ module->image + header.sh_offset,
						  header.sh_size };
	}
	elf_end(elf);
	return found;
}

/* `key` ends with "=". The NUL behind the image ends a last entry that lacks its own. */
static const char *find_info(struct section info, const char *key)
{
	for (size_t at = 0; at < info.size; at += strlen(info.start + at) + 1)
		if (!strncmp(info.start + at, key, strlen(key)))
			return info.start + at + strlen(key);
	return NULL;
}

/* Apart from the name, a module's own `struct module` is all zeros until it is relocated. */
static char *find_name(const struct module *module)
{
	struct section own = find_section(module, ".gnu.linkonce.this_module");

	if (own.size < MODULE_NAME_SIZE + sizeof(RECORDER_NAME))
		return NULL;
	return memmem(own.start, own.size - MODULE_NAME_SIZE, RECORDER_NAME, sizeof(RECORDER_NAME));
}

/* `fix` says how to make one that does. */
static bool fits_kernel(const struct module *module, const char *path, const char *release,
			const char *fix)
{
	const char *magic = find_info(find_section(module, ".modinfo"), "vermagic=");
	size_t length = magic ? strcspn(magic, " ") : 0;

	if (!magic)
		say_miss(fix, "%s is not a kernel module", path);
	else if (length != strlen(release) || memcmp(magic, release, length))
		say_miss(fix, "%s was built for kernel %.*s, and this is %s", path, (int)length,
			 magic, release);
	else
		return true;
	return false;
}

static bool is_recorder(struct module *module, const char *path, const char *release)
{
	struct section info = find_section(module, ".modinfo");
	const char *mark = find_info(info, RECORDER_MARK "=");
	char fix[PATH_MAX];

	path_format(fix, "make one with `ibtap build -r %s -o FILE.ko`", release);
	module->name = find_name(module);
	if (find_info(info, "vermagic=") && (!mark || !module->name))
		say_miss(fix, "%s is a kernel module, but not an ibtap recorder", path);
	else if (!fits_kernel(module, path, release, fix))
		return false;
	else if (strtoul(mark ?: "", NULL, 10) != ibtap_layout_hash())
		say_miss(fix, "%s was built by another version of ibtap", path);
	else
		return true;
	return false;
}

static bool is_example(struct module *module, const char *path, const char *release)
{
	char fix[PATH_MAX];

	return fits_kernel(module, path, release,
			   path_format(fix,
				       "make one with `ibtap build --examples -r %s -o FOLDER`",
				       release));
}

static int read_module(struct module *module, const char *path, const char *release,
		       bool (*fits)(struct module *module, const char *path, const char *release))
{
	const size_t trailer = strlen(SIGNATURE_TRAILER);

	module->image = file_read(path, &module->size);
	if (!module->image) {
		say_error("cannot read %s: %m", path);
		return -1;
	}
	if (!fits(module, path, release)) {
		free(module->image);
		module->image = NULL;
		return -1;
	}
	module->is_signed =
		module->size > trailer &&
		!memcmp(module->image + module->size - trailer, SIGNATURE_TRAILER, trailer);
	return 0;
}

int module_read(struct module *module, const char *path, const char *release)
{
	return read_module(module, path, release, is_recorder);
}

int module_read_example(struct module *module, const char *path, const char *release)
{
	return read_module(module, path, release, is_example);
}
