/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The outside of a process's control block, through /proc/PID/mem. */
#include "capture/user/control_block.h"

#include <fcntl.h>

#include "util/files.h"
#include "util/process.h"
#include "util/units.h"

enum {
	DATA_MAX = 1 << 20, /* of the library */
	LISTINGS_MAX = 1 << 20,
	DESCRIPTORS_MAX = 4096, /* that are looked at */
};

#define DEVICE_FILE "/dev/infiniband/uverbs"

int read_mappings(uint32_t pid, struct mappings *mappings)
{
	FILE *maps = fopen(PHRASE("/proc/%u/maps", pid), "re");
	char line[PATH_MAX], rights[5];
	uint64_t start, end;

	*mappings = (struct mappings){ 0 };
	if (!maps && errno == ENOENT)
		return ibtap_fail(ESRCH, "does not exist");
	if (!maps)
		return ibtap_fail(errno, "may not be read by this user; use sudo");
	while (fgets(line, sizeof(line), maps)) {
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s", &start, &end, rights) != 3)
			continue;
		if (!mappings->device && strstr(line, DEVICE_FILE))
			mappings->device = start;
		if (!mappings->data && rights[1] == 'w' && strstr(line, "/" IBTAP_PRELOAD_FILE)) {
			mappings->data = start;
			mappings->data_end = end;
		}
	}
	fclose(maps);
	return 0;
}

bool uses_rdma_itself(uint32_t pid)
{
	struct mappings own, parents = { 0 };
	struct process_status status;

	if (read_mappings(pid, &own) || !own.device || !process_read_status(pid, &status))
		return false;
	read_mappings(status.parent, &parents);
	return own.device != parents.device;
}

/* libibverbs sets this flag. A descriptor that was duplicated or received mostly lacks it. */
static bool closes_on_exec(uint32_t pid, const char *descriptor)
{
	char *info = file_read(PHRASE("/proc/%u/fdinfo/%s", pid, descriptor), NULL);
	const char *flags = info ? strstr(info, "flags:") : NULL;
	bool closes = flags && strtoul(flags + strlen("flags:"), NULL, 8) & O_CLOEXEC;

	free(info);
	return closes;
}

unsigned int count_open_devices(uint32_t pid)
{
	DIR *folder = opendir(PHRASE("/proc/%u/fd", pid));
	const struct dirent *entry;
	unsigned int count = 0;

	for (int i = 0; folder && i < DESCRIPTORS_MAX && (entry = readdir(folder)); i++) {
		char path[64] = "";

		if (readlinkat(dirfd(folder), entry->d_name, path, sizeof(path) - 1) > 0 &&
		    strstr(path, DEVICE_FILE))
			count += closes_on_exec(pid, entry->d_name);
	}
	if (folder)
		closedir(folder);
	return count;
}

static bool search(struct control_block *block, const struct mappings *mappings)
{
	uint64_t size = mappings->data_end - mappings->data;
	uint64_t *words = size <= DATA_MAX ? malloc(size) : NULL;

	if (words && file_read_at(block->memory, words, mappings->data, size))
		for (size_t i = 0; !block->address && i + 1 < size / 8; i++)
			if (words[i] == IBTAP_CONTROL_BLOCK_MAGIC &&
			    words[i + 1] == mappings->data + 8 * i)
				block->address = words[i + 1];
	free(words);
	return block->address;
}

bool control_block_reread(struct control_block *block)
{
	return file_read_at(block->memory, &block->content, block->address,
			    sizeof(block->content)) &&
	       block->content.magic == IBTAP_CONTROL_BLOCK_MAGIC &&
	       (uintptr_t)block->content.self == block->address;
}

int control_block_open(struct control_block *block, uint32_t pid, int mode)
{
	struct mappings mappings;
	int error = read_mappings(pid, &mappings);

	*block = (struct control_block){ .memory = -1 };
	if (error)
		return error;
	if (!mappings.data)
		return ibtap_fail(ENOENT, "was not started with " IBTAP_PRELOAD_FILE " preloaded");
	block->memory = open(PHRASE("/proc/%u/mem", pid), mode | O_CLOEXEC);
	if (block->memory < 0)
		return ibtap_fail(
			errno,
			"keeps its memory from this user; use sudo, or set kernel.yama.ptrace_scope to 0");
	if (search(block, &mappings) && control_block_reread(block) &&
	    block->content.version == IBTAP_HANDOVER_VERSION &&
	    block->content.layout_hash == ibtap_layout_hash())
		return 0;
	control_block_close(block);
	return ibtap_fail(EPROTO, "has another version of the library, or is still starting");
}

void control_block_close(struct control_block *block)
{
	if (block->memory >= 0)
		close(block->memory);
	block->memory = -1;
}

