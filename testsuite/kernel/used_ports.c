/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Which ports' counters are read, on either side. The sysfs and the records are synthetic. */
#include <sys/inotify.h>
#include "lib/tap.h"
#include "capture/inventory.h"
#include "trace/synthetic.h"
#include "util/files.h"

static const char *const all_ports[] = { "dual/ports/1", "dual/ports/2", "single/ports/1" };
static char sysfs[] = "/tmp/ibtap-test.XXXXXX";
static struct port_source *ports;

static int take(struct sink *sink, uint32_t stream, const struct ibtap_record *record)
{
	(void)sink, (void)stream;
	port_source_see(ports, record);
	return 0;
}

static int tick(struct sink *sink, uint64_t settled)
{
	(void)sink, (void)settled;
	return 0;
}

/* Returns a descriptor that has an event once the port's counter has been opened. */
static int watch_counter(const char *port)
{
	int fd = inotify_init1(IN_NONBLOCK);
	char path[PATH_MAX];

	must(folder_make(path_format(path, "%s/%s/counters", sysfs, port)));
	must(file_replace(strcat(path, "/symbol_error"), "0\n", 2, 0600));
	must(inotify_add_watch(fd, path, IN_OPEN) < 0);
	return fd;
}

/* The ports that are read by the end of the pass after the record, which may be NULL. */
static const char *ports_read(enum ibtap_side side, const struct capture_filter *filter,
			      const struct ibtap_record *record)
{
	static struct sink sink = { take, tick };
	static char names[256];
	char *end = stpcpy(names, "");
	struct puller *puller;
	int watches[ARRAY_SIZE(all_ports)];
	struct inotify_event event;

	for (size_t i = 0; i < ARRAY_SIZE(all_ports); i++)
		watches[i] = watch_counter(all_ports[i]);
	must(puller_create(&puller, &sink, filter));
	must(port_source_add(&ports, puller, sysfs, side, 1));
	must(counter_source_add(puller, ports, sysfs, side));
	if (record)
		puller_emit(puller, record);
	must(puller_step(puller));
	puller_destroy(puller);
	for (size_t i = 0; i < ARRAY_SIZE(all_ports); i++) {
		if (read(watches[i], &event, sizeof(event)) > 0)
			end += sprintf(end, "%s ", all_ports[i]);
		close(watches[i]);
	}
	return names;
}

static union ibtap_any_record record_on(const char *device, enum ibtap_event_type type)
{
	union ibtap_any_record record;

	ibtap_record_init(&record, type, IBTAP_SIDE_USER, 2);
	strcpy(record.head.origin.device, device);
	return record;
}

static void test_user_side(void)
{
	union ibtap_any_record record = record_on("dual", IBTAP_EVENT_modify_qp);

	IBTAP_SET(&record.qp_change, qp_change, port, 2);
	is_text(ports_read(IBTAP_SIDE_USER, NULL, &record.head), "dual/ports/2 ",
		"of a card's two ports, the one that a QP is bound to");
	IBTAP_SET(&record.qp_change, qp_change, error, EINVAL);
	is_text(ports_read(IBTAP_SIDE_USER, NULL, &record.head), "", "... unless that was refused");

	record = record_on("dual", IBTAP_EVENT_notice);
	is_text(ports_read(IBTAP_SIDE_USER, NULL, &record.head), "", "none for a plain notice");
	IBTAP_SET(&record.notice, notice, qp_num, 256);
	is_text(ports_read(IBTAP_SIDE_USER, NULL, &record.head), "dual/ports/1 dual/ports/2 ",
		"... and both for a QP that is not visible");
}

int main(void)
{
	if (!mkdtemp(sysfs))
		return 1;
	is_text(ports_read(IBTAP_SIDE_KERNEL, NULL, NULL),
		"dual/ports/1 dual/ports/2 single/ports/1 ", "the kernel side reads every port");
	is_text(ports_read(IBTAP_SIDE_KERNEL,
			   &(struct capture_filter){ .devices = { 1, { "single" } } }, NULL),
		"single/ports/1 ", "... that passes the filter");
	test_user_side();
	folder_remove(sysfs);
	return done_testing();
}
