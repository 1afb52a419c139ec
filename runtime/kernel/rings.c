/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The rings: a data ring and a control ring per CPU, in one area that readers map read-only. */
#ifndef IBTAP_KERNEL_RINGS_C
#define IBTAP_KERNEL_RINGS_C

#include <linux/proc_fs.h>
#include <linux/timekeeping.h>
#ifdef CONFIG_X86_64
#include <asm/tsc.h>
#endif

#define TRACEBUF_API static __maybe_unused
#include "../tracebuf/tracebuf_write.c"
#include "../abi/layout_hash.h"
#include "../abi/session.h"
#include "area.h"
#include "clock.h"

#define _IB_CONTROL_RING_MIN (64u << 10)
/* It is read after each netlink message, which lists a few hundred QPs at most. */
#define _IB_SURVEY_RING_SIZE (512u << 10)
#define _IB_CONTROL_RING_MAX (2u << 20) /* unless a buffer size is given */

static unsigned long _ib_buffer_size;
module_param_named(ibtap_buffer_size, _ib_buffer_size, ulong, 0);
static int _ib_reader_group = -1;
module_param_named(ibtap_group, _ib_reader_group, int, 0);

#define _IB_ORIGIN_BITS 6

/* See queues.h. */
struct _ib_origin_key {
	const char *module;
	u32 device;
};

struct _ib_known_origin {
	struct _ib_origin_key key;
	u64 learnt_at;		       /* the clock's period */
	bool is_wanted, is_all_wanted; /* by the filters: some of its queues, and each one */
	struct ibtap_origin origin;
};

/* Used only by its own CPU, with interrupts off. */
struct _ib_cpu {
	struct tracectx rings[2]; /* unbound on a CPU that was plugged in after the start */
	bool is_recording;
	struct _ib_clock clock;
	struct _ib_known_origin origins[1 << _IB_ORIGIN_BITS], other_origin;
	u64 skipped; /* calls that were probed, but could not be recorded */
};

static struct _ib_cpu __percpu *_ib_cpus;
static struct _ib_area _ib_area;
static struct ibtap_session *_ib_session; /* at the area's start */
static struct proc_dir_entry *_ib_export;
/* Only a recorder has it. It is written by whichever CPU runs the recorder's owner. */
static struct tracectx _ib_survey_ring;
/* If set before the start, the session has so many bytes, and no rings. */
static u64 _ib_size_without_rings;

static int _ib_export_open(struct inode *inode, struct file *file)
{
	/* Without this, root could make a shared mapping writable. */
	return file->f_mode & FMODE_WRITE ? -EACCES : 0;
}

/* The mapping holds the pages, and nothing of this module, so it may outlive us. */
static int _ib_export_mmap(struct file *file, struct vm_area_struct *area)
{
	return remap_vmalloc_range(area, _ib_session, area->vm_pgoff);
}

static const struct proc_ops _ib_export_ops = {
	.proc_open = _ib_export_open,
	.proc_mmap = _ib_export_mmap,
	.proc_lseek = noop_llseek,
};

static void _ib_free_rings(void)
{
	proc_remove(_ib_export);
	_ib_free_area(&_ib_area);
	free_percpu(_ib_cpus);
}

/* Returns the offset of the next. */
static u64 _ib_format_ring(struct tracectx *ring, struct ibtap_session_ring listed)
{
	_ib_session->rings[_ib_session->ring_count++] = listed;
	tracebuf_init(ring, (char *)_ib_session + listed.offset, listed.length);
	return listed.offset + PAGE_ALIGN(listed.length);
}

static void _ib_format_rings(u64 offset, const u32 *lengths, u32 cpus, u32 survey_length)
{
	unsigned int cpu, kind;

	for_each_present_cpu(cpu) {
		if (!cpus--)
			break;
		for (kind = IBTAP_RING_DATA; kind <= IBTAP_RING_CONTROL; kind++)
			offset = _ib_format_ring(
				&per_cpu_ptr(_ib_cpus, cpu)->rings[kind],
				(struct ibtap_session_ring){ offset, lengths[kind], kind, cpu });
	}
	if (survey_length)
		_ib_format_ring(
			&_ib_survey_ring,
			(struct ibtap_session_ring){ offset, survey_length, IBTAP_RING_SURVEY });
}

