// SPDX-License-Identifier: BSD-3-Clause
/* Turns the collected tree into the sorted stacks and frames that reports read. */
#include "analysis/graph/prune.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/stacks/stacks.h"
#include "flow/pieces.h"
#include "pass/pass.h"
#include "util/sized.h"

struct ranked_node {
	uint64_t total;
	const struct tcs_frame *frame; /* NULL for a thread */
	uint32_t index;
};

struct builder {
	struct call_tree tree;
	unsigned flags;
	struct tcs_call_graph *graph, **result;
	struct sum *sums;
	struct table outer_calls;
	ARRAY(struct ranked_node) siblings; /* while they are sorted */
	uint32_t *depths; /* by frame: how often it is on the current stack */
	struct graph_frame **frames; /* by the tree's index */
};

static const struct tcs_frame *frame_of(const struct call_tree *tree, const struct tree_node *node)
{
	return &known_frame_at(&tree->frames, node->key.frame)->frame;
}

static bool add_range(struct table *ranges, const struct range_key *key, uint64_t times,
		      uint64_t cycles)
{
	struct tree_range *entry = tcsi_table_get(ranges, key);

	if (!entry)
		return false;
	entry->times += times;
	entry->cycles += cycles;
	return true;
}

static bool split_range(struct call_tree *tree, const struct tree_range *whole, struct table *parts)
{
	struct pieces pieces = pieces_of(whole->key.context, &whole->key.range);
	const struct tcs_mapping *mapping = pieces.mapping;

	while (pieces.mapping) {
		struct image_inline here =
			tcsi_image_inline(mapping->image, pieces.address - mapping->bias);
		uint64_t size = MIN(here.end - (pieces.address - mapping->bias),
				    whole->key.range.end - pieces.address);
		struct range_key key;

		memcpy(&key, &whole->key, sizeof(key));
		key.node = tcsi_call_tree_inlined(tree, &tree->nodes, (uint32_t)key.node,
						  mapping->image, here.scope);
		key.range = tcsi_pieces_take_range(&pieces, pieces.address + size);
		if (key.node == NO_NODE ||
		    !add_range(parts, &key, whole->times,
			       pieces_cycles(&pieces, whole->cycles, key.range.count)))
			return false;
	}
	return true;
}

/* Gives each part of a range to the innermost inlined function there. */
static bool split_ranges(struct call_tree *tree)
{
	struct table wholes = tree->ranges;
	bool ok = true;

	tree->ranges = TREE_RANGES_EMPTY;
	for (size_t i = 0; ok && i < wholes.count; i++)
		ok = split_range(tree, table_entry(&wholes, i), &tree->ranges);
	tcsi_table_clear(&wholes);
	return ok;
}

/* A function's own cost is what its calls took, less what it called and what is inlined in it. */
static bool find_own_costs(struct builder *builder)
{
	const struct call_tree *tree = &builder->tree;
	struct sum *sums = builder->sums = calloc(tree->nodes.count + 1, sizeof(*sums));

	for (size_t i = 0; sums && i < tree->sites.count; i++) {
		const struct tree_site *site = table_entry(&tree->sites, i);

		sums[site->key.callee].self += site->instructions;
		sums[site->key.callee].calls += site->calls;
		if (site->key.caller != NO_NODE)
			sums[function_node(&tree->nodes, site->key.caller)].self -=
				site->instructions;
	}
	for (size_t i = 0; sums && i < tree->ranges.count; i++) {
		const struct tree_range *range = table_entry(&tree->ranges, i);
		uint64_t instructions = range->times * range->key.range.count;

		sums[range->key.node].self += instructions;
		sums[range->key.node].self_cycles += range->cycles;
		sums[function_node(&tree->nodes, (uint32_t)range->key.node)].self -= instructions;
	}
	return sums;
}

static int compare_nodes(const void *left, const void *right)
{
	const struct ranked_node *a = left, *b = right;
	int order = COMPARE(b->total, a->total);

	if (!order)
		order = COMPARE(!a->frame, !b->frame);
	if (!order && a->frame)
		order = tcsi_compare_frames(a->frame, b->frame);
	return order ? order : COMPARE(a->index, b->index);
}

