// SPDX-License-Identifier: BSD-3-Clause
#include "export/limits.h"

#include "analysis/stacks/routines.h"
#include "export/phrases.h"

struct row_limit tcsi_row_limit(const struct tcs_output *output, uint64_t whole, size_t brief)
{
	double least = output->percent_limit * (double)whole / 100;
	struct row_limit limit = { .most = output->top ? output->top : SIZE_MAX,
				   .least = least < 0x1p64 ? (uint64_t)least : whole,
				   .whole = whole };

	limit.least += (double)limit.least < least;
	if (brief && (output->flags & (TCS_WRITE_BRIEF | TCS_WRITE_JSON)) == TCS_WRITE_BRIEF &&
	    !output->top && !limit.least) {
		limit.most = brief;
		limit.hides_stubs = true;
	}
	return limit;
}

bool tcsi_limit_admits(struct row_limit *limit, const char *name, uint64_t cost, uint64_t self)
{
	bool is_stub = limit->hides_stubs && name && tcsi_role_by_name(name) == ROLE_STUB;

	if (!is_stub && limit->shown < limit->most && cost >= limit->least) {
		limit->shown++;
		return true;
	}
	limit->left_out++;
	limit->stubs += is_stub;
	limit->left_out_self += self;
	return false;
}

void tcsi_put_left_out(struct writer *out, const struct row_limit *limit)
{
	if (!limit->left_out)
		return;
	if (out->json) {
		tcsi_json_begin_object(out, "omitted");
		tcsi_json_number(out, "rows", limit->left_out);
		if (limit->left_out_self)
			tcsi_json_number(out, "self", limit->left_out_self);
		tcsi_json_end_object(out);
		return;
	}
	tcsi_put_format(out, "# Not shown: %zu row%s", limit->left_out, plural(limit->left_out));
	if (limit->stubs)
		tcsi_put_format(out, " (%zu of stubs)", limit->stubs);
	if (limit->left_out_self) {
		put(out, ", with ");
		tcsi_put_share(out, limit->left_out_self, limit->whole, 0);
		put(out, " of the instructions");
	}
	put(out, limit->hides_stubs ? "; --top 0 shows all.\n" : ".\n");
}
