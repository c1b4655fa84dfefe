// SPDX-License-Identifier: BSD-3-Clause
#include "flow/context.h"

#include <lzma.h>
#include <stdlib.h>
#include <string.h>

/* A 32-bit kernel keeps the address space's ID below the thread's. */
#define ARM_ASID_BITS 8

/* The key is all of the context up to its space. */
struct context_entry {
	uint8_t key[offsetof(struct context, space)];
	struct context *context;
};

struct first_source {
	const void *input;
	const struct tcs_source *source;
};

struct command_entry {
	uint64_t digest;
	const char *text;
};

void tcsi_contexts_init(struct contexts *contexts, struct code *code,
			const struct selection *selection)
{
	*contexts = (struct contexts){
		.code = code,
		.selection = selection,
		.table = { .key_size = offsetof(struct context, space),
			   .entry_size = sizeof(struct context_entry) },
		.commands = TABLE_OF(struct command_entry, uint64_t),
		.first_sources = TABLE_OF(struct first_source, const void *),
	};
}

void tcsi_contexts_borrow(struct contexts *contexts, struct contexts *owner, struct gate *gate)
{
	tcsi_contexts_init(contexts, owner->code, owner->selection);
	contexts->owner = owner;
	contexts->gate = gate;
	contexts->sought = TABLE_OF(struct sought_entry, const void *);
}

void tcsi_contexts_clear(struct contexts *contexts)
{
	for (size_t i = 0; !contexts->owner && i < contexts->table.count; i++)
		free(((struct context_entry *)table_entry(&contexts->table, i))->context);
	tcsi_table_clear(&contexts->table);
	tcsi_table_clear(&contexts->commands);
	tcsi_table_clear(&contexts->first_sources);
	tcsi_table_clear(&contexts->sought);
	contexts->anonymous = contexts->merges_counts = false;
}

const char *tcsi_contexts_sought(struct contexts *contexts, const struct wanted_code *wanted)
{
	struct sought_entry *entry;
	const char *text;

	if (!contexts->owner)
		return tcsi_code_sought(contexts->code, wanted);
	entry = tcsi_table_find(&contexts->sought, &wanted);
	if (entry || !tcsi_gate_enter(contexts->gate))
		return entry ? entry->text : NULL;
	text = tcsi_code_sought(contexts->code, wanted);
	tcsi_gate_leave(contexts->gate);
	entry = tcsi_table_get(&contexts->sought, &wanted);
	if (entry)
		entry->text = text;
	return text;
}

const char *tcsi_contexts_command(struct contexts *contexts, const char *command)
{
	uint64_t digest = command ? lzma_crc64((const uint8_t *)command, strlen(command), 0) : 0;
	struct command_entry *entry = command ? tcsi_table_get(&contexts->commands, &digest) : NULL;

	if (entry && !entry->text)
		entry->text = command;
	return entry && !strcmp(entry->text, command) ? entry->text : command;
}

static int64_t recorded_thread(const struct source *source, const struct processor_state *state,
			       const struct moment *moment, uint64_t *until)
{
	const struct recording *recording = source->index->buffer->recording;

	if (moment->fragment && moment->fragment->tid >= 0)
		return moment->fragment->tid;
	if (source_has_el2_thread_ids(source) && state->vmid >= 0)
		return state->vmid;
	if (state->context_id >= 0)
		return tcsi_recording_hints(recording)->machine == IMAGE_MACHINE_ARM
			       ? state->context_id >> ARM_ASID_BITS
			       : state->context_id;
	return tcsi_recording_thread_on_cpu(recording, source->public.cpu, moment->from, moment->to,
					    until);
}

static void consult_recording(struct context *context, const struct source *source,
			      const struct processor_state *state, const struct moment *moment,
			      struct rivals *rivals, uint64_t *until)
{
	const struct recording *recording = source->index->buffer->recording;
	int level = state->exception_level;
	struct thread_view thread;

	context->public.tid = recorded_thread(source, state, moment, until);
	if (context->public.tid >= 0)
		thread = tcsi_recording_thread(recording, context->public.tid, moment->from,
					       moment->to, state->address);
	else
		thread = tcsi_recording_any_thread(recording, moment->from, moment->to,
						   state->address);
	context->public.pid = thread.pid;
	context->public.command = thread.command;
	context->changes = thread.changes;
	*until = MIN(*until, thread.until);
	if (context->view.in_guest)
		return;
	if (level != 0 && level != 3)
		context->view.layouts[0] = tcsi_recording_kernel(recording);
	if (level <= 0) {
		context->view.layouts[1] = thread.layout;
		*rivals = thread.rivals;
	}
}

static struct tcs_error *intern(struct contexts *contexts, struct context *key,
				struct context **result)
{
	struct context_entry *entry = table_get_sized(&contexts->table, key, sizeof(entry->key));
	struct tcs_error *error;

	if (entry && !entry->context) {
		struct context *context = malloc(sizeof(*context));

		error = context ? tcsi_code_space(contexts->code, &key->view, &context->public,
						  &key->space)
				: tcsi_error_memory();
		if (error) {
			free(context);
			return error;
		}
		key->selected =
			tcsi_selects(contexts->selection, TCS_SELECT_PID, key->public.pid) &&
			tcsi_selects(contexts->selection, TCS_SELECT_TID, key->public.tid);
		key->public.command = tcsi_contexts_command(contexts, key->public.command);
		*context = *key;
		context->counted_as = context;
		entry->context = context;
	}
	if (!entry || !entry->context)
		return tcsi_error_memory();
	*result = entry->context;
	return NULL;
}