/* Puts the largest first. False when memory runs out. */
static bool sort_children(struct builder *builder, struct sum *parent)
{
	const struct call_tree *tree = &builder->tree;
	struct sum *sums = builder->sums;
	uint32_t *link = &parent->first_child;

	if (*link == NO_NODE || sums[*link].next_sibling == NO_NODE)
		return true;
	builder->siblings.count = 0;
	for (uint32_t i = *link; i != NO_NODE; i = sums[i].next_sibling) {
		const struct tree_node *node = node_at(&tree->nodes, i);

		if (!ARRAY_PUSH(&builder->siblings,
				(struct ranked_node){
					sums[i].total,
					node->key.parent == NO_NODE ? NULL : frame_of(tree, node),
					i }))
			return false;
	}
	qsort(builder->siblings.items, builder->siblings.count, sizeof(struct ranked_node),
	      compare_nodes);
	for (size_t i = 0; i < builder->siblings.count; i++) {
		*link = builder->siblings.items[i].index;
		link = &sums[*link].next_sibling;
	}
	*link = NO_NODE;
	return true;
}

/* Lists each node's children. The threads are those of a node after the last. */
static bool link_children(struct builder *builder)
{
	const struct call_tree *tree = &builder->tree;
	uint32_t count = (uint32_t)tree->nodes.count;
	struct sum *sums = builder->sums;

	for (uint32_t i = 0; i <= count; i++)
		sums[i].first_child = NO_NODE;
	/* A node comes after its parent, so its own list is whole by the time it is reached. */
	for (uint32_t i = count; i--;) {
		struct sum *parent = &sums[MIN(node_at(&tree->nodes, i)->key.parent, count)];

		sums[i].next_sibling = parent->first_child;
		parent->first_child = i;
		if (!sort_children(builder, &sums[i]))
			return false;
	}
	return sort_children(builder, &sums[count]);
}

static struct graph_frame *graph_frame(struct builder *builder, const struct tree_node *node)
{
	struct graph_frame **frame = &builder->frames[node->key.frame];

	if (!*frame)
		*frame = tcsi_call_graph_add_frame(builder->graph, frame_of(&builder->tree, node));
	return *frame;
}

static bool open_stack(struct builder *builder, uint32_t index, uint32_t thread)
{
	const struct table *nodes = &builder->tree.nodes;
	const struct tree_thread *owner =
		&builder->tree.threads.items[node_at(nodes, thread)->key.frame];
	const struct tcs_context *context = owner->context;
	const struct tree_node *node = node_at(nodes, index);
	struct graph_frame *frame = graph_frame(builder, node);
	struct tcs_call_graph *graph = builder->graph;
	struct sum *sum = &builder->sums[index];
	const struct graph_stack *caller =
		node->key.parent == thread
			? NULL
			: &graph->stacks.items[builder->sums[node->key.parent].stack];

	if (!frame || !graph->stacks.items)
		return false;
	sum->stack = (uint32_t)graph->stacks.count++;
	graph->stacks.items[sum->stack] = (struct graph_stack){
		.public = { caller ? &caller->public : NULL, &frame->public, context->command,
			    context->pid, context->tid, sum->self, sum->total, sum->calls,
			    owner->task, sum->self_cycles, sum->total_cycles },
		.index = sum->stack,
		.depth = caller ? caller->depth + 1 : 0,
		.thread = graph->thread_count,
		.source = context->source,
		.recursion = builder->depths[node->key.frame],
		.scope = node->scope,
	};
	graph->instructions += sum->self;
	frame->public.self += sum->self;
	frame->public.calls += sum->calls;
	graph->cycles += sum->self_cycles;
	frame->public.self_cycles += sum->self_cycles;
	if (builder->depths[node->key.frame]++)
		return true;
	frame->public.total += sum->total;
	frame->public.total_cycles += sum->total_cycles;
	return true;
}

