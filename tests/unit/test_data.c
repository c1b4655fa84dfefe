// SPDX-License-Identifier: BSD-3-Clause
/* What the tools print, a caller gets as data. The sort fixture's figures are QEMU's. */
#include <string.h>

#include "decoding.h"

#define INSTRUCTIONS 102906

static struct session open_sort(void)
{
	return session_open(source_path("fixtures/sort/trace.bin"), "fixtures/sort/sort");
}

struct call_totals {
	uint64_t calls, depth, outermost, limit;
};

static bool take_call(void *data, const struct tcs_call_event *event)
{
	struct call_totals *totals = data;

	totals->depth -= event->returns;
	ck_assert_uint_eq(event->depth, totals->depth);
	totals->depth += !event->returns;
	totals->calls += !event->returns && event->entry <= TCS_ENTRY_TAIL_CALL;
	if (event->returns && !event->depth)
		totals->outermost += event->instructions;
	ck_assert(event->function ? event->name == event->function->name : event->name[0] == '[');
	return totals->calls < totals->limit;
}

START_TEST(calls_and_counts_come_from_one_pass)
{
	struct call_totals totals = { .limit = UINT64_MAX };
	struct session session = open_sort();
	const struct tcs_count *count;
	const struct tcs_frame *frame;
	struct tcs_call_graph *graph;
	uint64_t instructions = 0, calls = 0;

	ck_assert_ok(tcs_decoder_keep_counts(session.decoder, true));
	ck_assert_ok(tcs_decoder_calls(session.decoder, NULL, TCS_CALL_GRAPH_NO_INLINE, take_call,
				       &totals));
	ck_assert(!totals.depth && totals.outermost == INSTRUCTIONS);
	for (size_t i = 0; (count = tcs_decoder_count_at(session.decoder, i)); i++)
		instructions += count->times * count->range.count;
	ck_assert_uint_eq(instructions, INSTRUCTIONS);
	tcs_decoder_reset(session.decoder);
	ck_assert_ok(tcs_call_graph_new(session.decoder, NULL, TCS_CALL_GRAPH_NO_INLINE, &graph));
	for (size_t i = 0; (frame = tcs_call_graph_frame_at(graph, i)); i++)
		calls += frame->calls;
	ck_assert_uint_eq(totals.calls, calls);
	tcs_call_graph_free(graph);
	tcs_decoder_reset(session.decoder);
	totals = (struct call_totals){ .limit = 3 };
	ck_assert_ok(tcs_decoder_calls(session.decoder, NULL, TCS_CALL_GRAPH_NO_INLINE, take_call,
				       &totals));
	ck_assert_uint_eq(totals.calls, 3);
	session_close(&session);
}
END_TEST

static void check_range(struct tcs_disassembler *disassembler, const struct tcs_event *event,
			const struct tcs_range *next)
{
	const struct tcs_instruction *instruction = NULL;
	const struct tcs_range *range = &event->range;
	uint64_t address = range->start;

	for (uint32_t i = 0; i < range->count; i++, address += instruction->size) {
		instruction = tcs_disassemble(disassembler, event->context, range, address);
		ck_assert(instruction && instruction->address == address);
	}
	ck_assert(instruction && address == range->end);
	if (range->branch == TCS_BRANCH_CALL)
		ck_assert(strncmp(instruction->text, "bl ", 3) == 0 &&
			  instruction->target == next->start);
	ck_assert_ptr_null(tcs_disassemble(disassembler, event->context, range, address));
}

START_TEST(ranges_disassemble)
{
	struct session session =
		_i ? session_open(source_path("fixtures/firmware"), NULL) : open_sort();
	struct tcs_disassembler *disassembler;
	struct tcs_event events[500];
	size_t count, calls = 0;

	ck_assert_ok(tcs_disassembler_new(&disassembler));
	ck_assert_ok(tcs_decoder_read(session.decoder, events, sizeof(*events), COUNT_OF(events),
				      &count));
	for (size_t i = 0; i + 1 < count; i++) {
		if (events[i].type != TCS_EVENT_RANGE || events[i + 1].type != TCS_EVENT_RANGE)
			continue;
		check_range(disassembler, &events[i], &events[i + 1].range);
		calls += events[i].range.branch == TCS_BRANCH_CALL;
	}
	ck_assert_uint_gt(calls, 0);
	tcs_disassembler_free(disassembler);
	session_close(&session);
}
END_TEST

static bool take_packet(void *data, const struct tcs_packet *packet)
{
	*(uint64_t *)data += packet->size;
	return true;
}

