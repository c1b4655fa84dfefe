// SPDX-License-Identifier: BSD-3-Clause
/* Gathers counts by function. */
#include "analysis/annotator.h"

#include <stdlib.h>
#include <string.h>

#include "flow/context.h"
#include "flow/pieces.h"
#include "pass/pass.h"
#include "util/error.h"

struct tcs_error *tcsi_annotator_new(struct annotator **result)
{
	struct annotator *annotator = calloc(1, sizeof(*annotator));
	struct tcs_error *error;

	if (!annotator)
		return tcsi_error_memory();
	annotator->runs = TABLE_OF(struct counted_run, struct run_key);
	annotator->functions = TABLE_OF(struct function_runs, const void *);
	annotator->marks = TABLE_OF(struct image_marks, const void *);
	error = tcsi_disassembler_new(&annotator->disassembler);
	if (error)
		free(annotator);
	else
		*result = annotator;
	return error;
}

void tcsi_annotator_free(struct annotator *annotator)
{
	if (!annotator)
		return;
	for (size_t i = 0; i < annotator->marks.count; i++)
		free(((struct image_marks *)table_entry(&annotator->marks, i))->marks.list.items);
	tcsi_table_clear(&annotator->marks);
	tcsi_table_clear(&annotator->functions);
	tcsi_table_clear(&annotator->runs);
	tcsi_disassembler_free(annotator->disassembler);
	free(annotator->order.items);
	free(annotator);
}

static bool add_run(struct annotator *annotator, const struct tcs_count *count,
		    const struct tcs_mapping *mapping, const struct run_key *key, uint64_t cycles)
{
	struct function_runs *function = tcsi_table_get(&annotator->functions, &key->function);
	size_t known = annotator->runs.count;
	struct counted_run *run = function ? tcsi_table_get(&annotator->runs, key) : NULL;

	if (!run || !ARRAY_RESERVE(&annotator->order, annotator->functions.count))
		return false;
	if (!function->space) {
		function->sums.image = mapping->image;
		function->sums.function = key->function;
		function->space = context_of(count->context)->space;
		function->bias = mapping->bias;
	}
	if (annotator->runs.count > known) {
		run->previous = function->last;
		function->last = annotator->runs.count;
	}
	run->times += count->times;
	run->cycles += cycles;
	function->sums.cycles += cycles;
	function->sums.instructions += key->count * count->times;
	if (key->flags & TCS_RANGE_SUSPECT)
		function->sums.suspect += key->count * count->times;
	return true;
}

bool tcsi_annotator_add(struct annotator *annotator, const struct tcs_count *count)
{
	struct pieces pieces = pieces_of(count->context, &count->range);
	struct run_key key;

	annotator->order.count = 0;
	memset(&key, 0, sizeof(key));
	key.isa = count->range.isa;
	while (pieces.mapping) {
		const struct tcs_mapping *mapping = pieces.mapping;

		key.function = tcs_mapping_function(mapping, pieces.address);
		if (!key.function)
			return false;
		key.start = pieces.address - mapping->bias;
		key.count = tcsi_pieces_take(&pieces, key.function->end + mapping->bias);
		key.flags = count->range.flags & (pieces.instructions ? TCS_RANGE_SUSPECT : 0xff);
		if (!add_run(annotator, count, mapping, &key,
			     pieces_cycles(&pieces, count->cycles, key.count)))
			return false;
	}
	return true;
}

struct tcs_error *tcsi_annotator_add_all(struct annotator *annotator, struct tcs_decoder *decoder)
{
	struct tcs_error *error = tcsi_pass_count_with_cycles(decoder);
	const struct tcs_count *count;

	for (size_t i = 0; !error && (count = tcs_decoder_count_at(decoder, i)); i++)
		if (!tcsi_annotator_add(annotator, count))
			error = tcsi_error_memory();
	return error;
}

static int compare_functions(const void *left, const void *right)
{
	const struct hot_function *a = left, *b = right;
	int order = COMPARE(b->instructions, a->instructions);

	if (!order)
		order = strcmp(tcs_image_path(a->image), tcs_image_path(b->image));
	return order ? order : COMPARE(a->function->start, b->function->start);
}

const struct hot_function *tcsi_annotator_function_at(struct annotator *annotator, size_t index)
{
	if (!annotator->order.count && annotator->order.items) {
		for (size_t i = 0; i < annotator->functions.count; i++) {
			const struct function_runs *function =
				table_entry(&annotator->functions, i);

			if (function->space)
				annotator->order.items[annotator->order.count++] = function->sums;
		}
		qsort(annotator->order.items, annotator->order.count, sizeof(struct hot_function),
		      compare_functions);
	}
	return index < annotator->order.count ? &annotator->order.items[index] : NULL;
}
