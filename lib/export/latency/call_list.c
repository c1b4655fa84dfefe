// SPDX-License-Identifier: BSD-3-Clause
/* A row for each of some calls. */
#include <inttypes.h>

#include "export/latency/report.h"

#define EXTENT_HEADING "For csdecode"

struct columns {
	int widths[MEASURE_COUNT]; /* 0 for a measure that is not shown */
	int extent;
	bool threads;
};

static struct cell cell_of(const struct timed_call *call, enum tcs_measure measure)
{
	struct bounds bounds;

	return tcsi_call_measure(call, measure, &bounds) ? tcsi_bounds_text(bounds, measure)
							 : (struct cell){ "-" };
}

static struct columns find_columns(const struct tcs_latency *latency,
				   const struct timed_call *calls, size_t count)
{
	struct columns columns = { .extent = (int)strlen(EXTENT_HEADING) };
	unsigned shown = 1U << TCS_MEASURE_INSTRUCTIONS;
	bool blocked = false;

	for (size_t i = 0; i < count; i++) {
		shown |= calls[i].measures;
		blocked |= calls[i].blocked.least != 0;
		columns.threads |= calls[i].instance.task || calls[i].instance.tid >= 0;
		columns.extent = MAX(columns.extent,
				     (int)strlen(tcsi_extent_text(calls[i].instance.extent).text));
	}
	for (enum tcs_measure measure = 0; measure < MEASURE_COUNT; measure++) {
		int *width = &columns.widths[measure];

		if (!(shown >> measure & 1) || !is_shown_in_text(latency, measure) ||
		    (measure >= TCS_MEASURE_RUNNING && !blocked))
			continue;
		*width = (int)strlen(tcsi_measures[measure].heading);
		for (size_t i = 0; i < count; i++)
			*width = MAX(*width, (int)strlen(cell_of(&calls[i], measure).text));
	}
	return columns;
}

/* Without a call, the headings. */
static void put_row(struct writer *out, const struct columns *columns,
		    const struct timed_call *call)
{
	put(out, call ? " " : "#");
	for (enum tcs_measure measure = 0; measure < MEASURE_COUNT; measure++)
		if (columns->widths[measure])
			tcsi_put_format(out, " %*s ", columns->widths[measure],
					call ? cell_of(call, measure).text
					     : tcsi_measures[measure].heading);
	tcsi_put_format(out, " %-*s  ", columns->extent,
			call ? tcsi_extent_text(call->instance.extent).text : EXTENT_HEADING);
	if (!call) {
		put(out, columns->threads ? " Thread  Name\n" : "Name\n");
		return;
	}
	if (columns->threads && call->instance.tid < 0)
		put(out, "      -  ");
	else if (columns->threads)
		tcsi_put_format(out, "%7" PRId64 "  ", call->instance.tid);
	tcsi_put_latency_row_name(out, call->row);
	if (call->instance.task) {
		put(out, "  in the task ");
		tcsi_put_function_name(out, call->instance.task);
	}
	put(out, "\n");
}

void tcsi_json_call_measures(struct writer *out, const struct timed_call *call)
{
	struct bounds bounds;

	for (enum tcs_measure measure = TCS_MEASURE_CYCLES; measure < MEASURE_COUNT; measure++)
		if (tcsi_call_measure(call, measure, &bounds))
			tcsi_json_bounds(out, tcsi_measures[measure].key, bounds);
}

static bool is_admitted(struct row_limit *limit, const struct timed_call *call)
{
	return tcsi_limit_admits(limit, NULL, call->instructions, 0);
}

static void put_json(struct writer *out, const char *key, const struct timed_call *calls,
		     size_t count, struct row_limit *limit)
{
	tcsi_json_begin_array(out, key);
	for (size_t i = 0; i < count && !out->failure; i++) {
		const struct tcs_latency_row *row = &calls[i].row->public;

		if (!is_admitted(limit, &calls[i]))
			continue;
		json_break_line(out);
		tcsi_json_begin_object(out, NULL);
		tcsi_json_string(out, "name", row->name);
		if (row->image)
			tcsi_json_string(out, "object", tcs_image_name(row->image));
		tcsi_json_instance(out, &calls[i].instance);
		tcsi_json_number(out, "instructions", calls[i].instructions);
		tcsi_json_call_measures(out, &calls[i]);
		tcsi_json_end_object(out);
	}
	json_break_line(out);
	tcsi_json_end_array(out);
}

void tcsi_put_call_list(const struct latency_report *report, const char *title,
			const struct timed_call *calls, size_t count)
{
	struct writer *out = report->out;
	struct row_limit limit = tcsi_row_limit(report->output, report->latency->instructions, 0);
	struct columns columns;

	if (out->json) {
		put_json(out, title, calls, count, &limit);
		return;
	}
	columns = find_columns(report->latency, calls, count);
	tcsi_put_format(out, "\n# %s\n", title);
	put_row(out, &columns, NULL);
	for (size_t i = 0; i < count && !out->failure; i++)
		if (is_admitted(&limit, &calls[i]))
			put_row(out, &columns, &calls[i]);
	tcsi_put_left_out(out, &limit);
}
