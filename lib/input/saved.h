/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_SAVED_H
#define TCS_INPUT_SAVED_H

/* A file of saved counts, as docs/counts.md describes it. */
#include "image/find/identity.h"
#include "input/blob.h"

#define SAVED_MAGIC "TCSCOUNT"
#define SAVED_MAGIC_SIZE 8
#define SAVED_VERSION 2
#define SAVED_CHECKSUM_SIZE 8
#define SAVED_GAP_REASONS 6
#define SAVED_LONGEST_TEXT 4095
#define SAVED_FLAGS                                                                                \
	(TCS_RANGE_TAKEN | TCS_RANGE_CONDITIONAL | TCS_RANGE_SUSPECT | TCS_RANGE_PASSES_BRANCHES | \
	 TCS_RANGE_OUTCOME_TRACED | TCS_RANGE_CONDITION_FAILED)

/* The byte that holds a range's instruction set, its branch and its last instruction's size. */
#define SHAPE_ISA_MASK 3U
#define SHAPE_BRANCH_SHIFT 2
#define SHAPE_BRANCH_MASK 7U
#define SHAPE_SHORT 0x20U

struct saved_count {
	size_t build; /* an index */
	const char *command; /* NULL if unknown */
	const char *test; /* NULL if the run has no name */
	struct tcs_range range; /* at portable addresses, without a mapping */
	uint64_t times;
};

/* A path through a decision, as in struct decision_path. */
struct saved_path {
	size_t build;
	uint64_t address; /* portable */
	uint64_t ways;
	uint64_t times;
};

struct saved {
	const struct blob *blob;
	struct tcs_health health;
	ARRAY(struct build) builds;
	ARRAY(struct saved_count) counts;
	ARRAY(struct saved_path) paths;
	bool has_paths; /* those of all its runs, even if that is none */
	uint64_t weight; /* instructions, gaps and suspects, in this and all earlier files */
};

struct tcs_capture;

/* Also true for a file that ends within the magic. */
bool tcsi_saved_has_magic(const struct blob *blob);

/* Adds the counts to a capture that already owns `blob`. */
struct tcs_error *tcsi_saved_read(struct tcs_capture *capture, const struct blob *blob);
void tcsi_saved_clear(struct saved *saved);

/* Whether a file may hold this range. */
bool tcsi_saved_range_is_sound(const struct tcs_range *range);

void tcsi_health_add(struct tcs_health *sum, const struct tcs_health *more);

#endif
