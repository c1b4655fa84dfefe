/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_PROFILE_H
#define TRACECS_PROFILE_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <tracecs/decoder.h>
#include <tracecs/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Exact instruction counts, grouped into rows, which it owns. It outlives its decoder, but not the
 * capture. Errors and threads are as for the decoder.
 */
struct tcs_profile;

enum tcs_key {
	TCS_KEY_COMMAND = 0,
	TCS_KEY_OBJECT = 1,
	TCS_KEY_SYMBOL = 2,
	TCS_KEY_CPU = 3,
	TCS_KEY_THREAD = 4,
	TCS_KEY_LINE = 5,
};

/* The key with this name: ours ("object"), or perf's ("dso"). */
struct tcs_error *tcs_key_parse(const char *name, enum tcs_key *key);

/* Members that the profile's keys do not decide are NULL, 0 or -1, as are unknown ones. */
struct tcs_profile_row {
	uint64_t instructions;
	uint64_t suspect; /* how many of those lie in suspect ranges */
	const char *command;
	const struct tcs_image *image; /* set for TCS_KEY_SYMBOL too */
	const struct tcs_function *function;
	const char *file;
	unsigned line;
	int cpu;
	int64_t pid;
	int64_t tid;
	const char *task; /* the entry function of an RTOS's task or a coroutine */
	uint64_t cycles; /* their share of the cycle counts; 0 if the trace has none */
};

/*
 * Makes the decoder's pass, unless tcs_decoder_count() has. There is one row for each
 * combination of the keys; no keys means command, object and symbol. Tasks and cycles are
 * known only in a pass that this makes.
 */
struct tcs_error *tcs_profile_new(struct tcs_decoder *decoder, const enum tcs_key *keys,
				  size_t key_count, struct tcs_profile **result);
void tcs_profile_free(struct tcs_profile *profile);

/* The sum of all rows. */
uint64_t tcs_profile_instructions(const struct tcs_profile *profile);

/* Hottest first; NULL past the last. */
const struct tcs_profile_row *tcs_profile_row_at(const struct tcs_profile *profile, size_t index);

/* Two captures compared by function, across builds. It outlives both decoders, but not the
 * captures. */
struct tcs_diff;

/* The library owns rows, and may add members at the end. */
struct tcs_diff_row {
	const char *name; /* without a clone's suffix; NULL for all the code that has no symbol */
	const char *object;
	const char *unit; /* the source file of a static function with a namesake; else NULL */
	uint64_t instructions;
	uint64_t baseline_instructions;
	uint64_t suspect; /* how many of those lie in suspect ranges */
	uint64_t baseline_suspect;
	size_t functions; /* that ran and are summed here: clones, or namesakes not told apart */
	size_t baseline_functions;
};

/* Makes each decoder's pass, unless tcs_decoder_count() has. */
struct tcs_error *tcs_diff_new(struct tcs_decoder *baseline, struct tcs_decoder *decoder,
			       struct tcs_diff **result);
void tcs_diff_free(struct tcs_diff *diff);

/* The largest change first, up or down; NULL past the last. */
const struct tcs_diff_row *tcs_diff_row_at(const struct tcs_diff *diff, size_t index);

/* As csreport --diff. The flags are TCS_WRITE_JSON and TCS_WRITE_FULL_NAMES. Flushes the stream. */
struct tcs_error *tcs_diff_write(const struct tcs_diff *diff, unsigned flags, FILE *stream);

#ifdef __cplusplus
}
#endif

#endif
