/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Storage commands that were answered with an error. */
#include "analysis/causes/candidates.h"
#include "analysis/model/addresses.h"

enum {
	RETRIES_MAX = 4096 /* failed commands that a retry may still make good */
};

/* Those of one kind, status and namespace, at one end. */
struct failed_commands {
	struct ibtap_command_record first;
	struct qp *qp;
	uint64_t ts, last_ts, count, made_good;
	uint64_t lowest_lba, highest_lba;
};

struct failures {
	LIST_OF(struct failed_commands) all;
	size_t retriable;
};

static DEFINE_STATE(failures, model);

/* The numbers are the specification's. */
static const char *nvme_meaning(uint32_t code)
{
	static const char *const meanings[] = {
		[0x001] = "the target lacks this opcode",
		[0x002] = "a field of the command is not valid",
		[0x004] = "its data could not be moved",
		[0x006] =
			"an internal error, which is how Linux's target passes on an I/O error of its disk",
		[0x007] = "it was aborted on request",
		[0x00b] = "there is no such namespace",
		[0x020] = "the namespace is write-protected",
		[0x021] = "it was interrupted",
		[0x080] = "the LBA is out of range",
		[0x081] = "the namespace is full",
		[0x082] = "the namespace is not ready",
		[0x083] = "another host holds a reservation",
		[0x181] = "the controller is busy",
		[0x182] = "the target has no such subsystem, or refuses a parameter",
		[0x184] = "the target does not allow this host",
		[0x191] = "the target wants authentication",
		[0x280] = "the medium could not be written",
		[0x281] = "the medium could not be read",
		[0x282] = "the data's guard is wrong",
		[0x283] = "the data's application tag is wrong",
		[0x284] = "the data's reference tag is wrong",
		[0x286] = "access was denied, which is how Linux's target passes on a media error",
		[0x287] = "the block was never written",
		[0x300] = "the namespace cannot be reached inside the target",
	};

	return code < ARRAY_SIZE(meanings) ? meanings[code] : NULL;
}

static uint64_t place_of(const struct ibtap_command_record *record)
{
	return hash_pair(hash_pair(record->role, record->opcode), record->nsid);
}

/* The failures that a success of this command would make good. Without `makes`, it may be NULL. */
static struct failed_commands **retry_of(struct model *model, const struct qp *qp,
					 const struct ibtap_command_record *record, bool makes)
{
	return model_state(model, OWN_KEY,
			   hash_pair(hash_pair(SCOPE(qp->owner), place_of(record)), record->lba),
			   makes ? sizeof(struct failed_commands *) : 0);
}

static void note_failure(struct model *model, struct qp *qp,
			 const struct ibtap_command_record *record)
{
	struct failures *failures = failures_of(model, model);
	uint64_t id =
		hash_pair(hash_pair(SCOPE(qp->owner), hash_ip_address(&qp->cm_peer)),
			  hash_pair(place_of(record), NVME_CODE(record->status) + record->error));
	struct failed_commands *failed =
		model_state(model, OWN_KEY, hash_bytes(id, record->operation, IBTAP_NAME_SIZE),
			    sizeof(*failed));
	struct failed_commands **retry;

	if (!failed->count++) {
		*failed = (struct failed_commands){ .first = *record,
						    .qp = keep_qp(qp),
						    .ts = model->now,
						    .count = 1,
						    .lowest_lba = record->lba };
		LIST_ADD(&model->arena, &failures->all, failed);
	}
	failed->last_ts = model->now;
	failed->lowest_lba = MIN(record->lba, failed->lowest_lba);
	failed->highest_lba = MAX(record->lba, failed->highest_lba);
	if (!record->status || record->status & NVME_DO_NOT_RETRY ||
	    failures->retriable == RETRIES_MAX)
		return;
	retry = retry_of(model, qp, record, true);
	/* A retry that fails too is still the same command. */
	failed->made_good += *retry == failed;
	failures->retriable++;
	*retry = failed;
}

