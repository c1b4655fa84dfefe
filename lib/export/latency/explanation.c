// SPDX-License-Identifier: BSD-3-Clause
/* csreport --explain. */
#include <inttypes.h>

#include "export/latency/report.h"

/* A part of the time is named if it has one part in so many of the excess. */
#define NOTABLE 20

static const char *const reason_names[] = { NULL, "new-callee", "more-calls", "own-code",
					    "many-callees" };

static void put_grouped(struct writer *out, uint64_t value)
{
	uint64_t unit = 1;

	while (value / unit >= 1000)
		unit *= 1000;
	tcsi_put_decimal(out, value / unit);
	while (unit /= 1000)
		tcsi_put_format(out, ",%03u", (unsigned)(value / unit % 1000));
}

static void put_callee(struct writer *out, const struct callee *callee)
{
	tcsi_put_frame_name(out, callee->key.name, callee->image);
}

static bool recurs(const struct difference *difference)
{
	for (const struct difference *caller = difference->caller; caller; caller = caller->caller)
		if (caller->slow->key.name == difference->slow->key.name)
			return true;
	return false;
}

static void put_reason(struct writer *out, const struct difference *difference, uint64_t calls)
{
	put(out, "  +");
	put_grouped(out, difference->explained);
	put(out, " in ");
	put_callee(out, difference->slow);
	if (difference->reason == REASON_OWN_CODE) {
		put(out, "'s own code");
	} else if (difference->reason == REASON_SPREAD) {
		put(out, ", over many of its callees");
	} else if (difference->reason == REASON_MORE_CALLS) {
		tcsi_put_format(out, ", called %" PRIu64 " times and typically %" PRIu64,
				difference->slow->calls, difference->typical->calls);
	} else if (recurs(difference)) {
		put(out, ", as its recursion went deeper");
	} else if (difference->users == 1) {
		put(out, ", called only here");
	} else if (difference->users < calls) {
		tcsi_put_format(out, ", which %" PRIu64 " of the %" PRIu64 " calls lead to",
				difference->users, calls);
	} else if (difference->caller) {
		put(out, ", which is not typically called by ");
		put_callee(out, difference->caller->slow);
	}
	put(out, "\n");
}

/* How much longer the call is sure to have taken than the median one. */
static uint64_t over_median(const struct timed_call *call, enum tcs_measure measure)
{
	uint64_t median = call->row->measures[measure].public.median_at_most;
	struct bounds bounds;

	return tcsi_call_measure(call, measure, &bounds) ? bounds.least - MIN(bounds.least, median)
							 : 0;
}

static bool put_time_reason(struct writer *out, const struct comparison *comparison,
			    enum tcs_measure measure, const char *words)
{
	const struct timed_call *call = comparison->timed;
	uint64_t excess = over_median(call, measure);

	if (excess <= over_median(call, TCS_MEASURE_NANOSECONDS) / NOTABLE)
		return false;
	tcsi_put_format(out, "  +%s %s",
			tcsi_duration_text((double)excess, measure, ROUND_DOWN).text, words);
	if (measure != TCS_MEASURE_PREEMPTED && comparison->waited_in) {
		const struct callee *callee = comparison->waited_in;

		put(out, ", longest in ");
		put_callee(out, callee);
		for (unsigned i = 0; i < 2 && callee->key.parent != NO_CALLEE; i++) {
			callee = callee_at(comparison->call, callee->key.parent);
			put(out, " <- ");
			put_callee(out, callee);
		}
	}
	put(out, "\n");
	return true;
}

/* A few instructions more are not what made a call slow. */
static bool is_longer(const struct comparison *comparison)
{
	return comparison->differences->excess > comparison->call->instructions / NOTABLE;
}

static void put_reasons(struct writer *out, const struct explanation *explanation,
			const struct comparison *comparison)
{
	const struct difference *all = comparison->differences;
	const struct timed_call *timed = comparison->timed;
	bool is_put[MOST_DIFFERENCES] = { false }, any = false;

	if (timed && timed->measures >> TCS_MEASURE_PREEMPTED & 1) {
		any |= put_time_reason(out, comparison, TCS_MEASURE_WAITING, "waiting");
		any |= put_time_reason(out, comparison, TCS_MEASURE_PREEMPTED, "preempted");
	} else if (timed) {
		any |= put_time_reason(out, comparison, TCS_MEASURE_BLOCKED,
				       "waiting or preempted");
	}
	for (;; any = true) {
		const struct difference *next = NULL;

		for (size_t i = 0; i < comparison->count; i++)
			if (all[i].reason && !is_put[i] &&
			    (!next || all[i].explained > next->explained))
				next = &all[i];
		if (!next)
			break;
		is_put[next - all] = true;
		put_reason(out, next, explanation->samples.lengths.count);
	}
	if (!is_longer(comparison) &&
	    comparison->call->interrupts > explanation->samples.typical.interrupts)
		tcsi_put_format(out,
				"  %" PRIu64 " interrupt%s came during it, and %" PRIu64
				" during the typical call\n",
				comparison->call->interrupts, plural(comparison->call->interrupts),
				explanation->samples.typical.interrupts);
	else if (!any)
		put(out, "  It ran no more instructions than the typical call.\n");
}

