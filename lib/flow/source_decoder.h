/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_SOURCE_DECODER_H
#define TCS_FLOW_SOURCE_DECODER_H

#include "flow/run.h"
#include "flow/progress.h"

/* What a worker's tracks share. */
struct decode_setup {
	enum emitter_mode mode;
	enum engine_policy policy;
	struct contexts *contexts;
	struct counters *counters;
	struct diagnostics *diagnostics;
	struct progress *progress; /* may be NULL */
	bool joins;
};

/* All of one source: its runs, and the gaps between them. */
struct source_decoder {
	struct emitter emitter;
	struct run run;
	size_t taken; /* events at the front of the emitter's queue that were handed out */
	uint64_t accounted; /* bytes of the stream */
	struct progress *progress;
	bool running;
	bool had_bytes;
	bool ended;
};

struct tcs_error *tcsi_source_decoder_new(const struct source *source, const struct decode_setup *setup,
				 struct source_decoder **result);
void tcsi_source_decoder_free(struct source_decoder *decoder);

/* Back to the start of its source, whose index may have been built anew. It keeps its memory. */
struct tcs_error *tcsi_source_decoder_rewind(struct source_decoder *decoder, const struct decode_setup *setup);

/* The next events: at least `wanted`, except at the end. Without EMIT_EVENTS it runs to the end. */
struct tcs_error *tcsi_source_decoder_peek(struct source_decoder *decoder, size_t wanted,
				  const struct tcs_event **events, size_t *count);

/* Does a small amount of work, on a track that has not ended. */
struct tcs_error *tcsi_source_decoder_step(struct source_decoder *decoder);

/*
 * Takes a new track from a window to the first cut point where it `is_ready`, and forgets what it
 * found on the way. False if it gets past the window `end` first, or fails: a track that began
 * earlier will meet the error.
 */
bool tcsi_source_decoder_warm_up(struct source_decoder *decoder, size_t window, size_t end,
			bool (*is_ready)(const struct source_decoder *decoder));

/* Adds the bytes passed since the last gap to the diagnostics, for a track that stops here. */
void tcsi_source_decoder_account(struct source_decoder *decoder);

static inline void source_decoder_take(struct source_decoder *decoder, size_t count)
{
	decoder->taken += count;
}

#endif
