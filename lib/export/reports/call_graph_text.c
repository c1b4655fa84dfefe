// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/graph/call_sums.h"
#include "export/formats.h"
#include "util/notes.h"

/* Each frame's edges, as lists through two arrays that run beside the edges. */
struct neighbours {
	size_t *first; /* by frame: an edge's index plus one, or 0 */
	size_t *next; /* by edge, likewise */
};

struct report {
	struct writer *out;
	const struct tcs_call_graph *graph;

	struct neighbours callers, callees;
};

static bool link_edges(const struct report *report, struct neighbours *lists, bool by_callee)
{
	lists->first = calloc(report->graph->frames.count + 1, sizeof(size_t));
	lists->next = calloc(report->graph->edges.count + 1, sizeof(size_t));
	if (!lists->first || !lists->next)
		return false;
	for (size_t i = report->graph->edges.count; i--;) {
		const struct graph_edge *edge = &report->graph->edges.items[i];
		size_t frame = graph_frame_of(by_callee ? edge->callee : edge->caller)->index;

		lists->next[i] = lists->first[frame];
		lists->first[frame] = i + 1;
	}
	return true;
}

static void put_calls(struct writer *out, const struct tcs_frame *frame, uint64_t calls)
{
	if (frame->kind == TCS_FRAME_INLINED)
		tcsi_put_format(out, " %10s  ", "-");
	else
		tcsi_put_format(out, " %10" PRIu64 "  ", calls);
}

static void put_frame(struct writer *out, const struct tcs_frame *frame)
{
	tcsi_put_name(out, frame->name);
	if (frame->kind == TCS_FRAME_INLINED)
		put(out, " (inlined)");
}

static void put_text_edges(const struct report *report, size_t frame, bool callers)
{
	const struct neighbours *lists = callers ? &report->callers : &report->callees;
	struct writer *out = report->out;

	for (size_t i = lists->first[frame]; i; i = lists->next[i - 1]) {
		const struct graph_edge *edge = &report->graph->edges.items[i - 1];

		tcsi_put_format(out, "%8s %12" PRIu64 " %21s", "", edge->instructions, "");
		if (report->graph->shared.counts)
			tcsi_put_format(out, " %8s %12" PRIu64 " %21s", "", edge->cycles, "");
		put_calls(out, edge->callee, edge->calls);
		put(out, callers ? "    <- " : "    -> ");
		put_frame(out, callers ? edge->caller : edge->callee);
		put(out, "\n");
	}
}

static void put_costs(struct writer *out, uint64_t total, uint64_t self, uint64_t whole)
{
	tcsi_put_share(out, total, whole, 8);
	tcsi_put_format(out, " %12" PRIu64 " ", total);
	tcsi_put_share(out, self, whole, 8);
	tcsi_put_format(out, " %12" PRIu64, self);
}

static void put_text(const struct report *report)
{
	const struct tcs_call_graph *graph = report->graph;
	struct writer *out = report->out;

	tcsi_put_format(out, "# %" PRIu64 " instruction%s; ", graph->instructions,
			plural(graph->instructions));
	tcsi_put_health(out, tcs_decoder_health(graph->decoder));
	tcsi_put_cycles_comment(out, graph->cycles, &graph->shared);
	tcsi_put_format(out,
			"\n# Under each function: <- its callers, -> its callees.\n#\n#%20s %21s",
			"Total", "Self");
	if (graph->shared.counts)
		tcsi_put_format(out, " %21s %21s", "Total cycles", "Self cycles");
	tcsi_put_format(out, " %10s  %s\n", "Calls", "Function [object]");
	for (size_t i = 0; i < graph->frames.count && !out->failure; i++) {
		const struct tcs_frame *frame = &graph->frames.items[i]->public;

		put(out, i ? "\n" : "");
		put_costs(out, frame->total, frame->self, graph->instructions);
		if (graph->shared.counts) {
			put(out, " ");
			put_costs(out, frame->total_cycles, frame->self_cycles, graph->cycles);
		}
		put_calls(out, frame, frame->calls);
		put_frame(out, frame);
		if (frame->image) {
			put(out, " [");
			tcsi_put_name(out, tcs_image_name(frame->image));
			put(out, "]");
		}
		if (frame->starts > 1)
			tcsi_put_format(out, "  (the trace starts in it %" PRIu64 " times)",
					frame->starts);
		put(out, "\n");
		put_text_edges(report, i, true);
		put_text_edges(report, i, false);
	}
}

