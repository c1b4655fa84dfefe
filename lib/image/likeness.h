/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_LIKENESS_H
#define TCS_IMAGE_LIKENESS_H

#include "image/space.h"

/* How an ELF file's code compares with copies of memory, where both have some. */
struct likeness {
	uint64_t words;
	uint64_t different;
};

/* Zeros in a copy are taken for memory that was not read, and left out. */
struct likeness tcsi_likeness(const struct placement *file, const struct space *copies);

#endif
