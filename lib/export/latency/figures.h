/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_LATENCY_FIGURES_H
#define TCS_EXPORT_LATENCY_FIGURES_H

/* How durations are written. */

#include "analysis/timing/latency.h"
#include "util/json.h"

struct measure_names {
	const char *key, *heading, *title;
};

extern const struct measure_names tcsi_measures[MEASURE_COUNT];

static inline bool is_period(enum tcs_measure measure)
{
	return measure >= TCS_MEASURE_PERIOD_CYCLES && measure <= TCS_MEASURE_PERIOD_NANOSECONDS;
}

/* Of a clock that the trace reads, and not of a part of the time. */
static inline bool is_clock(enum tcs_measure measure)
{
	return measure != TCS_MEASURE_INSTRUCTIONS && measure <= TCS_MEASURE_NANOSECONDS;
}

enum rounding {
	ROUND_DOWN,
	ROUND_NEAREST,
	ROUND_UP
};

/* Two 20-digit numbers with their decimals and units, or the options that name them. */
struct cell {
	char text[64];
};

/* Such as "4.50us". */
struct cell tcsi_duration_text(double value, enum tcs_measure measure, enum rounding rounding);

/* Such as "4.50us..12.0us", or one value if they are equal. */
struct cell tcsi_bounds_text(struct bounds bounds, enum tcs_measure measure);
struct cell tcsi_mean_text(const struct tcs_durations *durations, enum tcs_measure measure);

/* The options that select these instructions. */
struct cell tcsi_extent_text(struct positions extent);

static inline struct bounds median_of(const struct tcs_durations *durations)
{
	return (struct bounds){ durations->median_at_least, durations->median_at_most };
}

/* A member that is null for UNBOUNDED. */
void tcsi_json_bound(struct writer *out, const char *key, uint64_t value);

/* An object with "at_least" and "at_most". */
void tcsi_json_bounds(struct writer *out, const char *key, struct bounds bounds);
void tcsi_json_mean(struct writer *out, const char *key, double mean, enum rounding rounding);

/* The members "from", "to", "tid" and "task". */
void tcsi_json_instance(struct writer *out, const struct instance *instance);

#endif
