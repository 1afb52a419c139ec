/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Copies traces record by record, and changes their times, hosts, numbers and addresses. */
#include <err.h>
#include <sys/socket.h>
#include "corpus/copy.h"
#include "trace/joining.h"
#include "trace/synthetic.h"

#define WALL_CLOCK_AT_BOOT (1700000000 * NS_PER_SECOND)

enum {
	ADDRESS_BIT = 0x40,
	CONTROLLER_STEP = 5,
	LID_STEP = 1000,
	QP_STEP = 1 << 20,
	PID_STEP = 1 << 22,
};

enum meaning {
	IS_OTHER,
	IS_TIME,
	IS_QP,
	IS_PID,
	IS_LID,
	IS_ID,
	IS_CONTROLLER,
};

static const struct {
	const char *field;
	enum meaning meaning;
} named_fields[] = {
	{ "since", IS_TIME },
	{ "id", IS_ID },
	{ "qp_num", IS_QP },
	{ "dest_qp_num", IS_QP },
	{ "remote_qpn", IS_QP },
	{ "src_qp", IS_QP },
	{ "parent", IS_PID },
	{ "thread", IS_PID },
	{ "lid", IS_LID },
	{ "dlid", IS_LID },
	{ "controller", IS_CONTROLLER },
};

/* Of each field. Comparing the names for every record would take most of the time. */
static const enum meaning *meanings_of(const struct ibtap_event *event)
{
	static enum meaning meanings[256][32];
	static bool is_known[256];

	for (unsigned int i = 0; !is_known[event->type] && i < event->layout->field_count; i++)
		for (size_t j = 0; j < ARRAY_SIZE(named_fields); j++)
			if (!strcmp(event->layout->fields[i].name, named_fields[j].field))
				meanings[event->type][i] = named_fields[j].meaning;
	is_known[event->type] = true;
	return meanings[event->type];
}

/* The changed byte is the second of an IPv4 address, alone or mapped. A wildcard stays one. */
static void move_address(uint8_t *address, size_t size)
{
	static const uint8_t zeros[16];

	if (memcmp(address, zeros, size))
		address[size - 3] ^= ADDRESS_BIT;
}

static void set_field_apart(void *at, const struct ibtap_field *field, enum meaning meaning)
{
	struct ibtap_endpoint *endpoint = at;
	uint32_t *number = at;

	if (field->format == IBTAP_FORMAT_GID)
		move_address(at, sizeof(ibtap_gid));
	else if (field->format == IBTAP_FORMAT_ENDPOINT)
		move_address(endpoint->address, endpoint->family == AF_INET ? 4 : 16);
	else if (meaning == IS_LID && *number)
		*number += LID_STEP;
	else if (meaning == IS_PID && *number > 1)
		*number += PID_STEP;
}

static void set_origin_apart(struct ibtap_origin *origin)
{
	size_t length = strnlen(origin->device, IBTAP_NAME_SIZE - 1);

	origin->pid += origin->pid ? PID_STEP : 0;
	origin->tid += origin->tid ? PID_STEP : 0;
	if (length)
		origin->device[length] = 'x';
}

/* A host numbers its NVMe controllers and disks, and its log names them. */
static void rename_controllers(char *text, size_t size)
{
	for (char *at = text;
	     (at = memmem(at, text + size - at, "nvme", 4)) && (at += 4) < text + size;)
		if (*at >= '0' && *at < '0' + CONTROLLER_STEP)
			*at += CONTROLLER_STEP;
}

static void change_record(union ibtap_any_record *record, const struct changes *changes)
{
	const struct ibtap_event *event = ibtap_event(record->head.type);
	const enum meaning *meanings = meanings_of(event);
	uint64_t delay = changes->to - changes->from;

	record->head.ts += delay;
	for (unsigned int i = 0; i < event->layout->field_count; i++) {
		const struct ibtap_field *field = &event->layout->fields[i];
		void *at = (char *)record + field->offset;

		if (!ibtap_field_present(&record->head, field))
			continue;
		if (meanings[i] == IS_TIME && *(uint64_t *)at)
			*(uint64_t *)at += delay;
		/* The kernel's QP 1 is for management. On iWARP a program may have that number. */
		if (changes->has_other_qps && meanings[i] == IS_QP &&
		    *(uint32_t *)at > !record->head.origin.pid)
			*(uint32_t *)at += QP_STEP;
		/* The kernel's rdma_cm ids are addresses, which it uses again and again. */
		if (changes->has_other_qps && meanings[i] == IS_ID && field->size == 8 &&
		    record->head.side == IBTAP_SIDE_KERNEL)
			*(uint64_t *)at ^= 1ull << 40;
		if (changes->has_other_qps && meanings[i] == IS_CONTROLLER)
			*(uint32_t *)at += CONTROLLER_STEP;
		if (changes->is_apart)
			set_field_apart(at, field, meanings[i]);
	}
	if (changes->has_other_qps && record->head.type == IBTAP_EVENT_nvme_path)
		rename_controllers(record->nvme_path.disk, IBTAP_NAME_SIZE);
	if (changes->has_other_qps && record->head.type == IBTAP_EVENT_kernel_log)
		rename_controllers(record->kernel_log.text, IBTAP_TAIL_BYTES(&record->kernel_log));
	if (changes->is_apart)
		set_origin_apart(&record->head.origin);
	if (changes->ranks && record->head.type == IBTAP_EVENT_process_rank)
		record->rank.rank = changes->ranks[record->rank.rank % RANKS_MAX];
}

