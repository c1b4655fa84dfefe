// SPDX-License-Identifier: BSD-3-Clause
#include "trace/selection.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

bool tcsi_selects(const struct selection *selection, enum tcs_selector selector, int64_t value)
{
	for (size_t i = 0; i < selection->values[selector].count; i++)
		if (selection->values[selector].items[i] == value)
			return true;
	return !selection->values[selector].count;
}

bool tcsi_selects_buffer(const struct selection *selection, const char *name)
{
	for (size_t i = 0; i < selection->buffers.count; i++)
		if (strcmp(selection->buffers.items[i], name) == 0)
			return true;
	return !selection->buffers.count;
}

static const char *contradiction(const struct bound *bounds)
{
	const struct bound *from = &bounds[TCS_BOUND_FROM], *to = &bounds[TCS_BOUND_TO],
			   *last = &bounds[TCS_BOUND_LAST];

	if (last->given && from->given)
		return "--from and --last both say where the part begins; give one of them";
	if (last->given && to->given && bound_is_time(last) != bound_is_time(to))
		return "--last counts back from --to, so give both in instructions or both as "
		       "times";
	if ((last->given && !last->amount.value) || (to->given && !to->amount.value))
		return "the part would be empty; --to and --last must be above 0";
	if (from->given && to->given && bound_is_time(from) == bound_is_time(to) &&
	    to->amount.value <= from->amount.value)
		return "the part would be empty; --to is exclusive, and must come after --from";
	return NULL;
}

struct tcs_error *tcsi_selection_bound(struct selection *selection, enum tcs_bound which,
				       const struct tcs_amount *amount)
{
	const char *problem;
	struct bound before;

	if ((unsigned)which >= BOUND_COUNT)
		return tcsi_error(TCS_ERROR_ARGUMENT, "unknown bound %d", which);
	if (amount && (unsigned)amount->unit > TCS_UNIT_NANOSECONDS)
		return tcsi_error(TCS_ERROR_ARGUMENT, "unknown unit %d", amount->unit);
	before = selection->bounds[which];
	selection->bounds[which] = amount ? (struct bound){ true, *amount } : (struct bound){ 0 };
	problem = contradiction(selection->bounds);
	if (!problem)
		return NULL;
	selection->bounds[which] = before;
	return tcsi_error(TCS_ERROR_ARGUMENT, "%s", problem);
}

void tcsi_selection_free(struct selection *selection)
{
	for (size_t i = 0; i < SELECTOR_COUNT; i++)
		free(selection->values[i].items);
	tcsi_strings_clear(&selection->buffers);
}
