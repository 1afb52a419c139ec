/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Reads a file's description, and matches its events and fields to ours by name. */
#include "trace/description.h"

enum {
	VOCABULARIES_COMPARED = 16
};

struct parser {
	struct vocabulary *vocabulary;
	char *rest; /* of the line */
	/* The event whose fields are being listed. */
	struct translation *translation;
	const struct ibtap_layout *ours;
	unsigned int field_count;
};

static const char *take_word(struct parser *parser)
{
	const char *word = strsep(&parser->rest, "\t");

	return word ? word : "";
}

static uint64_t take_number(struct parser *parser)
{
	return strtoull(take_word(parser), NULL, 10);
}

static struct ibtap_clocks take_clocks(struct parser *parser)
{
	uint64_t monotonic = take_number(parser);

	return (struct ibtap_clocks){ monotonic, take_number(parser) };
}

static int find_tail(const char *word)
{
	for (int tail = 0; description_tail_word(tail); tail++)
		if (!strcmp(description_tail_word(tail), word))
			return tail;
	return -1;
}

static void end_event(struct parser *parser)
{
	if (parser->ours && parser->field_count != parser->ours->field_count)
		parser->translation->identical = false;
}

static bool parse_event(struct parser *parser)
{
	uint64_t type = take_number(parser);
	const struct ibtap_event *event = ibtap_event_named(take_word(parser));
	uint64_t size = take_number(parser);
	int tail = find_tail(take_word(parser));
	struct translation *translation = &parser->vocabulary->translations[type & 255];

	if (type > 255 || translation->rule.fixed || size < sizeof(struct ibtap_record) ||
	    size > IBTAP_RECORD_MAX || size % 8)
		return false;
	end_event(parser);
	parser->translation = translation;
	parser->ours = event ? event->layout : NULL;
	parser->field_count = 0;
	translation->rule =
		(struct ibtap_size_rule){ (uint16_t)size, (uint16_t)(IBTAP_RECORD_MAX - size), 7 };
	if (!event)
		return true;
	translation->type = event->type;
	translation->keeps_tail = tail == (int)event->layout->tail;
	if (translation->keeps_tail)
		translation->rule.step_mask = ibtap_size_rules[event->type].step_mask;
	translation->identical =
		translation->keeps_tail && type == event->type && size == event->layout->size;
	/* One more, since an event may have no field. */
	translation->moves = calloc(event->layout->field_count + 1, sizeof(*translation->moves));
	return translation->moves;
}

static bool is_integer(const char *type, uint64_t size)
{
	char expected[32];

	snprintf(expected, sizeof(expected), "%c%u", type[0] == 's' ? 's' : 'u',
		 (unsigned int)size * 8);
	return size <= 8 && !(size & (size - 1)) && !strcmp(type, expected);
}

/* A field may have grown since the file was written. */
static bool converts(const char *type, uint64_t size, const struct ibtap_field *to)
{
	if (!strcmp(type, to->type))
		return size == to->size || (to->format == IBTAP_FORMAT_TEXT && size < to->size);
	return is_integer(type, size) && is_integer(to->type, to->size) && size <= to->size;
}

static bool parse_field(struct parser *parser)
{
	struct translation *translation = parser->translation;
	const char *name = take_word(parser), *type = take_word(parser);
	uint64_t offset = take_number(parser), size = take_number(parser);
	unsigned int index = parser->field_count++;
	const struct ibtap_field *to;

	if (!translation || index >= 32 || offset < sizeof(struct ibtap_record) || !size ||
	    offset > translation->rule.fixed || size > translation->rule.fixed - offset)
		return false;
	to = parser->ours ? ibtap_field_named(parser->ours, name) : NULL;
	if (!to || !converts(type, size, to)) {
		translation->identical = false;
		return true;
	}
	if (translation->move_count == parser->ours->field_count)
		return false;
	if (to->index != index || to->offset != offset || to->size != size)
		translation->identical = false;
	translation->moves[translation->move_count++] =
		(struct field_move){ { .offset = (uint16_t)offset,
				       .size = (uint16_t)size,
				       .index = (uint8_t)index,
				       .is_signed = type[0] == 's' },
				     to };
	return true;
}

