// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/timing/latency.h"
#include "export/formats.h"
#include "util/notes.h"

/* Two 20-digit numbers with their decimals and units, or the options that name them. */
#define CELL_SIZE 64

enum column {
	COLUMN_CALLS,
	COLUMN_LEFT_OUT,
	COLUMN_MIN,
	COLUMN_MEAN,
	COLUMN_P99,
	COLUMN_MAX,
	COLUMN_SLOWEST,
	COLUMN_COUNT
};

struct cells {
	char text[COLUMN_COUNT][CELL_SIZE];
};

static const struct cells headings = {
	{ "Calls", "Left out", "Min", "Mean", "P99", "Max", "Slowest, for csdecode" },
};

static const struct cells period_headings = {
	{ "Periods", "Left out", "Min", "Mean", "P99", "Max", "Jitter: Max less Min" },
};

static const struct {
	const char *key, *title;
} measures[MEASURE_COUNT] = {
	{ "instructions", "Instructions, with callees and without interrupts" },
	{ "cycles", "Cycles from entry to exit" },
	{ "ticks", "Timestamp ticks from entry to exit (--clock-hz makes them time)" },
	{ "ns", "Time from entry to exit" },
	{ "running_ns", "Time running, for what was ever blocked" },
	{ "blocked_ns", "Time blocked: switched out, whether waiting or preempted" },
	{ "period_cycles", "Cycles from an interrupt's entry to its next" },
	{ "period_ticks", "Timestamp ticks from an interrupt's entry to its next" },
	{ "period_ns", "Time from an interrupt's entry to its next" },
};

static bool is_period(enum tcs_measure measure)
{
	return measure >= TCS_MEASURE_PERIOD_CYCLES;
}

static bool is_time(enum tcs_measure measure)
{
	return is_period(measure) ? measure == TCS_MEASURE_PERIOD_NANOSECONDS
				  : measure >= TCS_MEASURE_NANOSECONDS;
}

enum rounding {
	ROUND_DOWN,
	ROUND_NEAREST,
	ROUND_UP
};

static uint64_t whole(double value, enum rounding rounding)
{
	uint64_t below = value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
	double rest = below < UINT64_MAX ? value - (double)below : 0;

	return below + (rounding == ROUND_UP ? rest > 0 : rounding == ROUND_NEAREST && rest >= 0.5);
}

struct figure {
	char text[CELL_SIZE / 2 - 2];
};

/* Decimals are written by hand, because printf's point follows the caller's locale. */
static struct figure figure_of(double value, bool time, bool tenths, enum rounding rounding)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct figure figure;
	uint64_t scale = tenths && !time && value < 1e15 ? 10 : 1, digits;
	size_t unit = 0;

	for (double power = 1000; time && unit < 3 && value >= power; power *= 1000)
		unit++;
	if (unit) {
		double size = unit == 1 ? 1e3 : unit == 2 ? 1e6 : 1e9;

		scale = value < 10 * size ? 100 : value < 100 * size ? 10 : 1;
		digits = whole(value / (size / (double)scale), rounding);
	} else {
		digits = whole(value * (double)scale, rounding);
	}
	if (scale == 1)
		snprintf(figure.text, sizeof(figure.text), "%" PRIu64 "%s", digits,
			 time ? units[unit] : "");
	else
		snprintf(figure.text, sizeof(figure.text), "%" PRIu64 ".%0*u%s", digits / scale,
			 scale == 100 ? 2 : 1, (unsigned)(digits % scale), time ? units[unit] : "");
	return figure;
}

static void fill_bounds(char *cell, enum tcs_measure measure, double least, double most, bool mean)
{
	bool time = is_time(measure), tenths = mean && measure == TCS_MEASURE_INSTRUCTIONS;

	if (least == most)
		snprintf(cell, CELL_SIZE, "%s", figure_of(least, time, tenths, ROUND_NEAREST).text);
	else if (most >= 0x1p64)
		snprintf(cell, CELL_SIZE, "%s..?", figure_of(least, time, tenths, ROUND_DOWN).text);
	else
		snprintf(cell, CELL_SIZE, "%s..%s", figure_of(least, time, tenths, ROUND_DOWN).text,
			 figure_of(most, time, tenths, ROUND_UP).text);
}

