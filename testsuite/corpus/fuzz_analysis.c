/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * libFuzzer's target for the analysis. It changes whole records and single fields, and then writes
 * well-formed traces, so that every input gets past the reader.
 */
#include <sys/param.h>
#include "analysis/analysis.h"
#include "corpus/fuzz_input.h"
#include "trace/synthetic.h"

enum {
	RECORDS_MAX = FUZZ_INPUT_MAX / sizeof(struct ibtap_record),
	CAUSES_MAX = 256,
};

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static union ibtap_any_record records[RECORDS_MAX];
static size_t count;
static char *causes[CAUSES_MAX];
static size_t cause_count;

static bool is_valid(union ibtap_any_record *record)
{
	uint8_t side = record->head.side;
	bool result;

	record->head.side &= ~ON_SECOND_HOST;
	result = ibtap_record_valid(&record->head, record->head.size);
	record->head.side = side;
	return result;
}

/* Adds the input's records, up to the first that is malformed. */
static void decode(const uint8_t *data, size_t size)
{
	for (; count < RECORDS_MAX && size >= sizeof(struct ibtap_record); count++) {
		union ibtap_any_record *record = &records[count];

		memcpy(record, data, sizeof(record->head));
		if (record->head.size > MIN(size, sizeof(*record)))
			return;
		memcpy(record, data, record->head.size);
		if (!is_valid(record))
			return;
		data += record->head.size;
		size -= record->head.size;
	}
}

static size_t encode(uint8_t *data, size_t max_size)
{
	size_t size = 0;

	for (size_t i = 0; i < count && size + records[i].head.size <= max_size; i++) {
		memcpy(data + size, &records[i], records[i].head.size);
		size += records[i].head.size;
	}
	return size;
}

/* With the same name in another record, it names an object that exists. */
static void borrow_field(void *at, const struct ibtap_field *field)
{
	for (size_t tries = 0; tries < 20; tries++) {
		const struct ibtap_record *other = &records[random_below(count)].head;
		const struct ibtap_field *twin =
			ibtap_field_named(ibtap_event(other->type)->layout, field->name);

		if (twin && twin->size == field->size) {
			memmove(at, (const char *)other + twin->offset, field->size);
			return;
		}
	}
}

static void change_field(union ibtap_any_record *record)
{
	const struct ibtap_layout *layout = ibtap_event(record->head.type)->layout;
	const struct ibtap_field *field;
	uint64_t small = random_below(17) - 1;
	uint8_t *at;

	if (!layout->field_count)
		return;
	field = &layout->fields[random_below(layout->field_count)];
	at = (uint8_t *)record + field->offset;
	record->head.absent &= ~(1u << field->index);
	switch (random_below(4)) {
	case 0:
		record->head.absent |= 1u << field->index;
		memset(at, 0, field->size);
		break;
	case 1:
		memcpy(at, &small, MIN(field->size, sizeof(small)));
		break;
	case 2:
		borrow_field(at, field);
		break;
	default:
		LLVMFuzzerMutate(at, field->size, field->size);
	}
}

static void change_tail(union ibtap_any_record *record)
{
	size_t fixed = ibtap_event(record->head.type)->layout->size;
	size_t size = record->head.size - fixed;

	if (size)
		LLVMFuzzerMutate((uint8_t *)record + fixed, size, size);
}

/* The new record has the time and the origin of the one that it replaces. */
static void change_type(union ibtap_any_record *record)
{
	struct ibtap_record head = record->head;
	unsigned int type;

	do
		type = random_below(256);
	while (!ibtap_event(type));
	ibtap_record_init(record, type, IBTAP_SIDE_USER, head.ts);
	record->head.origin = head.origin;
	record->head.side = head.side;
	for (int i = 0; i < 8; i++)
		change_field(record);
}

static void remove_records(size_t first, size_t length)
{
	memmove(&records[first], &records[first + length],
		(count - first - length) * sizeof(*records));
	count -= length;
}

static void insert_copy(size_t from, size_t to)
{
	union ibtap_any_record copy = records[from];

	if (count == RECORDS_MAX)
		return;
	copy.head.ts = records[to].head.ts;
	memmove(&records[to + 1], &records[to], (count++ - to) * sizeof(*records));
	records[to] = copy;
}