/* Here and among the facts, a line that this version does not know is skipped. */
static bool parse_events(struct vocabulary *vocabulary, char *text)
{
	struct parser parser = { .vocabulary = vocabulary };

	while ((parser.rest = strsep(&text, "\n"))) {
		const char *key = take_word(&parser);

		if ((!strcmp(key, "field") && !parse_field(&parser)) ||
		    (!strcmp(key, "event") && !parse_event(&parser)))
			return false;
	}
	end_event(&parser);
	return true;
}

static const struct vocabulary *find_vocabulary(char *text, struct vocabulary **known)
{
	struct vocabulary *found = *known;

	for (int tried = 0; found && tried < VOCABULARIES_COMPARED; found = found->next, tried++)
		if (!strcmp(found->text, text))
			return found;
	found = calloc(1, sizeof(*found));
	if (!found || !(found->text = strdup(text)) || !parse_events(found, text)) {
		vocabularies_free(found);
		return NULL;
	}
	found->next = *known;
	return *known = found;
}

static void parse_fact(struct parser *parser, struct description *description)
{
	struct ibtap_host *host = &description->host;
	const char *key = take_word(parser);

	if (!strcmp(key, "host"))
		snprintf(host->name, sizeof(host->name), "%s", take_word(parser));
	else if (!strcmp(key, "kernel"))
		snprintf(host->kernel, sizeof(host->kernel), "%s", take_word(parser));
	else if (!strcmp(key, "boot_id"))
		snprintf(host->boot_id, sizeof(host->boot_id), "%s", take_word(parser));
	else if (!strcmp(key, "start"))
		host->start = take_clocks(parser);
	else if (!strcmp(key, "part"))
		description->part = (uint32_t)take_number(parser);
	else if (!strcmp(key, "series"))
		snprintf(description->series, sizeof(description->series), "%s", take_word(parser));
	else if (!strcmp(key, "end"))
		description->end = take_clocks(parser);
	else if (!strcmp(key, "totals")) {
		description->totals.events = take_number(parser);
		description->totals.lost = take_number(parser);
		description->totals.skipped = take_number(parser);
	} else if (!strcmp(key, "handed_on")) {
		for (size_t side = 0; side < ARRAY_SIZE(description->handed_on); side++) {
			description->handed_on[side].control = take_number(parser);
			description->handed_on[side].data = take_number(parser);
			description->handed_on[side].skipped = take_number(parser);
		}
	}
}

bool description_parse(struct description *description, char *text, struct vocabulary **known)
{
	*description = (struct description){ 0 };
	while (text && strncmp(text, "event\t", 6) && strncmp(text, "field\t", 6))
		parse_fact(&(struct parser){ .rest = strsep(&text, "\n") }, description);
	description->vocabulary = find_vocabulary(text ?: (char[]){ "" }, known);
	return description->vocabulary;
}

void vocabularies_free(struct vocabulary *first)
{
	for (struct vocabulary *next; first; first = next) {
		next = first->next;
		for (size_t type = 0; type < ARRAY_SIZE(first->translations); type++)
			free(first->translations[type].moves);
		free(first->text);
		free(first);
	}
}

static void move_field(const struct field_move *move, const struct ibtap_record *from, char *to)
{
	uint64_t wide = ibtap_field_value(from, &move->from);
	uint32_t word = (uint32_t)wide;

	if (move->from.size == move->to->size || move->to->format == IBTAP_FORMAT_TEXT)
		memcpy(to, (const char *)from + move->from.offset, move->from.size);
	else if (move->to->size == sizeof(wide))
		memcpy(to, &wide, sizeof(wide));
	else if (move->to->size == sizeof(word))
		memcpy(to, &word, sizeof(word));
}

void translate(const struct translation *translation, const struct ibtap_record *from,
	       union ibtap_any_record *to)
{
	ibtap_record_init(to, translation->type, from->side, from->ts);
	to->head.origin = from->origin;
	for (unsigned int i = 0; i < translation->move_count; i++) {
		const struct field_move *move = &translation->moves[i];

		if (!ibtap_field_present(from, &move->from))
			continue;
		move_field(move, from, (char *)to + move->to->offset);
		to->head.absent &= ~(1u << move->to->index);
	}
	if (translation->keeps_tail)
		ibtap_record_set_tail(to, (const char *)from + translation->rule.fixed,
				      from->size - translation->rule.fixed);
}
