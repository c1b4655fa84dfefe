// SPDX-License-Identifier: BSD-3-Clause
/* The page's flame graph and calls, and what it says of the whole report. */
#include <inttypes.h>
#include <stdlib.h>

#include "export/html/html.h"
#include "export/names.h"
#include "pass/pass.h"
#include "util/amount.h"

/* A stack of all threads together. Nodes and frames count from 1 here and in the page. */
struct node {
	uint32_t caller; /* 0 for a root */
	uint32_t frame; /* 0 for all the callees that are too small to show */
};

struct tree {
	const struct tcs_call_graph *graph;
	struct table nodes;
	uint32_t *numbers; /* of each stack's node */
};

static uint64_t frame_number(const struct tcs_frame *frame)
{
	return graph_frame_of(frame)->index + 1;
}

/* The caller's node must be there. False when memory runs out. */
static bool add_node(struct tree *tree, const struct graph_stack *stack, uint64_t frame)
{
	const struct tcs_stack *caller = stack->public.caller;
	struct node key = { caller ? tree->numbers[graph_stack_of(caller)->index] : 0,
			    (uint32_t)frame };
	uint32_t index = clustered_get(&tree->nodes, &key, sizeof(key), sizeof(key));

	tree->numbers[stack->index] = index + 1;
	return index != TABLE_FAILED;
}

/* "costs" are [node, thread, self, calls, cycles], and "nodes" are [caller, frame]. */
static bool put_tree(struct writer *out, struct tree *tree)
{
	tcsi_json_number(out, "smallest", tree->graph->narrowest);
	tcsi_json_begin_array(out, "costs");
	for (size_t i = 0; i < tree->graph->stacks.count; i++) {
		const struct graph_stack *stack = &tree->graph->stacks.items[i];
		const struct tcs_stack *sums = &stack->public;
		bool shown = !stack->is_narrow;

		if (!add_node(tree, stack, shown ? frame_number(sums->frame) : 0))
			return false;
		PUT_PAGE_ROW(out, tree->numbers[i], stack->thread, shown ? sums->self : sums->total,
			     shown ? sums->calls : 0,
			     shown ? sums->self_cycles : sums->total_cycles);
	}
	tcsi_json_end_array(out);
	tcsi_json_begin_array(out, "nodes");
	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct node *node = table_entry(&tree->nodes, i);

		PUT_PAGE_ROW(out, node->caller, node->frame);
	}
	tcsi_json_end_array(out);
	return true;
}

static bool put_stacks(struct writer *out, const struct tcs_call_graph *graph)
{
	struct tree tree = { graph, CLUSTERED_TABLE_OF(struct node, struct node),
			     calloc(graph->stacks.count + 1, sizeof(*tree.numbers)) };
	bool good = tree.numbers && put_tree(out, &tree);

	tcsi_table_clear(&tree.nodes);
	free(tree.numbers);
	return good;
}

static void put_threads(struct writer *out, const struct tcs_call_graph *graph)
{
	tcsi_json_begin_array(out, "threads");
	for (size_t i = 0; i < graph->stacks.count;) {
		const struct graph_stack *first = &graph->stacks.items[i];
		uint64_t instructions = 0, cycles = 0;

		json_break_line(out);
		tcsi_json_begin_object(out, NULL);
		tcsi_json_number(out, "number", first->thread);
		for (; i < graph->stacks.count && graph->stacks.items[i].thread == first->thread;
		     i = graph->stacks.items[i].end) {
			instructions += graph->stacks.items[i].public.total;
			cycles += graph->stacks.items[i].public.total_cycles;
		}
		tcsi_json_number(out, "instructions", instructions);
		tcsi_json_number(out, "cycles", cycles);
		if (first->public.command)
			tcsi_json_string(out, "command", first->public.command);
		if (first->public.task)
			tcsi_json_string(out, "task", tcsi_shown_name(out, first->public.task));
		tcsi_json_known(out, "tid", first->public.tid);
		tcsi_put_source(out, first->source);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
}

/* As [caller, callee, calls, instructions, cycles]. */
static void put_edges(struct writer *out, const struct tcs_call_graph *graph)
{
	const struct graph_edge *edges = graph->edges.items;

	tcsi_json_begin_array(out, "edges");
	for (size_t i = 0; i < graph->edges.count; i++)
		PUT_PAGE_ROW(out, frame_number(edges[i].caller), frame_number(edges[i].callee),
			     edges[i].calls, edges[i].instructions, edges[i].cycles);
	tcsi_json_end_array(out);
}

static void put_notes(struct writer *out, const struct tcs_decoder *decoder)
{
	const struct tcs_note *note;

	tcsi_json_begin_array(out, "notes");
	for (size_t i = 0; (note = tcs_decoder_note_at(decoder, i)); i++) {
		json_break_line(out);
		tcsi_json_begin_object(out, NULL);
		tcsi_json_bool(out, "warning", note->warning);
		tcsi_json_string(out, "text", note->text);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
}

static void put_option(struct writer *out, const char *option, const char *value)
{
	tcsi_json_begin_string(out, NULL);
	tcsi_put_format(out, "%s ", option);
	tcsi_put_name(out, value);
	tcsi_json_end_string(out);
}

/* "selection" has the options that left some of the trace out. */
static void put_selection(struct writer *out, const struct selection *selection)
{
	static const char *const bounds[BOUND_COUNT] = { "--from", "--to", "--last" };
	static const char *const selectors[SELECTOR_COUNT] = { "--id", "--cpu", "--pid", "--tid" };
	char number[24];

	tcsi_json_begin_array(out, "selection");
	for (size_t i = 0; selects_part(selection) && i < BOUND_COUNT; i++)
		if (selection->bounds[i].given)
			put_option(out, bounds[i],
				   tcsi_amount_text(selection->bounds[i].amount).text);
	for (size_t i = 0; i < selection->buffers.count; i++)
		put_option(out, "--buffer", selection->buffers.items[i]);
	for (size_t i = 0; i < SELECTOR_COUNT; i++) {
		for (size_t j = 0; j < selection->values[i].count; j++) {
			snprintf(number, sizeof(number),
				 i == TCS_SELECT_ID ? "0x%" PRIx64 : "%" PRIu64,
				 (uint64_t)selection->values[i].items[j]);
			put_option(out, selectors[i], number);
		}
	}
	tcsi_json_end_array(out);
	tcsi_json_bool(out, "is_part", selects_part(selection));
}

struct tcs_error *tcsi_put_page_graph(struct writer *out, const struct page *page)
{
	const struct request *request = page->request;
	const struct tcs_call_graph *graph = page->graph;
	struct tcs_error *error;

	tcsi_json_begin_object(out, NULL);
	tcsi_json_number(out, "instructions", graph->instructions);
	tcsi_put_cycles(out, graph->cycles, &graph->shared);
	tcsi_json_string(out, "version", PACKAGE_VERSION);
	if (request->output.function)
		tcsi_json_string(out, "function", request->output.function);
	tcsi_json_bool(out, "inlines", !(request->output.flags & TCS_WRITE_NO_INLINE));
	put_selection(out, tcsi_pass_trace(request->decoder)->selection);
	put_threads(out, graph);
	put_edges(out, graph);
	error = tcsi_put_page_frames(out, page) && put_stacks(out, graph)
			? tcsi_put_page_listings(out, page)
			: tcsi_error_memory();
	put_notes(out, request->decoder);
	tcsi_json_end_document(out);

	return error;
}
