// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/diff/diff.h"
#include "analysis/objects.h"
#include "export/formats.h"
#include "export/limits.h"
#include "util/notes.h"
#include "util/sized.h"

#define WIDEST_OBJECT 32
#define BRIEF_ROWS 15

struct report {
	struct writer *out;
	const struct tcs_diff *diff;
	const char *function;
	ARRAY(const struct diff_row *) rows; /* that are shown */
	size_t same; /* how many others did not change */
	struct row_limit limit;
};

struct figure {
	char text[40];
};

/* In whole units of the last place, because printf's decimal point follows the caller's locale. */
static struct figure fixed(double value, int places, const char *plus, const char *suffix)
{
	uint64_t scale = 1, units;
	struct figure out;

	for (int i = 0; i < places; i++)
		scale *= 10;
	units = (uint64_t)MIN((value < 0 ? -value : value) * (double)scale + 0.5, 1e18);
	snprintf(out.text, sizeof(out.text), "%s%" PRIu64 ".%0*" PRIu64 "%s",
		 !units      ? ""
		 : value < 0 ? "-"
			     : plus,
		 units / scale, places, units % scale, suffix);
	return out;
}

static struct figure change(uint64_t before, uint64_t now, const char *plus)
{
	struct figure out;

	snprintf(out.text, sizeof(out.text), "%s%" PRIu64,
		 now == before  ? ""
		 : now < before ? "-"
				: plus,
		 distance(before, now));
	return out;
}

static struct figure relative_change(double before, double now)
{
	if (before == 0 || now == 0)
		return before > 0 ? (struct figure){ "gone" } : (struct figure){ "new" };
	return fixed(100 * (now - before) / before, 2, "+", "%");
}

static double share(uint64_t instructions, const struct diff_side *side)
{
	return (double)instructions / (double)MAX(side->instructions, 1);
}

static double share_change(const struct tcs_diff *diff, const struct tcs_diff_row *row)
{
	return share(row->instructions, &diff->sides[CURRENT]) -
	       share(row->baseline_instructions, &diff->sides[BASELINE]);
}

static void put_heading(struct writer *out, const struct tcs_diff *diff)
{
	uint64_t before = diff->sides[BASELINE].instructions,
		 now = diff->sides[CURRENT].instructions;

	tcsi_put_format(out, "# Baseline: %" PRIu64 " instruction%s; ", before, plural(before));
	tcsi_put_health(out, tcs_decoder_health(diff->sides[BASELINE].decoder));
	tcsi_put_format(out, "\n# Current:  %" PRIu64 " instruction%s (%s, %s); ", now, plural(now),
			change(before, now, "+").text,
			relative_change((double)before, (double)now).text);
	tcsi_put_health(out, tcs_decoder_health(diff->sides[CURRENT].decoder));
	if (!tcs_decoder_health(diff->sides[BASELINE].decoder)->complete ||
	    !tcs_decoder_health(diff->sides[CURRENT].decoder)->complete)
		put(out, "\n# A change may come from what was not decoded.");
	for (size_t i = 0; i < diff->renamings.count; i++) {
		put(out, "\n# ");
		tcsi_put_name(out, diff->renamings.items[i].current);
		put(out, " is compared with the baseline's ");
		tcsi_put_name(out, diff->renamings.items[i].baseline);
		put(out, ".");
	}
	put(out, "\n");
}

static double mean(const struct diff_side *side)
{
	return (double)side->instructions / (double)side->calls;
}

