// SPDX-License-Identifier: BSD-3-Clause
#include "decode/context.h"

#include <stdlib.h>
#include <string.h>

struct context_key {
	const struct source *source;
	struct processor_state state;
};

struct context_entry {
	struct context_key key;
	struct context *context;
};

struct space_key {
	const struct placements *memory;
	unsigned spaces;
	unsigned aarch64;
};

struct space_entry {
	struct space_key key;
	struct space *space;
};

void tcsi_contexts_init(struct contexts *contexts, const struct tcs_capture *capture,
			const struct selection *selection)
{
	*contexts = (struct contexts){
		.capture = capture,
		.selection = selection,
		.contexts = TABLE_OF(struct context_entry, struct context_key),
		.spaces = TABLE_OF(struct space_entry, struct space_key),
	};
}

void tcsi_contexts_clear(struct contexts *contexts)
{
	for (size_t i = 0; i < contexts->contexts.count; i++)
		free(((struct context_entry *)table_entry(&contexts->contexts, i))->context);
	for (size_t i = 0; i < contexts->spaces.count; i++)
		tcsi_space_free(((struct space_entry *)table_entry(&contexts->spaces, i))->space);
	tcsi_table_clear(&contexts->contexts);
	tcsi_table_clear(&contexts->spaces);
}

static const struct space *space_of(struct contexts *contexts, const struct source *source,
				    const struct processor_state *state)
{
	struct space_key key = {
		source->memory,
		tcsi_memory_spaces(state->exception_level, state->security),
		state->aarch64,
	};
	struct space_entry *entry = tcsi_table_get(&contexts->spaces, &key);

	if (entry && !entry->space)
		entry->space = tcsi_space_new(key.memory, &contexts->capture->given, key.spaces,
					      key.aarch64);
	return entry ? entry->space : NULL;
}

static struct context *context_new(struct contexts *contexts, const struct source *source,
				   const struct processor_state *state)
{
	const struct space *space = space_of(contexts, source, state);
	struct context *context = space ? malloc(sizeof(*context)) : NULL;

	if (!context)
		return NULL;
	context->space = space;
	context->public = (struct tcs_context){
		.source = &source->public,
		.pid = -1,
		/* Linux on arm64 keeps the thread's ID there. */
		.tid = state->aarch64 ? state->context_id : -1,
		.context_id = state->context_id,
		.vmid = state->vmid,
		.exception_level = state->exception_level,
		.security = state->security,
		.aarch64 = state->aarch64,
	};
	context->selected =
		tcsi_selects(contexts->selection, TCS_SELECT_PID, context->public.pid) &&
		tcsi_selects(contexts->selection, TCS_SELECT_TID, context->public.tid);
	return context;
}

const struct context *tcsi_context_get(struct contexts *contexts, const struct source *source,
				       const struct processor_state *state)
{
	struct context_entry *entry;
	struct context_key key;

	memset(&key, 0, sizeof(key));
	key.source = source;
	key.state.context_id = state->context_id;
	key.state.vmid = state->vmid;
	key.state.exception_level = state->exception_level;
	key.state.security = state->security;
	key.state.aarch64 = state->aarch64;
	entry = tcsi_table_get(&contexts->contexts, &key);
	if (entry && !entry->context)
		entry->context = context_new(contexts, source, state);
	return entry ? entry->context : NULL;
}

const struct tcs_mapping *tcs_context_mapping(const struct tcs_context *context, uint64_t address)
{
	return tcsi_space_find(context_of(context)->space, address);
}
