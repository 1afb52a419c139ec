/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Follows an I/O across its tries and paths. The block layer and the RPC client keep an I/O's start
 * when they send it again. NVMe's multipath does not: it makes a new request of the same blocks.
 */
#include "analysis/model/addresses.h"
#include "analysis/model/command_times.h"
#include "analysis/model/command_turns.h"
#include "analysis/model/objects.h"
#include "analysis/model/retries.h"

enum {
	GIVEN_UP_MAX = 1 << 16
};

static struct volume *volume_named(struct model *model, const struct host *host, uint64_t name)
{
	struct volume *volume = hash_get(&model->commands.volumes, SCOPE(host), name);

	if (!volume) {
		volume = ARENA_NEW(&model->arena, struct volume);
		hash_put(&model->arena, &model->commands.volumes, SCOPE(host), name, volume);
	}
	return volume;
}

static struct nvme_path *find_path(const struct model *model, const struct host *host,
				   uint32_t controller, uint32_t nsid)
{
	return hash_get(&model->commands.paths, SCOPE(host), (uint64_t)controller << 32 | nsid);
}

static struct nvme_path *add_path(struct model *model, const struct host *host,
				  const struct ibtap_nvme_path_record *record)
{
	struct nvme_path *path = ARENA_NEW(&model->arena, struct nvme_path);
	const char *disk = keep_name(model, record->disk);

	path->summary = (struct path_summary){ .host = &host->summary,
					       .disk = disk,
					       .controller = record->controller,
					       .nsid = record->nsid,
					       .is_multipath = record->is_multipath };
	path->volume = volume_named(model, host, hash_text(0, disk));
	LIST_ADD(&model->arena, &path->volume->paths, path);
	LIST_ADD(&model->arena, &model->result.paths, &path->summary);
	hash_put(&model->arena, &model->commands.paths, SCOPE(host),
		 (uint64_t)record->controller << 32 | record->nsid, path);
	return path;
}

/* What was held back has failed. */
static void end_hold(struct volume *volume)
{
	volume->held_ts = 0;
	volume->resumed_ts = 1;
}

static bool is_usable(const struct path_summary *path)
{
	return !strcmp(path->state, "live") &&
	       (!path->ana_state || strstr(path->ana_state, "optimized"));
}

/* Multipath holds I/O back while no path is usable, and fails it once none is left. */
static void follow_volume(const struct model *model, struct volume *volume)
{
	bool has_usable = false, has_any = false;

	for_each_item(path, volume->paths) {
		has_usable |= is_usable(&path->summary);
		has_any |= !!strcmp(path->summary.state, "removed");
	}
	volume->usable_ts = has_usable ? volume->usable_ts ?: model->now : 0;
	if (!has_any)
		end_hold(volume);
}

void on_nvme_path(struct model *model, const struct ibtap_nvme_path_record *record)
{
	const struct host *host = model->input->host;
	struct nvme_path *path = find_path(model, host, record->controller, record->nsid);
	struct path_summary *summary;

	if (!path || strncmp(path->summary.disk, record->disk, IBTAP_NAME_SIZE))
		path = add_path(model, host, record);
	summary = &path->summary;
	summary->state = keep_name(model, record->state);
	summary->ana_state = IBTAP_HAS(record, nvme_path, ana_state)
				     ? keep_name(model, record->ana_state)
				     : NULL;
	summary->first_ana_state = summary->first_ana_state ?: summary->ana_state;
	follow_volume(model, path->volume);
}

void note_held_io(struct model *model, struct host *host, const char *disk, bool has_failed)
{
	struct volume *volume = hash_get(&model->commands.volumes, SCOPE(host), hash_text(0, disk));

	if (volume && has_failed)
		end_hold(volume);
	/* The tries that were given up are held back too, and have waited longer. */
	else if (volume && !volume->held_ts && (!volume->awaited_retries || volume->resumed_ts))
		volume->held_ts = model->now;
}

/* The line in the log may be read after a brief hold is over. The paths' states show a long one. */
static bool has_held_until_now(const struct model *model, const struct volume *volume)
{
	return volume->held_ts &&
	       (!volume->usable_ts || (volume->usable_ts > volume->held_ts &&
				       volume->usable_ts + NOTICE_DELAY_NS > model->now));
}

static void forget_try(struct model *model, struct command *given_up)
{
	struct commands *all = &model->commands;

	TAILQ_REMOVE(&all->given_up, given_up, link);
	all->given_up_count--;
	hash_remove(&all->retries, SCOPE(given_up->volume), given_up->io);
	given_up->volume->awaited_retries--;
	command_release(model, given_up);
}

static void settle_try(struct model *model, struct command *given_up)
{
	if (given_up->facts.is_cancelled || given_up->facts.is_outstanding)
		rank_command(model, &given_up->facts);
	forget_try(model, given_up);
}

static void continue_io(struct model *model, struct command *command, struct command *earlier)
{
	struct path_summary *left = earlier->path ? &earlier->path->summary : NULL;

	((struct command_summary *)earlier->facts.kind)->retried++;
	command->facts.ts = MIN(earlier->facts.ts, command->facts.ts);
	command->facts.retries = earlier->facts.retries + 1;
	command->first_qp = earlier->first_qp ?: earlier->qp;
	if (left && command->path != earlier->path) {
		left->failovers++;
		left->longest_failover =
			MAX(left->longest_failover,
			    elapsed(earlier->posted_ts ?: earlier->facts.ts, model->now));
	}
	forget_try(model, earlier);
}

