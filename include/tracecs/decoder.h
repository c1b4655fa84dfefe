/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_DECODER_H
#define TRACECS_DECODER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <tracecs/capture.h>
#include <tracecs/error.h>
#include <tracecs/event.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * A decoder makes one pass over a capture: as ordered events, as counts, or through a function
 * that takes a decoder. Reset it for another, to change its settings, or after a pass has failed.
 * The caller frees the decoder, before its capture, and any error. One thread at a time may use a
 * capture and all its decoders.
 */
struct tcs_decoder;

/* A decoder of all of the capture, which must outlive it. */
struct tcs_error *tcs_decoder_new(struct tcs_capture *capture, struct tcs_decoder **result);
void tcs_decoder_free(struct tcs_decoder *decoder);

/*
 * Back to the start of the capture as it now is. Settings and what is known of the code stay.
 * All that the last pass gave ends here: free its profiles, graphs and coverage first.
 */
void tcs_decoder_reset(struct tcs_decoder *decoder);

enum tcs_engine {
	TCS_ENGINE_AUTO = 0, /* the block engine for ETMv4 and ETE, OpenCSD for the rest */
	TCS_ENGINE_OPENCSD = 1,
	TCS_ENGINE_VERIFY = 2, /* both, failing at the first difference */
};

/* For the next pass. Every engine gives the same result. */
struct tcs_error *tcs_decoder_set_engine(struct tcs_decoder *decoder, enum tcs_engine engine);

/*
 * Lets a pass use up to `count` threads, the caller's among them, with the same result; 0 is one
 * for each CPU, and the default is 1. Between calls of tcs_decoder_read() the others decode ahead:
 * leave the capture's trace as it is, and do not go on in a forked child, until the pass has
 * ended or been reset. Symbols and lines may be looked up meanwhile. A pass with TCS_BOUND_TO
 * uses one thread.
 */
struct tcs_error *tcs_decoder_set_threads(struct tcs_decoder *decoder, unsigned count);

enum tcs_selector {
	TCS_SELECT_ID = 0,
	TCS_SELECT_CPU = 1,
	TCS_SELECT_PID = 2,
	TCS_SELECT_TID = 3,
};

/* Keeps only what matches. Values of one selector are alternatives; all selectors must hold. */
struct tcs_error *tcs_decoder_select(struct tcs_decoder *decoder, enum tcs_selector selector,
				     int64_t value);
struct tcs_error *tcs_decoder_select_buffer(struct tcs_decoder *decoder, const char *name);

enum tcs_unit {
	TCS_UNIT_INSTRUCTIONS = 0,
	TCS_UNIT_NANOSECONDS = 1,
};

/* A length of trace, or a place in it. This struct will not change. */
struct tcs_amount {
	uint64_t value;
	enum tcs_unit unit;
};

/* Reads "12000i", "250ns", "40us", "1.5ms" or "2s". */
struct tcs_error *tcs_amount_parse(const char *text, struct tcs_amount *amount);

enum tcs_bound {
	TCS_BOUND_FROM = 0, /* inclusive */
	TCS_BOUND_TO = 1, /* exclusive */
	TCS_BOUND_LAST = 2, /* the part's length, back from TCS_BOUND_TO or the end */
};

/*
 * Keeps a part of the trace; NULL removes the bound. The selected instructions are numbered from
 * 0 as tcs_decoder_read() gives them, and ranges are cut to fit. Times count from the first
 * timestamp, and code has the time of the timestamp after it. Health is then that of the part.
 * Unless TCS_BOUND_FROM or TCS_BOUND_TO is in instructions, the trace before it is mostly skipped.
 */
struct tcs_error *tcs_decoder_set_bound(struct tcs_decoder *decoder, enum tcs_bound bound,
					const struct tcs_amount *amount);

/* In bytes of trace. `done` can start again from 0, and equals `total` only when a pass ends. */
typedef void (*tcs_progress_function)(void *data, uint64_t done, uint64_t total);

/* The function is called in the thread that began the pass, and must leave the decoder alone. */
void tcs_decoder_set_progress(struct tcs_decoder *decoder, tcs_progress_function function,
			      void *data);

/*
 * Makes the pass that is going on, or else the next, fail soon with TCS_ERROR_CANCELLED; until a
 * reset. Any thread may call this, and so may a signal handler or the progress function.
 */
void tcs_decoder_cancel(struct tcs_decoder *decoder);

/*
 * Fills `events`, an array of `capacity` structs of `event_size` bytes each: pass
 * sizeof(struct tcs_event). A count of 0 is the end, unless a stream is still open. The sources of
 * one buffer or recording are merged by their timestamps, or without those in the order of their
 * bytes. If the whole pass gave no instruction, its end is TCS_ERROR_NOTHING_DECODED, whose message
 * says why.
 */
struct tcs_error *tcs_decoder_read(struct tcs_decoder *decoder, struct tcs_event *events,
				   size_t event_size, size_t capacity, size_t *count);

