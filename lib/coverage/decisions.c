// SPDX-License-Identifier: BSD-3-Clause
/*
 * Recovers decisions by reducing a function's graph of blocks. Two tests are one decision if only
 * the first leads to the second, they share an exit, and no statement ends between them.
 */
#include "coverage/decisions.h"

enum node_kind {
	NODE_OTHER, /* a return, a switch, or what has become part of another node */
	NODE_PLAIN, /* it goes on to exits[0] */
	NODE_TEST,
};

/* There is one for each block. */
struct node {
	enum node_kind kind;
	uint32_t exits[2];
	uint32_t entries; /* the edges that lead to it */
	uint32_t first, last; /* the blocks of a test's conditions, which `following` links */

	/* Of the block's own branch. */
	struct condition condition;
	uint32_t targets[2];
	uint32_t entry; /* the node that earlier conditions lead to for it */
	uint32_t following;
	uint32_t joins_at; /* where a short circuit of it becomes a value, plus one */
	bool is_join;
};

struct graph {
	const struct decision_finder *finder;
	const struct body *body;
	struct decisions *decisions;
	struct node *nodes;
	bool failed;
};

static const struct body_instruction *last_of(const struct body *body, uint32_t block)
{
	return &body->code.items[body->blocks.items[block].end - 1];
}

/* Of the code that computes what is tested at `end`: Clang gives a branch the operator's. */
static struct position position_before(const struct body *body, const struct body_instruction *end)
{
	struct position found = { 0 };

	for (const struct body_instruction *now = end; now > body->code.items && !found.file;)
		if ((--now)->flow.branch != TCS_BRANCH_JUMP)
			found = tcsi_position_of(now);
	return found;
}

/* The encoding of a compare with a constant, without that constant; or 0. */
static uint32_t compared_register(const struct body_instruction *instruction)
{
	uint32_t word = encoding_of(instruction);

	if (instruction->isa == TCS_ISA_A64)
		return (word & 0x3f80001f) == 0x3100001f ? word & 0x3f8003ff : 0;
	if (instruction->isa == TCS_ISA_A32)
		return word >> 20 == 0xe35 ? word & 0xffff0000 : 0;
	return word >> 11 == 5 ? word & 0xff00 : 0;
}

/* A macro can hide the word `switch`. But GCC loads a value again for each condition, and not for
 * each case. */
static bool tests_next_case(const struct body *body, uint32_t index)
{
	const struct body_block *block = &body->blocks.items[index];
	const struct body_instruction *first;

	if (index == body->blocks.count)
		return false;
	first = &body->code.items[block->first];
	return block->first >= 2 && block->end - block->first == 2 && compared_register(first) &&
	       compared_register(first) == compared_register(first - 2) &&
	       is_conditional_branch(&first[-1].flow) && is_conditional_branch(&first[1].flow) &&
	       first[-1].row == first[1].row;
}

static void add_node(struct graph *graph, uint32_t index)
{
	const struct body_block *block = &graph->body->blocks.items[index];
	const struct body_instruction *last = last_of(graph->body, index);
	struct node *node = &graph->nodes[index];
	struct position position;

	*node = (struct node){ .exits = { block->fall.to, block->jump.to },
			       .first = index,
			       .last = index,
			       .entry = NO_BLOCK,
			       .following = NO_BLOCK };
	if (block->fall.to == NO_BLOCK || block->jump.to == NO_BLOCK) {
		node->exits[0] = MIN(block->fall.to, block->jump.to);
		node->exits[1] = NO_BLOCK;
		if (node->exits[0] != NO_BLOCK && !is_conditional_branch(&last->flow))
			node->kind = NODE_PLAIN;
		return;
	}
	position = last->row ? tcsi_position_of(last) : position_before(graph->body, last);
	if (!position.file || tests_next_case(graph->body, index) ||
	    tests_next_case(graph->body, index + 1) ||
	    tcsi_is_no_condition(graph->finder->sources, position))
		return;
	node->kind = NODE_TEST;
	node->condition = (struct condition){ .address = last->address,
					      .position = position,
					      .count = { last->count - last->taken, last->taken } };
	/* Clang's last branch of an if has the position of the first condition. */
	if (block->end - block->first > 1 && last[-1].row)
		node->condition.position = tcsi_position_of(last - 1);
}