START_TEST(packets_add_up_and_inferences_are_listed)
{
	struct session session = open_sort();
	uint64_t bytes = 0;

	ck_assert_ok(tcs_decoder_packets(session.decoder, take_packet, &bytes));
	ck_assert_uint_eq(bytes, tcs_decoder_source_at(session.decoder, 0)->bytes);
	ck_assert_str_eq(tcs_decoder_inferred_at(session.decoder, 0), "--framing=frames");
	ck_assert_ptr_null(tcs_decoder_inferred_at(session.decoder, 99));
	session_close(&session);
}
END_TEST

struct item_sums {
	struct tcs_coverage_count of[TCS_COVERAGE_BRANCHES + 1];
	uint64_t instructions;
};

static bool take_item(void *data, const struct tcs_coverage_item *item)
{
	struct item_sums *sums = data;

	if (item->kind == TCS_COVERAGE_ITEM_FILE) {
		sums->instructions += item->totals[TCS_COVERAGE_INSTRUCTIONS].covered;
	} else if (item->kind == TCS_COVERAGE_ITEM_BRANCH) {
		sums->of[TCS_COVERAGE_BRANCHES].total += 2;
		sums->of[TCS_COVERAGE_BRANCHES].covered +=
			(uint64_t)(item->taken > 0) + (item->count > item->taken);
	} else if (item->kind == TCS_COVERAGE_ITEM_LINE) {
		sums->of[TCS_COVERAGE_LINES].total++;
		sums->of[TCS_COVERAGE_LINES].covered += item->count > 0;
	} else {
		sums->of[TCS_COVERAGE_FUNCTIONS].total++;
		sums->of[TCS_COVERAGE_FUNCTIONS].covered +=
			item->totals[TCS_COVERAGE_INSTRUCTIONS].covered > 0;
	}
	return true;
}

START_TEST(coverage_items_add_up_to_the_totals)
{
	struct session session = open_sort();
	struct tcs_coverage *coverage;
	struct item_sums sums = { 0 };

	ck_assert_ok(tcs_coverage_new(session.decoder, NULL, &coverage));
	tcs_coverage_visit(coverage, take_item, &sums);
	for (enum tcs_coverage_metric metric = 0; metric < COUNT_OF(sums.of); metric++) {
		ck_assert_uint_eq(sums.of[metric].total,
				  tcs_coverage_total(coverage, metric)->total);
		ck_assert_uint_eq(sums.of[metric].covered,
				  tcs_coverage_total(coverage, metric)->covered);
	}
	ck_assert(sums.instructions &&
		  sums.instructions ==
			  tcs_coverage_total(coverage, TCS_COVERAGE_INSTRUCTIONS)->covered);
	tcs_coverage_free(coverage);
	session_close(&session);
}
END_TEST

static void cancel(void *decoder, uint64_t done, uint64_t total)
{
	if (done && done < total)
		tcs_decoder_cancel(decoder);
}

START_TEST(a_pass_can_be_cancelled)
{
	struct session session = session_repeat(source_path("fixtures/sort"), 2000000, 0);

	ck_assert_ok(tcs_decoder_set_threads(session.decoder, 1 + (unsigned)_i));
	tcs_decoder_set_progress(session.decoder, cancel, session.decoder);
	ck_assert_fails(tcs_decoder_count(session.decoder), TCS_ERROR_CANCELLED, "cancelled");
	ck_assert(!tcs_decoder_health(session.decoder)->complete);
	tcs_decoder_reset(session.decoder);
	tcs_decoder_set_progress(session.decoder, NULL, NULL);
	ck_assert_ok(tcs_decoder_count(session.decoder));
	session_close(&session);
}
END_TEST

static bool cancel_at_packet(void *decoder, const struct tcs_packet *packet)
{
	ck_assert_uint_lt(packet->offset, 32);
	tcs_decoder_cancel(decoder);
	return true;
}

START_TEST(packets_and_recounts_can_be_cancelled)
{
	struct session session =
		session_open(source_path("fixtures/sort/trace.bin"), "fixtures/sort/sort");

	ck_assert_fails(tcs_decoder_packets(session.decoder, cancel_at_packet, session.decoder),
			TCS_ERROR_CANCELLED, "cancelled");
	tcs_decoder_reset(session.decoder);
	ck_assert_ok(tcs_decoder_count(session.decoder));
	tcs_decoder_cancel(session.decoder);
	ck_assert_fails(tcs_decoder_recount(session.decoder, "", 0), TCS_ERROR_CANCELLED,
			"cancelled");
	session_close(&session);
}
END_TEST

