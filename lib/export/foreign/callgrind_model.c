// SPDX-License-Identifier: BSD-3-Clause
#include "export/foreign/callgrind_model.h"

#include <stdlib.h>
#include <string.h>

#include "code/walk.h"
#include "flow/context.h"
#include "flow/pieces.h"
#include "image/image.h"
#include "util/text.h"

struct place {
	struct place_key {
		uint64_t address;
		uint64_t image; /* a pointer, as wide as the address so that the key has no padding
				 */
	} key;
	struct grind_key instruction;
};

static struct grind_function *function_of(const struct grind_model *model,
					  const struct tcs_stack *stack)
{
	return &model->functions[graph_frame_of(stack->frame)->index];
}

static struct grind_position position_at(struct tcs_image *image, uint64_t address)
{
	struct image_line line = tcsi_image_line(image, address);

	return (struct grind_position){ address, line.file, line.line };
}

static struct grind_cost *cost_of(struct grind_model *model, struct grind_function *function,
				  struct grind_function *callee, struct grind_position position)
{
	struct grind_key key;

	memset(&key, 0, sizeof(key));
	key.function = function;
	key.callee = callee;
	key.position.address = position.address;
	key.position.file = position.file;
	key.position.line = position.line;
	return tcsi_table_get(&model->costs, &key);
}

static struct grind_cost *instruction_cost(struct grind_model *model,
					   struct grind_function *function,
					   const struct tcs_mapping *mapping, uint64_t address)
{
	struct place_key key = { address - mapping->bias, (uintptr_t)mapping->image };
	struct place *place = tcsi_table_get(&model->places, &key);

	if (!place)
		return NULL;
	if (!place->instruction.function)
		place->instruction =
			(struct grind_key){ .function = function,
					    .position = position_at(mapping->image, key.address) };
	return cost_of(model, function, NULL, place->instruction.position);
}

/* A jump to another function is a call. */
static void add_jump(struct grind_cost *cost, const struct tcs_count *count,
		     const struct tcs_mapping *mapping)
{
	const struct tcs_range *range = &count->range;
	uint64_t address = range->end - range->last_size;
	uint64_t target;

	if (range->branch != TCS_BRANCH_JUMP || !(range->flags & TCS_RANGE_TAKEN) ||
	    range->flags & TCS_RANGE_SUSPECT)
		return;
	if (!cost->taken) {
		if (!tcsi_range_target(context_of(count->context)->space, range, &target) ||
		    tcs_mapping_function(mapping, target) != tcs_mapping_function(mapping, address))
			return;
		cost->target = target - mapping->bias;
	}
	cost->taken += count->times;
	cost->conditional |= range->flags & TCS_RANGE_CONDITIONAL;
}

static bool add_call(struct grind_model *model, const struct graph_site *site,
		     struct grind_position position)
{
	const struct tcs_stack *callee = &site->callee->public;
	struct grind_cost *cost = cost_of(
		model, site->caller ? function_of(model, &site->caller->public) : model->root,
		function_of(model, callee), position);

	if (!cost)
		return false;
	cost->calls += site->calls;
	if (site->callee->recursion)
		return true;
	cost->instructions += site->instructions;
	cost->cycles += site->cycles;
	return true;
}

/* The first instruction's line may be that of an inlined function, in another file. */
static struct grind_position start_of(struct tcs_image *image, uint64_t address)
{
	struct image_inline found = tcsi_image_inline(image, address);

	if (found.scope && found.function->file)
		return (struct grind_position){ address, found.function->file,
						found.function->line };
	return position_at(image, address);
}

/*
 * Charges what ran at or was called from an address to the lines that inlined it. A stack cannot
 * tell those: it is the same for all the places where its caller inlines the function.
 */
static bool add_inlining(struct grind_model *model, const struct tcs_stack *stack,
			 const struct tcs_mapping *mapping, uint64_t address, uint64_t instructions,
			 uint64_t cycles)
{
	const struct inline_scope *scope = NULL;
	struct grind_function *function;

	if (mapping && stack->frame->kind == TCS_FRAME_INLINED)
		scope = tcsi_image_inline(mapping->image, address - mapping->bias).scope;
	for (; stack->caller && stack->frame->kind == TCS_FRAME_INLINED; stack = stack->caller) {
		struct graph_site site = { graph_stack_of(stack), graph_stack_of(stack->caller),
					   .instructions = instructions, .cycles = cycles };
		struct grind_position position = { 0 };

		if (scope) {
			position = (struct grind_position){ 0, scope->call_file, scope->call_line };
			scope = scope->outer;
		}
		if (!add_call(model, &site, position))
			return false;
	}
	function = function_of(model, stack);
	if (!function->start.address && stack->frame->function && mapping &&
	    mapping->image == stack->frame->image)
		function->start = start_of(mapping->image, stack->frame->function->start);
	return true;
}