static void put_json_edges(const struct report *report, size_t frame, bool callers)
{
	const struct neighbours *lists = callers ? &report->callers : &report->callees;
	struct writer *out = report->out;

	tcsi_json_begin_array(out, callers ? "callers" : "callees");
	for (size_t i = lists->first[frame]; i; i = lists->next[i - 1]) {
		const struct graph_edge *edge = &report->graph->edges.items[i - 1];
		const struct tcs_frame *other = callers ? edge->caller : edge->callee;

		tcsi_json_begin_object(out, NULL);
		tcsi_json_number(out, "index", graph_frame_of(other)->index);
		tcsi_json_string(out, "name", other->name);
		tcsi_json_number(out, "calls", edge->calls);
		tcsi_json_number(out, "total", edge->instructions);
		if (report->graph->shared.counts)
			tcsi_json_number(out, "total_cycles", edge->cycles);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
}

static void put_json(const struct report *report)
{
	const struct tcs_call_graph *graph = report->graph;
	struct writer *out = report->out;

	tcsi_json_begin_object(out, NULL);
	tcsi_json_number(out, "instructions", graph->instructions);
	tcsi_put_health(out, tcs_decoder_health(graph->decoder));
	tcsi_put_cycles_comment(out, graph->cycles, &graph->shared);
	tcsi_json_begin_array(out, "functions");
	for (size_t i = 0; i < graph->frames.count && !out->failure; i++) {
		const struct tcs_frame *frame = &graph->frames.items[i]->public;

		json_break_line(out);
		tcsi_json_begin_object(out, NULL);
		tcsi_json_number(out, "self", frame->self);
		tcsi_json_number(out, "total", frame->total);
		if (graph->shared.counts)
			tcsi_put_frame_cycles(out, frame);
		tcsi_json_number(out, "calls", frame->calls);
		if (frame->starts)
			tcsi_json_number(out, "starts", frame->starts);
		tcsi_json_string(out, "name", frame->name);
		tcsi_json_string(out, "kind", tcsi_frame_kind_name(frame->kind));
		if (frame->function)
			tcsi_json_address(out, "address", frame->function->start);
		if (frame->image)
			tcsi_put_image_members(out, frame->image);
		put_json_edges(report, i, true);
		put_json_edges(report, i, false);
		tcsi_json_end_object(out);
	}
	json_break_line(out);
	tcsi_json_end_array(out);
	tcsi_json_end_document(out);
}

struct tcs_error *tcsi_write_call_graph(const struct request *request)
{
	struct report report = { .out = request->out };
	struct tcs_call_graph *graph;
	struct tcs_error *error =
		request->output.function
			? pass_run_one(
				  request->decoder,
				  tcsi_request_call_graph(request, CALL_GRAPH_SUMS_ONLY, &graph))
			: tcsi_call_sums_new(request->decoder,
					     !(request->output.flags & TCS_WRITE_NO_INLINE),
					     &graph);

	if (error)
		return error;
	report.graph = graph;
	if (!link_edges(&report, &report.callers, true) ||
	    !link_edges(&report, &report.callees, false))
		error = tcsi_error_memory();
	else if (request->out->json)
		put_json(&report);
	else
		put_text(&report);
	free(report.callers.first);
	free(report.callers.next);
	free(report.callees.first);
	free(report.callees.next);

	tcs_call_graph_free(graph);
	return error;
}
