// SPDX-License-Identifier: BSD-3-Clause
/* The tracefile format of geninfo(1), in the form that lcov 1 and 2 both read. */
#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

#include "export/coverage/formats.h"

/* The format has no escapes. Other bytes stay as they are, since a path must still be found. */
static void put_without(struct writer *out, const char *text, const char *unwanted)
{
	for (; *text; text++)
		put_bytes(out, (unsigned char)*text < ' ' || strchr(unwanted, *text) ? "_" : text,
			  1);
}

static void put_function(struct writer *out, const char *key, uint64_t number,
			 const struct covered_function *function)
{
	put(out, key);
	tcsi_put_decimal(out, number);
	put(out, ",");
	put_without(out, function->symbol, ",");
	if (function->shares_symbol)
		tcsi_put_format(out, ".%u", function->line);
	put(out, "\n");
}

static void put_found_and_hit(struct writer *out, const char *found, const char *hit,
			      const struct tcs_coverage_count *total)
{
	tcsi_put_format(out, "%s:%" PRIu64 "\n%s:%" PRIu64 "\n", found, total->total, hit,
			total->covered);
}

static void put_outcome(struct writer *out, const struct covered_line *line, unsigned block,
			unsigned outcome, uint64_t count, bool reached)
{
	put(out, "BRDA:");
	tcsi_put_decimal(out, line->key.number);
	put(out, ",");
	tcsi_put_decimal(out, block);
	put(out, ",");
	tcsi_put_decimal(out, outcome);
	put(out, ",");
	if (reached)
		tcsi_put_decimal(out, count);
	put(out, reached ? "\n" : "-\n");
}

static void put_branches(struct writer *out, const struct tcs_coverage *coverage,
			 const struct covered_line *line)
{
	unsigned block = 0;

	for (struct covered_instruction branch = first_instruction(coverage, line->code);
	     branch.number; branch = next_instruction(coverage, &branch)) {
		unsigned outcome = 0;

		if (branch.is_branch) {
			put_outcome(out, line, block, outcome++, branch.taken, branch.count);
			put_outcome(out, line, block, outcome++, branch.count - branch.taken,
				    branch.count);
		}
		for (const struct covered_case *one = first_case(coverage, &branch); one;
		     one = next_case(one))
			put_outcome(out, line, block, outcome++, one->count, branch.count);
		block += outcome != 0;
	}
}

/* lcov allows only letters, digits and underscores in it. */
static void put_test_name(struct writer *out, const struct tcs_coverage *coverage)
{
	static const char *const test_names[] = {
		[TCS_COVERAGE_EXACT] = "",
		[TCS_COVERAGE_LOWER_BOUND] = "incomplete_decode_lower_bound",
		[TCS_COVERAGE_UNCERTAIN] = "coverage_uncertain",
	};

	put(out, "TN:");
	for (const char *at = coverage->only_test; at && *at; at++)
		put_bytes(out, (unsigned char)*at < 0x80 && isalnum((unsigned char)*at) ? at : "_",
			  1);
	if (coverage->only_test && coverage->accuracy != TCS_COVERAGE_EXACT)
		put(out, "_");
	put(out, test_names[coverage->accuracy]);
}

static void put_file(struct writer *out, const struct tcs_coverage *coverage,
		     const struct covered_file *file)
{
	put_test_name(out, coverage);
	put(out, "\nSF:");
	/* genhtml copies paths into its pages as they are. One that leads to a file must stay true.
	 */
	put_without(out, file->path, access(file->path, F_OK) == 0 ? "" : "<>\"");
	put(out, "\n");
	for (size_t i = 0; i < file->function_count; i++)
		put_function(out, "FN:", file->functions[i]->line, file->functions[i]);
	for (size_t i = 0; i < file->function_count; i++)
		put_function(out, "FNDA:", file->functions[i]->count, file->functions[i]);
	put_found_and_hit(out, "FNF", "FNH", &file->totals.of[TCS_COVERAGE_FUNCTIONS]);
	for (size_t i = 0; i < file->line_count; i++)
		put_branches(out, coverage, &file->lines[i]);
	if (file->totals.of[TCS_COVERAGE_BRANCHES].total)
		put_found_and_hit(out, "BRF", "BRH", &file->totals.of[TCS_COVERAGE_BRANCHES]);
	tcsi_put_lcov_decisions(out, coverage, file);
	for (size_t i = 0; i < file->line_count; i++) {
		put(out, "DA:");
		tcsi_put_decimal(out, file->lines[i].key.number);
		put(out, ",");
		tcsi_put_decimal(out, line_hits(coverage, &file->lines[i]));
		put(out, "\n");
	}
	put_found_and_hit(out, "LF", "LH", &file->totals.of[TCS_COVERAGE_LINES]);
	put(out, "end_of_record\n");
}

void tcsi_put_lcov(struct writer *out, const struct tcs_coverage *coverage)
{
	for (size_t i = 0; i < coverage->reported.count; i++)
		if (coverage->reported.items[i]->path)
			put_file(out, coverage, coverage->reported.items[i]);
}
