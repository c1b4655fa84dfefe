/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_ANNOTATOR_H
#define TCS_ANALYSIS_ANNOTATOR_H

#include "analysis/annotation.h"
#include "image/instructions/code_marks.h"
#include "image/instructions/disassembler.h"
#include "image/space.h"
#include "util/table.h"

/* The part of a range that lies in one function. Addresses are the image's. */
struct run_key {
	const struct tcs_function *function;
	uint64_t start;
	uint32_t count;
	uint8_t isa;
	uint8_t flags; /* those of the branch only if it ends the range */
};

struct counted_run {
	struct run_key key;
	uint64_t times, cycles;
	size_t previous; /* the function's run before it, plus one */
};

struct function_runs {
	const struct tcs_function *function;
	struct hot_function sums;
	const struct space *space; /* one in which it ran */
	uint64_t bias;
	size_t last; /* its latest run, plus one */
};

struct image_marks {
	struct tcs_image *image;
	bool read;
	struct code_marks marks;
};

struct annotator {
	struct table runs;
	struct table functions;
	struct table marks;
	ARRAY(struct hot_function) order; /* empty until asked for; has room for all */
	struct disassembler *disassembler;
};

#endif
