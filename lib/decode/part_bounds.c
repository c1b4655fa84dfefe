// SPDX-License-Identifier: BSD-3-Clause
/* From the bounds that the user gave to places and times in the trace. */
#include <inttypes.h>
#include <stdio.h>

#include "decode/decoder.h"
#include "decode/tally.h"

struct amount_text tcsi_amount_text(struct tcs_amount amount)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct amount_text out;
	uint64_t scale = 1;
	int unit = 0, length;

	if (amount.unit == TCS_UNIT_INSTRUCTIONS) {
		snprintf(out.text, sizeof(out.text), "%" PRIu64 "i", amount.value);
		return out;
	}
	for (; unit < 3 && amount.value / scale >= 1000; unit++)
		scale *= 1000;
	length = snprintf(out.text, sizeof(out.text), "%" PRIu64 ".%0*" PRIu64,
			  amount.value / scale, 3 * unit, amount.value % scale);
	while (out.text[length - 1] == '0')
		length--;
	length -= out.text[length - 1] == '.';
	snprintf(out.text + length, sizeof(out.text) - (size_t)length, "%s", units[unit]);
	return out;
}

struct tcs_error *tcsi_error_untimed(const struct source *source)
{
	return tcsi_error(
		TCS_ERROR_UNSUPPORTED,
		"%s: trace ID 0x%x has no timestamps, or too few, so a time cannot choose "
		"a part of it; count instructions instead, as in 12000i, or capture with "
		"timestamps",
		source->index->buffer->blob->name, (unsigned)source->public.id);
}

/* What a look at the trace ahead of the pass needs, so that it leaves no mark on that. */
struct trial {
	struct track_setup setup;
	struct table tally;
	struct counters counters;
	struct findings findings;
};

static void trial_open(struct trial *trial, struct tcs_decoder *decoder, enum sink_mode mode)
{
	trial->tally = TALLY_EMPTY;
	trial->findings = FINDINGS_EMPTY;
	tcsi_counters_init(&trial->counters, &decoder->block_cache, &trial->tally);
	trial->setup = (struct track_setup){ .mode = mode,
					     .policy = decoder->policy,
					     .contexts = &decoder->contexts,
					     .counters = &trial->counters,
					     .findings = &trial->findings };
}

static void trial_close(struct trial *trial)
{
	tcsi_counters_clear(&trial->counters);
	tcsi_table_clear(&trial->tally);
	findings_clear(&trial->findings);
}

/* Widens `seen`, whose `to` is inclusive, by a source's first timestamp or by all of them. */
static struct tcs_error *see_times(struct tcs_decoder *decoder, const struct source *source,
				   bool all, struct interval *seen)
{
	const struct tcs_event *events;
	bool timed = false, converts = true;
	struct track *track = NULL;
	struct tcs_error *error;
	struct trial trial;
	size_t count = 1;

	trial_open(&trial, decoder, SINK_EVENTS);
	trial.setup.progress = all ? &decoder->progress : NULL;
	error = tcsi_track_new(source, &trial.setup, &track);
	while (!error && count && converts && (all || !timed)) {
		error = tcsi_track_peek(track, 1, &events, &count);
		for (size_t i = 0; i < count; i++) {
			if (!tells_time(&events[i]))
				continue;
			converts &= events[i].timestamp.has_nanoseconds;
			if (!timed)
				seen->from = MIN(seen->from, events[i].timestamp.nanoseconds);
			seen->to = MAX(seen->to, events[i].timestamp.nanoseconds);
			timed = true;
		}
		track_take(track, count);
	}
	if (!error && !converts)
		error = tcsi_error(TCS_ERROR_UNSUPPORTED,
				   "%s: it does not say how fast its timestamps count, so a time "
				   "cannot choose a part of it; give --clock-hz, or count "
				   "instructions instead, as in 12000i",
				   source->index->buffer->blob->name);
	else if (!error && !timed && trial.findings.ran)
		error = tcsi_error_untimed(source);
	tcsi_track_free(track);
	trial_close(&trial);
	return error;
}

static struct tcs_error *count_instructions(struct tcs_decoder *decoder, uint64_t *total)
{
	const struct tcs_event *events;
	struct tcs_error *error;
	struct trial trial;
	struct merge merge;
	size_t count;

	trial_open(&trial, decoder, SINK_COUNTS);
	trial.setup.progress = &decoder->progress;
	tcsi_merge_init(&merge, &decoder->survey, &trial.setup, false);
	error = tcsi_merge_next(&merge, SIZE_MAX, &events, &count);
	tcsi_merge_clear(&merge);
	if (!error && !tcsi_counters_drain(&trial.counters))
		error = tcsi_error_memory();
	*total = tcsi_tally_instructions(&trial.tally);
	trial_close(&trial);
	return error;
}

static struct interval *interval_of(struct part *part, const struct bound *bound)
{
	return is_time(bound) ? &part->times : &part->places;
}

static uint64_t value_of(const struct part *part, const struct bound *bound)
{
	uint64_t origin = is_time(bound) ? part->origin : 0;

	return origin + MIN(bound->amount.value, UINT64_MAX - origin);
}

struct tcs_error *tcsi_part_locate(struct part *part, struct tcs_decoder *decoder)
{
	const struct bound *bounds = decoder->selection.bounds, *from = &bounds[TCS_BOUND_FROM],
			   *to = &bounds[TCS_BOUND_TO], *last = &bounds[TCS_BOUND_LAST];
	struct interval seen = { UINT64_MAX, 0 };
	struct tcs_error *error = NULL;

	part->places = part->times = (struct interval){ 0, UINT64_MAX };
	part->timed = is_time(from) || is_time(to) || is_time(last);
	for (size_t i = 0; part->timed && !error && i < decoder->survey.sources.count; i++)
		error = see_times(decoder, decoder->survey.sources.items[i], is_time(last), &seen);
	part->origin = MIN(seen.from, seen.to);
	if (!error && last->given && !is_time(last))
		error = count_instructions(decoder, &seen.to);
	if (from->given)
		interval_of(part, from)->from = value_of(part, from);
	if (to->given)
		interval_of(part, to)->to = value_of(part, to);
	if (last->given) {
		struct interval *interval = interval_of(part, last);
		uint64_t end = MIN(interval->to, seen.to);

		interval->from = end - MIN(end, last->amount.value);
	}
	return error;
}
