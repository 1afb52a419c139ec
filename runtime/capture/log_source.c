/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Keeps the lines of the kernel's log that are about RDMA's drivers and their users. */
#include <fcntl.h>

#include "capture/inventory.h"

/* Lines that are older than the recording may tell how its trouble began. */
#define OLDEST_NS (600 * NS_PER_SECOND)
#define NS_PER_LINE (NS_PER_SECOND / 5)

enum {
	OLDER_LINES_MAX = 32,
	BURST_LINES = 200,
	LINES_PER_PASS = 256,
	/* "I/O error, dev nvme0n1" names its subject last. */
	SUBJECT_WORDS = 4,
	LINE_SIZE = 8192, /* the kernel refuses a read that is shorter than the line */
};

struct log_source {
	struct source source;
	struct puller_watch log;
	enum ibtap_side side;
	uint64_t paid_until; /* each line moves this on, and a burst may bring it ahead of now */
	uint32_t omitted;
};

static bool names_one_of(const char *text, const char *const *prefixes)
{
	for (int word = 0; word < SUBJECT_WORDS && *text; word++) {
		for (const char *const *prefix = prefixes; *prefix; prefix++)
			if (!strncasecmp(text, *prefix, strlen(*prefix)))
				return true;
		text += strcspn(text, " ");
		text += *text == ' ';
	}
	return false;
}

/* `entry` is "PRIORITY,NUMBER,MICROSECONDS,FLAGS;TEXT". False if it is about something else. */
bool parse_log_entry(const char *entry, union ibtap_any_record *record, uint64_t *logged_ns)
{
	static const char *const storage[] = { "nvme", "nfs", "rpc",	"svc",	   "xprt",
					       "iser", "srp", "ib_srp", "ib_iser", NULL };
	static const char *const drivers[] = { "infiniband", "rdma", "ib_",   "iw_",   "mlx",
					       "rxe",	     "siw",  "irdma", "erdma", "bnxt_re",
					       "hns_roce",   "efa ", "cxgb",  "qedr",  "hfi1",
					       "mana_ib",    "smc:", "rds/",  NULL };
	const char *text = strchr(entry, ';');
	unsigned int priority;
	uint64_t number;

	/* Programs write to the log too, with a facility above the low three bits. */
	if (!text++ ||
	    sscanf(entry, "%u,%" SCNu64 ",%" SCNu64, &priority, &number, logged_ns) != 3 ||
	    priority > 7 || !(names_one_of(text, storage) || names_one_of(text, drivers)))
		return false;
	*logged_ns *= 1000;
	ibtap_record_init(record, IBTAP_EVENT_kernel_log, IBTAP_SIDE_KERNEL, ibtap_now());
	IBTAP_SET(&record->kernel_log, kernel_log, line, number);
	IBTAP_SET(&record->kernel_log, kernel_log, is_of_storage, names_one_of(text, storage));
	ibtap_record_set_tail(record, text, strcspn(text, "\n"));
	return true;
}

/* 1 for a line that is kept, 0 for another, and -1 at the log's end. */
static int read_line(struct log_source *log, union ibtap_any_record *record, uint64_t *logged_ns)
{
	char entry[LINE_SIZE + 1];
	ssize_t size = read(log->log.fd, entry, LINE_SIZE);

	/* EPIPE says that the kernel has overwritten lines. */
	if (size <= 0)
		return size && errno == EPIPE ? 0 : -1;
	entry[size] = 0;
	if (!parse_log_entry(entry, record, logged_ns))
		return 0;
	record->head.side = log->side;
	return 1;
}

static void take_lines(struct log_source *log)
{
	union ibtap_any_record record;
	uint64_t logged_ns;

	for (int i = 0, is_kept;
	     i < LINES_PER_PASS && (is_kept = read_line(log, &record, &logged_ns)) >= 0; i++) {
		if (!is_kept)
			continue;
		if (log->paid_until > record.head.ts + BURST_LINES * NS_PER_LINE) {
			log->omitted++;
			continue;
		}
		log->paid_until =
			(log->paid_until > record.head.ts ? log->paid_until : record.head.ts) +
			NS_PER_LINE;
		if (log->omitted)
			IBTAP_SET(&record.kernel_log, kernel_log, omitted, log->omitted);
		log->omitted = 0;
		puller_emit(log->source.puller, &record.head);
	}
}

/* The log's clock may have drifted from ours, so an age is only about right. */
static void take_older_lines(struct log_source *log, uint64_t ts)
{
	union ibtap_any_record latest[OLDER_LINES_MAX + 1];
	uint64_t logged_ns, count = 0;

	for (int is_kept;
	     (is_kept = read_line(log, &latest[count % ARRAY_SIZE(latest)], &logged_ns)) >= 0;) {
		union ibtap_any_record *record = &latest[count % ARRAY_SIZE(latest)];

		if (!is_kept || logged_ns + OLDEST_NS < ts)
			continue;
		record->head.ts = ts;
		IBTAP_SET(&record->kernel_log, kernel_log, age_ns, elapsed(logged_ns, ts));
		count++;
	}
	for (uint64_t i = elapsed(OLDER_LINES_MAX, count); i < count; i++)
		puller_emit(log->source.puller, &latest[i % ARRAY_SIZE(latest)].head);
}

static void hear_log(struct puller_watch *watch)
{
	take_lines(container_of(watch, struct log_source, log));
}

static void drain(struct source *source)
{
	(void)source;
}

static void finish(struct source *source)
{
	struct log_source *log = container_of(source, struct log_source, source);

	take_lines(log);
	if (log->omitted)
		puller_notice(
			source->puller, log->side, NULL, IBTAP_NOTICE_LEFT_OUT,
			"the last %u lines of the kernel's log are left out, since they came too fast",
			log->omitted);
}

static void destroy(struct source *source)
{
	struct log_source *log = container_of(source, struct log_source, source);

	close(log->log.fd);
	free(log);
}

int log_source_add(struct puller *puller, enum ibtap_side side, uint64_t older_ts)
{
	int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct log_source *log;

	if (fd < 0)
		return 0;
	log = malloc(sizeof(*log));
	if (!log) {
		close(fd);
		return ibtap_no_memory();
	}
	*log = (struct log_source){
		.source = { .drain = drain, .finish = finish, .destroy = destroy },
		.log = { fd, hear_log, true },
		.side = side
	};
	puller_add_source(puller, &log->source);
	if (older_ts)
		take_older_lines(log, older_ts);
	else
		lseek(fd, 0, SEEK_END);
	/* A container may have /dev/null here, which cannot be watched and has no lines. */
	puller_watch(puller, &log->log);
	return 0;
}
