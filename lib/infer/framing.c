// SPDX-License-Identifier: BSD-3-Clause
#include "infer/framing.h"

#include <stdlib.h>

#include "infer/byte_order.h"
#include "infer/framing_score.h"
#include "protocol/itm.h"
#include "trace/slips.h"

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
/* The valid bytes that show a sync in the first frame to be no header. */
#define ALIGNED_START 32
#define LEAST_RATIO 4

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
	struct dump_sample *sample;
	enum tcs_framing given;
	struct trace_layout *best;
	unsigned first_offset, offsets;
	uint64_t score;
	unsigned oddities;
	bool has_bursts, is_plain_itm;
	bool begins_aligned;
	struct tcs_error *swapped; /* it holds unless another order of the bytes explains them */
	uint64_t swapped_score;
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
	score = tcsi_framing_score(contest->sample, framing, offset);
	contest->begins_aligned |= framing == TCS_FRAMING_FRAMES && !offset && score.begins &&
				   score.valid >= ALIGNED_START;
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
		contest->best->has_short_syncs = 2 * score.older > score.valid;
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

/* Goes over at most that many samples that may hold a sync, until one convinces. */
static struct tcs_error *hold_contest(struct contest *contest, const struct buffer *buffer,
				      unsigned most_samples)
{
	uint64_t end = MIN(buffer->blob->size, contest->best->size);
	struct dump_sample *sample = contest->sample;
	struct tcs_error *error = NULL;
	unsigned tried = 0;

	for (sample->offset = buffer->fragments.count ? buffer->fragments.items[0].offset : 0;
	     !error && sample->offset < end && contest->score < CONVINCING && tried < most_samples;
	     sample->offset += SAMPLE_SIZE - LEAD) {
		error = read_sample(sample, buffer, contest->best);
		if (error || (tried && !may_hold_sync(sample)))
			continue;
		contest->has_bursts |= tcsi_has_bursts(sample->bytes, sample->size);
		contest->is_plain_itm |= !tried && tcsi_looks_like_itm(sample->bytes, sample->size);
		try_all(contest);
		if (tried++ < SAMPLES_FOR_ORDER && !contest->swapped && !contest->best->saved_as)
			contest->swapped = tcsi_refuse_swapped(buffer, sample, contest->score,
							       &contest->swapped_score);
	}
	return error;
}

/* In the wrong order, syncs and atoms still score a little, so the right one must do far better. */
static struct tcs_error *try_other_orders(struct contest *contest, const struct buffer *buffer,
					  struct contest fresh, const struct trace_layout *given)
{
	struct tcs_error *error = NULL;

	for (enum saved_as order = SAVED_BACKWARDS;
	     !error && order <= SAVED_HALF_A_BYTE_LATE &&
	     contest->score < contest->sample->size / LEAST_RATIO;
	     order++) {
		struct trace_layout layout = *given;
		struct contest other = fresh;

		layout.saved_as = order;
		other.best = &layout;
		error = hold_contest(&other, buffer, SAMPLES_FOR_ORDER);
		if (other.score < MAX(CONVINCING, LEAST_RATIO * contest->score) ||
		    other.score <= contest->swapped_score)
			continue;
		if (order == SAVED_HALF_A_BYTE_LATE)
			layout.size = MIN(layout.size, buffer->blob->size - 1);
		*contest->best = layout;
		contest->score = other.score;
		tcs_error_free(contest->swapped);
		contest->swapped = NULL;
	}
	return error;
}

struct tcs_error *tcsi_framing_detect(const struct buffer *buffer, struct framing_request request,
				      struct trace_layout *layout)
{
	struct contest contest = {
		.sample = malloc(sizeof(struct dump_sample)),
		.given = layout->framing,
		.best = layout,
		.first_offset = layout->frame_offset,
		.offsets = request.offset_given ? 1 : FRAME_SIZE,
	}, fresh = contest;
	struct trace_layout given;
	struct tcs_error *error;

	if (!contest.sample)
		return tcsi_error_memory();
	contest.sample->size = 0;
	contest.sample->config = request.config;
	contest.sample->any_protocol = request.any_protocol;
	if (layout->framing == TCS_FRAMING_AUTO)
		layout->framing = TCS_FRAMING_NONE;
	given = *layout;
	error = hold_contest(&contest, buffer, MOST_SAMPLES);
	if (!error && request.any_order)
		error = try_other_orders(&contest, buffer, fresh, &given);
	/* ITM needs no sync, and may come alone. */
	if ((contest.has_bursts || contest.is_plain_itm) && contest.score < CONVINCING &&
	    contest.given == TCS_FRAMING_AUTO)
		layout->framing = contest.has_bursts ? TCS_FRAMING_FRAMES : TCS_FRAMING_NONE;
	layout->has_short_syncs |= contest.is_plain_itm && layout->framing == TCS_FRAMING_NONE;
	layout->may_slip = contest.has_bursts && buffer->raw && !layout->saved_as &&
			   layout->framing == TCS_FRAMING_FRAMES;
	if (layout->framing != TCS_FRAMING_FRAMES)
		layout->frame_offset = 0;
	layout->has_slipped = contest.begins_aligned && layout->frame_offset && !layout->may_slip &&
			      !layout->saved_as;
	free(contest.sample);
	return tcsi_first_error(error, contest.swapped);
}

void tcsi_framing_report(const struct trace_layout *given, const struct trace_layout *layout,
			 struct inferred *inferred)
{
	if (layout->saved_as)
		tcsi_note(&inferred->phrases, "%s",
			  layout->saved_as == SAVED_BACKWARDS ? "the newest byte first"
							      : "a start in the middle of a byte");
	if (given->framing == TCS_FRAMING_AUTO) {
		tcsi_note(&inferred->phrases, "%s", names[layout->framing].phrase);
		tcsi_note(&inferred->options, "--framing=%s", names[layout->framing].option);
	}
	if (layout->frame_offset && layout->frame_offset != given->frame_offset) {
		tcsi_note(&inferred->phrases, "the first frame at byte %u", layout->frame_offset);
		tcsi_note(&inferred->options, "--frame-offset=%u", layout->frame_offset);
	}
}
