/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The checks of the RDMA stack: its devices, their drivers, and whose build it is. */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/resource.h>

#include "abi/drivers.h"
#include "stap/checks.h"
#include "util/files.h"

#define VERBS_HEADER "include/rdma/ib_verbs.h"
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

/* The kernel spells every dash of a file's name as an underscore. */
static bool is_file_of(const char *file, const char *module)
{
	for (; *module; module++, file++)
		if (*module != (*file == '-' ? '_' : *file))
			return false;
	return !strncmp(file, ".ko", 3);
}

/* The file that modprobe would load, as modules.dep spells it. */
static bool find_module(const struct toolchain *tools, const char *module, char file[PATH_MAX])
{
	char *list = file_read(
		path_format(file, "%s/lib/modules/%s/modules.dep", tools->root, tools->release),
		NULL);
	char *rest = list, *line;

	file[0] = '\0';
	while (!file[0] && (line = strsep(&rest, "\n"))) {
		line[strcspn(line, ":")] = '\0';
		if (is_file_of(path_name(line), module))
			path_format(file, "%s", line);
	}
	free(list);
	return file[0];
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

static void judge_module(const struct toolchain *tools, const char *module,
			 struct coverage *coverage)
{
	char file[PATH_MAX], path[PATH_MAX];
	Elf *elf = NULL;
	int fd = -1;

	if (find_module(tools, module, file))
		fd = open(path_format(path, "%s/lib/modules/%s/%s", tools->root, tools->release,
				      file),
			  O_RDONLY | O_CLOEXEC);
	/* Unlike elf_begin(), it unpacks a compressed module. */
	if (fd >= 0)
		elf = dwelf_elf_begin(fd);
	if (elf_kind(elf) != ELF_K_ELF)
		append(coverage->gaps, sizeof(coverage->gaps),
		       path_format(path, "the file of %s cannot be read", module));
	else if (has_symbol(elf, is_same, "ib_register_device", false))
		judge_driver(elf, module, coverage);
	elf_end(elf);
	if (fd >= 0)
		close(fd);
}

/* sysfs does not link a device to its RDMA driver, so look among all the users of ib_core. */
void check_drivers(const struct toolchain *tools, struct verdict *verdict)
{
	struct coverage coverage = { "", "" };
	struct words users = { 0 };
	char path[PATH_MAX];

	elf_version(EV_CURRENT);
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

static bool same_content(const char *one, const char *other)
{
	char *a = file_read(one, NULL), *b = file_read(other, NULL);
	bool same = a && b && !strcmp(a, b);

	free(a);
	free(b);
	return same;
}

static bool find_vendor_header(const struct toolchain *tools, char header[PATH_MAX])
{
	struct words trees = { 0 };
	char path[PATH_MAX];
	bool exists = false;

	/* ofa_kernel/ARCHITECTURE/RELEASE, or ofa_kernel/default in older versions. */
	folder_list(toolchain_path(tools, path, "/usr/src/ofa_kernel"), "", &trees);
	for (size_t i = 0; i < trees.count && !exists; i++)
		exists = path_exists(
			path_format(header, "%s/%s/" VERBS_HEADER, trees.at[i], tools->release));
	words_free(&trees);
	return exists ||
	       path_exists(toolchain_path(tools, header,
					  "/usr/src/ofa_kernel/default/" VERBS_HEADER)) ||
	       path_exists(toolchain_path(tools, header, "/usr/src/compat-rdma/" VERBS_HEADER));
}

/* Probes compiled with the kernel's headers would misread a vendor's structures, and not know. */
void check_vendor_ofed(const struct toolchain *tools, struct verdict *verdict)
{
	char core[PATH_MAX], theirs[PATH_MAX], ours[PATH_MAX];

	if (!find_module(tools, "ib_core", core) || !strncmp(core, "kernel/", strlen("kernel/"))) {
		found(verdict, LEVEL_OK, "no vendor's stack replaces the kernel's");
		return;
	}
	if (!find_vendor_header(tools, theirs)) {
		found(verdict, LEVEL_WARNING,
		      "ib_core is %s, not the kernel's own, and its headers were not found: probes may misread its structures",
		      core);
	} else if (same_content(theirs, path_format(ours, "%s/" VERBS_HEADER, tools->headers))) {
		found(verdict, LEVEL_OK, "ib_core is %s, with the same ib_verbs.h as the kernel's",
		      core);
		return;
	} else {
		found(verdict, LEVEL_MISS,
		      "ib_core is a vendor's, and %s %s the kernel's: probes would misread its structures",
		      theirs, tools->headers[0] ? "differs from" : "cannot be compared with");
	}
	prescribe(
		verdict,
		"use `ibtap record --user`, which works with any stack, or go back to the distribution's RDMA modules");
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