static void delay_from(size_t first, uint64_t delay)
{
	for (size_t i = first; i < count; i++)
		records[i].head.ts += delay;
}

static void change_records(void)
{
	size_t chosen = random_below(count), other = random_below(count);
	union ibtap_any_record *record = &records[chosen];

	switch (random_below(16)) {
	case 0:
		return remove_records(chosen, 1);
	case 1:
		return remove_records(chosen, 1 + random_below(count - chosen));
	case 2:
	case 3:
		return insert_copy(other, chosen);
	case 4:
		return delay_from(chosen, 1ull << random_below(random_below(8) ? 36 : 64));
	case 5:
		record->head.origin = records[other].head.origin;
		return;
	case 6:
		record->head.side ^= 1 + random_below(3);
		return;
	case 7:
		return change_tail(record);
	case 8:
		insert_copy(chosen, chosen);
		return change_type(record);
	default:
		return change_field(record);
	}
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed)
{
	random_state = seed;
	count = 0;
	decode(data, size);
	if (!count)
		start_record(&records[count++], IBTAP_EVENT_mark, 1);
	for (uint64_t changes = 1 + random_below(6); changes && count; changes--)
		change_records();
	return encode(data, max_size);
}

/* The start of one input, and then the other, so that two faults meet the same objects. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
				 size_t second_size, uint8_t *data, size_t max_size,
				 unsigned int seed)
{
	size_t kept;

	random_state = seed;
	count = 0;
	decode(first, first_size);
	kept = count = random_below(count + 1);
	decode(second, second_size);
	if (kept && kept < count)
		delay_from(kept, records[kept - 1].head.ts - records[kept].head.ts);
	return encode(data, max_size);
}

static struct memory_file write_host(const char *name, uint8_t host_bit)
{
	struct ibtap_host host = { .start = { 1, 1700000000 * NS_PER_SECOND } };
	struct memory_file file = memory_file(NULL, 0);
	struct ibtap_writer *writer;

	strcpy(host.name, name);
	strcpy(host.boot_id, name);
	must(ibtap_writer_open(&writer, file.path, &host));
	for (size_t i = 0; i < count; i++) {
		struct ibtap_record *record = &records[i].head;

		if ((record->side & ON_SECOND_HOST) != host_bit)
			continue;
		record->side ^= host_bit;
		must(ibtap_writer_add(writer, 0, record));
		record->side ^= host_bit;
	}
	must(ibtap_writer_close(writer));
	return file;
}

static void print_cause_count(void)
{
	fprintf(stderr, "causes found: %zu\n", cause_count);
}

/* Reading through each pointer shows one that dangles. */
static void check_finding(const struct finding *finding)
{
	size_t i = 0;

	if (!finding->count || (finding->owner && !strlen(finding->owner->label)) ||
	    (finding->culprit && !strlen(finding->culprit->label)))
		abort();
	while (i < cause_count && strcmp(causes[i], finding->cause))
		i++;
	if (i < cause_count || i == CAUSES_MAX)
		return;
	if (!cause_count)
		atexit(print_cause_count);
	causes[cause_count++] = strdup(finding->cause);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct memory_file files[2];
	struct analysis *analysis;
	unsigned int hosts = 1;

	count = 0;
	decode(data, size);
	for (size_t i = 0; i < count; i++)
		if (records[i].head.side & ON_SECOND_HOST)
			hosts = 2;
	for (unsigned int i = 0; i < hosts; i++)
		files[i] = write_host(i ? "two" : "one", i ? ON_SECOND_HOST : 0);
	/* Half of the inputs have their ended QPs freed early, as a long trace has. */
	must(analysis_run(&analysis, (const char *[]){ files[0].path, files[1].path }, hosts,
			  &(struct analysis_options){ .ended_qps_kept = count % 2 }));
	for (size_t i = 0; i < analysis->findings.count; i++)
		check_finding(analysis->findings.at[i]);
	analysis_free(analysis);
	for (unsigned int i = 0; i < hosts; i++)
		close(files[i].fd);
	return 0;
}
