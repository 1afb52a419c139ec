/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Follows the states of an NVMe-oF host's controllers, and of their paths to namespaces, in sysfs.
 */
#include "capture/inventory.h"
#include "util/files.h"
#include "util/units.h"

#define INTERVAL_NS (500 * NS_PER_MS)

enum {
	TIME_SHARE = 200 /* a host with many paths is read less often */
};

struct path_list {
	struct ibtap_nvme_path_record *at;
	size_t count, capacity;
};

struct path_source {
	struct source source;
	const char *sysfs;
	struct path_list known;
	uint64_t due;
};

static void set_text(struct ibtap_nvme_path_record *path, char *field, uint32_t bit,
		     const char *text)
{
	*stpncpy(field, text, IBTAP_NAME_SIZE - 1) = 0;
	path->head.absent &= *text ? ~bit : ~0u;
}
#define SET_TEXT(path, field, text) set_text(path, (path)->field, IBTAP_BIT(nvme_path, field), text)

/* Under multipath, the hidden disk nvme0c1n2 is controller 1's path to nvme0n2. */
static void add_path(struct path_list *paths, const char *folder, uint32_t controller,
		     const char *state)
{
	union ibtap_any_record record;
	struct ibtap_nvme_path_record *path = &record.nvme_path;
	unsigned int subsystem, number;
	bool is_multipath = sscanf(path_name(folder), "nvme%uc%*un%u", &subsystem, &number) == 2;
	char line[32];

	if (!ibtap_read_line(line, sizeof(line), "%s/nsid", folder) ||
	    MAKE_ROOM(paths->at, paths->count, paths->capacity))
		return;
	ibtap_record_init(&record, IBTAP_EVENT_nvme_path, IBTAP_SIDE_KERNEL, 0);
	strcpy(record.head.origin.owner, "nvme_rdma");
	IBTAP_SET(path, nvme_path, controller, controller);
	IBTAP_SET(path, nvme_path, nsid, strtoul(line, NULL, 10));
	IBTAP_SET(path, nvme_path, is_multipath, is_multipath);
	SET_TEXT(path, disk,
		 is_multipath ? PHRASE("nvme%un%u", subsystem, number) : path_name(folder));
	SET_TEXT(path, state, state);
	ibtap_read_line(line, sizeof(line), "%s/ana_state", folder);
	SET_TEXT(path, ana_state, line);
	paths->at[paths->count++] = *path;
}

static void add_controller(struct path_list *paths, const char *folder)
{
	struct words disks = { 0 };
	char line[32];

	if (!ibtap_read_line(line, sizeof(line), "%s/transport", folder) || strcmp(line, "rdma") ||
	    !ibtap_read_line(line, sizeof(line), "%s/state", folder))
		return;
	folder_list(folder, "nvme", &disks);
	for (size_t i = 0; i < disks.count; i++)
		add_path(paths, disks.at[i], strtoul(path_name(folder) + strlen("nvme"), NULL, 10),
			 line);
	words_free(&disks);
}

static int compare_paths(const void *left, const void *right)
{
	const struct ibtap_nvme_path_record *a = left, *b = right;

	return COMPARE(a->controller, b->controller) ?: COMPARE(a->nsid, b->nsid);
}

static const struct ibtap_nvme_path_record *find_path(const struct path_list *paths,
						      const struct ibtap_nvme_path_record *path)
{
	return paths->count ? bsearch(path, paths->at, paths->count, sizeof(*path), compare_paths)
			    : NULL;
}

static void emit_path(struct path_source *paths, struct ibtap_nvme_path_record path, uint64_t ts)
{
	path.head.ts = ts;
	puller_emit(paths->source.puller, &path.head);
}

static void read_paths(struct path_source *paths, uint64_t ts)
{
	uint64_t began = ibtap_clock(CLOCK_THREAD_CPUTIME_ID), rest;
	struct words controllers = { 0 };
	struct path_list found = { 0 };

	folder_list(paths->sysfs, "nvme", &controllers);
	for (size_t i = 0; i < controllers.count; i++)
		add_controller(&found, controllers.at[i]);
	words_free(&controllers);
	if (found.count)
		qsort(found.at, found.count, sizeof(*found.at), compare_paths);
	for (size_t i = 0; i < found.count; i++) {
		const struct ibtap_nvme_path_record *before =
			find_path(&paths->known, &found.at[i]);

		if (!before || memcmp(before, &found.at[i], sizeof(*before)))
			emit_path(paths, found.at[i], ts);
	}
	for (size_t i = 0; i < paths->known.count; i++) {
		if (find_path(&found, &paths->known.at[i]))
			continue;
		SET_TEXT(&paths->known.at[i], state, "removed");
		emit_path(paths, paths->known.at[i], ts);
	}
	free(paths->known.at);
	paths->known = found;
	rest = (ibtap_clock(CLOCK_THREAD_CPUTIME_ID) - began) * TIME_SHARE;
	paths->due = ibtap_now() + (rest > INTERVAL_NS ? rest : INTERVAL_NS);
}

static void finish(struct source *source)
{
	read_paths(container_of(source, struct path_source, source), ibtap_now());
}

static void drain(struct source *source)
{
	if (ibtap_now() >= container_of(source, struct path_source, source)->due)
		finish(source);
}

static void destroy(struct source *source)
{
	struct path_source *paths = container_of(source, struct path_source, source);

	free(paths->known.at);
	free(paths);
}

int nvme_path_source_add(struct puller *puller, const char *sysfs, uint64_t ts)
{
	struct path_source *paths = malloc(sizeof(*paths));

	if (!paths)
		return ibtap_no_memory();
	*paths = (struct path_source){
		.source = { .drain = drain, .finish = finish, .destroy = destroy }, .sysfs = sysfs
	};
	puller_add_source(puller, &paths->source);
	read_paths(paths, ts);
	return 0;
}
