// SPDX-License-Identifier: BSD-3-Clause
/* The page's functions: their numbers, names and sums. */
#include <stdlib.h>

#include "export/html/html.h"
#include "export/names.h"
#include "flow/pieces.h"

struct numbered_frame {
	struct frame_name {
		const char *name;
		const struct tcs_image *image;
	} key;
	size_t number;
};

bool tcsi_page_index_frames(struct page *page)
{
	page->frames = TABLE_OF(struct numbered_frame, struct frame_name);
	for (size_t i = 0; i < page->graph->frames.count; i++) {
		const struct tcs_frame *frame = &page->graph->frames.items[i]->public;
		struct numbered_frame *entry = tcsi_table_get(
			&page->frames, &(struct frame_name){ frame->name, frame->image });

		if (!entry)
			return false;
		entry->number = i + 1;
		tcsi_expect_name(page->request->out, frame->name);
	}
	return true;
}

size_t tcsi_page_frame_number(const struct page *page, const char *name,
			      const struct tcs_image *image)
{
	const struct numbered_frame *entry =
		tcsi_table_find(&page->frames, &(struct frame_name){ name, image });

	return entry ? entry->number : 0;
}

static void put_name(struct writer *out, const char *name, enum tcs_frame_kind kind,
		     const struct tcs_image *image)
{
	tcsi_json_number(out, "kind", kind);
	tcsi_json_begin_string(out, "name");
	tcsi_put_frame_name(out, name, image);
	tcsi_json_end_string(out);
	if (image)
		tcsi_json_string(out, "object", tcs_image_name(image));
}

void tcsi_put_page_label(struct writer *out, const struct page *page, const char *name,
			 enum tcs_frame_kind kind, const struct tcs_image *image)
{
	size_t number = tcsi_page_frame_number(page, name, image);

	if (number)
		tcsi_json_number(out, "frame", number);
	else
		put_name(out, name, kind, image);
}

/* Adds the range's instructions to the innermost frame of each. False when memory runs out. */
static bool add_by_frame(const struct page *page, const struct tcs_count *count, uint64_t *sums)
{
	struct pieces pieces = pieces_of(count->context, &count->range);

	while (pieces.mapping) {
		const struct tcs_mapping *mapping = pieces.mapping;
		const struct tcs_function *function = tcs_mapping_function(mapping, pieces.address);
		uint64_t address = pieces.address - mapping->bias, size;
		struct image_inline here = { .end = UINT64_MAX };
		size_t number;

		if (!function)
			return false;
		if (!(page->request->output.flags & TCS_WRITE_NO_INLINE))
			here = tcsi_image_inline(mapping->image, address);
		number = tcsi_page_frame_number(
			page, here.scope ? here.scope->name : function->name, mapping->image);
		size = MIN(here.end, function->end) - address;
		sums[number] += count->times * tcsi_pieces_take(&pieces, pieces.address + size);
	}
	return true;
}

/* The suspect instructions of each frame, by its number. NULL when memory runs out. */
static uint64_t *count_suspects(const struct page *page)
{
	uint64_t *sums = calloc(page->graph->frames.count + 1, sizeof(*sums));
	const struct tcs_count *count;

	for (size_t i = 0; sums && (count = tcsi_page_count_at(page, i)); i++) {
		if (count->range.flags & TCS_RANGE_SUSPECT && !add_by_frame(page, count, sums)) {
			free(sums);
			return NULL;
		}
	}
	return sums;
}

bool tcsi_put_page_frames(struct writer *out, const struct page *page)
{
	const struct tcs_call_graph *graph = page->graph;
	uint64_t *suspects = count_suspects(page);

	if (!suspects)
		return false;
	tcsi_json_begin_array(out, "frames");
	for (size_t i = 0; i < graph->frames.count; i++) {
		const struct tcs_frame *frame = &graph->frames.items[i]->public;

		json_break_line(out);
		tcsi_json_begin_object(out, NULL);
		put_name(out, frame->name, frame->kind, frame->image);
		if (strcmp(tcsi_shown_name(out, frame->name), frame->name) != 0)
			tcsi_json_string(out, "full", frame->name);
		tcsi_json_number(out, "self", frame->self);
		tcsi_json_number(out, "total", frame->total);
		if (graph->shared.counts)
			tcsi_put_frame_cycles(out, frame);
		tcsi_json_number(out, "calls", frame->calls);
		if (frame->starts > 1)
			tcsi_json_number(out, "starts", frame->starts);
		if (suspects[i + 1])
			tcsi_json_number(out, "suspect", suspects[i + 1]);
		if (frame->function && frame->function->origin == TCS_FUNCTION_GUESS)
			tcsi_json_bool(out, "guessed", true);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
	free(suspects);
	return true;
}