/*
 * A request that is younger than the earlier try is the application's next one, except under
 * multipath. That sends what it has held back as soon as it sends anything.
 */
static bool is_retry(const struct model *model, const struct command *command,
		     const struct command *earlier)
{
	return command->facts.ts < earlier->facts.ts + earlier->facts.latency ||
	       ((!command->path || command->path->summary.is_multipath) &&
		model->now - command->volume->resumed_ts < COMMAND_STALL_NS);
}

void join_tries(struct model *model, struct command *command, uint32_t opcode)
{
	const struct qp *qp = command->qp;
	const struct slow_command *facts = &command->facts;
	bool is_nvme = qp->storage->user->is_nvme;
	struct command *earlier;
	struct volume *volume;

	if (is_nvme && facts->nsid == UNKNOWN)
		return;
	command->path = find_path(model, qp->device->host, qp->storage->controller, facts->nsid);
	volume = command->volume =
		command->path ? command->path->volume
			      : volume_named(model, qp->device->host,
					     hash_pair(hash_ip_address(&qp->cm_peer), facts->nsid));
	command->io = is_nvme ? hash_pair(opcode, facts->lba) : facts->id;
	volume->started_ts = model->now;
	volume->resumed_ts = volume->resumed_ts ?: model->now;
	earlier = volume->awaited_retries
			  ? hash_get(&model->commands.retries, SCOPE(volume), command->io)
			  : NULL;
	if (earlier && is_retry(model, command, earlier))
		continue_io(model, command, earlier);
	else if (earlier)
		settle_try(model, earlier);
	else if (has_held_until_now(model, volume))
		command->facts.ts = MIN(volume->held_ts, facts->ts);
	volume->held_ts = 0;
}

bool await_retry(struct model *model, const struct command *command)
{
	struct commands *all = &model->commands;
	struct command *copy;

	if (!command->volume || hash_get(&all->retries, SCOPE(command->volume), command->io))
		return false;
	if (all->given_up_count == GIVEN_UP_MAX)
		settle_try(model, TAILQ_FIRST(&all->given_up));
	copy = ARENA_NEW(&model->arena, struct command);
	*copy = *command;
	keep_qp(copy->qp);
	TAILQ_INSERT_TAIL(&all->given_up, copy, link);
	all->given_up_count++;
	copy->volume->awaited_retries++;
	copy->volume->resumed_ts = 0;
	hash_put(&model->arena, &all->retries, SCOPE(copy->volume), copy->io, copy);
	return true;
}

/* The RPC client holds its calls back until it has a connection. */
static bool holds_io_back(const struct command *command)
{
	return command->path ? command->path->summary.is_multipath && !command->volume->usable_ts
			     : !command->qp->storage->user->is_nvme;
}

/* No request has been made of it, so nothing but its wait is known. */
static void add_unsent(struct model *model, struct nvme_path *path, struct qp *qp)
{
	await_retry(model, &(struct command){ .qp = qp,
					      .volume = path->volume,
					      .path = path,
					      .facts = { .kind = command_kind(model, qp, "I/O"),
							 .qp = &qp->summary,
							 .ts = path->volume->held_ts,
							 .in_host = NO_TIME,
							 .in_fabric = NO_TIME,
							 .in_target = NO_TIME,
							 .id = UNKNOWN,
							 .nsid = path->summary.nsid } });
	path->volume->held_ts = 0;
}

static void finish_path(struct model *model, struct nvme_path *path)
{
	struct path_summary *summary = &path->summary;
	struct qp *qp = hash_get(&model->commands.controllers,
				 SCOPE(container_of(summary->host, struct host, summary)),
				 summary->controller);

	summary->is_one_of_several = path->volume->paths.count > 1 && path->volume->started_ts;
	summary->address = qp ? qp->summary.peer_address : NULL;
	if (qp && path->volume->held_ts && !path->volume->usable_ts)
		add_unsent(model, path, qp);
}

static int compare_paths(const void *left, const void *right)
{
	const struct path_summary *a = LIST_ITEM(path_summary, left),
				  *b = LIST_ITEM(path_summary, right);

	return strcmp(a->host->name, b->host->name) ?: strverscmp(a->disk, b->disk) ?: COMPARE(a->controller, b->controller);
}

/* If the volume has had a command since, the I/O has most likely gone on in another shape. */
static bool is_still_held(const struct command *given_up)
{
	const struct owner *owner = given_up->qp->owner;
	uint64_t left_ts = given_up->facts.ts + given_up->facts.latency;

	return given_up->volume->started_ts < left_ts && !given_up->volume->resumed_ts &&
	       holds_io_back(given_up) && was_visible(owner, REQUESTS, left_ts, sight_end(owner));
}

void finish_retries(struct model *model)
{
	for_each_item(path, model->result.paths)
		finish_path(model, container_of(path, struct nvme_path, summary));
	LIST_SORT(model->result.paths, compare_paths);
	for (struct command *given_up; (given_up = TAILQ_FIRST(&model->commands.given_up));) {
		struct slow_command *facts = &given_up->facts;

		if (is_still_held(given_up)) {
			facts->is_cancelled = facts->has_failed = false;
			facts->is_outstanding = true;
			facts->latency = elapsed(facts->ts, sight_end(given_up->qp->owner));
			given_up->turn = COMMAND_HELD;
			count_unanswered(facts);
			end_turns(model, given_up);
		}
		settle_try(model, given_up);
	}
}
