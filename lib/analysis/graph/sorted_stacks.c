// SPDX-License-Identifier: BSD-3-Clause
/* Walks the collected tree, largest callee first, to list its stacks and add up its frames. */
#include "analysis/graph/builder.h"

#include <stdlib.h>

#define MOST_INSERTED 16

struct ranked_node {
	uint64_t total;
	const struct tcs_frame *frame; /* NULL for a thread */
	uint32_t index;
};

struct walk {
	struct builder *builder;
	ARRAY(struct ranked_node) siblings; /* while they are sorted */
	uint32_t *depths; /* by frame: how often it is on the current stack */
	uint32_t thread; /* its node */
	uint32_t narrow; /* the outermost such node on the current stack; or NO_NODE */
};

static const struct tcs_frame *frame_of(const struct call_tree *tree, const struct tree_node *node)
{
	return &known_frame_at(&tree->frames, node->key.frame)->frame;
}

static inline int compare_nodes(const void *left, const void *right)
{
	const struct ranked_node *a = left, *b = right;
	int order = COMPARE(b->total, a->total);

	if (!order)
		order = COMPARE(!a->frame, !b->frame);
	if (!order && a->frame)
		order = tcsi_compare_frames(a->frame, b->frame);
	return order ? order : COMPARE(a->index, b->index);
}

/* Most nodes have few children, and qsort() takes longer to start than those take to sort. */
static void sort_nodes(struct ranked_node *nodes, size_t count)
{
	if (count > MOST_INSERTED) {
		qsort(nodes, count, sizeof(*nodes), compare_nodes);
		return;
	}
	for (size_t i = 1; i < count; i++) {
		struct ranked_node node = nodes[i];
		size_t j = i;

		for (; j && compare_nodes(&node, &nodes[j - 1]) < 0; j--)
			nodes[j] = nodes[j - 1];
		nodes[j] = node;
	}
}

/* Puts the largest first. False when memory runs out. */
static bool sort_children(struct walk *walk, struct sum *parent)
{
	const struct call_tree *tree = &walk->builder->tree;
	struct sum *sums = walk->builder->sums.of;
	uint32_t *link = &parent->first_child;

	if (*link == NO_NODE || sums[*link].next_sibling == NO_NODE)
		return true;
	walk->siblings.count = 0;
	for (uint32_t i = *link; i != NO_NODE; i = sums[i].next_sibling) {
		const struct tree_node *node = node_at(&tree->nodes, i);

		if (!ARRAY_PUSH(&walk->siblings,
				(struct ranked_node){
					sums[i].total,
					node->key.parent == NO_NODE ? NULL : frame_of(tree, node),
					i }))
			return false;
	}
	sort_nodes(walk->siblings.items, walk->siblings.count);
	for (size_t i = 0; i < walk->siblings.count; i++) {
		*link = walk->siblings.items[i].index;
		link = &sums[*link].next_sibling;
	}
	*link = NO_NODE;
	return true;
}

/* Lists each node's children. The threads are those of a node after the last. */
static void link_children(struct builder *builder)
{
	const struct call_tree *tree = &builder->tree;
	uint32_t count = (uint32_t)tree->nodes.count;
	struct sum *sums = builder->sums.of;

	for (uint32_t i = 0; i <= count; i++)
		sums[i].first_child = NO_NODE;
	for (uint32_t i = count; i--;) {
		struct sum *parent = &sums[MIN(node_at(&tree->nodes, i)->key.parent, count)];

		sums[i].next_sibling = parent->first_child;
		parent->first_child = i;
	}
}

static bool add_stack(struct walk *walk, uint32_t index, const struct tcs_frame *frame)
{
	const struct builder *builder = walk->builder;
	const struct table *nodes = &builder->tree.nodes;
	const struct tree_thread *owner =
		&builder->tree.threads.items[node_at(nodes, walk->thread)->key.frame];
	const struct tcs_context *context = owner->context;
	const struct tree_node *node = node_at(nodes, index);
	struct tcs_call_graph *graph = builder->graph;
	struct sum *sum = &builder->sums.of[index];
	struct cycle_sum cycles = cycles_of_node(&builder->sums, index);
	const struct graph_stack *caller =
		node->key.parent == walk->thread ? NULL : stack_of(builder, node->key.parent);
	bool is_narrow = builder->narrow && builder->narrow[index];

	graph->stacks.items[graph->stacks.count] = (struct graph_stack){
		.public = { caller ? &caller->public : NULL, frame, context->command, context->pid,
			    context->tid, sum->self, sum->total, sum->calls, owner->task,
			    cycles.self, cycles.total },
		.index = (uint32_t)graph->stacks.count,
		.depth = caller ? caller->depth + 1 : 0,
		.thread = graph->thread_count,
		.source = context->source,
		.recursion = walk->depths[node->key.frame],
		.is_narrow = is_narrow,
		.scope = node->scope,
	};
	graph->stacks.count++;
	if (is_narrow)
		walk->narrow = index;
	return is_narrow || sort_children(walk, sum);
}