static void count_entries(struct graph *graph)
{
	const struct body *body = graph->body;

	for (size_t i = 0; i < body->blocks.count; i++)
		graph->nodes[i].entries = !i;
	for (size_t i = 0; i < body->blocks.count; i++)
		for (unsigned way = 0; way < 2; way++)
			if (graph->nodes[i].exits[way] != NO_BLOCK)
				graph->nodes[graph->nodes[i].exits[way]].entries++;
	for (size_t i = 0; i < body->cases.count; i++)
		graph->nodes[body->code.items[body->cases.items[i].entered].block].entries++;
}

static bool is_private(const struct graph *graph, uint32_t index, enum node_kind kind)
{
	return graph->nodes[index].kind == kind && graph->nodes[index].entries == 1;
}

/* Leads a test past the blocks that only it uses, and that only jump on. */
static void skip_empty_blocks(struct graph *graph, struct node *test, unsigned way)
{
	while (is_private(graph, test->exits[way], NODE_PLAIN)) {
		struct node *next = &graph->nodes[test->exits[way]];
		const struct body_block *block = &graph->body->blocks.items[test->exits[way]];
		const struct body_instruction *only = &graph->body->code.items[block->first];
		uint32_t word = encoding_of(only);

		if (block->end - block->first > 1 || next->exits[0] == test->exits[!way] ||
		    (only->flow.branch != TCS_BRANCH_JUMP && word != A64_NOP && word != 0xbf00 &&
		     word != 0x46c0 && word != 0xe320f000))
			return;
		test->exits[way] = next->exits[0];
		next->kind = NODE_OTHER;
		next->exits[0] = NO_BLOCK;
	}
}

/* GCC may lead one condition straight to the top of a loop, and the next through a shared jump. */
static void skip_shared_jump(const struct graph *graph, struct node *test, unsigned way)
{
	const struct node *next = &graph->nodes[test->exits[way]];
	const struct body_block *block = &graph->body->blocks.items[test->exits[way]];

	if (next->kind == NODE_PLAIN && block->end - block->first == 1 &&
	    block->jump.to != NO_BLOCK && next->exits[0] != test->exits[!way])
		test->exits[way] = next->exits[0];
}

/* Leads a short circuit of Clang's straight to where the branch on its value goes. */
static void skip_forced_branch(struct graph *graph, uint32_t index, unsigned way)
{
	struct node *test = &graph->nodes[index], *final;
	struct forced_branch forced = tcsi_follow_constant(graph->body, graph->finder->disassembler,
							   index, test->exits[way]);

	if (!forced.join)
		return;
	graph->nodes[forced.join->block].is_join = true;
	final = forced.branch ? &graph->nodes[forced.branch->block] : NULL;
	if (!final || final->kind != NODE_TEST) {
		test->joins_at = forced.join->block + 1;
		return;
	}
	test->exits[way] = final->exits[forced.taken];
	test->condition.forces[way] = forced.branch->address;
	final->condition.count[forced.taken] -=
		MIN(final->condition.count[forced.taken], test->condition.count[way]);
	final->condition.position = position_before(graph->body, forced.join);
}

static const char *find_problem(const struct graph *graph, const struct node *condition)
{
	struct position at = condition->condition.position;

	if (!tcsi_source_text_line(graph->finder->sources, NULL, at.file, at.line))
		return "its source cannot be read";
	if (!at.column)
		return "the line table has no columns";
	return condition->joins_at ? "its last condition has no branch" : NULL;
}

static uint8_t number_of(const struct graph *graph, const struct node *test, uint32_t target)
{
	uint8_t number = 0;

	for (uint32_t i = test->first; i != NO_BLOCK; i = graph->nodes[i].following, number++)
		if (graph->nodes[i].entry == target)
			return number;
	return FIRST_EXIT + (target != test->exits[0]);
}

