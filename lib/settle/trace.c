// SPDX-License-Identifier: BSD-3-Clause
#include "settle/trace.h"

#include "infer/sources.h"
#include "patches/patches.h"
#include "settle/order.h"
#include "settle/overlays.h"
#include "settle/registers.h"

void tcsi_trace_init(struct trace *trace, struct tcs_capture *capture,
		     const struct selection *selection)
{
	*trace = (struct trace){
		.capture = capture, .selection = selection, .threads = 1, .paths = PATH_CACHE_EMPTY
	};
	tcsi_code_init(&trace->code, capture, &trace->notes);
	tcsi_contexts_init(&trace->contexts, &trace->code, selection);
}

void tcsi_trace_forget(struct trace *trace)
{
	tcsi_contexts_clear(&trace->contexts);
	/* Paths are found by their place in the patched copies of a kernel's code, and by their
	 * space if it has overlays. */
	if (trace->code.patchings.count || trace->code.overlays.list.count)
		tcsi_path_cache_clear(&trace->paths);
	tcsi_code_clear(&trace->code);
	tcsi_source_list_clear(&trace->source_list);
	tcsi_notes_clear(&trace->notes);
}

void tcsi_trace_free(struct trace *trace)
{
	tcsi_trace_forget(trace);
	tcsi_path_cache_clear(&trace->paths);
}

static struct tcs_error *find_sources(struct trace *trace, const struct table *seams)
{
	tcsi_notes_copy(&trace->notes, &trace->capture->notes);
	return tcsi_sources_find(&trace->source_list, trace->capture, seams, trace->selection,
				 trace->threads, &trace->notes);
}

struct tcs_error *tcsi_trace_find_sources(struct trace *trace, bool needs_order)
{
	trace->needs_order = needs_order;
	return find_sources(trace, &NO_SEAMS);
}

static struct tcs_error *infer_from_code(struct trace *trace)
{
	const struct tcs_capture *capture = trace->capture;
	struct source_list *list = &trace->source_list;
	struct tcs_error *error = tcsi_loads_infer(
		&trace->code.loads,
		(struct load_request){ capture->given.items, capture->given.count, NULL }, list,
		&trace->notes);

	for (size_t i = 0; !error && i < list->indexes.count; i++)
		error = tcsi_code_prepare(&trace->code, list,
					  list->indexes.items[i]->buffer->recording);
	if (!error)
		error = tcsi_overlays_try(trace);
	if (!error)
		error = tcsi_patches_infer(&trace->code, list);
	if (!error)
		error = tcsi_registers_from_code(trace);
	return error ? error : tcsi_overlays_try(trace);
}

/* A seam shows only with the code, and changes all that was inferred before it was known. */
struct tcs_error *tcsi_trace_settle(struct trace *trace)
{
	struct table seams = NO_SEAMS;
	struct tcs_error *error = infer_from_code(trace);

	if (!error)
		error = tcsi_order_infer(trace, &seams);
	if (!error && seams.count) {
		tcsi_trace_forget(trace);
		error = find_sources(trace, &seams);
		if (!error)
			error = infer_from_code(trace);
	}
	if (!error)
		tcsi_overlays_conclude(trace);
	tcsi_table_clear(&seams);
	return error;
}

static void take_after(struct source *source, const struct source *model)
{
	if (source->index->buffer->raw) {
		source->config = model->config;
		source->public.protocol = model->public.protocol;
	}
	source->overlays = model->overlays;
	source->core = model->core;
	source->kernel_level = model->kernel_level;
	source->patching = model->patching;
}

struct tcs_error *tcsi_trace_find_more(struct trace *trace)
{
	struct source_list *list = &trace->source_list;
	size_t known = list->sources.count;
	struct tcs_error *error =
		tcsi_sources_find_more(list, trace->capture, trace->selection, &trace->notes);
	const struct recording *recording =
		list->indexes.count ? list->indexes.items[0]->buffer->recording : NULL;
	const struct source *model = NULL;

	for (size_t i = 0; known < list->sources.count && i < known; i++)
		if (!source_is_itm(list->sources.items[i]) &&
		    (!model || list->sources.items[i]->public.bytes > model->public.bytes))
			model = list->sources.items[i];
	for (size_t i = known; model && i < list->sources.count; i++)
		take_after(list->sources.items[i], model);
	return error || !recording ? error : tcsi_code_prepare(&trace->code, list, recording);
}