static void put_divisors(const struct report *report)
{
	const struct diff_side *now = &report->diff->sides[CURRENT];
	const struct diff_side *before = &report->diff->sides[BASELINE];
	struct writer *out = report->out;

	if (!report->function) {
		put(out, "# Costs are for each call. Effect: the share of the current instructions "
			 "that the change accounts for.\n");
	} else if (now->calls && before->calls) {
		put(out, "# Costs and calls are for each call of ");
		tcsi_put_patterns(out, report->function);
		tcsi_put_format(out,
				": %s instructions in each of %" PRIu64
				", and now %s in each of %" PRIu64 ".\n",
				fixed(mean(before), 1, "", "").text, before->calls,
				fixed(mean(now), 1, "", "").text, now->calls);
	} else {
		put(out,
		    "# Costs are sums, since a side has no traced call of the function. If it is "
		    "inlined, name its caller.\n");
	}
}

static void put_counts(struct writer *out, const struct tcs_diff *diff,
		       const struct tcs_diff_row *row)
{
	uint64_t before = row->baseline_instructions, now = row->instructions;

	tcsi_put_format(out, "%12s %9s %12" PRIu64 " %12" PRIu64 " ", change(before, now, "+").text,
			relative_change((double)before, (double)now).text, before, now);
	tcsi_put_share(out, before, diff->sides[BASELINE].instructions, 8);
	tcsi_put_share(out, now, diff->sides[CURRENT].instructions, 8);
	tcsi_put_format(out, " %7s  ", fixed(100 * share_change(diff, row), 2, "+", "").text);
}

static void put_costs_per_call(const struct report *report, const struct diff_row *row)
{
	double before = per_call(row, BASELINE, row->costs[BASELINE].total);
	double now = per_call(row, CURRENT, row->costs[CURRENT].total);
	double whole = (double)MAX(report->diff->sides[CURRENT].instructions, 1);
	struct writer *out = report->out;

	tcsi_put_format(out, "%9s %10s %10s %9s",
			fixed(100 * row->effect / whole, 2, "+", "%").text,
			fixed(before, 1, "", "").text, fixed(now, 1, "", "").text,
			before == now ? "" : relative_change(before, now).text);
	for (enum side side = SIDES; side--;)
		tcsi_put_format(out, " %9s",
				fixed(per_call(row, side, self_of(row, side)), 1, "", "").text);
	for (enum side side = SIDES; side--;) {
		uint64_t calls = row->costs[side].calls;

		tcsi_put_format(out, " %8s",
				row->is_inlined ? "-"
				: report->function
					? fixed(per_call(row, side, calls), 2, "", "").text
					: change(0, calls, "").text);
	}
	put(out, "  ");
}

static void put_names(struct writer *out, const struct diff_row *whole, size_t width)
{
	const struct tcs_diff_row *row = &whole->public;

	tcsi_put_name(out, row->object);
	tcsi_put_spaces(out, width - MIN(width, strlen(row->object)) + 2);
	tcsi_put_function_name(out, row->name ? row->name : "[code without symbols]");
	put(out, whole->is_inlined ? " (inlined)" : "");
	if (row->unit) {
		put(out, " (");
		tcsi_put_name(out, row->unit);
		put(out, ")");
	}
	if (row->functions > 1 || row->baseline_functions > 1)
		tcsi_put_format(out, "  [functions summed: %zu -> %zu]", row->baseline_functions,
				row->functions);
	if (row->suspect || row->baseline_suspect)
		tcsi_put_format(out, "  [suspect: %" PRIu64 " -> %" PRIu64 "]",
				row->baseline_suspect, row->suspect);
	put(out, "\n");
}

