/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The checks of the RDMA stack: its devices, their drivers, and the memory that programs may lock.
 */
#include <sys/resource.h>

#include "abi/drivers.h"
#include "stap/checks.h"
#include "stap/module_files.h"
#include "util/files.h"

#define DRIVER_ROW(driver, module, post_send, post_recv, post_srq_recv, poll_cq) \
	{ module, { post_send, post_recv, post_srq_recv, poll_cq } },

static const struct {
	const char *module;
	const char *functions[4];
} rows[] = { IBTAP_DRIVERS(DRIVER_ROW) };

static void append(char *list, size_t size, const char *item)
{
	size_t length = strlen(list);

	snprintf(list + length, size - length, "%s%s", length ? ", " : "", item);
}

void check_devices(const struct toolchain *tools, struct verdict *verdict)
{
	struct words devices = { 0 };
	char path[PATH_MAX], names[sizeof(verdict->finding)] = "";

	folder_list(toolchain_path(tools, path, "/sys/class/infiniband"), "", &devices);
	for (size_t i = 0; i < devices.count; i++)
		append(names, sizeof(names), path_name(devices.at[i]));
	words_free(&devices);
	if (names[0]) {
		found(verdict, LEVEL_OK, "%s", names);
		return;
	}
	found(verdict, LEVEL_WARNING, "there is no RDMA device");
	prescribe(
		verdict,
		"load the card's driver; without a card, `sudo rdma link add rxe0 type rxe netdev INTERFACE`");
}

static bool is_part_of(const char *part, const char *name)
{
	return strstr(name, part);
}

static bool is_same(const char *one, const char *other)
{
	return !strcmp(one, other);
}

static bool has_symbol(Elf *elf, bool (*matches)(const char *, const char *), const char *name,
		       bool defined)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		GElf_Sym symbol;
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; gelf_getsym(data, i, &symbol); i++)
			if ((symbol.st_shndx != SHN_UNDEF) == defined &&
			    matches(name, elf_strptr(elf, header.sh_link, symbol.st_name) ?: ""))
				return true;
	}
	return false;
}

struct coverage {
	char covered[256];
	char gaps[700];
};

/* In the kernel's own tree, that is. Vendors' builds and later kernels can post. */
static bool serves_programs_alone(Elf *elf, const char *module)
{
	return (is_same(module, "efa") || is_same(module, "usnic_verbs") ||
		is_same(module, "mana_ib")) &&
	       !has_symbol(elf, is_part_of, "post_send", true);
}

/* Several drivers take no posts to an SRQ. That is a gap only if they do, under another name. */
static bool lacks_function(Elf *elf, const char *function)
{
	return function[0] && !has_symbol(elf, is_same, function, true) &&
	       (!strstr(function, "post_srq") || has_symbol(elf, is_part_of, "post_srq", true));
}

static void judge_driver(Elf *elf, const char *module, struct coverage *coverage)
{
	const char *lacking = NULL;
	bool has_row = false;
	char gap[PATH_MAX];

	for (size_t row = 0; row < ARRAY_SIZE(rows); row++) {
		if (strcmp(rows[row].module, module))
			continue;
		has_row = true;
		for (size_t i = 0; i < ARRAY_SIZE(rows[row].functions); i++)
			if (lacks_function(elf, rows[row].functions[i]))
				lacking = lacking ?: rows[row].functions[i];
	}
	if (serves_programs_alone(elf, module))
		append(coverage->covered, sizeof(coverage->covered),
		       path_format(gap, "%s (it has no kernel traffic)", module));
	else if (!has_row)
		append(coverage->gaps, sizeof(coverage->gaps),
		       path_format(gap, "%s is unknown to the tapset", module));
	else if (lacking)
		append(coverage->gaps, sizeof(coverage->gaps),
		       path_format(gap, "%s has no function %s", module, lacking));
	else
		append(coverage->covered, sizeof(coverage->covered), module);
}

static bool open_loaded(struct module_file *file, const struct toolchain *tools, const char *top,
			const char *module)
{
	module_file_find(file, tools, top, module);
	module_file_open(file);
	if (file->elf && module_file_may_be_loaded(file, tools, module))
		return true;
	module_file_close(file);
	return false;
}

static void judge_module(const struct toolchain *tools, const char *module,
			 struct coverage *coverage)
{
	struct module_file file;
	char gap[PATH_MAX];

	if (!open_loaded(&file, tools, "", module) &&
	    !open_loaded(&file, tools, DRIVER_CONTAINER, module)) {
		append(coverage->gaps, sizeof(coverage->gaps),
		       path_format(gap, "the file of the loaded %s cannot be read", module));
		return;
	}
	if (has_symbol(file.elf, is_same, "ib_register_device", false))
		judge_driver(file.elf, module, coverage);
	module_file_close(&file);
}

/* sysfs does not link a device to its RDMA driver, so look among all the users of ib_core. */
void check_drivers(const struct toolchain *tools, struct verdict *verdict)
{
	struct coverage coverage = { "", "" };
	struct words users = { 0 };
	char path[PATH_MAX];

	folder_list(toolchain_path(tools, path, "/sys/module/ib_core/holders"), "", &users);
	for (size_t i = 0; i < users.count; i++)
		judge_module(tools, path_name(users.at[i]), &coverage);
	words_free(&users);
	if (coverage.gaps[0]) {
		found(verdict, LEVEL_WARNING, "kernel traffic may go unseen: %s%s%s", coverage.gaps,
		      coverage.covered[0] ? "; covered: " : "", coverage.covered);
		prescribe(
			verdict,
			"if that is a driver, give it a correct row in tapset/ofed_drivers.stp and build ibtap again; `ibtap record --user` works with any driver");
	} else if (coverage.covered[0]) {
		found(verdict, LEVEL_OK, "covered: %s", coverage.covered);
	} else {
		found(verdict, LEVEL_SKIPPED, "no RDMA driver is loaded as a module");
	}
}

void check_memlock(const struct toolchain *tools, struct verdict *verdict)
{
	struct rlimit limit;

	(void)tools;
	if (getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY) {
		found(verdict, LEVEL_OK, "unlimited");
		return;
	}
	found(verdict, LEVEL_WARNING,
	      "an unprivileged program started from here can register only %llu KiB",
	      (unsigned long long)limit.rlim_cur / 1024);
	prescribe(
		verdict,
		"put `* - memlock unlimited` into /etc/security/limits.d/rdma.conf and log in again; for a service, LimitMEMLOCK=infinity");
}