/* Depth first, without recursion: a traced program's stack can be deeper than ours. */
static bool add_thread(struct builder *builder, uint32_t thread)
{
	struct tcs_call_graph *graph = builder->graph;
	const struct sum *sums = builder->sums;
	uint32_t index = sums[thread].first_child;

	if (index == NO_NODE)
		return true;
	while (index != thread) {
		if (!open_stack(builder, index, thread))
			return false;
		if (sums[index].first_child != NO_NODE) {
			index = sums[index].first_child;
			continue;
		}
		while (index != thread) {
			const struct tree_node *node = node_at(&builder->tree.nodes, index);

			graph->stacks.items[sums[index].stack].end = (uint32_t)graph->stacks.count;
			builder->depths[node->key.frame]--;
			if (sums[index].next_sibling != NO_NODE) {
				index = sums[index].next_sibling;
				break;
			}
			index = node->key.parent;
		}
	}
	graph->thread_count++;
	return true;
}

static bool add_stacks(struct builder *builder)
{
	const struct call_tree *tree = &builder->tree;
	bool ok;

	builder->depths = calloc(tree->frames.count + 1, sizeof(*builder->depths));
	builder->frames = calloc(tree->frames.count + 1, sizeof(*builder->frames));
	ok = builder->depths && builder->frames &&
	     ARRAY_RESERVE(&builder->graph->stacks, tree->nodes.count + 1) &&
	     link_children(builder);
	for (uint32_t thread = builder->sums[tree->nodes.count].first_child;
	     ok && thread != NO_NODE; thread = builder->sums[thread].next_sibling)
		ok = add_thread(builder, thread);
	return ok;
}

static const struct graph_stack *stack_of(const struct builder *builder, uint64_t node)
{
	return node == NO_NODE ? NULL : &builder->graph->stacks.items[builder->sums[node].stack];
}

static bool add_sites(struct builder *builder, unsigned flags)
{
	const struct call_tree *tree = &builder->tree;
	struct table edges = GRAPH_EDGES_EMPTY;
	bool ok = true;

	for (size_t i = 0; ok && i < tree->sites.count; i++) {
		const struct tree_site *from = table_entry(&tree->sites, i);
		const struct graph_stack *callee = stack_of(builder, from->key.callee);
		struct graph_site site;

		if (!callee || !callee->depth)
			continue;
		site = (struct graph_site){ callee,
					    stack_of(builder, from->key.caller),
					    from->key.mapping,
					    from->key.address,
					    from->calls,
					    from->instructions,
					    cycles_of_site(&builder->sums[from->key.callee],
							   from->instructions) };
		ok = tcsi_edges_add_site(&edges, &site) &&
		     (!(flags & CALL_GRAPH_RANGES) || ARRAY_PUSH(&builder->graph->sites, site));
	}
	ok = ok && tcsi_call_graph_set_edges(builder->graph, &edges);
	tcsi_table_clear(&edges);
	return ok;
}

static bool add_ranges(struct builder *builder)
{
	const struct call_tree *tree = &builder->tree;
	struct tcs_call_graph *graph = builder->graph;
	bool ok = true;

	for (size_t i = 0; ok && i < tree->ranges.count; i++) {
		const struct tree_range *range = table_entry(&tree->ranges, i);
		const struct graph_stack *stack = stack_of(builder, range->key.node);

		if (stack)
			ok = ARRAY_PUSH(
				&graph->ranges,
				(struct graph_range){ stack,
						      { range->key.context, range->key.range,
							range->times, range->cycles } });
	}
	return ok;
}

static int compare_outer_edges(const void *left, const void *right)
{
	const struct outer_edge *a = left, *b = right;

	return FIRST_ORDER(COMPARE(b->edge.instructions, a->edge.instructions),
			   tcsi_compare_frames(&a->caller, &b->caller),
			   tcsi_compare_frames(a->edge.callee, b->edge.callee));
}

static bool add_outer_edges(struct builder *builder)
{
	struct tcs_call_graph *graph = builder->graph;

	for (size_t i = 0; i < builder->outer_calls.count; i++) {
		const struct outer_call *call = table_entry(&builder->outer_calls, i);

		if (!ARRAY_PUSH(
			    &graph->outer_edges,
			    (struct outer_edge){
				    known_frame_at(&builder->tree.frames, call->key.caller)->frame,
				    { NULL, &builder->frames[call->key.callee]->public, call->calls,
				      call->instructions, call->cycles } }))
			return false;
	}
	if (graph->outer_edges.count)
		qsort(graph->outer_edges.items, graph->outer_edges.count, sizeof(struct outer_edge),
		      compare_outer_edges);
	for (size_t i = 0; i < graph->outer_edges.count; i++)
		graph->outer_edges.items[i].edge.caller = &graph->outer_edges.items[i].caller;
	return true;
}

