/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Offsets in a module's private structs, from its BTF in sysfs. That file continues the kernel's
 * own: a name whose offset lies below the size of the kernel's strings is one of those.
 */
#ifndef IBTAP_KERNEL_BTF_C
#define IBTAP_KERNEL_BTF_C

#include <linux/fs.h>
#include <linux/slab.h>
#include <uapi/linux/btf.h>

#include "headers.h"

#define _IB_BTF_TYPES_MAX (16u << 20)
/* Kinds that older headers lack. */
#define _IB_BTF_DECL_TAG 17
#define _IB_BTF_ENUM64 19

struct _ib_btf_file {
	struct file *file;
	struct btf_header header;
};

struct _ib_btf {
	struct _ib_btf_file kernel, module;
};

/* Without a member's name, it asks for the struct's size. */
struct _ib_member {
	const char *type, *name;
	int *offset; /* in bytes; the result */
};

static bool _ib_btf_read(struct _ib_btf_file *btf, void *buffer, size_t size, loff_t position)
{
	char *to = buffer;

	while (size) {
		ssize_t got = kernel_read(btf->file, to, size, &position);

		if (got <= 0)
			return false;
		to += got;
		size -= got;
	}
	return true;
}

static bool _ib_btf_open(struct _ib_btf_file *btf, const char *module)
{
	char path[32 + MODULE_NAME_LEN];

	snprintf(path, sizeof(path), "/sys/kernel/btf/%s", module);
	btf->file = filp_open(path, O_RDONLY, 0);
	return !IS_ERR(btf->file) && _ib_btf_read(btf, &btf->header, sizeof(btf->header), 0) &&
	       btf->header.magic == BTF_MAGIC;
}

static void _ib_btf_close(struct _ib_btf_file *btf)
{
	if (!IS_ERR_OR_NULL(btf->file))
		filp_close(btf->file, NULL);
}

static bool _ib_btf_is_named(struct _ib_btf *btf, u32 offset, const char *name)
{
	struct _ib_btf_file *file = &btf->kernel;
	size_t size = strlen(name) + 1;
	char found[32];

	if (offset >= file->header.str_len) {
		offset -= file->header.str_len;
		file = &btf->module;
	}
	return size <= sizeof(found) &&
	       _ib_btf_read(file, found, size,
			    (loff_t)file->header.hdr_len + file->header.str_off + offset) &&
	       !memcmp(found, name, size);
}

/* Bytes that follow a type's common part, or -1 for a kind newer than this code. */
static long _ib_btf_extra_size(const struct btf_type *type)
{
	long count = BTF_INFO_VLEN(type->info);

	switch (BTF_INFO_KIND(type->info)) {
	case BTF_KIND_INT:
	case BTF_KIND_VAR:
	case _IB_BTF_DECL_TAG:
		return sizeof(u32);
	case BTF_KIND_ARRAY:
		return sizeof(struct btf_array);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return count * sizeof(struct btf_member);
	case BTF_KIND_ENUM:
		return count * sizeof(struct btf_enum);
	case _IB_BTF_ENUM64:
		return count * 3 * sizeof(u32);
	case BTF_KIND_FUNC_PROTO:
		return count * sizeof(struct btf_param);
	case BTF_KIND_DATASEC:
		return count * sizeof(struct btf_var_secinfo);
	default:
		return BTF_INFO_KIND(type->info) <= _IB_BTF_ENUM64 ? 0 : -1;
	}
}

static const struct btf_type *_ib_btf_find_struct(struct _ib_btf *btf, const char *types,
						  const char *name)
{
	const char *end = types + btf->module.header.type_len;

	while (types + sizeof(struct btf_type) <= end) {
		const struct btf_type *type = (const struct btf_type *)types;
		long extra = _ib_btf_extra_size(type);

		types += sizeof(*type) + extra;
		if (extra < 0 || types > end)
			break;
		if (BTF_INFO_KIND(type->info) == BTF_KIND_STRUCT &&
		    _ib_btf_is_named(btf, type->name_off, name))
			return type;
	}
	return NULL;
}

static bool _ib_btf_find_member(struct _ib_btf *btf, const struct btf_type *type,
				const struct _ib_member *wanted)
{
	const struct btf_member *member = (const struct btf_member *)(type + 1);
	u32 left;

	if (!wanted->name) {
		*wanted->offset = type->size;
		return true;
	}
	for (left = BTF_INFO_VLEN(type->info); left; left--, member++) {
		if (!_ib_btf_is_named(btf, member->name_off, wanted->name))
			continue;
		*wanted->offset = BTF_MEMBER_BIT_OFFSET(member->offset) / 8;
		return !BTF_MEMBER_BITFIELD_SIZE(member->offset);
	}
	return false;
}

/* Fills in the members' offsets and returns NULL, or returns the reason why not. May sleep. */
static const char *_ib_btf_offsets(const char *module, const struct _ib_member *members,
				   size_t count)
{
	const char *problem = "the module has no readable BTF in /sys/kernel/btf";
	struct _ib_btf btf = {};
	const struct btf_header *header = &btf.module.header;
	void *types = NULL;

	if (_ib_btf_open(&btf.kernel, "vmlinux") && _ib_btf_open(&btf.module, module) &&
	    header->type_len <= _IB_BTF_TYPES_MAX)
		types = kvmalloc(header->type_len, GFP_KERNEL);
	if (types && _ib_btf_read(&btf.module, types, header->type_len,
				  (loff_t)header->hdr_len + header->type_off)) {
		const struct btf_type *type = NULL;

		for (; count; count--, members++) {
			if (!type || strcmp(members->type, members[-1].type))
				type = _ib_btf_find_struct(&btf, types, members->type);
			if (!type || !_ib_btf_find_member(&btf, type, members))
				break;
		}
		problem = count ? "the module's BTF lacks a struct or member that we read" : NULL;
	}
	kvfree(types);
	_ib_btf_close(&btf.module);
	_ib_btf_close(&btf.kernel);
	return problem;
}

#endif
