/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_SOURCE_DECODER_H
#define TCS_FLOW_SOURCE_DECODER_H

#include "flow/checkpoint.h"
#include "flow/itm_decoder.h"
#include "flow/progress.h"
#include "protocol/sync.h"

/* What the decoders on one thread share, and how they are to decode. */
struct decode_setup {
	enum emitter_mode mode;
	bool opencsd_only;
	struct contexts *contexts;
	struct counters *counters;
	struct diagnostics *diagnostics;
	struct progress *progress; /* may be NULL */
	bool on_worker; /* the thread may be another than the caller's */
	bool takes_itm; /* otherwise such a source gives no events */
	bool keeps_positions; /* for tcsi_source_decoder_tell() */
	bool reads_ahead; /* a peek may decode a little more than it must */
};

/* A place between two events of a source. */
struct source_position {
	struct checkpoint checkpoint; /* without a fragment, it stands for the source's start */
	uint64_t events; /* from there, as single_events() counts them */
};

struct recent_checkpoint {
	struct source_position position; /* its `events` are those that the source made before it */
	uint64_t queued; /* those events again, with a path counted as one */
};

/* The way to the next synchronisation point, which is reported as a gap once it is known. */
struct resynchronisation {
	struct sync_search search;
	uint64_t offset;
	enum tcs_gap_reason reason;
	bool certain; /* something was lost; otherwise only if more than padding lies between */
	bool active;
};

/* Decodes all of one source: its runs, and the gaps between them. */
struct source_decoder {
	struct emitter emitter;
	struct run run;
	struct itm_decoder itm; /* in place of runs */
	size_t taken; /* events at the front of the emitter's queue that were handed out */
	uint64_t dropped; /* and those that are no longer in it */
	uint64_t accounted; /* bytes of the stream */
	struct progress *progress;
	struct resynchronisation resync;
	bool running, had_bytes, ended;
	bool starved; /* the last look for events came to the end of what a stream has so far */
	bool at_checkpoint;
	bool keeps_positions, reads_ahead;
	struct tcs_error *deferred; /* met in reading ahead; for the first peek that needs more */
	ARRAY(struct recent_checkpoint) recent;
};

/* A decoder at the start of the source. */
struct tcs_error *tcsi_source_decoder_new(const struct source *source,
					  const struct decode_setup *setup,
					  struct source_decoder **result);

/* One at the checkpoint after the source's first window, where that is not 0. */
struct tcs_error *tcsi_source_decoder_open(const struct source *source,
					   const struct decode_setup *setup,
					   struct source_decoder **result);
void tcsi_source_decoder_free(struct source_decoder *decoder);

/* Lets one that makes events go on with another thread's caches. */
void tcsi_source_decoder_move(struct source_decoder *decoder, struct contexts *contexts,
			      struct counters *counters);

/* Back to the start of its source, whose index may have been built anew. It keeps its memory. */
struct tcs_error *tcsi_source_decoder_rewind(struct source_decoder *decoder,
					     const struct decode_setup *setup);

/* The next events: at least `wanted`, except at the end or if it is starved. With EMIT_COUNTS it
 * runs to the end. */
struct tcs_error *tcsi_source_decoder_peek(struct source_decoder *decoder, size_t wanted,
					   const struct tcs_event **events, size_t *count);

static inline size_t source_decoder_ready(const struct source_decoder *decoder)
{
	return emitter_ready(&decoder->emitter) - decoder->taken;
}

static inline void source_decoder_take(struct source_decoder *decoder, size_t count)
{
	decoder->taken += count;
}

/* The place after the events that have been taken. */
struct source_position tcsi_source_decoder_tell(struct source_decoder *decoder);

/* For one that has just come to a checkpoint, and has no events: makes that its start. */
void tcsi_source_decoder_start_here(struct source_decoder *decoder);

/* For a new decoder that gives each range its own event. */
struct tcs_error *tcsi_source_decoder_seek(struct source_decoder *decoder,
					   const struct source_position *position);

/* For one that is starved: whether any event still to come can be of bytes that have come already.
 */
static inline bool source_decoder_holds_back(const struct source_decoder *decoder)
{
	const struct run *run = &decoder->run;

	return decoder->resync.active ||
	       (decoder->running &&
		(run->on_opencsd || decoder->emitter.held || run->stream->next < run->stream->end));
}

/* Does a small amount of work, unless it has ended. */
struct tcs_error *tcsi_source_decoder_step(struct source_decoder *decoder);
struct tcs_error *tcsi_source_decoder_take_error(struct source_decoder *decoder);

/* Adds the bytes passed since the last gap to the diagnostics, for a decoder that stops here. */
void tcsi_source_decoder_account(struct source_decoder *decoder);

/* Of its latest packet. */
static inline struct trace_place source_decoder_place(const struct source_decoder *decoder)
{
	return (struct trace_place){ decoder->run.stream->fragment, decoder->run.state.offset };
}

#endif
