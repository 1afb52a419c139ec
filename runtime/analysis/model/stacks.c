/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Where an inspected process is: in a communication library, or in which function of its own. */
#include "analysis/model/owners.h"
#include "analysis/model/stacks.h"

enum frame_kind {
	FRAME_OWN,
	FRAME_SYSTEM,
	FRAME_LIBRARY,
	FRAME_GPU,
};

/* Of a look's threads, the one that says most about the process. */
enum interest {
	INTEREST_JOINS = 1,
	INTEREST_WORKER_BLOCKED,
	INTEREST_MAIN_IDLE, /* it waits for another thread, a signal or a descriptor */
	INTEREST_WORKER_IN_LIBRARY,
	INTEREST_MAIN_SLEEPS,
	INTEREST_WORKER,
	INTEREST_MAIN,
	INTEREST_JOB_CALL,
};

enum {
	FILES_MAX = 256
};

struct frame {
	uint64_t address;
	const char *name;
	enum frame_kind kind;
};

/* `prefixes` is a list with a space after each. */
static bool starts_with_any(const char *text, const char *prefixes)
{
	for (size_t length; *prefixes; prefixes += length + 1) {
		length = strcspn(prefixes, " ");
		if (!strncmp(text, prefixes, length))
			return true;
	}
	return false;
}

static enum frame_kind kind_of_file(const char *name)
{
	if (starts_with_any(name, "libc.so libc- ld- libpthread libm.so libm- libstdc++ libgcc [ "))
		return FRAME_SYSTEM;
	if (starts_with_any(name, "libcuda libamdhip libhsa "))
		return FRAME_GPU;
	if (strstr(name, "-rdmav") ||
	    starts_with_any(
		    name,
		    "libmpi libopen-pal libopen-rte mca_ libpmi libevent libucp. libuct libucs. libucc libhcoll "
		    "libfabric libpsm libgloo libnccl librccl libibverbs librdmacm libmlx libefa "
		    "libibtap-preload "))
		return FRAME_LIBRARY;
	return FRAME_OWN;
}

void on_module(struct model *model, const struct ibtap_module_record *record)
{
	struct activity *activity = &owner_of(model, &record->head)->activity;
	char path[IBTAP_TEXT_MAX + 1];
	struct code_file *file;

	if (!model->input->is_inspection || activity->files.count == FILES_MAX)
		return;
	snprintf(path, sizeof(path), "%.*s", (int)IBTAP_TAIL_BYTES(record), record->text);
	file = ARENA_NEW(&model->arena, struct code_file);
	*file = (struct code_file){ record->start, record->end, kind_of_file(basename(path)) };
	LIST_ADD(&model->arena, &activity->files, file);
}

/* The calls that all ranks must make together. A program may have them linked in. */
static bool is_job_call(const char *name)
{
	return starts_with_any(name, "MPI_ PMPI_ pmpi_ nccl pnccl ");
}

static struct frame read_frame(struct model *model, const struct owner *owner,
			       const struct ibtap_record *record, uint64_t address)
{
	struct frame frame = { address,
			       ibtap_reader_symbol(model->reader, model->file, record->side,
						   record->origin.pid, address, record->ts)
				       ?: "?",
			       FRAME_OWN };

	for_each_item(file, owner->activity.files)
		if (address > file->start && address <= file->end)
			frame.kind = file->kind;
	if (is_job_call(frame.name))
		frame.kind = FRAME_LIBRARY;
	return frame;
}

/* `call` is the function of the C library that the program's own code has called, or "". */
static enum interest interest_of(const char *call, bool is_main, bool is_in_library)
{
	bool sleeps = strstr(call, "sleep") || strstr(call, "yield");
	bool is_idle = strstr(call, "wait") || strstr(call, "poll") || strstr(call, "select") ||
		       strstr(call, "pause") || strstr(call, "futex") || strstr(call, "suspend") ||
		       starts_with_any(call, "libc.so syscall ");

	if (is_in_library)
		return is_main ? INTEREST_MAIN : INTEREST_WORKER_IN_LIBRARY;
	if (strstr(call, "join"))
		return INTEREST_JOINS;
	if (!is_main)
		return sleeps || is_idle ? INTEREST_WORKER_BLOCKED : INTEREST_WORKER;
	return sleeps ? INTEREST_MAIN_SLEEPS : is_idle ? INTEREST_MAIN_IDLE : INTEREST_MAIN;
}

/* Without its file and line. MPI's functions are aliases of their PMPI_ twins. */
static const char *function_name(struct model *model, const char *name)
{
	name += !strncmp(name, "PMPI_", 5);
	return arena_printf(&model->arena, "%.*s", (int)strcspn(name, " "), name);
}

/* Files are loaded at random pages, so only an address's low bits are alike in all processes. */
static uint64_t add_call_site(uint64_t id, const struct frame *frame)
{
	return hash_text(id ^ (frame->address & 0xfff), frame->name);
}

