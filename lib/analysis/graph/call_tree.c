// SPDX-License-Identifier: BSD-3-Clause
/*
 * Collects the tree. A stack's root can turn out to have a caller at any time, so each stretch
 * between two losses of a stack has a tree of its own, which is added to the whole at its end.
 */
#include "analysis/graph/call_tree.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/graph/recursion.h"
#include "analysis/stacks/matched_calls.h"
#include "pass/pass.h"
#include "util/error.h"

#define MOST_NODES 1000000
#define FEW_NODES 200000

enum {
	TAG_NODE,
	TAG_CALL
};

/* A site, in the form that a call can find without asking what is inlined there. */
struct call {
	struct call_key {
		uint64_t address;
		uint32_t caller; /* the node of the function */
		uint32_t routine;
	} key;
	uint32_t site; /* the innermost node there; NO_NODE for a root */
	uint32_t callee;
	uint32_t next; /* the call that came after it last time, plus one */
	bool watched;
	uint64_t calls;
	uint64_t instructions;
	const struct tcs_mapping *mapping;
};

/* Ranges of a path that ran in one node. */
struct counted_run {
	struct run_key {
		uint32_t node, count;
		const struct path_range *const *ranges;
		const struct tcs_context *context;
		const struct tcs_mapping *mapping;
	} key;
	uint64_t times;
};

struct stretch {
	struct table nodes, ranges, runs, calls;
	uint32_t latest; /* the index of the last call */
	uint32_t root; /* the call of the bottom frame, plus one */
	const struct tcs_context *named; /* has the command's name from before any exec */
	uint32_t thread; /* in the tree's list, plus one; it outlasts the stretch */
};

struct collector {
	struct call_tree *tree;
	bool ranges; /* from the start, or since a source with cycles was met */
	bool failed;
	routine_frames frames;
	ARRAY(uint32_t) places, path; /* scratch for merging */
	uint32_t nodes[MOST_MATCHED]; /* of the matched calls that are open, by depth */
	finish_function *finish;
	void *data;
};

static uint32_t index_in(const struct table *table, const void *entry)
{
	return entry ? (uint32_t)table_index(table, entry) : NO_NODE;
}

bool tcsi_call_tree_wants(struct call_tree *tree, uint32_t frame)
{
	const struct tcs_frame *known = &known_frame_at(&tree->frames, frame)->frame;

	return tree->wanted.text &&
	       tcsi_is_wanted(&tree->wanted, known->name, known->image, known->function);
}

static uint32_t child(struct table *nodes, uint32_t parent, uint32_t frame,
		      const struct inline_scope *scope)
{
	struct tree_node *node =
		frame != NO_NODE ? tcsi_table_get(nodes, &(struct node_key){ parent, frame })
				 : NULL;

	if (node && !node->scope)
		node->scope = scope;
	return index_in(nodes, node);
}

uint32_t tcsi_call_tree_inlined(struct call_tree *tree, struct table *nodes, uint32_t function,
				const struct tcs_image *image, const struct inline_scope *scope)
{
	const struct inline_scope *scopes[DEEPEST_INLINING];
	uint32_t node = function;
	size_t count = tcsi_list_scopes(scope, scopes);

	while (node != NO_NODE && count--)
		node = child(nodes, node, tcsi_frame_of_scope(&tree->frames, image, scopes[count]),
			     scopes[count]);
	return node;
}

/* The innermost node at an instruction of a function. */
static uint32_t node_of_site(struct call_tree *tree, struct stretch *stretch, uint32_t function,
			     const struct tcs_mapping *mapping, uint64_t address)
{
	if (!tree->inlines || !mapping)
		return function;
	return tcsi_call_tree_inlined(
		tree, &stretch->nodes, function, mapping->image,
		tcsi_image_inline(mapping->image, address - mapping->bias).scope);
}

static struct call *call_at(const struct stretch *stretch, size_t index)
{
	return (struct call *)(void *)stretch->calls.entries + index;
}

