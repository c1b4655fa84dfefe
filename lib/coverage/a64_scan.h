/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_COVERAGE_A64_SCAN_H
#define TCS_COVERAGE_A64_SCAN_H

/*
 * A quick way through an A64 function without source, of which a kernel has 50,000. It gives the
 * same results as reading a body, but looks closely only at the few words that can matter.
 */

#include "coverage/binaries.h"
#include "image/instructions/code_marks.h"

/* Words in a row that are no padding and have the same counts. `taken` is 0 unless there is one. */
struct scanned_piece {
	size_t first, end;
	uint64_t count, taken;
};

/* All zeros is ready for use. The arrays are reused for the next function. */
struct a64_scan {
	ARRAY(struct scanned_piece) pieces;
	ARRAY(uint8_t) traits; /* for each word, of enum instruction_trait */
	uint64_t entries;
	bool ran;

	const struct tcs_function *function;
	const uint8_t *bytes;
	ARRAY(struct scanned_piece) levels;
	ARRAY(bool) jumped_to;
	ARRAY(uint32_t) notable; /* the indexes of the words that need a look */

	/* By a word's top byte. */
	bool notable_tops[256];
	struct jump_top {
		uint8_t up, down; /* the shifts that leave its distance */
		uint8_t traits;
		bool is_jump;
	} jump_tops[256];
};

/*
 * False if the function needs a body: it has data within it, an indirect jump, patches or other
 * code than A64, the trace begins inside it, or memory runs out.
 */
bool tcsi_a64_scan(struct a64_scan *scan, const struct binary *object,
		   const struct code_marks *marks, const struct tcs_function *function);

void tcsi_a64_scan_clear(struct a64_scan *scan);

#endif