static void fill_cells(struct cells *cells, const struct tcs_latency_row *row,
		       enum tcs_measure measure)
{
	const struct tcs_durations *durations = tcs_latency_durations(row, measure);
	const struct tcs_statistics *least = durations ? &durations->at_least : NULL;
	const struct tcs_statistics *most = durations ? &durations->at_most : NULL;
	uint64_t calls = durations ? durations->calls : 0;

	for (size_t i = 0; i < COLUMN_COUNT; i++)
		snprintf(cells->text[i], CELL_SIZE, "-");
	snprintf(cells->text[COLUMN_CALLS], CELL_SIZE, "%" PRIu64, calls);
	snprintf(cells->text[COLUMN_LEFT_OUT], CELL_SIZE, "%" PRIu64,
		 row->left_out + row->calls - calls - is_period(measure));
	if (!durations)
		return;
	fill_bounds(cells->text[COLUMN_MIN], measure, (double)least->min, (double)most->min, false);
	fill_bounds(cells->text[COLUMN_MEAN], measure, least->mean, most->mean, true);
	fill_bounds(cells->text[COLUMN_P99], measure, (double)least->p99, (double)most->p99, false);
	fill_bounds(cells->text[COLUMN_MAX], measure, (double)least->max, (double)most->max, false);
	if (is_period(measure))
		fill_bounds(cells->text[COLUMN_SLOWEST], measure,
			    (double)tcsi_latency_jitter(durations).least,
			    (double)tcsi_latency_jitter(durations).most, false);
	if (durations->to)
		snprintf(cells->text[COLUMN_SLOWEST], CELL_SIZE,
			 "--from %" PRIu64 "i --to %" PRIu64 "i", durations->from, durations->to);
}

static void put_cells(struct writer *out, const struct cells *cells, const int *widths)
{
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		tcsi_put_format(out, " %*s ", i == COLUMN_SLOWEST ? -widths[i] : widths[i],
				cells->text[i]);
	put(out, " ");
}

static uint64_t longest(const struct tcs_latency_row *row, enum tcs_measure measure)
{
	const struct tcs_durations *durations = tcs_latency_durations(row, measure);

	return durations ? durations->at_least.max : 0;
}

struct listed_row {
	const struct tcs_latency_row *row;
	uint64_t longest;
	size_t index;
};

static int compare_listed(const void *left, const void *right)
{
	const struct listed_row *a = left, *b = right;

	if (!a->row->function != !b->row->function)
		return a->row->function ? 1 : -1;
	return a->longest != b->longest ? COMPARE(b->longest, a->longest)
					: COMPARE(a->index, b->index);
}

static void put_remark(struct writer *out, const struct tcs_latency_row *row)
{
	if (row->calls && !row->function && !longest(row, TCS_MEASURE_INSTRUCTIONS))
		put(out, "  handler not traced");
	else if (row->incomplete)
		tcsi_put_format(out, "  %" PRIu64 " also ran code that was not traced",
				row->incomplete);
}

static void put_rows(struct writer *out, struct listed_row *rows, size_t count,
		     enum tcs_measure measure)
{
	int widths[COLUMN_COUNT] = { 0 };
	const struct cells *top = is_period(measure) ? &period_headings : &headings;
	struct cells cells = *top;

	qsort(rows, count, sizeof(*rows), compare_listed);
	for (size_t i = 0; i <= count; i++) {
		if (i)
			fill_cells(&cells, rows[i - 1].row, measure);
		for (size_t j = 0; j < COLUMN_COUNT; j++)
			widths[j] = MAX(widths[j], (int)strlen(cells.text[j]));
	}
	put(out, "#");
	put_cells(out, top, widths);
	put(out, "Name\n");
	for (size_t i = 0; i < count; i++) {
		const struct tcs_latency_row *row = rows[i].row;

		fill_cells(&cells, row, measure);
		put(out, " ");
		put_cells(out, &cells, widths);
		tcsi_put_name(out, row->name);
		if (row->image) {
			put(out, "  (");
			tcsi_put_name(out, tcs_image_name(row->image));
			put(out, ")");
		}
		if (measure == TCS_MEASURE_INSTRUCTIONS)
			put_remark(out, row);
		put(out, "\n");
	}
}