/* `own` is the innermost frame of the program's own; `inner` is what it has called, or NULL. */
static void describe(struct model *model, struct place *place, const struct frame *inner,
		     const struct frame *own, const struct frame *end)
{
	char text[1024] = "";
	size_t length = 0, shown = 0;

	if (inner && is_job_call(inner->name))
		place->call = function_name(model, inner->name);
	if (place->call || own == end)
		length = snprintf(text, sizeof(text), "%.200s", place->call ?: inner->name);
	place->function = own < end ? function_name(model, own->name) : NULL;
	/* A loop in its own code is at another line at each look. */
	if (own < end && !place->call)
		place->id = hash_text(0, place->function);
	else
		place->id = hash_bytes(1, text, length);
	for (const struct frame *frame = own; frame < end && shown < CALLERS_SHOWN; frame++) {
		if (frame->kind != FRAME_OWN || starts_with_any(frame->name, "_start "))
			continue;
		place->callers[shown] = arena_printf(&model->arena, "%.200s", frame->name);
		if (shown++ || place->call)
			place->id = add_call_site(place->id, frame);
		length += snprintf(text + length, sizeof(text) - length, "%s%.200s",
				   length ? " < " : "", frame->name);
	}
	place->text = arena_printf(&model->arena, "%s", text);
}

void on_thread_stack(struct model *model, const struct ibtap_thread_stack_record *record)
{
	struct owner *owner = owner_of(model, &record->head);
	struct activity *activity = &owner->activity;
	struct place *kept = &activity->places[record->look % STACK_LOOKS];
	struct place place = { .ts = model->now, .thread = record->thread };
	struct frame frames[IBTAP_STACK_MAX] = { 0 }, *entry = NULL, *own = frames, *end = frames;
	bool is_main = record->thread == record->head.origin.pid;
	size_t depth;
	const uint64_t *addresses = ibtap_record_tail(&record->head, &depth);

	for (; end < frames + depth; end++) {
		*end = read_frame(model, owner, &record->head, addresses[end - frames]);
		if (end->kind == FRAME_LIBRARY || end->kind == FRAME_GPU)
			own = entry = end;
	}
	while (own < end && own->kind != FRAME_OWN)
		own++;
	/* A library's own thread has no frame of the program's. */
	if (!depth || !activity->group || (own == end && !is_main))
		return;
	place.is_in_library = entry && entry->kind == FRAME_LIBRARY;
	place.is_in_gpu_call = entry && entry->kind == FRAME_GPU;
	place.interest = interest_of(own > frames ? own[-1].name : "", is_main, entry);
	if (entry && is_job_call(entry->name))
		place.interest = INTEREST_JOB_CALL;
	if (kept->ts < activity->inspected_ts)
		*kept = (struct place){ 0 };
	kept->is_in_library = place.is_in_library |= kept->is_in_library;
	kept->is_in_gpu_call = place.is_in_gpu_call |= kept->is_in_gpu_call;
	if (kept->interest < place.interest) {
		describe(model, &place, entry ?: own > frames ? own - 1 : NULL, own, end);
		*kept = place;
	}
	activity->stack_ts = model->now;
	ANNOUNCE(model, STACK, .owner = owner);
}

/* They say more than the interpreter's own frames, so they take the place of those. */
void on_python_stack(struct model *model, const struct ibtap_python_stack_record *record)
{
	struct activity *activity = &owner_of(model, &record->head)->activity;
	struct place *kept = &activity->places[record->look % STACK_LOOKS];
	struct frame frames[CALLERS_SHOWN] = { 0 }, *end = frames;
	struct frame call = { .name = kept->call };
	char *text;

	if (!kept->text || kept->ts < activity->inspected_ts || kept->thread != record->thread ||
	    !IBTAP_TAIL_BYTES(record))
		return;
	text = arena_printf(&model->arena, "%.*s", (int)IBTAP_TAIL_BYTES(record), record->text);
	while (text && end < frames + CALLERS_SHOWN)
		end++->name = strsep(&text, "\n");
	memset(kept->callers, 0, sizeof(kept->callers));
	describe(model, kept, call.name ? &call : NULL, frames, end);
}

const struct place *usual_place(const struct owner *owner, unsigned int *looks)
{
	const struct place *places = owner->activity.places, *usual = NULL;

	*looks = 0;
	for (size_t i = 0; i < STACK_LOOKS; i++) {
		unsigned int alike = 0;

		for (size_t j = 0; places[i].text && j < STACK_LOOKS; j++)
			alike += places[j].text && places[j].id == places[i].id;
		if (alike > *looks) {
			*looks = alike;
			usual = &places[i];
		}
	}
	return usual;
}

char *format_difference(char *text, const struct place *place, const struct place *other)
{
	const char *const *own = place->callers, *const *others = other->callers;
	size_t i;

	if (place->call && (!other->call || strcmp(place->call, other->call)))
		return format_phrase(text, "%s", place->call);
	for (i = 0; !place->call && i < CALLERS_SHOWN && own[i]; i++)
		if (!others[i] || strncmp(own[i], others[i], strcspn(own[i], " ") + 1))
			return format_phrase(text, "%.*s", (int)strcspn(own[i], " "), own[i]);
	/* The functions are the same, so they were called from different lines. */
	for (i = !place->call; i < CALLERS_SHOWN && own[i] && others[i]; i++)
		if (strcmp(own[i], others[i]))
			return format_phrase(text, "%s, called from %s",
					     place->call ?: place->function, own[i]);
	return format_phrase(text, "%s", place->call ?: place->function ?: place->text);
}