/* Returns its index plus one, or 0. `below` is the caller's routine; NULL for the bottom frame. */
static uint32_t add_call(struct collector *collector, struct thread *thread, uint32_t caller,
			 uint64_t address, const struct routine *below,
			 const struct routine *routine)
{
	struct call_tree *tree = collector->tree;
	struct stretch *stretch = thread->data;
	struct call call = { { address, caller, routine->number }, .site = NO_NODE }, *added;
	uint32_t parent = caller,
		 callee = tcsi_remembered_frame(&tree->frames, &collector->frames, routine);

	if (!below) {
		/* Its keys change if it gets a caller. Equal ones would pile up in the tables. */
		parent = call.key.caller = NO_NODE - 1 - (uint32_t)stretch->nodes.count;
	} else if (caller != NO_NODE) {
		call.mapping = tcsi_mapping_of_site(thread, below, address);
		call.site = node_of_site(tree, stretch, caller, call.mapping, address);
		if (call.site == NO_NODE || callee == NO_NODE)
			return 0;
		parent = tcsi_place_for_callee(tree, &stretch->nodes, call.site, callee);
	}
	call.callee = child(&stretch->nodes, parent, callee, NULL);
	call.watched = routine->has_inlines || (routine->function && collector->ranges);
	added = call.callee == NO_NODE ? NULL : tcsi_table_get(&stretch->calls, &call.key);
	if (!added)
		return 0;
	*added = call;
	return (uint32_t)stretch->calls.count;
}

static void stretch_clear(struct stretch *stretch)
{
	tcsi_table_clear(&stretch->nodes);
	tcsi_table_clear(&stretch->ranges);
	tcsi_table_clear(&stretch->runs);
	tcsi_table_clear(&stretch->calls);
	*stretch = (struct stretch){ .nodes = TABLE_OF(struct tree_node, struct node_key),
				     .ranges = TREE_RANGES_EMPTY,
				     .runs = TABLE_OF(struct counted_run, struct run_key),
				     .calls = TABLE_OF(struct call, struct call_key),
				     .thread = stretch->thread };
}

/* Finds the place in the whole tree of a stretch's node, and first those of its callers. */
static bool place_node(struct collector *collector, const struct stretch *stretch, uint32_t top,
		       uint32_t index)
{
	uint32_t *places = collector->places.items;
	size_t count = stretch->nodes.count;

	for (collector->path.count = 0; index < count && places[index] == NO_NODE;
	     index = node_at(&stretch->nodes, index)->key.parent)
		if (!ARRAY_PUSH(&collector->path, index))
			return false;
	while (collector->path.count) {
		const struct tree_node *node;
		uint32_t parent = index < count ? places[index] : top;

		index = collector->path.items[--collector->path.count];
		node = node_at(&stretch->nodes, index);
		places[index] =
			child(&collector->tree->nodes, parent, node->key.frame, node->scope);
		if (places[index] == NO_NODE)
			return false;
	}
	return true;
}

/* NULL when memory runs out. */
static struct tree_range *add_range(struct table *ranges, uint32_t node,
				    const struct tcs_context *context, struct tcs_range range,
				    uint64_t times)
{
	struct tree_range *entry;
	struct range_key key;

	memset(&key, 0, sizeof(key));
	key.node = node;
	key.context = context;
	key.range = range;
	entry = tcsi_table_get(ranges, &key);
	if (entry)
		entry->times += times;
	return entry;
}

/* The ranges that wait for their cycles are now in the whole tree. */
static void move_claims(struct call_tree *tree, const struct stretch *stretch,
			const uint32_t *places)
{
	for (size_t i = 0; i < tree->cycle_shares.sources.count; i++) {
		const struct source_claims *source = table_entry(&tree->cycle_shares.sources, i);

		for (size_t j = 0; j < source->claims.count; j++) {
			struct cycle_claim *claim = &source->claims.items[j];
			struct range_key key;

			if (claim->table != &stretch->ranges)
				continue;
			memcpy(&key, table_entry(claim->table, claim->entry), sizeof(key));
			key.node = places[key.node];
			claim->table = &tree->ranges;
			claim->entry = index_in(claim->table, tcsi_table_find(claim->table, &key));
		}
	}
}

static void set_site_key(struct site_key *key, const struct call *call, const uint32_t *places)
{
	memset(key, 0, sizeof(*key));
	key->callee = places[call->callee];
	key->caller = call->site == NO_NODE ? NO_NODE : places[call->site];
	key->address = call->mapping ? call->key.address : 0;
	key->mapping = call->mapping;
}

