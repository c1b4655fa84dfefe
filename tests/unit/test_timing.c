// SPDX-License-Identifier: BSD-3-Clause
/* What keeps latencies and timelines small however long the trace, and the public interface. */
#include <stdlib.h>
#include <string.h>

#include <tracecs/latency.h>

#include "analysis/timing/histogram.h"
#include "analysis/timing/timeline.h"
#include "decoding.h"

static int compare_values(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

START_TEST(the_percentile_is_within_a_hundredth)
{
	static const size_t counts[] = { 1, 99, 100, 101, 200, 100000 };
	size_t count = counts[_i / 2];
	uint64_t *values = calloc(count, sizeof(*values)), state = 1, p99;
	struct histogram histogram = { 0 };
	struct bucket bounds, bins[MOST_BINS];
	size_t bin_count, binned = 0;
	bool ok = true;

	for (size_t i = 0; i < count; i++) {
		values[i] = random_below(&state, UINT64_MAX);
		values[i] >>= _i % 2 ? random_below(&state, 64) : 56;
		ok &= tcsi_histogram_add(&histogram, values[i], 1);
	}
	ck_assert(ok);
	qsort(values, count, sizeof(*values), compare_values);
	p99 = values[(count * 99 + 99) / 100 - 1];
	ck_assert(tcsi_histogram_sort(&histogram));
	bounds = tcsi_histogram_rank(&histogram, count / 100);
	ck_assert_uint_le(bounds.least, p99);
	ck_assert_uint_ge(bounds.most, p99);
	ck_assert_uint_le(bounds.most - bounds.least, p99 < 256 || count < 100 ? 0 : p99 / 128);
	ck_assert_uint_le(histogram.buckets.count, 7424);
	bin_count = tcsi_histogram_bins(&histogram, bins);
	for (size_t i = 0; i < bin_count; i++) {
		size_t first = binned;

		while (binned < count && values[binned] <= bins[i].most)
			ok &= values[binned++] >= bins[i].least;
		ck_assert_uint_eq(bins[i].count, binned - first);
	}
	ck_assert(ok && binned == count);
	free(histogram.buckets.items);
	free(values);
}

static struct session open_threads(uint64_t hz)
{
	struct session session =
		session_open(source_path("fixtures/threads"), "fixtures/threads/threads");

	if (hz)
		ck_assert_ok(tcs_capture_set_clock(session.capture, hz));
	tcs_decoder_reset(session.decoder);
	return session;
}

START_TEST(a_chosen_minimum_keeps_what_the_same_given_does)
{
	struct session session = open_threads(_i ? 25000000 : 0);
	struct timeline_settings limited = { .most_slices = 100 }, given = { 0 };
	struct timeline all, chosen, asked;

	ck_assert_ok(pass_run_one(session.decoder,
				  tcsi_timeline_consumer(session.decoder, &given, &all)));
	tcs_decoder_reset(session.decoder);
	ck_assert_ok(pass_run_one(session.decoder,
				  tcsi_timeline_consumer(session.decoder, &limited, &chosen)));
	tcs_decoder_reset(session.decoder);
	given.min_duration = &chosen.min_duration;
	ck_assert_ok(pass_run_one(session.decoder,
				  tcsi_timeline_consumer(session.decoder, &given, &asked)));
	ck_assert_int_eq(chosen.min_duration.unit,
			 _i ? TCS_UNIT_NANOSECONDS : TCS_UNIT_INSTRUCTIONS);
	ck_assert_uint_le(chosen.slices.count, 100);
	ck_assert_uint_gt(chosen.slices.count, 75);
	ck_assert_uint_eq(chosen.slices.count + chosen.left_out, all.slices.count);
	ck_assert_uint_eq(chosen.slices.count, asked.slices.count);
	for (size_t i = 0; i < chosen.slices.count; i++) {
		ck_assert_uint_eq(chosen.slices.items[i].start, asked.slices.items[i].start);
		ck_assert_uint_eq(chosen.slices.items[i].depth, asked.slices.items[i].depth);
	}
	tcsi_timeline_clear(&all);
	tcsi_timeline_clear(&chosen);
	tcsi_timeline_clear(&asked);
	session_close(&session);
}

START_TEST(rows_have_only_the_measures_of_the_trace)
{
	struct session session = open_threads(0);
	const struct tcs_latency_row *row;
	struct tcs_latency *latency;

	ck_assert_ok(tcs_latency_new(session.decoder, "count_primes", &latency));
	for (size_t i = 0; (row = tcs_latency_row_at(latency, i)); i++)
		if (strcmp(row->name, "is_prime") == 0)
			break;
	ck_assert_ptr_nonnull(row);
	ck_assert_uint_eq(row->calls, 298); /* from 2 to 299 */
	ck_assert_uint_eq(tcs_latency_durations(row, TCS_MEASURE_INSTRUCTIONS)->calls, 298);
	ck_assert_ptr_nonnull(tcs_latency_durations(row, TCS_MEASURE_TICKS));
	ck_assert_ptr_null(tcs_latency_durations(row, TCS_MEASURE_NANOSECONDS));
	ck_assert_ptr_null(tcs_latency_durations(row, (enum tcs_measure)99));
	tcs_latency_free(latency);
	session_close(&session);
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_percentile_is_within_a_hundredth, 0, 12);
	tcase_add_loop_test(tests, a_chosen_minimum_keeps_what_the_same_given_does, 0, 2);
	tcase_add_test(tests, rows_have_only_the_measures_of_the_trace);
}