/* The process may be opening and closing devices, so only the closes before the count are taken. */
bool control_block_misses_a_device(struct control_block *block, uint32_t pid)
{
	uint32_t closes = block->content.closes, count = count_open_devices(pid);
	bool has_device = !block->content.opens && uses_rdma_itself(pid);

	return control_block_reread(block) &&
	       (count > block->content.opens - closes || (has_device && !block->content.opens));
}

static bool copy_record(union ibtap_any_record *copy, const struct ibtap_record *head, size_t room,
			uint8_t type)
{
	if (head->size != ibtap_size_rules[type].fixed || head->size > room)
		return false;
	memcpy(copy, head, head->size);
	copy->head.type = type;
	return true;
}

static void give_listing(const struct ibtap_listing *listing,
			 void (*take)(void *data, union ibtap_any_record *record), void *data)
{
	const struct ibtap_record *made = &listing->existing.head;
	bool is_qp = made->type == IBTAP_EVENT_qp_existing;
	union ibtap_any_record record;

	if ((!is_qp && made->type != IBTAP_EVENT_cq_existing &&
	     made->type != IBTAP_EVENT_srq_existing) ||
	    !copy_record(&record, made, sizeof(listing->existing), made->type))
		return;
	take(data, &record);
	if (is_qp && IBTAP_HAS(&listing->existing.qp, qp, qp_num) &&
	    copy_record(&record, &listing->settings.head, sizeof(listing->settings),
			IBTAP_EVENT_qp_settings)) {
		record.head.origin = made->origin;
		IBTAP_SET(&record.qp_change, qp_change, qp_num, listing->existing.qp.qp_num);
		take(data, &record);
	}
	if (listing->clock_khz) {
		ibtap_record_init(&record, IBTAP_EVENT_card_clock, IBTAP_SIDE_USER, 0);
		record.head.origin = made->origin;
		IBTAP_SET(&record.card_clock, card_clock, khz, listing->clock_khz);
		take(data, &record);
	}
	if (copy_record(&record, &listing->direct.head, sizeof(listing->direct),
			is_qp ? IBTAP_EVENT_direct_qp : IBTAP_EVENT_direct_cq))
		take(data, &record);
}

/* The process may be changing it, so it counts only if it reads the same twice. */
static bool read_listing(const struct control_block *block, struct ibtap_listing *listing,
			 uint64_t address)
{
	struct ibtap_listing again;

	for (int tries = 0; tries < 4; tries++)
		if (file_read_at(block->memory, listing, address, sizeof(*listing)) &&
		    file_read_at(block->memory, &again, address, sizeof(again)) &&
		    !memcmp(listing, &again, sizeof(again)))
			return true;
	return false;
}

/* A QP's record names its CQs and its SRQ, so those come in a first round. */
bool control_block_list(const struct control_block *block, uint32_t own_pid,
			void (*take)(void *data, union ibtap_any_record *record), void *data)
{
	for (int wants_qps = 0; wants_qps < 2; wants_qps++) {
		struct ibtap_listing listing = { .next = block->content.listings };

		for (size_t count = 0; listing.next; count++) {
			const struct ibtap_record *made = &listing.existing.head;

			if (count == LISTINGS_MAX ||
			    !read_listing(block, &listing, (uintptr_t)listing.next))
				return false;
			if (made->origin.pid == own_pid &&
			    (made->type == IBTAP_EVENT_qp_existing) == wants_qps)
				give_listing(&listing, take, data);
		}
	}
	return true;
}

#define WRITE(block, member)                                                                \
	(pwrite((block)->memory, &(block)->content.member, sizeof((block)->content.member), \
		(block)->address + offsetof(struct ibtap_control_block, member)) ==         \
	 sizeof((block)->content.member))

int control_block_invite(struct control_block *block, const struct ibtap_invitation *invitation)
{
	struct ibtap_control_block *content = &block->content;
	bool is_written;

	content->serial = 0;
	content->serials = content->serials + 1 ?: 1;
	content->invitation = *invitation;
	is_written = WRITE(block, serial) && WRITE(block, serials) && WRITE(block, invitation);
	content->serial = content->serials;
	content->wants_records = true;
	if (is_written && WRITE(block, serial) && WRITE(block, wants_records))
		return 0;
	return ibtap_fail(errno, "cannot be told to begin: %m");
}

bool control_block_dismiss(struct control_block *block, const char *secret)
{
	struct ibtap_control_block *content = &block->content;

	if (!control_block_reread(block) ||
	    memcmp(content->invitation.secret, secret, IBTAP_SECRET_SIZE))
		return false;
	content->serial = 0;
	content->wants_records = content->needs_records;
	return WRITE(block, serial) && WRITE(block, wants_records);
}
