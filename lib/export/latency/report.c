// SPDX-License-Identifier: BSD-3-Clause
#include "export/latency/report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/objects.h"
#include "export/namesake_labels.h"
#include "pass/pass.h"

#define BRIEF_HISTOGRAMS 3

static int compare_lengths(const void *left, const void *right)
{
	const struct listed_row *a = left, *b = right;

	return FIRST_ORDER(COMPARE(b->longest, a->longest), COMPARE(a->index, b->index));
}

static int compare_listed(const void *left, const void *right)
{
	const struct listed_row *a = left, *b = right;

	if (!a->row->public.function != !b->row->public.function)
		return a->row->public.function ? 1 : -1;
	return compare_lengths(a, b);
}

struct row_limit tcsi_limit_latency_rows(const struct latency_report *report,
					 struct listed_row *rows, size_t count, size_t brief)
{
	struct row_limit limit =
		tcsi_row_limit(report->output, report->latency->instructions, brief);

	qsort(rows, count, sizeof(*rows), compare_lengths);
	for (size_t i = 0; i < count; i++) {
		const struct latency_row *row = rows[i].row;

		if (tcsi_limit_admits(&limit, row->public.name,
				      (uint64_t)row->measures[TCS_MEASURE_INSTRUCTIONS].least.sum,
				      0))
			rows[limit.shown - 1] = rows[i];
	}
	qsort(rows, limit.shown, sizeof(*rows), compare_listed);
	return limit;
}

void tcsi_put_latency_row_name(struct writer *out, const struct latency_row *row)
{
	tcsi_put_function_name(out, row->public.name);
	tcsi_put_namesake_label(out, row->public.image, row->public.function);
	if (!row->public.image)
		return;
	put(out, "  (");
	tcsi_put_name(out, tcs_image_name(row->public.image));
	put(out, ")");
}

static void put_histograms(const struct latency_report *report, struct listed_row *rows)
{
	struct row_limit limit;
	size_t count = 0;

	for (size_t i = 0; i < report->rows.count; i++) {
		const struct latency_row *row = report->rows.items[i];

		/* Without a function, those that are called most have the most to show. */
		if (row->is_subject && row->public.calls)
			rows[count++] = (struct listed_row){ row, row->public.calls, i };
	}
	limit = tcsi_limit_latency_rows(report, rows, count, BRIEF_HISTOGRAMS);
	for (size_t i = 0; i < limit.shown; i++)
		for (enum tcs_measure measure = 0; measure < MEASURE_COUNT; measure++)
			if (measure == TCS_MEASURE_INSTRUCTIONS ||
			    ((is_clock(measure) || is_period(measure)) &&
			     rows[i].row->measures[measure].public.at_least.max))
				tcsi_put_histogram(report->out, rows[i].row, measure);
	tcsi_put_left_out(report->out, &limit);
}

static void put_preamble(const struct latency_report *report)
{
	const struct tcs_latency *latency = report->latency;
	struct writer *out = report->out;
	uint64_t readings = 0;

	tcsi_put_format(out,
			"# %" PRIu64 " call%s seen from entry to exit, and %" PRIu64 " left out; ",
			latency->calls, plural(latency->calls), latency->left_out);
	tcsi_put_health(out, report->health);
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
}

static void put_text(const struct latency_report *report, struct listed_row *rows)
{
	const struct call_log *log = &report->latency->log;

	put_preamble(report);
	if (report->output->flags & TCS_WRITE_HISTOGRAM)
		put_histograms(report, rows);
	else if (!log_is_kept(log))
		tcsi_put_latency_tables(report, rows);
	if (log->keeps_all)
		tcsi_put_call_list(report, "Each call", log->all.items, log->all.count);
	if (log->most)
		tcsi_put_call_list(report, "The slowest calls", log->slowest.items,
				   log->slowest.count);
	if (report->explanation)
		tcsi_put_explanation(report->out, report->explanation);
}

static struct tcs_error *choose_rows(struct latency_report *report)
{
	struct object_filter filter = { .names = report->output->object };

	for (size_t i = 0; i < report->latency->rows.count; i++) {
		const struct latency_row *row = report->latency->rows.items[i];

		tcsi_expect_function(report->out, row->public.name, row->public.image,
				     row->public.function);
		if (tcsi_filter_takes(&filter, row->public.image, row->public.calls) &&
		    !ARRAY_PUSH(&report->rows, row))
			return tcsi_filter_finish(&filter, tcsi_error_memory());
	}
	return tcsi_filter_finish(&filter, NULL);
}

static struct tcs_error *put_report(struct latency_report *report, struct tcs_decoder *decoder)
{
	struct listed_row *rows = calloc(report->latency->rows.count + 1, sizeof(*rows));
	struct explanation explanation = { 0 };
	struct tcs_error *error;

	if (!rows)
		return tcsi_error_memory();
	error = choose_rows(report);
	if (!error && report->output->flags & TCS_WRITE_EXPLAIN) {
		error = tcsi_explain(decoder, report->latency,
				     !(report->output->flags & TCS_WRITE_NO_INLINE), &explanation);
		report->explanation = &explanation;
	}
	report->health = tcs_decoder_health(decoder);
	if (!error && report->out->json)
		tcsi_put_latency_json(report, rows);
	else if (!error)
		put_text(report, rows);
	report->explanation = NULL;
	tcsi_call_samples_clear(&explanation.samples);
	free(rows);
	return error;
}

struct tcs_error *tcsi_write_latency(const struct request *request)
{
	const struct tcs_output *output = &request->output;
	struct latency_settings settings = {
		.function = output->function,
		.inlines = !(output->flags & TCS_WRITE_NO_INLINE),
		.max_depth = output->max_depth,
		.objects = output->object,
		.log = { .keeps_all = output->flags & TCS_WRITE_PER_CALL,
			 .most = output->slowest,
			 .by_row = output->flags & TCS_WRITE_EXPLAIN },
	};
	struct latency_report report = { .out = request->out, .output = output };
	struct tcs_latency *latency;
	struct tcs_error *error;

	if (settings.log.by_row && tcsi_pass_capture(request->decoder)->is_live)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "--explain reads the trace twice, so it cannot follow a stream; "
				  "leave out --follow");
	if (settings.log.by_row && (output->max_depth || output->top || output->percent_limit > 0))
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "--explain chooses what to show; leave out --top, "
				  "--percent-limit and --max-depth");
	error = tcsi_latency_new(request->decoder, &settings, &latency);
	report.latency = latency;
	if (!error)
		error = put_report(&report, request->decoder);
	free(report.rows.items);
	tcs_latency_free(latency);
	return error;
}
