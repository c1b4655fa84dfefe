// SPDX-License-Identifier: BSD-3-Clause
/* The files, functions, lines and branches of a coverage, for the library's users. */
#include "coverage/model.h"

struct visitor {
	const struct tcs_coverage *coverage;
	tcs_coverage_function visit;
	void *data;
};

/* `owner` is the item of the line, or of the function without source, that the code belongs to. */
static bool visit_branches(const struct visitor *visitor, struct tcs_coverage_item owner,
			   struct chain code)
{
	const struct tcs_coverage *coverage = visitor->coverage;

	for (struct covered_instruction branch = first_instruction(coverage, code); branch.number;
	     branch = next_instruction(coverage, &branch)) {
		struct tcs_coverage_item item = {
			.kind = TCS_COVERAGE_ITEM_BRANCH,
			.path = owner.path,
			.image = coverage->objects.list.items[branch.object].image,
			.function = owner.function,
			.line = owner.line,
			.address = branch.address,
			.count = branch.count,
			.taken = branch.taken
		};

		if (branch.is_branch && !visitor->visit(visitor->data, &item))
			return false;
		item.kind = TCS_COVERAGE_ITEM_CASE;
		for (const struct covered_case *one = first_case(coverage, &branch); one;
		     one = next_case(one)) {
			item.taken = one->count;
			item.target = one->target;
			if (!visitor->visit(visitor->data, &item))
				return false;
		}
	}
	return true;
}

static bool visit_file(const struct visitor *visitor, const struct covered_file *file)
{
	const struct tcs_coverage_item whole = { .kind = TCS_COVERAGE_ITEM_FILE,
						 .path = file->path,
						 .image = file->path ? NULL : file->object->image,
						 .totals = file->totals.of,
						 .hidden = file->totals.hidden };
	bool wanted = visitor->visit(visitor->data, &whole);

	for (size_t i = 0; wanted && i < file->function_count; i++) {
		const struct covered_function *function = file->functions[i];
		struct tcs_coverage_item item = { .kind = TCS_COVERAGE_ITEM_FUNCTION,
						  .path = whole.path,
						  .image = whole.image,
						  .function = function->name,
						  .line = function->line,
						  .address = function->address,
						  .count = function->count,
						  .totals = function->totals.of,
						  .hidden = function->totals.hidden };

		wanted = visitor->visit(visitor->data, &item) &&
			 visit_branches(visitor, item, function->code);
	}
	for (size_t i = 0; wanted && i < file->line_count; i++) {
		const struct covered_line *line = &file->lines[i];
		struct tcs_coverage_item item = { .kind = TCS_COVERAGE_ITEM_LINE,
						  .path = whole.path,
						  .function = line->function ? line->function->name
									     : NULL,
						  .line = (unsigned)line->key.number,
						  .count = line_hits(visitor->coverage, line),
						  .unproven = line_is_unproven(line) };

		wanted = visitor->visit(visitor->data, &item) &&
			 visit_branches(visitor, item, line->code);
	}
	return wanted;
}

void tcs_coverage_visit(const struct tcs_coverage *coverage, tcs_coverage_function visit,
			void *data)
{
	const struct visitor visitor = { coverage, visit, data };

	for (size_t i = 0; i < coverage->reported.count; i++)
		if (!visit_file(&visitor, coverage->reported.items[i]))
			return;
}
