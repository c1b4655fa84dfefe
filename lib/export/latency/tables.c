// SPDX-License-Identifier: BSD-3-Clause
/* A table of statistics for each measure. */
#include <inttypes.h>

#include "export/latency/report.h"
#include "util/notes.h"

/* For a terminal: of the first table, and of each further one. */
#define BRIEF_ROWS 20
#define BRIEF_CLOCK_ROWS 10

enum column {
	COLUMN_CALLS,
	COLUMN_LEFT_OUT,
	COLUMN_MIN,
	COLUMN_MEDIAN,
	COLUMN_MEAN,
	COLUMN_P99,
	COLUMN_MAX,
	COLUMN_SLOWEST,
	COLUMN_COUNT
};

struct cells {
	struct cell of[COLUMN_COUNT];
};

static const char *const headings[] = { "Calls", "Left out", "Min", "Median",
					"Mean",  "P99",      "Max", "Slowest, for csdecode" };

static const char *const period_headings[] = {
	"Periods", "Left out", "Min", "Median", "Mean", "P99", "Max", "Jitter: Max less Min"
};

static struct cell count_text(uint64_t count)
{
	return tcsi_bounds_text((struct bounds){ count, count }, TCS_MEASURE_INSTRUCTIONS);
}

static struct cells cells_of(const struct tcs_latency_row *row, enum tcs_measure measure)
{
	const struct tcs_durations *durations = tcs_latency_durations(row, measure);
	uint64_t calls = durations ? durations->calls : 0;
	const struct tcs_statistics *least, *most;
	struct cells cells;

	for (size_t i = 0; i < COLUMN_COUNT; i++)
		cells.of[i] = (struct cell){ "-" };
	cells.of[COLUMN_CALLS] = count_text(calls);
	cells.of[COLUMN_LEFT_OUT] =
		count_text(row->left_out + row->calls - calls - is_period(measure));
	if (!durations)
		return cells;
	least = &durations->at_least;
	most = &durations->at_most;
	cells.of[COLUMN_MIN] = tcsi_bounds_text((struct bounds){ least->min, most->min }, measure);
	cells.of[COLUMN_MEDIAN] = tcsi_bounds_text(median_of(durations), measure);
	cells.of[COLUMN_MEAN] = tcsi_mean_text(durations, measure);
	cells.of[COLUMN_P99] = tcsi_bounds_text((struct bounds){ least->p99, most->p99 }, measure);
	cells.of[COLUMN_MAX] = tcsi_bounds_text((struct bounds){ least->max, most->max }, measure);
	if (is_period(measure))
		cells.of[COLUMN_SLOWEST] =
			tcsi_bounds_text(tcsi_latency_jitter(durations), measure);
	if (durations->to)
		cells.of[COLUMN_SLOWEST] =
			tcsi_extent_text((struct positions){ durations->from, durations->to });
	return cells;
}

static void put_cell(struct writer *out, const char *text, size_t column, const int *widths)
{
	tcsi_put_format(out, " %*s ", column == COLUMN_SLOWEST ? -widths[column] : widths[column],
			text);
}

static uint64_t longest(const struct tcs_latency_row *row, enum tcs_measure measure)
{
	const struct tcs_durations *durations = tcs_latency_durations(row, measure);

	return durations ? durations->at_least.max : 0;
}

static void put_remark(struct writer *out, const struct tcs_latency_row *row)
{
	if (row->calls && !row->function && !longest(row, TCS_MEASURE_INSTRUCTIONS))
		put(out, "  handler not traced");
	else if (row->incomplete)
		tcsi_put_format(out, "  %" PRIu64 " also ran code that was not traced",
				row->incomplete);
}

static void put_rows(struct writer *out, const struct listed_row *rows, size_t count,
		     enum tcs_measure measure)
{
	const char *const *top = is_period(measure) ? period_headings : headings;
	int widths[COLUMN_COUNT];

	for (size_t j = 0; j < COLUMN_COUNT; j++)
		widths[j] = (int)strlen(top[j]);
	for (size_t i = 0; i < count; i++) {
		struct cells cells = cells_of(&rows[i].row->public, measure);

		for (size_t j = 0; j < COLUMN_COUNT; j++)
			widths[j] = MAX(widths[j], (int)strlen(cells.of[j].text));
	}
	put(out, "#");
	for (size_t j = 0; j < COLUMN_COUNT; j++)
		put_cell(out, top[j], j, widths);
	put(out, " Name\n");
	for (size_t i = 0; i < count; i++) {
		struct cells cells = cells_of(&rows[i].row->public, measure);

		put(out, " ");
		for (size_t j = 0; j < COLUMN_COUNT; j++)
			put_cell(out, cells.of[j].text, j, widths);
		put(out, " ");
		tcsi_put_latency_row_name(out, rows[i].row);
		if (measure == TCS_MEASURE_INSTRUCTIONS)
			put_remark(out, &rows[i].row->public);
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
			tcsi_duration_text(resolution->sum / (double)resolution->steps, measure,
					   ROUND_NEAREST)
				.text,
			tcsi_duration_text((double)resolution->longest, measure, ROUND_UP).text);
	put(out, ".\n# A..B: the true figure lies between. Interrupts count; nothing is "
		 "interpolated.\n");
}

static void put_table(const struct latency_report *report, enum tcs_measure measure,
		      struct listed_row *rows)
{
	bool is_first = measure == TCS_MEASURE_INSTRUCTIONS;
	struct writer *out = report->out;
	size_t count = 0, untimed = 0;
	struct row_limit limit;

	for (size_t i = 0; i < report->rows.count; i++) {
		const struct tcs_latency_row *row = &report->rows.items[i]->public;

		if (is_first ||
		    longest(row, measure == TCS_MEASURE_RUNNING ? TCS_MEASURE_BLOCKED : measure))
			rows[count++] = (struct listed_row){ report->rows.items[i],
							     longest(row, measure), i };
		else
			untimed += row->calls != 0;
	}
	if (is_clock(measure) ? !report->latency->resolutions[measure].readings : !count)
		return;
	tcsi_put_format(out, "\n# %s\n", tcsi_measures[measure].title);
	if (is_clock(measure))
		put_resolution(out, &report->latency->resolutions[measure], measure);
	if (is_clock(measure) && untimed)
		tcsi_put_format(out, "# Not listed, as no call spans two readings: %zu.\n",
				untimed);
	limit = tcsi_limit_latency_rows(report, rows, count,
					is_first ? BRIEF_ROWS : BRIEF_CLOCK_ROWS);
	if (limit.shown)
		put_rows(out, rows, limit.shown, measure);
	tcsi_put_left_out(out, &limit);
}

void tcsi_put_latency_tables(const struct latency_report *report, struct listed_row *rows)
{
	for (enum tcs_measure measure = 0; measure < MEASURE_COUNT; measure++)
		if (!is_period(measure) && is_shown_in_text(report->latency, measure))
			put_table(report, measure, rows);
	for (enum tcs_measure measure = 0; measure < MEASURE_COUNT; measure++)
		if (is_period(measure))
			put_table(report, measure, rows);
}
