// SPDX-License-Identifier: BSD-3-Clause
/*
 * Calls that are matched in bulk give the reports of OpenCSD's ranges, which the stacks follow one
 * by one. The programs are random, with all that the matching must leave to the stacks.
 */
#define put_bytes put_bytes_of_simulator
#include "../images/workshop.h"
#include "random_program.h"
#undef put_bytes

#include <stdlib.h>
#include <string.h>

#include "analysis/graph/call_graph.h"
#include "analysis/stacks/threads.h"
#include "pass/decoder.h"

static char *report(struct tcs_decoder *decoder, const struct tcs_output *output,
		    enum tcs_engine engine, unsigned threads)
{
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	ck_assert(stream);
	tcs_decoder_reset(decoder);
	ck_assert_ok(tcs_decoder_set_engine(decoder, engine));
	ck_assert_ok(tcs_decoder_set_threads(decoder, threads));
	/* With two, the reader matches the batches for which the other has had no time. */
	decoder->division.eager = threads > 2;
	ck_assert_ok(tcs_write(decoder, output, stream));
	ck_assert_int_eq(fclose(stream), 0);
	return text;
}

static void compare_reports(struct tcs_decoder *decoder)
{
	static const struct tcs_amount least = { 40, TCS_UNIT_INSTRUCTIONS };
	static const struct tcs_output outputs[] = {
		{ sizeof(*outputs), .format = TCS_FORMAT_CALL_GRAPH },
		{ sizeof(*outputs), .format = TCS_FORMAT_LATENCY, .flags = TCS_WRITE_JSON },
		{ sizeof(*outputs), .format = TCS_FORMAT_FOLDED },
		{ sizeof(*outputs), .format = TCS_FORMAT_TIMELINE, .min_duration = &least },
		{ sizeof(*outputs), .format = TCS_FORMAT_HTML },
	};

	for (size_t i = 0; i < COUNT_OF(outputs); i++) {
		char *expected = report(decoder, &outputs[i], TCS_ENGINE_OPENCSD, 1);

		for (unsigned threads = 1; threads <= 3; threads++) {
			char *text = report(decoder, &outputs[i], TCS_ENGINE_AUTO, threads);
			size_t same = 0;

			while (text[same] && text[same] == expected[same])
				same++;
			ck_assert_msg(text[same] == expected[same],
				      "format %d, %u threads:\n%.300s\nexpected:\n%.300s",
				      outputs[i].format, threads, text + same - MIN(same, 150),
				      expected + same - MIN(same, 150));
			free(text);
		}
		free(expected);
	}
}

static uint64_t digest_of_graph(struct tcs_decoder *decoder, unsigned flags, enum tcs_engine engine,
				unsigned threads, uint64_t *sums)
{
	struct tcs_call_graph *graph;
	uint64_t digest = 0;

	tcs_decoder_reset(decoder);
	ck_assert_ok(tcs_decoder_set_engine(decoder, engine));
	ck_assert_ok(tcs_decoder_set_threads(decoder, threads));
	ck_assert_ok(pass_run_one(decoder, tcsi_call_graph_consumer(decoder, NULL, flags, &graph)));
	for (size_t i = 0; i < graph->stacks.count; i++) {
		const struct graph_stack *stack = &graph->stacks.items[i];

		digest = table_mix(table_mix(digest, stack->depth), stack->public.total);
	}
	*sums = 0;
	for (size_t i = 0; i < graph->frames.count; i++) {
		const struct tcs_frame *frame = &graph->frames.items[i]->public;

		*sums += table_mix(table_mix(frame->self, frame->total), frame->calls);
	}
	tcs_call_graph_free(graph);
	return digest;
}

/* As past the limit on stacks, which these traces are too short to reach. */
static void compare_folded_recursion(struct tcs_decoder *decoder)
{
	uint64_t exact, sums, whole = digest_of_graph(decoder, 0, TCS_ENGINE_AUTO, 1, &exact);
	uint64_t folded =
		digest_of_graph(decoder, CALL_GRAPH_SUMS_ONLY, TCS_ENGINE_OPENCSD, 1, &sums);

	ck_assert_uint_ne(folded, whole);
	ck_assert_uint_eq(sums, exact);
	for (unsigned threads = 1; threads <= 3; threads += 2)
		ck_assert_uint_eq(digest_of_graph(decoder, CALL_GRAPH_SUMS_ONLY, TCS_ENGINE_AUTO,
						  threads, &sums),
				  folded);
}

