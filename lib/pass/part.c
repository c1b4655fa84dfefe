// SPDX-License-Identifier: BSD-3-Clause
#include "pass/part.h"

#include <inttypes.h>
#include <stdlib.h>

#include "flow/clock.h"
#include "image/instructions/isa.h"
#include "pass/decoder.h"
#include "util/hints.h"

struct source_state {
	const struct source *source;
	uint64_t time; /* of its latest batch */
	uint64_t time_before; /* the last one that differed */
	bool in_gap; /* that began before the part */
	struct tcs_event gap;
};

void tcsi_part_clear(struct part *part)
{
	tcsi_table_clear(&part->sources);
	diagnostics_clear(&part->diagnostics);
	free(part->kept.items);
	free(part->lead_up.items);
	*part = (struct part){ .sources = TABLE_OF(struct source_state, const void *),
			       .diagnostics = DIAGNOSTICS_EMPTY };
}

static uint64_t address_of(const struct tcs_event *event, uint64_t index)
{
	const struct space *space = context_of(event->context)->space;
	uint64_t address = event->range.start;
	struct instruction unused;

	if (event->range.isa != TCS_ISA_T32)
		return address + 4 * index;
	while (index--)
		address += tcsi_instruction_at(space, TCS_ISA_T32, address, &unused);
	return address;
}

void tcsi_range_cut(struct tcs_event *event, uint64_t first, uint64_t end)
{
	struct tcs_range *range = &event->range;

	if (end < range->count) {
		range->end = address_of(event, end);
		range->last_size = (uint8_t)(range->end - address_of(event, end - 1));
		range->branch = TCS_BRANCH_NONE;
		range->flags &= TCS_RANGE_SUSPECT | TCS_RANGE_PASSES_BRANCHES;
	}
	if (first) {
		const struct tcs_mapping *mapping;

		range->start = address_of(event, first);
		mapping = tcs_context_mapping(event->context, range->start);
		range->mapping = mapping ? mapping : range->mapping;
	}
	range->count = (uint32_t)(end - first);
}

/* Has an emitter take note of a gap or a suspect range again, this time in the part's diagnostics.
 */
static bool note_fault(struct part *part, struct tcs_decoder *decoder,
		       const struct tcs_event *event)
{
	struct emitter emitter = { .mode = EMIT_COUNTS,
				   .source = (const struct source *)event->context->source,
				   .contexts = &decoder->trace.contexts,
				   .diagnostics = &part->diagnostics,
				   .state.context = context_of(event->context) };

	if (event->type == TCS_EVENT_RANGE)
		tcsi_emit_suspect(&emitter, &event->range);
	else if (event->gap.reason == TCS_GAP_MISSING_CODE)
		tcsi_emit_missing(&emitter, event->offset, event->gap.address);
	else
		tcsi_emit_gap(&emitter, event->offset, event->gap.reason, 0);
	return !emitter.out_of_memory;
}

/* A fault in another thread counts too: nobody knows whose code was lost. */
static bool keep(struct part *part, struct tcs_decoder *decoder, const struct tcs_event *event)
{
	if ((event->type == TCS_EVENT_GAP ||
	     (event->type == TCS_EVENT_RANGE && event->range.flags & TCS_RANGE_SUSPECT)) &&
	    !note_fault(part, decoder, event))
		return false;
	return !context_of(event->context)->selected || ARRAY_PUSH(&part->kept, *event);
}

static bool is_fault(const struct tcs_event *event)
{
	return event->type == TCS_EVENT_GAP && event->gap.reason != TCS_GAP_FILTERED &&
	       event->gap.reason != TCS_GAP_BEFORE_SYNC;
}

/* For an event before the part, or the first `size` instructions of one. */
static bool keep_lead_up(struct part *part, const struct tcs_decoder *decoder,
			 struct tcs_event event, uint64_t size)
{
	if (!decoder->needs.lead_up || part->has_begun || !context_of(event.context)->selected) {
		part->skipped += size;
		return true;
	}
	if (size && event.type == TCS_EVENT_RANGE)
		tcsi_range_cut(&event, 0, size);
	part->lead_up_instructions += size;
	return ARRAY_PUSH(&part->lead_up, event);
}