static uint64_t boot_time(const struct ibtap_host *host)
{
	return host->start.realtime - host->start.monotonic;
}

/* Hosts whose clocks disagreed go on disagreeing by as much. */
static struct ibtap_host changed_host(const struct ibtap_host *own, const struct ibtap_host *first,
				      const struct changes *changes)
{
	bool is_first = !strcmp(own->boot_id, first->boot_id);
	struct ibtap_host host = *own;

	host.start.monotonic += changes->to - changes->from;
	host.start.realtime = WALL_CLOCK_AT_BOOT + host.start.monotonic +
			      (is_first ? 0 : boot_time(own) - boot_time(first));
	/* The writer would read this machine's clocks for a trace of this boot. */
	snprintf(host.boot_id, sizeof(host.boot_id), "%.8s-%.8s", changes->host ?: "copy",
		 is_first ? "" : own->boot_id);
	if (changes->host)
		strcpy(host.name, host.boot_id);
	return host;
}

bool is_of_scenario(const struct ibtap_record *record, const struct scenario *scenario)
{
	uint32_t pid = record->origin.pid;

	if (!pid)
		return record->type != IBTAP_EVENT_port_counter;
	return pid == scenario->ids[0] || pid == scenario->ids[1];
}

/* The writer ends a recording at its last record, so an empty symbol stands at the real end. */
static void mark_end(struct ibtap_writer *writer, uint64_t ts)
{
	union ibtap_any_record record;

	ibtap_record_init(&record, IBTAP_EVENT_symbol, IBTAP_SIDE_USER, ts);
	IBTAP_SET(&record.symbol, symbol, address, 0);
	must(ibtap_writer_add(writer, 0, &record.head));
}

static void copy_file(struct ibtap_reader *reader, const char *path, const struct ibtap_host *host,
		      const struct changes *changes)
{
	const struct ibtap_record *original;
	union ibtap_any_record record;
	struct ibtap_writer *writer;
	int status;

	must(ibtap_writer_open(&writer, path, host));
	while ((status = ibtap_reader_next(reader, &original)) > 0) {
		if (changes->only && !is_of_scenario(original, changes->only))
			continue;
		memcpy(&record, original, original->size);
		change_record(&record, changes);
		if (changes->end && record.head.ts >= changes->end)
			break;
		must(ibtap_writer_add(writer, 0, &record.head));
	}
	must(status);
	mark_end(writer,
		 changes->end ?: ibtap_recording_end(reader, 0) + changes->to - changes->from);
	must(ibtap_writer_close(writer));
}

void add_copies(struct copies *copies, const struct corpus_case *kept,
		const struct changes *changes)
{
	struct ibtap_host first = { 0 };

	if (copies->count + kept->traces.gl_pathc > COPY_FILES_MAX)
		errx(1, "%s has too many files to copy", kept->name);
	for (size_t i = 0; i < kept->traces.gl_pathc; i++) {
		struct ibtap_reader *reader = open_trace(kept->traces.gl_pathv[i]);
		const struct ibtap_host *own = &ibtap_reader_info(reader, 0)->host;
		struct memory_file file = memory_file(NULL, 0);
		struct ibtap_host host;

		if (!i)
			first = *own;
		host = changed_host(own, &first, changes);
		copy_file(reader, file.path, &host, changes);
		ibtap_reader_close(reader);
		copies->fds[copies->count] = file.fd;
		copies->paths[copies->count++] = strdup(file.path);
	}
}

void close_copies(struct copies *copies)
{
	while (copies->count) {
		close(copies->fds[--copies->count]);
		free(copies->paths[copies->count]);
	}
}

bool can_be_copied(const struct corpus_case *kept)
{
	struct ibtap_reader *reader;
	bool is_plain = true;

	must(ibtap_reader_open(&reader, (const char *const *)kept->traces.gl_pathv,
			       kept->traces.gl_pathc));
	for (unsigned int i = 0; i < kept->traces.gl_pathc; i++)
		is_plain &= ibtap_reader_first_part(reader, i) == i &&
			    !ibtap_reader_info(reader, i)->totals.lost;
	ibtap_reader_close(reader);
	return is_plain;
}