struct shares {
	uint64_t matched, entered, previews, restarts, digest;
	bool cramped;
	struct consumer stacks;
};

static bool on_enter(void *data, struct thread *thread)
{
	struct shares *shares = data;

	shares->entered++;
	shares->digest = table_mix(table_mix(shares->digest, thread_top(thread)->site),
				   thread_top(thread)->routine->start + thread->instructions);
	return true;
}

static bool on_calls(void *data, struct thread *thread, const struct matched_calls *run)
{
	struct shares *shares = data;

	shares->matched += run->count;
	for (size_t i = 0; i < run->count; i++)
		shares->digest =
			table_mix(table_mix(shares->digest, matched_site(run, i)),
				  matched_callee(run, i)->start + thread->instructions +
					  point_instructions(run->calls[i].entry - run->from));
	return true;
}

static bool consume(void *data, const struct batch *batch)
{
	struct shares *shares = data;
	struct segments *segments = ((struct stacks *)shares->stacks.data)->segments;

	shares->previews += batch->preview != NULL;
	if (shares->cramped && segments->items && segments->count < MOST_SEGMENTS - 1000)
		segments->count = MOST_SEGMENTS - 1000;
	if (shares->cramped && segments->compact->first > 50000) {
		segments->compact->first = 50000;
		shares->restarts++;
	}
	return shares->stacks.consume(shares->stacks.data, batch);
}

static struct tcs_error *finish(void *data, struct tcs_error *error)
{
	const struct shares *shares = data;

	return shares->stacks.finish(shares->stacks.data, error);
}

static struct shares follow(struct tcs_decoder *decoder, enum tcs_engine engine, unsigned threads,
			    bool cramped)
{
	struct shares shares = { .cramped = cramped };

	tcs_decoder_reset(decoder);
	ck_assert_ok(tcs_decoder_set_engine(decoder, engine));
	ck_assert_ok(tcs_decoder_set_threads(decoder, threads));
	decoder->division.eager = true;
	shares.stacks = tcsi_stacks_consumer(
		decoder,
		&(struct stack_observer){ .data = &shares, .enter = on_enter, .calls = on_calls });
	ck_assert_ok(pass_run_one(decoder,
				  (struct consumer){ &shares, consume, finish, shares.stacks.needs,
						     shares.stacks.previewer }));
	return shares;
}

START_TEST(random_programs_give_the_same_reports)
{
	unsigned seed = 7 * (unsigned)_i; /* so that the first few have most options */
	struct session session = open_random(seed);
	const struct tcs_output folded = { sizeof(folded), .format = TCS_FORMAT_FOLDED };
	char *stacks = report(session.decoder, &folded, TCS_ENGINE_AUTO, 1);

	ck_assert_int_eq(strstr(stacks, ";a") != NULL,
			 (seed & (WITH_INLINES | STRIPPED)) == WITH_INLINES);
	free(stacks);
	compare_reports(session.decoder);
	compare_folded_recursion(session.decoder);
	session_close(&session);
}
END_TEST

START_TEST(calls_are_matched_on_any_thread_and_when_the_tables_start_over)
{
	struct session session = open_random(3 * OPTION_LIMIT);
	struct shares expected = follow(session.decoder, TCS_ENGINE_OPENCSD, 1, false);

	ck_assert_uint_eq(expected.matched, 0);
	for (unsigned way = 0; way < 4; way++) {
		struct shares shares =
			follow(session.decoder, TCS_ENGINE_AUTO, way & 1 ? 3 : 1, way & 2);

		ck_assert_uint_eq(shares.digest, expected.digest);
		ck_assert_uint_eq(shares.matched + shares.entered, expected.entered);
		ck_assert(way & 2 ? shares.restarts > 1
				  : way & 1 || shares.matched > shares.entered / 4);
		ck_assert_int_eq(shares.previews != 0, way & 1);
	}
	session_close(&session);
}
END_TEST

void add_tests(TCase *tests)
{
	const char *seeds = getenv("TRACECS_SEEDS");

	use_workshop(tests);
	tcase_add_loop_test(tests, random_programs_give_the_same_reports, 0,
			    seeds ? (int)strtol(seeds, NULL, 0) : OPTION_LIMIT / 2);
	tcase_add_test(tests, calls_are_matched_on_any_thread_and_when_the_tables_start_over);
}
