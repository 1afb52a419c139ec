/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The file and the range that an NFS call is about, read from the call as it is on the wire. That
 * is the same at both ends, and in every kernel. The numbers are those of RFCs 5531, 1813 and 8881.
 */
#ifndef IBTAP_KERNEL_NFS_ARGUMENTS_H
#define IBTAP_KERNEL_NFS_ARGUMENTS_H

#include <linux/nfs_fs.h>
#include <linux/sunrpc/svc.h>

#include "peek.h"

#define _IB_NFS_PROGRAM 100003
#define _IB_RPCSEC_GSS 6
#define _IB_GSS_INTEGRITY 2
#define _IB_GSS_PRIVACY 3
#define _IB_NFS4_READ_PLUS 68

struct _ib_nfs_arguments {
	const void *handle;
	u32 handle_size; /* 0 if the call names no file */
	/* For a read, a write or a commit; otherwise NULL, -1 and 0. A commit has no count. */
	const char *operation;
	s64 offset;
	u32 count;
};

struct _ib_xdr {
	const __be32 *next;
	size_t left; /* words; 0 after any failure */
};

static const __be32 *_ib_skip_words(struct _ib_xdr *xdr, size_t count)
{
	const __be32 *start = count <= xdr->left ? xdr->next : NULL;

	xdr->next += start ? count : 0;
	xdr->left = start ? xdr->left - count : 0;
	return start;
}

/* U32_MAX after any failure. */
static u32 _ib_take_word(struct _ib_xdr *xdr)
{
	const __be32 *word = _ib_skip_words(xdr, 1);

	_IB_CHECK(word);
	return be32_to_cpu(_IB_LOAD(*word));
fault:
	xdr->left = 0;
	return U32_MAX;
}

/* Bytes with their length before them. */
static struct _ib_xdr _ib_take_opaque(struct _ib_xdr *xdr, u32 *size)
{
	u32 length = _ib_take_word(xdr);
	size_t words = DIV_ROUND_UP((size_t)length, 4);
	const __be32 *start = _ib_skip_words(xdr, words);

	if (size)
		*size = start ? length : 0;
	return (struct _ib_xdr){ start, start ? words : 0 };
}

static void _ib_take_range(struct _ib_nfs_arguments *to, struct _ib_xdr *xdr, const char *operation)
{
	u64 high = _ib_take_word(xdr), low = _ib_take_word(xdr);

	if (!xdr->left)
		return;
	to->operation = operation;
	to->offset = high << 32 | low;
}

static void _ib_take_count(struct _ib_nfs_arguments *to, struct _ib_xdr *xdr)
{
	to->count = xdr->left ? _ib_take_word(xdr) : 0;
}

/* Every procedure but NULL begins with a handle. */
static void _ib_take_nfs3(struct _ib_nfs_arguments *to, struct _ib_xdr *xdr, u32 procedure)
{
	to->handle = _ib_take_opaque(xdr, &to->handle_size).next;
	if (procedure == NFS3PROC_COMMIT)
		_ib_take_range(to, xdr, "COMMIT");
	if (procedure != NFS3PROC_READ && procedure != NFS3PROC_WRITE)
		return;
	_ib_take_range(to, xdr, procedure == NFS3PROC_READ ? "READ" : "WRITE");
	_ib_take_count(to, xdr);
}

/* A client's compound is SEQUENCE, if it has sessions, then PUTFH, and then what it is for. */
static void _ib_take_nfs4(struct _ib_nfs_arguments *to, struct _ib_xdr *xdr)
{
	u32 operation;

	/* The tag, the minor version and the number of operations. */
	_ib_take_opaque(xdr, NULL);
	_ib_skip_words(xdr, 2);
	operation = _ib_take_word(xdr);
	if (operation == OP_SEQUENCE && _ib_skip_words(xdr, 8))
		operation = _ib_take_word(xdr);
	if (operation != OP_PUTFH)
		return;
	to->handle = _ib_take_opaque(xdr, &to->handle_size).next;
	operation = _ib_take_word(xdr);
	if (operation == OP_COMMIT)
		_ib_take_range(to, xdr, "COMMIT");
	if (operation != OP_READ && operation != _IB_NFS4_READ_PLUS && operation != OP_WRITE)
		return;
	_ib_skip_words(xdr, NFS4_STATEID_SIZE / 4);
	_ib_take_range(to, xdr,
		       operation == OP_WRITE  ? "WRITE"
		       : operation == OP_READ ? "READ"
					      : "READ_PLUS");
	/* A write first says how stable it must be. */
	_ib_skip_words(xdr, operation == OP_WRITE);
	_ib_take_count(to, xdr);
}

static void _ib_take_arguments(struct _ib_nfs_arguments *to, struct _ib_xdr *xdr, u32 program,
			       u32 version, u32 procedure)
{
	if (program == _IB_NFS_PROGRAM && procedure && version == 3)
		_ib_take_nfs3(to, xdr, procedure);
	else if (program == _IB_NFS_PROGRAM && procedure && version == 4)
		_ib_take_nfs4(to, xdr);
}

/* From the start of an RPC call. Encrypted arguments stay unknown. */
static void _ib_take_call(struct _ib_nfs_arguments *to, struct _ib_xdr *xdr)
{
	u32 program, version, procedure, flavor, protection = 0;
	struct _ib_xdr credential;

	/* The xid, the direction and the version of RPC. */
	_ib_skip_words(xdr, 3);
	program = _ib_take_word(xdr);
	version = _ib_take_word(xdr);
	procedure = _ib_take_word(xdr);
	flavor = _ib_take_word(xdr);
	credential = _ib_take_opaque(xdr, NULL);
	/* The verifier. */
	_ib_skip_words(xdr, 1);
	_ib_take_opaque(xdr, NULL);
	if (flavor == _IB_RPCSEC_GSS && _ib_skip_words(&credential, 3))
		protection = _ib_take_word(&credential);
	/* A length and a sequence number. */
	if (protection == _IB_GSS_INTEGRITY)
		_ib_skip_words(xdr, 2);
	if (protection != _IB_GSS_PRIVACY)
		_ib_take_arguments(to, xdr, program, version, procedure);
}

static struct _ib_xdr _ib_begin_xdr(struct _ib_nfs_arguments *to, const struct xdr_buf *buffer)
{
	struct kvec head;

	*to = (struct _ib_nfs_arguments){ .offset = -1 };
	if (!_ib_peek(&head, buffer->head, sizeof(head)))
		return (struct _ib_xdr){};
	return (struct _ib_xdr){ head.iov_base, head.iov_len / 4 };
}

static __maybe_unused void _ib_read_sent_arguments(struct _ib_nfs_arguments *to,
						   const struct rpc_rqst *call)
{
	struct _ib_xdr xdr = _ib_begin_xdr(to, &call->rq_snd_buf);

	_ib_take_call(to, &xdr);
}

/* Before Linux 6.3 the server moves its buffer's start past the header. */
static void _ib_read_served_arguments(struct _ib_nfs_arguments *to, const struct svc_rqst *call)
{
	struct _ib_xdr xdr = _ib_begin_xdr(to, &call->rq_arg), start = xdr;

	if (_ib_take_word(&start) == be32_to_cpu(_IB_GET(call, rq_xid)) &&
	    _ib_take_word(&start) == RPC_CALL && _ib_take_word(&start) == RPC_VERSION)
		_ib_take_call(to, &xdr);
	else
		_ib_take_arguments(to, &xdr, _IB_LOAD(call->rq_prog), _IB_LOAD(call->rq_vers),
				   _IB_LOAD(call->rq_proc));
fault:
	return;
}

#endif