static bool sift_event(struct part *part, struct tcs_decoder *decoder, struct source_state *state,
		       struct tcs_event event)
{
	bool counts = event_runs_code(&event) && context_of(event.context)->selected;
	uint64_t place = part->place, size = counts ? event.range.count : 0;
	bool early = state->time < part->times.from || place + MAX(size, 1) <= part->places.from;
	/* Trace that was lost ran at some time between two timestamps. */
	bool late = (is_fault(&event) ? state->time_before : state->time) >= part->times.to ||
		    place >= part->places.to;

	part->place += size;
	if (early || late) {
		if (event_runs_code(&event) || event.type == TCS_EVENT_GAP)
			state->in_gap = early && is_fault(&event);
		if (event.type == TCS_EVENT_GAP)
			state->gap = event;
		part->skipped += late ? size : 0;
		return late || keep_lead_up(part, decoder, event, size);
	}
	/* A range that begins before the part has ended the gap there too. */
	if (state->in_gap && place >= part->places.from && !keep(part, decoder, &state->gap))
		return false;
	state->in_gap = false;
	if (counts) {
		uint64_t first = part->places.from - MIN(place, part->places.from);

		if (first && !keep_lead_up(part, decoder, event, first))
			return false;
		if (event.type == TCS_EVENT_RANGE)
			tcsi_range_cut(&event, first, MIN(size, part->places.to - place));
		part->diagnostics.instructions += event.range.count;
		part->has_begun = true;
	}
	return keep(part, decoder, &event);
}

static bool lies_inside(uint64_t bound, uint64_t place, uint64_t size)
{
	return bound > place && bound - place < size;
}

/* A path stays whole unless a bound lies inside it. */
static bool sift_ranges(struct part *part, struct tcs_decoder *decoder, struct source_state *state,
			const struct tcs_event *event)
{
	const struct path *path = event->type == EVENT_PATH ? event_path(event) : NULL;
	bool ok = true;

	if (!path || !(lies_inside(part->places.from, part->place, path->instructions) ||
		       lies_inside(part->places.to, part->place, path->instructions)))
		return sift_event(part, decoder, state, *event);
	for (unsigned i = 0; ok && i < path->range_count && part->place < part->places.to; i++)
		ok = sift_event(part, decoder, state,
				path_range_event(event, path_ranges(path)[i]));
	return ok;
}

/* Gives the instructions of events, or is false at a gap or a suspect range. */
static bool count_if_plain(const struct tcs_event *events, size_t count, uint64_t *instructions)
{
	uint64_t sum = 0;

#pragma GCC unroll 4
	for (const struct tcs_event *event = events; event < events + count; event++) {
		if (UNLIKELY(event->type != EVENT_PATH) &&
		    (event->type != TCS_EVENT_RANGE || event->range.flags & TCS_RANGE_SUSPECT)) {
			if (event->type == TCS_EVENT_RANGE || event->type == TCS_EVENT_GAP)
				return false;
			continue;
		}
		sum += event->range.count;
	}
	*instructions = sum;
	return true;
}

/* Nearly every batch is without faults, and lies wholly before the part or wholly in it. */
static bool pass_whole(struct part *part, const struct tcs_decoder *decoder,
		       struct source_state *state, const struct tcs_event *events, size_t count)
{
	uint64_t size = 0;
	bool plain = !state->in_gap && !selects_by_thread(&decoder->selection) &&
		     count_if_plain(events, count, &size),
	     early;

	early = state->time < part->times.from || part->place + size < part->places.from;
	if (!plain || state->time >= part->times.to || part->place + size >= part->places.to ||
	    (!early && part->place < part->places.from))
		return false;
	part->place += size;
	if (!early) {
		part->verdict = BATCH_KEPT;
		part->diagnostics.instructions += size;
		part->has_begun |= size != 0;
	} else if (decoder->needs.lead_up && !part->has_begun) {
		part->verdict = BATCH_LEADS_UP;
		part->lead_up_instructions += size;
	} else {
		part->skipped += size;
	}
	return true;
}