static bool merge_counts(struct call_tree *tree, const struct stretch *stretch,
			 const uint32_t *places)
{
	for (size_t i = 0; i < stretch->calls.count; i++) {
		const struct call *call = call_at(stretch, i);
		struct site_key key;
		struct tree_site *site;

		if (i + TABLE_AHEAD < stretch->calls.count) {
			set_site_key(&key, call + TABLE_AHEAD, places);
			table_prefetch(&tree->sites, &key, sizeof(key));
		}
		set_site_key(&key, call, places);
		site = tcsi_table_get(&tree->sites, &key);
		if (!site)
			return false;
		site->calls += call->calls;
		site->instructions += call->instructions;
	}
	for (size_t i = 0; i < stretch->ranges.count; i++) {
		const struct tree_range *range = table_entry(&stretch->ranges, i);
		struct tree_range *sum =
			add_range(&tree->ranges, places[range->key.node], range->key.context,
				  range->key.range, range->times);

		if (!sum)
			return false;
		sum->cycles += range->cycles;
	}
	move_claims(tree, stretch, places);
	for (size_t i = 0; i < stretch->runs.count; i++) {
		const struct counted_run *run = table_entry(&stretch->runs, i);

		for (unsigned j = 0; j < run->key.count; j++)
			if (!add_range(&tree->ranges, places[run->key.node], run->key.context,
				       range_in(run->key.ranges[j], run->key.mapping), run->times))
				return false;
	}
	return true;
}

static bool same_command(const struct tcs_context *a, const struct tcs_context *b)
{
	return a->command && b->command ? strcmp(a->command, b->command) == 0
					: a->command == b->command;
}

/* A thread that goes on as another command has another node. */
static uint32_t node_of_thread(struct call_tree *tree, const struct thread *thread,
			       struct stretch *stretch)
{
	const struct tcs_context *context =
		same_command(thread->context, stretch->named) ? thread->context : stretch->named;

	if (!stretch->thread ||
	    !same_command(tree->threads.items[stretch->thread - 1].context, context)) {
		if (!ARRAY_RESERVE(&tree->threads, 1))
			return NO_NODE;
		stretch->thread = (uint32_t)++tree->threads.count;
	}
	tree->threads.items[stretch->thread - 1] = (struct tree_thread){ context, thread->task };
	return child(&tree->nodes, NO_NODE, stretch->thread - 1, NULL);
}

static bool merge(struct collector *collector, struct thread *thread, struct stretch *stretch)
{
	struct call_tree *tree = collector->tree;
	size_t count = stretch->nodes.count;
	uint32_t top = count ? node_of_thread(tree, thread, stretch) : NO_NODE;
	bool ok = !count || (top != NO_NODE && ARRAY_RESERVE(&collector->places, count));

	for (size_t i = 0; ok && i < count; i++)
		collector->places.items[i] = NO_NODE;
	for (size_t i = 0; ok && i < count; i++) {
		struct node_key ahead =
			node_at(&stretch->nodes, MIN(i + TABLE_AHEAD, count - 1))->key;

		/* A parent that has no place yet is mostly new, and then gets the next number. */
		if (ahead.parent < count)
			ahead.parent = ahead.parent < i
					       ? collector->places.items[ahead.parent]
					       : (uint32_t)(tree->nodes.count + ahead.parent - i);
		table_prefetch(&tree->nodes, &ahead, sizeof(ahead));
		ok = place_node(collector, stretch, top, (uint32_t)i);
	}
	ok = ok && (!count || merge_counts(tree, stretch, collector->places.items));
	stretch_clear(stretch);
	return ok;
}

/* The old root goes under the new one. */
static bool grow(struct collector *collector, struct thread *thread, uint32_t *index)
{
	const struct routine *routine = thread_top(thread)->routine;
	struct stretch *stretch = thread->data;
	uint32_t old = stretch->root - 1, parent;
	struct call *call;

	*index = add_call(collector, thread, NO_NODE, 0, NULL, routine);
	if (!*index)
		return false;
	call = call_at(stretch, old);
	call->key.address = thread->grown_site;
	call->mapping = tcsi_mapping_of_site(thread, routine, call->key.address);
	parent = node_of_site(collector->tree, stretch, call_at(stretch, *index - 1)->callee,
			      call->mapping, call->key.address);
	node_at(&stretch->nodes, call->callee)->key.parent = call->site = parent;
	return parent != NO_NODE;
}

