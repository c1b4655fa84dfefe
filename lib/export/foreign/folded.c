// SPDX-License-Identifier: BSD-3-Clause
/* Folded stacks: a line "command;outer;inner COUNT" for each distinct list of names. */
#include <stdlib.h>

#include "analysis/graph/call_graph.h"
#include "export/formats.h"
#include "util/strings.h"
#include "util/table.h"

struct node {
	struct node_key {
		size_t caller; /* its number plus one; 0 for a root */
		const char *label;
	} key;
	uint64_t self;
};

struct folder {
	struct table nodes;
	struct string_set labels;
	struct writer spelling;
};

/* The format has no escapes: semicolons divide frames, and a last number would be a count. */
static void disarm(char *label)
{
	char *space;

	for (char *c = label; (c = strpbrk(c, ";\t"));)
		*c = *c == ';' ? ':' : ' ';
	space = strrchr(label, ' ');
	if (space && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
}

static const char *label_of(struct folder *folder, const char *name, const struct tcs_image *image)
{
	struct writer *spelling = &folder->spelling;
	char *label;

	spelling->text.count = 0;
	tcsi_put_frame_name(spelling, *name ? name : "?", image);
	label = spelling->failure ? NULL : strndup(spelling->text.items, spelling->text.count);
	if (label)
		disarm(label);
	return tcsi_intern(&folder->labels, label);
}

/* Returns the node's number plus one, or 0 when memory runs out. */
static size_t add_node(struct folder *folder, size_t caller, const char *label, uint64_t self)
{
	struct node_key key = { caller, label };
	struct node *node = label ? tcsi_table_get(&folder->nodes, &key) : NULL;

	if (!node)
		return 0;
	node->self += self;
	return table_index(&folder->nodes, node) + 1;
}

static bool fold(struct folder *folder, const struct tcs_call_graph *graph, unsigned max_depth)
{
	const char **labels = calloc(graph->frames.count + 1, sizeof(*labels));
	size_t *nodes = calloc(graph->stacks.count + 1, sizeof(*nodes));
	bool good = labels && nodes;

	for (size_t i = 0; good && i < graph->frames.count; i++)
		labels[i] = label_of(folder, graph->frames.items[i]->public.name,
				     graph->frames.items[i]->public.image);
	for (size_t i = 0; good && i < graph->stacks.count; i++) {
		const struct tcs_stack *stack = &graph->stacks.items[i].public;
		size_t caller = 0, depth = graph->stacks.items[i].depth, own;

		if (stack->caller) {
			caller = nodes[graph_stack_of(stack->caller)->index];
		} else if (stack->command) {
			caller = add_node(folder, 0, label_of(folder, stack->command, NULL), 0);
			good = caller;
		}
		if (max_depth && depth >= max_depth) {
			nodes[i] = caller;
			((struct node *)table_entry(&folder->nodes, caller - 1))->self +=
				stack->self;
			continue;
		}
		if (depth == DEEPEST_WRITTEN)
			good = (caller = add_node(folder, caller,
						  label_of(folder, DEEPER_CALLS, NULL), 0));
		own = add_node(folder, caller, labels[graph_frame_of(stack->frame)->index],
			       stack->self);
		nodes[i] = depth >= DEEPEST_WRITTEN ? caller : own;
		good = good && own;
	}
	free(labels);
	free(nodes);
	return good;
}

static bool put_lines(struct writer *out, const struct table *nodes)
{
	ARRAY(const char *) path = { 0 };
	bool good = true;

	for (size_t i = 0; good && !out->failure && i < nodes->count; i++) {
		const struct node *leaf = table_entry(nodes, i);

		if (!leaf->self)
			continue;
		for (size_t number = i + 1; good && number;) {
			const struct node *node = table_entry(nodes, number - 1);

			good = ARRAY_PUSH(&path, node->key.label);
			number = node->key.caller;
		}
		while (path.count) {
			put(out, path.items[--path.count]);
			put(out, path.count ? ";" : " ");
		}
		tcsi_put_decimal(out, leaf->self);
		put(out, "\n");
	}
	free(path.items);
	return good;
}

struct tcs_error *tcsi_write_folded(const struct request *request)
{
	struct folder folder = { .nodes = TABLE_OF(struct node, struct node_key) };
	struct tcs_call_graph *graph = NULL;
	struct tcs_error *error =
		pass_run_one(request->decoder, tcsi_request_call_graph(request, 0, &graph));

	if (!error && !(fold(&folder, graph, request->output.max_depth) &&
			put_lines(request->out, &folder.nodes)))
		error = tcsi_error_memory();
	tcsi_table_clear(&folder.nodes);
	tcsi_string_set_clear(&folder.labels);
	tcs_call_graph_free(graph);
	return tcsi_writer_close(&folder.spelling, error);
}
