// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/diff/match.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/graph/call_graph.h"
#include "util/text.h"

static int compare_rows(const void *left, const void *right)
{
	const struct diff_row *x = left, *y = right;
	const struct tcs_diff_row *a = &x->public, *b = &y->public;

	return FIRST_ORDER(COMPARE(fabs(y->effect), fabs(x->effect)),
			   COMPARE(distance(b->instructions, b->baseline_instructions),
				   distance(a->instructions, a->baseline_instructions)),
			   COMPARE(b->instructions, a->instructions), strcmp(a->object, b->object),
			   compare_texts(a->name, b->name), compare_texts(a->unit, b->unit));
}

/* Hands the diff to the caller, or after an error frees it. */
static struct tcs_error *finish(struct tcs_diff *diff, struct diff_items *sides,
				struct tcs_error *error, struct tcs_diff **result)
{
	for (enum side side = 0; side < SIDES; side++) {
		diff->sides[side].decoder = sides[side].decoder;
		free(sides[side].list.items);
	}
	if (error) {
		tcs_diff_free(diff);
		return error;
	}
	if (diff->rows.count)
		qsort(diff->rows.items, diff->rows.count, sizeof(*diff->rows.items), compare_rows);
	*result = diff;
	return NULL;
}

static struct tcs_error *list_profile(struct diff_items *items, struct diff_side *side)
{
	static const enum tcs_key key = TCS_KEY_SYMBOL;
	const struct tcs_profile_row *row;
	struct tcs_profile *profile;
	struct tcs_error *error = tcs_profile_new(items->decoder, &key, 1, &profile);

	for (size_t i = 0; !error && (row = tcs_profile_row_at(profile, i)); i++) {
		side->instructions += row->instructions;
		if (!ARRAY_PUSH(&items->list,
				(struct diff_item){ row->function->name, row->image, row->function,
						    row->instructions, .suspect = row->suspect }))
			error = tcsi_error_memory();
	}
	tcs_profile_free(profile);
	return error;
}

struct tcs_error *tcs_diff_new(struct tcs_decoder *baseline, struct tcs_decoder *decoder,
			       struct tcs_diff **result)
{
	struct diff_items sides[SIDES] = { { .decoder = decoder }, { .decoder = baseline } };
	struct tcs_diff *diff = calloc(1, sizeof(*diff));
	struct tcs_error *error;

	*result = NULL;
	if (!diff)
		return tcsi_error_memory();
	error = list_profile(&sides[BASELINE], &diff->sides[BASELINE]);
	if (!error)
		error = list_profile(&sides[CURRENT], &diff->sides[CURRENT]);
	return finish(diff, sides, error ? error : tcsi_diff_match(diff, sides), result);
}

static struct tcs_error *list_graph(struct diff_items *items, const char *function, unsigned flags,
				    struct tcs_call_graph **graph)
{
	const struct tcs_frame *frame;
	struct tcs_error *error;

	tcs_decoder_reset(items->decoder);
	error = pass_run_one(items->decoder,
			     tcsi_call_graph_consumer(items->decoder, function,
						      flags | CALL_GRAPH_SUMS_ONLY, graph));
	for (size_t i = 0; !error && (frame = tcs_call_graph_frame_at(*graph, i)); i++)
		if (!ARRAY_PUSH(&items->list,
				(struct diff_item){ frame->name, frame->image, frame->function,
						    .self = frame->self }))
			error = tcsi_error_memory();
	return error;
}

static size_t row_of(const struct diff_items *items, const struct tcs_stack *stack)
{
	return items->list.items[graph_frame_of(stack->frame)->index].row;
}

static uint64_t calls_of_host(const struct tcs_stack *stack)
{
	while (stack->caller && stack->frame->kind == TCS_FRAME_INLINED)
		stack = stack->caller;
	return stack->calls;
}