static void put_text(const struct report *report)
{
	const struct tcs_diff *diff = report->diff;
	size_t width = strlen("Object");
	struct writer *out = report->out;

	for (size_t i = 0; i < report->rows.count; i++)
		width = MAX(width,
			    MIN(strlen(report->rows.items[i]->public.object), WIDEST_OBJECT));
	put_heading(out, diff);
	if (diff->by_call)
		put_divisors(report);
	put(out, "#\n");
	if (report->rows.count && diff->by_call)
		tcsi_put_format(out, "# %7s %21s %9s %19s %17s  %-*s  Symbol\n", "Effect",
				"Total: was, is", "Relative", "Self: was, is", "Calls: was, is",
				(int)width, "Object");
	else if (report->rows.count)
		tcsi_put_format(out, "# %10s %9s %12s %12s %16s %7s  %-*s  Symbol\n", "Change",
				"Relative", "Baseline", "Current", "Share: was, is", "Points",
				(int)width, "Object");
	for (size_t i = 0; i < report->rows.count; i++) {
		if (diff->by_call)
			put_costs_per_call(report, report->rows.items[i]);
		else
			put_counts(out, diff, &report->rows.items[i]->public);
		put_names(out, report->rows.items[i], width);
	}
	tcsi_put_left_out(out, &report->limit);
	if (report->same)
		tcsi_put_format(out, "# %zu function%s ran as many instructions%s as before.\n",
				report->same, plural(report->same), diff->by_call ? " a call" : "");
}

static void put_formatted(struct writer *out, const char *key, const char *number)
{
	tcsi_json_begin_value(out, key);
	put(out, number);
}

static void put_json_side(struct writer *out, const struct diff_side *side, uint64_t instructions,
			  uint64_t suspect, size_t functions)
{
	tcsi_json_number(out, "self", instructions);
	put_formatted(out, "share", fixed(share(instructions, side), 9, "", "").text);
	tcsi_json_number(out, "functions", functions);
	if (suspect)
		tcsi_json_number(out, "suspect", suspect);
}

static void put_json_costs(struct writer *out, const struct diff_row *row, enum side side)
{
	const struct call_costs *costs = &row->costs[side];

	tcsi_json_number(out, "total", costs->total);
	tcsi_json_number(out, "calls", costs->calls);
	put_formatted(out, "total_per_call",
		      fixed(per_call(row, side, costs->total), 3, "", "").text);
	put_formatted(out, "self_per_call",
		      fixed(per_call(row, side, self_of(row, side)), 3, "", "").text);
}

static void put_json_row(struct writer *out, const struct tcs_diff *diff,
			 const struct diff_row *whole)
{
	const struct tcs_diff_row *row = &whole->public;

	tcsi_json_begin_object(out, NULL);
	put_json_side(out, &diff->sides[CURRENT], row->instructions, row->suspect, row->functions);
	if (row->name)
		tcsi_json_string(out, "name", row->name);
	tcsi_json_string(out, "object", row->object);
	if (row->unit)
		tcsi_json_string(out, "unit", row->unit);
	put_formatted(out, "change",
		      change(row->baseline_instructions, row->instructions, "").text);
	put_formatted(out, "share_change", fixed(share_change(diff, row), 9, "", "").text);
	if (diff->by_call) {
		put_json_costs(out, whole, CURRENT);
		put_formatted(out, "effect", fixed(whole->effect, 1, "", "").text);
		tcsi_json_bool(out, "inlined", whole->is_inlined);
	}
	tcsi_json_begin_object(out, "baseline");
	if (diff->by_call)
		put_json_costs(out, whole, BASELINE);
	put_json_side(out, &diff->sides[BASELINE], row->baseline_instructions,
		      row->baseline_suspect, row->baseline_functions);
	tcsi_json_end_object(out);
	tcsi_json_end_object(out);
}