static struct tcs_error *build(struct builder *builder, unsigned flags)
{
	struct tcs_call_graph *graph = builder->graph;

	if ((builder->tree.inlines && !split_ranges(&builder->tree)) || !find_own_costs(builder))
		return tcsi_error_memory();
	/* Sources without cycle counts have made no claims. */
	graph->shared = builder->tree.cycle_shares.totals;
	graph->shared.uncounted = -graph->shared.instructions;
	for (size_t i = 0; i < builder->tree.nodes.count; i++)
		graph->shared.uncounted += builder->sums[i].self;
	if (builder->tree.wanted.text &&
	    !tcsi_prune(&builder->tree, &builder->sums, &builder->outer_calls))
		return tcsi_error_memory();
	tcsi_add_up(&builder->tree, builder->sums);
	if (!add_stacks(builder) || !add_sites(builder, flags) ||
	    (flags & CALL_GRAPH_RANGES && !add_ranges(builder)) || !add_outer_edges(builder))
		return tcsi_error_memory();
	if (builder->tree.folded && builder->tree.most_nodes)
		tcsi_note(builder->tree.notes,
			  "there are more than %zu different stacks, so in later ones a recursive "
			  "call is shown under an outer frame; the sums for functions are exact. "
			  "For whole stacks, choose a part with --from and --to",
			  builder->tree.most_nodes);
	tcsi_call_graph_sort(graph);
	return tcsi_wanted_check(&builder->tree.wanted);
}

static struct tcs_error *finish(void *data, struct tcs_error *error)
{
	struct builder *builder = data;

	if (!error)
		error = build(builder, builder->flags);
	if (error)
		tcs_call_graph_free(builder->graph);
	else
		*builder->result = builder->graph;
	tcsi_call_tree_clear(&builder->tree);
	tcsi_table_clear(&builder->outer_calls);
	free(builder->sums);
	free(builder->siblings.items);
	free(builder->depths);
	free(builder->frames);
	free(builder);
	return error;
}

struct consumer tcsi_call_graph_consumer(struct tcs_decoder *decoder, const char *function,
					 unsigned flags, struct tcs_call_graph **result)
{
	struct tcs_call_graph *graph = calloc(1, sizeof(*graph));
	struct builder *builder = graph ? malloc(sizeof(*builder)) : NULL;

	*result = NULL;
	if (!builder) {
		free(graph);
		return (struct consumer){ 0 };
	}
	graph->decoder = decoder;
	*builder = (struct builder){ .flags = flags,
				     .graph = graph,
				     .result = result,
				     .outer_calls = TABLE_OF(struct outer_call, struct outer_key) };
	return tcsi_call_tree_consumer(&builder->tree, decoder, function, flags, finish, builder);
}

struct tcs_error *tcs_call_graph_new(struct tcs_decoder *decoder, const char *function,
				     unsigned flags, struct tcs_call_graph **result)
{
	struct tcs_error *error = tcsi_check_flags(flags, TCS_CALL_GRAPH_NO_INLINE, __func__);

	*result = NULL;
	return error ? error
		     : pass_run_one(decoder,
				    tcsi_call_graph_consumer(decoder, function, flags, result));
}

void tcs_call_graph_free(struct tcs_call_graph *graph)
{
	if (!graph)
		return;
	for (size_t i = 0; i < graph->frames.count; i++)
		free(graph->frames.items[i]);
	free(graph->frames.items);
	free(graph->edges.items);
	free(graph->outer_edges.items);
	free(graph->stacks.items);
	free(graph->sites.items);
	free(graph->ranges.items);
	free(graph);
}

uint64_t tcs_call_graph_instructions(const struct tcs_call_graph *graph)
{
	return graph->instructions;
}

const struct tcs_frame *tcs_call_graph_frame_at(const struct tcs_call_graph *graph, size_t index)
{
	return index < graph->frames.count ? &graph->frames.items[index]->public : NULL;
}

const struct tcs_stack *tcs_call_graph_stack_at(const struct tcs_call_graph *graph, size_t index)
{
	return index < graph->stacks.count ? &graph->stacks.items[index].public : NULL;
}
