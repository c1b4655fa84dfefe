// SPDX-License-Identifier: BSD-3-Clause
/* From the bounds that the user gave to places and times in the trace. */

#include "pass/decoder.h"
#include "pass/skip.h"

struct tcs_error *tcsi_error_untimed(const struct source *source)
{
	return tcsi_error(
		TCS_ERROR_UNSUPPORTED,
		"%s: trace ID 0x%x has no timestamps, or too few, so a time cannot choose "
		"a part of it; count instructions instead, as in 12000i, or capture with "
		"timestamps",
		source_file_name(source), (unsigned)source->public.id);
}

static struct interval *interval_of(struct part *part, const struct bound *bound)
{
	return bound_is_time(bound) ? &part->times : &part->places;
}

static uint64_t value_of(const struct part *part, const struct bound *bound)
{
	uint64_t origin = bound_is_time(bound) ? part->origin : 0;

	return origin + MIN(bound->amount.value, UINT64_MAX - origin);
}

/* Instructions that are skipped are not counted, so this rules out numbers from the start. */
static bool may_skip(const struct tcs_decoder *decoder)
{
	const struct bound *from = &decoder->selection.bounds[TCS_BOUND_FROM],
			   *to = &decoder->selection.bounds[TCS_BOUND_TO];

	return !decoder->trace.capture->is_live && !decoder->needs.numbers &&
	       !decoder->needs.lead_up && (!from->given || bound_is_time(from)) &&
	       (!to->given || bound_is_time(to));
}

struct tcs_error *tcsi_part_locate(struct part *part, struct tcs_decoder *decoder)
{
	const struct bound *bounds = decoder->selection.bounds, *from = &bounds[TCS_BOUND_FROM],
			   *to = &bounds[TCS_BOUND_TO], *last = &bounds[TCS_BOUND_LAST];
	struct source *const *sources = decoder->trace.source_list.sources.items;
	size_t count = decoder->trace.source_list.sources.count;
	struct interval seen = { UINT64_MAX, 0 };
	struct tcs_error *error = NULL;

	part->places = part->times = (struct interval){ 0, UINT64_MAX };
	part->timed = bound_is_time(from) || bound_is_time(to) || bound_is_time(last);
	for (size_t i = 0; part->timed && !error && i < count; i++)
		error = tcsi_skip_see_times(decoder, sources[i], bound_is_time(last), &seen);
	part->origin = MIN(seen.from, seen.to);
	if (!error && last->given && !bound_is_time(last))
		error = tcsi_skip_to_last(
			decoder, may_skip(decoder) ? last->amount.value : UINT64_MAX, &seen.to);
	if (from->given)
		interval_of(part, from)->from = value_of(part, from);
	if (to->given)
		interval_of(part, to)->to = value_of(part, to);
	if (last->given) {
		struct interval *interval = interval_of(part, last);
		uint64_t end = MIN(interval->to, seen.to);

		interval->from = end - MIN(end, last->amount.value);
	}
	for (size_t i = 0; !error && i < count; i++) {
		if (part->times.from > part->origin && may_skip(decoder))
			error = tcsi_skip_to_time(decoder, sources[i], part->times.from);
		part->skips |= sources[i]->first_window != 0;
	}
	return error;
}