static bool add_range(struct grind_model *model, const struct graph_range *range)
{
	const struct tcs_stack *stack = &range->stack->public;
	const struct tcs_count *count = &range->count;
	struct pieces pieces = pieces_of(count->context, &count->range);

	for (const struct tcs_mapping *mapping; (mapping = pieces.mapping);) {
		struct grind_cost *cost =
			instruction_cost(model, function_of(model, stack), mapping, pieces.address);
		uint32_t taken;

		if (!cost)
			return false;
		taken = tcsi_pieces_take(&pieces, pieces.address + 1);
		cost->instructions += count->times * taken;
		cost->cycles += pieces_cycles(&pieces, count->cycles, taken);
		if (!pieces.instructions)
			add_jump(cost, count, mapping);
	}
	return add_inlining(model, stack, count->range.mapping, count->range.start,
			    count->times * count->range.count, count->cycles);
}

static bool add_site(struct grind_model *model, const struct graph_site *site)
{
	const struct tcs_stack *caller = &site->caller->public;
	const struct tcs_mapping *mapping = site->mapping;
	struct grind_position position = { 0 };

	if (mapping && mapping->image == caller->frame->image)
		position = position_at(mapping->image, site->address - mapping->bias);
	return add_call(model, site, position) &&
	       add_inlining(model, caller, mapping, site->address, site->instructions,
			    site->cycles);
}

static bool add_stack(struct grind_model *model, const struct graph_stack *stack)
{
	const struct tcs_stack *sums = &stack->public;
	struct graph_site site = { stack, .calls = sums->calls, .instructions = sums->total,
				   .cycles = sums->total_cycles };

	if (stack->scope)
		function_of(model, sums)->start =
			(struct grind_position){ 0, stack->scope->file, stack->scope->line };
	return sums->caller || add_call(model, &site, (struct grind_position){ 0 });
}

static int compare_names(const void *left, const void *right)
{
	const struct grind_function *a = *(struct grind_function *const *)left;
	const struct grind_function *b = *(struct grind_function *const *)right;
	int order = strcmp(a->name, b->name);

	if (!order)
		order = COMPARE(a->frame->kind == TCS_FRAME_INLINED,
				b->frame->kind == TCS_FRAME_INLINED);
	return order ? order : compare_texts(a->start.file, b->start.file);
}

/* Readers would merge these, and count twice what one of them called through the other. */
static bool mark_ambiguous(struct grind_function *functions, size_t count)
{
	struct grind_function **sorted = calloc(count + 1, sizeof(*sorted));

	if (!sorted)
		return false;
	for (size_t i = 0; i < count; i++)
		sorted[i] = &functions[i];
	qsort(sorted, count, sizeof(*sorted), compare_names);
	for (size_t i = 1; i < count; i++)
		if (!compare_names(&sorted[i - 1], &sorted[i]))
			sorted[i - 1]->ambiguous = sorted[i]->ambiguous = true;
	free(sorted);
	return true;
}

static int compare_costs(const void *left, const void *right)
{
	const struct grind_key *a = left, *b = right;

	if (a->function != b->function)
		return COMPARE(a->function, b->function);
	if (a->position.address != b->position.address)
		return COMPARE(a->position.address, b->position.address);
	if (a->callee != b->callee)
		return COMPARE((uintptr_t)a->callee, (uintptr_t)b->callee);
	if (a->position.line != b->position.line)
		return COMPARE(a->position.line, b->position.line);
	return compare_texts(a->position.file, b->position.file);
}

bool tcsi_grind_model_make(struct grind_model *model, const struct tcs_call_graph *graph)
{
	size_t count = graph->frames.count;
	bool good = true;

	*model = (struct grind_model){ .functions = calloc(count + 1, sizeof(*model->functions)),
				       .costs = TABLE_OF(struct grind_cost, struct grind_key),
				       .places = TABLE_OF(struct place, struct place_key) };
	if (!model->functions)
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct tcs_frame *frame = &graph->frames.items[i]->public;

		model->functions[i] =
			(struct grind_function){ .frame = frame, .name = frame->name };
	}
	model->root = &model->functions[count];
	model->root->name = "[trace]";
	for (size_t i = 0; good && i < graph->stacks.count; i++)
		good = add_stack(model, &graph->stacks.items[i]);
	for (size_t i = 0; good && i < graph->sites.count; i++)
		good = add_site(model, &graph->sites.items[i]);
	for (size_t i = 0; good && i < graph->ranges.count; i++)
		good = add_range(model, &graph->ranges.items[i]);
	if (good && model->costs.count)
		qsort(model->costs.entries, model->costs.count, sizeof(struct grind_cost),
		      compare_costs);
	return good && mark_ambiguous(model->functions, count);
}

void tcsi_grind_model_clear(struct grind_model *model)
{
	free(model->functions);
	tcsi_table_clear(&model->costs);
	tcsi_table_clear(&model->places);
}

const struct grind_key *tcsi_grind_jump_target(const struct grind_model *model,
					       const struct grind_cost *jump)
{
	struct place_key key = { jump->target, (uintptr_t)jump->key.function->frame->image };
	const struct place *place = tcsi_table_find(&model->places, &key);

	return place ? &place->instruction : NULL;
}
