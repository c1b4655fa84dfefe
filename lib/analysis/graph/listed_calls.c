// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/graph/listed_calls.h"

static ALWAYS_INLINE bool count(const struct tree_calls *calls, struct tree_call *call,
				struct listed_call *listed)
{
	if (!call)
		return false;
	call->calls += listed->was_called;
	call->instructions += listed->instructions;
	listed->call = calls->latest;
	return true;
}

static bool add_root(struct tree_calls *calls, const struct thread *thread,
		     struct listed_call *root, uint32_t parent)
{
	return count(calls,
		     tcsi_tree_find_call(calls, thread,
					 (struct tree_call_key){ parent, root->routine, 0 },
					 NO_CALLER),
		     root);
}

/* Its caller is in the tree. */
static ALWAYS_INLINE bool add_callee(struct tree_calls *calls, const struct thread *thread,
				     struct listed_call *items, size_t index)
{
	struct listed_call *listed = &items[index];
	const struct listed_call *caller = &items[listed->caller];
	struct tree_call_key key = { tree_call_at(calls, caller->call)->callee, listed->routine,
				     listed->address };

	return count(calls, tree_next_call(calls, thread, key, caller->routine), listed);
}

/* Adds the first call and the callers that it turned out to have, outermost first. */
static bool add_bottom_roots(struct tree_calls *calls, const struct thread *thread,
			     struct listed_call *items, uint32_t parent)
{
	uint16_t returned[MOST_LISTED];
	uint32_t index = 0;
	size_t depth = 0;
	bool ok;

	for (; items[index].caller != LISTED_BOTTOM; index = items[index].caller)
		returned[depth++] = (uint16_t)index;
	ok = add_root(calls, thread, &items[index], parent);
	while (ok && depth)
		ok = add_callee(calls, thread, items, returned[--depth]);
	return ok;
}

bool tcsi_add_listed_calls(struct tree_calls *calls, const struct thread *thread,
			   listed_calls *list, uint32_t bottom_parent, uint32_t interrupt_parent)
{
	struct listed_call *items = list->items;
	bool ok = add_bottom_roots(calls, thread, items, bottom_parent);

	for (size_t i = 1, count = list->count; ok && i < count; i++) {
		if (!UNLIKELY(items[i].caller > i))
			ok = add_callee(calls, thread, items, i);
		else if (items[i].caller == LISTED_INTERRUPT)
			ok = add_root(calls, thread, &items[i], interrupt_parent);
	}
	return ok;
}