/* The same, and finds the context that stands for all which differ only in their IDs and source. */
static struct tcs_error *intern_merged(struct contexts *contexts, struct context *key,
				       struct context **result)
{
	const struct buffer *buffer = ((const struct source *)key->public.source)->index->buffer;
	const void *input = buffer->recording ? (const void *)buffer->recording : buffer;
	struct context merged, *found = NULL;
	struct first_source *first;
	struct tcs_error *error;

	memcpy(&merged, key, sizeof(merged));
	error = intern(contexts, key, result);
	if (error || !contexts->merges_counts || (*result)->counted_as != *result)
		return error;
	first = tcsi_table_get(&contexts->first_sources, &input);
	if (!first)
		return tcsi_error_memory();
	first->source = first->source ? first->source : key->public.source;
	if (contexts->merges_sources)
		merged.public.source = first->source;
	merged.public.pid = merged.public.tid = merged.public.context_id = merged.public.vmid = -1;
	error = intern(contexts, &merged, &found);
	if (!error)
		(*result)->counted_as = found;
	return error;
}

/* A thread passes the gate only when it first meets a context. */
static struct tcs_error *borrow(struct contexts *contexts, struct context *key,
				struct context **result)
{
	struct context_entry *entry = table_get_sized(&contexts->table, key, sizeof(entry->key));
	struct tcs_error *error = NULL;

	if (!entry)
		return tcsi_error_memory();
	if (!entry->context) {
		if (!tcsi_gate_enter(contexts->gate))
			return tcsi_error(TCS_ERROR_ARGUMENT, "the pass has been given up");
		error = intern_merged(contexts->owner, key, &entry->context);
		tcsi_gate_leave(contexts->gate);
	}
	*result = entry->context;
	return error;
}

static const struct patching *patching_at(const struct source *source, const struct moment *moment)
{
	uint64_t made = moment->changes.patches;

	return made ? source->patch_changes.items[made - 1].patching : source->patching;
}

static void forget_ids(struct tcs_context *context, const struct selection *selection)
{
	context->vmid = -1;
	if (!selects_by_thread(selection) || !tcsi_selects(selection, TCS_SELECT_TID, context->tid))
		context->tid = context->context_id = -1;
}

struct tcs_error *tcsi_context_get(struct contexts *contexts, const struct source *source,
				   const struct processor_state *state, const struct moment *moment,
				   const struct context **result, struct rivals *rivals,
				   uint64_t *until)
{
	struct context key, *found = NULL;
	struct tcs_error *error;

	memset(&key, 0, sizeof(key));
	key.public.source = &source->public;
	key.public.pid = key.public.tid = -1;
	key.public.context_id = state->context_id;
	key.public.vmid = state->vmid;
	key.public.exception_level = state->exception_level;
	key.public.security = state->security;
	key.public.aarch64 = state->aarch64;
	key.view.aarch64 = state->aarch64;
	key.view.recording = source->index->buffer->recording;
	key.view.spaces = tcsi_memory_spaces(state->exception_level, state->security);
	/* Under a kernel at EL2, EL1 is a guest's, even where no look ahead has found it. */
	key.view.in_guest = state->in_guest || (state->exception_level == 1 && key.view.recording &&
						source_has_el2_thread_ids(source));
	key.view.patching = key.view.in_guest ? NULL : patching_at(source, moment);
	*rivals = (struct rivals){ 0 };
	*until = UINT64_MAX;
	if (!key.view.recording) {
		key.view.memory = source->memory;
		/* Linux on arm64 keeps the thread's ID there, and at EL2 in what is traced as the
		 * VMID. */
		key.public.tid = !state->aarch64 ? -1
				 : source->kernel_level == 2 && state->vmid >= 0
					 ? state->vmid
					 : state->context_id;
	} else if (state->security != TCS_SECURITY_UNKNOWN) {
		consult_recording(&key, source, state, moment, rivals, until);
	}
	key.view.overlays = source->overlays;
	key.view.changes = moment->changes.given;
	if (capture_supplies_code(contexts->code->capture))
		key.view.owner = key.public.pid >= 0 ? key.public.pid : key.public.context_id;
	if (contexts->anonymous)
		forget_ids(&key.public, contexts->selection);
	error = contexts->owner ? borrow(contexts, &key, &found)
				: intern_merged(contexts, &key, &found);
	if (!error)
		*result = found;
	return error;
}

bool tcsi_context_extends(const struct context *context, const struct context *other)
{
	const struct layout *now = context->view.layouts[1],
			    *before = other ? other->view.layouts[1] : NULL;
	const void *a = context, *b = other;

	/* Both were zeroed first. */
	return now && before && now != before && now->program == before->program &&
	       now->epoch == before->epoch && memcmp(a, b, sizeof(context->public)) == 0;
}

const struct tcs_mapping *tcs_context_mapping(const struct tcs_context *context, uint64_t address)
{
	return tcsi_space_find(context_of(context)->space, address);
}
