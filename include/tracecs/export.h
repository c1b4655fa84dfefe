/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_EXPORT_H
#define TRACECS_EXPORT_H

#include <stdio.h>

#include <tracecs/decoder.h>
#include <tracecs/error.h>
#include <tracecs/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The output of csdecode and csreport. The stream and the settings stay the caller's. After an
 * error, a part of the output may have been written. Threads are as for the decoder.
 */

enum tcs_format {
	TCS_FORMAT_INSTRUCTIONS = 0,
	TCS_FORMAT_RANGES = 1,
	TCS_FORMAT_BRANCHES = 2,
	TCS_FORMAT_PACKETS = 3,
	TCS_FORMAT_SUMMARY = 4,
	TCS_FORMAT_CALLS = 5,
	TCS_FORMAT_FLAT = 6,
	TCS_FORMAT_CALL_GRAPH = 7,
	TCS_FORMAT_LATENCY = 8,
	TCS_FORMAT_ANNOTATE = 9,
	TCS_FORMAT_CALLGRIND = 10,
	TCS_FORMAT_FOLDED = 11,
	TCS_FORMAT_TIMELINE = 12,
	TCS_FORMAT_PPROF = 13,
	TCS_FORMAT_AUTOFDO = 14,
	TCS_FORMAT_BOLT = 15,
	TCS_FORMAT_HTML = 16,
	TCS_FORMAT_BACKTRACE = 17,
	TCS_FORMAT_CRASH = 18,
};

enum tcs_write_flag {
	TCS_WRITE_JSON = 1 << 0,
	TCS_WRITE_SOURCE = 1 << 1, /* source lines among the instructions */
	TCS_WRITE_NO_INLINE = 1 << 2, /* no frames for inlined functions */
	TCS_WRITE_FULL_NAMES = 1 << 3, /* text and HTML keep template arguments and parameters */
	/* For a terminal: unless a limit is set, text leaves out stubs and the coldest rows. */
	TCS_WRITE_BRIEF = 1 << 4,
	/* These add to a latency report. */
	TCS_WRITE_HISTOGRAM = 1 << 5,
	TCS_WRITE_PER_CALL = 1 << 6,
	TCS_WRITE_EXPLAIN = 1 << 7, /* it resets the decoder for a second pass */
};

/* Zero it, then set `size` and what you need. A setting that the format cannot use is an error. */
struct tcs_output {
	size_t size; /* sizeof(struct tcs_output) */
	enum tcs_format format;
	unsigned flags; /* enum tcs_write_flag */
	/* Each of these two may name several, one on each line. */
	const char *function; /* only what ran between its entries and exits; what to annotate */
	const char *object; /* the binary to report on, by name or path */
	const enum tcs_key *keys; /* the columns of a flat profile */
	size_t key_count;
	const struct tcs_amount *min_duration; /* of a timeline's slices; NULL to have it chosen */
	const struct tcs_amount *at; /* the instruction or time of a backtrace; NULL for the end */
	/* For each of these, 0 is no limit. */
	double percent_limit; /* the least share of a row that is shown */
	unsigned top; /* how many rows to show */
	unsigned max_depth; /* how many levels of calls, with the outermost as 1 */
	unsigned slowest; /* how many calls a latency report lists */
};

/*
 * Makes the decoder's pass, writes to the stream, flushes it and reports its errors. SUMMARY,
 * ANNOTATE, and FLAT without a function can also use the counts of an earlier pass; for any other
 * format, reset a decoder that has begun one.
 */
struct tcs_error *tcs_write(struct tcs_decoder *decoder, const struct tcs_output *output,
			    FILE *stream);

/*
 * The output of csreport --diff. FLAT compares instructions. CALL_GRAPH, or either with a function,
 * compares the cost per call, and first resets both decoders.
 */
struct tcs_error *tcs_write_diff(struct tcs_decoder *baseline, struct tcs_decoder *decoder,
				 const struct tcs_output *output, FILE *stream);

/* Whether it is right with merged counts too, so that tcs_decoder_merge_counts() pays. */
bool tcs_output_can_merge_counts(const struct tcs_output *output);

enum tcs_content {
	TCS_CONTENT_REPORT = 0, /* of tcs_write() or tcs_coverage_write() */
	TCS_CONTENT_COUNTS = 1, /* of tcs_decoder_save() */
};

/*
 * TCS_ERROR_ARGUMENT if writing `content` to `path` would destroy a file of another kind. Counts
 * may replace only counts. A report may replace anything but a recording, a file of a snapshot, a
 * dump with trace in it, counts or an ELF file. Both may go to an empty file, a device or a pipe.
 */
struct tcs_error *tcs_check_overwrite(const char *path, enum tcs_content content);

#ifdef __cplusplus
}
#endif

#endif
