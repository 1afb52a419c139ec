/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Names addresses with libdw, in a confined child. */
#include "capture/user/naming.h"

#include <dwarf.h>

#define ANSWER_SIZE 256

struct source_place {
	const char *function, *file;
	Dwarf_Word line;
};

static const char *function_of(Dwarf_Die *scope)
{
	Dwarf_Attribute name;
	/* Only the linkage name has the class and the namespace. A C function's may be an alias. */
	const char *linked =
		dwarf_formstring(dwarf_attr_integrate(scope, DW_AT_linkage_name, &name));

	if (linked && (starts_with(linked, "_Z") || starts_with(linked, "_R")))
		return linked;
	return dwarf_formstring(dwarf_attr_integrate(scope, DW_AT_name, &name));
}

static bool is_in_verbs_header(const char *file)
{
	return file && (strstr(file, "infiniband/verbs.h") || strstr(file, "rdma/rdma_verbs.h"));
}

static void move_to_call(Dwarf_Die *unit, Dwarf_Die *inlined, struct source_place *place)
{
	Dwarf_Attribute value;
	Dwarf_Files *files;
	Dwarf_Word index;

	place->file = NULL;
	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &value), &index) &&
	    !dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &value), &place->line) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		place->file = dwarf_filesrc(files, index, NULL, NULL);
}

/* Finds the innermost function, inlined or not, that is the program's own. */
static void find_function(Dwarf_Die *unit, Dwarf_Addr address, struct source_place *place)
{
	Dwarf_Die *innermost = NULL, *scopes = NULL;
	int count = 0;

	if (dwarf_getscopes(unit, address, &innermost) > 0)
		count = dwarf_getscopes_die(innermost, &scopes);
	for (int i = 0; i < count; i++) {
		int tag = dwarf_tag(&scopes[i]);

		if (tag == DW_TAG_inlined_subroutine && is_in_verbs_header(place->file)) {
			move_to_call(unit, &scopes[i], place);
		} else if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_subprogram) {
			place->function = function_of(&scopes[i]) ?: place->function;
			break;
		}
	}
	free(innermost);
	free(scopes);
}

static void describe(Dwfl_Module *elf, Dwarf_Addr address, char *answer)
{
	Dwfl_Line *line = dwfl_module_getsrc(elf, address);
	struct source_place place = { 0 };
	GElf_Off offset;
	GElf_Sym symbol;
	Dwarf_Addr bias;
	Dwarf_Die *unit = dwfl_module_addrdie(elf, address, &bias);
	int number = 0;
	char *name;

	place.function = dwfl_module_addrinfo(elf, address, &offset, &symbol, NULL, NULL, NULL);
	/* In a stripped file the nearest symbol is some other function. */
	if (place.function && offset >= symbol.st_size)
		place.function = NULL;
	if (line)
		place.file = dwfl_lineinfo(line, NULL, &number, NULL, NULL, NULL);
	place.line = number;
	if (unit)
		find_function(unit, address - bias, &place);
	name = place.function ? readable_name(place.function) : NULL;
	if (name && place.file)
		snprintf(answer, ANSWER_SIZE, "%s (%s:%llu)", name, basename(place.file),
			 (unsigned long long)place.line);
	else if (name)
		snprintf(answer, ANSWER_SIZE, "%s", name);
	free(name);
}

struct questions {
	const struct code_place *places;
	size_t count;
};

/* All ranks of a job have the same places. */
static bool repeats_former(const struct code_place *places, size_t i)
{
	return i && places[i].offset == places[i - 1].offset &&
	       !memcmp(places[i].file, places[i - 1].file, sizeof(*places->file));
}

/* Writes ANSWER_SIZE bytes for each different place to stdout. */
static void answer_all(const void *data)
{
	const struct questions *questions = data;
	const struct code_place *places = questions->places;
	Dwfl_Module *elf = NULL;
	char answer[ANSWER_SIZE];

	if (!confined_become(places->file->uid, places->file->gid))
		return;
	for (size_t i = 0; i < questions->count; i++) {
		if (repeats_former(places, i))
			continue;
		if (!i || memcmp(places[i].file, places[i - 1].file, sizeof(*places->file)))
			elf = code_file_open(places[i].file);
		memset(answer, 0, sizeof(answer));
		/* The call is the instruction before the return address. */
		if (elf)
			describe(elf, places[i].offset - 1, answer);
		if (write(STDOUT_FILENO, answer, sizeof(answer)) != sizeof(answer))
			return;
	}
}

struct naming naming_start(struct code_place *places, size_t count)
{
	return (struct naming){ confined_start(answer_all, &(struct questions){ places, count }),
				places, count, 0, ibtap_now() };
}

bool naming_take(struct naming *naming, bool waits)
{
	for (; naming->named < naming->count; naming->named++) {
		struct code_place *place = &naming->places[naming->named];
		char answer[ANSWER_SIZE];

		if (repeats_former(naming->places, naming->named)) {
			place->name = place[-1].name ? strdup(place[-1].name) : NULL;
			continue;
		}
		if (!waits && !confined_has_answer(&naming->child)) {
			if (ibtap_now() - naming->heard_at < CONFINED_PATIENCE_MS * NS_PER_MS)
				return false;
			break;
		}
		if (!confined_read(&naming->child, answer, sizeof(answer)))
			break;
		place->name = answer[0] ? strndup(answer, sizeof(answer)) : NULL;
		naming->heard_at = ibtap_now();
	}
	confined_end(&naming->child);
	return true;
}