static bool enter_root(struct collector *collector, struct thread *thread, uint32_t *index)
{
	struct stretch *stretch = thread->data;
	bool ok;

	if (!stretch) {
		stretch = thread->data = calloc(1, sizeof(*stretch));
		if (!stretch)
			return false;
	}
	collector->ranges |= thread_has_cycles(thread);
	if (thread_top(thread)->entry == ENTRY_GROWN && stretch->calls.count)
		ok = grow(collector, thread, index);
	else
		ok = merge(collector, thread, stretch) &&
		     (*index = add_call(collector, thread, NO_NODE, 0, NULL,
					thread_top(thread)->routine));
	stretch->root = *index;
	stretch->named = thread->context;
	return ok && tcsi_count_start(&collector->tree->frames, thread_top(thread));
}

/* Programs repeat themselves, so a guess mostly saves the search and its cache miss. */
static inline uint32_t find_call(struct stretch *stretch, uint32_t caller, uint64_t address,
				 uint32_t routine)
{
	struct call *latest = call_at(stretch, stretch->latest), *found;
	struct call_key key = { address, caller, routine };

	if (latest->next && !memcmp(call_at(stretch, latest->next - 1), &key, sizeof(key)))
		return latest->next;
	found = table_find_sized(&stretch->calls, &key, sizeof(key));
	return latest->next = found ? (uint32_t)(found - call_at(stretch, 0)) + 1 : 0;
}

static bool enter(void *data, struct thread *thread)
{
	struct stack_frame *frame = thread_top(thread);
	struct stretch *stretch;
	struct call *call;
	uint32_t index = 0;

	if (thread->frames.count > 1) {
		bool root = kind_is_asynchronous(frame->routine->kind);
		uint32_t caller = root ? NO_NODE : frame[-1].tags[TAG_NODE];
		uint64_t site = root ? 0 : frame->site;

		index = find_call(thread->data, caller, site, frame->routine->number);
		if (!index)
			index = add_call(data, thread, caller, site, frame[-1].routine,
					 frame->routine);
	} else if (!enter_root(data, thread, &index)) {
		return false;
	}
	if (!index)
		return false;
	stretch = thread->data;
	call = call_at(stretch, index - 1);
	call->calls += frame_was_called(frame);
	frame->tags[TAG_NODE] = call->callee;
	frame->tags[TAG_CALL] = stretch->latest = index - 1;
	frame->watched = call->watched;
	return true;
}

static bool leave(void *data, struct thread *thread, enum frame_exit how)
{
	const struct stack_frame *frame = thread_top(thread);
	struct stretch *stretch = thread->data;

	call_at(stretch, frame->tags[TAG_CALL])->instructions += thread_work(thread) - frame->work;
	/* Only a root that returned can get a caller. */
	return thread->frames.count > 1 || how == EXIT_RETURNED || merge(data, thread, stretch);
}

static bool count_calls(void *data, struct thread *thread, const struct matched_calls *run)
{
	struct collector *collector = data;
	struct stretch *stretch = thread->data;
	uint32_t *nodes = collector->nodes;

	nodes[point_depth(run->from)] = thread_top(thread)->tags[TAG_NODE];
	for (size_t i = 0; i < run->count; i++) {
		uint64_t entry = run->calls[i].entry, site = matched_site(run, i);
		uint32_t caller = nodes[point_depth(entry) - !(entry & BY_TAIL_CALL)];
		uint32_t index = find_call(stretch, caller, site, run->calls[i].callee);
		struct call *call;

		if (!index && !(index = add_call(collector, thread, caller, site,
						 matched_caller(run, i), matched_callee(run, i))))
			return false;
		stretch->latest = index - 1;
		call = call_at(stretch, index - 1);
		call->calls++;
		call->instructions += matched_instructions(run, i);
		nodes[point_depth(entry)] = call->callee;
	}
	return true;
}

static bool claim_cycles(struct call_tree *tree, const struct thread *thread,
			 const struct frame_run *run)
{
	struct table *ranges = &((struct stretch *)thread->data)->ranges;

	for (unsigned i = 0; i < run->range_count; i++) {
		struct tcs_range range = run_range(run, i);
		const struct tree_range *entry = add_range(
			ranges, thread_top(thread)->tags[TAG_NODE], thread->context, range, 1);

		if (!entry ||
		    !tcsi_cycles_claim(
			    &tree->cycle_shares, thread->context->source,
			    (struct cycle_claim){ ranges, index_in(ranges, entry), range.count }))
			return false;
	}
	return true;
}

