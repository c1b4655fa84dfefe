// SPDX-License-Identifier: BSD-3-Clause
#include "export/latency/figures.h"

#include <inttypes.h>

const struct measure_names tcsi_measures[MEASURE_COUNT] = {
	{ "instructions", "Instructions", "Instructions, with callees and without interrupts" },
	{ "cycles", "Cycles", "Cycles from entry to exit" },
	{ "ticks", "Ticks", "Timestamp ticks from entry to exit (--clock-hz makes them time)" },
	{ "ns", "Time", "Time from entry to exit" },
	{ "running_ns", "Running", "Time running, for what was ever blocked" },
	{ "blocked_ns", "Blocked", "Time blocked: switched out, whether waiting or preempted" },
	{ "period_cycles", NULL, "Cycles from an interrupt's entry to its next" },
	{ "period_ticks", NULL, "Timestamp ticks from an interrupt's entry to its next" },
	{ "period_ns", NULL, "Time from an interrupt's entry to its next" },
	{ "waiting_ns", "Waiting", "Time waiting: from giving up the CPU to having one again" },
	{ "preempted_ns", "Preempted", "Time preempted: switched out while ready to run" },
};

static bool is_time(enum tcs_measure measure)
{
	return is_period(measure) ? measure == TCS_MEASURE_PERIOD_NANOSECONDS
				  : measure >= TCS_MEASURE_NANOSECONDS;
}

static uint64_t whole(double value, enum rounding rounding)
{
	uint64_t below = value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
	double rest = below < UINT64_MAX ? value - (double)below : 0;

	return below + (rounding == ROUND_UP ? rest > 0 : rounding == ROUND_NEAREST && rest >= 0.5);
}

struct figure {
	char text[sizeof(struct cell) / 2 - 2];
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

struct cell tcsi_duration_text(double value, enum tcs_measure measure, enum rounding rounding)
{
	struct cell cell;

	snprintf(cell.text, sizeof(cell.text), "%s",
		 figure_of(value, is_time(measure), false, rounding).text);
	return cell;
}

static struct cell range_text(double least, double most, bool time, bool tenths)
{
	struct cell cell;

	if (least == most)
		snprintf(cell.text, sizeof(cell.text), "%s",
			 figure_of(least, time, tenths, ROUND_NEAREST).text);
	else
		snprintf(cell.text, sizeof(cell.text), "%s..%s",
			 figure_of(least, time, tenths, ROUND_DOWN).text,
			 most >= 0x1p64 ? "?" : figure_of(most, time, tenths, ROUND_UP).text);
	return cell;
}

struct cell tcsi_bounds_text(struct bounds bounds, enum tcs_measure measure)
{
	return range_text((double)bounds.least, (double)bounds.most, is_time(measure), false);
}

struct cell tcsi_mean_text(const struct tcs_durations *durations, enum tcs_measure measure)
{
	return range_text(durations->at_least.mean, durations->at_most.mean, is_time(measure),
			  measure == TCS_MEASURE_INSTRUCTIONS);
}

struct cell tcsi_extent_text(struct positions extent)
{
	struct cell cell;

	snprintf(cell.text, sizeof(cell.text), "--from %" PRIu64 "i --to %" PRIu64 "i", extent.from,
		 extent.to);
	return cell;
}

void tcsi_json_bound(struct writer *out, const char *key, uint64_t value)
{
	if (value == UNBOUNDED)
		tcsi_json_string(out, key, NULL);
	else
		tcsi_json_number(out, key, value);
}

void tcsi_json_mean(struct writer *out, const char *key, double mean, enum rounding rounding)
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

void tcsi_json_bounds(struct writer *out, const char *key, struct bounds bounds)
{
	tcsi_json_begin_object(out, key);
	tcsi_json_bound(out, "at_least", bounds.least);
	tcsi_json_bound(out, "at_most", bounds.most);
	tcsi_json_end_object(out);
}

void tcsi_json_instance(struct writer *out, const struct instance *instance)
{
	tcsi_json_number(out, "from", instance->extent.from);
	tcsi_json_number(out, "to", instance->extent.to);
	tcsi_json_known(out, "tid", instance->tid);
	if (instance->task)
		tcsi_json_string(out, "task", instance->task);
}