static void put_resolution(struct writer *out, const struct resolution *resolution,
			   enum tcs_measure measure)
{
	tcsi_put_format(out, "# The trace reads this clock %" PRIu64 " time%s",
			resolution->readings, plural(resolution->readings));
	if (resolution->steps)
		tcsi_put_format(
			out, ": while code ran, %s apart on average and %s at most",
			figure_of(resolution->sum / (double)resolution->steps, is_time(measure),
				  false, ROUND_NEAREST)
				.text,
			figure_of((double)resolution->longest, is_time(measure), false, ROUND_UP)
				.text);
	put(out, ".\n# A..B: the true figure lies between. Interrupts count; nothing is "
		 "interpolated.\n");
}

static void put_table(struct writer *out, const struct tcs_latency *latency,
		      enum tcs_measure measure, struct listed_row *rows)
{
	bool clock = measure != TCS_MEASURE_INSTRUCTIONS && measure <= TCS_MEASURE_NANOSECONDS;
	size_t count = 0, brief = 0;

	for (size_t i = 0; i < latency->rows.count; i++) {
		const struct tcs_latency_row *row = tcs_latency_row_at(latency, i);

		if (measure == TCS_MEASURE_INSTRUCTIONS ||
		    longest(row, clock || is_period(measure) ? measure : TCS_MEASURE_BLOCKED))
			rows[count++] = (struct listed_row){ row, longest(row, measure), i };
		else
			brief += row->calls != 0;
	}
	if (clock ? !latency->resolutions[measure].readings : !count)
		return;
	tcsi_put_format(out, "\n# %s\n", measures[measure].title);
	if (clock)
		put_resolution(out, &latency->resolutions[measure], measure);
	if (clock && brief)
		tcsi_put_format(out, "# Not listed, as no call spans two readings: %zu.\n", brief);
	if (count)
		put_rows(out, rows, count, measure);
}

static struct tcs_error *put_text(struct writer *out, const struct tcs_latency *latency,
				  const struct tcs_health *health)
{
	struct listed_row *rows = calloc(latency->rows.count + 1, sizeof(*rows));
	uint64_t readings = 0;

	if (!rows)
		return tcsi_error_memory();
	tcsi_put_format(out,
			"# %" PRIu64 " call%s seen from entry to exit, and %" PRIu64 " left out; ",
			latency->calls, plural(latency->calls), latency->left_out);
	tcsi_put_health(out, health);
	put(out, "\n");
	for (size_t i = 0; i < COUNT_OF(latency->resolutions); i++)
		readings += latency->resolutions[i].readings;
	if (!readings)
		put(out,
		    "# The trace has neither timestamps nor cycle counts, and instructions are "
		    "not time.\n");
	else if (latency->resolutions[TCS_MEASURE_NANOSECONDS].readings && !latency->knows_blocked)
		put(out, "# Time running and time blocked are not told apart: that needs complete "
			 "switch records.\n");
	for (enum tcs_measure measure = 0; measure < MEASURE_COUNT; measure++)
		put_table(out, latency, measure, rows);
	free(rows);
	return NULL;
}

static void put_bound(struct writer *out, const char *key, uint64_t value)
{
	if (value == UNBOUNDED)
		tcsi_json_string(out, key, NULL);
	else
		tcsi_json_number(out, key, value);
}

static void put_mean(struct writer *out, const char *key, double mean, enum rounding rounding)
{
	uint64_t thousandths = whole(mean * 1000, rounding);

	if (mean >= 0x1p64) {
		tcsi_json_string(out, key, NULL);
		return;
	}
	tcsi_json_begin_value(out, key);
	if (thousandths == UINT64_MAX)
		tcsi_put_decimal(out, whole(mean, rounding));
	else
		tcsi_put_format(out, "%" PRIu64 ".%03u", thousandths / 1000,
				(unsigned)(thousandths % 1000));
}

/* Opens an object. */
static void put_statistics(struct writer *out, const char *key,
			   const struct tcs_statistics *statistics, enum rounding rounding)
{
	tcsi_json_begin_object(out, key);
	put_mean(out, "mean", statistics->mean, rounding);
	put_bound(out, "min", statistics->min);
	put_bound(out, "p99", statistics->p99);
	put_bound(out, "max", statistics->max);
}