/* All the events of a batch have one time. */
static struct tcs_error *learn_time(struct part *part, const struct merge *merge,
				    struct source_state *state, const struct tcs_event *events,
				    size_t count)
{
	uint64_t time;

	if (!merge->ticks || !tcsi_clock_nanoseconds(state->source, merge->ticks, &time)) {
		/* Where it has skipped to, the next timestamp is known to be before the part. */
		for (size_t i = 0; !state->source->first_window && i < count; i++)
			if (event_runs_code(&events[i]))
				return tcsi_error_untimed(state->source);
		time = part->origin;
	}
	if (time != state->time)
		state->time_before = state->time;
	state->time = time;
	part->latest = MAX(part->latest, time);
	return NULL;
}

static bool is_over(const struct part *part, const struct merge *merge)
{
	if (part->place >= part->places.to)
		return true;
	if (part->latest < part->times.to || merge->next_source < merge->source_list->sources.count)
		return false;
	for (size_t i = 0; i < merge->lanes.count; i++) {
		const struct source_state *state =
			tcsi_table_find(&part->sources, &merge->lanes.items[i].reader->source);

		if (!state || state->time_before < part->times.to)
			return false;
	}
	return true;
}

struct tcs_error *tcsi_part_sift(struct part *part, struct tcs_decoder *decoder,
				 const struct tcs_event *events, size_t count)
{
	struct source_state *state = tcsi_table_get(&part->sources, &events->context->source);
	struct tcs_error *error;

	part->kept.count = part->lead_up.count = 0;
	part->verdict = BATCH_SIFTED;
	if (!state)
		return tcsi_error_memory();
	error = part->timed ? learn_time(part, &decoder->merge, state, events, count) : NULL;
	if (!error && pass_whole(part, decoder, state, events, count))
		count = 0;
	for (size_t i = 0; !error && i < count && part->place < part->places.to; i++)
		if (!sift_ranges(part, decoder, state, &events[i]))
			error = tcsi_error_memory();
	part->ended = is_over(part, &decoder->merge);
	return error;
}

static struct tcs_error *explain_empty(const struct part *part, const struct tcs_decoder *decoder)
{
	const char *name = source_file_name(decoder->trace.source_list.sources.items[0]);
	struct tcs_amount length = { part->latest - MIN(part->origin, part->latest),
				     TCS_UNIT_NANOSECONDS };

	if (part->ended)
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  "%s: no instruction lies in the part asked for%s; widen it", name,
				  part->timed ? " (code has the time of the timestamp after it)"
					      : "");
	if (part->skips)
		return tcsi_error(
			TCS_ERROR_NOTHING_DECODED,
			"%s: no instruction lies in the part asked for: the whole lasts %s; "
			"choose a part within that",
			name, tcsi_amount_text(length).text);
	return tcsi_error(TCS_ERROR_NOTHING_DECODED,
			  "%s: no instruction lies in the part asked for: the whole has %" PRIu64
			  " instruction%s%s%s; choose a part within that",
			  name, part->place, plural(part->place), part->timed ? " and lasts " : "",
			  part->timed ? tcsi_amount_text(length).text : "");
}

struct tcs_error *tcsi_part_conclude(struct part *part, struct tcs_decoder *decoder)
{
	struct diagnostics whole = decoder->diagnostics, *kept = &decoder->diagnostics;

	if (!part->diagnostics.instructions)
		return explain_empty(part, decoder);
	*kept = part->diagnostics;
	/* They are of use only for a part that runs to the end, and then the same. */
	kept->endings = whole.endings;
	whole.endings = part->diagnostics.endings;
	kept->ran_privileged = whole.ran_privileged;
	kept->bytes = whole.bytes;
	kept->uncommitted = kept->health.suspect ? whole.uncommitted : 0;
	kept->ambiguous = kept->health.suspect ? whole.ambiguous : 0;
	kept->ambiguous_command = whole.ambiguous_command;
	kept->overlaid = MIN(kept->health.suspect, whole.overlaid);
	kept->first_dispute = whole.first_dispute;
	/* An event does not say why its range is suspect, so the part blames every image. */
	for (size_t i = 0; i < kept->suspect_images.count; i++) {
		struct suspect_image *blamed = table_entry(&kept->suspect_images, i);
		const struct suspect_image *in_all =
			tcsi_table_find(&whole.suspect_images, &blamed->image);

		blamed->ranges = MIN(blamed->ranges, in_all ? in_all->ranges : 0);
	}
	kept->synchronised = kept->ran = kept->ran_selected = true;
	kept->unordered = whole.unordered;
	part->diagnostics = whole;
	return NULL;
}
