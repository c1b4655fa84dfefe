/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_LATENCY_REPORT_H
#define TCS_EXPORT_LATENCY_REPORT_H

/* The parts of csreport --latency. Those that say so write JSON too. */

#include "analysis/timing/explain.h"
#include "export/formats.h"
#include "export/latency/figures.h"
#include "export/limits.h"

struct latency_report {
	struct writer *out;
	const struct tcs_output *output;
	const struct tcs_latency *latency;
	const struct tcs_health *health;
	ARRAY(const struct latency_row *) rows; /* of the objects that were asked for */
	const struct explanation *explanation; /* or NULL */
};

struct listed_row {
	const struct latency_row *row;
	uint64_t longest;
	size_t index;
};

/*
 * Sorts the rows for a table, and keeps those that the limits admit: they are the first `shown`.
 * `brief` is as for tcsi_row_limit().
 */
struct row_limit tcsi_limit_latency_rows(const struct latency_report *report,
					 struct listed_row *rows, size_t count, size_t brief);

/* Its name and object, in text. */
void tcsi_put_latency_row_name(struct writer *out, const struct latency_row *row);

/* `rows` has room for all of the report's. */
void tcsi_put_latency_tables(const struct latency_report *report, struct listed_row *rows);
void tcsi_put_latency_json(const struct latency_report *report, struct listed_row *rows);

/* Of one row; in JSON, the member "histogram". */
void tcsi_put_histogram(struct writer *out, const struct latency_row *row,
			enum tcs_measure measure);

/* A table with this title; in JSON, an array with this key. */
void tcsi_put_call_list(const struct latency_report *report, const char *title,
			const struct timed_call *calls, size_t count);

/* A member for each of the call's measures. */
void tcsi_json_call_measures(struct writer *out, const struct timed_call *call);

/* In JSON, the member "explanation". */
void tcsi_put_explanation(struct writer *out, const struct explanation *explanation);

/* The parts of the time blocked say more than their sum, where they are known. */
static inline bool is_shown_in_text(const struct tcs_latency *latency, enum tcs_measure measure)
{
	return measure != TCS_MEASURE_BLOCKED || !latency->knows_preempted;
}

#endif