static void put_durations(struct writer *out, const struct tcs_durations *durations,
			  enum tcs_measure measure)
{
	if (measure == TCS_MEASURE_INSTRUCTIONS) {
		put_statistics(out, measures[measure].key, &durations->at_most, ROUND_NEAREST);
	} else {
		tcsi_json_begin_object(out, measures[measure].key);
		tcsi_json_number(out, "calls", durations->calls);
		put_statistics(out, "at_least", &durations->at_least, ROUND_DOWN);
		tcsi_json_end_object(out);
		put_statistics(out, "at_most", &durations->at_most, ROUND_UP);
		tcsi_json_end_object(out);
	}
	if (is_period(measure)) {
		tcsi_json_begin_object(out, "jitter");
		tcsi_json_number(out, "at_least", tcsi_latency_jitter(durations).least);
		tcsi_json_number(out, "at_most", tcsi_latency_jitter(durations).most);
		tcsi_json_end_object(out);
	}
	if (durations->to) {
		tcsi_json_begin_object(out, "slowest");
		tcsi_json_number(out, "from", durations->from);
		tcsi_json_number(out, "to", durations->to);
		tcsi_json_known(out, "tid", durations->tid);
		if (durations->task)
			tcsi_json_string(out, "task", durations->task);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_object(out);
}

static void put_json_row(struct writer *out, const struct tcs_latency_row *row)
{
	tcsi_json_begin_object(out, NULL);
	tcsi_json_string(out, "kind", tcsi_frame_kind_name(row->kind));
	tcsi_json_string(out, "name", row->name);
	if (row->function) {
		tcsi_put_image_members(out, row->image);
		tcsi_json_address(out, "address", row->function->start);
	}
	tcsi_json_number(out, "calls", row->calls);
	tcsi_json_number(out, "left_out", row->left_out);
	tcsi_json_number(out, "interrupted", row->interrupted);
	tcsi_json_number(out, "incomplete", row->incomplete);
	for (enum tcs_measure measure = 0; measure < MEASURE_COUNT; measure++)
		if (tcs_latency_durations(row, measure))
			put_durations(out, tcs_latency_durations(row, measure), measure);
	tcsi_json_end_object(out);
}

static void put_json(struct writer *out, const struct tcs_latency *latency,
		     const struct tcs_health *health)
{
	tcsi_json_begin_object(out, NULL);
	tcsi_json_number(out, "instructions", latency->instructions);
	tcsi_json_number(out, "calls", latency->calls);
	tcsi_json_number(out, "left_out", latency->left_out);
	tcsi_put_health(out, health);
	tcsi_json_begin_object(out, "clocks");
	for (size_t i = 0; i < COUNT_OF(latency->resolutions); i++) {
		const struct resolution *resolution = &latency->resolutions[i];

		if (!resolution->readings)
			continue;
		tcsi_json_begin_object(out, measures[i].key);
		tcsi_json_number(out, "readings", resolution->readings);
		if (resolution->steps) {
			put_mean(out, "mean_step", resolution->sum / (double)resolution->steps,
				 ROUND_NEAREST);
			tcsi_json_number(out, "longest_step", resolution->longest);
		}
		tcsi_json_end_object(out);
	}
	tcsi_json_end_object(out);
	tcsi_json_begin_array(out, "functions");
	for (size_t i = 0; i < latency->rows.count; i++) {
		json_break_line(out);
		put_json_row(out, tcs_latency_row_at(latency, i));
	}
	json_break_line(out);
	tcsi_json_end_array(out);
	tcsi_json_end_document(out);
}

struct tcs_error *tcsi_write_latency(const struct request *request)
{
	struct tcs_latency *latency;
	struct tcs_error *error =
		tcsi_latency_new(request->decoder, request->output.function,
				 !(request->output.flags & TCS_WRITE_NO_INLINE), &latency);

	if (!error && request->out->json)
		put_json(request->out, latency, tcs_decoder_health(request->decoder));
	else if (!error)
		error = put_text(request->out, latency, tcs_decoder_health(request->decoder));
	tcs_latency_free(latency);
	return error;
}
