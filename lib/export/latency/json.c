// SPDX-License-Identifier: BSD-3-Clause
#include "export/latency/report.h"

/* Opens an object. */
static void put_statistics(struct writer *out, const char *key,
			   const struct tcs_statistics *statistics, uint64_t median,
			   enum rounding rounding)
{
	tcsi_json_begin_object(out, key);
	tcsi_json_mean(out, "mean", statistics->mean, rounding);
	tcsi_json_bound(out, "min", statistics->min);
	tcsi_json_bound(out, "median", median);
	tcsi_json_bound(out, "p99", statistics->p99);
	tcsi_json_bound(out, "max", statistics->max);
}

/* Leaves the object open. */
static void put_durations(struct writer *out, const struct tcs_durations *durations,
			  enum tcs_measure measure)
{
	if (measure == TCS_MEASURE_INSTRUCTIONS) {
		put_statistics(out, tcsi_measures[measure].key, &durations->at_most,
			       durations->median_at_most, ROUND_NEAREST);
	} else {
		tcsi_json_begin_object(out, tcsi_measures[measure].key);
		tcsi_json_number(out, "calls", durations->calls);
		put_statistics(out, "at_least", &durations->at_least, durations->median_at_least,
			       ROUND_DOWN);
		tcsi_json_end_object(out);
		put_statistics(out, "at_most", &durations->at_most, durations->median_at_most,
			       ROUND_UP);
		tcsi_json_end_object(out);
	}
	if (is_period(measure))
		tcsi_json_bounds(out, "jitter", tcsi_latency_jitter(durations));
	if (durations->to) {
		tcsi_json_begin_object(out, "slowest");
		tcsi_json_instance(out, &(struct instance){ { durations->from, durations->to },
							    durations->tid,
							    durations->task });
		tcsi_json_end_object(out);
	}
}

static void put_json_row(const struct latency_report *report, const struct latency_row *whole)
{
	const struct tcs_latency_row *row = &whole->public;
	struct writer *out = report->out;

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
	for (enum tcs_measure measure = 0; measure < MEASURE_COUNT; measure++) {
		if (!tcs_latency_durations(row, measure))
			continue;
		put_durations(out, tcs_latency_durations(row, measure), measure);
		if (report->output->flags & TCS_WRITE_HISTOGRAM)
			tcsi_put_histogram(out, whole, measure);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_object(out);
}

void tcsi_put_latency_json(const struct latency_report *report, struct listed_row *rows)
{
	const struct tcs_latency *latency = report->latency;
	const struct call_log *log = &latency->log;
	struct writer *out = report->out;
	struct row_limit limit;

	for (size_t i = 0; i < report->rows.count; i++)
		rows[i] = (struct listed_row){ report->rows.items[i],
					       report->rows.items[i]
						       ->measures[TCS_MEASURE_INSTRUCTIONS]
						       .public.at_least.max,
					       i };
	limit = tcsi_limit_latency_rows(report, rows, report->rows.count, 0);
	tcsi_json_begin_object(out, NULL);
	tcsi_json_number(out, "instructions", latency->instructions);
	tcsi_json_number(out, "calls", latency->calls);
	tcsi_json_number(out, "left_out", latency->left_out);
	tcsi_put_health(out, report->health);
	tcsi_json_begin_object(out, "clocks");
	for (size_t i = 0; i < COUNT_OF(latency->resolutions); i++) {
		const struct resolution *resolution = &latency->resolutions[i];

		if (!resolution->readings)
			continue;
		tcsi_json_begin_object(out, tcsi_measures[i].key);
		tcsi_json_number(out, "readings", resolution->readings);
		if (resolution->steps) {
			tcsi_json_mean(out, "mean_step",
				       resolution->sum / (double)resolution->steps, ROUND_NEAREST);
			tcsi_json_number(out, "longest_step", resolution->longest);
		}
		tcsi_json_end_object(out);
	}
	tcsi_json_end_object(out);
	tcsi_put_left_out(out, &limit);
	tcsi_json_begin_array(out, "functions");
	for (size_t i = 0; i < limit.shown; i++) {
		json_break_line(out);
		put_json_row(report, rows[i].row);
	}
	json_break_line(out);
	tcsi_json_end_array(out);
	if (log->most)
		tcsi_put_call_list(report, "slowest", log->slowest.items, log->slowest.count);
	if (log->keeps_all)
		tcsi_put_call_list(report, "per_call", log->all.items, log->all.count);
	if (report->explanation)
		tcsi_put_explanation(out, report->explanation);
	tcsi_json_end_document(out);
}