static bool enter_node(struct walk *walk, uint32_t index)
{
	const struct builder *builder = walk->builder;
	struct tree_node *node = node_at(&builder->tree.nodes, index);
	struct graph_frame **known = &builder->frames[node->key.frame];
	struct tcs_call_graph *graph = builder->graph;
	struct sum *sum = &builder->sums.of[index];
	struct cycle_sum cycles = cycles_of_node(&builder->sums, index);
	struct tcs_frame *frame;
	bool recurs;

	if (!*known && !(*known = tcsi_call_graph_add_frame(graph, frame_of(&builder->tree, node))))
		return false;
	frame = &(*known)->public;
	if (walk->narrow == NO_NODE && !add_stack(walk, index, frame))
		return false;
	builder->stacks[index] = (uint32_t)graph->stacks.count - 1;
	recurs = walk->depths[node->key.frame]++;
	node->recursion = recurs ? RECURSION_FOUND : RECURSION_NONE;
	graph->instructions += sum->self;
	graph->cycles += cycles.self;
	frame->self += sum->self;
	frame->self_cycles += cycles.self;
	frame->calls += sum->calls;
	frame->total += recurs ? 0 : sum->total;
	frame->total_cycles += recurs ? 0 : cycles.total;
	return true;
}

static void leave_node(struct walk *walk, uint32_t index)
{
	const struct builder *builder = walk->builder;
	struct tcs_call_graph *graph = builder->graph;

	graph->stacks.items[builder->stacks[index]].end = (uint32_t)graph->stacks.count;
	walk->depths[node_at(&builder->tree.nodes, index)->key.frame]--;
	if (walk->narrow == index)
		walk->narrow = NO_NODE;
}

/* Depth first, without recursion: a traced program's stack can be deeper than ours. */
static bool add_thread(struct walk *walk)
{
	struct builder *builder = walk->builder;
	struct sum *sums = builder->sums.of;
	uint32_t index;

	if (sums[walk->thread].first_child == NO_NODE)
		return true;
	if (!sort_children(walk, &sums[walk->thread]))
		return false;
	for (index = sums[walk->thread].first_child; index != walk->thread;) {
		if (!enter_node(walk, index))
			return false;
		if (sums[index].first_child != NO_NODE) {
			index = sums[index].first_child;
			continue;
		}
		while (index != walk->thread) {
			leave_node(walk, index);
			if (sums[index].next_sibling != NO_NODE) {
				index = sums[index].next_sibling;
				break;
			}
			index = node_at(&builder->tree.nodes, index)->key.parent;
		}
	}
	builder->graph->thread_count++;
	return true;
}

bool tcsi_add_stacks(struct builder *builder)
{
	const struct call_tree *tree = &builder->tree;
	struct sum *above_threads = &builder->sums.of[tree->nodes.count];
	struct walk walk = { builder,
			     .depths = calloc(tree->frames.count + 1, sizeof(*walk.depths)),
			     .narrow = NO_NODE };
	bool ok;

	builder->frames = calloc(tree->frames.count + 1, sizeof(*builder->frames));
	builder->stacks = calloc(tree->nodes.count + 1, sizeof(*builder->stacks));
	link_children(builder);
	/* Stacks point to each other, so they must not move. */
	ok = walk.depths && builder->stacks && builder->frames &&
	     ARRAY_RESERVE(&builder->graph->stacks, tree->nodes.count + 1) &&
	     sort_children(&walk, above_threads);
	for (walk.thread = above_threads->first_child; ok && walk.thread != NO_NODE;
	     walk.thread = builder->sums.of[walk.thread].next_sibling)
		ok = add_thread(&walk);
	free(walk.depths);
	free(walk.siblings.items);
	return ok;
}
