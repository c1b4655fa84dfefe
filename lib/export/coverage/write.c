// SPDX-License-Identifier: BSD-3-Clause
#include <unistd.h>

#include "export/coverage/formats.h"
#include "image/source/text.h"

const char *const tcsi_metric_names[METRIC_COUNT] = {
	[TCS_COVERAGE_LINES] = "lines",           [TCS_COVERAGE_FUNCTIONS] = "functions",
	[TCS_COVERAGE_BRANCHES] = "branches",     [TCS_COVERAGE_INSTRUCTIONS] = "instructions",
	[TCS_COVERAGE_CONDITIONS] = "conditions", [TCS_COVERAGE_MCDC] = "mcdc",
};

static void note_absent_sources(const struct tcs_coverage *coverage)
{
	const char *example = NULL;
	size_t count = 0;

	for (size_t i = 0; i < coverage->reported.count; i++) {
		const char *path = coverage->reported.items[i]->path;

		if (path && access(path, R_OK) != 0 && !count++)
			example = path;
	}
	tcsi_note_missing_sources(coverage->notes->notes, count, example);
}

static struct tcs_error *check_format(const struct tcs_coverage *coverage,
				      enum tcs_coverage_format format, unsigned flags)
{
	bool foreign = format == TCS_COVERAGE_LCOV || format == TCS_COVERAGE_COBERTURA;

	if ((unsigned)format > TCS_COVERAGE_COBERTURA)
		return tcsi_error(TCS_ERROR_ARGUMENT, "unknown coverage format %d", format);
	if (flags & ~(TCS_WRITE_FULL_NAMES | (foreign ? 0U : TCS_WRITE_JSON)))
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "output flags 0x%x do not go with this coverage format", flags);
	if (foreign && !coverage->only_changed && !coverage->totals.of[TCS_COVERAGE_LINES].total)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "this format needs source lines, and the code in scope has none; "
				  "give --elf a build with -g, or use --format=annotate");
	return NULL;
}

struct tcs_error *tcs_coverage_write(const struct tcs_coverage *coverage,
				     enum tcs_coverage_format format, unsigned flags, FILE *stream)
{
	struct writer out = { .stream = stream, .json = flags & TCS_WRITE_JSON };
	struct tcs_error *error = check_format(coverage, format, flags);
	struct disassembler *disassembler = NULL;
	struct short_names names = { 0 };

	if (!error && format == TCS_COVERAGE_ANNOTATE)
		error = tcsi_disassembler_new(&disassembler);
	if (error)
		return error;
	if (format <= TCS_COVERAGE_ANNOTATE && !(flags & (TCS_WRITE_JSON | TCS_WRITE_FULL_NAMES)))
		out.short_names = &names;
	for (size_t i = 0; i < coverage->functions.count; i++)
		tcsi_expect_name(&out, coverage->functions.items[i]->name);
	if (format == TCS_COVERAGE_LCOV && coverage->notes->notes)
		note_absent_sources(coverage);
	if (out.json)
		tcsi_put_coverage_json(&out, coverage, disassembler);
	else if (format == TCS_COVERAGE_SUMMARY)
		tcsi_put_coverage_summary(&out, coverage);
	else if (format == TCS_COVERAGE_ANNOTATE)
		tcsi_put_coverage_listing(&out, coverage, disassembler);
	else if (format == TCS_COVERAGE_LCOV)
		tcsi_put_lcov(&out, coverage);
	else
		tcsi_put_cobertura(&out, coverage);
	tcsi_disassembler_free(disassembler);
	tcsi_short_names_clear(&names);
	return tcsi_writer_close(&out, NULL);
}
