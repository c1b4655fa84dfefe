/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FUNCTIONS_REFERENCES_H
#define TCS_IMAGE_FUNCTIONS_REFERENCES_H

#include "image/image_private.h"

/* How the rest of an AArch32 image refers to a halfword of its code. */
enum reference {
	REFERENCE_CALL = 1 << 0,
	REFERENCE_TAIL_CALL = 1 << 1, /* a jump that follows an epilogue */
	REFERENCE_BRANCH = 1 << 2, /* a conditional one, or an entry of a jump table */
	REFERENCE_JUMP = 1 << 3, /* by a function that has a stack frame, or to a return */
	REFERENCE_LOAD = 1 << 4, /* it is a literal, or part of a jump table */
	REFERENCE_ADR = 1 << 5,
	REFERENCE_POINTER = 1 << 6, /* with bit 0 set, unless the halfword looks like A32 */
	REFERENCE_LAST_CALL = 1 << 7, /* a call that data follows, so it never returns */
};

struct references {
	const struct tcs_image *image;
	uint8_t **bits; /* for each segment, a byte for each halfword */
};

/* Starts with the pointers in the image's data. False when memory runs out; free it either way. */
bool tcsi_references_init(struct references *references, const struct tcs_image *image);
void tcsi_references_free(struct references *references);

/* Addresses outside the code have none, and take none. */
unsigned tcsi_references_to(const struct references *references, uint64_t address);
void tcsi_refer_to(struct references *references, uint64_t address, enum reference how);

/* Notes a value that may be the address of a function. */
void tcsi_refer_by_pointer(struct references *references, uint32_t value);

#endif