/* How often one range ran in one context. */
struct tcs_count {
	const struct tcs_context *context;
	struct tcs_range range;
	uint64_t times;
	uint64_t cycles; /* of all those times; 0 unless the pass was for a profile and had cycle
			    counts */
};

/* Decodes everything into counts, several times faster than into events. Fails as reading does. */
struct tcs_error *tcs_decoder_count(struct tcs_decoder *decoder);

/*
 * Has each pass that gives events, calls or a cursor count as well. Once that has ended, profiles,
 * coverage and saved counts need no pass of their own. It is for trace that comes only once: where
 * the decoder can be reset, two passes are usually faster.
 */
struct tcs_error *tcs_decoder_keep_counts(struct tcs_decoder *decoder, bool keep);

/*
 * Lets counts leave out which thread and which of an input's sources ran the code: their contexts
 * may then have -1 for all IDs, and any source of that input. Where many ran the same code, this
 * saves most of the time and memory. Profiles by thread or CPU, and summaries, need it off, as by
 * default.
 */
struct tcs_error *tcs_decoder_merge_counts(struct tcs_decoder *decoder, bool merge);

/* One packet, as OpenCSD reads it. It is valid during the callback, and may gain members at the
 * end. */
struct tcs_packet {
	const struct tcs_source *source;
	uint64_t offset; /* in the buffer's file */
	const uint8_t *bytes; /* without the formatter's */
	size_t size;
	const char *name; /* OpenCSD's, such as "I_ATOM_F3" */
	const char *description;
};

/* Returns false to end the pass early. */
typedef bool (*tcs_packet_function)(void *data, const struct tcs_packet *packet);

/*
 * Makes the decoder's pass as a list of packets, one source after another. It needs no code, unless
 * there are bounds. Packets cannot be selected by process or thread.
 */
struct tcs_error *tcs_decoder_packets(struct tcs_decoder *decoder, tcs_packet_function visit,
				      void *data);

/*
 * For many small traces of the same code, as in a fuzzer. Once tcs_decoder_count() has succeeded
 * on a capture of one raw dump, this replaces the counts and health with those of other trace,
 * which must fill `bytes` in order. Framing, registers and load addresses stay as they were given
 * or inferred. There are no notes, and contexts have no IDs but a selected thread's. It may be
 * called again after an error. The block engine allocates only for code, trace IDs and lengths
 * that it has not met. Free what was made from the old counts first.
 */
struct tcs_error *tcs_decoder_recount(struct tcs_decoder *decoder, const void *bytes, size_t size);

/*
 * Writes the counts and their health as a file that a capture takes as input, and flushes it.
 * Makes the pass, unless tcs_decoder_count() has. Saved counts in the capture are merged in, even
 * if their binaries are not there. Read back, counts have a bias of 0, and of their context only
 * the command; tcs_decoder_read() and selections fail with TCS_ERROR_UNSUPPORTED.
 */
struct tcs_error *tcs_decoder_save(struct tcs_decoder *decoder, FILE *stream);

/*
 * The functions below return structs that the decoder owns, and NULL past the last index.
 * Counts come in no particular order.
 */
const struct tcs_count *tcs_decoder_count_at(const struct tcs_decoder *decoder, size_t index);

/* The selected sources, once a pass has begun. */
const struct tcs_source *tcs_decoder_source_at(const struct tcs_decoder *decoder, size_t index);

struct tcs_health {
	bool complete; /* no suspect range, and no gap but filtered and before-sync */
	uint64_t suspect; /* ranges */
	uint64_t gaps[16]; /* by enum tcs_gap_reason */
	uint64_t instructions; /* that were selected; 0 unless some are suspect */
	uint64_t suspect_instructions; /* how many of them lie in suspect ranges */
	bool crashed; /* a thread never came back from a fault; a profile also sees aborts and
			 oopses */
};

/* Of the selected sources; final when the pass has ended, and not complete if it failed. */
const struct tcs_health *tcs_decoder_health(const struct tcs_decoder *decoder);

/* A file that a recording maps and the trace entered, but that was not found. */
struct tcs_missing {
	const char *path; /* as recorded */
	const char *build_id; /* in hex; NULL if not recorded */
	const char *sought; /* where it was looked for, in words */
	uint64_t entered; /* how often */
	bool anonymous; /* it never was a file: JIT code and the like */
};

/* Most entered first, when the pass has ended. */
const struct tcs_missing *tcs_decoder_missing_at(const struct tcs_decoder *decoder, size_t index);

/*
 * What the pass worked out that it was not told, once it has begun. Each is the option of the tools
 * that would pin it, such as "--reg=TRCIDR8=0x10" for tcs_capture_set_register().
 */
const char *tcs_decoder_inferred_at(const struct tcs_decoder *decoder, size_t index);

struct tcs_note {
	const char *text; /* one line */
	bool warning; /* the result may be incomplete or wrong */
};

/* What the user should know about the input and the pass; all there when the pass has ended. */
const struct tcs_note *tcs_decoder_note_at(const struct tcs_decoder *decoder, size_t index);

#ifdef __cplusplus
}
#endif

#endif
