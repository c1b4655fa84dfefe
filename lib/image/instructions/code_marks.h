/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_INSTRUCTIONS_CODE_MARKS_H
#define TCS_IMAGE_INSTRUCTIONS_CODE_MARKS_H

#include <tracecs/image.h>

#include "util/array.h"

/* What the assembler's mapping symbols ($x, $a, $t, $d) say. The first three are enum tcs_isa. */
enum code_mark_kind {
	MARK_A64 = TCS_ISA_A64,
	MARK_A32 = TCS_ISA_A32,
	MARK_T32 = TCS_ISA_T32,
	MARK_DATA,
	MARK_NONE, /* the image is stripped, or this lies between its sections */
};

struct code_mark {
	uint64_t start;
	uint64_t end;
	enum code_mark_kind kind;
};

/* Sorted, without overlaps. Free `list.items`. */
struct code_marks {
	ARRAY(struct code_mark) list;
};

/* Fills an empty list. False when memory runs out. */
bool tcsi_code_marks_read(struct tcs_image *image, struct code_marks *marks);

/* The run that holds an address in the image; it ends above that. */
struct code_mark tcsi_code_mark_at(const struct code_marks *marks, uint64_t address);

#endif