/* Rings on a host with many CPUs may take more together, if it has the memory. */
static u32 _ib_default_length(u32 cpus)
{
	u64 spare = ((u64)si_mem_available() << PAGE_SHIFT) / 8;
	u64 total = max_t(u64, IBTAP_RINGS_DEFAULT_TOTAL,
			  min_t(u64, (u64)cpus * IBTAP_RINGS_PER_CPU, spare));

	/* A control ring is an eighth of a data ring. */
	return clamp_t(u64, div_u64(total, cpus * 9) * 8 & PAGE_MASK, IBTAP_RING_MIN,
		       IBTAP_RING_DEFAULT);
}

static int _ib_allocate_rings(bool with_survey)
{
	u32 cpus = num_present_cpus(), lengths[2];
	u32 survey_length = with_survey ? _IB_SURVEY_RING_SIZE : 0;
	u64 header = PAGE_ALIGN(struct_size(_ib_session, rings, 2 * cpus + 1));
	u64 size, per_cpu;

	if (_ib_buffer_size &&
	    (_ib_buffer_size < IBTAP_RING_MIN || _ib_buffer_size > IBTAP_RING_MAX)) {
		_stp_error("ibtap: a buffer size of %lu is not between %u and %u bytes",
			   _ib_buffer_size, IBTAP_RING_MIN, IBTAP_RING_MAX);
		return -EINVAL;
	}
	lengths[IBTAP_RING_DATA] = ALIGN(_ib_buffer_size, 8) ?: _ib_default_length(cpus);
	lengths[IBTAP_RING_CONTROL] =
		clamp(ALIGN(lengths[IBTAP_RING_DATA] / 8, 8), _IB_CONTROL_RING_MIN,
		      _ib_buffer_size ? IBTAP_RING_MAX : _IB_CONTROL_RING_MAX);
	per_cpu = _ib_size_without_rings ? 0 : PAGE_ALIGN(lengths[0]) + PAGE_ALIGN(lengths[1]);
	size = _ib_size_without_rings ?: header + cpus * per_cpu + survey_length;

	/* Asking for more would wake the OOM killer. */
	if (size >> PAGE_SHIFT > si_mem_available() / 2) {
		_stp_error(
			"ibtap: rings for %u CPUs need %llu MiB, over half of the available memory: "
			"choose a smaller buffer size",
			cpus, size >> 20);
		return -ENOMEM;
	}
	_ib_cpus = alloc_percpu(struct _ib_cpu);
	if (!_ib_cpus || !_ib_allocate_area(&_ib_area, size, header, per_cpu)) {
		_stp_error("ibtap: cannot allocate %llu MiB for the rings", size >> 20);
		return -ENOMEM;
	}
	_ib_session = _ib_area.start;
	_ib_session->magic = IBTAP_SESSION_MAGIC;
	_ib_session->version = IBTAP_SESSION_VERSION;
	_ib_session->layout_hash = ibtap_layout_hash();
	_ib_session->size = size;
	if (!_ib_size_without_rings)
		_ib_format_rings(header, lengths, cpus, survey_length);
	return 0;
}

static int _ib_export_rings(void)
{
	char name[sizeof(IBTAP_SESSION_PREFIX) + MODULE_NAME_LEN];
	bool shared = _ib_reader_group != -1;

	snprintf(name, sizeof(name), IBTAP_SESSION_PREFIX "%s", THIS_MODULE->name);
	_ib_export = proc_create(name, shared ? 0440 : 0400, NULL, &_ib_export_ops);
	if (!_ib_export) {
		_stp_error("ibtap: cannot create /proc/%s", name);
		return -ENOMEM;
	}
	proc_set_size(_ib_export, _ib_session->size);
	if (shared)
		proc_set_user(_ib_export, GLOBAL_ROOT_UID, KGIDT_INIT(_ib_reader_group));
	return 0;
}

#endif
