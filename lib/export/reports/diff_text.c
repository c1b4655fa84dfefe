// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>

#include "analysis/diff.h"
#include "export/formats.h"
#include "util/notes.h"
#include "util/sized.h"

#define WIDEST_OBJECT 32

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

static struct figure relative_change(uint64_t before, uint64_t now)
{
	if (!before || !now)
		return before ? (struct figure){ "gone" } : (struct figure){ "new" };
	return fixed(100 * ((double)now - (double)before) / (double)before, 2, "+", "%");
}

static double share(uint64_t instructions, const struct diff_side *side)
{
	return (double)instructions / (double)side->instructions;
}

static double share_change(const struct tcs_diff *diff, const struct tcs_diff_row *row)
{
	return share(row->instructions, &diff->current) -
	       share(row->baseline_instructions, &diff->baseline);
}

static void put_heading(struct writer *out, const struct tcs_diff *diff)
{
	uint64_t before = diff->baseline.instructions, now = diff->current.instructions;

	tcsi_put_format(out, "# Baseline: %" PRIu64 " instruction%s; ", before, plural(before));
	tcsi_put_health(out, tcs_decoder_health(diff->baseline.decoder));
	tcsi_put_format(out, "\n# Current:  %" PRIu64 " instruction%s (%s, %s); ", now, plural(now),
			change(before, now, "+").text, relative_change(before, now).text);
	tcsi_put_health(out, tcs_decoder_health(diff->current.decoder));
	if (!tcs_decoder_health(diff->baseline.decoder)->complete ||
	    !tcs_decoder_health(diff->current.decoder)->complete)
		put(out, "\n# A change may come from what was not decoded.");
	for (size_t i = 0; i < diff->renamings.count; i++) {
		put(out, "\n# ");
		tcsi_put_name(out, diff->renamings.items[i].current);
		put(out, " is compared with the baseline's ");
		tcsi_put_name(out, diff->renamings.items[i].baseline);
		put(out, ".");
	}
	put(out, "\n#\n");
}

static void put_row(struct writer *out, const struct tcs_diff *diff, const struct tcs_diff_row *row,
		    size_t width)
{
	uint64_t before = row->baseline_instructions, now = row->instructions;

	tcsi_put_format(out, "%12s %9s %12" PRIu64 " %12" PRIu64 " ", change(before, now, "+").text,
			relative_change(before, now).text, before, now);
	tcsi_put_share(out, before, diff->baseline.instructions, 8);
	tcsi_put_share(out, now, diff->current.instructions, 8);
	tcsi_put_format(out, " %7s  ", fixed(100 * share_change(diff, row), 2, "+", "").text);
	tcsi_put_name(out, row->object);
	tcsi_put_spaces(out, width - MIN(width, strlen(row->object)) + 2);
	tcsi_put_name(out, row->name ? row->name : "[code without symbols]");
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

static void put_text(struct writer *out, const struct tcs_diff *diff)
{
	const struct tcs_diff_row *rows = diff->rows.items;
	size_t changed = 0, same, width = strlen("Object");

	for (; changed < diff->rows.count &&
	       rows[changed].instructions != rows[changed].baseline_instructions;
	     changed++)
		width = MAX(width, MIN(strlen(rows[changed].object), WIDEST_OBJECT));
	put_heading(out, diff);
	if (changed)
		tcsi_put_format(out, "# %10s %9s %12s %12s %16s %7s  %-*s  Symbol\n", "Change",
				"Relative", "Baseline", "Current", "Share: was, is", "Points",
				(int)width, "Object");
	for (size_t i = 0; i < changed; i++)
		put_row(out, diff, &rows[i], width);
	same = diff->rows.count - changed;
	if (same)
		tcsi_put_format(out, "# %zu function%s ran as many instructions as before.\n", same,
				plural(same));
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

static void put_json_row(struct writer *out, const struct tcs_diff *diff,
			 const struct tcs_diff_row *row)
{
	tcsi_json_begin_object(out, NULL);
	put_json_side(out, &diff->current, row->instructions, row->suspect, row->functions);
	if (row->name)
		tcsi_json_string(out, "name", row->name);
	tcsi_json_string(out, "object", row->object);
	if (row->unit)
		tcsi_json_string(out, "unit", row->unit);
	put_formatted(out, "change",
		      change(row->baseline_instructions, row->instructions, "").text);
	put_formatted(out, "share_change", fixed(share_change(diff, row), 9, "", "").text);
	tcsi_json_begin_object(out, "baseline");
	put_json_side(out, &diff->baseline, row->baseline_instructions, row->baseline_suspect,
		      row->baseline_functions);
	tcsi_json_end_object(out);
	tcsi_json_end_object(out);
}

static void put_json(struct writer *out, const struct tcs_diff *diff)
{
	tcsi_json_begin_object(out, NULL);
	tcsi_json_number(out, "instructions", diff->current.instructions);
	put_formatted(out, "change",
		      change(diff->baseline.instructions, diff->current.instructions, "").text);
	tcsi_put_health(out, tcs_decoder_health(diff->current.decoder));
	tcsi_json_begin_object(out, "baseline");
	tcsi_json_number(out, "instructions", diff->baseline.instructions);
	tcsi_put_health(out, tcs_decoder_health(diff->baseline.decoder));
	tcsi_json_end_object(out);
	tcsi_json_begin_array(out, "renamed");
	for (size_t i = 0; i < diff->renamings.count; i++) {
		tcsi_json_begin_object(out, NULL);
		tcsi_json_string(out, "object", diff->renamings.items[i].current);
		tcsi_json_string(out, "baseline", diff->renamings.items[i].baseline);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
	tcsi_json_begin_array(out, "functions");
	for (size_t i = 0; i < diff->rows.count; i++) {
		json_break_line(out);
		put_json_row(out, diff, &diff->rows.items[i]);
	}
	json_break_line(out);
	tcsi_json_end_array(out);
	tcsi_json_end_document(out);
}

struct tcs_error *tcs_diff_write(const struct tcs_diff *diff, unsigned flags, FILE *stream)
{
	struct writer out = { .stream = stream, .json = flags & TCS_WRITE_JSON };
	struct tcs_error *error = tcsi_check_flags(flags, TCS_WRITE_JSON, __func__);

	if (error)
		return error;
	if (out.json)
		put_json(&out, diff);
	else
		put_text(&out, diff);
	return tcsi_writer_close(&out, NULL);
}
