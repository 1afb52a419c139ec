/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The lines that are kept of the kernel's log, and the wait for a slow command, on synthetic input.
 */
#include "capture/inventory.h"
#include "capture/slow_watch.h"
#include "lib/tap.h"

#define MS NS_PER_MS

static const char *kept_text(const char *entry)
{
	static union ibtap_any_record record;
	static char text[IBTAP_TEXT_MAX + 16];
	uint64_t logged_ns;

	if (!parse_log_entry(entry, &record, &logged_ns))
		return "";
	snprintf(text, sizeof(text), "%u %.*s", record.kernel_log.is_of_storage,
		 (int)IBTAP_TAIL_BYTES(&record.kernel_log), record.kernel_log.text);
	return text;
}

static void log_lines(void)
{
	char long_entry[4096] = "4,1,1,-;nvme";

	is_text(kept_text("4,7,900,-;nvme nvme0: timeout\n SUBSYSTEM=nvme\n"),
		"1 nvme nvme0: timeout", "a line of NVMe is kept, without its properties");
	is_text(kept_text("3,8,900,-,caller=T1;I/O error, dev nvme0n1\n"),
		"1 I/O error, dev nvme0n1", "so is the block layer's about its disk");
	is_text(kept_text("3,9,900,-;mlx5_core 0000:01:00.0: bad\n"),
		"0 mlx5_core 0000:01:00.0: bad", "and a driver's");
	is_text(kept_text("5,9,900,-;audit: type=1300 audit(1.0:1): key=secret comm=nvme\n"), "",
		"one that only mentions NVMe is not");
	is_text(kept_text("12,9,900,-;nvme nvme0: forged\n"), "", "nor one that a program wrote");
	is_text(kept_text("nvme;nvme"), "", "nor one with no header");
	memset(long_entry + strlen(long_entry), 'x', 3000);
	is(strlen(kept_text(long_entry)), 2 + IBTAP_TEXT_MAX, "a long line is cut");
}

static struct slow_watch *watch;

static void see(enum ibtap_event_type type, uint32_t id, uint64_t ms)
{
	union ibtap_any_record record;

	ibtap_record_init(&record, type, IBTAP_SIDE_KERNEL, ms * MS);
	if (type != IBTAP_EVENT_loss) {
		IBTAP_SET(&record.command, command, id, id);
		IBTAP_SET(&record.command, command, nsid, 1);
	}
	if (slow_watch_see(watch, &record.head))
		abort();
}

/* The age in ms of the command that it ends at, or 0. Then it begins anew. */
static uint64_t slow_at(uint64_t ms)
{
	const struct ibtap_command_record *slow = slow_watch_judge(watch, ms * MS);
	uint64_t age = slow ? slow->queued_ns / MS : 0;

	slow_watch_destroy(watch);
	watch = slow_watch_create(100 * MS);
	return age;
}

static void slow_commands(void)
{
	watch = slow_watch_create(100 * MS);
	see(IBTAP_EVENT_command_done, 1, 1050);
	see(IBTAP_EVENT_command_start, 1, 1000);
	is(slow_at(2000), 0, "a quick command whose end is drained first is not slow");
	see(IBTAP_EVENT_command_start, 1, 1000);
	see(IBTAP_EVENT_command_start, 1, 1160);
	see(IBTAP_EVENT_command_done, 1, 1150);
	see(IBTAP_EVENT_command_done, 1, 1170);
	is(slow_at(2000), 150, "a slow one is, though its id is used again at once");
	see(IBTAP_EVENT_command_start, 1, 1000);
	is(slow_at(1090), 0, "one with no reply is not slow before the limit");
	see(IBTAP_EVENT_command_start, 1, 1000);
	is(slow_at(1110), 110, "... and is after it");
	see(IBTAP_EVENT_command_start, 1, 1000);
	see(IBTAP_EVENT_loss, 0, 1010);
	is(slow_at(2000), 0, "... unless its end may have been lost");
	slow_watch_destroy(watch);
}

int main(void)
{
	log_lines();
	slow_commands();
	return done_testing();
}