/* Under AddressSanitizer, this fails if a result points into its decoder. */
START_TEST(results_outlive_their_decoder)
{
	struct session session = session_open(source_path("fixtures/perf/perf.data"), NULL);
	struct tcs_coverage_count before;
	struct tcs_coverage *coverage;
	struct tcs_call_graph *graph;
	struct tcs_profile *profile;
	struct tcs_latency *latency;
	struct item_sums sums = { 0 };
	struct tcs_diff *diff;
	uint64_t instructions;

	ck_assert_ok(tcs_capture_add_symdir(session.capture, source_path("fixtures")));
	ck_assert_ok(tcs_profile_new(session.decoder, NULL, 0, &profile));
	ck_assert_ok(tcs_diff_new(session.decoder, session.decoder, &diff));
	ck_assert_ok(tcs_coverage_new(session.decoder, NULL, &coverage));
	before = *tcs_coverage_total(coverage, TCS_COVERAGE_LINES);
	instructions = counted(session.decoder);
	tcs_decoder_reset(session.decoder);
	ck_assert_ok(tcs_call_graph_new(session.decoder, NULL, 0, &graph));
	tcs_decoder_reset(session.decoder);
	ck_assert_ok(tcs_latency_new(session.decoder, NULL, &latency));
	tcs_decoder_free(session.decoder);
	session.decoder = NULL;

	ck_assert_uint_eq(tcs_profile_instructions(profile), instructions);
	ck_assert_uint_eq(tcs_call_graph_instructions(graph), instructions);
	ck_assert_str_eq(tcs_profile_row_at(profile, 0)->command,
			 tcs_call_graph_stack_at(graph, 0)->command);
	ck_assert_str_ne(tcs_profile_row_at(profile, 0)->function->name, "");
	ck_assert_str_ne(tcs_call_graph_frame_at(graph, 0)->name, "");
	ck_assert_str_ne(tcs_latency_row_at(latency, 0)->name, "");
	ck_assert_str_ne(tcs_diff_row_at(diff, 0)->object, tcs_diff_row_at(diff, 0)->name);
	tcs_coverage_visit(coverage, take_item, &sums);
	ck_assert_uint_eq(sums.of[TCS_COVERAGE_LINES].covered, before.covered);
	tcs_profile_free(profile);
	tcs_diff_free(diff);
	tcs_coverage_free(coverage);
	tcs_call_graph_free(graph);
	tcs_latency_free(latency);
	session_close(&session);
}
END_TEST

/* The digest does not depend on the order of the counts, nor on how they are divided. */
static size_t sum_counts(struct tcs_decoder *decoder, bool merge, uint64_t *digest)
{
	const struct tcs_count *count;
	size_t i = 0;

	tcs_decoder_reset(decoder);
	ck_assert_ok(tcs_decoder_merge_counts(decoder, merge));
	ck_assert_ok(tcs_decoder_count(decoder));
	for (*digest = 0; (count = tcs_decoder_count_at(decoder, i)); i++) {
		ck_assert(!merge || count->context->context_id < 0);
		*digest +=
			count->times * count->range.start * (count->range.end + count->range.flags);
	}
	return i;
}

START_TEST(merged_counts_are_fewer_and_add_up_to_the_same)
{
	struct session session =
		session_open(source_path("fixtures/threads"), "fixtures/threads/threads");
	uint64_t apart, merged;
	size_t count;

	ck_assert_ok(tcs_decoder_set_threads(session.decoder, 1 + (unsigned)_i));
	count = sum_counts(session.decoder, false, &apart);
	ck_assert_uint_lt(sum_counts(session.decoder, true, &merged), count);
	ck_assert_uint_eq(merged, apart);
	session_close(&session);
}
END_TEST

START_TEST(only_outputs_that_need_no_threads_merge_counts)
{
	static const enum tcs_key keys[] = { TCS_KEY_OBJECT, TCS_KEY_THREAD };
	struct tcs_output output = { sizeof(output), .format = TCS_FORMAT_FLAT, .keys = keys };

	for (; output.key_count <= 2; output.key_count++)
		ck_assert(tcs_output_can_merge_counts(&output) == (output.key_count < 2));
	output = (struct tcs_output){ sizeof(output), .format = TCS_FORMAT_SUMMARY };
	ck_assert(!tcs_output_can_merge_counts(&output));
	output.format = TCS_FORMAT_HTML;
	ck_assert(tcs_output_can_merge_counts(&output));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, only_outputs_that_need_no_threads_merge_counts);
	tcase_add_test(tests, calls_and_counts_come_from_one_pass);
	tcase_add_loop_test(tests, ranges_disassemble, 0, 2);
	tcase_add_loop_test(tests, merged_counts_are_fewer_and_add_up_to_the_same, 0, 2);
	tcase_add_test(tests, packets_add_up_and_inferences_are_listed);
	tcase_add_test(tests, coverage_items_add_up_to_the_totals);
	tcase_add_test(tests, packets_and_recounts_can_be_cancelled);
	tcase_add_test(tests, results_outlive_their_decoder);
	tcase_add_loop_test(tests, a_pass_can_be_cancelled, 0, 2);
}