void watch_command(struct model *model, const struct event *event)
{
	const struct ibtap_command_record *record = &event->record->command;
	bool has_worked = !record->status && !record->error;
	struct failed_commands **retry;
	const struct qp *peer;
	struct qp *qp;

	if (record->is_cancelled || (has_worked && !failures_of(model, model)->retriable) ||
	    !(qp = qp_find(model, device_of(model, &record->head), record->qp_num)))
		return;
	peer = mutual_peer(qp);
	/* The initiator will tell of it. */
	if (record->role == IBTAP_ROLE_NVME_TARGET && peer && peer->storage &&
	    peer->storage->has_commands)
		return;
	if (has_command_failed(record)) {
		note_failure(model, qp, record);
	} else if (has_worked && (retry = retry_of(model, qp, record, false)) && *retry) {
		(*retry)->made_good++;
		*retry = NULL;
	}
}

static char *format_status(char *text, const struct ibtap_command_record *record)
{
	const char *meaning = nvme_meaning(NVME_CODE(record->status));

	if (record->error == EACCES || record->error == ESTALE)
		return format_phrase(
			text, "%s, on a file that was open, as when its export has been withdrawn",
			ERRNO_TEXT(record->error));
	if (record->error)
		return format_phrase(text, "%s",
				     record->error == ESERVERFAULT ? "a server fault"
								   : ERRNO_TEXT(record->error));
	return format_phrase(text, "status 0x%x%s%s", NVME_CODE(record->status),
			     meaning ? ": " : "", meaning ?: "");
}

static void explain_failed(struct model *model, const struct failed_commands *failed)
{
	const struct ibtap_command_record *record = &failed->first;
	const struct qp *qp = failed->qp;
	bool is_at_target = record->role == IBTAP_ROLE_NVME_TARGET, is_nfs = record->error;
	struct finding *finding =
		raise_on_qp(model, qp, CAUSE_COMMAND_FAILED, true, failed->ts, SCOPE(failed));
	const char *operation = record->operation[0]
					? PHRASE("%.*s", IBTAP_NAME_SIZE, record->operation)
					: PHRASE("opcode 0x%x", record->opcode);
	const char *place = PHRASE(
		"%s%s",
		IBTAP_HAS(record, command, lba) ? PHRASE(" at LBA %" PRIu64, record->lba) : "",
		IBTAP_HAS(record, command, nsid) ? PHRASE(" in namespace %u", record->nsid) : "");
	const char *peer = qp->summary.peer_address ? PHRASE(" %s %s", is_at_target ? "for" : "at",
							     qp->summary.peer_address)
						    : "";

	say(finding,
	    "the %s%s failed a %s%s with %s. RDMA carried the command and its reply without fault.",
	    is_nfs ? "NFS server" : "NVMe target", peer, operation, place,
	    format_status(SCRATCH_TEXT, record));
	set_request(finding, "%s%s%s, %s 0x%x", operation,
		    record->bytes ? PHRASE(" of %s", COUNT(record->bytes, "byte")) : "", place,
		    is_nfs ? "xid" : "command id", record->id);
	set_result(
		finding, "%s",
		is_nfs ? ERRNO_TEXT(record->error)
		       : PHRASE("status 0x%x%s", record->status,
				record->status & NVME_DO_NOT_RETRY ? ", not to be retried" : ""));
	if (failed->highest_lba > failed->lowest_lba)
		add_evidence(finding, "those that failed lie between LBA %" PRIu64 " and %" PRIu64,
			     failed->lowest_lba, failed->highest_lba);
	advise(finding, "%s",
	       record->opcode == NVME_FABRICS
		       ? "Check the subsystem's NQN, and that the target offers it to this host on this port."
	       : record->error == EACCES || record->error == EPERM || record->error == ESTALE
		       ? "Check with exportfs that the server still exports this to the client, and that the file is still there with the same rights."
	       : is_nfs
		       ? "Look at the server's log, and at the file system and the disks behind the export."
		       : "Look at the target's log, and at the disk behind that namespace.");
	add_repeats(finding, failed->count - 1, failed->last_ts);
}

void explain_failed_commands(struct model *model)
{
	for_each_item(each, failures_of(model, model)->all)
		if (each->made_good < each->count)
			explain_failed(model, each);
}
