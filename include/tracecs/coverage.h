/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_COVERAGE_H
#define TRACECS_COVERAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <tracecs/decoder.h>
#include <tracecs/error.h>
#include <tracecs/export.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * What ran, out of all the code in the binaries. It outlives its decoder, but not the capture.
 * Errors and threads are as for the decoder.
 */
struct tcs_coverage;

enum tcs_coverage_flag {
	/* A line is covered even if only conditional or hoisted code speaks for it. */
	TCS_COVERAGE_ACCEPT_UNPROVEN = 1 << 0,
	TCS_COVERAGE_NO_MARKERS = 1 << 1, /* LCOV_EXCL_LINE and its kin exclude nothing */
	/*
	 * Conditions and MC/DC. The decoder must not have made its pass for anything else, and
	 * tcs_decoder_save() then keeps the paths through the decisions.
	 */
	TCS_COVERAGE_MCDC_PATHS = 1 << 2,
};

/* The lines that a change adds or alters. */
struct tcs_changes;

/* From a unified diff in a file or a pipe. An empty one changes nothing. */
struct tcs_error *tcs_changes_read(const char *path, struct tcs_changes **result);
void tcs_changes_free(struct tcs_changes *changes);

/* Zero it, then set `size` and what you need. Each list is NULL, or ends with NULL. */
struct tcs_coverage_settings {
	size_t size; /* sizeof(struct tcs_coverage_settings) */
	unsigned flags; /* enum tcs_coverage_flag */
	const char *const *objects; /* globs for paths or names, or build IDs */
	const char *const *include; /* globs for source files */
	const char *const *exclude;
	const struct tcs_changes *changes; /* only these lines count, so all totals may be 0 */
};

/*
 * Makes the decoder's pass, unless tcs_decoder_count() has, and adds to its notes. `settings` may
 * be NULL. The default objects are those with line tables, or else the main program.
 */
struct tcs_error *tcs_coverage_new(struct tcs_decoder *decoder,
				   const struct tcs_coverage_settings *settings,
				   struct tcs_coverage **result);
void tcs_coverage_free(struct tcs_coverage *coverage);

/*
 * Names the test that the decoder's traces, and its saved counts without a name, are runs of, for
 * coverage and for tcs_decoder_save(). Call it before the pass.
 */
struct tcs_error *tcs_coverage_set_test(struct tcs_decoder *decoder, const char *name);

enum tcs_coverage_metric {
	TCS_COVERAGE_LINES = 0,
	TCS_COVERAGE_FUNCTIONS = 1,
	TCS_COVERAGE_BRANCHES = 2, /* outcomes: two of a conditional branch, one of a case */
	TCS_COVERAGE_INSTRUCTIONS = 3,
	TCS_COVERAGE_CONDITIONS = 4, /* covered if it went both ways */
	TCS_COVERAGE_MCDC = 5, /* conditions: covered if both ways have decided the result */
};

struct tcs_coverage_count {
	uint64_t total;
	uint64_t covered;
};

/* The coverage owns the result. NULL for a metric that is unknown, or was not asked for. */
const struct tcs_coverage_count *tcs_coverage_total(const struct tcs_coverage *coverage,
						    enum tcs_coverage_metric metric);

/*
 * How many conditions compiled to no branch, or to a jump table that cannot be read. They are in no
 * total of branches, so show this beside that.
 */
uint64_t tcs_coverage_hidden(const struct tcs_coverage *coverage);

enum tcs_coverage_item_kind {
	TCS_COVERAGE_ITEM_FILE = 0, /* a source file, or all of one binary's code without source */
	TCS_COVERAGE_ITEM_FUNCTION = 1,
	TCS_COVERAGE_ITEM_LINE = 2,
	TCS_COVERAGE_ITEM_BRANCH = 3, /* a conditional one */
	TCS_COVERAGE_ITEM_CASE = 4, /* as a branch, for each target of a jump table */
};

/* The struct is valid during the callback, and may gain members at the end. What is unknown is 0.
 */
struct tcs_coverage_item {
	enum tcs_coverage_item_kind kind;
	const char *path; /* of the source file */
	const struct tcs_image *image; /* of a branch, and of code without source */
	const char *function;
	unsigned line;
	uint64_t address; /* in the image: of a branch, and of a function without source */
	uint64_t count; /* how often it ran */
	uint64_t taken; /* how often a branch was */
	bool unproven; /* only conditional or hoisted code speaks for the line */
	const struct tcs_coverage_count *totals; /* of a file or a function, by metric */
	uint64_t hidden; /* the conditions of a file or a function that are in no total */
	uint64_t target; /* in the image: of a case */
};

/* Returns false to stop. */
typedef bool (*tcs_coverage_function)(void *data, const struct tcs_coverage_item *item);

/*
 * Tells of each file, then of its functions, then of its lines. A branch follows its line, or
 * without source its function.
 */
void tcs_coverage_visit(const struct tcs_coverage *coverage, tcs_coverage_function visit,
			void *data);

/* How the totals relate to what really ran in the binaries in scope. */
enum tcs_coverage_accuracy {
	TCS_COVERAGE_EXACT = 0,
	TCS_COVERAGE_LOWER_BOUND = 1, /* more may have run */
	/*
	 * A percentage may be too high, so it should pass no threshold: a binary that may be in
	 * scope is missing or unreadable, the trace contradicts one that is, or the trace is
	 * corrupt.
	 */
	TCS_COVERAGE_UNCERTAIN = 2,
};

/* Check this before holding a percentage to a threshold. */
enum tcs_coverage_accuracy tcs_coverage_accuracy(const struct tcs_coverage *coverage);

enum tcs_coverage_format {
	TCS_COVERAGE_SUMMARY = 0,
	TCS_COVERAGE_ANNOTATE = 1,
	TCS_COVERAGE_LCOV = 2,
	TCS_COVERAGE_COBERTURA = 3,
};

/*
 * Writes to the stream, flushes it and reports its errors. `flags` is 0, or for the first two
 * formats TCS_WRITE_JSON. The last two fail if there are no source lines.
 */
struct tcs_error *tcs_coverage_write(const struct tcs_coverage *coverage,
				     enum tcs_coverage_format format, unsigned flags, FILE *stream);

#ifdef __cplusplus
}
#endif

#endif
