// SPDX-License-Identifier: BSD-3-Clause
#include "infer/framing.h"

#include <stdlib.h>

#include "infer/byte_order.h"
#include "infer/framing_score.h"

/* Frames can break an A-sync up, but leave this many of its zeros together. */
#define FEWEST_ZEROS 4
/* Room before a sync for the FSYNC and the trace ID that it needs. */
#define LEAD (SAMPLE_SIZE / 4)
/* Of those that may hold a sync. It bounds the time spent on a file that is not trace. */
#define MOST_SAMPLES 256
/* Other data can hold an A-sync and a few valid bytes by chance. */
#define CONVINCING 256
/* Swapped words show at the first sync. */
#define SAMPLES_FOR_ORDER 4

static const struct {
	const char *option;
	const char *phrase;
} names[] = {
	[TCS_FRAMING_FRAMES] = { "frames", "formatter frames" },
	[TCS_FRAMING_TPIU] = { "tpiu", "TPIU frames" },
	[TCS_FRAMING_DSTREAM] = { "dstream", "DSTREAM frames" },
	[TCS_FRAMING_NONE] = { "none", "an unformatted stream" },
};

struct contest {
	const struct trace_config *config;
	struct dump_sample *sample;
	enum tcs_framing given;
	struct trace_layout *best;
	unsigned first_offset, offsets;
	uint64_t score;
	unsigned oddities;
};

static void try_framing(struct contest *contest, enum tcs_framing framing, unsigned offset)
{
	const struct dump_sample *sample = contest->sample;
	/* A later guess must be clearly better. */
	uint64_t margin = contest->score / (contest->best->framing == TCS_FRAMING_NONE ? 4 : 32);
	/* One footer spoils little of a short dump, but reads as more trace IDs or a slip. */
	bool close = framing == TCS_FRAMING_DSTREAM && contest->best->framing == TCS_FRAMING_TPIU;
	struct score score;

	if ((contest->given != TCS_FRAMING_AUTO && framing != contest->given) ||
	    (!close && contest->score > sample->size - sample->size / 8))
		return;
	score = tcsi_framing_score(contest->sample, framing, offset, contest->config);
	/* With no evidence, take frames if they look sane. */
	if (score.valid > contest->score + margin ||
	    (framing == TCS_FRAMING_FRAMES && contest->best->framing == TCS_FRAMING_NONE &&
	     !sample->offset && offset == contest->first_offset && score.valid &&
	     score.oddities == 1 && score.flushed) ||
	    (close && score.oddities < contest->oddities &&
	     score.valid > contest->score - contest->score / 8) ||
	    (!contest->score && !sample->offset && framing == TCS_FRAMING_FRAMES &&
	     offset == contest->first_offset && score.sane_ids)) {
		contest->best->framing = framing;
		contest->best->frame_offset = offset;
		contest->score = score.valid;
		contest->oddities = score.oddities;
	}
}

static void try_all(struct contest *contest)
{
	try_framing(contest, TCS_FRAMING_NONE, 0);
	try_framing(contest, TCS_FRAMING_FRAMES, contest->first_offset);
	try_framing(contest, TCS_FRAMING_TPIU, 0);
	try_framing(contest, TCS_FRAMING_DSTREAM, 0);
	for (unsigned offset = 1; offset < contest->offsets; offset++)
		try_framing(contest, TCS_FRAMING_FRAMES, offset);
}

static bool may_hold_sync(const struct dump_sample *sample)
{
	size_t zeros = 0;

	for (size_t i = 0; i < sample->size; i++) {
		if (sample->bytes[i] && zeros >= FEWEST_ZEROS)
			return true;
		zeros = sample->bytes[i] ? 0 : zeros + 1;
	}
	return false;
}

static struct tcs_error *read_sample(struct dump_sample *sample, const struct buffer *buffer,
				     const struct trace_layout *layout)
{
	sample->size =
		(size_t)MIN(MIN(buffer->blob->size, layout->size) - sample->offset, SAMPLE_SIZE);
	return tcsi_layout_read(layout, buffer->blob, sample->offset, sample->bytes, sample->size);
}

struct tcs_error *tcsi_framing_detect(const struct buffer *buffer,
				      const struct trace_config *config, bool offset_given,
				      struct trace_layout *layout)
{
	/* Syncs alone, which is all that is checked of older protocols, fit several offsets. */
	struct contest contest = {
		.config = config,
		.sample = malloc(sizeof(struct dump_sample)),
		.given = layout->framing,
		.best = layout,
		.first_offset = layout->frame_offset,
		.offsets = offset_given || !config_is_etm4(config) ? 1 : FRAME_SIZE,
	};
	uint64_t end = MIN(buffer->blob->size, layout->size);
	uint64_t enough = config_is_etm4(config) ? CONVINCING : 1;
	struct dump_sample *sample = contest.sample;
	struct tcs_error *error = NULL;
	unsigned tried = 0;

	if (!sample)
		return tcsi_error_memory();
	if (layout->framing == TCS_FRAMING_AUTO)
		layout->framing = TCS_FRAMING_NONE;
	for (sample->offset = buffer->fragments.count ? buffer->fragments.items[0].offset : 0;
	     !error && sample->offset < end && contest.score < enough && tried < MOST_SAMPLES;
	     sample->offset += SAMPLE_SIZE - LEAD) {
		error = read_sample(sample, buffer, layout);
		if (!error && (!tried || may_hold_sync(sample))) {
			try_all(&contest);
			if (tried < SAMPLES_FOR_ORDER)
				error = tcsi_refuse_swapped(buffer, sample, contest.score, config);
			tried++;
		}
	}
	/* Without --core, trace of an older protocol is read as ETMv4, and scores nothing. */
	if (!error && buffer->raw && end && (!config_is_etm4(config) || !contest.score)) {
		sample->offset = 0;
		error = read_sample(sample, buffer, layout);
		if (!error)
			error = tcsi_refuse_swapped_older(buffer, sample, config);
	}
	if (layout->framing != TCS_FRAMING_FRAMES)
		layout->frame_offset = 0;
	free(sample);
	return error;
}

void tcsi_framing_report(const struct trace_layout *given, const struct trace_layout *layout,
			 struct inferred *inferred)
{
	if (given->framing == TCS_FRAMING_AUTO) {
		tcsi_note(&inferred->phrases, "%s", names[layout->framing].phrase);
		tcsi_note(&inferred->options, "--framing=%s", names[layout->framing].option);
	}
	if (layout->frame_offset && layout->frame_offset != given->frame_offset) {
		tcsi_note(&inferred->phrases, "the first frame at byte %u", layout->frame_offset);
		tcsi_note(&inferred->options, "--frame-offset=%u", layout->frame_offset);
	}
}