static struct position position_after(const struct body *body, uint32_t block)
{
	struct position found = { 0 };

	for (size_t i = body->blocks.items[block].first; i < body->code.count && !found.file; i++)
		found = tcsi_position_of(&body->code.items[i]);
	return found;
}

static void add_decision(struct graph *graph, const struct node *test)
{
	struct decisions *decisions = graph->decisions;
	struct decision decision = { .first = decisions->conditions.count };
	uint32_t join = graph->nodes[test->last].joins_at;

	for (uint32_t i = test->first; i != NO_BLOCK; i = graph->nodes[i].following) {
		struct node *node = &graph->nodes[i];

		if (++decision.count > MOST_CONDITIONS)
			decision.problem = "it has too many conditions";
		if (!decision.problem)
			decision.problem = find_problem(graph, node);
		for (unsigned way = 0; way < 2 && !decision.problem; way++)
			node->condition.next[way] = number_of(graph, test, node->targets[way]);
		graph->failed |= !ARRAY_PUSH(&decisions->conditions, node->condition);
	}
	/* The condition without a branch, unless that is another such decision. */
	if (join > 1 && !graph->nodes[join - 2].is_join) {
		decision.count++;
		graph->failed |=
			!ARRAY_PUSH(&decisions->conditions, graph->nodes[test->last].condition);
	}
	for (unsigned way = 0; way < 2; way++)
		decision.exits[way] = position_after(graph->body, test->exits[way]);
	graph->failed |= !ARRAY_PUSH(&decisions->list, decision);
}

static bool continues(const struct graph *graph, const struct node *test, uint32_t index)
{
	const struct node *next = &graph->nodes[index];

	return next != test && is_private(graph, index, NODE_TEST) &&
	       next->exits[0] != next->exits[1] && next->first > test->last &&
	       !tcsi_statement_ends_between(graph->finder->sources,
					    graph->nodes[test->last].condition.position,
					    graph->nodes[next->first].condition.position);
}

static void append_test(struct graph *graph, struct node *test, uint32_t index)
{
	struct node *next = &graph->nodes[index];

	graph->nodes[test->last].following = next->first;
	graph->nodes[next->first].entry = index;
	test->last = next->last;
	memcpy(test->exits, next->exits, sizeof(test->exits));
	next->kind = NODE_OTHER;
}

static bool leads_to(const struct node *test, uint32_t index)
{
	return test->exits[0] == index || test->exits[1] == index;
}

/* In `(a && (f(), 1)) || b`, a way out of one test has an effect before it meets one of the other.
 */
static void skip_effect(struct graph *graph, struct node *test, unsigned way,
			const struct node *other)
{
	uint32_t index = test->exits[way];
	struct node *arm = &graph->nodes[index];

	if (!is_private(graph, index, NODE_PLAIN) || !leads_to(other, arm->exits[0]) ||
	    leads_to(test, arm->exits[0]) ||
	    tcsi_statement_ends_between(
		    graph->finder->sources, graph->nodes[test->last].condition.position,
		    position_before(graph->body, last_of(graph->body, arm->last) + 1)))
		return;
	test->exits[way] = arm->exits[0];
	arm->kind = NODE_OTHER;
	for (uint32_t i = test->first; i != NO_BLOCK; i = graph->nodes[i].following)
		for (unsigned j = 0; j < 2; j++)
			if (graph->nodes[i].targets[j] == index)
				graph->nodes[i].targets[j] = test->exits[way];
}

static bool join_short_circuit(struct graph *graph, struct node *test, unsigned way)
{
	uint32_t next = test->exits[way], shared;

	if (!continues(graph, test, next))
		return false;
	skip_effect(graph, test, !way, &graph->nodes[next]);
	for (unsigned i = 0; i < 2; i++)
		skip_effect(graph, &graph->nodes[next], i, test);
	shared = test->exits[!way];
	if (!leads_to(&graph->nodes[next], shared))
		return false;
	append_test(graph, test, next);
	graph->nodes[shared].entries--;
	return true;
}

