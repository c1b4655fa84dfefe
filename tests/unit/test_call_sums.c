// SPDX-License-Identifier: BSD-3-Clause
/*
 * The sums by function must not depend on how they were collected: from a tree of every stack, from
 * one whose recursion is folded, or without a tree. Damage makes stacks that begin in the middle.
 */
#include "analysis/graph/call_sums.h"
#include "decoding.h"

static const char *const snapshots[] = { "fixtures/sort", "fixtures/threads", "fixtures/kernel",
					 "fixtures/firmware" };

static struct tcs_call_graph *graph_of(struct tcs_decoder *decoder, unsigned flags)
{
	struct tcs_call_graph *graph;

	tcs_decoder_reset(decoder);
	ck_assert_ok(pass_run_one(decoder, tcsi_call_graph_consumer(decoder, NULL, flags, &graph)));
	return graph;
}

static void compare_and_free(const struct tcs_call_graph *expected, struct tcs_call_graph *graph)
{
	ck_assert_uint_eq(graph->instructions, expected->instructions);
	ck_assert_uint_eq(graph->frames.count, expected->frames.count);
	ck_assert_uint_eq(graph->edges.count, expected->edges.count);
	for (size_t i = 0; i < graph->frames.count; i++) {
		const struct tcs_frame *a = &graph->frames.items[i]->public,
				       *b = &expected->frames.items[i]->public;

		ck_assert_str_eq(a->name, b->name);
		ck_assert(a->self == b->self && a->total == b->total && a->calls == b->calls);
	}
	for (size_t i = 0; i < graph->edges.count; i++) {
		const struct graph_edge *a = &graph->edges.items[i], *b = &expected->edges.items[i];

		ck_assert_str_eq(a->caller->name, b->caller->name);
		ck_assert_str_eq(a->callee->name, b->callee->name);
		ck_assert(a->calls == b->calls && a->instructions == b->instructions);
	}
	tcs_call_graph_free(graph);
}

START_TEST(all_ways_give_the_same_sums)
{
	struct session session =
		session_repeat(source_path(snapshots[_i / 2]), 200000, _i % 2 ? 1500 : 0);
	struct tcs_call_graph *whole = graph_of(session.decoder, 0), *other;

	ck_assert_uint_gt(whole->edges.count, 2);
	other = graph_of(session.decoder, CALL_GRAPH_SUMS_ONLY);
	/* Only sort is recursive. */
	ck_assert(_i || other->stacks.count < whole->stacks.count);
	compare_and_free(whole, other);
	tcs_decoder_reset(session.decoder);
	ck_assert_ok(tcsi_call_sums_new(session.decoder, true, &other));
	compare_and_free(whole, other);
	tcs_call_graph_free(whole);
	session_close(&session);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, all_ways_give_the_same_sums, 0, 2 * COUNT_OF(snapshots));
}
