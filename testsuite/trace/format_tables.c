/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Prints the part of docs/trace-format.md that is made from the tables of records. */
#include <stdio.h>
#include "trace/description.h"

static bool is_first_with_layout(unsigned int type)
{
	for (unsigned int before = 0; before < type; before++)
		if (ibtap_event(before) && ibtap_event(before)->layout == ibtap_event(type)->layout)
			return false;
	return true;
}

static void print_layout(const struct ibtap_layout *layout)
{
	printf("\n### %s\n\n%u bytes with the header. Tail: %s.\n", layout->name, layout->size,
	       description_tail_word(layout->tail));
	if (layout->field_count)
		puts("\n| field | offset | type | format | meaning |\n|---|---|---|---|---|");
	for (const struct ibtap_field *field = layout->fields;
	     field < layout->fields + layout->field_count; field++)
		printf("| `%s` | %u | %s | %s | %s |\n", field->name, field->offset, field->type,
		       description_format_word(field), field->meaning);
}

static void print_names(enum ibtap_names names)
{
	const struct ibtap_enum *table = ibtap_enum(names);

	printf("| %s |", description_format_word(&(struct ibtap_field){ .names = names }));
	for (unsigned int i = 0; i < table->count; i++)
		printf(table->is_flags ? "%s %s 0x%x" : "%s %s %u", i ? "," : "",
		       table->constants[i].name, table->constants[i].value);
	puts(" |");
}

int main(void)
{
	puts("## Events\n\n| event | type | layout | meaning |\n|---|---|---|---|");
	for (unsigned int type = 0; type < 256; type++) {
		const struct ibtap_event *event = ibtap_event(type);

		if (event)
			printf("| `%1$s` | %2$u | [%3$s](#%3$s) | %4$s |\n", event->name, type,
			       event->layout->name, event->meaning);
	}
	puts("\n## Layouts");
	for (unsigned int type = 0; type < 256; type++)
		if (ibtap_event(type) && is_first_with_layout(type))
			print_layout(ibtap_event(type)->layout);
	puts("\n## Named values\n\n| format | values |\n|---|---|");
	for (int names = IBTAP_NAMES_NONE + 1; names < IBTAP_NAMES_COUNT; names++)
		print_names(names);
	return 0;
}