static void put_json(const struct report *report)
{
	const struct tcs_diff *diff = report->diff;
	struct writer *out = report->out;

	tcsi_json_begin_object(out, NULL);
	tcsi_json_number(out, "instructions", diff->sides[CURRENT].instructions);
	put_formatted(
		out, "change",
		change(diff->sides[BASELINE].instructions, diff->sides[CURRENT].instructions, "")
			.text);
	tcsi_put_health(out, tcs_decoder_health(diff->sides[CURRENT].decoder));
	if (report->function)
		tcsi_json_number(out, "calls", diff->sides[CURRENT].calls);
	tcsi_json_begin_object(out, "baseline");
	if (report->function)
		tcsi_json_number(out, "calls", diff->sides[BASELINE].calls);
	tcsi_json_number(out, "instructions", diff->sides[BASELINE].instructions);
	tcsi_put_health(out, tcs_decoder_health(diff->sides[BASELINE].decoder));
	tcsi_json_end_object(out);
	tcsi_json_begin_array(out, "renamed");
	for (size_t i = 0; i < diff->renamings.count; i++) {
		tcsi_json_begin_object(out, NULL);
		tcsi_json_string(out, "object", diff->renamings.items[i].current);
		tcsi_json_string(out, "baseline", diff->renamings.items[i].baseline);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
	tcsi_put_left_out(out, &report->limit);
	tcsi_json_begin_array(out, "functions");
	for (size_t i = 0; i < report->rows.count; i++) {
		json_break_line(out);
		put_json_row(out, diff, report->rows.items[i]);
	}
	json_break_line(out);
	tcsi_json_end_array(out);
	tcsi_json_end_document(out);
}

/* How many instructions a row's change stands for. */
static uint64_t weight_of(const struct tcs_diff *diff, const struct diff_row *row)
{
	return diff->by_call ? (uint64_t)(fabs(row->effect) + 0.5)
			     : distance(self_of(row, BASELINE), self_of(row, CURRENT));
}

static struct tcs_error *put_report(struct writer *out, const struct tcs_diff *diff,
				    const struct tcs_output *output)
{
	struct report report = { out, diff, output->function,
				 .limit = tcsi_row_limit(output, diff->sides[CURRENT].instructions,
							 BRIEF_ROWS) };
	struct object_filter filter = { .names = output->object };
	struct tcs_error *error = NULL;

	for (size_t i = 0; !error && i < diff->rows.count; i++) {
		const struct diff_row *row = &diff->rows.items[i];
		bool is_named;

		if (row->public.name)
			tcsi_expect_name(out, row->public.name);
		is_named =
			tcsi_filter_takes(&filter, row->images[CURRENT], row->public.instructions);
		if (!tcsi_filter_takes(&filter, row->images[BASELINE], 0) && !is_named)
			continue;
		if (!out->json && !weight_of(diff, row))
			report.same++;
		else if (tcsi_limit_admits(&report.limit, row->public.name, weight_of(diff, row),
					   0) &&
			 !ARRAY_PUSH(&report.rows, row))
			error = tcsi_error_memory();
	}
	error = tcsi_filter_finish(&filter, error);
	if (!error && out->json)
		put_json(&report);
	else if (!error)
		put_text(&report);
	free(report.rows.items);
	return error;
}

struct tcs_error *tcsi_write_diff(const struct request *request)
{
	const struct tcs_output *output = &request->output;
	struct tcs_diff *diff;
	struct tcs_error *error =
		output->function || output->format == TCS_FORMAT_CALL_GRAPH
			? tcsi_diff_calls(request->baseline, request->decoder, output->function,
					  output->flags & TCS_WRITE_NO_INLINE
						  ? TCS_CALL_GRAPH_NO_INLINE
						  : 0,
					  &diff)
			: tcs_diff_new(request->baseline, request->decoder, &diff);

	if (!error)
		error = put_report(request->out, diff, output);
	tcs_diff_free(diff);
	return error;
}

struct tcs_error *tcs_diff_write(const struct tcs_diff *diff, unsigned flags, FILE *stream)
{
	struct short_names names = { 0 };
	struct writer out = { .stream = stream,
			      .json = flags & TCS_WRITE_JSON,
			      .short_names = flags ? NULL : &names };
	struct tcs_error *error =
		tcsi_check_flags(flags, TCS_WRITE_JSON | TCS_WRITE_FULL_NAMES, __func__);

	if (!error)
		error = put_report(&out, diff, &(struct tcs_output){ .flags = flags });
	tcsi_short_names_clear(&names);
	return tcsi_writer_close(&out, error);
}
