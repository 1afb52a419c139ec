/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Adds up what each CPU has counted for the kernel's users. See abi/counters_kernel.h. */
#include <fcntl.h>
#include <sys/mman.h>

#include "abi/kernel_users.h"
#include "abi/counters_kernel.h"
#include "abi/session.h"
#include "counters/readers.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

struct kernel_users {
	const struct ibtap_session *session;
	const struct ibtap_kernel_counters *counters;
	size_t size;
};

static bool is_sound(const struct kernel_users *users)
{
	const struct ibtap_kernel_counters *counters = users->counters;
	size_t head = IBTAP_KERNEL_COUNTERS_AT + sizeof(*counters);

	return users->size >= head && counters->magic == IBTAP_KERNEL_COUNTERS_MAGIC &&
	       counters->qp_count <= IBTAP_KERNEL_QPS_MAX &&
	       counters->cpus * ibtap_counts_per_cpu(counters->qp_count) <=
		       (users->size - head) / sizeof(*counters->counts);
}

/* The file's own size stays 0 for whoever looked it up just as it was made. */
static size_t session_size(int fd)
{
	const struct ibtap_session *session =
		mmap(NULL, sizeof(*session), PROT_READ, MAP_SHARED, fd, 0);
	size_t size;

	if (session == MAP_FAILED)
		return 0;
	size = session->size;
	munmap((void *)session, sizeof(*session));
	return size;
}

int kernel_users_open(struct kernel_users **opened, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), error;
	struct kernel_users *users;
	void *memory = MAP_FAILED;
	size_t size = fd >= 0 ? session_size(fd) : 0;

	if (size)
		memory = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	error = errno;
	if (fd >= 0)
		close(fd);
	if (memory == MAP_FAILED)
		return ibtap_fail(error, "cannot map %s: %s", path, strerror(error));
	users = malloc(sizeof(*users));
	if (!users) {
		munmap(memory, size);
		return ibtap_no_memory();
	}
	users->session = memory;
	users->counters = (void *)((char *)memory + IBTAP_KERNEL_COUNTERS_AT);
	users->size = size;
	if (!is_sound(users)) {
		kernel_users_free(users);
		return ibtap_fail(EINVAL, "the recorder does not count: build it again");
	}
	*opened = users;
	return 0;
}

bool kernel_users_ended(const struct kernel_users *users)
{
	return LOAD(users->session->state) != IBTAP_SESSION_ARMED;
}

void kernel_users_free(struct kernel_users *users)
{
	if (users)
		munmap((void *)users->session, users->size);
	free(users);
}

/* Any other may let peers write and read its memory, as every storage initiator does. */
static bool moves_all_its_bytes_itself(const char *owner)
{
	static const char *const owners[] = { "ib_core", "ib_ipoib", IBTAP_POOLED_CQS };

	for (size_t i = 0; i < ARRAY_SIZE(owners); i++)
		if (ibtap_name_is(owner, owners[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(ibtap_kernel_users); i++)
		if (ibtap_kernel_users[i].module &&
		    ibtap_name_is(owner, ibtap_kernel_users[i].module))
			return ibtap_kernel_users[i].is_target;
	return false;
}

static struct row row_of(const struct ibtap_kernel_counters *counters, enum row_level level,
			 uint32_t account, size_t index)
{
	struct row row = { .key = { .level = level, .side = IBTAP_SIDE_KERNEL } };

	memcpy(row.key.device, counters->accounts[account].device, IBTAP_NAME_SIZE);
	memcpy(row.key.name, counters->accounts[account].owner, IBTAP_NAME_SIZE);
	row.flags = moves_all_its_bytes_itself(row.key.name) ? 0 : ROW_EXPOSED;
	for (uint32_t cpu = 0; cpu < counters->cpus; cpu++) {
		const struct ibtap_kernel_counts *counts =
			&counters->counts[cpu * ibtap_counts_per_cpu(counters->qp_count) + index];

		for (int i = 0; i < IBTAP_RISING_COUNTERS; i++)
			row.counts.of[i] += __atomic_load_n(&counts->of[i], __ATOMIC_RELAXED);
		row.counts.of[IBTAP_IO_BYTES] +=
			__atomic_load_n(&counts->io_bytes, __ATOMIC_RELAXED);
	}
	return row;
}

void kernel_users_add(struct sample *sample, struct row row)
{
	sample_add(sample, &row);
	memset(row.key.device, 0, IBTAP_NAME_SIZE);
	row.key.level = ROW_OWNER;
	sample_add(sample, &row);
	row_set_name(row.key.name, ALL_KERNEL_USERS);
	row.key.level = ROW_TOTAL;
	sample_add(sample, &row);
}

static void read_qps(const struct ibtap_kernel_counters *counters, struct sample *sample)
{
	for (uint32_t i = 0; i < counters->qp_count; i++) {
		const struct ibtap_kernel_qp *qp = &counters->qps[i];
		uint64_t serial = LOAD(qp->serial);
		struct row row;

		if (!serial)
			continue;
		row = row_of(counters, ROW_QP, qp->account % IBTAP_ACCOUNTS, IBTAP_ACCOUNTS + i);
		row.key.serial = serial;
		row.key.qp_num = qp->qp_num;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (LOAD(qp->serial) == serial)
			sample_add(sample, &row);
	}
}

void kernel_users_read(const struct kernel_users *users, struct sample *sample, bool with_qps)
{
	const struct ibtap_kernel_counters *counters = users->counters;
	struct row total = {
		.key = { .level = ROW_TOTAL, .side = IBTAP_SIDE_KERNEL, .name = ALL_KERNEL_USERS }
	};
	uint32_t used = LOAD(counters->accounts_used);

	for (uint32_t i = 0; i < used && i < IBTAP_ACCOUNTS; i++) {
		struct row row = row_of(counters, ROW_DEVICE, i, i);

		/* Whose they were is not known. */
		if (!i)
			row.counts.of[IBTAP_SKIPPED] += LOAD(users->session->skipped);
		if (i || memcmp(&row.counts, &total.counts, sizeof(row.counts)))
			kernel_users_add(sample, row);
	}
	sample_add(sample, &total);
	if (with_qps)
		read_qps(counters, sample);
	sample->kernel_qps_left_out = LOAD(counters->qps_left_out);
	sample->probes_were_off = LOAD(users->session->probes_were_off);
	sample->has_kernel = true;
}