/* a ? b : c, where b and c are conditions too. */
static bool join_choice(struct graph *graph, struct node *test)
{
	uint32_t one = MIN(test->exits[0], test->exits[1]);
	uint32_t other = MAX(test->exits[0], test->exits[1]);
	const struct node *a = &graph->nodes[one], *b = &graph->nodes[other];

	if (!leads_to(a, b->exits[0]) || !leads_to(a, b->exits[1]) ||
	    !continues(graph, test, one) || !continues(graph, test, other))
		return false;
	append_test(graph, test, one);
	append_test(graph, test, other);
	graph->nodes[test->exits[0]].entries--;
	graph->nodes[test->exits[1]].entries--;
	return true;
}

/* A decision whose arms meet again may lie inside a condition of another. */
static bool close_decision(struct graph *graph, struct node *test)
{
	uint32_t ends[2];
	bool has_arm[2];

	for (unsigned way = 0; way < 2; way++) {
		has_arm[way] = is_private(graph, test->exits[way], NODE_PLAIN);
		ends[way] =
			has_arm[way] ? graph->nodes[test->exits[way]].exits[0] : test->exits[way];
	}
	/* With one arm, further edges to the end may be those of earlier conditions. */
	if (ends[0] != ends[1] ||
	    (!(has_arm[0] && has_arm[1]) && graph->nodes[ends[0]].entries > 2))
		return false;
	add_decision(graph, test);
	for (unsigned way = 0; way < 2; way++)
		if (has_arm[way])
			graph->nodes[test->exits[way]].kind = NODE_OTHER;
	test->kind = NODE_PLAIN;
	test->exits[0] = ends[0];
	graph->nodes[ends[0]].entries--;
	return true;
}

static bool reduce(struct graph *graph, struct node *node)
{
	struct node *next;

	if (node->kind == NODE_TEST)
		return join_short_circuit(graph, node, 0) || join_short_circuit(graph, node, 1) ||
		       join_choice(graph, node) || close_decision(graph, node);
	next = node->kind == NODE_PLAIN ? &graph->nodes[node->exits[0]] : node;
	if (next == node || next->entries != 1 || next->kind == NODE_OTHER)
		return false;
	node->kind = next->kind;
	node->first = next->first;
	node->last = next->last;
	memcpy(node->exits, next->exits, sizeof(node->exits));
	next->kind = NODE_OTHER;
	return true;
}

bool tcsi_find_decisions(const struct decision_finder *finder, const struct body *body,
			 struct decisions *decisions)
{
	uint32_t count = (uint32_t)body->blocks.count;
	struct node *nodes = calloc(count + 1, sizeof(*nodes));
	struct graph graph = { finder, body, decisions, nodes, false };

	if (!nodes)
		return false;
	for (uint32_t i = 0; i < count; i++)
		add_node(&graph, i);
	count_entries(&graph);
	for (uint32_t i = 0; i < 2 * count; i++)
		if (nodes[i / 2].kind == NODE_TEST)
			skip_empty_blocks(&graph, &nodes[i / 2], i % 2);
	for (uint32_t i = 0; i < 2 * count; i++)
		if (nodes[i / 2].kind == NODE_TEST)
			skip_shared_jump(&graph, &nodes[i / 2], i % 2);
	for (uint32_t i = 0; i < 2 * count; i++)
		if (nodes[i / 2].kind == NODE_TEST)
			skip_forced_branch(&graph, i / 2, i % 2);
	count_entries(&graph);
	for (uint32_t i = 0; i < count; i++)
		memcpy(nodes[i].targets, nodes[i].exits, sizeof(nodes[i].targets));
	for (bool changed = true; changed;) {
		changed = false;
		for (uint32_t i = count; i-- > 0;)
			while (reduce(&graph, &nodes[i]))
				changed = true;
	}
	for (uint32_t i = 0; i < count; i++)
		if (nodes[i].kind == NODE_TEST)
			add_decision(&graph, &nodes[i]);
	free(nodes);
	return !graph.failed;
}