static bool count_run(void *data, struct thread *thread, const struct frame_run *run)
{
	const struct collector *collector = data;
	struct stretch *stretch = thread->data;
	struct run_key key = { thread_top(thread)->tags[TAG_NODE], run->range_count, run->ranges,
			       collector->ranges ? thread->context : NULL, run->range.mapping };
	struct counted_run *entry;

	if (collector->ranges && thread_has_cycles(thread))
		return claim_cycles(collector->tree, thread, run);
	if (!run->ranges)
		return add_range(&stretch->ranges, key.node, key.context, run->range, 1);
	entry = table_get_sized(&stretch->runs, &key, sizeof(key));
	if (entry)
		entry->times++;
	return entry;
}

/* The old program's stack ends only once the new one runs, but a thread may also rename itself. */
static void note_name(struct thread *thread, const struct tcs_event *event)
{
	struct stretch *stretch = thread->data;

	if (stretch && event->type == TCS_EVENT_EXCEPTION && event->context->exception_level <= 0 &&
	    thread->frames.count && thread_top(thread)->routine->function)
		stretch->named = event->context;
}

static bool take_event(void *data, struct thread *thread, const struct tcs_event *event)
{
	note_name(thread, event);
	return !thread_has_cycles(thread) ||
	       tcsi_cycles_take(&((struct collector *)data)->tree->cycle_shares, event);
}

static void forget(void *data, struct thread *thread)
{
	struct collector *collector = data;

	/* Frames are left over only if the pass has failed, and the stretch may be half made. */
	if (thread->data && (thread->frames.count || !merge(collector, thread, thread->data))) {
		stretch_clear(thread->data);
		collector->failed = true;
	}
	free(thread->data);
}

static struct tcs_error *finish_collecting(void *data, struct tcs_error *error)
{
	struct collector *collector = data;

	if (!error && collector->failed)
		error = tcsi_error_memory();
	error = collector->finish(collector->data, error);
	free(collector->frames.items);
	free(collector->places.items);
	free(collector->path.items);
	free(collector);
	return error;
}

struct consumer tcsi_call_tree_consumer(struct call_tree *tree, struct tcs_decoder *decoder,
					const char *function, unsigned flags,
					finish_function *finish, void *data)
{
	struct collector *collector = malloc(sizeof(*collector));
	struct stack_observer observer = { .data = collector,
					   .enter = enter,
					   .leave = leave,
					   .run = count_run,
					   .calls = flags & CALL_GRAPH_RANGES ? NULL : count_calls,
					   .inlines = !(flags & TCS_CALL_GRAPH_NO_INLINE),
					   .event = take_event,
					   .ignores_time = true,
					   .forget = forget,
					   .finish = finish_collecting };

	*tree = (struct call_tree){
		.frames = KNOWN_FRAMES_EMPTY,
		.nodes = TABLE_OF(struct tree_node, struct node_key),
		.sites = TABLE_OF(struct tree_site, struct site_key),
		.ranges = TREE_RANGES_EMPTY,
		.cycle_shares = CYCLE_SHARES_FOR(struct tree_range, cycles),
		.inlines = !(flags & TCS_CALL_GRAPH_NO_INLINE),
		.most_nodes = flags & CALL_GRAPH_SUMS_ONLY    ? 0
			      : flags & CALL_GRAPH_FEW_STACKS ? FEW_NODES
							      : MOST_NODES,
		.wanted = wanted_of(function, tcsi_pass_notes(decoder)),
		.notes = tcsi_pass_notes(decoder),
	};
	if (collector)
		*collector = (struct collector){ .tree = tree,
						 .ranges = flags & CALL_GRAPH_RANGES,
						 .finish = finish,
						 .data = data };
	else
		tcs_error_free(finish(data, tcsi_error_memory()));
	return tcsi_stacks_consumer(decoder, &observer);
}

void tcsi_call_tree_clear(struct call_tree *tree)
{
	tcsi_table_clear(&tree->frames);
	tcsi_table_clear(&tree->nodes);
	tcsi_table_clear(&tree->sites);
	tcsi_table_clear(&tree->ranges);
	tcsi_cycle_shares_clear(&tree->cycle_shares);
	tcsi_wanted_clear(&tree->wanted);
	free(tree->threads.items);
}
