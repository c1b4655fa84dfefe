// SPDX-License-Identifier: BSD-3-Clause
#include "pass/position.h"

#include <stdlib.h>

#include "pass/decoder.h"

struct lane_position {
	size_t source; /* among those that are being merged */
	struct source_position position;
	struct segment segment;
};

struct pass_position {
	size_t next_source, source_count;
	bool by_time;
	size_t lane_count;
	struct lane_position lanes[];
};

struct tcs_error *tcsi_pass_begin_seekable(struct tcs_decoder *decoder, struct previewer previewer)
{
	struct tcs_error *error = tcsi_refuse_if_begun(decoder);

	if (!error && selects_part(&decoder->selection))
		error = tcsi_error(
			TCS_ERROR_ARGUMENT,
			"a cursor goes over all of the trace; remove the bounds, and seek instead");
	if (error)
		return error;
	decoder->needs.times = decoder->needs.takes_paths = decoder->seekable = true;
	decoder->previewer = previewer;
	error = tcsi_pass_begin(decoder, false);
	decoder->previewer = (struct previewer){ 0 };
	return error;
}

bool tcsi_pass_paths_are_in_order(const struct tcs_decoder *decoder)
{
	return !decoder->merge.takes_paths || !decoder->merge.cut_by_length;
}

/* The reader has the events of its segment at hand, so the peek cannot fail. */
static struct lane_position tell_lane(const struct merge *merge, const struct lane *lane)
{
	struct lane_position saved = { (size_t)(lane->reader - merge->readers.items) / 2,
				       tcsi_source_reader_tell(lane->reader), lane->segment };
	const struct tcs_event *events;
	size_t count;

	tcs_error_free(source_reader_peek(lane->reader, 0, &events, &count));
	saved.segment.events = (size_t)single_events(events, MIN(count, lane->segment.events));
	return saved;
}

struct pass_position *tcsi_pass_tell(const struct tcs_decoder *decoder)
{
	const struct merge *merge = &decoder->merge;
	struct pass_position *position =
		malloc(sizeof(*position) + merge->lanes.count * sizeof(*position->lanes));

	if (!position)
		return NULL;
	*position = (struct pass_position){ merge->next_source, merge->source_count, merge->by_time,
					    merge->lanes.count };
	for (size_t i = 0; i < merge->lanes.count; i++)
		position->lanes[i] = tell_lane(merge, &merge->lanes.items[i]);
	return position;
}

static struct tcs_error *restore_lane(struct merge *merge, const struct lane_position *saved)
{
	struct tcs_error *error = tcsi_merge_open_lane(merge, saved->source);
	const struct tcs_event *events;
	struct lane *lane;
	size_t count;

	if (error)
		return error;
	lane = &merge->lanes.items[merge->lanes.count - 1];
	lane->segment = saved->segment;
	error = tcsi_source_decoder_seek(lane->reader->decoder, &saved->position);
	return error ? error
		     : source_reader_peek(lane->reader, lane->segment.events, &events, &count);
}

struct tcs_error *tcsi_pass_seek(struct tcs_decoder *decoder, const struct pass_position *position,
				 bool tells)
{
	struct merge *merge = &decoder->merge;
	struct tcs_error *error;

	decoder->state = PASS_REREADING;
	merge->setup.diagnostics = NULL;
	merge->setup.progress = NULL;
	merge->setup.keeps_positions = tells;
	merge->takes_paths &= tells && !merge->cut_by_length;
	merge->threads = 1;
	merge->verify = false;
	error = tcsi_merge_stop(merge);
	merge->next_source = position->next_source;
	merge->by_time = position->by_time;
	if (!error)
		error = tcsi_merge_make_readers(merge, position->source_count);
	for (size_t i = 0; !error && i < position->lane_count; i++)
		error = restore_lane(merge, &position->lanes[i]);
	return error;
}

void tcsi_pass_ignore_times(struct tcs_decoder *decoder)
{
	decoder->merge.by_time &= decoder->merge.source_count > 1;
}

void tcsi_pass_allow_paths(struct tcs_decoder *decoder)
{
	const struct merge *merge = &decoder->merge;
	bool keeps_order = merge->by_time ? !merge->cut_by_length : merge->event_sources == 1;

	for (size_t i = 0; keeps_order && i < merge->lanes.count; i++)
		merge->lanes.items[i].reader->decoder->emitter.mode = EMIT_PATHS;
}