static void put_differences(struct writer *out, const struct comparison *comparison)
{
	tcsi_put_format(out, "# %10s %12s %12s %18s  Function\n", "More", "This call", "Typical",
			"Calls: this, typ.");
	for (size_t i = 0; i < comparison->count; i++) {
		const struct difference *difference = &comparison->differences[i];
		const struct callee *slow = difference->slow, *typical = difference->typical;

		tcsi_put_format(out, "%12" PRIu64 " %12" PRIu64 " %12" PRIu64, difference->excess,
				slow->total, typical ? typical->total : 0);
		if (slow->kind == TCS_FRAME_INLINED)
			tcsi_put_format(out, " %9s %8s", "-", "-");
		else
			tcsi_put_format(out, " %9" PRIu64 " %8" PRIu64, slow->calls,
					typical ? typical->calls : 0);
		tcsi_put_spaces(out, 2 + 2 * (size_t)difference->depth);
		put_callee(out, slow);
		put(out, slow->kind == TCS_FRAME_INLINED ? " (inlined)\n" : "\n");
	}
}

/* Up to the end of its line. */
static void put_call(struct writer *out, const char *label, const struct sample_call *call)
{
	tcsi_put_format(out, "%s: ", label);
	put_grouped(out, call->instructions);
	tcsi_put_format(out, " instruction%s, at %s", plural(call->instructions),
			tcsi_extent_text(call->instance.extent).text);
	if (call->instance.tid >= 0)
		tcsi_put_format(out, " in thread %" PRId64, call->instance.tid);
}

static void put_clocks(struct writer *out, const struct timed_call *call)
{
	static const char *const units[] = { "", " cycles", " ticks", "" };
	struct bounds bounds;

	for (enum tcs_measure measure = TCS_MEASURE_CYCLES; is_clock(measure); measure++)
		if (tcsi_call_measure(call, measure, &bounds) && bounds.least)
			tcsi_put_format(
				out, "\n  It took %s%s, and the median is %s.",
				tcsi_bounds_text(bounds, measure).text, units[measure],
				tcsi_bounds_text(median_of(&call->row->measures[measure].public),
						 measure)
					.text);
}

static void put_text(struct writer *out, const struct explanation *explanation)
{
	put(out, "\n");
	tcsi_put_latency_row_name(out, explanation->row);
	tcsi_put_format(out, ", %" PRIu64 " calls\n", explanation->samples.lengths.count);
	put_call(out, "A typical call", &explanation->samples.typical);
	put(out, "\n");
	for (size_t i = 0; i < explanation->count; i++) {
		const struct comparison *comparison = &explanation->comparisons[i];

		put(out, "\n");
		put_call(out, i ? "The longest in instructions" : "The slowest", comparison->call);
		if (comparison->timed)
			put_clocks(out, comparison->timed);
		put(out, "\n");
		put_reasons(out, explanation, comparison);
		if (comparison->count > 1 && is_longer(comparison))
			put_differences(out, comparison);
	}
}

static void put_json_difference(struct writer *out, const struct difference *difference)
{
	const struct callee *slow = difference->slow, *typical = difference->typical;

	json_break_line(out);
	tcsi_json_begin_object(out, NULL);
	tcsi_json_string(out, "name", slow->key.name);
	tcsi_json_string(out, "kind", tcsi_frame_kind_name(slow->kind));
	if (slow->image)
		tcsi_json_string(out, "object", tcs_image_name(slow->image));
	tcsi_json_number(out, "depth", difference->depth);
	tcsi_json_number(out, "total", slow->total);
	tcsi_json_number(out, "calls", slow->calls);
	tcsi_json_number(out, "typical_total", typical ? typical->total : 0);
	tcsi_json_number(out, "typical_calls", typical ? typical->calls : 0);
	tcsi_json_number(out, "reached_by", difference->users);
	if (difference->reason) {
		tcsi_json_string(out, "reason", reason_names[difference->reason]);
		tcsi_json_number(out, "explains", difference->explained);
	}
	tcsi_json_end_object(out);
}

/* Opens an object. */
static void put_json_call(struct writer *out, const char *key, const struct sample_call *call)
{
	tcsi_json_begin_object(out, key);
	tcsi_json_instance(out, &call->instance);
	tcsi_json_number(out, "instructions", call->instructions);
	tcsi_json_number(out, "interrupts", call->interrupts);
}

static void put_json(struct writer *out, const struct explanation *explanation)
{
	tcsi_json_begin_object(out, "explanation");
	tcsi_json_string(out, "name", explanation->row->public.name);
	tcsi_json_string(out, "object", tcs_image_name(explanation->row->public.image));
	tcsi_json_number(out, "calls", explanation->samples.lengths.count);
	put_json_call(out, "typical", &explanation->samples.typical);
	tcsi_json_end_object(out);
	for (size_t i = 0; i < explanation->count; i++) {
		const struct comparison *comparison = &explanation->comparisons[i];

		put_json_call(out, i ? "longest" : "slowest", comparison->call);
		if (comparison->timed)
			tcsi_json_call_measures(out, comparison->timed);
		if (comparison->waited_in)
			tcsi_json_string(out, "waited_in", comparison->waited_in->key.name);
		tcsi_json_begin_array(out, "callees");
		for (size_t j = 0; j < comparison->count; j++)
			put_json_difference(out, &comparison->differences[j]);
		tcsi_json_end_array(out);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_object(out);
}

void tcsi_put_explanation(struct writer *out, const struct explanation *explanation)
{
	if (out->json)
		put_json(out, explanation);
	else
		put_text(out, explanation);
}