/* A row's frames may lie within one another, as a function's clones do, and then count once. */
static bool add_costs(struct tcs_diff *diff, enum side side, const struct diff_items *items,
		      const struct tcs_call_graph *graph)
{
	uint32_t *covered = calloc(diff->rows.count + 1, sizeof(*covered));

	if (!covered)
		return false;
	diff->sides[side].instructions = graph->instructions;
	for (uint32_t i = 0; i < graph->stacks.count; i++) {
		const struct tcs_stack *stack = &graph->stacks.items[i].public;
		size_t row = row_of(items, stack);
		struct call_costs *costs = &diff->rows.items[row].costs[side];

		if (!stack->caller || stack->caller->frame == stack->frame ||
		    row_of(items, stack->caller) != row) {
			costs->calls += stack->calls;
			costs->divisor += calls_of_host(stack);
		}
		if (i < covered[row])
			continue;
		covered[row] = graph->stacks.items[i].end;
		costs->total += stack->total;
	}
	free(covered);
	return true;
}

/* Inner calls of a recursion are part of the outer one's cost. Inlined code has none. */
static uint64_t outermost_calls(const struct tcs_call_graph *graph)
{
	uint64_t calls = 0;

	for (size_t i = 0; i < graph->stacks.count; i++)
		calls += graph->stacks.items[i].depth ? 0 : graph->stacks.items[i].public.calls;
	return calls;
}

static void weigh(struct diff_row *row, const struct diff_side *sides, bool has_function)
{
	const struct call_costs *now = &row->costs[CURRENT], *before = &row->costs[BASELINE];
	double total, self;

	for (enum side side = 0; side < SIDES; side++)
		row->costs[side].divisor = !has_function ? MAX(row->costs[side].divisor, 1)
					   : sides[CURRENT].calls && sides[BASELINE].calls
						   ? sides[side].calls
						   : 1;
	total = per_call(row, CURRENT, now->total) - per_call(row, BASELINE, before->total);
	self = per_call(row, CURRENT, self_of(row, CURRENT)) -
	       per_call(row, BASELINE, self_of(row, BASELINE));
	/* In parts of equal length, the total of a loop that never returns cannot change. */
	row->effect = (fabs(self) > fabs(total) ? self : total) *
		      (double)(now->total || has_function ? now : before)->divisor;
}

static struct tcs_error *in_baseline(struct tcs_error *error)
{
	struct tcs_error *told =
		error ? tcsi_error(tcs_error_code(error), "baseline: %s", tcs_error_message(error))
		      : NULL;

	tcs_error_free(error);
	return told;
}

struct tcs_error *tcsi_diff_calls(struct tcs_decoder *baseline, struct tcs_decoder *decoder,
				  const char *function, unsigned flags, struct tcs_diff **result)
{
	struct diff_items sides[SIDES] = { { .decoder = decoder }, { .decoder = baseline } };
	struct tcs_diff *diff = calloc(1, sizeof(*diff));
	struct tcs_call_graph *graphs[SIDES] = { NULL };
	struct tcs_error *error;

	*result = NULL;
	if (!diff)
		return tcsi_error_memory();
	diff->by_call = true;
	error = list_graph(&sides[CURRENT], function, flags, &graphs[CURRENT]);
	if (!error)
		error = in_baseline(
			list_graph(&sides[BASELINE], function, flags, &graphs[BASELINE]));
	if (!error)
		error = tcsi_diff_match(diff, sides);
	for (enum side side = 0; side < SIDES; side++) {
		if (!error && !add_costs(diff, side, &sides[side], graphs[side]))
			error = tcsi_error_memory();
		if (!error && function)
			diff->sides[side].calls = outermost_calls(graphs[side]);
		tcs_call_graph_free(graphs[side]);
	}
	for (size_t i = 0; !error && i < diff->rows.count; i++)
		weigh(&diff->rows.items[i], diff->sides, function);
	return finish(diff, sides, error, result);
}

void tcs_diff_free(struct tcs_diff *diff)
{
	if (!diff)
		return;
	for (size_t i = 0; i < diff->names.count; i++)
		free(diff->names.items[i]);
	free(diff->names.items);
	free(diff->renamings.items);
	free(diff->rows.items);
	free(diff);
}

const struct tcs_diff_row *tcs_diff_row_at(const struct tcs_diff *diff, size_t index)
{
	return index < diff->rows.count ? &diff->rows.items[index].public : NULL;
}
